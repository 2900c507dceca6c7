"""Choosing the few polynomial terms that the runs support.

Forward selection orders the candidates, and each prefix of that order is scored by its corrected
leave-one-out error, as in sparse polynomial chaos (Blatman and Sudret, 2011).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

from rfcdesign.core import progress
from rfcdesign.core.arrays import Floats
from rfcdesign.emulator.terms import Factors, Term, parents_near

_MOST_TERMS = 400
_LISTED_PARENTS = 1000  # while a grade has so few parents, all of its terms are candidates
_SCREENED = 400  # candidates that join the chosen terms in the regression
_ALWAYS_TRIED = 5  # an interaction can have no part of a lower grade to announce it
_GAIN = 0.05  # the fall in log error that counts as progress
_EXACT = 1e-13  # an error this small, relative to the variance, is rounding
_SELECTION_WEIGHT = 1.5


@dataclass(frozen=True, eq=False)
class Selection:
    """Terms, the constant first, with their least-squares coefficients."""

    terms: tuple[Term, ...]
    coefficients: Floats
    score: float  # the log of the leave-one-out error, plus the price of having chosen
    error: float  # the mean square of the leave-one-out errors

    @property
    def exact(self) -> bool:
        return self.error < _EXACT

    def predict(self, factors: Factors) -> Floats:
        return np.asarray(self.coefficients @ factors.values(self.terms))


def select(
    factors: Factors, y: Floats, independent: int | None = None, start: Sequence[Term] = ((),)
) -> Selection:
    """The best expansion of `y` (N,), whose variance is about 1, over rising grades.

    Where runs are near-copies of each other, `independent` says how many independent runs they are
    worth. The search begins with the terms in `start`, of which the first is the constant.
    """
    worth = min(independent or len(y), len(y))
    linear = int(np.count_nonzero(factors.grades == 1))
    best = _regress(factors, y, start, len(start) - 1, len(start), worth)
    listed: list[Term] = [()]
    idle = 0
    highest = max(*factors.grades, 2 * _ALWAYS_TRIED)
    with progress.task("Choosing terms", highest) as advance:
        for grade in range(1, highest + 1):
            parents = list(dict.fromkeys([*listed, *parents_near(best.terms, best.coefficients)]))
            parents = [parent for parent in parents if factors.grade(parent) < grade]
            residual = y - best.predict(factors)
            screened, pool = factors.strongest(parents, residual, _SCREENED, set(best.terms), grade)
            most = min(_MOST_TERMS, len(y) * 2 // 3, 2 * len(best.terms) + linear + 40)
            trial = _regress(
                factors, y, [*best.terms, *screened], most, pool + len(best.terms), worth
            )
            idle = 0 if trial.score < best.score - _GAIN else idle + 1
            best = trial if trial.score < best.score else best
            if (idle >= 2 and grade >= _ALWAYS_TRIED) or best.exact:
                break
            listed = _listed_up_to(factors, grade, listed)
            advance(1)
    return best


def _listed_up_to(factors: Factors, grade: int, lower: list[Term]) -> list[Term]:
    """`lower`, the terms of lower grades, with those of this grade if they stay few.

    They serve as parents, so none needs the last input.
    """
    if factors.grade(lower[-1]) < grade - 1:  # the listing has already stopped
        return lower
    last_axis = len(factors.by_axis) - 1
    by_grade: dict[int, list[tuple[int, int]]] = {}
    for factor, factor_grade in zip(factors.listed, factors.grades.tolist(), strict=True):
        if factor[0] < last_axis:
            by_grade.setdefault(factor_grade, []).append(factor)
    terms = list(lower)
    for parent in lower:
        extensions = by_grade.get(grade - factors.grade(parent), ())
        terms += [(*parent, f) for f in extensions if not parent or f[0] > parent[-1][0]]
        if len(terms) > _LISTED_PARENTS:
            return lower
    return terms


def _regress(
    factors: Factors,
    y: Floats,
    terms: Sequence[Term],
    most: int,
    pool: int,
    worth: int,
) -> Selection:
    """The best of at most `most` of `terms`, which were themselves picked from `pool` terms."""
    values = factors.values(terms)
    gram, products = values @ values.T, values @ y
    entering = [0, *_forward_order(gram, products, most)]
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


def _forward_order(gram: Floats, products: Floats, most: int) -> list[int]:
    """The places of the terms, each of which lowers the error most, given those before it."""
    factor = np.zeros((min(most + 1, len(gram)), len(gram)))  # the rows of a Cholesky factor
    squares, products, order = np.diag(gram).copy(), products.copy(), [0]
    rounding = 1e-11 * squares
    for k, row in enumerate(factor[:-1]):
        place = order[-1]
        row[:] = (gram[place] - factor[:k, place] @ factor[:k]) / math.sqrt(squares[place])
        products -= row * products[place] / math.sqrt(squares[place])
        squares -= row**2
        independent = squares > rounding
        if not independent.any():
            break
        gains = np.divide(products**2, squares, out=np.full(len(gram), -1.0), where=independent)
        order.append(int(gains.argmax()))
    return order[1:]


def _best_prefix(
    terms: Sequence[Term], values: Floats, gram: Floats, y: Floats, pool: int, worth: int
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
