"""Searches that share nothing with the optimum code, and random problems to aim them at."""

import math
from itertools import combinations

import numpy as np
from scipy.optimize import minimize

import rfcdesign as rfc
from tests.twins import edges as cell_edges

MARGINALS = [
    (0, 1),
    (-5, 5),
    (1e3, 1e3 + 0.7),
    {"distribution": "normal", "mean": 2, "sd": 3},
    {"distribution": "lognormal", "log_mean": 0, "log_sd": 1},
    {"distribution": "beta", "alpha": 2, "beta": 5},
]

STYLES = {
    "pure": lambda pick: {"resolution": pick([2, 3, 5, 9])},
    "raw": lambda pick: {"pure": False, "values": pick(["uniform", "normal"])},
    "layered": lambda pick: {"layers": pick([(2, 7), (3, 6, 12)])},
    "discrete": lambda pick: {"exponent": 0, "resolution": pick([2, 4, 7])},
    "aligned steps": lambda pick: {"exponent": 0, "layers": (3, 9, 15), "shift": 0},
    "positive": lambda pick: {"pure": False, "values": {"low": pick([0, 0.5]), "high": 1}},
    "cusps": lambda pick: {"exponent": pick([0.05, 0.2, 0.45]), "pure": pick([True, False])},
    "kinks": lambda pick: {"exponent": pick([0.5, 0.7]), "pure": False, "values": [-0.1, 1, 2]},
    "spikes": lambda pick: {"exponent": pick([1.5, 3, 8]), "resolution": 3},
    "lattice": lambda pick: {"lattice": True, "exponent": pick([0.1, 1, 2]), "pure": False},
    "positive cusps": lambda pick: {"exponent": 0.2, "pure": False, "values": [0.5, 1]},
}


def random_design(style, seed, **more):
    """Two to four variables. The style "mixed" gives each subset a style of its own."""
    rng = np.random.default_rng([seed, *style.encode()])

    def pick(choices):
        return choices[rng.integers(len(choices))]

    names = [f"x{i + 1}" for i in range(pick([2, 3, 4]))]
    subsets = [*combinations(names, 1), *combinations(names, 2)]
    chosen = [subset for subset in subsets if rng.random() < 0.55] or [pick(subsets)]
    if style == "mixed":
        fields = {u: rfc.FieldOptions(**pick([*STYLES.values()])(pick)) for u in chosen}
    elif style == "hashed":
        chosen = [("x1", "x2"), (names[-1],)]
        fields = rfc.FieldOptions(resolution=130, pure=pick([True, False]), lattice=seed % 3 == 0)
    else:
        fields = rfc.FieldOptions(**STYLES[style](pick))
    return rfc.design(
        {subset: rng.random() + 0.05 for subset in chosen},
        variables={name: pick(MARGINALS) for name in names} if seed % 2 else names,
        normalize=True,
        fields=fields,
        seed=seed,
        mean=pick([0, -300]),
        variance=pick([1, 40]),
        tolerance=1,
        **more,
    )


def _edge_values(problem, axis):
    """CDF values on and beside every cell's edge, where jumps and cusps are."""
    found = [0.0, 1.0]
    for _, term in problem.definition.terms:
        for field in getattr(term, "factors", [term]):
            axes = field.axes if field is term else [term.axes[place] for place in field.axes]
            for grid in getattr(field, "grids", ())[axes.index(axis) :][:1] if axis in axes else ():
                found += cell_edges(grid.resolution, grid.shift, grid.bend)
    return (np.array(found)[:, None] + 2.0**-55 * np.arange(-6, 7)).ravel().clip(0, 1)


def least_found(problem, seed=0, samples=20_000, starts=6):
    """The least value from dense sampling and from local searches, one of them at the optimum."""
    rng, variables, n = np.random.default_rng(seed), problem.definition.variables, problem.dimension

    def f(u):
        return problem(variables.from_unit(np.clip(u, 0, 1)))

    def with_slopes(u):
        values = f(u + 1e-7 * np.vstack([np.zeros(n), np.eye(n), -np.eye(n)])) - problem.mean
        return values[0], (values[1 : n + 1] - values[n + 1 :]) / 2e-7

    edges = [_edge_values(problem, axis) for axis in range(n)]
    u = rng.random((samples, n))
    for axis in range(n):
        on_edge = rng.random(samples) < 0.3
        u[on_edge, axis] = rng.choice(edges[axis], on_edge.sum())
    values = f(u)
    least = values.min()
    for point in [*u[values.argsort()[:starts]], variables.to_unit(problem.optimum().x[None])[0]]:
        for axis in [*range(n)] * 2:
            near = point[axis] + rng.normal(size=300) * 10 ** rng.uniform(-9, 0, 300)
            tried = np.r_[point[axis], edges[axis], rng.random(200), near].clip(0, 1)
            points = np.repeat(point[None], len(tried), axis=0)
            points[:, axis] = tried
            point = points[f(points).argmin()]
        options = {"maxfun": 30, "ftol": 1e-16, "gtol": 1e-12}
        end = minimize(with_slopes, point, jac=True, bounds=[(0, 1)] * n, options=options).x
        least = min(least, f(np.array([point, end])).min())
    return least


def check_claims(problem, **effort):
    """Everything that an optimum claims, against the rival searches."""
    optimum = problem.optimum()
    assert np.isfinite(optimum.x).all()
    assert problem(optimum.x.copy()) == optimum.value
    assert optimum.lower_bound <= least_found(problem, **effort)
    gap = optimum.value - optimum.lower_bound
    assert optimum.certified == (gap <= 1e-9 * math.sqrt(problem.variance))
    return optimum
