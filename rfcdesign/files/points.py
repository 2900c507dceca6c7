"""Files of points, one per row."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, abridged
from rfcdesign.files.access import PathLike, read_text
from rfcdesign.files.grids import SAMPLE_ROWS, is_spreadsheet, lines_of, read_grid, split_text
from rfcdesign.files.tables import Table, as_table


def read_points(path: PathLike, names: Sequence[str]) -> Floats:
    """The points in a table, shape (N, n), with columns in the order of `names`.

    Under a header, columns are found by name and others are ignored. Without one, there must be
    one column per name.
    """
    if is_spreadsheet(path):
        return _points(as_table(read_grid(path), names), names)
    text = read_text(path)
    head = as_table(split_text(str(path), text, SAMPLE_ROWS), names)
    plain = _plain_points(text, head, _places(head, names))
    return _points(as_table(split_text(str(path), text), names), names) if plain is None else plain


def _places(table: Table, names: Sequence[str]) -> list[int]:
    if table.names is None:
        if table.width != len(names):
            raise RfcError(
                f"{table.source} has {table.width} columns and no header, for {len(names)} "
                f"variables: give one column each, or name the columns {abridged(names)}"
            )
        counting = all(column[0] == str(i) for i, column in enumerate(table.columns))
        if counting and len(table) > 1 and all(len(str(c[1])) > 8 for c in table.columns):
            raise table.grid.error(
                table.lines[0],
                "this may be a point or the column numbers that pandas writes: "
                f"put the header {abridged(names)} in its place, or above it if it is a point",
            )
        return list(range(table.width))
    if missing := [name for name in names if table.find(name) is None]:
        raise RfcError(
            f"{table.source} has no column for {abridged(missing)}: add one, or correct its "
            f"header, which is {abridged(table.names)}"
        )
    places = [table.place(name) for name in names]
    owners: dict[int, str] = {}
    for name, place in zip(names, places, strict=True):
        if owners.setdefault(place, name) != name:
            raise RfcError(
                f"{table.source} has one column for {owners[place]!r} and {name!r}: "
                "give each its own"
            )
    return places


def _points(table: Table, names: Sequence[str]) -> Floats:
    places = _places(table, names)
    points = np.column_stack([table.numbers(place) for place in places])
    if np.isnan(points).any():
        row, column = divmod(int(np.isnan(points).argmax()), len(names))
        cell = table.cells(places[column])[row]
        raise table.grid.error(
            table.lines[row],
            f"{names[column]} is {repr(cell) if cell else 'empty'}: give a finite number",
        )
    return points


def _plain_points(text: str, head: Table, places: list[int]) -> Floats | None:
    """The points if the whole body is plain numbers, which NumPy reads in a tenth of the memory."""
    separator = head.grid.separator
    body = islice(lines_of(text), head.lines[0] - 1, None)
    try:
        values = np.loadtxt(body, delimiter=separator.strip(" ") or None, comments=None, ndmin=2)
    except ValueError:
        return None
    if values.shape[1] != head.width:
        return None
    points = np.ascontiguousarray(values[:, places])
    return points if np.isfinite(points).all() else None
