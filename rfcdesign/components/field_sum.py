"""Writes the program that the field kernels read, and calls them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rfcdesign.components import field_kernel as kernel
from rfcdesign.components.component import Guarded, Sum
from rfcdesign.core.arrays import Floats, Words
from rfcdesign.core.compiled import in_threads
from rfcdesign.core.subsets import Axes
from rfcdesign.core.variables import Variables

_NO_GRADIENT = np.empty((0, 0))


class Layout(NamedTuple):
    """One field as the kernel sees it. `data` is its table, or else its value set."""

    axes: Axes
    resolution: tuple[int, ...]
    shift: tuple[float, ...]
    exponent: float
    source: int
    data: Floats
    set_size: int = 0
    codes: Sequence[Words] = ()


class FieldSum(Sum):
    def __init__(self, terms: Sequence[tuple[float, Layout]], variables: Variables) -> None:
        n = len(variables)
        self._variables = variables
        self._work = n + sum(len(field.axes) for _, field in terms)
        code_start = 2 + 4 * len(terms) + 2 * (self._work - n)
        data_start = 2 * len(terms) + 2 * self._work
        whole = [n, len(terms)]
        real = variables.bounds.T.ravel().tolist() if variables.uniform else [0.0] * n + [1.0] * n
        for weight, field in terms:
            whole += [len(field.axes), field.source, data_start, field.set_size]
            real += [weight, field.exponent]
            data_start += len(field.data)
            for axis, r, shift in zip(field.axes, field.resolution, field.shift, strict=True):
                whole += [axis, code_start]
                real += [r, shift]
                code_start += r if field.codes else 0
        codes = [code.view(np.int64) for _, field in terms for code in field.codes]
        self._whole = np.concatenate([np.array(whole, np.int64), *codes])
        self._real = np.concatenate([real, *(field.data for _, field in terms)])

    def _run(self, x: Floats, gradient: Floats = _NO_GRADIENT) -> Floats | None:
        out = np.empty(len(x))

        def part(rows: slice) -> bool:
            return kernel.many_values(x[rows], self._whole, self._real, out[rows], gradient[rows])

        return out if in_threads(part, len(x), self._work) else None

    def _gradient(self, x: Floats) -> Floats | None:
        gradient = np.empty(x.shape)
        return None if self._run(x, gradient) is None else gradient

    def _scaled(self, x: Floats) -> Floats:
        return x if self._variables.uniform else self._variables.to_unit(x)

    def values(self, x: Floats) -> Floats:
        return _inside(self._run(self._scaled(x)))

    def gradient(self, x: Floats) -> Floats:
        gradient = _inside(self._gradient(self._scaled(x)))
        return gradient if self._variables.uniform else gradient * self._variables.density(x)

    def guarded(self) -> Guarded | None:
        if not self._variables.uniform:
            return None
        one_value, whole, real = kernel.one_value, self._whole, self._real
        return Guarded(lambda x: one_value(x, whole, real), self._run, self._gradient)


def _inside(result: Floats | None) -> Floats:
    if result is None:
        raise ValueError("a point outside the bounds reached the field kernel")
    return result
