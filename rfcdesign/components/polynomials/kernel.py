"""The compiled kernel for a weighted sum of polynomials and its gradient.

Its program has the number of bases, and for each: column, first row, functions, levels (0 for
Legendre's) and the table. Then for each polynomial: weight, order, products, the columns, and
for each product the coefficient and a row per axis.
"""

import math
from typing import Any

from rfcdesign.components.kernels.driver import Block, Point, add, many_points, one_point
from rfcdesign.components.kernels.intrinsics import Pointer, fma, moved, scratch
from rfcdesign.core.arrays import Floats
from rfcdesign.core.compiled import brief, compiled, inlined
from rfcdesign.core.limits import MAX_DEGREE

# Places in a basis's entry, and in a polynomial's.
_COLUMN, _FIRST_ROW, _FUNCTIONS, _LEVELS, _TABLE = range(5)
_WEIGHT, _ORDER, _PRODUCTS, _COLUMNS = range(4)

# Orthonormal Legendre polynomials obey p[k + 1] = RISE[k] z p[k] - FALL[k] p[k - 1].
_RISE = tuple(math.sqrt((2 * k + 1) * (2 * k + 3)) / (k + 1) for k in range(MAX_DEGREE))
_FALL = (0.0, *(_RISE[k] / _RISE[k - 1] for k in range(1, MAX_DEGREE)))


@inlined
def _fill(basis: Pointer, block: Block) -> None:
    """Write a basis's functions, and their derivatives if they are wanted, to its rows."""
    size, stride, levels = block.size, block.stride, int(basis[_LEVELS])
    u, first = moved(block.work, int(basis[_COLUMN]) * stride), int(basis[_FIRST_ROW]) * stride
    now, before, slope, earlier = scratch(), scratch(), scratch(), scratch()
    for i in range(size):
        now[i], before[i], slope[i], earlier[i] = 1.0, 0.0, 0.0, 0.0
    for k in range(int(basis[_FUNCTIONS])):
        row, slopes = moved(block.work, first + k * stride), moved(block.slopes, first + k * stride)
        rise, fall = (0.0, 0.0) if levels else (basis[_TABLE + 2 * k], basis[_TABLE + 2 * k + 1])
        for i in range(size if block.differentiate else 0):
            slopes[i] = rise * (2.0 * now[i] + (2.0 * u[i] - 1.0) * slope[i]) - fall * earlier[i]
            earlier[i], slope[i] = slope[i], slopes[i]
        for i in range(size if levels else 0):
            row[i] = basis[_TABLE + k * levels + min(int(u[i] * levels), levels - 1)]
        for i in range(0 if levels else size):
            row[i] = fma(rise * (2.0 * u[i] - 1.0), now[i], -fall * before[i])
            before[i], now[i] = now[i], row[i]


@inlined
def _sum(entry: Pointer, block: Block, derived: int, value: Pointer) -> None:
    """A polynomial's values, with the factors of axis `derived`, if any, differentiated."""
    order, size, stride, partial = int(entry[_ORDER]), block.size, block.stride, scratch()
    for i in range(size):
        value[i] = 0.0
    for k in range(int(entry[_PRODUCTS])):
        product = moved(entry, _COLUMNS + order + k * (order + 1))
        coefficient = product[0]
        row = moved(block.slopes if derived == 0 else block.work, int(product[1]) * stride)
        if order == 1:
            for i in range(size):
                value[i] = fma(coefficient, row[i], value[i])
            continue
        for i in range(size):
            partial[i] = coefficient * row[i]
        for d in range(1, order):
            row = moved(block.slopes if derived == d else block.work, int(product[1 + d]) * stride)
            for i in range(size if d < order - 1 else 0):
                partial[i] *= row[i]
        for i in range(size):
            value[i] = fma(partial[i], row[i], value[i])


@inlined
def _terms(body: Pointer, count: int, block: Block) -> None:
    entry, value = moved(body, 1), scratch()
    for _ in range(int(body[0])):
        _fill(entry, block)
        entry = moved(entry, _TABLE + int(entry[_FUNCTIONS]) * max(int(entry[_LEVELS]), 2))
    for number in range(count):
        order = int(entry[_ORDER])
        _sum(entry, block, -1, value)
        add(block, number, entry[_WEIGHT], value)
        for d in range(order if block.differentiate else 0):
            _sum(entry, block, d, value)
            slopes = moved(block.slopes, int(entry[_COLUMNS + d]) * block.stride)
            for i in range(block.size):
                slopes[i] += entry[_WEIGHT] * value[i]
        entry = moved(entry, _COLUMNS + order + int(entry[_PRODUCTS]) * (order + 1))


def recurrence(highest: int) -> list[float]:
    """What stands in place of the table for Legendre's polynomials up to this degree."""
    return [number for k in range(highest) for number in (_RISE[k], _FALL[k])]


@brief
def one_polynomial_point(program: Pointer, point: Point, carry: complex) -> complex:
    return one_point(_terms, program, point, carry)


@compiled
def many_polynomial_points(
    program: Floats, x: Floats, total: Any, slopes: Floats, parts: Floats
) -> bool:
    return many_points(_terms, program, x, total, slopes, parts)
