"""A control for the transfer study: the surrogate that a user would build with scikit-learn."""

import warnings

import numpy as np
from scipy import optimize, stats
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

RUNS_FOR_LENGTHS = 200  # This saves time. The mean then uses all runs.


def gaussian_process(points, values):
    """The mean of a process with one length per input, on a log scale if the skew is above 2."""
    if stats.skew(values) <= 2:
        return _posterior_mean(points, values)
    least = values.min()
    shift = 0.0 if least > 0 else least - (np.median(values) - least) / 100
    log_mean = _posterior_mean(points, np.log(values - shift))
    return lambda fresh: shift + np.exp(log_mean(fresh))


def _posterior_mean(points, values):
    low, width = points.min(axis=0), np.ptp(points, axis=0)
    unit, standardised = (points - low) / width, stats.zscore(values)
    kernel = _likeliest_kernel(unit[:RUNS_FOR_LENGTHS], standardised[:RUNS_FOR_LENGTHS])
    variance, lengths = kernel.k1.k1.constant_value, kernel.k1.k2.length_scale
    process = GaussianProcessRegressor(kernel, optimizer=None).fit(unit, standardised)
    weights = process.alpha_ * variance * values.std()
    centres, level = unit / lengths, values.mean()

    def mean(fresh):  # `process.predict` would spend most of its time checking its argument.
        squares = cdist((fresh - low) / width / lengths, centres, "sqeuclidean")
        return level + np.exp(-squares / 2) @ weights

    return mean


def _likeliest_kernel(unit, values):
    def search(loss, start, bounds):
        result = optimize.minimize(loss, start, jac=True, bounds=bounds, options={"maxfun": 30})
        return result.x, result.fun

    kernel = kernels.ConstantKernel() * kernels.RBF(np.ones(unit.shape[1]), (0.02, 100))
    kernel += kernels.WhiteKernel(1e-2, (1e-6, 1))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return GaussianProcessRegressor(kernel, optimizer=search).fit(unit, values).kernel_
