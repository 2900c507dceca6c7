"""A study's results in the terminal."""

import sys
from functools import partial

from rich.console import Console
from rich.text import Text

from rfcdesign.reports.terminal import captured, print_remarks, print_table
from rfcdesign.reports.text import counted
from rfcdesign.studies.results import text_tables
from rfcdesign.studies.results.text_tables import Printable

_MOST_TABLES = 40


def show(results: Printable) -> None:
    _print(results, Console(file=sys.stdout, force_jupyter=False))


def as_text(results: Printable) -> str:
    return captured(partial(_print, results), 100)


def _print(results: Printable, console: Console) -> None:
    console.print(Text(f"{counted(len(results), 'run')}. {text_tables.legend(results)}"))
    tables = list(text_tables.problem_tables(results))
    for table in tables[:_MOST_TABLES]:
        print_table(table, console)
    if (scores := text_tables.default_scores(results.runs)) and len(scores.table) > 1:
        print_table(text_tables.ranking_table(scores), console)
    notes = list(results.notes)
    if len(tables) > _MOST_TABLES:
        notes.append(f"These are {_MOST_TABLES} of {len(tables):,} problems; the tables have all.")
    print_remarks((), notes, console)
