"""Pairing the cells of an axis, so that a field averages to zero along it without a table."""

import numpy as np

from rfcdesign.core.arrays import Floats, Words
from rfcdesign.core.compiled import compiled

_EQUAL = 1 - 1e-9  # masses that differ by rounding count as equal
_PLANTED, _HEAVIER, _LIGHTER = range(3)  # the turns in which cells get their slots


@compiled
def pair_cells(resolution: int, masses: Floats, words: Words, planted: int, ease: float) -> Floats:
    """Each cell's slot, and the size of its factor (2, cells). Slots 2k and 2k + 1 cancel.

    Cells of similar mass are paired, in an order that the random `words` vary. A cell that is left
    over joins the last slot. In each pair, the heavier side is scaled down to the lighter one.

    The `planted` cell (-1 for none) takes slot 0. Slot 1 gets as many cells as it takes to outweigh
    it, so that the planted cell is not scaled down and no factor is larger than its factor.

    A shifted axis begins and ends in part of a cell. The two parts share a slot, since together
    they weigh as much as a cell. One of them gets a smaller factor, so that the ends of the axis
    differ. `ease` limits by how much: unequal factors multiply over the axes, and would give a
    field of high order heavy tails.
    """
    result, weights, keys = np.ones((2, len(masses))), np.zeros(resolution), np.empty(resolution)
    slots, factors = result[0], result[1]
    if len(masses) > resolution:
        # The lighter end is reduced, unless it is the planted cell.
        reduce_first = planted == resolution or (planted != 0 and masses[0] < masses[resolution])
        reduced = 0 if reduce_first else resolution
        factors[reduced] -= ease * (1 + (words[resolution] >> np.uint64(12)) * 2.0**-52) / 2
    for cell in range(len(masses)):
        weights[cell % resolution] += factors[cell] * masses[cell]
    owed = weights[planted % resolution] * _EQUAL if planted >= 0 else 0.0
    for j in range(resolution):
        keys[j] = -weights[j] * (1 + (words[j] >> np.uint64(12)) * 2.0**-52)
    order = np.argsort(keys, kind="mergesort")
    sides, slot = np.zeros(resolution + 2), 0
    for turn in (_PLANTED, _HEAVIER, _LIGHTER):
        for j in order:
            cells_turn = _HEAVIER if weights[j] >= owed else _LIGHTER
            if planted >= 0 and j == planted % resolution:
                cells_turn = _PLANTED
            if cells_turn == turn:
                slots[j] = slot
                sides[slot] += weights[j]
                if slot != 1 or sides[1] >= owed:
                    slot += 1
    last = max(1, (slot - 2) | 1)  # the last odd slot, which completes a pair
    sides[last] += sides[last + 1]
    for cell in range(len(masses)):
        side = min(int(slots[cell % resolution]), last)
        partner = side ^ 1
        slots[cell] = side
        factors[cell] *= sides[partner] / max(sides[side], sides[partner], 1e-300)
    return result
