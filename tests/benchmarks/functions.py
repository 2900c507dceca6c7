"""Twelve functions with known Sobol indices. Half were set aside before any tuning."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

import rfcdesign as rfc

UNIT = stats.uniform()


@dataclass(frozen=True)
class Known:
    """A function of points (N, n), its inputs, and its first-order and then total indices."""

    name: str
    function: Callable
    inputs: list
    exact: np.ndarray


def moments(factor, distribution):
    """The mean and the variance of a function of one input, by a fine rule over normal scores."""
    scores = np.linspace(-8, 8, 400_001)
    weights = stats.norm.pdf(scores) / stats.norm.pdf(scores).sum()
    lower = distribution.ppf(special.ndtr(scores))
    values = factor(np.where(scores < 0, lower, distribution.isf(special.ndtr(-scores))))
    return weights @ values, weights @ (values - weights @ values) ** 2


def product(name, factor, parameters, distribution=UNIT, exact_moments=None):
    """The product of `factor(x, parameter)` over the inputs."""
    parameters = np.asarray(parameters, float)
    integrate = exact_moments or (lambda p: moments(lambda x: factor(x, p), distribution))
    means, variances = np.transpose([integrate(parameter) for parameter in parameters])
    ratios = variances / means**2
    whole = np.prod(1 + ratios)
    exact = np.r_[ratios, ratios / (1 + ratios) * whole] / (whole - 1)
    return Known(
        name, lambda x: factor(x, parameters).prod(axis=1), [distribution] * len(ratios), exact
    )


def designed(name, target, **options):
    problem = rfc.design(target, seed=1, **options)
    exact = np.r_[problem.indices.first, problem.indices.total]
    return Known(name, lambda x: problem(x), [UNIT] * problem.dimension, exact)


def ishigami():
    parts = np.array([(1 + 0.02 * np.pi**4) ** 2 / 2, 49 / 8, 0.08 * np.pi**8 / 225])
    a, b, c = parts / parts.sum()
    return Known(
        "Ishigami, 3",
        lambda x: np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2,
        [stats.uniform(-np.pi, 2 * np.pi)] * 3,
        np.array([a, b, 0, a + c, b, c]),
    )


def sobol_g(name, a):
    def factor(x, a):
        return (np.abs(4 * x - 2) + a) / (1 + a)

    return product(name, factor, a, exact_moments=lambda a: (1, 1 / 3 / (1 + a) ** 2))


def steps(name, heights, edge):
    def exact_moments(height):
        return 1 + height * (1 - edge), height**2 * edge * (1 - edge)

    return product(name, lambda x, h: 1 + h * (x > edge), heights, exact_moments=exact_moments)


def oblique_step(name, weights):
    """Whether a weighted sum of normal inputs is positive. Sheppard's formula gives its indices."""
    squares = np.square(weights) / np.square(weights).sum()
    exact = np.r_[np.arcsin(squares), np.pi / 2 - np.arcsin(1 - squares)] * 2 / np.pi
    return Known(name, lambda x: 1.0 * (x @ weights > 0), [stats.norm()] * len(weights), exact)


def tuning():
    return [
        ishigami(),
        product("smooth product, 50", lambda x, c: 1 + c * np.sin(3 * x), 2 / np.arange(1, 51)),
        sobol_g("Sobol' G, 8", [0, 1, 4.5, 9, 99, 99, 99, 99]),
        steps("steps, 5", [3, 2, 1, 0.5, 0.2], 0.37),
        product("lognormal, 4", lambda x, c: np.exp(c * x), [0.8, 0.5, 0.3, 0.1], stats.norm()),
        designed(
            "rugged, 6",
            {"x1": 0.2, "x2": 0.1, "x1,x3": 0.25, "x2,x4,x5": 0.25, "x3,x4,x5,x6": 0.2},
            fields=rfc.FieldOptions(resolution=12),
        ),
    ]


def aside():
    return [
        product("smooth peak, 10", lambda x, c: 1 / (1 + c * (x - 0.4) ** 2), 8 / np.arange(1, 11)),
        designed("smooth field, 30", rfc.Target.chain(30, seed=2), landscape="smooth"),
        product("hinges, 15", lambda x, c: 1 + c * np.maximum(x - 0.3, 0), 4 / np.arange(1, 16)),
        oblique_step("oblique step, 3", np.array([1.0, 0.7, 0.4])),
        product("gamma powers, 6", np.power, [1.2, 1, -0.3, 0.5, 0.3, 0.1], stats.gamma(3)),
        designed("rugged chain, 12", rfc.Target.chain(12, seed=3)),
    ]
