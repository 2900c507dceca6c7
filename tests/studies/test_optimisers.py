import pickle
import random
import sys

import numpy as np
import pytest

import rfcdesign as rfc
from rfcdesign.studies.optimisers.optimiser import Optimiser

CONFIGURATIONS = [
    ("ga", {"population": 50}),
    ("differential-evolution", {}),
    ("differential-evolution", {"updating": "deferred"}),
    ("dual-annealing", {}),
    ("cma-es", {}),
    ("separable-cma-es", {}),
    ("cooperative-coevolution", {"size": 2, "generations": 3}),
    ("coordinate-search", {}),
    ("l-bfgs-b", {}),
    ("nelder-mead", {}),
    ("slsqp", {}),
    ("random-search", {}),
]


def global_state():
    return pickle.dumps((np.random.get_state(), random.getstate()))  # noqa: NPY002


@pytest.mark.parametrize(("method", "options"), CONFIGURATIONS)
@pytest.mark.parametrize("n", [pytest.param(1, marks=pytest.mark.slow), 3])
def test_counts_are_exact_runs_repeat_and_global_generators_rest(method, options, n):
    bounds = [(0.1, 0.7), (-300, 5), (2, 3)][:n]
    low, high = np.transpose(bounds)
    seen = []

    def bowl(x):
        values = (((x - low) / (high - low) - 0.3) ** 2).sum(axis=1)
        seen.extend(values)
        return values

    optimiser, before = Optimiser(method, **options), global_state()
    run = optimiser.run(bowl, bounds, budget=601, seed=3)
    assert run.evaluations == len(seen) == 601
    assert run.first_hit(0.05) == np.argmax(np.array(seen) <= 0.05) + 1
    assert run.best_value == min(seen) < (0.02 if method == "random-search" else 0.002)
    assert optimiser.run(bowl, bounds, budget=150, seed=3).best_value == run.best_at(150)
    assert seen[601:] == seen[:150]
    assert optimiser.run(bowl, bounds, budget=1, seed=4).best_value != seen[0]
    assert global_state() == before


@pytest.mark.slow
def test_each_baseline_gains_from_the_property_that_it_relies_on():
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(5, 5)))[0]

    def solves(method, function):
        return Optimiser(method).run(function, [(0, 1)] * 5, budget=2500).best_value < 1e-4

    def ellipsoid(x, turn):
        return ((x - 0.37) @ turn) ** 2 @ np.geomspace(1, 1e6, 5)

    def rastrigin(x):
        return ((x - 0.37) ** 2 + np.sin(30 * (x - 0.37)) ** 2).sum(axis=1)

    for method in ("coordinate-search", "separable-cma-es"):
        assert solves(method, lambda x: ellipsoid(x, np.eye(5)))
        assert not solves(method, lambda x: ellipsoid(x, turn))
    for method in ("l-bfgs-b", "nelder-mead"):
        assert solves(method, lambda x: ellipsoid(x, turn))
        assert not solves(method, rastrigin)
    assert solves("coordinate-search", rastrigin)


@pytest.mark.parametrize("method", ["coordinate-search", "l-bfgs-b", "nelder-mead", "slsqp"])
def test_a_local_search_restarts_on_a_plateau_and_keeps_to_the_levels(method):
    variables = {"a": {"distribution": "integer", "low": 0, "high": 9}, "b": (0, 1)}
    run = Optimiser(method).run(lambda x: 1.0 * (x[:, 0] != 7), variables, budget=1000)
    assert (run.evaluations, run.best_value) == (1000, 0)


def test_cma_leaves_the_global_generator_alone_in_many_variables_too():
    before = global_state()
    Optimiser("cma-es").run(lambda x: x.sum(axis=1), [(0, 1)] * 300, budget=120)
    assert global_state() == before


def test_a_users_function_may_step_outside_only_with_a_penalty():
    def stepper(objective, bounds, budget, seed, *, step):
        objective(bounds[:, 1] + step)

    problem = rfc.design({"x1": 1})
    with pytest.raises(rfc.RfcError, match=r'within its bounds.*outside = "penalise"'):
        Optimiser(stepper, step=2).run(problem, budget=5)
    run = Optimiser(stepper, step=2, outside="penalise").run(problem, budget=5)
    assert run.best_value == pytest.approx(problem([1.0]) + 2)


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("dual-anealing", {}, "did you mean 'dual-annealing'"),
        ("ga", {"populaton": 5}, "did you mean 'population'"),
        ("ga", {"population": 1}, "population is 1"),
        ("de", {"mutation": 3}, "mutation is 3"),
        ("de", {"strategy": "rand2bin", "popsize": 1}, "popsize is 1"),
        ("dual-annealing", {"visit": 1.3}, "visit is 1.3: .* greater than 1.4"),
        ("dual-annealing", {"visit": 2.999}, "visit is 2.999"),
        ("random", {"size": 3}, "has no options"),
        (lambda f, bounds: None, {}, "objective, bounds, budget, seed"),
    ],
)
def test_mistakes_are_refused_at_once(method, options, message):
    with pytest.raises(rfc.RfcError, match=message):
        Optimiser(method, **options)


@pytest.mark.parametrize("visit", [1.4001, 5 / 3, 2.95])
def test_dual_annealing_runs_at_every_visit_that_it_accepts(visit):
    optimiser = Optimiser("dual-annealing", visit=visit, no_local_search=True)
    assert optimiser.run(lambda x: x[:, 0], [(0, 1)], budget=500).evaluations == 500


def test_a_name_does_not_depend_on_an_options_place_in_memory():
    def search(objective, bounds, budget, seed, key):
        pass

    assert Optimiser(search, key=global_state).name == "search(key=<function global_state>)"


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "cma", None)
    with pytest.raises(rfc.RfcError, match=r"rfcdesign\[cma\]"):
        Optimiser("CMA_ES")


def test_slsqp_takes_differences_over_a_share_of_each_range():
    batches = []

    def plane(x):
        batches.append(x)
        return x.sum(axis=1)

    Optimiser("slsqp", step=0.01).run(plane, [(0, 1), (0, 500)], budget=30)
    first = next(k for k, batch in enumerate(batches) if len(batch) == 2)
    assert np.abs(batches[first] - batches[first - 1]) == pytest.approx(np.diag([0.01, 5]))
