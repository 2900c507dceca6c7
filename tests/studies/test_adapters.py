import numpy as np
import pytest
from scipy import optimize

import rfcdesign as rfc
from rfcdesign.studies.exports.adapters import to_ioh, to_pymoo
from rfcdesign.studies.objectives.bounded import Penalised
from rfcdesign.studies.objectives.recorder import Recorder


@pytest.fixture(scope="module")
def problem():
    variables = {"a": (-2, 6), "b": (10, 11)}
    fields = rfc.FieldOptions(resolution=2, pure=True)
    return rfc.design({"a": 0.6, "b": 0.4}, variables=variables, fields=fields)


def near_optimum(problem):
    return pytest.approx(problem.optimum().value, abs=1e-3)


def test_scipy_takes_a_problem_as_it_is(problem):
    start = problem.optimum().x * 0.999
    found = [
        optimize.differential_evolution(problem, problem.bounds, rng=0),
        optimize.dual_annealing(problem, problem.bounds, rng=0, maxiter=50),
        optimize.minimize(problem, start, jac=problem.gradient, bounds=problem.bounds),
        optimize.minimize(Penalised(problem), start, method="Nelder-Mead"),
    ]
    assert [result.fun for result in found] == [near_optimum(problem)] * 4


def test_cma_takes_a_problem_as_it_is(problem):
    cma = pytest.importorskip("cma")
    options = {"bounds": problem.bounds.T.tolist(), "seed": 1, "verbose": -9, "maxfevals": 400}
    x, _ = cma.fmin2(problem, problem.optimum().x * 0.999, 0.05, options)
    assert problem(x) == near_optimum(problem)


def test_pymoo_solves_it_and_a_recorder_agrees_on_the_count(problem):
    pytest.importorskip("pymoo")
    from pymoo.algorithms.soo.nonconvex.de import DE
    from pymoo.optimize import minimize

    recorder = Recorder(problem)
    result = minimize(to_pymoo(recorder), DE(pop_size=20), ("n_gen", 30), seed=1)
    assert result.F[0] == recorder.best_value == near_optimum(problem)
    assert recorder.evaluations == result.algorithm.evaluator.n_eval


def test_ioh_gets_the_values_the_bounds_and_the_optimum(problem):
    pytest.importorskip("ioh")
    adapted = to_ioh(Penalised(problem), "two-hills")
    assert adapted([1.0, 10.5]) == problem([1.0, 10.5])
    assert adapted([7.0, 10.5]) > problem([6.0, 10.5])
    assert np.array_equal([adapted.bounds.lb, adapted.bounds.ub], problem.bounds.T)
    assert adapted.optimum.y == problem.optimum().value
    assert adapted.state.evaluations == 2


def test_ioh_does_not_confuse_two_problems_of_one_name(problem):
    pytest.importorskip("ioh")
    other = rfc.design({"x1": 0.5, "x2": 0.5})
    first, second = to_ioh(problem, "same"), to_ioh(other, "same", instance=2)
    assert first([1.0, 10.5]) == problem([1.0, 10.5])
    assert second([0.2, 0.3]) == other([0.2, 0.3])
    assert (first.optimum.y, second.optimum.y) == (problem.optimum().value, other.optimum().value)
    with pytest.raises(rfc.RfcError, match="paths"):
        to_ioh(problem, "a/b")


def test_ioh_takes_a_recorder_and_keeps_to_its_budget():
    pytest.importorskip("ioh")
    with Recorder(rfc.design({"x1": 1}), budget=3) as recorder:
        adapted = to_ioh(recorder, "recorded")
        for _ in range(5):
            adapted([0.5])
    assert recorder.evaluations == adapted.state.evaluations == 3
