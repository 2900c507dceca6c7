"""The order in which tables and plots show inputs, interactions and checks."""

from collections.abc import Collection, Sequence
from statistics import NormalDist

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Axes
from rfcdesign.sensitivity.report import Check

NEGLIGIBLE = 0.01  # of the largest total index


def importance(indices: Indices) -> tuple[Floats, Floats]:
    """What inputs are ranked by, with intervals. A close partner can bring a total index to 0."""
    if by_shapley(indices):
        return indices.shapley, indices.shapley_interval
    return indices.total, indices.total_interval


def by_shapley(indices: Indices) -> bool:
    return indices.dependent and not np.isnan(indices.shapley).any()


def by_importance(totals: Floats) -> list[int]:
    """Column numbers, from the largest total index down. Equal ones keep their order."""
    return [int(axis) for axis in np.argsort(-totals.round(12), kind="stable")]


def largest_total(indices: Indices) -> float:
    """The scale of what matters. Indices that are not known count as 0."""
    return float(np.nan_to_num(importance(indices)[0]).max())


def interactions(indices: Indices, skipped: Collection[Axes] = ()) -> tuple[list[Axes], list[Axes]]:
    """The notable interactions, from the largest down, and the others.

    One is notable if it is not negligible and can be told from zero. Of many, some look so by
    chance, so their intervals are first widened by Bonferroni's correction.
    """
    subsets = [axes for axes in indices.shares if len(axes) > 1 and axes not in skipped]
    quantile = NormalDist().inv_cdf
    widening = quantile(0.025 / max(len(subsets), 1)) / quantile(0.025)
    least = NEGLIGIBLE * largest_total(indices)
    notable, others = [], []
    for axes in subsets:
        share = indices.share(axes)
        low, _ = indices.intervals.get(axes, (share, share))
        if share >= least and share > widening * (share - low):
            notable.append(axes)
        else:
            others.append(axes)
    return sorted(notable, key=indices.share, reverse=True), others


def by_urgency(checks: Sequence[Check]) -> list[Check]:
    """Failures, then open checks, each by how far it may miss; then passes by kind and size."""

    def rank(check: Check) -> tuple[int, float]:
        if check.verdict != "pass":
            miss = max(check.high - check.target, check.target - check.low) / check.tolerance
            return (0 if check.verdict == "fail" else 1), -miss
        kinds = {"subset": 2, "total": 4}  # sums over many subsets come between these
        return kinds.get(check.kind, 3), -check.target

    return sorted(checks, key=rank)
