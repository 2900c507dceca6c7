"""No command destroys a file that is not its own earlier output."""

import io
import os
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

import rfcdesign as rfc

MODEL = "def f(x):\n    return x[:, 0] + x[:, 1] ** 2\n"
TABLE = "analyze runs.csv --bounds 0:1"

# Every output option, with a name that it accepts.
OPTIONS = [
    ("design s.toml --no-verify --out", "out.json"),
    ("design s.toml --report", "out.csv"),
    ("verify a.json --tolerance 0.1 --report", "out.json"),
    (f"{TABLE} --report", "out.csv"),
    ("analyze guarded_model:f --variables 2 --budget 5000 --report", "out.json"),
    ("evaluate a.json runs.csv --out", "out.csv"),
    ("optimum a.json --out", "out.json"),
    ("plot a.json --out", "out.png"),
    ("represent runs.csv --instances 1 --out NEW --report", "out.json"),
]


@pytest.fixture(scope="module")
def problem():
    return rfc.design({"x1": 0.5, "x2": 0.5})


@pytest.fixture
def command(run, problem, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    problem.save("a.json")
    Path("s.toml").write_text("[indices]\nx1 = 0.5\nx2 = 0.5\n")
    Path("guarded_model.py").write_text(MODEL)
    x = np.random.default_rng(0).random((40, 2))
    np.savetxt("runs.csv", np.c_[x, x.sum(axis=1)], delimiter=",", header="x1,x2,y", comments="")
    folders = (f"folder{k}" for k in range(9))
    yield lambda line: run(*shlex.split(line.replace("NEW", next(folders))))
    for name in ("guarded_model", "guarded_part"):
        sys.modules.pop(name, None)


def refused(command, line, message):
    """The command stops with one line, before any work, and no file changes."""

    def files():
        return {path: path.is_file() and path.read_bytes() for path in Path().glob("[!_]*")}

    before, result = files(), command(line)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err
    assert files() == before


@pytest.mark.parametrize(("line", "name"), OPTIONS)
def test_another_file_needs_force_and_a_protected_one_stays(command, line, name):
    Path(name).write_text("my notes")
    refused(command, f"{line} {name}", "--force")
    Path(name).chmod(0o444)
    refused(command, f"{line} {name} --force", "write-protected")


@pytest.mark.parametrize(
    ("line", "name"),
    [
        *(OPTIONS[k] for k in (0, 6, 7)),
        pytest.param("plot a.json --out", "out.svg", marks=pytest.mark.slow),
        pytest.param("plot a.json --out", "out.pdf", marks=pytest.mark.slow),
        *(pytest.param(*OPTIONS[k], marks=pytest.mark.slow) for k in (1, 2, 3, 4, 8)),
        pytest.param(f"{TABLE} --report", "out.html", marks=pytest.mark.slow),
        pytest.param(OPTIONS[8][0], "out.html", marks=pytest.mark.slow),
    ],
)
def test_force_replaces_a_file_and_an_earlier_output_needs_none(command, line, name):
    Path(name).write_text("my notes")
    assert command(f"{line} {name} --force").status == 0
    assert Path(name).read_bytes() != b"my notes"
    assert command(f"{line} {name}").status == 0


def test_an_output_of_another_kind_is_kept(command, problem):
    problem.save("b.json")
    refused(command, "verify --report b.json a.json", "not a report")
    assert command(f"{TABLE} --report r.json").status == 0
    refused(command, "optimum a.json --out r.json", "not a saved problem")
    refused(command, "represent runs.csv --out NEW --report r.json", "not a report from")
    refused(command, "optimum a.json --out runs.csv", "not a saved problem")


def test_a_column_of_values_may_be_the_users_own(command):
    Path("mine.csv").write_text("value\n1.5\n2.25\n")
    refused(command, "evaluate a.json runs.csv --out mine.csv", "--force")
    assert command("evaluate a.json runs.csv --out mine.csv --force").status == 0
    assert len(Path("mine.csv").read_text().split()) == 41


@pytest.mark.parametrize("more", ["", "--json"])
def test_a_report_is_saved_before_output_that_a_closed_pipe_could_end(command, monkeypatch, more):
    class Watched(io.StringIO):
        def write(self, text):
            if text:
                saved.append(Path("r.json").exists())
            return super().write(text)

    saved = []
    monkeypatch.setattr(sys, "stdout", Watched())
    command(f"{TABLE} --report r.json {more}")
    assert saved[0]


@pytest.mark.parametrize(
    "line",
    [
        "design s.toml --out s.toml",
        "design s.toml --base guarded_model:f --out guarded_model.py",
        "design based.toml --allow-import --out guarded_model.py",
        "design reads.toml --report shares.csv",
        "verify a.json --report a.json",
        "verify a.json --target reads.toml --report shares.csv",
        f"{TABLE} --report runs.csv",
        f"{TABLE} --report soft.csv",
        f"{TABLE} --report hard.csv",
        "evaluate a.json runs.csv --out runs.csv",
        "evaluate a.json runs.csv --out a.json",
        "optimum a.json --out a.json",
    ],
)
def test_an_input_is_never_replaced(command, line):
    Path("based.toml").write_text('base = "guarded_model:f"\n' + Path("s.toml").read_text())
    Path("reads.toml").write_text('[target]\nfamily = "read"\npath = "shares.csv"\n')
    Path("shares.csv").write_text("name,S1,ST\nx1,0.5,0.5\nx2,0.5,0.5\n")
    Path("soft.csv").symlink_to("runs.csv")
    os.link("runs.csv", "hard.csv")
    refused(command, f"{line} --force", "is an input")


def test_a_module_that_is_imported_during_the_work_is_an_input(command):
    Path("guarded_part.py").write_text(MODEL)
    late = "def f(x):\n    import guarded_part\n    return guarded_part.f(x)\n"
    Path("guarded_model.py").write_text(late)
    result = command("design s.toml --base guarded_model:f --out guarded_part.py --force")
    assert (result.status, Path("guarded_part.py").read_text()) == (2, MODEL)
    assert "is an input" in result.err


def test_two_outputs_need_two_names(command):
    refused(command, "design s.toml --out b.json --report ./b.json --force", "two outputs")
    refused(command, "represent runs.csv --out b.html --report b.html", "for a folder")


def test_an_empty_file_is_replaced(command):
    Path("empty").touch()
    assert command("optimum a.json --out empty").status == 0
    assert rfc.load("empty").names == ("x1", "x2")


def test_store_replaces_the_input_unless_it_is_protected(command):
    Path("a.json").chmod(0o444)
    refused(command, "optimum a.json --store --force", "write-protected")
    Path("a.json").chmod(0o644)
    assert command("optimum a.json --store").status == 0
    assert rfc.load("a.json").definition.optimum.certified


def test_an_interrupted_represent_can_be_run_again(command, monkeypatch):
    line, save = "represent runs.csv --instances 2 --out new --report new/r.json", rfc.Problem.save

    def save_and_interrupt(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    before = set(Path().iterdir())
    with monkeypatch.context() as patch:
        patch.setattr(rfc.Problem, "save", save_and_interrupt)
        assert command(line).status == 130
    assert set(Path().iterdir()) == before
    assert command(line).status == 0
    assert sorted(path.stem for path in Path("new").iterdir()) == [
        "instance-01",
        "instance-02",
        "r",
    ]
