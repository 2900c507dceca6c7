"""The entries of a table of indices: blocks of rows, each under a header that names its indices."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from rfcdesign.core.errors import RfcError
from rfcdesign.files import cells
from rfcdesign.files.grids import Grid, Row
from rfcdesign.files.headers import is_comment
from rfcdesign.targets.estimates.estimates import from_interval
from rfcdesign.targets.estimates.headings import Heading, heading, headings
from rfcdesign.targets.structures.projection import Estimate

_ELIDED = re.compile(r"\.{2,}|\u2026|\u22ee")
_PLUS_MINUS = re.compile(r"\s*(?:±|\+/-)\s*")
_OUTPUT_HEADING = re.compile(r"(?i)outputs?|function|model|response|qoi|quantity|y")
_NAME_HEADING = re.compile(
    r"(?i)(?:param(?:eter)?|var(?:iable)?|input|factor|name|group|subset|term|pair|ind)s?"
    r"[ _]?(?:[12ij]|names?)?"
)
_GROUP = re.compile(r"(?i)group(?:s|ed)?(?:[ _]?(?:name|index|indices))?")
_GROUP_FLAG = re.compile(r"(?i)(?:is[ _.]?)?group(?:ed)?")


class Entry(NamedTuple):
    """One index, as the table gives it.

    `percent` says that its heading has a % sign and its cell has none. `of_group` says that the
    table marks its row as a group of variables. `where` names the file and line, for messages.
    """

    output: str
    kind: str
    label: str
    estimate: Estimate
    percent: bool
    of_group: bool
    where: str


@dataclass
class _Block:
    """A header and its rows. It is `open_ended` if empty cells followed the last heading."""

    output: str
    header: Row
    meanings: dict[int, Heading]
    open_ended: bool
    rows: dict[int, Row] = field(default_factory=dict)


def read_entries(grid: Grid, unused: list[str], percent: float) -> Iterator[Entry]:
    """The indices in a grid. Numbers under a heading with % are multiplied by `percent`.

    The lines and columns of numbers that are left out are added to `unused`.
    """
    for block in _blocks(grid, unused):
        if _has_row_numbers(block):
            block.rows = {line: row[1:] for line, row in block.rows.items()}
        aligned = {line: _align(grid, block, line) for line in block.rows}
        # A title may name an index too, but has no values below that name.
        if any(_is_value(row[place]) for row in aligned.values() for place in block.meanings):
            rows = {line: aligned[line] for line in _body_lines(grid, block, unused)}
            yield from _entries(grid, block, rows, unused, percent)


def _has_row_numbers(block: _Block) -> bool:
    """Whether each row starts with a number that has no heading, as R and pandas print them."""
    width = len(block.header)
    has_label_heading = len(block.meanings) < width
    numbered = all(row[0].isdigit() and len(row) > width for row in block.rows.values())
    return numbered and has_label_heading and not block.open_ended


def _is_value(cell: str) -> bool:
    value = _PLUS_MINUS.split(cell.removesuffix(":"))[0]
    return bool(value) and not cells.is_words(value)


def _blocks(grid: Grid, unused: list[str]) -> list[_Block]:
    """Each header with the rows below it, and the output that a line such as `mass:` names."""
    blocks: list[_Block] = []
    is_open, output = False, ""
    for line, row in grid.rows.items():
        if sum(bool(_ELIDED.fullmatch(cell)) for cell in row) > 1 or _ELIDED.fullmatch(row[0]):
            raise grid.error(
                line,
                "rows or columns were left out of this printout ('...'): "
                "save the result with to_csv, or pass the result object itself",
            )
        row = _rejoin(row) if grid.spaced else row
        is_short = len(row) < (4 if grid.spaced else 2) and not any(map(_is_value, row[1:]))
        header = row[1:] if grid.spaced and row[0] == "#" else row
        if is_short and row[-1].endswith(":"):
            is_open = False
            title = " ".join(row).removesuffix(":")
            if title != "Analysis" and not heading(title):  # SALib prints that title
                output = cells.text(title)
        elif (grid.spaced or len(row) > 1) and (meanings := _meanings(header)):
            blocks.append(_Block(output, header, meanings, line in grid.open_ended))
            is_open = True
        elif is_open and not is_comment(row):
            blocks[-1].rows[line] = row
        elif is_open and any(map(cells.is_number, row)):
            unused.append(f"{grid.unit} {line}")
    return blocks


def _rejoin(words: Row) -> Row:
    """Words such as `First order` or `0.3 ± 0.1` as one cell again."""
    joined = [words[0]]
    for word in words[1:]:
        ending = re.fullmatch(r"(?i)order|effects?|index|\(%\)", word) and heading(joined[-1])
        if ending or (_is_value(joined[-1]) and "±" in (word, joined[-1][-1])):
            joined[-1] += f" {word}"
        else:
            joined.append(word)
    return tuple(joined)


def _meanings(row: Row) -> dict[int, Heading]:
    """What the columns hold, if the row names an index and holds no values."""
    if any(cells.is_number(cell) or cell.casefold() == "nan" for cell in row):
        return {}
    columns = headings(row)
    if any(meaning.kind and not meaning.output for meaning in columns.values()):
        columns = {place: meaning for place, meaning in columns.items() if not meaning.output}
    meanings = {place: meaning for place, meaning in columns.items() if meaning.kind}
    index_places = [place for place, meaning in meanings.items() if meaning.role == "value"]
    if not index_places:
        return {}
    # The other columns measure the error of an index that they do not name. But unless there is
    # a `low` for each index, `low` and `high` are the bounds of the variable.
    errors = {place: meaning.role for place, meaning in columns.items() if not meaning.kind}
    has_intervals = list(errors.values()).count("low") == len(index_places)
    for place, role in errors.items():
        follows_only_index = len(index_places) == 1 and index_places[0] < place
        index = meanings.get(index_places[0] if follows_only_index else place - 1)
        if index and (has_intervals or role not in ("low", "high")):
            meanings[place] = index._replace(role=role)
    return meanings


def _align(grid: Grid, block: _Block, line: int) -> Row:
    """A row with a cell per heading, and one more for a label that has no heading."""
    row, start, width = block.rows[line], min(block.meanings), len(block.header)
    surplus = len(row) - width
    if block.open_ended and surplus > 0 and not cells.is_words(row[start]):
        return (*row[:width], "")  # the surplus cells are under empty headings
    if surplus <= 0 and not grid.spaced:
        return (*row, *[""] * (1 - surplus))
    # The label has come apart at the separator, so the indices are counted from the right.
    cut = max(start + surplus, 0)
    values = row[cut:] + ("",) * (width - start - len(row[cut:]))
    leading = row[: max(min(start, cut) - 1, 0)]
    label = (" " if grid.spaced else ",").join(row[len(leading) : cut])
    if start == 0:
        return (*values, label)
    return (*leading, *[""] * (start - len(leading) - 1), label, *values, "")


def _body_lines(grid: Grid, block: _Block, unused: list[str]) -> list[int]:
    """A block's lines, without the sums and remarks below it or the index name of pandas above."""
    lines, rows = list(block.rows), list(block.rows.values())
    filled = [i for i, row in enumerate(rows) if len(row) > 1 and any(map(_is_value, row))]
    if len(filled) > 1 and _is_sum(rows[filled[-1]], rows[: filled[-1]]):
        filled.pop()
    first = 1 if grid.spaced and len(rows[0]) == 1 else 0
    end = filled[-1] + 1 if filled else 0
    unused += [f"{grid.unit} {line}" for line in lines[end:]]
    for line in lines[first:end]:
        if not _fits_header(grid, block, block.rows[line]):
            counts = f"{len(block.rows[line])} cells under {len(block.header)} headings"
            raise grid.error(line, f"{counts}: give one per heading")
    return lines[first:end]


def _fits_header(grid: Grid, block: _Block, row: Row) -> bool:
    """Whether a row has a cell per heading, but for a label that has come apart."""
    start = min(block.meanings)
    label_cells = start + len(row) - len(block.header)
    if grid.spaced:
        return label_cells >= min(start, 1)
    if label_cells <= max(start, 1) or not cells.is_number(row[label_cells - 1]):
        return True
    # The surplus is numbers. They may stand under empty headings, unless decimal commas cut them.
    may_have_decimal_commas = grid.separator == "," and "." not in "".join(row)
    return block.open_ended and not may_have_decimal_commas


def _is_sum(row: Row, above: list[Row]) -> bool:
    """Whether a row is named as a sum, and a number in it is the sum of those above."""
    if len(above) < 2 or not any(re.fullmatch(r"(?i)(?:sum|total|\u03a3):?", cell) for cell in row):
        return False
    for column in zip_longest(row, *above, fillvalue=""):
        stated, *summands = map(cells.number, column)
        total = sum(summand for summand in summands if not math.isnan(summand))
        if stated > 0 and math.isclose(stated, total, rel_tol=0.02):
            return True
    return False


def _label_places(block: _Block, rows: list[Row]) -> tuple[list[int], list[int]]:
    """The columns that name the output, and those that name the subset."""

    def distinct(*places: int) -> int:
        return len({tuple(row[place] for place in places) for row in rows})

    header = (*block.header, "name")  # the last is for the label that `_align` adds
    kinds = {meaning.kind for meaning in block.meanings.values()}
    filled = [place for place in range(len(header)) if any(row[place] for row in rows)]
    others = [place for place in filled if place not in block.meanings]
    outputs = [place for place in others if _OUTPUT_HEADING.fullmatch(header[place])]
    others = [place for place in others if place not in outputs]
    named = [place for place in others if _NAME_HEADING.fullmatch(header[place])]
    worded = [place for place in others if any(cells.is_words(row[place]) for row in rows)]
    labels = named or worded or others[:1]
    if kinds == {"second"}:
        labels = labels[-2:]
    elif labels and ("share" not in kinds or len(named) < 2):
        labels = [max(labels, key=lambda place: (distinct(place), place in worded))]
    for place in others:
        # A column that tells apart the rows of one subset names the case that each is for.
        tells_apart = distinct(*labels, *outputs) < distinct(*labels, *outputs, place)
        if tells_apart and distinct(place) < len(rows):
            outputs.append(place)
    return sorted(outputs), labels


def _is_group(header: Row, row: Row, labels: list[int]) -> bool:
    """Whether a row's label stands under the heading `group`, or another cell calls it one."""
    for place, (name, cell) in enumerate(zip(header, row, strict=False)):
        is_flagged = _GROUP_FLAG.fullmatch(name) and cell.casefold() in ("true", "yes")
        if is_flagged or _GROUP.fullmatch(name if place in labels else cell):
            return True
    return False


def _entries(
    grid: Grid, block: _Block, rows: dict[int, Row], unused: list[str], percent: float
) -> Iterator[Entry]:
    outputs, labels = _label_places(block, list(rows.values()))
    used = {*block.meanings, *outputs, *labels, *range(min(block.meanings))}
    first_row = next(iter(rows.values()), ())
    for place, (name, cell) in enumerate(zip(block.header, first_row, strict=False)):
        if name and place not in used and cells.is_number(cell):
            unused.append(f"column {name!r}")
    case = [""] * len(outputs)
    for line, row in rows.items():
        # An empty cell is taken as merged with the one above it.
        case = [row[place] or above for place, above in zip(outputs, case, strict=True)]
        label = ",".join(cells.text(row[place]) for place in labels if row[place])
        if not label and not any(map(cells.is_number, row)):
            continue  # a row of units
        of_group = _is_group(block.header, row, labels)
        where = f"{grid.source}, {grid.unit} {line}"
        for (output, kind), places in _places_by_index(grid, block, case).items():
            numbers = {}
            for role, place in places.items():
                scale = percent if _lacks_percent_sign(block, row, place) else 1.0
                parts = _PLUS_MINUS.split(row[place].removesuffix(":"), 1)
                for part_role, part in zip((role, "width"), parts, strict=False):
                    numbers[part_role] = scale * grid.number(part, line)
            if "value" in places:
                in_percent = _lacks_percent_sign(block, row, places["value"])
                yield Entry(output, kind, label, _estimate(numbers), in_percent, of_group, where)


def _places_by_index(
    grid: Grid, block: _Block, case: list[str]
) -> dict[tuple[str, str], dict[str, int]]:
    """For each output and kind of index, the column that has each role."""
    indices: dict[tuple[str, str], dict[str, int]] = {}
    for place, meaning in block.meanings.items():
        output = ", ".join(map(cells.text, filter(None, [block.output, *case, meaning.output])))
        places = indices.setdefault((output, meaning.kind), {})
        if meaning.role == "value" and "value" in places:
            raise RfcError(
                f"{grid.source} has two columns for {block.header[place]!r}: "
                "keep one, or name their outputs, as in S1_mass and S1_cost"
            )
        places[meaning.role] = place
    return indices


def _lacks_percent_sign(block: _Block, row: Row, place: int) -> bool:
    return block.meanings[place].percent and "%" not in row[place]


def _estimate(numbers: dict[str, float]) -> Estimate:
    """An estimate from the number in each role. A standard error becomes a 95% width."""
    value, low, high = (numbers.get(role, math.nan) for role in ("value", "low", "high"))
    if not math.isnan(low + high):
        return from_interval(value, low, high)
    return Estimate(value, numbers.get("width", 1.96 * numbers.get("error", math.nan)))
