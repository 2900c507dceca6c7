"""The compiled map from a variable's value to its coordinate, for the kernels to inline.

SciPy's CDFs cost some 50 microseconds a call, which is fifty times a problem's value.
"""

import math

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.compiled import compiled, inlined


@inlined
def coordinate(x: float, name: float, a: float, b: float, c: float, d: float) -> float:
    """The coordinate of `x` by the formula of this number in `marginals.FORMULAS`."""
    z = (x - a) / b
    if name <= 1.0:
        return z
    if name == 2.0:
        u = (0.5 * math.erfc(-z * math.sqrt(0.5)) - c) / d
    elif name == 3.0:
        u = 0.5 * math.erfc((c - np.log(z)) / d * math.sqrt(0.5))
    elif name == 4.0:
        u = np.log(z) / c
    elif name == 5.0:
        u = z * z / c if z < c or c == 1.0 else 1.0 - (1.0 - z) * (1.0 - z) / (1.0 - c)
    elif name == 6.0:
        u = -math.expm1(-(z**c))
    else:
        u = np.exp(-np.exp(-z))
    return float(min(max(u, 0.0), 1.0))


@compiled
def coordinates(x: Floats, name: float, a: float, b: float, c: float, d: float) -> Floats:
    """`coordinate` of each of the values (N,)."""
    u = np.empty(len(x))
    for i in range(len(x)):
        u[i] = coordinate(x[i], name, a, b, c, d)
    return u
