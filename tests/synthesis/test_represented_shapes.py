"""What an instance of one output keeps: valleys, long tails, a floor at 0, and discrete inputs."""

import pickle
import re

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
    assert np.abs(np.log(np.array(conditions) / 1e4)).max() < np.log(2)
    assert min(np.abs(a - b).max() for k, a in enumerate(places) for b in places[:k]) > 0.005
    assert np.ptp(places, axis=0).max() > 0.15
    for problem in problems:
        assert problem.indices.total == pytest.approx(like.indices.total, abs=0.03)
        # Every run is positive, but the exact fit shows that the output is not, so none is raised.
        assert (problem.mean, problem.variance) == pytest.approx((like.mean, like.variance))
    assert rfc.verify(problems[0]).verdict == "pass"


def test_a_valley_with_uneven_walls_is_fitted_as_a_funnel():
    x = design(100, 3)
    y = (valley(x) + 5) * (1 + 0.1 * np.sin(90 * x.sum(axis=1))) - 5
    like = rfc.represent(x, y, variables=3)
    assert "A funnel was fitted" in like.fit_note
    assert not like.unexplained.fields
    points = design(2000, 3, 1)
    low = points[np.argsort(valley(points))[:200]]
    assert stats.spearmanr(like.fit.predict(low), valley(low)).statistic > 0.98


def test_a_bump_is_fitted_as_a_smooth_field():
    def bumps(x):
        return (
            sum(np.exp(-((x - c) ** 2).sum(axis=1) / 0.05) for c in ([0.3, 0.3], [0.7, 0.6]))
            + x[:, 0]
            - 1
        )

    x, points = design(70, 2), design(2000, 2, 1)
    like = rfc.represent(x, bumps(x), variables=2)
    assert "A smooth field was fitted" in like.fit_note
    sparse = rfc.analyze_runs(x, bumps(x), variables=2).fit
    errors = [np.std(fit.predict(points) - bumps(points)) for fit in (like.fit, sparse)]
    assert errors[0] < errors[1] / 2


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
    assert "logarithm" in like.fit_note
    assert y.min() > 0
    assert (y.mean(), y.var()) == pytest.approx((problem.mean, like.variance), rel=0.01)
    assert problem.indices.exact == (kind == "power law")
    assert rfc.verify(problem).verdict == "pass"
    if kind == "power law":
        rates = np.array([3, 2, 1])
        relative = (
            rates / 2 / np.tanh(rates / 2) - 1
        )  # each factor's variance over its squared mean
        assert like.target.indices.first == pytest.approx(relative / (np.prod(1 + relative) - 1))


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


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.sum(axis=1),
        lambda x: np.abs(x[:, 0] - x[:, 1]),
        lambda x: np.maximum(x.sum(axis=1) - 0.8, 0),
        lambda x: x[:, 0] * (1 + 0.4 * np.sin(200 * x[:, 1])),
    ],
    ids=["plane", "kink", "hinge", "rough"],
)
def test_an_output_bounded_by_zero_stays_so(function):
    x = design(60, 2)
    like = rfc.represent(x, function(x), variables=2, failed=[])
    grid = np.dstack(np.meshgrid(*[np.linspace(0, 1, 150)] * 2)).reshape(-1, 2)
    assert min(like.instance(k)(grid).min() for k in range(3)) > -1e-9


@pytest.mark.parametrize(
    ("side", "place"),
    [
        (lambda x: x[:, 1] > 0.6, r"near x2 = 0\.(59|60)"),
        (lambda x: x[:, 0] + x[:, 1] > 1.1, "several inputs"),
    ],
)
def test_a_jump_is_called_a_jump(side, place):
    x = design(150, 3)
    like = rfc.represent(x, x[:, 0] - x[:, 2] ** 2 + 2 * side(x), variables=3)
    assert like.too_few is None
    assert "jumps by about 2 " in like.warnings[0]
    assert re.search(place, like.warnings[0])
    assert like.trust.level == "low"


@pytest.mark.parametrize("rest", ["kink", "noise", "ripples"])
def test_what_is_no_jump_is_not_called_one(rest):
    x = design(100, 3)
    y = {
        "kink": 4 * np.abs(x[:, 0] - x[:, 1]),
        "noise": np.random.default_rng(0).normal(size=100),
        "ripples": np.sin(300 * x[:, 0]),
    }[rest] - x[:, 2]
    assert not any("jump" in sentence for sentence in rfc.represent(x, y, variables=3).warnings)


@pytest.mark.parametrize(("height", "rugged"), [(0, False), (0.02, True)])
def test_faint_ripples_are_told_from_the_tail_of_a_smooth_series(height, rugged):
    x = design(150, 3)
    y = 9 * x[:, 0] ** 2 + np.sin(2 * x[:, 1] * x[:, 2]) - 3 + height * np.sin(999 * x.sum(axis=1))
    like = rfc.represent(x, y, variables=3)
    assert like.unexplained.share < 1e-3
    assert bool(like.unexplained.fields) == rugged


def test_the_cube_of_a_lognormal_keeps_its_half():
    first, variance = stats.lognorm(0.5), np.exp(4.5) - np.exp(2.25)
    u = design(200, 2)
    x = np.c_[first.ppf(u[:, 0]), u[:, 1]]
    like = rfc.represent(
        x, x[:, 0] ** 3 + np.sqrt(12 * variance) * x[:, 1], variables=[first, (0, 1)]
    )
    assert like.indices.first == pytest.approx([0.5, 0.5], abs=1e-6)
    for problem in map(like.instance, range(3)):
        assert problem.indices.first == pytest.approx([0.5, 0.5], abs=0.01)
        assert problem.variance == pytest.approx(2 * variance)
        assert problem(fresh(problem)).var() == pytest.approx(2 * variance, rel=0.01)
