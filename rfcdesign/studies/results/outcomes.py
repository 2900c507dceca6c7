"""Each run's best values, on the scales on which different problems can be compared."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from rfcdesign.core.arrays import Floats
from rfcdesign.studies.results.ranking import SAME_VALUE
from rfcdesign.studies.results.run_table import RUN
from rfcdesign.studies.storage.runs import Run

_OF_PROBLEM = ["budget", "mean", "slope", "kurtosis"]


def outcome_table(runs: Sequence[Run]) -> pd.DataFrame:
    """One row per run, with its trace and what is known of its problem."""
    rows = []
    for run in runs:
        trace, goal = run.record.improvements, run.goal
        features = [getattr(run.slot.problem, name) for name in _OF_PROBLEM]
        outcome = trace, trace.best(), goal.optimum, goal.certified, run.sd
        rows.append((*run.slot.labels, *outcome, *features))
    columns = [*RUN, "trace", "best", "optimum", "certified", "sd", *_OF_PROBLEM]
    table = pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(_OF_PROBLEM, float))
    return table.assign(depth=(table["mean"] - table["optimum"]) / table["sd"])


@dataclass(frozen=True)
class Scale:
    """What values are measured from, and in which unit."""

    origin: Literal["optimum", "mean", "zero"]
    standardised: bool

    @property
    def label(self) -> str:
        names = {"optimum": "above the optimum", "mean": "from the mean", "zero": "best value"}
        return f"sd {names[self.origin]}" if self.standardised else names[self.origin]

    def of(self, values: Floats, outcomes: pd.DataFrame) -> Floats:
        """`values` has one entry for each row of `outcomes` along its last axis."""
        sd = outcomes["sd"].to_numpy(float)
        if self.origin != "zero":
            values = values - outcomes[self.origin].to_numpy(float)
        if self.origin == "optimum":  # which is known no better, and has no logarithm itself
            values = np.maximum(values, SAME_VALUE * np.where(sd > 0, sd, 1.0))
        return values / sd if self.standardised else values


def value_scale(outcomes: pd.DataFrame) -> Scale:
    """Standard deviations from the mean, or the function's own values if those are not known."""
    if outcomes["mean"].notna().all() and (outcomes["sd"] > 0).all():
        return Scale("mean", standardised=True)
    return Scale("zero", standardised=False)


def finest_scale(outcomes: pd.DataFrame) -> Scale:
    """The distance above the optimum, if that is certain for every run."""
    scale = value_scale(outcomes)
    return Scale("optimum", scale.standardised) if outcomes["certified"].all() else scale


def best_so_far(outcomes: pd.DataFrame, evaluations: Floats) -> Floats:
    """Each run's score after each number of evaluations (evaluations, runs)."""
    columns = []
    for trace in outcomes["trace"]:
        steps = np.searchsorted(trace.evaluations, evaluations, side="right")
        columns.append(np.array([math.inf, *trace.values])[steps])
    return np.column_stack(columns)


def quartiles(values: Floats) -> Floats:
    """The lower quartile, median and upper quartile along the last axis; NaN where infinite."""
    # Infinity, for a run without a feasible point, cannot be interpolated.
    below, above = (
        np.quantile(values, [0.25, 0.5, 0.75], axis=-1, method=side) for side in ("lower", "higher")
    )
    return np.where(np.isfinite(above), (below + above) / 2, math.nan)
