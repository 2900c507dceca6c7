"""A constant plus weighted components, evaluated at users' points."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from rfcdesign.components.component import Component, Sum, Terms
from rfcdesign.components.kernel_sum import point_function
from rfcdesign.components.kernels.chain import Step, after_chain, run_chain
from rfcdesign.components.kernels.driver import ROWS, Point, body_of, locate
from rfcdesign.components.kernels.intrinsics import STACK, pointer, release, stack
from rfcdesign.core.arrays import Floats
from rfcdesign.core.compiled import INTERPRETED, brief, in_threads
from rfcdesign.core.lazy import uncached
from rfcdesign.problems.points import check_inside
from rfcdesign.variables.variables import Variables

_PIECE = 2**20  # numbers in a piece of a batch
_ROWS = 2**13  # of a piece, so that its sums stay in the cache
_FEW = 3  # points that are quicker one by one


def sums_by_kind(terms: Terms, variables: Variables) -> list[Sum]:
    """One evaluator for each kind of component."""
    kinds: dict[str, list[tuple[float, Component]]] = {}
    for term in terms:
        kinds.setdefault(term[1].kind, []).append(term)
    return [alike[0][1].summed(alike, variables) for alike in kinds.values()]


class Evaluator:
    """Runs one sum per kind of component. Those with kernels check the points themselves."""

    shape: tuple[int, ...] = ()  # of one point's value

    def __init__(self, variables: Variables, terms: Terms, constant: float = 0.0) -> None:
        self._variables, self._constant = variables, complex(constant)
        self._sums = sums_by_kind(terms, variables)
        self._sums_check_points = bool(self._sums) and all(kind.checks for kind in self._sums)
        threaded = all(kind.work for kind in self._sums)
        self._work = sum(kind.work for kind in self._sums) if threaded else 0
        width = max([len(variables), *(len(kind.terms) for kind in self._sums if not kind.work)])
        self._rows = max(1, min(_ROWS, _PIECE // width))

    @cached_property
    def at_point(self) -> Callable[[Floats], Any] | None:
        """The fast way for one point (n,), if there is one. It gives None for an invalid point."""
        if INTERPRETED or not self._sums_check_points:
            return None
        return self._point_function([kind.step() for kind in self._sums])

    def _point_function(self, steps: list[Step]) -> Callable[[Floats], Any] | None:
        return point_function(_value_at, steps, self._variables, [self._constant.real])

    def values(self, x: Floats) -> Floats:
        """The values (N,) at points (N, n) of any real type."""
        return self._evaluate(self._values, x, np.empty((len(x), *self.shape)))

    def gradient(self, x: Floats) -> Floats:
        """The gradients (N, n)."""
        return self._evaluate(self._gradient, x, np.zeros(x.shape))

    def _values(self, x: Floats, out: Floats) -> bool:
        if len(x) <= _FEW and self.at_point:
            for row, point in enumerate(x):
                if (value := self.at_point(point)) is None:
                    return False
                out[row] = value
            return True
        total = np.empty(len(x), complex)
        total.fill(self._constant)
        for kind in self._sums:
            if not kind.add(x, total):
                return False
        out[:] = total.real
        return True

    def _gradient(self, x: Floats, out: Floats) -> bool:
        return all(kind.add_gradient(x, out) for kind in self._sums)

    def _evaluate(self, step: Callable[[Floats, Floats], bool], x: Floats, out: Floats) -> Floats:
        """Fill `out` by `step(points, out)`, which returns False if it meets an invalid point."""
        if not self._sums_check_points:
            self._check(x)
        if not in_threads(partial(self._in_pieces, step), self._work, x, out):
            self._check(x)  # raises the error that names the point
            raise ArithmeticError("a valid point has no value: report this")
        return out

    def _in_pieces(self, step: Callable[[Floats, Floats], bool], x: Floats, out: Floats) -> bool:
        for first in range(0, len(x), self._rows):
            rows = slice(first, first + self._rows)
            if not step(np.ascontiguousarray(x[rows], float), out[rows]):
                return False
        return True

    def _check(self, x: Floats) -> None:
        for first in range(0, len(x), self._rows):
            check_inside(x[first : first + self._rows].astype(float), self._variables, first)

    def __getstate__(self) -> dict[str, Any]:
        return uncached(type(self), vars(self))


@brief
def _value_at(program: Floats, x: Floats) -> float | None:
    """The program's body is a chain and the constant."""
    head = pointer(program)
    space = np.empty(int(head[ROWS])) if head[ROWS] > STACK else program
    work = pointer(space) if head[ROWS] > STACK else stack()
    if not locate(head, x, work):
        return None
    chain = body_of(head)
    value = run_chain(chain, Point(work, 0, work), complex(after_chain(chain)[0])).real
    release(space)
    return None if math.isnan(value) else value
