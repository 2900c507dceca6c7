import json
import pickle

import numpy as np
import pytest
from scipy import optimize

import rfcdesign as rfc
from rfcdesign.studies import Case, to_ioh, to_pymoo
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


def test_iohs_registry_serves_each_instance_and_dimension_of_a_name(tmp_path):
    ioh = pytest.importorskip("ioh")
    problems = {(k, n): rfc.suite(n).problem("bowl", k) for k in (1, 2, 7) for n in (2, 3)}
    for (instance, _), problem in problems.items():
        to_ioh(problem, "bowls", instance=instance)
    for (instance, n), problem in problems.items():
        built = ioh.get_problem("bowls", instance, n)
        assert built([0.4] * n) == problem([0.4] * n)
        assert built.optimum.y == problem.optimum().value
    with pytest.raises(rfc.RfcError, match="no instance 3 at dimension 2"):
        ioh.get_problem("bowls", 3, 2)

    values = {}

    def centre(function):
        values[function.meta_data.instance] = function([0.5, 0.5])

    number = ioh.get_problem_id("bowls", ioh.ProblemClass.REAL)
    options = {"problem_class": ioh.ProblemClass.REAL, "zip_output": False}
    ioh.Experiment(centre, [number], [1, 2, 7], [2], output_directory=str(tmp_path), **options)()
    assert values == {k: problems[k, 2]([0.5, 0.5]) for k in (1, 2, 7)}


@pytest.mark.parametrize(
    "case",
    [
        Case(lambda x: (x[:, 0], 0.9 - x[:, 0]), [(0, 1)], constraints=1, optimum=0.9),
        Case(lambda x: np.where(x[:, 0] < 0.9, np.nan, x[:, 0]), [(0, 1)], optimum=0.9),
        Case(lambda x: (x[:, 0], 2 - x[:, 0]), [(0, 1)], constraints=1),
    ],
    ids=["rarely feasible", "mostly failing", "never feasible"],
)
def test_iohinspector_finds_every_run_that_starts_without_a_value(case, tmp_path):
    iohinspector = pytest.importorskip("iohinspector")
    results = rfc.study(case, "random-search", budget=40, repeats=9, workers=0)
    results.write_ioh(tmp_path)
    manager = iohinspector.DataManager()
    manager.add_folder(str(tmp_path))
    data = manager.load(monotonic=False, include_meta_data=True).to_pandas()
    assert data["data_id"].nunique() == 9
    if case.optimum:
        best = results.runs.groupby("repeat")["best"].first() - case.optimum
        assert list(data.groupby("data_id")["raw_y"].min()) == pytest.approx(list(best))


def test_ioh_takes_a_recorder_and_keeps_to_its_budget():
    pytest.importorskip("ioh")
    with Recorder(rfc.design({"x1": 1}), budget=3) as recorder:
        adapted = to_ioh(recorder, "recorded")
        for _ in range(5):
            adapted([0.5])
    assert recorder.evaluations == adapted.state.evaluations == 3


def test_the_pymoo_problem_pickles(problem):
    pytest.importorskip("pymoo")
    copy = pickle.loads(pickle.dumps(to_pymoo(problem)))
    assert copy.evaluate(np.array([[1.0, 10.5]]))[0, 0] == pytest.approx(problem([1.0, 10.5]))


def logged(adapted, point, folder):
    import ioh

    logger = ioh.logger.Analyzer(root=str(folder))
    adapted.attach_logger(logger)
    value = adapted(point)
    adapted.reset()
    adapted.detach_logger()
    logger.close()
    (index,) = folder.rglob("*.json")
    return value, json.loads(index.read_text())["scenarios"][0]["runs"][0]["best"]["y"]


@pytest.mark.parametrize("wrap", [lambda one: one, lambda one: Recorder(Penalised(one))])
def test_ioh_logs_the_distance_above_the_optimum(problem, tmp_path, wrap):
    pytest.importorskip("ioh")
    value, distance = logged(to_ioh(wrap(problem), "hills"), [1.0, 10.5], tmp_path)
    assert value == problem([1.0, 10.5])
    assert distance == pytest.approx(value - problem.optimum().value)


def test_ioh_takes_a_plain_functions_optimum(tmp_path):
    pytest.importorskip("ioh")
    case = Case(lambda x: x[:, 0] - 5, [(0, 1)], optimum=-5)
    assert logged(to_ioh(case, "line"), [0.25], tmp_path / "case") == (-4.75, 0.25)
    adapted = to_ioh(Penalised(case), "line", optimum=-5)
    assert logged(adapted, [0.25], tmp_path / "given") == (-4.75, 0.25)


def test_ioh_ids_follow_the_function_and_not_its_place(tmp_path):
    pytest.importorskip("ioh")
    chain, coarse = (rfc.suite(2).problem(name) for name in ("chain", "coarse"))
    studies = [[chain, coarse], [coarse], [rfc.design({"x1": 1})], [rfc.design({"x1": 1}, seed=1)]]
    studies += [{"own": chain}, {"own": coarse}, [coarse.noisy(0.1)], [coarse.noisy(1)]]
    ids = []
    for number, problems in enumerate(studies):
        results = rfc.study(problems, "random", budget=2, targets=[], workers=0)
        results.write_ioh(tmp_path / str(number))
        found = [json.loads(file.read_text()) for file in tmp_path.glob(f"{number}/*/*.json")]
        ids.append({one["function_name"]: one["function_id"] for one in found})
    assert ids[0]["coarse"] == ids[1]["coarse"] == to_ioh(coarse, "coarse").meta_data.problem_id
    assert len({number for own in ids for number in own.values()}) == 8
