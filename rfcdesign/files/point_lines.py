"""Points that arrive one line at a time, so that no line can wait for the next."""

import csv
import math
from collections.abc import Iterator, Mapping, Sequence

from rfcdesign.core.errors import RfcError, abridged
from rfcdesign.files import cells
from rfcdesign.files.points import Encoder

_SEPARATORS = "\t;, "  # the later ones are likelier to stand inside a cell


class PointLines:
    """Reads lines of one value for each of the `names`, or of the columns of a header.

    `encoders[i]` turns the cells of variable i, such as levels, into floats.
    """

    def __init__(self, names: Sequence[str], encoders: Mapping[int, Encoder]) -> None:
        self._names, self._encoders = names, encoders
        self._columns, self._places = list(names), list(range(len(names)))

    def take_header(self, line: str) -> bool:
        """Whether the line names every variable. If so, later lines follow its columns."""
        for row in _readings(line):
            columns = list(map(cells.text, row))
            folded = [column.casefold() for column in columns]
            if all(name.casefold() in folded for name in self._names):
                self._columns = columns
                self._places = [
                    columns.index(name) if name in columns else folded.index(name.casefold())
                    for name in self._names
                ]
                return True
        return False

    def point(self, line: str) -> list[float]:
        for row in _readings(line):
            if len(row) == len(self._columns):
                return [self._value(axis, row[place]) for axis, place in enumerate(self._places)]
        raise RfcError(
            f"give one value each for {abridged(self._columns)}, with commas or spaces between"
        )

    def _value(self, axis: int, cell: str) -> float:
        if axis in self._encoders:
            return float(self._encoders[axis]([cells.text(cell)])[0])
        value = cells.number(cell)
        is_ambiguous = " " in cell or ("," in cell and cells.doubtful_mark(cell))
        if math.isnan(value) or is_ambiguous:
            raise RfcError(f"{self._names[axis]} is {cell!r}: give a finite number, as in 1234.5")
        return value


def _readings(line: str) -> Iterator[list[str]]:
    """The line's cells under each separator that it holds, and last the line as one cell."""
    text = line.strip()
    for separator in _SEPARATORS:
        if separator in text:
            try:
                row = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
            except csv.Error as error:
                raise RfcError(f"{error}: give one point on each line") from None
            yield [cell.strip() for cell in row]
    yield [text.strip('"')]
