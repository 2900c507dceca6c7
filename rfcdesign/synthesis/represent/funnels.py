"""A convex bowl fitted to runs, with errors counted relative to the height above its floor.

A sparse polynomial drops the small terms that make a valley's floor, and least squares spends
itself on the walls. A bowl keeps every term, and is held most closely to the lowest runs.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg, optimize

from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.synthesis.represent.series import Fitted, Series
from rfcdesign.variables.variables import Variables

_MOST_INPUTS = 20
_DEPTHS = (0.05, 0.5)  # quantiles of the output, below which errors count about alike
_STEPS = 40


def fit_funnel(
    variables: Variables,
    u: Floats,
    t: Floats,
    folds: Ints,
    error: Callable[[Floats], float],
    rival: float,
) -> Fitted | None:
    """None if the runs are too few, or if even a free quadratic has an `error` above `rival`."""
    n = len(variables)
    if variables.discrete.any() or n > _MOST_INPUTS or (n + 1) * (n + 2) > len(t):
        return None
    low, spread = t.min(), t.std()
    z, heights, upper = u - 0.5, (t - low) / spread, np.triu_indices(n)
    design = np.column_stack([np.ones(len(t)), z, z[:, upper[0]] * z[:, upper[1]]])
    choices = [1 / (heights + max(depth, 1e-6)) for depth in np.quantile(heights, _DEPTHS)]
    errors = [error(low + spread * _leave_one_out(design, heights, own)) for own in choices]
    if not min(errors) < rival:
        return None
    weights, predicted = choices[int(np.argmin(errors))], np.empty(len(t))
    for fold in np.unique(folds):
        seen = folds != fold
        floor, centre, root = _bowl(design[seen], heights[seen], weights[seen], n)
        predicted[~seen] = floor + (((z[~seen] - centre) @ root.T) ** 2).sum(axis=1)
    floor, centre, root = _bowl(design, heights, weights, n)
    matrix, axes = spread * root.T @ root, np.eye(n, dtype=np.int16)
    squares = np.where(upper[0] == upper[1], 1 / (6 * 5**0.5), 1 / 6) * matrix[upper]
    series = Series(
        variables,
        float(low + spread * floor + centre @ matrix @ centre + matrix.trace() / 12),
        np.vstack([axes, axes[upper[0]] + axes[upper[1]]]),
        np.r_[-matrix @ centre / 3**0.5, squares],
        {},
    )
    return Fitted(series.select(series.coefficients != 0), low + spread * predicted)


def _leave_one_out(design: Floats, heights: Floats, weights: Floats) -> Floats:
    basis, weighted = linalg.orth(design * weights[:, None]), heights * weights
    free = np.maximum(1 - (basis**2).sum(axis=1), 1e-9)
    return np.asarray(heights - (weighted - basis @ (weighted @ basis)) / free / weights)


def _bowl(design: Floats, heights: Floats, weights: Floats, n: int) -> tuple[float, Floats, Floats]:
    """`floor + |root @ (z - centre)|^2` with its centre in the box, started from the free fit."""
    z, upper = design[:, 1 : n + 1], np.triu_indices(n)
    free = linalg.lstsq(design * weights[:, None], heights * weights)[0]
    matrix = np.zeros((n, n))
    matrix[upper] = free[n + 1 :]
    sizes, directions = linalg.eigh((matrix + matrix.T) / 2)
    sizes = np.maximum(np.abs(sizes), 1e-8 * np.abs(sizes).max() + 1e-12)
    centre = -directions @ (free[1 : n + 1] @ directions / sizes) / 2
    start = np.r_[
        0, centre.clip(-0.45, 0.45), linalg.cholesky(directions * sizes @ directions.T)[upper]
    ]

    def unpack(parameters: Floats) -> tuple[float, Floats, Floats]:
        root = np.zeros((n, n))
        root[upper] = parameters[n + 1 :]
        return float(parameters[0]), parameters[1 : n + 1], root

    def residuals(parameters: Floats) -> Floats:
        floor, centre, root = unpack(parameters)
        return np.asarray(weights * (floor + (((z - centre) @ root.T) ** 2).sum(axis=1) - heights))

    def jacobian(parameters: Floats) -> Floats:
        _, centre, root = unpack(parameters)
        turned = 2 * (z - centre) @ root.T
        columns = np.ones(len(z)), -turned @ root, turned[:, upper[0]] * (z - centre)[:, upper[1]]
        return np.asarray(weights[:, None] * np.column_stack(columns))

    reach = np.r_[np.inf, np.full(n, 0.5), np.full(len(upper[0]), np.inf)]
    found = optimize.least_squares(residuals, start, jacobian, (-reach, reach), max_nfev=_STEPS)
    return unpack(found.x)
