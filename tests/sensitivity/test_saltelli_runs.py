"""Saltelli designs as tables of runs, and groups of variables."""

import numpy as np
import pytest
from SALib.analyze import sobol as salib_analysis
from SALib.sample import saltelli, sobol

import rfcdesign as rfc
from rfcdesign.sensitivity.runs.preparation import prepare_table
from tests.building import prepare_runs
from tests.sensitivity.test_chaos import both, covered


def salib_problem(n, **more):
    return {"num_vars": n, "names": [f"x{i + 1}" for i in range(n)], "bounds": [[0, 1]] * n, **more}


def design(n, size, second=False, seed=0, **more):
    return sobol.sample(salib_problem(n, **more), size, calc_second_order=second, seed=seed)


def waves(x):
    """Too rough for a polynomial. x1 has 1/4 of the variance, x2 1/4, and x1,x3 1/2."""
    a, b, c = np.sqrt(2) * np.sin(2 * np.pi * np.array([53, 59, 61]) * x[:, :3]).T
    return a + b + np.sqrt(2) * a * c


WAVES = np.array([0.25, 0.25, 0, 0.75, 0.25, 0.5])


@pytest.mark.parametrize("seed", range(20))
def test_salibs_samples_are_recognised(seed):
    n, size, second = 8 + 4 * (seed % 4), 32 << seed % 3, seed % 5 < 2
    x = design(n, size, second, seed)
    runs = prepare_runs(x, x.sum(axis=1))
    assert runs.direct.base_rows == size
    assert set(np.bincount(runs.blocks)) == {2 * n + 2 if second else n + 2}


@pytest.mark.filterwarnings("ignore")
def test_other_layouts_are_recognised():
    x = design(5, 64)
    forms = {
        "shuffled, with rows lost": np.random.default_rng(0).permutation(x)[8:],
        "stacked and rounded": x.reshape(64, 7, 5).swapaxes(0, 1).reshape(-1, 5).round(3),
        "unscrambled": saltelli.sample(salib_problem(5), 64),
        "rounded, with rows lost": np.delete(x.round(2), [3, 50, 51, 200, 447], axis=0),
        "unscrambled, and cut short": saltelli.sample(salib_problem(5), 64)[:-3],
        "with levels": np.c_[x[:, :4], x[:, 4] > 0.5],
    }
    for name, points in forms.items():
        assert prepare_runs(points, points.sum(axis=1)).direct.base_rows >= 56, name


def test_other_tables_are_not_taken_for_one():
    x = np.random.default_rng(0).random((300, 3))
    grid = np.reshape(np.meshgrid(np.arange(24), [0, 1], [0, 1]), (3, -1)).T
    for points in (x, x.round(2), np.repeat(x, 4, axis=0), grid):
        assert prepare_table(points, points.sum(axis=1)).runs().direct is None


@pytest.mark.parametrize(("points", "levels"), [(60, 2), (60, 4), (30, 5)])
def test_points_that_were_each_run_at_every_level(points, levels):
    rng = np.random.default_rng(0)
    x = np.c_[np.repeat(rng.random((points, 6)), levels, 0), np.tile(np.arange(levels), points)]
    runs = prepare_runs(x, waves(x) + x[:, 6])
    assert runs.direct is None
    assert np.bincount(runs.blocks).tolist() == [levels] * points
    assert runs.variables.discrete.tolist() == [False] * 6 + [True]
    with pytest.raises(rfc.RfcError, match=r"x8 \(on x1\)"):
        prepare_runs(np.c_[x, x[:, 0] ** 2], waves(x))


def test_a_derived_column_is_still_refused():
    x = design(3, 64)
    with pytest.raises(rfc.RfcError, match=r"x4 \(on x1\)"):
        prepare_runs(np.c_[x, x[:, 0] ** 2], x.sum(axis=1))


def test_a_rough_function_gets_the_direct_estimates():
    x = design(3, 256)
    report = rfc.analyze_runs(x, waves(x))
    theirs = salib_analysis.analyze(salib_problem(3), waves(x), calc_second_order=False, seed=1)
    assert (report.method, report.evaluations) == ("saltelli", len(x))
    assert report.fit.q2 < 0.1
    assert both(report) == pytest.approx(np.r_[theirs["S1"], theirs["ST"]].clip(0), abs=0.01)
    assert covered(report, WAVES).all()
    assert "Do not trust" not in str(report)


def test_pairs_failed_runs_and_a_verdict():
    x = design(3, 256, second=True)
    y = np.where(np.arange(len(x)) % 61 == 0, np.nan, waves(x))
    report = rfc.analyze_runs(x, y, target={"x3": 1})
    low, high = report.indices.interval("x1,x3")
    assert 0.1 < low < 0.5 < high < 0.9
    assert report.verdict == "fail"


@pytest.mark.parametrize(
    ("fails", "base_rows"),
    [
        (lambda inner, outer: inner > outer, 1024),
        (lambda inner, outer: inner + outer > 8.5, 128),
        (lambda inner, outer: np.abs(inner - outer) < 0.3, 256),
    ],
)
def test_a_region_of_failed_runs_gives_no_false_interaction(fails, base_rows):
    x = design(2, base_rows, seed=3, bounds=[[2, 5]] * 2)
    report = rfc.analyze_runs(x, np.where(fails(*x.T), np.nan, 3 * x.sum(axis=1)))
    assert both(report) == pytest.approx([0.5] * 4, abs=0.01)
    assert covered(report, np.full(4, 0.5)).all()


def waves_with_failed_crests(height):
    x = design(3, 1024)
    fails = (np.sin(2 * np.pi * x[:, [0, 2]] * [53, 61]) > height).all(axis=1)
    return rfc.analyze_runs(x, np.where(fails, np.nan, waves(x)), variables=3)


@pytest.mark.slow
@pytest.mark.parametrize("height", [0.7, 0.9, 0.99])
def test_direct_intervals_allow_for_the_base_rows_that_failed(height):
    report = waves_with_failed_crests(height)
    assert report.method == "saltelli"
    assert covered(report, WAVES).all()


def test_a_rough_function_that_failed_in_many_base_rows_gets_no_indices():
    assert np.isnan(both(waves_with_failed_crests(0.3))).all()


@pytest.mark.parametrize("second", [False, True])
def test_equal_levels_in_a_base_row_are_not_taken_for_a_pair(second):
    x = design(4, 256, second, seed=1)
    x[:, 3] = x[:, 3] > 0.8
    a, b = np.sqrt(2) * np.sin(2 * np.pi * np.array([53, 59]) * x[:, :2]).T
    y, truth = a * (x[:, 3] - 0.2) / 0.4 + b, {"x2": 0.5, "x1,x4": 0.5}
    report = rfc.analyze_runs(x, y, groups={"pair": "x1,x4"}, target=truth)
    assert report.method == "saltelli"
    assert report.verdict != "fail"
    for low, high in (*report.groups.first_interval, *report.groups.total_interval):
        assert np.isnan(low) or low <= 0.5 <= high
    low, high = report.indices.interval("x1,x4")
    assert low <= 0.5 <= high or (np.isnan(low) and not second)


def test_a_smooth_function_gets_the_fit():
    x = design(8, 32)
    report = rfc.analyze_runs(x, x[:, 0] + 2 * x[:, 7], variables=8)
    assert report.method == "chaos"
    assert report.indices.first[[0, 7]] == pytest.approx([0.2, 0.8])


def test_groups_from_a_fit():
    x = np.random.default_rng(0).uniform(-1, 1, (60, 3))
    y = x[:, 0] + x[:, 2] + np.sqrt(3) * x[:, 1] * (x[:, 0] + x[:, 2])
    groups = {"pair": ["x1", "x2"], "last": "x3"}
    indices = rfc.analyze_runs(x, y, variables=[(-1, 1)] * 3, groups=groups).groups
    assert indices.names == ("pair", "last")
    assert np.r_[indices.first, indices.total] == pytest.approx([0.5, 0.25, 0.75, 0.5])


def test_groups_from_a_functions_runs():
    report = rfc.analyze(
        lambda x: x.sum(axis=1), 4, method="chaos", budget=30, groups={"g": "x2,x4"}
    )
    assert report.groups["g"] == pytest.approx(0.5)


def test_groups_from_a_design_that_swaps_them_whole():
    x = design(4, 256, groups=[*"abac"])
    report = rfc.analyze_runs(x, waves(x), variables=salib_problem(4, groups=[*"abac"]))
    low, high = np.vstack([report.groups.first_interval, report.groups.total_interval]).T
    assert (np.abs((low + high) / 2 - [0.75, 0.25, 0] * 2) <= (high - low) / 2).all()
    assert np.isnan(report.indices.total[[0, 2]]).all()
    assert "Groups of variables" in str(report)


@pytest.mark.slow
def test_a_design_past_the_limits_of_the_fit():
    # A few scrambles resonate with the waves and are 0.05 off, so no one seed can be the test.
    designs = (design(3, 2**14, seed=seed) for seed in range(10))
    reports = [rfc.analyze_runs(x, waves(x)) for x in designs]
    assert {(report.evaluations, report.fit.runs) for report in reports} == {(81_920, 5000)}
    estimates = np.array([both(report) for report in reports])
    assert estimates.mean(axis=0) == pytest.approx(WAVES, abs=0.01)
    assert np.median(np.abs(estimates - WAVES).max(axis=1)) < 0.02
    assert np.mean([covered(report, WAVES) for report in reports]) >= 0.9


def coverage_and_q2_gaps(size, second, cells, seeds):
    """Per index, how often its interval covers; per seed, the stated Q2 less the true one."""
    shares = {"x1": 0.25, "x2": 0.15, "x3": 0.1, "x1,x4": 0.5}
    problem = rfc.design(shares, variables=8, fields=rfc.FieldOptions(resolution=cells))
    fresh = np.random.default_rng(0).random((4000, 8))
    hits, gaps = [], []
    for seed in range(seeds):
        x = design(8, size, second, seed)
        report = rfc.analyze_runs(x, problem(x), variables=8, seed=seed)
        low, high = report.indices.interval("x1,x4")
        hits.append([*covered(report, both(problem)), np.isnan(low) or low <= 0.5 <= high])
        error = np.mean((report.fit.predict(fresh) - problem(fresh)) ** 2) / problem.variance
        gaps.append(report.fit.q2 - (1 - error))
    return np.mean(hits, axis=0), np.array(gaps)


def test_intervals_and_q2_on_a_few_seeds():
    coverages, gaps = coverage_and_q2_gaps(32, False, 8, seeds=4)
    assert coverages.mean() >= 0.9
    assert abs(gaps.mean()) <= 0.2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("size", "second", "cells"), [(32, False, 8), (64, True, 4), (128, False, 3)]
)
def test_intervals_and_q2_on_a_designed_problem(size, second, cells):
    coverages, gaps = coverage_and_q2_gaps(size, second, cells, seeds=100)
    coverage, near = coverages.min(), np.mean(np.abs(gaps) <= 0.1)
    print(
        f"\n{size} base rows: coverage {coverage:.2f}; "
        f"Q2 off by {np.mean(gaps):.3f} on average, by under 0.1 in {near:.0%}"
    )
    assert coverage >= 0.9
    assert abs(np.mean(gaps)) <= 0.1


def test_a_design_with_stated_distributions_gets_the_control_variate():
    x = design(3, 256)
    y = waves(x) + 4 * np.sqrt(3) * (x[:, 1] - 0.5)  # half is a line, which the control takes out
    exact = np.array([1, 5, 0, 3, 5, 2]) / 8
    stated, inferred = rfc.analyze_runs(x, y, variables=3), rfc.analyze_runs(x, y)
    assert stated.method == "saltelli"
    assert covered(stated, exact).all()
    widths = [np.ptp(report.indices.first_interval[1]) for report in (stated, inferred)]
    assert widths[0] < 0.8 * widths[1]
