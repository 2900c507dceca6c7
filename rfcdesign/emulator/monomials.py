"""Finding an output that is exactly a polynomial of inputs that are not uniform.

Under a long tail, the orthonormal polynomials are nearly collinear over the runs, and a plain
power such as x^5 is a sum of many of them. So the search is among plain powers, and its result is
converted.
"""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy import linalg

from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.emulator.polynomials import ROUNDING, Polynomials, Powers, quadrature
from rfcdesign.emulator.selection import select
from rfcdesign.emulator.terms import Factors, Term

_PRINTED = 1e-7  # of the variance: the error of outputs that were printed to about four digits
_FAR = 3.0  # standard deviations: an input whose mean is farther from 0 is centred
_SIGNIFICANT = 6.0  # standard errors
_MOST_CONVERTED = 5000


class Monomials:
    """The functions of `basis` at runs `x` (N, n), with plain powers in place of its `Powers`."""

    def __init__(self, basis: Sequence[Polynomials], factors: Factors, x: Floats) -> None:
        self._basis, self._x = basis, x
        self._axes = [axis for axis, p in enumerate(basis) if isinstance(p, Powers)]
        values = list(factors.by_axis)
        for axis in self._axes:
            values[axis] = self._powers(axis, x[:, axis], len(values[axis]) - 1)
        self.factors = Factors(values, factors.unordered)

    def _powers(self, axis: int, at: Floats, degree: int) -> Floats:
        """With a mean square of 1 over the runs."""
        column, exponents = self._x[:, axis], np.arange(degree + 1)[:, None]
        centre = column.mean() if abs(column.mean()) > _FAR * column.std() else 0.0
        scale = np.abs(column - centre).max()
        norms = np.sqrt(np.mean(((column - centre) / scale) ** (2 * exponents), axis=1))
        return np.asarray(((at - centre) / scale) ** exponents / norms[:, None])

    def exact_terms(self, runs: Ints, y: Floats, independent: int) -> list[Term] | None:
        """The terms that give `y` at `runs` to within rounding; None if none do."""
        factors = self.factors.at(runs)
        selection = select(factors, y, independent)
        if selection.error > _PRINTED:
            return None
        terms, error = list(selection.terms), math.sqrt(selection.error)
        if error > ROUNDING:
            # A power that all but vanishes at the runs can still rule the tail, so look closer.
            closer = select(factors, y / error, independent, start=terms)
            terms, error = list(closer.terms), error * math.sqrt(closer.error)
        while len(terms) > 2:  # a term that only follows the rounding could be large in a tail
            inverse = linalg.pinv(factors.values(terms).T)
            errors = max(error, 1e-14) * linalg.norm(inverse, axis=1)
            significance = np.abs(inverse @ y)[1:] / errors[1:]
            if significance.min() > _SIGNIFICANT:
                break
            del terms[1 + int(significance.argmin())]
        size = sum(math.prod(d + 1 for axis, d in term if axis in self._axes) for term in terms)
        return terms if size <= _MOST_CONVERTED else None

    def convert(self, terms: Sequence[Term]) -> tuple[list[Term], Floats]:
        """The orthonormal terms that `terms` are sums of, and the weights (those, terms)."""
        series = {}
        for axis in self._axes:
            degree = max(dict(term).get(axis, 0) for term in terms)
            nodes, weights = quadrature(self._basis[axis].marginal)
            series[axis] = (
                self._powers(axis, nodes, degree) * weights @ self._basis[axis](nodes, degree).T
            )
        rows: dict[Term, Floats] = {}
        for place, term in enumerate(terms):
            for lower in product(*(range(d + 1) if a in series else [d] for a, d in term)):
                factors = list(zip(term, lower, strict=True))
                row = rows.setdefault(
                    tuple((a, k) for (a, _), k in factors if k), np.zeros(len(terms))
                )
                row[place] = math.prod(series[a][d, k] for (a, d), k in factors if a in series)
        return list(rows), np.array(list(rows.values()))
