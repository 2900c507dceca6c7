"""What a user's base function asks of a design: its share, and indices by sampling."""

from collections.abc import Mapping

from rfcdesign.components.user_function import UserFunction
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, UnreachableTarget, abridged
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Axes, label
from rfcdesign.sensitivity.sampling.estimators import estimate
from rfcdesign.sensitivity.sampling.statistics import RESOLVED_ORDER, Statistic, interval
from rfcdesign.synthesis.moments.exact import UNRESOLVED, Moments
from rfcdesign.synthesis.pipeline import BUDGET, PRECISION

_LEVEL = 1e-6
_NEGLIGIBLE = 1e-3
_QUIET_ORDER = 4  # up to here, a subset's estimate is good enough to report


def check_base_fits(base: UserFunction, target: Mapping[Axes, float], seed: int) -> None:
    """Refuse a base with variance outside the target's subsets: fields only add variance."""
    variables, seed = base.variables, streams.derive(seed, "base")
    found = estimate(
        base.function, variables, [*target], precision=PRECISION, budget=BUDGET // 4, seed=seed
    )
    if not 1e-100 < found.variance < 1e100:
        raise RfcError(f"the base has a variance of {found.variance:g}: scale it nearer to 1")
    indices = found.indices()
    inside = [Statistic("subset", axes) for axes in target if axes in indices.shares]
    outside = 1 - found.samples(inside).sum(axis=0)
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
            f"the base has {outside.mean():.3f} of its variance outside the target's subsets up to "
            f"order {RESOLVED_ORDER}, and a higher order of a base cannot be resolved: give its "
            "other low-order subsets a share, or use a base without high-order interactions"
        )
    raise UnreachableTarget(
        f"the base has {outside.mean():.3f} of its variance in subsets that the target lacks, "
        f"{where}: fields cannot take variance away, so give those subsets a share"
    )


def base_share(
    variances: Mapping[Axes, float],
    target: Mapping[Axes, float],
    asked: float | None,
    tolerance: float,
) -> float:
    """The largest share at which no subset of the base exceeds its target, or a smaller one."""
    total = sum(v for axes, v in variances.items() if axes != UNRESOLVED)
    most = min(
        1.0, *(t * total / variances[u] for u, t in target.items() if variances.get(u, 0) > 0)
    )
    if asked is not None and asked > most + tolerance:
        raise UnreachableTarget(
            f"base_share is {asked:g}, but the base alone would then exceed the target: "
            f"give at most {most:.3f}, or leave it out"
        )
    return most if asked is None else min(asked, most)


def known_variances(exact: Moments, sampled: Moments, weights: Floats) -> dict[Axes, float]:
    """The variances of the high-order subsets that only fields have. The base comes last."""
    base = len(weights) - 1
    own = sampled.listed[base, base]
    variances, spreads = exact.combined(weights)
    return {
        axes: variance + sum(spread.share(axes) for spread in spreads)
        for axes, variance in variances.items()
        if len(axes) > _QUIET_ORDER and weights[base] ** 2 * abs(own.get(axes, 0)) < _NEGLIGIBLE**2
    }


def check_settled(indices: Indices, target: Mapping[Axes, float], tolerance: float) -> None:
    """Refuse estimates too uncertain to show whether the target was met."""
    widths = {u: (high - low) / 2 for u, (low, high) in indices.intervals.items() if u in target}
    worst = max(widths, key=widths.__getitem__)
    if widths[worst] > 2 * tolerance:
        subset = label(indices.names[axis] for axis in worst)
        raise UnreachableTarget(
            f"sampling leaves the share of {subset} uncertain "
            f"by {widths[worst]:.2g}, as happens when a base has heavy tails: transform the base "
            f"(by its logarithm, say), truncate its inputs, or raise tolerance from {tolerance:g}"
        )
