"""A convex bowl `d' H d + sum of quartic * d^4`, with d the offset from its minimum."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from rfcdesign.components.polynomials.bases import Legendre, Tabulated
from rfcdesign.components.polynomials.polynomial import Polynomial
from rfcdesign.components.shape import Pinned, Recipe
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.measure import Measure

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(5)  # exact for the square of a quartic
_NODES, _WEIGHTS = (_NODES + 1) / 2, _WEIGHTS / 2
_PROJECTION = Legendre(4).at(_NODES).T * _WEIGHTS

# A vector per subset. The inner product of two bowls' vectors is their covariance in that subset.
Effects = dict[Axes, Floats]


@dataclass(frozen=True, eq=False)
class Offset:
    """The offset d along one axis, at the nodes of its measure.

    Levels without an order are shuffled first, so that their places tell nothing.
    """

    measure: Measure
    minimum: float  # as a coordinate
    values: Floats

    @classmethod
    def drawn(cls, measure: Measure, minimum: float, seed: int) -> Self:
        if not measure.levels:
            return cls(measure, minimum, _NODES - minimum)
        level = int(minimum * measure.levels)
        ranks = measure.nodes
        if not measure.ordered:
            ranks = ranks[streams.permutation(seed, measure.levels)]
        return cls(measure, float(measure.nodes[level]), ranks - ranks[level])

    def moved(self, minimum: float) -> Self:
        """The offset from a minimum that may lie between the levels, or outside the range."""
        middle = (self.values.min() + self.values.max()) / 2
        return replace(self, minimum=minimum, values=self.values - middle + (0.5 - minimum))

    def effect(self, factors: Floats) -> Floats:
        """The sum of d, d^2 and d^4 with these factors, as one of a bowl's `Effects`."""
        return np.asarray(factors @ self._powers * np.sqrt(self._weights))

    @cached_property
    def _weights(self) -> Floats:
        return np.array(self.measure.probabilities) if self.measure.levels else _WEIGHTS

    @cached_property
    def mean(self) -> float:
        return float((self.values * self._weights).sum())

    @cached_property
    def _powers(self) -> Floats:
        """d, d^2 and d^4, each less its mean."""
        powers = self.values ** np.array([[1], [2], [4]])
        return np.asarray(powers - (powers * self._weights).sum(axis=1, keepdims=True))

    @cached_property
    def covariance(self) -> Floats:
        """The covariance matrix (3, 3) of d, d^2 and d^4."""
        return np.asarray((self._powers[:, None] * self._powers * self._weights).sum(axis=2))

    @cached_property
    def table(self) -> Tabulated | None:
        return Tabulated.of(self.measure, self._powers) if self.measure.levels else None

    def coefficients(self, factors: Floats) -> Floats:
        """The coefficients of the `Polynomial` that sums d, d^2 and d^4 with these factors."""
        if self.table:
            return factors
        return np.asarray((_PROJECTION * (factors[:, None] * self._powers).sum(axis=0)).sum(axis=1))


@dataclass(frozen=True, eq=False)
class Bowl:
    """H has the `diagonal`, and the `couplings` at the `pairs` (P, 2) of places in `axes`."""

    axes: Axes
    offsets: Sequence[Offset]
    diagonal: Floats
    pairs: Ints
    couplings: Floats
    quartics: Floats

    @property
    def minimum(self) -> dict[int, float]:
        return {axis: offset.minimum for axis, offset in zip(self.axes, self.offsets, strict=True)}

    @cached_property
    def factors(self) -> Floats:
        """The factors (m, 3) of d, d^2 and d^4 in each main effect.

        The linear ones come from the pairs: averaged over one partner, a pair leaves the other's
        d times that partner's mean.
        """
        means, linear = np.array([offset.mean for offset in self.offsets]), np.zeros(len(self.axes))
        np.add.at(linear, self.pairs, 2 * self.couplings[:, None] * means[self.pairs[:, ::-1]])
        return np.column_stack([linear, self.diagonal, self.quartics])

    @cached_property
    def covariances(self) -> Floats:
        return np.array([offset.covariance for offset in self.offsets])

    @property
    def main_variances(self) -> Floats:
        return np.asarray(np.einsum("mi,mij,mj->m", self.factors, self.covariances, self.factors))

    @property
    def pair_variances(self) -> Floats:
        return np.asarray(4 * self.couplings**2 * self.covariances[self.pairs, 0, 0].prod(axis=1))

    @property
    def variance(self) -> float:
        return math.fsum([*self.main_variances, *self.pair_variances])

    def effects(self) -> Effects:
        mains = zip(self.axes, self.offsets, self.factors, strict=True)
        effects: Effects = {(axis,): offset.effect(factors) for axis, offset, factors in mains}
        sizes = np.sign(self.couplings) * np.sqrt(self.pair_variances)
        for (first, second), size in zip(self.pairs.tolist(), sizes[:, None], strict=True):
            effects[self.axes[first], self.axes[second]] = size
        return effects

    def recipes(self, part: float) -> list[Recipe]:
        """Its terms, scaled to hold this part of a problem's variance together."""
        scale, lowest = part / self.variance, self.minimum
        return [
            Pinned(term.axes, scale * share, term, {axis: lowest[axis] for axis in term.axes})
            for term, share in self.terms()
        ]

    def terms(self) -> list[tuple[Polynomial, float]]:
        """One pure polynomial per subset, with its variance."""
        terms = []
        for place, variance in enumerate(self.main_variances.tolist()):
            offset = self.offsets[place]
            coefficients = offset.coefficients(self.factors[place])
            if not self.quartics[place]:
                coefficients = coefficients[:2]
            degrees = tuple((k + 1,) for k in range(len(coefficients)))
            tables = (offset.table,) if offset.table else ()
            main = Polynomial((self.axes[place],), degrees, tuple(coefficients.tolist()), tables)
            terms.append((main, variance))
        rows = zip(self.pairs.tolist(), self.couplings, self.pair_variances.tolist(), strict=True)
        for places, coupling, variance in rows:
            both = [self.offsets[place].table for place in places]
            # On a continuous axis, the centred d is the first Legendre polynomial over root 12.
            coefficient = 2 * float(coupling) * 12.0 ** (-both.count(None) / 2)
            axes = tuple(self.axes[place] for place in places)
            tables = tuple(both) if any(both) else ()
            terms.append((Polynomial(axes, ((1, 1),), (coefficient,), tables), variance))
        return [(term, variance) for term, variance in terms if variance > 0]
