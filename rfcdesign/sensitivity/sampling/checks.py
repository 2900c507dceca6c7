"""Claims held against a growing sample: which subsets are sampled, and what is still undecided."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Axes
from rfcdesign.sensitivity.claims import Claim, Implied
from rfcdesign.sensitivity.report import Check
from rfcdesign.sensitivity.sampling.contrasts import swaps
from rfcdesign.sensitivity.sampling.high_order import Bound, Bracket, Brackets
from rfcdesign.sensitivity.sampling.replicates import Estimator
from rfcdesign.sensitivity.sampling.statistics import Quantity, Statistic, interval, resolvable
from rfcdesign.sensitivity.verdict import Decision, decide

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A subset is worth starting on only if the budget has this many rows for it per replicate.
LEAST_ROWS = 32
_MINOR_NOISE = 1 / 8  # of the variance of a claim's noisiest part

# The subsets that are sampled, each with its bracket, or with None if it has its own contrast.
Sampled = Mapping[Axes, Bracket | None]
_Sum = dict[Quantity, float]  # quantities with their weights


def affordable_subsets(target: Indices, tolerance: float, per_row: float) -> Sampled:
    """The largest subsets that fit, beside the total indices, in so many evaluations per row."""
    brackets, low = Brackets(target.shares, target.total, tolerance), set(resolvable(target.shares))
    used = {(), *((axis,) for axis in range(len(target.names)))}
    room = max(per_row - 2 * len(used), 0)
    kept: dict[Axes, Bracket | None] = {}
    for axes in sorted(target.shares, key=lambda axes: -target.shares[axes]):
        bracket = None if axes in low or axes in used or room < 2 else brackets(axes)
        if bracket:
            cost = (
                bracket.between.cost(LEAST_ROWS) + bracket.lacking.cost(LEAST_ROWS)
            ) / LEAST_ROWS
            more = set()
        elif axes in used or (room >= 2 and 2 ** len(axes) <= len(used) + room):
            more = {swap for swap, _ in swaps((axes, False))} - used
            cost = 2 * len(more)
        else:
            continue
        if cost <= room:
            kept[axes], room = bracket, room - cost
            used |= more
    return kept


class Checker:
    """Holds claims against an estimator. Each lies between two weighted sums of quantities."""

    def __init__(self, claims: Sequence[Claim], target: Indices, sampled: Sampled) -> None:
        self._claims, self._targets = claims, list(map(Implied(target), claims))
        self._constants = np.array([[claim.constant] for claim in claims])
        lower, upper = zip(*_bounds(claims, sampled), strict=True)
        self.quantities = list(dict.fromkeys(q for bound in (*lower, *upper) for q in bound))
        self._lower, self._upper = self._matrix(lower), self._matrix(upper)
        self._used = abs(self._lower) + abs(self._upper)
        # The parts of a claim, such as its pairs, are sampled further only as their noise requires.
        parts: dict[tuple[int, object], _Sum] = defaultdict(dict)
        for place, ends in enumerate(zip(lower, upper, strict=True)):
            for q, weight in sorted((t for end in ends for t in end.items()), key=_size):
                parts[place, q if isinstance(q, Bound) else (q.kind, len(q.axes))][q] = weight
        self._parts, self._owners = self._matrix([*parts.values()]), [key[0] for key in parts]

    def _matrix(self, sums: Sequence[_Sum]) -> "csr_array":
        from scipy.sparse import csr_array

        places = {quantity: place for place, quantity in enumerate(self.quantities)}
        weights = [weight for summed in sums for weight in summed.values()]
        columns = [places[quantity] for summed in sums for quantity in summed]
        starts = np.cumsum([0, *map(len, sums)])
        return csr_array((weights, columns, starts), shape=(len(sums), len(places)))

    def _unseen(self, estimator: Estimator, sums: "csr_array") -> Floats:
        """What each sum may have missed: the most of any of its quantities."""
        unseen = estimator.unseen(list(map(estimator.rows, self.quantities)))
        return np.maximum.reduceat(unseen[sums.indices], sums.indptr[:-1])

    def _decide(self, estimator: Estimator) -> tuple[Floats, list[Decision]]:
        """Per claim, the middle of its bounds and the decision."""
        rows = list(map(estimator.rows, self.quantities))
        samples = estimator.stretch(estimator.samples(self.quantities), rows)
        bounds = self._constants + np.array([self._lower @ samples, self._upper @ samples])
        unseen = self._unseen(estimator, self._used)

        def intervals(level: float) -> Floats:
            low, high = interval(bounds, level)  # noise can turn two bounds round where they meet
            return np.column_stack([low.min(axis=0) - unseen, high.max(axis=0) + unseen])

        tolerances = [claim.tolerance for claim in self._claims]
        return bounds.mean(axis=(0, 2)), decide(self._targets, tolerances, intervals)

    def undecided(self, estimator: Estimator) -> list[Quantity]:
        """What the open claims need more of; nothing once one has failed."""
        verdicts = np.array([decision.verdict for decision in self._decide(estimator)[1]])
        if "fail" in verdicts:
            return []
        rows = list(map(estimator.rows, self.quantities))
        samples = estimator.stretch(estimator.numerators(self.quantities), rows)
        noise, most = (self._parts @ samples).var(axis=1), np.zeros(len(verdicts))
        np.maximum.at(most, self._owners, noise)
        major = noise >= _MINOR_NOISE * most[self._owners]
        major |= self._unseen(estimator, self._parts) > 0
        needed = self._parts[np.flatnonzero(major & (verdicts[self._owners] == "inconclusive"))]
        return [self.quantities[place] for place in np.unique(needed.indices)]

    def checks(self, estimator: Estimator, realised: Indices | None) -> list[Check]:
        estimates, decisions = self._decide(estimator)
        stated = (lambda claim: math.nan) if realised is None else Implied(realised)
        named = estimator.variables.named
        return [
            Check(
                c.kind, named(c.axes), c.label, target, c.tolerance, estimate, *decision, stated(c)
            )
            for c, target, estimate, decision in zip(
                self._claims, self._targets, estimates.tolist(), decisions, strict=True
            )
        ]


def _size(term: tuple[Quantity, float]) -> float:
    return abs(term[1])


def _combine(terms: Iterable[tuple[float, _Sum]]) -> _Sum:
    combined: _Sum = defaultdict(float)
    for factor, summed in terms:
        for quantity, weight in summed.items():
            combined[quantity] += factor * weight
    return combined


def _bounds(claims: Sequence[Claim], sampled: Sampled) -> list[tuple[_Sum, _Sum]]:
    """The lower and the upper bound of each claim, without its constant."""

    @cache
    def bounds(statistic: Statistic) -> tuple[_Sum, _Sum]:
        bracket = sampled[statistic.axes] if statistic.kind == "subset" else None
        if bracket is None:
            return {statistic: 1.0}, {statistic: 1.0}
        between, lacking, inside = bracket
        k, order = len(lacking.others), len(statistic.axes)
        # By the number of members that it lacks, the least share of each listed subset inside.
        least = [
            (order - len(v), bounds(Statistic("subset", v))[0]) for v in inside if v in sampled
        ]
        return (
            _combine([(1, {between: 1, lacking: -1}), *((d - 1, low) for d, low in least)]),
            _combine([(1, {between: 1, lacking: -1 / k}), *((d / k - 1, low) for d, low in least)]),
        )

    return [
        (
            _combine((sign, bounds(statistic)[sign < 0]) for sign, statistic in claim.terms),
            _combine((sign, bounds(statistic)[sign > 0]) for sign, statistic in claim.terms),
        )
        for claim in claims
    ]
