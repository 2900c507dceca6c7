"""A report in the terminal."""

import io
import sys

from rich.box import Box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from rfcdesign.core.errors import visible
from rfcdesign.reports import text
from rfcdesign.reports.tables import TextTable, tables
from rfcdesign.sensitivity.report import Report

_MOST_ROWS = 40
_LEAST_LABEL = 17  # columns left to a row's name before the table outgrows the terminal
# A plain rule under the header: Windows code pages have no box-drawing characters.
_RULED = Box("    \n" * 2 + " -- \n" + "    \n" * 5, ascii=True)
_STYLES = {"pass": "blue", "fail": "bold red", "inconclusive": "yellow"}


def show(report: Report) -> None:
    """Print the verdict, the tables and the notes to standard output."""
    _print(report, Console(file=sys.stdout, force_jupyter=False))


def as_text(report: Report) -> str:
    """What `show` prints, for 80 columns and without colours."""
    file = io.StringIO()
    _print(report, Console(file=file, width=80, color_system=None, force_jupyter=False))
    return "\n".join(line.rstrip() for line in file.getvalue().splitlines())


def _print(report: Report, console: Console) -> None:
    outcome, reason = text.headline(report)
    style = f"bold {_STYLES.get(report.verdict or '', '')}"
    console.print(Text.assemble((outcome, style), ". ", reason))
    for line in text.summary(report):
        console.print(Text(line))
    for table in tables(report, _MOST_ROWS):
        print_table(table, console)
    for title, sentences in (("Not checked", report.unchecked), ("Notes", report.notes)):
        if sentences:
            console.print(Text(f"\n{title}", "bold"))
        for sentence in sentences:  # unbroken, since one may hold a command to copy
            console.print(Text(f"- {visible(sentence)}"), soft_wrap=True)


def print_table(table: TextTable, console: Console) -> None:
    """Long names fold. Numbers never do: the table grows past a terminal that is too narrow."""
    widths = [max(map(cell_len, column)) for column in zip(table.header, *table.rows, strict=True)]
    numbers = sum(width + 2 for width in widths[1:])
    widths[0] = min(widths[0], max(console.width - numbers, _LEAST_LABEL))
    grid = Grid(box=_RULED, show_edge=False, padding=(0, 0, 0, 1), width=widths[0] + numbers)
    grid.pad_edge = False
    for heading, width in zip(table.header, widths, strict=True):
        grid.add_column(Text(heading), width=width, overflow="fold")
    for row in table.rows:
        cells = zip(table.header, row, strict=True)
        grid.add_row(*(Text(c, _STYLES[c] if h == "verdict" else "") for h, c in cells))
    console.print(Text(f"\n{table.title}", "bold"))
    narrow, console.width = console.width, max(console.width, widths[0] + numbers)
    console.print(grid)
    console.width = narrow
    if table.caption:
        console.print(Text(table.caption, "dim"))
