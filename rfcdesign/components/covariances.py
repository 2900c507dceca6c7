"""Exact means and per-subset covariances of components in factored form."""

from collections.abc import Iterable
from itertools import compress, product

import numpy as np

from rfcdesign.components.bases import Basis
from rfcdesign.components.component import Factored
from rfcdesign.core.arrays import Floats
from rfcdesign.core.spreads import Spread
from rfcdesign.core.subsets import Axes

# Between two tables of one entry each, more shared axes than this are not listed.
_LISTED_ORDER = 8


def _averaged(form: Factored, kept: Iterable[bool]) -> tuple[Floats, list[Basis]]:
    """The table and bases that are left when the axes not kept are integrated out."""
    table, bases, before = form.coefficients, [], 1
    for basis, keep in zip(form.bases, kept, strict=True):
        if keep:
            bases.append(basis)
            before *= basis.size
        else:
            table = (basis.means @ table.reshape(before, basis.size, -1)).ravel()
    return table, bases


def mean(form: Factored) -> float:
    return float(_averaged(form, [False] * len(form.bases))[0][0])


def _step(table: Floats, source: Basis, onto: Basis, split: bool) -> Floats:
    """Take the leading axis to integrals against `onto`, and move it to the end.

    With `split`, those are of the centred functions, and the axis's mean follows them.
    """
    table = table.reshape(source.size, -1)
    moved: Floats = onto.gram(source) @ table
    if split:
        means = source.means @ table
        moved = np.vstack([moved - np.outer(onto.means, means), means])
    return moved.T.ravel()


def _stay(table: Floats, basis: Basis, split: bool) -> Floats:
    """The counterpart of `_step` for the table whose basis is kept."""
    table = table.reshape(basis.size, -1)
    return (np.vstack([table, basis.means @ table]) if split else table).T.ravel()


def covariances(
    a: Factored, a_axes: Axes, b: Factored, b_axes: Axes, pure: bool
) -> dict[Axes, float] | Spread:
    """The covariance of the u-terms (eq. 5) of two components, for every u that both contain.

    `pure` says that one of them is pure and lies within the other, so that only one u counts.
    """
    shared = set(a_axes) & set(b_axes)
    axes = tuple(sorted(shared))
    left, left_bases = _averaged(a, (axis in shared for axis in a_axes))
    right, right_bases = _averaged(b, (axis in shared for axis in b_axes))
    pairs = list(zip(left_bases, right_bases, strict=True))
    if not (left.any() and right.any()):
        return {}
    if not pure and left.size == right.size == 1 and len(axes) > _LISTED_ORDER:
        outside = np.array([s.means[0] * t.means[0] for s, t in pairs])
        inside = np.array([s.gram(t)[0, 0] for s, t in pairs]) - outside
        return Spread(axes, float(left[0] * right[0]), inside, outside)
    for s, t in pairs:
        if s.size <= t.size:
            left, right = _stay(left, s, not pure), _step(right, t, s, not pure)
        else:
            left, right = _step(left, s, t, not pure), _stay(right, t, not pure)
    if pure:
        return {axes: float((left * right).sum())}
    terms = left * right
    for s, t in pairs:
        rows = terms.reshape(min(s.size, t.size) + 1, -1)
        terms = np.column_stack([rows[-1], rows[:-1].sum(axis=0)]).ravel()
    members = product((False, True), repeat=len(axes))
    subsets = (tuple(compress(axes, member)) for member in members)
    return {u: value for u, value in zip(subsets, terms.tolist(), strict=True) if u}
