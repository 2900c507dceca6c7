"""The inputs of a table of runs: their columns, the design they follow, and their distributions."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rfcdesign.core.arrays import Floats, Ints, frozen
from rfcdesign.files.tables import Table
from rfcdesign.sensitivity.runs import cleaning, distributions, tables
from rfcdesign.sensitivity.runs.dependence import crossed_points
from rfcdesign.sensitivity.runs.saltelli import SaltelliDesign, find_design
from rfcdesign.variables.discrete import Discrete
from rfcdesign.variables.marginals import Marginal
from rfcdesign.variables.variables import Variables, VariablesLike


@dataclass(frozen=True, eq=False)
class InputColumns:
    """The input columns over all rows of `table`, and what the user stated about them."""

    table: Table
    by_name: Mapping[str, np.ndarray]  # floats, or the names of categories
    stated: Mapping[str, Marginal]
    groups: Mapping[str, Sequence[str]]

    @property
    def categorical(self) -> list[int]:
        """The places of the columns whose levels have no order."""
        marginals = self.stated.items()
        stated = {name for name, m in marginals if isinstance(m, Discrete) and not m.ordered}
        return [
            place
            for place, (name, column) in enumerate(self.by_name.items())
            if column.dtype == object or name in stated
        ]

    def usable_part(self, done: np.ndarray) -> tuple[InputColumns, Ints, list[str]]:
        """The columns that vary in the rows that are `done`, the complete rows, and notes."""
        notes: list[str] = []
        by_name, rows = cleaning.usable_part(self.by_name, done, self.table, notes)
        return replace(self, by_name=by_name), rows, notes


@dataclass(frozen=True, eq=False)
class Plan:
    """The points that were to be run. It has the failed runs too, which would leave gaps."""

    x: Floats  # with a number for each category
    rows: Ints  # each point's row in the table
    saltelli: SaltelliDesign | None
    draws: Ints  # the points that were drawn independently: no repeats, and no mixes of others


@dataclass(frozen=True, eq=False)
class Inputs:
    """The points `x` (N, n) of some `rows` of a table, and the variables that they come from."""

    variables: Variables
    x: Floats
    rows: Ints
    samples: Mapping[int, Floats]  # by axis, the values that gave an input its distribution
    saltelli: SaltelliDesign | None
    cleaning_notes: Sequence[str]
    distribution_notes: Sequence[str]


def read_inputs(
    table: Table, variables: VariablesLike | None, has_result: np.ndarray
) -> InputColumns:
    """The input columns. A word among numbers is refused in each row that `has_result`."""
    names, stated, groups = distributions.match_variables(table, variables)
    by_name = {
        name: distributions.read_column(table, place, stated.get(name))
        for place, name in enumerate(names)
    }
    for place, column in enumerate(by_name.values()):
        if column.dtype != object:
            table.check_numbers(place, needed=has_result)
    return InputColumns(table, by_name, stated, groups)


def find_plan(columns: InputColumns, is_run: np.ndarray) -> Plan:
    x, rows = cleaning.as_planned(columns.by_name, is_run)
    saltelli = find_design(x)
    draws = saltelli.ends.ravel() if saltelli else _distinct_rows(x)
    return Plan(x, rows, saltelli, draws)


def describe_inputs(
    columns: InputColumns, rows: Ints, plan: Plan, cleaning_notes: Sequence[str]
) -> Inputs:
    """Encode these rows, and give each input the stated distribution or that of its values."""
    names, stated = tuple(columns.by_name), columns.stated
    encoded = [
        distributions.encode(name, column[rows], stated.get(name))
        for name, column in columns.by_name.items()
    ]
    x = np.column_stack([values for values, _ in encoded])
    saltelli = plan.saltelli.among(plan.rows, rows) if plan.saltelli else None
    tables.check_size(len(x), len(names), saltelli=saltelli is not None)
    draws = _draws_by_axis(x, saltelli)

    def row_name(place: int) -> str:
        return columns.table.row_name(int(rows[place]))

    marginals = []
    for axis, (name, (values, categories)) in enumerate(zip(names, encoded, strict=True)):
        if name in stated:
            x[:, axis] = distributions.fit_to_marginal(name, stated[name], values, row_name)
            marginals.append(stated[name])
        else:
            sample = values[draws[axis]]
            marginals.append(distributions.infer_marginal(name, values, sample, categories))
    variables = Variables(names, tuple(marginals), _group_axes(columns.groups, names))

    distinct = _distinct_rows(x)
    counted = len(x) if has_every_combination(variables, len(distinct)) else len(distinct)
    cleaning.check_count(counted, len(columns.table), len(names))
    samples = []
    for axis, marginal in enumerate(marginals):
        # Repeats make a level more likely, but say nothing new of a continuous distribution.
        skip_repeats = marginal.levels is None and len(draws[axis]) == len(x)
        samples.append(x[distinct if skip_repeats else draws[axis], axis])
    return Inputs(
        variables,
        frozen(x),
        rows,
        {axis: samples[axis] for axis, name in enumerate(names) if name not in stated},
        saltelli,
        cleaning_notes,
        distributions.distribution_notes(variables, samples, stated),
    )


def has_every_combination(variables: Variables, designs: int) -> bool:
    """Whether so many distinct designs are all that the variables' levels allow."""
    levels = [math.inf if m.levels is None else float(len(m.levels)) for m in variables.marginals]
    return math.prod(levels) == designs


def _draws_by_axis(x: Floats, saltelli: SaltelliDesign | None) -> list[Ints]:
    """For each input, the rows in which it was drawn afresh and not copied from another row."""
    draws = saltelli.ends.ravel() if saltelli else np.arange(len(x))
    crossed, point_of_row = crossed_points(x[draws])
    once_per_point = draws[np.unique(point_of_row, return_index=True)[1]]
    return [once_per_point if axis in crossed else draws for axis in range(x.shape[1])]


def _distinct_rows(x: Floats) -> Ints:
    return np.sort(np.unique(x, axis=0, return_index=True)[1])


def _group_axes(
    groups: Mapping[str, Sequence[str]], names: Sequence[str]
) -> tuple[tuple[str, tuple[int, ...]], ...]:
    """Each group with the axes of its members, unless all of those were set aside."""
    axes = {
        group: tuple(axis for axis, name in enumerate(names) if name in members)
        for group, members in groups.items()
    }
    return tuple((group, members) for group, members in axes.items() if members)
