import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import kstest, qmc

import rfcdesign as rfc
from tests.rivals import MARGINALS, check_claims
from tests.twins import assert_moments_confirmed, quadrature_anova

TREND = {"x1": 0.4, "x2": 0.4, "x1,x2": 0.2}


def trend_of(problem):
    weights = tuple(w * (term.kind != "basin") for w, term in problem.definition.terms)
    return rfc.Problem(replace(problem.definition, weights=weights, optimum=None))


@pytest.mark.parametrize("basins", ["one", "per_group"])
@pytest.mark.parametrize(
    "options",
    [{}, {"resolution": 3, "pure": True, "exponent": 3}, {"exponent": 0, "layers": (2, 4)}],
)
def test_nothing_beats_the_stored_optimum(options, basins):
    problem = rfc.deceptive(
        {"x1": 0.3, "x1,x2": 0.3, "x3": 0.4},
        width=0.2,
        depth=0.01,
        basins=basins,
        fields=rfc.FieldOptions(**options),
        variables=MARGINALS[1:5],
        mean=5,
        variance=9,
    )
    assert check_claims(problem, starts=1).certified
    assert problem.indices.total[3] == 0


@pytest.mark.parametrize(("width", "depth"), [(0.25, 0.5), (0.02, 3)])
def test_the_basin_has_its_width_and_depth(width, depth):
    problem = rfc.deceptive(TREND, width=width, depth=depth, seed=2)
    trend, optimum = trend_of(problem), problem.optimum()
    grid = np.stack(np.meshgrid(*[(np.arange(200) + 0.5) / 200] * 2), axis=-1).reshape(-1, 2)
    deviation = quadrature_anova(trend)[1] ** 0.5
    assert (trend.optimum().value - optimum.value) / deviation == pytest.approx(depth, rel=1e-4)
    assert trend(optimum.x.copy()) >= np.quantile(trend(grid), 0.25)
    line = np.column_stack([(np.arange(1000) + 0.5) / 1000, np.full(1000, optimum.x[1])])
    inside = np.abs(line[:, 0] - optimum.x[0]) < width / 2
    assert ((problem(line) != trend(line)) == inside).all()


@pytest.mark.parametrize("basins", ["one", "per_group"])
def test_quadrature_confirms_the_indices_of_the_whole(basins):
    problem = rfc.deceptive(
        {"x1": 0.3, "x1,x2": 0.3, "x3": 0.4}, width=0.25, depth=3, basins=basins
    )
    assert problem.target is None
    assert_moments_confirmed(problem, nodes=26)


def test_a_basin_in_too_many_variables_to_list_has_the_variance_that_sampling_finds():
    problem = rfc.deceptive(rfc.Target.power_law(9, 0), width=0.5, depth=1000)
    low, high = (problem.optimum().x + np.array([[-0.25], [0.25]])).clip(0, 1)
    x = qmc.scale(qmc.Sobol(9, rng=0).random(2**19), low, high)
    trend = trend_of(problem)
    extra = np.prod(high - low) * np.mean(problem(x) ** 2 - trend(x) ** 2)
    whole = qmc.Sobol(9, rng=1).random(2**16)
    assert np.mean(trend(whole) ** 2) + extra == pytest.approx(problem.variance, rel=0.01)
    assert problem.indices.by_order.sum() == pytest.approx(1)


def test_the_trend_does_not_tell_where_the_basin_is():
    """Its place among the trend's values is uniform on the higher half."""
    line, ranks = np.linspace(0, 1, 2000)[:, None], []
    for seed in range(60):
        problem = rfc.deceptive({"x1": 1}, seed=seed)
        trend = trend_of(problem)
        ranks.append(np.mean(trend(line) < trend(problem.optimum().x.copy())))
    assert kstest(ranks, "uniform", (0.5, 0.5)).pvalue > 1e-3


def test_local_search_is_misled_and_more_so_by_a_narrower_basin():
    rng, rates, runs = np.random.default_rng(0), [], 300
    for width in (1 / 2, 1 / 4, 1 / 20):
        problems, hits = [rfc.deceptive(TREND, width=width, seed=seed) for seed in range(10)], 0
        for problem, start in zip(problems * (runs // 10), rng.random((runs, 2)), strict=True):
            end = minimize(problem, start, jac=problem.gradient, bounds=problem.bounds)
            hits += end.fun < problem.optimum().value + 1e-3
        rates.append(hits / runs)
    assert rates[0] < 0.5
    for wider, narrower in pairwise(rates):
        assert wider - narrower > 2 * math.sqrt((wider + narrower) / runs)


def test_it_survives_saving(tmp_path):
    problem = rfc.deceptive(rfc.Target.chain(30))
    problem.save(tmp_path / "p.json")
    loaded = rfc.load(tmp_path / "p.json")
    assert loaded.optimum().certified
    assert loaded(loaded.optimum().x.copy()) == problem.optimum().value


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"width": 0}, "width is 0"),
        ({"width": 0.7}, "width is 0.7"),
        ({"depth": -1}, "depth is -1"),
        ({"basins": "per group"}, "did you mean 'per_group'"),
    ],
)
def test_bad_arguments_are_refused(arguments, cause):
    with pytest.raises(rfc.RfcError, match=cause):
        rfc.deceptive(TREND, **arguments)


def test_a_basin_in_many_variables_has_no_copy():
    problem = rfc.deceptive(rfc.Target.power_law(80, 0), width=0.5, basins="one")
    moved = np.random.default_rng(0).random((2000, 80)) < np.geomspace(0.01, 1, 2000)[:, None]
    centre = problem.optimum().x
    x = np.where(moved[moved.any(axis=1)], (centre + 0.5) % 1, centre)
    assert (problem(x) == trend_of(problem)(x)).all()


def test_a_negligible_group_is_not_lower_elsewhere():
    """Its whole range lies within the gap of the trend's certificate, which then says nothing."""
    problem = rfc.deceptive({"x1": 1, "x2": 1e-21}, basins="per_group", depth=0.01)
    optimum = problem.optimum()
    line = np.column_stack([np.full(1000, optimum.x[0]), np.linspace(0, 1, 1000)])
    assert optimum.certified
    assert problem(line).min() >= optimum.value


def test_a_trend_that_never_falls_to_zero_has_its_depth():
    fields = rfc.FieldOptions(layers=(2, 3), values=[-1, -0.9], exponent=0.5)
    problem = rfc.deceptive({"x1": 1}, fields=fields, width=1 / 3, depth=0.1)
    trend, optimum = trend_of(problem), check_claims(problem, starts=1)
    deviation = trend((np.arange(10_000)[:, None] + 0.5) / 10_000).std()
    assert optimum.certified
    assert (trend.optimum().value - optimum.value) / deviation == pytest.approx(0.1, rel=1e-3)


def test_a_trend_can_be_normalized():
    problem = rfc.deceptive({"x1": 2, "x2": 2, "x1,x2": 1}, normalize=True)
    assert problem.optimum().value == pytest.approx(rfc.deceptive(TREND).optimum().value)


def test_a_basin_of_too_many_cells_is_refused():
    with pytest.raises(rfc.RfcError, match="give a larger width"):
        rfc.deceptive(rfc.Target.power_law(7000, 0), width=1e-4)


def test_a_basin_in_hundreds_of_variables_is_certified():
    trap = rfc.suite(300).problem("wide-basin")
    assert trap.optimum().certified
