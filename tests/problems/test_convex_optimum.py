"""Convex problems are certified at any size, and others are not taken for convex."""

import numpy as np
import pytest
from scipy.optimize import lsq_linear

import rfcdesign as rfc
from tests.rivals import check_claims
from tests.twins import names


def funnels_on(target, condition, **options):
    funnel = rfc.Funnel(condition)
    fields = [share**0.5 * rfc.Field(group, landscape=funnel) for group, share in target.items()]
    return rfc.compose(fields, **options)


def least_by_squares(problem):
    """Of a convex quadratic, by bounded least squares."""
    n = problem.dimension
    slope = problem.gradient(np.zeros(n))
    root = np.linalg.cholesky(problem.gradient(np.eye(n)) - slope)
    solution = lsq_linear(root.T, -np.linalg.solve(root, slope), (0, 1), "bvls", tol=1e-15)
    return problem(solution.x.clip(0, 1))


@pytest.mark.parametrize(("condition", "imbalance"), [(100, 1), (1e6, 1), (1e6, 1e8)])
@pytest.mark.parametrize("seed", range(3))
def test_overlapping_funnels_that_conflict(condition, imbalance, seed):
    target = rfc.Target.groups(34, 10, overlap=2, within="whole", main=0, imbalance=imbalance)
    problem = funnels_on(target, condition, seed=seed)
    optimum, rival = problem.optimum(), least_by_squares(problem)
    assert optimum.certified
    assert optimum.lower_bound <= rival
    assert optimum.value == pytest.approx(rival, abs=1e-9)


@pytest.mark.parametrize("other", ["smooth", "bent"])
def test_a_convex_problem_need_not_be_quadratic(other):
    shape = "smooth" if other == "smooth" else rfc.Funnel(10, bend=0.5)
    funnel = rfc.Field(names(18), landscape=rfc.Funnel(10))
    pairs = [0.001 * rfc.Field(f"x{i},x{i + 1}", landscape=shape) for i in range(1, 18)]
    assert check_claims(rfc.compose(funnel, pairs), starts=2, samples=500).certified


def test_a_convex_problem_may_be_least_on_a_whole_plane():
    X = np.random.default_rng(0).random((300, 12))
    optimum = rfc.represent(X, (X.sum(axis=1) - 4) ** 2, variables=12).instance(1).optimum()
    assert optimum.certified
    assert optimum.lower_bound <= 0
    assert optimum.value == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_a_bound_holds_where_the_problem_is_not_convex(seed):
    funnel, saddle = (rfc.Field("x1,x2,x3", landscape=rfc.Funnel(5, bend=b)) for b in (0, seed))
    hills = rfc.Field("x1,x2", landscape=rfc.Smooth(0.2))
    problem = rfc.compose(funnel - 0.3 * saddle + 0.02 * seed * hills, seed=seed)
    assert check_claims(problem, starts=4, samples=3000).certified


@pytest.mark.parametrize("shape", [rfc.Smooth(0.3), rfc.Funnel(bend=3)], ids=str)
def test_second_derivatives_stay_in_their_range(shape):
    for term in rfc.compose(rfc.Field("x1,x2", landscape=shape)).definition.components:
        middle, radius = term.hessian_range()
        steps = 1e-6 * np.eye(len(term.axes))
        for u in np.random.default_rng(0).uniform(0.001, 0.999, (50, len(term.axes))):
            hessian = (term.gradient(u + steps) - term.gradient(u - steps)) / 2e-6
            assert (np.abs(hessian - middle) <= radius + 1e-5).all()


@pytest.mark.slow
@pytest.mark.parametrize("optimum", ["natural", "planted"])
def test_905_variables_in_overlapping_groups(optimum):
    sizes = [25] * 10 + [50] * 5 + [100] * 5
    target = rfc.Target.groups(905, sizes, overlap=5, within="whole", main=0, imbalance=1e6)
    assert funnels_on(target, 1e6, optimum=optimum).optimum().certified
