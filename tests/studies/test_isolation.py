"""No run disturbs another, hangs the study, or is recorded with a wrong count or a lucky value."""

import multiprocessing
import os
import pickle
import re
import sys
import threading
from contextlib import suppress
from multiprocessing.pool import ThreadPool

import numpy as np
import pytest

import rfcdesign as rfc
from rfcdesign.studies import Case, Optimiser
from rfcdesign.studies.running import time_limit

LINE = Case(lambda x: x[:, 0], [(0, 10)], optimum=0)
posix = pytest.mark.skipif(os.name != "posix", reason="forks, or sends signals")
_shared = {}


def study(optimisers, case=LINE, **options):
    settings = {"budget": 50, "targets": [0.5], "unit": "absolute", "workers": 0}
    return rfc.study(case, optimisers, **settings | options)


def evaluate(x):
    return _shared["objective"]([x])


def evaluate_or_give_up(x):
    with suppress(Exception):
        return evaluate(x)


def in_a_pool(objective, bounds, budget, seed, each):
    _shared["objective"] = objective
    objective([9])
    with multiprocessing.get_context("fork").Pool(1) as pool:
        while not objective.done:
            pool.map(each, [5, 0])


@posix
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("each", [evaluate, evaluate_or_give_up])
def test_evaluations_in_a_forked_process_fail_the_run(each):
    runs = study(Optimiser(in_a_pool, each=each)).runs
    assert runs["status"][0] == "error"
    assert "cannot count evaluations in another process" in runs["error"][0]


def test_a_failure_to_send_work_to_a_pool_is_explained():
    def wrapping(objective, bounds, budget, seed):
        try:
            pickle.dumps(objective)
        except ValueError as error:  # as SciPy does
            raise RuntimeError("bad map") from error

    def sending(objective, bounds, budget, seed):
        raise pickle.PicklingError("not the same object as __main__.evaluate")

    assert all("as one batch" in text for text in study([wrapping, sending]).runs["error"])


def test_a_pool_of_threads_is_counted_and_ends_with_the_run():
    def threaded(objective, bounds, budget, seed):
        with ThreadPool(2) as pool:
            pool.map(objective, [[5]] * 1000)

    assert study(threaded).runs[["status", "evaluations"]].values.tolist() == [["ok", 50]]


class Countdown:
    def __init__(self):
        self.left = [3, 2, 1]

    def __call__(self, objective, bounds, budget, seed):
        use_up(objective, bounds, budget, seed, self.left)


def use_up(objective, bounds, budget, seed, left, lock=None):
    objective([9])
    while left:
        objective([left.pop()])


def test_each_run_gets_its_own_copy_of_the_optimiser_and_its_options():
    left = [3, 2, 1]
    locked = Optimiser(use_up, name="unpicklable", left=left, lock=threading.Lock())
    results = study([Optimiser(use_up, left=left), Countdown(), locked], repeats=3)
    assert list(results.runs["evaluations"]) == [4] * 9
    assert (left, results.notes) == ([3, 2, 1], ())


def test_global_generators_are_seeded_for_a_run_and_put_back():
    def legacy(objective, bounds, budget, seed):
        objective(1 + np.random.rand(1))  # noqa: NPY002

    before = np.random.get_state()[1:3]  # noqa: NPY002
    runs = study(legacy, repeats=2).runs
    assert list(runs["best"]) == [1 + np.random.RandomState(seed).rand() for seed in runs["seed"]]
    np.testing.assert_equal(np.random.get_state()[1:3], before)  # noqa: NPY002


def test_an_optimiser_that_does_not_repeat_is_named():
    def unseeded(objective, bounds, budget, seed):
        objective(np.random.default_rng().random(1))

    assert "unseeded gave another result" in study(unseeded, repeats=2).notes[0]


@pytest.mark.slow
def test_state_in_a_module_reaches_no_other_run(tmp_path, monkeypatch):
    source = (
        "LEFT = [3, 2]\ndef search(f, *_):\n    f([9])\n    while LEFT:\n        f([LEFT.pop()])"
    )
    (tmp_path / "stateful.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "stateful", raising=False)
    search = __import__("stateful").search
    for repeats in (2, 3):
        results = study(search, repeats=repeats, workers=1, out=tmp_path / "out")
        assert (list(results.runs["evaluations"]), results.notes) == ([3] * repeats, ())


def waiting():
    def wait(objective, bounds, budget, seed):
        objective([7])
        threading.Event().wait()

    return wait


@posix
def test_a_run_that_hangs_is_ended_by_default_and_keeps_its_values(monkeypatch):
    monkeypatch.setattr(time_limit, "IDLE_SECONDS", 0.3)
    results = study(waiting())
    assert results.runs[["status", "best", "cost"]].values.tolist() == [["timeout", 7, 50]]
    assert "no evaluation for 0.3 s: if it is only slow, give a larger time" in results.notes[0]


@posix
@pytest.mark.slow
def test_a_slow_run_that_goes_on_evaluating_is_ended_only_by_a_stated_limit(monkeypatch):
    def slow(objective, bounds, budget, seed):
        while True:
            with suppress(Exception):
                threading.Event().wait(0.06)
                objective([7])

    monkeypatch.setattr(time_limit, "IDLE_SECONDS", 1)
    assert study(slow).runs[["status", "evaluations"]].values.tolist() == [["ok", 50]]
    assert "took more than 0.5 s" in study(slow, time_limit=0.5).runs["error"][0]


@pytest.mark.slow
def test_a_run_that_cannot_be_interrupted_is_killed_and_costs_no_other():
    def in_c(objective, bounds, budget, seed):
        sum(range(10**15))

    def stubborn(objective, bounds, budget, seed):
        while True:
            with suppress(BaseException):
                threading.Event().wait()

    runs = study([in_c, stubborn, waiting(), "random"], workers=1, time_limit=1).runs
    assert list(runs["status"]) == ["timeout", "timeout", "timeout", "ok"]


@pytest.mark.parametrize(
    "noise",
    [
        lambda x, rng: rng.normal(size=len(x)),
        lambda x, rng: 1e-8 * rng.normal(size=len(x)),
        lambda x, rng: (x[:, 0] < 0.05) * rng.normal(size=len(x)),
        lambda x, rng: -50.0 * (rng.random(len(x)) < 0.002),
    ],
    ids=["everywhere", "slight", "near the optimum", "rare"],
)
@pytest.mark.parametrize("targets", [[1e-8], []])
def test_a_noisy_function_is_refused(noise, targets):
    rng = np.random.default_rng(0)
    case = Case(lambda x: x[:, 0] + noise(x, rng), [(0, 10)], name="shaky", optimum=0)
    with pytest.raises(rfc.RfcError, match=re.escape("shaky is noisy")):
        study("random", case, budget=5000, targets=targets)


def test_rare_noise_is_noticed_in_a_constraint_and_in_a_run_that_fails():
    rng = np.random.default_rng(0)

    def luck(x):
        return rng.random(len(x)) < 0.002

    def failing(objective, bounds, budget, seed):
        objective(rng.random((budget, 1)))
        raise ValueError

    limited = Case(lambda x: (x[:, 0], 0.5 - x[:, 0] - luck(x)), [(0, 1)], constraints=1)
    plain = Case(lambda x: x[:, 0] - luck(x), [(0, 1)])
    for case, optimiser in ((limited, "random"), (plain, failing)):
        with pytest.raises(rfc.RfcError, match="is noisy"):
            study(optimiser, case, budget=5000)


def test_rounding_that_depends_on_the_batch_is_no_noise():
    case = Case(lambda x: (x[:, 0] + 1) * (1 + 1e-7 * (len(x) > 1)), [(0, 10)], optimum=1)
    assert study("random", case).failed == 0
