"""The one reader of users' tables: a file or a data frame in, named columns out."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile
from numbers import Real

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, unknown
from rfcdesign.files import cells
from rfcdesign.files.access import PathLike, read_text
from rfcdesign.files.grids import SAMPLE_ROWS, Grid, Row, split_text
from rfcdesign.files.spreadsheets import is_spreadsheet, read_sheets

_COMMENT = re.compile(r"#+(?:\s+|$|(?=[^\W\d]))")
_HEADER_MARK = re.compile(rf"^(?:{_COMMENT.pattern}|%$|%(?=eval_id|mcmc_id))")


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
            values = found.astype(float, copy=False)
            return np.where(np.isfinite(values), values, np.nan)
        return self.grid.numbers(found, self.lines)

    def is_text(self, column: str | int) -> bool:
        """Whether a column holds more words than numbers. Missing cells count as neither."""
        found = self.columns[self.place(column)]
        if isinstance(found, np.ndarray):
            return False
        failed = [found[row] for row in np.flatnonzero(np.isnan(self.numbers(column))).tolist()]
        return sum(not cells.is_missing(cell) for cell in failed) > len(found) - len(failed)


def read_grid(path: PathLike) -> Grid:
    """The cells of a text file, or of a workbook's first visible sheet that holds numbers."""
    if is_spreadsheet(path):
        return next(iter(read_sheets(path).values()))
    return split_text(str(path), read_text(path))


def read_table(path: PathLike, expected: Collection[str] = ()) -> Table:
    """The table in a text file or workbook. Names that are `expected` help to find its header."""
    return as_table(read_grid(path), expected)


def frame_table(given: object, source: str) -> Table:
    """The table in a data frame, series, array, nested list or mapping from name to column.

    `source` names it in messages. Its rows are called lines if its index is named "line".
    """
    import pandas as pd

    if isinstance(given, Mapping) and given and all(map(np.isscalar, given.values())):
        given = {name: [value] for name, value in given.items()}
    try:
        frame = pd.DataFrame(given) if isinstance(given, Mapping) or np.ndim(given) else None  # type: ignore[arg-type]
    except (TypeError, ValueError):
        frame = None
    if frame is None:
        raise RfcError(
            f"{source} is not a table with one row per run: give an array or a DataFrame "
            "(read_runs gets both X and y from a file)"
        )

    def content(column: pd.Series) -> list[str] | np.ndarray:
        if column.dtype.kind in "iuf":
            return np.asarray(column.to_numpy(dtype=float, na_value=np.nan))
        if pd.api.types.infer_dtype(column := column.astype(object)) == "boolean":
            return np.asarray(column.to_numpy(dtype=object, na_value=np.nan))  # a name, and 0 or 1
        filled = column.where(column.notna(), "")
        return [cells.printed(float(c) if isinstance(c, Real) else c).strip() for c in filled]

    columns = [content(column) for _, column in frame.items()]
    named = any(isinstance(name, str) for name in frame.columns)
    grid = Grid(source, {}, unit="line" if frame.index.name == "line" else "row")
    return Table(grid, tuple(map(str, frame.columns)) if named else None, columns, frame.index)


def as_table(grid: Grid, expected: Collection[str] = ()) -> Table:
    """The table in a grid, without titles, comments and empty rows."""
    names, above = _find_header(grid, {name.casefold() for name in expected})
    body = {line: row for line, row in grid.rows.items() if line > above and not is_comment(row)}
    if not body:
        raise RfcError(f"{grid.source} has no rows of numbers: check the file")
    rows = list(body.values())
    if names is not None and _has_row_labels(rows, len(names)):
        names = ("", *names)
    elif names is not None and above in grid.open_ended:  # last columns without a heading
        names += ("",) * (max(map(len, rows)) - len(names))
    width = _usual_width(rows) if names is None else len(names)
    for line, row in body.items():
        if len(row) > width or (len(row) < width and grid.spaced):
            raise grid.error(
                line,
                f"{len(row)} cells in a table of {width} columns: give each row one cell per "
                "column, and separate cells by semicolons if numbers have decimal commas",
            )
    margin = min(map(_indent, [*rows, names] if names else rows))
    columns = list(zip(*(row + ("",) * (width - len(row)) for row in rows), strict=True))
    return Table(grid, names and names[margin:], columns[margin:], list(body))


def is_comment(row: Row) -> bool:
    return bool(_COMMENT.match(row[0])) and not cells.is_missing(row[0])


def _has_row_labels(rows: Sequence[Row], headings: int) -> bool:
    """Whether each row starts with a name or a count that has no heading, as R and pandas print."""
    labels = [row[0] for row in rows]
    counted = len(rows) > 2 and any(
        labels == [str(i + k) for i in range(len(rows))] for k in (0, 1)
    )
    longer = all(len(row) == headings + 1 for row in rows)
    return longer and (counted or all(map(cells.is_words, labels)))


def _indent(row: Row) -> int:
    return next((place for place, cell in enumerate(row) if cell), 0)


def _usual_width(rows: Sequence[Row]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width))


def _headings(row: Row, spaced: bool) -> Row:
    """A row as a header, without the mark that NumPy (#) or Dakota (%) puts before it."""
    first = _HEADER_MARK.sub("", row[0], count=1)
    return tuple(map(cells.text, row[1:] if spaced and not first else (first, *row[1:])))


def _find_header(grid: Grid, expected: Collection[str]) -> tuple[Row | None, int]:
    """The header, if any, and the last line above the body."""
    sample = dict(islice(grid.rows.items(), SAMPLE_ROWS))
    plain = [row for row in sample.values() if not is_comment(row)]
    lower = [row for row in plain[len(plain) // 2 :] if any(map(cells.is_number, row))]
    lower = lower or [row for row in plain if any(map(cells.is_number, row))] or plain[-1:] or [()]
    width = _usual_width(lower)
    worded = {i for row in lower for i, cell in enumerate(row) if cells.is_words(cell)}
    worded -= {i for row in lower for i, cell in enumerate(row) if cells.is_number(cell)}

    def is_above_data(line: int) -> bool:
        row = sample[line]
        stray = any(cells.is_words(cell) and i not in worded for i, cell in enumerate(row))
        return is_comment(row) or stray or len(row) < width or not any(map(cells.is_number, row))

    def is_title(line: int) -> bool:
        """Whether a row starts with a word, so that it cannot be a damaged row of numbers."""
        row, lead = sample[line], sample[line][_indent(sample[line])]
        full = len(row) == width and any(map(cells.is_number, row))
        word = cells.is_words(lead) and re.search(r"[^\W\d]{2}", lead) is not None
        return is_comment(row) or (word and not full)

    above, ranks = list(takewhile(is_above_data, sample)), []
    for line in above:
        names, comment = _headings(sample[line], grid.spaced), is_comment(sample[line])
        filled = [name for name in names if name]
        known = sum(name.casefold() in expected for name in filled)
        wordy = sum(not cells.is_number(name) for name in filled) > len(filled) / 2
        wide = len(names) == width or len(filled) > (width - _indent(lower[-1])) / 2
        units = all(name[0] in "[(" or cells.is_missing(name) for name in filled)
        if known or (wordy and wide and not units and not (expected and comment)):
            fits = 0 if len(names) == width else -abs(len(names) - width + 0.1)
            # Of two rows that fit, the lower is the header, unless it has fewer distinct words.
            words = len(set(filter(cells.is_words, filled)))
            ranks.append((known, not comment, fits, words, line, names))
    if ranks:
        return max(ranks)[-1], max(ranks)[-2]
    return None, max(takewhile(is_title, above), default=0)
