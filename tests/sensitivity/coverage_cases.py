"""Functions with known indices, for measuring how often the intervals from runs cover them.

Each is `g(x1) h(x2) + c x3`, with c such that x3 has half the variance. The indices follow from
one-dimensional integrals. The cases in `SET_ASIDE` were fixed before the intervals were tuned.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import integrate, special, stats

UNIT = stats.uniform()


def least_coverage(seeds):
    """The share of so many seeds that a true 95% interval covers in 999 of 1,000 trials."""
    return stats.binom.ppf(0.001, seeds, 0.95) / seeds


def between(low, high):
    return stats.uniform(low, high - low)


def moments(function, distribution):
    """The mean and the variance, by Simpson's rule over normal scores."""
    scores = np.linspace(-12, 12, 48_001)
    x = np.where(
        scores < 0, distribution.ppf(special.ndtr(scores)), distribution.isf(special.ndtr(-scores))
    )
    mean, square = (
        integrate.simpson(function(x) ** k * stats.norm.pdf(scores), x=scores) for k in (1, 2)
    )
    return mean, square - mean**2


@dataclass
class Case:
    g: object
    first: object
    runs: int
    h: object = None  # without it there is no x2, and x3 takes its place
    second: object = UNIT
    stated: bool = True

    @property
    def inputs(self):
        return [self.first, self.second, UNIT] if self.h else [self.first, UNIT]

    @cached_property
    def parts(self):
        """The variances of x1, x2 and their interaction."""
        (m1, v1) = moments(self.g, self.first)
        (m2, v2) = moments(self.h, self.second) if self.h else (1, 0)
        return np.array([v1 * m2**2, v2 * m1**2, v1 * v2])

    @property
    def shares(self):
        a, b, ab = self.parts / self.parts.sum() / 2
        return {"x1": a, "x2": b, "x1,x2": ab, "x3": 0.5} if self.h else {"x1": 0.5, "x2": 0.5}

    @property
    def exact(self):
        """First-order, then total indices."""
        a, b, ab = self.parts / self.parts.sum() / 2
        return np.array([a, b, 0.5, a + ab, b + ab, 0.5] if self.h else [0.5] * 4)

    def sample(self, seed):
        u = np.random.default_rng(seed).random((self.runs, len(self.inputs)))
        x = np.column_stack([d.ppf(column) for d, column in zip(self.inputs, u.T, strict=True)])
        product = self.g(x[:, 0]) * (self.h(x[:, 1]) if self.h else 1)
        return x, product + np.sqrt(12 * self.parts.sum()) * x[:, -1]


class Sum(Case):
    """x1 + x2 + x3."""

    inputs = (UNIT,) * 3
    shares = dict.fromkeys(["x1", "x2", "x3"], 1 / 3)
    exact = np.full(6, 1 / 3)

    def sample(self, seed):
        x = np.random.default_rng(seed).random((self.runs, 3))
        return x, x.sum(axis=1)


TUNED_ON = {
    "cube of a lognormal": Case(lambda x: x**3, stats.lognorm(0.5), 200),
    "reciprocal": Case(lambda x: 1 / x, between(0.01, 1), 100),
    "sum, range of the runs": Sum(None, None, 60, stated=False),
    "root of a lognormal": Case(np.sqrt, stats.lognorm(1.5), 60),
    "pole above the range": Case(lambda x: 1 / (1.02 - x), UNIT, 100),
    "exponential of a normal": Case(np.exp, stats.norm(), 100),
}
SET_ASIDE = {
    "quartic of a gamma": Case(lambda x: x**4 - 3 * x**2, stats.gamma(2), 150),
    "Weibull squared times lognormal": Case(
        np.square, stats.weibull_min(1.2), 200, lambda x: x, stats.lognorm(0.6)
    ),
    "power 2.5 of a lognormal": Case(lambda x: x**2.5, stats.lognorm(0.4), 100),
    "inverse square": Case(lambda x: x**-2.0, between(0.05, 1), 100),
    "tangent": Case(np.tan, between(0, 1.52), 100),
    "boundary layer times a line": Case(lambda x: np.exp(-25 * x), UNIT, 150, lambda x: 1 + x),
    "exponential, range of the runs": Case(lambda x: np.exp(3 * x), UNIT, 60, stated=False),
    "product, range of the runs": Case(
        lambda x: x, between(-1, 2), 60, np.square, between(1, 3), stated=False
    ),
    "sine, range of the runs": Case(np.sin, between(0, 5), 40, stated=False),
}
