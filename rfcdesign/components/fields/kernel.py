"""The compiled kernel for a weighted sum of fields (eq. 4, 7) and its gradient.

Its program, which `program` writes, has for each field

    weight, exponent, order, source, start of the data, size of the value set, fields gated;
    per axis: column, the four numbers of the grid, cells, the cell beyond, start of the codes

and then the data: tables, value sets, and a code and a factor for each cell of a hashed axis.
A field that gates the next ones multiplies them, and they are skipped where it is zero.
"""

from typing import Any

import numpy as np

from rfcdesign.components.fields.grid import place
from rfcdesign.components.fields.hashing import TABLE, hash_cells
from rfcdesign.components.kernels.driver import Block, Point, add, many_points, one_point
from rfcdesign.components.kernels.elementary import exp2, log2, split, window, window_log_slope
from rfcdesign.components.kernels.intrinsics import (
    Pointer,
    bits,
    fetch,
    fma,
    from_bits,
    moved,
    scratch,
)
from rfcdesign.core.arrays import Floats
from rfcdesign.core.compiled import brief, compiled, inlined

# Places in a field's entry, and in each of its axes. `_END` to `_C` are the arguments of `place`.
_WEIGHT, _EXPONENT, _ORDER, _SOURCE, _DATA, _SET_SIZE, _GATED, PER_FIELD = range(8)
_COLUMN, _END, _B, _A, _C, _CELLS, _BEYOND, _CODES, PER_AXIS = range(9)


@inlined
def _locate(axis: Pointer, block: Block, cell: Pointer, within: Pointer) -> None:
    """The cell of each point along an axis, and the place in it."""
    u = moved(block.work, int(axis[_COLUMN]) * block.stride)
    end, b, a, c = axis[_END], axis[_B], axis[_A], axis[_C]
    cells, beyond = axis[_CELLS], axis[_BEYOND]
    for i in range(block.size):
        t = place(u[i], end, b, a, c)
        edge = np.floor(t)
        cell[i], within[i] = edge if edge < cells else beyond, t - edge


@inlined
def _tabled(body: Pointer, field: Pointer, block: Block, value: Pointer) -> None:
    """The values of a field with a table and the exponent 1, which is the usual kind."""
    index, cell, within, size = scratch(), scratch(), scratch(), block.size
    _locate(moved(field, PER_FIELD), block, index, within)
    for i in range(size):
        value[i] = window(within[i])
    for d in range(1, int(field[_ORDER])):
        axis = moved(field, PER_FIELD + PER_AXIS * d)
        _locate(axis, block, cell, within)
        for i in range(size):
            index[i] = fma(index[i], axis[_CELLS], cell[i])
            value[i] *= window(within[i])
    table = moved(body, int(field[_DATA]))
    for i in range(size):
        value[i] *= fetch(table, np.int64(index[i]))


@inlined
def _general(body: Pointer, field: Pointer, block: Block, value: Pointer) -> None:
    """The values of any field. Many short loops are faster than one, as their passes overlap."""
    index, cell, within, scale, factor = scratch(), scratch(), scratch(), scratch(), scratch()
    size, exponent, source = block.size, field[_EXPONENT], int(field[_SOURCE])
    for i in range(size):
        value[i], index[i], scale[i], factor[i] = 1.0, 0.0, 0.0, 1.0
    for d in range(int(field[_ORDER])):
        axis = moved(field, PER_FIELD + PER_AXIS * d)
        _locate(axis, block, cell, within)
        codes = moved(body, int(axis[_CODES]))
        for i in range(size if source == TABLE else 0):
            index[i] = fma(index[i], axis[_CELLS], cell[i])
        for i in range(0 if source == TABLE else size):
            index[i] = from_bits(bits(index[i]) ^ bits(fetch(codes, 2 * np.int64(cell[i]))))
            factor[i] *= fetch(codes, 2 * np.int64(cell[i]) + 1)
        for i in range(size if exponent else 0):
            value[i] *= window(within[i])
        for i in range(size if d & 7 == 7 and exponent != 1.0 else 0):
            value[i], power = split(value[i])  # every eighth axis, to avoid underflow
            scale[i] += power
    if exponent != 1.0 and exponent != 0.0:
        for i in range(size):
            scale[i] += log2(value[i])
        for i in range(size):
            value[i] = exp2(exponent * scale[i])
    data = moved(body, int(field[_DATA]))
    if source == TABLE:
        for i in range(size):
            index[i] = fetch(data, np.int64(index[i]))
    else:
        hash_cells(index, size, source, data, int(field[_SET_SIZE]))
    for i in range(size):
        value[i] *= index[i] * factor[i]


@inlined
def _differentiate(field: Pointer, weight: float, block: Block, value: Pointer) -> None:
    """Add `weight * value` times the slope of the logarithm of each of the field's windows."""
    cell, within = scratch(), scratch()
    for d in range(int(field[_ORDER])):
        axis = moved(field, PER_FIELD + PER_AXIS * d)
        _locate(axis, block, cell, within)
        row = int(axis[_COLUMN]) * block.stride
        u, slopes = moved(block.work, row), moved(block.slopes, row)
        end, exponent = axis[_END], field[_EXPONENT]
        b, a = 2 * axis[_B] * weight * exponent, axis[_A] * weight * exponent
        for i in range(block.size):
            slopes[i] += value[i] * window_log_slope(within[i]) * fma(b, u[i] - end, a)


@inlined
def _terms(body: Pointer, count: int, block: Block) -> None:
    value, gate, size = scratch(), scratch(), block.size
    field = gating = body
    gated, closed = 0, False
    for number in range(count):
        following = moved(field, PER_FIELD + PER_AXIS * int(field[_ORDER]))
        if not (gated and closed):
            if field[_SOURCE] == TABLE and field[_EXPONENT] == 1.0:
                _tabled(body, field, block, value)
            else:
                _general(body, field, block, value)
            for i in range(size if gated else 0):
                value[i] *= gate[i]
            add(block, number, field[_WEIGHT], value)
            factors = 2 if gated else 1  # the product rule covers the field and its gate
            for turn in range(factors if block.differentiate else 0):
                _differentiate(gating if turn else field, field[_WEIGHT], block, value)
        if gated:
            gated -= 1
        elif field[_GATED]:
            gating, gated, closed = field, int(field[_GATED]), True
            for i in range(size):
                gate[i] = value[i]
                closed &= value[i] == 0.0
        field = following


@brief
def one_field_point(program: Pointer, point: Point, carry: complex) -> complex:
    return one_point(_terms, program, point, carry)


@compiled
def many_field_points(
    program: Floats, x: Floats, total: Any, slopes: Floats, parts: Floats
) -> bool:
    return many_points(_terms, program, x, total, slopes, parts)
