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
from rfcdesign.files.tables import is_comment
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


class Entry(NamedTuple):
    """One index. `percent` says that its heading has a % sign and its cell has none."""

    output: str
    kind: str
    label: str
    estimate: Estimate
    percent: bool
    where: str


@dataclass
class _Block:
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
        numbered = all(r[0].isdigit() and len(r) > len(block.header) for r in block.rows.values())
        if numbered and not block.open_ended and set(block.meanings) != {*range(len(block.header))}:
            block.rows = {
                line: row[1:] for line, row in block.rows.items()
            }  # as R and pandas print
        aligned = {line: _align(grid, block, line) for line in block.rows}
        # A title may name an index too, but has no values below that name.
        if any(_is_value(row[place]) for row in aligned.values() for place in block.meanings):
            rows = {line: aligned[line] for line in _body_lines(grid, block, unused)}
            yield from _entries(grid, block, rows, unused, percent)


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
        short = len(row) < (4 if grid.spaced else 2) and not any(map(_is_value, row[1:]))
        header = row[grid.spaced and row[0] == "#" :]
        if short and row[-1].endswith(":"):
            is_open, name = False, " ".join(row).removesuffix(":")
            output = output if name == "Analysis" or heading(name) else cells.text(name)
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
    found = headings(row)
    if any(meaning.kind and not meaning.output for meaning in found.values()):
        found = {place: meaning for place, meaning in found.items() if not meaning.output}
    meanings = {place: meaning for place, meaning in found.items() if meaning.kind}
    indices = [place for place, meaning in meanings.items() if meaning.role == "value"]
    # Unless each index has its own, `low` and `high` are the bounds of the variable.
    ends = sum(not m.kind and m.role == "low" for m in found.values()) == len(indices)
    for place, meaning in found.items():
        owner = meanings.get(indices[0] if len(indices) == 1 and indices[0] < place else place - 1)
        if owner and not meaning.kind and (ends or meaning.role not in ("low", "high")):
            meanings[place] = owner._replace(role=meaning.role)
    return meanings if indices else {}


def _align(grid: Grid, block: _Block, line: int) -> Row:
    """A row with a cell per heading, and last the label that has no heading, if any."""
    row, start, width = block.rows[line], min(block.meanings), len(block.header)
    surplus = len(row) - width
    unnamed_last = block.open_ended and surplus > 0 and not cells.is_words(row[start])
    if unnamed_last or (surplus <= 0 and not grid.spaced):
        return (*row[:width], *[""] * (1 - min(surplus, 0)))
    # The label has come apart at the separator, so the indices are counted from the right.
    cut = max(start + surplus, 0)
    lead, values = row[:cut], row[cut:] + ("",) * (width - start - len(row[cut:]))
    kept = lead[: max(min(start, cut) - 1, 0)]
    label = (" " if grid.spaced else ",").join(lead[len(kept) :])
    return (
        (*kept, *[""] * (start - len(kept) - 1), label, *values, "") if start else (*values, label)
    )


def _body_lines(grid: Grid, block: _Block, unused: list[str]) -> list[int]:
    """A block without the sums and remarks below it, or the index name that pandas prints."""
    lines, rows = list(block.rows), list(block.rows.values())
    filled = [i for i, row in enumerate(rows) if row[1:] and any(map(_is_value, row))] or [-1]
    end = filled[-2 if filled[1:] and _is_sum(rows[filled[-1]], rows[: filled[-1]]) else -1] + 1
    unused += [f"{grid.unit} {line}" for line in lines[end:]]
    lines = lines[grid.spaced and len(rows[0]) == 1 : end]
    start, width = min(block.meanings), len(block.header)
    for line in lines:
        row = block.rows[line]
        cut = start + len(row) - width
        spilled = cut > max(start, 1) and cells.is_number(row[cut - 1])
        # Decimal commas leave no point in the cell that they cut.
        unnamed_last = (
            spilled and block.open_ended and (grid.separator != "," or "." in "".join(row))
        )
        if cut < min(start, 1) if grid.spaced else spilled and not unnamed_last:
            raise grid.error(line, f"{len(row)} cells under {width} headings: give one per heading")
    return lines


def _is_sum(row: Row, above: list[Row]) -> bool:
    """Whether a row is named as a sum, and a number in it is the sum of those above."""
    if not any(re.fullmatch(r"(?i)(?:sum|total|\u03a3):?", cell) for cell in row):
        return False
    numbers = (map(cells.number, column) for column in zip_longest(row, *above, fillvalue=""))
    sums = ((own, sum(x for x in others if not math.isnan(x))) for own, *others in numbers)
    return len(above) > 1 and any(own > 0 and math.isclose(own, s, rel_tol=0.02) for own, s in sums)


def _label_places(block: _Block, rows: list[Row]) -> tuple[list[int], list[int]]:
    """The columns that name the output, and those that name the subset."""

    def distinct(*places: int) -> int:
        return len({tuple(row[place] for place in places) for row in rows})

    header, kinds = (*block.header, "name"), {meaning.kind for meaning in block.meanings.values()}
    others = [p for p in range(len(header)) if p not in block.meanings and any(r[p] for r in rows)]
    outputs = [place for place in others if _OUTPUT_HEADING.fullmatch(header[place])]
    others = [place for place in others if place not in outputs]
    named = [place for place in others if _NAME_HEADING.fullmatch(header[place])]
    worded = [place for place in others if any(cells.is_words(row[place]) for row in rows)]
    labels = named or worded or others[:1]
    if kinds == {"second"}:
        labels = labels[-2:]
    elif "share" not in kinds or len(named) < 2:
        labels = sorted(labels, key=lambda place: -distinct(place))[:1]
    for place in others:  # a subset that comes again belongs to another case
        if distinct(place) < len(rows) and distinct(*labels, *outputs) < distinct(
            *labels, *outputs, place
        ):
            outputs.append(place)
    return sorted(outputs), labels


def _entries(
    grid: Grid, block: _Block, rows: dict[int, Row], unused: list[str], percent: float
) -> Iterator[Entry]:
    outputs, labels = _label_places(block, list(rows.values()))
    used = {*block.meanings, *outputs, *labels, *range(min(block.meanings))}
    for row in list(rows.values())[:1]:
        others = (
            h for p, h in enumerate(block.header) if p not in used and cells.is_number(row[p])
        )
        unused += [f"column {name!r}" for name in others if name]
    case = [""] * len(outputs)
    for line, row in rows.items():
        case = [row[p] or above for p, above in zip(outputs, case, strict=True)]  # merged cells
        label = ",".join(cells.text(row[place]) for place in labels if row[place])
        if not label and not any(map(cells.is_number, row)):
            continue  # a row of units
        found: dict[tuple[str, str], dict[str, float]] = {}
        unsigned = set()
        for place, meaning in block.meanings.items():
            output = ", ".join(map(cells.text, filter(None, [block.output, *case, meaning.output])))
            roles = found.setdefault((output, meaning.kind), {})
            if meaning.role == "value" and "value" in roles:
                raise RfcError(
                    f"{grid.source} has two columns for {block.header[place]!r}: "
                    "keep one, or name their outputs, as in S1_mass and S1_cost"
                )
            cell, scale = row[place].removesuffix(":"), 1.0
            if meaning.percent and "%" not in cell:
                unsigned.add((output, meaning.kind, meaning.role))
                scale = percent
            for role, part in zip(
                (meaning.role, "width"), _PLUS_MINUS.split(cell, 1), strict=False
            ):
                roles[role] = scale * grid.number(part, line)
        for key, roles in found.items():
            if "value" in roles:
                where = f"{grid.source}, {grid.unit} {line}"
                yield Entry(*key, label, _estimate(roles), (*key, "value") in unsigned, where)


def _estimate(roles: dict[str, float]) -> Estimate:
    if not math.isnan(roles.get("low", math.nan) + roles.get("high", math.nan)):
        return from_interval(roles["value"], roles["low"], roles["high"])
    return Estimate(roles["value"], roles.get("width", 1.96 * roles.get("error", math.nan)))
