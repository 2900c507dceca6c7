import numpy as np
import pytest
from scipy import special, stats

from rfcdesign.sensitivity.chaos.polynomials import MAX_DEGREE, Polynomials
from rfcdesign.variables.forms import as_marginal


def test_a_shifted_uniform_input_has_legendres_polynomials():
    t = np.linspace(-1, 1, 33)
    values = Polynomials(as_marginal("x", (100, 101)), 50)(100.5 + t / 2, MAX_DEGREE)
    degrees = np.arange(MAX_DEGREE + 1)[:, None]
    assert values == pytest.approx(np.sqrt(2 * degrees + 1) * special.eval_legendre(degrees, t))


@pytest.mark.parametrize(
    "twin", [stats.norm(50, 2), stats.beta(2, 3), stats.lognorm(1.2), stats.triang(0.2), stats.t(3)]
)
def test_other_inputs_are_orthonormal_under_an_independent_rule(twin):
    logits = np.linspace(-26, 26, 50_001)
    weights = stats.logistic.pdf(logits) / stats.logistic.pdf(logits).sum()
    values = Polynomials(as_marginal("x", twin), 300)(twin.ppf(special.expit(logits)), MAX_DEGREE)
    assert values * weights @ values.T == pytest.approx(np.eye(MAX_DEGREE + 1), abs=5e-3)


def test_the_first_degree_is_the_standardised_input_and_the_rest_go_on_straight():
    t = np.array([-5, -1, 0.5, 4, 5, 6])
    values = Polynomials(as_marginal("x", stats.norm(50, 2)), 300)(50 + 2 * t, 6)
    assert values[1] == pytest.approx(t)
    assert values[:, 4] == pytest.approx((values[:, 3] + values[:, 5]) / 2)
