"""A smooth field: the part of a sum of plane waves that lies in one subset.

    Re sum_k c_k prod_d (exp(i w_kd (u_d - 1/2)) - m(w_kd))

where m is the factor's mean under the axis's measure. Along an axis the frequencies are
`(j + 1/2) * step` for whole numbers j, so that all waves share one series of harmonics.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.components.bases import Basis, everywhere
from rfcdesign.components.component import Sum, Terms
from rfcdesign.components.factored import Factored
from rfcdesign.components.kernel_sum import CompiledComponent, KernelSum
from rfcdesign.components.profiles import Curved
from rfcdesign.components.smooth import kernel
from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.errors import RfcError, finite_number, positive_number, whole_number
from rfcdesign.core.limits import MAX_WAVES
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.measure import Measure
from rfcdesign.variables.variables import Variables


@dataclass(frozen=True)
class Harmonics(Basis):
    """The centred factors for j from `-count` to `count - 1`. Function `count + j` is that of j."""

    levels: Measure
    step: float
    count: int

    @property
    def measure(self) -> Measure:
        return self.levels

    @property
    def size(self) -> int:
        return 2 * self.count

    @property
    def breaks(self) -> Floats:
        return np.linspace(0, 1, 2 + int(self.step * self.count / 12))

    @cached_property
    def frequencies(self) -> Floats:
        return (np.arange(-self.count, self.count) + 0.5) * self.step

    def _plain(self, u: Floats) -> Any:
        return np.exp(1j * (u[..., None] - 0.5) * self.frequencies)

    @cached_property
    def centres(self) -> Any:
        """m(w) of each frequency."""
        if self.levels.levels:
            chances = np.array(self.levels.probabilities)[:, None]
            return np.cumsum(chances * self._plain(self.levels.nodes), axis=0)[-1]  # in order
        return np.sinc(self.frequencies / (2 * np.pi)) + 0j

    @cached_property
    def peaks(self) -> Floats:
        """A bound on the size of each function."""
        farthest = self._plain(np.array([0.0, 0.5, 1.0])) - self.centres
        short = (np.abs(self.frequencies) < 2 * np.pi) & (not self.levels.levels)
        return np.asarray(np.where(short, np.abs(farthest).max(axis=0), 1 + np.abs(self.centres)))

    def local(self, u: Floats) -> tuple[Ints, Any]:
        return everywhere(self._plain(u) - self.centres)

    @cached_property
    def means(self) -> Floats:
        return np.zeros(self.size)

    def gram(self, other: Basis) -> Any:
        return self._gram_with_itself if other == self else super().gram(other)

    @cached_property
    def _gram_with_itself(self) -> Any:
        """By quadrature: `m(w + w') - m(w) m(w')` would cancel for long waves."""
        return super().gram(self)


harmonics = lru_cache(maxsize=256)(Harmonics)


@dataclass(frozen=True)
class Waves(CompiledComponent):
    """Wave k has the coefficient `coefficients[k]`, and on axis d the number `numbers[k][d]`.

    Its number on the first axis is not negative: the wave with all frequencies reversed and the
    conjugate coefficient is the same function.
    """

    kind = "waves"

    axes: Axes
    measures: tuple[Measure, ...]
    steps: tuple[float, ...]
    numbers: tuple[tuple[int, ...], ...]
    coefficients: tuple[complex, ...]

    @property
    def pure(self) -> bool:
        return True

    @cached_property
    def _bases(self) -> tuple[Harmonics, ...]:
        counts = np.abs(np.array(self.numbers) + 0.5).max(axis=0) + 0.5
        return tuple(map(harmonics, self.measures, self.steps, map(int, counts)))

    @property
    def _rows(self) -> Ints:
        return np.asarray(np.array(self.numbers) + [basis.count for basis in self._bases])

    def factored(self) -> Factored:
        rows, halves = self._rows, np.array(self.coefficients) / 2
        mirrored = [basis.size - 1 for basis in self._bases] - rows
        return Factored(self._bases, np.r_[halves, halves.conj()], np.r_[rows, mirrored])

    @cached_property
    def _peaks(self) -> tuple[Floats, Floats]:
        """A bound on the size of each wave (K,), and of each of its factors (order, K)."""
        factors = np.array(
            [b.peaks[rows] for b, rows in zip(self._bases, self._rows.T, strict=True)]
        )
        return np.abs(self.coefficients) * factors.prod(axis=0), factors

    def value_range(self) -> tuple[float, float]:
        reach = float(self._peaks[0].sum())
        return -reach, reach

    @property
    def rounding(self) -> float:
        """A long wave's factor is a small difference of numbers near 1."""
        pairs = zip(self._bases, self._peaks[1], strict=True)
        return super().rounding + sum(8 * basis.count + 8 / peaks.min() for basis, peaks in pairs)

    def profiles(self) -> tuple[Curved, ...]:
        sizes, factors = self._peaks
        speeds = np.abs(np.array(self.numbers) + 0.5).T * np.array(self.steps)[:, None]
        slopes = sizes / sizes.sum() / factors * speeds
        return tuple(map(Curved, slopes.sum(axis=1).tolist(), (slopes * speeds).sum(1).tolist()))

    def hessian_range(self) -> tuple[Floats, Floats]:
        sizes, factors = self._peaks
        speeds = np.abs(np.array(self.numbers) + 0.5).T * np.array(self.steps)[:, None]
        radius = (sizes * speeds / factors) @ (speeds / factors).T
        np.fill_diagonal(radius, (sizes * speeds**2 / factors).sum(axis=1))
        return np.zeros(radius.shape), radius

    @classmethod
    def summed(cls, terms: Terms, variables: Variables) -> Sum:
        fields = cast(Sequence[tuple[float, Waves]], terms)
        longest: dict[tuple[int, float], Harmonics] = {}
        for _, field in fields:
            for axis, basis in zip(field.axes, field._bases, strict=True):
                if basis.count > longest.setdefault((axis, basis.step), basis).count:
                    longest[axis, basis.step] = basis
        body: list[ArrayLike] = [[len(longest)]]
        first, rows = {}, len(variables)
        for (axis, step), basis in longest.items():
            body += [[axis, rows, basis.count, step], basis.centres[basis.count :].view(float)]
            first[axis, step], rows = rows, rows + basis.size
        for weight, field in fields:
            numbers = np.array(field.numbers)
            starts = [first[key] for key in zip(field.axes, field.steps, strict=True)]
            places = np.dstack([starts + 2 * np.maximum(numbers, ~numbers), np.sign(numbers + 0.5)])
            parts = np.array(field.coefficients).view(float).reshape(-1, 2)
            body.append([weight, len(field.axes), len(numbers), *field.axes])
            body.append(np.column_stack([parts, places.reshape(len(numbers), -1)]).ravel())
        kernels = kernel.one_smooth_point, kernel.many_smooth_points
        return KernelSum(terms, variables, kernels, body, rows)

    def saved(self) -> dict[str, Any]:
        parts = [(c.real, c.imag) for c in self.coefficients]
        return {"steps": self.steps, "numbers": self.numbers, "coefficients": parts}

    @classmethod
    def restored(cls, axes: Axes, saved: Mapping[str, Any], measures: Sequence[Measure]) -> Self:
        steps = tuple(positive_number("a step", step, 2 * math.pi) for step in saved["steps"])
        numbers = tuple(
            tuple(whole_number("a wave's number", j, -MAX_WAVES, MAX_WAVES) for j in row)
            for row in saved["numbers"]
        )
        coefficients = tuple(
            complex(*(finite_number("a coefficient", part) for part in parts))
            for parts in saved["coefficients"]
        )
        lengths = {len(steps), *map(len, numbers)}
        if lengths != {len(axes)} or len(numbers) != len(coefficients) or min(numbers)[0] < 0:
            raise RfcError("a smooth field's waves do not fit its variables and coefficients")
        return cls(axes, tuple(measures), steps, numbers, coefficients)
