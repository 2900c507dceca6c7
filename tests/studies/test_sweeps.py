import math
import shutil
from dataclasses import replace
from itertools import permutations, product
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import rfcdesign as rfc
from rfcdesign.studies import Case, Optimiser, load_study


def visit(objective, bounds, budget, seed):
    objective([[0.9], [0.5], [0.7], [0.6]])


def sweep(function, values, instances=1, **labels):
    """`function(x, value, instance)` on [0, 1]."""
    return [
        Case(
            lambda x, value=value, instance=instance: function(x[:, 0], value, instance),
            [(0, 1)],
            parameter="k",
            value=value,
            instance=instance,
            **labels,
        )
        for value in values
        for instance in range(1, instances + 1)
    ]


def test_the_features_are_those_of_the_function():
    problems = [rfc.compose(rfc.Funnel(k), variables=3, variance=4, mean=7) for k in (1, 100)]
    cases = [Case(problem, parameter="k", value=k) for k, problem in enumerate(problems)]
    features = rfc.study(cases, "random-search", budget=5, workers=0).sweep_features
    x = np.random.default_rng(1).random((50_000, 3))
    for problem, row in zip(problems, features.itertuples(), strict=True):
        assert (row.depth, row.sd) == pytest.approx(((7 - problem.optimum().value) / 2, 2))
        slope = np.sqrt((problem.gradient(x) ** 2).sum(axis=1).mean()) / 2
        assert row.slope == pytest.approx(slope, rel=0.05)
        assert row.kurtosis == pytest.approx(stats.kurtosis(problem(x), fisher=False), rel=0.15)


def test_the_ranking_counts_an_instance_once_for_all_values():
    cases = sweep(lambda x, value, instance: x + value, [1, 2, 3], instances=4, name="slope")
    results = rfc.study(cases, [visit, "random-search"], budget=4, targets=[], workers=0)
    assert list(results.ranking()["blocks"]) == [4, 4]
    assert list(results.ranking(over="problems")["blocks"]) == [1, 1]


def test_a_sweep_of_one_instance_is_ranked_over_its_runs_and_not_tested():
    cases = sweep(lambda x, value, instance: x + value, [1, 2, 3])
    results = rfc.study(cases, [visit, "random-search"], budget=4, targets=[], repeats=4, workers=0)
    assert list(results.ranking()["blocks"]) == [12, 12]
    # Two tests, each with p = 6 ** (1 - instances) at best.
    assert (
        "cannot show an effect of k with 1 instance: they need at least 4" in results.to_markdown()
    )


def test_a_third_optimiser_does_not_change_who_wins_a_pair():
    """The first wins at two values of three, and at the last all the others lie between the two."""
    table = np.array([[0, 1, 2, 2, 2], [0, 1, 2, 2, 2], [4, 0, 1, 2, 3]])
    cases = sweep(lambda x, k, i: table[k, (4 * x).astype(int)], range(3), instances=2)
    optimisers = [
        Optimiser(lambda f, bounds, budget, seed, at: f([[at]]), name=f"at {k}", at=k / 4)
        for k in range(5)
    ]
    tests = rfc.study(cases, optimisers, budget=1, targets=[], workers=0).paired_tests()
    row = tests.set_index(["first", "second"]).loc["at 1", "at 0"]
    assert (row["wins"], row["losses"]) == (0, 2)


def test_where_runs_were_stopped_is_no_effect_on_their_values():
    """The same function, but for a pit that lowers the optimum and with it the last target."""

    def descend(objective, bounds, budget, seed):
        for x in (0.9, 0.5, 0.3, 0.1):
            objective([[x]])

    cases = [
        replace(case, optimum=-case.value)
        for case in sweep(lambda x, k, i: np.where(x == 0, -k, x), [0, 0.25], instances=8)
    ]
    results = rfc.study(cases, descend, budget=4, targets=[0.6], unit="absolute", workers=0)
    assert sorted(set(results.runs["best"])) == [0.3, 0.5]
    assert list(results.sweep_effects["p"]) == [2 / 2**8, 1]


def test_the_report_says_which_way_a_change_runs_and_how_far_the_optimum_is():
    cases = sweep(lambda x, k, i: k * x + 5, [3, 1], optimum=5)
    text = rfc.study(cases, visit, budget=4, targets=[], workers=0).to_markdown()
    assert "from k = 1 to k = 3" in text
    assert "| best value | 5.5 | 1 |" in text
    assert "| visit | 1 | 6.5 | 1.5 |" in text


def test_a_sinking_optimum_is_told_from_worse_values(tmp_path):
    """A pit that no run finds lowers the optimum, and leaves the rest as it was."""
    cases = [
        Case(
            lambda x, depth=depth: np.where(x[:, 0] == 0, -depth, x[:, 0]),
            [(0, 1)],
            name="pit",
            parameter="k",
            value=depth,
            instance=instance,
            optimum=-depth,
        )
        for depth in (0, 1)
        for instance in range(8)
    ]
    results = rfc.study(cases, visit, budget=4, targets=[2], workers=0, out=tmp_path)
    area, value = results.sweep_effects.itertuples()
    assert (area.measure, area.last, area.p) == ("area", 0, 2 / 2**8)
    assert (value.measure, value.change, value.p) == ("sd from the mean", 0, 1)
    depths = np.array([0.5, 1.5]) * math.sqrt(12)
    assert list(results.sweep_features["depth"]) == pytest.approx(depths, rel=0.05)
    for text in (load_study(tmp_path).to_markdown(), results.to_html()):
        assert "reached for visit; and no clear effect of k on the best value found" in text
        assert "more than k changes: the depth goes from 1.7" in text


def test_the_effect_agrees_with_scipys_tests_and_pairs_the_instances():
    noise = np.random.default_rng(0).normal(size=(4, 5))
    cases = sweep(lambda x, k, i: x + 100 * i + k + noise[k, i], [3, 1, 2], instances=4)
    results = rfc.study(cases, visit, budget=4, targets=[], workers=0)
    best = results.runs.pivot(index="instance", columns="value", values="best")
    (effect,) = results.sweep_effects.itertuples()
    orders = np.array(list(product(*map(permutations, best.to_numpy()))))
    statistics = stats.friedmanchisquare(*orders.T).statistic  # the first order is the real one
    assert effect.p == pytest.approx(np.mean(statistics >= statistics[0] - 1e-9))
    interval = stats.ttest_rel(best[3], best[1]).confidence_interval()
    assert (effect.change_low, effect.change_high) == pytest.approx(interval)
    assert "What moved" not in results.to_markdown()  # the function was not sampled


def test_an_effect_between_the_ends_is_seen_and_values_may_be_names():
    cases = sweep(lambda x, k, i: x + (k == "b"), "abc", instances=8)
    (effect,) = rfc.study(cases, visit, budget=4, targets=[], workers=0).sweep_effects.itertuples()
    assert effect.change == 0
    assert effect.p < 0.005


def test_runs_without_a_value_count_as_the_worst():
    cases = sweep(lambda x, k, i: np.where(x > 0.4, x + k * math.nan if k else x, x), [0, 1], 7)
    results = rfc.study(cases, visit, budget=4, targets=[], repeats=3, workers=0)
    (effect,) = results.sweep_effects.itertuples()
    assert (effect.instances, effect.last, effect.p) == (7, math.inf, 2 / 2**7)
    assert "<img" in results.to_html() or "<svg" in results.to_html()


def test_targets_relative_to_the_depth():
    problems = [rfc.design({"x1,x2": 1}, mean=3, variance=4, seed=seed) for seed in range(3)]
    results = rfc.study(problems, "random-search", budget=30, unit="depth", workers=0)
    runs = results.runs
    left = (runs["best"] - runs["optimum"]) / (3 - runs["optimum"])
    assert runs["success"].equals(left <= runs["target"])
    assert 0 < runs["success"].sum() < len(runs)
    assert results.targets[0] == 0.3
    assert "of the depth above the optimum" in results.to_markdown()


def test_a_depth_needs_an_optimum():
    with pytest.raises(rfc.RfcError, match=r"has no depth.*give a Case its optimum"):
        rfc.study(sweep(lambda x, k, i: x, [1]), visit, budget=4, unit="depth", workers=0)


@pytest.mark.parametrize(("optimum", "axis"), [(None, "linear"), (0, "log")])
def test_both_plots_without_targets(optimum, axis):
    cases = sweep(lambda x, k, i: k * i * x, [1, 2], instances=3, optimum=optimum)
    results = rfc.study(cases, visit, budget=4, targets=[], workers=0)
    convergence, scaling = results.plot_convergence().axes[0], results.plot_scaling().axes[0]
    assert convergence.lines[0].get_xydata().tolist() == [[1, 1.8], [2, 1], [3, 1], [4, 1]]
    assert scaling.lines[0].get_xydata().tolist() == [[1, 1], [2, 2]]
    assert convergence.get_yscale() == scaling.get_yscale() == axis
    with pytest.raises(rfc.RfcError, match="no targets: use plot_convergence"):
        results.plot_ecdf()


def test_a_stored_optimum_is_used_without_targets():
    problem = rfc.suite(3).problem("bowl")
    runs = rfc.study(problem, "l-bfgs-b", budget=200, targets=[], workers=0).runs
    assert runs[["optimum", "certified", "evaluations"]].values.tolist() == [
        [problem.optimum().value, True, 200]
    ]


def test_the_report_is_about_the_last_target_that_was_reached():
    cases = sweep(lambda x, k, i: x, [1, 2], optimum=0)
    results = rfc.study(cases, visit, budget=4, targets=[1, 0.6, 0.1], unit="absolute", workers=0)
    assert "for the target 0.6 above the optimum" in results.to_markdown()
    assert results.plot_scaling().axes[0].lines[0].get_ydata().tolist() == [2, 2]


def test_a_stored_study_keeps_the_default_targets_of_its_release(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("stored_v1_suite"), tmp_path / "old")
    before = load_study(folder).targets

    def run(out, **settings):
        problem = rfc.suite(2).problem("bowl")
        return rfc.study(problem, "random-search", budget=5, out=out, workers=0, **settings)

    assert run(folder).targets == before
    assert run(folder).reused == 1
    assert run(folder, targets=[1]).targets == (1,)
    assert run(folder).targets[-1] == run(tmp_path / "new").targets[-1] == 1e-8
