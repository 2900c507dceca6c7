"""Designs on whole-number, categorical and continuous variables together."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import differential_evolution, minimize_scalar

import rfcdesign as rfc
from tests.twins import assert_moments_confirmed, largest_error, on_grid, points

VARIABLES = {
    "ribs": {"distribution": "integer", "low": 1, "high": 3, "probabilities": [0.6, 0.3, 0.1]},
    "material": {
        "distribution": "categorical",
        "levels": ["steel", "aluminium", "wood", "carbon"],
        "probabilities": [0.55, 0.25, 0.15, 0.05],
    },
    "bolts": stats.binom(24, 0.4),
    "span": (2, 5),
}
TARGET = {
    "ribs": 0.15,
    "material": 0.15,
    "bolts": 0.15,
    "span": 0.15,
    "ribs,material": 0.1,
    "bolts,span": 0.1,
    "ribs,bolts,span": 0.1,
    "ribs,material,bolts,span": 0.1,
}
DESIGNS = {
    "rugged": {},
    "raw": {"fields": rfc.FieldOptions(pure=False), "tolerance": 1},
    "paired": {"fields": rfc.FieldOptions(resolution=80)},
    "planted": {"optimum": "planted"},
    "planted and paired": {"optimum": "planted", "fields": rfc.FieldOptions(resolution=80)},
    "smooth": {"landscape": "smooth"},
    "mixed": {"landscape": {"funnel": 0.5, "smooth": 0.3, "rugged": 0.2}},
    "on a funnel": {"landscape": {"funnel": 0.5, "rugged": 0.5}, "optimum": "planted"},
}


def enumerated_minimum(problem):
    """All levels on a fine line of the last variable, and the best few polished along it."""
    lines = [own.levels for own in problem.definition.variables.marginals[:-1]]
    lines.append(np.linspace(*problem.bounds[-1], 2001))
    values, least = on_grid(problem, lines), np.inf
    for flat in np.argsort(values, axis=None)[:40]:
        *levels, at = np.unravel_index(flat, values.shape)
        fixed = [line[k] for line, k in zip(lines, levels, strict=False)]
        ends = lines[-1][max(at - 1, 0)], lines[-1][min(at + 1, 2000)]
        found = minimize_scalar(
            lambda x, fixed=fixed: problem([*fixed, x]), bounds=ends, options={"xatol": 1e-10}
        )
        least = min(least, found.fun, values.flat[flat])
    return least


@pytest.mark.parametrize("name", DESIGNS)
def test_enumeration_confirms_the_indices_and_the_optimum(name, tmp_path):
    rfc.design(TARGET, variables=VARIABLES, **DESIGNS[name]).save(tmp_path / "p.json")
    problem = rfc.load(tmp_path / "p.json")
    assert name == "raw" or largest_error(problem) < 1e-9
    assert_moments_confirmed(problem, nodes=22)
    best, least = problem.optimum(), enumerated_minimum(problem)
    assert best.certified
    assert best.lower_bound <= least == pytest.approx(best.value, abs=1e-9)
    x = points(problem, 50)
    assert not problem.gradient(x)[:, :3].any()
    step = np.array([0, 0, 0, 1e-8])
    slopes = (problem(x + step) - problem(x - step)) / 2e-8
    np.testing.assert_allclose(problem.gradient(x)[:, 3], slopes, atol=1e-5, rtol=1e-4)
    assert [problem(point) for point in x] == problem(x).tolist()


@pytest.mark.parametrize("name", ["rugged", "mixed"])
def test_sampling_designs_and_verifies_them(name):
    problem = rfc.design(TARGET, variables=VARIABLES, method="saltelli", **DESIGNS[name])
    assert largest_error(problem) < 0.005
    assert rfc.verify(problem).verdict == "pass"


def test_composed_and_deceptive_problems():
    product = rfc.Field("ribs,span", pure=False) * rfc.Field("material,span", landscape="smooth")
    composed = rfc.compose(product, rfc.Funnel(), variables=VARIABLES)
    trap = rfc.deceptive(TARGET, variables=VARIABLES, width=0.25)
    for problem in (composed, trap):
        assert_moments_confirmed(problem, nodes=26)
        assert problem.optimum().certified
        assert problem.optimum().value == pytest.approx(enumerated_minimum(problem), abs=1e-9)


@pytest.mark.parametrize("landscape", ["rugged", "smooth", {"funnel": 0.5, "smooth": 0.5}])
def test_the_optimum_over_many_levels_and_uneven_ones(landscape):
    gauges = {"distribution": "discrete", "values": [0.8, 1.2, 2.5]}
    variables = [stats.randint(0, 700), stats.randint(-150, 150), gauges]
    target = {"x1": 0.3, "x2": 0.3, "x1,x2": 0.2, "x2,x3": 0.2}
    problem = rfc.design(target, variables=variables, landscape=landscape)
    values = on_grid(problem, [own.levels for own in problem.definition.variables.marginals])
    assert problem.optimum().certified
    assert problem.optimum().value == values.min()
    assert problem.integrality.tolist() == [True, True, False]
    with pytest.raises(rfc.RfcError, match=r"x3 is 1\.0: give one of 0\.8, 1\.2, 2\.5"):
        problem([3, 4, 1])


@pytest.mark.parametrize("landscape", ["rugged", "smooth", "funnel"])
def test_neighbouring_whole_numbers_are_alike_and_categories_are_not(landscape):
    def likeness(variable):
        for seed in range(8):
            problem = rfc.design({"x1": 1}, variables=[variable], landscape=landscape, seed=seed)
            values = problem(np.arange(60.0)[:, None])
            yield np.corrcoef(values[1:], values[:-1])[0, 1]

    assert min(likeness({"distribution": "integer", "low": 0, "high": 59})) > 0.8
    categories = {"distribution": "categorical", "levels": [f"c{j}" for j in range(60)]}
    assert abs(np.mean([*likeness(categories)])) < 4 / np.sqrt(8 * 60)


def test_binary_variables_alone():
    variables = [{"distribution": "integer", "low": 0, "high": 1}] * 16
    target = {"x1": 0.2, "x1,x2": 0.3, tuple(f"x{i}" for i in range(1, 17)): 0.5}
    for optimum in ("natural", "planted"):
        problem = rfc.design(target, variables=variables, optimum=optimum)
        values = on_grid(problem, [np.arange(2.0)] * 16)
        assert (values.mean(), values.var()) == pytest.approx((0, 1), abs=1e-12)
        assert problem.optimum().certified
        assert problem.optimum().value == pytest.approx(values.min(), abs=1e-12)


def test_frames_name_the_levels_and_other_values_are_refused():
    problem = rfc.design(TARGET, variables=VARIABLES)
    frame = pd.DataFrame({"span": 3.0, "material": ["wood", "Steel"], "ribs": 2, "bolts": [9, 10]})
    expected = problem([[2, 2, 9, 3], [2, 0, 10, 3]])
    assert (problem(frame) == expected).all()
    assert problem(frame.iloc[1]) == problem(dict(frame.iloc[1])) == expected[1]
    with pytest.raises(rfc.RfcError, match="did you mean 'wood'"):
        problem(frame.replace("wood", "wod"))
    for x in ([1.5, 0, 9, 3], [[1.5, 0, 9, 3]] * 9):
        with pytest.raises(rfc.RfcError, match=r"ribs is 1\.5.*a whole number from 1 to 3"):
            problem(x)
    with pytest.raises(rfc.RfcError, match=r"material is 4\.0: give a level's place from 0 to 3"):
        problem([1, 4, 9, 3])
    found = differential_evolution(
        problem, problem.bounds, integrality=problem.integrality, rng=0, maxiter=20
    )
    assert found.fun >= problem.optimum().lower_bound
