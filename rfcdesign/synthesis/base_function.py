"""What a user's base function asks of a design: its share, and indices by sampling."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from rfcdesign.components.shape import Pinned
from rfcdesign.components.user_function import UserFunction
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, UnreachableTarget, abridged, positive_number
from rfcdesign.core.subsets import Axes, label
from rfcdesign.sensitivity.sampling.estimators import estimate
from rfcdesign.sensitivity.sampling.statistics import RESOLVED_ORDER, Statistic, interval
from rfcdesign.synthesis.moments.exact import UNRESOLVED, Moments
from rfcdesign.synthesis.pipeline import BUDGET, PRECISION
from rfcdesign.variables.variables import Variables

_LEVEL = 1e-6  # the chance that a base which fits is refused
_NEGLIGIBLE = 1e-3  # a share of the variance
_QUIET_ORDER = 4  # up to here, a subset's estimate is good enough to report


@dataclass(frozen=True)
class Base:
    """A user's function as a component, and the share of the variance asked for it, if any."""

    component: UserFunction
    asked_share: float | None

    def check_fits(self, target: Mapping[Axes, float], seed: int) -> None:
        """Refuse a base with variance outside the target's subsets: fields only add variance."""
        variables, seed = self.component.variables, streams.derive(seed, "base")
        sampled = estimate(
            self.component.function,
            variables,
            [*target],
            precision=PRECISION,
            budget=BUDGET // 4,
            seed=seed,
        )
        if not 1e-100 < sampled.variance < 1e100:
            raise RfcError(f"the base has a variance of {sampled.variance:g}: scale it nearer to 1")
        indices = sampled.indices()
        inside = [Statistic("subset", axes) for axes in target if axes in indices.shares]
        outside = 1 - sampled.samples(inside).sum(axis=0)
        if interval(outside, _LEVEL)[0] <= _NEGLIGIBLE:
            return
        culprits = [
            f"{label(variables.named(axes))} ({share:.3f})"
            for axes, share in sorted(indices.shares.items(), key=lambda item: -item[1])
            if axes not in target and indices.intervals[axes][0] > _NEGLIGIBLE / 2
        ]
        where = f"such as {abridged(culprits, 5)}" if culprits else "which analyze can find"
        if not culprits and any(axes not in indices.shares for axes in target):
            raise UnreachableTarget(
                f"the base has {outside.mean():.3f} of its variance outside the target's subsets "
                f"up to order {RESOLVED_ORDER}, and a higher order of a base cannot be resolved: "
                "give its other low-order subsets a share, or use a base without high-order "
                "interactions"
            )
        raise UnreachableTarget(
            f"the base has {outside.mean():.3f} of its variance in subsets that the target lacks, "
            f"{where}: fields cannot take variance away, so give those subsets a share"
        )

    def recipe(
        self, variances: Mapping[Axes, float], target: Mapping[Axes, float], tolerance: float
    ) -> Pinned:
        """The base at the share asked for, or the largest at which no subset exceeds its target."""
        total = sum(variance for axes, variance in variances.items() if axes != UNRESOLVED)
        most = 1.0
        for axes, share in target.items():
            if variances.get(axes, 0) > 0:
                most = min(most, share * total / variances[axes])
        asked = most if self.asked_share is None else self.asked_share
        if asked > most + tolerance:
            raise UnreachableTarget(
                f"base_share is {asked:g}, but the base alone would then exceed the target: "
                f"give at most {most:.3f}, or leave it out"
            )
        return Pinned(self.component.axes, min(asked, most), self.component)


def checked_base(
    function: Callable[[Floats], Any] | None, share: float | None, variables: Variables
) -> Base | None:
    """From the arguments `base` and `base_share`."""
    asked = None if share is None else positive_number("base_share", share, most=1)
    if function is None:
        if asked is not None:
            raise RfcError("base_share is given without a base: give base, or leave both out")
        return None
    if not callable(function):
        raise RfcError(f"base is {function!r:.60}: give a function of points")
    return Base(UserFunction(tuple(range(len(variables))), function, variables), asked)


def known_variances(
    exact: Moments, base_variances: Mapping[Axes, float], weights: Floats
) -> dict[Axes, float]:
    """The variances of the high-order subsets that only fields have. The base's weight is last."""
    variances, spreads = exact.combined(weights)
    known = {}
    for axes, variance in variances.items():
        from_base = weights[-1] ** 2 * abs(base_variances.get(axes, 0))
        if len(axes) > _QUIET_ORDER and from_base < _NEGLIGIBLE**2:
            known[axes] = variance + sum(spread.share(axes) for spread in spreads)
    return known
