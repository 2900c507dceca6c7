"""A sum of components that one compiled kernel evaluates, and whose points it checks."""

import math
from abc import abstractmethod

import numpy as np

from rfcdesign.components.component import Guarded, Sum
from rfcdesign.core.arrays import Floats
from rfcdesign.core.compiled import in_threads
from rfcdesign.variables.variables import Variables

_NO_VALUES, _NO_GRADIENT = np.empty(0), np.empty((0, 0))


class KernelSum(Sum):
    """The kernel takes points in `box`: uniform inputs as they are, and else the CDF values."""

    def __init__(self, variables: Variables, work_per_point: int) -> None:
        self._variables = variables
        self._work = work_per_point
        self._box = (
            variables.bounds if variables.uniform else np.tile([0.0, 1.0], (len(variables), 1))
        )

    @abstractmethod
    def _kernel(self, x: Floats, out: Floats, gradient: Floats) -> bool:
        """Fill `out` and `gradient`, unless empty. False if a point is outside the box."""

    def _one_value(self, x: Floats) -> float:
        out = np.empty(1)
        return out.item() if self._kernel(x[None], out, _NO_GRADIENT) else math.nan

    def _one_gradient(self, x: Floats) -> Floats | None:
        gradient = np.zeros(len(x))
        return gradient if self._kernel(x[None], _NO_VALUES, gradient[None]) else None

    def _values(self, x: Floats) -> Floats | None:
        out = np.empty(len(x))
        return out if in_threads(self._kernel, self._work, x, out, _NO_GRADIENT) else None

    def _gradients(self, x: Floats) -> Floats | None:
        gradient = np.zeros(x.shape)
        return gradient if in_threads(self._kernel, self._work, x, _NO_VALUES, gradient) else None

    def _scaled(self, x: Floats) -> Floats:
        return x if self._variables.uniform else self._variables.to_unit(x)

    def values(self, x: Floats) -> Floats:
        return _inside(self._values(self._scaled(x)))

    def gradient(self, x: Floats) -> Floats:
        gradient = _inside(self._gradients(self._scaled(x)))
        return gradient if self._variables.uniform else gradient * self._variables.density(x)

    def guarded(self) -> Guarded | None:
        if not self._variables.uniform:
            return None
        return Guarded(self._one_value, self._one_gradient, self._values, self._gradients)


def _inside(result: Floats | None) -> Floats:
    if result is None:
        raise ValueError("a point outside the bounds reached a kernel")
    return result
