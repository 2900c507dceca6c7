"""A study destroys no file of the user's, shares its folder with no other, and survives damage."""

import json
import shutil
from pathlib import Path

import pytest

import rfcdesign as rfc
from rfcdesign.studies import Case, load_study

LINE = Case(lambda x: x[:, 0], [(0, 10)], optimum=0)


def study(out, optimiser="random", **options):
    return rfc.study(LINE, optimiser, **{"budget": 5, "workers": 0, "out": out} | options)


def test_extending_removes_the_studys_logs_and_leaves_the_users_files(tmp_path):
    study(tmp_path).write_ioh(tmp_path / "ioh")
    (data,) = tmp_path.glob("ioh/*/data_*")
    own = [tmp_path / name for name in ("ioh/notes.txt", "scaling.png", "ecdf.png")]
    own += [data / "mine.dat", data.parent / "IOHprofiler_f1.json"]
    for path in own:
        path.write_text("{}")
    study(tmp_path, repeats=2)
    assert [path.read_text() for path in own] == ["{}"] * 5
    assert {path for path in tmp_path.glob("ioh/**/*") if path.is_file()} <= set(own)


@pytest.mark.parametrize("how", ["edited", "protected", "linked"])
def test_a_table_that_the_user_has_made_their_own_is_not_replaced(tmp_path, how):
    study(tmp_path / "out")
    table = tmp_path / "out" / "runs.csv"
    if how == "edited":
        table.write_text(table.read_text() + "my remark\n")
    elif how == "protected":
        table.chmod(0o444)
    else:
        table.symlink_to(table.rename(tmp_path / "elsewhere.csv"))
    before = table.read_bytes()
    with pytest.raises(rfc.RfcError, match=r"runs\.csv would be overwritten"):
        study(tmp_path / "out", repeats=2)
    assert table.read_bytes() == before
    table.unlink()
    assert study(tmp_path / "out", repeats=2).reused == 1


def test_write_tables_replaces_only_a_studys_tables(tmp_path):
    results = study(None)
    results.write_tables(tmp_path)
    results.write_tables(tmp_path)
    (tmp_path / "runs.csv").write_text("x,y\n1,2\n")
    with pytest.raises(rfc.RfcError, match="is not a study's table"):
        results.write_tables(tmp_path)
    assert (tmp_path / "runs.csv").read_text() == "x,y\n1,2\n"
    results.write_tables(tmp_path, force=True)
    assert (tmp_path / "runs.csv").read_text().startswith("problem,")


def test_a_second_study_cannot_enter_a_folder_in_use(tmp_path):
    def intruding(objective, bounds, budget, seed):
        study(tmp_path)

    assert "another study is writing to" in study(tmp_path, intruding).runs["error"][0]
    assert study(tmp_path).failed == 0


@pytest.mark.parametrize(
    "damage",
    [
        lambda run: run | {"trace": [[], []]},
        lambda run: run | {"trace": [[1], [0.001]]},
    ],
)
def test_a_damaged_line_of_the_log_costs_only_its_run(tmp_path, damage):
    whole = study(tmp_path, repeats=3)
    first, *others = (tmp_path / "log.jsonl").read_text().split()
    (tmp_path / "log.jsonl").write_text("\n".join([json.dumps(damage(json.loads(first))), *others]))
    assert "Only 2 of 3 runs" in load_study(tmp_path).notes[0]
    again = study(tmp_path, repeats=3)
    assert again.reused == 2
    assert again.runs.equals(whole.runs)


@pytest.mark.parametrize(
    "damage",
    [
        lambda run: {key: run[key] for key in run if key != "status"},
        lambda run: {key: run[key] for key in run if key != "key"},
        lambda run: run | {"trace": [[1, 2], [0.5]]},
        lambda run: run | {"trace": [[1], [float("nan")]]},
        lambda run: run | {"trace": [[], []]},
        lambda run: run | {"evaluations": "many"},
        lambda run: [run],
    ],
)
def test_a_damaged_line_of_version_1_is_known_without_a_checksum(tmp_path, damage):
    folder = shutil.copytree(Path(__file__).parent / "stored_v1_resumable", tmp_path / "old")
    first, *others = (folder / "log.jsonl").read_text().split()
    (folder / "log.jsonl").write_text("\n".join([json.dumps(damage(json.loads(first))), *others]))
    assert "Only 3 of 4 runs" in load_study(folder).notes[0]


def test_a_damaged_manifest_is_named(tmp_path):
    study(tmp_path)
    manifest = tmp_path / "study.json"
    manifest.write_text(manifest.read_text().replace('"scale"', '"scaled"'))
    with pytest.raises(rfc.RfcError, match=r"study\.json is damaged.*scale is missing"):
        load_study(tmp_path)
