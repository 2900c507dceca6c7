"""Exact indices of linear models of Gaussian inputs (Owen and Prieur, 2017)."""

from itertools import combinations
from math import comb

import numpy as np


def random_correlation(n, rng):
    factors = rng.normal(size=(n, n + 2))
    factors /= np.linalg.norm(factors, axis=1, keepdims=True)
    return factors @ factors.T


def linear_truth(slopes, matrix):
    """The first-order indices, total indices and Shapley effects, in one row."""
    n, covariances = len(slopes), matrix @ slopes

    def explained(inputs):
        u = list(inputs)
        variance = covariances[u] @ np.linalg.solve(matrix[np.ix_(u, u)], covariances[u])
        return variance / (slopes @ covariances)

    first, total, shapley = np.zeros((3, n))
    for axis in range(n):
        others = [other for other in range(n) if other != axis]
        first[axis], total[axis] = explained([axis]), 1 - explained(others)
        for size in range(n):
            for u in combinations(others, size):
                shapley[axis] += (explained([*u, axis]) - explained(u)) / (n * comb(n - 1, size))
    return np.r_[first, total, shapley]


def estimates(indices):
    """Values, low ends and high ends, in the order of `linear_truth`."""
    intervals = np.vstack(
        [indices.first_interval, indices.total_interval, indices.shapley_interval]
    )
    return np.r_[indices.first, indices.total, indices.shapley], *intervals.T
