"""Orthonormal functions of one input, from which the terms of an expansion are multiplied."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import numpy as np
from numpy.polynomial import legendre
from scipy import linalg, special

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.limits import MAX_DEGREE
from rfcdesign.variables.discrete import Discrete
from rfcdesign.variables.marginals import Marginal, Uniform
from rfcdesign.variables.quantiles import QuantileTable

HIGHEST_FITTED_DEGREE = 20
TABLE_ACCURACY = 1e-3  # of a moment under a distribution that is held as a table of quantiles
ROUNDING = 1e-12  # standard deviations: a fit this close is the function, not its truncated series
_CROWDED = 0.12  # the middle half of a long-tailed input takes less than this of its core
_FARTHEST = 10.0  # half-widths of the core; stopping there keeps the variance finite
_TAIL_SCORE = 5.0  # beyond this normal score, an endless tail is integrated by its density
_PANEL = 8  # Gauss points
_LEVEL_WIDTH = 0.002  # in probability: runs that are nearer than this share a level of a grid
_MOST_GRID_LEVELS = 50
_LEAST_SEEN = 0.1  # of any polynomial's mean square, the part that must show at the levels


@dataclass(frozen=True)
class Polynomials(ABC):
    """Functions of one input that are orthonormal under `marginal`. Degree 0 is the constant."""

    marginal: Marginal

    @abstractmethod
    def __call__(self, x: Floats, degree: int) -> Floats:
        """The functions of degrees 0 to `degree` at `x` (N,), shape (degree + 1, N)."""

    @property
    def highest(self) -> int:
        """The highest degree that exists."""
        return HIGHEST_FITTED_DEGREE

    @property
    def ordered(self) -> bool:
        """False for the contrasts of a categorical input, of which none is simpler than another."""
        return True

    @property
    def bold(self) -> bool:
        """Whether the functions can be far larger in a tail than anywhere among the runs."""
        return False

    def quantiles(self, u: Floats) -> Floats:
        """Values of the input that have its distribution, if `u` is uniform on (0, 1)."""
        return self.marginal.ppf(u)

    def supported(self, x: Floats) -> int:
        """The highest degree that runs at `x` can pin down.

        On a grid, a polynomial must not be able to swing between the levels. Cross-validation
        would not see that, since a held-out run lies on a level too.
        """
        if not self.ordered:
            return self.highest
        degree = min(self.highest, HIGHEST_FITTED_DEGREE, len(np.unique(x)) - 1)
        if len(levels := grid_levels(self.marginal, x)):
            values = self(levels, degree)
            gram = values @ values.T / len(levels)
            while degree > 1 and linalg.eigvalsh(gram[: degree + 1, : degree + 1])[0] < _LEAST_SEEN:
                degree -= 1
        return degree

    def tail_error(self, x: Floats, degree: int, error: float) -> float:
        """What a fit of this degree may be off by in all, if it is off by `error` at the runs `x`.

        Both are root mean squares, in standard deviations of the output.
        """
        return error


class Legendre(Polynomials):
    """`sqrt(2 d + 1)` times Legendre's polynomial of `2 u - 1`, where u is the input's CDF."""

    @property
    def highest(self) -> int:
        return MAX_DEGREE

    def __call__(self, x: Floats, degree: int) -> Floats:
        return _legendre(2 * self.marginal.cdf(x) - 1, degree)


@dataclass(frozen=True)
class Powers(Polynomials):
    """The orthonormal polynomials of the input itself or of its logarithm, under any marginal.

    They end at the degree whose square has no finite mean.
    """

    logarithmic: bool = False

    def __call__(self, x: Floats, degree: int) -> Floats:
        return _recur(self._coordinate(x), *self._recurrence, degree)

    @property
    def highest(self) -> int:
        return len(self._recurrence[0])

    @property
    def bold(self) -> bool:
        return not (self.logarithmic and isinstance(self.marginal, Uniform))

    def tail_error(self, x: Floats, degree: int, error: float) -> float:
        """The largest polynomial of the next degree that the error at the runs could hide.

        Under a long tail, a truncated series can match every run and still run off beyond them.
        """
        if error < ROUNDING:
            return error
        least = linalg.svdvals(self(x, min(degree + 1, self.supported(x))))[-1]
        return float(error * math.sqrt(len(x)) / max(least, 1e-30))

    def _coordinate(self, x: Floats) -> Floats:
        return (
            np.log(x.clip(self.marginal.bounds[0] / 2)) if self.logarithmic else x
        ) - self._centre

    @cached_property
    def _centre(self) -> float:
        median = float(self.marginal.ppf(np.array([0.5]))[0])
        return math.log(median) if self.logarithmic else median

    @cached_property
    def _recurrence(self) -> tuple[Floats, Floats]:
        nodes, weights = quadrature(self.marginal)
        endless = np.isinf(self.marginal.bounds)
        vectors, alpha, beta = _stieltjes(self._coordinate(nodes), weights, HIGHEST_FITTED_DEGREE)
        # A degree exists if next to none of its mean square lies where the tails are not known.
        known, allowed = nodes[[_PANEL, -_PANEL]], 1e-9
        if isinstance(self.marginal, QuantileTable):
            known, allowed = np.array(self.marginal.values)[[0, -1]], TABLE_ACCURACY / 2
        low, high = np.where(endless, known, [-math.inf, math.inf])
        lost = (vectors[1:, (nodes < low) | (high < nodes)] ** 2).sum(axis=1)
        degree = int(np.logical_and.accumulate(lost < allowed).sum())
        return alpha[:degree], beta[: degree + 1]


@dataclass(frozen=True)
class Continued(Polynomials):
    """Polynomials over the core that `runs` runs are expected to span, and their tangents beyond.

    Left to grow in the tails, they would put variance where no run can contradict them. Where a
    long tail crowds the runs together, they are polynomials of the input's normal score.
    """

    runs: int

    def __call__(self, x: Floats, degree: int) -> Floats:
        return np.asarray(self._mixing[: degree + 1, : degree + 1] @ self._unmixed(x, degree))

    @cached_property
    def _core(self) -> Floats:
        return self.marginal.ppf(np.array([1, self.runs]) / (self.runs + 1))

    def _unmixed(self, x: Floats, degree: int) -> Floats:
        low, high = self._core
        inside = np.clip(x, low, high)
        if np.ptp(self.marginal.ppf(np.array([0.25, 0.75]))) > _CROWDED * (high - low):
            t = 2 * (inside - low) / (high - low) - 1
            beyond = 2 * (x - inside) / (high - low)
        else:
            reach = -special.ndtri(1 / (self.runs + 1))
            t = special.ndtri(self.marginal.cdf(inside)) / reach
            stretch = math.sqrt(2 * math.pi) * math.exp(reach**2 / 2) / reach
            beyond = (x - inside) * np.where(x < low, *self.marginal.pdf(self._core)) * stretch
        k = np.arange(degree + 1)[:, None]
        steepness = k * (k + 1) / 2 * np.minimum(np.abs(beyond), _FARTHEST)
        return np.asarray(_legendre(t, degree) * (1 + steepness))  # P'(1) = k (k + 1) / 2 P(1)

    @cached_property
    def _mixing(self) -> Floats:
        """The triangular matrix that makes the continued polynomials orthonormal."""
        nodes, weights = quadrature(self.marginal)
        values = self._unmixed(nodes, HIGHEST_FITTED_DEGREE) * np.sqrt(weights)
        factor = linalg.qr(values.T, mode="economic")[1]
        return np.asarray(linalg.inv(factor * np.sign(np.diag(factor))[:, None]).T)


@dataclass(frozen=True, eq=False)
class Tabulated(Polynomials):
    """Functions of a discrete input, by their values at its levels."""

    marginal: Discrete
    table: Floats  # shape (highest + 1, levels)

    @classmethod
    def for_runs(cls, marginal: Discrete, x: Floats, y: Floats) -> "Tabulated":
        """Polynomials of ordered levels, and Helmert's contrasts of categories.

        The contrasts take the categories in an order that their names and codes do not affect:
        by mean output, and then shuffled, so that no contrast follows the output by design.
        """
        levels, chances = quadrature(marginal)
        count = len(levels)
        if marginal.ordered:
            degree = min(count - 1, HIGHEST_FITTED_DEGREE)
            vectors = _stieltjes(levels - levels[count // 2], chances, degree)[0]
        else:
            shuffle = streams.permutation(streams.derive(0, "contrasts"), count)
            indicators = np.eye(count)[shuffle[category_ranks(x, y)]]
            indicators[:, 0] = 1
            basis, triangle = linalg.qr(indicators * np.sqrt(chances)[:, None])
            vectors = (basis * np.sign(np.diag(triangle))).T
        return cls(marginal, vectors / np.sqrt(chances))

    def __call__(self, x: Floats, degree: int) -> Floats:
        places = np.searchsorted(self.marginal.levels, self.marginal.nearest(x))
        return np.asarray(self.table[: degree + 1, places])

    @property
    def highest(self) -> int:
        return len(self.table) - 1

    @property
    def ordered(self) -> bool:
        return self.marginal.ordered

    def quantiles(self, u: Floats) -> Floats:
        """Categories come in the order of their contrasts, which their coding does not affect."""
        if self.ordered:
            return super().quantiles(u)
        order = np.lexsort(self.table.round(9))
        steps = np.cumsum(np.array(self.marginal.probabilities)[order])[:-1]
        return self.marginal.levels[order[np.searchsorted(steps, u)]]


def category_ranks(codes: Floats, y: Floats) -> np.ndarray:
    """The rank of each category by its runs' outputs, whatever the coding. Each has a run."""
    places, standard = codes.astype(int), (y - y.mean()) / y.std()
    counts = np.bincount(places)
    moments = [(np.bincount(places, standard**power) / counts).round(9) for power in (3, 2, 1)]
    return np.argsort(np.lexsort([counts, *moments]))


def candidate_bases(
    marginals: Sequence[Marginal], x: Floats, y: Floats
) -> list[tuple[Polynomials, ...]]:
    """The distinct bases worth a fit to runs `x` (N, n) and `y`.

    The first is exact for a polynomial of the inputs, the second is cautious in their tails, and
    the third suits power laws.
    """
    choices = [
        (Tabulated.for_runs(marginal, column, y),) * 3
        if isinstance(marginal, Discrete)
        else _continuous_choices(marginal, len(x))
        for marginal, column in zip(marginals, x.T, strict=True)
    ]
    return list({tuple(map(id, basis)): basis for basis in zip(*choices, strict=True)}.values())


def cautious(marginal: Marginal, runs: int) -> Polynomials:
    """The functions of one input that are safe in its tails, whatever the output is."""
    if isinstance(marginal, Discrete):
        return Tabulated.for_runs(marginal, marginal.levels, marginal.levels)
    return _continuous_choices(marginal, runs)[1]


def bounded(basis: Sequence[Polynomials], runs: int) -> tuple[Polynomials, ...]:
    """`basis`, with the cautious choice in place of powers that grow without end in a tail."""
    return tuple(
        cautious(functions.marginal, runs) if functions.bold else functions for functions in basis
    )


@lru_cache(maxsize=1024)
def _continuous_choices(marginal: Marginal, runs: int) -> tuple[Polynomials, ...]:
    """One input's part of each of the `candidate_bases`."""
    low, high = marginal.bounds
    positive = low > 0 and high < math.inf
    safe: Polynomials = Legendre(marginal)
    powers = safe
    if not isinstance(marginal, Uniform):
        if positive and np.allclose(marginal.cdf(np.geomspace(low, high, 5)), np.linspace(0, 1, 5)):
            return Powers(marginal), safe, safe  # log-uniform
        safe, powers = Continued(marginal, runs), Powers(marginal)
        powers = powers if powers.highest else safe
    return powers, safe, Powers(marginal, logarithmic=True) if positive else safe


def grid_levels(marginal: Marginal, x: Floats) -> Floats:
    """Where the runs lie, if that is at a few of the input's values only. Otherwise none."""
    _, first = np.unique(np.round(marginal.cdf(x) / _LEVEL_WIDTH), return_index=True)
    complete = marginal.levels is not None and len(np.unique(x)) == len(marginal.levels)
    return x[first[:0] if complete or len(first) > min(len(x) / 2, _MOST_GRID_LEVELS) else first]


@lru_cache(maxsize=1024)
def quadrature(marginal: Marginal) -> tuple[Floats, Floats]:
    """Rising nodes, and weights that sum to 1, which integrate far into a marginal's tails."""
    if isinstance(marginal, Discrete):
        return marginal.levels, np.array(marginal.probabilities)
    lowest, highest = (_TAIL_SCORE if math.isinf(end) else 8.0 for end in marginal.bounds)
    scores, weights = _gauss_panels(np.linspace(-lowest, highest, 257))
    nodes = marginal.ppf(special.ndtr(scores))
    weights *= np.exp(-(scores**2) / 2) / math.sqrt(2 * math.pi)
    for side, end in zip((-1, 1), marginal.bounds, strict=True):
        if math.isinf(end):
            start, before = marginal.ppf(special.ndtr(side * (_TAIL_SCORE - np.array([0, 0.5]))))
            s, steps = _gauss_panels(np.linspace(0, 10, 201) ** 2)
            far = start + (start - before) * np.expm1(s)
            with np.errstate(all="ignore"):
                mass = marginal.pdf(far) * abs(start - before) * np.exp(s) * steps
            nodes, weights = np.r_[nodes, far[mass > 1e-290]], np.r_[weights, mass[mass > 1e-290]]
    order = np.argsort(nodes, kind="stable")
    return nodes[order], weights[order] / weights.sum()


def _gauss_panels(edges: Floats) -> tuple[Floats, Floats]:
    nodes, weights = legendre.leggauss(_PANEL)
    halves = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + halves * (nodes + 1)).ravel(), (halves * weights).ravel()


def _stieltjes(t: Floats, weights: Floats, degree: int) -> tuple[Floats, Floats, Floats]:
    """Orthonormal polynomials at the nodes, times the weights' roots, and their recurrence."""
    vectors, alpha, beta = [np.sqrt(weights)], [], [1.0]
    for _ in range(degree):
        raised, earlier = t * vectors[-1], np.array(vectors)
        alpha.append(raised @ vectors[-1])
        for _ in range(2):  # a second pass removes what rounding left
            raised -= earlier @ raised @ earlier
        beta.append(float(linalg.norm(raised)))
        vectors.append(raised / beta[-1])
    return np.array(vectors), np.array(alpha), np.array(beta)


def _recur(t: Floats, alpha: Floats, beta: Floats, degree: int) -> Floats:
    """`beta[k + 1] P[k + 1] = (t - alpha[k]) P[k] - beta[k] P[k - 1]`; shape (degree + 1, N)."""
    values = np.zeros((degree + 2, len(t)))
    values[1] = 1
    for k in range(degree):
        values[k + 2] = ((t - alpha[k]) * values[k + 1] - beta[k] * values[k]) / beta[k + 1]
    return values[1:]


def _legendre(t: Floats, degree: int) -> Floats:
    """Orthonormal on [-1, 1]; shape (degree + 1, N)."""
    return _recur(t, *_legendre_recurrence(), degree)


@cache
def _legendre_recurrence() -> tuple[Floats, Floats]:
    """Taken on the standard interval, because chaospy loses accuracy on a shifted one."""
    import chaospy

    standard = chaospy.Uniform(-1, 1)
    alpha, squares = chaospy.construct_recurrence_coefficients(MAX_DEGREE, standard)[0]
    return alpha, np.sqrt(squares)
