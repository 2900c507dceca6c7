"""What an instance of one output keeps: valleys, long tails and ripples."""

import pickle

import numpy as np
import pytest
from scipy import stats

import rfcdesign as rfc


def design(runs, n, seed=0):
    return stats.qmc.LatinHypercube(n, rng=seed).random(runs)


def fresh(problem, count=2**15):
    return problem.definition.variables.from_unit(
        stats.qmc.Sobol(problem.dimension, rng=1).random(count)
    )


def condition(problem):
    """Of the Hessian at the optimum, and where that is."""
    x = problem.optimum(10**7).x
    steps = 1e-6 * np.eye(len(x))
    hessian = (problem.gradient(x + steps) - problem.gradient(x - steps)) / 2e-6
    return np.linalg.cond(hessian), x


def valley(x):
    turn = stats.special_ortho_group.rvs(3, random_state=1)
    return (((x - [0.3, 0.6, 0.4]) @ turn) ** 2) @ [1, 100, 1e4] - 5


def test_a_valley_keeps_its_condition_in_other_places():
    x = design(60, 3)
    like = rfc.represent(x, valley(x), variables=3)
    problems = [like.instance(k) for k in range(4)]
    conditions, places = zip(*map(condition, problems), strict=True)
    assert conditions == pytest.approx([1e4] * 4, rel=1e-4)
    assert np.ptp(places, axis=0).max() > 0.15
    for problem in problems:
        assert problem.indices.total == pytest.approx(like.indices.total)
        assert (problem.mean, problem.variance) == pytest.approx((like.mean, like.variance))
    assert rfc.verify(problems[0]).verdict == "pass"


def test_bumps_are_fitted_closely():
    def bumps(x):
        return (
            sum(np.exp(-((x - c) ** 2).sum(axis=1) / 0.05) for c in ([0.3, 0.3], [0.7, 0.6]))
            + x[:, 0]
            - 1
        )

    x, points = design(70, 2), design(2000, 2, 1)
    like = rfc.represent(x, bumps(x), variables=2)
    assert np.std(like.fit.predict(points) - bumps(points)) < 0.03 * bumps(points).std()


@pytest.fixture(scope="module", params=["power law", "with an interaction"])
def long_tailed(request):
    x = design(80, 3)
    exponent = (
        3 * x[:, 0] + 2 * x[:, 1] + x[:, 2] + (request.param != "power law") * x[:, 0] * x[:, 1]
    )
    return request.param, rfc.represent(x, np.exp(exponent), variables=3)


def test_a_long_tail_stays_positive_and_states_true_indices(long_tailed):
    kind, like = long_tailed
    problem = like.instance(1)
    y = problem(fresh(problem))
    assert like.fit.logarithmic
    assert y.min() > 0
    assert (y.mean(), y.var()) == pytest.approx((problem.mean, like.variance), rel=0.01)
    assert rfc.verify(problem).verdict == "pass"
    if kind == "power law":
        rates = np.array([3, 2, 1])
        relative = (
            rates / 2 / np.tanh(rates / 2) - 1
        )  # each factor's variance over its squared mean
        exact = relative / (np.prod(1 + relative) - 1)
        assert like.indices.first == pytest.approx(exact, abs=1e-6)
        low, high = problem.indices.first_interval.T
        assert ((low <= exact) & (exact <= high) & (high - low < 0.005)).all()


def test_a_transformed_instance_is_an_ordinary_problem(long_tailed, tmp_path):
    problem = long_tailed[1].instance(2)
    x = fresh(problem, 32).clip(0.01, 0.99)
    assert [problem(point) for point in x] == problem(x).tolist()
    slopes = [(problem(x + h) - problem(x - h)) / 2e-6 for h in 1e-6 * np.eye(3)]
    np.testing.assert_allclose(problem.gradient(x), np.transpose(slopes), rtol=1e-6)
    problem.save(tmp_path / "problem.json")
    for copy in rfc.load(tmp_path / "problem.json"), pickle.loads(pickle.dumps(problem)):
        assert np.array_equal(copy(x), problem(x))
    best = problem.optimum(10**6)
    assert best.lower_bound <= best.value <= problem(x).min()
    with pytest.raises(rfc.RfcError, match="x1"):
        problem(np.array([1.5, 0.5, 0.5]))


@pytest.mark.parametrize(("height", "rugged"), [(0, False), (0.02, True)])
def test_faint_ripples_are_told_from_the_tail_of_a_smooth_series(height, rugged):
    x = design(150, 3)
    y = 9 * x[:, 0] ** 2 + np.sin(2 * x[:, 1] * x[:, 2]) - 3 + height * np.sin(999 * x.sum(axis=1))
    like = rfc.represent(x, y, variables=3)
    assert like.unexplained.share < 1e-3
    assert bool(like.unexplained.fields) == rugged


def test_the_cube_of_a_lognormal_has_its_half_and_instances_state_what_they_hold():
    first, variance = stats.lognorm(0.5), np.exp(4.5) - np.exp(2.25)
    u = design(200, 2)
    x = np.c_[first.ppf(u[:, 0]), u[:, 1]]
    like = rfc.represent(
        x, x[:, 0] ** 3 + np.sqrt(12 * variance) * x[:, 1], variables=[first, (0, 1)]
    )
    assert like.indices.first == pytest.approx([0.5, 0.5], abs=1e-6)
    for problem in map(like.instance, range(3)):
        # A bounded instance lacks the far tail, and with it a part of the cube's variance.
        assert problem.indices["x2"] * problem.variance == pytest.approx(variance, rel=0.01)
        assert problem.indices.first == pytest.approx([0.5, 0.5], abs=0.1)
        assert problem(fresh(problem)).var() == pytest.approx(problem.variance, rel=0.01)


@pytest.mark.parametrize("deviation", [0, 0.003])
def test_twins_show_noise_that_is_faint_beside_the_error_of_the_fit(deviation):
    x = rfc.sample(4, 120).to_numpy()
    noise = np.random.default_rng(0).normal(0, deviation, len(x))
    y = np.abs(x - 0.4).max(axis=1) + noise - 1
    like = rfc.represent(x, y, variables=4)
    assert like.unexplained.share * y.var() > 20 * 0.003**2
    close = np.random.default_rng(1).random((500, 4)) * 0.99
    problem = like.instance(1)
    second_differences = problem(close) - 2 * problem(close + 0.002) + problem(close + 0.004)
    assert second_differences.std() / 6**0.5 == pytest.approx(deviation, rel=0.75, abs=3e-4)
