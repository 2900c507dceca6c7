"""A function as a sum of products of each input's orthonormal polynomials."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.subsets import Axes
from rfcdesign.emulator.polynomials import Polynomials
from rfcdesign.emulator.terms import Factors, Term

_HELD = 2**22  # values of terms at a time


@dataclass(frozen=True, eq=False)
class Expansion:
    """`mean + sum_k coefficients[k] * terms[k]`, a polynomial chaos expansion.

    Each input's polynomials are orthonormal under its marginal, so a term's variance is the
    square of its coefficient, and belongs to the subset of the inputs that it involves.
    """

    polynomials: tuple[Polynomials, ...]  # per input
    terms: tuple[Term, ...]  # without the constant
    coefficients: Floats
    mean: float

    @classmethod
    def of(
        cls, polynomials: Sequence[Polynomials], coefficients: Mapping[Term, float]
    ) -> "Expansion":
        """From the coefficient of each term. That of the constant, `()`, is the mean."""
        terms = sorted(filter(None, coefficients), key=_by_degree)
        values = frozen([coefficients[term] for term in terms])
        return cls(tuple(polynomials), tuple(terms), values, float(coefficients.get((), 0.0)))

    def by_term(self) -> dict[Term, float]:
        """The inverse of `of`."""
        return {(): self.mean} | dict(zip(self.terms, self.coefficients.tolist(), strict=True))

    @property
    def variance(self) -> float:
        return float(self.coefficients @ self.coefficients)

    @cached_property
    def supports(self) -> tuple[Axes, ...]:
        """The subset that each term belongs to."""
        return tuple(tuple(axis for axis, _ in term) for term in self.terms)

    @cached_property
    def variances(self) -> dict[Axes, float]:
        """The variance of each subset that has a term."""
        variances: dict[Axes, float] = {}
        for axes, coefficient in zip(self.supports, self.coefficients.tolist(), strict=True):
            variances[axes] = variances.get(axes, 0.0) + coefficient**2
        return variances

    @cached_property
    def highest(self) -> list[int]:
        """The highest degree of each input; 0 for one that is in no term."""
        degrees = dict(sorted(factor for term in self.terms for factor in term))
        return [degrees.get(axis, 0) for axis in range(len(self.polynomials))]

    @property
    def degree(self) -> int:
        """The highest total degree of a term. A categorical input counts 1."""
        ordered = [functions.ordered for functions in self.polynomials]
        return max((sum(j if ordered[d] else 1 for d, j in term) for term in self.terms), default=0)

    def term_values(self, x: Floats) -> Floats:
        """Shape (terms, N), at points (N, n) inside the bounds."""
        return factors_at(self.polynomials, x, self.highest).values(self.terms)

    def predict(self, x: Floats) -> Floats:
        """Values (N,) at points (N, n) inside the bounds."""
        pieces = np.array_split(x, 1 + len(x) * len(self.terms) // _HELD)
        return self.mean + np.concatenate([self.coefficients @ self.term_values(p) for p in pieces])

    def main_effect(self, axis: int, x: Floats) -> Floats:
        """The mean output with one input held at each of the values `x`."""
        places = [k for k, axes in enumerate(self.supports) if axes == (axis,)]
        degrees = [self.terms[k][0][1] for k in places]
        values = self.polynomials[axis](x, max(degrees, default=0))[degrees]
        return np.asarray(self.mean + self.coefficients[places] @ values)


def factors_at(polynomials: Sequence[Polynomials], x: Floats, degrees: Sequence[int]) -> Factors:
    """Each input's polynomials up to its degree, at points (N, n)."""
    along = zip(polynomials, x.T, degrees, strict=True)
    unordered = {axis for axis, functions in enumerate(polynomials) if not functions.ordered}
    return Factors([functions(column, degree) for functions, column, degree in along], unordered)


def _by_degree(term: Term) -> tuple[int, Term]:
    return sum(degree for _, degree in term), term
