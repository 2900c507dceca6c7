"""Plots of several responses together: their Pareto front, correlations and total indices."""

from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, unknown
from rfcdesign.core.subsets import Subset, names_in
from rfcdesign.problems.systems.system import System
from rfcdesign.reports import colours
from rfcdesign.reports.figures import axes_for, extra_room, legend, plain
from rfcdesign.reports.importance import by_importance
from rfcdesign.sensitivity.report import MultiReport

_BACKGROUND_POINTS = 3000
_MOST_NUMBERED, _MOST_NAMED = 10, 60  # responses
_MOST_INPUTS = 24
_LEAST_NUMBERED = 0.05  # a smaller total index has only its colour


def front(system: System, *, objectives: Subset | None = None, ax: Axes | None = None) -> Axes:
    """Plot the points of `system.front()`, over the feasible points of a random sample.

    Args:
        system: A system with two objectives or more.
        objectives: The two to show. By default the first two.
        ax: The axes to draw on. By default, new ones on a figure of their own.

    Returns:
        The axes.

    Examples:
        >>> import rfcdesign as rfc
        >>> target = {"x1": 0.5, "x2": 0.5}
        >>> system = rfc.design_system({"a": target, "b": target}, landscape="smooth")
        >>> rfc.plots.front(system, objectives="b,a").get_xlabel()
        'b'
    """
    if not isinstance(system, System):
        raise RfcError(f"cannot plot the front of a {type(system).__name__}: give a System")
    every = system.objectives
    shown = every[:2] if objectives is None else names_in(objectives, every)
    for name in set(shown) - set(every):
        raise unknown("objective", name, every)
    if objectives is not None and len(shown) != 2:
        raise RfcError(f"objectives is {objectives!r}: name two of them")
    best, ax = system.front(), axes_for(ax, height=4.8)
    values = system.sample(_BACKGROUND_POINTS)[1]
    values = values[system.violation_of(values) == 0][:, [*map(system.responses.index, shown)]]
    points = best.values[:, [*map(every.index, shown)]]
    for group, label, size, colour in (
        (values, "feasible sample", 5, "0.8"),
        (points[~best.certified], "best found", 10, colours.ORANGE),
        (points[best.certified], "certified", 26, colours.BLUE),
    ):
        if len(group):
            ax.scatter(group[:, 0], group[:, 1], s=size, color=colour, linewidths=0, label=label)
    ax.set_xlabel(plain(shown[0]), usetex=False)
    ax.set_ylabel(plain(shown[1]), usetex=False)
    legend(ax)
    return ax


def correlations(source: System | MultiReport, *, ax: Axes | None = None) -> Axes:
    """Plot the correlations between responses as a matrix.

    Args:
        source: A system, for the correlations that it states, or a report on several outputs,
            for the estimated ones.
        ax: The axes to draw on. By default, new ones on a figure of their own.

    Returns:
        The axes.

    Examples:
        >>> import rfcdesign as rfc
        >>> system = rfc.design_system({"a": {"x1": 1}, "b": {"x1": 1}}, correlation={"a,b": 0.5})
        >>> [text.get_text() for text in rfc.plots.correlations(system).texts]
        ['1.00', '0.50', '0.50', '1.00']
    """
    if not isinstance(source, System | MultiReport):
        raise RfcError(
            f"cannot plot the correlations of a {type(source).__name__}: "
            "give a System, or a report on several outputs"
        )
    stated = isinstance(source, System)
    names = source.responses if isinstance(source, System) else source.names
    places = range(0, len(names), 1 + (len(names) - 1) // _MOST_NAMED)
    labels = [plain(names[place]) for place in places]
    side = min(3.2 + 0.25 * len(names), 8) + extra_room(labels)
    ax = axes_for(ax, side, side + 1.2)
    image = ax.imshow(source.correlation, cmap=colours.CORRELATIONS, vmin=-1, vmax=1)
    size = "medium" if len(names) <= 15 else "x-small"
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(places, labels, fontsize=size, usetex=False, **slant)
    ax.set_yticks(places, labels, fontsize=size, usetex=False)
    for (j, k), value in np.ndenumerate(source.correlation) if len(names) <= _MOST_NUMBERED else ():
        colour = "white" if abs(value) > 0.6 else colours.INK
        ax.text(k, j, f"{value:z.2f}", ha="center", va="center", color=colour, fontsize="small")
    ax.figure.colorbar(image, ax=ax).set_label(f"{'' if stated else 'estimated '}correlation")
    return ax


def total_indices(report: MultiReport, *, ax: Axes | None = None) -> Axes:
    """Plot the total indices of several outputs as a heat map, with a row for each output.

    The inputs are sorted by importance, and at most 24 are shown. An output whose indices are in
    doubt is left grey. Dependent inputs are shown by their Shapley effects, or else in blocks.

    Args:
        report: A report on several outputs or responses.
        ax: The axes to draw on. By default, new ones on a figure of their own.

    Returns:
        The axes.

    Examples:
        >>> import numpy as np, rfcdesign as rfc
        >>> X = np.random.default_rng(0).random((30, 2))
        >>> report = rfc.analyze_runs(X, {"mass": X[:, 0], "drag": X[:, 0] + X[:, 1] ** 2})
        >>> [tick.get_text() for tick in rfc.plots.total_indices(report).get_yticklabels()]
        ['mass', 'drag']
    """
    if not isinstance(report, MultiReport):
        raise RfcError(
            f"cannot plot a {type(report).__name__} by output: give a report on several outputs"
        )
    shapley = any(output.leading.dependent for output in report.reports.values())
    measure = "Shapley effect" if shapley else "total index"
    return heat_map(report.names, *report.total_indices(), ax, measure)


def heat_map(
    outputs: Sequence[str],
    inputs: Sequence[str],
    totals: Floats,
    ax: Axes | None = None,
    measure: str = "total index",
) -> Axes:
    """Total indices of shape (m, n). The inputs that matter most to any one output are kept."""
    known = np.nan_to_num(totals)
    kept = by_importance(known.max(axis=0))[:_MOST_INPUTS]
    kept.sort(key=lambda axis: -known[:, axis].sum())
    rows, columns = [plain(name) for name in outputs], [plain(inputs[axis]) for axis in kept]
    width = 2.6 + 0.42 * max(len(columns), 7) + extra_room(rows)
    ax = axes_for(ax, 1.5 + 0.21 * len(rows) + 0.7 * extra_room(columns), width)
    shades = matplotlib.colormaps[colours.SHARES].with_extremes(bad=colours.FAINT)
    shown = totals[:, kept]
    ax.imshow(shown.clip(0), cmap=shades, norm=PowerNorm(0.5, 0, 1), aspect="auto")
    slant: dict[str, Any] = {"rotation": 45, "ha": "left", "rotation_mode": "anchor"}
    is_crowded = max(map(len, columns)) > 4
    ax.xaxis.tick_top()
    ax.set_xticks(range(len(columns)), columns, usetex=False, **(slant if is_crowded else {}))
    ax.set_yticks(range(len(rows)), rows, usetex=False)
    ax.tick_params(length=0)
    for row, column in np.argwhere(shown >= _LEAST_NUMBERED):
        total = shown[row, column]
        ink = "white" if total > 0.35 else colours.INK
        ax.text(column, row, f"{total:.2f}", color=ink, ha="center", va="center", fontsize="small")
    title = f"{measure} (no number below {_LEAST_NUMBERED})"
    if len(kept) < len(inputs):
        title += f"; {len(kept)} of {len(inputs):,} inputs"
    ax.set_xlabel(f"{title}\n(grey: not known)" if np.isnan(shown).any() else title)
    return ax
