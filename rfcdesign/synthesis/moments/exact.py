"""The variances and cross-covariances of components per subset, and the exact route to them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from rfcdesign.components.component import Component
from rfcdesign.components.covariances import covariances
from rfcdesign.components.factored import Factored
from rfcdesign.core import progress
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.core.indices import Indices
from rfcdesign.core.limits import MAX_COMPONENT_PAIRS
from rfcdesign.core.spreads import Spread
from rfcdesign.core.subsets import Axes

Pair = tuple[int, int]
UNRESOLVED: Axes = ()  # stands for all the subsets that sampling did not tell apart

_NEGLIGIBLE_ERROR, _LARGEST_ERROR = 1e-12, 0.05  # of a variance that is taken in expectation
_NEGLIGIBLE_SUPPORT = 1e-24  # a component that is zero but for this has no moments in doubles


@dataclass
class Moments:
    """`listed[k, l][u]` is the covariance of the u-terms (eq. 5) of the components k <= l.

    `spreads` add to it, and `errors` are relative standard errors of variances that were taken
    in expectation. `means` is filled by the exact route alone.
    """

    listed: dict[Pair, dict[Axes, float]] = field(default_factory=dict)
    spreads: list[tuple[Pair, Spread]] = field(default_factory=list)
    means: dict[int, float] = field(default_factory=dict)
    errors: dict[int, float] = field(default_factory=dict)

    def variances(self, count: int) -> list[float]:
        """The variance of each component."""
        sums = [math.fsum(self.listed.get((k, k), {}).values()) for k in range(count)]
        for (left, right), spread in self.spreads:
            sums[left] += spread.sum() if left == right else 0.0
        return sums

    def among(self, places: Sequence[int]) -> "Moments":
        """Those of some confined components, numbered in this rising order."""
        new = {k: number for number, k in enumerate(places)}
        pairs = ((k, other) for k in places for other in self._partners[k] if other in new)
        return Moments(
            {(new[k], new[other]): self.listed[k, other] for k, other in pairs},
            means={new[k]: self.means[k] for k in places},
            errors={new[k]: self.errors[k] for k in places if k in self.errors},
        )

    @cached_property
    def _partners(self) -> dict[int, list[int]]:
        partners = defaultdict(list)
        for k, other in self.listed:
            partners[k].append(other)
        return partners

    def covariance(self, count: int) -> Any:
        """The covariances of confined components, as a sparse matrix."""
        from scipy.sparse import csr_array

        # The diagonal is halved, since adding the transpose doubles it.
        halves = [
            math.fsum(by_subset.values()) / (2 if k == other else 1)
            for (k, other), by_subset in self.listed.items()
        ]
        upper = csr_array((halves, tuple(zip(*self.listed, strict=True))), shape=(count, count))
        return upper + upper.T

    def combined(self, weights: Floats) -> tuple[dict[Axes, float], list[Spread]]:
        """The variance per subset of the weighted sum."""
        w = weights.tolist()
        variances: dict[Axes, float] = defaultdict(float)
        for pair, by_subset in self.listed.items():
            if factor := _factor(w, pair):
                for axes, covariance in by_subset.items():
                    variances[axes] += factor * covariance
        spreads = [spread.scaled(_factor(w, pair)) for pair, spread in self.spreads]
        return variances, [spread for spread in spreads if spread.scale]

    def indices(self, weights: Floats, names: Sequence[str]) -> tuple[Indices, float, float]:
        """The indices, mean and variance of the weighted sum, from exact moments."""
        variances, spreads = self.combined(weights)
        variance = math.fsum([*variances.values(), *(spread.sum() for spread in spreads)])
        parts = weights**2 * self.variances(len(weights))
        if not variance > 1e-12 * parts.sum():
            raise RfcError("the fields cancel, or are all zero: their sum must have some variance")
        mean = math.fsum(weights[k] * component_mean for k, component_mean in self.means.items())
        spreads = [spread.scaled(1 / variance) for spread in spreads]
        shares = {axes: v / variance for axes, v in variances.items() if v}
        indices = Indices(names, shares, spreads=spreads)
        width = 1.96 * math.sqrt(sum(e**2 * parts[k] for k, e in self.errors.items()) / variance)
        if width > _LARGEST_ERROR:
            raise RfcError(
                f"a field has too many cells to sum, and so few of them carry its variance that "
                f"this is uncertain by {width:.0%}: give it more cells, a lower order, or levels "
                "with more even probabilities"
            )
        if width > _NEGLIGIBLE_ERROR:
            around = {u: (indices.share(u) - width, indices.share(u) + width) for u in shares}
            total = indices.total[:, None] + [-width, width]
            indices = Indices(
                names, shares, spreads=spreads, intervals=around, total_interval=total
            )
        return indices, mean, variance


def _factor(weights: Sequence[float], pair: Pair) -> float:
    return weights[pair[0]] * weights[pair[1]] * (1 if pair[0] == pair[1] else 2)


def overlapping(components: Sequence[Component], trust_purity: bool = True) -> list[Pair]:
    """The pairs k <= l that can have variance in the same subset."""
    same: dict[Axes, list[int]] = defaultdict(list)
    touching: dict[int, list[int]] = defaultdict(list)
    confined = [trust_purity and component.confined for component in components]
    for k, component in enumerate(components):
        same[component.axes].append(k)
        for axis in component.axes:
            touching[axis].append(k)
    pairs: set[Pair] = set()
    for k, component in enumerate(components):
        partners: Iterable[int] = same[component.axes]
        if not confined[k]:
            axes = frozenset(component.axes)
            near = {other for axis in axes for other in touching[axis]}
            partners = (o for o in near if not confined[o] or axes.issuperset(components[o].axes))
        pairs.update((min(k, other), max(k, other)) for other in partners)
        if len(pairs) > MAX_COMPONENT_PAIRS:
            raise RfcError(
                f"more than {MAX_COMPONENT_PAIRS:,} pairs of components overlap: use pure fields "
                "with exact moments, which need no cross-covariances, or fewer subsets"
            )
    return sorted(pairs)


def _direct_covariance(a: Component, b: Component) -> dict[Axes, float] | None:
    """The covariance per subset, if one of the two is pure and needs no factored form for it."""
    for pure, other in ((a, b), (b, a)):
        if (covariance := pure.covariance(other)) is not None:
            return {pure.axes: covariance}
    return None


def exact_moments(components: Sequence[Component]) -> tuple[Moments, list[Pair]]:
    """The moments of the components that have a factored form, and the other pairs."""
    moments, unfactored = Moments(), []

    @lru_cache(maxsize=128)
    def factored(k: int) -> Factored | None:
        return components[k].factored()

    pairs, supports = overlapping(components), [component.support for component in components]
    with progress.task("Integrating", len(pairs)) as advance:
        for pair in pairs:
            advance(1)
            if min(supports[k] for k in pair) < _NEGLIGIBLE_SUPPORT:
                continue
            k, other = pair
            a, b = components[k], components[other]
            if (direct := _direct_covariance(a, b)) is not None:
                moments.listed[pair] = direct
                if k == other:
                    moments.means[k] = 0.0
                continue
            first, second = factored(k), factored(other)
            if first is None or second is None:
                unfactored.append(pair)
                continue
            pure = a.pure or b.pure
            moments.listed[pair], spreads = covariances(first, a.axes, second, b.axes, pure)
            moments.spreads += [(pair, spread) for spread in spreads]
            if k == other:
                moments.means[k] = 0.0 if a.pure else first.mean
                if first.scatter is not None:
                    moments.errors[k] = first.error
                    if a.pure:
                        moments.listed[pair][a.axes] = first.scatter.sum()
                    else:
                        moments.spreads.append((pair, first.scatter))
    return moments, unfactored
