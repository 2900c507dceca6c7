"""The compiled map from a variable's value to its coordinate, for the kernels to inline.

SciPy's CDFs cost some 50 microseconds a call, which is fifty times a problem's value.
"""

import math

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.compiled import compiled, inlined
from rfcdesign.variables.marginals import FORMULAS

# A kernel reads nothing but doubles, so it knows a formula by its place in `FORMULAS`.
LINEAR = float(FORMULAS.index("linear"))
WHOLE = float(FORMULAS.index("whole"))
NORMAL = float(FORMULAS.index("normal"))
LOGNORMAL = float(FORMULAS.index("lognormal"))
LOGUNIFORM = float(FORMULAS.index("loguniform"))
TRIANGLE = float(FORMULAS.index("triangle"))
WEIBULL = float(FORMULAS.index("weibull"))


@inlined
def is_affine(formula: float) -> bool:
    """Whether the coordinate is just `(x - location) / scale`."""
    return formula <= WHOLE


@inlined
def coordinate(
    x: float, formula: float, location: float, scale: float, first: float, second: float
) -> float:
    """The coordinate of `x`. The other arguments are the `numbers` of a `Formula`."""
    z = (x - location) / scale
    if is_affine(formula):
        return z
    if formula == NORMAL:
        cut_off, kept = first, second  # probabilities, which are 0 and 1 unless it is truncated
        u = (0.5 * math.erfc(-z * math.sqrt(0.5)) - cut_off) / kept
    elif formula == LOGNORMAL:
        log_mean, log_sd = first, second
        u = 0.5 * math.erfc((log_mean - np.log(z)) / log_sd * math.sqrt(0.5))
    elif formula == LOGUNIFORM:
        log_width = first
        u = np.log(z) / log_width
    elif formula == TRIANGLE:
        peak = first
        is_rising = z < peak or peak == 1.0
        u = z * z / peak if is_rising else 1.0 - (1.0 - z) * (1.0 - z) / (1.0 - peak)
    elif formula == WEIBULL:
        shape = first
        u = -math.expm1(-(z**shape))
    else:  # Gumbel
        u = np.exp(-np.exp(-z))
    return float(min(max(u, 0.0), 1.0))


@compiled
def coordinates(
    x: Floats, formula: float, location: float, scale: float, first: float, second: float
) -> Floats:
    """`coordinate` of each of the values (N,)."""
    u = np.empty(len(x))
    for i in range(len(x)):
        u[i] = coordinate(x[i], formula, location, scale, first, second)
    return u
