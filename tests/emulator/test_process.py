import numpy as np
import pytest
from scipy import optimize, stats

from rfcdesign.emulator.polynomials import Legendre
from rfcdesign.emulator.process import Kernel, Process
from rfcdesign.emulator.projection import project
from rfcdesign.variables.marginals import Uniform

BASIS = (Legendre(Uniform()),) * 2
RNG = np.random.default_rng(0)
X, Y = RNG.random((30, 2)), RNG.normal(size=30)
KERNEL = Kernel(BASIS, (3, 2))
PARAMETERS = RNG.normal(0, 0.5, 12)


def covariance(first, second):
    """Straight from the formula."""
    weights = KERNEL.weights(PARAMETERS)
    p, q = KERNEL.features(first)[:, None], KERNEL.features(second)[None]
    joint = np.exp(-((p - q) ** 2) @ weights.joint / 2)
    return 1 + (p * q) @ weights.main + weights.joint_variance * joint


def test_the_mean_is_that_of_the_formula():
    fresh, nugget = RNG.random((5, 2)), KERNEL.weights(PARAMETERS).nugget
    expected = covariance(fresh, X) @ np.linalg.solve(covariance(X, X) + nugget * np.eye(30), Y)
    process = Process.conditioned(KERNEL, PARAMETERS, KERNEL.features(X), Y)
    assert process.predict(fresh) == pytest.approx(expected)


def test_the_misfit_is_a_normal_likelihood_and_has_its_gradient():
    def misfit(parameters):
        return KERNEL.misfit(parameters, KERNEL.features(X), Y)

    process = Process.conditioned(KERNEL, PARAMETERS, KERNEL.features(X), Y)
    matrix = process.amplitude * (covariance(X, X) + process.weights.nugget * np.eye(30))
    density = stats.multivariate_normal(cov=matrix).logpdf(Y)
    assert misfit(PARAMETERS)[0] == pytest.approx(-density - 15 * (1 + np.log(2 * np.pi)))
    slopes = optimize.approx_fprime(PARAMETERS, lambda parameters: misfit(parameters)[0], 1e-6)
    assert misfit(PARAMETERS)[1] == pytest.approx(slopes, abs=1e-3)


def test_prior_variances_are_double_integrals_of_the_covariance():
    nodes, weights = np.polynomial.legendre.leggauss(16)
    grid = np.dstack(np.meshgrid(*[(nodes + 1) / 2] * 2)).reshape(-1, 2)
    masses = np.outer(weights, weights).ravel() / 4
    process = Process.conditioned(KERNEL, PARAMETERS, KERNEL.features(X), Y)
    for term in ((0, 1),), ((1, 2),), ((0, 2), (1, 1)):
        values = masses * np.prod([BASIS[d](grid[:, d], j)[j] for d, j in term], axis=0)
        expected = process.amplitude * values @ covariance(grid, grid) @ values
        assert process.prior_variances(BASIS, [term]) == pytest.approx([expected], rel=0.01)


def test_a_projection_gives_the_indices_of_a_product():
    rates = np.array([3.0, 2.0, 1.0, 0.5])
    relative = rates / 2 / np.tanh(rates / 2) - 1  # each factor's variance over its squared mean
    whole = np.prod(1 + relative)
    indices = project(lambda x: np.exp(x @ rates), BASIS * 2, 4096, 0.01).indices("abcd")
    for (low, high), exact in (
        (indices.first_interval.T, relative / (whole - 1)),
        (indices.total_interval.T, relative / (1 + relative) * whole / (whole - 1)),
    ):
        assert ((low <= exact) & (exact <= high)).all()
        assert (high - low).max() < 1e-3
