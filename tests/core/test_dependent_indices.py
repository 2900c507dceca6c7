import json

import numpy as np
import pytest

import rfcdesign as rfc
from rfcdesign.core import indices_json

EFFECTS = {"first": [0.9, 0.5], "total": [0.5, 0.1], "shapley": [0.7, 0.3]}
INTERVALS = {f"{key}_interval": np.add.outer(EFFECTS[key], [-0.02, 0.02]) for key in EFFECTS}
EXACT = rfc.Indices(["a", "b"], {}, **EFFECTS)
ESTIMATED = rfc.Indices(["a", "b"], {}, **EFFECTS, **INTERVALS)
INDEPENDENT = rfc.Indices(
    ["a", "b"],
    {(0,): 0.5},
    complete=False,
    intervals={(0,): (0.4, 0.6)},
    total=[0.9, 0.5],
    total_interval=[[0.8, 1.0], [0.4, 0.6]],
    shapley=[0.7, 0.3],
    shapley_interval=INTERVALS["shapley_interval"],
)


def test_dependent_inputs_have_effects_and_no_shares():
    assert EXACT.dependent
    assert EXACT.exact
    assert {key: getattr(EXACT, key).tolist() for key in EFFECTS} == EFFECTS
    undefined = EXACT["a"], EXACT["a,b"], EXACT.remainder, EXACT.mean_dimension, *EXACT.by_order
    assert np.isnan(undefined).all()
    assert EXACT.shapley_interval.tolist() == [[0.7, 0.7], [0.3, 0.3]]
    assert list(EXACT.to_frame().kind.unique()) == list(EFFECTS)
    assert repr(ESTIMATED) == "Indices(Shapley effects a: 0.7, b: 0.3; within 0.02)"


@pytest.mark.parametrize(
    ("indices", "form"),
    [
        (EXACT, indices_json.to_json),
        (ESTIMATED, indices_json.to_json),
        (EXACT, indices_json.to_long_json),
        (ESTIMATED, indices_json.to_long_json),
        (INDEPENDENT, indices_json.to_long_json),  # which only a report has, and no problem
    ],
)
def test_given_effects_are_saved(indices, form):
    text = json.dumps(form(indices), allow_nan=False)
    restored = indices_json.from_json(json.loads(text), indices.names)
    for key in (*EFFECTS, *INTERVALS, "dependent", "exact", "complete"):
        np.testing.assert_array_equal(getattr(restored, key), getattr(indices, key))


def test_dependent_indices_are_neither_a_target_nor_summed_over_groups():
    with pytest.raises(rfc.RfcError, match="subsets have no shares"):
        rfc.design(EXACT)
    with pytest.raises(rfc.RfcError, match="no shares to sum"):
        EXACT.grouped({"both": ["a", "b"]})
