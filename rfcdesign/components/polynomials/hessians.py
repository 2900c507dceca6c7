"""Convex quadratic forms whose couplings have given sizes.

A form is its `diagonal` (m,), and its `couplings` at the `pairs` (P, 2) of places.
"""

from collections.abc import Iterator

import numpy as np

from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.errors import RfcError
from rfcdesign.core.limits import MAX_FUNNEL_GROUP
from rfcdesign.core.subsets import connected

_MOST_ROUNDS = 400  # of the search for signs
_WORK = 4e8  # of that search: its rounds times the cubes of the groups' sizes
_INSIDE = 0.01  # it aims a little inside the range, which it would otherwise only approach
_SMALL_GROUP = 60  # a smaller one costs about as much


def conditioned(
    diagonal: Floats, pairs: Ints, couplings: Floats, condition: float
) -> tuple[Floats, Floats]:
    """A form of this condition, up to a factor, whose couplings keep their proportions.

    Each group's diagonal is first scaled until its least eigenvalue is 0. The variables without a
    partner get entries that rise to the largest eigenvalue, in the order of `diagonal`, and
    do not exceed it.
    """
    singular, top = np.zeros(len(diagonal)), 0.0
    for group, _, _, block in _blocks(len(diagonal), pairs, couplings):
        root = np.sqrt(diagonal[group])
        singular[group] = -np.linalg.eigvalsh(block / np.outer(root, root))[0] * root**2
        top = max(top, float(np.linalg.eigvalsh(block + np.diag(singular[group]))[-1]))
    # Raising all eigenvalues from [0, top] to [top, condition * top] sets the condition.
    raised = (condition - 1) * singular + top
    lone = sorted({*range(len(diagonal))} - {*pairs.ravel().tolist()}, key=diagonal.__getitem__)
    steps = top * np.geomspace(1, condition, len(lone) + 1)[:-1]
    raised[lone] = np.maximum(np.minimum(steps, (condition - 1) * diagonal[lone]), top)
    return raised, (condition - 1) * couplings


def with_better_signs(
    largest: Floats, pairs: Ints, couplings: Floats, condition: float
) -> tuple[Floats, Floats]:
    """A form for `conditioned` whose result, if the search succeeds, stays below `largest`."""
    diagonal, couplings = largest.copy(), couplings.copy()
    blocks = list(_blocks(len(largest), pairs, couplings))
    work = sum(max(len(group), _SMALL_GROUP) ** 3 for group, *_ in blocks)
    starts = [block + np.diag(largest[group]) for group, _, _, block in blocks]
    ceiling = condition * largest.min()  # no diagonal entry lies below the least eigenvalue
    forms = _nearest_forms(starts, condition, ceiling, min(int(_WORK / work), _MOST_ROUNDS))
    for (group, numbers, places, _), form in zip(blocks, forms, strict=True):
        lowest = max(np.linalg.eigvalsh(form)[0], 0.0)
        diagonal[group] = np.maximum(form.diagonal() - lowest, 1e-9 * largest[group])
        couplings[numbers] = form[*places.T]
    return diagonal, couplings


def _blocks(size: int, pairs: Ints, couplings: Floats) -> Iterator[tuple[Ints, Ints, Ints, Floats]]:
    """Each group of coupled places, its pairs' numbers and places in it, and their matrix."""
    groups = connected(size, list(map(tuple, pairs.tolist())))
    owner = np.empty(size, np.int64)
    for number, members in enumerate(groups):
        owner[list(members)] = number
    owners = owner[pairs[:, 0]]
    for number, group in enumerate(map(np.array, groups)):
        if len(group) > MAX_FUNNEL_GROUP:
            raise RfcError(
                f"the target's pairs join {len(group):,} variables, and the limit for a funnel "
                f"with pairs so strong is {MAX_FUNNEL_GROUP:,}: give the funnel a smaller share"
            )
        if len(group) > 1:
            numbers = np.flatnonzero(owners == number)
            places, block = group.searchsorted(pairs[numbers]), np.zeros((len(group), len(group)))
            block[*places.T] = couplings[numbers]
            yield group, numbers, places, block + block.T


def _nearest_forms(
    starts: list[Floats], condition: float, ceiling: float, rounds: int
) -> list[Floats]:
    """The blocks nearest to the condition, among those with other signs and a lower diagonal.

    The Douglas-Rachford iteration reflects between these blocks and those of the condition.
    """
    states, best, least = starts, starts, np.inf
    for _ in range(rounds):
        forms = list(map(_allowed, states, starts))
        spectrum = np.concatenate([np.linalg.eigvalsh(form) for form in forms])
        shortfall = spectrum.max() / condition - min(spectrum.min(), ceiling / condition)
        if shortfall < least:
            best, least = forms, shortfall
        if shortfall <= 0:
            break
        reflected = [np.linalg.eigh(2 * f - state) for f, state in zip(forms, states, strict=True)]
        top = _nearest_top(np.concatenate([values for values, _ in reflected]), condition, ceiling)
        floor = top / condition + _INSIDE * top * (1 - 1 / condition) / len(spectrum)
        states = [
            state - form + (vectors * values.clip(floor, top)) @ vectors.T
            for state, form, (values, vectors) in zip(states, forms, reflected, strict=True)
        ]
    return best


def _allowed(state: Floats, start: Floats) -> Floats:
    """The nearest matrix with the sizes of `start`'s couplings, and no larger a diagonal."""
    form = np.copysign(start, state)
    np.fill_diagonal(form, np.minimum(state.diagonal(), start.diagonal()))
    return form


def _nearest_top(spectrum: Floats, condition: float, ceiling: float) -> float:
    """The upper end of the range of this condition that the eigenvalues miss by least."""
    tops = np.minimum(spectrum.max() * np.linspace(0.5, 1.5, 101), ceiling * (1 - _INSIDE))[:, None]
    misses = ((spectrum.clip(tops / condition, tops) - spectrum) ** 2).sum(axis=1)
    return float(tops[misses.argmin(), 0])
