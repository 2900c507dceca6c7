"""The transfer study's statistics, and its course from trials to tables."""

import json

import numpy as np
import pytest
from scipy import stats

from examples.transfer import problems, scores, study
from examples.transfer.gaussian_process import gaussian_process
from examples.transfer.trials import OPTIMISERS, Trial


def test_tau_is_scipys_also_with_ties():
    true_ranks, ranks = np.random.default_rng(0).integers(5, size=(2, 20, 12))
    expected = [stats.kendalltau(a, b).statistic for a, b in zip(true_ranks, ranks, strict=True)]
    assert scores.kendall(true_ranks, ranks) == pytest.approx(expected)


def test_regret_averages_over_tied_winners():
    true_ranks = np.array([[1.5, 2, 4]] * 3)
    ranks = np.array([[1, 2, 3], [3, 2, 1], [3, 1, 1]])
    assert scores.regret(true_ranks, ranks).tolist() == [0, 2.5, 1.5]


def test_runs_without_a_feasible_point_tie_for_last():
    gaps = [[0, np.inf, np.inf], [1e-12, 0, 1]]
    assert scores.mean_ranks(gaps, np.random.default_rng(0))[0].tolist() == [1.25, 2, 2.75]


@pytest.mark.parametrize("function", [np.sin, lambda total: np.exp(5 * total)])
def test_the_gaussian_process_predicts_a_smooth_function(function):
    points, fresh = np.random.default_rng(0).random((2, 60, 2))
    mean = gaussian_process(points, function(points.sum(axis=1)))
    assert mean(fresh) == pytest.approx(function(fresh.sum(axis=1)), rel=0.03)


def test_tables_come_from_the_kept_trials(tmp_path, capsys):
    def keep(arm, problem, gaps):
        path = Trial(arm, problem, rounds=12, budget=40).path(tmp_path)
        path.parent.mkdir(exist_ok=True)
        names = [optimiser.name for optimiser in OPTIMISERS]
        result = {"optimisers": names, "gaps": [gaps] * 12}
        path.write_text(json.dumps(result | {"least_q2": 0.9, "trust": {"level": "high"}}))

    rising = list(range(len(OPTIMISERS)))
    for name in problems.names("tuning", "finite-element"):
        keep("real", name, rising[::-1])
    keep("real", "dome", rising)
    keep("represented", "dome", [1, 0, *rising[2:]])
    picture = tmp_path / "transfer.png"
    choice = ["--half", "aside", "--problems", "dome", "--controls", "fixed", "--workers", "1"]
    study.main([str(tmp_path), *choice, "--picture", str(picture)])

    # One of 66 pairs is swapped on the instances, and all are on the tuning half.
    row = "| dome | SQP, step 1e-6 | 0.900 | high | 0.97 (1.0) | -1.00 (11.0) |"
    assert row in capsys.readouterr().out
    assert picture.stat().st_size > 0


def test_a_problem_of_the_other_half_is_refused(tmp_path):
    with pytest.raises(SystemExit, match="this half has no dome"):
        study.main([str(tmp_path), "--half", "tuning", "--problems", "dome"])


@pytest.mark.slow
def test_a_small_study_runs_and_resumes(tmp_path, capsys):
    choice = ["--half", "tuning", "--problems", "truss2d", "f2", "--rounds", "2", "--budget", "10"]
    study.main([str(tmp_path), *choice, "--workers", "1"])
    first = capsys.readouterr()
    study.main([str(tmp_path), *choice, "--workers", "1"])
    again = capsys.readouterr()

    assert "truss2d, represented" in first.err
    assert (again.out, again.err) == (first.out, "")
