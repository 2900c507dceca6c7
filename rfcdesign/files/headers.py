"""The header of a table, among the titles, comments and units that stand above its data."""

import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice, takewhile

from rfcdesign.files import cells
from rfcdesign.files.grids import SAMPLE_ROWS, Grid, Row, usual_width

_COMMENT = re.compile(r"#+(?:\s+|$|(?=[^\W\d]))")
_HEADER_MARK = re.compile(rf"^(?:{_COMMENT.pattern}|%$|%(?=eval_id|mcmc_id))")
_SYMBOL = (
    r"(?:[pnuµμmcdhkMG]?(?:m|g|s|A|K|N|Pa|J|W|Wh|V|Hz|Nm|l|L|t|T|F|C|Ω|mol|bar|rad|eV)"
    r"|[°º][CF]?|deg[CF]?|ohm|%|1|h|hr|d|min|sec|rpm|in|ft|lbf?|psi|ksi|dB|ppm|EUR|USD|[€$£])"
    r"(?:\^?-?[0-9²³])?"
)
_UNIT = re.compile(rf"\[.*\]|\(.*\)|{_SYMBOL}(?:[ ./*·-]{_SYMBOL})*")


@dataclass(frozen=True)
class Shape:
    """What a row of data looks like: its number of cells, and which of them hold what."""

    width: int
    margin: int  # the empty columns on the left
    numeric: frozenset[int]  # the columns that hold a number
    worded: frozenset[int]  # the columns that hold words and no number

    @classmethod
    def of(cls, grid: Grid) -> "Shape":
        """The shape of the rows some way down a grid, where no title is left."""
        sample = list(islice(grid.rows.values(), SAMPLE_ROWS))
        uncommented = [row for row in sample if not is_comment(row)]
        lower = uncommented[len(uncommented) // 2 :]
        with_numbers = (list(filter(has_number, rows)) for rows in (lower, uncommented, sample))
        rows = next(filter(None, with_numbers), sample[-1:])
        placed = [(place, cell) for row in rows for place, cell in enumerate(row)]
        numeric = frozenset(place for place, cell in placed if cells.is_number(cell))
        worded = frozenset(place for place, cell in placed if cells.is_words(cell))
        return cls(usual_width(rows), min(map(indent, rows)), numeric, worded - numeric)

    def fits(self, row: Row) -> bool:
        """Whether a row is a whole row of data, with no word in the place of a number."""
        words = {place for place, cell in enumerate(row) if cells.is_words(cell)}
        return len(row) >= self.width and has_number(row) and words <= self.worded


def has_number(row: Row) -> bool:
    return any(map(cells.is_number, row))


def indent(row: Row) -> int:
    """The place of a row's first filled cell."""
    return next((place for place, cell in enumerate(row) if cell), 0)


def is_comment(row: Row) -> bool:
    """Whether a row starts with the mark of a comment. It may still be data, as "# 4" is."""
    return bool(_COMMENT.match(row[0])) and not cells.is_missing(row[0])


def is_units(row: Row) -> bool:
    """Whether a row holds mostly units, such as mm, [kg] or N/m2."""
    filled = [cell for cell in row if not cells.is_missing(cell)]
    units = [cell for cell in filled if _UNIT.fullmatch(cell)]
    return 2 * len(units) > len(filled) and any(map(cells.is_words, units))


def as_headings(row: Row, grid: Grid, width: int) -> Row:
    """A row as a header, without the mark that NumPy (#) or Dakota (%) puts before it.

    A lone mark is a heading itself if the table of this `width` has a column for it.
    """
    first = _HEADER_MARK.sub("", row[0], count=1)
    if first:
        row = (first, *row[1:])
    elif grid.spaced and len(row) != width:
        row = row[1:]
    return tuple(map(cells.text, row))


def find_header(grid: Grid, shape: Shape, expected: Collection[str]) -> tuple[Row | None, int]:
    """The header, if any, and the last line above the body.

    `expected` holds names, in lower case, that the caller looks for in the header.
    """
    sample = dict(islice(grid.rows.items(), SAMPLE_ROWS))

    def is_above_data(line: int) -> bool:
        row = sample[line]
        may_be_level = 0 in shape.worded and not grid.spaced
        return not shape.fits(row) or (is_comment(row) and not may_be_level)

    above = list(takewhile(is_above_data, sample))
    headings = {line: as_headings(sample[line], grid, shape.width) for line in above}
    merits = {
        line: merit
        for line in above
        if (merit := _merit(headings[line], is_comment(sample[line]), shape, expected))
    }
    if not merits:
        titles = takewhile(lambda line: _is_title(sample[line], shape), above)
        return None, max(titles, default=0)
    best = max(merits, key=lambda line: (merits[line], line))
    # A row of units stands right under its header. Alone, m, g and h are names like any other.
    upper = best - 1
    if upper in merits and merits[upper][:3] == merits[best][:3] and is_units(sample[best]):
        return headings[upper], upper
    rivals = merits.get(upper) == merits[best] and headings[upper] != headings[best]
    if rivals and shape.numeric and not is_comment(sample[best]) and not expected:
        raise grid.error(
            best,
            "this row or the one above it may be the header: delete the other, or name a column "
            f"of the header, as in --output {shlex.quote(headings[best][-1])}",
        )
    return headings[best], best


def _merit(
    headings: Row, commented: bool, shape: Shape, expected: Collection[str]
) -> tuple[int, bool, float, int] | None:
    """How well a row would do as the header, as a key to sort by. None if it would not do."""
    filled = [heading for heading in headings if heading]
    known = sum(heading.casefold() in expected for heading in filled)
    mostly_words = 2 * sum(not cells.is_number(heading) for heading in filled) > len(filled)
    wide = len(headings) == shape.width or 2 * len(filled) > shape.width - shape.margin
    bracketed = all(heading[0] in "[(" or cells.is_missing(heading) for heading in filled)
    plausible = mostly_words and wide and not bracketed and not (expected and commented)
    if not known and not plausible:
        return None
    # A heading too few, as above R's row names, is likelier than a heading too many.
    surplus = len(headings) - shape.width
    misfit = abs(surplus) + 0.5 * (surplus > 0)
    distinct_words = len(set(filter(cells.is_words, filled)))
    return known, not commented, -misfit, distinct_words


def _is_title(row: Row, shape: Shape) -> bool:
    """Whether a row starts with a word, so that it cannot be a damaged row of numbers."""
    if len(row) == shape.width and has_number(row):
        return False
    first = row[indent(row)]
    starts_with_word = cells.is_words(first) and re.search(r"[^\W\d]{2}", first) is not None
    return is_comment(row) or starts_with_word
