"""Integer and categorical inputs in tables of runs."""

import unicodedata

import numpy as np
import pandas as pd
import pytest

import rfcdesign as rfc
from tests.sensitivity.test_chaos import both, covered

STRENGTH = {"steel": 3.0, "étain": -1.0, "oak": 0.5}
CHANCES = np.array([0.5, 0.3, 0.2])
VARIABLES = {
    "material": {"distribution": "categorical", "levels": [*STRENGTH], "probabilities": [*CHANCES]},
    "ribs": {"distribution": "integer", "low": 1, "high": 4},
    "gap": (0, 1),
}


def table(runs=120, seed=0):
    rng = np.random.default_rng(seed)
    material = rng.choice([*STRENGTH], runs, p=CHANCES)
    frame = pd.DataFrame(
        {"material": material, "ribs": rng.integers(1, 5, runs), "gap": rng.random(runs)}
    )
    return frame, frame.material.map(STRENGTH) * frame.ribs**2 + 40 * frame.gap


def exact():
    """First-order and total indices, by enumerating the levels."""
    cells = np.outer([*STRENGTH.values()], np.arange(1, 5) ** 2)
    cells -= CHANCES @ cells.mean(axis=1)
    material, ribs = CHANCES @ cells.mean(axis=1) ** 2, np.mean((CHANCES @ cells) ** 2)
    whole, gap = CHANCES @ (cells**2).mean(axis=1), 1600 / 12
    return np.array([material, ribs, gap, whole - ribs, whole - material, gap]) / (whole + gap)


def test_a_binary_input_has_the_distribution_of_its_runs():
    rng = np.random.default_rng(0)
    x = np.c_[rng.integers(0, 2, 300), rng.random(300)]
    y = x[:, 0] + np.sqrt(3) * x[:, 1]
    report = rfc.analyze_runs(x, y)
    assert both(report) == pytest.approx([0.5] * 4, abs=0.01)
    assert covered(report, np.full(4, 0.5)).all()
    assert not rfc.analyze_runs(x, y, variables={"x1": (0, 1)}).variables.discrete.any()


def test_stated_levels_give_exact_indices_from_runs_and_from_a_function():
    frame, y = table()
    report = rfc.analyze_runs(frame, y, variables=VARIABLES)
    assert both(report) == pytest.approx(exact(), abs=1e-9)
    assert report.fit.predict(frame) == pytest.approx(y.to_numpy())
    assert report.fit.predict([1, 2, 0.5]) == pytest.approx([16])

    def function(x):
        return np.array([*STRENGTH.values()])[x[:, 0].astype(int)] * x[:, 1] ** 2 + 40 * x[:, 2]

    report = rfc.analyze(function, VARIABLES, method="chaos", budget=100)
    assert both(report) == pytest.approx(exact(), abs=1e-9)


def test_an_instance_has_the_runs_indices_over_the_levels(tmp_path):
    rfc.represent(*table(), variables=VARIABLES).instance().save(tmp_path / "like.json")
    problem = rfc.load(tmp_path / "like.json")
    nodes, weights = np.polynomial.legendre.leggauss(30)
    grid = np.meshgrid(range(3), range(1, 5), (nodes + 1) / 2, indexing="ij")
    y = problem(np.reshape(grid, (3, -1)).T).reshape(3, 4, 30)
    mean, square = (CHANCES @ (y**k @ weights / 2).mean(axis=1) for k in (1, 2))
    material = CHANCES @ ((y @ weights / 2).mean(axis=1) - mean) ** 2 / (square - mean**2)
    assert (mean, square - mean**2) == pytest.approx((29.75, problem.variance))
    assert [material, *both(problem)] == pytest.approx([exact()[0], *exact()])


def test_main_effects_are_the_conditional_means():
    curves = rfc.analyze_runs(*table(), variables=VARIABLES).main_effects
    mean_strength = CHANCES @ [*STRENGTH.values()]
    assert curves[0].y == pytest.approx(7.5 * np.array([*STRENGTH.values()]) + 20)
    assert curves[1].y == pytest.approx(mean_strength * np.arange(1, 5) ** 2 + 20)
    assert curves[2].y == pytest.approx(7.5 * mean_strength + 40 * curves[2].x)


def test_the_coding_of_categories_does_not_matter():
    rng = np.random.default_rng(1)
    level, gap = rng.integers(0, 6, 150), rng.random(150)
    y = rng.normal(size=6)[level] * np.abs(gap - 0.4) + rng.normal(0, 0.02, 150)
    found = []
    for names in ("abcdef", "fcadbe", [4, 2, 0, 5, 1, 3]):
        frame = pd.DataFrame({"kind": pd.Categorical(np.array([*names])[level]), "gap": gap})
        indices = rfc.analyze_runs(frame, y).indices
        found.append(np.r_[indices.first, indices.total_interval.ravel()])
    assert np.ptp(found, axis=0).max() < 1e-9


@pytest.mark.parametrize("dtype", [bool, "boolean", object, "category"])
@pytest.mark.parametrize("levels", [[True, False], ["true", "false"]])
def test_truth_values_are_matched_to_their_levels_by_name(dtype, levels):
    rng = np.random.default_rng(0)
    on, u = rng.random(60) < 0.2, rng.random(60)
    switch = {"distribution": "categorical", "levels": levels, "probabilities": [0.2, 0.8]}
    x = pd.DataFrame({"on": pd.Series(on).astype(dtype), "u": u})
    report = rfc.analyze_runs(x, (1 + on) * u, variables={"on": switch, "u": (0, 1)})
    assert (report.mean, report.variance) == pytest.approx((0.6, 1.6 / 3 - 0.36))
    assert report.fit.predict(x) == pytest.approx((1 + on) * u)


def test_repeats_of_every_combination_of_levels():
    frame, _ = table(200)
    y = frame.material.map(STRENGTH) * frame.ribs**2
    stated = {name: VARIABLES[name] for name in ("material", "ribs")}
    report = rfc.analyze_runs(frame[[*stated]], y, variables=stated)
    assert report.indices.first == pytest.approx(exact()[:2] / (1 - exact()[2]))


def test_a_file_reads_alike_in_its_ordinary_forms(tmp_path):
    frame, y = table(60)
    frame = frame.assign(job=[f"job-{k}" for k in range(60)], force=y)
    sloppy = [
        [name, f" {name.upper()} ", unicodedata.normalize("NFD", name), name][k % 4]
        for k, name in enumerate(frame.material)
    ]
    forms = [
        frame.to_csv(index=False),
        "Runs of May\n\n" + frame.to_csv(sep=";", decimal=",", index=False),
        frame.assign(material=sloppy).to_csv(sep="\t"),
    ]
    expected = rfc.analyze_runs(*table(60))
    for text in forms:
        (tmp_path / "runs.csv").write_text(text, encoding="utf-8")
        report = rfc.analyze_runs(*rfc.read_runs(tmp_path / "runs.csv"))
        assert report.variables.names == ("material", "ribs", "gap")
        assert both(report) == pytest.approx(both(expected), abs=1e-9)


@pytest.mark.parametrize("names", [("304", "316", "Ti64"), ("EU", "US", "NA"), ("0", "+", "-")])
def test_levels_that_look_like_numbers_or_gaps(names, tmp_path):
    frame, y = table()
    expected = rfc.analyze_runs(frame, y)
    frame["material"] = frame.material.map(dict(zip(STRENGTH, names, strict=True)))
    frame.assign(y=y).to_csv(tmp_path / "runs.csv", index=False)
    for given in ((frame, y), rfc.read_runs(tmp_path / "runs.csv")):
        report = rfc.analyze_runs(*given)
        assert both(report) == pytest.approx(both(expected), abs=1e-9)
        assert report.fit.predict(frame) == pytest.approx(y)


def test_none_is_a_level_and_an_empty_cell_is_not():
    frame, y = table(60)
    frame["material"] = frame.material.replace("oak", "None")
    frame.loc[0, "material"] = None
    report = rfc.analyze_runs(frame, y)
    assert set(report.variables.marginals[0].labels) == {"None", "steel", "étain"}
    assert report.fit.runs == 59


@pytest.mark.parametrize(
    ("column", "cell", "variables", "message"),
    [
        ("material", "stel", VARIABLES, "did you mean 'steel'"),
        ("material", "stel", None, "'stel' of material has one complete run.*spelling"),
        ("ribs", 2.5, VARIABLES, "ribs is 2.5 in row 3.*whole number from 1 to 4"),
        ("material", "oak", {"material": (0, 1)}, "holds text"),
    ],
)
def test_a_bad_cell(column, cell, variables, message):
    frame, y = table()
    frame = frame.astype(object)
    frame.loc[3, column] = cell
    with pytest.raises(rfc.RfcError, match=message):
        rfc.analyze_runs(frame, y, variables=variables)


@pytest.mark.parametrize(("levels", "message"), [(900, "names the runs"), (201, "limit of 200")])
def test_too_many_levels(levels, message):
    frame, y = table(1000)
    with pytest.raises(rfc.RfcError, match=message):
        rfc.analyze_runs(frame.assign(job=[f"j{k % levels}" for k in range(1000)]), y)


@pytest.mark.slow
def test_intervals_allow_for_probabilities_that_the_runs_gave():
    hits = [covered(rfc.analyze_runs(*table(100, seed)), exact()) for seed in range(200)]
    print(f"\nlevels of the runs: coverage {np.mean(hits, axis=0).min():.3f}")
    assert np.mean(hits, axis=0).min() >= 0.9


def test_too_small_a_budget_for_the_levels_is_refused_before_any_run():
    with pytest.raises(rfc.RfcError, match="levels of material: give at least 25"):
        rfc.analyze(lambda x: 1 / 0, VARIABLES, method="chaos", budget=20)
