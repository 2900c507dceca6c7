"""How often the 95% intervals of `analyze` hold the exact index."""

import numpy as np
import pytest

import rfcdesign as rfc
from tests.sensitivity.coverage_cases import least_coverage

SHARES = {"x1": 0.3, "x2": 0.2, "x3": 0.1, ("x1", "x3"): 0.25, ("x1", "x2", "x3"): 0.15}


def smooth(n):
    """Ishigami's function, from its closed form; further variables are inert."""

    def ishigami(x):
        return np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2

    parts = {(0,): (1 + 0.02 * np.pi**4) ** 2 / 2, (1,): 49 / 8, (0, 2): 0.08 * np.pi**8 / 225}
    shares = {axes: part / sum(parts.values()) for axes, part in parts.items()}
    return ishigami, [(-np.pi, np.pi)] * n, rfc.Indices([f"x{i + 1}" for i in range(n)], shares)


def rough(n):
    problem = rfc.design(SHARES, variables=n, fields=rfc.FieldOptions(resolution=12))
    return problem, None, problem.indices


def coverage(case, n, budget, precision, seeds):
    """Per index of the three active variables, and for the unexplained share if there is one."""
    function, variables, exact = case(n)
    hits = []
    for seed in range(seeds):
        report = rfc.analyze(function, variables, budget=budget, precision=precision, seed=seed)
        indices = report.indices
        subsets = [(0,), (1,), (2,), *(axes for axes in exact.shares if len(axes) > 1)]
        missed = (np.nan, np.nan)
        pairs = [(indices.intervals.get(axes, missed), exact.share(axes)) for axes in subsets]
        pairs += zip(indices.total_interval[:3], exact.total[:3], strict=True)
        if not indices.complete:
            pairs.append((indices.remainder_interval, 1 - sum(map(exact.share, indices.shares))))
        hits.append([low - 1e-12 <= value <= high + 1e-12 for (low, high), value in pairs])
    return np.mean(hits, axis=0)


ROUTES = pytest.mark.parametrize(
    ("n", "budget", "precision"),
    [(3, 5_000, 0), (8, 20_000, 0), (3, 1_000_000, 0.01)],
    ids=["all mixes", "search and contrasts", "early stop"],
)


@ROUTES
def test_intervals_cover_on_a_few_seeds(n, budget, precision):
    assert coverage(smooth, n, budget, precision, seeds=6).min() >= least_coverage(6)


@pytest.mark.parametrize(("n", "budget"), [(3, 5_000), (8, 20_000)])
def test_a_rough_function_gets_its_interactions_on_a_small_budget(n, budget):
    problem, _, exact = rough(n)
    indices = rfc.analyze(problem, budget=budget).indices
    for axes in (0, 2), (0, 1, 2):
        low, high = indices.intervals[axes]
        assert low <= exact.share(axes) <= high < low + 0.4


@pytest.mark.slow
@pytest.mark.parametrize("case", [smooth, rough])
@ROUTES
def test_intervals_cover_the_exact_indices(case, n, budget, precision):
    covered = coverage(case, n, budget, precision, seeds=200)
    print(f"{case.__name__}: mean {covered.mean():.3f}, least {covered.min():.3f}", covered)
    assert covered.min() >= 0.9
