"""The fit to a table of runs: its main effects, and its predictions."""

import math
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rfcdesign.core.errors import RfcError, abridged
from rfcdesign.core.subsets import Subset
from rfcdesign.reports import colours
from rfcdesign.reports.figures import axes_for, figure_of, plain, wrapped
from rfcdesign.reports.importance import NEGLIGIBLE, by_importance
from rfcdesign.sensitivity.report import MainEffect, MultiReport, Report

_MOST_PANELS = 9
_ACROSS = 3
_LABEL_WIDTH = 24  # characters that fit along a panel
_MOST_NAMED_LEVELS = 20
_MOST_DOTS = 2000  # more are drawn as pixels, also in a vector format


def main_effects(report: Report, *, along: Subset | None = None, ax: Axes | None = None) -> Axes:
    """Plot the mean output against each input, in panels on one scale. A dotted line is the mean.

    Args:
        report: A report on runs, from `analyze_runs` or `analyze(method="chaos")`.
        along: The variables to show. By default, up to nine with the largest first-order indices,
            without those that are negligible.
        ax: Axes to draw one variable on. By default, new ones on a figure of their own.

    Returns:
        The axes of the first panel.

    Examples:
        >>> import numpy as np, rfcdesign as rfc
        >>> X = np.random.default_rng(0).random((30, 2))
        >>> report = rfc.analyze_runs(X, X[:, 0] + 3 * X[:, 1] ** 2)
        >>> [ax.get_xlabel() for ax in rfc.plots.main_effects(report).figure.axes]
        ['x2', 'x1']
    """
    curves = {curve.name: curve for curve in _of_runs(report).main_effects}
    if not curves:
        raise RfcError("the fit explains too little for main effects: plot its predictions instead")
    first = report.indices.first
    leading = [axis for axis in by_importance(first) if first[axis] >= NEGLIGIBLE * first.max()]
    del leading[_MOST_PANELS if ax is None else 1 :]
    names = report.variables.named(leading if along is None else report.variables.axes(along))
    if ax is not None and len(names) > 1:
        raise RfcError("one ax shows one variable: name only one in along, or leave ax out")
    across = 2 if len(names) == 4 else min(len(names), _ACROSS)
    down = math.ceil(len(names) / across)
    panels = [axes_for(ax, height=0.6 + 2.1 * down, width=max(4.0, 0.6 + 2.2 * across))]
    if ax is None:
        grid = figure_of(panels[0]).add_gridspec(down, across)
        panels[0].set_subplotspec(grid[0])
        panels += [
            figure_of(panels[0]).add_subplot(grid[k], sharey=panels[0])
            for k in range(1, len(names))
        ]
    for k, (panel, name) in enumerate(zip(panels, names, strict=True)):
        _draw_curve(panel, curves[name], report)
        panel.tick_params(labelleft=k % across == 0)
    if down == 1:
        panels[0].set_ylabel(_output_label("mean", report))
    else:
        figure_of(panels[0]).supylabel(_output_label("mean", report), fontsize="medium")
    return panels[0]


def _draw_curve(ax: Axes, curve: MainEffect, report: Report) -> None:
    axis = report.variables.columns[curve.name]
    levels = report.variables.decode(axis, curve.x)
    named = isinstance(levels[0], str)
    marker = "o" if report.variables.discrete[axis] else ""
    style = marker if named else f"{marker}-"  # categories have no order for a line to follow
    ax.axhline(report.mean, color=colours.INK, linestyle=":", linewidth=1)
    ax.plot(curve.x, curve.y, style, color=colours.BLUE, markersize=6 if named else 4)
    ax.set_xlabel(wrapped(curve.name, _LABEL_WIDTH))
    if named and len(levels) <= _MOST_NAMED_LEVELS:
        crowded = len(levels) * max(map(len, levels)) > 22
        turned: dict[str, Any] = {
            "rotation": 90 if len(levels) > 8 else 40,
            "ha": "right",
            "rotation_mode": "anchor",
        }
        ax.set_xticks(
            curve.x, list(map(plain, levels)), fontsize="small", **turned if crowded else {}
        )
        ax.set_xlim(-0.5, len(levels) - 0.5)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(4, integer=bool(report.variables.integrality[axis])))


def predictions(report: Report, *, ax: Axes | None = None) -> Axes:
    """Plot each run's cross-validated prediction against its observed output.

    Args:
        report: A report on runs, from `analyze_runs` or `analyze(method="chaos")`.
        ax: The axes to draw on. By default, new ones on a figure of their own.

    Returns:
        The axes.

    Examples:
        >>> import numpy as np, rfcdesign as rfc
        >>> X = np.random.default_rng(0).random((30, 2))
        >>> rfc.plots.predictions(rfc.analyze_runs(X, {"drag": X.sum(axis=1)})).get_xlabel()
        'observed drag'
    """
    runs, fit = _of_runs(report).predictions, report.fit
    if runs is None or fit is None:
        raise RfcError("the report holds no predictions: analyse the runs again")
    ax = axes_for(ax, height=4.2, width=4.6)
    ends = runs.observed.min(), runs.observed.max()
    ax.plot(ends, ends, color=colours.INK, linestyle=":", linewidth=1)
    many = len(runs.observed) > _MOST_DOTS
    ax.plot(runs.observed, runs.predicted, ".", color=colours.BLUE, alpha=0.6, rasterized=many)
    ax.set(xlabel=_output_label("observed", report), ylabel=_output_label("predicted", report))
    ax.set_title(f"Q2 = {fit.stated_q2:g} on {fit.runs:,} runs", fontsize="medium")
    return ax


def _of_runs(report: object) -> Report:
    if isinstance(report, MultiReport):
        raise RfcError(
            f"the report has several outputs: give report[name] for one of {abridged(report.names)}"
        )
    if not isinstance(report, Report) or report.fit is None:
        raise RfcError('this plot needs a fit: give a report from analyze_runs or method="chaos"')
    return report


def _output_label(adjective: str, report: Report) -> str:
    return wrapped(f"{adjective} {report.output or 'output'}", _LABEL_WIDTH)
