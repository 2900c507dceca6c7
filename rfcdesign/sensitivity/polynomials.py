"""Orthonormal polynomials of one input, evaluated by their three-term recurrence."""

import math
from functools import cache, lru_cache

import numpy as np
from scipy import special

from rfcdesign.core.arrays import Floats
from rfcdesign.core.families import LogUniform
from rfcdesign.core.marginals import Marginal, Uniform, off_infinite_ends

MAX_DEGREE = 20


def orthonormal(marginal: Marginal, x: Floats, degree: int) -> Floats:
    """The basis functions of degrees 0 to `degree` at `x`, shape (degree + 1, N).

    Sobol indices do not change under a monotone map of an input, so each marginal takes the
    coordinate in which polynomials converge well: Legendre's in the CDF of a uniform or
    log-uniform input, Hermite's in the normal score of an unbounded one, and otherwise the
    marginal's own polynomials.
    """
    low, high = marginal.bounds
    if isinstance(marginal, Uniform | LogUniform):
        t, (alpha, beta) = 2 * marginal.cdf(x) - 1, _classical(bounded=True)
    elif math.isinf(high - low):
        t = special.ndtri(off_infinite_ends(marginal.cdf(x), (-math.inf, math.inf)))
        alpha, beta = _classical(bounded=False)
    else:
        t, (alpha, beta) = (x - low) / (high - low), _stieltjes(marginal)
    values = np.zeros((degree + 2, len(x)))
    values[1] = 1
    for k in range(degree):
        raised = (t - alpha[k]) * values[k + 1] - math.sqrt(beta[k]) * values[k]
        values[k + 2] = raised / math.sqrt(beta[k + 1])
    return values[1:]


@cache
def _classical(*, bounded: bool) -> Floats:
    """Legendre's or Hermite's recurrence. chaospy loses accuracy on shifted distributions."""
    import chaospy

    standard = chaospy.Uniform(-1, 1) if bounded else chaospy.Normal(0, 1)
    return np.asarray(chaospy.construct_recurrence_coefficients(MAX_DEGREE, standard)[0])


@lru_cache(maxsize=1024)
def _stieltjes(marginal: Marginal) -> Floats:
    """The recurrence of a bounded marginal scaled to [0, 1], from a fine rule over its quantiles.

    chaospy's own procedure expands in monomials, which fails long before `MAX_DEGREE`.
    """
    low, high = marginal.bounds
    scores = np.linspace(-8, 8, 4001)
    t = (marginal.ppf(special.ndtr(scores)) - low) / (high - low)
    current = np.exp(-(scores**2) / 4)  # each polynomial times the root of the weights
    current, previous = current / np.linalg.norm(current), np.zeros_like(t)
    alpha, beta = np.zeros(MAX_DEGREE + 1), np.ones(MAX_DEGREE + 2)
    for k in range(MAX_DEGREE + 1):
        alpha[k] = t @ current**2
        raised = (t - alpha[k]) * current - math.sqrt(beta[k]) * previous
        beta[k + 1] = raised @ raised
        previous, current = current, raised / math.sqrt(beta[k + 1])
    return np.array([alpha, beta[:-1]])
