"""The joint distribution of dependent inputs, as a table of runs shows it."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import combinations

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy import special

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.subsets import Axes
from rfcdesign.sensitivity.runs.dependence import crossed_points
from rfcdesign.sensitivity.sampling.laws import BlockLaw, GaussianLaw
from rfcdesign.variables.copula import Copula, normal_scores, probabilities
from rfcdesign.variables.variables import Variables

_MISFIT_LEVEL = 0.01  # the nominal chance that a Gaussian copula is taken for another
_SIMULATED_TABLES = 100
_MOST_TESTED = 5000  # runs
_DEGREE = 6  # of the polynomials in an input that a residual is held against
_SINGULAR = 1e-6  # the eigenvalue of correlations below which some inputs fix another


class ObservedLaw:
    """The distribution of runs `x` (N, n), whose `blocks` of inputs are independent of each other.

    If a Gaussian copula fits every block, it joins the inputs. Otherwise each block takes its
    values from one run at a time. The inputs in `observed` are spread as in the runs, and the
    others as `variables` says. `predict` only puts the runs in an order that speeds up sampling.
    """

    def __init__(
        self,
        variables: Variables,
        x: Floats,
        blocks: Sequence[Axes],
        observed: Collection[int],
        predict: Callable[[Floats], Floats],
        seed: int,
    ) -> None:
        self._variables, self._x, self._predict = variables, x, predict
        self._generator = streams.generator(seed, "distribution of the runs")
        self._linked = [block for block in blocks if len(block) > 1]
        self.misfits = [block for block in self._linked if not self._is_gaussian(block)]
        # The parts that take their values from the runs, each with the runs in its order.
        parts = list(self._linked) if self.misfits else []
        parts += [(axis,) for axis in sorted(set(observed).difference(*parts))]
        self._orders = {part: self._order(part) for part in parts}
        self.observed = sorted(axis for part in parts for axis in part)

    def fitted(self) -> GaussianLaw | BlockLaw:
        return self._law(np.full(len(self._x), 1 / len(self._x)), self._linked)

    def resampled(self, active: Collection[int]) -> GaussianLaw | BlockLaw:
        """Another law that could have given these runs, by the Bayesian bootstrap (Rubin, 1981).

        Its copula joins the linked inputs and the continuous ones among the `active`, since the
        runs cannot rule out a weak correlation.
        """
        points = crossed_points(self._x)[1]
        weights = self._generator.exponential(size=points.max() + 1)[points]
        continuous = {axis for axis in active if not self._variables.discrete[axis]}
        return self._law(weights / weights.sum(), [tuple(sorted(continuous.union(*self._linked)))])

    def _law(self, weights: Floats, joined: Sequence[Axes]) -> GaussianLaw | BlockLaw:
        n, from_uniform = len(self._variables), partial(self._values, weights)
        if self.misfits:
            return BlockLaw(n, from_uniform)
        pairs = []
        for block in joined:
            matrix = _correlations(_scores(self._x[:, block], weights), weights)
            places = combinations(range(len(block)), 2)
            pairs += [(block[i], block[j], float(matrix[i, j])) for i, j in places]
        copula = Copula(n, tuple(sorted(pairs)))
        return GaussianLaw(copula, lambda scores: from_uniform(probabilities(scores)))

    def _values(self, weights: Floats, u: Floats) -> Floats:
        """Points from probabilities (N, n). A part's first probability picks its run."""
        x = self._variables.from_unit(u)
        for part, order in self._orders.items():
            picked = order[np.searchsorted(np.cumsum(weights[order])[:-1], u[:, part[0]])]
            x[:, part] = self._x[np.ix_(picked, np.array(part))]
        return x

    def _order(self, part: Axes) -> Ints:
        """The runs by an input's value, or by a block's effect, so that neighbours act alike."""
        if len(part) == 1:
            return np.argsort(self._x[:, part[0]], kind="stable")
        varied = np.isin(np.arange(len(self._variables)), part)
        effects = self._predict(np.where(varied, self._x, self._x[len(self._x) // 2]))
        return np.argsort(effects, kind="stable")

    def _is_gaussian(self, block: Axes) -> bool:
        """Whether the scores have the shape of tables that are drawn from the copula."""
        if self._variables.discrete[list(block)].any():
            return False
        x = self._generator.permutation(np.unique(self._x[:, block], axis=0))[:_MOST_TESTED]
        weights = np.full(len(x), 1 / len(x))
        scores = _scores(x, weights)
        matrix = _correlations(scores, weights)
        if np.linalg.eigvalsh(matrix)[0] < _SINGULAR:
            return False
        # A simulated table gets the runs' own scores, and so their ties.
        factor, values = np.linalg.cholesky(matrix), np.sort(scores, axis=0)
        shapes = []
        for _ in range(_SIMULATED_TABLES):
            drawn = self._generator.standard_normal(x.shape) @ factor.T
            ranks = drawn.argsort(axis=0).argsort(axis=0)
            shapes.append(_shape(np.take_along_axis(values, ranks, axis=0)))
        level = _MISFIT_LEVEL / len(self._linked) / 4  # only the kurtosis has two tails
        limits = -special.stdtrit(_SIMULATED_TABLES - 1, level) * np.std(shapes, axis=0, ddof=1)
        skewness, kurtosis, pattern = _shape(scores) - np.mean(shapes, axis=0)
        return bool(np.all([skewness, abs(kurtosis), pattern] <= limits))


def _scores(x: Floats, weights: Floats) -> Floats:
    """The normal scores of each column's weighted ranks. Equal values share their mean rank."""
    ranks = []
    for column in x.T:
        level = np.unique(column, return_inverse=True)[1]
        chances = np.bincount(level, weights)
        ranks.append((np.cumsum(chances) - chances / 2)[level])
    return normal_scores(np.column_stack(ranks))


def _correlations(scores: Floats, weights: Floats) -> Floats:
    covariance = np.cov(scores, rowvar=False, aweights=weights)
    deviations = np.sqrt(covariance.diagonal())
    return np.asarray(covariance / np.outer(deviations, deviations))


def _shape(scores: Floats) -> Floats:
    """Skewness (Móri, Rohatgi and Székely, 1993), kurtosis (Mardia, 1970) and strongest pattern.

    A cube root and logarithms make their distributions nearly normal.
    """
    centred = scores - scores.mean(axis=0)
    whitened = np.linalg.qr(centred)[0]
    squares = (whitened**2).sum(axis=1)
    skewness, kurtosis = np.sum((squares @ whitened) ** 2), squares @ squares
    return np.array([np.cbrt(skewness), np.log(kurtosis), np.log(_strongest_pattern(centred))])


def _strongest_pattern(scores: Floats) -> float:
    """The largest correlation of a residual's level or spread with a polynomial in another score.

    Under a Gaussian copula, what the other scores leave of a score is independent of them. Unlike
    skewness and kurtosis, this shows a curve, and one odd pair among many inputs.
    """
    residuals = scores @ np.linalg.pinv(scores.T @ scores)
    correlations = np.tensordot(_polynomials(residuals, 2), _polynomials(scores, _DEGREE), (0, 0))
    of_pairs = np.abs(correlations).max(axis=(1, 3))
    np.fill_diagonal(of_pairs, 0)
    return float(of_pairs.max())


def _polynomials(scores: Floats, degree: int) -> Floats:
    """Legendre's polynomials (N, n, degree) in the probabilities, centred and of unit length."""
    values = legvander(2 * probabilities(scores / scores.std(axis=0)) - 1, degree)[..., 1:]
    centred = values - values.mean(axis=0)
    return np.asarray(centred / np.linalg.norm(centred, axis=0).clip(_SINGULAR))
