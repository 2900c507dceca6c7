"""Plots of indices, of verification and of functions.

Each draws on `ax` and returns it. Without `ax` it makes a figure that pyplot does not know of:
save that with `ax.figure.savefig(...)`, or pass `ax=plt.gca()` to use `plt.show()`.
"""

from rfcdesign.reports.plots.checks import comparison, deviations
from rfcdesign.reports.plots.fits import main_effects, predictions
from rfcdesign.reports.plots.matrix import interactions
from rfcdesign.reports.plots.sections import slice_1d, slice_2d, surface
from rfcdesign.reports.plots.shares import indices, orders, subsets
from rfcdesign.reports.plots.stages import convergence
from rfcdesign.reports.plots.systems import correlations, front, total_indices

__all__ = [
    "comparison",
    "convergence",
    "correlations",
    "deviations",
    "front",
    "indices",
    "interactions",
    "main_effects",
    "orders",
    "predictions",
    "slice_1d",
    "slice_2d",
    "subsets",
    "surface",
    "total_indices",
]
