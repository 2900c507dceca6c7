"""Coverage where few rows matter."""

import re

import numpy as np
import pytest
from scipy import stats

import rfcdesign as rfc


def of_product(ratios):
    """First-order and total indices of a product, from each factor's variance over squared mean."""
    whole = np.prod(1 + ratios)
    return np.r_[ratios, ratios / (1 + ratios) * whole] / (whole - 1)


def corner(x):
    return (x < 0.1).all(axis=1)


SLOPES = np.array([1.5, 1, 0.5])
CASES = {
    "rare event": (corner, 3, of_product(np.full(3, 9.0)), 50_000),
    "log-normal": (
        lambda x: np.exp(x @ SLOPES),
        [stats.norm()] * 3,
        of_product(np.expm1(SLOPES**2)),
        50_000,
    ),
    "Sobol' G": (lambda x: abs(4 * x - 2).prod(axis=1), 20, of_product(np.full(20, 1 / 3)), 20_000),
    "least budget": (lambda x: x.prod(axis=1), 3, of_product(np.full(3, 1 / 3)), 136),
}


@pytest.mark.parametrize("seeds", [2, pytest.param(100, marks=pytest.mark.slow)])
@pytest.mark.parametrize("case", CASES)
def test_intervals_cover_where_few_rows_matter(case, seeds):
    function, variables, exact, budget = CASES[case]
    hits = []
    for seed in range(seeds):
        found = rfc.analyze(function, variables, budget=budget, seed=seed, interactions=False)
        low, high = np.vstack([found.indices.first_interval, found.indices.total_interval]).T
        hits.append((low <= exact) & (exact <= high))
    print(f"{case}: mean {np.mean(hits):.3f}, least {np.mean(hits, axis=0).min():.3f}")
    assert np.mean(hits) >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize(("n", "budget"), [(8, 500_000), (7, 300_000)])
def test_intervals_cover_just_past_the_widening_for_unseen_values(n, budget):
    exact, hits = of_product(np.full(n, 1 / 3)), []
    for seed in range(40):
        function = CASES["Sobol' G"][0]
        found = rfc.analyze(function, n, budget=budget, seed=seed, interactions=False).indices
        low, high = np.vstack([found.first_interval, found.total_interval]).T
        hits.append((low <= exact) & (exact <= high))
    print(f"{n} variables: mean {np.mean(hits):.3f}, least {np.mean(hits, axis=0).min():.3f}")
    assert np.mean(hits) >= 0.95


def test_an_infinite_variance_is_not_passed_off_as_known():
    report = rfc.analyze(lambda x: (1 / x).sum(axis=1), 2, budget=100_000)
    assert "may be infinite" in report.notes[0]
    assert str(report).startswith("Too uncertain")


def test_enough_rows_bring_tight_intervals_back():
    report = rfc.analyze(lambda x: (x < 0.3).all(axis=1), 3, precision=0.01)
    assert report.indices.uncertainty <= 0.01
    assert not report.notes


def test_a_small_sample_of_an_ordinary_function_keeps_small_indices_sharp():
    found = rfc.analyze(lambda x: x[:, 0] + 0.01 * x[:, 1], 8, budget=2500).indices
    low, high = found.total_interval[1]
    assert 0 < low < 1e-4 / 1.0001 < high < 3e-4
    assert not found.total_interval[2:].any()


def rare_region(share):
    """x1 + x2, and a corner with probability 9e-6 that holds `share` of the variance."""
    height = (share / (1 - share) / 6 / 9e-6) ** 0.5
    return lambda x: x[:, 0] + x[:, 1] + height * ((x[:, 2] < 0.003) & (x[:, 3] < 0.003))


@pytest.mark.parametrize("seed", [0, *(pytest.param(s, marks=pytest.mark.slow) for s in (1, 2, 3))])
@pytest.mark.parametrize("share", [0.5, pytest.param(0.03, marks=pytest.mark.slow)])
def test_a_rare_region_is_not_overlooked(share, seed):
    report = rfc.analyze(rare_region(share), 4, seed=seed, budget=4e6)
    low, high = report.indices.interval("x1")
    assert low <= (1 - share) / 2 <= high
    claim = {"x1": 0.5, "x2": 0.5}
    verdict = rfc.analyze(rare_region(share), 4, target=claim, seed=seed, budget=5e6).verdict
    assert verdict != "pass"


@pytest.mark.parametrize(
    ("options", "least", "most"),
    [
        ({}, 2e-6, 3e-6),
        ({"target": {"x1": 0.5, "x2": 0.5}}, 1e-6, 2e-6),
        ({"budget": 999, "method": "sampling"}, 1e-3, 1),
    ],
)
def test_a_report_says_how_small_a_region_it_could_have_missed(options, least, most):
    report = rfc.analyze(lambda x: x.sum(axis=1), 2, **options)
    stated = re.search(r"probability below about (\S+)", report.unchecked[-1])[1]
    assert least <= float(stated) <= most
