import math
import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rfcdesign as rfc
from rfcdesign.simulators.printout import read_outputs
from rfcdesign.simulators.run import Run
from rfcdesign.studies import Case, Optimiser

BEAM = """awk -v w="$1" -v h="$2" -v alloy="$3" 'BEGIN {
    printf "mass = %.17g\\nstress = %.17g\\n", w * h + (alloy == "cast iron"), 6 / (w * h * h) }'"""
SIZES = {"w": (1, 3), "h": (1, 3)}


@pytest.mark.parametrize(
    ("printed", "outputs"),
    [
        (
            "Solver 2.1\n  mass = 3.5\r\nstress=-1.5D+02\nstep 3 of 9 = 4\n",
            {"mass": 3.5, "stress": -150},
        ),
        ('log\n{"max stress": 2, "ok": true, "unit": "kg"}\ndone', {"max stress": 2}),
        ('{\n "a": 1,\n "parts": [\n {"b": 2}\n ]\n}\nc = 3', {"a": 1, "c": 3}),
        ("a = 1\na = 2\nmode = fast\nb = 2 kg\nc = 1,234", {"a": 2}),
        ('a = 1\na = *****\nb = nan\n{"c": null, "d": 1e999}', dict.fromkeys("abcd", math.nan)),
        (
            "a = 1\nb = 1\nc = 1\na = not converged\nb = 1 234\nc =\n5",
            dict.fromkeys("abc", math.nan),
        ),
        ('{"a": 1, "b"\nc = 3', {"c": 3}),
        ("a = 1\n50%\r100%\ra = 2\n", {"a": 2}),
    ],
)
def test_what_counts_as_an_output(printed, outputs):
    assert read_outputs(printed) == pytest.approx(outputs, nan_ok=True)


def test_a_design_and_a_program_give_stand_ins(script):
    points = rfc.sample(SIZES, 40).set_axis(range(100, 140))
    runs = rfc.Program([script(BEAM), "{w}", "{h}"], workers=2)(points)
    assert runs["mass"].equals(points["w"] * points["h"])
    like = rfc.represent(points, runs, constraints={"stress": (None, 1.5)})
    assert like.objectives == ("mass",)


def test_each_value_is_one_argument_that_no_shell_reads(script):
    solver = script('printf "%s\\n" "$@" >> "$HERE/seen"; echo "count = $#"')
    names = ["mild steel", "$(touch made); *", "{n}", "-x"]
    arguments = [solver, "{alloy}", '{"n": {n}}', "{{n}}"]
    runs = rfc.Program(arguments, workers=0)({"alloy": names, "n": [2] * 4})
    assert runs["count"].tolist() == [3] * 4
    expected = [line for name in names for line in (name, '{"n": 2}', "{n}")]
    assert Path("seen").read_text().splitlines() == expected


def test_each_run_has_an_empty_folder_and_finds_the_files_that_it_is_given(script):
    Path("mesh").write_text("cells = 7\n")
    solver = script('echo "files = $(ls | wc -l | tr -d " ")"; touch scratch; cat "${2#*=}"')
    program = rfc.Program(["sh", solver, "{a}", "--mesh=mesh"], workers=0, keep="kept")
    assert program({"a": [1, 2]}).to_dict("list") == {"files": [0, 0], "cells": [7, 7]}
    assert len(list(Path("kept").glob("run-*/scratch"))) == 2


def test_runs_cannot_mix_their_results_in_a_file_left_from_a_trial(script):
    Path("result").write_text("")
    solver = script('sleep 0.02; echo "y = $1" > "$2"; cat "$2"')
    with pytest.raises(rfc.RfcError, match="result changed, and all runs share it"):
        rfc.Program([solver, "{a}", "result"], workers=0)({"a": range(8)})


def test_a_failed_run_gives_nan_and_its_cause_is_logged(script, caplog):
    solver = script('echo "a = $1"; echo "y = $1"; [ $1 != 2 ] || { echo no mesh >&2; exit 3; }')
    runs = rfc.Program([solver, "{a}"], workers=0)({"a": [1, 2, 3]})
    assert runs.equals(pd.DataFrame({"y": [1, np.nan, 3]}))
    assert "status 3; it printed: no mesh" in caplog.text


def test_a_run_fails_if_only_unwanted_outputs_are_numbers(script):
    solver = script('echo "steps = $1"; echo "mass = nan"')
    with pytest.raises(rfc.RfcError, match=r"first 8 runs failed.*no number for mass"):
        rfc.Program([solver, "{a}"], outputs="mass", workers=0)({"a": range(40)})


def test_a_misspelt_output_stops_the_first_runs(script):
    solver = script('echo "mass = $1"; echo "stress = 2"')
    with pytest.raises(rfc.RfcError, match=r"first 8 runs failed.*mass, stress, but no strss"):
        rfc.Program([solver, "{a}"], outputs=["mass", "strss"], workers=0)({"a": range(40)})


def test_a_search_on_a_broken_program_stops_and_shows_why(script):
    solver = script('echo $1 >> "$HERE/calls"; echo no licence >&2; exit 2')
    with pytest.raises(rfc.RfcError, match=r"first 8 runs failed.*no licence"):
        Optimiser("nelder-mead").run(Case(rfc.Program([solver, "{w}"]), SIZES), budget=50)
    assert len(Path("calls").read_text().split()) == 8


def test_a_filter_that_outlasts_the_program_has_the_last_word(script):
    work = "import time\nwhile time.process_time() < 2.2: pass\nprint('y = 2')"
    solver = script(f'echo "y = $1"; "{sys.executable}" -c "{work}" &')
    assert rfc.Program([solver, "{a}"])({"a": [1]})["y"].tolist() == [2]


def test_a_daemon_that_holds_the_output_open_takes_none_from_later_runs(script):
    if not shutil.which("setsid"):
        pytest.skip("needs setsid")
    solver = script('[ $1 != 0 ] || { setsid sleep 5 2>/dev/null & sleep 0.1; }; echo "y = $1"')
    assert rfc.Program([solver, "{a}"], workers=0)({"a": range(9)})["y"].tolist() == [*range(9)]


def test_a_sorted_table_may_begin_with_failures(script):
    solver = script('[ $1 -ge 20 ] && echo "y = $1"')
    assert rfc.Program([solver, "{a}"], workers=0)({"a": range(40)})["y"].count() == 20


def test_analyze_gives_categories_by_name(script):
    alloy = {"distribution": "categorical", "levels": ["steel", "cast iron"]}
    arguments = [script(BEAM), "{w}", "1", "{alloy}"]
    variables = {"alloy": alloy, "w": (1, 3)}
    program = rfc.Program(arguments, outputs="mass", workers=0)
    report = rfc.analyze(program, variables, method="chaos", budget=30)
    assert report.indices.first == pytest.approx([3 / 7, 4 / 7])


def test_analyze_takes_several_outputs_in_one_pass(script):
    program = rfc.Program([script(BEAM), "{w}", "{h}"], workers=0)
    report = rfc.analyze(program, SIZES, method="chaos", budget=30)
    assert report["mass"].indices.first == pytest.approx([0.48, 0.48])
    assert report["stress"].indices.first[1] > 0.5
    assert report["stress"].evaluations == 30


@pytest.mark.parametrize("workers", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_a_study_takes_outputs_by_name_and_resumes(script, workers):
    program = rfc.Program([script(BEAM), "{w}", "{h}"])
    assert Case(program, SIZES, objectives="stress")([1, 2]) == 1.5
    case = Case(program, SIZES, objectives="mass", constraints={"stress": (0, 1.5)})
    options = {"budget": 40, "targets": [], "workers": workers, "out": "study"}
    assert rfc.study(case, "cobyla", **options).runs["best"][0] == pytest.approx(2, abs=0.01)
    assert rfc.study(case, "cobyla", **options).reused == 1
    with pytest.raises(rfc.RfcError, match="prints mass, stress, and not cost"):
        Case(program, SIZES, objectives="cost")([1, 2])
    with pytest.raises(rfc.RfcError, match="unknown input 'h'"):
        Case(program, {"w": (1, 3)})


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ("./solver {a}", {}, "in a list"),
        (["./solver {a}"], {}, "separately"),
        (["solver", "{a}"], {}, "write ./solver"),
        (["./solver", 3], {}, "plain text"),
        (["./solver"], {}, "no argument names an input"),
        (["./solver", "{A}"], {}, "did you mean 'a'"),
        (["./solver", "{a:.3f}", "{a}"], {}, "leave the format out"),
        (["./solver", "{b}"], {}, "row 1: b is ''"),
        (["./solver", "{a}"], {"time_limit": 0}, "time_limit is 0"),
        (["./solver", "{a}"], {"workers": -1}, "workers is -1"),
        (["./solver", "{a}"], {"keep": "solver"}, "is a file"),
    ],
)
def test_bad_input_is_refused_before_any_run(script, arguments, options, message):
    script('touch "$HERE/ran"')
    with pytest.raises(rfc.RfcError, match=message):
        rfc.Program(arguments, **options)({"a": [1, 2], "b": [1, None]})
    assert not Path("ran").exists()


def test_an_interrupted_search_resumes_from_its_store(script, monkeypatch):
    command = [script(f'echo $1 >> "$HERE/calls"\n{BEAM}'), "{w}", "{h}", "{alloy}"]
    alloy = {"distribution": "categorical", "levels": ["steel", "cast iron"]}
    roles = {"objectives": "mass", "constraints": {"stress": (None, 1.5)}}

    def search(**options):
        case = Case(rfc.Program(command, **options), SIZES | {"alloy": alloy}, **roles)
        return Optimiser("ga", population=6).run(case, budget=30)

    def calls():
        return len(Path("calls").read_text().split())

    def interrupted(self, *arguments):
        if Path("calls").exists() and calls() == 9:  # in the middle of a generation
            raise KeyboardInterrupt
        return run_once(self, *arguments)

    run_once = Run.__call__
    with monkeypatch.context() as patch:
        patch.setattr(Run, "__call__", interrupted)
        with pytest.raises(KeyboardInterrupt):
            search(store="runs.csv")
    earlier = pd.read_csv("runs.csv")
    assert len(earlier) == 9
    resumed = search(store="runs.csv")
    runs = pd.read_csv("runs.csv")
    assert len(runs) == calls() <= 30
    assert runs.head(9).equals(earlier)
    whole = search()
    assert (resumed.best_value, *resumed.best_x) == (whole.best_value, *whole.best_x)


def test_a_store_repeats_failed_runs_and_refuses_an_edited_program(script):
    body = '[ $1 -lt 0 -o -e "$HERE/licence" ] && echo "y = $1"'
    program = partial(rfc.Program, [script(body), "{a}"], store="runs.csv", workers=0)
    assert program()({"a": [-1, 2, 3]})["y"].isna().tolist() == [False, True, True]
    Path("licence").touch()
    for _ in range(2):
        assert program()({"a": [2, -1, 3]})["y"].tolist() == [2, -1, 3]
        assert pd.read_csv("runs.csv")["out:y"].fillna(0).tolist() == [-1, 0, 0, 2, 3]
    script("echo y = 0")
    with pytest.raises(rfc.RfcError, match=r"has changed .* program writes it.* another store"):
        program()({"a": [2]})


def test_a_store_hides_no_noise_and_mixes_up_no_categories(script):
    counting = script('echo >> "$HERE/calls"; echo "y = $(wc -l < "$HERE/calls")"')
    for _ in range(2):
        program = rfc.Program([counting, "{a}"], store="runs.csv", workers=0)
        values = [program({"a": [name, "dev"]})["y"].tolist() for name in ("1.1", "1.10")]
        assert values == [[1, 2], [3, 4]]


@pytest.mark.slow
def test_the_workers_of_a_study_share_a_store(script):
    program = rfc.Program([script("echo y = $1"), "{a}"], store="runs.csv")
    case = Case(program, {"a": (0, 1)}, objectives="y")
    options = {"repeats": 4, "targets": [], "unit": "absolute", "workers": 2}
    assert not rfc.study(case, "random-search", budget=10, **options).failed
    assert pd.read_csv("runs.csv")["in:a"].nunique() >= 40


def test_a_store_never_replaces_another_file(script):
    Path("mine.csv").write_text("a,y\n1,2\n")
    with pytest.raises(rfc.RfcError, match="another store"):
        rfc.Program([script("echo y = $1"), "{a}"], store="mine.csv")({"a": [1]})
    assert Path("mine.csv").read_text() == "a,y\n1,2\n"
