"""Second-order estimates in a file, as a matrix with or without names."""

from collections.abc import Mapping, Sequence

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.files import cells
from rfcdesign.files.grids import Grid
from rfcdesign.files.headers import is_comment
from rfcdesign.files.tables import as_table

_Rows = Mapping[int, Sequence[str]]  # the cells of the matrix, by line


def read_matrix(grid: Grid, names: Sequence[str]) -> Floats:
    """The (n, n) matrix in a file. Rows and columns are matched by name if they have names."""
    n, folded = len(names), {name.casefold() for name in names}
    has_names = any(
        sum(cells.text(cell).casefold() in folded for cell in row) >= n
        for row in grid.rows.values()
    )
    rows, axes = _named_rows(grid, names) if has_names else _unnamed_rows(grid, n)
    matrix = np.full((n, n), np.nan)
    for axis, (line, row) in zip(axes, rows.items(), strict=True):
        matrix[axis, : len(row)] = [grid.number(cell, line) for cell in row]
    return matrix


def _named_rows(grid: Grid, names: Sequence[str]) -> tuple[_Rows, list[int]]:
    """The rows with their cells in the order of `names`, and the variable of each row."""
    table = as_table(grid, names)
    axis_at = {table.place(name): axis for axis, name in enumerate(names)}
    rows = dict(zip(table.lines, zip(*map(table.cells, axis_at), strict=True), strict=True))
    labels = [p for p in range(table.width) if p not in axis_at and table.is_text(p)]
    places = list(map(table.place, table.cells(labels[0]))) if labels else sorted(axis_at)
    if not len(axis_at.keys() & places) == len(places) == len(rows):
        raise _no_matrix(grid, len(names))
    return rows, [axis_at[place] for place in places]


def _unnamed_rows(grid: Grid, n: int) -> tuple[_Rows, list[int]]:
    """The rows of numbers, and the variable of each."""
    rows = {
        line: row
        for line, row in grid.rows.items()
        if not is_comment(row) and not cells.is_words(row[0])
    }
    if next(iter(rows.values()), ()) == ("", *map(str, range(n))):  # as pandas numbers them
        rows = {line: row[1:] for line, row in list(rows.items())[1:]}
    widths = [len(row) for row in rows.values()]
    # If only a triangle is filled, the file lacks a row: the first, or for an upper one the last.
    is_lower = widths == list(range(1, n))
    is_upper = len(rows) == n - 1 and not any(any(r[: i + 1]) for i, r in enumerate(rows.values()))
    has_all_rows = len(rows) == n or is_lower or is_upper
    # Between spaces an empty cell cannot be seen, so there every row must be full.
    has_all_columns = set(widths) == {n} if grid.spaced else n - 1 <= max(widths, default=0) <= n
    if not (has_all_rows and has_all_columns):
        raise _no_matrix(grid, n)
    first = 1 if is_lower else 0
    return rows, list(range(first, first + len(rows)))


def _no_matrix(grid: Grid, n: int) -> RfcError:
    return RfcError(
        f"{grid.source} is not a {n} by {n} matrix: give one row and one column per variable, "
        "or a table with a column of pairs and a column S2"
    )
