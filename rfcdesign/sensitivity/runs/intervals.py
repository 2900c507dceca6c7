"""Sums of an expansion's Sobol indices, with intervals that allow for what runs cannot show.

An interval has four parts: the sampling error of the coefficients, the variance that the fit
leaves unexplained, other behaviour of the output where no run lies, and other distributions of
the inputs whose distribution was taken from the runs.

The last two are scenarios. In each, one input's polynomials are no longer orthonormal but have
another matrix of second moments, from which every subset's variance follows exactly.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from rfcdesign.core.arrays import Floats
from rfcdesign.core.subsets import Axes
from rfcdesign.emulator.expansion import TAIL_ERROR, Expansion, independent_runs
from rfcdesign.emulator.polynomials import (
    TABLE_ACCURACY,
    Continued,
    grid_levels,
    quadrature,
)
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


class ExpansionShares:
    """The shares of an informative `expansion` of runs at `x` (N, n).

    `samples` holds, by axis, the values from which an input's distribution was taken.
    """

    def __init__(self, expansion: Expansion, x: Floats, samples: Mapping[int, Floats]) -> None:
        self._fit = expansion
        self._norm = float(linalg.norm(expansion.coefficients))
        self._unit = expansion.coefficients / self._norm
        # Under another distribution, part of an interaction moves to the subsets just below it.
        lower = [u[:i] + u[i + 1 :] for u in expansion.supports for i in range(len(u)) if u[1:]]
        self._subsets: tuple[Axes, ...] = tuple(dict.fromkeys([*expansion.supports, *lower]))
        self._places = {axes: place for place, axes in enumerate(self._subsets)}
        self._term_places = np.array([self._places[axes] for axes in expansion.supports])
        self._shares = np.bincount(self._term_places, self._unit**2, len(self._subsets))
        marginals = expansion.variables.marginals
        self._incidence = np.zeros((len(marginals), len(self._subsets)))
        for place, axes in enumerate(self._subsets):
            self._incidence[list(axes), place] = 1
        self._orders = self._incidence.sum(axis=0)
        self.coarse = [
            levels
            for marginal, column in zip(marginals, x.T, strict=True)
            if 0 < (levels := len(grid_levels(marginal, column))) <= COARSE_GRID
        ]
        continuous = x[:, [marginal.levels is None for marginal in marginals]]
        outermost = np.r_[continuous.argmin(axis=0), continuous.argmax(axis=0)]
        self._end_error = np.abs(expansion.residuals[outermost]).max(initial=0) / self._norm
        unseen, assumed = [np.zeros((0, len(self._subsets)))], [np.zeros((0, len(self._subsets)))]
        for axis in np.flatnonzero(expansion.multi_indices.any(axis=0)).tolist():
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
        fit = self._fit
        independent = independent_runs(fit.blocks)
        freedom = max(independent - len(self._unit) - 1, independent // 3)
        z = -float(special.stdtrit(freedom, level / 2))
        shares = np.minimum(1.0, members @ self._shares)
        errors = fit.error_factor / self._norm
        slopes = 2 * self._unit * (members[:, self._term_places] - shares[:, None])
        margin = z * linalg.norm(slopes @ errors, axis=1) + _ROUNDING
        strictness = math.log(level / 2) / math.log(0.025)  # scenarios are sized for 95%
        if any(isinstance(marginal, QuantileTable) for marginal in fit.variables.marginals):
            margin += TABLE_ACCURACY * shares * (1 - shares)
        # These errors are independent, with tails like an exponential's, and not centred on 0.
        assumed = members @ self._assumed_changes.T
        spread = np.sqrt((assumed**2).sum(axis=1)) * strictness
        margin += spread + np.abs(assumed.sum(axis=1)) / _END_GAP
        unseen = strictness * members @ self._unseen_changes.T
        low = shares - margin + np.minimum(unseen, 0).sum(axis=1)
        high = shares + margin + np.maximum(unseen, 0).sum(axis=1)
        # Both the missed and the explained variance are estimates: take each at its worse end.
        squares = np.bincount(fit.blocks, (fit.residuals / self._norm) ** 2)
        missed = (squares.sum() + z * squares.std() * math.sqrt(len(squares))) / len(fit.blocks)
        # A fit that misses an input's outermost run may miss more beyond it, as near a pole.
        missed += (_STEEPER * strictness * self._end_error) ** 2 / independent
        missed += (_HIDDEN / max(min(self.coarse) - 1, 1)) ** 2 if self.coarse else 0
        explained = max(0.0, 1 - z * float(linalg.norm(self._unit @ errors))) ** 2
        kept = explained / (explained + missed)
        return np.column_stack([shares, low * kept, high * kept + 1 - kept]).clip(0, 1)

    def _members(self, statistic: Statistic) -> Floats:
        """1 for each subset that counts in a statistic, and 0 for the others."""
        kind, axes = statistic
        shared = self._incidence[list(axes)].sum(axis=0)
        within, containing = shared == self._orders, shared == len(axes)
        rules = {"closed": within, "subset": within & containing, "total": shared > 0}
        return np.asarray(rules[kind], dtype=float)

    def _at(self, axis: int, x: Floats) -> Floats:
        return self._fit.polynomials[axis](x, int(self._fit.multi_indices[:, axis].max()))

    def _unseen(self, axis: int, column: Floats, sample: Floats | None) -> Iterator[Floats]:
        """Second moments if the output, or an assumed distribution, is unlike the fit's."""
        marginal = self._fit.variables.marginals[axis]
        nodes, weights = quadrature(marginal)
        values = self._at(axis, nodes)
        own = _moments(values, weights)
        identity = np.eye(len(values))
        # A fit that is all but exact is trusted beyond the runs, unless it goes on straight there.
        basis, error = self._fit.polynomials[axis], float(np.std(self._fit.residuals / self._norm))
        in_tails = basis.tail_error(column, len(values) - 1, error)
        doubt = min(1.0, max(error / _EXACT_ERROR, in_tails / TAIL_ERROR))
        doubt = 1.0 if isinstance(basis, Continued) else doubt
        for inside in (np.maximum(nodes, column.min()), np.minimum(nodes, column.max())):
            beyond = values - self._at(axis, inside)
            for factor in (-doubt, doubt * _STEEPER) if beyond.any() else ():
                yield identity + _moments(values + factor * beyond, weights) - own
        if len(levels := grid_levels(marginal, column)):
            at_levels = self._at(axis, levels)
            straight = np.array([np.interp(nodes, levels, row) for row in at_levels])
            for other in (straight, 2 * values - straight):
                yield identity + _moments(other, weights) - own
        if sample is not None and not spread_as(marginal, sample, len(self._fit.variables)):
            drawn = _moments(self._at(axis, sample), np.full(len(sample), 1 / len(sample)))
            yield identity + _OVERSHOOT * (drawn - identity)

    def _assumed(self, axis: int, sample: Floats) -> Iterator[Floats]:
        """Second moments under other distributions that could have given the same `sample`."""
        marginal, count = self._fit.variables.marginals[axis], len(sample)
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
        degrees = self._fit.multi_indices[:, axis]
        others = np.delete(self._fit.multi_indices, axis, axis=1)
        # Terms that agree on the other inputs form one function of this input: a row of `series`.
        rows: dict[bytes, int] = {}
        kin = np.array([rows.setdefault(other.tobytes(), len(rows)) for other in others])
        series = np.zeros((len(rows), degrees.max() + 1))
        series[kin, degrees] = self._unit
        nowhere = len(self._subsets)  # for the mean, and for subsets that get no variance
        with_axis, without = np.full((2, len(rows)), nowhere)
        for row, axes, degree in zip(kin, self._fit.supports, degrees, strict=True):
            without[row] = self._places.get(tuple(a for a in axes if a != axis), nowhere)
            with_axis[row] = self._places[axes] if degree else with_axis[row]
        changes = np.empty((len(scenarios), nowhere))
        for change, moments in zip(changes, scenarios, strict=True):
            squared_means = (series @ moments[0]) ** 2
            spreads = np.maximum((series @ moments * series).sum(axis=1) - squared_means, 0)
            parts = np.bincount(
                np.r_[with_axis, without], np.r_[spreads, squared_means], nowhere + 1
            )
            whole = parts[:-1].sum()
            change[:] = parts[:-1] / whole - self._shares if whole else 0
        return changes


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
