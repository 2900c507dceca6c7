"""Indices from runs under long tails, steep ends and distributions that the runs gave."""

import numpy as np
import pytest
from scipy import stats

import rfcdesign as rfc
from tests.sensitivity.coverage_cases import SET_ASIDE, TUNED_ON, Case, between, least_coverage
from tests.sensitivity.test_chaos import both, covered, on_a_grid

CUBE = TUNED_ON["cube of a lognormal"]


def analysed(case, seed, **options):
    variables = list(case.inputs) if case.stated else None
    return rfc.analyze_runs(
        *case.sample(seed), variables=variables, target=case.shares, seed=seed, **options
    )


@pytest.mark.parametrize(
    "case",
    [
        CUBE,
        Case(lambda x: x**5, stats.lognorm(0.7), 100),
        Case(lambda x: (x - 2) ** 3, stats.lognorm(1), 100, lambda x: x - 3, stats.norm(50, 2)),
        Case(lambda x: x**3, stats.lognorm(1), 100),
        Case(lambda x: x**9, stats.norm(), 200),
        Case(lambda x: x**4, stats.norm(), 60, np.square, stats.loguniform(1, 100)),
        Case(np.square, stats.beta(0.5, 3), 60, lambda x: x, stats.triang(0.2)),
    ],
)
def test_a_polynomial_of_the_inputs_comes_out_exactly(case):
    report = analysed(case, 0)
    assert both(report) == pytest.approx(case.exact, abs=1e-6)
    assert report.variance == pytest.approx(2 * case.parts.sum(), rel=1e-6)
    assert report.verdict == "pass"


def test_a_polynomial_that_was_printed_to_eight_digits():
    case = Case(lambda x: x**3, stats.lognorm(0.5), 200, np.square, stats.lognorm(0.5))
    x, y = (np.char.mod("%.8g", values).astype(float) for values in case.sample(0))
    assert both(rfc.analyze_runs(x, y, variables=case.inputs)) == pytest.approx(
        case.exact, abs=1e-4
    )


@pytest.mark.parametrize(
    "case",
    [
        Case(lambda x: np.log(100 + x), stats.lognorm(1), 100),
        Case(lambda x: x / (30 + x), stats.lognorm(1), 100),
        Case(lambda x: np.exp(-0.02 * x), stats.lognorm(1), 100),
    ],
)
def test_a_truncated_series_that_matches_every_run_is_not_trusted_in_a_long_tail(case):
    report = analysed(case, 5000)
    assert both(report) == pytest.approx(case.exact, abs=0.03)
    assert covered(report, case.exact).all()


def test_a_series_that_suits_the_runs_by_luck_does_not_pass_for_exact():
    case = SET_ASIDE["boundary layer times a line"]
    report = analysed(case, 2004)
    assert both(report) == pytest.approx(case.exact, abs=1e-3)
    assert covered(report, case.exact).all()
    assert report.fit.q2 < 1 - 1e-6  # at fresh points it is 1 - 5e-6


def test_a_noisy_cube_keeps_its_long_tail():
    case = Case(lambda x: x**3, stats.lognorm(1), 200)
    x, y = case.sample(0)
    noisy = y + np.random.default_rng(1).normal(0, 1e-4 * y.std(), len(y))
    report = rfc.analyze_runs(x, noisy, variables=case.inputs)
    assert both(report) == pytest.approx(case.exact, abs=0.01)


def test_a_true_claim_does_not_fail_where_the_runs_miss_a_pole():
    assert analysed(Case(lambda x: 1 / x, between(0.001, 1), 100), 5005).verdict == "inconclusive"


@pytest.mark.parametrize("power", [4, 5, 6])
def test_a_power_that_all_but_vanishes_at_the_runs_gets_its_half(power):
    rng = np.random.default_rng(power)
    x = np.c_[rng.lognormal(size=200), rng.random(200)]
    deviation = np.sqrt(np.exp(2 * power**2) - np.exp(power**2))
    y = x[:, 0] ** power / deviation + np.sqrt(12) * x[:, 1]
    options = {"variables": [stats.lognorm(1), (0, 1)], "target": {"x1": 0.5, "x2": 0.5}}
    report = rfc.analyze_runs(x, y, **options)
    assert (report.verdict, both(report)) == ("pass", pytest.approx([0.5] * 4, abs=1e-3))
    noisy = rfc.analyze_runs(x, y + rng.normal(0, 0.01, 200), **options)
    assert noisy.verdict == "inconclusive"
    assert "the tail of x1 lies far beyond the runs" in noisy.unchecked[0]


def test_the_tail_of_a_normal_input_leaves_a_verdict_possible():
    case = Case(np.sin, stats.norm(), 300)
    x, y = case.sample(0)
    report = rfc.analyze_runs(x, y, variables=case.inputs, target={"x1": 0.1, "x2": 0.9})
    assert report.verdict == "fail"


def test_analyze_runs_and_represent_state_one_variance():
    x = np.random.default_rng(0).random((60, 2))
    y = x[:, 0] + 0.1 * np.sin(200 * x[:, 1])
    assert rfc.analyze_runs(x, y).variance == pytest.approx(rfc.represent(x, y).variance, rel=1e-12)


def test_intervals_allow_for_bounds_that_the_runs_gave():
    case = TUNED_ON["sum, range of the runs"]
    report = analysed(case, 0)
    assert covered(report, case.exact).all()
    assert 0.01 < report.indices.uncertainty < 0.06


def test_a_count_of_variables_puts_them_on_the_unit_interval():
    report = rfc.analyze_runs(*TUNED_ON["sum, range of the runs"].sample(0), variables=3)
    assert both(report) == pytest.approx([1 / 3] * 6, abs=1e-9)


def test_intervals_reach_the_distribution_of_runs_that_are_not_uniform():
    x, y = Case(lambda x: x, stats.norm(), 400).sample(0)
    assert covered(rfc.analyze_runs(x, y), np.full(4, 0.5)).all()


@pytest.mark.parametrize("function", [np.abs, np.square, np.exp, lambda x: 1 / (1 + 25 * x**2)])
@pytest.mark.parametrize("levels", [3, 4, 5, 7])
def test_intervals_on_a_coarse_grid_of_a_continuous_input(function, levels):
    report = rfc.analyze_runs(*on_a_grid(function, levels), variables=[between(-1, 1)] * 2)
    assert covered(report, np.full(4, 0.5)).all()


def test_intervals_cover_and_no_true_claim_fails_on_one_seed_of_each_small_case():
    cases = [case for case in SET_ASIDE.values() if case.runs <= 100]
    reports = [analysed(case, seed, allow_dependent=True) for seed, case in enumerate(cases, 1000)]
    hits = [covered(report, case.exact).mean() for report, case in zip(reports, cases, strict=True)]
    assert np.mean(hits) >= least_coverage(len(cases))
    assert "fail" not in {report.verdict for report in reports}


@pytest.mark.slow
@pytest.mark.parametrize("name", [*TUNED_ON, *SET_ASIDE])
def test_intervals_cover_and_no_true_claim_fails(name):
    case = (TUNED_ON | SET_ASIDE)[name]
    # About one random table in 500 looks dependent. It gets indices, but no verdict.
    reports = [analysed(case, seed, allow_dependent=True) for seed in range(1000, 1200)]
    given = [report for report in reports if not np.isnan(both(report)).any()]
    coverage = np.mean([covered(report, case.exact) for report in given], axis=0).min()
    failed = sum(report.verdict == "fail" for report in reports)
    width = np.median([report.indices.uncertainty for report in given])
    print(f"\n{name}: {len(given)} fits, {coverage:.1%} covered, within {width:.2g}, {failed} fail")
    assert len(given) >= 195
    assert coverage >= 0.9
    assert not failed
