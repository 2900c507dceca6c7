import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest
from filelock import FileLock

import rfcdesign as rfc

COUNTED = 'echo $1 >> "$HERE/calls"\n'
ROOT = Path(__file__).parents[2]


def points(*values):
    Path("points.csv").write_text("a\n" + "".join(f"{value}\n" for value in values))


def simulate(*options, command=("./solver", "{a}")):
    return "simulate", "points.csv", "--out", "runs.csv", *options, "--", *command


def lines(name):
    return Path(name).read_text().split() if Path(name).exists() else []


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize(
    "options", [pytest.param((), marks=pytest.mark.slow), ("--variables", "variables.toml")]
)
def test_analyze_and_represent_read_the_runs(run, script, options):
    Path("variables.toml").write_text(
        "[variables]\ngap = [-1, 1]\nalloy = { distribution = 'categorical', "
        "levels = ['mild steel', '-tin; soft'] }"
    )
    script(
        """case $1 in 0.9*) printf 'mesh; failed, at "3,5"\\n\\033[1m\\t2' >&2; exit 3;; esac
        echo "mass = $1"; echo "cost = ${#2}$(echo $1 | tr -d -)" """
    )
    run("sample", "--variables", "variables.toml", "--size", 60, "--out", "points.csv")
    done = run(*simulate("--workers", 0, command=("./solver", "{gap}", "{alloy}")))
    assert done.status == 0
    assert "of 60 runs failed" in done.err
    x, y = rfc.read_runs("runs.csv")
    assert (list(x), list(y)) == (["gap", "alloy"], ["mass", "cost"])
    assert set(x["alloy"]) == {"mild steel", "-tin; soft"}
    assert run("sample", "--variables", "variables.toml", "--size", 5, "--extend", "runs.csv").out
    assert y["mass"].dropna().equals(x["gap"][x["gap"] < 0.9])
    assert json.loads(run("analyze", "runs.csv", "--json", *options).out)
    assert run("represent", "runs.csv", "--out", "like", "--instances", 1, *options).status == 0
    again = run(*simulate("--workers", 0, command=("./solver", "{gap}", "{alloy}")))
    assert "60 of 60 runs were already" in again.err


def test_a_program_that_misbehaves_costs_only_its_own_run(run, script):
    script(
        """case $1 in
        2) sleep 600 & echo $! >> "$HERE/pids"; wait;;
        3) echo y = 3; kill -SEGV $$;;
        4) yes;;
        5) yes no end >&2;;
        6) read answer; echo nothing; exit;;
        7) kill -9 $PPID; sleep 600;;
        8) sleep 600 & echo $! >> "$HERE/pids";;
        esac; echo "y = $1" """
    )
    points(*range(1, 10))
    assert run(*simulate("--time-limit", 3, "--workers", 4)).status == 0
    runs = pd.read_csv("runs.csv", index_col="in:a")
    assert runs["out:y"].dropna().to_dict() == {1: 1, 8: 8, 9: 9}
    assert "time limit of 3 s" in runs["error"][2]
    assert runs["exit status"][3] == -signal.SIGSEGV
    assert "no end / no end" in runs["error"][5]
    assert "printed no number" in runs["error"][6]
    assert Path("runs.csv").stat().st_size < 5000
    wait_until(lambda: not any(map(is_running, lines("pids"))))


@pytest.mark.parametrize(
    ("stop", "number", "workers"),
    [
        (os.kill, "SIGKILL", "2"),
        pytest.param(os.killpg, "SIGINT", "2", marks=pytest.mark.slow),
        pytest.param(os.killpg, "SIGKILL", "2", marks=pytest.mark.slow),
        pytest.param(os.kill, "SIGKILL", "0", marks=pytest.mark.slow),
        pytest.param(os.killpg, "SIGINT", "0", marks=pytest.mark.slow),
    ]
    if os.name == "posix"
    else [],
)
def test_after_a_stop_nothing_runs_on_and_nothing_is_repeated(run, script, stop, number, workers):
    script(
        COUNTED
        + """if [ $1 -gt 4 ] && [ ! -e "$HERE/go" ]; then
        (sleep 600 & echo $! >> "$HERE/pids")
        sleep 600 & echo $! $$ >> "$HERE/pids"; pwd >> "$HERE/folders"; wait
        fi; echo "y = $1" """
    )
    points(*range(1, 8))
    command = subprocess.Popen(
        [sys.executable, "-m", "rfcdesign", *simulate("--workers", workers)],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    try:
        wait_until(lambda: len(lines("folders")) == max(1, int(workers)))
        wait_until(lambda: len(pd.read_csv("runs.csv")) == 4 if lines("runs.csv") else False)
        children = [child.pid for child in psutil.Process(command.pid).children(recursive=True)]
        stop(command.pid, getattr(signal, number))
        assert command.wait(60) == {"SIGKILL": -9, "SIGINT": 130}[number]
    finally:
        command.kill()
    wait_until(lambda: not any(map(is_running, [*children, *lines("pids")])))
    wait_until(lambda: not any(Path(folder).exists() for folder in lines("folders")))
    Path("go").touch()
    Path("calls").unlink()
    assert run(*simulate("--workers", 0)).status == 0
    assert lines("calls") == ["5", "6", "7"]
    assert pd.read_csv("runs.csv")["out:y"].tolist() == [*range(1, 8)]


def test_only_missing_runs_are_made_and_failed_ones_on_request(run, script):
    script(COUNTED + '[ $1 != 2 ] || [ -e "$HERE/go" ] || exit 1; echo "y$1 = 1"; echo "y = $1"')
    points(1, 2, -3, 1)
    run(*simulate("--workers", 0))
    Path("runs.csv").write_bytes(Path("runs.csv").read_bytes()[:-5])  # as if killed while writing
    Path("go").touch()
    Path("calls").unlink()
    points(5, 1, 2, "-3.0", 1)
    run(*simulate("--workers", 0))
    assert lines("calls") == ["5", "1"]
    run(*simulate("--workers", 0, "--retry"))
    assert lines("calls") == ["5", "1", "2"]
    assert pd.read_csv("runs.csv")["out:y"].tolist() == [5, 1, 2, -3, 1]


@pytest.mark.parametrize(
    "text",
    [
        "a;b\n1,5;2\n2,5;3\n",
        "My points\n\na\tb\n1.5\t2\n\n2.5\t3\n",
        "run,in:a,out:z\n1,1.5,\n2,2.5,1",
    ],
)
def test_points_are_read_as_people_save_them(run, script, text):
    script('echo "y = $1"')
    Path("points.csv").write_text(text)
    run(*simulate("--workers", 0))
    x, y = rfc.read_runs("runs.csv")
    assert (list(x), y.name, y.tolist()) == (["a"], "y", [1.5, 2.5])


@pytest.mark.parametrize(
    ("command", "edited"),
    [
        (("./solver", "{a}"), "solver"),
        (("sh", "solver", "{a}"), "solver"),
        (("./solver", "{a}", "--mesh=HERE/mesh"), "mesh"),
    ],
)
def test_runs_from_before_an_edit_are_kept_only_on_request(run, script, command, edited):
    command = [argument.replace("HERE", str(Path.cwd())) for argument in command]
    script(COUNTED + 'echo "y = $1"')
    Path("mesh").write_text("coarse")
    points(1)
    run(*simulate("--workers", 0, command=command))
    Path(edited).touch()
    assert run(*simulate("--workers", 0, command=command)).status == 0
    Path(edited).write_text(Path(edited).read_text() + "# finer")
    points(1, 2)
    refused = run(*simulate("--workers", 0, command=command))
    assert (refused.status, lines("calls")) == (2, ["1"])
    assert edited in refused.err
    assert run(*simulate("--workers", 0, "--accept-edit", command=command)).status == 0
    assert run(*simulate("--workers", 0, command=command)).status == 0
    assert lines("calls") == ["1", "2"]


def test_an_edit_while_it_runs_stops_the_command(run, script):
    script('echo "y = $1"; [ $1 != 2 ] || echo "echo y = 0" >> "$HERE/solver"')
    points(1, 2, 3)
    done = run(*simulate("--workers", 0))
    assert (done.status, "solver changed while" in done.err) == (2, True)
    assert pd.read_csv("runs.csv")["out:y"].tolist() == [1]


def test_a_table_of_failures_does_not_stand_in_a_corrected_commands_way(run, script):
    script('echo "y = $1"')
    points(1, 2)
    Path("runs.csv").write_text("in:a,exit status,error,command\n1,3,oops,c01234567-01234567\n")
    assert run(*simulate("--workers", 0)).status == 0
    assert pd.read_csv("runs.csv")["out:y"].tolist() == [1, 2]


def test_old_results_among_the_points_do_not_hide_the_new_ones(run, script):
    script('echo "mass = ${1}0"; echo "cost = ${1}1"')
    Path("points.csv").write_text("a,mass\n1,7\n2,8\n")
    assert "outputs are mass, cost" in run(*simulate("--workers", 0)).err
    assert rfc.read_runs("runs.csv", output="mass")[1].tolist() == [10, 20]


@pytest.mark.parametrize("count", [3, 100])
def test_a_broken_program_is_stopped_and_shown(run, script, count):
    script(COUNTED + "echo no licence >&2; exit 2")
    points(*range(count))
    done = run(*simulate("--workers", 0))
    assert (done.status, len(lines("calls"))) == (2, min(count, 8))
    assert "no licence" in done.err
    assert not Path("runs.csv").exists()


def test_bad_input_is_refused_before_any_run_and_nothing_is_lost(run, script):
    script(COUNTED + 'echo "y = $1"')
    points(1, 2)
    run(*simulate("--workers", 0))
    stored = Path("runs.csv").read_bytes()

    def refusal(*arguments):
        done = run(*arguments)
        assert (done.status, lines("calls")) == (2, ["1", "2"])
        assert Path("runs.csv").read_bytes() == stored
        return done.err

    assert "no program './solvr'" in refusal(*simulate(command=("./solvr", "{a}")))
    assert "unknown input 'gap'" in refusal(*simulate(command=("./solver", "{gap}")))
    assert "another command" in refusal(*simulate(command=("./solver", "{a}", "--fine")))
    assert "written as CSV" in refusal(*simulate("--out", "runs.xlsx"))
    assert "is an input" in refusal(*simulate("--out", "points.csv"))
    assert "not a table as simulate writes" in refusal(*simulate("--out", "solver"))
    with FileLock(".runs.csv.lock"):
        assert "another command is writing" in refusal(*simulate())
    points(1, 3)
    assert "other points" in refusal(*simulate())
    stored = stored.replace(b"1.0", b'"1,000"')  # as a spreadsheet may save it
    Path("runs.csv").write_bytes(stored)
    assert "no plain number" in refusal(*simulate())
    assert "needs the variables" in refusal("sample", "--size", 5)
    assert "exists" in refusal("sample", "--size", 5, "--bounds", "a=0:1", "--out", "runs.csv")


@pytest.mark.slow
def test_a_cluster_gives_the_same_table(run, script):
    from tests.studies.test_runner import cluster

    script('[ $1 != 2 ] || sleep 600; echo "y = $1"')
    points(1, 2, 3)
    with cluster(n_workers=1, threads_per_worker=2) as address:
        assert run(*simulate("--scheduler", address, "--time-limit", 2)).status == 0
    run(*simulate("--workers", 0, "--time-limit", 2, "--out", "local.csv"))
    assert Path("runs.csv").read_text() == Path("local.csv").read_text()


def test_a_table_is_not_written_under_the_name_of_a_workbook(run):
    rfc.design({"a": 1}).save("problem.json")
    points(0.5)
    for command in [
        ("sample", "--bounds", "a=0:1", "--size", 5),
        ("evaluate", "problem.json", "points.csv"),
    ]:
        done = run(*command, "--out", "table.XLSX")
        assert (done.status, "end the name with .csv" in done.err) == (2, True)
        assert not Path("table.XLSX").exists()


def test_the_copula_beside_a_specs_variables_is_not_ignored(run):
    normal = '{ distribution = "normal", mean = 0, sd = 1 }'
    spec = f'copula = {{ "a,b" = 0.8 }}\n[variables]\na = {normal}\nb = {normal}\n'
    Path("linked.toml").write_text(spec)
    refused = run("sample", "--variables", "linked.toml", "--size", 5)
    assert (refused.status, "call analyze(Program" in refused.err) == (2, True)
    done = run("analyze", "math:fsum", "--variables", "linked.toml", "--budget", 8000, "--json")
    # For a sum of two standard normals, each explains (1 + r) / 2 of the variance alone.
    assert json.loads(done.out)["indices"]["first"] == pytest.approx([0.9, 0.9], abs=0.03)
