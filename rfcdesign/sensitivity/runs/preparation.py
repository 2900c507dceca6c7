"""Runs made ready for a fit: distinct, complete, and of independent inputs that vary."""

import math
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy import special

from rfcdesign.core.arrays import Floats, Ints, frozen
from rfcdesign.core.errors import RfcError, abridged, unknown
from rfcdesign.sensitivity.run_tables import Columns, as_columns
from rfcdesign.sensitivity.runs.dependence import dependent_columns, one_at_a_time
from rfcdesign.variables.forms import as_marginal
from rfcdesign.variables.marginals import Marginal
from rfcdesign.variables.variables import Variables, as_variables, numbered

LEAST_RUNS = 10
FEW_LEVELS = 7  # up to here, too much can hide between an input's levels for a verdict
_ROUNDING = 1e-3  # of the range: how far a printed value may lie outside its bounds


@dataclass(frozen=True, eq=False)
class Runs:
    """Points `x` (N, n) inside the bounds of `variables`, in sorted order, and outputs `y` (N,)."""

    variables: Variables
    x: Floats
    y: Floats
    output: str | None
    rows: int  # given, before any were left out or merged
    left_out: int
    merged: int
    dependent: bool  # only where the caller allowed it
    notes: tuple[str, ...]  # sentences: what was assumed, set aside, left out and merged


def prepare_runs(
    X: Any,
    y: Any,
    *,
    variables: Any = None,
    allow_dependent: bool = False,
    command: str = "analyze",
) -> Runs:
    """Clean a table of runs. `command` is the subcommand that an error message should suggest."""
    table = as_columns(X, y)
    names, stated = _named(table, variables)
    notes = list(table.notes)
    kept, rows = _usable(table, names, notes)
    names = tuple(names[i] for i in kept)
    x, outputs = _merged(table.x[rows][:, kept], table.y[rows], notes)
    least = max(LEAST_RUNS, len(kept) + 2)
    if len(x) < least:
        raise RfcError(
            f"{len(x)} distinct, complete runs of {len(table.y)} rows are too few for "
            f"{len(kept)} inputs: give at least {least}, and about {max(30, 10 * len(kept))} "
            "for a useful fit"
        )
    if _is_constant(outputs):
        raise RfcError(
            f"the output is {outputs[0]:g} at every design, so it has no variance to share: "
            "choose another output"
        )
    cause = _dependence(x, names, table, command)
    if cause and not allow_dependent:
        raise RfcError("; ".join(cause))
    if cause:
        notes.append(
            f"{cause[0][0].upper()}{cause[0][1:]}. The indices describe the fit under independent "
            "inputs, partly where no run lies, and another fit could give others."
        )
    marginals = []
    for i, (name, column) in enumerate(zip(names, kept, strict=True)):
        marginal = stated.get(name) or as_marginal(name, (x[:, i].min(), x[:, i].max()))
        _check_bounds(name, marginal, table.x[rows, column], [table.rows[r] for r in rows])
        x[:, i] = np.clip(x[:, i], *marginal.bounds)
        marginals.append(marginal)
    inputs = Variables(names, tuple(marginals))
    notes += _distribution_notes(inputs, stated, x)
    left_out, merged = len(table.y) - len(rows), len(rows) - len(x)
    counts = len(table.y), left_out, merged
    return Runs(
        inputs, frozen(x), frozen(outputs), table.output, *counts, bool(cause), tuple(notes)
    )


def _is_constant(values: Floats) -> bool:
    return bool(np.ptp(values) <= 4 * np.spacing(np.abs(values).max()))


def _named(table: Columns, variables: Any) -> tuple[tuple[str, ...], dict[str, Marginal]]:
    """The names of the columns, and the marginals that the user stated for some of them."""
    width = table.x.shape[1]
    names = table.names or numbered(width)
    if variables is None:
        return names, {}
    given = as_variables(variables)
    marginals: Sequence[Marginal | None] = given.marginals
    listed = not isinstance(variables, str | Mapping) and np.iterable(variables)
    if isinstance(variables, Integral) or (listed and all(isinstance(v, str) for v in variables)):
        marginals = [None] * len(given)  # names alone say nothing of the range
    if table.names is None and len(given) == width:
        names = given.names
    folded = {name.casefold(): name for name in names}
    found = [name if name in names else folded.get(name.casefold()) for name in given.names]
    nameless = given.names == numbered(len(given)) and not isinstance(variables, Mapping)
    if (nameless or (table.names is None and not all(found))) and len(given) != width:
        raise RfcError(f"X has {width} columns and variables has {len(given)}: give one for each")
    if nameless and not any(found):
        found = list(names)
    stated = {}
    for written, name, marginal in zip(given.names, found, marginals, strict=True):
        if name is None:
            raise RfcError(f"among the variables, {unknown('input column', written, names)}")
        if marginal is not None:
            stated[name] = marginal
    return names, stated


def _usable(table: Columns, names: Sequence[str], notes: list[str]) -> tuple[list[int], Ints]:
    """The columns and the rows to use. Columns go first, so that an empty one costs no rows."""
    finite, done = np.isfinite(table.x), np.isfinite(table.y)
    if not done.any():
        raise RfcError("the output holds no finite number: choose a column of results")
    if np.abs(table.y[done]).max() > 1e150:
        raise RfcError(
            f"the output passes 1e150 in {table.rows[int(np.nanargmax(np.abs(table.y)))]}, so its "
            "variance would overflow: rescale it, or leave the cell empty if the run failed"
        )
    if _ends_in_totals(table):
        done[-1] = False
        notes.append(f"The last row ({table.rows[-1]}) holds the columns' sums, and is no run.")
    failed = np.isnan(table.y)
    aside: dict[str, list[str]] = {"text": [], "empty": [], "constant": []}
    kept = []
    for i, name in enumerate(names):
        values = table.x[done & finite[:, i], i]
        if table.is_text[i] or not values.size:
            aside["text" if table.is_text[i] else "empty"].append(name)
        elif _is_constant(values):
            aside["constant"].append(name)
        else:
            kept.append(i)
    complete = done & finite[:, kept].all(axis=1)
    gappy = abridged([names[i] for i in kept if not finite[done, i].all()])
    if complete.sum() < LEAST_RUNS <= done.sum():
        raise RfcError(f"too few rows have numbers for {gappy}: fill them in, or leave them out")
    for i in [i for i in kept if complete.any() and _is_constant(table.x[complete, i])]:
        kept.remove(i)
        aside["constant"].append(names[i])
    if not kept:
        raise RfcError("no input column holds numbers that vary: give runs at different points")
    notes += [
        f"Set aside as {kind}: {abridged(which, 30)}." for kind, which in aside.items() if which
    ]
    for lost, cause in ((failed, "or failed output"), (done & ~complete, f"number for {gappy}")):
        if lost.any():
            where = abridged([table.rows[row] for row in np.flatnonzero(lost).tolist()], 3)
            notes.append(
                f"Left out {lost.sum()} of {len(lost)} rows with a missing {cause} ({where})."
            )
    return kept, np.flatnonzero(complete)


def _ends_in_totals(table: Columns) -> bool:
    """Whether a spreadsheet's row of sums lies under the runs."""
    columns = np.column_stack([table.x, table.y])
    filled = np.isfinite(columns[-1]) & (columns[-1] != 0)
    last, above = columns[-1, filled], np.nan_to_num(columns[:-1, filled])
    if len(last) < 2 or len(above) < LEAST_RUNS:
        return False
    stands_out = (np.abs(last) > 1.5 * np.abs(above).max(axis=0)).any()
    return bool(stands_out and np.allclose(last, above.sum(axis=0), rtol=_ROUNDING, atol=0))


def _merged(x: Floats, y: Floats, notes: list[str]) -> tuple[Floats, Floats]:
    """One run per design. A repeat in another fold would make cross-validation too kind."""
    designs, first, which = np.unique(x, axis=0, return_index=True, return_inverse=True)
    which = which.ravel()
    offsets = y - y[first][which]
    means = y[first] + np.bincount(which, offsets) / np.bincount(which)
    if len(designs) < len(x):
        outcome = "their outputs agree"
        if offsets.any():
            scatter = math.sqrt(np.sum((y - means[which]) ** 2) / (len(x) - len(designs)))
            outcome = f"their outputs, with a standard deviation of {scatter:.3g}, were averaged"
        notes.append(f"Merged {len(x)} rows into {len(designs)} distinct designs; {outcome}.")
    return designs, means


def _dependence(x: Floats, names: Sequence[str], table: Columns, command: str) -> tuple[str, ...]:
    """What is dependent and the remedy; nothing for independent inputs."""
    overrule = "--allow-dependent" if table.source else "allow_dependent=True"
    if one_at_a_time(x):
        return (
            "the runs move one input at a time, so they cannot show interactions",
            f"vary the inputs together, as in a Latin hypercube, or overrule this with {overrule}",
        )
    dropped = dependent_columns(x)
    if not dropped:
        return ()
    ties = [f"{names[i]} (on {abridged([names[j] for j in dropped[i]])})" for i in dropped]
    free = [name for i, name in enumerate(names) if i not in dropped]
    way = f"X[{free}]" if table.names else f"X[:, {[names.index(name) for name in free]}]"
    if table.source:
        options = [
            "--inputs",
            ",".join(free),
            *(["--output", table.output] if table.output else []),
        ]
        way = f"`{shlex.join(['rfcdesign', command, table.source, *options])}`"
    return (
        f"Sobol indices are not defined for dependent inputs, and these depend on others: "
        f"{abridged(ties, 12)}",
        f"choose independent columns, as in {way}, or overrule this with {overrule}",
    )


def _check_bounds(name: str, marginal: Marginal, values: Floats, rows: Sequence[str]) -> None:
    """The runs must lie in the stated distribution, and fill enough of it."""
    low, high = marginal.bounds
    slack = _ROUNDING * np.ptp(values)
    outside = np.flatnonzero((values < low - slack) | (values > high + slack))
    if outside.size:
        raise RfcError(
            f"{name} is {values[outside[0]]:g} in {rows[outside[0]]}, outside its bounds "
            f"[{low:g}, {high:g}]: widen them, or give none to use the range of the runs"
        )
    covered = float(np.ptp(marginal.cdf(np.clip(values, low, high))))
    # A design of L levels at the middles of their cells leaves 1 / L uncovered.
    levels = len(np.unique(values))
    chance = 10 / len(values) if levels > len(values) / 2 else max(10 / len(values), 1.01 / levels)
    if 1 - covered > max(0.1, chance):
        raise RfcError(
            f"the runs of {name} span [{values.min():g}, {values.max():g}], only {covered:.0%} of "
            f"{marginal}, so the indices would be extrapolated: give bounds that the runs fill"
        )


def _distribution_notes(inputs: Variables, stated: Mapping[str, Marginal], x: Floats) -> list[str]:
    pairs = list(zip(inputs.names, inputs.marginals, strict=True))
    groups = {
        "Assumed from the range of the runs": [f"{n} {m}" for n, m in pairs if n not in stated],
        "Assumed as given": [f"{n} {m}" for n, m in pairs if n in stated],
    }
    notes = [f"{how}: {abridged(which, 30)}." for how, which in groups.items() if which]
    uneven, coarse = [], []
    for (name, marginal), column in zip(pairs, x.T, strict=True):
        levels, counts = np.unique(column, return_counts=True)
        below = (np.cumsum(counts) - counts / 2) / len(column)
        distance = np.abs(marginal.cdf(levels) - below).max() - 1 / len(levels)
        if distance > 0.1 and special.kolmogorov(distance * math.sqrt(len(x))) * len(pairs) < 0.01:
            uneven.append(name)
        if len(levels) <= FEW_LEVELS:
            coarse.append(f"{name} ({len(levels)})")
    if uneven:
        notes.append(
            f"The runs of {abridged(uneven)} are not spread as assumed. The indices depend on the "
            "assumption, and the fit is least certain where runs are sparse."
        )
    if coarse:
        notes.append(
            f"Few levels were run of {abridged(coarse)}. They count as continuous inputs, the "
            "fit between the levels is untested, and effects that the design confounds are "
            "credited to the lowest degree."
        )
    return notes
