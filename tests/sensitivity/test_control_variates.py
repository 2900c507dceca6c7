"""The default `analyze`: its accuracy, its routes by budget, and several outputs in one pass."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rfcdesign as rfc
from rfcdesign.sensitivity.sampling import controlled
from rfcdesign.sensitivity.sampling.control_variates import fit_control
from tests.benchmarks.functions import ishigami, oblique_step, sobol_g, steps
from tests.sensitivity.test_analysis import Counted
from tests.sensitivity.test_chaos import both, covered

KINKED = sobol_g("G", [0, 1, 4.5, 9, 99, 99])


def test_a_kinked_function_is_far_closer_than_by_scipy():
    scipys = stats.sobol_indices(
        func=lambda x: KINKED.function(x.T), n=1024, dists=KINKED.inputs, rng=0
    )
    report = rfc.analyze(KINKED.function, 6, budget=1024 * 8, precision=0)
    scipy_error = np.abs(np.r_[scipys.first_order, scipys.total_order] - KINKED.exact).max()
    assert np.abs(both(report) - KINKED.exact).max() < scipy_error / 4
    assert covered(report, KINKED.exact).all()


def test_a_control_variate_that_follows_noise_biases_nothing():
    """Over seeds, the mean error must be within its own standard error's reach."""
    jumps = steps("steps", [3, 2, 1], 0.37)
    options = {"budget": 600, "method": "sampling", "interactions": False}
    errors = [both(rfc.analyze(jumps.function, 3, seed=s, **options)) for s in range(40)]
    assert stats.ttest_1samp(errors, jumps.exact).pvalue.min() > 1e-3


def test_a_budget_too_small_for_sampling_goes_to_the_emulator():
    weights = np.arange(1.0, 21)
    function = Counted(lambda x: x @ weights)
    report = rfc.analyze(function, 20, budget=60)
    assert (report.method, report.evaluations, function.points) == ("chaos", 60, 60)
    assert report.indices.total == pytest.approx(weights**2 / (weights**2).sum())
    assert any("emulator alone" in note for note in report.notes)


def test_a_small_budget_goes_to_the_emulator_only_if_that_misses_little():
    smooth = ishigami()
    report = rfc.analyze(smooth.function, smooth.inputs, budget=400)
    assert (report.method, report.evaluations <= 400) == ("chaos", True)
    assert both(report) == pytest.approx(smooth.exact, abs=1e-4)
    rough = rfc.analyze(lambda x: np.sin(999 * x[:, 0] * x[:, 1]), 2, budget=400)
    assert (rough.method, rough.evaluations <= 400) == ("sampling", True)


def test_a_noisy_problem_needs_no_method():
    report = rfc.analyze(rfc.design({"x1": 0.7, "x2": 0.3}, landscape="funnel").noisy(0.1))
    assert report.indices.first == pytest.approx([0.7, 0.3], abs=0.03)


def test_an_additive_function_is_not_searched():
    function = Counted(lambda x: np.sin(300 * x).sum(axis=1))
    report = rfc.analyze(function, 8, budget=20_000, precision=0)
    assert "not looked for" not in " ".join(report.unchecked)
    assert function.points > 19_980


TIMES = np.array([0.0, 1.0, 3.0])


@pytest.mark.parametrize("budget", [20, 3000])
@pytest.mark.parametrize(
    ("function", "names"),
    [
        (lambda x: x[:, :1] + x[:, 1:] * TIMES, ("y1", "y2", "y3")),
        (lambda x: [float(x[0]) + float(x[1]) * t for t in TIMES], ("y1", "y2", "y3")),
        (lambda x: {f"t{t:g}": x[:, 0] + x[:, 1] * t for t in TIMES}, ("t0", "t1", "t3")),
        (lambda x: {f"t{t:g}": float(x[0]) + x[1] * t for t in TIMES}, ("t0", "t1", "t3")),
        (lambda x: pd.DataFrame(x[:, :1] + x[:, 1:] * TIMES, columns=[*"abc"]), ("a", "b", "c")),
    ],
)
def test_several_outputs_take_one_pass(function, names, budget):
    counted = Counted(function)
    report = rfc.analyze(counted, 2, budget=budget)
    assert (report.names, counted.points <= budget) == (names, True)
    seconds = [report[name].indices.total[1] for name in names]
    assert seconds == pytest.approx(TIMES**2 / (1 + TIMES**2), abs=1e-6)
    assert report.aggregate.first == pytest.approx([3 / 13, 10 / 13], abs=1e-6)


def test_a_constant_output_costs_the_others_nothing(tmp_path):
    report = rfc.analyze(lambda x: np.c_[x[:, 0], np.ones(len(x)), -x[:, 0]], 2, budget=5000)
    assert (report.names, list(report.refused)) == (("y1", "y3"), ["y2"])
    assert report.correlation[0, 1] == pytest.approx(-1)
    report.save(tmp_path / "report.html")
    assert "All outputs together" in (tmp_path / "report.html").read_text("utf-8")


def test_a_system_gives_each_response():
    targets = {"mass": {"x1": 1}, "stress": {"x1": 0.25, "x1,x2": 0.75}}
    report = rfc.analyze(rfc.design_system(targets, landscape="smooth"), budget=10_000)
    assert report["stress"].indices["x1,x2"] == pytest.approx(0.75, abs=0.005)
    with pytest.raises(rfc.RfcError, match="a target is for one output"):
        rfc.analyze(lambda x: x * 2, 2, target={"x1": 1})


@pytest.mark.parametrize("failures", [2, 5])
def test_a_lone_nan_fails_all_outputs_also_in_the_first_runs(failures):
    calls = iter(range(30))

    def simulator(point):
        call = next(calls)
        if call < failures or call == 20:
            return np.nan
        return {"sum": point[0] + 2 * point[1], "first": point[0]}

    report = rfc.analyze(simulator, 2, budget=30, vectorized=False)
    assert report["sum"].indices.first == pytest.approx([0.2, 0.8])
    assert report["first"].indices.first == pytest.approx([1, 0])


RARE = {"distribution": "categorical", "levels": [*"abc"], "probabilities": [0.5, 0.498, 0.002]}


def test_a_category_too_rare_for_the_emulator_is_sampled():
    variables = {"kind": RARE} | {f"u{i}": (0, 1) for i in range(11)}
    assert rfc.analyze(lambda x: x.sum(axis=1), variables, budget=122).method == "sampling"


def test_the_emulator_takes_any_unit_whose_square_is_a_number():
    def indices(unit):
        report = rfc.analyze(lambda x: unit * np.exp(x[:, 0] + 2 * x[:, 1]), 2, budget=30)
        return report.indices.total

    assert indices(1e140) == pytest.approx(indices(1))
    with pytest.raises(rfc.RfcError, match="rescale"):
        indices(1e-200)


def test_a_bounded_function_of_normal_inputs_gets_no_variance_in_the_tails():
    step = oblique_step("step", np.array([1, 0.8, 0.6]))
    report = rfc.analyze(step.function, step.inputs, budget=80_000, precision=0, seed=2)
    assert both(report) == pytest.approx(step.exact, abs=0.01)


def test_a_level_that_is_too_rare_for_the_emulator_is_not_guessed():
    rare = {"distribution": "integer", "low": 0, "high": 2, "probabilities": [0.5, 0.498, 0.002]}
    report = rfc.analyze(
        lambda x: x[:, 1] * np.where(x[:, 0] == 2, 61, 1), {"k": rare, "u": (0, 1)}, budget=500
    )
    low, high = report.indices.total_interval[1]
    assert low < 0.281 < high


@pytest.mark.parametrize("seed", range(3))
def test_a_linear_function_gets_its_exact_indices(seed):
    report = rfc.analyze(lambda x: x[:, 0] + 2 * x[:, 1], 2, budget=20_000, seed=seed)
    np.testing.assert_allclose(report.indices.first, [0.2, 0.8], atol=1e-6)


def test_control_variates_of_unequal_quality_leave_no_bias(monkeypatch):
    scales = iter([1.0, 1.0, 0.8, 0.6] * 100)

    def spoiled(variables, a, b, plain, swaps, mixed, effort):
        scale = next(scales)
        return fit_control(variables, a, b, scale * plain, swaps, scale * mixed, effort)

    monkeypatch.setattr(controlled, "fit_control", spoiled)
    report = rfc.analyze(lambda x: x[:, 0] + 2 * x[:, 1], 2, budget=20_000)
    np.testing.assert_allclose(report.indices.first, [0.2, 0.8], atol=1e-3)
