"""Designs under a copula, against truths that use nothing but the problem's values."""

import json
import math
import pickle
import re
from itertools import combinations

import chaospy as cp
import numpy as np
import pytest
from scipy import linalg, stats

import rfcdesign as rfc

TARGET = {"x1": 0.4, "x2": 0.25, "x1,x3": 0.35}
MIXED = {"x1": 0.2, "x2": 0.15, "x3": 0.1, "x1,x2": 0.15, "x2,x4": 0.2, "x1,x3,x4": 0.2}
R = np.array([[1, 0.6, -0.3, 0], [0.6, 1, 0.2, 0], [-0.3, 0.2, 1, 0], [0, 0, 0, 1]])


def at_scores(problem, z):
    x = problem.variables.from_unit(stats.norm.cdf(z.reshape(-1, z.shape[-1])))
    return problem(x).reshape(z.shape[:-1])


def subsets(n):
    return [u for order in range(n + 1) for u in combinations(range(n), order)]


def shapley_values(worth, n):
    return np.stack(
        [
            sum(
                (worth[tuple(sorted((*u, i)))] - worth[u]) / (n * math.comb(n - 1, len(u)))
                for u in subsets(n)
                if i not in u
            )
            for i in range(n)
        ],
        axis=-1,
    )


def quadrature(problem, kept, nodes=26):
    """Gauss and Hermite's rule for the scores that are kept, and for the others given those."""
    n = problem.dimension
    order = [*kept, *(i for i in range(n) if i not in kept)]
    root = np.linalg.cholesky(problem.copula[np.ix_(order, order)])[np.argsort(order)]
    points, weights = np.polynomial.hermite_e.hermegauss(nodes)
    grid = np.stack(np.meshgrid(*[points] * n, indexing="ij"), axis=-1)
    return grid, root, weights / weights.sum()


def averaged(values, weights, axes):
    for _ in range(axes):
        values = values @ weights
    return values


@pytest.fixture(scope="module")
def problem():
    variables = [stats.lognorm(0.5), (2, 5), stats.norm(3, 2), (0, 1)]
    return rfc.design(MIXED, variables=variables, copula=R, mean=4, variance=9)


def test_all_indices_and_moments_are_those_of_quadrature():
    correlations = {"x1,x2": 0.6, "x1,x3": -0.3}
    target = {"x1": 0.25, "x2": 0.25, "x1,x2": 0.1, "x2,x3": 0.2, "x1,x2,x3": 0.2}
    problem = rfc.design(target, copula=correlations, mean=4, variance=9)
    worth = {}
    for u in subsets(3):
        grid, root, weights = quadrature(problem, u, nodes=70)
        means = averaged(at_scores(problem, grid @ root.T) - 4, weights, 3 - len(u))
        worth[u] = averaged(means**2, weights, len(u)) / 9
    indices = problem.indices
    assert (worth[()], worth[0, 1, 2]) == pytest.approx((0, 1), abs=1e-9)
    assert shapley_values(worth, 3) == pytest.approx(rfc.Target(target).indices.shapley, abs=1e-9)
    assert shapley_values(worth, 3) == pytest.approx(indices.shapley, abs=1e-9)
    assert [worth[0,], worth[1,], worth[2,]] == pytest.approx(indices.first, abs=1e-9)
    assert [worth[1, 2], worth[0, 2], worth[0, 1]] == pytest.approx(1 - indices.total, abs=1e-9)
    assert indices.exact
    assert math.isnan(indices["x1,x2"])


def test_attributions_are_the_shapley_values_of_conditional_means(problem):
    z = np.array([0.3, -1.1, 0.8, 1.6])
    worth = {(): problem.mean}
    for u in subsets(4)[1:]:
        grid, root, weights = quadrature(problem, u)
        grid = grid[(0,) * len(u)].copy()
        grid[..., : len(u)] = np.linalg.solve(root[list(u), : len(u)], z[list(u)])
        worth[u] = averaged(at_scores(problem, grid @ root.T), weights, 4 - len(u))
    x = problem.variables.from_unit(stats.norm.cdf(z[None]))[0]
    assert problem.attributions(x) == pytest.approx(shapley_values(worth, 4), abs=1e-8)


def test_samples_follow_the_copula(problem):
    x, y = problem.sample(100_000)
    assert np.array_equal(problem.copula, R)
    assert np.abs(stats.spearmanr(x).statistic - 6 / np.pi * np.arcsin(R / 2)).max() < 0.012
    assert (y.mean(), y.std()) == pytest.approx((4, 3), abs=0.04)
    assert problem.attributions(x[:2000]).sum(axis=1) == pytest.approx(y[:2000] - 4, abs=1e-10)


def random_correlations(rng, n):
    """From nearly independent to nearly singular."""
    factors = rng.normal(size=(n, n + rng.integers(1, 3 * n)))
    covariance = factors @ factors.T
    return covariance / np.sqrt(np.outer(covariance.diagonal(), covariance.diagonal()))


def random_case(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(2, 13))
    names = [f"x{i + 1}" for i in range(n)]
    chosen = {(name,) for name in names}
    for _ in range(rng.integers(0, 2 * n)):
        chosen.add(tuple(sorted(rng.choice(names, rng.integers(2, min(n, 5) + 1), False).tolist())))
    shares = dict(zip(sorted(chosen), rng.dirichlet(np.ones(len(chosen))), strict=True))
    return rfc.Target(shares, names=names), random_correlations(rng, n)


def sampled_effects(problem, size, seed):
    """Shapley effects and their standard errors, from random orders and conditional sampling."""
    rng, n = np.random.default_rng(seed), problem.dimension
    orders = rng.permuted(np.tile(np.arange(n), (size, 1)), axis=1)
    roots = np.linalg.cholesky(problem.copula[orders[:, :, None], orders[:, None, :]])
    first, second = rng.standard_normal((2, size, n))
    values = []
    for kept in range(n + 1):
        z = np.einsum("sij,sj->si", roots, np.hstack([first[:, :kept], second[:, kept:]]))
        values.append(at_scores(problem, np.take_along_axis(z, orders.argsort(), 1)))
    gains = np.diff(values, axis=0).T * (values[-1] - problem.mean)[:, None] / problem.variance
    gains = np.take_along_axis(gains, orders.argsort(), 1)
    return gains.mean(axis=0), gains.std(axis=0) / math.sqrt(size)


@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 100))]
)
def test_a_random_target_is_met_or_the_nearest_is_offered(seed):
    target, matrix = random_case(seed)
    tolerance = 1e-9
    try:
        problem = rfc.design(target, copula=matrix, seed=seed)
    except rfc.UnreachableTarget as refusal:
        tolerance = float(re.search("tolerance=(.*)", str(refusal))[1])
        problem = rfc.design(target, copula=matrix, seed=seed, tolerance=tolerance)
    assert np.abs(problem.indices.shapley - target.indices.shapley).max() <= tolerance
    effects, errors = sampled_effects(problem, 20_000, seed)
    assert (np.abs(effects - problem.indices.shapley) < 4.5 * errors).all()
    independent = rfc.design(target, copula=np.eye(len(matrix)), seed=seed)
    assert np.array_equal(problem.interactions, independent.interactions)
    assert dict(independent.indices.items()) == pytest.approx(dict(target.items()), abs=1e-12)


def test_the_identity_gives_true_shares_and_a_weak_copula_changes_little():
    independent = rfc.design(MIXED, copula=np.eye(4))
    assert rfc.verify(independent).verdict == "pass"
    x, y = independent.sample(500)
    assert sum(independent.term(u)(x) for u in MIXED) == pytest.approx(y, abs=1e-12)
    weak = rfc.design(MIXED, copula=np.eye(4) + 1e-4 * (R - np.eye(4)))
    assert np.abs(weak(x) - y).max() < 1e-3
    assert np.abs(weak.attributions(x) - independent.attributions(x)).max() < 1e-3


def test_a_long_chain_of_interactions_may_run_through_many_blocks():
    target = rfc.Target.chain(60)
    problem = rfc.design(target, copula=linalg.block_diag(*[R] * 15))
    assert problem.indices.shapley == pytest.approx(target.indices.shapley, abs=1e-9)
    x, y = problem.sample(20_000)
    products = problem.attributions(x) * y[:, None]  # whose means are the Shapley effects
    errors = products.std(axis=0) / math.sqrt(len(y))
    assert (np.abs(products.mean(axis=0) - target.indices.shapley) < 4.5 * errors).all()


@pytest.mark.slow
@pytest.mark.parametrize("within", ["chain", "pairs", "whole"])
def test_200_inputs_in_blocks_of_10(within):
    rng, target = np.random.default_rng(0), rfc.Target.groups(200, 10, within=within, skew=0.5)
    matrix = linalg.block_diag(*(random_correlations(rng, 10) for _ in range(20)))
    effects = rfc.design(target, copula=matrix).indices.shapley
    assert effects == pytest.approx(target.indices.shapley, abs=1e-9)


def test_an_unreachable_target_is_refused_with_what_can_be_had():
    arguments = {"copula": {"x1,x2": 0.99}, "target": {"x1": 0.99, "x2": 0.01}}
    with pytest.raises(rfc.UnreachableTarget, match="nearest Shapley effects") as refusal:
        rfc.design(**arguments)
    offered = float(re.search(r"x1 (\S+) \(for 0.99\)", str(refusal.value))[1])
    tolerance = float(re.search("tolerance=(.*)", str(refusal.value))[1])
    nearest = rfc.design(**arguments, tolerance=tolerance)
    assert nearest.indices.shapley[0] == pytest.approx(offered, abs=1e-4)
    assert rfc.design(**arguments, landscape=rfc.Smooth(length=0.01)).indices.shapley[0] > 0.98


def test_a_block_out_of_reach_leaves_the_effects_of_the_others_exact():
    target = {"x1": 0.495, "x2": 0.005, "x3": 0.3, "x4": 0.2}
    problem = rfc.design(target, copula={"x1,x2": 0.99, "x3,x4": 0.3}, tolerance=0.2)
    assert problem.indices.shapley[1] > 0.01
    assert problem.indices.shapley[2:] == pytest.approx([0.3, 0.2], abs=1e-9)


def test_smooth_shapes_of_several_lengths_mix():
    landscape = {rfc.Smooth(length=0.8): 0.9, rfc.Smooth(length=0.05): 0.1}
    problem = rfc.design(MIXED, copula=R, landscape=landscape)
    effects, errors = sampled_effects(problem, 50_000, 0)
    assert (np.abs(effects - rfc.Target(MIXED).indices.shapley) < 4 * errors).all()


def test_it_is_saved_and_pickled_whole(problem, tmp_path):
    problem.save(tmp_path / "problem.json")
    assert json.loads((tmp_path / "problem.json").read_text())["version"] >= 3
    x, y = problem.sample(20)
    for copy in (rfc.load(tmp_path / "problem.json"), pickle.loads(pickle.dumps(problem))):
        assert np.array_equal(copy.sample(20)[1], y)
        assert np.array_equal(copy.attributions(x), problem.attributions(x))
        assert copy.indices.to_frame().equals(problem.indices.to_frame())


def test_the_optimum_is_a_low_value_with_a_bound(problem):
    best = problem.optimum(budget=10**8)
    assert best.lower_bound <= best.value == problem(best.x) <= problem.sample(20_000)[1].min()
    assert "copula" in best.obstacle


def test_plots_show_the_effects_and_no_shares(problem):
    bars = rfc.plots.indices(problem).containers[0]
    assert bars.get_label() == "Shapley effect"
    assert bars.datavalues == pytest.approx(sorted(problem.indices.shapley, reverse=True))
    assert rfc.plots.slice_2d(problem, points=20).get_xlabel()
    for plot in (rfc.plots.subsets, rfc.plots.orders, rfc.plots.interactions):
        with pytest.raises(rfc.RfcError, match="no shares to plot"):
            plot(problem)


@pytest.mark.parametrize(
    "copula", ['{ "x1,x2" = 0.6 }', "[[1, 0.6, 0], [0.6, 1, 0], [0, 0, 1]]"], ids=["pairs", "rows"]
)
def test_a_spec_states_a_copula(copula, tmp_path):
    text = f'copula = {copula}\nindices = {{ x1 = 0.4, x2 = 0.25, "x1,x3" = 0.35 }}'
    (tmp_path / "spec.toml").write_text(text)
    problem, x = rfc.design(**rfc.read_spec(tmp_path / "spec.toml")), [0.2, 0.7, 0.4]
    assert problem(x) == rfc.design(TARGET, copula={("x1", "x2"): 0.6})(x)


def test_chaospy_distributions_are_variables():
    stated = rfc.design(MIXED, variables=[stats.norm(1, 2)] * 4, copula=R)
    for joint in (cp.MvNormal([1] * 4, 4 * R), cp.Nataf(cp.Iid(cp.Normal(1, 2), 4), R)):
        assert rfc.design(MIXED, variables=joint).sample(9)[1] == pytest.approx(stated.sample(9)[1])


def equicorrelated(n):
    return 0.3 + 0.7 * np.eye(n)


TEETH = {"x1": (0, 1), "x2": (0, 1), "x3": {"distribution": "integer", "low": 1, "high": 5}}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"landscape": "rugged"}, "'rugged' has no closed forms"),
        ({"landscape": {"smooth": 0.5, "funnel": 0.5}}, "'funnel' has no closed forms"),
        ({"landscape": rfc.Smooth(monotone=True)}, "give only a length"),
        ({"base": lambda x: x[:, 0]}, "a base function"),
        ({"optimum": "planted"}, "no optimum can be planted"),
        ({"method": "saltelli"}, "needs independent inputs"),
        ({"variables": TEETH}, "'x3' is discrete"),
        ({"target": rfc.Target.power_law(17, 0), "copula": equicorrelated(17)}, "limit of 16"),
        (
            {"target": rfc.Target.by_order(14, [0, 0, 0, 1]), "copula": equicorrelated(14)},
            "products of waves",
        ),
        (
            {"target": {"x1,x2,x3,x4,x5": 1}, "landscape": rfc.Smooth(length=10)},
            "lost to rounding",
        ),
    ],
)
def test_what_has_no_exact_answer_is_refused(arguments, message):
    with pytest.raises(rfc.RfcError, match=message):
        rfc.design(**{"target": TARGET, "copula": {"x1,x2": 0.6}} | arguments)


def test_there_are_no_anova_terms(problem):
    with pytest.raises(rfc.RfcError, match="no ANOVA terms"):
        problem.term("x1")
