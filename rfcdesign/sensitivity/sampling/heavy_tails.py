"""Wider intervals where a few rows hold the variance.

The spread between replicates is a sound measure of error only if each has met the values that
matter. With kurtosis K, about one row in K does, and a product of two needs one row in K^2. A
small sample, a rare event or a heavy tail leaves too few such rows, and then the replicates agree
with each other, but not with the truth.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core.arrays import Floats
from rfcdesign.problems.definition import Definition
from rfcdesign.sensitivity.verdict import FAIL_LEVEL

_SOUND_ROWS = 100  # of the rows that matter; from here on, intervals are not stretched
_NORMAL_KURTOSIS = 3
_ORDINARY_KURTOSIS = 10  # up to this, no value is so rare that all replicates can miss it
_UNSEEN_ROWS = 4  # so many of the rows that matter may be missing by chance
_STANDARD_ERRORS = 4
_OUTLYING = 4.5  # median deviations, or three standard ones of a normal distribution
_NEGLIGIBLE = 1e-3  # of the variance


class PowerSums:
    """The variance and kurtosis of the values seen so far."""

    def __init__(self) -> None:
        self.count = 0
        self._sums = np.zeros(4)

    def add(self, y: Floats) -> None:
        squares = y * y
        self.count += len(y)
        self._sums += y.sum(), squares.sum(), squares @ y, squares @ squares

    @property
    def mean(self) -> float:
        return float(self._sums[0]) / max(self.count, 1)

    @property
    def variance(self) -> float:
        m1, m2 = self._sums[:2] / max(self.count, 1)
        return float(m2 - m1**2)

    @property
    def kurtosis(self) -> float:
        """0 if the values do not vary."""
        if self.variance <= 0:
            return 0.0
        m1, m2, m3, m4 = self._sums / self.count
        return float((m4 - 4 * m3 * m1 + 6 * m2 * m1**2 - 3 * m1**4) / self.variance**2)


def unseen_share(kurtosis: float, rows: ArrayLike) -> Floats:
    """The share of the variance that values not yet met in so many rows may hold."""
    excess = np.divide(kurtosis - _ORDINARY_KURTOSIS, rows) - 1 / max(_SOUND_ROWS, kurtosis)
    return np.asarray(np.clip(_UNSEEN_ROWS * excess, 0, 1))


def missing_share(variances: Floats, kurtosis: float, reference: float, points: float) -> float:
    """The most of a `reference` variance that a sample lacks; 0 if chance explains the gap.

    `variances` (replicates,) and `kurtosis` are the sample's. The reference comes from `points`
    other points, which is infinite if it is exact.
    """
    sampled = float(variances.mean())
    sample_error = variances.var(ddof=1) / len(variances)  # both errors are squared
    reference_error = sampled**2 * kurtosis / points
    chance = _STANDARD_ERRORS * math.sqrt(sample_error + reference_error)
    if reference - sampled <= chance + _NEGLIGIBLE * sampled:
        return 0.0
    return min((reference - sampled + chance) / reference, 1.0)


def can_hide(problem: Definition, shown: float, points: float) -> bool:
    """Whether a problem that is right could show so small a share of its variance at these points.

    Light tails in the sample do not settle that, since a sample that misses every peak has them.
    The range of the terms does. With values within R standard deviations of the mean, N points
    lack a share s of the variance with a chance below exp(-N s^2 / (2 R^2)).
    """
    reach = 0.0
    for weight, component in problem.terms:
        if (ends := component.value_range()) is None:
            return True
        reach += abs(weight) * (ends[1] - ends[0])
    return 1 - shown <= reach * math.sqrt(-2 * math.log(FAIL_LEVEL) / points / problem.variance)


def stretch(kurtosis: float, rows: ArrayLike) -> Floats:
    """The factor on the error of an estimate from so many rows, which is skewed if they are few."""
    sound = _SOUND_ROWS * kurtosis * max(kurtosis / _NORMAL_KURTOSIS, 1)
    return np.asarray(np.clip(np.divide(sound, rows) ** 0.25, 1, 2))


def outlier_stretch(kurtosis: float, samples: Floats) -> Floats:
    """The factor (N,) on the error where a few of the replicates (N, R) met a rare value.

    For k equal hits it is `1 + 1 / sqrt(k)`, which turns Student's upper end into Poisson's.
    """
    if kurtosis <= _ORDINARY_KURTOSIS:
        return np.ones(len(samples))
    sizes = np.abs(samples - np.median(samples, axis=1, keepdims=True))
    excess = (sizes.max(axis=1) - _OUTLYING * np.median(sizes, axis=1)).clip(0)
    return np.asarray(1 + excess / np.linalg.norm(sizes, axis=1).clip(1e-300))


def rare_values_note(kurtosis: float) -> str:
    return (
        f"Rare extreme values hold the variance (kurtosis {kurtosis:,.0f} in this sample), and the "
        "sample has few of them, so the intervals were widened. Raise the budget; if the kurtosis "
        "keeps growing, the variance may be infinite and the indices undefined: narrow the bounds, "
        "or analyse the logarithm."
    )


def shortfall_note(shown: float) -> str:
    return (
        f"The sample shows {shown:.1%} of the variance that the problem states, so the intervals "
        "were widened. The rest lies in peaks that no point has hit, or the problem is wrong about "
        "itself."
    )
