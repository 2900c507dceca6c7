"""Writes the program that the field kernels read, and calls them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rfcdesign.components.fields import kernel
from rfcdesign.components.kernels.kernel_sum import KernelSum
from rfcdesign.core.arrays import Floats, Words
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.variables import Variables

_FEW = 7  # points that are quicker one by one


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


class FieldSum(KernelSum):
    def __init__(self, terms: Sequence[tuple[float, Layout]], variables: Variables) -> None:
        n = len(variables)
        axes = sum(len(field.axes) for _, field in terms)
        super().__init__(variables, n + axes)
        code_start = 2 + 4 * len(terms) + 2 * axes
        data_start = 2 * (n + len(terms) + axes)
        whole = [n, len(terms)]
        real = self._box.T.ravel().tolist()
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

    def _kernel(self, x: Floats, out: Floats, gradient: Floats) -> bool:
        if 0 < len(out) <= _FEW:
            return kernel.few_values(x, self._whole, self._real, out)
        return kernel.many_values(x, self._whole, self._real, out, gradient)

    def _one_value(self, x: Floats) -> float:
        return kernel.one_value(x, self._whole, self._real)

    def _one_gradient(self, x: Floats) -> Floats | None:
        gradient = np.zeros(len(x))
        return gradient if kernel.one_gradient(x, self._whole, self._real, gradient) else None
