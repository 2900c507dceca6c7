import numpy as np
import pytest
from scipy import stats

import rfcdesign as rfc
from rfcdesign.sensitivity.runs.analysis import analyze_runs
from rfcdesign.sensitivity.runs.tables import read_runs
from tests.outside import DATA, needs_data
from tests.sensitivity.coverage_cases import least_coverage

_PARTS = np.array([(1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * np.pi**8 * 8 / 225])
S1, S2, S13 = _PARTS / _PARTS.sum()
ISHIGAMI = np.array([S1, S2, 0, S1 + S13, S2, S13])
BOX = [(-np.pi, np.pi)] * 3
# First-order, then total, from the OpenTURNS 1.21 documentation.
WING = [0.1244, 0, 0.2202, 0.0005, 0.0001, 0.0018, 0.1411, 0.4117, 0.0850, 0.0033]
WING += [0.1278, 0, 0.2259, 0.0005, 0.0001, 0.0019, 0.1452, 0.4197, 0.0876, 0.0033]


def ishigami(runs, seed=0):
    x = np.random.default_rng(seed).uniform(-np.pi, np.pi, (runs, 3))
    return x, np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2


def sobol_g(runs, a, seed=0):
    """Runs of Sobol's G function, which has a kink on each axis, and its exact indices."""
    x, parts = np.random.default_rng(seed).random((runs, len(a))), 1 / 3 / (1 + a) ** 2
    whole = np.prod(1 + parts)
    exact = np.r_[parts, parts / (1 + parts) * whole] / (whole - 1)
    return x, np.prod((np.abs(4 * x - 2) + a) / (1 + a), axis=1), exact


def both(report):
    return np.r_[report.indices.first, report.indices.total]


def covered(report, exact):
    low, high = np.vstack([report.indices.first_interval, report.indices.total_interval]).T
    return (low <= exact) & (exact <= high)


def test_ishigami_from_300_runs_passes_its_own_target():
    target = {"x1": S1, "x2": S2, "x1,x3": S13}
    report = analyze_runs(*ishigami(300), variables=BOX, target=target)
    assert both(report) == pytest.approx(ISHIGAMI, abs=1e-4)
    assert report.indices["x1", "x3"] == pytest.approx(S13, abs=1e-4)
    assert (report.mean, report.variance) == pytest.approx((3.5, _PARTS.sum()), rel=1e-4)
    assert (report.method, report.verdict, report.fit.usable) == ("chaos", "pass", True)
    assert covered(report, ISHIGAMI).all()


@pytest.mark.parametrize("runs", [300, pytest.param(400, marks=pytest.mark.slow)])
def test_the_wing_weight(runs):
    wing = pytest.importorskip("uqtestfuns").WingWeight()
    bounds = np.array([marginal.parameters for marginal in wing.prob_input.marginals])
    x = np.random.default_rng(0).uniform(*bounds.T, (runs, 10))
    assert both(analyze_runs(x, wing(x))) == pytest.approx(WING, abs=0.01)


@pytest.mark.parametrize("seed", [0, *(pytest.param(s, marks=pytest.mark.slow) for s in (1, 2))])
def test_pure_noise_gives_no_indices_and_no_pass(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.random((50, 10)), rng.normal(size=50)
    report = analyze_runs(x, y, target={"x1": 0.5, "x2": 0.5}, tolerance=0.5)
    assert (report.fit.usable, report.verdict) == (False, "inconclusive")
    assert np.isnan(both(report)).all()
    assert report.notes[0].startswith("No usable fit")


def test_ten_lucky_runs_of_noise_are_no_fit_but_ten_of_a_line_are():
    rng = np.random.default_rng(13056)  # among the luckiest of 20,000 seeds
    x, y = rng.random((10, 3)), rng.normal(size=10)
    fit = analyze_runs(x, y).fit
    assert fit.q2 > 0.8
    assert not fit.usable
    assert analyze_runs(x, x[:, 0] + 0.01 * y).fit.usable


def test_a_poor_fit_has_wide_intervals_and_no_verdict():
    rng = np.random.default_rng(0)
    x = rng.random((400, 2))
    y = x[:, 0] + 0.3 * np.sin(300 * x[:, 1])
    report = analyze_runs(x, y, target={"x2": 1})
    exact = np.array([1 / 12, 0.045] * 2) / (1 / 12 + 0.045)
    assert (report.fit.usable, report.verdict) == (False, "inconclusive")
    assert covered(report, exact).all()
    assert "Do not trust" in report.notes[0]


def test_a_wrong_target_fails_unless_the_inputs_are_dependent():
    x = np.random.default_rng(0).random((60, 2))
    report = analyze_runs(x, x @ [1, 2], variables=[(0, 1)] * 2, target={"x1": 0.22, "x2": 0.78})
    failed = {check.label for check in report.checks if check.verdict == "fail"}
    assert (report.verdict, failed) == ("fail", {"x1", "x2"})
    x[:, 1] += 3 * x[:, 0]
    report = analyze_runs(x, x[:, 0], target={"x1": 1}, allow_dependent=True)
    assert report.verdict == "inconclusive"


def test_scale_offset_and_row_order_do_not_matter():
    x = np.random.default_rng(0).random((60, 2))
    y = np.abs(x[:, 0] - 0.3) * (1 + x[:, 1])
    report = analyze_runs(x, y)
    # The search for the process's parameters passes the rounding of a large offset on.
    expected = pytest.approx(both(report), abs=report.indices.uncertainty / 100)
    for inputs, output in ((x, y + 1e9), (x, 1e-13 * y), (x[::-1], y[::-1]), (1e6 + x, y)):
        assert both(analyze_runs(inputs, output)) == expected


def test_one_variable():
    x = np.linspace(2, 3, 20)
    assert both(analyze_runs(x, np.exp(x))) == pytest.approx([1, 1])


def test_a_three_way_interaction_with_no_lower_part_among_20_inputs():
    x = np.random.default_rng(0).uniform(-1, 1, (300, 20))
    report = analyze_runs(x, x[:, 2] * x[:, 8] * x[:, 15], variables=[(-1, 1)] * 20)
    assert report.indices["x3,x9,x16"] == pytest.approx(1)


def test_non_uniform_inputs():
    inputs = [stats.norm(5, 2), stats.triang(0.3, 0, 9), stats.gamma(3), stats.loguniform(1, 9)]
    rng = np.random.default_rng(0)
    x = np.column_stack([marginal.rvs(200, random_state=rng) for marginal in inputs])
    variances = np.array([marginal.var() for marginal in inputs])
    report = analyze_runs(x, x.sum(axis=1), variables=inputs)
    assert report.indices.first == pytest.approx(variances / variances.sum(), abs=1e-3)


def test_polynomials_do_not_invent_variance_in_unseen_tails():
    x = np.random.default_rng(0).normal(size=(200, 2))
    report = analyze_runs(x, np.sin(2 * x[:, 0]) + x[:, 1] ** 2, variables=[stats.norm()] * 2)
    assert both(report) == pytest.approx([0.2, 0.8] * 2, abs=0.01)
    assert covered(report, np.array([0.2, 0.8] * 2)).all()


def test_intervals_allow_for_variance_that_lies_in_unseen_tails():
    x = np.random.default_rng(0).normal(size=(200, 2))
    report = analyze_runs(x, np.exp(x[:, 0]) + 2 * x[:, 1], variables=[stats.norm()] * 2)
    parts = np.array([np.e**2 - np.e, 4])
    assert covered(report, np.tile(parts / parts.sum(), 2)).all()


def skewed_runs(marginal, effect):
    """60 runs of x1's standardised effect, times a factor in x3, plus x2 squared."""
    rng = np.random.default_rng(0)
    x = np.column_stack([marginal.rvs(60, random_state=rng), rng.random((60, 2))])
    y = effect(x[:, 0]) * 0.3 * (1 + x[:, 2]) + x[:, 1] ** 2
    return analyze_runs(x, y, variables=[marginal, (0, 1), (0, 1)]).indices


SKEWED_TOTAL = 0.21 / (0.21 + 4 / 45)


@pytest.mark.parametrize("marginal", [stats.beta(0.1, 5), stats.gamma(0.1), stats.lognorm(1.5)])
def test_an_output_that_is_linear_in_a_long_tailed_input(marginal):
    indices = skewed_runs(marginal, lambda x: (x - marginal.mean()) / marginal.std())
    assert indices.total[0] == pytest.approx(SKEWED_TOTAL, abs=1e-3)


def test_an_output_that_follows_the_logarithm_of_a_long_tailed_input():
    indices = skewed_runs(stats.lognorm(1.5), lambda x: np.log(x) / 1.5)
    low, high = indices.total_interval[0]
    assert low <= SKEWED_TOTAL <= high


@needs_data
def test_the_crash_box():
    inputs = "Width,Height,Thickness,Length,Velocity,Mass_Im"
    report = analyze_runs(*read_runs(DATA / "crashbox_runs.csv", inputs, "Peak_Impact_Force_KN"))
    assert (report.variables.names, report.fit.runs) == (("Thickness", "Velocity"), 333)
    assert both(report) == pytest.approx([0.967, 0.016, 0.984, 0.033], abs=0.025)


def hits_of_usable_fits(function, seeds):
    """For each usable fit, whether each index's interval covers the exact one."""
    shares = {"x1": 0.5, "x2": 0.3, "x3": 0.15, "x1,x3": 0.05}
    problem = rfc.design(shares, fields=rfc.FieldOptions(resolution=4))
    hits = []
    for seed in range(seeds):
        if function == "designed":
            x, bounds = np.random.default_rng(seed).random((200, 3)), problem.bounds
            y, exact = problem(x), both(problem)
        elif function == "ishigami":
            (x, y), exact, bounds = ishigami(80, seed), ISHIGAMI, BOX
        else:
            (x, y, exact), bounds = sobol_g(100, np.array([0, 1, 4.5]), seed), [(0, 1)] * 3
        report = analyze_runs(x, y, variables=bounds, seed=seed)
        if report.fit.usable:
            hits.append(covered(report, exact))
    return hits


def test_intervals_cover_on_a_few_seeds():
    hits = hits_of_usable_fits("sobol_g", seeds=8)
    assert len(hits) >= 4
    assert np.mean(hits, axis=0).min() >= least_coverage(len(hits))


@pytest.mark.slow
@pytest.mark.parametrize("function", ["ishigami", "sobol_g", "designed"])
def test_intervals_cover_the_exact_indices(function):
    hits = hits_of_usable_fits(function, seeds=200)
    print(f"{function}: {len(hits)} usable fits, coverage {np.mean(hits, axis=0).round(3)}")
    assert len(hits) >= 100
    assert np.mean(hits, axis=0).min() >= 0.9


@pytest.mark.slow
def test_5000_runs_of_30_inputs():
    x, y, exact = sobol_g(5000, np.arange(30) / 2)
    report = analyze_runs(x, y)
    assert report.fit.usable
    assert covered(report, exact).mean() >= least_coverage(len(exact))


def on_a_grid(function, levels, jitter=0.0):
    """Runs of `function(x1)` plus a line in x2 of the same variance: both shares are 1/2."""
    x = np.reshape(np.meshgrid(np.linspace(-1, 1, levels), np.linspace(-1, 1, 12)), (2, -1)).T
    x = np.clip(x + np.random.default_rng(0).normal(0, jitter, x.shape), -1, 1)
    slope = np.sqrt(3 * function(np.linspace(-1, 1, 100_001)).var())
    return x, function(x[:, 0]) + slope * x[:, 1]


@pytest.mark.parametrize("function", [np.abs, lambda x: 1 / (1 + 25 * x**2)])
@pytest.mark.parametrize(("levels", "jitter"), [(13, 0), (21, 1e-5)])
def test_a_fit_does_not_swing_between_the_levels_of_a_grid(function, levels, jitter):
    indices = analyze_runs(*on_a_grid(function, levels, jitter), variables=[(-1, 1)] * 2).indices
    low, high = indices.interval("x1")
    assert indices["x1"] == pytest.approx(0.5, abs=0.02)
    assert low < 0.5 < high


def test_a_true_claim_does_not_fail_on_a_coarse_grid():
    report = analyze_runs(
        *on_a_grid(np.exp, 3), variables=[(-1, 1)] * 2, target={"x1": 0.5, "x2": 0.5}
    )
    assert report.verdict == "inconclusive"
    assert "too few levels" in report.unchecked[0]
