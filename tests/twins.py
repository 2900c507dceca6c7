"""Independent truth for the tests, written straight from the equations and the format page."""

import math
from itertools import combinations, pairwise

import numpy as np
from scipy.integrate import quad
from scipy.optimize import brentq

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


def window(t):
    return np.expm1(-2 * np.sin(np.pi * t) ** 2) / np.expm1(-2)


def places(u, resolution, shift, bend):
    return resolution * (u - bend * u * (1 - u)) + shift


def edges(resolution, shift, bend):
    """0, the edges of the cells, and 1."""
    inner = (j for j in range(1, resolution + 1) if j < resolution + shift)
    roots = [
        brentq(lambda u, j=j: places(u, resolution, shift, bend) - j, 0, 1, xtol=1e-16)
        for j in inner
    ]
    return [0.0, *roots, 1.0]


def cell_masses(resolution, shift, bend, exponent):
    def height(u):
        return window(places(u, resolution, shift, bend)) ** exponent

    pieces = pairwise(edges(resolution, shift, bend))
    return np.array([quad(height, *piece, epsabs=1e-14, epsrel=1e-13)[0] for piece in pieces])


def plain_pairs(masses, words, resolution, planted, order):
    """The slot and the size of the factor of each cell of an axis."""
    draws, sizes = [(word >> 12) / 2**52 for word in words], np.ones(len(masses))
    if len(masses) > resolution:
        ends = [end for end in (resolution, 0) if end != planted]
        sizes[min(ends, key=masses.__getitem__)] -= min(1, 4 / order) * (1 + draws[-1]) / 2
    weights = np.bincount(np.arange(len(masses)) % resolution, sizes * masses)
    queue = sorted(range(resolution), key=lambda j: -weights[j] * (1 + draws[j]))
    sides = []
    if planted is not None:
        least = weights[planted % resolution] * (1 - 1e-9)
        queue.remove(planted % resolution)
        queue.sort(key=lambda j: weights[j] < least)
        sides = [[planted % resolution], []]
        while queue and weights[sides[1]].sum() < least:
            sides[1].append(queue.pop(0))
    sides += [[j] for j in queue]
    if len(sides) % 2:
        sides[-2:] = [sides[-2] + sides[-1]]
    slots = [
        next(s for s, side in enumerate(sides) if j % resolution in side)
        for j in range(len(masses))
    ]
    balance = [min(1, weights[sides[s ^ 1]].sum() / weights[sides[s]].sum()) for s in slots]
    return slots, sizes * balance


def plain_field(saved, u):
    """A saved field at the continuous coordinates u (N, order), one cell at a time."""
    resolution, form, wraps = saved["resolution"], saved["form"], "bend" not in saved
    grids = list(
        zip(resolution, saved["shift"], saved.get("bend", [0] * len(resolution)), strict=True)
    )
    shape = [r + (shift > 0 and not wraps) for r, shift, _ in grids]
    planted = saved.get("cell", [0] * len(shape)) if saved["planted"] else [None] * len(shape)
    weighed = form in ("centred", "paired") and not wraps
    masses = [
        cell_masses(*grid, saved["exponent"]) if weighed else np.ones(grid[0]) for grid in grids
    ]
    words = iter(stream(int(saved["key"], 16), "cells", sum(shape)))
    ranks = iter(stream(int(saved["key"], 16), "pairs", sum(shape)))
    codes, factors = [], []
    for axis, count in enumerate(shape):
        own, draws = [next(words) & ~1 for _ in range(count)], [next(ranks) for _ in range(count)]
        slots, sizes = sorted(range(count), key=draws.__getitem__), np.ones(count)
        if form == "paired" and not wraps:
            slots, sizes = plain_pairs(
                masses[axis], draws, resolution[axis], planted[axis], len(shape)
            )
        if form == "paired":
            own = [own[slot // 2] | slot % 2 for slot in slots]
        codes.append([c ^ own[planted[axis]] for c in own] if saved["planted"] else own)
        factors.append(sizes)

    def cell_value(cell):
        if form == "needle":
            return 0.0 if any(cell) else -1.0
        code, factor = 0, 1.0
        for axis, j in enumerate(cell):
            code, factor = code ^ codes[axis][j], factor * factors[axis][j]
        value = drawn_value(saved["values"], mix(code & ~1), form == "paired")
        return (-1) ** (code & 1) * factor * value

    t = places(u, *np.transpose(grids))
    roll = saved["roll"] or [0] * len(shape)
    cells = np.floor(t).astype(int)
    cells = cells % shape if wraps else np.minimum(cells, np.array(shape) - 1)
    if form == "centred":
        table = np.reshape([cell_value(cell) for cell in np.ndindex(*shape)], shape)
        table.flat[table.argmin()] -= saved.get("depth", 0)
        table = np.roll(table, np.negative(roll), range(len(shape)))
        for axis in range(table.ndim):
            table = table - np.average(table, axis, masses[axis], keepdims=True)
        amplitude = table[tuple(cells.T)]
    else:
        amplitude = np.array([cell_value(cell) for cell in ((cells + roll) % shape).tolist()])
    return amplitude * np.prod(window(t) ** saved["exponent"], axis=1)


def plain_waves(saved, u):
    """A saved smooth field at the continuous coordinates u (N, order)."""
    total = 0
    for numbers, (real, imaginary) in zip(saved["numbers"], saved["coefficients"], strict=True):
        w = (np.array(numbers) + 0.5) * saved["steps"]
        factors = np.exp(1j * w * (u - 0.5)) - np.sin(w / 2) / (w / 2)
        total += (complex(real, imaginary) * factors.prod(axis=1)).real
    return total


def quadrature_rules(problem, nodes):
    """Per variable, its values and their weights: the levels, or Gauss's between cells' edges."""
    breaks = [{0.0, 1.0} for _ in problem.names]

    def collect(saved, axes):
        bends = saved.get("bend", [0] * len(axes))
        for axis, *grid in zip(
            axes, saved.get("resolution", ()), saved.get("shift", ()), bends, strict=False
        ):
            breaks[axis].update(edges(*grid))
        for axis, curve in zip(axes, saved.get("curves", ()), strict=False):
            if curve["form"] in ("hinge", "step"):
                breaks[axis].add(abs(curve["mirrored"] - curve["parameter"]))
        if saved.get("profile") == "cusp" and len(axes) == 1:
            ((count,),) = saved["cycles"]
            breaks[axes[0]].update((saved["centre"][0] + np.arange(count) / count) % 1)
        for inner in (*saved.get("factors", ()), *saved.get("trend", ())):
            collect(inner, [axes[place] for place in inner["places"]])
        if "needle" in saved:
            collect(saved["needle"], axes)

    for component in problem.definition.components:
        collect(component.saved(), component.axes)
    z, weights = np.polynomial.legendre.leggauss(nodes)
    for marginal, own in zip(problem.definition.variables.marginals, breaks, strict=True):
        if marginal.levels is None:
            ends = np.array(sorted(own))[:, None]
            u = ends[:-1] + np.diff(ends, axis=0) * (z + 1) / 2
            yield marginal.ppf(u.ravel()), (np.diff(ends, axis=0) * weights / 2).ravel()
        else:
            yield marginal.levels, np.array(marginal.probabilities)


def on_grid(function, lines):
    """The values at every combination of one entry of each line."""
    if len(lines) == 1:
        return function(lines[0][:, None])
    rest = np.stack(np.meshgrid(*lines[1:], indexing="ij"), -1).reshape(-1, len(lines) - 1)
    slabs = [function(np.column_stack([np.full(len(rest), first), rest])) for first in lines[0]]
    return np.reshape(slabs, [len(line) for line in lines])


def anova(values, weights):
    """Mean, variance and every subset's share of values on a grid, with weights along each axis."""

    def averaged(table, axes):
        for axis in sorted(axes, reverse=True):
            table = np.tensordot(table, weights[axis], (axis, 0))[(slice(None),) * axis + (None,)]
        return table

    every = range(values.ndim)
    mean = averaged(values, every).item()
    values, shares = values - mean, {}
    variance = averaged(values**2, every).item()
    for order in range(1, values.ndim + 1):
        for axes in combinations(every, order):
            closed = averaged(averaged(values, {*every} - {*axes}) ** 2, axes).item() / variance
            shares[axes] = closed - sum(s for v, s in shares.items() if set(v) < set(axes))
    return mean, variance, shares


def quadrature_anova(problem, nodes=20):
    """`anova` of a problem as a black box, by enumeration of levels and Gaussian quadrature."""
    lines, weights = zip(*quadrature_rules(problem, nodes), strict=True)
    return anova(on_grid(problem, lines), weights)


def assert_moments_confirmed(problem, nodes=20, error=1e-9):
    mean, variance, shares = quadrature_anova(problem, nodes)
    assert abs(mean - problem.mean) <= error * math.sqrt(variance)
    assert abs(variance / problem.variance - 1) <= error
    assert max(abs(problem.indices.share(axes) - s) for axes, s in shares.items()) <= error


def grid_anova(function, bounds, count):
    """Mean, variance and every subset's share, by the midpoint rule on a full grid."""
    lines = [low + (np.arange(count) + 0.5) / count * (high - low) for low, high in bounds]
    return anova(on_grid(function, lines), [np.full(count, 1 / count)] * len(bounds))


def largest_error(problem):
    """The largest difference between a problem's indices and its target."""
    subsets = {*problem.indices, *problem.target}
    return max(abs(problem.indices[u] - problem.target[u]) for u in subsets)
