"""What a verification checks of a target, and how closely."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Axes, graded, label
from rfcdesign.sensitivity.report import Kind
from rfcdesign.targets.target import Target
from rfcdesign.variables.variables import Variables

_SUM_FACTOR = 3  # sums of many shares get this multiple of the tolerance
_RELATIVE_FACTOR = 25  # at a tolerance of 0.01, a total index may be off by a quarter of itself
_MANY_SUBSETS = 100
_POOLED_SUBSETS = 10


class Statistic(NamedTuple):
    """The share of the subsets that equal, lie within, or meet `axes`."""

    kind: Literal["subset", "closed", "total"]
    axes: Axes

    def counts(self, subset: Axes) -> bool:
        """Whether the share of `subset` is a part of this statistic."""
        if self.kind == "total":
            return not set(self.axes).isdisjoint(subset)
        return subset == self.axes if self.kind == "subset" else set(subset) <= set(self.axes)


@dataclass(frozen=True)
class Claim:
    """That the sum of `statistics` is as the target says.

    For the kind "outside" it is what that sum leaves of a whole: of the total index of the
    variable in `axes`, or without one, of 1.
    """

    kind: Kind
    axes: Axes
    label: str
    statistics: tuple[Statistic, ...]
    tolerance: float

    @property
    def constant(self) -> float:
        return float(self.kind == "outside" and not self.axes)

    @property
    def terms(self) -> list[tuple[int, Statistic]]:
        """The statistics that are added to `constant`, each with its sign."""
        if self.kind != "outside":
            return [(1, statistic) for statistic in self.statistics]
        whole = [(1, Statistic("total", self.axes))] if self.axes else []
        return whole + [(-1, statistic) for statistic in self.statistics]


class Implied:
    """The values of claims that a set of indices implies; NaN where it does not say."""

    def __init__(self, indices: Indices) -> None:
        self._indices = indices
        self._total = indices.total

    def __call__(self, claim: Claim) -> float:
        value = claim.constant + math.fsum(sign * self._statistic(s) for sign, s in claim.terms)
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


def large_variables(target: Indices, tolerance: float) -> set[int]:
    """The variables whose total index, within its own tolerance, may exceed `tolerance`.

    The total of any other variable bounds the share of every subset that contains it.
    """
    n, totals = len(target.names), enumerate(target.total.tolist())
    return {i for i, total in totals if total + _total_tolerance(total, n, tolerance) > tolerance}


def plan_claims(
    target: Indices,
    tolerance: float,
    sampled: Collection[Axes] | None = None,
    high: Collection[Axes] = (),
) -> tuple[list[Claim], list[str]]:
    """The claims to check, and sentences on what they leave out.

    `sampled` are the subsets that sampling can afford. None stands for a fit, which gives every
    subset, and a sum as closely as a single share. Those in `high` are bounded, with more noise.
    """
    n = len(target.names)
    subsets = sorted(target.shares if sampled is None else sampled, key=graded)

    def name(axes: Axes) -> str:
        return label(target.names[axis] for axis in axes)

    claims = [Claim("subset", axes, name(axes), _shares([axes]), tolerance) for axes in subsets]
    if subsets and len(subsets) < 2**n - 1:
        if sampled is not None and len(subsets) > (_POOLED_SUBSETS if high else _MANY_SUBSETS):
            claims += _outside_by_variable(target, subsets, tolerance)
        else:
            claims.append(Claim("outside", (), "all other subsets", _shares(subsets), tolerance))
    claims += _sums_by_order(subsets, tolerance)
    for axes in (spread.axes for spread in target.spreads if len(spread.axes) < n):
        closed, total = (Statistic("closed", axes),), (Statistic("total", axes),)
        claims.append(Claim("closed", axes, f"closed {name(axes)}", closed, tolerance))
        claims.append(Claim("group total", axes, f"total {name(axes)}", total, tolerance))
    for axis, index in enumerate(target.total.tolist()):
        total, allowed = (Statistic("total", (axis,)),), _total_tolerance(index, n, tolerance)
        allowed = allowed if target.complete else min(allowed, tolerance)
        claims.append(Claim("total", (axis,), f"total {name((axis,))}", total, allowed))

    unchecked = []
    if not target.complete:
        unchecked.append("The target does not list every interaction; totals stand for the rest.")
    if len(subsets) < len(target.shares):
        unchecked.append(
            f"{len(target.shares) - len(subsets):,} of the subsets did not fit the budget. They "
            "count only in the total indices and in the share of all other subsets."
        )
    if small := sum(target.share(axes) < tolerance for axes in subsets):
        unchecked.append(
            f"The tolerance of {tolerance:g} cannot tell {small:,} of the target's shares from 0; "
            "those also count in sums and total indices."
        )
    return claims, unchecked


def _shares(subsets: Iterable[Axes]) -> tuple[Statistic, ...]:
    return tuple(Statistic("subset", axes) for axes in subsets)


def _outside_by_variable(target: Indices, subsets: Sequence[Axes], tolerance: float) -> list[Claim]:
    """The sum of all shares is too noisy to bound an unlisted subset. One variable's sum is not."""
    claims = [Claim("outside", (), "all other subsets", _shares(subsets), _SUM_FACTOR * tolerance)]
    containing = defaultdict(list)
    for axes in subsets:
        for axis in axes:
            containing[axis].append(axes)
    for axis in sorted(large_variables(target, tolerance)) if target.complete else ():
        text = f"other subsets with {target.names[axis]}"
        claims.append(Claim("outside", (axis,), text, _shares(containing[axis]), tolerance))
    return claims


def _sums_by_order(subsets: Sequence[Axes], tolerance: float) -> list[Claim]:
    """At orders 1, 2 and the highest. In between, noise from common supersets adds up too far."""
    by_order = defaultdict(list)
    for axes in subsets:
        by_order[len(axes)].append(axes)
    allowed = _SUM_FACTOR * tolerance
    return [
        Claim("order", (), f"sum of {len(members)} subsets of order {q}", _shares(members), allowed)
        for q, members in by_order.items()
        if len(members) > _POOLED_SUBSETS and (q <= 2 or q == max(by_order))
    ]


def _total_tolerance(total: float, n: int, tolerance: float) -> float:
    """Relative, since among many variables every index is below an absolute tolerance."""
    allowed = max(_RELATIVE_FACTOR * total, min(1.0, (10 / n) ** 2))
    return tolerance * min(allowed, _SUM_FACTOR)
