"""What other programs print. Each reader takes the text split at spaces, and gives a table.

A reader gives an empty table for a text that is not its program's.
"""

import re
from collections.abc import Iterable
from itertools import pairwise

from rfcdesign.files import cells
from rfcdesign.files.grids import Grid

_DAKOTA_TITLE = re.compile(r"(.+) Sobol'? indices:")
_R_TITLES = {"first order indices": "S1", "sobol indices": "S1", "total indices": "ST"}
_UQLAB_TITLE = re.compile(r"(total|\S+ order) sobol'? indices for output component (\d+)", re.I)
_UQLAB_KINDS = {"total": "ST", "first order": "S1"}  # any other block holds interactions
_MARKDOWN_RULE = re.compile(r"\|(?: ?:?-+:? ?\|)+")


def read_printout(words: Grid) -> Grid | None:
    """The table of indices in a printout; None if no known program printed it."""
    tables = (read(words) for read in (_dakota, _r_sensitivity, _salib_delta, _uqlab, _markdown))
    return next((table for table in tables if table.rows), None)


def _dakota(words: Grid) -> Grid:
    """Dakota prints a block for each response, with numbers first and names last in each row.

    A refined analysis prints the block again at each step, so only the last one is kept.
    """
    blocks: dict[str, list[tuple[int, list[str]]]] = {}
    output = ""
    numbers = 0  # how many start each row; 0 outside a block
    for line, row in words.rows.items():
        if title := _DAKOTA_TITLE.fullmatch(" ".join(row)):
            output, numbers = title[1], 0
        elif output and row == ("Main", "Total"):
            blocks[output] = [(line, ["output", "name", "S1", "ST"])]
            numbers = 2
        elif numbers and row == ("Interaction",):
            numbers = 1
        elif 0 < numbers < len(row) and not any(map(cells.is_words, row[:numbers])):
            blocks[output].append((line, [output, ",".join(row[numbers:]), *row[:numbers]]))
        else:
            numbers = 0
    return Grid.of(words.source, (row for block in blocks.values() for row in block))


def _r_sensitivity(words: Grid) -> Grid:
    """R's package sensitivity names the index in a title, and heads its values `original`.

    Only first-order and total indices are read. Its other blocks hold closed indices, not shares.
    """
    rows = []
    title, kind, width = "", None, 0
    for line, row in words.rows.items():
        text = " ".join(row)
        if row[0] == "original" and (kind := _R_TITLES.get(title)):
            headings = re.findall(r"std\. error|m..\. c\.i\.|\S+", text)[1:]
            width = 1 + len(headings)
            rows.append((line, ["name", kind, *headings]))
        elif kind and len(row) > width and "indices" not in text:
            rows.append((line, [" ".join(row[:-width]), *row[-width:]]))
        else:
            kind = None
        title = text.casefold().removesuffix(":")
    return Grid.of(words.source, rows)


def _salib_delta(words: Grid) -> Grid:
    """SALib's delta analysis ends each row with a note, which is empty or a whole sentence."""
    rows = []
    width = 0
    for line, row in words.rows.items():
        start = next((i for i in range(1, len(row)) if not cells.is_words(row[i])), 0)
        if (row[0], row[-1]) == ("names", "notes"):
            width = len(row) - 2
            rows.append((line, row[:-1]))
        elif width and start:
            rows.append((line, (" ".join(row[:start]), *row[start : start + width])))
    return Grid.of(words.source, rows)


def _uqlab(words: Grid) -> Grid:
    """UQLab prints a title for each index and output, then a line of names and one of values."""
    rows: list[list[str]] = []
    variables: dict[str, None] = {}
    title = None
    lines = [(line, row) for line, row in words.rows.items() if "".join(row).strip("-")]
    for (_, above), (line, row) in pairwise(lines):
        if "component" in above:
            title = _UQLAB_TITLE.fullmatch(" ".join(above))
        if not title or any(map(cells.is_words, row)):
            continue
        if len(above) != len(row):
            raise words.error(line, f"{len(row)} values under {len(above)} names: give one each")
        kind, names = _UQLAB_KINDS.get(title[1].casefold(), "S2"), list(above)
        if kind == "S2":
            names = [_with_commas(name, variables) for name in names]
        else:
            variables |= dict.fromkeys(names)
        rows.append(["output", "name", kind])
        rows += [[title[2], name, value] for name, value in zip(names, row, strict=True)]
    return Grid(words.source, Grid.of(words.source, enumerate(rows, 1)).rows, unit="entry")


def _with_commas(label: str, variables: Iterable[str]) -> str:
    """UQLab runs the names of an interaction together, in the order of the `variables`."""
    match = re.fullmatch("".join(f"({re.escape(name)})?" for name in variables), label)
    return ",".join(filter(None, match.groups())) if match else label


def _markdown(words: Grid) -> Grid:
    """Tables drawn with `|`, as OpenTURNS prints them. It starts an output with `Marginal: 0`."""
    lines = {line: " ".join(row) for line, row in words.rows.items()}
    rules = {line for line, text in lines.items() if _MARKDOWN_RULE.match(text)}
    rows = []
    for line, text in lines.items():
        if text.startswith("|") and line not in rules:
            rows.append((line, text.split("|")[1:]))
        elif text.startswith("Marginal: ") or text.endswith(":"):
            rows.append((line, [text.removeprefix("Marginal: ").removesuffix(":") + ":"]))
    return Grid.of(words.source, rows if rules else [])
