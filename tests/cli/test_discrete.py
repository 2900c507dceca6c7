"""The commands read and print categories by name."""

import json
from pathlib import Path

import pytest

import rfcdesign as rfc

LEVELS = ["steel", "carbon fibre", "bambú"]
INPUTS = {
    "ribs": {"distribution": "integer", "low": 1, "high": 4},
    "material": {"distribution": "categorical", "levels": LEVELS},
    "height": (0, 1),
}


@pytest.fixture(scope="module")
def mixed():
    return rfc.design({"ribs": 0.3, "material": 0.4, "height": 0.3}, variables=INPUTS)


@pytest.fixture
def problem(mixed, run):
    mixed.save("p.json")
    return mixed


@pytest.mark.parametrize(
    "table",
    [
        "ribs,material,height\n2,carbon fibre,0.5\n4,bambú,0.25\n",
        "Trial points\n\nMaterial;note;height;ribs\n Carbon Fibre ;a;0,5;2\nbambú;b;0,25;4\n",
        "2,carbon fibre,0.5\n4,bambú,0.25\n",
    ],
)
def test_evaluate_reads_names(run, problem, table):
    Path("x.csv").write_text(table, encoding="utf-8")
    result = run("evaluate", "p.json", "x.csv", "--json")
    assert json.loads(result.out)["values"] == problem([[2, 1, 0.5], [4, 2, 0.25]]).tolist()


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2,stele,0.5", "did you mean 'steel'"),
        ("2.5,steel,0.5", "whole number from 1 to 4"),
        ("pieces,steel,0.5", "line 3: ribs is 'pieces'"),
        ("2,steel,", "line 3: height"),
    ],
)
def test_evaluate_refuses_what_is_no_level(run, problem, row, message):
    Path("x.csv").write_text(f"ribs,material,height\n1,steel,0.5\n{row}\n")
    result = run("evaluate", "p.json", "x.csv")
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_the_optimum_names_its_level(run, problem):
    ribs, place, height = problem.optimum().x
    x = json.loads(run("optimum", "p.json", "--json").out)["x"]
    assert x == {"ribs": ribs, "material": LEVELS[int(place)], "height": height}
    rows = [" ".join(line.split()) for line in run("optimum", "p.json").out.splitlines()]
    assert {f"at ribs {ribs:.0f}", f"at material {LEVELS[int(place)]}"} <= set(rows)


def test_plot_holds_a_level_by_name(run, problem):
    line = ["plot", "p.json", "--along", "ribs,height", "--out", "a.svg", "--at"]
    assert run(*line, "material=carbon fibre").status == 0
    assert "material = carbon fibre" in Path("a.svg").read_text(encoding="utf-8")
    assert "did you mean 'steel'" in run(*line, "material=stel").err


@pytest.mark.parametrize("rows", [["# 4,0.5", "M4,0.25"], ["M4,0.25", "# 4,0.5"], ["# 4,0.5"]])
def test_evaluate_keeps_a_level_that_looks_like_a_comment(run, tmp_path, rows):
    screw = {"distribution": "categorical", "levels": ["# 4", "M4"]}
    problem = rfc.design({"screw": 0.6, "gap": 0.4}, variables={"screw": screw, "gap": (0, 1)})
    problem.save("screws.json")
    (tmp_path / "points.csv").write_text("\n".join(["screw,gap", "# checked", *rows]))
    result = run("evaluate", "screws.json", "points.csv")
    points = {"# 4,0.5": [0, 0.5], "M4,0.25": [1, 0.25]}
    assert list(map(float, result.out.split()[1:])) == [problem(points[row]) for row in rows]
    assert "line 2" in result.err
