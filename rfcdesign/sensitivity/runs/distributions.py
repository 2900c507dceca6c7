"""The distribution of each input of a table: as the user stated it, or taken from the runs."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, abridged, unknown, visible
from rfcdesign.core.limits import MAX_CATEGORIES
from rfcdesign.core.subsets import natural_key
from rfcdesign.emulator.polynomials import grid_levels
from rfcdesign.files import cells
from rfcdesign.files.tables import Table
from rfcdesign.sensitivity.runs.columns import has_few_levels, has_names, names_runs
from rfcdesign.sensitivity.runs.intervals import COARSE_GRID, spread_as
from rfcdesign.variables.discrete import Discrete, categorical, level_name, numeric
from rfcdesign.variables.forms import as_marginal
from rfcdesign.variables.marginals import Marginal
from rfcdesign.variables.variables import (
    Variables,
    VariablesLike,
    checked_names,
    joint_variables,
    numbered,
)

PRINT_ROUNDING = 1e-3  # of the range: how far a printed value may lie from the true one
_FLOAT_ROUNDING = 1e-6  # relative: wide enough for a level that was stored in single precision
_ZERO_ROUNDING = 1e-9
_WORD = re.compile(r"[^\W\d_]{3}")  # chemical and physical symbols have one or two letters


def match_variables(
    table: Table, variables: VariablesLike | None
) -> tuple[tuple[str, ...], dict[str, Marginal], dict[str, list[str]]]:
    """The names of the columns, and the marginals and groups that the user stated for them."""
    width = table.width
    names = checked_names(table.names) if table.names else numbered(width)
    if variables is None:
        return names, {}, {}
    given = joint_variables(variables)
    if given.copula:
        raise RfcError(
            "the variables have a copula, but a table's runs themselves show how its inputs depend "
            "on each other: give only the marginals, as a list or by name"
        )
    if table.names is None and len(given) == width:
        names = given.names
    # The column of each given variable, or "" if it has none.
    folded = {name.casefold(): name for name in names}
    columns = [name if name in names else folded.get(name.casefold(), "") for name in given.names]
    nameless = given.names == numbered(len(given)) and not isinstance(variables, Mapping)
    by_place = nameless or (table.names is None and not all(columns))
    if by_place and len(given) != width:
        raise RfcError(f"X has {width} columns and variables has {len(given)}: give one for each")
    if nameless and not any(columns):
        columns = list(names)
    if not all(columns):
        unmatched = given.names[columns.index("")]
        raise RfcError(f"among the variables, {unknown('input column', unmatched, names)}")
    listed = not isinstance(variables, str | Mapping) and np.iterable(variables)
    if listed and all(isinstance(entry, str) for entry in variables):  # type: ignore[union-attr]
        return names, {}, {}  # names alone say nothing of the range
    groups = {group: [columns[axis] for axis in axes] for group, axes in given.groups}
    return names, dict(zip(columns, given.marginals, strict=True)), groups


def read_column(table: Table, place: int, stated: Marginal | None) -> np.ndarray:
    """A column of floats with NaN for a gap, or of categories' names with "" for a gap."""
    if stated is None:
        if place not in table.categorical and not has_names(table, place):
            return _without_rounding(table.numbers(place))
        names = _in_one_spelling(list(map(level_name, table.cells(place))))
        # "Na" or "-" may be a level, unless it occurs only once, as no level may.
        recurring = [name for name, count in Counter(names).items() if count > 1]
        return _with_gaps(names, {name for name in recurring if not cells.is_gap(name)})
    labels = stated.labels if isinstance(stated, Discrete) else None
    if not labels and not table.is_text(place):
        return table.numbers(place)
    names = list(map(level_name, table.cells(place)))
    folded = {label.casefold() for label in labels or ()}
    levels = {name for name in set(names) if name.casefold() in folded}
    # An array holds the places of categories. A data frame may too, unless its numbers are names.
    if not has_names(table, place) and not (table.names and levels):
        return table.numbers(place)
    return _with_gaps(names, levels)


def _in_one_spelling(names: Sequence[str]) -> list[str]:
    """The names, with the commonest spelling for a word such as steel, Steel or STEEL.

    In a symbol, letter case has a meaning: CO is not Co, and CoS is not COS.
    """
    spellings: dict[str, str] = {}
    commonest: dict[str, str] = {}
    for name, _ in Counter(names).most_common():
        ordinary_case = name in (name.lower(), name.upper(), name.capitalize(), name.title())
        is_word = ordinary_case and _WORD.search(name) is not None
        spellings[name] = commonest.setdefault(name.casefold(), name) if is_word else name
    return [spellings[name] for name in names]


def spelling_notes(table: Table, columns: Mapping[str, np.ndarray]) -> list[str]:
    """Sentences on the levels that `read_column` respelled, given all the columns that it read."""
    changes: dict[str, str] = {}
    for place, column in enumerate(columns.values()):
        if column.dtype == object:
            changes |= dict(zip(table.cells(place), column, strict=True))
    merged = [
        f"{cell} as {name}" for cell, name in changes.items() if name and level_name(cell) != name
    ]
    return [f"Read in another letter case: {abridged(merged)}."] if merged else []


def _with_gaps(names: Sequence[str], levels: Collection[str]) -> np.ndarray:
    """The names, with "" for each that says that there is no value and is none of the `levels`."""
    gaps = {name for name in set(names) if name not in levels and cells.is_missing(name)}
    return np.array(["" if name in gaps else name for name in names], dtype=object)


def _without_rounding(column: Floats) -> Floats:
    """A column of few levels with one value for each, where rounding gave several.

    Values are one level if they agree to six digits, both of their size and of the column's
    range. Any other column is returned as it is.
    """
    filled = np.isfinite(column)
    values, which = np.unique(column[filled], return_inverse=True)
    if len(values) < 3:
        return column
    half_range = values[-1] / 2 - values[0] / 2
    scale = np.minimum(np.abs(values[1:]), half_range)
    same_level = np.diff(values / 2) <= _FLOAT_ROUNDING * scale
    # Zero has no size to measure by. Its rounding errors are tiny, and lie on both sides of it.
    tiny = np.abs(values) <= _ZERO_ROUNDING * min(half_range, 1.0)
    if tiny.any() and values[tiny][0] <= 0 <= values[tiny][-1]:
        same_level |= tiny[1:] & tiny[:-1]
    starts = np.flatnonzero(~same_level) + 1
    if not same_level.any() or not has_few_levels(len(starts) + 1, len(which)):
        return column
    groups = np.split(values, starts)
    levels = np.repeat([_roundest(group) for group in groups], [len(group) for group in groups])
    merged = column.copy()
    merged[filled] = levels[which]
    return merged


def _roundest(values: Floats) -> float:
    """The number with the fewest digits between the first and last of rising `values`."""
    if values[0] <= 0 <= values[-1]:
        return 0.0
    middle = values[len(values) // 2]
    rounded = (float(f"{middle:.{digits}e}") for digits in range(17))
    return next(number for number in rounded if values[0] <= number <= values[-1])


def is_filled(column: np.ndarray) -> np.ndarray:
    return np.asarray(column != "" if column.dtype == object else np.isfinite(column))


def encode(
    name: str, column: np.ndarray, stated: Marginal | None
) -> tuple[Floats, Marginal | None]:
    """A column without gaps as floats, and its marginal if that is stated or categorical."""
    if column.dtype != object:
        return column, stated
    if stated is None:
        levels = sorted(set(column), key=natural_key)
        if names_runs(list(column)):
            raise RfcError(
                f"{name} holds {len(levels):,} different texts in {len(column):,} runs, so it "
                "names the runs and is no categorical input: leave it out of the inputs"
            )
        if len(levels) > MAX_CATEGORIES:
            raise RfcError(
                f"{name} has {len(levels):,} levels, past the limit of {MAX_CATEGORIES} for a "
                "categorical input: merge some levels, or leave it out of the inputs"
            )
        stated = categorical(levels)
    if not isinstance(stated, Discrete) or stated.ordered:
        raise RfcError(
            f"{name} holds text such as {column[0]!r}, but is given as {stated}: give it as "
            "categorical, or leave its distribution to the runs"
        )
    return Variables((name,), (stated,)).encode(0, column), stated


def infer_marginal(
    name: str, column: Floats, sample: Floats, categories: Marginal | None
) -> Marginal:
    """The marginal of an input that has none stated. `sample` holds its independent draws."""
    levels = np.unique(column)
    if categories is None and not has_few_levels(len(levels), len(sample)):
        return as_marginal(name, (levels[0], levels[-1]))
    counts = np.maximum(np.bincount(np.searchsorted(levels, sample), minlength=len(levels)), 1)
    if isinstance(categories, Discrete):
        return categorical(categories.labels, counts / counts.sum())
    return numeric(levels, counts / counts.sum())


def fit_to_marginal(
    name: str, marginal: Marginal, values: Floats, row_name: Callable[[int], str]
) -> Floats:
    """The values without the rounding of print. They must lie in the marginal, and fill it."""
    low, high = marginal.bounds
    if isinstance(marginal, Discrete):
        allowed, rule = marginal.nearest(values), f"which is no level: give {marginal.rule}"
        slack = PRINT_ROUNDING * np.diff(marginal.levels).min()
        ends = np.searchsorted(marginal.levels, [allowed.min(), allowed.max()])
        covered = math.fsum(marginal.probabilities[ends[0] : ends[1] + 1])
    else:
        allowed, slack = np.clip(values, low, high), PRINT_ROUNDING * np.ptp(values)
        rule = f"outside its bounds [{low:g}, {high:g}]: widen them, or give none"
        covered = float(np.ptp(marginal.cdf(allowed)))
    for row in np.flatnonzero(np.abs(allowed - values) > slack).tolist():
        raise RfcError(f"{name} is {values[row]:g} in {row_name(row)}, {rule}")
    # A design of L levels at the middles of their cells leaves 1 / L uncovered.
    levels, chance = len(np.unique(values)), 10 / len(values)
    if marginal.levels is None and levels <= len(values) / 2:
        chance = max(chance, 1.01 / levels)
    if 1 - covered > max(0.1, chance) and not _is_categorical(marginal):
        raise RfcError(
            f"the runs of {name} span [{values.min():g}, {values.max():g}], only {covered:.0%} of "
            f"{marginal}, so the indices would be extrapolated: give bounds that the runs fill"
        )
    return allowed


def _is_categorical(marginal: Marginal) -> bool:
    return isinstance(marginal, Discrete) and not marginal.ordered


def categorical_axes(variables: Variables) -> list[int]:
    return [axis for axis, marginal in enumerate(variables.marginals) if _is_categorical(marginal)]


def check_categories(variables: Variables, x: Floats) -> None:
    """Nothing can be said of a category without two runs: one to fit, and one to check that by."""
    for axis in categorical_axes(variables):
        places = np.arange(int(variables.marginals[axis].bounds[1]) + 1)
        counts = np.bincount(x[:, axis].astype(int), minlength=len(places))
        if counts.min() < 2:
            level = visible(variables.decode(axis, [float(counts.argmin())])[0])
            runs = "one" if counts.min() else "no"
            raise RfcError(
                f"the level '{level}' of {variables.names[axis]} has {runs} "
                "complete run, so its effect cannot be estimated: check its spelling against "
                f"{abridged([visible(n) for n in variables.decode(axis, places[counts > 1])])}, "
                "add runs, or leave the level out"
            )


def distribution_notes(
    variables: Variables, samples: Sequence[Floats], stated: Mapping[str, Marginal]
) -> list[str]:
    """What was assumed of the inputs, and where their independent `samples` speak against it."""
    inputs = list(zip(variables.names, variables.marginals, samples, strict=True))
    ranged = [f"{n} {m}" for n, m, _ in inputs if n not in stated and m.levels is None]
    levelled = [f"{n} {m}" for n, m, _ in inputs if n not in stated and m.levels is not None]
    groups = {
        "Assumed from the range of the runs": ranged,
        "Assumed from the levels of the runs, as often as each was run": levelled,
        "Assumed as given": [f"{n} {m}" for n, m, _ in inputs if n in stated],
    }
    notes = [f"{how}: {abridged(which, 30)}." for how, which in groups.items() if which]
    if cased := [n for n, m, _ in inputs if n not in stated and _has_levels_alike(m)]:
        notes.append(
            f"Levels of {abridged(cased)} that differ only in letter case are kept apart, as CO "
            "and Co must be. If they are one level, spell them alike."
        )
    if uneven := [n for n, m, sample in inputs if not spread_as(m, sample, len(inputs))]:
        notes.append(
            f"The runs of {abridged(uneven)} are not spread as assumed. The indices depend on the "
            "assumption, and the fit is least certain where runs are sparse."
        )
    grids = {n: len(grid_levels(m, sample)) for n, m, sample in inputs}
    if coarse := [f"{n} ({levels})" for n, levels in grids.items() if 0 < levels <= COARSE_GRID]:
        notes.append(
            f"Few levels were run of {abridged(coarse)}. The intervals are wide, since the output "
            "between them is unknown. State no distribution to get the indices over those levels."
        )
    return notes


def _has_levels_alike(marginal: Marginal) -> bool:
    labels = (marginal.labels or ()) if isinstance(marginal, Discrete) else ()
    return len({label.casefold() for label in labels}) < len(labels)
