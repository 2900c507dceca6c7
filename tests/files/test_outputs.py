"""Saving from Python destroys no file that is not an earlier output of the same kind."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import rfcdesign as rfc
from rfcdesign.files.access import check_writable
from rfcdesign.files.outputs import new_folder
from rfcdesign.reports import save_report

X = np.random.default_rng(0).random((40, 2))
RUNS = "gap,span,sag\n1,2,3\n"
SAVERS = {
    "problem": lambda: rfc.design({"x1": 1}).save,
    "system": lambda: rfc.design_system({"a": {"x1": 1}, "b": {"x2": 1}}).save,
    "report": lambda: rfc.analyze_runs(X, X[:, 0]).save,
    "reports": lambda: rfc.analyze_runs(X, X**2).save,
    "stand-ins": lambda: partial(save_report, rfc.represent(X, X[:, 0]), instances=1),
}


@pytest.mark.parametrize(
    ("saver", "suffix"),
    [
        *((saver, "json") for saver in SAVERS),
        ("report", "csv"),
        ("reports", "csv"),
        ("report", "html"),
        pytest.param("reports", "html", marks=pytest.mark.slow),
        pytest.param("stand-ins", "html", marks=pytest.mark.slow),
    ],
)
def test_only_an_earlier_output_is_replaced_without_force(saver, suffix, tmp_path):
    save, path = SAVERS[saver](), tmp_path / f"myruns.{suffix}"
    path.write_text(RUNS)
    with pytest.raises(rfc.RfcError, match="add force=True"):
        save(path)
    path.chmod(0o444)
    with pytest.raises(rfc.RfcError, match="write-protected"):
        save(path, force=True)
    assert path.read_text() == RUNS
    path.chmod(0o644)
    save(path, force=True)
    save(path)
    assert RUNS not in path.read_text()


def test_a_report_does_not_replace_a_problem_through_a_link(tmp_path):
    rfc.design({"x1": 1}).save(tmp_path / "problem.json")
    (tmp_path / "link.json").symlink_to("problem.json")
    with pytest.raises(rfc.RfcError, match="is not a report"):
        rfc.analyze_runs(X, X[:, 0]).save(tmp_path / "link.json")
    assert rfc.load(tmp_path / "problem.json").names == ("x1",)


@pytest.mark.parametrize("name", [".", "new", "two/deep"])
def test_a_folder_is_written_whole_or_not_at_all(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def fill(interrupt):
        with new_folder(name) as draft:
            (draft / "a").write_text("1")
            if interrupt:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fill(interrupt=True)
    assert not any(Path().iterdir())
    fill(interrupt=False)
    assert list(Path(name).iterdir()) == [Path(name, "a")]
    with pytest.raises(rfc.RfcError, match="already holds files"):
        fill(interrupt=False)


def test_the_draft_of_a_killed_process_does_not_block_the_folder(tmp_path):
    never_ended = new_folder(tmp_path)
    (never_ended.__enter__() / "half").touch()
    with new_folder(tmp_path) as draft:
        (draft / "whole").touch()
    assert [path.name for path in tmp_path.glob("[!.]*")] == ["whole"]


def test_a_file_that_arrives_meanwhile_is_kept(tmp_path):
    def fill():
        with new_folder(tmp_path) as draft:
            (draft / "a").write_text("ours")
            (tmp_path / "a").write_text("theirs")

    with pytest.raises(rfc.RfcError, match="already holds files"):
        fill()
    assert (tmp_path / "a").read_text() == "theirs"


def test_on_windows_the_read_only_attribute_protects_files_but_no_folder(tmp_path, monkeypatch):
    documents = tmp_path / "Documents"
    documents.mkdir()
    (documents / "kept.json").touch(0o444)
    documents.chmod(0o555)
    monkeypatch.setattr(sys, "platform", "win32")
    check_writable(documents / "new.json")
    with pytest.raises(rfc.RfcError, match="it is write-protected"):
        check_writable(documents / "kept.json")
