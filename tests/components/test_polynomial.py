import numpy as np
import pytest
from scipy.special import eval_sh_legendre

from rfcdesign.components.bases import Basis
from rfcdesign.components.polynomials.bases import Legendre
from rfcdesign.components.polynomials.polynomial import Polynomial
from rfcdesign.problems.evaluation import Evaluator
from rfcdesign.variables.variables import as_variables

POLYNOMIAL = Polynomial((0, 1), ((1, 1), (2, 1), (7, 12)), (0.5, -2.0, 0.3))


def plain(u):
    return sum(
        c
        * np.prod([np.sqrt(2 * k + 1) * eval_sh_legendre(k, u[:, d]) for d, k in enumerate(row)], 0)
        for row, c in zip(POLYNOMIAL.degrees, POLYNOMIAL.coefficients, strict=True)
    )


def test_values_gradient_and_range():
    u = np.r_[np.random.default_rng(0).random((200, 2)), [[0, 0], [1, 1], [0, 1]]]
    np.testing.assert_allclose(POLYNOMIAL.values(u), plain(u), atol=1e-12)
    slopes = np.transpose([(plain(u + h) - plain(u - h)) / 2e-6 for h in 1e-6 * np.eye(2)])
    np.testing.assert_allclose(POLYNOMIAL.gradient(u), slopes, atol=1e-4)
    assert np.abs(plain(u)).max() <= POLYNOMIAL.value_range()[1]


@pytest.mark.parametrize("degree", [3, 40])
def test_quadrature_finds_the_basis_orthonormal(degree):
    basis = Legendre(degree)
    np.testing.assert_allclose(Basis.gram(basis, basis), np.eye(degree), atol=1e-12)


def test_the_kernel_scales_and_checks_points():
    low, width = np.array([-3.0, 10.0]), np.array([4.0, 0.5])
    total = Polynomial.summed([(2.0, POLYNOMIAL)], as_variables([(-3, 1), (10, 10.5)]))
    u = np.random.default_rng(0).random((20, 2))
    x = low + width * u
    np.testing.assert_allclose(total.values(x), 2 * plain(u), atol=1e-11)
    np.testing.assert_allclose(total.gradient(x), 2 * POLYNOMIAL.gradient(u) / width, atol=1e-9)
    at_point = Evaluator(total.variables, total.terms).at_point
    assert [at_point(point) for point in x] == total.values(x).tolist()
    for bad in ([0, 11], [np.nan, 10], [0], [0, 10, 0]):
        assert at_point(np.array(bad, float)) is None
