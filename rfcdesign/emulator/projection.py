"""The polynomial expansion of a cheap function, from its values at evenly spread points.

The expansion's coefficients give all the function's Sobol indices at once, to within the small
remainder that it leaves.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import linalg

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.indices import Indices
from rfcdesign.core.parallel import one_thread
from rfcdesign.emulator.expansion import Expansion, factors_at
from rfcdesign.emulator.polynomials import Polynomials
from rfcdesign.emulator.terms import Factors, Term, parents_near

if TYPE_CHECKING:
    from scipy.sparse import sparray

MOST_TERMS = 1024

_POINTS_PER_TERM = 8
_MOST_FACTORS = 512  # over all inputs, though each has at least `_LEAST_DEGREE`
_LEAST_DEGREE = 4
_RESOLVED = 0.1  # how far a function's mean square on the points may be from 1
_ROUNDING = 1e-20  # a share of the variance that is no effect


class Projection(NamedTuple):
    """An expansion, and the variance of the function that it does not hold."""

    expansion: Expansion
    remainder: float
    size: int  # the number of points that it rests on

    def indices(self, names: Sequence[str]) -> Indices:
        """The function's indices. Each interval allows for the remainder to lie in its subsets."""
        expansion = self.expansion
        variance = expansion.variance + self.remainder
        missed = self.remainder / variance
        shares = {axes: part / variance for axes, part in expansion.variances.items()}
        shares = {(axis,): 0.0 for axis in range(len(names))} | shares
        totals = Indices(names, shares).total

        def interval(share: float) -> tuple[float, float]:
            error = 4 * math.sqrt(share * missed / self.size) + share * missed  # of coefficients
            return max(share - error, 0.0), min(share + error + missed, 1.0)

        return Indices(
            names,
            shares,
            complete=False,
            intervals={axes: interval(share) for axes, share in shares.items()},
            total=totals,
            total_interval=[interval(total) for total in totals],
        )


def project(
    function: Callable[[Floats], Floats],
    polynomials: Sequence[Polynomials],
    size: int,
    tolerance: float,
    start: Sequence[Term] = (),
) -> Projection:
    """`expand` of a function at `size` evenly spread points."""
    unit = _sobol_points(len(polynomials), size)
    x = np.column_stack([p.quantiles(u) for p, u in zip(polynomials, unit.T, strict=True)])
    return expand(polynomials, x, function(x), tolerance, start)


@one_thread
def expand(
    polynomials: Sequence[Polynomials],
    x: Floats,
    y: Floats,
    tolerance: float,
    start: Sequence[Term] = (),
    whitening: "sparray | None" = None,
    most_terms: int = MOST_TERMS,
) -> Projection:
    """The terms that values `y` at points (N, n) resolve, down to a remainder of `tolerance`.

    Each round adds the neighbours of the present terms that follow the residual by more than
    chance, and fits all coefficients again. The first round takes the terms in `start`. Where
    points are near-copies of each other, `y @ whitening` must have independent errors.
    """

    def whitened(values: Floats) -> Floats:
        return values if whitening is None else np.ascontiguousarray(values @ whitening)

    factors, size, centre = _resolved_factors(polynomials, x), len(y), float(y.mean())
    most = min(size // _POINTS_PER_TERM + len(factors.listed), size // 2, most_terms)
    y = whitened(y - centre)
    tolerance = max(tolerance, _ROUNDING * y.var())
    terms = [(), *(term for term in start if all(j < len(factors.by_axis[d]) for d, j in term))]
    values = whitened(factors.values(terms))
    gram = values @ values.T
    coefficients = _correction(values, gram, y, 0.0)
    residual = y - coefficients @ values
    while (missed := residual.var()) > tolerance and len(terms) < most:
        count = min(most - len(terms), max(len(terms) // 2, 2 * len(polynomials), 32))
        at_points = residual if whitening is None else whitening @ residual
        lines = [term for term in terms if len(term) == 1 and term[0][1] == 1]
        parents = list(dict.fromkeys([*parents_near(terms, coefficients), *lines]))
        new, pool = factors.strongest(parents, at_points, count, {*terms})
        candidates = whitened(factors.values(new))
        # The variance that chance gives a term's product with the residual. The points are even
        # along each single input, but a few large residuals could pass for an interaction.
        squares, is_interaction = candidates**2, [len(term) > 1 for term in new]
        chance = np.where(is_interaction, squares @ residual**2, missed * squares.sum(axis=1))
        rivals = np.clip([_rivals(term, len(polynomials)) for term in new], math.e, pool + math.e)
        significant = (candidates @ residual) ** 2 > 2 * np.log(rivals) * chance
        if not significant.any():
            break
        added = candidates[significant]
        across = added @ values.T
        terms += itertools.compress(new, significant)
        gram = np.block([[gram, across.T], [across, added @ added.T]])
        values = np.vstack([values, added])
        coefficients = np.r_[coefficients, np.zeros(len(added))]
        # Each step is damped by what the one before it left, so the steps go on while they gain.
        # The first is damped by what the old terms left, so it is never the last.
        for step in itertools.count():
            before = residual.var()
            coefficients += _correction(values, gram, residual, before / y.var())
            residual = y - coefficients @ values
            if step and residual.var() >= before / 2:
                break

    # Generalised cross-validation allows for the part of the remainder that the terms follow.
    remainder = float(residual.var()) * (size / (size - len(terms))) ** 2
    # A term that stood in for one of a later round is no longer needed.
    needed = coefficients**2 > max(remainder, tolerance) / size
    kept = {term: c for term, c, keep in zip(terms, coefficients, needed, strict=True) if keep}
    kept[()] = centre + coefficients[0]
    return Projection(Expansion.of(polynomials, kept), remainder, size)


def _rivals(term: Term, inputs: int) -> float:
    """About how many terms are as simple as this one. The best of so many follows noise too."""
    return math.prod(float(inputs * degree) for _, degree in term)


def _correction(values: Floats, gram: Floats, residual: Floats, damping: float) -> Floats:
    """The change in the coefficients that follows the residual, by damped least squares.

    Some sums of terms are small at every point and large elsewhere, as in a tail. Plain least
    squares would give them a variance that no value supports. The terms are orthonormal, so
    `damping` puts a price on just that variance.
    """
    ridge = max(damping, 1e-14) * len(residual) * np.eye(len(gram))
    return np.asarray(linalg.cho_solve(linalg.cho_factor(gram + ridge), values @ residual))


@lru_cache(maxsize=4)
def _sobol_points(dimension: int, size: int) -> Floats:
    from scipy.stats import qmc

    points = qmc.Sobol(dimension, rng=streams.generator(0, "projection")).random(size)
    return frozen(points.clip(0.25 / size, 1 - 0.25 / size))


def _resolved_factors(polynomials: Sequence[Polynomials], x: Floats) -> Factors:
    """Each input's polynomials up to the degree whose variance still lies among the points."""
    affordable = max(_MOST_FACTORS // len(polynomials), _LEAST_DEGREE)
    degrees = []
    for functions in polynomials:
        degree = functions.highest
        degrees.append(min(degree, affordable) if functions.ordered else degree)
    factors = factors_at(polynomials, x, degrees)
    resolved = []
    for functions, rows in zip(polynomials, factors.by_axis, strict=True):
        if functions.marginal.levels is None:
            rows = rows[np.logical_and.accumulate(abs((rows**2).mean(axis=1) - 1) < _RESOLVED)]
        resolved.append(rows)
    return Factors(resolved, factors.unordered)
