import chaospy
import numpy as np
import pytest
from scipy import special, stats

from rfcdesign.emulator.polynomials import HIGHEST_FITTED_DEGREE as HIGHEST
from rfcdesign.emulator.polynomials import Continued, Legendre, Powers
from rfcdesign.variables.forms import as_marginal


def test_a_shifted_uniform_input_has_legendres_polynomials():
    t = np.linspace(-1, 1, 33)
    values = Legendre(as_marginal("x", (100, 101)))(100.5 + t / 2, HIGHEST)
    degrees = np.arange(HIGHEST + 1)[:, None]
    assert values == pytest.approx(np.sqrt(2 * degrees + 1) * special.eval_legendre(degrees, t))


@pytest.mark.parametrize(
    "twin", [stats.norm(50, 2), stats.beta(2, 3), stats.lognorm(1.2), stats.triang(0.2), stats.t(3)]
)
def test_other_inputs_are_orthonormal_under_an_independent_rule(twin):
    logits = np.linspace(-26, 26, 50_001)
    weights = stats.logistic.pdf(logits) / stats.logistic.pdf(logits).sum()
    values = Continued(as_marginal("x", twin), 300)(twin.ppf(special.expit(logits)), HIGHEST)
    assert values * weights @ values.T == pytest.approx(np.eye(HIGHEST + 1), abs=5e-3)


def test_the_first_degree_is_the_standardised_input_and_the_rest_go_on_straight():
    t = np.array([-5, -1, 0.5, 4, 5, 6])
    values = Continued(as_marginal("x", stats.norm(50, 2)), 300)(50 + 2 * t, 6)
    assert values[1] == pytest.approx(t)
    assert values[:, 4] == pytest.approx((values[:, 3] + values[:, 5]) / 2)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (stats.norm(), chaospy.Normal()),
        (stats.gamma(2), chaospy.Gamma(2)),
        (stats.beta(2, 3), chaospy.Beta(2, 3)),
        (stats.lognorm(0.5), chaospy.LogNormal(0, 0.5)),
    ],
)
def test_the_powers_are_chaospys_orthonormal_polynomials(ours, theirs):
    x = ours.ppf(np.linspace(0.001, 0.999, 9))
    expected = chaospy.expansion.stieltjes(5, theirs, normed=True)(x)
    assert Powers(as_marginal("x", ours))(x, 5) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(("freedom", "highest"), [(2, 0), (3, 1), (4, 1), (8, 2)])
def test_the_powers_end_where_the_moments_do(freedom, highest):
    assert Powers(as_marginal("x", stats.t(freedom))).highest == highest
