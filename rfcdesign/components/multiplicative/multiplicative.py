"""The multiplicative shape: its options, and drawing a curve for each variable."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rfcdesign.components.component import Component
from rfcdesign.components.multiplicative.curve_product import CurveProduct
from rfcdesign.components.multiplicative.curves import FORMS, TABLE, Curve
from rfcdesign.components.shape import Given, Recipe, Shape
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, as_list, one_of
from rfcdesign.core.limits import MAX_MULTIPLICATIVE_ORDER
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.marginals import Marginal
from rfcdesign.variables.variables import Variables

_SKEWED = ("power", "exponential", "reciprocal")
_OTHERS = "*"
_INPUT = "input"

Choices = str | Iterable[str]


@dataclass(frozen=True)
class Multiplicative(Shape):
    """A landscape like an engineering formula's: monotone along every axis, and skewed.

    Each variable has one profile, with a mean of 0 and a variance of 1. A subset's term is the
    product of its members' profiles.

    Args:
        profiles: "line", "power", "exponential", "reciprocal", "hinge", "step" or "input"; or a
            list of these, from which each variable draws one; or a mapping from variables to
            either, with "*" for all others. By default each variable draws a power, an exponential
            or a reciprocal. "input" is the variable itself, if that is uniform, log-uniform or has
            ordered levels. The others act on its quantile, with a random steepness and direction.

    Examples:
        >>> import rfcdesign as rfc
        >>> shape = rfc.Multiplicative({"x1": "hinge", "*": "exponential"})
        >>> problem = rfc.design({"x1": 0.5, "x2": 0.2, "x1,x2": 0.3}, landscape=shape)
        >>> round(problem.indices["x1,x2"], 9), problem.optimum().certified
        (0.3, True)
    """

    name = "multiplicative"
    joint = True

    profiles: Choices | Mapping[str, Choices] = _SKEWED

    def __post_init__(self) -> None:
        if isinstance(self.profiles, Mapping):
            by_name = {name: _checked(choices) for name, choices in self.profiles.items()}
            object.__setattr__(self, "profiles", _Profiles(by_name))
        else:
            object.__setattr__(self, "profiles", _checked(self.profiles))

    def for_planting(self) -> Shape:
        return _PlantedMultiplicative(self.profiles)

    def recipes(
        self, shares: Mapping[Axes, float], part: float, variables: Variables, seed: int
    ) -> list[Recipe]:
        subsets = [axes for axes, share in shares.items() if share]
        if (order := max(map(len, subsets), default=0)) > MAX_MULTIPLICATIVE_ORDER:
            raise RfcError(
                f"a multiplicative term has the order {order}, and the limit is "
                f"{MAX_MULTIPLICATIVE_ORDER}: use ripples, which suit any order"
            )
        by_axis, others = self._choices(variables)
        curves = {
            axis: _drawn_curve(
                by_axis.get(axis, others),
                variables.names[axis],
                variables.marginals[axis],
                streams.derive(seed, "curve", axis),
            )
            for axis in {axis for axes in subsets for axis in axes}
        }
        return [
            self._recipe(axes, part * shares[axes], tuple(curves[axis] for axis in axes))
            for axes in subsets
        ]

    def _choices(self, variables: Variables) -> tuple[dict[int, tuple[str, ...]], tuple[str, ...]]:
        """The profiles that the named variables draw from, and those of all others."""
        if not isinstance(self.profiles, Mapping):
            return {}, tuple(self.profiles)
        named = {name: tuple(choices) for name, choices in self.profiles.items()}
        others = named.pop(_OTHERS, _SKEWED)
        return {axis: named[name] for name in named for axis in variables.axes(name)}, others

    def _recipe(self, axes: Axes, share: float, curves: tuple[Curve, ...]) -> Recipe:
        return Given(axes, share, CurveProduct(axes, curves))


class _PlantedMultiplicative(Multiplicative):
    """Every term has the sign that makes it least in the corner where all curves are largest."""

    def _recipe(self, axes: Axes, share: float, curves: tuple[Curve, ...]) -> Recipe:
        corner, sign = {}, -1.0
        for axis, curve in zip(axes, curves, strict=True):
            places, values = curve.extremes
            largest = np.abs(values).argmax()
            corner[axis] = float(places[largest])
            sign *= math.copysign(1, values[largest])
        return _InCorner(axes, share, CurveProduct(axes, curves, sign), corner)


@dataclass(frozen=True)
class _InCorner(Given):
    corner: Mapping[int, float]

    @property
    def minimum(self) -> Mapping[int, float]:
        return self.corner

    def plant(self, seed: int, point: Floats) -> Component:
        if any(point[axis] != u for axis, u in self.corner.items()):
            raise RfcError(
                "a multiplicative shape is least in a corner, and another shape is least "
                "elsewhere: leave out one of them, or use optimum 'natural'"
            )
        return self.component


class _Profiles(dict[str, tuple[str, ...]]):
    """Hashable, so that a shape can be a key of a landscape."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


def _checked(choices: Any) -> tuple[str, ...]:
    listed = [choices] if isinstance(choices, str) else as_list(choices)
    if not listed:
        raise RfcError(f"profiles is empty: give some of {', '.join(FORMS)}")
    folded = (name.casefold() if isinstance(name, str) else name for name in listed)
    return tuple(one_of("profile", name, [*FORMS, _INPUT]) for name in folded)


def _drawn_curve(choices: tuple[str, ...], name: str, marginal: Marginal, key: int) -> Curve:
    """Categories take the values of a curve in a random order, so that places tell nothing."""
    pick, size, direction = streams.uniforms(key, 3).tolist()
    form, measure = choices[int(pick * len(choices))], marginal.measure
    if form == _INPUT:
        return _input_curve(name, marginal).standardised()
    least, greatest = FORMS[form].parameters
    curve = Curve(measure, form, least + size * (greatest - least), direction < 0.5)
    if not measure.ordered:
        order = streams.permutation(streams.derive(key, "levels"), measure.levels)
        curve = Curve(measure, TABLE, table=tuple(curve.values(measure.nodes)[order].tolist()))
    return curve.standardised()


def _input_curve(name: str, marginal: Marginal) -> Curve:
    """The variable itself, as a function of its coordinate."""
    measure, formula = marginal.measure, marginal.formula
    if marginal.levels is not None and measure.ordered:
        shifted = marginal.levels - marginal.levels.min()
        return Curve(measure, TABLE, table=tuple(shifted.astype(float).tolist()))
    if not measure.levels and formula and formula.name == "linear":
        return Curve(measure, "line")
    if formula and formula.name == "loguniform":
        return Curve(measure, "exponential", formula.first)
    raise RfcError(
        f"the profile 'input' needs a variable that is uniform, log-uniform or has ordered levels, "
        f"and {name} is none of these: give it 'line', which follows its quantile"
    )
