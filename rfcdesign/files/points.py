"""Files of points, one per row."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, abridged
from rfcdesign.files import cells
from rfcdesign.files.access import PathLike
from rfcdesign.files.grids import SAMPLE_ROWS, lines_of, read_table_text, split_text
from rfcdesign.files.spreadsheets import is_spreadsheet
from rfcdesign.files.tables import Table, as_table, read_table

Encoder = Callable[[Sequence[str]], Floats]

_TYPED_DIGITS = 8  # a longer number was written by a program


def read_points(
    path: PathLike, names: Sequence[str], encoders: Mapping[int, Encoder] | None = None
) -> tuple[Floats, tuple[str, ...]]:
    """The points (N, n) in a table, with columns in the order of `names`, and the table's notes.

    Under a header, columns are found by name and others are ignored. Without one, there must be
    one column per name. `encoders[i]` turns the cells of variable i, such as levels, into floats.
    """
    encoders = encoders or {}
    if not encoders and not is_spreadsheet(path):
        with suppress(ValueError):
            return _plain_points(path, names)
    table = read_table(path, names)
    places = _places(table, names)
    columns = [_column(table, name, places[i], encoders.get(i)) for i, name in enumerate(names)]
    return np.column_stack(columns), table.notes


def _plain_points(path: PathLike, names: Sequence[str]) -> tuple[Floats, tuple[str, ...]]:
    """The same in a tenth of the memory, or a ValueError unless the body is all plain numbers."""
    text = read_table_text(path)
    head = as_table(split_text(str(path), text, SAMPLE_ROWS, aligned=True), names)
    body = islice(lines_of(text), head.lines[0] - 1, None)
    delimiter = None if head.grid.spaced else head.grid.separator
    values = np.loadtxt(body, delimiter=delimiter, comments=None, ndmin=2)
    if values.shape[1] != head.width or not np.isfinite(values).all():
        raise ValueError("the table needs the full reader")
    return np.ascontiguousarray(values[:, _places(head, names)]), head.notes


def _places(table: Table, names: Sequence[str]) -> list[int]:
    if table.names is not None:
        owners = set({table.find(name): name for name in names}.values())
        if missing := [n for n in names if table.find(n) is None or n not in owners]:
            raise RfcError(
                f"{table.source} has no column for {abridged(missing)}: add one, or correct its "
                f"header, which is {abridged(table.names)}"
            )
        return list(map(table.place, names))
    if table.width != len(names):
        raise RfcError(
            f"{table.source} has {table.width} columns and no header, for {len(names)} "
            f"variables: give one column each, or name the columns {abridged(names)}"
        )
    below = [cell for column in table.columns for cell in column[1:2]]
    if table.starts_with_column_numbers and min(map(len, below), default=0) > _TYPED_DIGITS:
        raise table.grid.error(
            table.lines[0],
            "this may be a point or the column numbers that pandas writes: "
            f"put the header {abridged(names)} in its place, or above it if it is a point",
        )
    return list(range(table.width))


def _column(table: Table, name: str, place: int, encode: Encoder | None) -> Floats:
    written = table.cells(place)
    if encode is None:
        values = table.numbers(place)
        for row in np.flatnonzero(np.isnan(values))[:1]:
            shown = repr(written[row]) if written[row] else "empty"
            raise table.grid.error(table.lines[row], f"{name} is {shown}: give a finite number")
        return values
    codes = {}
    for cell in dict.fromkeys(written):
        try:
            codes[cell] = encode([cells.text(cell)])[0]
        except RfcError as error:
            raise table.grid.error(table.lines[written.index(cell)], str(error)) from None
    return np.array([codes[cell] for cell in written])
