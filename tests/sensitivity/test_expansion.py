import pickle

import numpy as np
import pytest
from scipy import special

from rfcdesign.emulator.expansion import fit_expansion
from rfcdesign.emulator.selection import select, term_values
from rfcdesign.variables.variables import as_variables


def legendre(degree, u):
    return np.sqrt(2 * degree + 1) * special.eval_legendre(degree, 2 * u - 1)


def polynomial(u):
    return 5 + 2 * legendre(1, u[:, 0]) - legendre(2, u[:, 0]) * legendre(1, u[:, 2])


def test_a_polynomial_is_recovered_term_by_term():
    u, fresh = np.random.default_rng(0).random((2, 60, 3))
    expansion = pickle.loads(pickle.dumps(fit_expansion(as_variables(3), u, polynomial(u))))
    assert expansion.multi_indices.tolist() == [[1, 0, 0], [2, 0, 1]]
    assert expansion.coefficients == pytest.approx([2, -1])
    assert (expansion.mean, expansion.variance, expansion.q2) == pytest.approx((5, 5, 1))
    assert expansion.predict(fresh) == pytest.approx(polynomial(fresh))


def test_the_residual_variance_is_the_noise_and_noise_adds_few_terms():
    rng = np.random.default_rng(1)
    u = rng.random((800, 6))
    expansion = fit_expansion(as_variables(6), u, polynomial(u) + rng.normal(0, 0.5, 800))
    assert np.mean(expansion.residuals**2) == pytest.approx(0.25, rel=4 * np.sqrt(2 / 800))
    assert len(expansion.coefficients) <= 5
    errors = np.linalg.norm(expansion.error_factor, axis=1)
    assert errors == pytest.approx(0.5 / np.sqrt(800), rel=0.3)


def test_the_degree_stays_below_a_columns_levels():
    rng = np.random.default_rng(2)
    u = np.column_stack([rng.choice([0, 0.5, 1], 90), rng.random(90)])
    expansion = fit_expansion(as_variables(2), u, np.exp(3 * u[:, 0] + u[:, 1]))
    assert expansion.multi_indices[:, 0].max() == 2


def test_the_selection_has_the_coefficients_and_errors_of_plain_least_squares():
    rng = np.random.default_rng(3)
    u = rng.random((40, 3))
    basis = [np.array([legendre(degree, column) for degree in range(4)]) for column in u.T]
    y = polynomial(u) / 2 + rng.normal(0, 0.1, 40)
    best = select(basis, y)
    a = term_values(basis, best.terms).T
    misses = [
        y[i] - a[i] @ np.linalg.lstsq(np.delete(a, i, 0), np.delete(y, i))[0] for i in range(40)
    ]
    assert {((0, 1),), ((0, 2), (2, 1))} <= set(best.terms)
    assert best.coefficients == pytest.approx(np.linalg.lstsq(a, y)[0])
    assert best.error == pytest.approx(np.mean(np.square(misses)))
