"""Orthonormal polynomials of one input."""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy import linalg, special

from rfcdesign.core.arrays import Floats
from rfcdesign.variables.families import LogUniform
from rfcdesign.variables.marginals import Marginal, Uniform

MAX_DEGREE = 20
_SCORES = np.linspace(-7, 7, 4001)  # the trapezoidal rule over normal scores integrates here
_ROOT_WEIGHTS = np.exp(-(_SCORES**2) / 4) / math.sqrt(np.exp(-(_SCORES**2) / 2).sum())
_CROWDED = 0.12  # the middle half of a long-tailed input takes less than this of its core
_DIRECT_DEGREE = 2  # higher powers of a long-tailed input swing between its few large runs
_LEVEL_WIDTH = 0.002  # in probability: runs that are nearer than this share a level
_MOST_LEVELS = 50
_LEAST_SEEN = 0.1  # of any polynomial's mean square, the part that must show at the levels
_FARTHEST = 10.0  # half-widths of the core; stopping there keeps the variance finite


@dataclass(frozen=True)
class Polynomials:
    """The basis of one input for a fit to `runs` runs, orthonormal under `marginal`.

    A uniform or log-uniform input has Legendre's polynomials of its CDF. Any other has
    polynomials over its core, which that many runs are expected to span, and their tangents
    beyond it. Left to grow there, they would put variance where no run can contradict them.
    """

    marginal: Marginal
    runs: int
    levels: tuple[float, ...] = ()  # where the runs lie, if that is at few places, as on a grid
    direct: bool = False  # see `as_direct`

    @classmethod
    def for_column(cls, marginal: Marginal, x: Floats) -> "Polynomials":
        _, first = np.unique(np.round(marginal.cdf(x) / _LEVEL_WIDTH), return_index=True)
        gridded = len(first) <= min(len(x) / 2, _MOST_LEVELS)
        return cls(marginal, len(x), tuple(x[first].tolist()) if gridded else ())

    def as_direct(self) -> "Polynomials":
        """For an output that follows a long-tailed input itself, and not its normal score."""
        return replace(self, direct=True) if self._crowded else self

    def __call__(self, x: Floats, degree: int) -> Floats:
        """The functions of degrees 0 to `degree` at `x`, shape (degree + 1, N)."""
        if self._flat:
            return _legendre(2 * self.marginal.cdf(x) - 1, degree)
        return np.asarray(self._mixing[: degree + 1, : degree + 1] @ self._continued(x, degree))

    @cached_property
    def highest(self) -> int:
        """The highest degree that cannot swing between the levels.

        Cross-validation does not see such swings, since a held-out run lies on a level too.
        """
        most = _DIRECT_DEGREE if self.direct else MAX_DEGREE
        if not self.levels:
            return most
        degree = min(most, max(len(self.levels) - 1, 1))
        values = self(np.array(self.levels), degree)
        gram = values @ values.T / len(self.levels)
        while degree > 1 and linalg.eigvalsh(gram[: degree + 1, : degree + 1])[0] < _LEAST_SEEN:
            degree -= 1
        return degree

    @cached_property
    def unseen(self) -> list[Floats]:
        """Quadratic forms, over degrees, of the variance that rests on where no run lies.

        That is what changes if a function is level beyond the core, or straight between levels.
        """
        x = self.marginal.ppf(special.ndtr(_SCORES))
        plainer = [] if self._flat else [self(np.clip(x, *self._core), MAX_DEGREE)]
        if self.levels:
            at_levels = self(np.array(self.levels), MAX_DEGREE)
            plainer.append(np.array([np.interp(x, self.levels, row) for row in at_levels]))
        weighted = [values * _ROOT_WEIGHTS for values in plainer]
        return [np.eye(MAX_DEGREE + 1) - values @ values.T for values in weighted]

    @property
    def _flat(self) -> bool:
        return isinstance(self.marginal, Uniform | LogUniform)

    @cached_property
    def _core(self) -> Floats:
        return self.marginal.ppf(np.array([1, self.runs]) / (self.runs + 1))

    @cached_property
    def _crowded(self) -> bool:
        middle = np.ptp(self.marginal.ppf(np.array([0.25, 0.75])))
        return not self._flat and bool(middle <= _CROWDED * np.ptp(self._core))

    def _continued(self, x: Floats, degree: int) -> Floats:
        """Legendre's polynomials over the core, continued along their tangents in `x`."""
        low, high = self._core
        inside = np.clip(x, low, high)
        if self.direct or not self._crowded:
            t = 2 * (inside - low) / (high - low) - 1
            beyond = 2 * (x - inside) / (high - low)
        else:  # Sobol indices do not change under a monotone map, so spread the runs out.
            reach = -special.ndtri(1 / (self.runs + 1))
            t = special.ndtri(self.marginal.cdf(inside)) / reach
            stretch = math.sqrt(2 * math.pi) * math.exp(reach**2 / 2) / reach
            beyond = (x - inside) * np.where(x < low, *self.marginal.pdf(self._core)) * stretch
        k = np.arange(degree + 1)[:, None]
        farthest = math.inf if self.direct else _FARTHEST
        steepness = k * (k + 1) / 2 * np.minimum(np.abs(beyond), farthest)
        return np.asarray(_legendre(t, degree) * (1 + steepness))  # P'(1) = k (k + 1) / 2 P(1)

    @cached_property
    def _mixing(self) -> Floats:
        """The triangular matrix that makes the continued polynomials orthonormal."""
        values = self._continued(self.marginal.ppf(special.ndtr(_SCORES)), MAX_DEGREE)
        factor = linalg.qr((values * _ROOT_WEIGHTS).T, mode="economic")[1]
        return np.asarray(linalg.inv(factor * np.sign(np.diag(factor))[:, None]).T)


def _legendre(t: Floats, degree: int) -> Floats:
    """Orthonormal on [-1, 1]; shape (degree + 1, N)."""
    alpha, beta = _recurrence()
    values = np.zeros((degree + 2, len(t)))
    values[1] = 1
    for k in range(degree):
        raised = (t - alpha[k]) * values[k + 1] - math.sqrt(beta[k]) * values[k]
        values[k + 2] = raised / math.sqrt(beta[k + 1])
    return values[1:]


@cache
def _recurrence() -> Floats:
    """Taken on the standard interval, because chaospy loses accuracy on a shifted one."""
    import chaospy

    standard = chaospy.Uniform(-1, 1)
    return np.asarray(chaospy.construct_recurrence_coefficients(MAX_DEGREE, standard)[0])
