"""The rows and columns of a table of runs that can be used, and notes on the others."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.errors import RfcError, abridged
from rfcdesign.files.tables import Table
from rfcdesign.sensitivity.runs import distributions, failures
from rfcdesign.sensitivity.runs.columns import has_few_levels
from rfcdesign.variables.discrete import level_name

LEAST_RUNS = 10
_RUNS_OF_A_LEVEL = 3  # fewer may be slips


def is_constant(values: np.ndarray) -> bool:
    if values.dtype == object:
        return len(set(values)) == 1
    return bool(values.max() / 2 - values.min() / 2 <= np.abs(values).max() * 2.0**-51)


def check_count(runs: int, rows: int, inputs: int) -> None:
    if runs < (least := max(LEAST_RUNS, inputs + 2)):
        raise RfcError(
            f"{runs} distinct, complete runs of {rows} rows are too few for {inputs} inputs: give "
            f"at least {least}, and about {max(30, 10 * inputs)} for a useful fit"
        )


def usable_part(
    columns: Mapping[str, np.ndarray], done: np.ndarray, table: Table, notes: list[str]
) -> tuple[dict[str, np.ndarray], Ints]:
    """The columns and the rows to use. Columns go first, so that an empty one costs no rows."""
    if not done.any():
        raise RfcError("the output holds no finite number: choose a column of results")
    filled = {name: done & distributions.is_filled(column) for name, column in columns.items()}
    empty = [name for name in columns if not filled[name].any()]
    varying = []
    for name, column in columns.items():
        if name in empty:
            continue
        if is_constant(column[filled[name]]):
            _check_flag(name, column, filled[name], done)
        else:
            varying.append(name)
    complete = np.all([done, *(filled[name] for name in varying)], axis=0)
    gappy = abridged([name for name in varying if (filled[name] != done).any()])
    _check_gaps({name: columns[name] for name in varying}, done, complete, gappy)
    kept = {name: columns[name] for name in varying if not is_constant(columns[name][complete])}
    if not kept:
        raise RfcError("no input column holds values that vary: give runs at different points")
    constant = [name for name in columns if name not in kept and name not in empty]
    if empty:
        notes.append(f"Set aside as empty: {abridged(empty, 30)}.")
    if constant:
        notes.append(f"Set aside as constant: {abridged(constant, 30)}.")
    notes += _left_out(done & ~complete, f"value for {gappy}", table)
    return kept, np.flatnonzero(complete)


def _check_flag(name: str, column: np.ndarray, filled: np.ndarray, done: np.ndarray) -> None:
    """A column with one value and gaps may be a constant, or a switch that is empty when off."""
    on, off = int(filled.sum()), int((done & ~filled).sum())
    if min(on, off) >= _RUNS_OF_A_LEVEL:
        raise RfcError(
            f"{name} is {level_name(column[filled][0])!r} in {on} runs and empty in {off}, so it "
            "may be a switch or a constant: fill its gaps, or leave it out of the inputs"
        )


def _check_gaps(
    columns: Mapping[str, np.ndarray], done: np.ndarray, complete: np.ndarray, gappy: str
) -> None:
    """Refuse gaps that cost half the rows, or a whole level: the rest is another problem."""
    lost = done & ~complete
    cause = f"gaps in {gappy} cost {lost.sum()} of {done.sum()} rows"
    remedy = "fill them in, with 0 or none where nothing applies, or leave out those inputs"
    if lost.sum() >= complete.sum():
        raise RfcError(f"{cause}: {remedy}")
    for name, column in columns.items() if lost.any() else ():
        counts = Counter(column[done & distributions.is_filled(column)].tolist())
        if not has_few_levels(len(counts), int(done.sum())):
            continue
        remaining = set(column[complete].tolist())
        for level, count in counts.items():
            if count >= _RUNS_OF_A_LEVEL and level not in remaining:
                raise RfcError(f"{cause}, and all with {name} = {level_name(level)}: {remedy}")


def _left_out(lost: np.ndarray, cause: str, table: Table) -> list[str]:
    if not lost.any():
        return []
    where = abridged([table.row_name(row) for row in np.flatnonzero(lost).tolist()], 3)
    return [f"Left out {lost.sum()} of {len(lost)} rows with a missing {cause} ({where})."]


def failure_notes(
    columns: Mapping[str, np.ndarray], failed: np.ndarray, is_run: np.ndarray, table: Table
) -> tuple[str, ...]:
    if not (failed & is_run).any():
        return ()
    cluster = failures.cluster_note(
        list(columns), [c[is_run] for c in columns.values()], failed[is_run]
    )
    return *_left_out(failed & is_run, "or failed output", table), *cluster


def ends_in_totals(columns: Sequence[Floats]) -> bool:
    """Whether a spreadsheet's row of sums lies under the runs."""
    table = np.column_stack(columns)
    filled = np.isfinite(table[-1]) & (table[-1] != 0) & ~(np.abs(table) > 1e150).any(axis=0)
    last, above = table[-1, filled], np.nan_to_num(table[:-1, filled])
    if len(last) < 2 or len(above) < LEAST_RUNS:
        return False
    stands_out = (np.abs(last) > 1.5 * np.abs(above).max(axis=0)).any()
    rounding = distributions.PRINT_ROUNDING
    return bool(stands_out and np.allclose(last, above.sum(axis=0), rtol=rounding, atol=0))


def as_planned(columns: Mapping[str, np.ndarray], rows: np.ndarray) -> tuple[Floats, Ints]:
    """The inputs of those `rows` that have them all, failed or not, and which rows those are."""
    planned = np.flatnonzero(
        np.all([rows, *map(distributions.is_filled, columns.values())], axis=0)
    )
    numbers = [
        np.unique(c[planned], return_inverse=True)[1] if c.dtype == object else c[planned]
        for c in columns.values()
    ]
    return np.column_stack(numbers).astype(float), planned
