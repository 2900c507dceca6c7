"""A sparse polynomial chaos expansion of runs, with its nested cross-validation."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from rfcdesign.core.arrays import Floats, Ints, frozen
from rfcdesign.core.progress import task
from rfcdesign.core.streams import derive, permutation
from rfcdesign.core.subsets import Axes
from rfcdesign.emulator.monomials import Monomials
from rfcdesign.emulator.polynomials import Polynomials, Powers, candidate_bases
from rfcdesign.emulator.selection import MultiIndex, Selection, select, term_values
from rfcdesign.variables.variables import Variables

FOLDS = 5
TAIL_ERROR = 0.1  # standard deviations: a fit that could be off by more is not trusted in a tail
_INFORMATIVE_Q2 = 0.5  # below this, no index is given at all
_USABLE_Q2 = 0.8
_CLEAR_GAIN = math.log(2)  # in the score: half the error
_PLAIN_DEGREE = 3  # up to this, a fit is taken for a law rather than for a truncated series
_BLOCK_WORTH = 1.4
_ALL = slice(None)
_BY_LUCK = 1e-6  # about the chance that one term explains noise well enough to be usable

_Choice = tuple[tuple[Polynomials, ...], list[Floats], Sequence[MultiIndex], Monomials | None]


@dataclass(frozen=True, eq=False)
class Expansion:
    """`mean + sum_k coefficients[k] * prod_i polynomials[i](x_i)[multi_indices[k, i]]`.

    Each input's polynomials are orthonormal under its marginal, so a term's variance is the
    square of its coefficient, and belongs to the subset of the inputs that it involves.
    """

    variables: Variables
    polynomials: tuple[Polynomials, ...]  # per input
    multi_indices: Ints  # shape (terms, n), without the constant, by degree
    coefficients: Floats  # shape (terms,)
    mean: float
    output_variance: float  # the polynomial's, and the mean square that it misses at the runs
    q2: float  # nested cross-validation
    residuals: Floats  # per run, the error of the fit that did not see it; shape (N,)
    error_factor: Floats  # times its transpose, the covariance of the coefficients
    blocks: Ints  # per run, a number that it shares with its near-copies; shape (N,)

    @property
    def variance(self) -> float:
        """The variance of the polynomial."""
        return float(self.coefficients @ self.coefficients)

    @cached_property
    def supports(self) -> tuple[Axes, ...]:
        """The subset that each term belongs to."""
        return tuple(tuple(np.flatnonzero(row).tolist()) for row in self.multi_indices)

    @property
    def degree(self) -> int:
        """The highest total degree of a term. A categorical input counts 1."""
        ordered = [polynomials.ordered for polynomials in self.polynomials]
        degrees = np.where(ordered, self.multi_indices, self.multi_indices > 0)
        return int(degrees.sum(axis=1).max(initial=0))

    @property
    def informative(self) -> bool:
        """Whether the fit explains enough for its indices to be given."""
        return self.q2 >= _INFORMATIVE_Q2 and len(self.coefficients) > 0

    @property
    def usable_q2(self) -> float:
        """The least Q2 of a usable fit. Among few runs, some term follows even noise closely."""
        independent = independent_runs(self.blocks)
        return max(_USABLE_Q2, round(1 - math.pow(_BY_LUCK, 2 / (independent - 2)), 2))

    @property
    def usable(self) -> bool:
        """Whether the fit explains enough for a verdict."""
        return self.informative and self.q2 >= self.usable_q2

    def predict(self, x: Floats) -> Floats:
        """Values (N,) at points (N, n) inside the bounds."""
        highest = self.multi_indices.max(axis=0, initial=0)
        basis = [p(x[:, i], int(highest[i])) for i, p in enumerate(self.polynomials)]
        values = np.full(len(x), self.mean)
        for axes, row, c in zip(self.supports, self.multi_indices, self.coefficients, strict=True):
            values += c * np.prod([basis[axis][row[axis]] for axis in axes], axis=0)
        return values

    def main_effect(self, axis: int, x: Floats) -> Floats:
        """The mean output with one input held at each of the values `x`."""
        own = [k for k, axes in enumerate(self.supports) if axes == (axis,)]
        degrees = self.multi_indices[own, axis]
        values = self.polynomials[axis](x, int(degrees.max(initial=0)))[degrees]
        return np.asarray(self.mean + self.coefficients[own] @ values)


def independent_runs(blocks: Ints) -> int:
    """A block of near-copies mixes two independent points."""
    return int(np.minimum(np.bincount(blocks), 2).sum())


def draw_folds(blocks: Ints, seed: int) -> Ints:
    """The fold of each run. A block stays in one."""
    return (permutation(derive(seed, "chaos folds"), int(blocks.max()) + 1) % FOLDS)[blocks]


def fit_expansion(
    variables: Variables,
    x: Floats,
    y: Floats,
    seed: int = 0,
    blocks: Ints | None = None,
    nested: bool = True,
    quick: Expansion | None = None,
) -> Expansion:
    """The expansion of finite runs `x` (N, n) with a varying output `y` (N,).

    Each fold repeats the whole search for terms and degree, so `q2` is not flattered by it.
    Runs with the same number in `blocks`, which counts from 0, stay in one fold. If not `nested`,
    the folds keep the terms that all runs chose: that is quick, and enough to compare scales.
    Such a fit of the same runs, given as `quick`, spares the search on all of them.
    """
    blocks = np.arange(len(y)) if blocks is None else blocks
    centre = float(y.mean())
    scale = float(linalg.norm(y - centre)) / math.sqrt(len(y))
    standard = (y - centre) / scale

    bases = candidate_bases(variables.marginals, x, standard)
    unordered = [axis for axis, p in enumerate(bases[0]) if not p.ordered]
    # Most of a block's runs are near one of its two points, so it is worth less than two. The folds
    # pay the same price for a term as the whole table, since it is that search which they test.
    worth = round(np.minimum(np.bincount(blocks), _BLOCK_WORTH).sum())

    def search(
        values: list[Floats], seen: Ints | slice = _ALL, collinear: bool = False
    ) -> Selection:
        own = standard[seen]
        return select([v[:, seen] for v in values], own, unordered, min(worth, len(own)), collinear)

    folds = draw_folds(blocks, seed)
    residuals = np.empty(len(y))
    with task("Fitting polynomials", FOLDS + 1) as advance:
        basis, values, terms, monomials = (
            _choice_of(quick, x) if quick else _choose_basis(bases, x, standard, search)
        )
        design = term_values(values, terms)
        advance(1)
        for held in (folds == fold for fold in range(FOLDS)):
            if monomials or not nested:  # no search can flatter a fit that is exact
                predicted = linalg.lstsq(design.T[~held], standard[~held])[0] @ design[:, held]
            else:
                partial = search(values, np.flatnonzero(~held))
                predicted = partial.predict([v[:, held] for v in values])
            residuals[held] = standard[held] - predicted
            advance(1)

    influence = linalg.pinv(design.T)  # of each run on the coefficients
    missed = np.mean((standard - influence @ standard @ design) ** 2)
    if monomials:
        terms, conversion = monomials.convert(terms)
        influence = conversion @ influence
    order = sorted(range(len(terms)), key=lambda k: _graded(terms[k]))
    constant, *coefficients = (influence @ standard)[order]
    multi_indices = np.zeros((len(terms) - 1, len(variables)), dtype=np.int64)
    for row, k in zip(multi_indices, order[1:], strict=True):
        for axis, degree in terms[k]:
            row[axis] = degree
    multi_indices.flags.writeable = False
    # The sandwich covariance, which holds when the size of the errors varies between blocks.
    scores = np.zeros((int(blocks.max()) + 1, len(coefficients)))
    np.add.at(scores, blocks, (influence[order[1:]] * residuals).T)
    return Expansion(
        variables,
        basis,
        multi_indices,
        frozen(np.multiply(coefficients, scale)),
        centre + scale * float(constant),
        scale**2 * float(np.dot(coefficients, coefficients) + missed),
        1 - float(np.mean(residuals**2)),
        frozen(residuals * scale),
        frozen(linalg.qr(scores, mode="economic")[1].T * scale),
        blocks,
    )


def _choice_of(fit: Expansion, x: Floats) -> _Choice:
    values = [p(own, p.supported(own)) for p, own in zip(fit.polynomials, x.T, strict=True)]
    rows = zip(fit.supports, fit.multi_indices.tolist(), strict=True)
    terms = [tuple((axis, row[axis]) for axis in axes) for axes, row in rows]
    return fit.polynomials, values, [(), *terms], None


def _choose_basis(
    bases: Sequence[tuple[Polynomials, ...]], x: Floats, y: Floats, search: Callable[..., Selection]
) -> _Choice:
    """A basis, its values at the runs and its terms; or plain powers, if those are exact.

    The first basis is the cautious one. The others go further into the tails, so they must be
    clearly better, and the runs must pin them down there.
    """
    cautious, *bolder = bases
    fits = []
    for basis in (*bolder, cautious):
        values = [p(column, p.supported(column)) for p, column in zip(basis, x.T, strict=True)]
        powers = [p for p in basis if isinstance(p, Powers)]
        if powers and not any(p.logarithmic for p in powers):
            monomials = Monomials(basis, values, x)
            terms = monomials.exact_terms(lambda v: search(v, collinear=True), y)
            if terms and _pinned_down(basis, monomials.values, terms, x, y):
                return basis, monomials.values, terms, monomials
        fit = search(values)
        if basis is cautious or _pinned_down(basis, values, fit.terms, x, y):
            if fit.exact:
                return basis, values, fit.terms, None
            fits.append((fit.score - _CLEAR_GAIN * (basis is cautious), basis, values, fit.terms))
    return *min(fits, key=lambda fit: fit[0])[1:], None


def _pinned_down(
    basis: Sequence[Polynomials],
    values: list[Floats],
    terms: Sequence[MultiIndex],
    x: Floats,
    y: Floats,
) -> bool:
    """Whether the runs bound the error in the tails of each input that is fitted by its powers."""
    design = term_values(values, terms).T
    error = float(np.std(y - design @ linalg.lstsq(design, y)[0]))
    highest = dict(sorted(factor for term in terms for factor in term))
    return all(
        p.logarithmic or p.tail_error(x[:, axis], degree, error) < TAIL_ERROR
        for axis, degree in highest.items()
        if degree > _PLAIN_DEGREE and isinstance(p := basis[axis], Powers)
    )


def _graded(term: MultiIndex) -> tuple[int, MultiIndex]:
    return sum(degree for _, degree in term), term
