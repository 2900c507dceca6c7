"""Variance spread over more subsets than can be listed."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.subsets import Axes


@dataclass(frozen=True, eq=False)
class Spread:
    """Every non-empty subset u of `axes` holds `scale * prod_u inside * prod_rest outside`.

    All sums over the 2^q subsets then have closed forms.
    """

    axes: Axes
    scale: float
    inside: Floats
    outside: Floats

    def scaled(self, factor: float) -> "Spread":
        return replace(self, scale=self.scale * factor)

    @cached_property
    def _places(self) -> dict[int, int]:
        return {axis: place for place, axis in enumerate(self.axes)}

    def _choose(self, subset: Axes, chosen: Floats) -> float:
        """The product with the factors `chosen` within the subset, and `outside` elsewhere."""
        places = [self._places[axis] for axis in subset if axis in self._places]
        factors = self.outside.copy()
        factors[places] = chosen[places]
        return self.scale * float(factors.prod())

    def share(self, subset: Axes) -> float:
        within = all(axis in self._places for axis in subset)
        return self._choose(subset, self.inside) if within else 0.0

    def closed(self, subset: Axes) -> float:
        """The sum over the subsets of `subset`."""
        return self._choose(subset, self.inside + self.outside) - self._choose((), self.inside)

    def sum(self) -> float:
        return self.closed(self.axes)

    def containing(self, weight: float) -> Floats:
        """Per axis, the sum over its subsets u of `share * weight^(|u| - 1)`."""
        factors = self.outside + weight * self.inside
        before = np.cumprod(np.r_[1.0, factors[:-1]])
        after = np.cumprod(np.r_[1.0, factors[:0:-1]])[::-1]
        return self.scale * self.inside * before * after

    def shapley(self) -> Floats:
        """Per axis, the sum of `share / |u|`, as the integral of `containing` over [0, 1]."""
        nodes, weights = np.polynomial.legendre.leggauss(min(len(self.axes), 400))
        parts = [w / 2 * self.containing((t + 1) / 2) for t, w in zip(nodes, weights, strict=True)]
        return np.asarray(np.sum(parts, axis=0))

    def by_order(self) -> Floats:
        """The sum over the subsets of each order, from 1 up."""
        sums = np.ones(1)
        for inside, outside in zip(self.inside, self.outside, strict=True):
            sums = np.convolve(sums, [outside, inside])
        return self.scale * sums[1:]
