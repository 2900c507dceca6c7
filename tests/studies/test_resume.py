"""Resuming never uses a stale run, and never sets a stored one aside unasked."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rfcdesign as rfc
from rfcdesign.studies import Case, Optimiser, load_study

STUDY = """
budget = 5
repeats = 3
targets = []
optimisers = ["random-search", "mine.py:search"]
[[problems]]
design = { indices = { x1 = 1 } }
"""
SOURCE = """
from pathlib import Path
def search(objective, bounds, budget, seed):
    objective([[0.5]] * int(Path(__file__).with_name("count.txt").read_text()))
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Runs the study, whose optimiser makes as many evaluations as its data file says."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name, text in (("study.toml", STUDY), ("mine.py", SOURCE), ("count.txt", "1")):
        (tmp_path / name).write_text(text)

    def run(**options):
        results = rfc.study(tmp_path / "study.toml", out=tmp_path / "out", workers=0, **options)
        return results.reused, list(results.runs["evaluations"][3:]), results.notes

    assert run() == (0, [1, 1, 1], ())
    return run


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name[0] != "."}


def test_an_edited_data_file_stops_the_study_until_its_runs_are_redone(start, tmp_path):
    (tmp_path / "count.txt").write_text("2")
    before = contents(tmp_path / "out")
    with pytest.raises(rfc.RfcError, match=r"of search, 3: something that they read.*another res"):
        start()
    assert contents(tmp_path / "out") == before
    assert start(changed="redo") == (3, [2, 2, 2], ())
    assert start() == (6, [2, 2, 2], ())


def test_runs_that_are_kept_against_a_replay_are_marked(start, tmp_path):
    (tmp_path / "count.txt").write_text("2")
    for reused, counts, notes in (start(changed="keep"), start()):
        assert (reused, counts) == (6, [1, 1, 1])
        assert "3 runs of search were kept" in notes[0]


def test_an_edit_that_one_replay_does_not_show_is_asked_about_once(start, tmp_path):
    (tmp_path / "mine.py").write_text(f"# Only a comment.\n{SOURCE}")
    assert start()[0] == 6
    (tmp_path / "mine.py").write_text(f"{SOURCE}    assert seed\n")
    with pytest.raises(rfc.RfcError, match=r"the source .* has changed.*the same result"):
        start()
    assert start(changed="keep") == start() == (6, [1, 1, 1], ())


@pytest.mark.parametrize(
    "statement",
    [
        "import os, steps_of_mine",
        "from steps_of_mine.a import (\nb)",
        "import_module('steps_of_mine')",
    ],
)
def test_a_module_that_the_optimiser_imports_counts_as_its_source(start, tmp_path, statement):
    (tmp_path / "mine.py").write_text(f"{SOURCE}def never():\n    {statement}\n")
    (tmp_path / "steps_of_mine.py").write_text("STEP = 1")
    start(changed="redo")
    (tmp_path / "steps_of_mine.py").write_text("STEP = 2")
    with pytest.raises(rfc.RfcError, match="source"):
        start()


def test_an_edit_to_another_file_in_the_folder_outdates_nothing(start, tmp_path):
    (tmp_path / "search.py").write_text("STEP = 1")
    assert start()[0] == 6


def test_an_upgraded_package_is_named(start, tmp_path, monkeypatch):
    from importlib import metadata

    (tmp_path / "mine.py").write_text(f"import iniconfig\n{SOURCE}")
    start(changed="redo")
    version = metadata.version
    monkeypatch.setattr(metadata, "version", lambda n: "99" if n == "iniconfig" else version(n))
    with pytest.raises(rfc.RfcError, match=r"iniconfig went from \S+ to 99"):
        start()


@pytest.mark.slow
def test_a_script_can_be_extended_and_run_in_another_process(tmp_path):
    script = """
import rfcdesign as rfc
from rfcdesign.studies import Case, Optimiser
def search(objective, bounds, budget, seed, points, key):
    objective([[key(points)]])
own = Optimiser(search, name="own", points={"a", "bb", "ccc"}, key=lambda p: len(p))
case = Case(lambda x: x[:, 0], [(0, 5)])
print(rfc.study(case, own, budget=5, repeats=REPEATS, workers=0, out="out").reused)
"""
    for repeats, reused in (("2", "0"), ("3", "2")):
        (tmp_path / "script.py").write_text(script.replace("REPEATS", repeats))
        env = os.environ | {"PYTHONHASHSEED": repeats}
        printed = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, env=env)
        assert printed.decode().strip() == reused


def walk(objective, bounds, budget, seed, start):
    for k in range(budget):
        objective([start - k * (1 + seed % 3) / 4])


@pytest.fixture
def version_1(tmp_path):
    """Never write this folder again: it stands for the studies that users keep."""
    folder = shutil.copytree(Path(__file__).parent / "stored_v1_resumable", tmp_path / "old")

    def resume(centre=1, method=walk, out=folder, **options):
        case = Case(lambda x: (x[:, 0] - centre) ** 2, [(-10, 10)], name="bowl", optimum=0)
        optimisers = ["random-search", Optimiser(method, name="walk(start=5)", start=5)]
        settings = {"budget": 12, "repeats": 2, "targets": [1, 0.1], "unit": "absolute"}
        return rfc.study(case, optimisers, workers=0, out=out, **settings | options)

    # The stored runs stand for ones that were made with the NumPy that is installed.
    manifest = json.loads((folder / "study.json").read_text())
    for optimiser in manifest["optimisers"]:
        del optimiser["versions"]["numpy"]
    (folder / "study.json").write_text(json.dumps(manifest))
    return folder, resume


def test_a_study_of_version_1_is_extended_once_its_runs_are_kept(version_1):
    folder, resume = version_1
    before, stored = contents(folder), load_study(folder).runs
    with pytest.raises(rfc.RfcError, match=r"another release.*the same result"):
        resume(repeats=3)
    assert contents(folder) == before
    extended = resume(repeats=3, changed="keep")
    assert (extended.reused, extended.notes) == (4, ())
    assert list(extended.runs.query("repeat < 3")["best"]) == list(stored["best"])
    assert extended.runs.equals(resume(repeats=3, out=None).runs)
    assert resume(repeats=3).reused == 6


@pytest.mark.parametrize(
    "change", [{"centre": 2}, {"method": lambda objective, *_, start: objective([start])}]
)
def test_runs_of_version_1_that_no_longer_fit_are_asked_about(version_1, change):
    folder, resume = version_1
    stored = load_study(folder).runs
    with pytest.raises(rfc.RfcError, match="another result"):
        resume(**change)
    assert load_study(folder).runs.equals(stored)
    assert resume(**change, changed="redo").runs.equals(resume(**change, out=None).runs)


def test_a_study_of_version_2_goes_on_once_its_runs_are_kept(tmp_path):
    """This release makes the same bowl, but for the last digit of its coefficients."""
    folder = shutil.copytree(Path(__file__).parent / "stored_v2", tmp_path / "old")
    settings = {"budget": 12, "targets": [1, 0.1], "repeats": 2, "workers": 0}
    bowl = rfc.suite(2).problem("bowl")
    assert rfc.study(bowl, "random", out=folder, changed="keep", **settings).reused == 1
    assert rfc.study(bowl, "random", out=folder, **settings).reused == 2


def test_a_function_may_name_a_variable_that_has_no_value_yet():
    def search(objective, bounds, budget, seed):
        objective([later] if budget > 1 else [0.5])

    results = rfc.study(Case(lambda x: x[:, 0], [(0, 1)]), search, budget=1, workers=0)
    later = 0
    assert set(results.runs["best"]) == {0.5}
