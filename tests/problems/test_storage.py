import hashlib
import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest

import rfcdesign as rfc
from rfcdesign.problems import storage
from tests.twins import ishigami, plain_field, points

SAVED = Path(__file__).parents[1] / "saved"


@pytest.fixture
def path(tmp_path):
    rfc.design({"x1": 0.4, "x1,x2": 0.6}).save(tmp_path / "problem.json")
    return tmp_path / "problem.json"


def resealed(path, change):
    """Change a file as another release might have written it, with a valid checksum."""
    content = json.loads(path.read_text())
    del content["checksum"]
    change(content)
    path.write_text(json.dumps(content | {"checksum": storage._checksum(content)}))


@pytest.mark.parametrize("file", sorted(SAVED.glob("*.json")), ids=lambda file: file.stem)
def test_every_committed_problem_loads_whole(file, tmp_path):
    problem = rfc.load(file, base=ishigami if "base" in file.stem else None)
    problem.save(tmp_path / "again.json")
    before, after = (json.loads(f.read_text("utf-8")) for f in (file, tmp_path / "again.json"))
    slack = 1e-12 * np.sqrt(problem.variance)
    assert after.pop("check_values") == pytest.approx(before.pop("check_values"), abs=slack, rel=0)
    for key in before.keys() - {"checksum", "version"}:
        assert after[key] == before[key]


def test_the_file_alone_gives_the_values():
    content = json.loads((SAVED / "v1-fields.json").read_text("utf-8"))
    problem = rfc.load(SAVED / "v1-fields.json")
    x = points(problem, 50)
    unit = {
        v["name"]: (column - v["marginal"]["low"]) / (v["marginal"]["high"] - v["marginal"]["low"])
        for v, column in zip(content["variables"], x.T, strict=True)
    }
    total = content["constant"] + sum(
        c["weight"] * plain_field(c, np.column_stack([unit[name] for name in c["variables"]]))
        for c in content["components"]
    )
    np.testing.assert_allclose(problem(x), total, atol=1e-11)


def test_reformatting_does_no_harm(path):
    expected = rfc.load(path)([0.3, 0.4])
    text = json.dumps(json.loads(path.read_text()), indent=4, sort_keys=True)
    path.write_bytes(
        (
            "\ufeff" + text.replace("1.0,", "1,").replace(" 5\n", " 5.0\n").replace("\n", "\r\n")
        ).encode()
    )
    assert rfc.load(path)([0.3, 0.4]) == expected


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-40], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: "[1, 2]", "not a problem file"),
        (lambda text: text.replace('"mean": 0.0', '"mean": 0.5'), "changed after it was saved"),
        (lambda text: text.replace('"mean": 0.0', '"mean": NaN'), "changed after it was saved"),
        (lambda text: text.replace('"checksum"', '"sum"'), "changed after it was saved"),
        (lambda text: text.replace('"version": 3', '"version": 99'), "version 99.*upgrade"),
    ],
)
def test_a_damaged_file_is_refused(path, damage, message):
    path.write_text(damage(path.read_text()))
    with pytest.raises(rfc.RfcError, match=message):
        rfc.load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kind": "wavelet"}, "kind 'wavelet'"),
        ({"weight": 2.0}, "does not give the values"),
        ({"resolution": [5, 5]}, "do not fit together"),
        ({"shift": [-3.0]}, "do not fit together"),
        ({"key": None}, "malformed"),
    ],
)
def test_a_component_that_this_release_reads_otherwise_is_refused(path, change, message):
    resealed(path, lambda content: content["components"][0].update(change))
    with pytest.raises(rfc.RfcError, match=message):
        rfc.load(path)


def test_a_failed_write_leaves_the_old_file(path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(rfc.RfcError, match="No space left"):
        rfc.design({"x1": 1}).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_file_past_the_size_limit_is_refused_unread(path):
    os.truncate(path, 2**30)
    with pytest.raises(rfc.RfcError, match="larger than the limit"):
        rfc.load(path)


def test_a_base_is_imported_only_when_allowed(path, monkeypatch):
    (path.parent / "own_model.py").write_text("def slope(x):\n    return x[:, 0]\n")
    monkeypatch.syspath_prepend(path.parent)
    from own_model import slope

    problem = rfc.design({"x1": 0.5, "x2": 0.5}, base=slope)
    problem.save(path)
    del sys.modules["own_model"]
    with pytest.raises(rfc.RfcError, match=r"base=.*'own_model:slope' with allow_import"):
        rfc.load(path)
    assert rfc.load(path, base=lambda x: x[:, 0])([0.1, 0.2]) == problem([0.1, 0.2])
    with pytest.raises(rfc.RfcError, match="the base function that it was designed on"):
        rfc.load(path, base=lambda x: x[:, 1])
    assert "own_model" not in sys.modules
    assert rfc.load(path, allow_import=True)([0.1, 0.2]) == problem([0.1, 0.2])
    del sys.modules["own_model"]


def test_a_base_without_a_name_must_be_handed_over(path):
    rfc.design({"x1": 0.5, "x2": 0.5}, base=lambda x: x[:, 0]).save(path)
    with pytest.raises(rfc.RfcError, match=r"hand it over with base= \(--base module:function\)$"):
        rfc.load(path, allow_import=True)


def test_a_targets_adjustments_are_kept(path):
    (path.parent / "t.csv").write_text(
        "name,S1,S1_conf,ST,ST_conf\na,0.62,0.05,0.6,0.05\nb,0.41,0.05,0.4,0.05\n"
    )
    target = rfc.Target.read(path.parent / "t.csv")
    rfc.design(target).save(path)
    assert target.adjustments
    assert rfc.load(path).target.adjustments == target.adjustments


def test_the_checksum_of_a_large_file_is_that_of_its_canonical_text(path):
    rfc.design(rfc.Target.chain(300)).save(path)
    content = json.loads(path.read_text(), parse_int=float)
    stated, text = content.pop("checksum"), json.dumps(content, sort_keys=True, ensure_ascii=False)
    assert stated == hashlib.sha256(text.encode()).hexdigest()
