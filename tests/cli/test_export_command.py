"""`rfcdesign export`, and `rfcdesign evaluate` on a pipe."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import rfcdesign as rfc
from rfcdesign.files.point_lines import PointLines

SAVED = Path(__file__).parents[1] / "saved"
PAIR = {"gap": 0.5, "metal": 0.3, "gap,metal": 0.2}
METAL = {"distribution": "categorical", "levels": ["cast iron", "brass"]}


def test_a_saved_problem_is_exported(run):
    problem = rfc.design(PAIR)
    problem.save("problem.json")
    assert run("export", "problem.json", "--out", "shared.py").status == 0
    assert runpy.run_path("shared.py")["evaluate"]([0.2, 0.7]) == pytest.approx(problem([0.2, 0.7]))
    Path("solver.c").write_text("a year's work")
    assert "add --force" in run("export", "problem.json", "--out", "solver.c").err
    assert Path("solver.c").read_text() == "a year's work"
    assert run("export", "problem.json", "--out", "solver.c", "--force").status == 0
    assert "solver_evaluate" in Path("solver.c").read_text()


def test_the_suite_is_exported_with_one_command(run):
    options = "--suite 3 --instances 2 --classes thin-ellipsoid,chain --language Python --out all"
    assert run("export", *options.split()).status == 0
    names = [f"{name}_d3_i{k}.py" for name in ("chain", "thin_ellipsoid") for k in (1, 2)]
    assert sorted(path.name for path in Path("all").iterdir()) == names
    best = rfc.suite(3).problem("chain", 2).optimum()
    assert runpy.run_path("all/chain_d3_i2.py")["evaluate"](best.x) == pytest.approx(best.value)
    assert "Instance 2 of the class chain" in Path("all/chain_d3_i2.py").read_text()
    assert "already holds files" in run("export", *options.split()).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "nothing to export"),
        ([SAVED / "v1-fields.json", "--language", "c"], "--language is for the suite"),
        ([SAVED / "v1-base.json"], "cannot be exported"),
        (["--suite", 3, "--language", "mathlab"], "did you mean 'matlab'"),
    ],
)
def test_what_cannot_be_exported_is_refused(run, arguments, message):
    result = run("export", *arguments, "--out", "out.c")
    assert (result.status, message in result.err) == (2, True), result.err
    assert not list(Path().iterdir())


def piped(function, folder, *options):
    function.save(folder / "saved.json")
    command = [sys.executable, "-m", "rfcdesign", "evaluate", folder / "saved.json", "-", *options]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, encoding="utf-8", **pipes)


def test_each_line_is_answered_before_the_next_is_sent(tmp_path):
    problem = rfc.design(PAIR, variables={"gap": (1, 5), "metal": METAL})
    conversation = {
        "\ufeffmetal,gap\r\n": "value",
        "brass,2.5\n": repr(problem([2.5, 1])),
        "brass,7\n": "nan",
        "\ncast iron, 3\n": repr(problem([3, 0])),
    }
    with piped(problem, tmp_path) as process:
        for line, answer in conversation.items():
            print(line, end="", file=process.stdin, flush=True)
            assert process.stdout.readline() == f"{answer}\n"
        rest, errors = process.communicate()
    assert (rest, process.returncode) == ("", 2)
    assert "line 3: gap is 7.0" in errors


def test_a_system_answers_in_json_with_its_violation(tmp_path):
    system = rfc.design_system({"a": PAIR, "b": PAIR}, constraints={"b": (None, -0.5)})
    with piped(system, tmp_path, "--json") as process:
        answers, errors = process.communicate("0.2 0.7\n")
    assert (errors, process.returncode) == ("", 0)
    x = [0.2, 0.7]
    expected = {
        "values": list(system(x)),
        "responses": ["a", "b"],
        "violation": system.violation(x),
    }
    assert json.loads(answers) == expected


@pytest.mark.parametrize(
    "line",
    ["0.5,2", "0.5, 2\r\n", "  0.5   2 ", "0.5\t2", "0,5;2", '"0.5","2"', "5.0D-01 2.0D+00"],
)
def test_a_line_reads_the_same_however_it_is_written(line):
    assert PointLines(["a", "b"], {}).point(line) == [0.5, 2]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,2,3", "one value each for a, b"),
        ("0,5 200", "b is '5 200'"),
        ("1 nan", "b is 'nan'"),
        ("1,234;2", "a is '1,234'"),
    ],
)
def test_a_line_that_is_no_point_is_refused(line, message):
    with pytest.raises(rfc.RfcError, match=message):
        PointLines(["a", "b"], {}).point(line)
