"""The exact and the sampled route, against each other and against quadrature."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

import rfcdesign as rfc
from rfcdesign.components.component import Component, Sum
from rfcdesign.components.fields import field as field_module
from rfcdesign.components.fields.options import recipes
from rfcdesign.components.polynomials.polynomial import Polynomial
from rfcdesign.components.product import Product
from rfcdesign.synthesis.moments.exact import UNRESOLVED, Moments, exact_moments, overlapping
from rfcdesign.synthesis.moments.saltelli import sampled_moments
from rfcdesign.synthesis.pipeline import assembled
from rfcdesign.synthesis.weights import solve_weights
from rfcdesign.variables.variables import as_variables
from tests.twins import grid_anova


def field(axes, seed=0, **options):
    (recipe,) = recipes(rfc.FieldOptions(**options), tuple(axes), as_variables(max(axes) + 1))
    return recipe.draw(seed, seed)


@dataclass(frozen=True)
class Monomial(Component):
    """The product of its variables: an opaque kind that the package has never heard of."""

    kind = "monomial"
    axes: tuple

    @classmethod
    def summed(cls, terms, variables):
        class Monomials(Sum):
            def values(self, x):
                return sum(weight * x[:, term.axes].prod(axis=1) for weight, term in terms)

        return Monomials()

    def on(self, axes):
        return Monomial(axes)

    def saved(self):
        return {}

    @classmethod
    def restored(cls, axes, saved):
        return cls(axes)


MIXED = [
    field([0], resolution=3),
    field([0, 1], pure=False, values={"low": 0, "high": 1}),
    field([0, 1], 1, resolution={"x1": 2, "x2": 6}),
    field([1, 2], pure=False, exponent=2),
    replace(field([0, 1, 2], pure=False, resolution=3), roll=(1, 0, 2)),
    replace(field([0, 2], resolution=4), form="paired", roll=(3, 1), planted=True),
    replace(field([1, 2], resolution=3), form="needle", roll=(1, 2)),
    Product.of([field([1, 2], 2, resolution=2), field([0, 1], 3, pure=False, resolution=3)]),
    Polynomial((0, 1), ((1, 2), (3, 1)), (0.1, -0.2)),
]


def test_exact_moments_agree_with_quadrature():
    weights = np.linspace(1, 2, len(MIXED)) * (-1) ** np.arange(len(MIXED))
    exact, left = exact_moments(MIXED)
    problem = rfc.Problem(assembled(as_variables(3), MIXED, weights, exact, [], 0))
    mean, variance, shares = grid_anova(problem, problem.bounds, 120)
    assert not left
    # The midpoint rule is exact on periodic fields, and of second order on the polynomial.
    assert (problem.mean, problem.variance) == pytest.approx((mean, variance), abs=2e-4)
    for axes, share in shares.items():
        assert problem.indices.share(axes) == pytest.approx(share, abs=2e-4)


@pytest.mark.parametrize("exponent", [0, 0.05, 0.5])
def test_exact_moments_with_kinks_and_jumps(exponent):
    options = {"exponent": exponent, "pure": False}
    problem = rfc.compose(
        rfc.Field("x1,x2", resolution=[2, 5], shift=[0.5, 0.25], **options),
        rfc.Field("x1", resolution=4, shift=0.2, **options),
    )
    mean, variance, shares = grid_anova(problem, problem.bounds, 1000)  # edges lie on the grid
    tolerance = 1e-3 if exponent else 1e-12
    assert (problem.mean, problem.variance) == pytest.approx((mean, variance), abs=tolerance)
    assert dict(problem.indices.shares) == pytest.approx(shares, abs=tolerance)


def assert_routes_agree(components, n, tolerance):
    exact, _ = exact_moments(components)
    sampled = sampled_moments(components, overlapping(components, trust_purity=False), n, seed=0)
    sizes = np.sqrt(exact.variances(len(components)))
    assert exact.listed.keys() <= sampled.keys()
    for (k, other), found in sampled.items():
        truth = dict(exact.listed.get((k, other), {}))
        if UNRESOLVED in found:
            truth[UNRESOLVED] = sum(truth.pop(u) for u in truth.keys() - found.keys())
        for axes in found.keys() | truth.keys():
            error = found.get(axes, 0) - truth.get(axes, 0)
            assert abs(error) < tolerance * sizes[k] * sizes[other], (k, other, axes)


def test_sampled_moments_agree_with_exact_ones():
    assert_routes_agree(MIXED, 3, tolerance=0.004)


def test_sampled_moments_of_wide_components_agree_with_exact_ones():
    positive = {"pure": False, "resolution": 2, "values": {"low": 0, "high": 1}, "exponent": 0.1}
    wide = [field(range(9), **positive), field(range(10), 1, **positive), field(range(9), 2)]
    assert_routes_agree([field([0], **positive), field([1, 2], **positive), *wide], 10, 0.015)


@pytest.mark.parametrize("pure", [False, True])
def test_the_expectation_of_a_large_field_is_within_its_stated_error(pure, monkeypatch):
    def composed():
        options = {"resolution": 4, "pure": pure, "values": {"low": -0.5, "high": 1}}
        wide = [rfc.Field([f"x{i}" for i in range(1, 10)], **options) for _ in range(2)]
        return rfc.compose(30 * wide[0], 20 * wide[1], rfc.Field("x1,x2", pure=False))

    summed = composed()
    monkeypatch.setattr(field_module, "SUMMED_CELLS", 0)
    monkeypatch.setattr(field_module, "SUMMED_ORDER", 2)
    expected = composed()
    width = expected.indices.uncertainty
    assert summed.indices.exact
    assert not expected.indices.exact
    assert 0 < width < (0.15 if pure else 0.01)
    assert expected.variance == pytest.approx(summed.variance, rel=width)
    for summary in ("first", "total", "by_order", "shapley"):
        found, truth = getattr(expected.indices, summary), getattr(summed.indices, summary)
        np.testing.assert_allclose(found, truth, atol=width)


def test_an_opaque_component_goes_through_the_whole_pipeline():
    components = [Monomial((0, 1)), field([0]), field([1])]
    target = {(0,): 0.5, (1,): 0.4, (0, 1): 0.1}
    exact, left = exact_moments(components)
    moments = Moments(exact.listed | sampled_moments(components, left, 2, seed=0))
    closed_form = {(0,): 1 / 48, (1,): 1 / 48, (0, 1): 1 / 144}
    assert moments.listed[0, 0] == pytest.approx(closed_form, rel=1e-3)

    weights = solve_weights(moments, target, [(0, 1), (0,), (1,)], [1, 1, 1])
    problem = rfc.Problem(assembled(as_variables(2), components, weights, None, [*target], 0))
    assert grid_anova(problem, problem.bounds, 400)[2] == pytest.approx(target, abs=1e-3)
    assert not problem.indices.exact
    assert rfc.verify(problem).verdict == "pass"
    with pytest.raises(rfc.RfcError, match="without a gradient"):
        problem.gradient([0.5, 0.5])
