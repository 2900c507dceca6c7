"""A study's results as tables of text, for the terminal, the page, LaTeX and Markdown."""

import math
from collections.abc import Iterator
from typing import Any, Protocol

import pandas as pd

from rfcdesign.core.errors import RfcError, visible
from rfcdesign.reports.tables import TextTable
from rfcdesign.reports.text import counted
from rfcdesign.studies.objectives.cases import sweep_label
from rfcdesign.studies.results.ranking import Scores
from rfcdesign.studies.results.run_table import LABELS


class Printable(Protocol):
    """What the tables need of a study's results."""

    runs: pd.DataFrame
    targets: tuple[float, ...]
    unit: Any
    notes: tuple[str, ...]

    @property
    def summary(self) -> pd.DataFrame: ...
    def __len__(self) -> int: ...


def legend(results: Printable) -> str:
    """What the columns of the problems' tables mean."""
    if not results.targets:
        return "The median of the runs' best values at the end of the budget."
    return (
        f"Success and expected running time (ERT) are for the last target, "
        f"{results.targets[-1]:g}{' sd' if results.unit == 'sd' else ''} above the optimum, "
        "with 95% intervals. Reached: the share of all targets."
    )


def problem_tables(results: Printable) -> Iterator[TextTable]:
    """One for each problem, with a row for each optimiser."""
    any_failed = (results.runs["status"] != "ok").any()
    table = results.summary if results.targets else results.runs
    for (name, dimension, parameter, value), rows in table.groupby(
        LABELS[:-1], sort=False, dropna=False
    ):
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
        if any_failed:
            header.append("failed")
            for row, (_, group) in zip(cells, groups, strict=True):
                failed = group["failed"].max() if results.targets else sum(group["status"] != "ok")
                row.append(str(failed))
        yield TextTable(visible(title), header, cells)


def default_scores(runs: pd.DataFrame) -> Scores | None:
    """None if there is nothing to compare."""
    working = runs["optimiser"][runs["status"] == "ok"]
    try:
        return Scores(runs, None, None) if working.nunique() > 1 else None
    except RfcError:
        return None


def ranking_table(scores: Scores) -> TextTable:
    by_area = scores.by == "area"
    ranking = scores.ranking()
    rows = [
        [
            visible(row.optimiser),
            str(row.place),
            f"{row.mean_rank:.2f} [{row.mean_rank_low:.2f}, {row.mean_rank_high:.2f}]",
            *[f"{row.area:.3f}"] * by_area,
        ]
        if row.blocks
        else [visible(row.optimiser), "none", "every run failed", *[""] * by_area]
        for row in ranking.itertuples()
    ]
    measure = (
        "the area under the share of targets reached against the logarithm of the evaluations"
        if by_area
        else "the best value found"
    )
    caption = f"Mean ranks over {_blocks(scores)}, with 95% intervals, by {measure}."
    header = ["optimiser", "place", "mean rank", *["area"] * by_area]
    if ranking["failed"].any():
        header.append("failed runs")
        rows = [[*row, str(failed)] for row, failed in zip(rows, ranking["failed"], strict=True)]
    return TextTable("Ranking", header, rows, caption)


def tests_table(scores: Scores) -> TextTable:
    rows = [
        [
            visible(f"{row.first} against {row.second}"),
            f"{row.wins}/{row.ties}/{row.losses}",
            f"{row.effect:.2f}",
            f"{row.p:.2g}",
            f"{row.p_holm:.2g}{' *' if row.p_holm < 0.05 else ''}",
        ]
        for row in scores.tests().itertuples()
    ]
    test = "Wilcoxon signed-rank" if scores.by == "area" else "sign"
    caption = (
        f"Two-sided {test} tests over {_blocks(scores)}, with Holm's correction for "
        f"{counted(len(rows), 'pair')}; * marks a corrected p below 0.05. The effect is the "
        "rank-biserial correlation: 1 if the first is better wherever the two differ."
    )
    return TextTable(
        "Paired tests", ["pair", "won/tied/lost", "effect", "p", "Holm"], rows, caption
    )


def report_tables(results: Printable) -> list[TextTable]:
    """The ranking, the paired tests, and all problems in one table."""
    own = list(problem_tables(results))
    rows = [
        ["" if place else table.title, *row]
        for table in own
        for place, row in enumerate(table.rows)
    ]
    header = ["problem", *(own[0].header if own else ())]
    scores = default_scores(results.runs)
    comparisons = [ranking_table(scores), tests_table(scores)] if scores else []
    return [*comparisons, TextTable("Summary", header, rows, legend(results))]


def _blocks(scores: Scores) -> str:
    return counted(len(scores.table), scores.over.removesuffix("s"))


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
