"""What one cell of a table says: a number, nothing, or text. And the CSV that keeps it so."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime, time, timedelta
from decimal import Decimal

_EXPONENT = r"(?:[eEdD][+-]?[0-9]{1,4})?"
_PLAIN = re.compile(rf"[+-]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+){_EXPONENT}")
_GROUPED = re.compile(
    r"[+-]?[1-9][0-9]{0,2}([.,' \u00a0\u202f\u2019])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?"
)
_TWO_READINGS = re.compile(r"[+\u2212-]?[1-9][0-9]{0,2}([.,])[0-9]{3}\s*%?")
_MISSING = re.compile(
    r"|[-\u2013\u2014]+|[+-]?(?:nan|inf|infinity)|n/?a|<na>|null|none|\?|#n/a|#[a-z/0]+[!?]", re.I
)
_FORMULA = re.compile(r"'*\s*[=+\-@\t\r]")


def number(cell: str) -> float:
    """The finite number in a cell, or NaN. A lone comma or point is a decimal mark."""
    text = cell.replace("\u2212", "-").removesuffix("%").rstrip()
    if not _PLAIN.fullmatch(text):
        if not (grouped := _GROUPED.fullmatch(text)):
            return math.nan
        text = text.replace(grouped[1], "")
    text = text.replace(",", ".").lower().replace("d", "e")
    value = float(Decimal(text).scaleb(-2) if cell.endswith("%") else text)
    return value if math.isfinite(value) else math.nan


def is_number(cell: str) -> bool:
    return not math.isnan(number(cell))


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or says that there is no value."""
    return _MISSING.fullmatch(cell) is not None


def is_gap(cell: str) -> bool:
    """Whether a cell cannot even be the name of a category, as "Na", "-" and "none" can."""
    return cell in ("", "nan", "NaN", "<NA>") or (cell.startswith("#") and is_missing(cell))


def is_words(cell: str) -> bool:
    return not is_number(cell) and not is_missing(cell)


def is_damaged_number(cell: str) -> bool:
    """Whether a cell holds a number that cannot be read, as (94.7), <0.01 and 2.5 mm do.

    A message such as "error 137" does not, nor does an overflow such as 1e999 or 1.#INF.
    """
    if not is_words(cell) or _PLAIN.fullmatch(cell) or "#" in cell[1:]:
        return False
    return not cell[0].isalpha() and any(map(str.isdigit, cell))


def doubtful_mark(cell: str) -> str | None:
    """The mark in a cell such as 1,234, which may set off decimals or thousands."""
    match = _TWO_READINGS.fullmatch(cell)
    return match[1] if match else None


def shows_decimal_mark(cell: str, mark: str) -> bool:
    """Whether a cell is a number in which `mark` can only set off the decimals."""
    last = cell.count(mark) == 1 and cell.find(mark) == max(cell.rfind(","), cell.rfind("."))
    return last and not doubtful_mark(cell) and is_number(cell)


def text(cell: str) -> str:
    """A cell as a name: accents in one Unicode form, and without the guard of `csv_text`."""
    guarded = cell.startswith("'") and _FORMULA.match(cell)
    return unicodedata.normalize("NFC", cell[1:] if guarded else cell)


def printed(value: object) -> str:
    """A value of a sheet or a data frame as a cell. A duration is given in seconds."""
    if isinstance(value, time):  # how a workbook holds 0:01:30
        value = datetime.combine(datetime.min, value, tzinfo=None) - datetime.min
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, float):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    return str(value)


def csv_text(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    """CSV in which floats read back exactly, and no spreadsheet takes text for a formula."""
    out = io.StringIO()
    plain = csv.writer(out, lineterminator="\n")
    # A spreadsheet set to another separator would split unquoted text into new cells.
    quoting = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    for part in ([header], rows):
        for row in part:
            cells = [f"'{c}" if isinstance(c, str) and _FORMULA.match(c) else c for c in row]
            splits = any(isinstance(c, str) and re.search(r"[;\t\r]", c) for c in cells)
            (quoting if splits else plain).writerow(cells)
    return out.getvalue()
