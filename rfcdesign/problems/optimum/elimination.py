"""The minimum of a sum of tables, by eliminating one variable at a time.

Where a table would grow too large, its inputs are minimised in several groups (the mini-buckets
of Dechter and Rish, 2003). The results are then lower bounds.
"""

import heapq
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.subsets import Axes

_WIDEST = 32  # variables in a table


def entries(axes: Iterable[int], sizes: Sequence[int]) -> float:
    """The size of a table; infinite if it has too many axes."""
    lengths = [sizes[axis] for axis in axes]
    return math.prod(lengths) if len(lengths) <= _WIDEST else math.inf


def elimination_order(scopes: Iterable[Axes], sizes: Sequence[int]) -> list[int]:
    """Each time the variable with the smallest table. Those too entangled for one come last."""
    near: list[set[int]] = [{axis} for axis in range(len(sizes))]
    for scope in scopes:
        for axis in scope if len(scope) <= _WIDEST else ():
            near[axis].update(scope)
    heap = sorted((entries(neighbours, sizes), axis) for axis, neighbours in enumerate(near))
    order: dict[int, None] = {}
    while heap and heap[0][0] < math.inf:
        size, axis = heapq.heappop(heap)
        if axis not in order and size == entries(near[axis], sizes):
            order[axis] = None
            for other in near[axis] - {axis}:
                near[other] |= near[axis]
                near[other].remove(axis)
                if len(near[other]) <= _WIDEST:
                    heapq.heappush(heap, (entries(near[other], sizes), other))
    rest = (axis for axis in range(len(sizes)) if axis not in order)
    return [*order, *sorted(rest, key=lambda axis: len(near[axis]))]


@dataclass
class Bucket:
    """Tables, and the results of earlier buckets, to be added and minimised over `axis`."""

    axis: int
    scope: Axes
    tables: list[int] = field(default_factory=list)
    children: list[int] = field(default_factory=list)
    rest: Axes = ()  # the scope of its result


def plan_buckets(
    scopes: Sequence[Axes], sizes: Sequence[int], order: Sequence[int], limit: float
) -> list[Bucket]:
    """The buckets in order, none above `limit` entries unless one of its tables is."""
    rank = {axis: place for place, axis in enumerate(order)}
    waiting: dict[int, list[tuple[Axes, bool, int]]] = {axis: [] for axis in order}
    for number, scope in enumerate(scopes):
        waiting[min(scope, key=rank.__getitem__)].append((scope, False, number))
    buckets: list[Bucket] = []
    for axis in order:
        on_axis: list[Bucket] = []
        for scope, is_child, number in sorted(waiting[axis], key=lambda item: -len(item[0])):
            for bucket in on_axis:
                joined = {*bucket.scope, *scope}
                if len(joined) == len(bucket.scope) or entries(joined, sizes) <= limit:
                    bucket.scope = tuple(sorted(joined))
                    break
            else:
                on_axis.append(bucket := Bucket(axis, scope))
            (bucket.children if is_child else bucket.tables).append(number)
        for bucket in on_axis:
            bucket.rest = rest = tuple(other for other in bucket.scope if other != axis)
            if rest:
                waiting[min(rest, key=rank.__getitem__)].append((rest, True, len(buckets)))
            buckets.append(bucket)
    return buckets


class Minimum(NamedTuple):
    value: float
    choice: list[int]  # a state per variable, which has that value if no bucket was divided
    marginals: list[Floats]  # per variable, the least value with each of its states


def minimise(
    buckets: Sequence[Bucket],
    scopes: Sequence[Axes],
    table: Callable[[int], Floats],
    sizes: Sequence[int],
) -> Minimum:
    """`table(k)` has an axis for each variable in `scopes[k]`. Every variable is in some scope."""
    passed: list[Floats] = []

    def total(bucket: Bucket) -> Floats:
        inputs = [(scopes[k], table(k)) for k in bucket.tables]
        inputs += [(buckets[k].rest, passed[k]) for k in bucket.children]
        summed: Floats = np.zeros(())
        for scope, values in sorted(inputs, key=lambda item: item[1].size):
            summed = summed + values.reshape([sizes[a] if a in scope else 1 for a in bucket.scope])
        return summed

    for bucket in buckets:
        passed.append(total(bucket).min(axis=bucket.scope.index(bucket.axis)))
    roots = [k for k, bucket in enumerate(buckets) if not bucket.rest]
    value = math.fsum(float(passed[k]) for k in roots)
    # For each bucket, the least that all other tables add.
    outside = {k: np.asarray(value - passed[k]) for k in roots}
    choice, scores = [0] * len(sizes), [np.zeros(size) for size in sizes]
    marginals = [np.full(size, -np.inf) for size in sizes]
    for k, bucket in reversed(list(enumerate(buckets))):
        axis, belief = bucket.axis, total(bucket)
        scores[axis] += belief[tuple(slice(None) if a == axis else choice[a] for a in bucket.scope)]
        choice[axis] = int(scores[axis].argmin())
        belief += outside.pop(k).reshape([1 if a == axis else sizes[a] for a in bucket.scope])
        scopes_left = {(axis,), *(buckets[child].rest for child in bucket.children)}
        least = {scope: _onto(belief, bucket.scope, scope) for scope in scopes_left}
        marginals[axis] = np.maximum(marginals[axis], least[axis,])
        for child in bucket.children:
            outside[child] = least[buckets[child].rest] - passed[child]
    return Minimum(value, choice, marginals)


def _onto(table: Floats, scope: Axes, kept: Axes) -> Floats:
    return np.asarray(table.min(axis=tuple(i for i, axis in enumerate(scope) if axis not in kept)))
