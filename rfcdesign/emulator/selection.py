"""Choosing the few polynomial terms that the runs support.

Least-angle regression orders the candidates, and each prefix of that order is refitted by least
squares and scored by its corrected leave-one-out error.
"""

import math
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from itertools import combinations_with_replacement, islice, product

import numpy as np
from scipy import linalg, special

from rfcdesign.core.arrays import Floats

MultiIndex = tuple[tuple[int, int], ...]  # a term: (axis, degree) by axis; () is the constant
AxisValues = Sequence[Floats]  # per axis, its polynomials at the runs: shape (degrees + 1, N)

_MOST_TERMS = 400
_ENUMERATED = 6000  # candidates from listing every term up to a total degree
_GROWN = 4000  # candidates next to the terms already chosen
_SCREENED = 400  # candidates that join the chosen terms in the regression
_ALWAYS_TRIED = 5  # an interaction can have no part of a lower degree to announce it
_GAIN = 0.05  # the fall in log error that counts as progress
_SMALL_ERROR = 1e-3  # below this, a costly step must be part of a fast convergence:
_STEEP_GAIN = math.log(3)
_EXACT = 1e-13  # an error this small, relative to the variance, is rounding
_SELECTION_WEIGHT = 1.5


@dataclass(frozen=True, eq=False)
class Selection:
    """Terms, the constant first, with their least-squares coefficients."""

    terms: tuple[MultiIndex, ...]
    coefficients: Floats
    score: float  # the log of the leave-one-out error, plus the price of having chosen
    error: float  # the mean square of the leave-one-out errors

    @property
    def exact(self) -> bool:
        return self.error < _EXACT

    def predict(self, basis: AxisValues) -> Floats:
        return np.asarray(self.coefficients @ term_values(basis, self.terms))


def term_values(basis: AxisValues, terms: Iterable[MultiIndex]) -> Floats:
    """Shape (terms, N)."""
    return np.array([_values(basis, term) for term in terms])


def _values(basis: AxisValues, term: MultiIndex) -> Floats:
    factors = [basis[axis][degree] for axis, degree in term or ((0, 0),)]
    return np.asarray(reduce(np.multiply, factors))


def select(
    basis: AxisValues,
    y: Floats,
    unordered: Collection[int] = (),
    independent: int | None = None,
    collinear: bool = False,
) -> Selection:
    """The best expansion of `y` (N,), whose variance is about 1, over rising degrees.

    Every function of an `unordered` axis counts as of degree 1. Where runs are near-copies of
    each other, `independent` says how many independent runs they are worth. A `collinear` basis
    gets forward selection, which unlike least-angle regression is not misled by that.
    """
    caps = [len(polynomials) - 1 for polynomials in basis]
    contrasts = {axis: caps[axis] for axis in unordered}
    linear = len(caps) + sum(contrasts.values())
    caps = [1 if axis in contrasts else cap for axis, cap in enumerate(caps)]
    worth = independent or len(y)
    best = _regress(basis, y, [()], 0, 0, worth)
    idle = 0
    for degree in range(1, max(*caps, 2 * _ALWAYS_TRIED) + 1):
        chosen = list(best.terms[1:])
        pool = _candidates(best, caps, contrasts, degree)
        residual = y - best.predict(basis)
        strength = np.abs([_values(basis, term) @ residual for term in pool])
        screened = [pool[i] for i in np.argsort(-strength, kind="stable")[:_SCREENED]]
        most = min(_MOST_TERMS, len(y) * 2 // 3, 2 * len(chosen) + linear + 40)
        trial = _regress(
            basis, y, [(), *chosen, *screened], most, len(chosen) + len(pool), worth, collinear
        )
        gain = _GAIN * min(1, 300 / len(y))
        if best.error < _SMALL_ERROR and math.comb(len(caps) + degree, degree) > _ENUMERATED:
            gain = _STEEP_GAIN
        idle = 0 if trial.score < best.score - gain else idle + 1
        best = trial if trial.score < best.score else best
        if (idle >= 2 and degree >= _ALWAYS_TRIED + collinear) or best.exact:
            break
    return best


@cache
def _of_degree(dimension: int, degree: int) -> list[MultiIndex]:
    axes = combinations_with_replacement(range(dimension), degree)
    return [tuple(Counter(repeated).items()) for repeated in axes]


def _candidates(
    best: Selection, caps: Sequence[int], contrasts: Mapping[int, int], degree: int
) -> list[MultiIndex]:
    """New terms up to a total degree: all of them while they are few, then the likely ones."""
    n = len(caps)
    pool: list[MultiIndex] = [((axis, d),) for axis in range(n) for d in range(1, degree + 1)]
    listed = [d for d in range(2, degree + 1) if math.comb(n + d, d) <= _ENUMERATED]
    for d in listed:
        pool += _of_degree(n, d)
    if degree not in listed:
        parents = [best.terms[1 + i] for i in np.argsort(-np.abs(best.coefficients[1:]))]
        if contrasts:
            plain = (tuple((a, 1 if a in contrasts else d) for a, d in term) for term in parents)
            parents = list(dict.fromkeys(plain))
        pool += islice(_neighbours(parents, n, degree), _GROWN)
    pool = list(dict.fromkeys(pool))
    if degree > min(caps):
        pool = [term for term in pool if all(d <= caps[axis] for axis, d in term)]
    if contrasts:
        pool = list(islice(_with_contrasts(pool, contrasts), 3 * (_ENUMERATED + _GROWN)))
    chosen = set(best.terms)
    return [term for term in pool if term not in chosen]


def _with_contrasts(terms: list[MultiIndex], contrasts: Mapping[int, int]) -> Iterator[MultiIndex]:
    """Each term with every contrast of its categorical axes. Those with the fewest come first."""
    for term in sorted(
        terms, key=lambda t: (len(t) > 1) * math.prod(contrasts.get(a, 1) for a, _ in t)
    ):
        yield from product(
            *(
                [(a, k + 1) for k in range(contrasts[a])] if a in contrasts else [(a, d)]
                for a, d in term
            )
        )


def _neighbours(parents: Sequence[MultiIndex], dimension: int, degree: int) -> Iterator[MultiIndex]:
    """Each parent with one axis moved by one degree or two; a symmetric effect skips one."""
    for parent in parents:
        degrees = dict(parent)
        room = degree - sum(degrees.values())
        for axis in range(dimension):
            now = degrees.get(axis, 0)
            for moved in range(max(0, now - 2), now + min(2, room) + 1):
                if moved != now:
                    yield tuple(sorted(p for p in (degrees | {axis: moved}).items() if p[1]))


def _regress(
    basis: AxisValues,
    y: Floats,
    terms: Sequence[MultiIndex],
    most: int,
    pool: int,
    worth: int,
    collinear: bool = False,
) -> Selection:
    """The best of at most `most` of `terms`, which were themselves picked from `pool` terms."""
    values = term_values(basis, terms)
    gram, products = values @ values.T, values @ y
    entering = [0, *(_forward_order if collinear else _least_angle_order)(gram, products, most)]
    # Early entries can be stand-ins for later ones, so also rank by what a joint fit would lose.
    inverse = np.linalg.inv(gram[np.ix_(entering, entering)] + 1e-9 * np.eye(len(entering)))
    losses = (inverse @ products[entering]) ** 2 / np.diag(inverse)
    needed = [0, *(entering[1 + i] for i in np.argsort(-losses[1:], kind="stable"))]
    trials = (
        _best_prefix(
            [terms[i] for i in order], values[order], gram[np.ix_(order, order)], y, pool, worth
        )
        for order in (entering, needed)
    )
    return min(trials, key=lambda trial: trial.score)


def _least_angle_order(gram: Floats, products: Floats, most: int) -> list[int]:
    """The places of the terms in their order of entry. Place 0 is the constant."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import lars_path_gram

    if len(gram) == 1:
        return []
    runs, means = round(gram[0, 0]), gram[0, 1:] / gram[0, 0]
    centred = gram[1:, 1:] - runs * np.outer(means, means)
    # A term that hardly varies over the runs is left small, so that it is not chosen.
    scales = np.sqrt(np.maximum(np.diag(centred) / runs, 0.01))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # it drops collinear terms
        # With method="lar", the path goes astray once a coefficient changes sign.
        _, active, _ = lars_path_gram(
            (products[1:] - means * products[0]) / scales,
            centred / np.outer(scales, scales),
            n_samples=runs,
            max_iter=most,
            method="lasso",
            return_path=False,
        )
    return [1 + int(place) for place in active]


def _forward_order(gram: Floats, products: Floats, most: int) -> list[int]:
    """The places of the terms, each of which lowers the error most, given those before it."""
    factor = np.zeros((min(most + 1, len(gram)), len(gram)))  # the rows of a Cholesky factor
    squares, products, order = np.diag(gram).copy(), products.copy(), [0]
    for k, row in enumerate(factor[:-1]):
        place = order[-1]
        row[:] = (gram[place] - factor[:k, place] @ factor[:k]) / math.sqrt(squares[place])
        products -= row * products[place] / math.sqrt(squares[place])
        squares -= row**2
        independent = squares > 1e-11 * np.diag(gram)
        if not independent.any():
            break
        order.append(
            int(
                np.argmax(
                    np.where(independent, products**2 / np.where(independent, squares, 1), -1)
                )
            )
        )
    return order[1:]


def _best_prefix(
    terms: Sequence[MultiIndex], values: Floats, gram: Floats, y: Floats, pool: int, worth: int
) -> Selection:
    """One Cholesky factor gives the least squares and the leverages of every prefix."""
    factor, failed_at = linalg.lapack.dpotrf(gram, lower=True)
    rank = failed_at - 1 if failed_at else len(terms)
    inverse = linalg.solve_triangular(factor[:rank, :rank], np.eye(rank), lower=True)
    orthogonal = linalg.blas.dtrmm(1.0, inverse, values[:rank].T, side=1, lower=1, trans_a=1).T
    weights = orthogonal @ y
    residual, free, errors = y.copy(), np.ones(len(y)), np.empty(rank)
    for k, direction in enumerate(orthogonal):
        residual -= weights[k] * direction
        free -= direction**2
        left_out = residual / np.maximum(free, 1e-12)
        errors[k] = left_out @ left_out / len(y)
    size = np.arange(1, rank + 1)
    correction = len(y) / (len(y) - size) * (1 + np.cumsum((inverse**2).sum(axis=1)))
    # The best few of many candidates fit noise too: charge for the number of such choices.
    choices = -np.log(pool + 1) - special.betaln(size, pool - size + 2)
    # Leaving one run out does not test a term against that run's near-copies: charge for that too.
    price = _SELECTION_WEIGHT * choices / worth + 2 * size * (1 / worth - 1 / len(y))
    scores = np.log(np.maximum(errors * correction, _EXACT)) + price
    count = int(np.argmin(scores)) + 1
    coefficients = weights[:count] @ inverse[:count, :count]
    return Selection(
        tuple(terms[:count]), coefficients, float(scores[count - 1]), errors[count - 1]
    )
