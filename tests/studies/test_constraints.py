import math

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

import rfcdesign as rfc
from rfcdesign.studies import Case, Optimiser, Recorder, load_study, to_ioh, to_pymoo
from rfcdesign.studies.optimisers.methods import METHODS

BOX = [(-2, 2)] * 2
LEAST = -math.sqrt(2)


def disc(x):
    """The sum on the unit disc. The second constraint is not active."""
    return x.sum(axis=1), (x**2).sum(axis=1) - 1, x[:, 0] - 0.5


DISC = Case(disc, BOX, name="disc", constraints=2, optimum=LEAST)


def logged(function=disc, **roles):
    seen = []
    return seen, Case(lambda x: seen.extend(x.tolist()) or function(x), BOX, **roles)


def optimiser(method, **options):
    pytest.importorskip(METHODS[method].package())
    return Optimiser(method, **options)


def test_only_feasible_points_count_and_batches_count_as_their_rows():
    x = np.random.default_rng(0).uniform(-2, 2, (300, 2))
    f, *g = disc(x)
    feasible = np.where(np.max(g, axis=0) <= 0, f, np.inf)
    single, batched = Recorder(DISC), Recorder(DISC)
    assert [single(row) for row in x] == list(batched(x)) == list(f)
    assert single.trace == batched.trace
    assert [single.best_at(k) for k in range(1, 301)] == list(np.minimum.accumulate(feasible))
    assert single.best_value > f.min()
    assert np.array_equal(single.best_x, x[feasible.argmin()])


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * [1, 2],
        lambda x: (x[:, 0], 2 * x[:, 1:]),
        lambda x: {"stress": 2 * x[:, 1], "unused": x, "mass": x[:, 0]},
        lambda x: pd.DataFrame({"stress": 2 * x[:, 1], "mass": x[:, 0]}),
    ],
)
def test_responses_come_in_any_usual_form_and_limits_include_their_ends(function):
    recorder = Recorder(Case(function, BOX, objectives="mass", constraints={"stress": (-1, 3)}))
    f, g = recorder.evaluate([[0, 2], [1, 1.5]])
    assert (f.tolist(), g.tolist()) == ([0, 1], [[-5, 1], [-4, 0]])
    assert recorder.best_value == 1


def test_reading_both_parts_is_one_evaluation_also_at_the_end_of_the_budget():
    seen, case = logged(constraints=2)
    x = np.random.default_rng(0).random((4, 2))
    recorder = Recorder(case, budget=5)
    recorder.constraints(x[:3])
    assert list(recorder(x[::-1])) == list(x[::-1].sum(axis=1))
    assert (recorder.evaluations, seen) == (4, x.tolist())
    recorder(x[0])  # asking for an objective again costs, as it does without constraints
    assert recorder.done
    assert recorder.constraints(x[3])[1] == x[3, 0] - 0.5
    assert recorder.evaluations == len(seen) == 5


def test_a_search_that_only_reads_constraints_still_spends_its_budget():
    with Recorder(DISC, budget=3) as recorder:
        while True:
            recorder.constraints([0, 0])
    assert recorder.evaluations == 3


def test_scipy_with_separate_constraints_pays_once_for_each_point():
    def slsqp(objective, bounds, budget, seed, constraints):
        each = [{"type": "ineq", "fun": lambda x, j=j: -constraints(x)[j] - 1e-5} for j in (0, 1)]
        optimize.minimize(objective, [0.3, 0.1], method="SLSQP", bounds=bounds, constraints=each)

    seen, case = logged(constraints=2)
    run = Optimiser(slsqp).run(case, budget=200)
    assert run.evaluations == len(seen) == len(set(map(tuple, seen)))
    assert run.best_value == pytest.approx(LEAST, abs=1e-4)


@pytest.mark.parametrize(
    ("method", "options", "budget"),
    [
        ("differential-evolution", {}, 1000),
        ("differential-evolution", {"updating": "deferred"}, 1500),
        ("cma-es", {}, 500),
        ("cobyla", {}, 60),
        ("cobyqa", {}, 60),
        ("slsqp", {}, 60),
        ("nsga2", {"population": 20}, 600),
        ("nelder-mead", {"constraint_penalty": 10}, 300),
    ],
)
def test_each_method_finds_the_constrained_optimum(method, options, budget, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    seen, case = logged(constraints=2)
    run = optimiser(method, **options).run(case, budget=budget, seed=1)
    assert LEAST <= run.best_value < LEAST + 0.02
    sampled = 1024 * ("constraint_penalty" in options)  # for the penalty's units
    assert run.evaluations == len(seen) - sampled == budget
    again = Optimiser(method, **options).run(case, budget=30, seed=1)
    assert again.best_value == run.best_at(30)
    assert np.array_equal(np.random.get_state()[1], state)  # noqa: NPY002
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("failure", [np.nan, -np.inf])
def test_a_failed_evaluation_costs_and_never_counts(failure):
    def brittle(x):
        return x[:, 0], np.where(x[:, 0] < 0, failure, -1)

    def visit(objective, bounds, budget, seed, constraints):
        assert list(objective([[-1, 0], [1, 0]])) == [np.inf, 1]
        assert constraints([-1, 0]) == np.inf

    case = Case(brittle, BOX, constraints=1, optimum=0)
    results = rfc.study(case, visit, budget=9, targets=[0.1], workers=0)
    row = results.runs.iloc[0]
    assert (row.status, row.evaluations, row.best, row.success) == ("ok", 2, 1, False)
    assert "1 of 2 evaluations failed" in results.notes[0]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_survives_failures(method):
    def brittle(x):
        return np.where(x.sum(axis=1) > 0, np.nan, (x**2).sum(axis=1))

    budget = 40 if method == "cobyqa" else 120
    run = optimiser(method).run(brittle, BOX, budget=budget)
    assert run.evaluations == budget
    assert 0 < run.failures < budget
    assert run.best_x.sum() <= 0


@pytest.mark.parametrize(("method", "options"), [("ga", {"population": 20}), ("tpe", {})])
def test_a_method_that_puts_feasible_points_first_finds_a_small_region(method, options):
    """The objective pulls away from a disc that covers under 1% of the box."""
    seen, case = logged(
        lambda x: (x.sum(axis=1), ((x - 1) ** 2).sum(axis=1) - 0.2**2), constraints=1
    )
    run = optimiser(method, **options).run(case, budget=300)
    assert run.best_value == pytest.approx(2 + 0.2 * LEAST, abs=0.1)
    assert len(seen) == 300


def test_the_penalty_is_in_standard_deviations():
    """On a uniform square, these have the deviations 3 s and 10 s."""
    case = Case(lambda x: (3 * x[:, 0], 10 * x[:, 1]), BOX, constraints=1)
    recorder = Recorder(case, constraint_penalty=5)
    assert recorder([1, -1]) == 3
    assert recorder([-1, 2]) == pytest.approx(-3 + 5 * 3 * 2, rel=0.05)
    assert recorder.best_value == 3
    assert Optimiser("ga", constraint_penalty=5).name == "ga(constraint_penalty=5)"


def test_a_method_that_would_miss_the_constraints_is_refused_with_those_that_fit():
    with pytest.raises(rfc.RfcError, match=r"disc has constraints.*cobyla.*constraint_penalty"):
        rfc.study(DISC, "nelder-mead", budget=9)
    with pytest.raises(rfc.RfcError, match="give your function the parameter constraints"):
        Optimiser(lambda objective, bounds, budget, seed: 0).run(DISC, budget=9)
    pytest.importorskip("ioh")
    with pytest.raises(rfc.RfcError, match="use to_pymoo"):
        to_ioh(DISC, "disc")


def test_a_run_without_a_feasible_point_is_stored_resumed_and_ranked_last(tmp_path):
    def corner(objective, bounds, budget, seed, constraints):
        objective([-2, -2])

    settings = {"budget": 50, "repeats": 2, "out": tmp_path, "workers": 0}
    results = rfc.study(DISC, [corner, "random-search"], **settings)
    own = results.runs.query("optimiser == 'corner'")
    assert set(own["status"]) == {"ok"}
    assert own["best"].isna().all()
    assert not own["success"].any()
    assert results.notes == ("corner ended without a feasible point in 2 of its runs.",)
    assert list(results.ranking(by="best")["optimiser"]) == ["random-search", "corner"]
    assert load_study(tmp_path).runs.equals(results.runs)
    assert rfc.study(DISC, [corner, "random-search"], **settings).reused == 4


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"objectives": "a", "constraints": ["a"]}, "a is both an objective and a constraint"),
        ({"constraints": {"a": (2, 1)}}, "leave nothing"),
        ({"constraints": {"a": 2}}, r"give \(low, high\)"),
        ({"constraints": [len]}, "give a count, or names"),
        ({"objectives": 0}, "0 objectives"),
        ({"objectives": 7}, "1 to 6"),
        ({"objectives": 2, "optimum": 0}, "no one optimum"),
        ({"objectives": 2, "hypervolume": 1}, "give reference too"),
        ({"objectives": 2, "reference": [1]}, "one number for each"),
        ({"constraints": 1}, "2 values: f1, g1"),
        ({"noisy": True}, r"must take \(x, rng\)"),
    ],
)
def test_bad_roles_are_refused(roles, message):
    with pytest.raises(rfc.RfcError, match=message):
        Case(disc, BOX, **roles)([0, 0])


def test_a_system_is_studied_against_its_certified_optimum():
    targets = {"stress": {"x1": 0.4, "x1,x2": 0.6}, "mass": {"x1": 0.7, "x2": 0.3}}
    system = rfc.design_system(
        targets,
        objectives=["mass"],
        constraints=["stress"],
        feasible=0.2,
        landscape="smooth",
        variance={"mass": 4, "stress": 1},
    )
    best, free = system.optimum(), system["mass"].optimum()

    def visit(objective, bounds, budget, seed, constraints):
        assert objective(free.x) < best.value
        assert constraints(free.x) > 0
        objective(best.x)

    results = rfc.study(system, visit, budget=9, workers=0)
    assert set(results.runs["first_hit"]) == {2}
    assert set(results.runs["optimum"]) == {best.value}
    assert results.runs["certified"].all()
    with pytest.raises(rfc.RfcError, match="describe a plain function"):
        Case(system, constraints=1)


def test_pymoo_gets_objectives_constraints_and_types():
    pytest.importorskip("pymoo")
    from pymoo.core.mixed import MixedVariableGA
    from pymoo.optimize import minimize

    variables = {
        "size": (0, 1),
        "plies": {"distribution": "integer", "low": 1, "high": 5},
        "steel": {"distribution": "categorical", "levels": ["soft", "hard"]},
    }
    case = Case(lambda x: (x @ [1, 1, -1], 2.5 - x[:, 1]), variables, constraints=1)
    f, g = to_pymoo(case).evaluate(np.array([[0.5, 2.2, 1]]))
    assert (f.tolist(), g.tolist()) == ([[1.5]], [[0.5]])
    recorder = Recorder(case)
    adapted = to_pymoo(recorder)
    assert [type(one).__name__ for one in adapted.vars.values()] == ["Real", "Integer", "Choice"]
    found = minimize(adapted, MixedVariableGA(pop_size=20), ("n_gen", 5), seed=1)
    assert (found.X["plies"], found.X["steel"]) == (3, "hard")
    assert (recorder.evaluations, recorder.best_value) == (100, found.F[0])


def test_a_function_is_never_called_without_points():
    def corner(x):
        return x.sum(axis=1), 3.9 - x.sum(axis=1) + 0 * x.max()  # max fails on no points

    case = Case(corner, BOX, constraints=1)
    batched = Optimiser("differential-evolution", updating="deferred")
    results = rfc.study(case, batched, budget=200, targets=[], workers=0)
    assert results.runs["status"].tolist() == ["ok"]
