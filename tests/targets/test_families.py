import tracemalloc
from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from rfcdesign import RfcError, Target


def interactions(target):
    return {axes: share for axes, share in target.indices.shares.items() if len(axes) > 1}


def test_groups_of_pairs_leave_the_other_variables_separable():
    target = Target.groups(8, 3, main=0.4)
    pairs = [*combinations(range(3), 2), *combinations(range(3, 6), 2)]
    assert interactions(target) == pytest.approx(dict.fromkeys(pairs, 0.1))
    assert target.indices.first == pytest.approx([0.05] * 8)


def test_overlapping_groups():
    whole = Target.groups(9, [3, 4, 2], overlap=1, within="whole")
    assert set(interactions(whole)) == {(0, 1, 2), (2, 3, 4, 5), (5, 6)}
    pairs = interactions(Target.groups(9, 3, count=2, overlap=2, main=0))
    assert pairs.pop((1, 2)) == pytest.approx(2 / 6)
    assert pairs == pytest.approx(dict.fromkeys([(0, 1), (0, 2), (1, 3), (2, 3)], 1 / 6))
    assert set(interactions(Target.groups(6, 3, within="chain"))) == {
        (0, 1),
        (1, 2),
        (3, 4),
        (4, 5),
    }


def test_shuffling_renames_the_variables():
    plain, mixed = (Target.groups(20, 5, within="whole", shuffle=s) for s in (False, True))
    assert sorted(sum(interactions(mixed), ())) == list(range(20))
    assert set(mixed) != set(plain)


def test_skew_spans_powers_of_ten():
    target = Target.chain(6, order=3, skew=3, main=0.2)
    shares = interactions(target)
    assert list(shares) == [(0, 1, 2), (1, 2, 3), (2, 3, 4), (3, 4, 5)]
    assert sorted(shares.values()) == pytest.approx(0.8 * np.array([1, 10, 100, 1000]) / 1111)
    assert target.indices.first.max() / target.indices.first.min() == pytest.approx(1000)


class Graph:
    nodes = (2, 0, 1, 3)
    edges = ((0, 1), (2, 1), (3, 3))


MATRIX = np.array([[0, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


@pytest.mark.parametrize(
    "edges",
    [
        [["a", "b"], "c,b", ("b", "a")],
        iter([("a", "b"), ("b", "c")]),
        MATRIX,
        MATRIX.tolist(),
        np.triu(MATRIX) > 0,
        sparse.csr_array(MATRIX),
        pd.DataFrame(MATRIX, list("abcd"), list("abcd")).iloc[::-1],
        Graph(),
    ],
)
def test_every_form_of_a_graph(edges):
    target = Target.graph(edges, names=list("abcd"), main=0.2)
    assert interactions(target) == pytest.approx({(0, 1): 0.4, (1, 2): 0.4})
    assert target["d"] == pytest.approx(0.05)


def test_hyperedges():
    assert Target.graph(["x1,x2,x4"], main=0) == {("x1", "x2", "x4"): 1}


def test_sparse_has_the_orders_asked_for():
    assert Counter(map(len, Target.sparse(100, 201, order=[2, 5]))) == {1: 100, 2: 101, 5: 100}
    assert len(interactions(Target.sparse(5, 10))) == 10


def test_sparse_subsets_are_equally_likely():
    drawn = Counter(u for s in range(400) for u in Target.sparse(6, 3, order=3, main=0, seed=s))
    assert len(drawn) == 20
    assert stats.chisquare(list(drawn.values())).pvalue > 1e-4


def test_the_draws_do_not_drift():
    by_share = Target.sparse(30, 3, order=[2, 3], main=0, skew=1, seed=7)
    assert sorted(by_share, key=by_share.get) == [
        ("x28", "x30"),
        ("x14", "x15", "x28"),
        ("x2", "x19"),
    ]
    assert list(Target.groups(6, 3, within="whole", main=0, shuffle=True, seed=7)) == [
        ("x1", "x4", "x6"),
        ("x2", "x3", "x5"),
    ]


@pytest.mark.parametrize(
    ("family", "arguments", "message"),
    [
        ("groups", {"n": 10_000, "size": 5000}, "within='whole'"),
        ("groups", {"n": 10_000, "size": 5000, "overlap": 4999, "within": "whole"}, "less overlap"),
        ("chain", {"n": 10_000, "order": 5000}, "lower order"),
        ("chain", {"n": 10**9}, "from 1 to 10,000"),
        ("sparse", {"n": 1000, "interactions": 10**12}, "fewer interactions"),
        ("graph", {"edges": np.ones((1000, 1000), bool)}, "fewer edges"),
        ("groups", {"n": 10, "size": 4, "count": 3}, "need 12 variables"),
        ("groups", {"n": 10, "size": 4, "overlap": 4}, "overlap is 4"),
        ("groups", {"n": 10, "size": [4], "count": 1}, "leave out count"),
        ("groups", {"n": 10, "size": "4"}, "size is '4'"),
        ("groups", {"n": 10, "size": 4, "within": "pair"}, "did you mean 'pairs'"),
        ("chain", {"n": 1}, "at least 2"),
        ("chain", {"n": 5, "main": 30}, "main is 30"),
        ("chain", {"n": 5, "skew": -1}, "skew is -1"),
        ("chain", {"n": 5, "shuffle": "no"}, "shuffle is 'no'"),
        ("chain", {"n": 5, "seed": 0.5}, "seed is 0.5"),
        ("sparse", {"n": 4, "interactions": 7}, "have 6 subsets of order 2"),
        ("graph", {"edges": [[0, 1], [1, 2]]}, "list the edges by name"),
        ("graph", {"edges": [[0, 1], [1]]}, "square matrix"),
        ("graph", {"edges": np.eye(3)}, "no edge"),
        ("graph", {"edges": ["a,b"], "names": ["a", "c"]}, "unknown variable 'b'"),
    ],
)
def test_refusals_come_before_any_allocation(family, arguments, message):
    tracemalloc.start()
    try:
        with pytest.raises(RfcError, match=message):
            getattr(Target, family)(**arguments)
        assert tracemalloc.get_traced_memory()[1] < 4e6
    finally:
        tracemalloc.stop()


def test_imbalance_is_the_ratio_of_whole_groups():
    target = Target.groups(45, 10, imbalance=1e4, skew=1, seed=2)
    sums = np.zeros(5)
    for subset, share in target.items():
        sums[(int(subset[0][1:]) - 1) // 10] += share
    assert np.sort(sums[:4]) / sums[:4].min() == pytest.approx(np.geomspace(1, 1e4, 4))
    assert sums[4] == pytest.approx(0.3 * 5 / 45)
    assert target.indices.first.sum() == pytest.approx(0.3)
    with pytest.raises(RfcError, match="a ratio from 1"):
        Target.groups(45, 10, imbalance=0.5)
