import pickle
import subprocess
import sys

import numpy as np
import pytest

from rfcdesign import RfcError, Target
from rfcdesign.core.limits import MAX_SUBSETS
from rfcdesign.targets.target import as_target


def test_a_subset_is_found_in_any_spelling():
    target = Target({"x1": 0.4, "x2": 0.25, "x3, x1": 0.35})
    assert target["x1", "x3"] == target["x3,x1"] == 0.35
    assert target["x3"] == 0
    assert list(target) == [("x1",), ("x2",), ("x1", "x3")]
    assert "x1,x3" in target
    assert "x3" not in target
    assert "y" not in target
    assert target.notes == target.adjustments == ()
    assert target.indices.total == pytest.approx([0.75, 0.25, 0.35])


def test_default_names():
    assert Target({"x3": 1}).names == ("x1", "x2", "x3")
    assert Target({"k10": 0.5, "k2": 0.5}).names == ("k2", "k10")
    assert Target({"a": 1}, names=["b", "a"]).names == ("b", "a")


def test_rounding_is_scaled_away_and_noted():
    target = Target({"a": 0.33, "b": 0.33, "c": 0.33})
    assert list(target.values()) == pytest.approx([1 / 3] * 3)
    assert "0.99" in target.notes[0]


def test_normalize_takes_any_sum():
    assert Target({"a": 3, "b": 1}, normalize=True) == {("a",): 0.75, ("b",): 0.25}


@pytest.mark.parametrize(
    ("shares", "message"),
    [
        ({"a": 0.5, "b": 0.4}, "sum to 0.9, not 1: raise"),
        ({"a": 0.5, "b": 0.51}, "sum to 1.01, not 1: lower"),
        ({"a,b": 0.5, ("b", "a"): 0.5}, "b,a is given twice"),
        ({"a,a": 1}, "names a variable twice"),
        ({"a": 1.1, "b": -0.1}, "cannot be negative"),
        ({"a": np.nan}, "finite number"),
        ({"a": "1"}, "finite number"),
        ({1: 1.0}, "never a number"),
        ({}, "no share above 0"),
        ([0.5, 0.5], "give a mapping"),
        ({"x99999": 1}, "from 1 to 10,000"),
    ],
)
def test_bad_shares_are_refused(shares, message):
    with pytest.raises(RfcError, match=message):
        Target(shares)


def test_power_law():
    assert Target.power_law(3, 2).indices.first == pytest.approx(np.array([1, 4, 9]) / 14)
    with pytest.raises(RfcError, match="k is -1"):
        Target.power_law(3, -1)


def test_by_order():
    target = Target.by_order(4, [0.4, 0, 0.6])
    assert (len(target), target["x2"], target["x1,x2,x4"]) == pytest.approx((8, 0.1, 0.15))
    with pytest.raises(RfcError, match="no subset of order 3"):
        Target.by_order(2, [0.5, 0.25, 0.25])


def test_too_many_subsets_are_refused_with_the_alternative():
    with pytest.raises(RfcError, match=r"100,000 subsets.*Target\.sparse"):
        Target.by_order(200, [0.1] * 10)
    with pytest.raises(RfcError, match="100,000 subsets"):
        Target(dict.fromkeys(range(MAX_SUBSETS + 1), 1))


def test_a_pickle_keeps_notes_and_adjustments():
    target = Target.read({"S1": [0.6, 0.45], "ST": [0.6, 0.45]})
    same = pickle.loads(pickle.dumps(target))
    assert target.adjustments
    assert (same, same.notes, same.adjustments) == (target, target.notes, target.adjustments)


def test_a_variable_named_s1_is_not_a_salib_result():
    assert as_target({"S1": 0.5, "ST": 0.5}).names == ("S1", "ST")


def test_importing_targets_loads_no_slow_library():
    slow = "{'scipy', 'pandas', 'SALib', 'clarabel'}"
    code = f"import sys; from rfcdesign import Target; sys.exit(bool({slow} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
