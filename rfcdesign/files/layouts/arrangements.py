"""Tables of indices that are not arranged as a row per variable and a column per index."""

from collections.abc import Sequence
from itertools import zip_longest

from rfcdesign.files import cells
from rfcdesign.files.grids import Grid
from rfcdesign.files.headers import is_comment

_VALUE_HEADINGS = ("original", "estimate", "value")
_KIND_HEADINGS = ("sensitivity", "kind", "index", "type", "order")
_KINDS = {
    **dict.fromkeys(["si", "s1", "first", "main", "interaction"], "S1"),
    **dict.fromkeys(["ti", "st", "sti", "total"], "ST"),
    **dict.fromkeys(["sij", "sijk", "sijl", "sijlm", "s2", "second"], "S2"),
}
# The columns in the CSV of a report that do not describe the estimate.
_REPORT_HEADINGS = ("section", "target", "realised", "tolerance", "verdict", "value")
_VAGUE_HEADINGS = {"index", "indices", "value", "sobol"}
_MOST_TURNED_ROWS = 19  # a table with more rows has one per variable, not one per index


def from_long_form(grid: Grid) -> Grid:
    """A table with a row per index and a column that says which: R's sensobol, or a report's CSV.

    Each run of rows of one kind gets a header. Rows of other kinds are left out.
    """
    rows = []
    header: list[str] = []
    previous_kind = ""
    for line, row in grid.rows.items():
        folded = [cell.casefold() for cell in row]
        if _places(folded, _VALUE_HEADINGS) and _places(folded, _KIND_HEADINGS):
            header, previous_kind = folded, ""
            value_place = _places(header, _VALUE_HEADINGS)[0]
            kind_place = _places(header, _KIND_HEADINGS)[0]
            kept = [
                place
                for place, name in enumerate(header)
                if place not in (value_place, kind_place) and name not in _REPORT_HEADINGS
            ]
        elif header:
            # R prints, and writes, row numbers without a heading.
            row = row[-len(header) :] + ("",) * (len(header) - len(row))
            kind = _KINDS.get(row[kind_place].casefold().replace(" order", ""))
            if not kind or ("section" in header and row[header.index("section")] != "index"):
                continue
            if kind != previous_kind:
                # The new header is on no line of the file, so it gets a number that none has.
                rows.append((-line, [kind, *(header[place] for place in kept)]))
            previous_kind = kind
            rows.append((line, [row[value_place], *(row[place] for place in kept)]))
    return Grid.of(grid.source, rows)


def _places(header: Sequence[str], headings: Sequence[str]) -> list[int]:
    return [header.index(heading) for heading in headings if heading in header]


def from_turned(grid: Grid) -> Grid:
    """A table with a row per index and a column per variable. Messages name the column."""
    widest = max(map(len, grid.rows.values()), default=0)
    rows = [row for row in grid.rows.values() if len(row) >= max(2, widest - 1)]
    if len(rows) > _MOST_TURNED_ROWS:
        rows = []
    if grid.spaced:  # spaces cannot mark the empty cell in the corner
        rows = [("",) * (widest - len(row)) + row for row in rows]
    turned = Grid.of(grid.source, enumerate(zip_longest(*rows, fillvalue=""), 1))
    return Grid(grid.source, turned.rows, unit="column")


def from_bare_list(grid: Grid) -> Grid:
    """A list of subsets, each with its share, under no header or a vague one."""
    rows = [(line, row) for line, row in grid.rows.items() if not is_comment(row)]
    start = next((i for i, (_, row) in enumerate(rows) if cells.is_number(row[-1])), len(rows))
    headings = {cell.casefold() for _, row in rows[:start] for cell in row[1:]}
    is_vague = not headings or headings & _VAGUE_HEADINGS
    if not is_vague or any(len(row) < 2 or cells.is_number(row[-2]) for _, row in rows[start:]):
        return Grid.of(grid.source, [])
    joiner = " " if grid.spaced else ","
    body = [(line, (joiner.join(filter(None, row[:-1])), row[-1])) for line, row in rows[start:]]
    return Grid.of(grid.source, [(0, ("subset", "share")), *body])
