"""Score estimators of Shapley effects and Shapley values on dependent inputs, against exact truth.

Run as `python score_shapley.py FOLDER`. It writes effects.csv, values.csv and shapley.png.

The effects are estimated by the random permutations of Song, Nelson and Staum (2016). The values of
single points are estimated with the missing inputs drawn in two ways: given the known ones
(conditional), and regardless of them (marginal). Marginal values answer another question, so their
distance from the conditional truth does not shrink with more draws.
"""

import argparse
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

import rfcdesign as rfc

TARGET = {"x1": 0.3, "x2": 0.2, "x3": 0.1, "x1,x3": 0.2, "x2,x4": 0.2}
N = 4
INNER = 3  # draws for each conditional variance, as in R's package sensitivity
POINTS, DRAWS = 50, 2000  # that are explained, and for each of their conditional means


def design(correlation):
    """The inputs are standard normal, so they are their own normal scores."""
    copula = {"x1,x2": correlation, "x3,x4": correlation / 2}
    return rfc.design(TARGET, variables=[stats.norm()] * N, copula=copula)


def redrawn(x, known, draws, matrix, rng):
    """For each point (P, N), `draws` more that share its `known` inputs: shape (P, draws, N)."""
    fresh = rng.multivariate_normal(np.zeros(N), matrix, (len(x), draws))
    regression = np.linalg.solve(matrix[np.ix_(known, known)], matrix[known])
    return fresh + (x[:, None, known] - fresh[:, :, known]) @ regression


def evaluated(problem, points):
    return problem(points.reshape(-1, N)).reshape(points.shape[:-1])


def by_permutations(problem, count, rng):
    """Shapley effects from `count` random orders, and the evaluations spent.

    The first inputs of an order cost the variance that is left when all later ones are known.
    """
    orders = list(permutations(range(N)))
    variance = problem.sample(count, seed=int(rng.integers(2**32)))[1].var(ddof=1)
    effects = np.zeros(N)
    repeats = rng.multinomial(count, np.full(len(orders), 1 / len(orders)))
    for order, repeat in zip(orders, repeats, strict=True):
        costs = [0.0]
        for place in range(1, N):
            outer = rng.multivariate_normal(np.zeros(N), problem.copula, repeat)
            inner = redrawn(outer, list(order[place:]), INNER, problem.copula, rng)
            costs.append(evaluated(problem, inner).var(axis=1, ddof=1).sum())
        effects[list(order)] += np.diff([*costs, repeat * variance])
    return effects / (count * variance), count * (1 + (N - 1) * INNER)


def shapley_values(problem, x, conditional, rng):
    """Each input's mean gain over all orders, with a subset's worth found by sampling."""

    def worth(known):
        if conditional:
            points = redrawn(x, known, DRAWS, problem.copula, rng)
        else:
            points = redrawn(x, [], DRAWS, problem.copula, rng)
            points[:, :, known] = x[:, None, known]
        return evaluated(problem, points).mean(axis=1)

    orders = list(permutations(range(N)))
    subsets = {tuple(sorted(order[:size])) for order in orders for size in range(N + 1)}
    worths = {subset: worth(list(subset)) for subset in sorted(subsets)}
    values = np.zeros(x.shape)
    for order in orders:
        growing = [worths[tuple(sorted(order[:size]))] for size in range(N + 1)]
        values[:, order] += np.diff(growing, axis=0).T
    return values / len(orders)


def effect_scores(rng, repeats=9):
    """The largest error of an effect, as a median over the repeats."""
    for correlation in (0.0, 0.8):
        problem = design(correlation)
        for count in (100, 1000, 10_000, 100_000):
            runs = [by_permutations(problem, count, rng) for _ in range(repeats)]
            errors = [np.abs(effects - problem.indices.shapley).max() for effects, _ in runs]
            yield correlation, runs[0][1], np.median(errors)


def value_scores(rng):
    """The root mean square distance from the exact conditional values, relative to their size."""
    for correlation in (0.0, 0.2, 0.4, 0.6, 0.8):
        problem = design(correlation)
        x, _ = problem.sample(POINTS)
        exact = problem.attributions(x)
        for kind in ("marginal", "conditional"):
            values = shapley_values(problem, x, kind == "conditional", rng)
            yield correlation, kind, np.linalg.norm(values - exact) / np.linalg.norm(exact)


def draw(effects, values):
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    for correlation, line in effects.groupby("correlation"):
        left.loglog(line["evaluations"], line["error"], "o-", label=f"correlation {correlation:g}")
    left.set(title="Shapley effects by random orders", xlabel="evaluations", ylabel="largest error")
    for kind, line in values.groupby("kind", sort=False):
        right.plot(line["correlation"], line["distance"], "o-", label=f"{kind} sampling")
    right.set(title="Shapley values of points", xlabel="correlation of x1 and x2", ylim=(0, None))
    right.set_ylabel("relative distance from the\nexact conditional values")
    for ax in (left, right):
        ax.legend(frameon=False)
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write the tables and the picture")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    effects = pd.DataFrame(effect_scores(rng), columns=["correlation", "evaluations", "error"])
    values = pd.DataFrame(value_scores(rng), columns=["correlation", "kind", "distance"])
    for name, table in (("effects", effects), ("values", values)):
        table.to_csv(folder / f"{name}.csv", index=False)
        print(table.to_string(index=False, float_format="{:.2g}".format), end="\n\n")
    draw(effects, values).savefig(folder / "shapley.png", dpi=100)


if __name__ == "__main__":
    main()
