"""A sparse polynomial chaos expansion of runs, with its nested cross-validation."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from rfcdesign.core.arrays import Floats, Ints, frozen
from rfcdesign.core.progress import task
from rfcdesign.core.streams import derive, permutation
from rfcdesign.core.subsets import Axes
from rfcdesign.sensitivity.chaos.polynomials import Polynomials
from rfcdesign.sensitivity.chaos.selection import Selection, Term, select, term_values
from rfcdesign.sensitivity.report import Fit
from rfcdesign.variables.variables import Variables

FOLDS = 5
_USABLE_Q2 = 0.8
_CLEAR_GAIN = math.log(2)  # in the score: half the error
_BY_LUCK = 1e-6  # about the chance that one term explains noise well enough to be usable


def usable_q2(runs: int) -> float:
    """The least Q2 of a usable fit. Among few runs, some term follows even noise closely."""
    return max(_USABLE_Q2, round(1 - math.pow(_BY_LUCK, 2 / (runs - 2)), 2))


@dataclass(frozen=True, eq=False)
class Expansion:
    """`mean + sum_k coefficients[k] * prod_i P_i(multi_indices[k, i])`, each P orthonormal.

    For a uniform input, `P(d)` is `sqrt(2 d + 1)` times Legendre's polynomial of `2 u - 1`.
    """

    variables: Variables
    polynomials: tuple[Polynomials, ...]  # per input
    multi_indices: Ints  # shape (terms, n), without the constant, by degree
    coefficients: Floats  # shape (terms,)
    mean: float
    q2: float  # nested cross-validation
    residuals: Floats  # per run, the error of the fit that did not see it; shape (N,)
    error_factor: Floats  # times its transpose, the covariance of the coefficients

    @property
    def variance(self) -> float:
        """The variance of the polynomial."""
        return float(self.coefficients @ self.coefficients)

    @property
    def residual_variance(self) -> float:
        """The cross-validated variance that the polynomial leaves unexplained."""
        return float(np.mean(self.residuals**2))

    @property
    def fit(self) -> Fit:
        degree = int(self.multi_indices.sum(axis=1).max(initial=0))
        usable = self.q2 >= usable_q2(len(self.residuals)) and degree > 0
        return Fit(self.q2, degree, len(self.coefficients), len(self.residuals), usable)

    @cached_property
    def supports(self) -> tuple[Axes, ...]:
        """The subset that each term belongs to."""
        return tuple(tuple(np.flatnonzero(row).tolist()) for row in self.multi_indices)

    @cached_property
    def _unseen(self) -> float:
        """The part of the polynomial's variance that rests on tails and gaps without runs."""
        unit, part = self.coefficients / linalg.norm(self.coefficients), 0.0
        for axis, polynomials in enumerate(self.polynomials):
            degrees = self.multi_indices[:, axis]
            for whole in polynomials.unseen if degrees.any() else ():
                form = whole[np.ix_(degrees, degrees)]
                rest = np.delete(self.multi_indices, axis, axis=1)
                _, kin = np.unique(rest, axis=0, return_inverse=True)
                part += abs(float(unit @ (form * (kin.reshape(-1, 1) == kin.ravel())) @ unit))
        return part

    def predict(self, x: Floats) -> Floats:
        """Values at points (N, n) inside the bounds."""
        highest = self.multi_indices.max(axis=0, initial=0)
        basis = [p(x[:, i], int(highest[i])) for i, p in enumerate(self.polynomials)]
        values = np.full(len(x), self.mean)
        for axes, row, c in zip(self.supports, self.multi_indices, self.coefficients, strict=True):
            values += c * np.prod([basis[axis][row[axis]] for axis in axes], axis=0)
        return values

    def estimate(self, member: Floats, z: float) -> tuple[float, float, float]:
        """The share of the terms where `member` is 1, and the ends of its interval.

        The interval spans `z` standard errors (by the delta method), and allows for the
        unexplained and the unseen variance lying wholly in these terms' subsets, or outside.
        """
        norm = float(linalg.norm(self.coefficients))
        unit = self.coefficients / norm
        share = min(1.0, float(member @ unit**2))
        error = float(linalg.norm(2 * unit * (member - share) @ self.error_factor)) / norm
        # Both the missed and the explained variance are estimates: take each at its worse end.
        squares = (self.residuals / norm) ** 2
        missed = float(squares.mean() + z * squares.std() / math.sqrt(len(squares)))
        missed += self._unseen
        explained = max(0.0, 1 - z * float(linalg.norm(unit @ self.error_factor)) / norm) ** 2
        unexplained = missed / (explained + missed)
        margin = z * error + 1e-9  # the search stops at about this level
        low = (share - margin) * (1 - unexplained)
        high = (share + margin) * (1 - unexplained) + unexplained
        return share, max(0.0, low), min(1.0, high)


def fit_expansion(variables: Variables, x: Floats, y: Floats, seed: int = 0) -> Expansion:
    """The expansion of distinct, finite runs with a varying output, as `prepare_runs` gives them.

    Each fold repeats the whole search for terms and degree, so `q2` is not flattered by it.
    """
    centre = float(y.mean())
    scale = float(linalg.norm(y - centre)) / math.sqrt(len(y))
    standard = (y - centre) / scale
    usual = tuple(map(Polynomials.for_column, variables.marginals, x.T))
    direct = tuple(p.as_direct() for p in usual)

    def basis_at(polynomials: tuple[Polynomials, ...], rows: Ints, seen: Ints) -> list[Floats]:
        """A column with L levels among the runs seen supports degree L - 1."""
        return [
            p(x[rows, i], min(p.highest, len(np.unique(x[seen, i])) - 1))
            for i, p in enumerate(polynomials)
        ]

    def best(seen: Ints) -> tuple[tuple[Polynomials, ...], Selection]:
        """The direct basis goes further into the tails, so it must be clearly better."""
        fit = select(basis_at(usual, seen, seen), standard[seen])
        other = fit if direct == usual else select(basis_at(direct, seen, seen), standard[seen])
        return (direct, other) if other.score < fit.score - _CLEAR_GAIN else (usual, fit)

    everything = np.arange(len(y))
    folds = permutation(derive(seed, "chaos folds"), len(y)) % FOLDS
    residuals = np.empty(len(y))
    with task("Fitting polynomials", FOLDS + 1) as advance:
        for fold in range(FOLDS):
            seen, held = everything[folds != fold], everything[folds == fold]
            polynomials, partial = best(seen)
            residuals[held] = standard[held] - partial.predict(basis_at(polynomials, held, seen))
            advance(1)
        polynomials, chosen = best(everything)
        advance(1)

    order = sorted(range(len(chosen.terms)), key=lambda k: _graded(chosen.terms[k]))
    terms, coefficients = [chosen.terms[k] for k in order], chosen.coefficients[order] * scale
    multi_indices = np.zeros((len(terms) - 1, len(variables)), dtype=np.int64)
    for row, term in zip(multi_indices, terms[1:], strict=True):
        for axis, degree in term:
            row[axis] = degree
    multi_indices.flags.writeable = False
    # The sandwich covariance, which holds when the size of the errors varies between runs.
    values = term_values(basis_at(polynomials, everything, everything), terms)
    influence = np.linalg.solve(values @ values.T, values * residuals)[1:]
    return Expansion(
        variables,
        polynomials,
        multi_indices,
        frozen(coefficients[1:]),
        centre + float(coefficients[0]),
        1 - float(np.mean(residuals**2)),
        frozen(residuals * scale),
        frozen(linalg.qr(influence.T, mode="economic")[1].T * scale),
    )


def _graded(term: Term) -> tuple[int, Term]:
    return sum(degree for _, degree in term), term
