"""A text file or a sheet as rows of cells, each with its line number."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.files import cells

Row = tuple[str, ...]
NumberedRows = Iterable[tuple[int, Sequence[str]]]

SAMPLE_ROWS = 100  # the separator and the header are told from this many rows
_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')


@dataclass(frozen=True, eq=False)
class Grid:
    """The rows that hold anything, by line number, without their trailing empty cells."""

    source: str
    rows: dict[int, Row]
    separator: str = ""  # " " for any run of spaces, and "" if the cells came apart
    open_ended: Collection[int] = ()  # the lines that had trailing empty cells
    unit: str = "line"

    @classmethod
    def of(cls, source: str, numbered: NumberedRows, separator: str = "") -> "Grid":
        rows, open_ended = {}, set()
        for line, raw in numbered:
            row = [cell.strip() for cell in raw]
            while row and not row[-1]:
                row.pop()
                open_ended.add(line)
            if row:
                rows[line] = tuple(row)
        return cls(source, rows, separator, open_ended)

    @property
    def spaced(self) -> bool:
        return self.separator == " "

    def error(self, line: int, message: str) -> RfcError:
        return RfcError(f"{self.source}, {self.unit} {line}: {message}")

    def numbers(self, column: Sequence[str], lines: Sequence[int]) -> Floats:
        """Cells of this grid as floats, with NaN where there is no finite number."""
        for mark in self._doubtful_marks:
            for cell, line in zip(column, lines, strict=True):
                if mark in cell and cells.doubtful_mark(cell) == mark:
                    raise self.error(
                        line,
                        f"{cell!r} may mean {cell.replace(mark, '')} or {cell.replace(mark, '.')}: "
                        "save the numbers with decimal points and no thousands separators",
                    )
        if (joined := "".join(column)).isascii() and "_" not in joined:
            with suppress(ValueError):  # ten times as fast for plain numbers
                values = np.array(column, dtype=float)
                return np.where(np.isfinite(values), values, np.nan)
        return np.array([cells.number(cell) for cell in column])

    def number(self, cell: str, line: int) -> float:
        """A cell that must hold a number, or nothing (NaN)."""
        if cells.is_words(cell):
            raise self.error(line, f"{cell!r} is not a number: correct it")
        return float(self.numbers([cell], [line])[0])

    @cached_property
    def _doubtful_marks(self) -> str:
        """1,234 is a decimal only among decimal commas, and 1.234 is not one among them."""
        commas, points = (
            any(
                cells.shows_decimal_mark(c, mark)
                for r in self.rows.values()
                for c in r
                if mark in c
            )
            for mark in ",."
        )
        return ",." if commas and points else "." if commas else ","


def split_text(source: str, text: str, most: int | None = None) -> Grid:
    """The cells of a text, or of its first `most` lines."""
    if "\0" in text:
        raise RfcError(f"{source} is not UTF-8 text: save it again with UTF-8 encoding")
    if not re.search(r"[^\s,;]", text):
        raise RfcError(f"{source} is empty: check the file")
    separator = _separator(text)
    return Grid.of(source, islice(split_rows(source, text, separator), most), separator)


def lines_of(text: str) -> Iterator[str]:
    """The lines of a text, with their ends, and without a copy of the whole."""
    return (match[0] for match in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))


def split_rows(source: str, text: str, separator: str) -> NumberedRows:
    """The rows of a text whose separator is known."""
    if separator == " ":
        for line, words in enumerate(map(_WORD.findall, lines_of(text)), 1):
            yield line, [bare or quoted.replace('""', '"') for quoted, bare in words]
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
    """The separator of the rows below any title. `csv.Sniffer` takes decimal commas for it."""
    sample = list(islice((row for row in lines_of(text) if row.strip(" \t\r\n,;")), SAMPLE_ROWS))
    sample = [line for line in sample if not line.startswith("# ")] or sample
    one_heading = len(sample[0].split()) == 1
    sample = [re.sub(r'"[^"]*"', "0", line[:10_000]) for line in sample[len(sample) // 2 :]]
    for separator in ";\t":
        if 2 * sum(separator in line.strip(" ") for line in sample) >= len(sample):
            return separator

    def numeric(separator: str | None) -> float:
        parts = [part.strip() for line in sample for part in line.split(separator)]
        return sum(map(cells.is_number, parts)) / max(1, sum(map(bool, parts)))

    spaced = [words for line in sample if len(words := line.split()) > 1]
    if not spaced or (
        one_heading
        and all(cells.is_words(words[-1]) for words in spaced)
        and numeric(",") >= numeric(None)
    ):
        return ","
    return "," if any("," in line for line in sample) and numeric(",") >= numeric(None) else " "
