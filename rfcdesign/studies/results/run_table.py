"""From a study's stored records to its runs, and to the tidy table of them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import pandas as pd

from rfcdesign.studies.objectives.recorder import Trace
from rfcdesign.studies.storage.folder import Record

LABELS = ["problem", "dimension", "parameter", "value", "instance"]
RUN = [*LABELS, "optimiser", "repeat"]
_OUTCOME = ["seed", "status", "error", "budget", "evaluations", "best", "optimum", "certified"]
_TARGET = ["target", "unit", "success", "first_hit", "cost"]
_ROUNDING = 1e-3  # of the least target: a run must undercut an optimum by more to refute it


@dataclass(frozen=True)
class Goal:
    """What a problem's targets are measured from."""

    optimum: float
    certified: bool
    beaten: bool  # a run went below the optimum that was known beforehand


@dataclass(frozen=True)
class Run:
    problem: Record
    optimiser: str
    repeat: int
    record: Record
    goal: Goal

    @property
    def labels(self) -> tuple[Any, ...]:
        return *(self.problem[key] for key in LABELS), self.optimiser, self.repeat

    @property
    def trace(self) -> Trace:
        return Trace(*self.record["trace"])

    @property
    def spent(self) -> int:
        """The evaluations charged to the run. One that failed is charged its whole budget."""
        return int(self.record["evaluations"] if self.ok else self.problem["budget"])

    @property
    def ok(self) -> bool:
        return bool(self.record["status"] == "ok")


def stored_runs(manifest: Record, records: dict[str, Record]) -> Iterator[Run]:
    """The finished runs, by problem, then optimiser, then repeat."""
    settings, keys = manifest["settings"], iter(manifest["runs"])
    slots = list(product(manifest["optimisers"], range(1, settings["repeats"] + 1)))
    for problem in manifest["problems"]:
        found = [(*slot, records.get(next(keys))) for slot in slots]
        done = [
            (optimiser["name"], repeat, record) for optimiser, repeat, record in found if record
        ]
        best = min((Trace(*record["trace"]).best() for *_, record in done), default=math.inf)
        goal = _goal(problem, best, settings["targets"])
        yield from (Run(problem, *run, goal) for run in done)


def is_certified(problem: Record, distance: float) -> bool:
    """Whether the optimum is known well enough for a target that lies `distance` above it."""
    return bool(problem["certified"] and problem["optimum"] - problem["lower_bound"] <= distance)


def is_refuted(problem: Record, best: float, targets: Sequence[float]) -> bool:
    """Whether a run's `best` value lies below what was taken for the problem's lower bound."""
    bound, least = problem["lower_bound"], min(targets, default=0.0) * problem["scale"]
    return bound is not None and bool(best < bound - _ROUNDING * least)


def _goal(problem: Record, best: float, targets: Sequence[float]) -> Goal:
    known = problem["optimum"]
    if known is None:
        return Goal(best if targets and best < math.inf else math.nan, False, False)
    least = min(targets, default=0.0) * problem["scale"]
    beaten = best < known - _ROUNDING * least
    if is_certified(problem, least) and not is_refuted(problem, best, targets):
        return Goal(known, True, False)
    return Goal(min(known, best), False, beaten)


def tidy_table(runs: Sequence[Run], targets: Sequence[float], unit: str) -> pd.DataFrame:
    """One row per run and target, or per run if there are no targets."""
    rows = []
    for run in runs:
        record, trace, goal = run.record, run.trace, run.goal
        best = trace.values[-1] if trace.values else math.nan
        outcome = record["seed"], record["status"], record["error"], run.problem["budget"]
        shared = *run.labels, *outcome, record["evaluations"], best, goal.optimum, goal.certified
        for target in targets:
            hit = trace.first_hit(goal.optimum + target * run.problem["scale"])
            rows.append((*shared, target, unit, hit is not None, hit, hit or run.spent))
        if not targets:
            rows.append((*shared, math.nan, "", None, None, run.spent))
    return typed(pd.DataFrame(rows, columns=[*RUN, *_OUTCOME, *_TARGET]))


def typed(table: pd.DataFrame) -> pd.DataFrame:
    """The table with counts as whole numbers, also where some are missing."""
    if table["value"].isna().all():
        table = table.assign(value=math.nan)
    success = "boolean" if table["success"].isna().any() else bool
    return table.astype({"evaluations": "Int64", "first_hit": "Int64", "success": success})
