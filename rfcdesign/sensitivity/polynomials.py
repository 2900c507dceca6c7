"""Orthonormal polynomials of one input."""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy import linalg, special

from rfcdesign.core.arrays import Floats
from rfcdesign.core.families import LogUniform
from rfcdesign.core.marginals import Marginal, Uniform

MAX_DEGREE = 20
_SCORES = np.linspace(-7, 7, 4001)  # the trapezoidal rule over normal scores integrates here
_ROOT_WEIGHTS = np.exp(-(_SCORES**2) / 4) / math.sqrt(np.exp(-(_SCORES**2) / 2).sum())
_CROWDED = 0.12  # the middle half of a long-tailed input takes less than this of its core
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

    def __call__(self, x: Floats, degree: int) -> Floats:
        """The functions of degrees 0 to `degree` at `x`, shape (degree + 1, N)."""
        if self._flat:
            return _legendre(2 * self.marginal.cdf(x) - 1, degree)
        return np.asarray(self._mixing[: degree + 1, : degree + 1] @ self._continued(x, degree))

    @cached_property
    def extrapolated(self) -> Floats:
        """The quadratic form, over degrees, of the variance owed to slopes beyond the core."""
        if self._flat:
            return np.zeros((MAX_DEGREE + 1, MAX_DEGREE + 1))
        x = self.marginal.ppf(special.ndtr(_SCORES))
        levelled = self(np.clip(x, *self._core), MAX_DEGREE) * _ROOT_WEIGHTS
        return np.asarray(np.eye(MAX_DEGREE + 1) - levelled @ levelled.T)

    @property
    def _flat(self) -> bool:
        return isinstance(self.marginal, Uniform | LogUniform)

    @cached_property
    def _core(self) -> Floats:
        return self.marginal.ppf(np.array([1, self.runs]) / (self.runs + 1))

    def _continued(self, x: Floats, degree: int) -> Floats:
        """Legendre's polynomials over the core, continued along their tangents in `x`."""
        low, high = self._core
        inside = np.clip(x, low, high)
        if np.ptp(self.marginal.ppf(np.array([0.25, 0.75]))) > _CROWDED * (high - low):
            t = 2 * (inside - low) / (high - low) - 1
            beyond = 2 * (x - inside) / (high - low)
        else:  # Sobol indices do not change under a monotone map, so spread the runs out.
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
