"""A smooth field fitted to runs: the mean of a Gaussian process over a quadratic trend."""

from dataclasses import replace

import numpy as np
from scipy import linalg
from scipy.spatial import distance

from rfcdesign.core.arrays import Floats
from rfcdesign.synthesis.represent.series import Fitted, Series, projection

_MOST_INPUTS, _MOST_RUNS = 10, 1000
_LENGTHS = (0.12, 0.2, 0.35, 0.6, 1.0)  # along the input that matters most
_NUGGETS = np.geomspace(1e-7, 10, 17)
_TERMS = 600
_INERT = 1e-4  # a total index


def fit_field(fit: Series, u: Floats, t: Floats) -> Fitted | None:
    """The field, with leave-one-out predictions. None if it would be too large.

    The sparse polynomial `fit` says which inputs matter, and which terms the trend has.
    """
    totals = fit.first_and_total[1]
    axes = np.flatnonzero((totals > _INERT) & ~fit.variables.discrete)
    if not 0 < len(axes) <= _MOST_INPUTS or len(t) > _MOST_RUNS:
        return None
    trend = fit.select(np.flatnonzero(fit.total_degrees <= 2)[: len(t) // 5])
    design = np.column_stack([np.ones(len(t)), trend.term_values(u).T])
    contrasts, stretch = linalg.null_space(design.T), (totals[axes].max() / totals[axes]) ** 0.25
    squared = distance.squareform(distance.pdist(u[:, axes] / stretch, "sqeuclidean"))
    trials = []
    for length in _LENGTHS:
        kernel = np.exp(-np.minimum(squared / (2 * length**2), 60))
        spectrum, modes = linalg.eigh(contrasts.T @ kernel @ contrasts, driver="evd")
        modes, inverse = contrasts @ modes, 1 / (spectrum.clip(0) + _NUGGETS[:, None])
        weights = inverse * (t @ modes) @ modes.T
        residuals = weights / np.maximum(inverse @ (modes**2).T, 1e-12)  # Dubrule (1983)
        k = int(np.argmin(linalg.norm(residuals, axis=1)))
        trials.append(
            (linalg.norm(residuals[k]), length, weights[k], residuals[k], kernel @ weights[k])
        )
    _, length, weights, residuals, field = min(trials, key=lambda trial: trial[0])
    constant, *coefficients = linalg.lstsq(design, t - field)[0]
    degrees, projected = _project(u, axes, length * stretch, weights)
    rows, which = np.unique(np.vstack([degrees, trend.degrees]), axis=0, return_inverse=True)
    sums = np.bincount(which.ravel(), np.r_[projected, coefficients]).astype(float)
    series = replace(fit, mean=float(constant + sums[0]), degrees=rows[1:], coefficients=sums[1:])
    series = series.select(series.coefficients != 0).prune(1e-6)
    # What the series loses of the field counts as an error of its own.
    lost = series.values(u) - field - design @ [constant, *coefficients]
    return Fitted(series, t - np.copysign(np.hypot(residuals, lost), residuals))


def _project(
    u: Floats, axes: np.ndarray, lengths: Floats, weights: Floats
) -> tuple[np.ndarray, Floats]:
    """The degrees and coefficients of the terms in which such a field has most variance."""
    (nodes, onto), degrees = projection(), np.zeros((1, u.shape[1]), np.int16)
    products, sizes = weights[None], np.ones(1)
    for axis, length in zip(axes, lengths, strict=True):
        bumps = (np.exp(-((u[:, axis, None] - nodes) ** 2) / (2 * length**2)) @ onto).T
        grown = np.outer(sizes, linalg.norm(bumps, axis=1) / linalg.norm(bumps[0]))
        grown[0, 0] = grown.max() * 2  # the constant stays first
        row, degree = np.unravel_index(
            np.argsort(-grown, axis=None, kind="stable")[:_TERMS], grown.shape
        )
        degrees, products, sizes = degrees[row], products[row] * bumps[degree], grown[row, degree]
        degrees[:, axis], sizes[0] = degree, 1.0
    return degrees, products.sum(axis=1)
