"""The emulator of an output: a sparse polynomial and a Gaussian process, averaged.

Both are fitted on the plain or the log scale, whichever makes the runs more likely. Each fold of
the cross-validation repeats the search for terms and for parameters, so its errors are those of
runs that played no part in any fit. They set the weights of the average, and give Q2.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rfcdesign.core import progress, streams
from rfcdesign.core.arrays import Floats, Ints, frozen
from rfcdesign.core.parallel import one_thread
from rfcdesign.emulator.expansion import Expansion
from rfcdesign.emulator.polynomials import Polynomials, bounded
from rfcdesign.emulator.process import LEAST_NUGGET, Kernel, Process, left_out_errors
from rfcdesign.emulator.projection import Projection, project
from rfcdesign.emulator.sparse import fit_sparse
from rfcdesign.emulator.terms import Term
from rfcdesign.variables.variables import Variables

_FOLDS, _FEWER_FOLDS = 5, 3
_MANY_RUNS = 500  # from here, two thirds of the runs choose terms nearly as well as all of them
_INFORMATIVE_Q2 = 0.5  # below this, no index is given at all
_USABLE_Q2 = 0.8
_BY_LUCK = 1e-6  # about the chance that one term explains noise well enough to be usable
_BLOCK_WORTH = 1.4  # in runs: most of a block's runs are near one of its two independent points
_MOST_TUNING, _MOST_CONDITIONING = 800, 3000  # runs for the process's parameters, and for its mean
_PRINTED_LAW = 1e-6  # of the variance: the error of a polynomial printed to about four digits
_CLEAR_OF_ERROR = 100  # a coefficient of so many times the fit's error was not chosen by luck
_HIGHEST_LOG = 346.0  # just above that of the largest output, whose square is still finite
_PROJECTION_LOSS = 0.05  # of the emulator's own squared error


class Scale(NamedTuple):
    """The working scale: the output or its logarithm, standardised."""

    logarithmic: bool
    centre: float
    deviation: float
    top: float  # a logarithm is cut off here, far above the runs, so that it cannot overflow

    @classmethod
    def of(cls, y: Floats, logarithmic: bool) -> "Scale":
        values = np.log(y) if logarithmic else y
        spread = float(np.ptp(values))
        deviation = spread * float(np.std((values - values[0]) / spread))
        top = min(float(values.max()) + spread, _HIGHEST_LOG) if logarithmic else math.inf
        return cls(logarithmic, float(values.mean()), deviation, top)

    def forward(self, y: Floats) -> Floats:
        return np.asarray(((np.log(y) if self.logarithmic else y) - self.centre) / self.deviation)

    def back(self, standard: Floats) -> Floats:
        values = self.centre + self.deviation * standard
        return np.exp(values.clip(max=self.top)) if self.logarithmic else values

    def log_jacobian(self, y: Floats) -> float:
        """What turns the log likelihood of `forward(y)` into that of `y`."""
        logs = float(np.log(y).sum()) if self.logarithmic else 0.0
        return -len(y) * math.log(self.deviation) - logs


@dataclass(frozen=True, eq=False)
class Emulator:
    """`scale.back((1 - weight) * polynomial + weight * process)`, fitted to `y` (N,) at `x`."""

    variables: Variables
    x: Floats
    y: Floats
    blocks: Ints  # per run, a number from 0 that it shares with its near-copies
    scale: Scale
    polynomial: Expansion
    influence: Floats  # of each run on each of the polynomial's coefficients, shape (terms, N)
    process: Process | None  # None where the polynomial is exact
    weight: float
    working_residuals: Floats  # per run, the error on the working scale of a fit without that run

    def working(self, x: Floats) -> Floats:
        """The predictions (N,) on the working scale, at points (N, n) inside the bounds."""
        values = self.polynomial.predict(x)
        if self.process is None:
            return values
        return (1 - self.weight) * values + self.weight * self.process.predict(x)

    def predict(self, x: Floats) -> Floats:
        """The predicted outputs (N,) at points (N, n) inside the bounds."""
        return self._smearing * self.scale.back(self.working(x))

    @cached_property
    def _smearing(self) -> float:
        """The factor by which the exponential of a mean logarithm falls short of the mean."""
        if not self.scale.logarithmic:
            return 1.0
        return float(self.y.sum() / self._held_out.sum())

    @property
    def _held_out(self) -> Floats:
        return self.scale.back(self.scale.forward(self.y) - self.working_residuals)

    @cached_property
    def residuals(self) -> Floats:
        """Per run, the error in the output's own unit of a fit without that run."""
        return frozen(self.y - self._smearing * self._held_out)

    @cached_property
    def q2(self) -> float:
        """The share of the output's variance that the emulator predicts at fresh points."""
        return 1 - float(np.mean((self.residuals / self.y.std()) ** 2))

    @property
    def informative(self) -> bool:
        """Whether it explains enough for its indices to be given."""
        return self.q2 >= _INFORMATIVE_Q2

    @property
    def usable_q2(self) -> float:
        """The least Q2 of a usable fit. Among few runs, some term follows even noise closely."""
        independent = independent_runs(self.blocks)
        return max(_USABLE_Q2, round(1 - math.pow(_BY_LUCK, 2 / (independent - 2)), 2))

    @property
    def usable(self) -> bool:
        """Whether it explains enough for a verdict."""
        return self.q2 >= self.usable_q2

    def project(
        self,
        function: Callable[[Floats], Floats],
        basis: Sequence[Polynomials],
        errors: Floats,
    ) -> Projection:
        """The expansion of a part or a form of the emulator, far closer than its own `errors`."""
        size = int(np.clip(2 ** math.ceil(math.log2(4 * len(self.y))), 2**11, 2**13))
        tolerance = _PROJECTION_LOSS * float(np.mean(errors**2))
        return project(function, basis, size, tolerance, self.polynomial.terms)

    @cached_property
    def projection(self) -> Projection:
        """The emulator as a polynomial in the output's own unit, which gives its indices."""
        basis, scale, process = self.polynomial.polynomials, self.scale, self.process
        if scale.logarithmic:
            return self.project(self.predict, bounded(basis, len(self.y)), self.residuals)
        # The polynomial is carried over as it is, since points cannot resolve its far tails.
        coefficients = defaultdict[Term, float](float, {(): scale.centre})
        for term, coefficient in self.polynomial.by_term().items():
            coefficients[term] += scale.deviation * (1 - self.weight) * coefficient
        if process is None:
            return Projection(Expansion.of(basis, coefficients), 0.0, len(self.y))
        factor = scale.deviation * self.weight
        rest = self.project(lambda x: factor * process.predict(x), basis, self.residuals)
        for term, coefficient in rest.expansion.by_term().items():
            coefficients[term] += coefficient
        kept = {term: coefficient for term, coefficient in coefficients.items() if coefficient}
        return rest._replace(expansion=Expansion.of(basis, kept))

    @property
    def mean(self) -> float:
        """Of the output, under the inputs' distributions."""
        return self.projection.expansion.mean

    @property
    def variance(self) -> float:
        """Of the output: the emulator's own, and what it misses."""
        expansion, remainder, _ = self.projection
        return expansion.variance + remainder + float(np.mean(self.residuals**2))

    @cached_property
    def coefficient_errors(self) -> Floats:
        """A matrix that, times its transpose, is the covariance of the projection's coefficients.

        It is the sandwich estimate, which holds when the size of the errors varies between blocks.
        A coefficient is the mean product of its term and the output, so a run moves it by the
        term's value over N. For the polynomial's part the exact influence is known.
        """
        expansion = self.projection.expansion
        influence = expansion.term_values(self.x) / len(self.y)
        if self.weight < 1 and not self.scale.logarithmic:
            places = {term: place for place, term in enumerate(expansion.terms)}
            rows = [places[term] for term in self.polynomial.terms]
            influence[rows] = self.weight * influence[rows] + (1 - self.weight) * self.influence
        scores = np.zeros((int(self.blocks.max()) + 1, len(influence)))
        np.add.at(scores, self.blocks, (influence * self.residuals).T)
        return frozen(np.transpose(np.linalg.qr(scores, mode="r")))


def independent_runs(blocks: Ints) -> int:
    """A block of near-copies mixes two independent points."""
    return int(np.minimum(np.bincount(blocks), 2).sum())


class _Folds:
    """Runs in random order, so that the first ones are a fair subset, and their splits."""

    def __init__(self, blocks: Ints, seed: int) -> None:
        shuffled = streams.permutation(streams.derive(seed, "folds"), int(blocks.max()) + 1)[blocks]
        self.order = np.argsort(shuffled, kind="stable")
        self.blocks = shuffled[self.order]
        self.count = _FOLDS if len(blocks) < _MANY_RUNS else _FEWER_FOLDS
        folds = self.blocks % self.count
        self.splits = [
            (np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(self.count)
        ]
        self.worth = round(np.minimum(np.bincount(blocks), _BLOCK_WORTH).sum())

    def blocks_of(self, runs: Ints) -> list[Ints]:
        """Rising places of runs, split where their block changes."""
        return np.split(runs, 1 + np.flatnonzero(np.diff(self.blocks[runs])))


class _Models:
    """The polynomial and the process on one scale. `x` and `y` are in the order of `folds`."""

    def __init__(
        self, variables: Variables, x: Floats, y: Floats, folds: _Folds, logarithmic: bool
    ) -> None:
        self._x, self._y, self._folds = x, y, folds
        self.scale = Scale.of(y, logarithmic)
        self._standard = self.scale.forward(y)
        self.sparse = fit_sparse(variables, x, self._standard, folds.worth)
        self._tuned: dict[int, tuple[Floats, float]] = {}

    @cached_property
    def _errors_of_chosen_terms(self) -> Floats:
        """Cross-validated without a new search."""
        blocks = self._folds.blocks_of(np.arange(len(self._y)))
        return self.sparse.left_out_errors(self.sparse.terms, blocks)

    @property
    def exact(self) -> bool:
        """Whether the polynomial is a law that was rounded, or closer than any process can be."""
        allowed = _PRINTED_LAW if self.sparse.monomials else LEAST_NUGGET
        return bool(np.mean(self._errors_of_chosen_terms**2) < allowed)

    def errors_of_exact_fit(self) -> Floats:
        """Each term of a law stands far above the error, and any search would find it.

        The terms of a series fade into the error. The weakest were chosen because they suit these
        runs, so only a new search without each fold shows the error at other points.
        """
        errors = self._errors_of_chosen_terms.copy()
        weakest = np.abs(self.sparse.expansion.coefficients).min()
        if not self.sparse.monomials and weakest < _CLEAR_OF_ERROR * errors.std():
            for fold, (_, held) in enumerate(self._folds.splits):
                errors[held] = self._polynomial_errors(fold)
        return errors

    def _polynomial_errors(self, fold: int) -> Floats:
        seen, held = self._folds.splits[fold]
        terms = self.sparse.terms_from(seen)
        return self.sparse.left_out_errors(terms, self._folds.blocks_of(held))

    @cached_property
    def _kernel(self) -> Kernel:
        return Kernel.for_runs(bounded(self.sparse.polynomials, len(self._y)), self._x)

    def tuned(self, fold: int) -> tuple[Floats, float]:
        """The process's parameters without one fold, and the log density of the other runs."""
        if fold not in self._tuned:
            runs = self._folds.splits[fold][0][:_MOST_TUNING]
            features = self._kernel.features(self._x[runs])
            parameters, density = self._kernel.most_probable(features, self._standard[runs])
            self._tuned[fold] = parameters, density + self.scale.log_jacobian(self._y[runs])
        return self._tuned[fold]

    def errors(self, fold: int) -> Floats:
        """Of the polynomial and the process at the runs of one fold, shape (2, runs).

        The other folds choose the terms and the parameters. Given those, each block of runs is
        predicted from all the rest, which makes the errors nearly those of the final emulator.
        """
        _, held = self._folds.splits[fold]
        parameters, count = self.tuned(fold)[0], len(self._conditioning)
        blocks, outside = self._folds.blocks_of(held[held < count]), held[held >= count]
        weights = self._kernel.weights(parameters)
        process = left_out_errors(weights, self._conditioning, self._standard[:count], blocks)
        if len(outside):
            predicted = self._conditioned(parameters).predict(self._x[outside])
            process = np.r_[process, self._standard[outside] - predicted]
        return np.array([self._polynomial_errors(fold), process])

    def process(self) -> Process:
        """With the mean of the folds' parameters."""
        tuned = [self.tuned(fold)[0] for fold in range(self._folds.count)]
        return self._conditioned(np.mean(tuned, axis=0))

    @cached_property
    def _conditioning(self) -> Floats:
        """The features of the runs that the process is conditioned on: the first whole blocks."""
        blocks = self._folds.blocks
        last = blocks[min(len(blocks), _MOST_CONDITIONING) - 1]
        return self._kernel.features(self._x[blocks <= last])

    def _conditioned(self, parameters: Floats) -> Process:
        y = self._standard[: len(self._conditioning)]
        return Process.conditioned(self._kernel, parameters, self._conditioning, y)


@one_thread
def fit_emulator(
    variables: Variables, x: Floats, y: Floats, seed: int = 0, blocks: Ints | None = None
) -> Emulator:
    """The emulator of finite runs `x` (N, n) with a varying output `y` (N,).

    Runs with the same number in `blocks`, which counts from 0, stay in one fold.
    """
    blocks = np.arange(len(y)) if blocks is None else blocks
    folds = _Folds(blocks, seed)
    with progress.task("Fitting the emulator", folds.count + 2) as advance:
        models = _on_likelier_scale(variables, x[folds.order], y[folds.order], folds)
        advance(2)
        if models.exact:
            process, weight, residuals = None, 0.0, models.errors_of_exact_fit()
        else:
            errors = np.empty((2, len(y)))
            for fold, (_, held) in enumerate(folds.splits):
                errors[:, held] = models.errors(fold)
                advance(1)
            process, weight = models.process(), _process_weight(*errors)
            residuals = (1 - weight) * errors[0] + weight * errors[1]
    polynomial, restored = models.sparse.expansion, np.argsort(folds.order)
    influence = [models.sparse.influence[term][restored] for term in polynomial.terms]
    return Emulator(
        variables=variables,
        x=x,
        y=y,
        blocks=blocks,
        scale=models.scale,
        polynomial=polynomial,
        influence=np.reshape(influence, (-1, len(y))),
        process=process,
        weight=weight,
        working_residuals=frozen(residuals[restored]),
    )


def _on_likelier_scale(variables: Variables, x: Floats, y: Floats, folds: _Folds) -> _Models:
    """A scale on which the polynomial is exact, or else the one that the process finds likelier."""
    plain = _Models(variables, x, y, folds, logarithmic=False)
    if plain.exact or y.min() <= 0:
        return plain
    logarithmic = _Models(variables, x, y, folds, logarithmic=True)
    if logarithmic.exact:
        return logarithmic
    return max(plain, logarithmic, key=lambda models: models.tuned(0)[1])


def _process_weight(polynomial_errors: Floats, process_errors: Floats) -> float:
    """The weight in [0, 1] with the least cross-validated error (stacking; Breiman, 1996)."""
    difference = polynomial_errors - process_errors
    return float(np.clip(polynomial_errors @ difference / (difference @ difference), 0, 1))
