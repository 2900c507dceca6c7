"""A table of points as the text that a program is given."""

import math
from dataclasses import dataclass

from rfcdesign.core.errors import RfcError
from rfcdesign.files import cells
from rfcdesign.files.tables import Table
from rfcdesign.sensitivity.runs.columns import OUTPUT_MARK, column_names, has_names, marked_places
from rfcdesign.variables.variables import checked_names

Point = tuple[str, ...]


@dataclass(frozen=True)
class Points:
    """The names of a table's columns, and its rows."""

    names: tuple[str, ...]
    rows: list[Point]


def points_in(table: Table, needed: frozenset[str]) -> Points:
    """All columns but those marked as outputs. The `needed` ones must have a value in every row."""
    headings, outputs = column_names(table), marked_places(table, OUTPUT_MARK)
    places = [place for place in range(table.width) if place not in outputs]
    columns = [_column(table, place, headings[place] in needed) for place in places]
    names = checked_names(headings[place] for place in places)
    return Points(names, list(zip(*columns, strict=True)))


def _column(table: Table, place: int, needed: bool) -> list[str]:
    written = [cells.text(cell) for cell in table.cells(place)]
    if not needed:
        return written
    is_category = place in table.categorical or has_names(table, place)
    is_unusable = cells.is_gap if is_category else cells.is_missing
    for row, cell in enumerate(written):
        if is_unusable(cell) or "\0" in cell:
            raise RfcError(
                f"{table.source}, {table.row_name(row)}: {column_names(table)[place]} is "
                f"{cell!r}: give a value, or remove the row"
            )
    if is_category:
        return written
    table.check_numbers(place)
    return list(map(_plain, written, table.numbers(place).tolist()))


def _plain(cell: str, number: float) -> str:
    """A number as any program reads it. One that is plain stays as it is: 007 may be a name."""
    try:
        is_plain = float(cell) == number
    except ValueError:
        is_plain = False
    return cell if is_plain or math.isnan(number) else cells.printed(number)
