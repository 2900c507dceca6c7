"""A report in the terminal."""

import io
import sys
from collections.abc import Callable, Sequence
from functools import partial

from rich.box import Box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from rfcdesign.core.errors import visible
from rfcdesign.reports import text
from rfcdesign.reports.tables import TextTable, overview_tables, tables
from rfcdesign.sensitivity.report import MultiReport, Report

_MOST_ROWS = 40
_LEAST_LABEL = 17  # columns left to a row's name before the table outgrows the terminal
# A plain rule under the header: Windows code pages have no box-drawing characters.
_RULED = Box("    \n" * 2 + " -- \n" + "    \n" * 5, ascii=True)
_STYLES = {"pass": "blue", "fail": "bold red", "inconclusive": "yellow"}


def show(report: Report | MultiReport) -> None:
    """Print the verdict, the tables and the notes to standard output."""
    _print(report, Console(file=sys.stdout, force_jupyter=False))


def as_text(report: Report | MultiReport) -> str:
    """What `show` prints, for 80 columns and without colours."""
    return captured(partial(_print, report), 80)


def captured(printer: Callable[[Console], None], width: int) -> str:
    """What `printer` prints, without colours."""
    file = io.StringIO()
    printer(Console(file=file, width=width, color_system=None, force_jupyter=False))
    return "\n".join(line.rstrip() for line in file.getvalue().splitlines())


def _print(report: Report | MultiReport, console: Console) -> None:
    if isinstance(report, Report):
        _print_outcome(report, console)
        print_remarks(report.unchecked, report.notes, console)
        return
    heading, lines = text.overview(report)
    console.print(
        Text(heading, f"bold {_STYLES.get(report.verdict or '', '')}"), *map(Text, lines), sep="\n"
    )
    for table in overview_tables(report, _MOST_ROWS):
        print_table(table, console)
    unchecked = text.common(own.unchecked for own in report.reports.values())
    notes = text.common(own.notes for own in report.reports.values())
    print_remarks(unchecked, notes, console)
    for name, own in report.reports.items():
        console.print(Text(f"\n=== {visible(name)} ===", "bold"))
        _print_outcome(own, console)
        print_remarks(
            [sentence for sentence in own.unchecked if sentence not in unchecked],
            [sentence for sentence in own.notes if sentence not in notes],
            console,
        )


def _print_outcome(report: Report, console: Console) -> None:
    outcome, reason = text.headline(report)
    style = f"bold {_STYLES.get(report.verdict or '', '')}"
    console.print(Text.assemble((outcome, style), ". ", reason))
    for line in text.summary(report):
        console.print(Text(line))
    for table in tables(report, _MOST_ROWS):
        print_table(table, console)


def print_remarks(unchecked: Sequence[str], notes: Sequence[str], console: Console) -> None:
    for title, sentences in (("Not checked", unchecked), ("Notes", notes)):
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
