"""The sampled route to the moments. It needs nothing of a component but its values."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rfcdesign.components.component import Component
from rfcdesign.core import progress
from rfcdesign.core.arrays import Floats
from rfcdesign.core.subsets import Axes, subsets_of
from rfcdesign.sensitivity.sampling.contrasts import Contrasts
from rfcdesign.sensitivity.sampling.sequences import Stream, power_of_two
from rfcdesign.sensitivity.sampling.walsh_hadamard import from_walsh, walsh
from rfcdesign.synthesis.moments.exact import UNRESOLVED, Pair
from rfcdesign.variables.variables import Variables

NARROW = 8  # up to this order, a component is evaluated on all the mixes of its columns

_EVALUATIONS = 2**26
_ROWS = (2**11, 2**18)
_PLAIN_ROWS = 2**18
_HELD_VALUES = 2**24

Covariances = dict[Pair, dict[Axes, float]]


def sampled_moments(
    components: Sequence[Component],
    pairs: Sequence[Pair],
    variables: Variables,
    seed: int,
    effort: int = 1,
) -> Covariances:
    """The covariances per subset of these pairs. `effort` (a power of two) scales the sample."""
    sampler = _Sampler(components, variables, seed, effort)
    narrow = [pair for pair in pairs if all(len(components[k].axes) <= NARROW for k in pair)]
    wide = sorted(set(pairs) - set(narrow))
    return sampler.by_walsh(narrow) | sampler.by_contrasts(wide)


@dataclass(frozen=True)
class _Sampler:
    components: Sequence[Component]
    variables: Variables
    seed: int
    effort: int

    def _blocks(self, held: int, rows: int = 0) -> Iterator[tuple[float, Floats, Floats]]:
        """A and B in blocks, each with the weight of one row. A row gives `held` values."""
        rows = self.effort * (rows or int(np.clip(power_of_two(_EVALUATIONS / held), *_ROWS)))
        n = len(self.variables)
        stream = Stream(2 * n, 1, self.seed, "moments")
        with progress.task("Sampling the moments", rows) as advance:
            for _, u in stream.blocks(rows, max(_HELD_VALUES // held, 16)):
                for axis in np.flatnonzero(self.variables.discrete):
                    u[:, axis::n] = self.variables.marginals[axis].measure.quantile(u[:, axis::n])
                yield 1 / rows, u[:, :n], u[:, n:]
                advance(len(u))

    def _common(self, pair: Pair) -> Axes:
        first, second = (self.components[k].axes for k in pair)
        return tuple(sorted(set(first) & set(second)))

    def by_walsh(self, pairs: Sequence[Pair]) -> Covariances:
        if not pairs:
            return {}
        used = {k: self.components[k] for pair in pairs for k in pair}
        rows: dict[Axes, dict[int, int]] = defaultdict(dict)  # subset -> component -> row of W
        for k, component in used.items():
            for mask, subset in enumerate(_by_mask(component.axes)[1:], 1):
                rows[subset][k] = mask
        powers = {subset: np.zeros((len(masks), len(masks))) for subset, masks in rows.items()}
        for weight, a, b in self._blocks(sum(2 ** len(c.axes) for c in used.values())):
            w = {k: walsh(c.values, a[:, c.axes], b[:, c.axes]) for k, c in used.items()}
            for subset, masks in rows.items():
                stacked = np.array([w[k][row] for k, row in masks.items()])
                powers[subset] += weight * (stacked @ stacked.T)
        places = {subset: {k: i for i, k in enumerate(masks)} for subset, masks in rows.items()}
        covariances = {}
        for left, right in pairs:
            subsets = _by_mask(self._common((left, right)))[1:]
            pair_powers = [powers[v][places[v][left], places[v][right]] for v in subsets]
            terms = from_walsh(np.array([0.0, *pair_powers]))[1:]
            covariances[left, right] = dict(zip(subsets, terms.tolist(), strict=True))
        return covariances

    def by_contrasts(self, pairs: Sequence[Pair]) -> Covariances:
        """For pairs with a wide component: the subsets of the narrow ones, and then the rest."""
        narrow = {u for c in self.components if len(c.axes) <= NARROW for u in subsets_of(c.axes)}
        listed: dict[Pair, list[Axes]] = {}
        rest: dict[Pair, Axes] = {}
        for pair in pairs:
            both, common = [self.components[k] for k in pair], self._common(pair)
            pure = {c.axes for c in both if c.pure and len(c.axes) > NARROW}
            if pure:  # too wide to take apart, but its variance is known to lie in one subset
                listed[pair] = []
                rest |= {pair: common} if pure == {common} else {}
            elif min(len(c.axes) for c in both) <= NARROW:
                listed[pair] = list(subsets_of(common))
            else:
                listed[pair] = sorted(filter(frozenset(common).issuperset, narrow))
                rest[pair] = UNRESOLVED
        covariances = self._listed(listed)
        for pair, covariance in self._whole(list(rest)).items():
            covariances[pair][rest[pair]] = covariance - sum(covariances[pair].values())
        return covariances

    def _listed(self, listed: dict[Pair, list[Axes]]) -> Covariances:
        rows: dict[int, dict[Axes, int]] = defaultdict(dict)
        for pair, subsets in listed.items():
            for k in pair if subsets else ():
                for subset in subsets:
                    rows[k].setdefault(subset, len(rows[k]))
        plans = {}
        for k, subset_rows in rows.items():
            place = {axis: i for i, axis in enumerate(self.components[k].axes)}
            plans[k] = Contrasts((tuple(place[axis] for axis in u), False) for u in subset_rows)
        sums = {pair: np.zeros(len(subsets)) for pair, subsets in listed.items()}
        # A wide component costs several times as much per evaluation.
        held = 4 * sum(2 * len(plan.swaps) for plan in plans.values())
        for weight, a, b in self._blocks(held) if plans else ():
            sides = {}
            for k, plan in plans.items():
                axes = self.components[k].axes
                sides[k] = np.array(plan.sides(self.components[k].values, a[:, axes], b[:, axes]))
            for pair, subsets in listed.items():
                if subsets:
                    first, second = (sides[k][:, [rows[k][u] for u in subsets]] for k in pair)
                    sums[pair] += weight / 2 * (first * second[::-1]).sum(axis=(0, 2))
        return {pair: dict(zip(listed[pair], sums[pair].tolist(), strict=True)) for pair in listed}

    def _whole(self, pairs: Sequence[Pair]) -> dict[Pair, float]:
        """The covariance over all subsets, as half the mean product of `f(A) - f(B)`."""
        used = {k: self.components[k] for pair in pairs for k in pair}
        sums = dict.fromkeys(pairs, 0.0)
        for weight, a, b in self._blocks(len(used), _PLAIN_ROWS) if pairs else ():
            change = {k: c.values(a[:, c.axes]) - c.values(b[:, c.axes]) for k, c in used.items()}
            for left, right in pairs:
                sums[left, right] += weight / 2 * float((change[left] * change[right]).sum())
        return sums


def _by_mask(axes: Axes) -> list[Axes]:
    """The subsets of `axes`, the empty one first, in the order of the rows of `walsh`."""
    subsets: list[Axes] = [()]
    for axis in axes:
        subsets += [(*subset, axis) for subset in subsets]
    return subsets
