"""Sums of an emulator's Sobol indices, with intervals that allow for what runs cannot show.

An interval has four parts: the sampling error of the coefficients, the variance that the fit
leaves unexplained, other behaviour of the output where no run lies, and other distributions of
the inputs whose distribution was taken from the runs.

The last two are scenarios. In each, one input's polynomials are no longer orthonormal but have
another matrix of second moments, from which every subset's variance follows exactly.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.subsets import Axes
from rfcdesign.emulator.emulator import Emulator, independent_runs
from rfcdesign.emulator.polynomials import (
    TABLE_ACCURACY,
    Continued,
    grid_levels,
    quadrature,
)
from rfcdesign.emulator.sparse import TAIL_ERROR
from rfcdesign.emulator.terms import Term
from rfcdesign.sensitivity.sampling.statistics import Statistic
from rfcdesign.variables.marginals import Marginal
from rfcdesign.variables.quantiles import QuantileTable

COARSE_GRID = 7  # levels; up to here, too much can hide between them for a verdict
_STEEPER = 3.0  # beyond the last run, the output may change by this many times more than the fit
_EXACT_ERROR = 1e-4  # as the fit's relative error falls below this, its extrapolation is trusted
_END_GAP = 3.0  # of N uniform runs, the last is within this many N-ths of the end, 19 times in 20
_LEVEL_SHIFT = 1.5  # standard errors of a level's probability; taken both ways, that adds up to 2.1
_OVERSHOOT = 1.3  # uneven runs show their own distribution only roughly
_HIDDEN = 3.0  # over the steps of a coarse grid: the relative deviation that may hide in them
_ROUNDING = 1e-9  # the search for terms stops at about this level


class IndexSum(NamedTuple):
    """A share of the variance, as a constant plus statistics that each have a sign."""

    constant: float
    terms: Sequence[tuple[int, Statistic]]


class EmulatorShares:
    """The shares of an informative `emulator`, from the terms of its expansion.

    `samples` holds, by axis, the values from which an input's distribution was taken.
    """

    def __init__(self, emulator: Emulator, samples: Mapping[int, Floats]) -> None:
        self._emulator = emulator
        self._expansion = expansion = emulator.projection.expansion
        self._norm = float(linalg.norm(expansion.coefficients))
        self._unit = expansion.coefficients / self._norm
        self._residuals = emulator.residuals / self._norm
        # Under another distribution, part of an interaction moves to the subsets just below it.
        lower = [u[:i] + u[i + 1 :] for u in expansion.supports for i in range(len(u)) if u[1:]]
        self._subsets: tuple[Axes, ...] = tuple(dict.fromkeys([*expansion.supports, *lower]))
        self._places = {axes: place for place, axes in enumerate(self._subsets)}
        self._term_places = np.array([self._places[axes] for axes in expansion.supports])
        self._shares = np.bincount(self._term_places, self._unit**2, len(self._subsets))
        x, marginals = emulator.x, emulator.variables.marginals
        self._incidence = np.zeros((len(marginals), len(self._subsets)))
        for place, axes in enumerate(self._subsets):
            self._incidence[list(axes), place] = 1
        self._orders = self._incidence.sum(axis=0)
        self.coarse = [
            levels
            for marginal, column in zip(marginals, x.T, strict=True)
            if 0 < (levels := len(grid_levels(marginal, column))) <= COARSE_GRID
        ]
        unseen, assumed = [np.zeros((0, len(self._subsets)))], [np.zeros((0, len(self._subsets)))]
        for axis in np.flatnonzero(expansion.highest).tolist():
            sample = samples.get(axis)
            unseen.append(self._changes(axis, list(self._unseen(axis, x[:, axis], sample))))
            if sample is not None:
                assumed.append(self._changes(axis, list(self._assumed(axis, sample))))
        self._unseen_changes, self._assumed_changes = np.vstack(unseen), np.vstack(assumed)

    def estimate(self, sums: Sequence[IndexSum], level: float) -> Floats:
        """Each sum and the ends of an interval that misses with chance `level`; shape (sums, 3)."""
        members = np.zeros((len(sums), len(self._subsets)))
        for row, (constant, terms) in zip(members, sums, strict=True):
            row += constant + sum(sign * self._members(statistic) for sign, statistic in terms)
        emulator = self._emulator
        independent = independent_runs(emulator.blocks)
        freedom = max(independent - len(self._unit) - 1, independent // 3)
        z = -float(special.stdtrit(freedom, level / 2))
        shares = np.minimum(1.0, members @ self._shares)
        errors = emulator.coefficient_errors / self._norm
        slopes = 2 * self._unit * (members[:, self._term_places] - shares[:, None])
        margin = z * linalg.norm(slopes @ errors, axis=1) + _ROUNDING
        strictness = math.log(level / 2) / math.log(0.025)  # scenarios are sized for 95%
        if any(isinstance(marginal, QuantileTable) for marginal in emulator.variables.marginals):
            margin += TABLE_ACCURACY * shares * (1 - shares)
        # These errors are independent, with tails like an exponential's, and not centred on 0.
        assumed = members @ self._assumed_changes.T
        spread = np.sqrt((assumed**2).sum(axis=1)) * strictness
        margin += spread + np.abs(assumed.sum(axis=1)) / _END_GAP
        unseen = strictness * members @ self._unseen_changes.T
        low = shares - margin + np.minimum(unseen, 0).sum(axis=1)
        high = shares + margin + np.maximum(unseen, 0).sum(axis=1)
        # Both the missed and the explained variance are estimates: take each at its worse end.
        explained = max(0.0, 1 - z * float(linalg.norm(self._unit @ errors))) ** 2
        kept = explained / (explained + self._most_missed(z, strictness))
        return np.column_stack([shares, low * kept, high * kept + 1 - kept]).clip(0, 1)

    def _most_missed(self, z: float, strictness: float) -> float:
        """An upper limit on the variance that the expansion lacks, as a share of its own."""
        emulator = self._emulator
        missed = mean_square_limit(self._residuals, emulator.blocks, z)
        missed += emulator.projection.remainder / self._norm**2
        # A fit that misses an input's outermost run may miss more beyond it, as near a pole.
        continuous = emulator.x[:, [m.levels is None for m in emulator.variables.marginals]]
        outermost = np.r_[continuous.argmin(axis=0), continuous.argmax(axis=0)]
        end_error = np.abs(self._residuals[outermost]).max(initial=0)
        missed += (_STEEPER * strictness * end_error) ** 2 / independent_runs(emulator.blocks)
        if self.coarse:
            missed += (_HIDDEN / max(min(self.coarse) - 1, 1)) ** 2
        return float(missed)

    def _members(self, statistic: Statistic) -> Floats:
        """1 for each subset that counts in a statistic, and 0 for the others."""
        kind, axes = statistic
        shared = self._incidence[list(axes)].sum(axis=0)
        within, containing = shared == self._orders, shared == len(axes)
        rules = {"closed": within, "subset": within & containing, "total": shared > 0}
        return np.asarray(rules[kind], dtype=float)

    def _at(self, axis: int, x: Floats) -> Floats:
        return self._expansion.polynomials[axis](x, self._expansion.highest[axis])

    def _unseen(self, axis: int, column: Floats, sample: Floats | None) -> Iterator[Floats]:
        """Second moments if the output, or an assumed distribution, is unlike the fit's."""
        marginal = self._emulator.variables.marginals[axis]
        nodes, weights = quadrature(marginal)
        values = self._at(axis, nodes)
        present = _moments(values, weights)
        identity = np.eye(len(values))
        # A fit that is all but exact is trusted beyond the runs, unless it goes on straight there.
        basis, error = self._expansion.polynomials[axis], float(np.std(self._residuals))
        in_tails = basis.tail_error(column, len(values) - 1, error)
        doubt = min(1.0, max(error / _EXACT_ERROR, in_tails / TAIL_ERROR))
        doubt = 1.0 if isinstance(basis, Continued) else doubt
        for inside in (np.maximum(nodes, column.min()), np.minimum(nodes, column.max())):
            beyond = values - self._at(axis, inside)
            for factor in (-doubt, doubt * _STEEPER) if beyond.any() else ():
                yield identity + _moments(values + factor * beyond, weights) - present
        if len(levels := grid_levels(marginal, column)):
            at_levels = self._at(axis, levels)
            straight = np.array([np.interp(nodes, levels, row) for row in at_levels])
            for other in (straight, 2 * values - straight):
                yield identity + _moments(other, weights) - present
        if sample is not None and not spread_as(marginal, sample, len(self._emulator.variables)):
            drawn = _moments(self._at(axis, sample), np.full(len(sample), 1 / len(sample)))
            yield identity + _OVERSHOOT * (drawn - identity)

    def _assumed(self, axis: int, sample: Floats) -> Iterator[Floats]:
        """Second moments under other distributions that could have given the same `sample`."""
        marginal, count = self._emulator.variables.marginals[axis], len(sample)
        if marginal.levels is None:
            # The range goes on beyond an end, and the polynomials with their slope there.
            gap = min(_END_GAP / len(np.unique(sample)), 1.0)
            ends, inner = (self._at(axis, marginal.ppf(np.array([u, 1 - u]))) for u in (0, gap / 2))
            points, masses = 2 * ends - inner, np.full(2, gap)
        else:
            chances = quadrature(marginal)[1]
            if np.ptp(chances) == 0:  # a balanced design: equal chances were chosen, not drawn
                return
            shifts = _LEVEL_SHIFT * np.sqrt(chances * count + 2) / count
            points = np.tile(self._at(axis, marginal.levels), 2)
            masses = np.r_[shifts, -np.minimum(shifts, chances)]
        for point, mass in zip(points.T, masses, strict=True):
            yield (np.eye(len(point)) + mass * np.outer(point, point)) / (1 + mass)

    def _changes(self, axis: int, scenarios: Sequence[Floats]) -> Floats:
        """How each subset's share changes under each matrix of second moments for one input."""
        # Terms that agree on the other inputs form one function of this input: a row of `series`.
        terms = self._expansion.terms
        rows = {_without(terms[k], axis): None for k in self._terms_with[axis]}
        series = np.zeros((len(rows), self._expansion.highest[axis] + 1))
        nowhere = len(self._subsets)  # for the mean, which holds no variance
        with_axis, without = np.empty((2, len(rows)), int)
        for row, others in enumerate(rows):
            for degree in range(series.shape[1]):
                term = tuple(sorted((*others, (axis, degree)))) if degree else others
                series[row, degree] = self._unit_by_term.get(term, 0.0)
            axes = tuple(other for other, _ in others)
            with_axis[row] = self._places[tuple(sorted((*axes, axis)))]
            without[row] = self._places.get(axes, nowhere)

        def variances(moments: Floats) -> Floats:
            squared_means = (series @ moments[0]) ** 2
            spreads = np.maximum((series @ moments * series).sum(axis=1) - squared_means, 0)
            parts = np.r_[spreads, squared_means]
            return np.bincount(np.r_[with_axis, without], parts, nowhere + 1)[:-1].astype(float)

        untouched = self._shares - variances(np.eye(series.shape[1]))
        changes = np.zeros((len(scenarios), nowhere))
        for change, moments in zip(changes, scenarios, strict=True):
            parts = untouched + variances(moments)
            if parts.sum() > _ROUNDING:
                change[:] = parts / parts.sum() - self._shares
        return changes

    @cached_property
    def _unit_by_term(self) -> dict[Term, float]:
        return dict(zip(self._expansion.terms, self._unit.tolist(), strict=True))

    @cached_property
    def _terms_with(self) -> list[Ints]:
        """For each input, the places of the terms that involve it."""
        return [np.flatnonzero(row[self._term_places]) for row in self._incidence]


def mean_square_limit(residuals: Floats, blocks: Ints, z: float) -> float:
    """The residuals' mean square plus `z` standard errors, from their independent `blocks`."""
    squares = np.bincount(blocks, residuals**2)
    return float((squares.sum() + z * squares.std() * math.sqrt(len(squares))) / len(residuals))


def _without(term: Term, axis: int) -> Term:
    return tuple(factor for factor in term if factor[0] != axis)


def tail_beyond(marginal: Marginal, column: Floats) -> bool:
    """Whether an input's tail lies so far beyond its runs that it could hide most of an effect.

    That is so if the variance of a quadratic effect would lie mostly outside the runs' range.
    """
    if np.isfinite(marginal.bounds).all():
        return False
    nodes, weights = quadrature(marginal)
    distances = np.abs(nodes - np.median(column)) / np.ptp(column)
    fourth_moments = (weights**0.25 * distances) ** 4
    outside = (nodes < column.min()) | (column.max() < nodes)
    return bool(fourth_moments[outside].sum() > fourth_moments[~outside].sum())


def _moments(values: Floats, weights: Floats) -> Floats:
    weighted = values * np.sqrt(weights)
    return np.asarray(weighted @ weighted.T)


def spread_as(marginal: Marginal, sample: Floats, tests: int) -> bool:
    """Whether a sample could come from `marginal`, by one of so many Kolmogorov-Smirnov tests."""
    levels, counts = np.unique(sample, return_counts=True)
    below = (np.cumsum(counts) - counts / 2) / len(sample)
    slack = 1 / len(levels) if marginal.levels is None else 0
    distance = np.abs(marginal.cdf(levels) - below).max() - slack
    return bool(special.kolmogorov(max(distance, 0) * math.sqrt(len(sample))) * tests >= 0.01)
