"""The test of dependence: what it accepts, what it refuses, and what it then suggests."""

import itertools

import numpy as np
import pandas as pd
import pytest
from SALib.sample import sobol
from scipy import sparse
from scipy.stats import norm, qmc, spearmanr

import rfcdesign as rfc
from rfcdesign.sensitivity.runs.dependence import DependenceTest
from tests.building import prepare_runs

pytestmark = pytest.mark.filterwarnings("ignore:The balance properties")

ENGINES = (qmc.Sobol, qmc.Halton, qmc.LatinHypercube)


def is_dependent(x):
    return DependenceTest(x).links().any()


def correlated(runs, inputs, correlation, seed=0):
    """Normal runs whose first two inputs are correlated."""
    x = np.random.default_rng(seed).normal(size=(runs, inputs))
    x[:, 1] = correlation * x[:, 0] + np.sqrt(1 - correlation**2) * x[:, 1]
    return x


@pytest.mark.parametrize("quantiles", [np.asarray, norm.ppf], ids=["uniform", "normal"])
def test_standard_designs_are_accepted(quantiles):
    rng = np.random.default_rng(2027)
    refused = 0
    for seed in range(300):
        inputs, runs_per_input = int(rng.integers(2, 51)), int(rng.integers(10, 51))
        engine = ENGINES[seed % 3](inputs, rng=seed)
        refused += is_dependent(quantiles(engine.random(inputs * runs_per_input)))
    assert refused <= 3


@pytest.mark.parametrize(
    "x",
    [
        qmc.Sobol(20, rng=0).random(256),
        qmc.LatinHypercube(3, seed=3).random(100),
        qmc.Sobol(40, scramble=False).random(512),
        np.array(list(itertools.product(range(2), range(3), range(7))), float),
    ],
)
def test_a_design_with_a_chance_pattern_is_accepted(x):
    assert not prepare_runs(x, x[:, 0] + np.pi * x[:, 1]).dependent


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("inputs", "runs"), [(2, 20), (5, 50), (20, 200)])
def test_a_design_with_a_few_close_pairs_is_accepted(engine, inputs, runs):
    for seed in range(10):
        x = engine(inputs, rng=seed).random(runs)
        twins = x[: runs // 10] + np.random.default_rng(seed).normal(0, 1e-4, (runs // 10, inputs))
        x = np.vstack([x, twins])
        assert len(prepare_runs(x, x.sum(axis=1)).y) == len(x)


@pytest.mark.parametrize(
    ("inputs", "base_rows"), [(10, 8), (20, 16), (30, 32), (30, 64), (50, 64), (6, 128)]
)
def test_saltelli_designs_are_accepted_however_short(inputs, base_rows):
    names = [f"x{axis}" for axis in range(inputs)]
    for seed in range(3):
        problem = {"num_vars": inputs, "names": names, "bounds": [[0, 1]] * inputs}
        x = sobol.sample(problem, base_rows, calc_second_order=False, seed=seed)
        assert not prepare_runs(x, x.sum(axis=1)).dependent


def test_small_tables_long_tails_and_rare_levels_are_accepted():
    rng = np.random.default_rng(0)
    assert sum(map(is_dependent, rng.random((300, 15, 4)))) <= 2
    assert sum(map(is_dependent, rng.standard_cauchy((100, 200, 10)))) <= 1
    assert sum(map(is_dependent, 1.0 * (rng.random((20, 2000, 50)) < 0.01))) <= 1


@pytest.mark.parametrize(
    ("runs", "inputs", "correlation"), [(2000, 3, 0.25), (20_000, 10, -0.06), (30, 3, 0.85)]
)
def test_a_clear_correlation_is_found_however_weak(runs, inputs, correlation):
    x = correlated(runs, inputs, correlation)
    with pytest.raises(rfc.RfcError, match=r"others: x2 \(on x1\);"):
        prepare_runs(x, x.sum(axis=1))


def test_a_significant_correlation_is_never_ignored():
    significant = 0
    for seed in range(60):
        x = correlated(200, 3, 0.1 + seed / 200, seed)
        if spearmanr(x[:, 0], x[:, 1]).pvalue < 0.0005:
            significant += 1
            notes = " ".join(prepare_runs(x, x.sum(axis=1), allow_dependent=True).notes)
            assert "x2 (on x1)" in notes or "by chance: x1 and x2" in notes
    assert significant > 20


def test_a_verdict_rests_on_correlated_inputs_only_in_a_standard_design():
    def verdict(x, variables):
        shares = dict.fromkeys(["x1", "x2", "x3"], 1 / 3)
        options = {"variables": variables, "target": shares, "tolerance": 0.2}
        report = rfc.analyze_runs(x, x.sum(axis=1), **options)
        assert "more than is usual by chance" in " ".join(report.notes)
        return report.verdict

    assert verdict(correlated(200, 3, 0.32), [norm()] * 3) == "inconclusive"
    hypercube = qmc.LatinHypercube(3, seed=3).random(100)
    assert verdict(hypercube, [(0, 1)] * 3) == "pass"
    assert verdict(hypercube, None) == "inconclusive"


def test_the_links_give_the_blocks_of_inputs():
    rng = np.random.default_rng(0)
    u = rng.uniform(-1, 1, (300, 4))
    fractions = rng.dirichlet(np.ones(10), 300)
    x = np.c_[u[:, 0], u[:, 0] ** 2, np.sort(u[:, 1:3]), u[:, 3], fractions]
    blocks = sparse.csgraph.connected_components(DependenceTest(x).links())[1]
    assert blocks.tolist() == [0, 0, 1, 1, 2, *[3] * 10]


@pytest.mark.parametrize("decimals", [1, 2, 15])
def test_a_disc_a_product_and_a_sum_of_squares_are_dependent(decimals):
    u = np.random.default_rng(0).uniform(-1, 1, (800, 6)).round(decimals)
    assert not is_dependent(u)
    assert is_dependent(u[np.hypot(u[:, 0], u[:, 1]) < 1])
    assert is_dependent(np.c_[u, u[:, 0] * u[:, 1]])
    assert is_dependent(np.c_[u, (u**2).sum(axis=1)])


def test_the_patterns_of_sobol_points_are_no_dependence_under_stated_distributions():
    x = norm.ppf(qmc.Sobol(20, rng=1).random(512))
    assert not prepare_runs(x, x.sum(axis=1), variables=[norm()] * 20).dependent


def test_a_property_of_a_category_is_dependent_whatever_the_order_of_the_names():
    rng = np.random.default_rng(0)
    alloy = rng.integers(0, 6, 120)
    density = np.array([2, 8, 3, 9, 1, 7])[alloy] + rng.random(120)
    frame = pd.DataFrame({"alloy": np.array([*"abcdef"])[alloy], "density": density})
    with pytest.raises(rfc.RfcError, match=r"density \(on alloy\)"):
        prepare_runs(frame, density)


def test_a_hole_that_failed_runs_leave_is_no_dependence():
    x = np.random.default_rng(0).random((400, 2))
    assert not prepare_runs(x, np.where(x[:, 0] > x[:, 1], np.nan, x.sum(axis=1))).dependent


def test_the_suggested_columns_are_independent():
    x = np.c_[np.ones(200), np.random.default_rng(0).dirichlet(np.ones(10), 200)]
    with pytest.raises(rfc.RfcError) as refusal:
        prepare_runs(x, x[:, 1])
    names = str(refusal.value).partition("such as only ")[2].partition(", or")[0].split(", ")
    columns = [int(name[1:]) - 1 for name in names]
    assert len(columns) >= 4
    assert not prepare_runs(x[:, columns], x[:, 1]).dependent
