"""A smooth term of the normal scores z of its variables:

    sum_k a_k prod_d (sin(w_kd z_d + p_kd) - exp(-w_kd^2 / 2) sin(p_kd))

Each factor has its mean taken off, so the term is pure if its variables are independent.
Multiplied out, it is a sum of plane waves, whose moments are closed forms under any correlations.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.components.bases import Basis, everywhere
from rfcdesign.components.component import Sum, Terms
from rfcdesign.components.factored import Factored
from rfcdesign.components.kernel_sum import CompiledComponent, KernelSum
from rfcdesign.components.plane_waves import PlaneWaves
from rfcdesign.components.scores import kernel
from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.errors import RfcError, finite_number
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.copula import normal_scores
from rfcdesign.variables.measure import CONTINUOUS, Measure
from rfcdesign.variables.variables import Variables


def _mean_of_sine(frequencies: Floats, phases: Floats) -> Floats:
    """The mean of `sin(w z + p)` over a standard normal z."""
    return np.asarray(np.exp(-(frequencies**2) / 2) * np.sin(phases))


@dataclass(frozen=True, eq=False)
class _Sines(Basis):
    """The centred factors of one axis."""

    frequencies: Floats
    phases: Floats

    @property
    def measure(self) -> Measure:
        return CONTINUOUS

    @property
    def size(self) -> int:
        return len(self.frequencies)

    @property
    def _centres(self) -> Floats:
        return _mean_of_sine(self.frequencies, self.phases)

    def local(self, u: Floats) -> tuple[Ints, Any]:
        angles = normal_scores(u)[..., None] * self.frequencies + self.phases
        return everywhere(np.sin(angles) - self._centres)

    @cached_property
    def means(self) -> Floats:
        return np.zeros(self.size)

    def gram(self, other: Basis) -> Floats:
        """From `2 sin(a) sin(b) = cos(a - b) - cos(a + b)`. No landscape mixes other bases in."""
        assert isinstance(other, _Sines)
        w, p = self.frequencies[:, None], self.phases[:, None] + math.pi / 2
        of_difference = _mean_of_sine(w - other.frequencies, p - other.phases)
        of_sum = _mean_of_sine(w + other.frequencies, p + other.phases)
        return (of_difference - of_sum) / 2 - np.outer(self._centres, other._centres)


@dataclass(frozen=True)
class ScoreWaves(CompiledComponent):
    """Product k has `amplitudes[k]`, and on axis d `frequencies[k][d]` and `phases[k][d]`."""

    kind = "score_waves"

    axes: Axes
    amplitudes: tuple[float, ...]
    frequencies: tuple[tuple[float, ...], ...]
    phases: tuple[tuple[float, ...], ...]

    @property
    def pure(self) -> bool:
        return True

    @property
    def means(self) -> Floats:
        """What is taken off each factor, shape (products, order)."""
        return _mean_of_sine(np.array(self.frequencies), np.array(self.phases))

    def factored(self) -> Factored:
        bases = tuple(map(_Sines, np.array(self.frequencies).T, np.array(self.phases).T))
        rows = np.arange(len(self.amplitudes))[:, None].repeat(len(self.axes), axis=1)
        return Factored(bases, np.array(self.amplitudes), rows)

    def plane_waves(self) -> PlaneWaves:
        products = zip(self.amplitudes, self.frequencies, self.phases, self.means, strict=True)
        frequencies, coefficients = zip(*(_multiplied_out(*row) for row in products), strict=True)
        return PlaneWaves(self.axes, np.concatenate(frequencies), np.concatenate(coefficients))

    def value_range(self) -> tuple[float, float]:
        reach = float(np.abs(self.amplitudes) @ (1 + np.abs(self.means)).prod(axis=1))
        return -reach, reach

    @classmethod
    def summed(cls, terms: Terms, variables: Variables) -> Sum:
        columns = sorted({axis for _, term in terms for axis in term.axes})
        rows = {column: row for row, column in enumerate(columns, len(variables))}
        body: list[ArrayLike] = [[len(rows)], *rows.items()]
        for weight, term in cast(Sequence[tuple[float, ScoreWaves]], terms):
            body.append([weight, len(term.axes), len(term.amplitudes)])
            body += [(axis, rows[axis]) for axis in term.axes]
            in_half_turns = np.array([term.frequencies, term.phases]) / math.pi
            factors = np.dstack([*in_half_turns, term.means]).reshape(len(term.amplitudes), -1)
            body.append(np.column_stack([term.amplitudes, factors]).ravel())
        kernels = kernel.one_score_point, kernel.many_score_points
        return KernelSum(terms, variables, kernels, body, len(variables) + len(rows))

    def saved(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("amplitudes", "frequencies", "phases")}

    @classmethod
    def restored(cls, axes: Axes, saved: Mapping[str, Any], measures: Sequence[Measure]) -> Self:
        def numbers(row: Sequence[Any]) -> tuple[float, ...]:
            return tuple(finite_number("a wave's number", number) for number in row)

        amplitudes = numbers(saved["amplitudes"])
        frequencies = tuple(map(numbers, saved["frequencies"]))
        phases = tuple(map(numbers, saved["phases"]))
        if not np.shape(frequencies) == np.shape(phases) == (len(amplitudes), len(axes)):
            raise RfcError("a term's waves do not fit its variables and amplitudes")
        return cls(axes, amplitudes, frequencies, phases)


def _multiplied_out(
    amplitude: float, frequencies: Sequence[float], phases: Sequence[float], means: Floats
) -> tuple[Floats, Any]:
    """The frequencies and complex coefficients of the plane waves in one product.

    A factor is `c exp(i w z) + conj(c) exp(-i w z) - mean`, so a wave has one of the signs 1, -1
    and 0 on each axis. Of two waves with opposite signs one is kept, and doubled.
    """
    signs, coefficients = np.empty((1, 0)), np.array([complex(amplitude)])
    for phase, mean in zip(phases, means, strict=True):
        rising = np.exp(1j * phase) / 2j
        choices = {1: rising, -1: rising.conjugate()} | ({0: -mean} if mean else {})
        signs = np.vstack([np.column_stack([signs, np.full(len(signs), s)]) for s in choices])
        coefficients = np.outer(list(choices.values()), coefficients).ravel()
    leading = signs[np.arange(len(signs)), np.abs(signs).argmax(axis=1)]
    kept = leading >= 0
    return signs[kept] * frequencies, (coefficients * (1 + leading))[kept]
