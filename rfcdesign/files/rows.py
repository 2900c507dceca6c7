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


def data_rows(
    grid: Grid, shape: Shape, header: Row | None, above: int, expected: Collection[str]
) -> dict[int, Row]:
    """The rows of data below the line `above`, by line, with their cells in the header's order."""
    below = {line: row for line, row in grid.rows.items() if line > above}
    if grid.spaced:
        below = {line: _with_mark_joined(row, shape) for line, row in below.items()}
    first_cells = Counter(row[0] for row in below.values())
    all_marked = all(_is_marked(row) for row in below.values() if has_number(row))
    first_is_expected = header is not None and header[0].casefold() in expected
    order: list[int] | None = None  # the places of the header's columns under a later header
    rows: dict[int, Row] = {}
    for line, row in below.items():
        if header and not _starts_as_data(row, shape):
            headings = as_headings(row, grid, shape.width)
            if places := _places_in(headings, header):
                order = None if places == sorted(places) else places
                continue
        if _is_marked(row):
            if _is_commented_out(row, shape, first_cells):
                continue
            if first_cells[row[0]] == 1 and not (all_marked or first_is_expected):
                raise grid.error(
                    line,
                    f"the row of {row[0]!r} may be data or a comment: delete the row, or its #",
                )
        elif shape.numeric and not _holds_data(row, shape):
            if is_units(row) or _is_remark(row, shape):
                continue
            if rows and _is_other_header(row, shape):
                raise grid.error(
                    line,
                    "this looks like the header of another table: give it the names of the "
                    "first header, or move that table to another file",
                )
        if order:
            padded = row + ("",) * (len(order) - len(row))
            row = (*(padded[place] for place in order), *row[len(order) :])
        rows[line] = row
    return rows


def _starts_as_data(row: Row, shape: Shape) -> bool:
    """A quick test that nearly every row of data passes: its first number is in its place."""
    place = min(shape.numeric, default=len(row))
    return place < len(row) and cells.is_number(row[place])


def _holds_data(row: Row, shape: Shape) -> bool:
    """Whether a row has a number. The 1 in a row of units stands for no unit."""
    numbers = (cell for cell in row if cell != "1" and cells.is_number(cell))
    return any(numbers) or (has_number(row) and shape.fits(row))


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
    if not unmarked or unmarked in first_cells or 0 in shape.numeric:
        return True
    numbers = [place for place in shape.numeric if place < len(row) and cells.is_number(row[place])]
    return not numbers if shape.numeric else len(row) != shape.width and is_comment(row)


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
