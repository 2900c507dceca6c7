"""The form that the smooth shape takes under a copula, and how its waves are drawn."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from rfcdesign.components.covariances import covariances
from rfcdesign.components.scores.waves import ScoreWaves
from rfcdesign.components.shape import Recipe, Shape
from rfcdesign.core import streams
from rfcdesign.core.errors import RfcError
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.variables import Variables

_LENGTH = 0.6  # the default, as a share of a variable's range
_SHORTENING = 2 / 3  # of the default length, for each draw that missed its target
_SPAN = 1 / math.sqrt(2 * math.pi)  # of the range that one unit of score covers at the median
_FASTEST = 3.0  # the highest frequency, in 1 / length
# A product with random phases is about 3^order / 2 plane waves, and one of plain sines is
# 2^order / 2. The moments cost the square of that, so higher orders get one product of sines.
_PRODUCTS_WITH_PHASES = {1: 4, 2: 2}  # by order


@dataclass(frozen=True)
class SmoothOnScores(Shape):
    """Waves of the normal scores. Without a `length`, they get shorter with the `misses` so far.

    An input learns less of a short wave from its correlated partners, so more targets are in reach.
    """

    name = "smooth"

    length: float | None = None
    misses: int = 0

    def recipes(
        self, shares: Mapping[Axes, float], part: float, variables: Variables, seed: int
    ) -> list[Recipe]:
        for axis in sorted({axis for axes in shares for axis in axes}):
            if variables.discrete[axis]:
                raise RfcError(
                    f"{variables.names[axis]!r} is discrete, and a problem with a copula acts on "
                    "normal scores: give it a continuous distribution, or no share"
                )
        length = self.length or _LENGTH * _SHORTENING**self.misses
        return [_ScoreRecipe(axes, part * share, length) for axes, share in shares.items() if share]


@dataclass(frozen=True)
class _ScoreRecipe(Recipe):
    length: float

    def draw(self, seed: int) -> ScoreWaves:
        """A term with a variance of 1 if its variables are independent."""
        order = len(self.axes)
        count = _PRODUCTS_WITH_PHASES.get(order, 1)
        key = streams.derive(seed, "score waves", self.rank, *self.axes)
        speeds, turns, signs = streams.uniforms(key, 3 * count * order).reshape(3, count, order)
        frequencies = (1 + (_FASTEST - 1) * speeds) * _SPAN / self.length
        phases = 2 * math.pi * turns * (order in _PRODUCTS_WITH_PHASES)
        amplitudes = np.where(signs[:, 0] < 0.5, -1.0, 1.0)
        term = ScoreWaves(
            self.axes,
            tuple(amplitudes.tolist()),
            tuple(map(tuple, frequencies.tolist())),
            tuple(map(tuple, phases.tolist())),
        )
        form = term.factored()
        variance = covariances(form, self.axes, form, self.axes, pure=True)[0][self.axes]
        return replace(term, amplitudes=tuple((amplitudes / math.sqrt(variance)).tolist()))
