"""The paper's way: build fields by hand, add and multiply them (eq. 4, 7, 8)."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from rfcdesign.components.component import Component
from rfcdesign.components.fields.options import FieldOptions, options_from
from rfcdesign.components.fields.rugged import Rugged
from rfcdesign.components.product import Product
from rfcdesign.components.shape import MARGIN, Drawn, Shape, random_point
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number, one_of
from rfcdesign.core.limits import MAX_SUBSETS
from rfcdesign.core.subsets import Subset, label, names_in
from rfcdesign.problems.problem import Problem
from rfcdesign.synthesis import pipeline
from rfcdesign.synthesis.landscape import ShapeLike, as_shape, check_size
from rfcdesign.synthesis.moments.exact import exact_moments
from rfcdesign.variables.variables import Variables, VariablesLike, as_variables, default_names


@dataclass(frozen=True, eq=False)
class _Leaf:
    """One field as the user made it. The same leaf used twice is the same function."""

    names: tuple[str, ...]  # none for all the variables
    shape: Shape
    seed: int | None
    lattice: bool = False


Monomials = Mapping[tuple[_Leaf, ...], float]
_Expanded = dict[tuple[Component, ...], float]


class Field:
    """A random field over some variables, or a sum or product of such fields and numbers.

    Fields and numbers can be added, subtracted and multiplied, and `compose` makes a problem of
    the result. The same `Field` used twice is the same function.

    Args:
        variables: Its subset: a name, a tuple of names, or one string with commas.
        landscape: Its shape, as in `design`. All but a rugged field have a variance of 1, and all
            but a funnel or a raw field lie wholly in their subset.
        seed: Makes the field the same in every composition over the same variables, unless it is
            moved onto a funnel's minimum or a planted one. Without a seed of its own it is drawn
            from that of `compose`.
        **options: For a rugged field, the keywords of `FieldOptions`. `resolution` and `shift`
            may also be lists in the order of `variables`.

    Examples:
        >>> import rfcdesign as rfc
        >>> pair = rfc.Field("x1,x2", resolution=[3, 8])
        >>> rfc.compose(pair + 0.5 * rfc.Field("x3", landscape="smooth") * pair).groups
        (('x1', 'x2', 'x3'),)
    """

    __array_ufunc__ = None  # so that a NumPy number times a field is a field

    def __init__(
        self,
        variables: Subset,
        *,
        landscape: ShapeLike = "rugged",
        seed: int | None = None,
        **options: Any,
    ) -> None:
        names = names_in(variables)
        for key in ("resolution", "shift"):
            if isinstance(options.get(key), list | tuple | np.ndarray):
                if len(options[key]) != len(names):
                    raise RfcError(f"{key} is {options[key]}: give one for each of {label(names)}")
                options[key] = dict(zip(names, options[key], strict=True))
        fields = options_from(options) if options else None
        (fields or FieldOptions()).check_names(names)
        shape = as_shape(landscape, fields)
        if fields and not isinstance(shape, Rugged):
            raise RfcError(f"{label(options)} is for rugged fields: leave it out of this one")
        field_seed = None if seed is None else streams.checked_seed(seed)
        leaf = _Leaf(names, shape, field_seed, bool(fields and fields.lattice))
        self._monomials: Monomials = {(leaf,): 1.0}

    @classmethod
    def _of(cls, monomials: Monomials) -> "Field":
        field = object.__new__(cls)
        field._monomials = monomials
        return field

    def __add__(self, other: "Field | float") -> "Field":
        return Field._of(_add([self._monomials, _monomials(other)]))

    def __mul__(self, other: "Field | float") -> "Field":
        return Field._of(_multiply(self._monomials, _monomials(other)))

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
    if isinstance(term, Shape) and term.rigid:
        return {(_Leaf((), term, None),): 1.0}
    if isinstance(term, Shape):
        raise RfcError(
            f"a {term.name} field belongs to a subset: write Field('x1,x2', landscape={term!r})"
        )
    if not isinstance(term, Real):
        raise RfcError(f"{term!r:.60} cannot be combined with a field: give a Field or a number")
    return {(): finite_number("a field's weight", term)}


def _add(sums: Iterable[Mapping[Any, float]]) -> dict[Any, float]:
    total: dict[Any, float] = {}
    for terms in sums:
        shared = {key: total[key] + terms[key] for key in terms if key in total}
        total |= terms
        total |= shared
    return total


def _multiply(left: Mapping[Any, float], right: Mapping[Any, float]) -> dict[Any, float]:
    if len(left) * len(right) > MAX_SUBSETS:
        raise RfcError(f"the product has more than {MAX_SUBSETS:,} terms: multiply shorter sums")
    return _add({a + b: v * w} for a, v in left.items() for b, w in right.items())


def compose(
    *fields: Field | Shape | float | Iterable[Field],
    variables: "VariablesLike | None" = None,
    seed: int = 0,
    mean: float | None = None,
    variance: float | None = None,
    optimum: str = "natural",
) -> Problem:
    """The sum of fields as a problem, whose `indices` say how its variance came out.

    Args:
        *fields: Fields, lists of fields, and numbers. A `Funnel` covers all the variables; to
            scale one, write it as `Field(names, landscape=funnel)`.
        variables: As in `design`. By default those that the fields name, each uniform on [0, 1].
        seed: Fixes the fields that were given no seed.
        mean: The function's mean. By default the weights and numbers apply as written.
        variance: The function's variance, with the same default.
        optimum: "planted" puts the lowest point of every field and funnel on one random point.
            That needs a plain sum with positive weights.

    Returns:
        The problem, without a target.

    Notes:
        Multiplicative fields without a seed share their profiles. Ripples without one share their
        lowest point, and all ripples move theirs to a funnel's minimum.

        A product of smooth fields has exact indices if no two factors share a variable. The
        indices of a long product whose factors overlap are estimated by sampling.

    Examples:
        >>> import rfcdesign as rfc
        >>> ripples = [0.1 * rfc.Field(f"x{i}", resolution=9) for i in range(1, 21)]
        >>> rastrigin_like = rfc.compose(rfc.Funnel(condition=10), ripples, optimum="planted")
        >>> rastrigin_like.optimum().certified
        True
    """
    summands: list[object] = []
    for given in fields:
        summands += given if isinstance(given, Iterable) else [given]
    monomials = _add(map(_monomials, summands))
    leaves = list(dict.fromkeys(leaf for factors in monomials for leaf in factors))
    if not leaves:
        raise RfcError("compose was given no field: give one, such as Field('x1,x2')")
    if variables is None:
        if not (names := [name for leaf in leaves for name in leaf.names]):
            raise RfcError("a funnel alone names no variables: give variables, such as a count")
        variables = default_names(names)
    inputs, seed = as_variables(variables, "compose"), streams.checked_seed(seed)
    planted = one_of("optimum", optimum, ("natural", "planted")) == "planted"
    if planted and not _is_plain_sum(monomials):
        raise RfcError(
            "an optimum can be planted in a sum of fields with positive weights alone: "
            "leave out products and differences, or use optimum 'natural'"
        )
    point = _planted_point(inputs, seed) if planted else None
    drawn = _draw(leaves, inputs, seed, point)
    expanded = _expand(monomials, drawn)
    constant = expanded.pop((), 0.0)
    measured = _measure(expanded, drawn, inputs, seed)
    moments = (
        measured.mean + constant if mean is None else mean,
        measured.variance if variance is None else variance,
    )
    if mean is not None or variance is not None:
        moments = pipeline.checked_moments(*moments)
    minimum = _minimum(monomials, drawn, inputs, point) if _is_plain_sum(monomials) else None
    provenance = {"made_by": "compose", "seed": seed}
    return Problem(pipeline.define(measured, provenance, *moments, None, minimum))


def _is_plain_sum(monomials: Monomials) -> bool:
    """Whether it has no product of fields, and no field with a negative weight."""
    return all(len(leaves) == 1 and weight >= 0 for leaves, weight in monomials.items() if leaves)


def _planted_point(variables: Variables, seed: int) -> Floats:
    """Random coordinates. The continuous ones keep a tenth of their range from the bounds."""
    measures = variables.measures(range(len(variables)))
    point = random_point(measures, streams.derive(seed, "planted"))
    return np.where(variables.discrete, point, MARGIN + (1 - 2 * MARGIN) * point)


def _measure(
    expanded: _Expanded, drawn: Mapping[_Leaf, Drawn], variables: Variables, seed: int
) -> pipeline.Measured:
    terms = {
        factors[0] if len(factors) == 1 else Product.of(factors): weight
        for factors, weight in expanded.items()
        if weight
    }
    components, weights = list(terms), np.array(list(terms.values()))
    if not terms or not 1e-80 < np.abs(weights).max() < 1e80:
        raise RfcError("the fields cancel, or their weights are extreme: keep them near 1")
    exact, unfactored = exact_moments(components)
    # Fields with one seed share their cell values, which moments in expectation do not allow for.
    by_seed = defaultdict(set)
    for leaf, field in drawn.items():
        if leaf.seed is not None:
            by_seed[leaf.seed, frozenset(leaf.names)].add(field.terms[0])
    related = exact.errors and any(len(fields) > 1 for fields in by_seed.values())
    moments = None if unfactored or related else exact
    return pipeline.measure(variables, components, weights, moments, seed)


def _draw(
    leaves: Sequence[_Leaf], variables: Variables, seed: int, point: Floats | None
) -> dict[_Leaf, Drawn]:
    highest = max((len(leaf.names) for leaf in leaves if leaf.lattice), default=0)
    planned = []
    for leaf in leaves:
        shape = leaf.shape
        if isinstance(shape, Rugged):
            shape = replace(shape, lattice_order=highest)
        planned.append((shape, variables.axes(leaf.names or variables.names)))
    check_size(
        recipe
        for shape, axes in planned
        if not shape.rigid
        for recipe in shape.recipes({axes: 1.0}, 1.0, variables, seed)
    )
    drawn = {}
    minimum: dict[int, float] = {}  # of the funnels, which are drawn first
    for number in sorted(range(len(leaves)), key=lambda k: not leaves[k].shape.rigid):
        leaf, (shape, axes) = leaves[number], planned[number]
        key = streams.derive(seed, "compose", number) if leaf.seed is None else leaf.seed
        shared_seed = seed if leaf.seed is None or isinstance(shape, Rugged) else leaf.seed
        drawn[leaf] = shape.beside(minimum).compose(axes, variables, key, shared_seed, point)
        if shape.rigid:
            minimum = {**(drawn[leaf].minimum or {}), **minimum}
    return {leaf: drawn[leaf] for leaf in leaves}


def _expand(monomials: Monomials, drawn: Mapping[_Leaf, Drawn]) -> _Expanded:
    """The sum with its leaves' terms multiplied out, and equal products gathered."""
    components = (component for field in drawn.values() for _, component in field.terms)
    rank = {component: k for k, component in enumerate(components)}.__getitem__
    sums = []
    for leaves, weight in monomials.items():
        product: _Expanded = {(): weight}
        for leaf in leaves:
            product = _multiply(product, {(term,): w for w, term in drawn[leaf].terms})
        sums += [{tuple(sorted(factors, key=rank)): w} for factors, w in product.items()]
    return _add(sums)


def _minimum(
    monomials: Monomials, drawn: Mapping[_Leaf, Drawn], variables: Variables, point: Floats | None
) -> pipeline.KnownMinimum | None:
    """Of a plain sum: the planted point, or the one at which all its fields are least."""
    summands = [(weight, drawn[leaves[0]]) for leaves, weight in monomials.items() if leaves]
    if point is None:
        lowest: dict[int, float] = {}
        for _, field in summands:
            if not field.minimum or any(lowest.get(d, u) != u for d, u in field.minimum.items()):
                return None
            lowest |= field.minimum
        point = variables.coordinates(variables.medians[None])[0]
        point[list(lowest)] = list(lowest.values())
    together: list[tuple[float, Component]] = []
    each: list[tuple[float, Component]] = []
    for weight, field in summands:
        terms = together if field.minimum else each
        terms += [(weight * factor, term) for factor, term in field.terms]
    return pipeline.known_minimum(point, together, each)
