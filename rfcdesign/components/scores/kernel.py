"""The compiled kernel for a weighted sum of `ScoreWaves` and its gradient.

Its program has the number of variables that need a score, and for each its column and the row for
its scores. Then for each component: weight, order, products, per axis the column and the row of
scores, and for each product its amplitude and per axis a frequency, a phase and a mean.
Frequencies and phases are in half turns.
"""

import math
from typing import Any

import numpy as np

from rfcdesign.components.kernels.driver import Block, Point, add, many_points, one_point
from rfcdesign.components.kernels.elementary import sin_pi
from rfcdesign.components.kernels.intrinsics import Pointer, fma, moved, scratch
from rfcdesign.components.scores.quantile import normal_score, score_slope
from rfcdesign.core.arrays import Floats
from rfcdesign.core.compiled import brief, compiled, inlined

# Places in a component's entry, and in a factor's.
_WEIGHT, _ORDER, _PRODUCTS, _AXES = range(4)
_FREQUENCY, _PHASE, _MEAN, _PER_FACTOR = range(4)


@inlined
def _sine(half_turns: float) -> float:
    """sin(pi t), for any t."""
    whole = np.floor(half_turns + 0.5)
    is_even = whole == 2.0 * np.floor(0.5 * whole)
    sine = sin_pi(half_turns - whole)
    return sine if is_even else -sine


@inlined
def _fill_scores(column: int, row: int, block: Block) -> None:
    """Write a variable's scores to a row, and their derivatives if they are wanted."""
    u, scores = moved(block.work, column * block.stride), moved(block.work, row * block.stride)
    for i in range(block.size):
        scores[i] = normal_score(u[i])
    for i in range(block.size if block.differentiate else 0):
        block.slopes[row * block.stride + i] = score_slope(u[i], scores[i])


@inlined
def _sum(entry: Pointer, block: Block, derived: int, value: Pointer) -> None:
    """A component's values, or their derivatives by the score of axis `derived`."""
    order, size, product = int(entry[_ORDER]), block.size, scratch()
    for i in range(size):
        value[i] = 0.0
    for k in range(int(entry[_PRODUCTS])):
        numbers = moved(entry, _AXES + 2 * order + k * (1 + _PER_FACTOR * order))
        for i in range(size):
            product[i] = numbers[0]
        for d in range(order):
            scores = moved(block.work, int(entry[_AXES + 2 * d + 1]) * block.stride)
            factor = moved(numbers, 1 + _PER_FACTOR * d)
            frequency, phase, mean = factor[_FREQUENCY], factor[_PHASE], factor[_MEAN]
            for i in range(size if d != derived else 0):
                product[i] *= _sine(fma(frequency, scores[i], phase)) - mean
            for i in range(size if d == derived else 0):
                product[i] *= math.pi * frequency * _sine(fma(frequency, scores[i], phase + 0.5))
        for i in range(size):
            value[i] += product[i]


@inlined
def _terms(body: Pointer, count: int, block: Block) -> None:
    entry, value = moved(body, 1), scratch()
    for _ in range(int(body[0])):
        _fill_scores(int(entry[0]), int(entry[1]), block)
        entry = moved(entry, 2)
    for number in range(count):
        order = int(entry[_ORDER])
        _sum(entry, block, -1, value)
        add(block, number, entry[_WEIGHT], value)
        for d in range(order if block.differentiate else 0):
            _sum(entry, block, d, value)
            slopes = moved(block.slopes, int(entry[_AXES + 2 * d]) * block.stride)
            of_scores = moved(block.slopes, int(entry[_AXES + 2 * d + 1]) * block.stride)
            for i in range(block.size):
                slopes[i] += entry[_WEIGHT] * value[i] * of_scores[i]
        entry = moved(entry, _AXES + 2 * order + int(entry[_PRODUCTS]) * (1 + _PER_FACTOR * order))


@brief
def one_score_point(program: Pointer, point: Point, carry: complex) -> complex:
    return one_point(_terms, program, point, carry)


@compiled
def many_score_points(
    program: Floats, x: Floats, total: Any, slopes: Floats, parts: Floats
) -> bool:
    return many_points(_terms, program, x, total, slopes, parts)
