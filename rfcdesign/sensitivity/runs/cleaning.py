"""The rows and columns of a table of runs that can be used, and notes on the others."""

from collections.abc import Mapping, Sequence

import numpy as np

from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.errors import RfcError, abridged
from rfcdesign.files.tables import Table
from rfcdesign.sensitivity.runs import distributions, failures

LEAST_RUNS = 10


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
    varying = [n for n, c in columns.items() if n not in empty and not is_constant(c[filled[n]])]
    complete = np.all([done, *(filled[name] for name in varying)], axis=0)
    gappy = abridged([name for name in varying if (filled[name] != done).any()])
    if complete.sum() < min(LEAST_RUNS, done.sum()):
        raise RfcError(f"too few rows have values for {gappy}: fill them in, or leave them out")
    kept = {name: columns[name] for name in varying if not is_constant(columns[name][complete])}
    if not kept:
        raise RfcError("no input column holds values that vary: give runs at different points")
    constant = [name for name in columns if name not in kept and name not in empty]
    for kind, which in (("empty", empty), ("constant", constant)):
        notes += [f"Set aside as {kind}: {abridged(which, 30)}."] if which else []
    notes += _left_out(done & ~complete, f"value for {gappy}", table)
    return kept, np.flatnonzero(complete)


def _left_out(lost: np.ndarray, cause: str, table: Table) -> list[str]:
    where = abridged([table.row_name(row) for row in np.flatnonzero(lost).tolist()], 3)
    return (
        [f"Left out {lost.sum()} of {len(lost)} rows with a missing {cause} ({where})."]
        if lost.any()
        else []
    )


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
