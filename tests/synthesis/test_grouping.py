"""Methods that learn a function's structure from its values must find the designed one."""

import math

import numpy as np
import pytest

import rfcdesign as rfc

WITHIN = ["pairs", "whole", "chain"]


def dg2(f, n):
    """The interacting pairs, by DG2 (Omidvar, Yang, Mei, Li and Yao, 2017)."""

    def gamma(k):
        return k * 2.0**-53 / (1 - k * 2.0**-53)

    i, j = np.triu_indices(n, 1)
    moved = np.eye(n) / 2
    base, single, both = f(np.zeros(n)), f(moved), f(moved[i] + moved[j])
    gaps = np.abs((single[i] - base) - (both - single[j]))
    sizes = np.abs([np.full(len(i), base), single[i], single[j], both])
    least = gamma(2) * np.maximum(sizes[0] + sizes[3], sizes[1] + sizes[2])
    most = gamma(math.sqrt(n)) * sizes.max(axis=0)
    apart = gaps < least
    together = ~apart & (gaps > most)
    between = (apart.sum() * least + together.sum() * most) / (apart.sum() + together.sum())
    found = together | (~apart & (gaps > between))
    return set(zip(i[found].tolist(), j[found].tolist(), strict=True))


def rdg(f, n, seed):
    """The groups, by recursive differential grouping (Sun, Kirley and Halgamuge, 2018)."""
    threshold = 1e-12 * np.abs(f(np.random.default_rng(seed).random((10, n)))).min()

    def partners(group, others):
        x = np.zeros((4, n))
        x[1::2, group], x[2:, others] = 1, 0.5
        y = f(x)
        if abs((y[0] - y[1]) - (y[2] - y[3])) <= threshold:
            return []
        half = len(others) // 2
        return partners(group, others[:half]) + partners(group, others[half:]) if half else others

    groups, left = set(), list(range(n))
    while left:
        group, found = [], left[:1]
        while found:
            group, left = group + found, [axis for axis in left if axis not in found]
            found = partners(group, left) if left else []
        groups.add(frozenset(group))
    return groups


def check_recovery(target, seed):
    problem = rfc.design(target, seed=seed)
    n, place = problem.dimension, {name: axis for axis, name in enumerate(problem.names)}
    subsets = [[place[name] for name in subset] for subset in target]
    pairs = {(i, j) for own in subsets for i in own for j in own if i < j}
    groups = {axis: frozenset([axis]) for axis in range(n)}
    for own in subsets:
        joined = frozenset().union(*(groups[axis] for axis in own))
        groups |= dict.fromkeys(joined, joined)
    assert dg2(problem, n) == pairs
    assert rdg(problem, n, seed) == set(groups.values())


@pytest.mark.parametrize("within", WITHIN)
def test_separate_groups_are_recovered(within):
    for seed in range(3):
        target = rfc.Target.groups(30, [2, 3, 5, 10], within=within, shuffle=True, seed=seed)
        check_recovery(target, seed)


@pytest.mark.slow
@pytest.mark.parametrize("within", WITHIN)
@pytest.mark.parametrize(
    ("sizes", "overlap"), [([200], 0), ([5] * 49 + [4], 1)], ids=["one group", "overlapping"]
)
def test_200_connected_variables_are_recovered(within, sizes, overlap):
    check_recovery(rfc.Target.groups(200, sizes, overlap=overlap, within=within, shuffle=True), 0)
