"""What sampling can be asked to estimate, and the interval of an estimate."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.subsets import Axes
from rfcdesign.sensitivity.claims import Statistic as Statistic
from rfcdesign.sensitivity.sampling.contrasts import Contrast, swaps
from rfcdesign.sensitivity.sampling.high_order import Bound

LEAST_VARIANCE = 1e-14  # of values that are scaled to about 1; below it, only rounding is left
RESOLVED_ORDER = 6  # above this, a subset's 2^(q + 1) evaluations per row are too many

_RESOLVED_SHARES = dict.fromkeys(range(1, 5), math.inf) | {5: 0.25, RESOLVED_ORDER: 0.1}

# Whatever an estimator can be asked for.
Quantity = Statistic | Bound


def contrast_of(statistic: Statistic) -> Contrast:
    return statistic.axes, statistic.kind != "subset" and len(statistic.axes) > 1


def first_and_total(n: int) -> list[Statistic]:
    return [Statistic(kind, (axis,)) for axis in range(n) for kind in ("subset", "total")]


def of_groups(groups: Iterable[Axes]) -> list[Statistic]:
    """The first-order and the total index of each group in turn."""
    return [Statistic(kind, axes) for axes in groups for kind in ("closed", "total")]


def mixes_needed(quantities: Iterable[Quantity]) -> int:
    """The evaluations per row that the statistics among these take by contrasts."""
    contrasts = {contrast_of(q) for q in quantities if isinstance(q, Statistic)}
    return 2 * len({swap for contrast in contrasts for swap, _ in swaps(contrast)})


def interval(samples: Floats, level: float = 0.05) -> tuple[Any, Any]:
    """Student's interval of the mean along the last axis, which misses with chance `level`."""
    from scipy.special import stdtrit

    count = samples.shape[-1]
    width = -stdtrit(count - 1, level / 2) * samples.std(axis=-1, ddof=1) / math.sqrt(count)
    return samples.mean(axis=-1) - width, samples.mean(axis=-1) + width


def ratios(numerators: Floats, variances: Floats) -> Floats:
    """Shares from replicates of their variances (N, R) and of the whole variance (R,).

    The ratio is linearised, so that the spread of the replicates includes the variance's error.
    """
    shares = numerators.mean(axis=1, keepdims=True) / variances.mean()
    return np.asarray(shares + (numerators - shares * variances) / variances.mean())


def resolvable(shares: Mapping[Axes, float]) -> list[Axes]:
    """The subsets whose own share sampling can pin down to 0.01.

    A contrast's tails grow heavier with each order, and its error grows with the share.
    """
    return [u for u, share in shares.items() if share <= _RESOLVED_SHARES.get(len(u), -1)]
