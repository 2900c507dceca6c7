import numpy as np
import pytest
from scipy.stats import kstest

import rfcdesign as rfc
from tests.rivals import check_claims, random_design

SMALL = {"x1": 0.4, "x2": 0.25, "x1,x3": 0.35}


@pytest.mark.parametrize(
    "style", ["pure", "raw", "layered", "discrete", "cusps", "kinks", "spikes", "lattice", "hashed"]
)
def test_nothing_beats_a_planted_optimum(style):
    for seed in range(2):
        problem = random_design(style, seed, optimum="planted")
        assert check_claims(problem, starts=2, samples=5000).certified


def test_a_large_problem_needs_no_search_and_meets_its_target():
    target = rfc.Target.chain(1000)
    problem = rfc.design(target, optimum="planted")
    stored = problem.definition.optimum
    assert stored.certified
    assert problem.optimum() is stored
    assert problem(stored.x.copy()) == stored.value
    assert max(abs(problem.indices[u] - share) for u, share in target.items()) < 1e-12


@pytest.mark.parametrize("values", ["uniform", "normal", [-1, 0, 5]])
@pytest.mark.parametrize("order", [9, 30, 1000])
def test_any_order_can_be_planted(order, values):
    whole = tuple(f"x{i + 1}" for i in range(order))
    fields = rfc.FieldOptions(values=values)
    problem = rfc.design({"x1": 0.3, whole: 0.7}, fields=fields, optimum="planted")
    optimum = problem.optimum()
    assert optimum.certified
    rng = np.random.default_rng(0)
    near = optimum.x + rng.normal(size=(500, order)) * np.geomspace(1e-9, 1, 500)[:, None]
    assert problem(near.clip(0, 1)).min() >= optimum.lower_bound


def test_sampling_confirms_the_indices_of_a_planted_problem():
    assert rfc.verify(rfc.design(SMALL, optimum="planted")).verdict == "pass"


def test_the_optimum_is_uniform_in_the_domain():
    variables = {f"x{i + 1}": (-5, 5) for i in range(3)}
    designs = (rfc.design(SMALL, variables=variables, optimum="planted", seed=s) for s in range(80))
    points = np.array([problem.optimum().x for problem in designs])
    assert min(kstest(column, "uniform", (-5, 10)).pvalue for column in points.T) > 1e-3


def test_a_field_that_drew_no_negative_value_is_given_one():
    fields = rfc.FieldOptions(values={-1: 0.001, 1: 0.5, 2: 0.499})
    assert check_claims(rfc.design({"x1": 1}, fields=fields, optimum="planted")).certified


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"base": lambda x: x[:, 0]}, "base function"),
        ({"fields": rfc.FieldOptions(shift=0.2)}, "planting sets the shifts"),
        ({"fields": rfc.FieldOptions(values={"low": 0, "high": 1})}, "x1 has no negative value"),
    ],
)
def test_what_cannot_be_planted_is_refused(arguments, cause):
    with pytest.raises(rfc.RfcError, match=cause):
        rfc.design(SMALL, optimum="planted", **arguments)


@pytest.mark.parametrize(("order", "resolution", "pure"), [(3, 206, True), (15, 2, False)])
def test_a_planted_cell_may_not_outweigh_a_field_that_is_not_summed(order, resolution, pure):
    """The one cell would hold over 90 times the variance that is expected of all of them."""
    values = {-1e4: 1e-12, -1: 0.5, 1: 0.5}
    fields = rfc.FieldOptions(resolution=resolution, pure=pure, values=values)
    whole = tuple(f"x{i + 1}" for i in range(order))
    with pytest.raises(rfc.RfcError, match="too rare"):
        rfc.design({whole: 1}, fields=fields, optimum="planted", tolerance=1)
