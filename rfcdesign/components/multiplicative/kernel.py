"""The compiled kernel for a weighted sum of products of curves, and its gradient.

Its program has the number of curves, and for each: column, row, form, parameter, whether it is
mirrored, mean, deviation, the length of its table and the table. Then for each product: weight,
sign, order, the columns, and the rows of its curves.
"""

import math
from typing import Any

from rfcdesign.components.kernels.driver import Block, Point, add, many_points, one_point
from rfcdesign.components.kernels.elementary import exp2, log2
from rfcdesign.components.kernels.intrinsics import Pointer, moved, scratch
from rfcdesign.core.arrays import Floats
from rfcdesign.core.compiled import brief, compiled, inlined

# Places in a curve's entry, and in a product's.
_COLUMN, _ROW, _FORM, _PARAMETER, _MIRRORED, _MEAN, _DEVIATION, _LEVELS, _TABLE = range(9)
_WEIGHT, _SIGN, _ORDER, _COLUMNS = range(4)

_LINE, _POWER, _EXPONENTIAL, _RECIPROCAL, _HINGE, _STEP = range(6)  # as in `curves.FORMS`
_LOG2_E = 1 / math.log(2)


@inlined
def _form(form: int, t: float, p: float) -> tuple[float, float]:
    """The value and the slope."""
    if form == _LINE:
        return t, 1.0
    if form == _POWER:
        lower_power = exp2((p - 1.0) * log2(t))
        return lower_power * t, p * lower_power
    if form == _EXPONENTIAL:
        value = exp2(p * _LOG2_E * t)
        return value, p * value
    if form == _RECIPROCAL:
        value = 1.0 / (t + p)
        return value, -value * value
    if form == _HINGE:
        return max(t - p, 0.0), 1.0 if t > p else 0.0
    return 1.0 if t >= p else 0.0, 0.0


@inlined
def _fill(curve: Pointer, block: Block) -> None:
    """Write a curve's values, and its derivatives if they are wanted, to its row."""
    size, levels, form = block.size, int(curve[_LEVELS]), int(curve[_FORM])
    u, at = moved(block.work, int(curve[_COLUMN]) * block.stride), int(curve[_ROW]) * block.stride
    row, slopes = moved(block.work, at), scratch()
    parameter, mirrored = curve[_PARAMETER], curve[_MIRRORED] != 0.0
    mean, deviation = curve[_MEAN], curve[_DEVIATION]
    for i in range(size if levels else 0):
        row[i], slopes[i] = curve[_TABLE + min(int(u[i] * levels), levels - 1)], 0.0
    for i in range(0 if levels else size):
        row[i], slopes[i] = _form(form, 1.0 - u[i] if mirrored else u[i], parameter)
    for i in range(size):
        row[i] = (row[i] - mean) / deviation
    for i in range(size if block.differentiate else 0):
        block.slopes[at + i] = slopes[i] / (-deviation if mirrored else deviation)


@inlined
def _product(entry: Pointer, block: Block, derived: int, value: Pointer) -> None:
    """A product's values, with the curve of axis `derived`, if any, differentiated."""
    order = int(entry[_ORDER])
    for i in range(block.size):
        value[i] = entry[_SIGN]
    for d in range(order):
        at = int(entry[_COLUMNS + order + d]) * block.stride
        row = moved(block.slopes if derived == d else block.work, at)
        for i in range(block.size):
            value[i] *= row[i]


@inlined
def _terms(body: Pointer, count: int, block: Block) -> None:
    entry, value = moved(body, 1), scratch()
    for _ in range(int(body[0])):
        _fill(entry, block)
        entry = moved(entry, _TABLE + int(entry[_LEVELS]))
    for number in range(count):
        order = int(entry[_ORDER])
        _product(entry, block, -1, value)
        add(block, number, entry[_WEIGHT], value)
        for d in range(order if block.differentiate else 0):
            _product(entry, block, d, value)
            slopes = moved(block.slopes, int(entry[_COLUMNS + d]) * block.stride)
            for i in range(block.size):
                slopes[i] += entry[_WEIGHT] * value[i]
        entry = moved(entry, _COLUMNS + 2 * order)


@brief
def one_multiplicative_point(program: Pointer, point: Point, carry: complex) -> complex:
    return one_point(_terms, program, point, carry)


@compiled
def many_multiplicative_points(
    program: Floats, x: Floats, total: Any, slopes: Floats, parts: Floats
) -> bool:
    return many_points(_terms, program, x, total, slopes, parts)
