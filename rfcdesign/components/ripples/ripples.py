"""The shape of ripples: its options, and drawing the directions of its waves."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from rfcdesign.components.ripples.bases import COSINE, PROFILES
from rfcdesign.components.ripples.ripple import Ripple
from rfcdesign.components.shape import MARGIN, Drawn, Recipe, Shape
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, one_of, whole_number
from rfcdesign.core.limits import MAX_CYCLES
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.variables import Variables

_WAVES_PER_AXIS, _MOST_WAVES = 2, 128  # of one subset


@dataclass(frozen=True)
class Ripples(Shape):
    """Oblique waves that are all least at one point: beside a funnel, at its minimum.

    An interaction has two waves for each of its variables, in random directions. No search along
    the axes can follow them. The variables must be continuous.

    Args:
        cycles: The most periods that a wave has along one variable's range, from 1 to 64. A main
            effect has just so many.
        profile: "cosine" gives round troughs, as in Rastrigin's function. "cusp" gives sharp ones,
            along which the function has no gradient.

    Notes:
        A ripple has the same values on opposite faces of the domain. This hides it from methods
        that test for interaction there.

    Examples:
        >>> import rfcdesign as rfc
        >>> target = {"x1": 0.5, "x2": 0.3, "x3": 0.18, "x1,x2,x3": 0.02}
        >>> problem = rfc.design(target, landscape={"funnel": 0.98, rfc.Ripples(cycles=8): 0.02})
        >>> round(problem.indices["x1,x2,x3"], 9), problem.optimum().certified
        (0.02, True)
    """

    name = "ripples"
    joint = True

    cycles: int = 5
    profile: str = COSINE

    def __post_init__(self) -> None:
        object.__setattr__(self, "cycles", whole_number("cycles", self.cycles, 1, MAX_CYCLES))
        profile = self.profile.casefold() if isinstance(self.profile, str) else self.profile
        object.__setattr__(self, "profile", one_of("profile", profile, PROFILES))

    def beside(self, minimum: Mapping[int, float]) -> Shape:
        return _PlacedRipples(self.cycles, self.profile, minimum)

    def recipes(
        self, shares: Mapping[Axes, float], part: float, variables: Variables, seed: int
    ) -> list[Recipe]:
        return [
            self._recipe(axes, part * share, variables, seed)
            for axes, share in shares.items()
            if share
        ]

    def compose(
        self, axes: Axes, variables: Variables, seed: int, shared_seed: int, point: Floats | None
    ) -> Drawn:
        recipe = self._recipe(axes, 1.0, variables, shared_seed)
        ripple = recipe.draw(seed) if point is None else recipe.plant(seed, point)
        return Drawn([(1.0, ripple)], dict(zip(axes, ripple.centre, strict=True)))

    def _recipe(self, axes: Axes, share: float, variables: Variables, seed: int) -> "_RippleRecipe":
        for axis in axes:
            if variables.discrete[axis]:
                raise RfcError(
                    f"ripples need continuous variables, and {variables.names[axis]} is discrete: "
                    "use rugged fields, which can be planted on a funnel too"
                )
        return _RippleRecipe(axes, share, self, tuple(self._centre(axis, seed) for axis in axes))

    def _centre(self, axis: int, seed: int) -> float:
        (u,) = streams.uniforms(streams.derive(seed, "ripples' centre", axis), 1).tolist()
        return float(MARGIN + (1 - 2 * MARGIN) * u)


@dataclass(frozen=True)
class _PlacedRipples(Ripples):
    """Ripples whose centre is given along some axes."""

    minimum: Mapping[int, float] = field(default_factory=dict)

    def _centre(self, axis: int, seed: int) -> float:
        return self.minimum[axis] if axis in self.minimum else super()._centre(axis, seed)


@dataclass(frozen=True)
class _RippleRecipe(Recipe):
    shape: Ripples
    centre: tuple[float, ...]

    @property
    def minimum(self) -> Mapping[int, float]:
        return dict(zip(self.axes, self.centre, strict=True))

    @property
    def _count(self) -> int:
        return min(_WAVES_PER_AXIS * len(self.axes), _MOST_WAVES)

    @property
    def stored(self) -> int:
        return 4 * self._count * len(self.axes)  # as Python's numbers, and in the program

    def draw(self, seed: int) -> Ripple:
        """A ripple with a variance of 1."""
        ripple = Ripple(self.axes, self.shape.profile, self.centre, self._cycles(seed))
        return replace(ripple, scale=1 / math.sqrt(ripple.covariance(ripple) or 1))

    def plant(self, seed: int, point: Floats) -> Ripple:
        return replace(self.draw(seed), centre=tuple(point[list(self.axes)].tolist()))

    def _cycles(self, seed: int) -> tuple[tuple[int, ...], ...]:
        """Distinct waves. One with all signs reversed is the same, so the first is positive."""
        order, most = len(self.axes), self.shape.cycles
        if order == 1:
            return ((most,),)
        draws = streams.uniforms(streams.derive(seed, "ripples", *self.axes), self._count * order)
        cycles = (2 * most * draws).astype(np.int64).reshape(-1, order) - most
        cycles += cycles >= 0
        cycles *= np.sign(cycles[:, :1])
        return tuple(map(tuple, np.unique(cycles, axis=0).tolist()))
