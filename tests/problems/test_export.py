"""Exported source files against the package, in C, Octave and NumPy."""

import json
import math
import re
import runpy
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rfcdesign as rfc
from rfcdesign.components.linked import Link, Linked
from rfcdesign.components.multiplicative.curves import FORMS
from rfcdesign.components.registry import KINDS
from rfcdesign.problems.definition import Definition
from rfcdesign.problems.export import steps
from rfcdesign.studies.suite.classes import CLASSES
from tests.exported import RUNNERS, STRICT, call, octave
from tests.twins import ishigami

TESTS = Path(__file__).parents[1]
PAIR = {"x1": 0.5, "x2": 0.3, "x1,x2": 0.2}
TRIPLE = {"x1": 0.4, "x2": 0.2, "x1,x2": 0.2, "x1,x2,x3": 0.2}
DISCRETE = [
    {"distribution": "integer", "low": -2, "high": 4},
    {"distribution": "categorical", "levels": ["steel", "brass", "oak"]},
    {
        "distribution": "discrete",
        "values": [0.5, 2, 7.25, 9],
        "probabilities": [0.1, 0.2, 0.3, 0.4],
    },
]
CONTINUOUS = [
    (-3, 7),
    {"distribution": "normal", "mean": 2, "sd": 3},
    {"distribution": "truncated_normal", "mean": 0, "sd": 1, "low": 1, "high": 4},
    {"distribution": "lognormal", "log_mean": 1, "log_sd": 0.5},
    {"distribution": "loguniform", "low": 0.1, "high": 50},
    {"distribution": "triangular", "low": 1, "mode": 2, "high": 5},
    {"distribution": "triangular", "low": 1, "mode": 5, "high": 5},
    {"distribution": "exponential", "scale": 2},
    {"distribution": "weibull", "shape": 1.5, "scale": 2, "shift": 1},
    {"distribution": "gumbel", "location": 1, "scale": 2},
    {"distribution": "quantile_table", "probabilities": [0.1, 0.3, 0.8], "values": [0, 1, 5]},
    {"distribution": "quantile_table", "probabilities": [0, 1], "values": [2, 3]},
]
BETAS_AND_GAMMAS = [
    {"distribution": "beta", "alpha": 2, "beta": 5, "low": 1, "high": 3},
    {"distribution": "beta", "alpha": 0.4, "beta": 0.7},
    {"distribution": "beta", "alpha": 150.5, "beta": 40.5},
    {"distribution": "gamma", "shape": 3, "scale": 2, "shift": 1},
    {"distribution": "gamma", "shape": 0.3, "scale": 1},
    {"distribution": "gamma", "shape": 200.5, "scale": 1},
]
# Each would end a comment or a string, or join two lines, in one of the languages.
AWKWARD = ['a */ "b"', "c\nexit(1)", "d'''??/", "é %{ {{ 7 }} \\", "f\r\u2028g"]


def additive(variables, **options):
    n = len(variables)
    return rfc.design({f"x{i + 1}": 1 / n for i in range(n)}, variables=variables, **options)


def fields():
    """Every form of field and every set of values, with and without a table."""
    pair, fine = ("x1", "x2"), {"resolution": 1000}
    parts = [
        rfc.Field("x1", pure=False, exponent=0),
        rfc.Field(pair, pure=True, exponent=0.3),
        rfc.Field(pair, pure=False, values="normal", **fine),
        rfc.Field(pair, pure=False, values=[-1, 0.5, 2], **fine),
        rfc.Field(("x1", "x2", "x3"), pure=True, resolution=200),
        rfc.Field("x1") * rfc.Field(("x2", "x3")),
    ]
    return rfc.compose(parts, variables=3, mean=0, variance=1)


def linked():
    """Each link, on a polynomial and a field. The stated indices are not this function's."""
    inner = rfc.design(PAIR, landscape={"funnel": 0.7, "rugged": 0.3}).definition
    links = [Link(power, 0.3, 1.5) for power in (0.0, 0.5, 1.0, 2.0)]
    components = tuple(Linked.of(link, 0.2, inner.terms) for link in links)
    return rfc.Problem(Definition(inner.variables, components, (1.0,) * 4, 0, inner.indices, 0, 1))


def system():
    targets = {"mass": PAIR, "stress": {"x1": 0.4, "x1,x2": 0.6}, "cost": PAIR}
    limit = {"stress": (None, 0.25)}
    return rfc.design_system(targets, objectives=["mass", "cost"], constraints=limit)


def awkward():
    shares = {(name,): 1 / len(AWKWARD) for name in AWKWARD}
    metal = {"distribution": "categorical", "levels": ["a??/", "b\\"]}
    variables = dict.fromkeys(AWKWARD, (0, 1)) | {AWKWARD[0]: metal}
    return rfc.design(shares, variables=variables)


@cache
def cases():
    profiles = {f"x{i + 1}": form for i, form in enumerate(FORMS)}
    made = {
        "fields": fields(),
        "waves": rfc.design(TRIPLE, landscape="smooth"),
        "funnel": rfc.design(PAIR, landscape="funnel", mean=-40, variance=9),
        "basin": rfc.deceptive(PAIR, width=0.4),
        "curves": additive([(0, 1)] * len(FORMS), landscape=rfc.Multiplicative(profiles)),
        "cosines": rfc.design(TRIPLE, landscape="ripples"),
        "cusps": rfc.design(PAIR, landscape=rfc.Ripples(profile="cusp")),
        "dependent": rfc.design(PAIR, copula={("x1", "x2"): 0.3}),
        "linked": linked(),
        "continuous": additive(CONTINUOUS),
        "skewed": additive(BETAS_AND_GAMMAS),
        "levels": rfc.design(TRIPLE, variables=DISCRETE),
        "level_waves": rfc.design(TRIPLE, variables=DISCRETE, landscape="smooth"),
        "level_curves": rfc.design(TRIPLE, variables=DISCRETE, landscape="multiplicative"),
        "level_funnel": additive(DISCRETE, landscape="funnel"),
        "awkward": awkward(),
    }
    return {name: problem.with_optimum(10**5) for name, problem in made.items()} | {
        "responses": system()
    }


def points_of(function):
    """Random points, the corners of the finite bounds, and the optimum."""
    x = function.sample(300, seed=1)[0]
    corners = np.where(np.isfinite(function.bounds.T), function.bounds.T, x[:2])
    optimum = function.definition.optimum
    return np.vstack([x, corners, *([optimum.x] if optimum else [])])


def assert_same_values(functions, folder, suffix):
    points = {name: points_of(function) for name, function in functions.items()}
    for name, function in functions.items():
        function.export(folder / f"{name}{suffix}")
    errors = {}
    for name, values in RUNNERS[suffix](folder, points).items():
        function = functions[name]
        difference = np.abs(values - function.response_values(points[name]))
        errors[name] = float((difference / function.joint.deviations).max())
    print(suffix, "largest error:", max(errors.items(), key=lambda item: item[1]))
    assert {name: error for name, error in errors.items() if not error <= 1e-12} == {}


def test_the_cases_cover_every_kind_of_component():
    kinds = {part.kind for function in cases().values() for part in function.joint.components}
    assert kinds == {name for name, kind in KINDS.items() if not kind.runs_user_code}


@pytest.mark.parametrize("suffix", RUNNERS)
def test_exported_values_equal_the_packages(suffix, tmp_path):
    assert_same_values(cases(), tmp_path, suffix)


@cache
def suite_and_saved():
    problems = rfc.suite(10, classes=list(CLASSES))
    made = {name.replace("-", "_") + "_d10": problems.problem(name) for name in CLASSES}
    for path in sorted(TESTS.rglob("*.json")):
        text = path.read_text("utf-8")
        if '"format": "rfcdesign problem"' in text and '"kind": "base"' not in text:
            made[f"saved_{len(made)}_{path.stem.replace('-', '_')}"] = rfc.load(path)
    x = np.random.default_rng(0).random((150, 4))
    y = np.exp(x @ [1.0, 2.0, 0.5, 0.1] + np.sin(9 * x[:, 0] * x[:, 1]))
    return made | {"standin": rfc.represent(x, y, variables=4).instance(1).with_optimum(10**7)}


@pytest.mark.slow
@pytest.mark.parametrize("suffix", RUNNERS)
def test_the_suite_the_saved_files_and_a_stand_in_keep_their_values(suffix, tmp_path):
    assert_same_values(suite_and_saved(), tmp_path, suffix)


@pytest.mark.parametrize("suffix", RUNNERS)
def test_a_point_on_the_edge_of_a_plateau_falls_in_the_same_cell(suffix, tmp_path):
    problem = rfc.design({"x1": 1}, fields=rfc.FieldOptions(resolution=200, exponent=0))
    edges = problem.definition.components[0].grids[0].edges()
    x = np.concatenate([edges, np.nextafter(edges, 0)])[:, None]
    problem.export(tmp_path / f"plateaus{suffix}")
    values = RUNNERS[suffix](tmp_path, {"plateaus": x})["plateaus"]
    assert values[:, 0] == pytest.approx(problem(x), abs=1e-12)


def test_a_base_function_is_refused_by_name(tmp_path):
    inputs = [(-math.pi, math.pi)] * 3
    problem = rfc.design({"x1": 0.3, "x2": 0.45, "x1,x3": 0.25}, variables=inputs, base=ishigami)
    with pytest.raises(rfc.RfcError, match="base function ishigami"):
        problem.export(tmp_path / "based.c")


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(steps, "MAX_EXPORTED_NUMBERS", 1000)
    with pytest.raises(rfc.RfcError, match="over 1,000 numbers"):
        cases()["fields"].export(tmp_path / "large.c")


def test_the_head_describes_the_problem(tmp_path):
    problem = rfc.design(TRIPLE, variables=DISCRETE)
    problem.export(tmp_path / "levels.c")
    head = (tmp_path / "levels.c").read_text()
    assert "x1: from -2.0 to 4.0; integer" in head
    assert "1 stands for brass" in head
    assert "one of 0.5, 2.0, 7.25, 9.0" in head
    assert "0.200000  x1, x2, x3" in head
    assert float(re.search(r"optimum is (\S+),", head)[1]) == problem.optimum().value
    cases()["responses"].export(tmp_path / "responses.m")
    assert "Response 2, stress: must be at most 0.25." in (tmp_path / "responses.m").read_text()


INVALID = {1: [5, 0, 2], 2: [0, 0.5, 2], 3: [0, 0, 3]}  # by the variable that is at fault


def test_c_reports_an_invalid_point(tmp_path):
    cases()["levels"].export(tmp_path / "2 levels.c")
    points = [*INVALID.values(), ["NAN", 0, 2]]
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "2 levels.c"\nint main(void) {\n'
        f"double x[4][3] = {{{', '.join('{%s, %s, %s}' % tuple(x) for x in points)}}}, y;\n"  # noqa: UP031
        "for (int i = 0; i < 4; i++) {\n"
        'printf("%d ", problem_2_levels_evaluate(x[i], &y)); printf("%f ", y); }\n}\n'
    )
    call(tmp_path, "gcc", "-std=c99", *STRICT, "main.c", "-lm", "-o", "main")
    assert call(tmp_path, str(tmp_path / "main")) == "1 nan 2 nan 3 nan 1 nan "


def test_octave_reports_an_invalid_point(tmp_path):
    cases()["levels"].export(tmp_path / "levels.m")
    tries = (
        f"try, levels({x}); catch failure, disp(failure.message); end;" for x in INVALID.values()
    )
    assert re.findall(r"variable (\d) is outside", octave(tmp_path, "".join(tries))) == [*"123"]


def test_numpy_takes_what_the_problem_takes(tmp_path):
    problem = cases()["levels"]
    problem.export(tmp_path / "levels.py")
    evaluate = runpy.run_path(tmp_path / "levels.py")["evaluate"]
    assert evaluate([0, 1, 2]) == pytest.approx(problem([0, 1, 2]))
    assert evaluate(pd.DataFrame({"x3": [2], "x1": [0], "x2": [1]})) == [evaluate([0, 1, 2])]
    assert evaluate(np.empty((0, 3))).shape == (0,)
    for number, x in INVALID.items():
        with pytest.raises(ValueError, match=f"'x{number}' is {x[number - 1]}"):
            evaluate(x)
    with pytest.raises(ValueError, match="shape"):
        evaluate([0, 1])


@pytest.mark.parametrize("suffix", RUNNERS)
def test_the_check_notices_a_changed_number(suffix, tmp_path):
    problem, path = cases()["funnel"], tmp_path / f"changed{suffix}"
    problem.export(path)
    constant = problem.definition.constant
    path.write_text(path.read_text().replace(repr(constant), repr(constant + 1e-6)))
    with pytest.raises((AssertionError, ArithmeticError), match="check"):
        RUNNERS[suffix](tmp_path, {"changed": points_of(problem)})


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("problem.f90", "names no language"),
        ("my-problem.m", "as in my_problem.m"),
        ("exp.m", "would hide"),
        ("end.m", "would hide"),
        ("numpy.py", "would hide"),
        ("yield.py", "would hide"),
    ],
)
def test_a_name_that_cannot_work_is_refused(name, message, tmp_path):
    with pytest.raises(rfc.RfcError, match=message):
        cases()["funnel"].export(tmp_path / name)


@pytest.mark.parametrize("suffix", RUNNERS)
def test_only_an_earlier_export_is_replaced(suffix, tmp_path):
    problem, path = cases()["funnel"], tmp_path / f"solver{suffix}"
    path.write_text("a year's work")
    with pytest.raises(rfc.RfcError, match="is not an exported problem"):
        problem.export(path)
    assert path.read_text() == "a year's work"
    problem.export(path, force=True)
    cases()["levels"].export(path)
    assert "brass" in path.read_text()


@pytest.mark.parametrize("name", ["levels", "responses"])
def test_a_saved_file_says_where_its_check_values_hold(name, tmp_path):
    function = cases()[name]
    function.save(tmp_path / "saved.json")
    saved = json.loads((tmp_path / "saved.json").read_text())
    values = [response["check_values"] for response in saved.get("responses", [saved])]
    assert function.response_values(saved["check_points"]) == pytest.approx(np.transpose(values))


def test_variables_give_their_kinds_and_levels():
    variables = additive([*DISCRETE, (0, 2)]).variables
    assert variables.kinds == ("integer", "categorical", "discrete", "continuous")
    assert variables.levels == (
        (-2, -1, 0, 1, 2, 3, 4),
        ("steel", "brass", "oak"),
        (0.5, 2, 7.25, 9),
        None,
    )
