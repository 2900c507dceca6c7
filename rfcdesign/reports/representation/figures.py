"""The pictures that hold instances against the runs. `place` is an output's column."""

import math

import numpy as np
from matplotlib.figure import Figure

from rfcdesign.reports import colours
from rfcdesign.reports.document import Picture
from rfcdesign.reports.figures import figure_of, legend, new_figure, wrapped
from rfcdesign.reports.importance import by_importance
from rfcdesign.reports.plots.rows import named_rows, whiskers
from rfcdesign.reports.plots.systems import heat_map
from rfcdesign.standins.comparison import Comparison

_MOST_INPUTS = 15
_MOST_DOTS = 1000
_LABEL_WIDTH = 30


def total_indices(comparison: Comparison) -> Picture:
    def draw() -> Figure:
        like = comparison.like
        return figure_of(heat_map(like.responses, like.names, comparison.indices[0, :, 1]))

    return Picture(draw, "How much each output depends on each input, by the runs.")


def indices(comparison: Comparison) -> Picture:
    """The total indices of a lone output."""

    def draw() -> Figure:
        like = comparison.like
        estimated = like.indices
        of_instances = comparison.indices[1:, 0, 1]
        shown = by_importance(of_instances.mean(axis=0))[:_MOST_INPUTS]
        ax = named_rows(None, [like.names[axis] for axis in shown])
        rows = np.arange(len(shown))
        ax.barh(rows, estimated.total[shown], 0.75, color=colours.FAINT, label="from the runs")
        whiskers(ax, rows - 0.15, estimated.total_interval[shown], color=colours.INK)
        dots = ax.plot(of_instances[:, shown].T, rows + 0.15, ".", color=colours.BLUE, alpha=0.5)
        dots[0].set_label("instances")
        ax.set_xlabel("total index, with 95% interval")
        legend(ax)
        return figure_of(ax)

    return Picture(draw, "The instances' indices vary as far as the runs leave them open.")


def values(comparison: Comparison, place: int) -> Picture:
    def draw() -> Figure:
        like = comparison.like
        name = like.responses[place]
        figure = new_figure(6.4, 2.8)
        distribution, prediction = figure.subplots(1, 2)

        levels = np.linspace(0, 1, 201)
        of_runs, *of_instances = np.nanquantile(comparison.values[:, :, place], levels, axis=1).T
        distribution.plot(np.transpose(of_instances), levels, color=colours.BLUE, alpha=0.4, lw=0.8)
        distribution.plot(of_runs, levels, color=colours.INK, linewidth=1.5)
        for limit in filter(math.isfinite, like.limits.get(name, ())):
            distribution.axvline(limit, color=colours.ORANGE, linestyle=":")
        distribution.set_ylabel("share of values below")

        emulator = like.outputs[name].emulator
        rows = slice(None, None, 1 + len(emulator.y) // _MOST_DOTS)
        y = emulator.y[rows]
        prediction.plot(y, y - emulator.residuals[rows], ".", color=colours.BLUE, markersize=3)
        prediction.axline((y[0], y[0]), slope=1, color=colours.INK, linewidth=0.8)
        prediction.set_ylabel("predicted")

        for ax in (distribution, prediction):
            ax.set_xlabel(wrapped(name, _LABEL_WIDTH), usetex=False)
            ax.locator_params(nbins=4)
        return figure

    return Picture(
        draw,
        "Left: the runs (black) and the instances (blue), with any limit dotted. "
        "Right: each run, predicted by a fit that did not see it.",
    )


def trade_off(comparison: Comparison) -> Picture:
    """The first objective against the constraint, or else the output, that opposes it most."""

    def draw() -> Figure:
        like = comparison.like
        names = like.responses
        first = names.index((*like.objectives, *names)[0])
        other = min(
            (place for place in range(len(names)) if place != first),
            key=lambda place: (names[place] not in like.limits, like.correlation[first, place]),
        )
        shown = comparison.values[:3]
        figure = new_figure(6.4, 2.6)
        axes = figure.subplots(1, len(shown), sharex=True, sharey=True)
        for number, (ax, y) in enumerate(zip(axes, shown, strict=True)):
            tones = np.where(like.violation(y) == 0, colours.BLUE, "0.75")
            ax.scatter(y[:, first], y[:, other], 5, tones, linewidths=0)
            ax.set_title(f"instance {number}" if number else "runs", fontsize="medium")
            ax.locator_params(nbins=4)
        figure.supxlabel(wrapped(names[first], 2 * _LABEL_WIDTH), fontsize="medium", usetex=False)
        figure.supylabel(wrapped(names[other], _LABEL_WIDTH), fontsize="medium", usetex=False)
        return figure

    return Picture(draw, "Two outputs at the points of the runs. Feasible points are blue.")
