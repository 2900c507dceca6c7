"""Whether the input columns of a table of runs were drawn independently."""

import math

import numpy as np
from scipy import special

from rfcdesign.core.arrays import Floats

_LEVEL = 0.001  # of each test, over all the columns together
_STRENGTH = 0.3  # Cramer's V, or the multiple correlation
_RANK_BINS = 5
_MOST_LEVELS = 8  # a column with no more levels than this gets a bin for each, given enough runs


def dependent_columns(x: Floats) -> dict[int, tuple[int, ...]]:
    """The columns to drop, each with the earlier ones that it depends on.

    What is left passes both tests. A dependence must be significant and strong: the first
    keeps small designs, whose columns correlate by chance, and the second keeps large ones.
    """
    runs, n = x.shape
    paired = _associated(x)
    # On ranks, because two long tails correlate by chance far more often than the test allows.
    correlation = np.atleast_2d(np.corrcoef([_ranks(column) for column in x.T]))
    kept: list[int] = []
    dropped = {}
    for column in range(n):
        partners = [other for other in kept if paired[column, other]]
        partners = partners or _predictors(correlation, column, kept, runs)
        if partners:
            dropped[column] = tuple(partners)
        else:
            kept.append(column)
    return dropped


def one_at_a_time(x: Floats) -> bool:
    """Whether each run moves at most one input from a base point, which hides interactions."""
    moved = np.zeros(len(x))
    for column in x.T:
        levels, counts = np.unique(column, return_counts=True)
        moved += column != levels[counts.argmax()]
    return x.shape[1] > 1 and bool(moved.max() <= 1)


def _ranks(column: Floats) -> Floats:
    """In (0, 1), and equal for equal values."""
    _, level, counts = np.unique(column, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[level] / len(column))


def _associated(x: Floats) -> Floats:
    """Per pair of columns, the outcome of a chi-square test on bins of their ranks."""
    runs, n = x.shape
    bins = int(np.clip(math.sqrt(runs / 5), 2, _MOST_LEVELS))
    member = np.zeros((runs, n, bins))
    for i, column in enumerate(x.T):
        levels, places = np.unique(column, return_inverse=True)
        if len(levels) > bins:
            places = (_ranks(column) * min(bins, _RANK_BINS)).astype(int)
        member[np.arange(runs), i, places] = 1
    sizes = member.sum(axis=0)
    scaled = (member / np.sqrt(np.maximum(sizes, 1))).reshape(runs, -1)
    phi2 = np.maximum(((scaled.T @ scaled) ** 2).reshape(n, bins, n, bins).sum(axis=(1, 3)) - 1, 0)
    freedom = np.maximum((sizes > 0).sum(axis=1) - 1, 1)
    p = special.chdtrc(np.outer(freedom, freedom), runs * phi2)
    strong = phi2 / np.minimum.outer(freedom, freedom) > _STRENGTH**2
    return np.asarray(strong & (p * math.comb(n, 2) < _LEVEL))


def _predictors(correlation: Floats, column: int, others: list[int], runs: int) -> list[int]:
    """Those of `others` that predict a column together, as in fractions that add up to 1."""
    if not others:
        return []
    direct = correlation[others, column]
    slopes = np.linalg.solve(correlation[np.ix_(others, others)], direct)
    left, freedom = max(0.0, 1 - float(slopes @ direct)), runs - len(others) - 1
    p = special.betainc(freedom / 2, len(others) / 2, min(left, 1.0))  # the F test
    if p * len(correlation) >= _LEVEL or 1 - left * (runs - 1) / freedom <= _STRENGTH**2:
        return []
    sizes = np.abs(slopes)
    return [other for other, size in zip(others, sizes, strict=True) if size > sizes.max() / 4]
