"""The one reader of users' tables: a file or a data frame in, named columns out."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, unknown
from rfcdesign.files import cells
from rfcdesign.files.access import PathLike
from rfcdesign.files.grids import SAMPLE_ROWS, Grid, Row, read_grid

_COMMENT = re.compile(r"#+(?:\s+|$|(?=[^\W\d]))")


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of equal length. A column is given by its name, in any case, or by its place from 0.

    `names` is None without a header, and a column without a heading is named "".
    `lines[i]` is the line of the file that row i came from, or its label in a data frame.
    """

    grid: Grid
    names: tuple[str, ...] | None
    columns: Sequence[Sequence[str] | Floats]
    lines: Sequence[int]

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
        found = self.columns[self.place(column)]
        return list(map(cells.printed, found.tolist()) if isinstance(found, np.ndarray) else found)

    def numbers(self, column: str | int) -> Floats:
        """A column as floats, with NaN for each cell that holds no finite number."""
        found = self.columns[self.place(column)]
        if isinstance(found, np.ndarray):
            return np.where(np.isfinite(found), found, np.nan)
        return self.grid.numbers(found, self.lines)

    def is_text(self, column: str | int) -> bool:
        """Whether a column holds more words than numbers. Missing cells count as neither."""
        found = self.columns[self.place(column)]
        if isinstance(found, np.ndarray):
            return False
        failed = [found[row] for row in np.flatnonzero(np.isnan(self.numbers(column)))]
        return sum(not cells.is_missing(cell) for cell in failed) > len(found) - len(failed)


def read_table(path: PathLike, expected: Collection[str] = ()) -> Table:
    """The table in a text file or workbook. Names that are `expected` help to find its header."""
    return as_table(read_grid(path), expected)


def frame_table(given: object, source: str) -> Table:
    """The table in a data frame, series, array, nested list or mapping from name to column.

    `source` names it in messages. Its rows are called lines if its index is named "line".
    """
    import pandas as pd

    try:
        frame = pd.DataFrame(given) if isinstance(given, Mapping) or np.ndim(given) else None  # type: ignore[arg-type]
    except (TypeError, ValueError):
        frame = None
    if frame is None:
        raise RfcError(
            f"{source} is not a table with one row per run: give an array or a DataFrame "
            "(read_runs gets both X and y from a file)"
        )
    columns = [
        column.to_numpy(dtype=float, na_value=np.nan)
        if column.dtype.kind in "biuf"
        else [
            cells.printed(float(cell) if isinstance(cell, Real) else cell).strip()
            for cell in column.astype(object).where(column.notna(), "")
        ]
        for _, column in frame.items()
    ]
    named = any(isinstance(name, str) for name in frame.columns)
    grid = Grid(source, "", (), (), unit="line" if frame.index.name == "line" else "row")
    return Table(grid, tuple(map(str, frame.columns)) if named else None, columns, frame.index)


def as_table(grid: Grid, expected: Collection[str] = ()) -> Table:
    """The table in a grid, without titles, comments and empty rows.

    Names that are `expected` in the header help to find it.
    """
    names, start = _layout(grid, {name.casefold() for name in expected})
    body = [i for i in range(start, len(grid.rows)) if not is_comment(grid.rows[i])]
    if not body:
        raise RfcError(f"{grid.source} has no rows of numbers: check the file")
    rows, lines = [grid.rows[i] for i in body], [grid.lines[i] for i in body]
    if names is not None and _has_row_labels(rows, len(names)):
        names = ("", *names)
    width = _usual_width(rows) if names is None else len(names)
    for i, row in enumerate(rows):
        if len(row) > width or (len(row) < width and grid.separator == " "):
            raise grid.error(
                lines[i],
                f"{len(row)} cells in a table of {width} columns: give each row one cell per "
                "column, and separate cells by semicolons if numbers have decimal commas",
            )
        if len(row) < width:
            rows[i] = row + ("",) * (width - len(row))
    margin = min(map(_indent, [*rows, names] if names else rows)) if not rows[0][0] else 0
    if margin:
        rows, names = [row[margin:] for row in rows], names and names[margin:]
    return Table(grid, names, list(zip(*rows, strict=True)), lines)


def is_comment(row: Row) -> bool:
    return row[0][:1] == "#" and bool(_COMMENT.match(row[0])) and not cells.is_missing(row[0])


def _indent(row: Row) -> int:
    return next(place for place, cell in enumerate(row) if cell)


def _usual_width(rows: Sequence[Row]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width))


def _has_row_labels(rows: Sequence[Row], headings: int) -> bool:
    """Whether each row starts with a name or a count that has no heading, as R and pandas print."""
    if any(len(row) != headings + 1 for row in rows):
        return False
    labels = [row[0] for row in rows]
    counted = len(rows) > 2 and any(
        all(label == str(i) for i, label in enumerate(labels, first)) for first in (0, 1)
    )
    return counted or all(map(cells.is_words, labels))


def _headings(row: Row, separator: str) -> Row:
    """A row as a header, which `numpy.savetxt` writes as a comment."""
    if is_comment(row):
        first = _COMMENT.sub("", row[0], count=1)
        row = row[1:] if separator == " " and not first else (first, *row[1:])
    return tuple(map(cells.text, row))


def _layout(grid: Grid, expected: Collection[str]) -> tuple[Row | None, int]:
    """The header, if any, and the first row of the body."""
    sample = grid.rows[:SAMPLE_ROWS]
    plain = [row for row in sample if not is_comment(row)]
    lower = [row for row in plain[len(plain) // 2 :] if any(map(cells.is_number, row))]
    if not lower:
        lower = [row for row in plain if any(map(cells.is_number, row))] or plain[-1:] or [()]
    width = _usual_width(lower)
    worded = {i for row in lower for i, cell in enumerate(row) if cells.is_words(cell)}
    numeric = {i for row in lower for i, cell in enumerate(row) if cells.is_number(cell)}

    def is_data(row: Row) -> bool:
        words = {i for i, cell in enumerate(row) if cells.is_words(cell)}
        numbers = any(map(cells.is_number, row))
        return not is_comment(row) and numbers and words <= (worded - numeric) and len(row) >= width

    first = next((i for i, row in enumerate(sample) if is_data(row)), len(sample))
    ranks = {}
    for i, row in enumerate(sample[:first]):
        names = _headings(row, grid.separator)
        filled = [name for name in names if name]
        known = sum(name.casefold() in expected for name in filled)
        wordy = sum(not cells.is_number(name) for name in filled) > len(filled) / 2
        wide = len(names) == width or len(filled) > (width - _indent(lower[-1] or ("x",))) / 2
        units = all(name[0] in "[(" or cells.is_missing(name) for name in filled)
        if known or (wordy and wide and not units and not (expected and is_comment(row))):
            fits = 0 if len(names) == width else -abs(len(names) - width + 0.1)
            # Of two rows that fit, the lower is the header, unless it has fewer distinct words.
            ranks[i] = (
                known,
                not is_comment(row),
                fits,
                len(set(filter(cells.is_words, filled))),
                i,
            )
    if ranks:
        header = max(ranks, key=ranks.__getitem__)
        return _headings(sample[header], grid.separator), header + 1
    titles = (is_comment(row) or _is_title(row, width) for row in sample[:first])
    return None, next((i for i, title in enumerate(titles) if not title), first)


def _is_title(row: Row, width: int) -> bool:
    """Whether a row starts with a word, so that it cannot be a damaged row of numbers."""
    if len(row) == width and any(map(cells.is_number, row)):
        return False
    lead = row[_indent(row)]
    return cells.is_words(lead) and re.search(r"[^\W\d]{2}", lead) is not None
