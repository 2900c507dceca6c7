"""Neither a response's unit nor a penalty for failed runs may decide a comparison."""

import numpy as np
import pytest

import rfcdesign as rfc
from rfcdesign.studies import Case, Optimiser
from rfcdesign.studies.optimisers.methods import METHODS


def beam(mass_unit=1.0, stress_unit=1.0):
    def responses(x):
        mass = (x**2).sum(axis=1) + 0.1 * np.sin(5 * x[:, 0])
        return mass_unit * mass, stress_unit * (1 - x[:, 0] * x[:, 1] - x[:, 2])

    return Case(responses, [(0, 2)] * 3, constraints=1)


@pytest.mark.parametrize("method", METHODS)
def test_a_built_in_method_searches_alike_in_any_unit(method):
    """Powers of two scale without rounding, so the runs must agree exactly."""
    pytest.importorskip(METHODS[method].package())
    penalty = None if "constraints" in METHODS[method].takes else 10
    optimiser = Optimiser(method, constraint_penalty=penalty)
    budget = 30 if method.startswith(("coby", "tpe")) else 250
    plain = optimiser.run(beam(), budget=budget).trace
    for mass_unit, stress_unit in [(2.0**-14, 2.0**27), (2.0**27, 2.0**-14)]:
        scaled = optimiser.run(beam(mass_unit, stress_unit), budget=budget).trace
        assert scaled.evaluations == plain.evaluations
        assert [value / mass_unit for value in scaled.values] == list(plain.values)


@pytest.mark.parametrize("method", ["l-bfgs-b", "slsqp"])
def test_a_designed_problem_is_searched_alike_at_any_variance(method):
    problems = [
        rfc.design({"x1": 0.4, "x1,x2": 0.6}, landscape="smooth", variance=variance)
        for variance in (1, 1e-16)
    ]
    plain, tiny = (Optimiser(method).run(problem, budget=60).best_value for problem in problems)
    assert tiny * 1e8 == pytest.approx(plain, abs=1e-5)


def test_a_short_run_of_cma_es_comes_near_a_constrained_optimum():
    """The least sum of ten sizes whose flexibilities add up to at most 10 is 10, at all ones."""
    pytest.importorskip("cma")

    def responses(x):
        return x.sum(axis=1), (x**-3.0).sum(axis=1) - 10

    case = Case(responses, [(0.3, 2)] * 10, constraints=1)
    best = [Optimiser("cma-es").run(case, budget=400, seed=seed).best_value for seed in range(6)]
    assert 10 <= min(best) <= max(best) < 12


def test_cobyqa_pays_nothing_for_reading_constraints_again():
    seen = []

    def recorded(x):
        seen.extend(map(tuple, x))
        return beam()(x)

    run = Optimiser("cobyqa").run(Case(recorded, [(0, 2)] * 3, constraints=1), budget=150)
    assert run.evaluations == len(seen) == 150
    assert len(set(seen)) >= 145


@pytest.mark.parametrize(
    ("penalty", "share", "named"),
    [
        (lambda x: 1e10, 0.1, r"1e\+10"),
        (lambda x: 999, 0.7, "999"),
        (lambda x: 1e6 * (1 + x[:, 0]), 0.02, r"1\.9\d*e\+06"),
    ],
)
@pytest.mark.parametrize("objectives", [1, 2])
def test_a_penalty_for_failed_runs_is_refused_by_its_value(penalty, share, named, objectives):
    def model(x):
        cost = np.where(x[:, 0] > 1 - share, penalty(x), ((x - 0.3) ** 2).sum(axis=1))
        return np.column_stack([cost, 1 - x[:, 1]])[:, :objectives]

    case = Case(model, [(0, 1)] * 5, objectives=objectives)
    with pytest.raises(rfc.RfcError, match=f"f1 is {named} or more.*return NaN"):
        rfc.study(case, "random-search", budget=9, workers=0)
    reference = [9, 9] if objectives == 2 else None
    case = Case(model, [(0, 1)] * 5, objectives=objectives, reference=reference)
    results = rfc.study(case, "random-search", budget=50, unit="absolute", workers=0)
    assert results.runs["sd"].max() < 1


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.exp(30 * x[:, 0]),
        lambda x: np.floor(4 * x[:, 0]) ** 2,
        lambda x: np.minimum(x[:, 0], 0.1),
        lambda x: 5.0 * (x[:, 0] > 0.5) + x[:, 1],
        lambda x: 1e6 * (x[:, 0] > 0.5),
    ],
)
def test_steep_and_stepped_functions_are_no_penalties(function):
    sd = function(np.random.default_rng(0).random((10**5, 2))).std()
    assert Case(function, [(0, 1)] * 2).standard_deviation() == pytest.approx(sd, rel=0.25)


def slopes(x):
    return np.column_stack([1 + x[:, 0], 2 - x[:, 0] + x[:, 1]])


@pytest.mark.parametrize(("reference", "targets"), [([3, -4], [1]), ([1.4, 1.4], [])])
def test_a_reference_that_no_point_dominates_is_an_error(reference, targets):
    pytest.importorskip("moocore")
    case = Case(slopes, [(0, 1)] * 2, objectives=2, reference=reference)
    with pytest.raises(rfc.RfcError, match="no point dominates the reference"):
        rfc.study(case, "random-search", budget=50, targets=targets, workers=0)


def test_a_reference_beyond_the_front_of_a_system_is_an_error():
    pytest.importorskip("moocore")
    system = rfc.suite(2, instances=1, classes=["bi-objective-smooth"])[0]
    with pytest.raises(rfc.RfcError, match="no point dominates the reference"):
        rfc.study(Case(system, reference=[-9, -9]), "random-search", budget=9, workers=0)


def test_a_hypervolume_of_zero_meets_no_target():
    pytest.importorskip("moocore")

    def visit(objective, bounds, budget, seed, objectives, x):
        objective(x)

    case = Case(slopes, [(0, 1)] * 2, objectives=2, reference=[1.501, 1.501])
    ends = {"inside": [0.5, 0], "outside": [1, 1]}
    optimisers = [Optimiser(visit, name=name, x=x) for name, x in ends.items()]
    runs = rfc.study(case, optimisers, budget=1, workers=0).runs
    assert runs.groupby("optimiser")["success"].mean().to_dict() == {"inside": 1, "outside": 0}
