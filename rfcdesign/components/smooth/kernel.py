"""The compiled kernel for a weighted sum of smooth fields and its gradient.

Its program has the number of harmonic series, and for each: column, first row, length, step, and
the real and imaginary part of each harmonic's mean. Then for each field: weight, order, waves,
the columns, and for each wave the coefficient's two parts and per axis a row and a sign. A
harmonic has two rows, for its real and its imaginary part; the sign -1 takes its conjugate.
"""

import math
from typing import Any

from rfcdesign.components.kernels.driver import Block, Point, add, many_points, one_point
from rfcdesign.components.kernels.elementary import sin_pi
from rfcdesign.components.kernels.intrinsics import Pointer, fma, moved, scratch
from rfcdesign.core.arrays import Floats
from rfcdesign.core.compiled import brief, compiled, inlined

# Places in a series' entry, and in a field's.
_COLUMN, _FIRST_ROW, _LENGTH, _STEP, _MEANS = range(5)
_WEIGHT, _ORDER, _WAVES, _COLUMNS = range(4)


@inlined
def _fill(series: Pointer, block: Block) -> None:
    """Write the centred harmonics, and their derivatives if they are wanted, to their rows.

    Each is the one before times the square of the first, so only the first needs a sine.
    """
    size, stride, step = block.size, block.stride, series[_STEP]
    u, first = moved(block.work, int(series[_COLUMN]) * stride), int(series[_FIRST_ROW]) * stride
    real, imaginary, cosine, sine = scratch(), scratch(), scratch(), scratch()
    for i in range(size):
        turn = (u[i] - 0.5) * (step * (0.5 / math.pi))
        c, s = sin_pi(0.5 - abs(turn)), sin_pi(turn)
        real[i], imaginary[i], cosine[i], sine[i] = c, s, fma(-2.0 * s, s, 1.0), 2.0 * s * c
    for j in range(int(series[_LENGTH])):
        at, frequency = first + 2 * j * stride, (j + 0.5) * step
        for i in range(size if block.differentiate else 0):
            block.slopes[at + i] = -frequency * imaginary[i]
            block.slopes[at + stride + i] = frequency * real[i]
        row = moved(block.work, at)
        mean_real, mean_imaginary = series[_MEANS + 2 * j], series[_MEANS + 2 * j + 1]
        for i in range(size):
            c, s = real[i], imaginary[i]
            row[i], row[stride + i] = c - mean_real, s - mean_imaginary
            real[i], imaginary[i] = fma(c, cosine[i], -s * sine[i]), fma(c, sine[i], s * cosine[i])


@inlined
def _row(wave: Pointer, d: int, derived: int, block: Block) -> Pointer:
    return moved(block.slopes if derived == d else block.work, int(wave[2 + 2 * d]) * block.stride)


@inlined
def _sum(entry: Pointer, block: Block, derived: int, value: Pointer) -> None:
    """A field's values, with the factors of axis `derived`, if any, differentiated.

    Every wave has the sign 1 on its first axis. Orders 1 and 2 take one pass over the block.
    """
    order, size, stride = int(entry[_ORDER]), block.size, block.stride
    real, imaginary = scratch(), scratch()
    for i in range(size):
        value[i] = 0.0
    for k in range(int(entry[_WAVES])):
        wave = moved(entry, _COLUMNS + order + k * (2 * order + 2))
        a, b, first = wave[0], wave[1], _row(wave, 0, derived, block)
        if order == 1:
            for i in range(size):
                value[i] += fma(a, first[i], -b * first[stride + i])
            continue
        last, sign = _row(wave, order - 1, derived, block), -wave[2 * order + 1]
        if order == 2:
            for i in range(size):
                c, s = first[i], first[stride + i]
                other = fma(a * sign, s, b * sign * c) * last[stride + i]
                value[i] += fma(fma(a, c, -b * s), last[i], other)
            continue
        for i in range(size):
            c, s = first[i], first[stride + i]
            real[i], imaginary[i] = fma(a, c, -b * s), fma(a, s, b * c)
        for d in range(1, order - 1):
            row, row_sign = _row(wave, d, derived, block), wave[3 + 2 * d]
            for i in range(size):
                c, s, p, q = row[i], row_sign * row[stride + i], real[i], imaginary[i]
                real[i], imaginary[i] = fma(p, c, -q * s), fma(p, s, q * c)
        for i in range(size):
            value[i] += fma(real[i], last[i], imaginary[i] * (sign * last[stride + i]))


@inlined
def _terms(body: Pointer, count: int, block: Block) -> None:
    entry, value = moved(body, 1), scratch()
    for _ in range(int(body[0])):
        _fill(entry, block)
        entry = moved(entry, _MEANS + 2 * int(entry[_LENGTH]))
    for number in range(count):
        order = int(entry[_ORDER])
        _sum(entry, block, -1, value)
        add(block, number, entry[_WEIGHT], value)
        for d in range(order if block.differentiate else 0):
            _sum(entry, block, d, value)
            slopes = moved(block.slopes, int(entry[_COLUMNS + d]) * block.stride)
            for i in range(block.size):
                slopes[i] += entry[_WEIGHT] * value[i]
        entry = moved(entry, _COLUMNS + order + int(entry[_WAVES]) * (2 * order + 2))


@brief
def one_smooth_point(program: Pointer, point: Point, carry: complex) -> complex:
    return one_point(_terms, program, point, carry)


@compiled
def many_smooth_points(
    program: Floats, x: Floats, total: Any, slopes: Floats, parts: Floats
) -> bool:
    return many_points(_terms, program, x, total, slopes, parts)
