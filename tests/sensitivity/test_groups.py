"""First-order and total indices of groups of variables."""

import numpy as np
import pytest

import rfcdesign as rfc
from rfcdesign.reports.json_file import read_report

SHARES = {"x1": 0.2, "x2": 0.1, "x1,x2": 0.3, "x2,x3": 0.25, "x4": 0.15}
GROUPS = {"front": ["x1", "x2"], "back": "x3,x4", "alone": "x2"}
FIRST, TOTAL = [0.6, 0.15, 0.1], [0.85, 0.4, 0.65]
SALIB = {"num_vars": 3, "names": [*"abc"], "bounds": [[-1, 1]] * 3, "groups": ["g", "h", "g"]}


def model(x):
    return x[:, 0] + x[:, 1] + 3 * x[:, 1] * x[:, 2]


def test_exact_indices_of_groups():
    found = rfc.design(SHARES).indices.grouped(GROUPS)
    assert found.names == tuple(GROUPS)
    assert found.exact
    np.testing.assert_allclose([found.first, found.total], [FIRST, TOTAL], atol=1e-12)


def test_estimates_are_not_summed_into_groups_without_intervals():
    with pytest.raises(rfc.RfcError, match="give groups= to analyze"):
        rfc.analyze(model, 3, budget=1000).indices.grouped({"g": "x1,x2"})


@pytest.mark.parametrize("options", [{"precision": 0.01}, {"target": SHARES, "tolerance": 0.03}])
@pytest.mark.parametrize("n", [4, 9])  # all mixes at once, and one contrast per group
def test_sampled_indices_of_groups(n, options):
    found = rfc.analyze(rfc.design(SHARES, variables=n), groups=GROUPS, **options).groups
    for exact, estimates, ends in (
        (FIRST, found.first, found.first_interval),
        (TOTAL, found.total, found.total_interval),
    ):
        widths = np.diff(ends)[:, 0]
        assert (abs(estimates - exact) < widths).all()
        assert (widths < 0.04).all()


def test_the_groups_of_a_salib_problem_or_file(tmp_path):
    path = tmp_path / "parameters.txt"
    path.write_text("a -1 1 g\nb -1 1 h\nc -1 1 g\n")
    for variables in (SALIB, path):
        found = rfc.analyze(model, variables, budget=100_000).groups
        assert found.names == ("g", "h")
        np.testing.assert_allclose([found.first, found.total], [[0.2] * 2, [0.8] * 2], atol=0.01)
    assert rfc.analyze(model, SALIB, groups={}, budget=1000).groups is None


def test_many_groups_keep_to_the_budget():
    groups = {f"g{i}": f"x{i},x{i + 1}" for i in range(1, 12)}
    with pytest.raises(rfc.RfcError, match="at least 208 "):
        rfc.analyze(model, 12, groups=groups, budget=200, method="sampling")
    report = rfc.analyze(model, 12, groups=groups, budget=208, method="sampling")
    assert report.evaluations <= 208
    assert np.isfinite(report.groups.total_interval).all()


@pytest.mark.parametrize("method", ["exact", "sampling", "runs", "saved"])
def test_overlapping_groups_have_no_sums_over_them(method, tmp_path):
    groups = {"left": ["x1", "x2"], "right": ["x2", "x3"]}
    x = np.random.default_rng(0).random((60, 3))
    if method == "exact":
        indices = rfc.Target.power_law(3, 0).indices.grouped(groups)
    elif method == "sampling":
        indices = rfc.analyze(lambda x: x.sum(axis=1), 3, groups=groups, budget=50_000).groups
    else:
        report = rfc.analyze_runs(x, x.sum(axis=1), variables=3, groups=groups)
        report.save(tmp_path / "report.json")
        indices = (report if method == "runs" else read_report(tmp_path / "report.json")).groups
    assert indices.first == pytest.approx([2 / 3, 2 / 3], abs=0.02)
    sums = indices.remainder, indices.mean_dimension, *indices.remainder_interval
    assert np.isnan([*sums, *indices.by_order, *indices.shapley]).all()


def test_groups_that_overlap_by_little_have_no_shapley_effects_either():
    indices = rfc.Target({"a": 0.5, "b": 0.005, "c": 0.495}).indices
    assert np.isnan(indices.grouped({"left": "a,b", "right": "b,c"}).shapley).all()
    assert indices.grouped({"left": "a,b", "right": "c"}).shapley == pytest.approx([0.505, 0.495])
