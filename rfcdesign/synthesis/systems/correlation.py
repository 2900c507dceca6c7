"""Mixing the responses' terms within each subset, so that the responses are correlated as asked.

Each response starts with one term in each of its subsets, with a variance of 1. It may add
some of the terms of the responses before it, and is scaled back to 1, which keeps its indices. The
first response thus stays as it was drawn, and one that comes before the rugged ones stays smooth.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.errors import RfcError, UnreachableTarget, finite_number, unknown
from rfcdesign.core.subsets import Axes, names_in

# A matrix in the order of the responses, or pairs of names. NaN, or no entry, leaves a pair free.
CorrelationLike = ArrayLike | Mapping[Any, float] | None

MET = 1e-10
_STEPS = 3000


def as_correlation(given: CorrelationLike, responses: Sequence[str]) -> Floats:
    """The matrix (m, m) of the correlations asked for, with NaN for the others and the diagonal."""
    m, place = len(responses), {name: j for j, name in enumerate(responses)}
    wanted = np.full((m, m), np.nan)
    if isinstance(given, Mapping):
        for pair, value in given.items():
            if len(names := names_in(pair)) != 2:
                raise RfcError(f"correlation names {pair!r}: name two responses, as in ('a', 'b')")
            for name in set(names) - place.keys():
                raise unknown("response", name, responses)
            j, k = place[names[0]], place[names[1]]
            if not np.isnan(wanted[j, k]):
                raise RfcError(f"correlation names {' and '.join(names)} twice: keep one")
            wanted[j, k] = wanted[k, j] = finite_number(f"the correlation of {pair!r}", value)
    elif given is not None:
        wanted = _matrix(given, responses)
    for j, k in np.argwhere(np.abs(wanted) > 1):
        raise RfcError(
            f"the correlation of {responses[j]} and {responses[k]} is {wanted[j, k]:g}: "
            "give a number from -1 to 1"
        )
    return wanted


def _matrix(given: Any, responses: Sequence[str]) -> Floats:
    if hasattr(given, "columns") and {*given.columns} == {*given.index} == {*responses}:
        given = given.loc[list(responses), list(responses)]
    try:
        matrix = np.array(given, dtype=float)
    except (TypeError, ValueError):
        matrix = np.empty(0)
    square = matrix.shape == (len(responses),) * 2
    if not (square and np.allclose(matrix, matrix.T, atol=1e-12, rtol=0, equal_nan=True)):
        raise RfcError(
            f"correlation is {given!r:.60}: give a symmetric matrix with a row for each of the "
            f"{len(responses)} responses, or a mapping from pairs of names"
        )
    if np.abs(matrix.diagonal() - 1).max() > 1e-9:
        raise RfcError("the diagonal of correlation is not 1: give correlations, not covariances")
    np.fill_diagonal(matrix, np.nan)
    return matrix


def check_possible(wanted: Floats, shares: Mapping[str, Mapping[Axes, float]]) -> None:
    """Refuse a correlation beyond what two targets allow, and ones that contradict each other."""
    names, targets = list(shares), list(shares.values())
    for j, k in np.argwhere(np.triu(~np.isnan(wanted))):
        bound = sum((share * targets[k].get(u, 0.0)) ** 0.5 for u, share in targets[j].items())
        if abs(wanted[j, k]) > bound + 1e-12:
            raise UnreachableTarget(
                f"{names[j]} and {names[k]} cannot have a correlation of {wanted[j, k]:g}: their "
                f"targets allow at most {np.floor(bound * 1e4) / 1e4:g} in size, since only "
                "variance in one subset is correlated. Give less, or targets that overlap more"
            )
    m = len(wanted)
    noise = np.cos(np.arange(m * m)).reshape(m, m) * 0.01  # off the saddle at the identity
    anything = SubsetTerms(
        np.arange(m), np.ones(m), np.eye(m) + noise @ noise.T / m, np.zeros(m, bool)
    )
    if mix([anything], wanted, 0.0)[1] > 1e-7:
        raise UnreachableTarget(
            "no responses can have these correlations together, because their matrix has a "
            "negative eigenvalue: bring them nearer to 0, or leave some pairs free"
        )


@dataclass(frozen=True, eq=False)
class SubsetTerms:
    """The responses that have a subset, their shares' roots, and their terms' correlations.

    The terms that are `kept` stay as they are, but others may take them on.
    """

    members: Ints
    roots: Floats
    gram: Floats
    kept: NDArray[np.bool_]


def mix(
    subsets: Sequence[SubsetTerms], wanted: Floats, novelty: float
) -> tuple[list[Floats], float]:
    """Per subset, the matrix that gives the new terms from the old. And the largest error left.

    A term is on offer to later responses if the earlier ones leave `novelty` of its variance
    unexplained. What is left of a term that nearly repeats them is rougher than any of them.
    """
    from scipy.optimize import minimize

    signs = _signs(subsets, wanted)
    subsets = [
        replace(u, gram=u.gram * np.outer(s, s)) for u, s in zip(subsets, signs, strict=True)
    ]
    by_size: dict[int, list[int]] = defaultdict(list)
    for number, subset in enumerate(subsets):
        by_size[len(subset.members)].append(number)
    groups = list(by_size.values())
    batches = [_Batch([subsets[k] for k in group], len(wanted), novelty) for group in groups]
    cuts = np.cumsum([batch.free.sum() for batch in batches])

    def misses(z: Floats) -> Floats:
        reached = np.zeros(wanted.size)
        for batch, steps in zip(batches, np.split(z, cuts), strict=False):
            reached += np.bincount(batch.places.ravel(), batch.move(steps).ravel(), wanted.size)
        return np.nan_to_num(reached - wanted.ravel())

    def loss(z: Floats) -> tuple[float, Floats]:
        errors = misses(z)
        return float(errors @ errors) / 4, np.concatenate(
            [batch.slopes(errors) for batch in batches]
        )

    z = np.zeros(cuts[-1])
    if len(z) and np.abs(misses(z)).max() > MET / 100:
        options = {"maxiter": _STEPS, "ftol": 0, "gtol": 1e-19, "maxcor": 20}
        z = minimize(loss, z, jac=True, method="L-BFGS-B", options=options).x
    error = float(np.abs(misses(z)).max())
    matrices: dict[int, Floats] = {}
    for batch, group in zip(batches, groups, strict=True):
        matrices |= dict(zip(group, batch.mixing, strict=True))
    return [matrices[number] * sign for number, sign in enumerate(signs)], error


def _signs(subsets: Sequence[SubsetTerms], wanted: Floats) -> list[Floats]:
    """Where all terms are one function, as on two levels, only their signs can change.

    They are flipped one at a time, while that brings the correlations nearer.
    """
    signs, errors = [np.ones(len(subset.members)) for subset in subsets], -wanted
    parts = [np.outer(subset.roots, subset.roots) * subset.gram for subset in subsets]
    for subset, part in zip(subsets, parts, strict=True):
        errors[np.ix_(subset.members, subset.members)] += part
    fixed = [number for number, subset in enumerate(subsets) if np.abs(subset.gram).min() > 1 - MET]
    changed = True
    while changed:
        changed = False
        for number in fixed:
            members, sign = subsets[number].members, signs[number]
            for k in np.flatnonzero(~subsets[number].kept):
                j = members[k]
                flipped = errors[j, members] - 2 * sign[k] * sign * parts[number][k]
                if np.nansum(errors[j, members] ** 2 - flipped**2) > MET**2:
                    errors[j, members] = errors[members, j] = flipped
                    sign[k], changed = -sign[k], True
    return signs


class _Batch:
    """Subsets with equally many responses, as stacks of matrices."""

    def __init__(self, subsets: Sequence[SubsetTerms], count: int, novelty: float) -> None:
        members = np.array([subset.members for subset in subsets])
        roots = np.array([subset.roots for subset in subsets])
        kept = np.array([subset.kept for subset in subsets])
        self._gram = np.array([subset.gram for subset in subsets])
        self.places = members[:, :, None] * count + members[:, None]  # of each pair, flat
        self._weights = roots[:, :, None] * roots[:, None]
        self._whitening = _gram_schmidt(self._gram, novelty)
        on_offer = np.abs(self._whitening).sum(axis=2)[:, None, :] > 0
        self.free = np.tri(members.shape[1], dtype=bool) & on_offer & ~kept[:, :, None]
        self.free[:, 0] = False

    def move(self, z: Floats) -> Floats:
        """Add so much of each whitened term. Gives what each pair adds to its correlation."""
        steps = np.zeros(self.free.shape)
        steps[self.free] = z
        mixing = np.eye(steps.shape[1]) + steps @ self._whitening
        self._sizes = np.sqrt(np.maximum((mixing @ self._gram * mixing).sum(axis=2), 1e-300))
        self.mixing = mixing / self._sizes[:, :, None]
        self._covariances = self.mixing @ self._gram
        self._correlations = self._covariances @ self.mixing.transpose(0, 2, 1)
        return np.asarray(self._weights * self._correlations)

    def slopes(self, errors: Floats) -> Floats:
        """The gradient, at the last move, of a quarter of the sum of the squared errors."""
        pulls = errors[self.places] * self._weights
        along = (pulls * self._correlations).sum(axis=2, keepdims=True) * self._covariances
        slopes = (pulls @ self._covariances - along) / self._sizes[:, :, None]
        return np.asarray((slopes @ self._whitening.transpose(0, 2, 1))[self.free])


def _gram_schmidt(gram: Floats, novelty: float) -> Floats:
    """Row k is term k less what the rows above explain, at a variance of 1; 0 if little is new."""
    rows = np.zeros(gram.shape)
    for k in range(gram.shape[1]):
        residual = -np.einsum("sj,sji->si", np.einsum("sji,si->sj", rows, gram[:, k]), rows)
        residual[:, k] = 1.0
        variance = np.einsum("si,sij,sj->s", residual, gram, residual)[:, None]
        rows[:, k] = np.where(
            variance > novelty, residual / np.sqrt(np.maximum(variance, 1e-300)), 0
        )
    return rows
