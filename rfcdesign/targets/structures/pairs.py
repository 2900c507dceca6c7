"""Second-order estimates given apart from the others: a mapping, an array or a matrix file."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number
from rfcdesign.core.subsets import Axes, axes_of, label
from rfcdesign.files import cells
from rfcdesign.files.grids import Grid
from rfcdesign.files.tables import as_table, is_comment


def given_pairs(second: Any, names: Sequence[str]) -> dict[Axes, float]:
    """The estimates in a mapping from pairs, or in either triangle of an (n, n) matrix."""
    n = len(names)
    columns = {name: column for column, name in enumerate(names)}
    if isinstance(second, Mapping):
        pairs: dict[Axes, float] = {}
        for subset, value in second.items():
            axes = axes_of(subset, columns)
            shown = label(names[axis] for axis in axes)
            if len(axes) != 2 or axes in pairs:
                raise RfcError(f"second has an entry for {shown}: give pairs only, and each once")
            pairs[axes] = finite_number(f"the second-order index of {shown}", value)
        return pairs
    if hasattr(second, "reindex") and set(second.index) == set(second.columns) == set(names):
        second = second.reindex(index=names, columns=names)
    try:
        matrix = np.array(second, dtype=float)
    except (TypeError, ValueError):
        matrix = np.empty(0)
    if matrix.shape != (n, n) or np.isinf(matrix).any():
        raise RfcError(
            f"second is not a {n} by {n} matrix of numbers or NaN: "
            "give one, or a mapping such as {'x1,x2': 0.1}"
        )
    rows, others = np.triu_indices(n, 1)
    upper, lower = matrix[rows, others], matrix[others, rows]
    if not np.nan_to_num(upper).any() and np.nan_to_num(lower).any():
        upper, lower = lower, upper
    clash = (abs(upper - lower) > 1e-9) & (lower != 0)
    if clash.any():
        i = int(clash.argmax())
        raise RfcError(
            f"the second-order matrix has both {upper[i]:g} and {lower[i]:g} for "
            f"{names[rows[i]]},{names[others[i]]}: fill one triangle, or both alike"
        )
    values = np.where(np.isnan(upper) & ((lower != 0) | np.isnan(upper).all()), lower, upper)
    found = zip(rows.tolist(), others.tolist(), values.tolist(), strict=True)
    return {(i, j): value for i, j, value in found if not math.isnan(value)}


def matrix_in(grid: Grid, names: Sequence[str]) -> Floats:
    """The (n, n) matrix in a file. Rows and columns are matched by name if they have names."""
    n = len(names)
    folded = {name.casefold() for name in names}
    wrong = RfcError(
        f"{grid.source} is not a {n} by {n} matrix: give one row and one column per variable, "
        "or a table with a column of pairs and a column S2"
    )
    if any(sum(cells.text(c).casefold() in folded for c in row) >= n for row in grid.rows):
        table = as_table(grid, names)
        places = [table.place(name) for name in names]
        rows = [list(row) for row in zip(*map(table.cells, places), strict=True)]
        lines, order = list(table.lines), places
        if 0 not in places and table.is_text(0):
            order = [table.place(label) for label in table.cells(0)]
        else:
            order = sorted(places)
        if len(order) != len(rows) or len(set(order)) < len(order) or set(order) - set(places):
            raise wrong
        targets = [places.index(place) for place in order]
    else:
        body = [
            (list(row), line)
            for row, line in zip(grid.rows, grid.lines, strict=True)
            if not is_comment(row) and not cells.is_words(row[0])
        ]
        if body and body[0][0] == ["", *map(str, range(n))]:  # as pandas numbers them
            body = [(row[1:], line) for row, line in body[1:]]
        rows, lines = [row for row, _ in body], [line for _, line in body]
        widths = {len(row) for row in rows}
        # A triangle of empty cells leaves one row empty: the last, or else the first.
        triangle = len(rows) == n - 1 and all(
            row[: i + 1] == [""] * (i + 1) or len(row) == i + 1 for i, row in enumerate(rows)
        )
        ragged = grid.separator == " " and widths != {n}
        if not (len(rows) == n or triangle) or not n - 1 <= max(widths) <= n or ragged:
            raise wrong
        start = int(triangle and len(rows[0]) == 1)
        targets = list(range(start, start + len(rows)))
    matrix = np.full((n, n), np.nan)
    for target, row, line in zip(targets, rows, lines, strict=True):
        if words := [cell for cell in row if cells.is_words(cell)]:
            raise grid.error(line, f"{words[0]!r} is not a number: correct it")
        matrix[target, : len(row)] = grid.numbers(row, [line] * len(row))
    return matrix
