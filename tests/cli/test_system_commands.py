"""The commands and the plots on systems."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rfcdesign as rfc

SPEC = Path(__file__).parents[2] / "examples" / "constrained.toml"
TWO = {"a": {"x1": 0.5, "x2": 0.5}, "b": {"x1": 0.3, "x2": 0.7}}


@pytest.fixture(scope="module")
def designed():
    return rfc.design_system(**rfc.read_spec(SPEC))


@pytest.fixture
def system(run, designed):
    designed.save("s.json")
    return designed


@pytest.mark.slow
def test_design_saves_and_verifies_a_system(run, designed):
    result = run("design", SPEC, "--out", "s.json", "--json", "--report", "r.json")
    assert (result.status, json.loads(result.out)["verdict"]) == (0, "pass")
    assert rfc.load("s.json").limits == designed.limits
    assert run("plot", "r.json", "--kind", "correlations", "-o", "p.png").status == 0
    assert "choose one of mass, stress" in run("plot", "r.json", "-o", "p.png").err


def test_verify_exits_with_1_on_a_wrong_claim(run, system):
    rfc.System(replace(system.definition, feasible=0.3)).save("s.json")
    result = run("verify", "s.json", "--budget", "1e5")
    assert result.status == 1
    assert "Outside the tolerance: the feasible share." in result.out


def test_evaluate_gives_each_response_and_the_violation(run, system):
    x, values = system.sample(30)
    pd.DataFrame(x, columns=system.names).to_csv("x.csv", index=False)
    header, *rows = run("evaluate", "s.json", "x.csv").out.split()
    assert header == "mass,stress,vibration,violation"
    assert (np.loadtxt(rows, delimiter=",") == np.c_[values, system.violation(x)]).all()
    assert json.loads(run("evaluate", "s.json", "x.csv", "--json").out)["values"] == values.tolist()


def test_optimum_is_the_constrained_one(run, system):
    shown = json.loads(run("optimum", "s.json", "--json").out)
    assert (shown["certified"], shown["active"]) == (True, ["stress", "vibration"])
    assert system.violation(shown["x"]) == 0
    assert shown["value"] == system(shown["x"])[0] > system["mass"].optimum().value
    assert run("optimum", "s.json").out.count("active") == 2


def test_optimum_of_two_objectives_is_the_front(run):
    two = rfc.design_system(TWO, landscape="smooth")
    two.save("s.json")
    shown = json.loads(run("optimum", "s.json", "--json", "--points", 4).out)
    assert two(pd.DataFrame(shown["x"])).tolist() == shown["values"]
    assert shown["hypervolume"] == list(two.front(4).hypervolume)
    assert "hypervolume" in run("optimum", "s.json", "--points", 4).out
    assert "not stored" in run("optimum", "s.json", "--store").err
    front, ax = two.front(), rfc.plots.front(two, objectives="b,a")
    assert (ax.collections[-1].get_offsets() == front.values[front.certified, ::-1]).all()


def test_a_section_shades_just_what_is_infeasible_and_marks_the_optimum(designed):
    best = designed.optimum().x
    ax = rfc.plots.slice_2d(designed, "height,thickness", response="stress", points=21)
    height, thickness = np.meshgrid(np.linspace(10, 30, 21), np.linspace(1, 5, 21))
    x = np.c_[thickness.ravel(), np.full(441, best[1]), height.ravel()]
    values, shade, *_, star = ax.collections
    assert (values.get_array().ravel() == designed(x)[:, 1]).all()
    assert (shade.get_array().mask.ravel() == (designed.violation(x) == 0)).all()
    assert star.get_offsets().tolist() == [[best[2], best[0]]]
    elsewhere = rfc.plots.slice_1d(designed, "height", at={"width": 30})
    assert "optimum" not in elsewhere.get_legend_handles_labels()[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("plot s.json -o p.png --kind indices", "with --output"),
        ("plot s.json -o p.png --kind front", "two objectives"),
        ("plot s.json -o p.png --response masss", "unknown response"),
        ("plot s.json -o p.png --kind deviations", "needs estimates"),
        ("verify s.json --target t.toml", "leave out --target"),
        ("optimum s.json --points 3", "leave it out"),
    ],
)
def test_what_does_not_apply_to_a_system_is_named(run, system, line, message):
    result = run(*line.split())
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_verify_prints_a_summary_or_one_response_in_full(run, system):
    system.save("s.json")
    line = ("verify", "s.json", "--budget", "1e5")
    assert "Inputs by importance" not in run(*line).out
    assert "Inputs by importance" in run(*line, "--output", "mass").out
    assert "did you mean 'mass'" in run(*line, "--output", "mas").err
