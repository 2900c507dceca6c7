"""The smooth shape: its options, and drawing waves from the Matérn spectrum of smoothness 5/2."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rfcdesign.components.component import Component
from rfcdesign.components.covariances import covariances
from rfcdesign.components.factored import Factored
from rfcdesign.components.scores.shape import SmoothOnScores
from rfcdesign.components.shape import Recipe, Shape
from rfcdesign.components.smooth.waves import Harmonics, Waves, harmonics
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.errors import RfcError, finite_number, positive_number
from rfcdesign.core.limits import MAX_WAVES
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.measure import Measure
from rfcdesign.variables.variables import Variables

_FREEDOM = 5  # degrees of freedom of Student's distribution, which is the Matérn 5/2 spectrum
_STEP, _REACH = 0.8, 6.0  # the step between frequencies and the highest one, in 1 / length
_WAVES_PER_LENGTH, _LEAST_WAVES = 8, 16
_CANDIDATES = 16  # per wave
_LEAST_APART = 0.01  # of a field's variance, that must be left once other shapes are taken out
_LONGEST, _MOST_STRETCH = 10.0, 32.0


@dataclass(frozen=True)
class Smooth(Shape):
    """A landscape of broad hills and valleys, as from a Gaussian process.

    Args:
        length: The correlation length, as a share of a variable's range. The default is 0.6 up to
            order 2 and `1.5 / order` above, since long waves give a high order heavy tails.
        stretch: How many times longer than wide an interaction's ridges are, from 1 to 32. They
            run obliquely to the axes, and `length` holds across them.
        monotone: Whether each main effect only rises or only falls.

    Examples:
        >>> import rfcdesign as rfc
        >>> ridges = rfc.Smooth(length=0.2, stretch=4)
        >>> problem = rfc.design({"x1": 0.3, "x1,x2": 0.7}, landscape=ridges)
        >>> round(problem.indices["x1,x2"], 9)
        0.7
    """

    name = "smooth"

    length: float | None = None
    stretch: float = 1.0
    monotone: bool = False

    def __post_init__(self) -> None:
        shortest = _WAVES_PER_LENGTH / MAX_WAVES
        if self.length is not None and positive_number("length", self.length, _LONGEST) < shortest:
            raise RfcError(
                f"length is {self.length!r}, which needs more than the limit of {MAX_WAVES} waves: "
                f"give at least {shortest:.4f}, or use rugged fields for finer detail"
            )
        if not 1 <= finite_number("stretch", self.stretch) <= _MOST_STRETCH:
            raise RfcError(f"stretch is {self.stretch!r}: give from 1 to {_MOST_STRETCH:g}")
        if not isinstance(self.monotone, bool | np.bool_):
            raise RfcError(f"monotone is {self.monotone!r}: give true or false")

    def on_scores(self, misses: int = 0) -> Shape:
        if self.stretch != 1 or self.monotone:
            raise RfcError(
                "stretch and monotone have no closed forms under a copula: give only a length"
            )
        return SmoothOnScores(self.length, misses)

    def recipes(
        self, shares: Mapping[Axes, float], part: float, variables: Variables, seed: int
    ) -> list[Recipe]:
        return [
            _WavesRecipe(axes, part * share, self, variables.measures(axes))
            for axes, share in shares.items()
            if share
        ]


@dataclass(frozen=True)
class _WavesRecipe(Recipe):
    shape: Smooth
    measures: tuple[Measure, ...]

    @property
    def _length(self) -> float:
        return self.shape.length or min(0.6, max(1.5 / len(self.axes), 0.03))

    @property
    def _count(self) -> int:
        """The number of waves. Levels without an order need enough to be independent."""
        levels = [2 * measure.levels for measure in self.measures if not measure.ordered]
        return max(_LEAST_WAVES, math.ceil(_WAVES_PER_LENGTH / self._length), *levels)

    @property
    def stored(self) -> int:
        return 8 * self._count * (len(self.axes) + 1)  # as Python's numbers, and in the program

    def _harmonics(self, measure: Measure) -> Harmonics:
        """The period is at least twice the range, so that the two ends are unrelated."""
        if not measure.ordered:
            return harmonics(measure, 2 * math.pi, (measure.levels + 1) // 2)
        step = min(math.pi, _STEP / (self._length * self.shape.stretch))
        return harmonics(measure, step, math.ceil(_REACH / self._length / step))

    def draw(self, seed: int) -> Waves:
        """A field with a variance of 1."""
        key, bases = streams.derive(seed, "waves", *self.axes), self._bases
        if self._is_monotone:
            return self._scaled(self._field(*self._monotone(key, bases[0])))
        numbers, sizes = self._waves(key, bases)
        normals = _complex_normals(streams.derive(key, "sizes"), len(sizes))
        return self._scaled(self._field(numbers, sizes * normals))

    def draw_beside(self, seed: int, others: Sequence[Component]) -> Waves:
        """A field that is uncorrelated with the `others`.

        With one more draw than there are others, some blend of the draws is uncorrelated with all
        of them. A plain draw is used for a monotone field, which a blend would not keep monotone,
        and where a variable has so few levels that the blend has almost no variance left.
        """
        forms = [form for other in others if (form := other.factored()) and not form.scatter]
        if not forms or self._is_monotone:
            return self.draw(seed)
        key = streams.derive(seed, "waves beside", len(others), *self.axes)
        numbers, sizes = self._waves(key, self._bases)
        normals = _complex_normals(streams.derive(key, "sizes"), len(sizes) * (len(forms) + 1))
        draws = [self._field(numbers, sizes * row) for row in normals.reshape(-1, len(sizes))]
        overlaps = [[self._covariance(draw, form) for draw in draws] for form in forms]
        blend = np.linalg.svd(overlaps)[2][-1]
        blend *= np.sign(blend[np.abs(blend).argmax()])
        summed = blend @ np.array([draw.coefficients for draw in draws])
        field = replace(draws[0], coefficients=tuple(summed.tolist()))
        left = self._covariance(field, field.factored())
        whole = self._covariance(draws[0], draws[0].factored())
        return self._scaled(field) if left > _LEAST_APART * whole else self.draw(seed)

    @property
    def _bases(self) -> list[Harmonics]:
        return [self._harmonics(measure) for measure in self.measures]

    @property
    def _is_monotone(self) -> bool:
        return self.shape.monotone and len(self.axes) == 1 and self.measures[0].ordered

    def _field(self, numbers: Ints, coefficients: Any) -> Waves:
        """The field of these waves. Those that are equal, or mirror images, are merged."""
        flipped = numbers[:, 0] < 0
        numbers = np.where(flipped[:, None], ~numbers, numbers)
        distinct, places = np.unique(numbers, axis=0, return_inverse=True)
        merged = np.zeros(len(distinct), complex)
        np.add.at(merged, places.ravel(), np.where(flipped, coefficients.conj(), coefficients))
        steps, rows = (
            tuple(basis.step for basis in self._bases),
            tuple(map(tuple, distinct.tolist())),
        )
        return Waves(self.axes, self.measures, steps, rows, tuple(merged.tolist()))

    def _covariance(self, field: Waves, other: Factored) -> float:
        listed, _ = covariances(field.factored(), self.axes, other, self.axes, pure=True)
        return listed.get(self.axes, 0.0)

    def _scaled(self, field: Waves) -> Waves:
        size = math.sqrt(self._covariance(field, field.factored()))
        return replace(field, coefficients=tuple((np.array(field.coefficients) / size).tolist()))

    def _waves(self, key: int, bases: list[Harmonics]) -> tuple[Ints, Any]:
        """Random waves, as their numbers (count, order) and their sizes (count,).

        Candidates come from the spectrum. Each is picked in proportion to the share of its variance
        that lies in the subset itself, and is sized so that all add the same variance.
        """
        order, count = len(bases), self._count
        z = _normals(streams.derive(key, "spectrum"), _CANDIDATES * count, order + _FREEDOM)
        z = z[:, :order] / np.sqrt((z[:, order:] ** 2).mean(axis=1, keepdims=True))
        across = streams.uniforms(streams.derive(key, "ridges"), order) - 0.5
        across += np.copysign(0.5, across)
        across /= math.hypot(*across)
        steep = (z * across).sum(axis=1, keepdims=True) * across
        frequencies = (steep + (z - steep) / self.shape.stretch) / self._length
        white = streams.uniforms(streams.derive(key, "levels"), z.size).reshape(z.shape)
        numbers, log_variances = np.empty(z.shape, np.int64), np.zeros(len(z))
        for d, basis in enumerate(bases):
            if basis.measure.ordered:
                multiples = frequencies[:, d] / basis.step
            else:  # categories are unrelated, so all frequencies are equally likely
                multiples = (2 * white[:, d] - 1) * basis.count
            numbers[:, d] = np.floor(multiples).clip(-basis.count, basis.count - 1)
            variances = 1 - np.abs(basis.centres[numbers[:, d] + basis.count]) ** 2
            log_variances += np.log(np.maximum(variances, 1e-12))
        chances = np.cumsum(np.exp(log_variances - log_variances.max()))
        start = streams.uniforms(streams.derive(key, "pick"), 1)
        picked = chances.searchsorted((np.arange(count) + start) / count * chances[-1])
        sizes = np.exp((log_variances[picked].min() - log_variances[picked]) / 2)
        return numbers[picked], sizes

    def _monotone(self, key: int, basis: Harmonics) -> tuple[Ints, Any]:
        """The integral of `|g|^2 cos(step (u - 1/2) / 2)`, where g is a sum of waves."""
        half = (basis.count - 1) // 2
        frequencies = np.arange(-half, half + 1) * basis.step * self._length
        spectrum = (1 + frequencies**2 / _FREEDOM) ** (-(_FREEDOM + 1) / 4)
        g = spectrum * _complex_normals(streams.derive(key, "slope"), len(spectrum))
        slope = np.convolve(g, g[::-1].conj())
        numbers = np.arange(-2 * half, 2 * half + 1)  # times cos, they move up by half a step
        sign = 1 if streams.derive(key, "sign") % 2 else -1
        return numbers[:, None], sign * slope / (1j * (numbers + 0.5))


def _normals(key: int, *shape: int) -> Floats:
    from scipy.special import ndtri

    return np.asarray(ndtri(streams.uniforms(key, math.prod(shape))).reshape(shape))


def _complex_normals(key: int, count: int) -> Any:
    return _normals(key, count, 2).view(complex).ravel()
