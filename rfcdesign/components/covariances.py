"""The exact covariances per subset of two components in factored form."""

from itertools import compress, product
from typing import Any

import numpy as np

from rfcdesign.components.bases import Basis
from rfcdesign.components.factored import Factored
from rfcdesign.core.arrays import Floats
from rfcdesign.core.spreads import Spread
from rfcdesign.core.subsets import Axes

# Between two short sums of products, the subsets of more shared axes than this are not listed.
LISTED_ORDER = 8
_NEGLIGIBLE = 1e-18  # of the square of the largest coefficients


def covariances(
    a: Factored, a_axes: Axes, b: Factored, b_axes: Axes, pure: bool
) -> tuple[dict[Axes, float], list[Spread]]:
    """The covariance of the u-terms (eq. 5) of two components, for every u that both contain.

    `pure` says that one of them is pure and lies within the other, so that only one u counts.
    The covariances come listed, or as spreads.
    """
    shared = set(a_axes) & set(b_axes)
    axes = tuple(sorted(shared))
    a = a.averaged([axis in shared for axis in a_axes])
    b = b.averaged([axis in shared for axis in b_axes])
    if not (a.coefficients.any() and b.coefficients.any()):
        return {}, []
    if a.rows is None and b.rows is None:
        terms = _between_tables(a, b, pure)
    elif pure or len(axes) <= LISTED_ORDER or a.rows is None or b.rows is None:
        terms = _by_products(b, a, pure) if a.rows is None else _by_products(a, b, pure)
    else:
        return {}, _spreads(a, b, axes)
    members = [(True,) * len(axes)] if pure else product((False, True), repeat=len(axes))
    subsets = (tuple(compress(axes, member)) for member in members)
    return {u: value for u, value in zip(subsets, terms, strict=True) if u}, []


def _integrals(a: Factored, b: Factored, pure: bool) -> list[tuple[Any, ...]]:
    """Per axis, the integrals of a's functions times b's, in two parts.

    The product of their means counts for subsets without the axis, and the rest for those with
    it. If `pure`, the first part is zero and is left out.
    """
    integrals = []
    for basis, other, rows in zip(a.bases, b.bases, a.columns, strict=True):
        gram = basis.gram(other)[rows]
        gram = gram if isinstance(gram, np.ndarray) else gram.toarray()
        means = 0.0 if pure else np.outer(basis.means[rows], other.means)
        integrals.append((gram,) if pure else (means, gram - means))
    return integrals


def _by_products(a: Factored, b: Factored, pure: bool) -> list[float]:
    """The covariance for each subset, from the listed products of `a`."""
    choices = product(*_integrals(a, b, pure))
    return [float((a.coefficients @ b.contract(tables)).real) for tables in choices]


def _spreads(a: Factored, b: Factored, axes: Axes) -> list[Spread]:
    """A spread for each pair of products that is not lost in rounding."""
    scales = np.outer(a.coefficients, b.coefficients)
    integrals = list(zip(_integrals(a, b, False), b.columns, strict=True))
    outside, inside = (np.stack([t[i][:, rows] for t, rows in integrals], -1) for i in (0, 1))
    sizes = np.abs(scales) * (np.abs(inside) + np.abs(outside)).prod(axis=-1)
    kept = np.argwhere(sizes > _NEGLIGIBLE * (np.abs(scales).max() if scales.size > 1 else 0))
    return [Spread(axes, float(scales[k, m]), inside[k, m], outside[k, m]) for k, m in kept]


def _between_tables(a: Factored, b: Factored, pure: bool) -> list[float]:
    """The covariance for each subset, where both have a coefficient for every product.

    Axis by axis, the table with the larger basis is integrated against the smaller one. Their
    entries can then be multiplied one by one.
    """
    left, right, pairs = a.coefficients, b.coefficients, list(zip(a.bases, b.bases, strict=True))
    for s, t in pairs:
        if s.size <= t.size:
            left, right = _stay(left, s, not pure), _step(right, t, s, not pure)
        else:
            left, right = _step(left, s, t, not pure), _stay(right, t, not pure)
    terms = left * right
    if pure:
        return [float(terms.sum())]
    for s, t in pairs:
        rows = terms.reshape(min(s.size, t.size) + 1, -1)
        terms = np.column_stack([rows[-1], rows[:-1].sum(axis=0)]).ravel()
    return list(terms.tolist())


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
