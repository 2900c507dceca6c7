import pickle

import numpy as np
import pytest
from scipy import special

from rfcdesign.emulator.emulator import fit_emulator
from rfcdesign.emulator.selection import select
from rfcdesign.emulator.terms import Factors
from rfcdesign.variables.variables import as_variables


def legendre(degree, u):
    return np.sqrt(2 * degree + 1) * special.eval_legendre(degree, 2 * u - 1)


def polynomial(u):
    return 5 + 2 * legendre(1, u[:, 0]) - legendre(2, u[:, 0]) * legendre(1, u[:, 2])


def test_a_polynomial_is_recovered_term_by_term():
    u, fresh = np.random.default_rng(0).random((2, 60, 3))
    emulator = pickle.loads(pickle.dumps(fit_emulator(as_variables(3), u, polynomial(u))))
    expected = {(): 5, ((0, 1),): 2, ((0, 2), (2, 1)): -1}
    assert emulator.projection.expansion.by_term() == pytest.approx(expected)
    assert (emulator.mean, emulator.variance, emulator.q2) == pytest.approx((5, 5, 1))
    assert emulator.predict(fresh) == pytest.approx(polynomial(fresh))


def test_the_residual_variance_is_the_noise_and_noise_adds_few_terms():
    rng = np.random.default_rng(1)
    u = rng.random((400, 6))
    emulator = fit_emulator(as_variables(6), u, polynomial(u) - 9 + rng.normal(0, 0.5, 400))
    assert np.mean(emulator.residuals**2) == pytest.approx(0.25, rel=4 * np.sqrt(2 / 400))
    assert len(emulator.polynomial.terms) <= 5
    errors = np.linalg.norm(emulator.coefficient_errors, axis=1)
    assert np.median(errors) == pytest.approx(0.5 / np.sqrt(400), rel=0.3)


def test_a_fit_that_only_saturates_the_runs_is_not_taken_for_exact():
    rng = np.random.default_rng(0)
    x, fresh = (np.c_[rng.random(size), rng.integers(0, 4, (size, 2))] for size in (120, 999))
    levels = {"distribution": "integer", "low": 0, "high": 3}
    variables = as_variables({"t": (0, 1), "ribs": levels, "gauge": levels})

    def stress(x):
        return np.exp(-3 * x[:, 0] - x[:, 1]) / (1 + x[:, 2]) - 1

    emulator = fit_emulator(variables, x, stress(x))
    assert emulator.q2 > 0.9
    assert np.var(emulator.predict(fresh) - stress(fresh)) < 0.1 * stress(fresh).var()


def test_a_power_law_is_exact_on_the_log_scale():
    x, fresh = np.random.default_rng(0).uniform(1, 9, (2, 40, 3))
    emulator = fit_emulator(as_variables([(1, 9)] * 3), x, x[:, 0] / x[:, 1] ** 3 * x[:, 2] ** 0.5)
    assert emulator.predict(fresh) == pytest.approx(np.prod(fresh ** [1, -3, 0.5], axis=1))


def test_q2_forecasts_fresh_points_where_the_process_has_many_parameters():
    def function(u):
        return np.abs(u @ np.linspace(1, 0, 15) - 4) + u[:, 0] - 1

    gaps = []
    for seed in range(6):
        u, fresh = (np.random.default_rng(seed + size).random((size, 15)) for size in (120, 2000))
        emulator = fit_emulator(as_variables(15), u, function(u))
        missed = np.mean((emulator.predict(fresh) - function(fresh)) ** 2) / function(fresh).var()
        gaps.append(emulator.q2 - (1 - missed))
    assert -0.2 < np.mean(gaps) < 0.05  # four fifths of so few runs predict less than all of them


def test_the_selection_has_the_coefficients_and_errors_of_plain_least_squares():
    rng = np.random.default_rng(3)
    u = rng.random((40, 3))
    basis = [np.array([legendre(degree, column) for degree in range(4)]) for column in u.T]
    y = polynomial(u) / 2 + rng.normal(0, 0.1, 40)
    best = select(Factors(basis), y)
    a = Factors(basis).values(best.terms).T
    misses = [
        y[i] - a[i] @ np.linalg.lstsq(np.delete(a, i, 0), np.delete(y, i))[0] for i in range(40)
    ]
    assert {((0, 1),), ((0, 2), (2, 1))} <= set(best.terms)
    assert best.coefficients == pytest.approx(np.linalg.lstsq(a, y)[0])
    assert best.error == pytest.approx(np.mean(np.square(misses)))
