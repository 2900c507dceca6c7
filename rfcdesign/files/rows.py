"""Which rows below a header are data.

A row that could be data is data. What is plainly not is set aside, and where a row could be
either, an error asks.
"""

import re
from collections import Counter
from collections.abc import Collection

from rfcdesign.files import cells
from rfcdesign.files.grids import Grid, Row
from rfcdesign.files.headers import Shape, as_headings, has_number, is_comment, is_units

_MARK = re.compile(r"#+\s*")
_DATA_OR_COMMENT = "this row may be data or a comment: delete the row, or the # before it"
_OTHER_HEADER = (
    "this looks like the header of another table: give it the names of the first header, or move "
    "that table to another file"
)


def data_rows(
    grid: Grid, shape: Shape, header: Row | None, above: int, expected: Collection[str]
) -> dict[int, Row]:
    """The rows of data below the line `above`, by line, with their cells in the header's order.

    `expected` holds the names, in lower case, of columns that are known to be data.
    """
    below = {line: row for line, row in grid.rows.items() if line > above}
    if grid.spaced:
        below = {line: _with_mark_joined(row, shape) for line, row in below.items()}
    first_cells = Counter(row[0] for row in below.values())
    headings = {heading.casefold() for heading in header or ()}
    first_is_expected = header is not None and header[0].casefold() in expected
    all_marked = all(_is_marked(row) for row in below.values() if has_number(row))
    order = None  # the places of the header's columns under a later header
    rows: dict[int, Row] = {}
    for line, row in below.items():
        if header and cells.text(row[-1]).casefold() in headings:
            places = _places_in(as_headings(row, grid, shape.width), header)
            if places:
                order = places
                continue
        may_be_level = 0 not in shape.numeric and (first_is_expected or first_cells[row[0]] > 1)
        if _is_marked(row):
            if _is_commented_out(row, shape, first_cells):
                continue
            if not may_be_level and not all_marked:
                raise grid.error(line, _DATA_OR_COMMENT)
        elif not _could_be_data(row, shape, may_be_level):
            if is_units(row) or _is_remark(row, shape) or (not rows and set(row) <= {"-", ""}):
                continue
            if rows and _is_other_header(row, shape):
                raise grid.error(line, _OTHER_HEADER)
        rows[line] = _reordered(row, order) if order else row
    return rows


def _reordered(row: Row, order: list[int]) -> Row:
    padded = row + ("",) * (len(order) - len(row))
    return (*(padded[place] for place in order), *row[len(order) :])


def _could_be_data(row: Row, shape: Shape, may_be_level: bool) -> bool:
    """Whether a row has a number, or has words only where the rows of data have them.

    A lone word counts only if it `may_be_level`. A 1 does not count: among units, it means none.
    """
    if any(cell != "1" and cells.is_number(cell) for cell in row):
        return True
    if not shape.numeric or shape.fits(row):
        return True
    words = {place for place, cell in enumerate(row) if cells.is_words(cell)}
    return bool(words) and words <= shape.worded and (len(words) > 1 or may_be_level)


def _is_marked(row: Row) -> bool:
    return row[0].startswith("#") and not cells.is_missing(row[0])


def _with_mark_joined(row: Row, shape: Shape) -> Row:
    """Where spaces part the cells, they also part "# 4" into two."""
    if row[0] == "#" and len(row) == shape.width + 1 and has_number(row):
        return (f"# {row[1]}", *row[2:])
    return row


def _is_commented_out(row: Row, shape: Shape, first_cells: Collection[str]) -> bool:
    """Whether a marked row is a remark, or a row like the others with a mark put before it."""
    unmarked = _MARK.sub("", row[0], count=1)
    if not unmarked or unmarked in first_cells:
        return True
    if 0 in shape.numeric and not unmarked.isdigit():  # but "# 4" may be a size, or run number 4
        return True
    if not shape.numeric:
        return is_comment(row) and len(row) != shape.width
    return not any(cells.is_number(row[place]) for place in shape.numeric if place < len(row))


def _places_in(headings: Row, header: Row) -> list[int] | None:
    """Where each column of the header stands in a row that repeats it, in any order."""
    given = [heading.casefold() for heading in headings]
    wanted = [heading.casefold() for heading in header]
    if given == wanted:
        return list(range(len(wanted)))
    if sorted(given) == sorted(wanted) and len(set(given)) == len(given):
        return list(map(given.index, wanted))
    return None


def _is_remark(row: Row, shape: Shape) -> bool:
    """Whether a row without numbers is a line of text, which ends before the table does."""
    return len(row) < shape.width and any(map(cells.is_words, row))


def _is_other_header(row: Row, shape: Shape) -> bool:
    """Whether a row has another word for each column of numbers, as no failed run has."""
    words = {row[place] for place in shape.numeric if place < len(row)}
    return len(words) == len(shape.numeric) > 1 and all(map(cells.is_words, words))
