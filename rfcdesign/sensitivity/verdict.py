"""The rule that turns intervals into a verdict, whatever was estimated and by whichever route."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.sensitivity.report import Verdict

PASS_LEVEL = 0.05
FAIL_LEVEL = 1e-6

# From the chance with which each may miss, the interval of every quantity: shape (checks, 2).
Intervals = Callable[[float], ArrayLike]


class Decision(NamedTuple):
    """The interval of one quantity, corrected for the number of checks, and the verdict on it."""

    low: float
    high: float
    verdict: Verdict


def decide(
    targets: Sequence[float], tolerances: Sequence[float], intervals: Intervals
) -> list[Decision]:
    """Hold each quantity against its target, with Bonferroni's correction.

    One passes if its interval lies within the tolerance, and fails if its interval at
    `FAIL_LEVEL` lies wholly outside. An interval with a NaN is inconclusive.
    """
    least, most = np.subtract(targets, tolerances), np.add(targets, tolerances)
    low, high = np.transpose(intervals(PASS_LEVEL / len(targets)))
    far_low, far_high = np.transpose(intervals(FAIL_LEVEL / len(targets)))
    passed, failed = (least <= low) & (high <= most), (far_high < least) | (most < far_low)
    verdicts = np.select([failed, passed], ["fail", "pass"], "inconclusive")
    return list(map(Decision, low.tolist(), high.tolist(), verdicts.tolist()))


def overall(verdicts: Iterable[Verdict]) -> Verdict:
    """The verdict on several checks together."""
    kinds = set(verdicts)
    return "fail" if "fail" in kinds else "pass" if kinds == {"pass"} else "inconclusive"


def missed_region(points: int) -> str:
    """How small a region so many independent points could miss, with a chance of 5% or more."""
    return (
        f"A region of the inputs with a probability below about {min(3 / points, 1):.1g} could "
        "have been missed, whatever share of the variance it holds."
    )
