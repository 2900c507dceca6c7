"""The compiled hash from a cell's code to its value. The lowest bit of a code is the sign.

A value set is read from `real`, from `start` on: the low end and the width; the mean and the
standard deviation; or `count` values, and then their cumulative probabilities.
"""

import math
from typing import Any

import numpy as np

from rfcdesign.components.kernels.elementary import fma, log2, mix, sin_pi
from rfcdesign.core.arrays import Floats, Words
from rfcdesign.core.compiled import compiled, inlined

# Where a cell's value comes from.
TABLE, UNIFORM, NORMAL, FINITE, NEEDLE = range(5)

_ONE = np.uint64(1)
_at = np.uint64


@inlined
def joined(code: Any, word: int, source: int) -> Any:
    """A cell's code with one more axis. Over 64 axes an exclusive or can cancel a needle's."""
    return code | np.uint64(word) if source == NEEDLE else code ^ np.uint64(word)


@inlined
def _uniform(code: Any) -> Any:
    return (np.int64(mix(code & ~_ONE) >> np.uint64(12)) + 0.5) * 2.0**-52


@inlined
def _normal(code: Any) -> float:
    """Box and Muller, arranged so that the code 0 gives the least value."""
    word = mix(code & ~_ONE)
    radius = log2((np.int64(word >> np.uint64(32)) + 0.5) * 2.0**-32) * (-2 * math.log(2))
    turn = (np.int64(word & np.uint64(2**32 - 1)) + 0.5) * 2.0**-32 - 0.5
    return math.sqrt(radius) * sin_pi(turn)


@inlined
def _step(u: float, real: Floats, first: Any, half: int) -> Any:
    """`half` if u lies above so many probabilities, or else 0, without a branch to mispredict."""
    return half & ~np.int64(np.floor(u - real[_at(first + half - 1)]))


@inlined
def one_cell(code: Any, source: int, real: Floats, start: int, count: int) -> float:
    if source == UNIFORM:
        value = fma(_uniform(code), real[_at(start + 1)], real[_at(start)])
    elif source == NORMAL:
        value = fma(_normal(code), real[_at(start + 1)], real[_at(start)])
    elif source == FINITE:
        u, place, left = _uniform(code), start, count
        while left > 1:
            place += _step(u, real, place + count, left >> 1)
            left -= left >> 1
        value = real[_at(place)]
    else:
        value = 0.0 if code else -1.0
    return -value if code & _ONE else value


@compiled
def many_cells(
    codes: Words, source: int, real: Floats, start: int, count: int, out: Floats
) -> None:
    """`one_cell` for each code, in loops that vectorise or whose turns overlap."""
    if source == FINITE:
        places, left = np.full(codes.size, start), count
        for i in range(codes.size):
            out[i] = _uniform(codes[i])
        while left > 1:
            for i in range(codes.size):
                places[i] += _step(out[i], real, places[i] + count, left >> 1)
            left -= left >> 1
        for i in range(codes.size):
            out[i] = real[_at(places[i])] * (1.0 - 2.0 * np.int64(codes[i] & _ONE))
    elif source == NORMAL:
        for i in range(codes.size):
            out[i] = one_cell(codes[i], NORMAL, real, start, count)
    else:
        for i in range(codes.size):
            out[i] = one_cell(codes[i], source, real, start, count)
