"""Runs made ready for a fit: distinct, complete, and of inputs that vary."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rfcdesign.core.arrays import Floats, Ints, frozen
from rfcdesign.core.errors import RfcError
from rfcdesign.core.subsets import Axes
from rfcdesign.emulator.polynomials import category_ranks
from rfcdesign.files.tables import Table
from rfcdesign.sensitivity.runs import cleaning, dependence, distributions, failures, tables
from rfcdesign.sensitivity.runs.close_pairs import paired_blocks
from rfcdesign.sensitivity.runs.dependent_inputs import Command, Dependence, check_independence
from rfcdesign.sensitivity.runs.failures import FailureCodes
from rfcdesign.sensitivity.runs.inputs import (
    InputColumns,
    Inputs,
    Plan,
    describe_inputs,
    find_plan,
    has_every_combination,
    read_inputs,
)
from rfcdesign.sensitivity.runs.saltelli import DirectShares, SaltelliDesign
from rfcdesign.sensitivity.runs.tables import TableLike
from rfcdesign.variables.copula import Copula, restored_copula
from rfcdesign.variables.variables import Variables, VariablesLike, checked_names

_FITTED_SALTELLI_RUNS = 5000  # the direct estimators use all of a larger design
_LEAST_FITTED_BLOCKS = 10
_LARGEST_OUTPUT = 1e150  # the square of a much larger one overflows


class UnusableOutputError(RfcError):
    """One output cannot be analysed, though the table's others may."""


class Linked(NamedTuple):
    """What is known of dependent inputs."""

    blocks: list[Axes]  # independent of each other, and covering all inputs
    x: Floats  # the runs in sorted order, with their repeats
    copula: Copula | None  # if the runs were drawn from it


@dataclass(frozen=True, eq=False)
class Runs:
    """Points `x` (N, n) inside the bounds of `variables`, in sorted order, and outputs `y` (N,)."""

    variables: Variables
    x: Floats
    y: Floats
    blocks: Ints  # per run, a number from 0 that it shares with its near-copies
    samples: Mapping[int, Floats]  # by axis, the values that gave an input its distribution
    direct: DirectShares | None  # for a Saltelli design
    output: str | None
    rows: int  # given, before any were left out or merged
    left_out: int
    merged: int
    dependent: bool  # only where the caller allowed it
    correlated: bool  # whether the inputs may be dependent, so that no verdict can be given
    notes: tuple[str, ...]  # sentences: what was assumed, set aside, left out and merged
    linked: Linked | None = None  # for dependent inputs that are not taken as independent


@dataclass(frozen=True, eq=False)
class RunTable:
    """The rows with complete inputs and at least one output."""

    inputs: Inputs
    y: Floats  # shape (N, m), with NaN for a failed run
    outputs: tuple[str | None, ...]  # None for the only one, if it has no name
    columns: InputColumns  # as they were read, with every row
    plan: Plan
    dependence: Dependence
    codes: tuple[float, ...] | None  # the numbers that stand for a failed run, if the user said
    from_file: bool
    notes: tuple[str, ...]  # on the table as a whole
    output_notes: tuple[tuple[str, ...], ...]
    correlations: Sequence[tuple[str, str, float]] = ()  # of the copula that the runs come from

    @property
    def variables(self) -> Variables:
        return self.inputs.variables

    @property
    def x(self) -> Floats:
        """Shape (N, n)."""
        return self.inputs.x

    @property
    def correlation(self) -> Floats:
        """Pearson's correlations (m, m), for each pair over the runs that have both outputs."""
        import pandas as pd

        outputs = pd.DataFrame(self.y)
        centred = outputs - outputs.mean()
        return frozen((centred / centred.abs().max()).corr())

    def runs(self, place: int = 0, *, shared_variables: bool = False) -> Runs:
        """The runs of one output, merged and sorted, as if the table had no other output.

        Ranges and levels that the user did not state come from the runs where this output did
        not fail, so that its fit is not taken to where it did. With `shared_variables` they are
        the table's, as they must be for outputs that are to form one system.
        """
        try:
            inputs, y = self.inputs, self.y[:, place]
            if not shared_variables and np.isnan(y).any():
                inputs = self._inputs_at(inputs.rows[np.isfinite(y)])
                y = y[np.isfinite(y)]
            return self._runs(place, inputs, y)
        except RfcError as error:
            raise UnusableOutputError(*error.args) from None

    def _inputs_at(self, rows: Ints) -> Inputs:
        done = np.isin(np.arange(len(self.columns.table)), rows)
        columns, rows, notes = self.columns.usable_part(done)
        notes = list(dict.fromkeys([*self.inputs.cleaning_notes, *notes]))
        return describe_inputs(columns, rows, self.plan, notes)

    def _runs(self, place: int, inputs: Inputs, y: Floats) -> Runs:
        """The runs of the output at `place`, which has the values `y` at `inputs`."""
        variables, saltelli, done = inputs.variables, inputs.saltelli, np.isfinite(y)
        _check_varies(y[done])
        notes = [*self.output_notes[place], *self._check_codes(place, inputs, y)]
        self._check_magnitude(inputs, y)
        fitted = done
        if saltelli:
            fitted = done & _fitted_part(saltelli)
            notes.append(
                f"The runs form a Saltelli design of {len(saltelli.ends):,} base rows. The runs "
                "of a base row stay in one fold of the cross-validation."
            )
        x = inputs.x[fitted]
        distributions.check_categories(variables, x)
        kept, means = _merge(variables, x, y[fitted], notes)
        given_rows = len(self.columns.table)
        cleaning.check_count(len(kept), given_rows, len(variables))
        if cleaning.is_constant(means):
            raise RfcError(
                "repeats of a design differ, but their means do not: choose another output"
            )
        if saltelli:
            blocks = np.unique(saltelli.blocks[fitted][kept], return_inverse=True)[1]
        else:
            blocks = dependence.crossed_points(x[kept])[1]
            if blocks.max() + 1 == len(kept):  # no point was run at several levels
                blocks = paired_blocks(variables, x[kept])
        linked = self._linked(variables, x)
        assumptions = () if linked else inputs.distribution_notes
        return Runs(
            variables=variables,
            x=frozen(x[kept]),
            y=frozen(means),
            blocks=blocks,
            samples=inputs.samples,
            direct=DirectShares(saltelli, inputs.x, y) if saltelli else None,
            output=self.outputs[place],
            rows=given_rows,
            left_out=given_rows - int(done.sum()),
            merged=len(x) - len(kept),
            dependent=self.dependence.clear,
            correlated=self.dependence.possible,
            notes=(*notes, *self.notes, *inputs.cleaning_notes, *assumptions),
            linked=linked,
        )

    def _linked(self, variables: Variables, x: Floats) -> Linked | None:
        """Of the inputs that vary in this output's runs."""
        varying, x = variables.columns, x[np.lexsort(x.T)]
        if pairs := [pair for pair in self.correlations if varying.keys() >= {*pair[:2]}]:
            copula = restored_copula(pairs, variables.names)
            return Linked(copula.blocks, x, copula)
        named = self.dependence.blocks
        blocks = [tuple(varying[name] for name in block if name in varying) for block in named]
        blocks = [block for block in blocks if block]
        return Linked(blocks, x, None) if any(len(block) > 1 for block in blocks) else None

    def _check_codes(self, place: int, inputs: Inputs, y: Floats) -> list[str]:
        """Refuse values that seem to stand for failed runs, and note one that might."""
        if self.codes == ():
            return []
        done = np.isfinite(y)
        question = failures.Question(
            self.outputs[place] or "the output", self.codes or (), self.from_file
        )
        if suspects := failures.likely_codes(inputs.x[done], y[done]):
            rows = inputs.rows[np.isin(y, suspects)].tolist()
            raise question.refusal(suspects, [self.columns.table.row_name(row) for row in rows])
        return question.notes(y[done])

    def _check_magnitude(self, inputs: Inputs, y: Floats) -> None:
        largest = int(np.nanargmax(np.abs(y)))
        if abs(y[largest]) > _LARGEST_OUTPUT:
            row = self.columns.table.row_name(int(inputs.rows[largest]))
            raise RfcError(
                f"the output passes 1e150 in {row}, so its variance would overflow: "
                "rescale it, or leave the cell empty if the run failed"
            )
        if np.nanmax(y) - np.nanmin(y) < 1 / _LARGEST_OUTPUT:
            raise RfcError("the output varies by under 1e-150, too little to square: rescale it")


def prepare_table(
    X: TableLike,
    Y: TableLike,
    *,
    variables: VariablesLike | None = None,
    failed: FailureCodes = None,
    allow_dependent: bool = False,
    command: str = "analyze",
    in_blocks: bool = False,
    correlations: Sequence[tuple[str, str, float]] = (),
) -> RunTable:
    """Read and clean a table of runs, once for all its outputs.

    `command` is the subcommand that an error message should suggest. Dependent inputs are refused,
    unless the caller can work `in_blocks`, or drew the runs with a copula's `correlations`.
    """
    input_table, output_table = tables.as_tables(X, Y)
    file_details = getattr(X, "attrs", {})  # which read_runs leaves on its frame
    path = file_details.get("source")
    codes = failures.as_codes(failed)
    outputs, y = _read_outputs(output_table, codes)
    has_result = np.asarray(np.isfinite(y).any(axis=1))
    all_columns = read_inputs(input_table, variables, has_result)
    _check_apart(all_columns, outputs, y)
    spelling_notes = distributions.spelling_notes(input_table, all_columns.by_name)
    is_run, totals_notes = _without_totals(all_columns, y)
    output_notes = tuple(
        cleaning.failure_notes(all_columns.by_name, np.isnan(output), is_run, input_table)
        for output in y.T
    )

    columns, rows, cleaning_notes = all_columns.usable_part(is_run & has_result)
    plan = find_plan(columns, is_run)
    inputs = describe_inputs(columns, rows, plan, cleaning_notes)

    command_line, file_notes = None, ()
    if path:
        guessed_output = y[:, 0] if file_details.get("output_guessed") else None
        command_line = Command(command, path, list(map(str, outputs)), guessed_output)
        file_notes = file_details.get("notes", ())
    input_dependence = Dependence(clear=False, possible=False, notes=[])
    if not correlations:
        guessed = file_details.get("guessed_inputs") == tuple(all_columns.by_name)
        input_dependence = check_independence(
            columns, plan, allow_dependent, command_line, in_blocks, guessed
        )
    return RunTable(
        inputs=inputs,
        y=frozen(y[rows]),
        outputs=outputs,
        columns=columns,
        plan=plan,
        dependence=input_dependence,
        codes=codes,
        from_file=bool(path),
        notes=(*file_notes, *spelling_notes, *totals_notes, *input_dependence.notes),
        output_notes=output_notes,
        correlations=correlations,
    )


def _read_outputs(
    table: Table, codes: tuple[float, ...] | None
) -> tuple[tuple[str | None, ...], Floats]:
    """The outputs' names, and their values (N, m) with NaN for each failed run."""
    names: tuple[str | None, ...] = table.names or (None,)
    if table.width > 1:
        names = checked_names(table.names or [f"y{k + 1}" for k in range(table.width)])
    y = np.column_stack([table.numbers(place) for place in range(table.width)])
    y[np.isin(y, codes or ())] = np.nan
    return names, y


def _check_apart(columns: InputColumns, outputs: Sequence[str | None], y: Floats) -> None:
    """Refuse an output that is also an input, as when a whole data frame is given for X."""
    for name, output in zip(outputs, y.T, strict=True):
        column, done = columns.by_name.get(name or ""), np.isfinite(output)
        if column is not None and np.array_equal(column[done], output[done]):
            raise RfcError(f"the output {name} is also among the inputs: leave it out of X")


def _without_totals(columns: InputColumns, y: Floats) -> tuple[np.ndarray, list[str]]:
    """Which rows are runs, and a note if the last one holds the columns' sums instead."""
    is_run = np.ones(len(y), bool)
    numeric = [column for column in columns.by_name.values() if column.dtype != object]
    if not cleaning.ends_in_totals([*numeric, *y.T]):
        return is_run, []
    is_run[-1] = False
    last_row = columns.table.row_name(len(y) - 1)
    return is_run, [f"The last row ({last_row}) holds the columns' sums, and is no run."]


def _check_varies(y: Floats) -> None:
    if not len(y):
        raise RfcError("the output holds no finite number: choose a column of results")
    if cleaning.is_constant(y):
        raise RfcError(
            f"the output is {y[0]:g} at every design, so it has no variance to share: "
            "choose another output"
        )


def _fitted_part(saltelli: SaltelliDesign) -> np.ndarray:
    """Which rows of a Saltelli design are fitted: its first blocks, whole."""
    blocks = _FITTED_SALTELLI_RUNS // np.bincount(saltelli.blocks).max()
    return np.asarray(saltelli.blocks < max(blocks, _LEAST_FITTED_BLOCKS))


def _merge(variables: Variables, x: Floats, y: Floats, notes: list[str]) -> tuple[Ints, Floats]:
    """One row per design with its mean output, in an order that no coding of categories affects.

    A repeat in another fold would make cross-validation too kind. Where every combination of
    levels was run, though, any new run is a repeat, and all rows are kept.
    """
    keys = x.copy()
    for axis in distributions.categorical_axes(variables):
        keys[:, axis] = category_ranks(x[:, axis], y)[x[:, axis].astype(int)]
    _, first_rows, design_of_row = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    design_of_row = design_of_row.ravel()
    designs = len(first_rows)
    if has_every_combination(variables, designs):
        order = np.lexsort([y, design_of_row])
        return order, y[order]
    # Averaging the offsets from a design's first output keeps equal outputs exactly as they are.
    offsets = y - y[first_rows][design_of_row]
    means = y[first_rows] + np.bincount(design_of_row, offsets) / np.bincount(design_of_row)
    if designs < len(x):
        outcome = "their outputs agree"
        if offsets.any():
            scatter = math.sqrt(np.sum((y - means[design_of_row]) ** 2) / (len(x) - designs))
            outcome = f"their outputs, with a standard deviation of {scatter:.3g}, were averaged"
        notes.append(f"Merged {len(x)} rows into {designs} distinct designs; {outcome}.")
    return first_rows, means
