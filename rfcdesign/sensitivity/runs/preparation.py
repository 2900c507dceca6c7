"""Runs made ready for a fit: distinct, complete, and of independent inputs that vary."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rfcdesign.core.arrays import Floats, Ints, frozen
from rfcdesign.core.errors import RfcError
from rfcdesign.emulator.polynomials import category_ranks
from rfcdesign.sensitivity.runs import cleaning, dependence, distributions, failures, tables
from rfcdesign.sensitivity.runs.failures import FailureCodes
from rfcdesign.sensitivity.runs.saltelli import DirectShares, SaltelliDesign, find_design
from rfcdesign.sensitivity.runs.tables import TableLike
from rfcdesign.variables.variables import Variables, VariablesLike, checked_names

_FITTED_SALTELLI_RUNS = 5000  # the direct estimators use all of a larger design
_FITTED_SALTELLI_BLOCKS = 10  # at the least


class UnusableOutputError(RfcError):
    """One output cannot be analysed, though the table's others may."""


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
    notes: tuple[str, ...]  # sentences: what was assumed, set aside, left out and merged


@dataclass(frozen=True, eq=False)
class RunTable:
    """The rows with complete inputs and at least one output. All outputs share `variables`."""

    variables: Variables
    x: Floats  # shape (N, n)
    y: Floats  # shape (N, m), with NaN for a failed run
    outputs: tuple[str | None, ...]  # None for the only one, if it has no name
    row_names: Sequence[str]
    rows: int  # given
    samples: Mapping[int, Floats]
    saltelli: SaltelliDesign | None
    dependent: bool
    codes: tuple[float, ...] | None  # the numbers that stand for a failed run, if the user said
    from_file: bool
    notes: tuple[str, ...]
    output_notes: tuple[tuple[str, ...], ...]

    def runs(self, place: int = 0) -> Runs:
        """The runs of one output, merged and sorted."""
        done, notes = np.isfinite(self.y[:, place]), [*self.output_notes[place]]
        y = self.y[done, place]
        if not done.any():
            raise UnusableOutputError(
                "the output holds no finite number: choose a column of results"
            )
        if cleaning.is_constant(y):
            raise UnusableOutputError(
                f"the output is {y[0]:g} at every design, so it has no variance to share: "
                "choose another output"
            )
        self._check_codes(place, done, failures.detached_codes(y))
        if np.abs(y).max() > 1e150:
            row = self.row_names[int(np.nanargmax(np.abs(self.y[:, place])))]
            raise UnusableOutputError(
                f"the output passes 1e150 in {row}, so its variance would overflow: "
                "rescale it, or leave the cell empty if the run failed"
            )
        blocks, direct, fitted = None, None, done
        if design := self.saltelli:
            direct = DirectShares(design, self.x, self.y[:, place])
            most = _FITTED_SALTELLI_RUNS // np.bincount(design.blocks).max()
            fitted = done & (design.blocks < max(most, _FITTED_SALTELLI_BLOCKS))
            blocks = design.blocks[fitted]
            notes.append(
                f"The runs form a Saltelli design of {len(design.ends):,} base rows. The runs of a "
                "base row stay in one fold of the cross-validation."
            )
        x, y = self.x[fitted], self.y[fitted, place]
        try:
            distributions.check_categories(self.variables, x)
            kept, means = _merge(self.variables, x, y, notes)
            cleaning.check_count(len(kept), self.rows, len(self.variables))
            if cleaning.is_constant(means):
                raise RfcError(
                    "repeats of a design differ, but their means do not: choose another output"
                )
        except RfcError as error:
            raise UnusableOutputError(*error.args) from None
        if self.codes != ():
            self._check_codes(place, done, failures.jumping_codes(self.variables, x[kept], means))
        numbers = (
            dependence.crossed_points(x[kept])[1]
            if blocks is None
            else np.unique(blocks[kept], return_inverse=True)[1]
        )
        return Runs(
            self.variables,
            frozen(x[kept]),
            frozen(means),
            numbers,
            self.samples,
            direct,
            self.outputs[place],
            self.rows,
            self.rows - int(done.sum()),
            len(x) - len(kept),
            self.dependent,
            (*notes, *self.notes),
        )

    def _check_codes(self, place: int, done: np.ndarray, codes: list[float]) -> None:
        y = self.y[:, place]
        if 0 in codes and failures.switched_off(self.x[done], y[done]):
            codes.remove(0)
        if codes and self.codes != ():
            rows = [self.row_names[row] for row in np.flatnonzero(np.isin(y, codes)).tolist()]
            output = self.outputs[place] or "the output"
            raise failures.refuse_codes(codes, self.codes or (), rows, output, self.from_file)


def prepare_table(
    X: TableLike,
    Y: TableLike,
    *,
    variables: VariablesLike | None = None,
    failed: FailureCodes = None,
    allow_dependent: bool = False,
    command: str = "analyze",
    only: int | None = None,
) -> RunTable:
    """Clean a table of runs, for all its outputs or `only` the one at that place.

    `command` is the subcommand that an error message should suggest.
    """
    inputs, results = tables.as_tables(X, Y)
    source, codes = getattr(X, "attrs", {}).get("source"), failures.as_codes(failed)
    notes = list(getattr(X, "attrs", {}).get("notes", ())) if source else []
    names, stated, groups = distributions.match_variables(inputs, variables)
    unordered = [dtype == "category" for dtype in map(str, np.atleast_1d(getattr(X, "dtypes", [])))]
    columns = {
        name: distributions.read_column(
            inputs, place, stated.get(name), any(unordered[place : place + 1])
        )
        for place, name in enumerate(names)
    }
    outputs: tuple[str | None, ...] = results.names or (None,)
    if results.width > 1:
        outputs = checked_names(results.names or [f"y{k + 1}" for k in range(results.width)])
    y = np.column_stack([results.numbers(place) for place in range(results.width)])
    y[np.isin(y, codes or ())] = np.nan
    is_run = np.ones(len(y), bool)
    if cleaning.ends_in_totals([*(c for c in columns.values() if c.dtype != object), *y.T]):
        is_run[-1] = False
        notes.append(
            f"The last row ({inputs.row_name(len(y) - 1)}) holds the columns' sums, and is no run."
        )
    if only is not None:
        y, outputs = y[:, [only]], outputs[only : only + 1]
    output_notes = tuple(
        cleaning.failure_notes(columns, np.isnan(one), is_run, inputs) for one in y.T
    )
    columns, rows = cleaning.usable_part(
        columns, is_run & np.isfinite(y).any(axis=1), inputs, notes
    )

    encoded = [distributions.encode(name, c[rows], stated.get(name)) for name, c in columns.items()]
    names, x = tuple(columns), np.column_stack([values for values, _ in encoded])
    # Failed runs leave gaps, so the design is looked for among all that were planned.
    planned, numbers = cleaning.as_planned(columns, is_run)
    design = whole.among(numbers, rows) if (whole := find_design(planned)) else None
    tables.check_size(len(x), len(names), saltelli=design is not None)
    draws = design.ends.ravel() if design else np.arange(len(x))
    crossed, points = dependence.crossed_points(x[draws])
    once = draws[np.unique(points, return_index=True)[1]]
    row_names = [inputs.row_name(row) for row in rows.tolist()]
    marginals = []
    for axis, (name, (values, marginal)) in enumerate(zip(names, encoded, strict=True)):
        if name in stated:
            marginal = stated[name]
            x[:, axis] = distributions.fit_to_marginal(
                name, marginal, values, row_names.__getitem__
            )
        else:
            sample = values[once if axis in crossed else draws]
            marginal = distributions.infer_marginal(name, values, sample, marginal)
        marginals.append(marginal)
    members = {g: tuple(i for i, name in enumerate(names) if name in groups[g]) for g in groups}
    described = Variables(names, tuple(marginals), tuple(g for g in members.items() if g[1]))
    distinct = x[np.sort(np.unique(x, axis=0, return_index=True)[1])]
    cleaning.check_count(
        len(x) if _has_every_combination(described, len(distinct)) else len(distinct),
        len(y),
        len(names),
    )

    tested = x[draws] if design else distinct
    cause = None
    if found := dependence.find_dependence(tested, planned, saltelli=design is not None):
        words = None if source is None else (command, source, ",".join(map(str, outputs)))
        cause = found.explain(names, inputs.names is not None, words)
        if not allow_dependent:
            raise RfcError("; ".join(cause))
        notes.append(
            f"{cause[0][0].upper()}{cause[0][1:]}. The indices describe the fit under independent "
            "inputs, partly where no run lies, and another fit could give others."
        )
    samples = [
        x[once, i] if i in crossed else tested[:, i] if m.levels is None else x[draws, i]
        for i, m in enumerate(marginals)
    ]
    notes += distributions.distribution_notes(described, samples, stated)
    return RunTable(
        described,
        frozen(x),
        frozen(y[rows]),
        outputs,
        row_names,
        len(y),
        {axis: samples[axis] for axis, name in enumerate(names) if name not in stated},
        design,
        bool(cause),
        codes,
        source is not None,
        tuple(notes),
        output_notes,
    )


def _has_every_combination(variables: Variables, designs: int) -> bool:
    levels = [math.inf if m.levels is None else float(len(m.levels)) for m in variables.marginals]
    return math.prod(levels) == designs


def _merge(variables: Variables, x: Floats, y: Floats, notes: list[str]) -> tuple[Ints, Floats]:
    """One row per design with its mean output, in an order that no coding of categories affects.

    A repeat in another fold would make cross-validation too kind. Where every combination of
    levels was run, though, any new run is a repeat, and all rows are kept.
    """
    keys = x.copy()
    for axis in distributions.categorical_axes(variables):
        keys[:, axis] = category_ranks(x[:, axis], y)[x[:, axis].astype(int)]
    _, first, which = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    which = which.ravel()
    if _has_every_combination(variables, len(first)):
        order = np.lexsort([y, which])
        return order, y[order]
    offsets = y - y[first][which]
    means = y[first] + np.bincount(which, offsets) / np.bincount(which)
    if len(first) < len(x):
        outcome = "their outputs agree"
        if offsets.any():
            scatter = math.sqrt(np.sum((y - means[which]) ** 2) / (len(x) - len(first)))
            outcome = f"their outputs, with a standard deviation of {scatter:.3g}, were averaged"
        notes.append(f"Merged {len(x)} rows into {len(first)} distinct designs; {outcome}.")
    return first, means
