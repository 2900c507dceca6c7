"""Scalar functions for the kernels, written so that loops over points vectorise.

They use only exactly rounded operations in a fixed order. A point's value is therefore the
same to the last bit alone, in a batch, and on another processor.
"""

import math
from typing import Any

import numpy as np

from rfcdesign.components.kernels.intrinsics import bits, fma, from_bits, polynomial
from rfcdesign.core.compiled import inlined
from rfcdesign.core.streams import MULTIPLIERS

# The window (eq. 3) is s^2 P(s - 1/8) with s = t (1 - t). P is its Chebyshev fit of degree 19,
# which is off by 1e-15.
# fmt: off
_P = (
    24.118356383948225, -33.092238632448286, -362.5267688299913, 385.1351055526181,
    4570.671078951581, -399.24209435633014, -45470.82400200633, -48510.03847679911,
    323410.0714642974, 813502.5060667846, -1275426.4153674159, -7571463.867917235,
    -2677133.604406142, 44336207.029621154, 84459314.05273326, -129141866.03567754,
    -666301995.5275724, -308767634.7242243, 2552726639.657009, 4147451136.5708566,
)
# fmt: on
_window = polynomial(*_P)
_window_slope = polynomial(*(k * _P[k] for k in range(1, 20)))
_atanh = polynomial(*(2 / math.log(2) / (2 * k + 1) for k in range(12)))
_exp2 = polynomial(*(math.prod([math.log(2)] * k) / math.factorial(k) for k in range(14)))
_sine = polynomial(
    *(math.prod([-math.pi * math.pi] * k) / math.factorial(2 * k + 1) for k in range(12))
)

_SHIFT = np.uint64(52)
_MANTISSA = np.uint64(2**52 - 1)
_TWO_52 = np.uint64(0x4330000000000000)
_ROOT_HALF = np.uint64(0x3FE6A09E667F3BCD)
_ONE = np.uint64(0x3FF0000000000000)
_FIRST, _SECOND = map(np.uint64, MULTIPLIERS)


@inlined
def window(t: float) -> float:
    """c(t) of eq. 3, for t in [0, 1]."""
    s = fma(-t, t, t)
    return s * s * _window(s - 0.125)


@inlined
def window_log_slope(t: float) -> float:
    """c'(t) / c(t), and 0 on a cell's edge."""
    s = fma(-t, t, t)
    p = _window(s - 0.125)
    slope = fma(-2.0, t, 1.0) * fma(s, _window_slope(s - 0.125), p + p) / (s * p)
    return slope if s > 1e-290 else 0.0


@inlined
def split(value: float) -> tuple[float, float]:
    """(m, e) with `value = m 2^e` and m within a factor of root 2 of 1. Zero gives a huge -e."""
    word = bits(value) + (_ONE - _ROOT_HALF)
    exponent = from_bits((word >> _SHIFT) | _TWO_52) - (2.0**52 + 1023.0)
    return from_bits((word & _MANTISSA) + _ROOT_HALF), exponent if value > 1e-305 else -1e200


@inlined
def log2(value: float) -> float:
    m, exponent = split(value)
    z = (m - 1.0) / (m + 1.0)
    return fma(z, _atanh(z * z), exponent)


@inlined
def sin_pi(t: float) -> float:
    """sin(pi t), for t in [-1/2, 1/2]."""
    return math.pi * t * _sine(t * t)


@inlined
def exp2(y: float) -> float:
    """2^y for y below 1023, and 0 where that underflows."""
    whole = np.floor(y + 0.5)
    scale = from_bits(bits(whole + (2.0**52 + 1023.0)) << _SHIFT)
    return _exp2(y - whole) * scale if y > -1020.0 else 0.0


@inlined
def mix(word: Any) -> Any:
    """`rfcdesign.core.streams.mix` for one word."""
    word = (word ^ (word >> np.uint64(30))) * _FIRST
    word = (word ^ (word >> np.uint64(27))) * _SECOND
    return word ^ (word >> np.uint64(31))
