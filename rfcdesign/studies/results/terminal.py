"""A study's results in the terminal."""

import io
import math
import sys
from typing import Any, Protocol

import pandas as pd
from rich.console import Console
from rich.text import Text

from rfcdesign.core.errors import visible
from rfcdesign.reports.tables import TextTable
from rfcdesign.reports.terminal import print_table
from rfcdesign.reports.text import counted
from rfcdesign.studies.objectives.cases import sweep_label

_PROBLEM = ["problem", "dimension", "parameter", "value"]
_MOST_TABLES = 40


class Printable(Protocol):
    """What the printout needs of a study's results."""

    runs: pd.DataFrame
    targets: tuple[float, ...]
    unit: Any
    notes: tuple[str, ...]

    @property
    def summary(self) -> pd.DataFrame: ...
    def __len__(self) -> int: ...


def show(results: Printable) -> None:
    _print(results, Console(file=sys.stdout, force_jupyter=False))


def as_text(results: Printable) -> str:
    file = io.StringIO()
    _print(results, Console(file=file, width=100, color_system=None, force_jupyter=False))
    return "\n".join(line.rstrip() for line in file.getvalue().splitlines())


def _print(results: Printable, console: Console) -> None:
    heading = f"{counted(len(results), 'run')}."
    if results.targets:
        heading += (
            f" Success and expected running time (ERT) are for the last target, "
            f"{results.targets[-1]:g}{' sd' if results.unit == 'sd' else ''} above the optimum, "
            "with 95% intervals. Reached: the share of all targets."
        )
    console.print(Text(heading))
    table = results.summary if results.targets else results.runs
    problems = list(table.groupby(_PROBLEM, sort=False, dropna=False))
    for (name, dimension, parameter, value), rows in problems[:_MOST_TABLES]:
        title = f"{name}, dimension {dimension}"
        if parameter:
            title += f", {sweep_label(parameter, value)}"
        groups = rows.groupby("optimiser", sort=False)
        if results.targets:
            title += "" if rows["certified"].all() else " (optimum not certified)"
            header = ["optimiser", "reached", "solved", "success", "ERT"]
            cells = [[visible(optimiser), *_to_targets(own)] for optimiser, own in groups]
        else:
            header = ["optimiser", "runs", "median best"]
            cells = [[visible(optimiser), *_at_budget(own)] for optimiser, own in groups]
        print_table(TextTable(visible(title), header, cells), console)
    notes = list(results.notes)
    if len(problems) > _MOST_TABLES:
        notes.append(
            f"These are {_MOST_TABLES} of {len(problems):,} problems; the tables have all."
        )
    if notes:
        console.print(Text("\nNotes", "bold"))
    for note in notes:
        console.print(Text(f"- {visible(note)}"), soft_wrap=True)


def _to_targets(rows: Any) -> list[str]:
    last = rows.iloc[-1]
    return [
        f"{rows['success'].mean():.0%}",
        f"{last.successes}/{last.runs}",
        f"{last.success:.0%} [{last.success_low:.0%}, {last.success_high:.0%}]",
        f"{_count(last.ert)} [{_count(last.ert_low)}, {_count(last.ert_high)}]",
    ]


def _at_budget(rows: Any) -> list[str]:
    return [str(len(rows)), f"{rows['best'].fillna(math.inf).median():.6g}"]


def _count(value: float) -> str:
    """To three significant digits."""
    return f"{float(f'{value:.3g}'):,.0f}" if value < 1e7 else f"{value:.2e}".replace("e+0", "e")
