"""Whether the input columns of a table of runs were drawn independently, and which are linked.

There is one test: the F test of how well a column is predicted from others.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from rfcdesign.core.arrays import Floats, Ints

# The chance that a table of independent inputs shows the following in any pair of its columns:
_NOTED = 0.01  # a relation that is worth a note
_STRONG_LINK = 1e-3  # a strong relation that counts as a link
_WEAK_LINK = 1e-5  # a weaker correlation that counts as one
_STRONG = 0.5  # the correlation above which a relation is strong
_NEARLY_EXACT = 0.99
_WAYS = 5  # of predicting a column, which share those chances
_UNIFORM_KURTOSIS = 1.8  # the largest fourth moment that ranks without ties can have
_RIDGE = 1e-9  # lets a correlation matrix be inverted although one column repeats another
_LEAST_CROSSED_POINTS = 16
_COMPOSITE_LEVELS = 5  # of an input in a central composite design
_STRATIFIED = 0.025  # Cramér and von Mises's statistic; 99 in 100 random samples exceed it


class _Relations(NamedTuple):
    """One way to predict columns, with an entry (n, n) for each pair."""

    strength: Floats  # the correlation of a column with its prediction
    chance: Floats  # the p-value, with Bonferroni's correction for the whole table
    is_curved: bool


class _Moments:
    """Of the columns of `scores`, which have mean 0 and variance 1."""

    def __init__(self, scores: Floats) -> None:
        self.correlation = scores.T @ scores / len(scores)
        # Two long tails or rare levels that meet in a few runs correlate, but only those few runs
        # are evidence. This is the share of the runs that counts for each pair.
        fourth_moments = (scores**2).T @ scores**2 / len(scores)
        self.evidence = 1 / np.maximum(fourth_moments / _UNIFORM_KURTOSIS, 1)


class DependenceTest:
    """The relations between the columns of distinct runs `x` (N, n).

    A column's ranks are predicted from those of one other column, of all the others, and from a
    parabola in one other. For the columns in `categorical`, the means of the categories take the
    parabola's place. Its values are also predicted from all the others', which shows fractions
    that add up to 1. And its distance from its median is predicted from another column's, which
    shows a disc or a product. A relation weaker than `least_strength`, which may differ by pair,
    is never a link.

    Sobol' points and composite designs have faint curves and related distances. So between two
    columns of a design, a curve counts only if it is strong, and the distances do not count. Such
    columns have few levels, fill their range evenly, correlate less with the others than random
    ones would, or are listed in `designed`.
    """

    def __init__(
        self,
        x: Floats,
        categorical: Collection[int] = (),
        least_strength: float | Floats = 0.0,
        designed: Collection[int] = (),
    ) -> None:
        self._columns = range(x.shape[1])
        self._least_strength = np.broadcast_to(least_strength, (x.shape[1], x.shape[1]))
        self._runs = int(crossed_points(x)[1].max()) + 1
        ranks = _standardised(np.column_stack([_ranks(column) for column in x.T]))
        self._ranks, self._values = _Moments(ranks), _Moments(_standardised(x))
        self._distances = _Moments(_standardised(ranks**2))
        of_design = _is_orthogonal(self._ranks.correlation, len(x))
        of_design |= [axis in designed or _is_regular(column) for axis, column in enumerate(x.T)]
        self._both_designed = np.outer(of_design, of_design)
        curves = (_curves(column, axis in categorical) for axis, column in enumerate(ranks.T))
        projections = [basis.T @ ranks for basis in curves]
        self._curve_terms = np.array([[max(len(projection), 1)] for projection in projections])
        self._curved = np.sqrt([(projection**2).sum(axis=0) / len(x) for projection in projections])

    def links(self, columns: Sequence[int] | None = None) -> np.ndarray:
        """Which pairs are dependent, of all columns or only these; a symmetric matrix of bools.

        Its connected components are the blocks of inputs that are independent of each other.
        """
        columns = self._columns if columns is None else columns
        pairs = np.ix_(columns, columns)
        least_strength = self._least_strength[pairs]
        linked = np.zeros(least_strength.shape, bool)
        for strength, chance, is_curved in self._relations(columns):
            weak_level = np.where(is_curved & self._both_designed[pairs], 0, _WEAK_LINK)
            level = np.where(strength > _STRONG, _STRONG_LINK, weak_level)
            linked |= (chance < level) & (strength >= least_strength)
        return linked | linked.T

    def related_pairs(self) -> list[tuple[int, int, float]]:
        """Each pair with a significant relation, and its strength. The strongest come first."""
        relations = self._relations(self._columns)
        by_way = [way.strength * (way.chance < _NOTED) for way in relations]
        by_way = [np.triu(np.maximum(strength, strength.T)) for strength in by_way]
        significant = np.select([strength > 0 for strength in by_way], by_way)  # the plainest way
        pairs = [(i, j, float(significant[i, j])) for i, j in np.argwhere(significant).tolist()]
        return sorted(pairs, key=lambda pair: -pair[2])

    def _relations(self, columns: Sequence[int]) -> list[_Relations]:
        pairs, n = np.ix_(columns, columns), len(columns)
        others = max(n - 1, 1)

        def f_test(
            correlation: Floats, moments: _Moments, terms: int | Ints, tests: float
        ) -> tuple[Floats, Floats]:
            strength = np.abs(correlation).clip(0, 1) * ~np.eye(n, dtype=bool)
            freedom = moments.evidence[pairs] * (self._runs - terms - 1)
            chance = special.betainc(np.maximum(freedom, 1) / 2, terms / 2, 1 - strength**2)
            return strength, np.where(freedom >= 1, chance, 1) * tests * _WAYS

        ranks, values = self._ranks, self._values
        plain = f_test(ranks.correlation[pairs], ranks, 1, tests=n * others / 2)
        multiple = _multiple_correlations(ranks.correlation[pairs], self._runs)
        by_ranks = f_test(multiple, ranks, others, tests=n)
        # Values with long tails correlate by chance more often than the F test allows.
        multiple = _multiple_correlations(values.correlation[pairs], self._runs)
        by_values = f_test(multiple * (multiple > _NEARLY_EXACT), values, others, tests=n)
        curved = f_test(self._curved[pairs], ranks, self._curve_terms[list(columns)], n * others)
        straight = [_Relations(*way, is_curved=False) for way in (plain, by_ranks, by_values)]
        correlation = self._distances.correlation[pairs] * ~self._both_designed[pairs]
        by_distances = f_test(correlation, self._distances, 1, tests=n * others / 2)
        return [*straight, *(_Relations(*way, is_curved=True) for way in (curved, by_distances))]


def is_stratified(u: Floats) -> bool:
    """Whether probabilities fill the range from 0 to 1 more evenly than a random sample would.

    The columns of Latin hypercubes, and of Sobol' and Halton sequences, do.
    """
    middles = (np.arange(len(u)) + 0.5) / len(u)
    return bool(1 / (12 * len(u)) + np.sum((np.sort(u) - middles) ** 2) < _STRATIFIED)


def _is_regular(column: Floats) -> bool:
    """Whether a column has the few levels of a composite design, or is stratified."""
    if len(np.unique(column)) <= _COMPOSITE_LEVELS:
        return True
    return is_stratified((column - column.min()) / np.ptp(column))


def _is_orthogonal(correlation: Floats, runs: int) -> np.ndarray:
    """Which columns have more small correlations with the others than chance gives, by a sign test.

    Those of a Sobol' sequence do, whatever their distributions.
    """
    small = np.abs(correlation) < special.ndtri(0.75) / np.sqrt(runs)  # half of random pairs
    return np.asarray(special.bdtrc(small.sum(axis=1) - 1, len(small) - 1, 0.5) < _NOTED)


def _multiple_correlations(correlation: Floats, runs: int) -> Floats:
    """Row i has the correlation of column i with its regression on all the others.

    It stands at the predictors that count, and the rest of the row is 0. A predictor counts if its
    partial correlation with column i is the largest, or lies three standard errors from 0.
    """
    identity = np.eye(len(correlation))
    precision = np.linalg.inv(correlation + _RIDGE * identity)
    diagonal = precision.diagonal()
    multiple = np.sqrt(np.maximum(1 - 1 / diagonal, 0))
    partial = np.abs(precision) / np.sqrt(np.outer(diagonal, diagonal)) * (1 - identity)
    is_clear = partial**2 * (runs - len(correlation)) > 3**2 * (1 - partial**2)
    counts = is_clear | (partial == partial.max(axis=1, keepdims=True))
    return np.asarray(multiple[:, None] * counts)


def _ranks(column: Floats) -> Floats:
    """Equal values share their mean rank."""
    _, level, counts = np.unique(column, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[level])


def _standardised(x: Floats) -> Floats:
    """Each column with mean 0 and variance 1. A constant one gives zeros."""
    spans = np.ptp(x, axis=0)
    unit = (x - x.min(axis=0)) / np.where(spans, spans, 1)  # whose squares cannot overflow
    return np.asarray((unit - unit.mean(axis=0)) / np.where(spans, unit.std(axis=0), 1))


def _curves(ranks: Floats, categorical: bool) -> Floats:
    """An orthonormal basis of the parabolas in a column, or of all functions of its categories."""
    terms = ranks[:, None] == np.unique(ranks) if categorical else np.c_[ranks, ranks**2]
    return np.asarray(linalg.orth(terms - terms.mean(axis=0), rcond=1e-9))


def crossed_points(x: Floats) -> tuple[Ints, Ints]:
    """Look for points that were each run at several levels of other inputs.

    An example is every geometry in every material. The result holds the columns of such points,
    and each row's point, counted from 0. Without them, every row counts as a separate point.
    """
    value_counts = np.array([len(np.unique(column)) for column in x.T])
    most_values = value_counts.max()
    continuous = np.flatnonzero(value_counts >= 0.8 * most_values)
    values_recur = _LEAST_CROSSED_POINTS <= most_values <= 0.75 * len(x)
    if len(continuous) > 1 and values_recur:
        points, point_of_row = np.unique(x[:, continuous], axis=0, return_inverse=True)
        recur_together = len(points) <= min(1.25 * most_values, 0.75 * len(x))
        if recur_together:
            return continuous, point_of_row.ravel()
    return continuous[:0], np.arange(len(x))


def one_at_a_time(x: Floats) -> bool:
    """Whether each run moves at most one input from a base point, which hides interactions."""
    moved = np.zeros(len(x))
    for column in x.T:
        levels, counts = np.unique(column, return_counts=True)
        moved += column != levels[counts.argmax()]
    return x.shape[1] > 1 and bool(moved.max() <= 1)
