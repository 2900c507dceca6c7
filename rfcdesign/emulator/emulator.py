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
from rfcdesign.emulator.process import LEAST_NUGGET, Kernel, Process
from rfcdesign.emulator.projection import Projection, project
from rfcdesign.emulator.sparse import SparseFit, fit_sparse
from rfcdesign.variables.variables import Variables

FOLDS = 5

_INFORMATIVE_Q2 = 0.5  # below this, no index is given at all
_USABLE_Q2 = 0.8
_BY_LUCK = 1e-6  # about the chance that one term explains noise well enough to be usable
_BLOCK_WORTH = 1.4  # in runs: most of a block's runs are near one of its two independent points
_MOST_TUNING, _MOST_CONDITIONING = 800, 3000  # runs for the process's parameters, and for its mean
_PROJECTION_LOSS = 0.02  # of the emulator's own squared error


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
        top = min(float(values.max()) + spread, 300.0) if logarithmic else math.inf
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
        highest: int | None = None,
    ) -> Projection:
        """The expansion of a part or a form of the emulator, far closer than its own `errors`."""
        size = int(np.clip(2 ** math.ceil(math.log2(8 * len(self.y))), 2**10, 2**13))
        tolerance = _PROJECTION_LOSS * float(np.mean(errors**2))
        return project(function, basis, size, tolerance, self.polynomial.terms, highest)

    @cached_property
    def projection(self) -> Projection:
        """The emulator as a polynomial in the output's own unit, which gives its indices."""
        basis, scale, process = self.polynomial.polynomials, self.scale, self.process
        if scale.logarithmic:
            return self.project(self.predict, bounded(basis, len(self.y)), self.residuals)
        # The polynomial is carried over as it is, since points cannot resolve its far tails.
        coefficients = defaultdict(float, {(): scale.centre})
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
        return frozen(np.linalg.qr(scores, mode="r").T)


def independent_runs(blocks: Ints) -> int:
    """A block of near-copies mixes two independent points."""
    return int(np.minimum(np.bincount(blocks), 2).sum())


class _Candidate:
    """Both models on one scale, for runs that are in random order."""

    def __init__(self, variables: Variables, x: Floats, y: Floats, scale: Scale, worth: int):
        self.scale, self._x, self._y = scale, x, y
        self.standard = scale.forward(y)
        self.sparse: SparseFit = fit_sparse(variables, x, self.standard, worth)
        self._kernel = Kernel.for_runs(bounded(self.sparse.polynomials, len(y)), x)
        self._tuned: dict[bytes, tuple[Floats, float]] = {}

    @property
    def exact(self) -> bool:
        """Whether the polynomial is closer than any process can be."""
        return self.sparse.monomials is not None or self.sparse.error < LEAST_NUGGET

    def tuned(self, seen: Ints) -> tuple[Floats, float]:
        """The process's parameters from the runs `seen`, and how likely they make those runs."""
        runs = seen[:_MOST_TUNING]
        if runs.tobytes() not in self._tuned:
            features = self._kernel.features(self._x[runs])
            parameters, density = self._kernel.most_probable(features, self.standard[runs])
            density += self.scale.log_jacobian(self._y[runs])
            self._tuned[runs.tobytes()] = parameters, density
        return self._tuned[runs.tobytes()]

    def process(self, parameters: Floats, seen: Ints) -> Process:
        runs = seen[:_MOST_CONDITIONING]
        features = self._kernel.features(self._x[runs])
        return Process.conditioned(self._kernel, parameters, features, self.standard[runs])


@one_thread
def fit_emulator(
    variables: Variables, x: Floats, y: Floats, seed: int = 0, blocks: Ints | None = None
) -> Emulator:
    """The emulator of finite runs `x` (N, n) with a varying output `y` (N,).

    Runs with the same number in `blocks`, which counts from 0, stay in one fold.
    """
    blocks = np.arange(len(y)) if blocks is None else blocks
    ranks = streams.permutation(streams.derive(seed, "chaos folds"), int(blocks.max()) + 1)[blocks]
    order = np.argsort(ranks, kind="stable")  # so that the first runs are a random subset
    folds = ranks[order] % FOLDS
    splits = [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(FOLDS)]
    # A fold pays the same price for a term as the whole table, whose search it is testing.
    worth = round(np.minimum(np.bincount(blocks), _BLOCK_WORTH).sum())

    with progress.task("Fitting the emulator", FOLDS + 2) as advance:
        fit = _on_likelier_scale(variables, x[order], y[order], worth, splits[0][0])
        advance(1)
        errors = np.zeros((2, len(y)))  # of the polynomial and of the process
        for seen, held in splits:
            # No search can flatter a fit that is exact.
            errors[:, held] = fit.standard[held] - fit.sparse.held_out(seen, held, not fit.exact)
            if not fit.exact:
                process = fit.process(fit.tuned(seen)[0], seen)
                errors[1, held] = fit.standard[held] - process.predict(x[order[held]])
            advance(1)
        final, weight = None, 0.0
        if not fit.exact:
            parameters = np.mean([fit.tuned(seen)[0] for seen, _ in splits], axis=0)
            final, weight = fit.process(parameters, np.arange(len(y))), _process_weight(*errors)
        polynomial = fit.sparse.expansion
        advance(1)

    restored = np.argsort(order)
    influence = np.reshape([fit.sparse.influence[term] for term in polynomial.terms], (-1, len(y)))
    residuals = frozen(((1 - weight) * errors[0] + weight * errors[1])[restored])
    return Emulator(
        variables,
        x,
        y,
        blocks,
        fit.scale,
        polynomial,
        influence[:, restored],
        final,
        weight,
        residuals,
    )


def _on_likelier_scale(
    variables: Variables, x: Floats, y: Floats, worth: int, seen: Ints
) -> _Candidate:
    """The plain scale if a polynomial is exact there. Otherwise the runs `seen` decide."""
    plain = _Candidate(variables, x, y, Scale.of(y, logarithmic=False), worth)
    if plain.exact or y.min() <= 0:
        return plain
    logarithmic = _Candidate(variables, x, y, Scale.of(y, logarithmic=True), worth)
    if logarithmic.exact:
        return logarithmic
    return max(plain, logarithmic, key=lambda candidate: candidate.tuned(seen)[1])


def _process_weight(polynomial_errors: Floats, process_errors: Floats) -> float:
    """The weight in [0, 1] with the least cross-validated error (stacking; Breiman, 1996)."""
    difference = polynomial_errors - process_errors
    return float(np.clip(polynomial_errors @ difference / (difference @ difference), 0, 1))
