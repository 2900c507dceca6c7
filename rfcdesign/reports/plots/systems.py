"""Plots of several responses together: their Pareto front and their correlations."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from rfcdesign.core.errors import RfcError, unknown
from rfcdesign.core.subsets import Subset, names_in
from rfcdesign.problems.systems.system import System
from rfcdesign.reports import colours
from rfcdesign.reports.figures import axes_for, extra_room, legend, plain
from rfcdesign.sensitivity.report import MultiReport

_BACKGROUND_POINTS = 3000
_MOST_NUMBERED, _MOST_NAMED = 10, 60  # responses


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
    found, ax = system.front(), axes_for(ax, height=4.8)
    values = system.sample(_BACKGROUND_POINTS)[1]
    values = values[system.violation_of(values) == 0][:, [*map(system.responses.index, shown)]]
    points = found.values[:, [*map(every.index, shown)]]
    for own, label, size, colour in (
        (values, "feasible sample", 5, "0.8"),
        (points[~found.certified], "best found", 10, colours.ORANGE),
        (points[found.certified], "certified", 26, colours.BLUE),
    ):
        if len(own):
            ax.scatter(own[:, 0], own[:, 1], s=size, color=colour, linewidths=0, label=label)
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
