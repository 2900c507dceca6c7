"""`verify` on systems: every response's indices, the correlations and the feasible share."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rfcdesign as rfc
from rfcdesign.reports.json_file import as_dict, read_report

TARGETS = {"mass": {"x1": 0.6, "x2": 0.4}, "<b>": {"x1": 0.4, "x2": 0.3, "x1,x2": 0.3}}
BUDGET = 600_000


@pytest.fixture(scope="module")
def system():
    return rfc.design_system(
        TARGETS, correlation={"mass,<b>": -0.6}, constraints={"<b>": (None, 4)}, mean=5, variance=2
    )


@pytest.fixture(scope="module")
def report(system):
    return rfc.verify(system, budget=BUDGET)


def failures(system, **claims):
    report = rfc.verify(type(system)(replace(system.definition, **claims)), budget=100_000)
    assert report.verdict == "fail"
    failed = [name for name in report if report[name].verdict == "fail"]
    return failed + [check.kind for check in report.checks if check.verdict == "fail"]


def test_a_right_system_passes_with_the_estimates_of_a_plain_sample(system, report):
    values = system(np.random.default_rng(1).random((200_000, 2)))
    correlation, feasible, _ = report.checks
    assert (report.verdict, report.names) == ("pass", system.responses)
    assert correlation.estimate == pytest.approx(np.corrcoef(values.T)[0, 1], abs=0.008)
    assert correlation.estimate == pytest.approx(report.correlation[1, 0])
    assert feasible.estimate == pytest.approx((values[:, 1] <= 4).mean(), abs=0.005)
    assert report["<b>"].indices["x1,x2"] == pytest.approx(0.3, abs=0.01)
    assert report.evaluations <= BUDGET


def test_a_correlation_that_is_off_by_a_tenth_fails(system):
    assert failures(system, correlation=np.array([[1, -0.5], [-0.5, 1]])) == ["correlation"]


@pytest.mark.parametrize("factor", [0, 0.8, 1.2])
def test_a_wrong_feasible_share_fails(system, factor):
    assert failures(system, feasible=factor * system.feasible) == ["feasible"]


def test_wrong_indices_of_one_response_fail(system):
    responses = dict(system.definition.responses)
    responses["mass"] = replace(responses["mass"], target=rfc.Target({"x1": 0.5, "x2": 0.5}))
    assert failures(system, responses=responses) == ["mass"]


def test_values_that_are_not_those_of_the_responses_fail(system):
    class Shifted(rfc.System):
        def __call__(self, x):
            return super().__call__(x) + np.array([1e-6, 0])

    assert failures(Shifted(system.definition)) == ["values"]


def test_responses_without_a_target_verify_and_a_small_budget_decides_nothing(system):
    responses = {k: replace(own, target=None) for k, own in system.definition.responses.items()}
    bare = rfc.System(replace(system.definition, responses=responses))
    assert rfc.verify(bare, budget=BUDGET).verdict == "pass"
    short = rfc.verify(bare, budget=2000)
    assert (short.verdict, short.checks[0].verdict) == ("inconclusive", "inconclusive")
    assert short.evaluations <= 2000


@pytest.mark.slow
def test_every_form_of_the_report_has_the_joint_checks(report, tmp_path):
    for suffix in ("json", "csv", "html"):
        report.save(tmp_path / f"r.{suffix}")
    assert str(report).startswith("PASS")
    assert "feasible share" in str(report)
    assert json.loads((tmp_path / "r.json").read_text()) == as_dict(
        read_report(tmp_path / "r.json")
    )
    rows = pd.read_csv(tmp_path / "r.csv").query("output.isna()")
    assert rows.query("kind == 'correlation'").target.item() == pytest.approx(-0.6)
    assert rows.query("name == 'verdict'").value.item() == "pass"
    page = (tmp_path / "r.html").read_text()
    assert "mass and &lt;b&gt;" in page
    assert "<b>" not in page


def test_what_cannot_be_verified_says_what_can(system):
    noisy = system["mass"].noisy(1e-9)
    for call, message in [
        (lambda: rfc.verify(noisy), r"verify\(noisy.exact\)"),
        (lambda: rfc.verify(system.noisy(1)), r"verify\(noisy.exact\)"),
        (lambda: rfc.analyze(noisy, method="sampling"), r"analyze\(noisy.exact\)"),
        (lambda: rfc.verify(system, target={"x1": 1}), "a target for each response"),
    ]:
        with pytest.raises(rfc.RfcError, match=message):
            call()


@pytest.mark.slow
def test_right_systems_pass_and_their_intervals_hold_the_correlations():
    covered = []
    for seed in range(20):
        share = (0.3, 0.03, 0.003)[seed % 3]
        made = rfc.design_system(
            TARGETS, correlation={"mass,<b>": -0.6}, constraints=["<b>"], feasible=share, seed=seed
        )
        report = rfc.verify(made, budget=BUDGET, seed=seed)
        assert report.verdict == "pass"
        covered.append(report.checks[0].low <= -0.6 <= report.checks[0].high)
    assert sum(covered) >= 18
