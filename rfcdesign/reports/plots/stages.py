"""Convergence with the size of the sample."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from rfcdesign.core.errors import RfcError
from rfcdesign.reports import colours
from rfcdesign.reports.figures import axes_for, legend
from rfcdesign.sensitivity.report import Report, Stage


def _stages(reports: Sequence[Report]) -> list[Stage]:
    if len(reports) == 1 and reports[0].stages:
        return list(reports[0].stages)
    ends = [
        Stage(r.evaluations, r.indices.first, r.indices.total, r.indices.uncertainty)
        for r in reports
    ]
    return sorted(ends, key=lambda stage: stage.evaluations)


def convergence(report: Report | Sequence[Report], *, ax: Axes | None = None) -> Axes:
    """Plot the widest interval against evaluations, and the largest error if the truth is known.

    Args:
        report: One report, for the stages of its own sample; or several on one function, for a
            point each.
        ax: The axes to draw on. By default, new ones on a figure of their own.

    Returns:
        The axes.

    Examples:
        >>> import rfcdesign as rfc
        >>> reports = [rfc.analyze(lambda x: x.prod(axis=1), 2, budget=n) for n in (2000, 8000)]
        >>> rfc.plots.convergence(reports).get_xlabel()
        'evaluations'
    """
    reports: list[Any] = list(report) if isinstance(report, list | tuple) else [report]
    if not reports or not all(isinstance(item, Report) for item in reports):
        raise RfcError("convergence needs a report: give one, or a list of them on one function")
    if len({item.variables.names for item in reports}) > 1:
        raise RfcError("the reports have different variables: give reports on one function")
    stages, truth = _stages(reports), reports[0].realised
    counts = np.array([stage.evaluations for stage in stages])
    widths = np.array([stage.uncertainty for stage in stages])
    ax = axes_for(ax, height=3.6)
    ax.plot(counts, widths, "o-", color=colours.BLUE, label="half the widest 95% interval")
    if truth is not None and truth.exact:
        exact = np.r_[truth.first, truth.total]
        errors = [np.abs(np.r_[stage.first, stage.total] - exact).max() for stage in stages]
        name = "largest error of a first-order or total index"
        ax.plot(counts, errors, "s-", color=colours.ORANGE, label=name)
    span = np.array([counts[0] / 1.5, counts[-1] * 1.5])
    ax.set(xscale="log", xlim=span, xlabel="evaluations", ylabel="share of variance")
    if widths.min() > 1e-14:
        guide = widths[0] * np.sqrt(counts[0] / span)
        ax.plot(span, guide, ":", color=colours.INK, linewidth=1, label="slope of Monte Carlo")
        ax.set_yscale("log")
        low, high = ax.get_ylim()
        ax.set_ylim(min(low, high / 6), high)  # room for two ticks
    for axis, (low, high) in ((ax.xaxis, span), (ax.yaxis, ax.get_ylim())):
        if low > 0 and high / low < 300 and axis.get_scale() == "log":
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axis.set_major_formatter(EngFormatter() if axis is ax.xaxis else "{x:g}")
            axis.set_minor_formatter(NullFormatter())
    legend(ax)
    return ax
