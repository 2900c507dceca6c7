"""The figures that hold instances against the simulator that they represent."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rfcdesign.reports import colours
from rfcdesign.reports.document import Picture
from rfcdesign.reports.figures import new_figure, plain
from rfcdesign.standins.comparison import Comparison

_MOST_DOTS = 1000
_PANELS = 12


def pictures(comparison: Comparison) -> Iterator[Picture]:
    """Objectives and constraints come first."""
    like = comparison.like
    roles = [(name not in like.objectives, name not in like.limits) for name in like.responses]
    shown = sorted(range(len(roles)), key=roles.__getitem__)[:_PANELS]
    some = f" These are {len(shown)} of {len(roles)} outputs." if len(shown) < len(roles) else ""
    yield Picture(
        partial(_distributions, comparison, shown),
        f"The runs (black) and the instances (blue), with limits dotted.{some}",
    )
    yield Picture(
        partial(_predictions, comparison, shown),
        f"Each run against a fit that did not see it.{some}",
    )
    if len(roles) > 1:
        yield Picture(
            partial(_trade_off, comparison),
            "Two outputs at the points of the runs. Feasible points are blue.",
        )


def _distributions(comparison: Comparison, places: list[int]) -> Figure:
    like, levels = comparison.like, np.linspace(0, 1, 201)
    figure = _panels(len(places))
    for place, ax in zip(places, figure.axes, strict=True):
        name = like.responses[place]
        runs, *instances = np.nanquantile(comparison.values[:, :, place], levels, axis=1).T
        ax.plot(np.transpose(instances), levels, color=colours.BLUE, alpha=0.4, linewidth=0.8)
        ax.plot(runs, levels, color=colours.INK, linewidth=2)
        for end in filter(math.isfinite, like.limits.get(name, ())):
            ax.axvline(end, color=colours.SERIES[1], linestyle=":")
        ax.set_xlabel(plain(name), usetex=False)
    figure.supylabel("share of values below", fontsize="medium")
    return figure


def _predictions(comparison: Comparison, places: list[int]) -> Figure:
    figure = _panels(len(places))
    for place, ax in zip(places, figure.axes, strict=True):
        name = comparison.like.responses[place]
        emulator = comparison.like.outputs[name].emulator
        rows = slice(None, None, 1 + len(emulator.y) // _MOST_DOTS)
        y = emulator.y[rows]
        ax.plot(y, y - emulator.residuals[rows], ".", color=colours.BLUE, markersize=3)
        ax.axline((y[0], y[0]), slope=1, color=colours.INK, linewidth=0.8)
        ax.set_xlabel(plain(name), usetex=False)
    figure.supylabel("cross-validated prediction", fontsize="medium")
    return figure


def _trade_off(comparison: Comparison) -> Figure:
    """The first objective against the constraint or objective that opposes it most."""
    like = comparison.like
    first = like.responses.index((*like.objectives, *like.responses)[0])
    opposed = [
        (like.responses[place] not in like.limits, correlation, place)
        for place, correlation in enumerate(like.correlation[first])
        if place != first
    ]
    other, shown = min(opposed)[2], comparison.values[:3]
    figure = new_figure(6.4, 2.6)
    axes = figure.subplots(1, len(shown), sharex=True, sharey=True)
    for number, (ax, y) in enumerate(zip(axes, shown, strict=True)):
        tones = np.where(like.violation(y) == 0, colours.BLUE, colours.FAINT)
        ax.scatter(y[:, first], y[:, other], 5, tones, linewidths=0)
        ax.set_title(f"instance {number}" if number else "runs", fontsize="medium")
    figure.supxlabel(plain(like.responses[first]), fontsize="medium", usetex=False)
    figure.supylabel(plain(like.responses[other]), fontsize="medium", usetex=False)
    return figure


def _panels(count: int) -> Figure:
    columns = min(count, 3)
    rows = math.ceil(count / columns)
    figure = new_figure(6.4, 0.4 + 1.8 * rows)
    for place in range(count):
        ax: Axes = figure.add_subplot(rows, columns, place + 1)
        ax.locator_params(nbins=4)
        ax.tick_params(labelsize="small")
    return figure
