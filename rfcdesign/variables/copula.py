"""A Gaussian copula: the correlations of the inputs' normal scores.

The normal score of a value x is `z = ndtri(cdf(x))`. It is standard normal whatever the marginal.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.errors import RfcError, abridged, finite_number
from rfcdesign.core.lazy import uncached
from rfcdesign.core.limits import MAX_CORRELATED
from rfcdesign.core.subsets import Axes, axes_of, connected, label

# A matrix in the order of the variables, or pairs of names, with 0 for the pairs left out.
CopulaLike: TypeAlias = ArrayLike | Mapping[Any, float]

EDGE = 2.0**-53  # Probabilities are kept this far from 0 and 1, so that scores are finite.

_ROUNDING = 1e-9  # of a matrix's diagonal and of its symmetry
_LEAST_EIGENVALUE = 1e-8  # Below it, conditional distributions would be lost to rounding.


def normal_scores(u: Floats) -> Floats:
    """The normal scores of probabilities. They lie within 8.21 of zero."""
    from scipy.special import ndtri

    return np.asarray(ndtri(np.clip(u, EDGE, 1 - EDGE)))


def probabilities(scores: Floats) -> Floats:
    """The inverse of `normal_scores`."""
    from scipy.special import ndtr

    return np.asarray(ndtr(scores))


@dataclass(frozen=True)
class Copula:
    """The correlations of `size` normal scores. Build one with `as_copula`.

    `pairs` holds `(i, j, correlation)` with i < j, in rising order, for those that are not 0.
    """

    size: int
    pairs: tuple[tuple[int, int, float], ...] = ()

    def __bool__(self) -> bool:
        """Whether any inputs are dependent."""
        return bool(self.pairs)

    @cached_property
    def blocks(self) -> list[Axes]:
        """The finest partition of all inputs into blocks that are independent of each other."""
        return connected(self.size, [(i, j) for i, j, _ in self.pairs])

    @cached_property
    def block_of(self) -> dict[int, Axes]:
        """The block that each input is in."""
        return {axis: block for block in self.blocks for axis in block}

    @cached_property
    def _sparse(self) -> Any:
        from scipy.sparse import csr_array, identity

        rows, columns, values = np.reshape(self.pairs, (-1, 3)).T
        upper = csr_array((values, (rows.astype(int), columns.astype(int))), (self.size,) * 2)
        return csr_array(upper + upper.T + identity(self.size))

    @property
    def matrix(self) -> Floats:
        """The correlation matrix (n, n)."""
        return frozen(self._sparse.toarray())

    def among(self, axes: Sequence[int]) -> Floats:
        """The correlation matrix of some inputs."""
        return np.asarray(self._sparse[list(axes)][:, list(axes)].toarray())

    @cached_property
    def _matrices(self) -> dict[Axes, Floats]:
        """The correlation matrix of each block of several inputs."""
        return {block: self.among(block) for block in self.blocks if len(block) > 1}

    def correlated(self, scores: Floats) -> Floats:
        """Scores (N, n) with these correlations, from independent standard normal ones."""
        mixed = np.array(scores, dtype=float)
        for block, matrix in self._matrices.items():
            mixed[:, block] = scores[:, block] @ np.linalg.cholesky(matrix).T
        return mixed

    def dependent(self, u: Floats) -> Floats:
        """Probabilities (N, n) that follow the copula, from independent uniform ones."""
        if not self:
            return u
        linked = [axis for block in self._matrices for axis in block]
        dependent = np.array(u, dtype=float)
        dependent[:, linked] = probabilities(self.correlated(normal_scores(u))[:, linked])
        return dependent

    def conditional(self, scores: Floats, fresh: Floats, kept: Sequence[int]) -> Floats:
        """Scores that equal `scores` in the columns `kept`, with the others drawn given those.

        `scores` and `fresh` (N, n) must both have these correlations, and be independent of each
        other. The result is `fresh + (scores - fresh)[kept] inv(R[kept, kept]) R[kept, :]`.
        """
        mixed, held = np.array(fresh, dtype=float), set(kept)
        for block in {self.block_of[axis] for axis in held} & self._matrices.keys():
            places = [place for place, axis in enumerate(block) if axis in held]
            columns = [block[place] for place in places]
            rows = self._matrices[block][places]
            regression = np.linalg.solve(rows[:, places], rows)
            mixed[:, block] += (scores[:, columns] - fresh[:, columns]) @ regression
        mixed[:, list(kept)] = scores[:, list(kept)]
        return mixed

    def saved(self, names: Sequence[str]) -> list[tuple[str, str, float]]:
        """The JSON form, which `restored_copula` reads back."""
        return [(names[i], names[j], correlation) for i, j, correlation in self.pairs]

    def __getstate__(self) -> dict[str, Any]:
        return uncached(type(self), vars(self))


def restored_copula(saved: Sequence[Sequence[Any]], names: Sequence[str]) -> Copula:
    """The inverse of `Copula.saved`."""
    return as_copula({(one, other): correlation for one, other, correlation in saved}, names)


def as_copula(given: CopulaLike, names: Sequence[str]) -> Copula:
    """The copula of a matrix, a labelled data frame, or a mapping from pairs of names."""
    if isinstance(given, Mapping):
        correlations = _from_mapping(given, names)
    else:
        correlations = _from_matrix(given, names)
    pairs = tuple((i, j, value) for (i, j), value in sorted(correlations.items()) if value)
    for i, j, value in pairs:
        if not -1 < value < 1:
            raise RfcError(
                f"the copula's correlation of {names[i]} and {names[j]} is {value:g}: give a "
                "number between -1 and 1, or leave out an input that the other one fixes"
            )
    copula = Copula(len(names), pairs)
    for block in copula.blocks:
        if len(block) > 1:
            _check_block(copula, block, names)
    return copula


def _from_mapping(given: Mapping[Any, float], names: Sequence[str]) -> dict[Axes, float]:
    columns = {name: column for column, name in enumerate(names)}
    correlations: dict[Axes, float] = {}
    for pair, value in given.items():
        try:
            axes = axes_of(pair, columns)
        except RfcError as error:
            raise RfcError(f"in the copula, {error}") from None
        if len(axes) != 2:
            raise RfcError(f"the copula names {pair!r}: name two variables, as in 'x1,x2'")
        both = f"{names[axes[0]]} and {names[axes[1]]}"
        correlation = finite_number(f"the copula's correlation of {both}", value)
        if correlations.setdefault(axes, correlation) != correlation:
            raise RfcError(f"the copula gives {both} two correlations: keep one")
    return correlations


def _from_matrix(given: Any, names: Sequence[str]) -> dict[Axes, float]:
    matrix = _square(given, names)
    for i, j in np.argwhere(~np.isfinite(matrix)):
        raise RfcError(
            f"the copula's entry for {names[i]} and {names[j]} is {matrix[i, j]:g}: "
            "give a number, which is 0 for inputs that are not correlated"
        )
    for i in np.flatnonzero(np.abs(matrix.diagonal() - 1) > _ROUNDING).tolist():
        raise RfcError(
            f"the copula's diagonal is {matrix[i, i]:g} for {names[i]}: "
            "give correlations, with 1 on the diagonal, and not covariances"
        )
    for i, j in np.argwhere(np.abs(matrix - matrix.T) > _ROUNDING):
        raise RfcError(
            f"the copula gives {names[i]} and {names[j]} both {matrix[i, j]:g} and "
            f"{matrix[j, i]:g}: give a symmetric matrix"
        )
    _check_size(np.count_nonzero(matrix, axis=1).max())
    return {(i, j): float(matrix[i, j]) for i, j in np.argwhere(np.triu(matrix, 1)).tolist()}


def _square(given: Any, names: Sequence[str]) -> Floats:
    """The numbers of a matrix. A data frame with named columns is put in the variables' order."""
    try:
        matrix = np.array(given, dtype=float)
    except (TypeError, ValueError):
        matrix = np.empty(0)
    if matrix.shape != (len(names),) * 2:
        shown = f"has shape {matrix.shape}" if matrix.ndim == 2 else f"is {given!r:.60}"
        raise RfcError(
            f"the copula {shown}: give a matrix with a row for each of the {len(names)} "
            "variables, or a mapping from pairs of names, as in {('x1', 'x2'): 0.6}"
        )
    labels = list(getattr(given, "columns", ()))
    if not any(isinstance(name, str) for name in labels):
        return matrix
    if set(labels) != set(names):
        raise RfcError(
            f"the copula's columns are {abridged(list(map(str, labels)))}, and the variables are "
            f"{abridged(names)}: name them alike, or give a plain matrix in the variables' order"
        )
    places = {name: place for place, name in enumerate(labels)}
    order = [places[name] for name in names]
    return matrix[np.ix_(order, order)]


def _check_size(count: int) -> None:
    if count > MAX_CORRELATED:
        raise RfcError(
            f"the copula links {count:,} inputs, past the limit of {MAX_CORRELATED:,}: "
            "set the weakest correlations to 0, so that it falls into independent blocks"
        )


def _check_block(copula: Copula, block: Axes, names: Sequence[str]) -> None:
    """Refuse correlations that no scores can have together, and name the pairs in conflict."""
    _check_size(len(block))
    matrix = copula.among(block)
    if _is_possible(matrix):
        return
    conflict = _conflict(matrix)
    members = [names[block[place]] for place in conflict]
    pairs = [
        f"{names[block[i]]},{names[block[j]]} = {matrix[i, j]:.10g}"
        for i, j in combinations(conflict, 2)
    ]
    raise RfcError(
        f"the copula is not a positive definite correlation matrix: {label(members)} cannot have "
        f"{abridged(pairs, 10)} together. Bring these nearer to 0, or state the pairs left out, "
        "which count as 0"
    )


def _is_possible(matrix: Floats) -> bool:
    return bool(np.linalg.eigvalsh(matrix)[0] > _LEAST_EIGENVALUE)


def _conflict(matrix: Floats) -> list[int]:
    """A few rows that are impossible together: those that weigh most in the least eigenvector."""
    ranked = np.argsort(-np.abs(np.linalg.eigh(matrix)[1][:, 0]), kind="stable")

    def is_impossible(count: int) -> bool:
        return not _is_possible(matrix[np.ix_(ranked[:count], ranked[:count])])

    count = bisect_left(range(len(ranked)), True, lo=2, key=is_impossible)
    return sorted(ranked[:count].tolist())
