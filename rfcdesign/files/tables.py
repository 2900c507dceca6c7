"""The one reader of users' tables: a file in, named columns out."""

import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, abridged, unknown
from rfcdesign.files import cells
from rfcdesign.files.access import PathLike
from rfcdesign.files.grids import Grid, Row, read_table_text, split_text, usual_width
from rfcdesign.files.headers import Shape, find_header, indent
from rfcdesign.files.rows import data_rows
from rfcdesign.files.spreadsheets import is_spreadsheet, read_sheets


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of equal length. A column is given by its name, in any case, or by its place from 0.

    `names` is None without a header, and a column without a heading is named "".
    `lines[i]` is the line of the file that row i came from, or its label in a data frame.
    """

    grid: Grid
    names: tuple[str, ...] | None
    columns: Sequence[Sequence[str] | np.ndarray]  # an array holds numbers, or truth values
    lines: Sequence[int]
    notes: tuple[str, ...] = ()  # sentences on the rows that were set aside
    categorical: Collection[int] = ()  # the places of a data frame's columns of that type

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def width(self) -> int:
        return len(self.columns)

    @property
    def source(self) -> str:
        return self.grid.source

    def row_name(self, row: int) -> str:
        """How a message names a row, such as "line 7"."""
        return f"{self.grid.unit} {self.lines[row]}"

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, name in enumerate(self.names or ()):
            places.setdefault(name.casefold(), []).append(place)
        return places

    def find(self, name: str) -> int | None:
        """The place of the column with this name, if there is one. An exact match comes first."""
        name = unicodedata.normalize("NFC", name.strip())
        alike = self._places.get(name.casefold(), [])
        places = [place for place in alike if self.names and self.names[place] == name] or alike
        if len(places) > 1:
            raise RfcError(f"{self.source} has {len(places)} columns named {name!r}: rename them")
        return places[0] if places else None

    def place(self, column: str | int) -> int:
        """The place of a column that must exist."""
        place = self.find(column) if isinstance(column, str) else column
        if place is not None:
            return place
        if self.names is None:
            raise RfcError(f"{self.source} has no header to find {column!r} in: name its columns")
        raise RfcError(f"{self.source}: {unknown('column', column, filter(None, self.names))}")

    def cells(self, column: str | int) -> list[str]:
        """A column as text, without surrounding spaces. A missing value of a frame is empty."""
        content = self.columns[self.place(column)]
        if isinstance(content, np.ndarray):
            return list(map(cells.printed, content.tolist()))
        return list(content)

    def numbers(self, column: str | int) -> Floats:
        """A column as floats, with NaN for each cell that holds no finite number."""
        place = self.place(column)
        content = self.columns[place]
        if isinstance(content, np.ndarray):
            values = content.astype(float, copy=False)
            return np.where(np.isfinite(values), values, np.nan)
        if place not in self._parsed:
            self._parsed[place] = self.grid.numbers(content, self.lines)
        return self._parsed[place].copy()

    @cached_property
    def _parsed(self) -> dict[int, Floats]:
        """The columns of text that were read as numbers so far, since reading is slow."""
        return {}

    def check_numbers(self, place: int, needed: np.ndarray | None = None) -> None:
        """Refuse a number that cannot be read, so that its row is not lost as if it had a gap.

        In the rows that are `needed`, refuse any other words as well.
        """
        content = self.columns[place]
        if isinstance(content, np.ndarray):
            return
        for row in np.flatnonzero(np.isnan(self.numbers(place))).tolist():
            is_needed = needed is not None and needed[row]
            if cells.is_damaged_number(content[row]) or (
                is_needed and cells.is_words(content[row])
            ):
                raise self.grid.error(
                    self.lines[row],
                    f"{content[row]!r} is not a plain number: write it as in -94.7, or empty the "
                    "cell if it has no value",
                )

    @property
    def starts_with_column_numbers(self) -> bool:
        """Whether there is no header, and the first row reads 0, 1, 2, ... as pandas' would."""
        if self.names is not None:
            return False
        first = [column[0] for column in self.columns if column[0]]
        return first == [str(place) for place in range(len(first))]

    def is_text(self, column: str | int) -> bool:
        """Whether a column holds more different words than different numbers.

        So a column of results is numeric even where most of its runs say "failed".
        """
        content = self.columns[self.place(column)]
        if isinstance(content, np.ndarray):
            return False
        values = self.numbers(column)
        others = {content[row] for row in np.flatnonzero(np.isnan(values)).tolist()}
        words = sum(not cells.is_missing(cell) for cell in others)
        return words > len(np.unique(values[~np.isnan(values)]))


def read_grid(path: PathLike) -> Grid:
    """The cells of a text file, or of a workbook's first visible sheet that holds numbers."""
    if is_spreadsheet(path):
        return next(iter(read_sheets(path).values()))
    return split_text(str(path), read_table_text(path), aligned=True)


def read_table(path: PathLike, expected: Collection[str] = ()) -> Table:
    """The table in a text file or workbook. Names that are `expected` help to find its header."""
    return as_table(read_grid(path), expected)


def as_table(grid: Grid, expected: Collection[str] = ()) -> Table:
    """The table in a grid, with a note on its titles, comments, units and repeated headers."""
    folded = {name.casefold() for name in expected}
    shape = Shape.of(grid)
    names, above = find_header(grid, shape, folded)
    body = data_rows(grid, shape, names, above, folded)
    if not body:
        raise RfcError(f"{grid.source} has no rows of numbers: check the file")
    header_line = above if names else None
    others = [str(line) for line in grid.rows if line not in body and line != header_line]
    rows = list(body.values())
    if names is not None and _has_row_labels(rows, len(names)):
        names = ("", *names)
    elif names is not None and above in grid.open_ended:  # last columns without a heading
        names += ("",) * (max(map(len, rows)) - len(names))
    width = usual_width(rows) if names is None else len(names)
    for line, row in body.items():
        if len(row) > width or (len(row) < width and grid.spaced):
            raise grid.error(
                line,
                f"{len(row)} cells in a table of {width} columns: give each row one cell per "
                "column, and separate cells by semicolons if numbers have decimal commas",
            )
    margin = min(map(indent, [*rows, names] if names else rows))
    columns = list(zip(*(row + ("",) * (width - len(row)) for row in rows), strict=True))
    where = f"{grid.unit}{'s' * (len(others) > 1)} {abridged(others)}"
    notes = (f"Set aside as titles, comments, units or repeated headers: {where}.",)
    return Table(
        grid, names and names[margin:], columns[margin:], list(body), notes if others else ()
    )


def _has_row_labels(rows: Sequence[Row], headings: int) -> bool:
    """Whether each row starts with a name or a count that has no heading, as R and pandas print."""
    if any(len(row) != headings + 1 for row in rows):
        return False
    labels = [row[0] for row in rows]
    counts = [list(map(str, range(start, start + len(rows)))) for start in (0, 1)]
    return (len(rows) > 2 and labels in counts) or all(map(cells.is_words, labels))
