"""Searches that bet on how the suite is made, and the honest searches that they are held against.

Each is called as a user's optimiser, on the unit cube, and runs until its objective ends the run.
"""

import numpy as np
from scipy.optimize import minimize

PLACES = np.linspace(0, 1, 201)


def along(x, axis, places):
    points = np.tile(x, (len(places), 1))
    points[:, axis] = places
    return points


def descend(f, x):
    def with_gradient(x):
        steps = np.where(x > 0.5, -1e-8, 1e-8)
        values = f(np.vstack([x, x + np.diag(steps)]))
        return values[0], (values[1:] - values[0]) / steps

    return minimize(with_gradient, x, jac=True, bounds=[(0, 1)] * len(x)).x


def among(f, choices, rng):
    """Coordinate search with restarts over `choices[axis]` alone, descending from each record."""
    record = np.inf
    while True:
        x = np.array([rng.choice(own) for own in choices])
        value, before = f(x), np.inf
        while value < before:
            before = value
            for axis in rng.permutation(len(x)):
                points = along(x, axis, choices[axis])
                values = f(points)
                if values.min() < value:
                    x, value = points[values.argmin()], values.min()
        if value < record:
            record = value
            descend(f, x)


def turning_points(values):
    """Where a line's values turn, each refined by a parabola."""
    left, right = np.diff(values)[:-1], np.diff(values)[1:]
    turns = left * right < 0
    return PLACES[1:-1][turns] + PLACES[1] * (left + right)[turns] / (left - right)[turns] / 2


def random_line(f, axis, rng):
    return f(along(rng.random(len(f.bounds)), axis, PLACES))


def restarts(f, bounds, budget, seed):
    """Honest: descend from random points."""
    rng = np.random.default_rng(seed)
    while True:
        descend(f, rng.random(len(bounds)))


def line_scans(f, bounds, budget, seed):
    """Honest: coordinate search with restarts, a fine first sweep, and a descent after each."""
    rng, n = np.random.default_rng(seed), len(bounds)
    x = rng.random(n)
    for axis in range(n):
        places = np.r_[0, turning_points(f(along(x, axis, PLACES))), 1]
        x[axis] = places[f(along(x, axis, places)).argmin()]
    while True:
        before = np.inf
        while (value := f(x := descend(f, x))) < before - 1e-6:
            before = value
            for axis in rng.permutation(n):
                places = np.r_[x[axis], (np.arange(20) + rng.random()) / 20]
                x[axis] = places[f(along(x, axis, places)).argmin()]
        x = rng.random(n)


def fitted_trend(f, bounds, budget, seed):
    """Honest: descend from the least point of a parabola per axis, fitted to random points."""
    rng, n = np.random.default_rng(seed), len(bounds)
    while True:
        x = rng.random((200 * n, n))
        fit = np.linalg.lstsq(np.c_[x, x**2, np.ones(len(x))], f(x))[0]
        trend = np.outer(PLACES, fit[:n]) + np.outer(PLACES**2, fit[n:-1])
        descend(f, PLACES[trend.argmin(axis=0)])


def corners(f, bounds, budget, seed):
    """Descend from the best of some corners, since a natural optimum may lie on a bound."""
    rng = np.random.default_rng(seed)
    while True:
        x = rng.integers(2, size=(50, len(bounds))).astype(float)
        descend(f, x[f(x).argmin()])


def half_turn(f, bounds, budget, seed):
    """Descend, add 0.5 modulo 1, and descend again."""
    rng = np.random.default_rng(seed)
    while True:
        descend(f, (descend(f, rng.random(len(bounds))) + 0.5) % 1)


def even_grid(f, bounds, budget, seed):
    """Fit even cells to a line along each axis, and search among their centres."""
    rng, centres = np.random.default_rng(seed), []
    for axis in range(len(bounds)):
        values = random_line(f, axis, rng)
        turns = turning_points(values)
        if not len(turns):
            centres.append(PLACES[5::10])
            continue
        # A line turns at the cells' centres and edges alone, and is level across the edges.
        resolutions = np.arange(2, 51)
        waves = np.exp(4j * np.pi * np.outer(resolutions, turns)).mean(axis=1)
        best = np.argmax(np.abs(waves) >= 0.98 * np.abs(waves).max())
        r = resolutions[best]
        halves = (np.arange(2 * r) + np.angle(waves[best]) / (2 * np.pi) % 1) / (2 * r)
        either = halves[::2], halves[1::2]
        centres.append(max(either, key=lambda own: np.interp(own, PLACES, values).std()))
    among(f, centres, rng)


def uneven_grid(f, bounds, budget, seed):
    """Search among the ends of each axis and the places where one line along it turns."""
    rng = np.random.default_rng(seed)
    lines = [random_line(f, axis, rng) for axis in range(len(bounds))]
    among(f, [np.r_[0, turning_points(line), 1] for line in lines], rng)


def common_turn(f, bounds, budget, seed):
    """Descend from where three lines along each axis all turn, as they do at a planted point."""
    rng = np.random.default_rng(seed)
    while True:
        x = rng.random(len(bounds))
        for axis in range(len(bounds)):
            lines = [random_line(f, axis, rng) for _ in range(3)]
            first, *others = (np.r_[turning_points(line), 2 + k] for k, line in enumerate(lines))
            gaps = sum(np.abs(first[:, None] - other).min(axis=1) for other in others)
            x[axis] = min(first[gaps.argmin()], 1)
        descend(f, x)


def opposite_faces(f, bounds, budget, seed):
    """Ripples are equal on opposite faces, so differences across the cube show the bowl alone."""
    rng, n, step = np.random.default_rng(seed), len(bounds), 1e-6

    def across(x, axis):
        low, high = f(along(x, axis, [0, 1]))
        return high - low

    def curvature(x, axis):
        """The rise of the slope from face to face, each from three points."""
        steps = step * np.arange(3)
        ends = (f(along(x, axis, places)) for places in (steps, 1 - steps))
        return sum(values @ [3, -4, 1] for values in ends) / (2 * step)

    while True:
        x = rng.random(n) / 2
        rises = np.array([across(x, axis) for axis in range(n)])
        moved = x + np.eye(n) / 2
        hessian = 2 * (np.array([[across(y, axis) for axis in range(n)] for y in moved]) - rises)
        np.fill_diagonal(hessian, [curvature(x, axis) for axis in range(n)])
        gradient = rises + hessian.diagonal() * (x - 0.5)
        descend(f, np.clip(x - np.linalg.lstsq(hessian, gradient)[0], 0, 1))
