"""A user's text file or spreadsheet as rows of cells."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.files import cells
from rfcdesign.files.access import PathLike, read_text
from rfcdesign.files.spreadsheets import sheets

Row = tuple[str, ...]

SAMPLE_ROWS = 100  # the separator and the header are told from this many rows
_SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_QUOTED = re.compile(r'"[^"]*"')
_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')


@dataclass(frozen=True, eq=False)
class Grid:
    """The rows that hold anything, without their trailing empty cells, and the line of each.

    `separator` is " " for any run of spaces, and "" for a spreadsheet.
    """

    source: str
    separator: str
    rows: Sequence[Row]
    lines: Sequence[int]
    sheet: str = ""
    unit: str = "line"

    def error(self, line: int, message: str) -> RfcError:
        return RfcError(f"{self.source}, {self.unit} {line}: {message}")

    def numbers(self, column: Sequence[str], lines: Sequence[int]) -> Floats:
        """Cells of this grid as floats, with NaN where there is no finite number."""
        joined = "".join(column)
        for mark in ",.":
            if mark in joined and (mark == "," or self._shows_commas):
                self._refuse_doubtful(mark, column, lines)
        if joined.isascii() and "_" not in joined:
            try:
                values = np.array([float(cell.replace(",", ".")) for cell in column])
            except ValueError:
                pass
            else:
                return np.where(np.isfinite(values), values, np.nan)
        return np.array([cells.number(cell) for cell in column])

    def _refuse_doubtful(self, mark: str, column: Sequence[str], lines: Sequence[int]) -> None:
        """1,234 is a decimal only among decimal commas, and 1.234 is not one among them."""
        for cell, line in zip(column, lines, strict=True):
            if cells.doubtful_mark(cell) == mark:
                if mark == "," and self._shows_commas and not self._shows_points:
                    return
                raise self.error(
                    line,
                    f"{cell!r} may mean {cell.replace(mark, '')} or {cell.replace(mark, '.')}: "
                    "save the numbers with decimal points and no thousands separators",
                )

    @cached_property
    def _shows_commas(self) -> bool:
        return self._shows(",")

    @cached_property
    def _shows_points(self) -> bool:
        return self._shows(".")

    def _shows(self, mark: str) -> bool:
        marked = (cell for row in self.rows for cell in row if mark in cell)
        return any(cells.shows_decimal_mark(cell, mark) for cell in marked)


def is_spreadsheet(path: PathLike) -> bool:
    return Path(path).suffix.lower() in _SPREADSHEETS


def read_grid(path: PathLike) -> Grid:
    """The cells of a text file, or of the first sheet of a spreadsheet that holds numbers."""
    return read_sheets(path)[0]


def read_sheets(path: PathLike) -> list[Grid]:
    """The cells of a text file, or of each sheet of a spreadsheet that holds numbers."""
    if not is_spreadsheet(path):
        return [split_text(str(path), read_text(path))]
    grids = []
    found = sheets(path)
    for name, rows in found.items():
        source = f"{path}, sheet {name!r}" if len(found) > 1 else str(path)
        grids.append(replace(_grid(source, "", enumerate(rows, 1)), sheet=name))
    grids = [grid for grid in grids if any(cells.is_number(c) for row in grid.rows for c in row)]
    if not grids:
        raise RfcError(f"{path} has no sheet with numbers: check the file")
    return grids


def split_text(source: str, text: str, most: int | None = None) -> Grid:
    """The cells of a text, or of its first `most` rows."""
    if "\0" in text:
        raise RfcError(f"{source} is not UTF-8 text: save it again with UTF-8 encoding")
    separator = _separator(text)
    grid = _grid(source, separator, _split(source, text, separator), most)
    if not grid.rows:
        raise RfcError(f"{source} is empty: check the file")
    return grid


def lines_of(text: str) -> Iterator[str]:
    """The lines of a text, with their ends, and without a copy of the whole."""
    return (match[0] for match in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))


def _grid(
    source: str, separator: str, numbered: Iterator[tuple[int, list[str]]], most: int | None = None
) -> Grid:
    rows: list[Row] = []
    lines = []
    for line, raw in numbered:
        row = [cell.strip() for cell in raw]
        while row and not row[-1]:
            row.pop()
        if row:
            rows.append(tuple(row))
            lines.append(line)
            if len(rows) == most:
                break
    return Grid(source, separator, rows, lines)


def _words(line: str) -> list[str]:
    if '"' not in line:
        return line.split()
    return [bare or quoted.replace('""', '"') for quoted, bare in _WORD.findall(line)]


def _split(source: str, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    if separator == " ":
        yield from enumerate(map(_words, lines_of(text)), 1)
        return
    # Strict, so that a quote left open cannot swallow the rows below it.
    reader = csv.reader(lines_of(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise RfcError(f"{source}, line {line}: {error}; check its quotation marks") from error


def _separator(text: str) -> str:
    filled = (line for line in lines_of(text) if line.strip(" \t\r\n,;"))
    sample = list(islice(filled, SAMPLE_ROWS))
    sample = [line for line in sample if not line.startswith("# ")] or sample
    sample = sample[len(sample) // 2 :]  # below any title
    unquoted = [_QUOTED.sub("0", line[:10_000]) for line in sample]
    for separator in ";\t":
        if 2 * sum(separator in line.strip(" ") for line in unquoted) >= len(sample):
            return separator

    def numeric(separator: str | None) -> float:
        parts = [part.strip() for line in unquoted for part in line.split(separator)]
        return sum(map(cells.is_number, parts)) / max(1, sum(map(bool, parts)))

    if all(len(line.split()) == 1 for line in unquoted):
        return ","
    return "," if any("," in line for line in unquoted) and numeric(",") >= numeric(None) else " "
