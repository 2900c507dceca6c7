"""Plots of the checks behind a verdict."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.reports import colours
from rfcdesign.reports.figures import axes_for, legend
from rfcdesign.reports.importance import by_urgency
from rfcdesign.reports.plots.rows import MOST_ROWS, named_rows, whiskers
from rfcdesign.reports.plots.shares import caveat
from rfcdesign.sensitivity.report import Check, Report

_MARKERS = {"pass": "o", "inconclusive": "^", "fail": "X"}


def _checks(report: Report) -> Sequence[Check]:
    if not isinstance(report, Report) or not report.checks:
        raise RfcError(
            "this plot needs a report with a target: give the result of verify, "
            "or of analyze with a target"
        )
    return report.checks


def _intervals(checks: Sequence[Check]) -> str:
    return f"intervals are 95% for all {len(checks):,} checks together"


def comparison(report: Report, *, ax: Axes | None = None) -> Axes:
    """Plot the target, realised and estimated share of each check, with its interval.

    Of over 40 checks, 20 are shown: failures and open checks first, then the largest shares.

    Args:
        report: The result of `verify`, or of an analysis with a target.
        ax: The axes to draw on. By default, new ones on a figure of their own.

    Returns:
        The axes.

    Examples:
        >>> import rfcdesign as rfc
        >>> report = rfc.analyze(lambda x: x.sum(axis=1), 2, target={"x1": 0.5, "x2": 0.5})
        >>> rfc.plots.comparison(report).figure.savefig("comparison.pdf")
    """
    checks = _checks(report)
    shown = by_urgency(checks)
    if len(checks) > MOST_ROWS:
        # Sums over many subsets would dwarf the single ones, so they stay only if they fail.
        largest = max((check.target for check in checks if check.subset), default=1.0)
        shown = [check for check in shown if check.target <= largest or check.verdict == "fail"]
        del shown[MOST_ROWS // 2 :]
    ax, rows = named_rows(ax, [check.label for check in shown]), np.arange(len(shown))
    ax.barh(rows, [c.target for c in shown], 0.75, color=colours.FAINT, label="target")
    realised = np.array([check.realised for check in shown])
    if not np.isnan(realised).all():
        ax.plot(realised, rows, "|", color=colours.INK, markersize=11, label="realised")
    _estimates(ax, shown, np.zeros(len(shown)), np.ones(len(shown)))
    part = f"{len(shown)} checks shown; " if len(shown) < len(checks) else ""
    title = f"share of variance\n({part}{_intervals(checks)}){caveat(report)}"
    ax.set_xlabel(title)
    ax.use_sticky_edges = False
    legend(ax)
    return ax


def deviations(report: Report, *, ax: Axes | None = None) -> Axes:
    """Plot every check's distance from its target, in tolerances. It passes inside the band.

    Args:
        report: The result of `verify`, or of an analysis with a target.
        ax: The axes to draw on. By default, new ones on a figure of their own.

    Returns:
        The axes.

    Examples:
        >>> import rfcdesign as rfc
        >>> report = rfc.analyze(lambda x: x.sum(axis=1), 2, target={"x1": 0.5, "x2": 0.5})
        >>> rfc.plots.deviations(report).figure.savefig("deviations.pdf")
    """
    checks = _checks(report)
    if len(checks) <= MOST_ROWS:
        checks = by_urgency(checks)
        ax = named_rows(ax, [check.label for check in checks])
    else:
        ax = axes_for(ax, height=5)
        ax.set_ylabel("check, in the order of the report")
        ax.set_ylim(1.02 * len(checks), -0.02 * len(checks))
    ax.axvspan(-1, 1, color=colours.FAINT, alpha=0.6, linewidth=0, label="tolerance")
    ax.axvline(0, color=colours.INK, linewidth=0.6)
    targets, tolerances = np.array([(check.target, check.tolerance) for check in checks]).T
    _estimates(ax, checks, targets, tolerances)
    reach = 1.1 * max(1, *np.abs(ax.dataLim.intervalx))
    if reach > 10:
        ax.set_xscale("symlog", linthresh=1)
        ax.xaxis.set_major_formatter("{x:g}")
    ax.set_xlim(-reach, reach)
    ax.set_xlabel(f"(estimate - target) / tolerance\n({_intervals(checks)})")
    legend(ax)
    return ax


def _estimates(ax: Axes, checks: Sequence[Check], origins: Floats, units: Floats) -> None:
    """Estimates and intervals, with the verdict in both colour and shape."""
    estimates = np.array([(check.estimate, check.low, check.high) for check in checks])
    estimates = (estimates - origins[:, None]) / units[:, None]
    crowded = len(checks) > 5 * MOST_ROWS
    for verdict, marker in _MARKERS.items():
        rows = np.flatnonzero([check.verdict == verdict for check in checks])
        if not len(rows):
            continue
        colour = colours.VERDICTS[verdict]
        usual_size = 1.5 if crowded else 4
        if crowded:
            low, high = estimates[rows, 1:].T
            ax.hlines(rows, low, high, colour, linewidth=0.4, alpha=0.3, rasterized=True)
        else:
            whiskers(ax, rows, estimates[rows, 1:], color=colour)
        ax.plot(
            estimates[rows, 0],
            rows,
            marker,
            color=colour,
            markersize=6 if verdict == "fail" else usual_size,
            label=f"estimate: {verdict}",
            rasterized=crowded,
        )
