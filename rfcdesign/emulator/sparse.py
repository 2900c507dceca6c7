"""The sparse polynomial of an output: its basis, its terms and their least-squares fit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.emulator.expansion import Expansion, factors_at
from rfcdesign.emulator.monomials import Monomials
from rfcdesign.emulator.polynomials import Polynomials, Powers, candidate_bases
from rfcdesign.emulator.selection import select
from rfcdesign.emulator.terms import Factors, Term
from rfcdesign.variables.variables import Variables

TAIL_ERROR = 0.1  # standard deviations: a fit that could be off by more is not trusted in a tail

_MOST_SEARCHED = 4000  # runs that the search for terms looks at; the coefficients use all
_CLEAR_GAIN = math.log(2)  # in the score: half the error
_PLAIN_DEGREE = 3  # up to this, a fit is taken for a law rather than for a truncated series


@dataclass(frozen=True, eq=False)
class SparseFit:
    """The `terms` that were chosen for a standardised output `y` (N,), the constant first.

    With `monomials`, the terms are plain powers that give the output exactly.
    """

    polynomials: tuple[Polynomials, ...]
    factors: Factors  # at the runs
    x: Floats
    y: Floats
    independent: int  # how many independent runs the runs are worth
    terms: Sequence[Term]
    monomials: Monomials | None = None

    @cached_property
    def _design(self) -> Floats:
        return self.factors.values(self.terms).T

    @cached_property
    def error(self) -> float:
        """The variance of the residuals at the runs."""
        residuals = self.y - self._design @ linalg.lstsq(self._design, self.y)[0]
        return float(residuals @ residuals) / (len(self.y) - len(self.terms))

    def terms_from(self, seen: Ints) -> Sequence[Term]:
        """The terms that a new search chooses from some of the runs."""
        searched = seen[:_MOST_SEARCHED]
        return select(self.factors.at(searched), self.y[searched], self.independent).terms

    def left_out_errors(self, terms: Sequence[Term], blocks: Sequence[Ints]) -> Floats:
        """The errors at each block of runs in turn, of `terms` fitted to all other runs."""
        orthogonal = linalg.qr(self.factors.values(terms).T, mode="economic")[0]
        residuals = self.y - orthogonal @ (self.y @ orthogonal)
        errors = []
        for block in blocks:
            # The small excess keeps the error finite at a run that alone determines a term.
            free = (1 + 1e-12) * np.eye(len(block)) - orthogonal[block] @ orthogonal[block].T
            errors.append(np.linalg.solve(free, residuals[block]))
        return np.concatenate(errors)

    @cached_property
    def influence(self) -> dict[Term, Floats]:
        """For each orthonormal term, the weight (N,) of each run in its coefficient."""
        terms, weights = self.terms, linalg.pinv(self._design)
        if self.monomials:
            terms, conversion = self.monomials.convert(terms)
            weights = conversion @ weights
        return dict(zip(terms, weights, strict=True))

    @property
    def expansion(self) -> Expansion:
        coefficients = {term: float(weights @ self.y) for term, weights in self.influence.items()}
        return Expansion.of(self.polynomials, coefficients)

    @property
    def pinned_down(self) -> bool:
        """Whether the runs bound the error in the tails of each input that enters by its powers."""
        highest = dict(sorted(factor for term in self.terms for factor in term))
        return all(
            functions.tail_error(self.x[:, axis], degree, math.sqrt(self.error)) < TAIL_ERROR
            for axis, degree in highest.items()
            if degree > _PLAIN_DEGREE and _are_powers(functions := self.polynomials[axis])
        )


def fit_sparse(variables: Variables, x: Floats, y: Floats, independent: int) -> SparseFit:
    """The best fit, over the candidate bases, to runs (N, n) that are in random order.

    Powers of an input that is not uniform go far into its tails. They must therefore be clearly
    better than the cautious basis, and the runs must pin them down there.
    """
    scored = []
    searched = np.arange(min(len(y), _MOST_SEARCHED))
    for basis in candidate_bases(variables.marginals, x, y):
        degrees = [functions.supported(c) for functions, c in zip(basis, x.T, strict=True)]
        factors = factors_at(basis, x, degrees)
        if any(map(_are_powers, basis)):
            monomials = Monomials(basis, factors, x)
            if terms := monomials.exact_terms(searched, y[searched], independent):
                exact = SparseFit(basis, monomials.factors, x, y, independent, terms, monomials)
                if exact.pinned_down:
                    return exact
        selection = select(factors.at(searched), y[searched], independent)
        fit = SparseFit(basis, factors, x, y, independent, selection.terms)
        if not fit.pinned_down:
            continue
        if selection.exact:
            return fit
        bold = any(functions.bold for functions in basis)
        scored.append((selection.score + _CLEAR_GAIN * bold, fit))
    return min(scored, key=lambda pair: pair[0])[1]


def _are_powers(functions: Polynomials) -> bool:
    return isinstance(functions, Powers) and not functions.logarithmic
