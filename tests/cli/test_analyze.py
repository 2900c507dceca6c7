import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rfcdesign as rfc

MODEL = """
import os
print("importing")

def line(x):
    print("called")
    return x[:, 0] + x[:, 1]

def loud(x):
    os.write(1, b"from a solver")
    return line(x)

def partly(x):
    return float("nan") if x[0] > 0.5 else 2 * x[0] + x[1]

def broken(x):
    raise EOFError("the mesh is cut short")
"""


@pytest.fixture(autouse=True)
def _model(tmp_path, monkeypatch):
    (tmp_path / "user_model.py").write_text(MODEL)
    (tmp_path / "parameters.txt").write_text("a 0 1\nb -1 1\n")
    monkeypatch.syspath_prepend(tmp_path)


def first(result):
    assert result.status == 0, result.err
    return json.loads(result.out)["indices"]["first"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--bounds", "a=0:1, b=-1:1"], [0.2, 0.8]),
        (["--bounds", "0:1", "--bounds", "-1:1"], [0.2, 0.8]),
        (["--variables", "parameters.txt"], [0.2, 0.8]),
        (["--variables", "3", "--bounds", "-5:5"], [0.5, 0.5, 0]),
        (["--variables", "2", "--method", "chaos", "--budget", "40"], [0.5, 0.5]),
    ],
)
def test_a_function(run, arguments, expected):
    result = run("analyze", "user_model:line", *arguments, "--json")
    assert first(result) == pytest.approx(expected, abs=0.005)
    assert "called" in result.err


def test_a_saved_problem_against_a_target(run, tmp_path):
    rfc.design({"x1": 0.7, "x2": 0.3}).save("p.json")
    assert first(run("analyze", "p.json", "--json")) == pytest.approx([0.7, 0.3], abs=0.005)
    (tmp_path / "claim.toml").write_text("[indices]\nx1 = 0.5\nx2 = 0.5\n")
    result = run(
        "analyze", "p.json", "--target", "claim.toml", "--budget", 20000, "--report", "r.json"
    )
    assert result.status == 1
    assert json.loads((tmp_path / "r.json").read_text())["verdict"] == "fail"


def test_a_table_of_runs(run):
    x = np.random.default_rng(0).random((60, 2))
    np.savetxt("runs.csv", np.c_[x, x @ [1, 2]], delimiter=",", header="A,B,Y", comments="")
    columns = ["--inputs", "A,B", "--output", "Y"]
    result = run("analyze", "runs.csv", *columns, "--bounds", "A=0:1,B=0:1", "--json")
    assert first(result) == pytest.approx([0.2, 0.8], abs=1e-6)
    assert "Sobol indices: Y" in run("analyze", "runs.csv").out


FILES = Path(__file__).parents[1] / "sensitivity" / "data"


@pytest.mark.parametrize("name", ["percent_header.dat", "zipped_runs.txt.gz"])
def test_tables_that_other_programs_write(run, name):
    assert first(run("analyze", FILES / name, "--json")) == pytest.approx([0.8, 0.2, 0], abs=0.03)


def test_suggested_inputs_leave_out_run_numbers_and_other_outputs(run):
    assert "--inputs gap,tilt,spin --output drag" in run("analyze", FILES / "id_with_gaps.csv").err
    x = np.random.default_rng(0).random((200, 2))
    table = np.c_[x.sum(axis=1), np.sin(40 * x.prod(axis=1)), x, x[:, 0]]
    np.savetxt("runs.csv", table, delimiter=",", header="mass,noise,a,b,cost", comments="")
    assert "--inputs a,b --output cost" in run("analyze", "runs.csv").err


def test_all_outputs_of_a_table_in_one_command(run):
    command = ["analyze", FILES / "failed_runs_minus_one.dat", "--inputs", "gap,tilt,spin"]
    command += ["--output", "all", "--group", "shape=gap,tilt", "--report", "all.json"]
    assert "--failed=-1" in run(*command).err
    run(*command, "--failed", "-1")
    result = run(*command, "--failed=-1", "--json")  # which replaces the earlier report
    assert result.status == 0, result.err
    reports = json.loads(result.out)["reports"]
    assert list(reports) == ["heat", "flow", "lift"]
    assert reports["heat"]["groups"]["first"] == pytest.approx([1])
    drawn = run("plot", "all.json", "--output", "flow", "--kind", "main-effects", "-o", "flow.png")
    assert (drawn.status, Path("flow.png").exists()) == (0, True)


@pytest.mark.slow
def test_output_below_python_stays_out_of_the_json(tmp_path):
    command = [sys.executable, "-m", "rfcdesign", "analyze", "user_model:loud", "--variables", "2"]
    done = subprocess.run([*command, "--json"], cwd=tmp_path, capture_output=True, check=True)
    assert json.loads(done.stdout)["method"] == "sampling"
    assert b"from a solver" in done.stderr


def test_the_users_exception_is_shown_whole(run):
    result = run("analyze", "user_model:broken", "--variables", 2)
    assert result.status == 2
    assert "in broken" in result.err
    assert "EOFError: the mesh is cut short" in result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("user_model:line", "needs its variables"),
        ("user_model:nothing --variables 2", "cannot import"),
        ("user_model.py", "user_model:FUNCTION"),
        ("user_model:line --bounds 0,1", "LOW:HIGH"),
        ("user_model:line --bounds a=0:1,0:1", "name all"),
        ("user_model:line --bounds a=0:1,a=0:2", "twice"),
        ("user_model:line --bounds 1:0,0:1", "low below high"),
        ("user_model:line --bounds 0:1,0:1 --variables 3", "one each"),
        ("user_model:line --variables 2 --output Y", "only for a table"),
        ("runs.csv --budget 100", "only for a function"),
        ("user_model.line --variables 2", "MODULE:FUNCTION"),
        ("user_model:line --variables a,b", "--bounds a=0:1"),
        ("missing.csv", "missing.csv"),
        ("user_model:line --variables 2 --group a", "--group shape=a,b"),
        ("user_model:line --variables 2 --failed 0", "only for a table"),
    ],
)
def test_bad_input(run, arguments, message):
    result = run("analyze", *arguments.split())
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_a_suggested_command_runs_whatever_the_headings_hold(run):
    x = np.random.default_rng(0).random((60, 2))
    header = '"gap, inner [mm]",-tilt\'s $a,"twice, gap","force, N"'
    table = np.c_[x, 2 * x[:, 0], x @ [1, 2]]
    np.savetxt("my runs.csv", table, delimiter=",", header=header, comments="")
    (command,) = re.findall("`(.*?)`", run("analyze", "my runs.csv").err)
    assert first(run(*shlex.split(command)[1:], "--json")) == pytest.approx([0.2, 0.8], abs=0.03)


def test_runs_that_cannot_be_analysed_are_saved(run):
    Path("runs-1.csv").write_text("mine")
    refusal = run("analyze", "user_model:partly", "--bounds", "a=0:1,b=0:1", "--method", "chaos")
    assert (refusal.status, Path("runs-1.csv").read_text()) == (2, "mine")
    assert "runs in runs-2.csv" in refusal.err
    again = run("analyze", "runs-2.csv", "--bounds", "a=0:0.5,b=0:1", "--json")
    assert first(again) == pytest.approx([0.5, 0.5], abs=1e-6)
