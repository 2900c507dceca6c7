"""The distribution of each input of a table: as the user stated it, or taken from the runs."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, abridged, unknown, visible
from rfcdesign.core.limits import MAX_CATEGORIES
from rfcdesign.core.subsets import natural_key
from rfcdesign.emulator.polynomials import grid_levels
from rfcdesign.files import cells
from rfcdesign.files.tables import Table
from rfcdesign.sensitivity.runs.intervals import COARSE_GRID, spread_as
from rfcdesign.sensitivity.runs.tables import has_few_levels, has_names, names_runs
from rfcdesign.variables.discrete import Discrete, categorical, level_name, numeric
from rfcdesign.variables.forms import as_marginal
from rfcdesign.variables.marginals import Marginal
from rfcdesign.variables.variables import (
    Variables,
    VariablesLike,
    as_variables,
    checked_names,
    numbered,
)

PRINT_ROUNDING = 1e-3  # of the range: how far a printed value may lie from the true one
_MOST_GAPS = 0.1  # of a column of categories: a commoner "NA" or "-" is a level


def match_variables(
    table: Table, variables: VariablesLike | None
) -> tuple[tuple[str, ...], dict[str, Marginal], dict[str, list[str]]]:
    """The names of the columns, and the marginals and groups that the user stated for them."""
    width = table.width
    names = checked_names(table.names) if table.names else numbered(width)
    if variables is None:
        return names, {}, {}
    given = as_variables(variables)
    if table.names is None and len(given) == width:
        names = given.names
    folded = {name.casefold(): name for name in names}
    found = [name if name in names else folded.get(name.casefold()) for name in given.names]
    nameless = given.names == numbered(len(given)) and not isinstance(variables, Mapping)
    if (nameless or (table.names is None and not all(found))) and len(given) != width:
        raise RfcError(f"X has {width} columns and variables has {len(given)}: give one for each")
    if nameless and not any(found):
        found = list(names)
    for written in (written for written, name in zip(given.names, found, strict=True) if not name):
        raise RfcError(f"among the variables, {unknown('input column', written, names)}")
    listed = not isinstance(variables, str | Mapping) and np.iterable(variables)
    if listed and all(isinstance(entry, str) for entry in variables):  # type: ignore[union-attr]
        return names, {}, {}  # names alone say nothing of the range
    groups = {group: [str(found[axis]) for axis in axes] for group, axes in given.groups}
    return names, dict(zip(map(str, found), given.marginals, strict=True)), groups


def read_column(table: Table, place: int, stated: Marginal | None, unordered: bool) -> np.ndarray:
    """A column of floats with NaN for a gap, or of categories' names with "" for a gap.

    Names that differ only in letter case or spaces get their commonest spelling.
    """
    labels = stated.labels if isinstance(stated, Discrete) else None
    is_text = has_names(table, place) if labels or stated is None else table.is_text(place)
    if not is_text and not labels and not (unordered and stated is None):
        return table.numbers(place)
    names = list(map(level_name, table.cells(place)))
    known = {label.casefold() for label in labels or ()}
    # An array holds the places of categories. A data frame may too, unless its numbers are names.
    if labels and not is_text and not (table.names and known & set(map(str.casefold, names))):
        return table.numbers(place)
    known.add("none")
    if not labels:
        known |= {n.casefold() for n, k in Counter(names).items() if k > _MOST_GAPS * len(names)}
    names = ["" if cells.is_missing(n) and n.casefold() not in known else n for n in names]
    if not labels:
        spellings = {name.casefold(): name for name, _ in Counter(names).most_common()[::-1]}
        names = [spellings[name.casefold()] for name in names]
    return np.array(names, dtype=object)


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
    assumed = [(f"{n} {m}", m.levels is None) for n, m, _ in inputs if n not in stated]
    groups = {
        "Assumed from the range of the runs": [text for text, ranged in assumed if ranged],
        "Assumed from the levels of the runs, as often as each was run": [
            text for text, ranged in assumed if not ranged
        ],
        "Assumed as given": [f"{n} {m}" for n, m, _ in inputs if n in stated],
    }
    notes = [f"{how}: {abridged(which, 30)}." for how, which in groups.items() if which]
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
