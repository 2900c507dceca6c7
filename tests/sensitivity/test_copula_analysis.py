"""`analyze` and `verify` under a copula, against the closed forms of linear Gaussian models."""

import chaospy as cp
import numpy as np
import pytest
from scipy.stats import norm

import rfcdesign as rfc
from rfcdesign.reports.json_file import read_report
from rfcdesign.sensitivity.sampling.laws import GaussianLaw
from rfcdesign.variables.copula import as_copula
from tests.sensitivity.gaussian import estimates, linear_truth, random_correlation

TARGET = {"x1": 0.40, "x2": 0.25, "x1,x3": 0.35}


def linear_case(n, seed, **options):
    rng = np.random.default_rng(seed)
    slopes, matrix = rng.normal(size=n), random_correlation(n, rng)
    report = rfc.analyze(lambda x: x @ slopes, [norm()] * n, copula=matrix, seed=seed, **options)
    return report, linear_truth(slopes, matrix)


@pytest.fixture(scope="module")
def problem():
    return rfc.design(TARGET, copula={"x1,x2": 0.6})


@pytest.mark.parametrize("n", [2, 4, *(pytest.param(n, marks=pytest.mark.slow) for n in (7, 10))])
def test_linear_gaussian_models_match_their_closed_form(n):
    report, truth = linear_case(n, seed=n)
    error = np.abs(estimates(report.indices)[0] - truth).max()
    print(f"\n{n} inputs: off by {error:.4f} after {report.evaluations:,} evaluations")
    assert error < 0.005
    assert report.indices.shapley.sum() == pytest.approx(1)


def test_random_orders_estimate_the_same_effects():
    report, truth = linear_case(9, seed=0, budget=600_000)
    values, low, high = estimates(report.indices)
    assert (np.abs(values - truth) < high - low).all()
    assert report.indices.uncertainty < 0.04
    assert report.evaluations <= 600_000


@pytest.mark.slow
@pytest.mark.parametrize(("n", "budget"), [(3, 5000), (3, 300_000), (5, 50_000), (9, 50_000)])
def test_intervals_cover(n, budget):
    covered = []
    for seed in range(100, 160):
        report, truth = linear_case(n, seed, budget=budget)
        _, low, high = estimates(report.indices)
        covered.append((low <= truth) & (truth <= high))
    print(f"\n{n} inputs, budget {budget}: {np.mean(covered):.1%} covered")
    assert np.mean(covered) >= 0.93


def test_a_walk_takes_the_steps_of_conditional_sampling():
    rng, names = np.random.default_rng(0), list("abcdef")
    copula = as_copula({"a,c": 0.7, "c,f": -0.5, "b,e": 0.9}, names)
    law = GaussianLaw(copula, lambda scores: scores)
    states, fresh = law.draw(rng.random((5, 6))), law.draw(rng.random((5, 6)))
    orders = np.argsort(rng.random((5, 6)), axis=1)
    steps = list(law.walk(states, fresh, orders))
    assert len(steps) == 5
    for count, step in enumerate(steps, 1):
        for row, order in enumerate(orders):
            plain = copula.conditional(states, fresh, order[:count].tolist())
            np.testing.assert_allclose(step[row], plain[row], atol=1e-12)


def test_verify_passes_a_designed_problem_and_confirms_its_other_indices(problem):
    report = rfc.verify(problem)
    assert report.verdict == "pass"
    assert [check.target for check in report.checks] == pytest.approx([0.575, 0.25, 0.175])
    values, low, high = estimates(report.indices)
    assert (np.abs(values - estimates(problem.indices)[0]) < high - low).all()


def test_verify_fails_an_effect_that_is_off(problem):
    report = rfc.verify(problem, target={"x1": 0.525, "x2": 0.3, "x3": 0.175})
    assert report.verdict == "fail"
    assert [check.subset for check in report.checks if check.verdict == "fail"] == [
        ("x1",),
        ("x2",),
    ]


def test_a_small_budget_leaves_the_verdict_open(problem):
    report = rfc.verify(problem, budget=3000)
    assert (report.verdict, report.evaluations <= 3000) == ("inconclusive", True)


def test_sampling_goes_on_until_it_meets_a_rare_event():
    def fails(x):
        return 1.0 * (x.sum(axis=1) > 7.8)

    report = rfc.analyze(fails, [norm()] * 2, copula={"x1,x2": 0.5}, budget=1_500_000)
    low, high = report.indices.shapley_interval.T
    assert ((low <= 0.5) & (high >= 0.5)).all()


def test_a_claim_about_a_subset_is_refused(problem):
    with pytest.raises(rfc.RfcError, match="subsets of dependent inputs have none"):
        rfc.verify(problem, target={"x1": 0.5, "x2,x3": 0.5})
    with pytest.raises(rfc.RfcError, match="subsets of dependent inputs have none"):
        rfc.analyze(pytest.fail, 3, copula={"x1,x2": 0.6}, target=TARGET)


def test_several_outputs_groups_and_a_joint_distribution():
    def model(x):
        return {"sum": x.sum(axis=1), "first": x[:, 0], "flat": np.ones(len(x))}

    joint = cp.MvNormal([0, 0, 0], [[1, 0.5, 0], [0.5, 1, 0], [0, 0, 1]])
    report = rfc.analyze(model, joint, groups={"pair": ["x1", "x2"]}, budget=200_000)
    assert list(report.refused) == ["flat"]
    assert report["sum"].groups["pair"] == pytest.approx(0.75, abs=0.01)
    assert report["first"].indices.shapley == pytest.approx([0.875, 0.125, 0], abs=0.01)
    assert report.correlation[0, 1] == pytest.approx(0.75, abs=0.01)
    assert report.aggregate.shapley == pytest.approx([0.475, 0.325, 0.2], abs=0.01)
    assert "Shapley effects of 2 outputs" in str(report)


def test_a_saved_report_keeps_its_copula_and_effects(problem, tmp_path):
    report = rfc.verify(problem, budget=50_000)
    report.save(tmp_path / "report.json")
    back = read_report(tmp_path / "report.json")
    assert back.variables.copula.matrix.tolist() == problem.copula.tolist()
    assert str(back) == str(report)
    rows = back.to_frame().query("section == 'index' and kind == 'shapley'")
    assert rows.estimate.tolist() == report.indices.shapley.tolist()
    assert rows.target.tolist() == pytest.approx([0.575, 0.25, 0.175])
    back.save(tmp_path / "report.html")
    assert "x1 and x2" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("interactions", [True, False])
def test_independent_inputs_get_bounds_on_their_effects(interactions):
    def model(x):
        return x[:, 0] + 3 * x[:, 0] * x[:, 1] * x[:, 2]

    report = rfc.analyze(model, [(-1, 1)] * 4, budget=200_000, interactions=interactions)
    truth = np.array([2 / 3, 1 / 6, 1 / 6, 0])
    low, high = report.indices.shapley_interval.T
    assert ((low <= truth + 1e-9) & (truth <= high + 1e-9)).all()
    assert (high - low).max() < (0.05 if interactions else 0.15)
    assert "Shapley" in str(report)
