"""The CDFs of the beta and gamma distributions, which neither C nor NumPy has, as steps.

On each side of a split near the mean, the probability of the tail is an elementary function over
a continued fraction `1 + c1 y / (1 + c2 y / (1 + ...))`. A tail is computed relative to its value
at the split, which SciPy gives, so that no large logarithms cancel.
"""

import math
from collections.abc import Callable
from functools import partial

from rfcdesign.problems.export.steps import Slot, Steps, Term

_FAR = 1e100  # in place of infinity, which a sum does not take

Coefficients = Callable[[int], float]  # c1, c2, ... by their numbers


def beta_cdf(steps: Steps, x: Slot, a: float, b: float) -> Slot:
    split = (a + 1) / (a + b + 2)
    lower = _beta_tail(steps, x, a, b, split)
    upper = _beta_tail(steps, steps.affine(x, 1, -1), b, a, 1 - split)
    return _joined(steps, x, split, lower, upper)


def _beta_tail(steps: Steps, x: Slot, a: float, b: float, split: float) -> Term:
    """The lower tail, which is proportional to `x^a (1 - x)^b` over the fraction."""
    from scipy.special import betainc

    def coefficient(k: int) -> float:
        m = k // 2
        numerator = -(a + m) * (a + b + m) if k % 2 else m * (b - m)
        return numerator / ((a + k - 1) * (a + k))

    x = steps.clip(x, high=split)
    ratio = steps.affine(x, 0, split)
    rest = steps.apply("log1p", steps.affine(ratio, 1, (split - 1) / split))
    exponent = steps.sum([Term(a, (_log(steps, ratio),)), Term(b, (rest,))])
    at_split = Term(betainc(a, b, split), (steps.apply("exp", exponent),))
    return at_split.times(_over_fraction(steps, x, coefficient, split))


def gamma_cdf(steps: Steps, x: Slot, a: float) -> Slot:
    from scipy.special import gammainc, gammaincc

    split = a + 1
    below, above = steps.clip(x, high=split), steps.clip(x, split, _FAR)
    lower = Term(gammainc(a, split), (_power_decay(steps, below, a, split),))
    lower = lower.times(_over_fraction(steps, below, partial(_lower_gamma, a), split))
    upper = Term(gammaincc(a, split), (_power_decay(steps, above, a - 1, split),))
    reciprocal = steps.apply("power", above, -1)
    upper = upper.times(_over_fraction(steps, reciprocal, partial(_upper_gamma, a), 1 / split))
    return _joined(steps, x, split, lower, upper)


def _lower_gamma(a: float, k: int) -> float:
    numerator = -(a + k // 2) if k % 2 else k // 2
    return numerator / ((a + k - 1) * (a + k))


def _upper_gamma(a: float, k: int) -> float:
    return k // 2 + 1 - a if k % 2 else k // 2


def _power_decay(steps: Steps, x: Slot, power: float, split: float) -> Slot:
    """`x^power exp(-x)`, relative to its value at the split."""
    ratio = steps.affine(x, 0, split)
    terms = [Term(power, (_log(steps, ratio),)), Term(-split, (steps.affine(ratio, 1, 1),))]
    return steps.apply("exp", steps.sum(terms))


def _log(steps: Steps, x: Slot) -> Slot:
    return steps.clip(steps.apply("log", x), low=-_FAR)


def _over_fraction(steps: Steps, y: Slot, coefficient: Coefficients, at_split: float) -> Term:
    """The fraction's value at the split over its value at y.

    It converges most slowly at the split, so the depth that is enough there is enough everywhere.
    """

    def value(depth: int) -> float:
        fraction = 1.0
        for k in range(depth, 0, -1):
            fraction = 1 + coefficient(k) * at_split / fraction
        return fraction

    depth = 8
    while not math.isclose(value(depth), value(2 * depth), rel_tol=2**-52):
        depth += depth // 2
    reciprocal = Term(1.0)
    for k in range(depth, 0, -1):
        fraction = steps.sum([Term(1.0), Term(coefficient(k), (y,)).times(reciprocal)])
        reciprocal = Term(1.0, (steps.apply("power", fraction, -1),))
    return reciprocal.scaled(value(depth))


def _joined(steps: Steps, x: Slot, split: float, lower: Term, upper: Term) -> Slot:
    """The lower tail below the split, and 1 less the upper tail from there on."""
    is_above = Term(1.0, (steps.apply("rank", x, split),))
    is_below = Term(1.0, (steps.affine(is_above.slots[0], 1, -1),))
    u = steps.sum([is_below.times(lower), is_above, is_above.times(upper).scaled(-1)])
    return steps.clip(u, 0, 1)
