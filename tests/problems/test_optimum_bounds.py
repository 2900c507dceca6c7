"""The two steps that a certificate rests on, each against brute force."""

import math

import numpy as np
import pytest

import rfcdesign as rfc
from rfcdesign.components.fields.forms import RawField
from rfcdesign.components.fields.grid import Grid
from rfcdesign.components.fields.values import as_value_set
from rfcdesign.components.polynomials.polynomial import Polynomial
from rfcdesign.components.product import Product
from rfcdesign.problems.optimum.elimination import elimination_order, minimise, plan_buckets
from rfcdesign.problems.optimum.parts import Part
from rfcdesign.problems.optimum.pieces import Pieces, covering
from rfcdesign.variables.marginals import Uniform


def field(resolution, shift, exponent, key=1, **grid):
    grids = (Grid(resolution, shift, **grid),)
    return RawField((0,), grids, float(exponent), as_value_set((-1, 1)), key)


def smooth(**options):
    return rfc.design({"x1": 1}, landscape=rfc.Smooth(**options)).definition.components[0]


def inside(pieces):
    """Points (pieces, 65) from end to end, denser towards the ends."""
    steps = (1 - np.cos(np.linspace(0, np.pi, 65))) / 2
    low, high = pieces.low[:, None], pieces.high[:, None]
    return np.clip(low + steps * (high - low), low, high)


def cut(profiles, count):
    pieces = covering([*profiles, *field(2, 0.123, 1).profiles()], Uniform())
    return pieces.split(np.full(len(pieces.low), count))


COMPONENTS = [
    *(field(7, 0.31, exponent) for exponent in (0, 0.01, 0.3, 0.5, 0.8, 1, 1.5, 2, 8)),
    *(field(4, 0.6, p, bend=b) for p in (0, 0.05, 0.5, 1, 3) for b in (-0.4, 0.3)),
    field(5, 0.7, 1, wraps=True),
    *(smooth(length=length) for length in (0.02, 0.5, 10)),
    smooth(monotone=True),
    field(3, 0, 0.2),
    field(1000, 1 - 2**-53, 1),
    Product.of([field(3, 0.2, 1), field(5, 0.7, 0.4, key=2), field(4, 0.5, 0)]),
    *(Polynomial((0,), ((degree,),), (1.0,)) for degree in (1, 2, 3, 9, 40)),
    Polynomial((0,), ((2,), (7,)), (1.0, -0.1)),
]


@pytest.mark.parametrize("component", COMPONENTS)
@pytest.mark.parametrize("count", [1, 3, 40])
def test_a_component_varies_no_more_than_its_profile_says(component, count):
    pieces = cut(component.profiles(), count)
    pieces = pieces.kept(pieces.low < pieces.high)
    u = inside(pieces)
    values = component.values(u.reshape(-1, 1)).reshape(u.shape)
    values /= max(map(abs, component.value_range()))
    along = (u - u[:, :1]) / (u[:, -1:] - u[:, :1])
    chord = values[:, :1] + along * (values[:, -1:] - values[:, :1])
    peak, swing, bend = component.profiles()[0].variation(pieces.low, pieces.high)
    rounding = component.rounding * 2.0**-52
    assert (np.abs(values).max(axis=1) <= peak + rounding).all()
    assert (np.ptp(values, axis=1) <= swing + rounding).all()
    assert (np.abs(values - chord).max(axis=1) <= bend + rounding).all()


@pytest.mark.parametrize("seed", range(20))
def test_a_sum_dips_no_further_than_the_slack(seed):
    rng = np.random.default_rng(seed)
    chosen = [COMPONENTS[k] for k in rng.choice(len(COMPONENTS), 3, replace=False)]
    terms = [(rng.normal() * 10 ** rng.uniform(-2, 0), component) for component in chosen]
    pieces = cut([component.profiles()[0] for component in chosen], 2)
    sizes = {}
    for weight, component in terms:
        size, profile = abs(weight) * max(map(abs, component.value_range())), *component.profiles()
        sizes[profile] = size, profile.variation(pieces.low, pieces.high)
    u = inside(pieces)
    values = Part(terms).values(u.reshape(-1, 1)).reshape(u.shape)
    dip = values[:, [0, -1]].min(axis=1) - values.min(axis=1)
    assert (dip <= pieces.slack(sizes) + 1e-13).all()


def test_cutting_loses_no_point():
    pieces = Pieces(np.array([0.0, 0.5]), np.array([0.3, 0.9])).split(np.array([3, 2]))
    assert pieces.low == pytest.approx([0, 0.1, 0.2, 0.5, 0.7])
    assert pieces.high.tolist() == [*pieces.low[1:3], 0.3, pieces.low[4], 0.9]


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("limit", [math.inf, 20])
def test_elimination_agrees_with_enumeration_or_bounds_it(seed, limit):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 5, 7).tolist()
    scopes = [tuple(sorted(rng.choice(7, 2 + k % 2, replace=False).tolist())) for k in range(6)]
    scopes += [(axis,) for axis in range(7)]
    tables = [rng.normal(size=[sizes[axis] for axis in scope]) for scope in scopes]
    whole = sum(
        table.reshape([sizes[axis] if axis in scope else 1 for axis in range(7)])
        for scope, table in zip(scopes, tables, strict=True)
    )
    buckets = plan_buckets(scopes, sizes, elimination_order(scopes, sizes), limit)
    found = minimise(buckets, scopes, tables.__getitem__, sizes)
    truth = [np.moveaxis(whole, a, 0).reshape(sizes[a], -1).min(axis=1) for a in range(7)]
    below = np.r_[whole.min(), *truth] - np.r_[found.value, *found.marginals]
    assert below.min() >= -1e-12
    if limit == math.inf:
        assert below.max() <= 1e-12
        assert whole[tuple(found.choice)] == whole.min()
