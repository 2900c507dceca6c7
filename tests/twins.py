"""Independent truth for the tests, written straight from the equations and the format page."""

import math
from itertools import combinations

import numpy as np

ISHIGAMI = {"x1": 0.3138, "x2": 0.4424, "x1,x3": 0.2436}
ISHIGAMI_BOUNDS = dict.fromkeys(("x1", "x2", "x3"), (-math.pi, math.pi))
MASK = 2**64 - 1
GOLDEN = 0x9E3779B97F4A7C15


def ishigami(x):
    return np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2


def names(n):
    return [f"x{i}" for i in range(1, n + 1)]


def points(problem, count, seed=0):
    unit = np.random.default_rng(seed).random((count, problem.dimension))
    return problem.definition.variables.from_unit(unit)


def mix(z):
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & MASK
    z = (z ^ z >> 27) * 0x94D049BB133111EB & MASK
    return z ^ z >> 31


def stream(key, purpose, count):
    key = mix(key + GOLDEN & MASK)
    for part in [*purpose.encode(), MASK]:
        key = mix((key + GOLDEN & MASK) ^ part)
    return [mix(key + i * GOLDEN & MASK) for i in range(1, count + 1)]


def drawn_value(values, word, centred):
    u = ((word >> 12) + 0.5) / 2**52
    if values.get("distribution") == "uniform":
        low, high = values["low"], values["high"]
        return low + u * (high - low) - centred * (low + high) / 2
    if values.get("distribution") == "normal":
        radius = math.sqrt(-2 * math.log(((word >> 32) + 0.5) / 2**32))
        z = -radius * math.cos(math.pi * (word % 2**32 + 0.5) / 2**32)
        return values["sd"] * z + (0 if centred else values["mean"])
    numbers, chances = np.array(values["set"]), np.array(values["probabilities"])
    if centred:
        numbers = numbers - numbers @ chances
        if numbers[-1] > -numbers[0]:
            numbers, chances = -numbers[::-1], chances[::-1]
    return numbers[np.searchsorted(np.cumsum(chances)[:-1], u, side="right")]


def plain_field(saved, u):
    """A saved field at the points u (N, order), one cell at a time."""
    resolution, form = saved["resolution"], saved["form"]
    words = iter(stream(int(saved["key"], 16), "cells", sum(resolution)))
    ranks = iter(stream(int(saved["key"], 16), "pairs", sum(resolution)))
    codes = []
    for r in resolution:
        own = [next(words) & ~1 for _ in range(r)]
        order = sorted((next(ranks), i) for i in range(r))
        if form == "paired":
            own = [own[i // 2] | i % 2 for _, i in order]
        codes.append([c ^ own[0] for c in own] if saved["planted"] else own)

    def cell_value(cell):
        if form == "needle":
            return 0.0 if any(cell) else -1.0
        code = 0
        for axis, j in enumerate(cell):
            code ^= codes[axis][j]
        return (-1) ** (code & 1) * drawn_value(saved["values"], mix(code & ~1), form == "paired")

    t = u * resolution + saved["shift"]
    cells = (np.floor(t).astype(int) + (saved["roll"] or 0)) % resolution
    if form == "centred":
        table = np.reshape([cell_value(cell) for cell in np.ndindex(*resolution)], resolution)
        for axis in range(table.ndim):
            table = table - table.mean(axis=axis, keepdims=True)
        amplitude = table[tuple(cells.T)]
    else:
        amplitude = np.array([cell_value(cell) for cell in cells.tolist()])
    windows = np.expm1(-2 * np.sin(np.pi * t) ** 2) / np.expm1(-2)
    return amplitude * np.prod(windows ** saved["exponent"], axis=1)


def grid_anova(function, bounds, count):
    """Mean, variance and every subset's share, by the midpoint rule on a full grid."""
    n = len(bounds)
    lines = [low + (np.arange(count) + 0.5) / count * (high - low) for low, high in bounds]
    rest = np.stack(np.meshgrid(*lines[1:], indexing="ij"), -1).reshape(-1, n - 1)
    slabs = [function(np.column_stack([np.full(len(rest), first), rest])) for first in lines[0]]
    values = np.reshape(slabs, (count,) * n)
    shares = {}
    for order in range(1, n + 1):
        for axes in combinations(range(n), order):
            closed = values.mean(axis=tuple(set(range(n)) - set(axes))).var() / values.var()
            shares[axes] = closed - sum(s for v, s in shares.items() if set(v) < set(axes))
    return values.mean(), values.var(), shares


def largest_error(problem):
    """The largest difference between a problem's indices and its target."""
    subsets = {*problem.indices, *problem.target}
    return max(abs(problem.indices[u] - problem.target[u]) for u in subsets)
