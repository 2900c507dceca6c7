import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import rfcdesign as rfc
from rfcdesign.cli.main import main
from rfcdesign.studies.planning.settings import DEFAULT_TARGETS

QUICK = Path(__file__).parents[2] / "examples" / "studies" / "quick.toml"
STUDY = """
budget = 40
repeats = 3
optimisers = "mine.py:search"

[[problems]]
sweep = { n = [1, 2] }
design = { target = { family = "power_law", n = "$n", k = 1 } }
"""
# While the file "hold" exists, the fourth run says so and waits.
OPTIMISER = """
import time
from pathlib import Path
import numpy as np

print("loading")
HERE = Path(__file__).parent

def search(objective, bounds, budget, seed):
    print("searching")
    with (HERE / "started").open("a") as file:
        file.write(".")
    while (HERE / "hold").exists() and (HERE / "started").stat().st_size > 3:
        time.sleep(0.05)
    objective(np.random.default_rng(seed).random((budget, len(bounds))))
"""


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "mine.py").write_text(OPTIMISER)
    (tmp_path / "study.toml").write_text(STUDY)
    return tmp_path / "study.toml"


def status(*arguments):
    with pytest.raises(SystemExit) as ended:
        main(["study", *map(str, arguments)])
    return ended.value.code


def finished_runs(out):
    log = out / "log.jsonl"
    return log.read_text().count('"trace"') if log.exists() else 0


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.slow
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_study_killed_midway_resumes_to_the_same_table(study, tmp_path, capfd, name):
    out = tmp_path / "out"
    (tmp_path / "hold").touch()
    command = [sys.executable, "-m", "rfcdesign", "study", study, "--out", out, "--workers", "1"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while finished_runs(out) < 3 and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(getattr(signal, name))
        printed, said = process.communicate(timeout=120)  # ends only once the worker is gone too
    assert not printed
    assert name == "SIGKILL" or (process.returncode == 130 and b"resumes" in said)
    (tmp_path / "hold").unlink()
    assert status(study, "--out", out, "--workers", 0, "--json", "--ioh") == 0
    report = json.loads(capfd.readouterr().out)
    assert (report["runs"], report["reused"], report["failed"]) == (6, 3, 0)
    assert len(report["summary"]) == 2 * len(DEFAULT_TARGETS)
    assert {"ecdf.png", "scaling.png", "summary.csv", "ioh"} < {path.name for path in out.iterdir()}
    rfc.study(study, out=tmp_path / "whole", workers=0)
    assert (out / "runs.csv").read_bytes() == (tmp_path / "whole" / "runs.csv").read_bytes()


def test_what_an_optimiser_prints_below_python_stays_out_of_the_json(study, tmp_path, capfd):
    noisy = OPTIMISER.replace('print("searching")', 'import os; os.write(1, b"as C would")')
    (tmp_path / "mine.py").write_text(noisy)
    assert status(study, "--out", tmp_path / "out", "--workers", 0, "--json", "--ioh") == 0
    assert json.loads(capfd.readouterr().out)["failed"] == 0
    assert {"report.html", "scaling.png", "ioh"} < {p.name for p in (tmp_path / "out").iterdir()}


def test_a_mistake_gives_one_line_and_status_2(study, tmp_path, capsys):
    study.write_text(STUDY.replace("k = 1", "k = -1"))
    assert status(study, "--out", tmp_path / "out") == 2
    assert "entry 1: design: k is -1" in capsys.readouterr().err
    assert not (tmp_path / "started").exists()


@pytest.mark.slow
def test_the_quick_example(tmp_path, capsys):
    assert status(QUICK, "--out", tmp_path) == 0
    assert "chain, dimension 4, main = 0.9" in capsys.readouterr().out


@pytest.mark.slow
def test_a_changed_optimiser_is_redone_when_asked_and_the_users_files_stay(study, tmp_path, capfd):
    out = tmp_path / "out"
    arguments = study, "--out", out, "--workers", 0, "--ioh"
    assert status(*arguments) == 0
    plot = (out / "ecdf.png").read_bytes()
    for name in ("ioh/mine.txt", "scaling.png"):
        (out / name).write_text("mine")
    (tmp_path / "mine.py").write_text(OPTIMISER.replace("(seed).", "(seed + 1)."))
    assert status(*arguments) == 2
    assert "--changed redo" in capfd.readouterr().err
    assert status(*arguments, "--changed", "redo") == 0
    assert "scaling.png is protected or not as a study wrote it" in capfd.readouterr().err
    assert (out / "ioh/mine.txt").read_text() == (out / "scaling.png").read_text() == "mine"
    assert (out / "ecdf.png").read_bytes() != plot
    assert len(list(out.glob("ioh/*/*.json"))) == 2
