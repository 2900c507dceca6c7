"""A bowl: a polynomial of degree 4 in the offset d from its minimum, with pairs at most."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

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
_POWERS = np.arange(1, 5)[:, None]
_LOWER = np.tri(4)  # a power has no part of a higher degree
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
        """The sum of the powers with these factors, as one of a bowl's `Effects`."""
        return np.asarray(factors @ self._powers * np.sqrt(self._weights))

    @cached_property
    def _weights(self) -> Floats:
        return np.array(self.measure.probabilities) if self.measure.levels else _WEIGHTS

    @cached_property
    def means(self) -> Floats:
        """Of the first four powers of d."""
        return np.asarray((self.values**_POWERS * self._weights).sum(axis=1))

    @cached_property
    def _powers(self) -> Floats:
        """The first four powers of d, each less its mean."""
        return np.asarray(self.values**_POWERS - self.means[:, None])

    @cached_property
    def covariance(self) -> Floats:
        """The covariance matrix (4, 4) of the powers."""
        return np.asarray((self._powers[:, None] * self._powers * self._weights).sum(axis=2))

    @cached_property
    def table(self) -> Tabulated | None:
        return Tabulated.of(self.measure, self._powers) if self.measure.levels else None

    @cached_property
    def orthonormal(self) -> Floats:
        """Row k has the power k + 1 in orthonormal polynomials, which no minimum changes."""
        if not self.table:
            return self.expansion
        roots = np.sqrt(self._weights)
        monomials = np.vander(self.values - self.values.min(), 5, increasing=True)
        basis, triangle = np.linalg.qr(monomials * roots[:, None])
        basis = (basis * np.sign(triangle.diagonal()))[:, 1:]
        return np.pad(self._powers * roots @ basis, ((0, 0), (0, 4 - basis.shape[1])))

    @cached_property
    def expansion(self) -> Floats:
        """Row k has the coefficients of the power k + 1 in a `Polynomial`."""
        return np.eye(4) if self.table else self._powers @ _PROJECTION.T * _LOWER


@dataclass(frozen=True, eq=False)
class Bowl:
    """The sum of `powers[i, a] d_i^(a + 1)` and of `mixed[p, a, b] d_i^(a + 1) d_j^(b + 1)`.

    Row p of `pairs` (P, 2) has the places i < j in `axes`.
    `powers` is (m, 4), and `mixed` (P, 4, 4).
    """

    axes: Axes
    offsets: Sequence[Offset]
    powers: Floats
    pairs: Ints
    mixed: Floats

    @classmethod
    def quadratic(
        cls, axes: Axes, offsets: Sequence[Offset], diagonal: Floats, pairs: Ints, couplings: Floats
    ) -> Self:
        """`d' H d`, where H has the `diagonal`, and the `couplings` at the `pairs`."""
        powers, mixed = np.zeros((len(axes), 4)), np.zeros((len(pairs), 4, 4))
        powers[:, 1], mixed[:, 0, 0] = diagonal, 2 * couplings
        return cls(axes, offsets, powers, pairs, mixed)

    @property
    def form(self) -> Any:
        """The H of its quadratic part, as a sparse matrix."""
        from scipy.sparse import coo_array, diags_array

        upper = coo_array((self.mixed[:, 0, 0] / 2, self.pairs.T), shape=(len(self.axes),) * 2)
        return (upper + upper.T + diags_array(self.powers[:, 1])).tocsr()

    def bent(self, links: Ints, bends: Floats) -> Self:
        """A quadratic bowl with `d_j - bend d_i^2` in place of d_j, for each of the links (i, j).

        The pairs that this adds come after those that the bowl has.
        """
        from scipy.sparse import coo_array

        form = self.form
        bending = coo_array((-bends, links.T[::-1]), shape=form.shape).tocsr()
        cubic = 2 * form @ bending  # the factors of d_i d_j^2
        quartic = bending.T @ form @ bending
        powers = self.powers.copy()
        powers[:, 2], powers[:, 3] = cubic.diagonal(), quartic.diagonal()
        joined = np.transpose((abs(cubic) + abs(cubic.T) + abs(quartic)).nonzero()).tolist()
        listed = dict.fromkeys(map(tuple, [*self.pairs.tolist(), *joined]))
        pairs = np.array([(i, j) for i, j in listed if i < j], np.int64).reshape(-1, 2)
        first, second = pairs.T
        mixed = np.zeros((len(pairs), 4, 4))
        mixed[: len(self.pairs)] = self.mixed
        mixed[:, 0, 1], mixed[:, 1, 0] = cubic[first, second], cubic[second, first]
        mixed[:, 1, 1] = 2 * quartic.tocsr()[first, second]
        return replace(self, powers=powers, pairs=pairs, mixed=mixed)

    def scaled(self, factor: float) -> Self:
        return replace(self, powers=factor * self.powers, mixed=factor * self.mixed)

    @property
    def minimum(self) -> dict[int, float]:
        return {axis: offset.minimum for axis, offset in zip(self.axes, self.offsets, strict=True)}

    @cached_property
    def factors(self) -> Floats:
        """The factors (m, 4) of the powers in each main effect.

        Averaged over one partner, a pair leaves the other's powers times that partner's means.
        """
        means, factors = np.array([offset.means for offset in self.offsets]), self.powers.copy()
        first, second = self.pairs.T
        np.add.at(factors, first, np.einsum("pab,pb->pa", self.mixed, means[second]))
        np.add.at(factors, second, np.einsum("pab,pa->pb", self.mixed, means[first]))
        return factors

    @cached_property
    def covariances(self) -> Floats:
        return np.array([offset.covariance for offset in self.offsets])

    @property
    def main_variances(self) -> Floats:
        return np.asarray(np.einsum("mi,mij,mj->m", self.factors, self.covariances, self.factors))

    def pair_covariances(self, left: Floats, right: Floats) -> Floats:
        """Per pair, the covariance of the interactions with these two arrays for `mixed`."""
        first, second = self.covariances[self.pairs.T]
        return np.asarray((first @ left @ second * right).sum(axis=(1, 2)))

    @cached_property
    def pair_variances(self) -> Floats:
        return self.pair_covariances(self.mixed, self.mixed)

    @property
    def variance(self) -> float:
        return math.fsum([*self.main_variances, *self.pair_variances])

    def effects(self) -> Effects:
        """A pair's has its coefficients in orthonormal polynomials of the two coordinates."""
        mains = zip(self.axes, self.offsets, self.factors, strict=True)
        effects: Effects = {(axis,): offset.effect(factors) for axis, offset, factors in mains}
        first, second = np.array([offset.orthonormal for offset in self.offsets])[self.pairs.T]
        tables = first.transpose(0, 2, 1) @ self.mixed @ second
        for (i, j), table in zip(self.pairs.tolist(), tables, strict=True):
            effects[self.axes[i], self.axes[j]] = table.ravel()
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
        expansions = np.array([offset.expansion for offset in self.offsets])
        first, second = expansions[self.pairs.T]
        mains = np.einsum("ma,mak->mk", self.factors, expansions)
        interactions = first.transpose(0, 2, 1) @ self.mixed @ second
        subsets = [*([place] for place in range(len(self.axes))), *self.pairs.tolist()]
        variances = [*self.main_variances.tolist(), *self.pair_variances.tolist()]
        return [
            (self._polynomial(places, table), variance)
            for places, table, variance in zip(
                subsets, [*mains, *interactions], variances, strict=True
            )
            if variance > 0
        ]

    def _polynomial(self, places: list[int], table: Any) -> Polynomial:
        """From a table of coefficients with an axis for each place."""
        degrees = tuple(map(tuple, (np.argwhere(table) + 1).tolist()))
        tables = tuple(self.offsets[place].table for place in places)
        axes, coefficients = tuple(self.axes[place] for place in places), table[table != 0]
        return Polynomial(
            axes, degrees, tuple(coefficients.tolist()), tables if any(tables) else ()
        )
