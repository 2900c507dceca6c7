import numpy as np
import pytest
from scipy import stats

import rfcdesign as rfc
from rfcdesign.components.scores.waves import ScoreWaves

TERM = ScoreWaves((0, 1), (0.7, -1.2), ((0.9, 1.7), (12.0, 0.4)), ((0.3, 5.0), (0.0, 2.0)))


def plain_values(term, z):
    w, p = np.array(term.frequencies), np.array(term.phases)
    factors = np.sin(z[:, None, :] * w + p) - np.exp(-(w**2) / 2) * np.sin(p)
    return factors.prod(axis=2) @ term.amplitudes


def test_the_kernel_and_the_plane_waves_follow_the_formula_far_into_the_tails():
    u = stats.norm.cdf(np.random.default_rng(0).uniform(-8, 8, (5000, 2)))
    z, waves = stats.norm.ppf(u), TERM.plane_waves()
    expected = plain_values(TERM, z)
    assert np.abs(TERM.values(u) - expected).max() < 1e-12
    summed = (np.exp(1j * z @ waves.frequencies.T) @ waves.coefficients).real
    assert np.abs(summed - expected).max() < 1e-12
    assert np.abs(expected).max() <= TERM.value_range()[1]


def test_values_and_gradients_are_finite_on_the_bounds():
    corners = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.5], [1e-300, 1.0]])
    assert np.isfinite(TERM.values(corners)).all()
    assert np.isfinite(TERM.gradient(corners)).all()


@pytest.mark.parametrize("marginal", [(2, 5), stats.norm(1, 2), stats.gamma(3), stats.lognorm(0.4)])
def test_the_gradient_is_that_of_differences_and_a_batch_changes_no_bit(marginal):
    target = {"a": 0.3, "b": 0.2, "a,b": 0.2, "a,b,c": 0.3}
    variables = {"a": marginal, "b": (0, 1), "c": marginal}
    problem = rfc.design(target, variables=variables, copula={"a,c": 0.4})
    x = problem.variables.from_unit(np.random.default_rng(1).uniform(0.01, 0.99, (300, 3)))
    differences = [(problem(x + step) - problem(x - step)) / 2e-6 for step in 1e-6 * np.eye(3)]
    assert np.allclose(problem.gradient(x), np.transpose(differences), rtol=1e-5, atol=1e-6)
    assert [problem(point) for point in x] == problem(x).tolist()
