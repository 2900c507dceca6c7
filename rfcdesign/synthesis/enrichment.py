"""How much of the variance a user's base function gets."""

from collections.abc import Mapping

from rfcdesign.components.base import Base
from rfcdesign.core import streams
from rfcdesign.core.errors import RfcError, UnreachableTarget, abridged
from rfcdesign.core.subsets import Axes, label
from rfcdesign.sensitivity.estimators import RESOLVED_ORDER, Statistic, estimate, interval
from rfcdesign.synthesis.assembly import BUDGET, PRECISION
from rfcdesign.synthesis.moments import UNRESOLVED

_LEVEL = 1e-6
_NEGLIGIBLE = 1e-3


def check_base_fits(base: Base, target: Mapping[Axes, float], seed: int) -> None:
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
