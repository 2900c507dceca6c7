"""The entries of a table of indices: blocks of rows, each under a header that names its indices."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest

from rfcdesign.core.errors import RfcError
from rfcdesign.files import cells
from rfcdesign.files.grids import Grid, Row
from rfcdesign.files.tables import is_comment
from rfcdesign.targets.estimates.headings import OUTPUT_HEADINGS, Heading, heading
from rfcdesign.targets.structures.projection import Estimate

_Body = list[tuple[Row, int]]

_ELIDED = re.compile(r"\.{2,}|\u2026|\u22ee")
_PLUS_MINUS = re.compile(r"\s*(?:±|\+/-)\s*")
_NAME_HEADING = re.compile(
    r"(?i)(?:param(?:eter)?|var(?:iable)?|input|factor|name|group|subset|term|pair|ind)s?"
    r"[ _]?(?:[12ij]|names?)?"
)


@dataclass(frozen=True)
class Entry:
    """One index. `label` holds the cells that name its subset; unless `separate`, the words."""

    output: str
    kind: str
    label: tuple[str, ...]
    estimate: Estimate
    where: str
    separate: bool


@dataclass(frozen=True)
class _Header:
    row: Row
    meanings: dict[int, Heading]


def entries_in(grid: Grid) -> tuple[list[Entry], list[str]]:
    """The indices in a grid, and the lines and columns of numbers that were not used."""
    for row, line in zip(grid.rows, grid.lines, strict=True):
        if sum(bool(_ELIDED.fullmatch(cell)) for cell in row) > 1 or _ELIDED.fullmatch(row[0]):
            raise grid.error(
                line,
                "rows or columns were left out of this printout ('...'): "
                "save the result with to_csv, or pass the result object itself",
            )
    blocks = list(_blocks(grid))
    if not blocks and len(grid.rows) < 20:  # one row per index, and one column per variable
        widest = max(map(len, grid.rows))
        rows = [row for row in grid.rows if len(row) >= max(2, widest - 1)]
        if grid.separator == " ":
            rows = [("",) * (widest - len(row)) + row for row in rows]
        turned = list(zip_longest(*rows, fillvalue=""))
        blocks = list(_blocks(Grid(grid.source, "", turned, [grid.lines[0]] * len(turned))))
    entries: list[Entry] = []
    unused: list[str] = []
    for output, header, body in blocks:
        entries += _entries(grid, output, header, _trimmed(grid, body, unused), unused)
    return entries, list(dict.fromkeys(unused))


def plain_entries(grid: Grid) -> list[Entry]:
    """The entries of a table in which each row is a subset and its share, under any heading."""
    rows = [(r, line) for r, line in zip(grid.rows, grid.lines, strict=True) if not is_comment(r)]
    start = next((i for i, (row, _) in enumerate(rows) if cells.is_number(row[-1])), len(rows))
    above = {cell.casefold() for row, _ in rows[:start] for cell in row[1:]}
    headed = start == 0 or not above or bool(above & {"index", "indices", "value", "sobol"})
    body = rows[start:]
    if not headed or not body or any(len(r) < 2 or cells.is_number(r[-2]) for r, _ in body):
        raise RfcError(
            f"{grid.source} has no header that names its indices: put one above them, "
            "such as 'name,S1,ST' or 'subset,share'"
        )
    return [
        Entry("", "share", row[:-1], _estimate(grid, row[-1], line), *_origin(grid, line))
        for row, line in body
    ]


def _origin(grid: Grid, line: int) -> tuple[str, bool]:
    return f"{grid.source}, line {line}", grid.separator != " "


def _header(row: Row, spaced: bool) -> _Header | None:
    """The row as a header, if it names an index and holds no values."""
    if any(cells.is_number(cell) or cell.casefold() == "nan" for cell in row):
        return None
    if spaced:
        row = _joined_headings(row[row[0] == "#" :])
    elif len(row) == 1:
        return None
    found = {place: meaning for place, cell in enumerate(row) if (meaning := heading(cell))}
    if any(meaning.kind and not meaning.output for meaning in found.values()):
        found = {place: meaning for place, meaning in found.items() if not meaning.output}
    meanings: dict[int, Heading] = {}
    for place, meaning in found.items():
        before = meanings.get(place - 1)
        if meaning.kind:
            meanings[place] = meaning
        elif before:
            meanings[place] = before._replace(width=meaning.width)
    return _Header(row, meanings) if any(not m.width for m in meanings.values()) else None


def _joined_headings(row: Row) -> Row:
    """Words such as `First order` as one heading again."""
    joined: list[str] = []
    for word in row:
        if joined and heading(joined[-1]) and re.fullmatch(r"(?i)order|effects?|index|\(%\)", word):
            joined[-1] += f" {word}"
        else:
            joined.append(word)
    return tuple(joined)


def _blocks(grid: Grid) -> Iterator[tuple[str, _Header, _Body]]:
    """Each header with the rows below it, and the output that a line such as `mass:` names."""
    blocks: list[tuple[str, _Header, _Body]] = []
    header, output = None, ""
    spaced = grid.separator == " "
    for row, line in zip(grid.rows, grid.lines, strict=True):
        short = len(row) < (4 if spaced else 2) and not any(map(_is_value, row[1:]))
        if short and row[-1].endswith(":"):
            header, name = None, " ".join(row).removesuffix(":")
            if name != "Analysis" and not heading(name):
                output = cells.text(name)
        elif below := _header(row, spaced):
            header = below
            blocks.append((output, header, []))
        elif header and not is_comment(row):
            blocks[-1][2].append((row, line))
    # A title may name an index too, but has no values below that name.
    return (b for b in blocks if any(_fits(b[1], row, spaced) for row, _ in b[2]))


def _fits(header: _Header, row: Row, spaced: bool) -> bool:
    row = _with_widths(row) if spaced else row
    shift = len(row) - len(header.row) if spaced or len(row) > len(header.row) else 0
    below = [row[place + shift] for place in header.meanings if 0 <= place + shift < len(row)]
    return len(row) > 1 and any(map(_is_value, below))


def _with_widths(words: Row) -> Row:
    """Words such as `0.3 ± 0.1` as one cell again."""
    return tuple(" ".join(words).replace(" ± ", "±").split(" ")) if "±" in words else words


def _trimmed(grid: Grid, body: _Body, unused: list[str]) -> _Body:
    """A block without the sums and remarks below it, or the index name that pandas prints."""
    filled = [i for i, (row, _) in enumerate(body) if row[1:] and any(map(_is_value, row))]
    if filled[-1] and _is_sum(body[filled[-1]][0], [row for row, _ in body[: filled[-1]]]):
        filled.pop()
    unused += [f"line {line}" for _, line in body[filled[-1] + 1 :]]
    return body[grid.separator == " " and len(body[0][0]) == 1 : filled[-1] + 1]


def _is_sum(row: Row, above: list[Row]) -> bool:
    """Whether a row is named as a sum, and a number in it is the sum of those above."""
    if not any(re.fullmatch(r"(?i)(?:sum|total|\u03a3):?", cell) for cell in row):
        return False
    columns = zip_longest(row, *above, fillvalue="")
    numbers = ([cells.number(cell) for cell in column] for column in columns)
    sums = ((own, sum(x for x in others if not math.isnan(x))) for own, *others in numbers)
    return len(above) > 1 and any(own > 0 and math.isclose(own, s, rel_tol=0.02) for own, s in sums)


def _is_value(cell: str) -> bool:
    value = _PLUS_MINUS.split(cell.removesuffix(":"))[0]
    return bool(value) and not cells.is_words(value)


def _entries(
    grid: Grid, output: str, header: _Header, body: _Body, unused: list[str]
) -> Iterator[Entry]:
    start, width = min(header.meanings), len(header.row)
    split = [_split(grid, header, row, line) for row, line in body]
    aligned = all(len(lead) == start for lead, _ in split)
    outputs, labels = _label_places(header, split) if aligned else (None, None)
    unused += [
        f"column {header.row[place]!r}"
        for place in range(start, width)
        if place not in header.meanings and cells.is_number(split[0][1][place - start])
    ]
    for (lead, values), (_, line) in zip(split, body, strict=True):
        row = (*lead, *values)
        label = lead if labels is None else tuple(row[place] for place in labels)
        name = output if outputs is None else cells.text(row[outputs])
        output = name = name or output  # a merged cell names its output once
        found: dict[tuple[str, str], Entry] = {}
        for place, meaning in sorted(header.meanings.items(), key=lambda item: item[1].width):
            cell = values[place - start].removesuffix(":")
            estimate = _estimate(grid, cell, line)
            if meaning.percent and "%" not in cell:
                estimate = Estimate(estimate.value / 100, estimate.width / 100)
            key = meaning.output or name, meaning.kind
            if not meaning.width and key in found:
                raise RfcError(
                    f"{grid.source} has two columns for {header.row[place]!r}: "
                    "keep one, or name their outputs, as in S1_mass and S1_cost"
                )
            if not meaning.width:
                found[key] = Entry(*key, label, estimate, *_origin(grid, line))
            elif key in found:
                measured = found[key].estimate._replace(width=estimate.value * meaning.width)
                found[key] = replace(found[key], estimate=measured)
        yield from found.values()


def _split(grid: Grid, header: _Header, row: Row, line: int) -> tuple[Row, Row]:
    """A row's cells before the first index, and the rest, one per heading."""
    start, width = min(header.meanings), len(header.row)
    if grid.separator == " ":
        row = _with_widths(row)
    if grid.separator == " " or len(row) > width:
        cut = len(row) - (width - start)
        spilled = cut > max(start, 1) and cells.is_number(row[cut - 1])
        if cut < 1 or (spilled and grid.separator != " "):
            raise grid.error(
                line, f"{len(row)} cells under {width} headings: give one cell per heading"
            )
        return row[:cut], row[cut:]
    row += ("",) * (width - len(row))
    return row[:start], row[start:]


def _label_places(header: _Header, split: list[tuple[Row, Row]]) -> tuple[int | None, list[int]]:
    """The column that names the output, if any, and those that name the subset."""
    rows = [(*lead, *values) for lead, values in split]
    others = [p for p in range(len(header.row)) if p not in header.meanings]
    others = [place for place in others if any(row[place] for row in rows)]
    output = next((p for p in others if header.row[p].casefold() in OUTPUT_HEADINGS), None)
    others = [place for place in others if place != output]
    named = [place for place in others if _NAME_HEADING.fullmatch(header.row[place])]
    worded = [place for place in others if any(cells.is_words(row[place]) for row in rows)]
    labels = named or worded or others[:1]
    if all(meaning.kind == "second" for meaning in header.meanings.values()):
        return output, labels[-2:]

    def distinct(place: int) -> int:
        return len({row[place] for row in rows})

    if any(meaning.kind == "share" for meaning in header.meanings.values()) and len(named) > 1:
        return output, named
    best = max(labels, key=distinct, default=None)
    if output is None and best is not None and distinct(best) < len(rows):
        output = next((place for place in worded if place != best), None)
    return output, [] if best is None else [best]


def _estimate(grid: Grid, cell: str, line: int) -> Estimate:
    parts = _PLUS_MINUS.split(cell, maxsplit=1)
    if any(map(cells.is_words, parts)):
        raise grid.error(line, f"{cell!r} is not a number: correct it")
    value, *width = grid.numbers(parts, [line] * len(parts)).tolist()
    return Estimate(value, width[0] if width else math.nan)
