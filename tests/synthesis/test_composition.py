import math

import numpy as np
import pytest

import rfcdesign as rfc
from tests.twins import assert_moments_confirmed, names, points, quadrature_anova

F = rfc.Field("x1,x2", resolution=[3, 4], pure=False, seed=1)
G = rfc.Field("x3,x2", resolution=[2, 3], seed=2)
H = rfc.Field("x1", layers=[2, 5], seed=3)


def test_sums_and_products_have_the_values_and_indices_written():
    problem = rfc.compose(2 * F - G / 4 + (F + 1) * G * H + H * H, 5)
    x = points(problem, 100)
    f, g, h = (rfc.compose(field, variables=3)(x) for field in (F, G, H))
    np.testing.assert_allclose(problem(x), 2 * f - g / 4 + (f + 1) * g * h + h * h + 5, atol=1e-13)
    assert_moments_confirmed(problem, nodes=24)
    assert problem.target is None
    assert problem.indices.exact
    assert rfc.verify(problem).verdict == "pass"


def test_lists_follow_the_order_in_which_variables_were_written():
    assert rfc.compose(G).definition.components[0].saved()["resolution"] == [3, 2]


def test_two_fields_are_independent_and_one_field_twice_is_not():
    one, other = (rfc.Field("x1", resolution=1000) for _ in range(2))
    alone = rfc.compose(one).variance
    assert rfc.compose(one + one).variance == pytest.approx(4 * alone)
    assert rfc.compose([one, other]).variance == pytest.approx(2 * alone, rel=0.15)
    assert rfc.compose(one, seed=1).variance != alone


def test_large_fields_with_one_seed_are_not_taken_for_independent():
    options = {"seed": 1, "resolution": 3000, "pure": False}
    one, twice = (
        rfc.Field("x1,x2", **options),
        rfc.Field("x1,x2", values={"low": -2, "high": 2}, **options),
    )
    assert rfc.compose(one + twice).variance == pytest.approx(9 * rfc.compose(one).variance, 0.01)


def test_mean_and_variance_can_be_prescribed():
    problem = rfc.compose(np.float64(3) * F + 7, mean=-2, variance=9)
    assert quadrature_anova(problem)[:2] == pytest.approx((-2, 9))


def test_a_product_too_large_to_integrate_is_estimated():
    wide = rfc.Field("x1,x2,x3", resolution=400, exponent=0)
    problem = rfc.compose(wide * rfc.Field("x4", exponent=0, pure=True))
    assert not problem.indices.exact
    assert problem.indices["x1,x2,x3,x4"] == pytest.approx(1, abs=3 * problem.indices.uncertainty)


@pytest.mark.parametrize("values", ["uniform", {"low": 0, "high": 1}])
def test_the_papers_field_of_10_to_the_1000_cells(values):
    problem = rfc.compose(rfc.Field(names(1000), resolution=10, pure=False, values=values))
    x = points(problem, 4000)
    y = problem(x)
    assert np.isfinite(y).all()
    assert y.all()
    assert y.var() == pytest.approx(problem.variance, rel=0.1)
    assert y.mean() == pytest.approx(problem.mean, abs=4 * y.std() / np.sqrt(len(y)))
    x[:, 7] = points(problem, 4000, seed=1)[:, 0]
    jansen = np.mean((problem(x) - y) ** 2) / 2 / problem.variance
    assert problem.indices.total[7] == pytest.approx(jansen, rel=0.1)
    assert problem.indices.by_order.sum() == pytest.approx(1)
    assert problem.indices.shapley.sum() == pytest.approx(1)
    assert 0 < problem.indices[names(1000)] < 1e-40


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: rfc.compose(), "no field"),
        (lambda: rfc.compose(F - F), "cancel"),
        (lambda: rfc.compose(F, variables=["a", "b"]), "unknown variable 'x1'"),
        (lambda: F * float("nan"), "finite"),
        (lambda: F / 0, "divisor"),
        (lambda: F + "G", "give a Field or a number"),
        (lambda: rfc.Field("x1", resolutoin=3), "did you mean 'resolution'"),
        (lambda: rfc.Field("x1", resolution=[3, 4]), "one for each"),
        (lambda: rfc.Field(1), "never a number"),
    ],
)
def test_mistakes_are_named(attempt, message):
    with pytest.raises(rfc.RfcError, match=message):
        attempt()


def test_a_variance_that_is_too_uncertain_is_refused():
    rare = {"distribution": "integer", "low": 0, "high": 1, "probabilities": [0.1, 0.9]}
    field = rfc.Field([f"x{i + 1}" for i in range(15)], pure=False)
    with pytest.raises(rfc.RfcError, match="uncertain by"):
        rfc.compose(field, variables=[rare] * 15)


def test_products_of_many_smooth_fields_are_exact():
    fields = [rfc.Field(f"x{i}", landscape="smooth") for i in range(1, 11)]
    problem = rfc.compose(math.prod(1 + 0.5 * field for field in fields))
    assert problem.indices.exact
    assert problem.variance == pytest.approx(1.25**10 - 1)
    assert problem.indices["x2,x5,x9"] == pytest.approx(0.25**3 / problem.variance)
    pairs = [rfc.Field(f"x{i},x{i + 1}", landscape="smooth") for i in range(1, 12, 2)]
    assert rfc.compose(2 * math.prod(pairs)).variance == pytest.approx(4, abs=1e-12)
    a, b, c = fields[:3]
    assert_moments_confirmed(rfc.compose(a * b * c + a * a * b * c + pairs[0] * c), nodes=40)
