"""A document as text, for a terminal. It has no pictures, and long tables are shortened."""

import io
import sys
from collections.abc import Iterator
from itertools import pairwise, zip_longest

from rich.box import Box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from rfcdesign.core.errors import visible
from rfcdesign.reports.document import Document, Listing, Remarks, Table, filled

_GAP = 2  # between columns
_NARROWEST_WORDS = 17  # a column of words is folded down to this width
_LONGEST_BAR = 20
# A plain rule under the header, since Windows code pages have no box-drawing characters.
_RULED = Box("    \n" * 2 + " -- \n" + "    \n" * 5, ascii=True)
_STYLES = {"pass": "blue", "fail": "bold red", "inconclusive": "yellow", "plain": ""}


def show(document: Document) -> None:
    """Print to standard output."""
    _print(document, Console(file=sys.stdout, force_jupyter=False))


def as_text(document: Document, width: int = 80) -> str:
    """What `show` prints, without colours."""
    file = io.StringIO()
    _print(document, Console(file=file, width=width, color_system=None, force_jupyter=False))
    return "\n".join(line.rstrip() for line in file.getvalue().splitlines())


def _plain(words: str, style: str = "") -> Text:
    return Text(visible(words), style)


def _print(document: Document, console: Console) -> None:
    console.print(_plain(document.title, f"bold {_STYLES[document.tone]}"))
    for sentence in document.answer:
        console.print(_plain(sentence))
    for block in filled(document.body):
        if isinstance(block, Table):
            _print_table(block.shortened(), console)
        elif isinstance(block, Remarks):
            _print_remarks(block, console)
        elif isinstance(block, Listing):
            console.print("", _plain(block.title, "bold"), sep="\n")
            console.print(*map(_plain, block.lines), sep="\n", soft_wrap=True)
    if document.hint:
        console.print("", _plain(document.hint, "dim"), sep="\n")


def _print_remarks(remarks: Remarks, console: Console) -> None:
    console.print("", _plain(remarks.title, "bold"), sep="\n")
    for sentence in remarks.sentences:
        # The line is not broken, since it may hold a command to copy.
        console.print(_plain(f"- {sentence}"), soft_wrap=True)


def _print_table(table: Table, console: Console) -> None:
    for part in _groups(table) if table.grouped else [table]:
        _print_grid(part, console)
    if table.footnote:
        console.print(_plain(table.footnote, "dim"))


def _groups(table: Table) -> Iterator[Table]:
    """A table for each group of rows, since a column of the groups' names would be too wide."""
    starts = [number for number, row in enumerate(table.rows) if row[0]]
    for start, end in pairwise([*starts, len(table.rows)]):
        rows = [row[1:] for row in table.rows[start:end]]
        yield Table(table.rows[start][0], table.header[1:], rows)


def _print_grid(table: Table, console: Console) -> None:
    widths = _column_widths(table, console.width)
    grid = Grid(box=_RULED, show_edge=False, padding=(0, 0, 0, 1), pad_edge=False)
    for column, (heading, width) in enumerate(zip(table.header, widths, strict=True)):
        grid.add_column(_plain(heading), width=width, overflow="fold")
        if table.aligns_right(column):
            grid.columns[column].justify = "right"
    grid.width = _table_width(widths)
    bar_room = min(console.width - grid.width - _GAP, _LONGEST_BAR)
    bars = ["#" * round(bar_room * length) if length > 0 else "" for length in table.bars]
    if any(bars):
        grid.add_column(width=bar_room, style=_STYLES["pass"])
        grid.width += _GAP + bar_room
    for row, bar in zip_longest(table.all_rows, bars):
        cells = [
            _plain(cell, _STYLES[cell] if heading == "verdict" else "")
            for heading, cell in zip(table.header, row, strict=True)
        ]
        grid.add_row(*cells, *filter(None, [bar]))

    console.print("", _plain(table.title, "bold"), sep="\n")
    terminal_width = console.width
    console.width = max(terminal_width, grid.width)
    console.print(grid)
    console.width = terminal_width


def _column_widths(table: Table, room: int) -> list[int]:
    """Words fold to fit. Numbers never do: the table grows past a terminal that is too narrow."""
    columns = zip(table.header, *table.all_rows, strict=True)
    widths = [max(cell_len(visible(cell)) for cell in column) for column in columns]
    worded = [column for column in range(len(widths)) if not table.holds_numbers(column)]
    for _ in range(_table_width(widths) - room):
        widest = max(worded, key=widths.__getitem__)
        if widths[widest] <= _NARROWEST_WORDS:
            break
        widths[widest] -= 1
    return widths


def _table_width(widths: list[int]) -> int:
    return sum(widths) + _GAP * (len(widths) - 1)
