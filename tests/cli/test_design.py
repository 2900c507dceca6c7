"""`design`, `verify` and `evaluate`, as a user runs them."""

import json
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

import pytest

import rfcdesign as rfc
from tests.twins import largest_error

QUICKSTART = Path(__file__).parents[2] / "examples" / "quickstart.toml"


@pytest.fixture
def saved(run):
    assert run("design", QUICKSTART, "--out", "p.json", "--no-verify").status == 0
    return Path("p.json")


def test_design_prints_target_realised_and_estimate(run):
    done = run("design", QUICKSTART, "--out", "p.json")
    row = next(line for line in done.out.splitlines() if "x1,x3" in line)
    assert done.status == 0
    assert row.count("0.350") >= 2
    same = rfc.design({"x1": 0.4, "x2": 0.25, "x1,x3": 0.35}, seed=0)
    assert rfc.load("p.json")([0.2, 0.5, 0.9]) == same([0.2, 0.5, 0.9])


def test_json_is_one_object_and_options_replace_the_specs(run):
    done = run("design", QUICKSTART, "--out", "p.json", "--json", "--seed", 4, "--method=saltelli")
    assert json.loads(done.out)["verdict"] == "pass"
    assert rfc.load("p.json").definition.provenance["seed"] == 4
    assert 0 < largest_error(rfc.load("p.json")) < 0.005


def test_design_from_a_noisy_table_says_what_moved(run):
    Path("t.csv").write_text("name,S1,S1_conf,ST,ST_conf\na,.6,.02,1.,.02\nb,-.01,.02,.41,.02\n")
    Path("bounds.txt").write_text("a 0 10\nb -1 1\n")
    done = run("design", "t.csv", "--out", "p.json", "--variables", "bounds.txt", "--json")
    assert done.status == 0
    assert "first-order b from -0.01 to 0" in done.err
    assert {"given": -0.01, "used": 0}.items() <= next(
        moved for moved in json.loads(done.out)["adjustments"] if moved["given"] < 0
    ).items()
    assert rfc.load("p.json").bounds.tolist() == [[0, 10], [-1, 1]]


def test_a_file_that_the_spec_names_is_never_overwritten(run, saved):
    Path("t.csv").write_text("subset,share\nx1,4\nx2,5\n")
    Path("s.toml").write_text('normalize = true\n[target]\nfamily = "read"\npath = "t.csv"')
    assert "overwritten" in run("design", "s.toml", "--out", "t.csv").err
    assert "overwritten" in run("verify", saved, "--target", "s.toml", "--report", "t.csv").err
    assert run("design", "t.csv", "--normalize", "--out", "q.json", "--no-verify").status == 0
    assert rfc.load("q.json").indices["x1"] == pytest.approx(4 / 9)


def test_verify_exits_with_1_on_another_target(run, saved):
    assert run("verify", saved).status == 0
    Path("other.toml").write_text('[indices]\nx1 = 0.45\nx2 = 0.2\n"x1,x3" = 0.35')
    done = run("verify", saved, "--target", "other.toml", "--json")
    assert (done.status, json.loads(done.out)["verdict"]) == (1, "fail")


def test_evaluate_matches_columns_by_name(run, saved):
    Path("points.csv").write_text("x3;x1;x2\n0,9;0,2;0,5\n1;0;1\n")
    expected = rfc.load(saved)([[0.2, 0.5, 0.9], [0, 1, 1]]).tolist()
    header, *rows = run("evaluate", saved, "points.csv").out.split()
    assert (header, [*map(float, rows)]) == ("value", expected)
    assert json.loads(run("evaluate", saved, "points.csv", "--json").out) == {"values": expected}
    assert run("evaluate", saved, "points.csv", "--out", "y.csv").out == ""
    assert Path("y.csv").read_text().split()[1:] == rows


def test_a_base_needs_consent_and_may_print(run, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("chatty_model.py").write_text("def f(x):\n    print('hello')\n    return x[:, 0]\n")
    Path("s.toml").write_text('base = "chatty_model:f"\n[indices]\nx1 = 0.5\nx2 = 0.5')
    assert "--allow-import" in run("design", "s.toml").err
    assert "chatty_model" not in sys.modules
    done = run("design", "s.toml", "--allow-import", "--out", "p.json", "--json")
    assert json.loads(done.out)["verdict"] == "pass"
    Path("x.csv").write_text("0.5,0.5\n")
    assert run("evaluate", "p.json", "x.csv").status == 2
    assert len(run("evaluate", "p.json", "x.csv", "--base", "chatty_model:f").out.split()) == 2


@pytest.mark.parametrize(
    ("text", "arguments", "status", "message"),
    [
        ("[indices]\nx1 = 0.9", "design f.toml --out p.json", 2, "sum to 0.9"),
        ('[indices]\n"x1,x2" = 1\n[fields]\npure = false', "design f.toml --out p.json", 1, "leak"),
        ("[indices]\nx1 = 1", "design f.toml --out f.toml", 2, "overwritten"),
        ("[indices]\nx1 = 1", "design f.toml --out no/p.json", 2, "folder that exists"),
        ("[indices]\nx1 = 1", "design f.toml --out p.json --report r.doc", 2, ".html"),
        ('[indices]\n"\\u001b[2J" = -1', "design f.toml", 2, r"\x1b[2J"),
        ("", "design missing.toml --out p.json", 2, "cannot read missing.toml"),
        ("{", "verify f.toml", 2, "cut short"),
        ("0,0,2\n", "evaluate p.json f.toml", 2, "x3 is 2.0"),
        ("0,0\n", "evaluate p.json f.toml", 2, "columns"),
        ("0,0,0\n", "evaluate p.json f.toml --out p.json", 2, "overwritten"),
    ],
)
def test_bad_input_is_one_line_and_harms_no_file(run, saved, text, arguments, status, message):
    Path("f.toml").write_text(text)
    before = saved.read_bytes()
    done = run(*arguments.split())
    assert (done.status, done.out, done.err.count("\n")) == (status, "", 1)
    assert message in done.err
    assert (saved.read_bytes(), Path("f.toml").read_text()) == (before, text)


def test_long_work_shows_progress_on_standard_error(run, saved, monkeypatch):
    monkeypatch.setattr(time, "monotonic", count(step=60).__next__)  # a minute passes at each look
    done = run("verify", saved, "--json")
    assert "Sampling (may end early): " in done.err
    assert json.loads(done.out)["verdict"] == "pass"


def test_help_loads_no_numerical_library():
    program = "import sys, rfcdesign.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numba", "scipy", "pandas", "matplotlib"} & set(loaded)
