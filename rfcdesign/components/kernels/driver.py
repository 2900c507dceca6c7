"""What every kernel does before and after its own components: check, map and add up the points.

A kernel reads one flat array of doubles, its program, which `KernelSum` writes:

    variables, rows of work space, components, offset of the sums;
    per variable: the bounds, the five numbers of its formula, and the slope of its coordinate;
    then whatever the kind of component needs.

A kind supplies one inlined function `terms(body, count, block)`. It computes each of `count`
components from `body`, its part of the program, and hands the values to `add`. It is compiled
twice: for blocks of points, with loops that vectorise, and for one point, with the loops gone.
Both use the same exactly rounded operations, so a value does not depend on its batch.
In the kernels, `for i in range(size if wanted else 0)` is a loop that runs only if it is wanted.

Sums are exact to about 100 bits, and are passed on as complex numbers: the real part is the
rounded sum and the imaginary part the rest. With plain sums, rounding would look like an
interaction to methods such as differential grouping.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types

from rfcdesign.components.kernels.intrinsics import (
    BLOCK,
    Pointer,
    fetch,
    fma,
    moved,
    pointer,
    release,
    scratch,
)
from rfcdesign.core.arrays import Floats
from rfcdesign.core.compiled import compiled, inlined, pasted
from rfcdesign.variables.formulas import WHOLE, coordinate, is_affine

# Places in the head of the program, and in each variable's part of it.
_VARIABLES, ROWS, COUNT, _OFFSET, _HEAD = range(5)
_LOW, _HIGH, _FORMULA, _LOCATION, _SCALE, _FIRST, _SECOND, _SLOPE, _PER_VARIABLE = range(9)
_WORK = 2**21  # doubles of work space; a program with many rows takes smaller blocks


class Block(NamedTuple):
    """`size` points. Row r of `work` starts at `r * stride`; row d holds variable d's coordinates.

    If `differentiate`, `slopes` has the same rows, and the gradient is added to the first ones.
    If `apart`, the components' values go to rows of `parts`, and are not added up.
    """

    size: int
    stride: int
    work: Pointer
    differentiate: bool
    slopes: Pointer
    high: Pointer
    low: Pointer
    apart: int  # the length of a row of `parts`, or 0
    parts: Pointer


class Point(NamedTuple):
    """One point, whose coordinates open the `work` space. The rest is as in a `Block`."""

    work: Pointer
    apart: int
    parts: Pointer


_VECTOR, _MATRIX = types.float64[::1], types.float64[:, ::1]
ONE_POINT = _VECTOR, types.Array(types.float64, 1, "A", readonly=True)
MANY_POINTS = _VECTOR, _MATRIX.copy(readonly=True), types.complex128[::1], _MATRIX, _MATRIX

Body = Callable[[Pointer, int, Block], None]


@inlined
def add(block: Block, number: int, weight: float, value: Pointer) -> None:
    """Add a component. `high` is far above any term, so its rounding error is found exactly."""
    high, low = block.high, block.low
    for i in range(block.size if block.apart else 0):
        block.parts[number * block.apart + i] = value[i]
    for i in range(0 if block.apart else block.size):
        before = high[i]
        high[i] = fma(weight, value[i], before)
        low[i] += fma(weight, value[i], before - high[i])


@inlined
def _two_sum(a: float, b: float) -> tuple[float, float]:
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@inlined
def carried(carry: complex, high: float, low: float) -> complex:
    """The sum of two numbers that each come as a double and a rest."""
    total, rest = _two_sum(carry.real, high)
    total, rest = _two_sum(total, rest + (low + carry.imag))
    return complex(total, rest)


@compiled
def add_values(total: Any, weight: float, values: Floats) -> None:
    """Add a component that has no kernel to the sums `total`."""
    for i in range(len(total)):
        product = weight * values[i]
        total[i] = carried(total[i], product, fma(weight, values[i], -product))


@inlined
def _to_coordinates(variable: Pointer, row: Pointer, size: int) -> bool:
    """Map a variable's values in place. False if one is outside its bounds or between levels."""
    low, high, formula = variable[_LOW], variable[_HIGH], variable[_FORMULA]
    location, scale = variable[_LOCATION], variable[_SCALE]
    inside = True
    for i in range(size):
        inside &= (low <= row[i]) & (row[i] <= high)
    for i in range(size if formula == WHOLE else 0):
        inside &= row[i] == np.floor(row[i])
    if not is_affine(formula):
        for i in range(size):
            row[i] = coordinate(
                row[i], formula, location, scale, variable[_FIRST], variable[_SECOND]
            )
    elif location != 0.0 or scale != 1.0:
        for i in range(size):
            row[i] = (row[i] - location) / scale
    return inside


@inlined
def locate(head: Pointer, x: Floats, work: Pointer) -> bool:
    """Write the coordinates of a point (n,) to `work`. False if the point is not valid."""
    if len(x) != head[_VARIABLES]:
        return False
    for d in range(len(x)):
        work[d] = x[d]
        if not _to_coordinates(moved(head, _HEAD + _PER_VARIABLE * d), moved(work, d), 1):
            return False
    return True


@inlined
def body_of(head: Pointer) -> Pointer:
    return moved(head, _HEAD + _PER_VARIABLE * int(head[_VARIABLES]))


@pasted
def one_point(terms: Body, head: Pointer, point: Point, carry: complex) -> complex:
    """`carry` plus the sum at a point. `chain` calls this."""
    work, high, low = point.work, scratch(), scratch()
    high[0], low[0] = head[_OFFSET], 0.0
    block = Block(1, 1, work, False, work, high, low, point.apart, point.parts)
    terms(body_of(head), int(head[COUNT]), block)
    return carried(carry, high[0] - head[_OFFSET], low[0])


@pasted
def many_points(
    terms: Body, program: Floats, x: Floats, total: Any, gradient: Floats, parts: Floats
) -> bool:
    """Add to `total` (N,) and `gradient` (N, n), or fill `parts` (components, N), unless empty.

    False if one of the points (N, n) is not valid.
    """
    head, n = pointer(program), x.shape[1]
    rows, differentiate = int(head[ROWS]), gradient.size > 0
    step = max(1, min(BLOCK, len(x), _WORK // rows))
    stride = step + 8 * (step > 8)  # so that a point's numbers do not compete for one cache set
    space = np.empty(rows * stride * (2 if differentiate else 1))
    work, high, low = pointer(space), scratch(), scratch()
    slopes, apart = moved(work, rows * stride), len(x) if parts.size else 0
    for first in range(0, len(x), step):
        size = min(step, len(x) - first)
        for d in range(n):
            row = moved(work, d * stride)
            for i in range(size):
                row[i] = fetch(pointer(x), (first + i) * n + d)
            if not _to_coordinates(moved(head, _HEAD + _PER_VARIABLE * d), row, size):
                return False
        for i in range(n * stride if differentiate else 0):
            slopes[i] = 0.0
        for i in range(size):
            high[i], low[i] = head[_OFFSET], 0.0
        out = moved(pointer(parts), first if apart else 0)
        block = Block(size, stride, work, differentiate, slopes, high, low, apart, out)
        terms(body_of(head), int(head[COUNT]), block)
        for i in range(size if len(total) else 0):
            at = np.uint64(first + i)
            total[at] = carried(total[at], high[i] - head[_OFFSET], low[i])
        for d in range(n if differentiate else 0):
            slope = head[_HEAD + _PER_VARIABLE * d + _SLOPE]
            for i in range(size):
                gradient[np.uint64(first + i), np.uint64(d)] += slope * slopes[d * stride + i]
    release(space)
    return True
