"""A text file or a sheet as rows of cells, each with its line number."""

import csv
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import charset_normalizer
import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.files import cells
from rfcdesign.files.access import PathLike, read_bytes
from rfcdesign.files.compression import decompress

Row = tuple[str, ...]
NumberedRows = Iterable[tuple[int, Sequence[str]]]

SAMPLE_ROWS = 100  # the separator and the header are told from this many rows
_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')
_WIDE_GAP = re.compile(r"\s{2,}")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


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
        if commas and points:
            return ",."
        return "." if commas else ","


def read_table_text(path: PathLike) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, compressed or not."""
    content = decompress(str(path), read_bytes(path))
    # A table is no prose: its symbols would count as mess, so the library gets no sample to judge.
    reading = charset_normalizer.from_bytes(
        content, cp_isolation=_ENCODINGS, steps=1, chunk_size=1, threshold=math.inf
    ).best()
    if reading is None:
        raise RfcError(f"{path} is not text: save it as CSV with UTF-8 encoding")
    return str(reading)


def split_text(source: str, text: str, most: int | None = None, *, aligned: bool = False) -> Grid:
    """The cells of a text, or of its first `most` lines.

    If the text may be one table of `aligned` columns, its cells may hold single spaces.
    """
    if "\0" in text:
        raise RfcError(f"{source} is not text: save it as CSV with UTF-8 encoding")
    if not re.search(r"[^\s,;]", text):
        raise RfcError(f"{source} is empty: check the file")
    separator = _separator(text)
    if aligned and separator == " ":
        rows = _aligned_rows(text)
    else:
        rows = split_rows(source, text, separator)
    return Grid.of(source, islice(rows, most), separator)


def usual_width(rows: Iterable[Sequence[str]]) -> int:
    """The commonest number of cells in a row, and the larger of two that are as common."""
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width))


def lines_of(text: str) -> Iterator[str]:
    """The lines of a text, with their ends, and without a copy of the whole."""
    return (match[0] for match in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))


def split_rows(source: str, text: str, separator: str) -> NumberedRows:
    """The rows of a text whose separator is known."""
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


def _words(line: str) -> list[str]:
    return [bare or quoted.replace('""', '"') for quoted, bare in _WORD.findall(line)]


def _phrases(line: str) -> list[str]:
    """The parts of a line that two or more spaces set apart."""
    return [phrase.strip('"') for phrase in _WIDE_GAP.split(line.strip())]


def _aligned_rows(text: str) -> NumberedRows:
    """Rows of words, but of phrases where only those give a row one cell per column."""
    sample = _lower_half(_first_lines(text))
    by_word = list(map(_words, sample))
    by_phrase = list(map(_phrases, sample))
    width = usual_width(by_word)
    # A phrase may hold a number, as "DP 4" does, but two numbers are two cells.
    joins_numbers = any(_count_numbers([phrase.split()]) > 1 for row in by_phrase for phrase in row)
    if not joins_numbers and usual_width(by_phrase) > 1:
        width = usual_width(by_phrase)
    for number, line in enumerate(lines_of(text), 1):
        row = _words(line)
        if len(row) > width and len(_phrases(line)) == width:
            row = _phrases(line)
        yield number, row


def _first_lines(text: str) -> list[str]:
    """A sample of the lines that hold anything, without comments unless all are."""
    filled = (line[:10_000] for line in lines_of(text) if line.strip(" \t\r\n,;"))
    sample = list(islice(filled, SAMPLE_ROWS))
    uncommented = [line for line in sample if not line.startswith("# ")]
    return uncommented if any(re.search(r"\d", line) for line in uncommented[1:]) else sample


def _lower_half(lines: list[str]) -> list[str]:
    return lines[len(lines) // 2 :]


def _count_numbers(rows: Iterable[Sequence[str]]) -> int:
    return sum(cells.is_number(cell.strip()) for row in rows for cell in row)


def _separator(text: str) -> str:
    """The separator that sets the most numbers apart, in the rows below any title.

    `csv.Sniffer` would take decimal commas for it.
    """
    lines = _first_lines(text)
    sample = [re.sub(r'"[^"]*"', "0", line).strip(" \r\n") for line in _lower_half(lines)]

    def numbers_apart(separator: str | None) -> int:
        return _count_numbers(line.split(separator) for line in sample)

    common = [mark for mark in ";\t" if 2 * sum(mark in line for line in sample) >= len(sample)]
    best = max([*common, ","], key=numbers_apart)  # of two that tie, the earlier
    if best != ",":
        return best
    if any("," in line for line in sample):
        return "," if numbers_apart(",") >= numbers_apart(None) else " "
    # Without any separator, the text is one column unless spaces part it.
    spaced = [words for line in sample if len(words := line.split()) > 1]
    one_heading = len(lines[0].split()) == 1
    if not spaced or (one_heading and numbers_apart(",") >= numbers_apart(None)):
        return ","
    return " "
