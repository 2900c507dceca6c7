"""How far apart the suite's classes lie in nine landscape features, beside BBOB's 24 functions.

Run as `python suite_features.py [DIMENSION]`. It needs the package ioh.
"""

import sys
from itertools import combinations

import ioh
import numpy as np
import pandas as pd
from scipy import stats
from scipy.spatial.distance import pdist, squareform

import rfcdesign as rfc


def r_squared(columns, y):
    basis = np.column_stack([np.ones(len(y)), *columns])
    return 1 - np.var(y - basis @ np.linalg.lstsq(basis, y)[0]) / np.var(y)


def features(x, y):
    """Of the values y (N,) at the points x (N, n) of the unit cube."""
    order = y.argsort()
    x, y = x[order], stats.zscore(y[order])
    distances = squareform(pdist(x))
    nearest = np.where(np.eye(len(y), dtype=bool), np.inf, distances).min(axis=1)[1:]
    better = np.array([distances[k, :k].min() for k in range(1, len(y))])
    products = [a * b for a, b in combinations(x.T, 2)]
    return {
        "linear R2": r_squared([x], y),
        "squares R2": r_squared([x, x**2], y),
        "quadratic R2": r_squared([x, x**2, *products], y),
        "skew": stats.skew(y),
        "kurtosis": stats.kurtosis(y),
        "nearest-better ratio": nearest.mean() / better.mean(),
        "nearest-better correlation": np.corrcoef(nearest, better)[0, 1],
        "dispersion": pdist(x[: len(x) // 10]).mean() / pdist(x).mean(),
        "fitness-distance correlation": np.corrcoef(y, distances[0])[0, 1],
    }


def feature_table(n, instances):
    """One row per class: its mean over the instances, each on 100 n points that all share."""
    rows = {}
    for k in instances:
        x = stats.qmc.LatinHypercube(n, rng=k).random(100 * n)
        suite = rfc.suite(n, [k])
        for name, problem in zip(suite.classes, suite, strict=True):
            rows["rfcdesign", name, k] = features(x, problem(x))
        for number in range(1, 25):
            y = np.array(ioh.get_problem(number, k, n)(10 * x - 5))
            rows["BBOB", f"f{number}", k] = features(x, y)
    return pd.DataFrame(rows).T.groupby(level=[0, 1], sort=False).mean()


def spread(table):
    """Distances between the classes of each suite, with features standardised over both suites."""
    scaled, rows = (table - table.mean()) / table.std(), {}
    for name, own in scaled.groupby(level=0):
        distances = pdist(own)
        rows[name] = {
            "mean distance": distances.mean(),
            "median distance": np.median(distances),
            "to the nearest class": np.sort(squareform(distances))[:, 1].mean(),
        }
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    table = feature_table(int(sys.argv[1]) if len(sys.argv) > 1 else 5, range(21, 26))
    print(table.round(2).to_string(), spread(table).round(2), sep="\n\n")
