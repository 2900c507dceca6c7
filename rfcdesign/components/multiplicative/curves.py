"""A variable's curve: a function of its coordinate with a mean of 0 and a variance of 1."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from rfcdesign.components.bases import Basis, everywhere
from rfcdesign.components.profiles import Profile, Variation
from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.errors import RfcError, finite_number, one_of, positive_number
from rfcdesign.variables.measure import Measure


class Form(NamedTuple):
    """A monotone function of t in [0, 1] and a parameter p, which is drawn from `parameters`."""

    value: Callable[[Floats, float], Any]
    slope: Callable[[Floats, float], Any]
    parameters: tuple[float, float]


# All but the step are convex. A kernel knows a form by its place here.
FORMS = {
    "line": Form(lambda t, p: t, lambda t, p: np.ones(t.shape), (0.0, 0.0)),
    "power": Form(lambda t, p: t**p, lambda t, p: p * t ** (p - 1), (2.0, 4.0)),
    "exponential": Form(lambda t, p: np.exp(p * t), lambda t, p: p * np.exp(p * t), (1.5, 4.0)),
    "reciprocal": Form(lambda t, p: 1 / (t + p), lambda t, p: -1 / (t + p) ** 2, (0.15, 0.6)),
    "hinge": Form(lambda t, p: np.maximum(t - p, 0), lambda t, p: (t > p) * 1.0, (0.3, 0.7)),
    "step": Form(lambda t, p: (t >= p) * 1.0, lambda t, p: np.zeros(t.shape), (0.3, 0.7)),
}
TABLE = "table"  # a value for each level of a discrete variable


@dataclass(frozen=True)
class Curve(Basis, Profile):
    """`(form(t) - mean) / deviation`, where t is the coordinate u, or `1 - u` if it is mirrored.

    It is a basis of one function, and its own profile for the bound on the optimum.
    """

    levels: Measure
    form: str
    parameter: float = 0.0
    mirrored: bool = False
    table: tuple[float, ...] = ()
    mean: float = 0.0
    deviation: float = 1.0

    def standardised(self) -> Self:
        nodes, weights = self.measure.quadrature(self.breaks)
        values = self._plain(nodes)
        mean = float((weights * values).sum())
        variance = float((weights * (values - mean) ** 2).sum())
        return replace(self, mean=mean, deviation=math.sqrt(variance))

    def _position(self, u: Floats) -> Floats:
        return 1 - u if self.mirrored else u

    def _plain(self, u: Floats) -> Floats:
        if self.table:
            count = len(self.table)
            return np.array(self.table)[np.minimum(u * count, count - 1).astype(np.int64)]
        return np.asarray(FORMS[self.form].value(self._position(u), self.parameter))

    def values(self, u: Floats) -> Floats:
        return (self._plain(u) - self.mean) / self.deviation

    @cached_property
    def extremes(self) -> tuple[Floats, Floats]:
        """The coordinates of its least and its greatest value, and these values."""
        u = self.measure.nodes if self.measure.levels else np.array([0.0, 1.0])
        values = self.values(u)
        places = [values.argmin(), values.argmax()]
        return u[places], values[places]

    @property
    def measure(self) -> Measure:
        return self.levels

    @property
    def size(self) -> int:
        return 1

    @property
    def breaks(self) -> Floats:
        return np.concatenate([[0.0], self.turns(), self.edges(), [1.0]])

    @cached_property
    def means(self) -> Floats:
        return np.zeros(1)

    def local(self, u: Floats) -> tuple[Ints, Floats]:
        return everywhere(self.values(u)[..., None])

    def gram(self, other: Basis) -> Any:
        return np.ones((1, 1)) if other == self else super().gram(other)

    @property
    def sharp(self) -> bool:
        return self.form == "step"

    @property
    def flat(self) -> bool:
        return self.form == "step"

    @property
    def monotone(self) -> bool:
        return True

    def edges(self) -> Floats:
        """The jump of a step is looked for among the nearest doubles, since `1 - u` rounds."""
        if self.form != "step":
            return np.empty(0)
        knot = float(self._position(np.array(self.parameter)))
        near = knot + np.arange(-8, 9) * math.ulp(0.25)
        values = self._plain(near)
        return np.asarray(near[values != values[0]][:1])

    def turns(self) -> Floats:
        return self._position(np.array([self.parameter])) if self.form == "hinge" else np.empty(0)

    def variation(self, low: Floats, high: Floats) -> Variation:
        """A convex function stays between its chord and the tangents at the ends."""
        largest = np.abs(self.extremes[1]).max()
        first, last = self.values(low) / largest, self.values(high) / largest
        swing = np.abs(last - first)
        bend = swing
        if not self.table:
            slope, parameter = FORMS[self.form].slope, self.parameter
            turn = slope(self._position(high), parameter) - slope(self._position(low), parameter)
            bend = np.minimum(np.abs(turn) * (high - low) / (4 * self.deviation * largest), swing)
        return Variation(np.maximum(np.abs(first), np.abs(last)), swing, bend)

    def saved(self) -> dict[str, Any]:
        moments = {"mean": self.mean, "deviation": self.deviation}
        if self.table:
            return {"form": TABLE, "table": self.table, **moments}
        return {"form": self.form, "parameter": self.parameter, "mirrored": self.mirrored} | moments

    @classmethod
    def restored(cls, saved: Mapping[str, Any], measure: Measure) -> Self:
        form = one_of("a curve's form", saved["form"], [*FORMS, TABLE])
        mean = finite_number("a curve's mean", saved["mean"])
        deviation = positive_number("a curve's deviation", saved["deviation"])
        if form == TABLE:
            table = tuple(finite_number("a curve's value", value) for value in saved["table"])
            if not 0 < len(table) == measure.levels:
                raise RfcError("a curve's table does not fit the levels of its variable")
            return cls(measure, form, table=table, mean=mean, deviation=deviation)
        parameter = finite_number("a curve's parameter", saved["parameter"])
        least, greatest = FORMS[form].parameters
        if form == "exponential":  # a log-uniform input's own curve can have any steepness
            least, greatest = 0.0, math.inf
        if not least <= parameter <= greatest:
            raise RfcError(f"the parameter of a curve of the form {form} is out of its range")
        return cls(measure, form, parameter, bool(saved["mirrored"]), (), mean, deviation)
