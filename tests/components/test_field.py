import numba
import numpy as np
import pytest
from scipy import stats

import rfcdesign as rfc
from rfcdesign.components.fields.forms import Needle
from rfcdesign.components.fields.grid import Grid
from rfcdesign.components.fields.window import cell_masses
from rfcdesign.components.kernels import elementary
from rfcdesign.core import streams
from tests import building, twins
from tests.building import as_form
from tests.twins import names, plain_field

SKEWED = {-1.0: 0.7, 0.5: 0.2, 6.0: 0.1}
KINDS = {
    "main effect": (1, {}),
    "centred": (3, {"resolution": {"x1": 2, "x2": 7, "x3": 4}}),
    "raw": (2, {"pure": False, "values": {"low": 1, "high": 3}}),
    "discrete": (2, {"exponent": 0, "values": SKEWED, "pure": False}),
    "sharp": (2, {"exponent": 3.5, "values": "normal"}),
    "hashed": (9, {"pure": False, "values": {"distribution": "normal", "mean": 2, "sd": 3}}),
    "hashed with exponent 1": (17, {"pure": False, "exponent": 1}),
    "paired": (20, {}),
    "paired and odd": (7, {"resolution": 5}),
    "paired and skewed": (3, {"resolution": 40, "values": SKEWED}),
    "order 1000": (1000, {"resolution": 10, "pure": False}),
}


def field(order, seed=0, **options):
    return building.field(range(order), seed, **options)


def sample(order, count=150):
    return np.random.default_rng(1).random((count, order))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("variant", ["drawn", "planted", "version 1"])
def test_kernel_agrees_with_the_equations(kind, variant):
    order, options = KINDS[kind]
    drawn, u = field(order, **options), sample(order)
    if variant == "planted":
        drawn = drawn.lowest_at(tuple(axis % cells for axis, cells in enumerate(drawn.shape)))
    if variant == "version 1":
        moved = {"planted": (0,) * order, "roll": tuple(range(1, order + 1))}
        drawn = as_form(type(drawn), drawn, wraps=True, **moved)
    expected = plain_field(drawn.saved(), u)
    np.testing.assert_allclose(drawn.values(u), expected, atol=1e-11 * np.abs(expected).max())
    low, high = drawn.value_range()
    assert low <= expected.min() < expected.max() <= high


def test_a_needle_is_one_cell():
    needle = as_form(Needle, field(2, pure=False, resolution=3), wraps=True, roll=(1, 2))
    u = sample(2, 2000)
    np.testing.assert_allclose(needle.values(u), plain_field(needle.saved(), u), atol=1e-13)
    assert np.mean(needle.values(u) < 0) == pytest.approx(1 / 9, abs=0.03)


@pytest.mark.parametrize("kind", KINDS)
def test_gradient_agrees_with_differences(kind):
    order, options = KINDS[kind]
    drawn, u, step = field(order, **options), 0.01 + 0.98 * sample(order, 20), 1e-8
    direction = np.random.default_rng(2).normal(size=order)
    change = (drawn.values(u + step * direction) - drawn.values(u - step * direction)) / (2 * step)
    slope = drawn.gradient(u) @ direction
    np.testing.assert_allclose(slope, change, rtol=1e-3, atol=1e-6 * np.abs(change).max())


def applied(function, values):
    return list(map(numba.njit(lambda value: function(value)), values))


def test_window_logarithm_and_power_are_accurate():
    t = np.r_[np.linspace(0, 1, 401), 1e-9, 1e-100]
    paper = (1 - np.exp(np.cos(2 * np.pi * t) - 1)) / (1 - np.exp(-2))
    np.testing.assert_allclose(applied(elementary.window, t), paper, atol=4e-15, rtol=0)
    x = np.exp(np.linspace(-690, 1, 500))
    np.testing.assert_allclose(applied(elementary.log2, x), np.log2(x), rtol=1e-15)
    np.testing.assert_allclose(applied(elementary.exp2, np.log2(x)), 2 ** np.log2(x), 1e-15)


@pytest.mark.parametrize("power", [0, 0.001, 0.2, 1, 2, 8])
@pytest.mark.parametrize("bend", [-0.4, 0, 0.2])
def test_the_masses_of_the_cells(power, bend):
    expected = [twins.cell_masses(3, 0.8, bend, own) for own in (power, 2 * power)]
    np.testing.assert_allclose(cell_masses(Grid(3, 0.8, bend), float(power)), expected, atol=1e-12)


def test_the_hash_is_splitmix64():
    # The first outputs of Vigna's reference generator for the seed 1234567.
    assert streams.words(1234567, 2).tolist() == [6457827717110365317, 3203168211198807973]


@pytest.mark.parametrize(
    ("values", "law"),
    [
        ("uniform", stats.uniform(-1, 2)),
        ({"distribution": "normal", "mean": 2, "sd": 3}, stats.norm(2, 3)),
    ],
)
def test_cell_values_follow_their_set_and_are_unrelated(values, law):
    table = field(2, resolution=127, pure=False, values=values).table.reshape(128, 128)
    assert stats.kstest(table.ravel(), law.cdf).pvalue > 1e-3
    z = (table - law.mean()) / law.std()
    corners = z[1:, 1:] * z[:-1, 1:] * z[1:, :-1] * z[:-1, :-1]  # their codes cancel
    for products in (z[1:] * z[:-1], z[:, 1:] * z[:, :-1], corners):
        assert abs(products.mean()) < 4 / 127


def test_a_finite_set_keeps_its_probabilities():
    table = field(2, resolution=127, pure=False, values=SKEWED).table
    for value, chance in SKEWED.items():
        assert np.mean(table == value) == pytest.approx(chance, abs=4 * 0.5 / 128)


@pytest.mark.parametrize("kind", ["centred", "paired", "paired and odd", "paired and skewed"])
def test_a_pure_field_averages_to_zero_along_each_axis(kind):
    order, options = KINDS[kind]
    drawn = field(order, **options | {"exponent": 1})
    z, weights = np.polynomial.legendre.leggauss(30)
    for axis, grid in enumerate(drawn.grids):
        ends = np.array(twins.edges(grid.resolution, grid.shift, grid.bend))[:, None]
        line = np.tile(sample(order, 1), (30 * grid.cells, 1))
        line[:, axis] = (ends[:-1] + np.diff(ends, axis=0) * (z + 1) / 2).ravel()
        values = drawn.values(line)
        assert (
            abs(values @ (np.diff(ends, axis=0) * weights).ravel()) < 1e-12 * np.abs(values).max()
        )


@pytest.mark.parametrize("kind", KINDS)
def test_opposite_faces_differ(kind):
    order, options = KINDS[kind]
    drawn, u = field(order, **options), sample(order, 20)
    for axis in range(min(order, 5)):
        low, high = u.copy(), u.copy()
        low[:, axis], high[:, axis] = 0, 1
        assert not np.allclose(drawn.values(low), drawn.values(high), rtol=1e-3, atol=0)


def test_cell_edges_lie_on_the_zeros_of_the_window():
    drawn = field(1, resolution=4, shift=0.25)
    edges = (np.arange(1, 5)[:, None] - 0.25) / 4
    assert not drawn.values(edges).any()
    assert not drawn.gradient(edges).any()


def test_a_draw_without_variance_is_redrawn():
    options = {"resolution": 2, "values": {0: 0.9, 1: 0.1}, "exponent": 0}
    for seed in range(20):
        assert set(field(1, seed, **options).table) == {0, 1}
        assert np.ptp(field(2, seed, **options).table) >= 0.25


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resolution": 1}, "resolution is 1"),
        ({"resolution": 2.5}, "whole number"),
        ({"resolution": 10**9}, "10,000"),
        ({"exponent": -1}, "exponent is -1"),
        ({"exponent": float("nan")}, "finite"),
        ({"shift": 1.0}, "shift is 1.0"),
        ({"pure": "no"}, "true or false"),
        ({"values": "gauss"}, "uniform, normal"),
        ({"values": {"low": 2, "high": 1}}, "low below high"),
        ({"values": {"set": [1, 2], "probabilities": [0.5, 0.4]}}, "sum to 1"),
        ({"values": {"set": [1, 2], "probability": [0.5, 0.5]}}, "did you mean 'probabilities'"),
        ({"values": {"low": 1e7, "high": 1e7 + 1}}, "vary too little"),
        ({"values": []}, "list of numbers"),
        ({"values": [3.0]}, "without variance"),
        ({"layers": 3}, "give a list"),
        ({"layers": [2, 4], "resolution": 3}, "keep one"),
        ({"layers": [2, 4], "layer_shares": [1]}, "one share per layer"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(rfc.RfcError, match=message):
        field(2, **options)


def test_an_exponent_that_would_underflow_is_refused():
    with pytest.raises(rfc.RfcError, match=r"use about 0\.004"):
        rfc.compose(rfc.Field(names(1000), exponent=1))
