"""Interactions that meet the total indices, when some subsets have a wanted or a fixed share."""

import heapq
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.core.streams import derive
from rfcdesign.core.subsets import Axes
from rfcdesign.targets.structures.systematic_sampling import (
    SLACK,
    interactions_exist,
    sample_interactions,
)

_DRAWS = 8
_ROUNDS = 300
_BARRED_COST = 1e4  # per unit of share, where missing a wanted share costs 1
_ORDER_COST = 1e-4
_CLOSE_ENOUGH = 1e-7
_SCALE = 1e3  # puts the solver's absolute tolerance far below SLACK


def variable_sums(shares: Mapping[Axes, float], n: int) -> Floats:
    """Per variable, the sum of the shares of its subsets."""
    sums = np.zeros(n)
    for axes, share in shares.items():
        if share:
            sums[list(axes)] += share
    return sums


def incidence(subsets: Collection[Axes], n: int) -> Any:
    """The sparse matrix (n, subsets) that does what `variable_sums` does."""
    from scipy.sparse import csc_array

    starts = np.cumsum([0, *map(len, subsets)])
    rows = np.fromiter(chain.from_iterable(subsets), np.int64)
    return csc_array((np.ones(len(rows)), rows, starts), shape=(n, len(subsets)))


def arrange_interactions(
    extra: Floats,
    rest: float,
    max_order: int,
    key: int,
    wanted: Mapping[Axes, float],
    barred: Collection[Axes] = (),
) -> dict[Axes, float]:
    """Interactions that meet the totals, with shares as near as can be to those `wanted`.

    A `barred` subset is in the result only if nothing else meets the totals.
    """
    held = {axes: share for axes, share in wanted.items() if share > 0}
    left = extra - variable_sums(held, len(extra)), rest - math.fsum(held.values())
    fits = interactions_exist(*left, max_order)
    tried: list[Axes] = []
    for draw in range(_DRAWS):
        free = sample_interactions(*left, max_order, derive(key, draw))
        if fits and not any(axes in wanted or axes in barred for axes in free):
            return held | free
        tried += free
    possible = sample_interactions(extra, rest, max_order, key)
    if not possible:
        return {}
    return _solve_programme(possible, tried, len(extra), max_order, wanted, barred)


def _solve_programme(
    possible: Mapping[Axes, float],
    tried: Iterable[Axes],
    n: int,
    max_order: int,
    wanted: Mapping[Axes, float],
    barred: Collection[Axes],
) -> dict[Axes, float]:
    """Improve on `possible` by a linear programme over all subsets, with column generation."""
    from scipy.optimize import linprog
    from scipy.sparse import vstack

    sums = np.r_[variable_sums(possible, n), math.fsum(possible.values())]
    mean_order = sums[:-1].sum() / sums[-1]
    orders = sorted(range(2, max_order + 1), key=lambda order: abs(order - mean_order))
    held = {axes: share for axes, share in wanted.items() if share > 0}
    columns = dict.fromkeys([*possible, *tried, *held])

    def cost(axes: Axes) -> float:
        return _BARRED_COST if axes in barred else float(axes in wanted)

    for _ in range(_ROUNDS):
        # A wanted subset has a second column, which earns 1 up to its wanted share.
        subsets = [*held, *columns]
        costs = np.r_[-np.ones(len(held)), [cost(axes) for axes in columns]]
        costs += _ORDER_COST * np.array([len(axes) / max_order for axes in subsets]) ** 2
        most = np.r_[list(held.values()), np.full(len(columns), np.inf)]
        result = linprog(
            costs,
            A_eq=vstack([incidence(subsets, n), np.ones((1, len(subsets)))]),
            b_eq=_SCALE * sums,
            bounds=np.column_stack([np.zeros(len(subsets)), _SCALE * most]),
            options={"primal_feasibility_tolerance": 1e-9, "presolve": False},
        )
        if not result.success:
            break
        shares: dict[Axes, float] = {}
        for axes, share in zip(subsets, (result.x / _SCALE).tolist(), strict=True):
            if share > SLACK / 1000:
                shares[axes] = shares.get(axes, 0.0) + share
        missed = sum(abs(shares.get(u, 0) - held.get(u, 0)) * cost(u) for u in {*shares, *held})
        if missed < _CLOSE_ENOUGH:
            return shares
        better = _price_columns(result.eqlin.marginals, orders, cost, columns)
        if not better:
            return shares
        columns.update(dict.fromkeys(better))
    raise RfcError(
        "no structure was found around the given subsets: give fewer of them, or another seed"
    )


def _price_columns(
    duals: Floats, orders: list[int], cost: Callable[[Axes], float], present: Collection[Axes]
) -> list[Axes]:
    """New subsets that would lower the cost, of the first of `orders` that has any."""
    highest = max(orders)
    for order in orders:
        base = duals[-1] - _ORDER_COST * (order / highest) ** 2
        gainful = _above(duals[:-1], order, _CLOSE_ENOUGH - base)
        new = (u for u, surplus in gainful if surplus > cost(u) and u not in present)
        if columns := list(islice(new, len(duals))):
            return columns
    return []


def _above(values: Floats, order: int, least: float) -> Iterator[tuple[Axes, float]]:
    """The subsets whose values add up to more than `least`, with the surplus, largest first."""
    ranking = np.argsort(-values, kind="stable")
    ranked = values[ranking].tolist()
    heap = [(least - math.fsum(ranked[:order]), tuple(range(order)))]
    seen = set()
    while heap and heap[0][0] < 0:
        shortfall, places = heapq.heappop(heap)
        yield tuple(sorted(ranking[list(places)].tolist())), -shortfall
        for i, (place, above) in enumerate(zip(places, (*places[1:], len(ranked)), strict=True)):
            moved = (*places[:i], place + 1, *places[i + 1 :]) if place + 1 < above else None
            if moved and moved not in seen:
                seen.add(moved)
                heapq.heappush(heap, (shortfall + ranked[place] - ranked[place + 1], moved))
