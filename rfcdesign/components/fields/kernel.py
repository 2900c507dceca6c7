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
from rfcdesign.components.kernels.driver import Block, add, many_points, one_point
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

PER_FIELD, PER_AXIS = 7, 8


@inlined
def _locate(axis: Pointer, block: Block, cell: Pointer, within: Pointer) -> None:
    """The cell of each point along an axis, and the place in it."""
    u = moved(block.work, int(axis[0]) * block.stride)
    end, b, a, c, cells, beyond = axis[1], axis[2], axis[3], axis[4], axis[5], axis[6]
    for i in range(block.size):
        t = place(u[i], end, b, a, c)
        edge = np.floor(t)
        cell[i], within[i] = edge if edge < cells else beyond, t - edge


@inlined
def _tabled(own: Pointer, field: Pointer, block: Block, value: Pointer) -> None:
    """The values of a field with a table and the exponent 1, which is the usual kind."""
    index, cell, within, size = scratch(), scratch(), scratch(), block.size
    _locate(moved(field, PER_FIELD), block, index, within)
    for i in range(size):
        value[i] = window(within[i])
    for d in range(1, int(field[2])):
        axis = moved(field, PER_FIELD + PER_AXIS * d)
        _locate(axis, block, cell, within)
        for i in range(size):
            index[i] = fma(index[i], axis[5], cell[i])
            value[i] *= window(within[i])
    table = moved(own, int(field[4]))
    for i in range(size):
        value[i] *= fetch(table, np.int64(index[i]))


@inlined
def _general(own: Pointer, field: Pointer, block: Block, value: Pointer) -> None:
    """The values of any field. The loops are short and apart: their turns overlap better so."""
    index, cell, within, scale, factor = scratch(), scratch(), scratch(), scratch(), scratch()
    size, exponent, source = block.size, field[1], int(field[3])
    for i in range(size):
        value[i], index[i], scale[i], factor[i] = 1.0, 0.0, 0.0, 1.0
    for d in range(int(field[2])):
        axis = moved(field, PER_FIELD + PER_AXIS * d)
        _locate(axis, block, cell, within)
        codes = moved(own, int(axis[7]))
        for i in range(size if source == TABLE else 0):
            index[i] = fma(index[i], axis[5], cell[i])
        for i in range(0 if source == TABLE else size):
            index[i] = from_bits(bits(index[i]) ^ bits(fetch(codes, 2 * np.int64(cell[i]))))
            factor[i] *= fetch(codes, 2 * np.int64(cell[i]) + 1)
        for i in range(size if exponent else 0):
            value[i] *= window(within[i])
        for i in range(size if d & 7 == 7 and exponent != 1.0 else 0):
            value[i], power = split(value[i])  # lest the product underflow
            scale[i] += power
    if exponent != 1.0 and exponent != 0.0:
        for i in range(size):
            scale[i] += log2(value[i])
        for i in range(size):
            value[i] = exp2(exponent * scale[i])
    data = moved(own, int(field[4]))
    if source == TABLE:
        for i in range(size):
            index[i] = fetch(data, np.int64(index[i]))
    else:
        hash_cells(index, size, source, data, int(field[5]))
    for i in range(size):
        value[i] *= index[i] * factor[i]


@inlined
def _differentiate(field: Pointer, weight: float, block: Block, value: Pointer) -> None:
    """Add `weight * value` times the slope of the logarithm of each of the field's windows."""
    cell, within = scratch(), scratch()
    for d in range(int(field[2])):
        axis = moved(field, PER_FIELD + PER_AXIS * d)
        _locate(axis, block, cell, within)
        row = int(axis[0]) * block.stride
        u, slopes = moved(block.work, row), moved(block.slopes, row)
        end, b, a = axis[1], 2 * axis[2] * weight * field[1], axis[3] * weight * field[1]
        for i in range(block.size):
            slopes[i] += value[i] * window_log_slope(within[i]) * fma(b, u[i] - end, a)


@inlined
def _terms(own: Pointer, count: int, block: Block) -> None:
    value, gate, size = scratch(), scratch(), block.size
    field = gating = own
    gated, closed = 0, False
    for number in range(count):
        following = moved(field, PER_FIELD + PER_AXIS * int(field[2]))
        if not (gated and closed):
            if field[3] == TABLE and field[1] == 1.0:
                _tabled(own, field, block, value)
            else:
                _general(own, field, block, value)
            for i in range(size if gated else 0):
                value[i] *= gate[i]
            add(block, number, field[0], value)
            for turn in range((2 if gated else 1) if block.differentiate else 0):
                _differentiate(gating if turn else field, field[0], block, value)
        if gated:
            gated -= 1
        elif field[6]:
            gating, gated, closed = field, int(field[6]), True
            for i in range(size):
                gate[i] = value[i]
                closed &= value[i] == 0.0
        field = following


@brief
def one_field_point(program: Floats, x: Floats, carry: complex) -> complex:
    return one_point(_terms, program, x, carry)


@compiled
def many_field_points(
    program: Floats, x: Floats, total: Any, slopes: Floats, parts: Floats
) -> bool:
    return many_points(_terms, program, x, total, slopes, parts)
