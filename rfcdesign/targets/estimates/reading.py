"""Targets from saved indices and from result objects."""

import os
from collections.abc import Iterable
from typing import Any

from rfcdesign.core.errors import RfcError
from rfcdesign.core.streams import checked_seed, derive
from rfcdesign.core.subsets import label
from rfcdesign.files.access import PathLike
from rfcdesign.files.grids import Grid, read_table_text, split_rows, split_text
from rfcdesign.files.layouts.printouts import read_printout
from rfcdesign.files.spreadsheets import is_spreadsheet, read_sheets
from rfcdesign.files.tables import read_grid
from rfcdesign.targets.decomposition import Decomposition
from rfcdesign.targets.estimates.denoising import denoise
from rfcdesign.targets.estimates.estimates import Estimates, unmeasured
from rfcdesign.targets.estimates.index_tables import table_estimates, table_pairs
from rfcdesign.targets.estimates.library_results import (
    is_salib_result,
    is_scipy_result,
    salib_estimates,
    scipy_estimates,
)
from rfcdesign.targets.estimates.matrices import read_matrix
from rfcdesign.targets.estimates.reports import is_report, json_estimates, report_estimates
from rfcdesign.targets.structures.pairs import given_pairs
from rfcdesign.targets.structures.totals import highest_order


def is_readable(given: object) -> bool:
    """Whether this is a path, a data frame or a result, and not a mapping of shares."""
    frames = isinstance(given, list | tuple) or hasattr(given, "columns")
    is_result = is_report(given) or is_salib_result(given) or is_scipy_result(given)
    return isinstance(given, os.PathLike) or frames or is_result


def read(
    source: Any,
    second: Any,
    output: str | None,
    seed: int,
    max_order: int | None,
    names: Iterable[str] | None = None,
) -> Decomposition:
    """The shares behind `Target.read`. `names` serve for a result that has none."""
    key = derive(checked_seed(seed), "structure")
    given = _estimates(source, output, names)
    highest = highest_order(max_order, len(given.names))
    if second is not None:
        _add_pairs(given, second, output)
    if not given.stated or second is not None:
        return denoise(given, highest, key)
    shares = {axes: estimate.value for axes, estimate in given.shares.items()}
    for axes, share in shares.items():
        if share and len(axes) > highest:
            subset = label(given.names[axis] for axis in axes)
            raise RfcError(f"{given.source} lists {subset}: raise max_order")
    return Decomposition(given.names, shares, given.notes, stated=True, variables=given.variables)


def _estimates(source: Any, output: str | None, names: Iterable[str] | None) -> Estimates:
    if is_report(source):
        return report_estimates(source, output)
    if is_scipy_result(source):
        return scipy_estimates(source, output, names)
    if is_salib_result(source):
        return salib_estimates(source, output, names)
    if isinstance(source, str | os.PathLike):
        return _file_estimates(source, output)
    return _frame_estimates(source, output)


def _frame_estimates(source: Any, output: str | None) -> Estimates:
    """The estimates in a data frame, or in the lists of frames that `ProblemSpec.to_df` gives.

    With several outputs that is a list of lists, whose outputs SALib calls Y1, Y2, ...
    """
    name, sheets = "the data frame", {}
    for number, part in enumerate(_as_list(source) or [source], 1):
        if not all(hasattr(frame, "to_csv") for frame in _as_list(part) or [part]):
            raise RfcError(
                f"cannot read indices from a {type(source).__name__}: give a mapping of shares, "
                "the path of a table, a data frame, a report, or a result of SALib or SciPy"
            )
        text = "".join(frame.to_csv() for frame in _as_list(part))
        sheets[f"Y{number}"] = Grid.of(name, split_rows(name, text, ","))
    return table_estimates(name, sheets, output)


def _as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _file_estimates(path: PathLike, output: str | None) -> Estimates:
    source = str(path)
    if is_spreadsheet(path):
        return table_estimates(source, read_sheets(path), output)
    text = read_table_text(path)
    if text.lstrip().startswith("{") and text.rstrip().endswith("}"):
        return json_estimates(source, text, output)
    words = Grid.of(source, split_rows(source, text, " "))
    grid = read_printout(words) or split_text(source, text)
    return table_estimates(source, {"": grid}, output)


def _add_pairs(given: Estimates, second: Any, output: str | None) -> None:
    if any(len(axes) == 2 for axes in given.shares):
        raise RfcError(f"{given.source} has second-order indices already: leave out second")
    pairs = {}
    if isinstance(second, str | os.PathLike):
        grid = read_grid(second)
        pairs = table_pairs(grid, given.names, output)
        second = {} if pairs else read_matrix(grid, given.names)
    pairs |= {u: unmeasured(value) for u, value in given_pairs(second, given.names).items()}
    if not pairs:
        raise RfcError("second holds no estimate, only NaN or empty cells: leave it out")
    given.shares.update(pairs)
