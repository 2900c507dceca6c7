"""The tables that hold instances against the runs. A span runs over all instances compared."""

import math
from functools import partial

import numpy as np

from rfcdesign.reports import text
from rfcdesign.reports.document import Table
from rfcdesign.reports.importance import by_importance
from rfcdesign.standins.comparison import STATISTICS, Comparison, gaps
from rfcdesign.standins.representation import Representation

_MOST_INPUTS = 20
_MOST_PAIRS = 20

_two_decimals = partial(text.share, decimals=2)


def outputs_table(comparison: Comparison) -> Table:
    """The objectives first, and then the other outputs from the worst fit to the best."""
    like = comparison.like
    q2 = {name: like[name].fit.stated_q2 for name in like.responses}
    rows = []
    for name in sorted(like.responses, key=lambda name: (name not in like.objectives, q2[name])):
        place = like.responses.index(name)
        means, deviations = comparison.statistics[:, place, :2].T
        shift = text.span((means[1:] - means[0]) / deviations[0], _two_decimals)
        ratio = text.span(deviations[1:] / deviations[0], _two_decimals)
        totals = comparison.indices[:, place, 1]
        index_gap = text.share(np.abs(totals[1:] - totals[0]).max())
        rows.append([name, _role(like, name), f"{q2[name]:.4f}", index_gap, shift, ratio])
    header = ["output", "role", "Q2", "index gap", "mean shift", "spread ratio"]
    caption = (
        "The gap is the most by which an instance's total index differs from the estimate. Shift "
        "and ratio are in the runs' standard deviations, at the runs' points. Instances are "
        "mirrored, so these two vary even if the fit is exact."
    )
    return Table("Fits of the outputs", header, rows, caption, brief_rows=10)


def _role(like: Representation, name: str) -> str:
    low, high = like.limits.get(name, (-math.inf, math.inf))
    sides = (("from", low), ("up to", high))
    if ends := [f"{side} {end:g}" for side, end in sides if math.isfinite(end)]:
        return " ".join(ends)
    return "minimised" if name in like.objectives else "free"


def indices_table(comparison: Comparison, place: int) -> Table:
    """The total indices of one output."""
    like = comparison.like
    estimated = like[like.responses[place]].indices
    of_instances = comparison.indices[1:, place, 1]
    shown = by_importance(of_instances.mean(axis=0))[:_MOST_INPUTS]
    estimates = text.estimates(estimated.total[shown], estimated.total_interval[shown])
    rows = [
        [like.names[axis], estimate, text.span(of_instances[:, axis])]
        for axis, estimate in zip(shown, estimates, strict=True)
    ]
    header = ["input", "from the runs", "instances"]
    caption = "Estimates with 95% intervals, beside the span of the instances."
    left_out = len(like.names) - len(rows)
    return Table("Total indices", header, rows, caption, brief_rows=10, left_out=left_out)


def statistics_table(comparison: Comparison, place: int) -> Table:
    """The moments and extremes of one output."""
    statistics = comparison.statistics[:, place]
    in_its_unit = partial(text.within_spread, spread=statistics[0, 1])
    rows = []
    for name, (of_runs, *of_instances) in zip(STATISTICS, statistics.T, strict=True):
        written = _two_decimals if name == "skew" else in_its_unit
        rows.append([name, written(of_runs), text.span(of_instances, written)])
    return Table("Values", ["statistic", "runs", "instances"], rows, "All at the runs' points.")


def correlations_table(comparison: Comparison) -> Table:
    correlations = comparison.correlations
    order = np.lexsort([-np.abs(correlations[0]), -gaps(correlations).round(2)])
    rows = [
        [
            comparison.pairs[pair],
            _two_decimals(correlations[0, pair]),
            text.span(correlations[1:, pair], _two_decimals),
        ]
        for pair in order[:_MOST_PAIRS]
    ]
    header = ["outputs", "runs", "instances"]
    caption = (
        "All at the runs' points, so an instance's correlations over its whole space may differ. "
        "The worst kept come first, and then the strongest."
    )
    left_out = len(order) - len(rows)
    return Table("Correlations", header, rows, caption, brief_rows=5, left_out=left_out)
