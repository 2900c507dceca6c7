"""Score a Gaussian process, a forest and sampled Shapley values against a problem's exact truth.

Run as `python score_surrogates.py FOLDER`. It writes surrogates.csv. Errors are root mean squares,
relative to that of the truth. The row of the function itself shows the error of sampling alone.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

import rfcdesign as rfc

N, RUNS, EXPLAINED, BACKGROUND = 5, 500, 20, 500


def models(problem):
    X, y = problem.sample(RUNS, seed=1)
    kernel = kernels.ConstantKernel() * kernels.Matern(np.full(N, 0.3), (0.05, 10), nu=2.5)
    kernel += kernels.WhiteKernel(0.01)
    return {
        "Gaussian process": GaussianProcessRegressor(kernel).fit(X, y).predict,
        "forest": RandomForestRegressor(random_state=0).fit(X, y).predict,
        "the function itself": problem,
    }


def main_effects(model, x, background):
    """The partial dependence on each variable at the point x, less the mean."""
    mixes = np.where(np.eye(N, dtype=bool)[:, None], x, background)
    return model(mixes.reshape(-1, N)).reshape(N, -1).mean(axis=1) - model(background).mean()


def shapley(model, x, background, rng):
    """Each background point turns into x, one variable at a time and in a random order."""
    turns = rng.random(background.shape).argsort(axis=1)
    mixes = np.where(turns < np.arange(N + 1)[:, None, None], x, background)
    gains = np.diff(model(mixes.reshape(-1, N)).reshape(N + 1, -1), axis=0)
    return np.take_along_axis(gains.T, turns, axis=1).mean(axis=0)


def error(found, truth):
    return np.linalg.norm(np.subtract(found, truth)) / np.linalg.norm(truth)


def scores(landscape):
    problem = rfc.design(rfc.Target.chain(N), landscape=landscape)
    (X, y), (background, _) = problem.sample(2000, seed=2), problem.sample(BACKGROUND, seed=3)
    points, rng = X[:EXPLAINED], np.random.default_rng(0)
    terms = np.column_stack([problem.term(name)(points) for name in problem.names])
    for name, model in models(problem).items():
        effects = [main_effects(model, x, background) for x in points]
        values = [shapley(model, x, background, rng) for x in points]
        yield {
            "landscape": landscape,
            "model": name,
            "values": error(model(X), y),
            "main effects": error(effects, terms),
            "Shapley values": error(values, problem.attributions(points)),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write the table")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", ConvergenceWarning)
    table = pd.DataFrame([*scores("smooth"), *scores("rugged")])
    table.to_csv(folder / "surrogates.csv", index=False)
    print(table.round(2).to_string(index=False))


if __name__ == "__main__":
    main()
