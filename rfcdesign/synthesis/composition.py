"""The paper's way: build fields by hand, add and multiply them (eq. 4, 7, 8)."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from importlib.metadata import version
from numbers import Real
from typing import Any

import numpy as np

from rfcdesign.components.component import Component
from rfcdesign.components.fields.field import RandomField
from rfcdesign.components.fields.options import FieldOptions, recipes
from rfcdesign.components.product import Product
from rfcdesign.core import streams
from rfcdesign.core.errors import RfcError, finite_number
from rfcdesign.core.limits import MAX_SUBSETS
from rfcdesign.core.subsets import Subset, label, names_in, subsets_of
from rfcdesign.problems.problem import Problem
from rfcdesign.sensitivity.sampling.statistics import RESOLVED_ORDER
from rfcdesign.synthesis.landscape import check_names, options_from, within_limits
from rfcdesign.synthesis.moments.exact import exact_moments
from rfcdesign.synthesis.pipeline import assembled, checked_moments, rescaled
from rfcdesign.variables.variables import Variables, as_variables, default_names


@dataclass(frozen=True, eq=False)
class _Leaf:
    """One field as the user made it. The same leaf used twice is the same function."""

    names: tuple[str, ...]
    options: FieldOptions
    seed: int | None


Monomials = Mapping[tuple[_Leaf, ...], float]


class Field:
    """A random field over some variables, or a sum or product of such fields and numbers.

    It takes the keywords of `FieldOptions`; `resolution` and `shift` may also be lists in the
    order of `variables`. A field with a `seed` is the same in every composition over the same
    variables. The others are drawn, each on its own, from the seed of `compose`.
    """

    __array_ufunc__ = None  # so that a NumPy number times a field is a field

    def __init__(self, variables: Subset, *, seed: int | None = None, **options: Any) -> None:
        names = names_in(variables)
        for key in ("resolution", "shift"):
            if isinstance(options.get(key), list | tuple | np.ndarray):
                if len(options[key]) != len(names):
                    raise RfcError(f"{key} is {options[key]}: give one for each of {label(names)}")
                options[key] = dict(zip(names, options[key], strict=True))
        checked = options_from(options)
        check_names(checked, names)
        leaf = _Leaf(names, checked, None if seed is None else streams.checked_seed(seed))
        self._monomials: Monomials = {(leaf,): 1.0}

    @classmethod
    def _of(cls, monomials: Monomials) -> "Field":
        field = object.__new__(cls)
        field._monomials = monomials
        return field

    def __add__(self, other: "Field | float") -> "Field":
        return Field._of(_added([self._monomials, _monomials(other)]))

    def __mul__(self, other: "Field | float") -> "Field":
        return Field._of(_multiplied(self._monomials, _monomials(other)))

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "Field":
        return self * -1.0

    def __sub__(self, other: "Field | float") -> "Field":
        return self + -other

    def __rsub__(self, other: float) -> "Field":
        return -self + other

    def __truediv__(self, other: float) -> "Field":
        if not finite_number("a field's divisor", other):
            raise RfcError("a field's divisor is 0: give another number")
        return self * (1 / other)

    def __repr__(self) -> str:
        return " + ".join(
            " * ".join([f"{weight:g}", *(f"Field({label(leaf.names)!r})" for leaf in leaves)])
            for leaves, weight in self._monomials.items()
        )


def _monomials(term: object) -> Monomials:
    if isinstance(term, Field):
        return term._monomials
    if not isinstance(term, Real):
        raise RfcError(f"{term!r:.60} cannot be combined with a field: give a Field or a number")
    return {(): finite_number("a field's weight", term)}


def _added(sums: Iterable[Mapping[Any, float]]) -> dict[Any, float]:
    total: dict[Any, float] = {}
    for terms in sums:
        shared = {key: total[key] + terms[key] for key in terms if key in total}
        total |= terms
        total |= shared
    return total


def _multiplied(left: Mapping[Any, float], right: Mapping[Any, float]) -> dict[Any, float]:
    if len(left) * len(right) > MAX_SUBSETS:
        raise RfcError(f"the product has more than {MAX_SUBSETS:,} terms: multiply shorter sums")
    return _added({a + b: v * w} for a, v in left.items() for b, w in right.items())


def compose(
    *fields: Field | float | Iterable[Field],
    variables: Any = None,
    seed: int = 0,
    mean: float | None = None,
    variance: float | None = None,
) -> Problem:
    """The sum of `fields` as a problem, whose `.indices` say how its variance came out.

    Weights apply as written, unless a `mean` or `variance` is prescribed.
    """
    items = (item for f in fields for item in (f if isinstance(f, Iterable) else [f]))
    monomials = _added(map(_monomials, items))
    leaves = list(dict.fromkeys(leaf for factors in monomials for leaf in factors))
    if not leaves:
        raise RfcError("compose was given no field: give one, such as Field('x1,x2')")
    if variables is None:
        variables = default_names(name for leaf in leaves for name in leaf.names)
    inputs, seed = as_variables(variables), streams.checked_seed(seed)
    weighted = _expanded(monomials, _drawn(leaves, inputs, seed))
    constant = weighted.pop((), 0.0)
    terms: dict[Component, float] = {
        factors[0] if len(factors) == 1 else Product.of(factors): weight
        for factors, weight in weighted.items()
        if weight
    }
    components, weights = list(terms), np.array(list(terms.values()))
    if not terms or not 1e-80 < np.abs(weights).max() < 1e80:
        raise RfcError("the fields cancel, or their weights are extreme: keep them near 1")
    exact, unfactored = exact_moments(components)
    # Fields with one seed share their cell values, which moments in expectation do not allow for.
    drawn = {field for factors in weighted for field in factors}
    sampled = unfactored or (exact.errors and len({f.key for f in drawn}) < len(drawn))
    low = (c.axes for c in components if sampled and len(c.axes) <= RESOLVED_ORDER)
    subsets = sorted({subset for axes in low for subset in subsets_of(axes)})
    summed = assembled(inputs, components, weights, None if sampled else exact, subsets, seed)
    made = {"made_by": "compose", "seed": seed, "rfcdesign": version("rfcdesign")}
    summed = replace(summed, constant=constant, mean=summed.mean + constant, provenance=made)
    if mean is None and variance is None:
        return Problem(summed)
    mean = summed.mean if mean is None else mean
    variance = summed.variance if variance is None else variance
    return Problem(rescaled(summed, *checked_moments(mean, variance)))


Products = dict[tuple[RandomField, ...], float]


def _drawn(leaves: list[_Leaf], variables: Variables, seed: int) -> dict[_Leaf, Products]:
    """Each leaf as a sum of its layers, whose squared weights are their shares and add up to 1."""
    highest = max((len(leaf.names) for leaf in leaves if leaf.options.lattice), default=0)
    layers = [recipes(f.options, variables.axes(f.names), variables, highest) for f in leaves]
    within_limits(recipe for own in layers for recipe in own)
    drawn: dict[_Leaf, Products] = {}
    for number, (leaf, own) in enumerate(zip(leaves, layers, strict=True)):
        key = streams.derive(seed, "compose", number) if leaf.seed is None else leaf.seed
        total = sum(recipe.share for recipe in own)
        drawn[leaf] = {(r.draw(key, lattice_seed=seed),): math.sqrt(r.share / total) for r in own}
    return drawn


def _expanded(monomials: Monomials, layers: Mapping[_Leaf, Products]) -> Products:
    """The sum with its layers multiplied out, and equal products gathered."""
    sums = []
    for leaves, weight in monomials.items():
        product: Products = {(): weight}
        for leaf in leaves:
            product = _multiplied(product, layers[leaf])
        sums += [{tuple(sorted(f, key=lambda field: field.key)): w} for f, w in product.items()]
    return _added(sums)
