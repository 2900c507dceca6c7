import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from rfcdesign import RfcError, Target


def assert_gives_back(found, first, total):
    assert found.indices.first == pytest.approx(first, abs=1e-9, rel=0)
    assert found.indices.total == pytest.approx(total, abs=1e-9, rel=0)


@pytest.mark.parametrize("seed", range(60))
def test_true_indices_come_back_at_the_lowest_orders(seed, random_target):
    true = random_target(seed, [2, 3, 5, 12, 40][seed % 5]).indices
    found = Target.from_totals(true.first, true.total, seed=seed)
    assert_gives_back(found, true.first, true.total)
    mean = (true.total - true.first).sum() / (1 - true.first.sum())
    assert all(abs(len(subset) - mean) < 1 for subset in found if len(subset) > 1)


@pytest.mark.parametrize(
    "family",
    [
        lambda: Target.sparse(1000, 2000, order=[2, 3], skew=4),
        lambda: Target.chain(1000),
        lambda: Target.groups(1000, 1000, within="whole"),
        lambda: Target.power_law(1000, 2),
    ],
)
def test_a_thousand_variables(family):
    true = family().indices
    found = Target.from_totals(true.first, true.total)
    assert_gives_back(found, true.first, true.total)
    assert len(found) <= 2001


def test_mappings_keep_their_order_and_are_matched_by_name():
    found = Target.from_totals({"z": 0.3, "a": 0.5, "m": 0}, {"m": 0.2, "a": 0.5, "z": 0.5})
    assert found.names == ("z", "a", "m")
    assert dict(found) == pytest.approx({("z",): 0.3, ("a",): 0.5, ("z", "m"): 0.2})
    assert "assumption" in found.notes[0]
    series = pd.Series({"a": 0.5, "z": 0.5})
    assert Target.from_totals(series, series).notes == ()


def test_the_seed_picks_the_structure():
    found = [tuple(Target.from_totals([0.1] * 6, [0.25] * 6, seed=s)) for s in (0, 0, 1)]
    assert found[0] == found[1] != found[2]


@pytest.mark.parametrize(
    ("first", "total", "options", "message"),
    [
        ([-0.1, 0.5, 0], [0.5, 1, 0.1], {}, "first-order index of a is -0.1, below 0"),
        ([0.5, 0.5, 0], [0.5, 0.4, 0], {}, "total index of b, 0.4, is below"),
        ([0.6, 0.6, 0], [0.6, 0.6, 0], {}, "sum to 1.2, above 1"),
        ([0.4, 0.4, 0], [0.5, 0.5, 0.3], {}, "total index of c needs 0.3"),
        ([0.4, 0.4, 0], [0.5, 0.5, 0], {}, r"at least 0.4 from them, not 0.2 \(a, b\)"),
        ([0, 0, 0], [1, 1, 1], {"max_order": 2}, "raise it to 3"),
        ([0, 0, 0.5], [0.5, 0.5, 0.5], {"max_order": 1}, "raise it to 2"),
        ([0, 0, 0.5], [0.5] * 3, {"pinned": {"a,c": 0.1}}, "pinned subsets with c"),
        ([0, 0, 0.5], [0.5] * 3, {"pinned": {"a,b": 0.1}}, "more than the pinned share in a,b"),
        ([0, 0, 0.5], [0.5] * 3, {"pinned": {"c": 0.1}}, "c is pinned at 0.1"),
        ([0, 0, 0.5], [0.5] * 3, {"second": {"a,b,c": 0.1}}, "pairs only"),
        ([0, 0, 0.5], [0.5] * 3, {"second": np.zeros((2, 2))}, "3 by 3"),
        ([0.5, 0.5], [0.5] * 3, {}, "2 indices for 3 variables"),
        ([0.5, np.nan, 0], [0.5] * 3, {}, r"first\['b'\] is nan"),
        ({"a": 1, "b": 0}, [1, 0, 0], {}, "first lacks c"),
    ],
)
def test_refusals_name_the_condition(first, total, options, message):
    with pytest.raises(RfcError, match=message):
        Target.from_totals(first, total, names=["a", "b", "c"], **options)


def meets(first, total, pinned, highest):
    """Whether a target exists, by a linear programme over every subset."""
    n = len(first)
    subsets = [u for q in range(2, highest + 1) for u in combinations(range(n), q)]
    rows = [[i in u for u in subsets] for i in range(n)] + [[1] * len(subsets)]
    bounds = [(pinned.get(u, 0), pinned.get(u)) for u in subsets]
    sums = [*(total - first), 1 - first.sum()]
    return linprog(np.zeros(len(subsets)), A_eq=rows, b_eq=sums, bounds=bounds).success


def test_pins_are_met_exactly_whenever_any_target_meets_them():
    outcomes = []
    for seed in range(120):
        rng = np.random.default_rng(seed)
        first, highest = np.full(5, 0.1), int(rng.integers(3, 6))
        total = first + rng.uniform(0.1, 0.45, 5)
        subsets = [u for q in (2, 3) for u in combinations(range(5), q) if rng.random() < 0.6]
        pinned = {u: rng.choice([0, 0.02]) for u in subsets}
        named = {tuple(f"x{i + 1}" for i in u): share for u, share in pinned.items()}
        outcomes.append(meets(first, total, pinned, highest))
        if not outcomes[-1]:
            with pytest.raises(RfcError, match=r"pinned|interactions hold"):
                Target.from_totals(first, total, pinned=named, max_order=highest)
            continue
        found = Target.from_totals(first, total, pinned=named, max_order=highest)
        assert_gives_back(found, first, total)
        assert [found[u] for u in named] == pytest.approx(list(named.values()), abs=1e-9)
        assert max(map(len, found)) <= highest
    assert 20 < sum(outcomes) < 100


@pytest.mark.parametrize("seed", range(24))
def test_true_pairs_come_back(seed, random_target):
    true = random_target(seed, [3, 5, 9][seed % 3], 4)
    pairs = {u: true[u] for u in list(combinations(true.names, 2))[:: 1 + seed % 2]}
    found = Target.from_totals(true.indices.first, true.indices.total, second=pairs)
    assert_gives_back(found, true.indices.first, true.indices.total)
    assert [found[u] for u in pairs] == pytest.approx(list(pairs.values()), abs=1e-9)
    assert found.adjustments == ()


def test_noisy_pairs_give_way_to_the_totals_and_orders_stay_low():
    true = Target.sparse(40, 80, order=[2, 3], skew=1).indices
    second = np.random.default_rng(0).normal(0, 0.002, (40, 40))
    for axes, share in true.shares.items():
        if len(axes) == 2:
            second[axes] += share
    found = Target.from_totals(true.first, true.total, second=np.triu(second, 1))
    assert_gives_back(found, true.first, true.total)
    assert len(found.adjustments) == math.comb(40, 2)
    assert max(map(len, found)) <= 5


@pytest.mark.parametrize("shape", [np.triu, np.tril, np.array])
def test_either_triangle_of_a_matrix_serves(shape):
    second = shape(np.array([[0, 0.1, 0], [0.1, 0, 0.2], [0, 0.2, 0]]))
    found = Target.from_totals([0.2] * 3, [0.4, 0.6, 0.5], second=second)
    assert [found["x1,x2"], found["x2,x3"], found["x1,x2,x3"]] == pytest.approx([0.1, 0.2, 0.1])
