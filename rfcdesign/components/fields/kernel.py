"""The compiled kernels that evaluate a weighted sum of fields (eq. 4, 7) and its gradient.

They read a program of two flat arrays, which `field_sum` writes:

    whole: n, fields; then per field (order, source, start, count) and per axis (column, start);
           then the codes of the hashed fields' cells
    real:  n lower bounds, n upper bounds; then per field (weight, exponent) and per axis
           (resolution, shift); then the tables and the value sets

A point outside the bounds makes a kernel return NaN or False.
"""

import math
from typing import Any

import numpy as np

from rfcdesign.components.fields.hashing import TABLE, joined, many_cells, one_cell
from rfcdesign.components.kernels.elementary import (
    exp2,
    fma,
    log2,
    split,
    window,
    window_log_slope,
)
from rfcdesign.core.arrays import Floats
from rfcdesign.core.compiled import compiled, inlined

_BLOCK = 128
_ROW = _BLOCK + 8  # padded, so that a point's coordinates do not compete for one cache set
_at = np.uint64  # an unsigned index spares the test for a negative one, which stops vectorising


@inlined
def _locate(u: float, resolution: float, shift: float) -> tuple[float, float]:
    """The cell that holds u, and the place in it."""
    t = fma(resolution, u, shift)
    edge = np.floor(t)
    return edge if edge < resolution else 0.0, t - edge


@inlined
def _rescales(axis: int, exponent: float) -> bool:
    """Whether to move the binary exponent out of the windows' product, lest it underflow."""
    return axis & 7 == 7 and exponent != 1.0


@inlined
def _unit(x: Floats, d: int, real: Floats) -> Any:
    return (x[_at(d)] - real[_at(d)]) / (real[_at(x.size + d)] - real[_at(d)])


@compiled
def one_value(x: Floats, whole: Any, real: Floats) -> float:
    """The sum at one point of shape (n,), by the same operations as `many_values`."""
    return _one_point(x, whole, real, None)


@compiled
def few_values(x: Floats, whole: Any, real: Floats, out: Floats) -> bool:
    """`many_values` for so few points that its loops would take longer to start than to run."""
    for i in range(len(x)):
        out[i] = _one_point(x[i], whole, real, None)
        if math.isnan(out[i]):
            return False
    return True


@compiled
def one_gradient(x: Floats, whole: Any, real: Floats, gradient: Floats) -> bool:
    """Write the gradient at one point to an array of zeros."""
    if math.isnan(_one_point(x, whole, real, gradient)):
        return False
    for d in range(x.size):
        gradient[d] /= real[x.size + d] - real[d]
    return True


@inlined
def _one_point(x: Floats, whole: Any, real: Floats, slopes: Floats | None) -> float:
    n = whole[0]
    if x.size != n:
        return math.nan
    for d in range(n):
        if not real[d] <= x[d] <= real[_at(n + d)]:
            return math.nan
    total = 0.0
    w, r = 2, 2 * n
    for _ in range(whole[1]):
        order, source, start = whole[_at(w)], whole[_at(w + 1)], whole[_at(w + 2)]
        count, weight, exponent = whole[_at(w + 3)], real[_at(r)], real[_at(r + 1)]
        w, r = w + 4, r + 2
        product, scale, index, code = 1.0, 0.0, 0.0, np.uint64(0)
        for axis in range(order):
            resolution = real[_at(r)]
            cell, t = _locate(_unit(x, whole[_at(w)], real), resolution, real[_at(r + 1)])
            product *= window(t)
            if source == TABLE:
                index = fma(index, resolution, cell)
            else:
                code = joined(code, whole[_at(whole[_at(w + 1)] + np.int64(cell))], source)
            if _rescales(axis, exponent):
                product, moved = split(product)
                scale += moved
            w, r = w + 2, r + 2
        if exponent != 1.0:
            product = exp2(exponent * (log2(product) + scale))
        if source == TABLE:
            value = real[_at(start + np.int64(index))]
        else:
            value = one_cell(code, source, real, start, count)
        value = weight * value * product
        total += value
        if slopes is not None:
            for back in range(2 * order, 0, -2):
                d, resolution = whole[_at(w - back)], real[_at(r - back)]
                t = _locate(_unit(x, d, real), resolution, real[_at(r - back + 1)])[1]
                slopes[_at(d)] += value * window_log_slope(t) * (exponent * resolution)
    return total


@compiled
def _load(x: Floats, real: Floats, unit: Floats) -> bool:
    """Copy a block of points into one row of `unit` per variable, scaled to [0, 1]."""
    size, n = x.shape
    inside = True
    for d in range(n):
        row = d * _ROW
        for i in range(size):
            unit[_at(row + i)] = x[i, _at(d)]
        low, high = real[_at(d)], real[_at(n + d)]
        for i in range(size):
            inside &= (low <= unit[_at(row + i)]) & (unit[_at(row + i)] <= high)
        if low != 0.0 or high != 1.0:
            for i in range(size):
                unit[_at(row + i)] = (unit[_at(row + i)] - low) / (high - low)
    return inside


@compiled
def _unload(slopes: Floats, real: Floats, gradient: Floats) -> None:
    """Copy one row of `slopes` per variable to a block of gradients, and clear the rows."""
    size, n = gradient.shape
    for d in range(n):
        row, width = d * _ROW, real[_at(n + d)] - real[_at(d)]
        for i in range(size):
            slopes[_at(row + i)] /= width
        for i in range(size):
            gradient[i, _at(d)], slopes[_at(row + i)] = slopes[_at(row + i)], 0.0


@compiled
def many_values(x: Floats, whole: Any, real: Floats, out: Floats, gradient: Floats) -> bool:
    """Write the sum at points (N, n) to `out` and its gradient to `gradient`, unless empty.

    The loops over a block are kept short and apart: processors overlap their turns better so.
    """
    n = whole[0]
    unit = np.empty(n * _ROW)
    slopes = np.zeros(n * _ROW if gradient.size else 0)
    product, scale, index = np.empty(_BLOCK), np.empty(_BLOCK), np.empty(_BLOCK)
    place, value, total = np.empty(_BLOCK), np.empty(_BLOCK), np.empty(_BLOCK)
    cells, codes = np.empty(_BLOCK, np.int32), np.empty(_BLOCK, np.uint64)
    for first in range(0, x.shape[0], _BLOCK):
        size = min(_BLOCK, x.shape[0] - first)
        if not _load(x[first : first + size], real, unit):
            return False
        for i in range(size):
            total[i] = 0.0
        w, r = 2, 2 * n
        for _ in range(whole[1]):
            order, source, start, count = whole[w], whole[w + 1], whole[w + 2], whole[w + 3]
            weight, exponent = real[r], real[r + 1]
            w, r = w + 4, r + 2
            for i in range(size if source != TABLE or exponent != 1.0 else 0):
                scale[i], codes[i] = 0.0, 0
            for axis in range(order):
                row, code_start = whole[w + 2 * axis] * _ROW, whole[w + 2 * axis + 1]
                resolution, shift = real[r + 2 * axis], real[r + 2 * axis + 1]
                if source != TABLE:
                    for i in range(size):
                        cell, place[i] = _locate(unit[_at(row + i)], resolution, shift)
                        cells[i] = np.int32(cell)
                    for i in range(size):
                        codes[i] = joined(codes[i], whole[_at(code_start + cells[i])], source)
                elif axis == 0:
                    for i in range(size):
                        index[i], place[i] = _locate(unit[_at(row + i)], resolution, shift)
                else:
                    for i in range(size):
                        cell, place[i] = _locate(unit[_at(row + i)], resolution, shift)
                        index[i] = fma(index[i], resolution, cell)
                if axis == 0:
                    for i in range(size):
                        product[i] = window(place[i])
                else:
                    for i in range(size):
                        product[i] *= window(place[i])
                if _rescales(axis, exponent):
                    for i in range(size):
                        product[i], moved = split(product[i])
                        scale[i] += moved
            if exponent != 1.0:
                for i in range(size):
                    scale[i] += log2(product[i])
                for i in range(size):
                    product[i] = exp2(exponent * scale[i])
            if source == TABLE:
                for i in range(size):
                    value[i] = real[_at(start + np.int64(index[i]))]
            else:
                many_cells(codes[:size], source, real, start, count, value)
            for i in range(size):
                value[i] = weight * value[i] * product[i]
                total[i] += value[i]
            for axis in range(order if gradient.size else 0):
                row = whole[w + 2 * axis] * _ROW
                resolution, shift = real[r + 2 * axis], real[r + 2 * axis + 1]
                for i in range(size):
                    place[i] = _locate(unit[_at(row + i)], resolution, shift)[1]
                for i in range(size):
                    slope = window_log_slope(place[i])
                    slopes[_at(row + i)] += value[i] * slope * (exponent * resolution)
            w, r = w + 2 * order, r + 2 * order
        for i in range(size if out.size else 0):
            out[_at(first + i)] = total[i]
        if gradient.size:
            _unload(slopes, real, gradient[first : first + size])
    return True
