"""The compiled hash from a cell's code to its value. The lowest bit of a code is the sign.

A value set is packed as the low end and the width; the mean and the standard deviation; or
`count` values, and then their cumulative probabilities.
"""

import math
from typing import Any

import numpy as np

from rfcdesign.components.kernels.elementary import log2, mix, sin_pi
from rfcdesign.components.kernels.intrinsics import (
    BLOCK,
    Pointer,
    bits,
    fma,
    moved,
    pointer,
    scratch,
)
from rfcdesign.core.arrays import Floats
from rfcdesign.core.compiled import compiled, inlined

# Where a cell's value comes from.
TABLE, UNIFORM, NORMAL, FINITE = range(4)

_ONE = np.uint64(1)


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
def hash_cells(cells: Pointer, size: int, source: int, packed: Pointer, count: int) -> None:
    """Replace at most `BLOCK` codes, held in the bits of doubles, by their values."""
    value = scratch()
    if source == UNIFORM:
        for i in range(size):
            value[i] = fma(_uniform(bits(cells[i])), packed[1], packed[0])
    elif source == NORMAL:
        for i in range(size):
            value[i] = fma(_normal(bits(cells[i])), packed[1], packed[0])
    else:
        place, left = scratch(), count
        for i in range(size):
            value[i], place[i] = _uniform(bits(cells[i])), 0.0
        while left > 1:  # bisection, without a branch to mispredict
            half = left >> 1
            for i in range(size):
                place[i] += half * (
                    np.floor(value[i] - packed[int(place[i]) + count + half - 1]) + 1
                )
            left -= half
        for i in range(size):
            value[i] = packed[int(place[i])]
    for i in range(size):
        cells[i] = -value[i] if bits(cells[i]) & _ONE else value[i]


@compiled
def hash_table(cells: Floats, source: int, packed: Floats, count: int) -> None:
    """`hash_cells` for any number of codes."""
    for first in range(0, len(cells), BLOCK):
        size = min(BLOCK, len(cells) - first)
        hash_cells(moved(pointer(cells), first), size, source, pointer(packed), count)
