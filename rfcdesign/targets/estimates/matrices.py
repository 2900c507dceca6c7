"""Second-order estimates in a file, as a matrix with or without names."""

from collections.abc import Sequence

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.files import cells
from rfcdesign.files.grids import Grid
from rfcdesign.files.tables import as_table, is_comment


def read_matrix(grid: Grid, names: Sequence[str]) -> Floats:
    """The (n, n) matrix in a file. Rows and columns are matched by name if they have names."""
    n, folded = len(names), {name.casefold() for name in names}
    rows: dict[int, Sequence[str]]
    if any(sum(cells.text(c).casefold() in folded for c in row) >= n for row in grid.rows.values()):
        table = as_table(grid, names)
        places = {table.place(name): axis for axis, name in enumerate(names)}
        rows = dict(zip(table.lines, zip(*map(table.cells, places), strict=True), strict=True))
        labels = [p for p in range(table.width) if p not in places and table.is_text(p)]
        listed = map(table.place, table.cells(labels[0])) if labels else sorted(places)
        order = [places.get(place, -1) for place in listed]
        fits = len(set(order) - {-1}) == len(order) == len(rows)
    else:
        rows = {
            i: r for i, r in grid.rows.items() if not is_comment(r) and not cells.is_words(r[0])
        }
        if next(iter(rows.values()), ()) == ("", *map(str, range(n))):  # as pandas numbers them
            rows = {line: row[1:] for line, row in list(rows.items())[1:]}
        widths = [len(row) for row in rows.values()]
        # A triangle of empty cells leaves one row empty: the first, or else the last.
        lower = widths == list(range(1, n))
        upper = len(rows) == n - 1 and not any(any(r[: i + 1]) for i, r in enumerate(rows.values()))
        order = list(range(lower, lower + len(rows)))
        fits = (len(rows) == n or lower or upper) and n - 1 <= max(widths, default=0) <= n
        fits &= not grid.spaced or set(widths) == {n}
    if not fits:
        raise RfcError(
            f"{grid.source} is not a {n} by {n} matrix: give one row and one column per variable, "
            "or a table with a column of pairs and a column S2"
        )
    matrix = np.full((n, n), np.nan)
    for axis, (line, row) in zip(order, rows.items(), strict=True):
        matrix[axis, : len(row)] = [grid.number(cell, line) for cell in row]
    return matrix
