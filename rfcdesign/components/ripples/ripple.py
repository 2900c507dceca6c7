"""One subset's ripple: `scale * sum over the waves k of profile(k . (u - centre))`.

Every entry of k is a whole number other than 0. A wave therefore runs through whole periods along
each axis, which makes it pure.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.components.bases import JoinedBasis
from rfcdesign.components.component import Component, Sum, Terms
from rfcdesign.components.covariances import covariances
from rfcdesign.components.factored import Factored
from rfcdesign.components.kernel_sum import CompiledComponent, KernelSum
from rfcdesign.components.profiles import Curved, Kinked, Profile
from rfcdesign.components.ripples import kernel
from rfcdesign.components.ripples.bases import (
    COSINE,
    CUSP,
    PROFILES,
    AxisWave,
    Fourier,
    cusp_series,
    profile_values,
)
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number, one_of, positive_number, whole_number
from rfcdesign.core.limits import MAX_CYCLES
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.measure import Measure
from rfcdesign.variables.variables import Variables

# A cusp's covariance with another shape is summed over its harmonics up to this frequency. From
# order 2, harmonic m adds about 1 / m^4, so that about 1e-10 is left out at the most cycles.
_HIGHEST_FREQUENCY = 2048


@dataclass(frozen=True)
class Ripple(CompiledComponent):
    """Wave k has `cycles[k][d]` periods along axis d."""

    kind = "ripple"

    axes: Axes
    profile: str
    centre: tuple[float, ...]
    cycles: tuple[tuple[int, ...], ...]
    scale: float = 1.0

    @property
    def pure(self) -> bool:
        return True

    def factored(self) -> Factored | None:
        """An oblique cusp is no finite sum of products."""
        if len(self.axes) == 1:
            waves = tuple(AxisWave(self.profile, k, self.centre[0]) for (k,) in self.cycles)
            rows = np.arange(len(waves))[:, None]
            return Factored((JoinedBasis(waves),), np.full(len(waves), self.scale), rows)
        if self.profile == CUSP:
            return None
        return self._series(np.array([-1.0]), int(np.abs(self.cycles).max()))

    def _series(self, amplitudes: Floats, highest: int) -> Factored:
        """The waves, if their profile is a sum of `cos(2 pi m phase)` with these amplitudes."""
        multiples = np.arange(1, len(amplitudes) + 1)[:, None, None]
        numbers = (multiples * np.array(self.cycles)).reshape(-1, len(self.axes))
        halves = np.repeat(self.scale * amplitudes / 2, len(self.cycles))
        halves = halves * np.exp(-2j * np.pi * (numbers @ self.centre))
        bases = (Fourier(highest),) * len(self.axes)
        return Factored(bases, np.r_[halves, halves.conj()], highest + np.r_[numbers, -numbers])

    def covariance(self, other: Component) -> float | None:
        if isinstance(other, Ripple):
            return self._covariance_of_ripples(other)
        if self.factored() or not (form := other.factored()):
            return None
        harmonics = _HIGHEST_FREQUENCY // int(np.abs(self.cycles).max())
        series = self._series(cusp_series(harmonics), _HIGHEST_FREQUENCY)
        listed, _ = covariances(series, self.axes, form, other.axes, pure=True)
        return listed.get(self.axes, 0.0)

    def _covariance_of_ripples(self, other: "Ripple") -> float:
        """Only parallel waves are correlated, and those as two waves along one axis are."""
        shift = np.subtract(other.centre, self.centre)
        total = 0.0
        for direction in self._directions.keys() & other._directions.keys():
            lag = float(shift @ direction) % 1
            total += sum(
                _product_mean(AxisWave(self.profile, a, 0.0), AxisWave(other.profile, b, lag))
                for a in self._directions[direction]
                for b in other._directions[direction]
            )
        return self.scale * other.scale * total

    @cached_property
    def _directions(self) -> dict[tuple[int, ...], list[int]]:
        """The shortest whole vector along each wave, with the multiples of it that occur."""
        directions = defaultdict(list)
        for wave in self.cycles:
            multiple = math.gcd(*wave)
            divisor = multiple if wave[0] > 0 else -multiple
            directions[tuple(count // divisor for count in wave)].append(multiple)
        return dict(directions)

    def value_range(self) -> tuple[float, float]:
        ends = self.scale * len(self.cycles) * profile_values(self.profile, np.array([0.0, 0.5]))
        return float(ends[0]), float(ends[1])

    @property
    def rounding(self) -> float:
        """A phase is rounded while it still holds its whole periods."""
        periods = float(np.abs(self.cycles).sum(axis=1).max())
        return super().rounding + len(self.cycles) + 8 * periods * math.sqrt(len(self.axes))

    def profiles(self) -> tuple[Profile, ...]:
        speeds = 2 * np.pi * np.abs(self.cycles)
        if self.profile == COSINE:
            return tuple(map(Curved, speeds.mean(axis=0).tolist(), (speeds**2).mean(0).tolist()))
        # Per unit of phase a cusp rises by at most pi, and its largest size is 2 / pi.
        return tuple(map(Kinked, (np.pi / 4 * speeds.mean(axis=0)).tolist()))

    @classmethod
    def summed(cls, terms: Terms, variables: Variables) -> Sum:
        body: list[ArrayLike] = []
        for weight, ripple in cast(Sequence[tuple[float, Ripple]], terms):
            body.append([weight, ripple.profile == CUSP, ripple.scale])
            body += [np.shape(ripple.cycles)[::-1], ripple.axes, ripple.centre]
            body.append(np.ravel(ripple.cycles))
        kernels = kernel.one_ripple_point, kernel.many_ripple_points
        return KernelSum(terms, variables, kernels, body)

    def saved(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("profile", "centre", "cycles", "scale")}

    @classmethod
    def restored(cls, axes: Axes, saved: Mapping[str, Any], measures: Sequence[Measure]) -> Self:
        profile = one_of("a ripple's profile", saved["profile"], PROFILES)
        centre = tuple(finite_number("a ripple's centre", u) for u in saved["centre"])
        cycles = tuple(
            tuple(whole_number("a wave's cycles", k, -MAX_CYCLES, MAX_CYCLES) for k in wave)
            for wave in saved["cycles"]
        )
        fits = cycles and {len(centre), *map(len, cycles)} == {len(axes)}
        if not fits or not np.all(cycles) or any(measure.levels for measure in measures):
            raise RfcError("a ripple's waves do not fit its variables")
        scale = positive_number("a ripple's scale", saved["scale"])
        return cls(axes, profile, centre, cycles, scale)


@lru_cache(maxsize=1024)
def _product_mean(first: AxisWave, second: AxisWave) -> float:
    return float(first.gram(second)[0, 0])
