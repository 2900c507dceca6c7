"""Success rates and running times with 95% intervals, from the table of runs."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats, Ints

GROUP = ["problem", "dimension", "parameter", "value", "optimiser", "target"]
_FIGURES = [
    f"{name}{end}" for name in ("success", "ert", "median") for end in ("", "_low", "_high")
]
_COLUMNS = [*GROUP, "unit", "certified", "runs", "successes", *_FIGURES, "failed"]
_TAIL = 0.025
_DRAWS = 2000
_DRAWN_AT_ONCE = 2**21


def summary(runs: pd.DataFrame) -> pd.DataFrame:
    """One row per problem, optimiser and target, pooled over instances and repeats."""
    rows = []
    for labels, group in runs[runs["target"].notna()].groupby(GROUP, sort=False, dropna=False):
        hit = group["success"].to_numpy(bool)
        instances = pd.factorize(group["instance"])[0]
        cost = group["cost"].to_numpy(float)
        rows.append(
            (
                *labels,
                group["unit"].iloc[0],
                bool(group["certified"].all()),
                len(hit),
                int(hit.sum()),
                *success_rate(hit, instances),
                *expected_running_time(cost, hit, instances, float(group["budget"].max())),
                *median_running_time(np.where(hit, cost, math.inf), instances),
                int((group["status"] != "ok").sum()),
            )
        )
    return pd.DataFrame(rows, columns=_COLUMNS)


def _run_weight(scores: Any, instances: Ints) -> float:
    """The effective sample size per run for the mean score, given that instances differ.

    The inverse of the design effect, reduced for few instances (Korn and Graubard, 1998).
    It is never less than if each instance had been run once.
    """
    runs, count = len(scores), int(instances.max()) + 1
    if count in (1, runs):
        return 1.0
    centred = scores - np.mean(scores)
    between = np.sum(np.bincount(instances, centred) ** 2) * count / (count - 1)
    if not np.any(centred):  # nothing shows whether repeats agree by chance or by instance
        return count / runs
    few = (special.ndtri(_TAIL) / special.stdtrit(count - 1, _TAIL)) ** 2
    return float(max(few / max(between / np.sum(centred**2), 1.0), count / runs))


def success_rate(hit: Any, instances: Ints) -> tuple[float, float, float]:
    """With Clopper and Pearson's interval."""
    weight = _run_weight(hit, instances)
    wins, losses = weight * hit.sum(), weight * (~hit).sum()
    low = special.betaincinv(wins, losses + 1, _TAIL) if wins else 0.0
    high = special.betaincinv(wins + 1, losses, 1 - _TAIL) if losses else 1.0
    return float(hit.mean()), float(low), float(high)


def expected_running_time(
    cost: Floats, hit: Any, instances: Ints, budget: float
) -> tuple[float, float, float]:
    """The evaluations of all runs per success, with a Bayesian bootstrap's interval.

    Each limit allows for one run that was not seen: a success at no cost, or a failure at the
    full budget. A plain bootstrap knows nothing of failures that happened not to occur.
    """
    value = float(cost.sum() / hit.sum()) if hit.any() else math.inf
    weight = _run_weight(cost - value * hit if hit.any() else hit, instances)
    rng = streams.generator(0, "running time")
    totals = np.zeros((_DRAWS, 2))
    columns = np.column_stack([cost, hit])
    for part in np.array_split(columns, 1 + len(cost) * _DRAWS // _DRAWN_AT_ONCE):
        totals += np.einsum("dr,rc->dc", rng.standard_gamma(weight, (_DRAWS, len(part))), part)
    (spent, wins), unseen = totals.T, rng.standard_exponential(_DRAWS)
    low = max(float(np.quantile(spent / (wins + unseen), _TAIL)), 1.0)
    if not hit.any():
        return value, low, math.inf
    with np.errstate(divide="ignore", over="ignore"):
        high = np.quantile((spent + unseen * budget) / wins, 1 - _TAIL, method="higher")
    return value, min(low, value), max(float(high), value)


def median_running_time(times: Floats, instances: Ints) -> tuple[float, float, float]:
    """The evaluations by which half the runs had succeeded, between two order statistics."""
    rising = np.sort(times)
    runs = len(rising)
    median = rising[(runs - 1) // 2]
    weight = _run_weight(times <= median if median < math.inf else times < median, instances)
    ranks = np.arange(1, runs + 1)
    # The chance that the run of each rank lies above the true median.
    above = special.betainc(weight * (runs - ranks) + 1, weight * ranks, 0.5)
    rank = int(np.sum(above <= _TAIL))
    low, high = (rising[rank - 1], rising[-rank]) if rank else (1.0, math.inf)
    return float(median), float(low), float(high)
