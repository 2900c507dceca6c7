"""What a verification checks of a target, and how closely."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Axes, graded, label
from rfcdesign.sensitivity.report import Kind
from rfcdesign.sensitivity.sampling.contrasts import swaps
from rfcdesign.sensitivity.sampling.statistics import Statistic
from rfcdesign.targets.target import Target
from rfcdesign.variables.variables import Variables

_SUM_FACTOR = 3  # sums of many shares get this multiple of the tolerance
_RELATIVE_FACTOR = 25  # at a tolerance of 0.01, a total index may be off by a quarter of itself
_MANY_SUBSETS = 100
_POOLED_SUBSETS = 10


@dataclass(frozen=True)
class Claim:
    """That the sum of `statistics`, or for "outside" 1 less that sum, is as the target says."""

    kind: Kind
    axes: Axes
    label: str
    statistics: tuple[Statistic, ...]
    tolerance: float

    def of_sum(self, total: float) -> float:
        return 1 - total if self.kind == "outside" else total


class Implied:
    """The statistics that a set of indices implies; NaN where it does not say."""

    def __init__(self, indices: Indices) -> None:
        self._indices = indices
        self._total = indices.total

    def __call__(self, claim: Claim) -> float:
        value = claim.of_sum(math.fsum(map(self._statistic, claim.statistics)))
        return 0.0 if abs(value) < 1e-14 and claim.kind == "outside" else value

    def _statistic(self, statistic: Statistic) -> float:
        kind, axes = statistic
        if kind == "subset":
            return self._indices.share(axes)
        if kind == "closed":
            return self._indices.closed(axes)
        if len(axes) == 1:
            return float(self._total[axes[0]])
        return 1 - self._indices.closed(tuple(set(range(len(self._total))) - set(axes)))


def as_claimed(target: Target, variables: Variables) -> Indices:
    """What a target claims of a function that was not made from it: no assumed interaction."""
    whole = Indices(variables.names, target.on(variables.columns))
    if not target.assumed:
        return whole
    first: dict[Axes, float] = {(axis,): share for axis, share in enumerate(whole.first)}
    return Indices(variables.names, first, complete=False, total=whole.total)


def plan_claims(
    target: Indices, tolerance: float, most_mixes: int | None, direct: Sequence[Axes] | None = None
) -> tuple[list[Claim], list[str]]:
    """The claims to check, and sentences on what they leave out.

    `most_mixes` limits the evaluations per row; None says that every subset comes for free.
    Only the subsets in `direct`, by default all, are checked one by one.
    """
    n = len(target.names)
    low = dict.fromkeys(target.shares if direct is None else direct)
    high = [axes for axes in target.shares if axes not in low] + [s.axes for s in target.spreads]
    groups = [axes for axes in dict.fromkeys(high) if len(axes) < n and target.complete]
    wanted = [Statistic("subset", axes) for axes in low] + [Statistic("closed", g) for g in groups]
    kept = _affordable(wanted, target, most_mixes)
    subsets = sorted((axes for kind, axes in kept if kind == "subset"), key=graded)

    def name(axes: Axes) -> str:
        return label(target.names[axis] for axis in axes)

    def shares(members: Sequence[Axes]) -> tuple[Statistic, ...]:
        return tuple(Statistic("subset", axes) for axes in members)

    claims = [Claim("subset", axes, name(axes), shares([axes]), tolerance) for axes in subsets]
    if subsets and len(subsets) + len(high) < 2**n - 1:
        allowed = tolerance * (_SUM_FACTOR if high or len(subsets) > _MANY_SUBSETS else 1)
        claims.append(Claim("outside", (), "all other subsets", shares(subsets), allowed))
    by_order = defaultdict(list)
    for axes in subsets:
        by_order[len(axes)].append(axes)
    highest = max(map(len, [*subsets, *high]), default=0)
    for q, members in by_order.items():
        # In between, the noise from common supersets adds up beyond any budget.
        if len(members) > _POOLED_SUBSETS and (q <= 2 or q == highest):
            text = f"sum of {len(members)} subsets of order {q}"
            claims.append(Claim("order", (), text, shares(members), _SUM_FACTOR * tolerance))
    for axes in (axes for kind, axes in kept if kind == "closed"):
        closed, total = (Statistic("closed", axes),), (Statistic("total", axes),)
        claims.append(Claim("closed", axes, f"closed {name(axes)}", closed, tolerance))
        claims.append(Claim("group total", axes, f"total {name(axes)}", total, tolerance))
    # Two members' totals pin a high-order subset's share; the others show that they belong to it.
    witnesses = {axis for axes in high for axis in (axes[0], axes[-1])}
    for axis, index in enumerate(target.total.tolist()):
        total, allowed = (Statistic("total", (axis,)),), _total_tolerance(index, n, tolerance)
        allowed = min(allowed, tolerance) if axis in witnesses or not target.complete else allowed
        claims.append(Claim("total", (axis,), f"total {name((axis,))}", total, allowed))

    unchecked = []
    if not target.complete:
        unchecked.append("The target does not list every interaction; totals stand for the rest.")
    if high:
        unchecked.append(
            "The high-order subsets were not checked one by one, but through closed and total "
            "indices."
        )
    if len(kept) < len(wanted):
        unchecked.append(
            f"{len(wanted) - len(kept):,} of the smallest subsets did not fit the budget. They "
            "count only in the total indices and in the share of all other subsets."
        )
    if small := sum(target.share(axes) < tolerance for axes in subsets):
        unchecked.append(
            f"The tolerance of {tolerance:g} cannot tell {small:,} of the target's shares from 0; "
            "those also count in sums and total indices."
        )
    return claims, unchecked


def _total_tolerance(total: float, n: int, tolerance: float) -> float:
    """Relative, since among many variables every index is below an absolute tolerance."""
    allowed = max(_RELATIVE_FACTOR * total, min(1.0, (10 / n) ** 2))
    return tolerance * min(allowed, _SUM_FACTOR)


def _affordable(wanted: list[Statistic], target: Indices, most: int | None) -> list[Statistic]:
    """The largest of `wanted` whose mixes, with those of the total indices, are at most `most`."""
    if most is None:
        return wanted
    used = {(), *((axis,) for axis in range(len(target.names)))}
    kept = set()
    for statistic in sorted(wanted, key=lambda s: -target.shares.get(s.axes, 1.0)):
        more = {swap for swap, _ in swaps(statistic.contrast)} - used
        if not more or 2 * (len(used) + len(more)) <= most:
            used |= more
            kept.add(statistic)
    return [statistic for statistic in wanted if statistic in kept]
