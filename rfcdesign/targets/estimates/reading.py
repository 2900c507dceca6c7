"""Targets from saved indices and from result objects."""

import os
from collections.abc import Iterable
from typing import Any

from rfcdesign.core.errors import RfcError
from rfcdesign.core.streams import checked_seed, derive
from rfcdesign.core.subsets import label
from rfcdesign.files.grids import read_grid, read_sheets, split_text
from rfcdesign.targets.decomposition import Decomposition
from rfcdesign.targets.estimates.denoising import denoise
from rfcdesign.targets.estimates.estimates import Estimates, unmeasured
from rfcdesign.targets.estimates.index_tables import estimates_in, pairs_in
from rfcdesign.targets.estimates.salib_results import estimates_of, is_result
from rfcdesign.targets.structures.pairs import given_pairs
from rfcdesign.targets.structures.totals import highest_order


def read(
    source: Any,
    second: Any,
    output: str | None,
    seed: int,
    max_order: int | None,
    names: Iterable[str] | None = None,
) -> Decomposition:
    key = derive(checked_seed(seed), "structure")
    given = _estimates(source, output, names)
    highest = highest_order(max_order, len(given.names))
    if second is not None:
        _add_pairs(given, second, output)
    if not given.stated or second is not None:
        return denoise(given, highest, key)
    for axes, (share, _) in given.shares.items():
        if share and len(axes) > highest:
            subset = label(given.names[axis] for axis in axes)
            raise RfcError(f"{given.source} lists {subset}: raise max_order")
    return Decomposition(
        given.names, {u: e.value for u, e in given.shares.items()}, given.notes, stated=True
    )


def _estimates(source: Any, output: str | None, names: Iterable[str] | None) -> Estimates:
    if is_result(source):
        return estimates_of(source, output, names)
    if isinstance(source, str | os.PathLike):
        return estimates_in(str(source), read_sheets(source), output)
    frames = source if isinstance(source, list | tuple) else [source]
    if not frames or not all(hasattr(frame, "to_csv") for frame in frames):
        raise RfcError(
            f"cannot read indices from a {type(source).__name__}: "
            "give the path of a table, a data frame or a SALib result"
        )
    text = "".join(frame.to_csv() for frame in frames)
    return estimates_in("the data frame", [split_text("the data frame", text)], output)


def _add_pairs(given: Estimates, second: Any, output: str | None) -> None:
    if any(len(axes) == 2 for axes in given.shares):
        raise RfcError(f"{given.source} has second-order indices already: leave out second")
    if isinstance(second, str | os.PathLike):
        pairs = pairs_in(read_grid(second), given.names, output)
    else:
        pairs = {u: unmeasured(value) for u, value in given_pairs(second, given.names).items()}
    if not pairs:
        raise RfcError("second holds no estimate, only NaN or empty cells: leave it out")
    given.shares.update(pairs)
