"""Interactions of the lowest possible order, from each variable's share in interactions.

`extra[i]` is variable i's total index less its first-order index, and `rest` is the share that
all interactions hold together.
"""

from itertools import pairwise

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.streams import permutation
from rfcdesign.core.subsets import Axes
from rfcdesign.targets.shares import check_size

SLACK = 1e-10  # by how much floating-point arithmetic may break a condition
_NARROWEST = 1e-11


def interactions_exist(extra: Floats, rest: float, max_order: int) -> bool:
    """Whether interactions of order 2 to `max_order` can hold these shares."""
    each = extra.min() >= -SLACK and extra.max() <= rest + SLACK
    return bool(each and 2 * rest - SLACK <= extra.sum() <= max_order * rest + SLACK)


def sample_interactions(extra: Floats, rest: float, max_order: int, key: int) -> dict[Axes, float]:
    """At most n + 1 interactions, whose orders differ by at most one: systematic sampling.

    The lengths `extra / rest` are laid end to end in random order. A comb with spacing 1 slides
    through [0, 1), and the variables under its teeth form a subset for as long as they stay.
    """
    if rest <= SLACK:
        return {}
    order = permutation(key, len(extra))
    ends = np.cumsum(np.clip(extra[order] / rest, 0, 1))
    cuts = [0.0]
    for cut in np.sort(ends % 1).tolist():
        if cuts[-1] + _NARROWEST < cut < 1 - _NARROWEST:
            cuts.append(cut)
    check_size(len(cuts), len(cuts) * int(ends[-1]))
    shares: dict[Axes, float] = {}
    for start, stop in pairwise([*cuts, 1.0]):
        teeth = np.arange((start + stop) / 2, ends[-1])
        places = np.searchsorted(ends[:-1], teeth, side="right")
        axes = tuple(np.unique(order[places]).tolist())
        if 2 <= len(axes) <= max_order:
            shares[axes] = shares.get(axes, 0.0) + rest * (stop - start)
    return shares
