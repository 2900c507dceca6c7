"""The tables of a study's results."""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from rfcdesign.core.errors import RfcError
from rfcdesign.reports.document import Table
from rfcdesign.reports.text import UNRESOLVED, counted
from rfcdesign.studies.results.ranking import Scores
from rfcdesign.studies.results.run_table import (
    LABELS,
    distance_text,
    headline_target,
    problem_title,
)

if TYPE_CHECKING:
    from rfcdesign.studies.results.results import Results

LEVEL = 0.05  # of the paired tests

_BRIEF_PROBLEMS = 8  # in a terminal or a notebook


def summary_table(results: "Results") -> Table:
    """A group of rows for each problem, with a row for each optimiser."""
    cells: Callable[[Any], list[str]]
    if results.targets and len(results):
        target = headline_target(results.runs)
        source, cells = results.summary, partial(_to_targets, target=target)
        header = ["reached", "solved", "success", "ERT"]
        distance = distance_text(f"{target:g}", results.unit)
        caption = (
            f"Success and expected running time (ERT) are for the target {distance}, "
            "with 95% intervals. Reached: the share of all targets."
        )
    else:
        any_certified = results.runs["certified"].any()
        source, cells = results.runs, partial(_at_budget, with_distance=any_certified)
        header = ["runs", "median best"]
        caption = "The median of the runs' best values at the end of the budget."
        if any_certified:
            header.append("above the optimum")
            caption += " That of their distances above the optimum is in the function's units too."
    any_failed = (results.runs["status"] != "ok").any()
    if any_failed:
        header.append("failed")

    groups = []
    for labels, problem in source.groupby(LABELS[:-1], sort=False, dropna=False):
        title = problem_title(*labels)
        if results.targets and not problem["certified"].all():
            title += " (optimum not certified)"
        group = []
        for optimiser, rows in problem.groupby("optimiser", sort=False):
            failed = rows["failed"].max() if results.targets else sum(rows["status"] != "ok")
            group.append(["", str(optimiser), *cells(rows), *([str(failed)] if any_failed else [])])
        group[0][0] = title
        groups.append(group)
    return Table(
        "Summary",
        ["problem", "optimiser", *header],
        [row for group in groups for row in group],
        caption,
        grouped=True,
        brief_rows=sum(map(len, groups[:_BRIEF_PROBLEMS])),
    )


def default_scores(runs: pd.DataFrame) -> Scores | None:
    """None if there is nothing to compare."""
    working = runs["optimiser"][runs["status"] == "ok"]
    try:
        return Scores(runs, None, None) if working.nunique() > 1 else None
    except RfcError:
        return None


def ranking_table(scores: Scores) -> Table:
    ranking, rows = scores.ranking(), []
    for row in ranking.itertuples():
        if row.blocks:
            rank = f"{row.mean_rank:.2f} [{row.mean_rank_low:.2f}, {row.mean_rank_high:.2f}]"
            rows.append([str(row.optimiser), str(row.place), rank, f"{row.area:.3f}"])
        else:
            rows.append([str(row.optimiser), "none", "every run failed", ""])
    header = ["optimiser", "place", "mean rank", "area"]
    measure = "the area under the share of targets reached against the logarithm of the evaluations"
    if scores.by == "best":
        header, rows = header[:-1], [row[:-1] for row in rows]
        measure = "the best value found"
    if ranking["failed"].any():
        header.append("failed runs")
        rows = [[*row, str(failed)] for row, failed in zip(rows, ranking["failed"], strict=True)]
    caption = f"Mean ranks over {_blocks(scores)}, with 95% intervals, by {measure}."
    return Table("Ranking", header, rows, caption, brief_rows=len(rows))


def tests_table(scores: Scores) -> Table:
    rows = [
        [
            f"{row.first} against {row.second}",
            f"{row.wins}/{row.ties}/{row.losses}",
            f"{row.effect:.2f}",
            f"{row.p:.2g}",
            f"{row.p_holm:.2g}{' *' if row.p_holm < LEVEL else ''}",
        ]
        for row in scores.tests().itertuples()
    ]
    test = "Wilcoxon signed-rank" if scores.by == "area" else "sign"
    caption = (
        f"Two-sided {test} tests over {_blocks(scores)}, with Holm's correction for "
        f"{counted(len(rows), 'pair')}; * marks a corrected p below {LEVEL}. The effect is the "
        "rank-biserial correlation: 1 if the first is better wherever the two differ."
    )
    header = ["pair", "won/tied/lost", "effect", "p", "Holm"]
    # The first rows hold the winner against each of the others.
    return Table("Paired tests", header, rows, caption, brief_rows=len(scores.table.columns) - 1)


def _blocks(scores: Scores) -> str:
    return counted(len(scores.table), scores.over.removesuffix("s"))


def _to_targets(rows: Any, target: float) -> list[str]:
    last = rows[rows["target"] == target].iloc[0]
    return [
        f"{rows['success'].mean():.0%}",
        f"{last.successes}/{last.runs}",
        f"{last.success:.0%} [{last.success_low:.0%}, {last.success_high:.0%}]",
        f"{_count(last.ert)} [{_count(last.ert_low)} to {_count(last.ert_high)}]",
    ]


def _at_budget(rows: Any, with_distance: bool) -> list[str]:
    best = rows["best"].fillna(math.inf)
    cells = [str(len(rows)), f"{best.median():.6g}"]
    if with_distance:
        distance = (best - rows["optimum"]).clip(lower=0).median()
        cells.append(f"{distance:.3g}" if rows["certified"].all() else UNRESOLVED)
    return cells


def _count(value: float) -> str:
    """To three significant digits."""
    return f"{float(f'{value:.3g}'):,.0f}" if value < 1e7 else f"{value:.2e}".replace("e+0", "e")
