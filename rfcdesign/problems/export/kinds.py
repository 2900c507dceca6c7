"""The steps that compute each kind of component."""

import math
from collections.abc import Sequence
from functools import reduce, singledispatch

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.components.component import Component, Terms
from rfcdesign.components.fields import hashing
from rfcdesign.components.fields.basin import Basin
from rfcdesign.components.fields.field import RandomField
from rfcdesign.components.fields.program import Layout
from rfcdesign.components.linked import Linked
from rfcdesign.components.multiplicative.curve_product import CurveProduct
from rfcdesign.components.multiplicative.curves import Curve
from rfcdesign.components.polynomials.kernel import recurrence
from rfcdesign.components.polynomials.polynomial import Polynomial
from rfcdesign.components.product import Product
from rfcdesign.components.ripples.bases import CUSP
from rfcdesign.components.ripples.ripple import Ripple
from rfcdesign.components.scores.waves import ScoreWaves
from rfcdesign.components.smooth.waves import Waves, harmonics
from rfcdesign.components.user_function import UserFunction
from rfcdesign.core.errors import RfcError
from rfcdesign.problems.export.steps import Axis, Slot, Steps, Term
from rfcdesign.variables.copula import EDGE
from rfcdesign.variables.measure import Measure


def weighted_sum(steps: Steps, constant: float, terms: Terms, u: Sequence[Slot]) -> Slot:
    """A constant plus weighted components, whose axes are places in the coordinates `u`."""
    parts = [_placed(component, steps, u).scaled(weight) for weight, component in terms]
    return steps.sum([*parts, Term(constant)])


def _placed(component: Component, steps: Steps, u: Sequence[Slot]) -> Term:
    return as_term(component, steps, [u[axis] for axis in component.axes])


@singledispatch
def as_term(component: Component, steps: Steps, u: Sequence[Slot]) -> Term:
    """A component's value, given the coordinates of its variables."""
    raise RfcError(
        f"a component of kind {component.kind!r} cannot be exported: design the problem with "
        "another landscape, or use `rfcdesign evaluate FILE -`"
    )


@as_term.register
def _base(base: UserFunction, steps: Steps, u: Sequence[Slot]) -> Term:
    raise base_refusal(getattr(base.function, "__name__", type(base.function).__name__))


def base_refusal(name: str) -> RfcError:
    return RfcError(
        f"the base function {name} is Python code, and cannot be exported: design the problem "
        "without it, or use `rfcdesign evaluate FILE -`"
    )


@as_term.register
def _field(field: RandomField, steps: Steps, u: Sequence[Slot]) -> Term:
    layout = field.layout()
    axes = [
        Axis(steps.apply("place", slot, *grid.numbers), grid.cells, grid.beyond)
        for slot, grid in zip(u, field.grids, strict=True)
    ]
    windows = [steps.apply("window", axis.place, field.exponent) for axis in axes if field.exponent]
    if layout.source == hashing.TABLE:
        return Term(1.0, (steps.table(axes, layout.data), *windows))
    # The lowest bit of a code negates the value, so each axis's bit can join its factor.
    factors = [
        steps.table([axis], np.where(codes & np.uint64(1), -sizes, sizes))
        for axis, codes, sizes in zip(axes, layout.codes, layout.factors, strict=True)
    ]
    return Term(1.0, (_drawn_value(layout, steps, axes), *factors, *windows))


def _drawn_value(layout: Layout, steps: Steps, axes: Sequence[Axis]) -> Slot:
    """A cell's value from the set, as `hashing.hash_cells` draws it."""
    codes = [words & ~np.uint64(1) for words in layout.codes]
    if layout.source == hashing.FINITE:
        values, cumulative = np.split(layout.data, [layout.set_size])
        uniform = steps.hashed(axes, codes, lowest=12, bits=52)
        return steps.entry(steps.add("rank", [uniform], cumulative[:-1]), values)
    location, scale = layout.data
    if layout.source == hashing.UNIFORM:
        uniform = steps.hashed(axes, codes, lowest=12, bits=52)
        return steps.sum([Term(location), Term(scale, (uniform,))])
    upper = steps.hashed(axes, codes, lowest=32, bits=32)
    lower = steps.hashed(axes, codes, lowest=0, bits=32)
    radius = steps.apply("power", steps.affine(steps.apply("log", upper), 0, -0.5), 0.5)
    sine = steps.apply("sine", lower, math.pi, -math.pi / 2, 0)
    return steps.sum([Term(location), Term(scale, (radius, sine))])


@as_term.register
def _basin(basin: Basin, steps: Steps, u: Sequence[Slot]) -> Term:
    """The needle is minus the window."""
    above_bottom = weighted_sum(steps, -basin.bottom, basin.trend, u)
    return _placed(basin.needle, steps, u).times(Term(1.0, (above_bottom,)))


@as_term.register
def _product(product: Product, steps: Steps, u: Sequence[Slot]) -> Term:
    return reduce(Term.times, (_placed(factor, steps, u) for factor in product.factors))


@as_term.register
def _linked(linked: Linked, steps: Steps, u: Sequence[Slot]) -> Term:
    link = linked.link
    t = steps.clip(weighted_sum(steps, linked.constant, linked.terms, u), high=link.top)
    if not link.power:
        return Term(1.0, (steps.apply("exp", t),))
    # (t + root) / 2 is max(t, 0) + width^2 / (2 (root + |t|)), in which nothing cancels.
    root = steps.apply("power", steps.sum([Term(1.0, (t, t)), Term(link.width**2)]), 0.5)
    divisor = steps.sum([Term(2.0, (root,)), Term(2.0, (steps.apply("abs", t),))])
    rounded_corner = Term(link.width**2, (steps.apply("power", divisor, -1),))
    ramp = steps.sum([Term(1.0, (steps.clip(t, low=0),)), rounded_corner])
    return Term(1.0, (steps.apply("power", ramp, link.power),))


@as_term.register
def _polynomial(polynomial: Polynomial, steps: Steps, u: Sequence[Slot]) -> Term:
    tables = polynomial.tables or [None] * len(u)
    bases = []
    for slot, table, highest in zip(u, tables, np.max(polynomial.degrees, axis=0), strict=True):
        if table:
            bases.append([_at_level(steps, slot, row) for row in table.table[:highest]])
        else:
            bases.append(_legendre(steps, slot, highest))
    terms = [
        Term(coefficient, tuple(basis[k - 1] for basis, k in zip(bases, degrees, strict=True)))
        for coefficient, degrees in zip(polynomial.coefficients, polynomial.degrees, strict=True)
    ]
    return steps.summed(terms)


def _legendre(steps: Steps, u: Slot, highest: int) -> list[Slot]:
    """The orthonormal polynomials from degree 1 up."""
    z, slots = steps.affine(u, 0.5, 0.5), []
    before, now = Term(0.0), Term(1.0)
    for rise, fall in np.reshape(recurrence(highest), (-1, 2)):
        slots.append(steps.sum([now.times(Term(rise, (z,))), before.scaled(-fall)]))
        before, now = now, Term(1.0, (slots[-1],))
    return slots


def _at_level(steps: Steps, u: Slot, values: ArrayLike) -> Slot:
    """One value for each level of a discrete variable."""
    return steps.entry(steps.affine(u, 0, 1 / np.size(values)), values)


@as_term.register
def _waves(waves: Waves, steps: Steps, u: Sequence[Slot]) -> Term:
    """Complex products are multiplied out, one axis after another."""
    terms = []
    for coefficient, numbers in zip(waves.coefficients, waves.numbers, strict=True):
        real_terms, imaginary_terms = [Term(coefficient.real)], [Term(coefficient.imag)]
        for axis in zip(u, waves.measures, waves.steps, numbers, strict=True):
            real, imaginary = steps.summed(real_terms), steps.summed(imaginary_terms)
            cosine, sine = _harmonic(steps, *axis)
            real_terms = [real.times(cosine), imaginary.times(sine).scaled(-1)]
            imaginary_terms = [real.times(sine), imaginary.times(cosine)]
        terms += real_terms
    return steps.summed(terms)


def _harmonic(steps: Steps, u: Slot, measure: Measure, step: float, j: int) -> tuple[Term, Term]:
    """The two parts of a centred factor. That of `-1 - j` is the conjugate of that of j."""
    number = max(j, -1 - j)
    basis = harmonics(measure, step, number + 1)
    frequency, mean = basis.frequencies[-1], basis.centres[-1]
    offset = steps.affine(u, 0.5, 1)
    cosine = steps.apply("sine", offset, frequency, math.pi / 2, mean.real)
    sine = steps.apply("sine", offset, frequency, 0, mean.imag)
    return Term(1.0, (cosine,)), Term(1.0 if j == number else -1.0, (sine,))


@as_term.register
def _score_waves(waves: ScoreWaves, steps: Steps, u: Sequence[Slot]) -> Term:
    scores = [steps.apply("score", steps.clip(slot, EDGE, 1 - EDGE)) for slot in u]
    terms = []
    rows = zip(waves.amplitudes, waves.frequencies, waves.phases, waves.means, strict=True)
    for amplitude, frequencies, phases, means in rows:
        factors = zip(scores, frequencies, phases, means, strict=True)
        terms.append(Term(amplitude, tuple(steps.apply("sine", *factor) for factor in factors)))
    return steps.summed(terms)


@as_term.register
def _ripple(ripple: Ripple, steps: Steps, u: Sequence[Slot]) -> Term:
    offsets = [steps.affine(slot, centre, 1) for slot, centre in zip(u, ripple.centre, strict=True)]
    terms = []
    for cycles in ripple.cycles:
        phase = steps.sum([Term(k, (slot,)) for k, slot in zip(cycles, offsets, strict=True)])
        sine = steps.apply("sine", phase, math.pi, 0, 0)
        if ripple.profile == CUSP:
            terms += [Term(1.0, (steps.apply("abs", sine),)), Term(-2 / math.pi)]
        else:
            terms += [Term(2.0, (sine, sine)), Term(-1.0)]
    return steps.summed(terms).scaled(ripple.scale)


@as_term.register
def _curve_product(product: CurveProduct, steps: Steps, u: Sequence[Slot]) -> Term:
    factors = (
        steps.affine(_curve_form(curve, steps, slot), curve.mean, curve.deviation)
        for curve, slot in zip(product.curves, u, strict=True)
    )
    return Term(product.sign, tuple(factors))


def _curve_form(curve: Curve, steps: Steps, u: Slot) -> Slot:
    """A curve before it is standardised."""
    if curve.table:
        return _at_level(steps, u, curve.table)
    t = steps.affine(u, 1, -1) if curve.mirrored else u
    match curve.form:
        case "line":
            return t
        case "power":
            return steps.apply("power", t, curve.parameter)
        case "exponential":
            return steps.apply("exp", steps.sum([Term(curve.parameter, (t,))]))
        case "reciprocal":
            return steps.apply("power", steps.affine(t, -curve.parameter, 1), -1)
        case "hinge":
            return steps.clip(steps.affine(t, curve.parameter, 1), low=0)
        case "step":
            return steps.apply("rank", t, curve.parameter)
    raise RfcError(f"a curve of the form {curve.form!r} cannot be exported: use other profiles")
