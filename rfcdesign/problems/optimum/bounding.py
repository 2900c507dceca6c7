"""Closes in on the minimum of one connected part, from above and below.

Each round minimises over the ends of all pieces, less what the function can dip between them.
Pieces that cannot beat the best value are dropped, and the others are cut finer. A region whose
tables outgrow memory is halved.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from rfcdesign.components.component import Component
from rfcdesign.components.profiles import Profile, Variation
from rfcdesign.core.arrays import Floats
from rfcdesign.core.subsets import Axes
from rfcdesign.problems.optimum.budget import CALL, Budget
from rfcdesign.problems.optimum.certificate import least_sum
from rfcdesign.problems.optimum.elimination import (
    Bucket,
    elimination_order,
    entries,
    minimise,
    plan_buckets,
)
from rfcdesign.problems.optimum.parts import Part
from rfcdesign.problems.optimum.pieces import Pieces, covering
from rfcdesign.variables.marginals import Marginal

_LARGEST_TABLE = 2**24
_LARGEST_DIVIDED = 2**20  # if the result is only a bound
_MOST_ENTRIES = 2**25  # in memory, of the terms' tables and again of the buckets'
_CHEAP_ROUNDS = 64  # The affordable work is this many times the entries of a cheap round.
_PROGRESS = 0.8  # a round that is not exact must shrink the gap by this factor to earn another
_ROUNDS = 4  # large rounds that the budget must cover before halving begins
_HOPE = 100  # budgets that an exact round on a lattice may cost, for halving to be tried
_LEAST_CUT, _FINEST_CUT = 1.5, 64  # how many pieces one becomes in a round
_ROOM = 2**22  # entries that a table would reach if all its pieces were cut as the lowest are


@dataclass
class Bracket:
    """The minimum of a part lies between `floor` and `value`, its value at the coordinates `u`."""

    u: Floats
    value: float
    floor: float

    def offer(self, u: Floats, value: float) -> None:
        if value < self.value:
            self.u, self.value = u, value


class _Region(NamedTuple):
    pieces: list[Pieces]
    floor: float
    bound: float = -math.inf  # of the last round, which need not have been the best


class _Plan(NamedTuple):
    tabled: list[Part]
    constant: float  # the least of the subsets that are too large for a table
    buckets: list[Bucket]
    exact: bool
    work: float


def profiles_by_axis(part: Part) -> list[list[Profile]]:
    """The distinct profiles along each of the part's axes."""
    along: list[dict[Profile, None]] = [{} for _ in part.axes]
    for _, term in part.terms:
        for axis, profile in zip(term.axes, term.profiles() or (), strict=False):
            along[axis][profile] = None
    return [list(profiles) for profiles in along]


def tighten(
    bracket: Bracket, part: Part, marginals: Sequence[Marginal], gap: float, budget: Budget
) -> None:
    """Narrow the bracket to `gap`, or as far as the part's width and the budget allow."""
    if not budget.spend(CALL * part.work):
        return
    by_subset: dict[Axes, list[tuple[float, Component]]] = defaultdict(list)
    for term in part.terms:
        by_subset[term[1].axes].append(term)
    subsets = [Part(terms) for terms in by_subset.values()]
    pieces = list(map(covering, profiles_by_axis(part), marginals))
    order = elimination_order(by_subset, _sizes(pieces))
    _Narrowing(bracket, part, subsets, order, gap, budget, [_Region(pieces, bracket.floor)]).run()


@dataclass
class _Narrowing:
    """Whatever is in none of the `regions` lies above the best value, or above `closed`."""

    bracket: Bracket
    part: Part
    subsets: list[Part]
    order: list[int]
    gap: float
    budget: Budget
    regions: list[_Region]
    closed: float = math.inf

    def run(self) -> None:
        while self.regions:
            region = self.regions.pop()
            if self.bracket.value - region.floor <= self.gap:
                self.closed = min(self.closed, region.floor)
            elif not self._narrow(region):
                break
        floors = (region.floor for region in self.regions)
        self.bracket.floor = min(self.closed, self.bracket.value, *floors)

    def _narrow(self, region: _Region) -> bool:
        """Put back what is left of the region after a round. Says whether to go on."""
        bracket, pieces = self.bracket, region.pieces
        plan = self._plan(pieces)
        if not plan.exact and self._halve(region, self.budget.left / _ROUNDS):
            return True
        if not plan.tabled or not self.budget.spend(plan.work):
            self.regions.append(region)
            return False
        slacks = _slacks(plan.tabled, pieces)
        bound, u, piece_bounds = _relax(plan, pieces, slacks)
        bracket.offer(u, float(self.part.values(u[None])[0]))
        floor = max(region.floor, bound)
        if bracket.value - floor <= self.gap:
            self.closed = min(self.closed, floor)
            return True

        kept, excesses = [], []
        for axis, bounds in enumerate(piece_bounds):
            alive = bounds <= bracket.value + self.gap
            if not alive.any():  # the whole region lies above the best value
                return True
            kept.append(pieces[axis].kept(alive))
            excesses.append(bounds[alive] - bounds.min())
            slacks[axis] = slacks[axis][alive]
        finer = _refine(kept, slacks, excesses, plan.buckets, self.gap)

        changed = not _sizes(finer) == _sizes(kept) == _sizes(pieces)
        progressed = bracket.value - bound < _PROGRESS * (bracket.value - region.bound)
        if changed and (plan.exact or progressed):
            self.regions.append(_Region(finer, floor, bound))
            return True
        region = _Region(kept, floor, bound)
        if changed and self._plan(kept).exact:
            self.regions.append(region)
            return True
        # Without slack, most halves fall to their bounds long before an exact round.
        discrete = not any(map(np.any, slacks))
        if not plan.exact and discrete and self._halve(region, _HOPE * self.budget.left):
            return True
        self.regions.append(region)
        return False

    def _plan(self, pieces: Sequence[Pieces]) -> _Plan:
        return _plan(self.subsets, _sizes(pieces), self.order, self.budget.left)

    def _halve(self, region: _Region, affordable: float) -> bool:
        """Put back two halves, if only memory forbids an exact round. The likelier goes on top."""
        pieces, sizes = region.pieces, _sizes(region.pieces)
        if max(entries(subset.axes, sizes) for subset in self.subsets) > affordable:
            return False
        buckets = plan_buckets(_scopes(self.subsets, len(sizes)), sizes, self.order, affordable)
        widest = max((bucket.scope for bucket in buckets), key=lambda scope: entries(scope, sizes))
        axis = max(widest, key=lambda axis: len(pieces[axis].low))
        along, copies = pieces[axis], entries(widest, sizes) / _LARGEST_TABLE
        work = _work(self.subsets, buckets, sizes) + copies * CALL * len(self.subsets)
        if len(buckets) > len(sizes) or work > affordable or copies <= 1 or len(along.low) < 2:
            return False
        upper = np.arange(len(along.low)) >= len(along.low) // 2
        likelier = upper if self.bracket.u[axis] >= along.low[upper][0] else ~upper
        for side in (~likelier, likelier):
            half = [*pieces[:axis], along.kept(side), *pieces[axis + 1 :]]
            self.regions.append(region._replace(pieces=half))
        return True


def _sizes(pieces: Sequence[Pieces]) -> list[int]:
    return [len(along.points) for along in pieces]


def _scopes(tabled: Sequence[Part], count: int) -> list[Axes]:
    """Those of the subsets' tables, and then of one table of slack per variable."""
    return [subset.axes for subset in tabled] + [(axis,) for axis in range(count)]


def _plan(subsets: list[Part], sizes: list[int], order: list[int], affordable: float) -> _Plan:
    """An exact round if memory and the `affordable` work allow one, and else one that only bounds.

    Variable i has `sizes[i]` points, and `order` is that of their elimination. The cheap round has
    a lower limit on a table's entries. A subset past the limit counts with its least value.
    """
    cheap_entries = min(affordable / _CHEAP_ROUNDS, 4 * _MOST_ENTRIES)  # of all tables together
    cheap = min(_LARGEST_DIVIDED, cheap_entries / len(subsets))
    for limit in (_LARGEST_TABLE, cheap):
        tabled = [subset for subset in subsets if entries(subset.axes, sizes) <= limit]
        buckets = plan_buckets(_scopes(tabled, len(sizes)), sizes, order, limit)
        exact = len(tabled) == len(subsets) and len(buckets) == len(sizes)
        work = _work(tabled, buckets, sizes)
        in_memory = sum(entries(bucket.rest, sizes) for bucket in buckets)
        if exact and work <= affordable and in_memory <= _MOST_ENTRIES:
            break
    constant = math.fsum(least_sum(s.terms) for s in subsets if entries(s.axes, sizes) > limit)
    return _Plan(tabled, constant, buckets, exact, work)


def _work(tabled: Sequence[Part], buckets: Sequence[Bucket], sizes: Sequence[int]) -> float:
    filling = sum(subset.work * (entries(subset.axes, sizes) + CALL) for subset in tabled)
    return filling + sum((2 + len(b.children)) * (entries(b.scope, sizes) + CALL) for b in buckets)


def _slacks(subsets: Sequence[Part], pieces: Sequence[Pieces]) -> list[Floats]:
    """Per variable and piece: how far the function can dip below the lower of the piece's ends."""
    if all((along.low == along.high).all() for along in pieces):
        return [np.zeros(len(along.low)) for along in pieces]
    by_axis: list[dict[Profile, _Sized]] = [{} for _ in pieces]
    for subset in subsets:
        for reach, profiles in subset.bounded:
            factors = []
            for axis, profile in zip(subset.axes, profiles, strict=True):
                if (sized := by_axis[axis].get(profile)) is None:
                    variation = profile.variation(pieces[axis].low, pieces[axis].high)
                    sized = by_axis[axis][profile] = _Sized(variation, float(variation.peak.max()))
                factors.append(sized)
            # Along one axis, a term varies as its factor times the largest that the others get.
            peaks = [factor.peak for factor in factors]
            for i, factor in enumerate(factors):
                factor.size += reach * math.prod(peaks[:i] + peaks[i + 1 :])
    return [
        along.slack({profile: (sized.size, sized.variation) for profile, sized in terms.items()})
        for along, terms in zip(pieces, by_axis, strict=True)
    ]


@dataclass
class _Sized:
    """A profile on an axis's pieces, and the size of all the terms that have it."""

    variation: Variation
    peak: float
    size: float = 0.0


def _relax(
    plan: _Plan, pieces: Sequence[Pieces], slacks: Sequence[Floats]
) -> tuple[float, Floats, list[Floats]]:
    """A lower bound, a point that comes near it, and per variable a bound within each piece."""
    sizes = _sizes(pieces)
    dips = [np.zeros(size) for size in sizes]
    for along, slack, dip in zip(pieces, slacks, dips, strict=True):
        np.maximum.at(dip, along.ends.ravel(), np.concatenate([slack, slack]))

    def table(k: int) -> Floats:
        if k >= len(plan.tabled):
            return -dips[k - len(plan.tabled)]
        return plan.tabled[k].grid([pieces[axis].points for axis in plan.tabled[k].axes])

    held = sum(entries(subset.axes, sizes) for subset in plan.tabled) <= _MOST_ENTRIES
    scopes = _scopes(plan.tabled, len(sizes))
    minimum = minimise(plan.buckets, scopes, cache(table) if held else table, sizes)
    u = np.array([along.points[k] for along, k in zip(pieces, minimum.choice, strict=True)])
    least = [
        (marginal + dip)[along.ends].min(axis=0) - slack + plan.constant
        for along, slack, dip, marginal in zip(pieces, slacks, dips, minimum.marginals, strict=True)
    ]
    return minimum.value + plan.constant, u, least


def _refine(
    pieces: Sequence[Pieces],
    slacks: Sequence[Floats],
    excesses: Sequence[Floats],
    buckets: Sequence[Bucket],
    gap: float,
) -> list[Pieces]:
    """Cuts that level the slack across the variables. Small tables are cut finer at a time.

    A piece whose bound exceeds its variable's lowest may keep a share of that excess as slack,
    since it does not hold the bound down.
    """
    sizes = _sizes(pieces)
    room = min((_ROOM / entries(b.scope, sizes)) ** (1 / len(b.scope)) for b in buckets)
    cut = min(max(room, _LEAST_CUT), _FINEST_CUT)
    pairs = [(slack, excess / cut) for slack, excess in zip(slacks, excesses, strict=True)]
    aim = max(sum((slack - free).max() for slack, free in pairs) / cut**2, gap / 2) / len(pieces)
    counts = (np.sqrt(slack / np.maximum(aim, free)) for slack, free in pairs)
    return [
        along.split(np.ceil(count).clip(1, _FINEST_CUT).astype(np.int64))
        for along, count in zip(pieces, counts, strict=True)
    ]
