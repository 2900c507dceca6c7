"""The tidy table of a study's runs."""

import math
from collections.abc import Sequence

import pandas as pd

from rfcdesign.studies.objectives.cases import sweep_label
from rfcdesign.studies.storage.runs import Run

LABELS = ["problem", "dimension", "parameter", "value", "instance"]
RUN = [*LABELS, "optimiser", "repeat"]
_OUTCOME = ["seed", "status", "error", "budget", "evaluations", "best", "optimum", "certified"]
_TARGET = ["target", "unit", "success", "first_hit", "cost"]
_FOR_RANKING = ["violation", "sd"]


def tidy_table(runs: Sequence[Run], targets: Sequence[float], unit: str) -> pd.DataFrame:
    """One row per run and target, or per run if there are no targets."""
    rows = []
    for run in runs:
        problem, record, goal = run.slot.problem, run.record, run.goal
        trace = record.improvements
        best = trace.best() if trace.best() < math.inf else math.nan
        outcome = record.seed, record.status, record.error, problem.budget, record.evaluations
        shared = *run.slot.labels, *outcome, best, goal.optimum, goal.certified
        last = 0.0 if best < math.inf else record.violation, run.sd
        for target in targets:
            hit = trace.first_hit(problem.goal_score(goal.optimum, target))
            rows.append((*shared, target, unit, hit is not None, hit, hit or run.spent, *last))
        if not targets:
            rows.append((*shared, math.nan, "", None, None, run.spent, *last))
    columns = [*RUN, *_OUTCOME, *_TARGET, *_FOR_RANKING]
    return set_column_types(pd.DataFrame(rows, columns=columns).astype({"violation": float}))


def problem_title(name: str, dimension: int, parameter: str, value: float | str) -> str:
    title = f"{name}, dimension {dimension}"
    return f"{title}, {sweep_label(parameter, value)}" if parameter else title


def headline_target(runs: pd.DataFrame) -> float:
    """The target that a report is about: the last that any run reached, or else the last."""
    reached = runs["target"][runs["success"].astype(bool)]
    return float((reached if len(reached) else runs["target"]).min())


def distance_text(distance: str, unit: str) -> str:
    """A target, or a span of them, with its unit."""
    suffixes = {"sd": " sd", "depth": " of the depth", "absolute": ""}
    return f"{distance}{suffixes[unit]} above the optimum"


def set_column_types(table: pd.DataFrame) -> pd.DataFrame:
    """The table with counts as whole numbers, also where some are missing."""
    if table["value"].isna().all():
        table = table.assign(value=math.nan)
    success = "boolean" if table["success"].isna().any() else bool
    return table.astype({"evaluations": "Int64", "first_hit": "Int64", "success": success})
