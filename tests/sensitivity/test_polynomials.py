import numpy as np
import pytest
from scipy import special, stats

from rfcdesign.core.marginals import as_marginal
from rfcdesign.sensitivity.polynomials import MAX_DEGREE, orthonormal


def test_a_shifted_uniform_input_has_legendres_polynomials():
    t = np.linspace(-1, 1, 33)
    values = orthonormal(as_marginal("x", (100, 101)), 100.5 + t / 2, MAX_DEGREE)
    degrees = np.arange(MAX_DEGREE + 1)[:, None]
    assert values == pytest.approx(np.sqrt(2 * degrees + 1) * special.eval_legendre(degrees, t))


def test_a_normal_input_has_hermites_polynomials():
    t = np.linspace(-4, 4, 33)
    values = orthonormal(as_marginal("x", stats.norm(50, 2)), 50 + 2 * t, MAX_DEGREE)
    degrees = np.arange(MAX_DEGREE + 1)[:, None]
    expected = special.eval_hermitenorm(degrees, t) / np.sqrt(special.factorial(degrees))
    assert values == pytest.approx(expected, abs=1e-8)


def test_a_beta_input_is_orthonormal_under_gauss_jacobi_quadrature():
    nodes, weights = special.roots_jacobi(40, 2, 1)
    values = orthonormal(as_marginal("x", stats.beta(2, 3, -1, 2)), nodes, MAX_DEGREE)
    gram = values * weights / weights.sum() @ values.T
    assert gram == pytest.approx(np.eye(MAX_DEGREE + 1), abs=1e-6)
