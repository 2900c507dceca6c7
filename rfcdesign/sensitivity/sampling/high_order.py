"""Bounds on the share of a subset whose own contrast has too many mixes, or too much noise.

Take a subset u and a few of its members, the core w. A contrast over w removes every term of
eq. 5 that lacks a member of w. Of the subsets v between w and u,

    between = sum of S_v,        lacking = sum of (|u| - |v|) S_v.

Each v but u lacks from 1 to k = |u| - |w| members, so for any function

    between - lacking  <=  S_u  <=  between - lacking / k.

The core is chosen so that the target has few subsets but u there, and those are estimated in turn
and taken out of both sums. If the target is right, nothing is left of `lacking`, and the bounds
meet. It is the sum over the k members of the squared mean along that member, and a mean near 0 is
estimated with little noise from a few evenly spaced points.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

import numpy as np

from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.subsets import Axes
from rfcdesign.sensitivity.sampling.contrasts import swaps
from rfcdesign.sensitivity.sampling.sequences import power_of_two
from rfcdesign.variables.variables import Variables

_MOST_POINTS = 32
_MEMBERS_PER_LINE = 32  # so that even the first sample has several lines along every member
_LEAST_LINE_ROWS = 8
_NEGLIGIBLE = 1e-9
_LARGE_CORE = 3  # each member doubles the cost, and makes the tails heavier
_MOST_INSIDE = 16  # listed subsets between a core and its subset


class Bound(NamedTuple):
    """One of the two sums for the subset `axes`. A mean along a member takes `points` points."""

    kind: Literal["between", "lacking"]
    axes: Axes
    core: Axes
    points: int = 1

    @property
    def others(self) -> list[int]:
        return [axis for axis in self.axes if axis not in self.core]

    @property
    def lines(self) -> int:
        return math.ceil(len(self.others) / _MEMBERS_PER_LINE) if self.kind == "lacking" else 1

    def rows(self, rows: int) -> int:
        """How many of `rows` it uses. More points give less noise, and so need fewer rows."""
        return rows // max(min(self.points // 2, rows // _LEAST_LINE_ROWS), 1)

    def cost(self, rows: int) -> int:
        """The evaluations for `rows` rows of the sample."""
        return self.rows(rows) * self.lines * self.points * 4 << len(self.core)


class Bracket(NamedTuple):
    """The two sums for a subset, and the listed subsets in them besides itself."""

    between: Bound
    lacking: Bound
    inside: tuple[Axes, ...]


class Brackets:
    """Chooses how to bound the subsets of one target."""

    def __init__(self, shares: Mapping[Axes, float], total: Floats, tolerance: float) -> None:
        self._shares, self._total, self._tolerance = shares, total, tolerance
        self._containing: dict[int, list[Axes]] = defaultdict(list)
        for axes in (axes for axes, share in shares.items() if share > _NEGLIGIBLE):
            for axis in axes:
                self._containing[axis].append(axes)

    def __call__(self, axes: Axes) -> Bracket | None:
        """None if most of the subset's own subsets are listed, so that its contrast serves."""
        faces = (axes[:place] + axes[place + 1 :] for place in range(len(axes)))
        if all(self._shares.get(face, 0) > _NEGLIGIBLE for face in faces):
            return None
        members, share = set(axes), max(self._shares[axes], 0)
        core = [min(axes, key=lambda axis: self._total[axis])]
        # The other subsets that the core's contrast keeps, and how much noise each adds to a line.
        kept = {v: len(members - set(v)) * self._shares[v] for v in self._containing[core[0]]}
        quiet = max(share / 4, 2 * self._tolerance)
        while True:
            inside = [v for v in kept if len(v) < len(axes) and members.issuperset(v)]
            noise = sum(kept.values())
            if len(inside) <= _MOST_INSIDE and (noise <= quiet or len(core) >= _LARGE_CORE):
                break
            left = {a: sum(w for v, w in kept.items() if a in v) for a in axes if a not in core}
            core.append(min(left, key=left.__getitem__))
            kept = {v: weight for v, weight in kept.items() if core[-1] in v}
        if len(core) == len(axes):
            return None
        # More points on fewer rows lessen the noise of the subsets that have the member.
        k, varying = len(axes) - len(core), sum(self._shares[v] for v in kept)
        points = power_of_two(varying * k / max(self._tolerance, noise * math.sqrt(k) / 2))
        between, points = Bound("between", axes, tuple(sorted(core))), min(points, _MOST_POINTS)
        return Bracket(between, between._replace(kind="lacking", points=points), tuple(inside))


def products(
    bound: Bound,
    function: Callable[[Floats], Floats],
    variables: Variables,
    a: Floats,
    b: Floats,
    generator: np.random.Generator,
) -> Floats:
    """One unbiased estimate of the sum, as a variance, for each row of A and B (N, n).

    It is taken once from each, as a total index is, so that their errors partly cancel.
    """
    one, other = (_products(bound, function, variables, *x, generator) for x in ((a, b), (b, a)))
    return (one + other) / 2


def _products(
    bound: Bound,
    function: Callable[[Floats], Floats],
    variables: Variables,
    a: Floats,
    b: Floats,
    generator: np.random.Generator,
) -> Floats:
    left, right = a.copy(), b.copy()
    right[:, bound.axes] = a[:, bound.axes]
    signed = [(list(swap), sign) for swap, sign in swaps((bound.core, False))]

    def contrast(x: Floats) -> Floats:
        total = np.zeros(len(x))
        for columns, sign in signed:
            x[:, columns] = b[:, columns]
            total += sign * function(x)
            x[:, columns] = a[:, columns]
        return total / math.sqrt(len(signed))

    if bound.kind == "between":
        return contrast(left) * contrast(right)

    rows, others = np.arange(len(a)), np.array(bound.others)

    def mean_along(x: Floats, members: Ints) -> Floats:
        """On a lattice with a random shift, so that the two sides' errors are independent."""
        u = (np.arange(bound.points)[:, None] + generator.random(len(x))) / bound.points
        u = u.clip(2.0**-53, 1 - 2.0**-53)
        for member in np.unique(members):
            chosen = members == member
            line = variables.marginals[member].ppf(u[:, chosen].ravel())
            u[:, chosen] = line.reshape(bound.points, -1)
        total = np.zeros(len(x))
        for point in u:
            x[rows, members] = point
            total += contrast(x)
        x[rows, members] = a[rows, members]
        return total / bound.points

    summed = np.zeros(len(a))
    for part in np.array_split(others, bound.lines):
        members = generator.choice(part, len(a))
        summed += len(part) * mean_along(left, members) * mean_along(right, members)
    return summed
