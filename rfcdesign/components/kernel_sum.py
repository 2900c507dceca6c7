"""A sum of components that one compiled kernel evaluates."""

import math
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from types import MethodType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.components.component import Component, Sum, Terms, Totals
from rfcdesign.components.kernels.chain import Step, chained
from rfcdesign.components.kernels.driver import COUNT, MANY_POINTS, ONE_POINT, ROWS
from rfcdesign.core.arrays import Floats
from rfcdesign.core.compiled import entry_point
from rfcdesign.variables.marginals import Formula, Marginal
from rfcdesign.variables.variables import Variables, as_variables

_NO_TOTALS, _NO_ROWS = np.empty(0, complex), np.empty((0, 0))


class KernelSum(Sum):
    """Writes the head of the program (see `driver`) before a kind's `body`, and runs it.

    `kernels` are the kind's compiled calls of `one_point` and `many_points`. They need `rows` of
    work space in all, and loop over `count` entries, by default one per term.
    """

    def __init__(
        self,
        terms: Terms,
        variables: Variables,
        kernels: tuple[Callable[..., complex], Callable[..., bool]],
        body: Sequence[ArrayLike],
        rows: int = 0,
        count: int = 0,
    ) -> None:
        super().__init__(terms, variables)
        marginals = variables.marginals
        reach = math.fsum(abs(w) * max(map(abs, term.value_range() or ())) for w, term in terms)
        # Sums start from an offset far above their size, which `driver.add` needs to be exact.
        offset = math.ldexp(12, math.frexp(reach)[1])
        head = _head(variables, rows or len(marginals), count or len(terms), offset)
        self._program = np.concatenate([head, *body], dtype=float)
        self._kernels = kernels
        self._without_formula = [d for d, m in enumerate(marginals) if m.formula is None]
        self._curved = [d for d, m in enumerate(marginals) if _slope(m) is None]
        self.work = len(marginals) + sum(len(term.axes) for _, term in terms)
        self.checks = not self._without_formula

    def step(self) -> Step:
        program = self._program
        return Step(self._kernels[0], program, int(program[ROWS]), int(program[COUNT]))

    @cached_property
    def _many(self) -> Callable[..., bool]:
        return entry_point(self._kernels[1], MANY_POINTS)

    def _run(self, x: Floats, total: Totals, gradient: Floats, parts: Floats) -> bool:
        if self._without_formula:
            x = self.variables.coordinates(x, self._without_formula)
        return self._many(self._program, x, total, gradient, parts)

    def add(self, x: Floats, total: Totals) -> bool:
        return self._run(x, total, _NO_ROWS, _NO_ROWS)

    def add_gradient(self, x: Floats, gradient: Floats) -> bool:
        by_coordinate = np.zeros(x.shape) if self._curved else gradient
        if not self._run(x, _NO_TOTALS, by_coordinate, _NO_ROWS):
            return False
        if self._curved:
            density = self.variables.density(x, self._curved)
            by_coordinate[:, self._curved] *= density[:, self._curved]
            gradient += by_coordinate
        return True

    def fill(self, x: Floats, parts: Floats) -> bool:
        if self._program[COUNT] != len(parts):  # a component takes several entries, as a basin does
            return super().fill(x, parts)
        return self._run(x, _NO_TOTALS, _NO_ROWS, parts)


class _Program(np.ndarray):
    """A program that holds the `steps` of its chain, so that they live as long as it does."""

    steps: Sequence[Step]


def point_function(
    kernel: Callable[..., Any], steps: Sequence[Step], variables: Variables, tail: ArrayLike
) -> Callable[[Floats], Any]:
    """`kernel(program, x)` as a function of x. The program's body is a chain and `tail`."""
    rows, entries = max(step.rows for step in steps), sum(step.entries for step in steps)
    numbers: list[ArrayLike] = [_head(variables, rows, entries, 0.0), chained(steps), tail]
    program = np.concatenate(numbers, dtype=np.float64).view(_Program)
    program.steps = steps
    # A bound method passes its argument on in less time than `functools.partial`.
    return MethodType(entry_point(kernel, ONE_POINT), program)


def _head(variables: Variables, rows: int, count: int, offset: float) -> list[float]:
    per_variable = (number for marginal in variables.marginals for number in _packed(marginal))
    return [len(variables), rows, count, offset, *per_variable]


def _slope(marginal: Marginal) -> float | None:
    """The derivative of the coordinate, if it is constant."""
    if marginal.levels is not None:
        return 0.0
    formula = marginal.formula
    return 1 / formula.scale if formula and formula.name == "linear" else None


def _packed(marginal: Marginal) -> tuple[float, ...]:
    """A variable's part of the program's head: its bounds, its formula and its slope.

    A variable without a formula is mapped in Python, and so reaches the kernel on [0, 1]. A slope
    that is not constant is given as 1, and applied in Python afterwards.
    """
    low, high = marginal.bounds if marginal.formula else (0.0, 1.0)
    formula = marginal.formula or Formula("linear", 0.0, 1.0)
    largest, slope = sys.float_info.max, _slope(marginal)
    return max(low, -largest), min(high, largest), *formula.numbers, 1.0 if slope is None else slope


class CompiledComponent(Component):
    """A component whose kind has a kernel, which then also gives its own values."""

    @cached_property
    def _alone(self) -> Sum:
        order = len(self.axes)
        return self.summed([(1.0, self.on(tuple(range(order))))], as_variables(order))

    def values(self, u: Floats) -> Floats:
        return self._alone.values(u)

    def gradient(self, u: Floats) -> Floats:
        return self._alone.gradient(u)
