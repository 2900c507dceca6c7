"""The compiled kernel for a weighted sum of ripples and its gradient.

Its program has for each ripple: weight, whether it has cusps, scale, order, waves, the columns,
the centre, and for each wave its cycles along every axis.
"""

import math
from typing import Any

import numpy as np

from rfcdesign.components.kernels.driver import Block, Point, add, many_points, one_point
from rfcdesign.components.kernels.elementary import sin_pi
from rfcdesign.components.kernels.intrinsics import Pointer, fma, moved, scratch
from rfcdesign.core.arrays import Floats
from rfcdesign.core.compiled import brief, compiled, inlined

_WEIGHT, _CUSP, _SCALE, _ORDER, _WAVES, _COLUMNS = range(6)  # places in a ripple's entry


@inlined
def _add_wave(entry: Pointer, cycles: Pointer, block: Block, value: Pointer) -> None:
    """Add one wave to `value`, and its weighted derivatives to the gradient if that is wanted."""
    order, size, cusp = int(entry[_ORDER]), block.size, entry[_CUSP] != 0.0
    phase, slope = scratch(), scratch()
    for i in range(size):
        phase[i] = 0.0
    for d in range(order):
        u = moved(block.work, int(entry[_COLUMNS + d]) * block.stride)
        count, centre = cycles[d], entry[_COLUMNS + order + d]
        for i in range(size):
            phase[i] = fma(count, u[i] - centre, phase[i])
    for i in range(size):
        phase[i] -= np.floor(phase[i] + 0.5)
        sine = sin_pi(phase[i])
        value[i] += abs(sine) - 2 / math.pi if cusp else fma(2.0 * sine, sine, -1.0)
    for i in range(size if block.differentiate else 0):
        outer = np.sign(phase[i]) if cusp else 4.0 * sin_pi(phase[i])
        slope[i] = entry[_WEIGHT] * entry[_SCALE] * math.pi * outer * sin_pi(0.5 - abs(phase[i]))
    for d in range(order if block.differentiate else 0):
        slopes = moved(block.slopes, int(entry[_COLUMNS + d]) * block.stride)
        for i in range(size):
            slopes[i] += cycles[d] * slope[i]


@inlined
def _terms(body: Pointer, count: int, block: Block) -> None:
    entry, value = body, scratch()
    for number in range(count):
        order, waves = int(entry[_ORDER]), int(entry[_WAVES])
        for i in range(block.size):
            value[i] = 0.0
        for k in range(waves):
            _add_wave(entry, moved(entry, _COLUMNS + (2 + k) * order), block, value)
        for i in range(block.size):
            value[i] *= entry[_SCALE]
        add(block, number, entry[_WEIGHT], value)
        entry = moved(entry, _COLUMNS + (2 + waves) * order)


@brief
def one_ripple_point(program: Pointer, point: Point, carry: complex) -> complex:
    return one_point(_terms, program, point, carry)


@compiled
def many_ripple_points(
    program: Floats, x: Floats, total: Any, slopes: Floats, parts: Floats
) -> bool:
    return many_points(_terms, program, x, total, slopes, parts)
