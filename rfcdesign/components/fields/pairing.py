"""Pairing the cells of an axis, so that a field averages to zero along it without a table."""

import numpy as np

from rfcdesign.core.arrays import Floats, Words
from rfcdesign.core.compiled import compiled

_EQUAL = 1 - 1e-9


@compiled
def pair_cells(r: int, masses: Floats, words: Words, planted: int, ease: float) -> Floats:
    """Each cell's slot, and the size of its factor (2, cells). Slots 2k and 2k + 1 cancel.

    Cells of like mass are paired, in an order that `words` vary, and a last one joins in. The
    `planted` cell, if not -1, gets enough partners to outweigh it, so that no factor exceeds its.

    The two part-cells share a slot, since together they weigh as much as a cell. The lighter one
    has a smaller factor, so that the ends of the axis differ. `ease` limits by how much: unequal
    factors multiply over the axes, and would give a high order heavy tails.
    """
    found, weights, keys = np.ones((2, len(masses))), np.zeros(r), np.empty(r)
    slots, factors = found[0], found[1]
    if len(masses) > r:
        lighter = 0 if planted == r or (planted != 0 and masses[0] < masses[r]) else r
        factors[lighter] -= ease * (1 + (words[r] >> np.uint64(12)) * 2.0**-52) / 2
    for cell in range(len(masses)):
        weights[cell % r] += factors[cell] * masses[cell]
    owed = weights[planted % r] * _EQUAL if planted >= 0 else 0.0
    for j in range(r):
        keys[j] = -weights[j] * (1 + (words[j] >> np.uint64(12)) * 2.0**-52)
    order = np.argsort(keys, kind="mergesort")
    sides, slot = np.zeros(r + 2), 0
    for turn in range(3):  # the planted cell, then those that outweigh it, then the others
        for j in order:
            if turn == (0 if planted >= 0 and j == planted % r else 1 if weights[j] >= owed else 2):
                slots[j] = slot
                sides[slot] += weights[j]
                slot += slot != 1 or sides[1] >= owed
    last = max(1, (slot - 2) | 1)
    sides[last] += sides[last + 1]
    for cell in range(len(masses)):
        own = min(int(slots[cell % r]), last)
        slots[cell] = own
        factors[cell] *= sides[own ^ 1] / max(sides[own], sides[own ^ 1], 1e-300)
    return found
