import json
from pathlib import Path

import numpy as np
import pytest

import rfcdesign as rfc
from tests.outside import DATA, needs_data

X = np.random.default_rng(0).random((40, 2)).round(4)
Y = (X[:, 0] ** 2 + X[:, 0] * X[:, 1]).round(8)
LINES = ["a,b,cost", *(f"{a},{b},{y}" for (a, b), y in zip(X, Y, strict=True))]
QUICK = ("--instances", 2, "--report", "report.json")


@pytest.fixture
def table(run):
    Path("runs.csv").write_text("\n".join([*LINES, "0.5,0.5,failed", "0.2,0.1,"]))
    return "runs.csv"


def test_file_k_is_instance_k(run, table):
    done = run("represent", table, "--out", "a/b", "--bounds", "0:1", "--json", *QUICK)
    found = json.loads(done.out)
    assert next(iter(found["responses"].values()))["rows"] == {
        "given": 42,
        "left_out": 2,
        "merged": 0,
    }
    assert sorted(Path("a/b").iterdir()) == [*map(Path, found["problems"])]
    assert json.loads(Path("report.json").read_text())["responses"] == found["responses"]
    expected = rfc.represent(X, Y, variables=[(0, 1)] * 2).instance(2)
    assert np.array_equal(rfc.load("a/b/instance-02.json")(X), expected(X))


def test_a_spreadsheets_export_reads_as_the_clean_table(run):
    Path("clean.csv").write_text("\n".join(LINES))
    rows = (line.replace(",", ";").replace(".", ",") for line in LINES)
    Path("saved.csv").write_text("\r\n".join(["Crash runs;;", ";;", *rows, ";;"]), "utf-8-sig")
    for name in ("clean", "saved"):
        assert run("represent", f"{name}.csv", "--out", name, *QUICK).status == 0
    assert Path("saved/instance-01.json").read_text() == Path("clean/instance-01.json").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--out", "."), "already holds files"),
        (("--out", "runs.csv"), "no writable folder"),
        (("--out", "runs.csv/new"), "no writable folder"),
        (("--out", "new", "--instances", 0), "--instances is 0"),
        (("--out", "new", "--report", "runs.csv"), ".html or .json"),
        (("--out", "new", "--report", "new/instance-01.json"), "taken for an instance"),
        (("--out", "new", "--output", "cots"), "did you mean 'cost'"),
        (("--out", "new", "--unexplained", "rough"), "unknown unexplained"),
    ],
)
def test_a_refusal_leaves_nothing_behind(run, table, options, message):
    done = run("represent", table, *options)
    assert (done.status, message in done.err) == (2, True), done.err
    assert [*Path().iterdir()] == [Path(table)]


@needs_data
@pytest.mark.slow
def test_crashbox_in_one_command(run):
    columns = ("--inputs", "Thickness,Velocity", "--output", "Peak_Impact_Force_KN")
    done = run("represent", DATA / "crashbox_runs.csv", *columns, "--out", "out", *QUICK[:2])
    assert done.status == 0
    assert "333 distinct" in done.out
    assert len([*Path("out").glob("instance-*.json")]) == 2
    assert "Problems like Peak_Impact_Force_KN" in Path("out/report.html").read_text("utf-8")


@needs_data
def test_dependent_inputs_are_named_with_a_way_on(run):
    done = run("represent", DATA / "building_energy.csv", "--out", "out")
    assert done.status == 2
    assert "surface area (on relative compactness)" in done.err
    assert "--inputs 'relative compactness,orientation,glazing area'" in done.err
    inputs = "relative compactness,orientation,glazing area"
    again = run("represent", DATA / "building_energy.csv", "--inputs", inputs, "--out", "o", *QUICK)
    assert again.status == 0


@pytest.mark.slow
def test_from_a_table_with_limits_to_a_ranking(run):
    rows = (f"{a},{b},{3 + a + b:.8f},{5 - a * b:.8f}" for a, b in X)
    Path("runs.csv").write_text("\n".join(["a,b,mass,<i>stress", *rows]))
    roles = ("--objectives", "mass", "--constraints", "<i>stress=:4.7")
    done = run(
        "represent", "runs.csv", *roles, "--rank", 40, "--instances", 3, "--out", "o", "--json"
    )
    found, page = json.loads(done.out), Path("o/report.html").read_text("utf-8")
    assert rfc.load("o/instance-03.json").limits == {"<i>stress": (-np.inf, 4.7)}
    assert found["feasible"]["original"] == np.mean(X.prod(axis=1) >= 0.3)
    assert f"{found['ranking'][0]['optimiser']} came first" in page
    assert "<i>" not in page


@pytest.mark.parametrize("limit", ["cost<3", "cost=3", "cost=a:b", ":3"])
def test_a_malformed_limit_is_shown_its_form(run, table, limit):
    done = run("represent", table, "--out", "o", "--objectives", "b", "--constraints", limit)
    assert (done.status, "stress=:250" in done.err) == (2, True)


@needs_data
@pytest.mark.slow
def test_all_crashbox_outputs_in_one_command(run):
    columns = ("--inputs", "Thickness,Velocity", "--output", "all")
    assert run("represent", DATA / "crashbox_runs.csv", *columns, "--out", "o", *QUICK).status == 0
    assert len(rfc.load("o/instance-01.json").responses) == 6


def test_a_ranking_without_an_objective_is_refused_before_anything_is_written(run):
    Path("runs.csv").write_text("\n".join([LINES[0] + ",c", *(f"{row},4" for row in LINES[1:])]))
    roles = ("--objectives", "c", "--constraints", "cost=:1")
    done = run("represent", "runs.csv", *roles, "--rank", 20, "--out", "o")
    assert (done.status, "unusable: c" in done.err, Path("o").exists()) == (2, True, False)


def test_the_way_round_dependent_inputs_keeps_the_roles(run):
    rows = (f"{a},{b},{2 * a},{a + b},{a - b}" for a, b in X)
    Path("runs.csv").write_text("\n".join(["a,b,twice,mass,stress", *rows]))
    roles = ("--objectives", "mass", "--constraints", "stress=:0")
    done = run("represent", "runs.csv", *roles, "--out", "o")
    assert (done.status, "` with your other options" in done.err) == (2, True)
