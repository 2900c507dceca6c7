"""A sum of components that one compiled kernel evaluates."""

import math
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from types import MethodType

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.components.component import Component, Sum, Terms, Totals
from rfcdesign.components.kernels.driver import COUNT, MANY_POINTS, ONE_POINT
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
        head: list[float] = [len(marginals), rows or len(marginals), count or len(terms)]
        # Sums start from an offset far above their size, which `driver.add` needs to be exact.
        head += [math.ldexp(12, math.frexp(reach)[1])]
        head += [number for marginal in marginals for number in _packed(marginal)]
        self._program = np.concatenate([head, *body], dtype=float)
        self._kernels = kernels
        self._without_formula = [d for d, m in enumerate(marginals) if m.formula is None]
        self._curved = [d for d, m in enumerate(marginals) if _slope(m) is None]
        self.work = len(marginals) + sum(len(term.axes) for _, term in terms)
        self.checks = not self._without_formula

    def point(self) -> Callable[[Floats, complex], complex]:
        # A bound method passes its argument on in less time than `functools.partial`.
        return MethodType(entry_point(self._kernels[0], ONE_POINT), self._program)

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
            by_coordinate[:, self._curved] *= self.variables.density(x, self._curved)[
                :, self._curved
            ]
            gradient += by_coordinate
        return True

    def fill(self, x: Floats, parts: Floats) -> bool:
        if self._program[COUNT] != len(parts):  # a component takes several entries, as a basin does
            return super().fill(x, parts)
        return self._run(x, _NO_TOTALS, _NO_ROWS, parts)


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
