"""`analyze_runs` on dependent inputs: blocks, Shapley effects, and what is still refused."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import lognorm, norm, uniform

import rfcdesign as rfc
from rfcdesign.reports.json_file import read_report
from rfcdesign.sensitivity.runs.observed_law import ObservedLaw
from rfcdesign.variables.variables import as_variables
from tests.outside import DATA, needs_data
from tests.sensitivity.gaussian import estimates, linear_truth

SLOPES = np.array([1.0, 2.0, 1.0])
MATRIX = np.array([[1, 0.7, 0], [0.7, 1, 0], [0, 0, 1]])


def gaussian_runs(runs, seed=0):
    return np.random.default_rng(seed).multivariate_normal(np.zeros(3), MATRIX, runs)


def ordered_runs(runs, seed=0):
    """a < b, and an independent c."""
    u = np.random.default_rng(seed).random((runs, 3))
    return pd.DataFrame(np.c_[np.sort(u[:, :2]), u[:, 2]], columns=[*"abc"])


def test_a_gaussian_copula_gives_each_input_its_effect():
    x = gaussian_runs(500)
    report = rfc.analyze_runs(x, x @ SLOPES, target={"x1": 0.1, "x2": 0.8, "x3": 0.1})
    values, low, high = estimates(report.indices)
    truth = linear_truth(SLOPES, MATRIX)
    assert ((low <= truth) & (truth <= high)).all()
    assert np.abs(values - truth).max() < 0.05
    assert report.groups.names == ("x1 + x2", "x3")
    assert report.variables.copula.matrix == pytest.approx(MATRIX, abs=0.05)
    assert report.verdict == "fail"


def test_blocks_get_indices_where_no_copula_fits(tmp_path):
    x = ordered_runs(300)
    report = rfc.analyze_runs(x, x.b - x.a + x.c, groups={"low": ["a"]})
    low, high = report.groups.first_interval[0]
    assert low <= 0.4 <= high  # the variances are 1/18 and 1/12
    assert high - low < 0.25
    assert report.groups.names == ("a + b", "c")
    assert np.isnan(report.indices.shapley).all()
    assert np.isnan(report.indices.total).tolist() == [True, True, False]
    assert "No Gaussian copula fits a + b" in str(report)
    assert "divide a block: low" in str(report)
    report.save(tmp_path / "report.json")
    assert str(read_report(tmp_path / "report.json")) == str(report)
    report.save(tmp_path / "report.html")


def fits(x):
    n = x.shape[1]
    law = ObservedLaw(as_variables(n), x, [tuple(range(n))], (), lambda x: x[:, 0], seed=0)
    return not law.misfits


def test_the_test_of_a_copula_tells_its_tables_from_others():
    assert sum(fits(np.exp(gaussian_runs(200, seed)[:, :2])) for seed in range(10)) >= 9
    assert not any(fits(ordered_runs(200, seed).to_numpy()[:, :2]) for seed in range(5))
    z = np.random.default_rng(0).normal(size=(200, 2))
    assert not fits(np.c_[z[:, 0], z[:, 0] ** 2 + 0.3 * z[:, 1]])
    assert not fits(np.c_[z[:, 0], 2 * z[:, 0]])


def test_no_copula_fits_a_wavy_link_or_one_curved_pair_among_many():
    rng = np.random.default_rng(1)
    u = rng.random(200)
    assert not fits(np.c_[u, u + 0.3 * np.sin(4 * np.pi * u) + 0.08 * rng.normal(size=200)])
    z = rng.normal(size=(200, 8)).cumsum(axis=1)
    assert fits(z)
    assert not fits(np.c_[z, z[:, 0] ** 2 + rng.normal(size=200)])


def test_an_output_among_the_inputs_and_a_stated_copula_are_refused():
    x = ordered_runs(50)
    runs = x.assign(y=x.b + x.c)
    with pytest.raises(rfc.RfcError, match="the output y is also among the inputs"):
        rfc.analyze_runs(runs, runs.y)
    with pytest.raises(rfc.RfcError, match="give only the marginals"):
        rfc.analyze_runs(x, runs.y, variables=as_variables(3).with_copula(MATRIX))


def test_dependent_columns_of_a_file_must_be_named_as_inputs(tmp_path):
    x = ordered_runs(300)
    x.assign(y=x.b + x.c).to_csv(tmp_path / "runs.csv", index=False)
    with pytest.raises(rfc.RfcError, match=r"not named.*b \(on a\).*name with --inputs"):
        rfc.analyze_runs(*rfc.read_runs(tmp_path / "runs.csv", output="y"))
    assert rfc.analyze_runs(*rfc.read_runs(tmp_path / "runs.csv", "a,b,c")).indices.dependent


@needs_data
def test_the_shapes_of_buildings_form_one_block():
    path = DATA / "building_energy.csv"
    x, y = rfc.read_runs(path, list(pd.read_csv(path))[:8], "heating load")
    groups = rfc.analyze_runs(x, y).groups
    blocks = [name.split(" + ") for name in groups.names]
    assert list(map(len, blocks)) == [5, 1, 2]
    # Every combination of the blocks was run, so means over the runs give the indices.
    direct = [y.groupby([x[name] for name in block]).transform("mean").var() for block in blocks]
    assert groups.first == pytest.approx(direct / y.var(), abs=0.005)


def test_allow_dependent_takes_the_inputs_as_independent():
    x = ordered_runs(300)
    report = rfc.analyze_runs(x, x.a + x.b, variables=3, allow_dependent=True)
    assert report.indices.first == pytest.approx([0.5, 0.5, 0], abs=1e-6)


def test_a_small_budget_under_a_copula_goes_to_the_emulator():
    truth = linear_truth(SLOPES, MATRIX)
    target = dict(zip(["x1", "x2", "x3"], truth[6:], strict=True))
    report = rfc.analyze(
        lambda x: x @ SLOPES, [norm()] * 3, copula=MATRIX, budget=60, target=target
    )
    assert (report.method, report.evaluations, report.verdict) == ("chaos", 60, "pass")
    assert estimates(report.indices)[0] == pytest.approx(truth, abs=0.005)


def test_a_budget_too_small_to_sample_and_too_large_to_fit_is_spent_in_part(monkeypatch):
    monkeypatch.setattr("rfcdesign.sensitivity.runs.latin_hypercube.MAX_RUNS", 60)
    report = rfc.analyze(lambda x: x @ SLOPES, [norm()] * 3, copula=MATRIX, budget=1000)
    assert report.evaluations == 60
    assert report.indices.shapley == pytest.approx(linear_truth(SLOPES, MATRIX)[6:], abs=0.005)


def ishigami(x):
    return np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2


def beam(x):
    return x[:, 0] * x[:, 1] ** 3 / (x[:, 2] * x[:, 3] ** 3)


def hinge(x):
    return np.maximum(x[:, 0] + x[:, 1], 0) + np.tanh(x[:, 2]) * x[:, 3] + 0.5 * x[:, 4]


MODELS = {
    ishigami: ([uniform(-np.pi, 2 * np.pi)] * 3, {"x1,x3": 0.8}),
    beam: ([lognorm(s) for s in (0.2, 0.05, 0.1, 0.05)], {"x1,x2": 0.5, "x3,x4": 0.8}),
    hinge: ([norm()] * 5, {"x1,x2": 0.4, "x2,x3": -0.3, "x4,x5": 0.8}),
}


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_a_thousand_runs_give_the_effects_of_nonlinear_models(model):
    marginals, copula = MODELS[model]
    sampled = rfc.analyze(model, marginals, copula=copula)
    x = sampled.variables.from_independent(np.random.default_rng(0).random((1000, len(marginals))))
    indices = rfc.analyze_runs(x, model(x)).indices
    error = np.abs(indices.shapley - sampled.indices.shapley).max()
    low, high = indices.shapley_interval.T
    covered = np.mean((low <= sampled.indices.shapley) & (sampled.indices.shapley <= high))
    print(f"\noff by {error:.3f}, widest interval {np.max(high - low):.3f}, {covered:.0%} covered")
    assert error < 0.03


@pytest.mark.slow
def test_intervals_allow_for_the_fitted_distribution():
    truth, covered = linear_truth(SLOPES, MATRIX), []
    for seed in range(100, 140):
        x = gaussian_runs(200, seed)
        indices = rfc.analyze_runs(x, x @ SLOPES).indices
        _, low, high = estimates(indices)
        if not np.isnan(indices.shapley).any():
            covered.append((low <= truth) & (truth <= high))
    print(f"\n{len(covered)} tables with a copula, {np.mean(covered):.1%} covered")
    assert len(covered) >= 38
    assert np.mean(covered) >= 0.93
