"""The constrained least-squares solve for the weights.

With `S_u(w) = w' C_u w / w' C w`, minimise the sum of `(S_u(w) - target_u)^2` over all subsets,
subject to `w >= 0` and `w' C w = 1`. Under a copula, the inputs' Shapley effects take the place of
the subsets' shares.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.subsets import Axes
from rfcdesign.synthesis.moments.dependent import DependentMoments
from rfcdesign.synthesis.moments.exact import UNRESOLVED, Moments

_DENSE_ENTRIES = 2**18
_PULLS = (1e-2, 1e-4, 1e-6)  # The last leaves an error of about its square.
_LEAST_WEIGHT = 0.1  # under a copula, so that each subset keeps its term
_MET = 1e-13
_NEGLIGIBLE = 1e-7  # a free weight below this holds less than 1e-14 of the variance


@dataclass(frozen=True)
class _Forms:
    """`V[row] = sum of value * w[left] * w[right]`, with a row per subset."""

    row: Ints
    left: Ints
    right: Ints
    value: Floats
    rows: int

    def __call__(self, w: Floats) -> Floats:
        products = self.value * w[self.left] * w[self.right]
        return np.bincount(self.row, products, self.rows).astype(float)

    def jacobian(self, w: Floats) -> Any:
        from scipy.sparse import coo_array

        entries = np.r_[self.value * w[self.right], self.value * w[self.left]]
        places = np.tile(self.row, 2), np.r_[self.left, self.right]
        return coo_array((entries, places), shape=(self.rows, len(w)))


def solve_weights(
    moments: Moments,
    target: Mapping[Axes, float],
    subsets: Sequence[Axes | None],
    shares: Sequence[float],
) -> Floats:
    """One weight per component, such that their sum has a variance of about 1.

    Component k serves the subset `subsets[k]`, and the variances of those that serve the same
    one keep the ratio of their `shares`. One that serves None is pinned: alone, it would have
    `shares[k]` of the variance.
    """
    rows = {axes: row for row, axes in enumerate(target)}
    pinned = len(rows)  # there is one unknown per subset, and this last one is fixed at 1
    unknown = np.array([pinned if axes is None else rows[axes] for axes in subsets])
    ratio = np.sqrt(np.array(shares) / moments.variances(len(subsets)))
    forms = _forms(moments, rows, unknown, ratio)
    goal = np.zeros(forms.rows)
    goal[:pinned] = list(target.values())
    w = _without_leaks(forms, goal[:pinned])
    if np.abs(forms(w) - goal).max() > _MET and (unknown < pinned).any():
        w = _refine(forms, goal, w, np.sqrt(goal[:pinned]))
    return np.asarray(w[unknown] * ratio)


def solve_effects(
    moments: DependentMoments, effects: Floats, subsets: Sequence[Axes], shares: Sequence[float]
) -> Floats:
    """One weight per component, such that their sum has these Shapley `effects` (n,).

    Components that no input links are independent, so each linked part is solved alone.
    """
    numbers = {axes: number for number, axes in enumerate(dict.fromkeys(subsets))}
    unknown = np.array([numbers[axes] for axes in subsets])
    ratio = np.sqrt(np.array(shares) / moments.variances(len(subsets)))
    values = moments.shapley * ratio[moments.left] * ratio[moments.right]
    pairs, subset_shares = unknown[[moments.left, moments.right]], np.bincount(unknown, shares)
    w = np.empty(len(numbers))
    for entries in _linked_entries(moments.axis, pairs):
        axes, row = np.unique(moments.axis[entries], return_inverse=True)
        members, places = np.unique(pairs[:, entries], return_inverse=True)
        left, right = places.reshape(2, -1)
        variance, wanted = values[entries].sum(), effects[axes].sum()
        forms = _Forms(row, left, right, values[entries] / variance, len(axes))
        w[members] = _pulled(forms, effects[axes] / wanted, subset_shares[members] / wanted)
        w[members] *= np.sqrt(wanted / variance)
    return np.asarray(w[unknown] * ratio)


def _linked_entries(axis: Ints, pairs: Ints) -> list[Ints]:
    """The entries of each part that shares no input and no unknown with another."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    inputs = axis + pairs.max() + 1  # numbered after the unknowns, as nodes of one graph
    edges = np.tile(inputs, 2), pairs.ravel()
    graph = coo_array((np.ones(pairs.size), edges), shape=(inputs.max() + 1,) * 2)
    part = connected_components(graph, directed=False)[1][inputs]
    order = np.argsort(part, kind="stable")
    return np.split(order, 1 + np.flatnonzero(np.diff(part[order])))


def _pulled(forms: _Forms, effects: Floats, shares: Floats) -> Floats:
    """Weights that meet the `effects` with a variance of 1. Usually many do.

    The solver is pulled, ever more weakly, towards 1, at which each term alone has its share.
    """
    w = np.ones(len(shares) + 1)
    if np.abs(forms(w) - effects).max() > _MET:
        for pull in _PULLS:
            w = _refine(forms, effects, w, 1 / np.sqrt(shares), pull, _LEAST_WEIGHT)
    return np.asarray(w[:-1] / np.sqrt(forms(w).sum()))


def _forms(moments: Moments, targeted: Mapping[Axes, int], unknown: Ints, ratio: Floats) -> _Forms:
    rows = dict(targeted)
    entries = [
        (rows.setdefault(axes, len(rows)), *pair, covariance)
        for pair, covariances in moments.listed.items()
        for axes, covariance in covariances.items()
    ]
    for pair, spread in moments.spreads:
        within = frozenset(spread.axes).issuperset
        parts = {row: spread.share(axes) for axes, row in rows.items() if axes and within(axes)}
        parts[rows.setdefault(UNRESOLVED, len(rows))] = spread.sum() - sum(parts.values())
        entries += [(row, *pair, part) for row, part in parts.items()]
    table = np.array(entries)
    row, left, right = table[:, :3].T.astype(np.int64)
    value = table[:, 3] * ratio[left] * ratio[right] * np.where(left == right, 1, 2)
    return _Forms(row, unknown[left], unknown[right], value, len(rows))


def _without_leaks(forms: _Forms, goal: Floats) -> Floats:
    """The weights that are exact if each subset's fields leak nothing into another subset.

    With a pinned component, `a w^2 + b w + c = goal`, and the smaller root avoids a large weight
    that merely cancels it.
    """
    count = len(goal)
    free = (forms.left == forms.row).astype(int) + (forms.right == forms.row)
    fixed = (forms.left == count).astype(int) + (forms.right == count)
    counted = (free + fixed == 2) & (forms.row < count)
    c, b, a = (
        np.bincount(forms.row[pick], forms.value[pick], count)
        for pick in (counted & (free == power) for power in range(3))
    )
    a = np.maximum(a, 1e-12 * np.where(goal > 0, goal, 1.0))
    lacking = np.where(goal - c > 1e-12 * goal, goal - c, 0.0)
    root = (np.sqrt(b**2 + 4 * a * lacking) - b) / (2 * a)
    return np.append(np.where(lacking > 0, root, 0.0), 1.0)


def _refine(
    forms: _Forms, goal: Floats, start: Floats, scale: Floats, pull: float = 0.0, least: float = 0.0
) -> Floats:
    """Shares do not depend on the scale, so one more residual meets `w' C w = 1` at no cost.

    The solver sees the weights in units of `scale`. With a `pull`, their distances from 1 are
    residuals too. None falls below `least`.
    """
    from scipy.optimize import least_squares
    from scipy.sparse import csr_array, eye, vstack
    from scipy.sparse.linalg import aslinearoperator

    pulls = csr_array(pull * eye(len(scale) if pull else 0, len(scale)))

    def weights(z: Floats) -> Floats:
        return np.append(z * scale, 1.0)

    def residuals(z: Floats) -> Floats:
        variances = forms(weights(z))
        total = variances.sum()
        return np.concatenate([variances / total - goal, [total - 1], pulls @ (z - 1 / scale)])

    def jacobian(z: Floats) -> Any:
        variances = forms(weights(z))
        total = variances.sum()
        slopes = forms.jacobian(weights(z))
        column = np.r_[-variances / total, total, np.zeros(pulls.shape[0])][:, None]
        if (forms.rows + pulls.shape[0]) * len(z) <= _DENSE_ENTRIES:
            dense = slopes.toarray()[:, :-1] * (scale / total)
            return np.vstack([dense, np.zeros(len(z)), pulls.toarray()]) + column * dense.sum(0)
        sparse = slopes.tocsr()[:, :-1].multiply(scale / total).tocsr()
        row = sparse.sum(axis=0)[None, :]
        sparse.resize(forms.rows + 1, len(z))
        sparse = vstack([sparse, pulls], format="csr")
        return aslinearoperator(sparse) + aslinearoperator(column) @ aslinearoperator(row)

    first = np.clip(start[:-1] / scale, np.maximum(least / scale, 1e-9), 30)
    solution = least_squares(
        residuals,
        first,
        jacobian,
        bounds=(least / scale, np.inf),
        xtol=1e-14,
        gtol=1e-14,
        max_nfev=200,
    )
    return weights(np.where(solution.x < _NEGLIGIBLE, 0.0, solution.x))
