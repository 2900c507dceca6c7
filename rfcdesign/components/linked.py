"""A rising, positive function of a sum of components, as in a generalised linear model."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, dataclass
from functools import cached_property, reduce
from typing import Any, Self, cast

import numpy as np

from rfcdesign.components.bases import Basis, everywhere
from rfcdesign.components.component import KINDS, Component, Sum, Terms
from rfcdesign.components.factored import Factored
from rfcdesign.components.kernel_sum import CompiledComponent
from rfcdesign.components.kernels.chain import Step, after_chain, chained, run_chain
from rfcdesign.components.kernels.driver import Point, add_values, carried
from rfcdesign.components.kernels.elementary import exp2
from rfcdesign.components.kernels.intrinsics import Pointer, fma, moved
from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.compiled import brief, compiled, inlined
from rfcdesign.core.errors import RfcError, finite_number, one_of, whole_number
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.measure import Measure
from rfcdesign.variables.variables import Variables

_POWERS = (0.0, 0.5, 1.0, 2.0)
_INNER_KINDS = ("polynomial", "field")
_LOG2_E = 1 / math.log(2)
_HIGHEST_EXPONENT = 300.0


@inlined
def _link(t: float, power: float, width: float, top: float) -> float:
    t = min(t, top)
    if power == 0.0:
        return exp2(max(t, -700.0) * _LOG2_E)
    root = math.sqrt(fma(t, t, width * width))
    ramp = (t + root) / 2 if t > 0 else width * width / (2 * (root - t))
    if power == 0.5:
        return math.sqrt(ramp)
    return ramp if power == 1.0 else ramp * ramp


@compiled
def _link_all(values: Floats, power: float, width: float, top: float) -> None:
    for i in range(len(values)):
        values[i] = _link(values[i], power, width, top)


@brief
def _one_linked_point(program: Pointer, point: Point, carry: complex) -> complex:
    """The program has the count, and for each: weight, constant, its link, and its terms' chain."""
    entry, summed = moved(program, 1), Point(point.work, 0, point.parts)
    for number in range(int(program[0])):
        weight, constant, power, width, top = entry[0], entry[1], entry[2], entry[3], entry[4]
        chain = moved(entry, 5)
        value = _link(run_chain(chain, summed, complex(constant)).real, power, width, top)
        if point.apart:
            point.parts[number] = value
        carry = carried(carry, weight * value, fma(weight, value, -weight * value))
        entry = after_chain(chain)
    return carry


@dataclass(frozen=True)
class Link:
    """exp(t) for a `power` of 0. Otherwise that power of max(t, 0), smoothed over `width`.

    It is constant above `top`.
    """

    power: float
    width: float
    top: float

    def __call__(self, t: Floats) -> Floats:
        values = np.array(t, dtype=float, order="C")
        _link_all(values.reshape(-1), self.power, self.width, self.top)
        return values

    def slope(self, t: Floats) -> Floats:
        relative = self.power / np.hypot(t, self.width) if self.power else 1.0
        return np.asarray(self(t) * relative * (t < self.top))


@dataclass(frozen=True)
class Linked(CompiledComponent):
    """`link(constant + sum of weight * term)`. The terms' own axes are places in `axes`."""

    kind = "linked"

    axes: Axes
    link: Link
    constant: float
    terms: tuple[tuple[float, Component], ...]

    @classmethod
    def of(cls, link: Link, constant: float, terms: Terms) -> Self:
        axes = tuple(sorted({axis for _, term in terms for axis in term.axes}))
        place = {axis: k for k, axis in enumerate(axes)}
        moved = tuple((w, term.on(tuple(place[axis] for axis in term.axes))) for w, term in terms)
        return cls(axes, link, constant, moved)

    @classmethod
    def summed(cls, terms: Terms, variables: Variables) -> Sum:
        return _LinkedSum(terms, variables)

    @cached_property
    def _inner_range(self) -> tuple[float, float]:
        ends = [
            [w * end for end in t.value_range() or (-math.inf, math.inf)] for w, t in self.terms
        ]
        return self.constant + sum(map(min, ends)), self.constant + sum(map(max, ends))

    def value_range(self) -> tuple[float, float]:
        low, high = self.link(np.array(self._inner_range)).tolist()
        return low, high

    def factored(self) -> Factored | None:
        """The exponential of main effects is one product."""
        if self.link.power or self._inner_range[1] > self.link.top:
            return None
        along = defaultdict(list)
        for weight, term in self.terms:
            if len(term.axes) > 1 or (form := term.factored()) is None:
                return None
            along[term.axes[0]].append((weight, term, form.bases[0]))
        bases = tuple(_Exponential(tuple(along[place])) for place in range(len(self.axes)))
        return Factored(bases, np.exp([self.constant]), np.zeros((1, len(bases)), np.int64))

    def saved(self) -> dict[str, Any]:
        terms = [
            {"kind": term.kind, "places": list(term.axes), "weight": weight} | term.saved()
            for weight, term in self.terms
        ]
        return {"link": asdict(self.link), "constant": self.constant, "terms": terms}

    @classmethod
    def restored(cls, axes: Axes, saved: Mapping[str, Any], measures: Sequence[Measure]) -> Self:
        link = Link(*(finite_number(key, saved["link"][key]) for key in ("power", "width", "top")))
        valid = link.width > 0 if link.power else link.top <= _HIGHEST_EXPONENT
        if link.power not in _POWERS or not valid:
            raise RfcError(f"{link} is no link that this release knows: upgrade rfcdesign")
        terms = []
        for entry in saved["terms"]:
            places = tuple(whole_number("a place", k, 0, len(axes) - 1) for k in entry["places"])
            one_of("the kind of a linked term", entry["kind"], _INNER_KINDS)
            term = KINDS[entry["kind"]].restored(places, entry, [measures[k] for k in places])
            terms.append((finite_number("a weight", entry["weight"]), term))
        return cls(axes, link, finite_number("a constant", saved["constant"]), tuple(terms))


@dataclass(frozen=True, eq=False)
class _Exponential(Basis):
    """One function: the exponential of weighted main effects, each given with its own basis."""

    effects: tuple[tuple[float, Component, Basis], ...]

    @property
    def measure(self) -> Measure:
        return self.effects[0][2].measure

    @property
    def size(self) -> int:
        return 1

    @cached_property
    def breaks(self) -> Floats:
        return reduce(np.union1d, (basis.breaks for _, _, basis in self.effects))

    def local(self, u: Floats) -> tuple[Ints, Any]:
        column = u.reshape(-1, 1).clip(0, 1)
        exponent = sum(weight * term.values(column) for weight, term, _ in self.effects)
        return everywhere(np.exp(exponent).reshape(*u.shape, 1))


class _LinkedSum(Sum):
    """The terms inside each link run in the kernels of their own kinds."""

    terms: Sequence[tuple[float, Linked]]

    def __init__(self, terms: Terms, variables: Variables) -> None:
        super().__init__(terms, variables)
        self._inner: list[list[Sum]] = []
        for _, linked in self.terms:
            kinds = defaultdict(list)
            for weight, term in linked.terms:
                kinds[term.kind].append((weight, term.on(tuple(linked.axes[p] for p in term.axes))))
            self._inner.append([KINDS[kind].summed(kinds[kind], variables) for kind in kinds])
        self.checks = all(kind.checks for sums in self._inner for kind in sums)

    def step(self) -> Step:
        program: list[Any] = [[len(self.terms)]]
        inner = []
        for (weight, linked), sums in zip(self.terms, self._inner, strict=True):
            steps = [kind.step() for kind in sums]
            program += [[weight, linked.constant, *astuple(linked.link)], chained(steps)]
            inner += steps
        rows = max((step.rows for step in inner), default=len(self.variables))
        return Step(_one_linked_point, np.concatenate(program), rows, len(self.terms), inner)

    def _arguments(self, x: Floats) -> Floats | None:
        """What each link is applied to, shape (terms, N). None if a point is not valid."""
        totals = np.empty((len(self.terms), len(x)), complex)
        for total, (_, linked), sums in zip(totals, self.terms, self._inner, strict=True):
            total.fill(linked.constant)
            if not all(kind.add(x, total) for kind in sums):
                return None
        return cast(Floats, totals.real)

    def fill(self, x: Floats, parts: Floats) -> bool:
        if (arguments := self._arguments(x)) is None:
            return False
        for row, t, (_, linked) in zip(parts, arguments, self.terms, strict=True):
            row[:] = linked.link(t)
        return True

    def add(self, x: Floats, total: Any) -> bool:
        if not self.fill(x, parts := np.empty((len(self.terms), len(x)))):
            return False
        for row, (weight, _) in zip(parts, self.terms, strict=True):
            add_values(total, float(weight), row)
        return True

    def add_gradient(self, x: Floats, gradient: Floats) -> bool:
        if (arguments := self._arguments(x)) is None:
            return False
        for t, (weight, linked), sums in zip(arguments, self.terms, self._inner, strict=True):
            inner = np.zeros(x.shape)
            for kind in sums:
                kind.add_gradient(x, inner)
            gradient += weight * linked.link.slope(t)[:, None] * inner
        return True
