import importlib
import json
import math
import os
import signal
import socket
import sys
import threading
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import rfcdesign as rfc
from rfcdesign.core import progress
from rfcdesign.problems.definition import Optimum
from rfcdesign.studies import Case, Optimiser, Penalised, load_study

SETTINGS = {"budget": 300, "repeats": 2, "targets": [1, 0.1, 0.001]}
BUILT_IN = [("ga", {"population": 20}), "de", "dual-annealing", "cma-es", "random-search"]


def walker(*points):
    """An optimiser that visits the given points. As a closure, it travels by value."""

    def walk(objective, bounds, budget, seed):
        for point in points:
            objective(point)

    return walk


def line(**labels):
    return Case(lambda x: x[:, 0], [(0, 10)], **labels)


def killer():
    def kill(objective, bounds, budget, seed):
        os._exit(3)

    return kill


@pytest.fixture(scope="module")
def problems():
    target = {"x1": 0.4, "x2": 0.2, "x1,x2": 0.4}
    return {"pair": [rfc.design(target, seed=seed, variance=4) for seed in (0, 1)]}


@pytest.fixture(scope="module")
def here(problems):
    return rfc.study(problems, BUILT_IN, workers=0, **SETTINGS)


@pytest.fixture
def impatient():
    pytest.importorskip("distributed")  # which sets its defaults
    with pytest.importorskip("dask").config.set({"distributed.comm.timeouts.connect": "2s"}):
        yield


@contextmanager
def cluster(**options):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
        **options,
    ) as started:
        yield started.scheduler_address


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_local_processes_give_the_same_table(problems, here, workers):
    results = rfc.study(problems, BUILT_IN, workers=workers, **SETTINGS)
    pd.testing.assert_frame_equal(results.runs, here.runs, check_exact=True)


@pytest.mark.slow
def test_dask_gives_the_same_table(problems, here):
    with cluster(n_workers=1, threads_per_worker=2) as address:
        results = rfc.study(problems, BUILT_IN, scheduler=address, **SETTINGS)
    pd.testing.assert_frame_equal(results.runs, here.runs, check_exact=True)


@pytest.mark.slow
def test_on_dask_a_run_that_kills_its_worker_costs_no_other(problems, here):
    with cluster(n_workers=1, threads_per_worker=2) as address:
        settings = SETTINGS | {"repeats": 1}
        first = {"pair": problems["pair"][0]}
        runs = rfc.study(first, [killer(), *BUILT_IN], scheduler=address, **settings).runs
    assert set(runs.query("optimiser == 'kill'")["status"]) == {"killed"}
    others = runs.query("optimiser != 'kill'").reset_index(drop=True)
    expected = here.runs.query("instance == 1 and repeat == 1").reset_index(drop=True)
    pd.testing.assert_frame_equal(others, expected, check_exact=True)


@pytest.mark.slow
def test_on_dask_crashes_and_hangs_leave_the_cluster_whole_and_threads_share_no_generator():
    def legacy(objective, bounds, budget, seed):
        import time

        np.random.seed(seed)  # noqa: NPY002
        for _ in range(budget):
            time.sleep(0.01)
            objective(np.random.rand(1))  # noqa: NPY002

    def hang(objective, bounds, budget, seed):
        import threading

        threading.Event().wait()

    settings = {"budget": 20, "targets": [], "repeats": 4}
    expected = rfc.study(line(), legacy, workers=0, **settings).runs
    with cluster(n_workers=1, threads_per_worker=2) as address:
        failing = rfc.study(line(), [killer(), hang], scheduler=address, time_limit=1, **settings)
        runs = rfc.study(line(), legacy, scheduler=address, **settings).runs
    assert list(failing.runs["status"]) == 4 * ["killed"] + 4 * ["timeout"]
    pd.testing.assert_frame_equal(runs, expected, check_exact=True)


@pytest.mark.slow
@pytest.mark.usefixtures("impatient")
def test_a_scheduler_that_is_lost_midway_is_named_and_the_study_resumes(problems, here, tmp_path):
    with ExitStack() as running:
        address = running.enter_context(cluster(n_workers=1, threads_per_worker=1))

        def listener(description, total):
            return nullcontext(lambda done: "Running" in description and running.close())

        with progress.listening(listener), pytest.raises(rfc.RfcError, match="was lost"):
            rfc.study(
                problems, BUILT_IN, scheduler=address, out=tmp_path, progress=False, **SETTINGS
            )
    resumed = rfc.study(problems, BUILT_IN, workers=0, out=tmp_path, **SETTINGS)
    assert resumed.reused
    pd.testing.assert_frame_equal(resumed.runs, here.runs, check_exact=True)


@pytest.mark.slow
@pytest.mark.usefixtures("impatient")
def test_an_unreachable_scheduler_is_named(problems, tmp_path):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(rfc.RfcError, match="cannot reach a Dask scheduler"):
            rfc.study(problems, "random", budget=5, scheduler=address, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_cluster_that_lacks_the_package_is_named():
    def uninstall():
        import sys

        sys.modules["rfcdesign"] = None

    with cluster(n_workers=1, threads_per_worker=1) as address:
        with pytest.importorskip("distributed").Client(address) as client:
            client.run(uninstall)
        with pytest.raises(rfc.RfcError, match="lacks rfcdesign on tcp"):
            rfc.study(line(), "random", budget=5, scheduler=address)


def test_a_run_does_not_depend_on_the_others(problems, here):
    alone = rfc.study(problems, "dual-annealing", workers=0, **SETTINGS | {"repeats": 1}).runs
    expected = here.runs.query("optimiser == 'dual-annealing' and repeat == 1")
    pd.testing.assert_frame_equal(alone, expected.reset_index(drop=True), check_exact=True)
    assert here.runs["seed"].nunique() == len(here) == 20


def test_targets_are_in_standard_deviations_and_the_last_ends_the_run(problems, here):
    runs = here.runs
    optima = runs["instance"].map({k: p.optimum().value for k, p in enumerate(problems["pair"], 1)})
    assert runs["success"].equals(runs["best"] <= optima + 2 * runs["target"])
    last = runs.query("target == 0.001")
    assert 0 < last["success"].sum() < len(last)
    assert (last.query("not success")["evaluations"] == 300).all()
    single = last.query("success and optimiser == 'dual-annealing'")
    assert len(single)
    assert single["evaluations"].equals(single["first_hit"])


def test_after_a_crash_a_new_worker_gives_the_table_of_this_process():
    settings = {"budget": 20, "targets": [1], "unit": "absolute"}
    runs = rfc.study(line(optimum=0), [killer(), "random"], workers=1, **settings).runs
    expected = rfc.study(line(optimum=0), "random", workers=0, **settings).runs
    assert runs["status"][0] == "killed"
    pd.testing.assert_frame_equal(runs[1:].reset_index(drop=True), expected, check_exact=True)


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_each_kind_of_crash_costs_only_its_own_run(tmp_path):
    def raising(objective, bounds, budget, seed):
        objective([1.0])
        raise SystemExit("lost")

    def faulting(objective, bounds, budget, seed):
        os.kill(os.getpid(), signal.SIGSEGV)

    optimisers = [raising, killer(), faulting, walker([3], [0])]
    settings = {"budget": 50, "targets": [2, 0.5], "unit": "absolute", "out": tmp_path}
    results = rfc.study(line(optimum=0), optimisers, workers=1, **settings)
    runs = results.runs
    assert list(runs["status"][::2]) == ["error", "killed", "killed", "ok"]
    assert list(runs["success"]) == [True, *[False] * 5, True, True]
    assert list(runs["cost"]) == [1, *[50] * 5, 2, 2]
    assert results.failed == 3
    assert "SystemExit: lost" in results.notes[0]
    assert rfc.study(line(optimum=0), optimisers[::3], workers=0, **settings).reused == 1


def test_a_run_below_an_uncertified_optimum_moves_the_targets_for_all():
    problem = rfc.design({"x1": 1}, fields=rfc.FieldOptions(pure=True))
    best = problem.optimum()
    poor = Optimum(np.array([0.5]), problem([0.5]), best.value - 1, certified=False)
    assert poor.value > best.value + 0.2
    doubtful = rfc.Problem(replace(problem.definition, optimum=poor))
    optimisers = [Optimiser(walker([0.5]), name="poor"), walker([0.5], best.x)]
    results = rfc.study(doubtful, optimisers, budget=9, targets=0.1, workers=0)
    assert list(results.runs["first_hit"].fillna(0)) == [0, 2]
    assert list(results.runs["optimum"]) == [best.value] * 2
    assert not results.summary["certified"].any()
    assert "not certified" in results.notes[0]
    assert "went below" in results.notes[1]


def test_an_optimum_that_was_improved_replaces_the_stored_one(tmp_path):
    problem = rfc.design({"x1": 1})
    poor = Optimum(np.array([0.5]), problem([0.5]), -math.inf, certified=False)
    doubtful = rfc.Problem(replace(problem.definition, optimum=poor))
    for given, certified in ((doubtful, False), (problem, True)):
        runs = rfc.study(given, "random", budget=5, workers=0, out=tmp_path).runs
        assert set(runs["certified"]) == {certified}


def test_little_effort_on_the_optimum_gives_an_uncertified_one_until_more_is_allowed(tmp_path):
    problem = rfc.design(rfc.Target.chain(4), landscape="smooth")
    settings = {"budget": 5, "workers": 0, "out": tmp_path}
    quick = rfc.study(problem, "random", optimum_budget=1e3, **settings)
    assert not quick.runs["certified"].any()
    assert "not certified" in quick.notes[0]
    assert rfc.study(problem, "random", **settings).runs["certified"].all()


def test_a_stated_optimum_that_a_run_refutes_is_not_called_certified():
    settings = {"budget": 9, "targets": 0.5, "unit": "absolute", "workers": 0}
    for stated, certified in ((1, True), (5, False), (None, False)):
        runs = rfc.study(line(optimum=stated), walker([8], [1]), **settings).runs
        assert (runs["certified"][0], runs["optimum"][0]) == (certified, 1)


def test_runs_that_stopped_at_a_refuted_optimum_are_done_again_to_the_end(tmp_path):
    gradual = Optimiser(walker([5], [1.05], [0]), name="gradual")
    optimisers = [gradual, walker([5], [5], [5], [0])]
    settings = {"budget": 9, "targets": 0.1, "unit": "absolute", "workers": 0, "out": tmp_path}
    for reused in (0, 2):
        results = rfc.study(line(optimum=1), optimisers, **settings)
        assert list(results.runs["first_hit"]) == [3, 4]
        assert results.reused == reused
        assert "went below" in results.notes[1]
    assert load_study(tmp_path).runs.equals(results.runs)


def test_an_optimiser_that_evaluates_nothing_has_failed():
    def asking(objective, bounds, budget, seed):
        yield objective([1])

    results = rfc.study(line(optimum=0), asking, budget=9, workers=0)
    assert "without calling its objective" in results.notes[0]


def test_a_penalised_problem_is_refused_since_it_hides_its_optimum(problems):
    with pytest.raises(rfc.RfcError, match='outside="penalise"'):
        rfc.study(Penalised(problems["pair"][0]), "random", budget=9, workers=0)


@pytest.mark.parametrize("numbers", [[1, 1], [2, 1], [1, 2]])
def test_instances_under_one_name_match_across_a_sweep(numbers):
    cases = [line(parameter="k", value=k, instance=i) for k in (1, 2) for i in numbers]
    runs = rfc.study({"line": cases}, "random", budget=1, targets=[], workers=0).runs
    assert list(runs["instance"]) == 2 * ([1, 2] if numbers == [1, 1] else numbers)


def test_the_best_value_at_a_fixed_budget():
    results = rfc.study(line(), walker([8], [9], [2], [1]), budget=3, targets=[], workers=0)
    assert [results.best_at(count)["best"][0] for count in (1, 2, 3)] == [8, 8, 2]
    assert "median best" in repr(results)
    with pytest.raises(rfc.RfcError, match="evaluations is 4"):
        results.best_at(4)


def test_a_plain_functions_standard_deviation_is_estimated():
    # The relative error of a uniform sample's deviation is sqrt(0.2 / 1024).
    sd = 10 / math.sqrt(12)
    steps = walker([sd * (1 + 4 * 0.014)], [sd * (1 - 4 * 0.014)])
    assert rfc.study(line(optimum=0), steps, budget=5, targets=1, workers=0).runs["cost"][0] == 2
    assert line().standard_deviation() == pytest.approx(sd, rel=4 * 0.014)


def test_a_case_has_its_bounds_as_an_array_and_keeps_other_variables():
    assert line().bounds.tolist() == [[0, 10]]
    assert Case(rfc.design({"x1": 1}, variables=[(2, 3)])).bounds.tolist() == [[2, 3]]
    whole = Case(np.ravel, [{"distribution": "integer", "low": 0, "high": 3}])
    assert replace(whole, name="again").bounded.integrality.all()


@pytest.mark.parametrize(
    ("change", "reused"),
    [
        pytest.param({}, 4, marks=pytest.mark.slow),
        ({"repeats": 3}, 4),
        pytest.param({"targets": [2, 0.001]}, 4, marks=pytest.mark.slow),
        ({"targets": [1e-6]}, 0),
        pytest.param({"budget": 301}, 0, marks=pytest.mark.slow),
        pytest.param({"seed": 1}, 0, marks=pytest.mark.slow),
        pytest.param({"unit": "absolute"}, 0, marks=pytest.mark.slow),
        ({"optimisers": Optimiser("ga", name="a", population=21)}, 0),
        ({"problems": {"pair": line(optimum=0)}}, 0),
    ],
)
def test_a_changed_study_gives_what_it_would_in_a_new_folder(problems, tmp_path, change, reused):
    first = {"problems": problems, "optimisers": Optimiser("ga", name="a", population=20)}
    first |= SETTINGS | {"workers": 0}
    old, new = tmp_path / "old", tmp_path / "new"
    rfc.study(**first, out=old)
    assert rfc.study(**first | change, out=old).reused == reused
    rfc.study(**first | change, out=new)
    assert (old / "runs.csv").read_text() == (new / "runs.csv").read_text()
    assert load_study(old).runs.equals(load_study(new).runs)
    assert rfc.study(**first, out=old).reused == 4


def test_a_log_cut_in_mid_line_loses_only_that_run(problems, tmp_path):
    whole = rfc.study(problems, "random", workers=0, out=tmp_path, **SETTINGS)
    log = tmp_path / "log.jsonl"
    log.write_bytes(log.read_bytes()[:-20])
    assert "Only 3 of 4 runs" in load_study(tmp_path).notes[0]
    assert rfc.study(problems, "random", workers=0, out=tmp_path, **SETTINGS).reused == 3
    assert load_study(tmp_path).runs.equals(whole.runs)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("runs.csv", "mine", "would be overwritten"),
        ("study.json", "{}", "not written by a study"),
        ("study.json", json.dumps({"format": "rfcdesign study", "version": 99}), "upgrade"),
    ],
)
def test_a_folder_that_is_not_ours_is_left_alone(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(rfc.RfcError, match=message):
        rfc.study(line(), "random", budget=5, out=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == [content]


def test_what_cannot_be_pickled_runs_only_in_this_process():
    lock = threading.Lock()
    case = Case(lambda x: x[:, 0] + lock.locked(), [(0, 1)])
    with pytest.raises(rfc.RfcError, match="workers 0"):
        rfc.study(case, "random", budget=5)
    assert len(rfc.study(case, "random", budget=5, workers=0)) == 1


def test_each_run_is_announced():
    tasks = {}

    @contextmanager
    def listener(description, total):
        tasks[description] = total, []
        yield tasks[description][1].append

    with progress.listening(listener):
        rfc.study(line(), "random", budget=5, repeats=3, workers=0, progress=False)
    assert tasks["Running optimisers"] == (3, [1, 1, 1])


@pytest.mark.slow
@pytest.mark.parametrize("edited", ["optimiser", "problem"])
def test_a_module_edited_but_not_reloaded_does_not_mix_results(edited, tmp_path, monkeypatch):
    source = "def search(f, *_):\n    f([0.5])\ndef slope(x):\n    return 1.0 * x[:, 0]\n"
    (tmp_path / "mine.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    mine = importlib.import_module("mine")
    case = Case(mine.slope, [(0, 1)])
    settings = {"budget": 1, "targets": [], "out": tmp_path / "out"}
    rfc.study([case], [mine.search], repeats=1, workers=0, **settings)
    assert rfc.study([case], [mine.search], repeats=1, workers=1, **settings).reused == 1
    edit = ("0.5", "0.25") if edited == "optimiser" else ("1.0", "0.50")
    (tmp_path / "mine.py").write_text(source.replace(*edit))
    again = rfc.study([case], [mine.search], repeats=2, workers=1, changed="redo", **settings)
    assert again.runs["best"].tolist() == [0.25, 0.25]


@pytest.mark.parametrize("shown", [True, False])
def test_a_long_study_shows_the_time_left(shown, monkeypatch, capsys):
    minutes = SimpleNamespace(monotonic=count(step=60).__next__)
    monkeypatch.setattr(progress, "time", minutes)
    rfc.study([rfc.design({"x1": 1})], ["random-search"], budget=9, workers=0, progress=shown)
    assert ("Running optimisers: 100%, about 0 s left" in capsys.readouterr().err) == shown
