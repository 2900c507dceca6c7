"""The figures that hold instances against the simulator that they represent."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rfcdesign.core.arrays import Floats
from rfcdesign.reports import colours, plots
from rfcdesign.reports.figures import axes_for, figure_of, legend, new_figure, plain
from rfcdesign.reports.plots.rows import named_rows, whiskers
from rfcdesign.reports.representation.comparison import DEGREES, Comparison, leading
from rfcdesign.synthesis.represent.representation import Representation

_MOST_VARIABLES = 15
_MOST_DOTS = 1000
_SLICED_VARIABLES = 4
_SLICED_INSTANCES = 3


def figures(comparison: Comparison) -> Iterator[tuple[Figure, str]]:
    """Each with its caption."""
    yield figure_of(_indices(comparison)), "The estimated total indices, and instance 1's."
    yield figure_of(_prediction(comparison)), "Each run against a fit that did not see it."
    orders = [str(order + 1) for order in range(comparison.by_order.shape[1])]
    yield (
        figure_of(_bars(orders, comparison.by_order, "order of interaction")),
        "Variance by order.",
    )
    yield (
        figure_of(_bars(DEGREES, comparison.by_degree, "degree")),
        "Variance by degree. Whiskers span the instances; the rest is unexplained, or in fields.",
    )
    yield (
        figure_of(_distribution(comparison)),
        "The distribution of the output at the runs' points.",
    )
    total = comparison.instances[0].indices.total
    names = [comparison.original.names[axis] for axis in np.argsort(-total, kind="stable")]
    yield (
        _slices(comparison, names[:_SLICED_VARIABLES]),
        "Along the strongest inputs, with the others at their medians. An instance may be "
        "mirrored along any axis.",
    )
    if len(names) > 1:
        yield _maps(comparison, names[:2]), "Over the two strongest inputs, on one colour scale."


def _indices(comparison: Comparison) -> Axes:
    estimate, own = comparison.original.indices, comparison.instances[0].indices
    shown = leading([*-own.total], _MOST_VARIABLES)
    ax, rows = named_rows(None, [own.names[axis] for axis in shown]), np.arange(len(shown))
    ax.barh(rows - 0.2, estimate.total[shown], 0.38, color=colours.FAINT, label="estimate")
    whiskers(ax, rows - 0.2, estimate.total_interval[shown], color=colours.INK)
    ax.barh(rows + 0.2, own.total[shown], 0.38, color=colours.BLUE, label="instance 1")
    ax.set_xlabel("total index, with 95% interval")
    legend(ax)
    return ax


def _prediction(comparison: Comparison) -> Axes:
    draw_prediction(ax := axes_for(None, height=3.2), comparison.original)
    ax.set_ylabel("cross-validated prediction")
    return ax


def draw_prediction(ax: Axes, original: Representation) -> None:
    rows = slice(None, None, 1 + original.fit.runs // _MOST_DOTS)
    y = original.runs.y[rows]
    ax.plot(y, original.model.cross_validated[rows], ".", color=colours.BLUE, markersize=3)
    ax.axline((y[0], y[0]), slope=1, color=colours.INK, linewidth=0.8)
    ax.set_xlabel(plain(original.runs.output or "the output"), usetex=False)


def _bars(names: Sequence[str], shares: Floats, title: str) -> Axes:
    ax, places = axes_for(None, height=3.2), np.arange(len(names))
    least, middle, most = np.quantile(shares[1:], [0, 0.5, 1], axis=0)
    ax.bar(places - 0.2, shares[0], 0.38, color=colours.FAINT, label="fit")
    spread = [middle - least, most - middle]
    ax.bar(places + 0.2, middle, 0.38, yerr=spread, color=colours.BLUE, label="instances")
    ax.set_xticks(places, names)
    ax.set(xlabel=title, ylabel="share of variance")
    legend(ax)
    return ax


def _distribution(comparison: Comparison) -> Axes:
    draw_distribution(ax := axes_for(None, height=3.2), comparison.values, comparison.output)
    ax.set_ylabel("share of values below")
    legend(ax)
    return ax


def draw_distribution(ax: Axes, values: Floats, name: str) -> None:
    """Row 0 of `values` holds the runs, NaN where they failed, and the others the instances."""
    levels = np.linspace(0, 1, 201)
    runs, *instances = np.nanquantile(values, levels, axis=1).T
    lines = ax.plot(np.transpose(instances), levels, color=colours.BLUE, alpha=0.4, linewidth=0.8)
    lines[0].set_label("instances")
    ax.plot(runs, levels, color=colours.INK, linewidth=2, label="runs")
    ax.set_xlabel(plain(name), usetex=False)


def _slices(comparison: Comparison, names: Sequence[str]) -> Figure:
    original, columns = comparison.original, min(len(names), 2)
    rows = (len(names) + 1) // 2
    figure = new_figure(6.4, 0.8 + 2.2 * rows)
    for place, name in enumerate(names, 1):
        ax = figure.add_subplot(rows, columns, place, sharey=figure.axes[0] if place > 1 else None)
        for number, problem in enumerate(comparison.instances[:_SLICED_INSTANCES], 1):
            plots.slice_1d(problem, [name], points=401, ax=ax, lw=1, label=f"instance {number}")
        fit, inputs = original.model.predict, original.runs.variables
        plots.slice_1d(fit, [name], variables=inputs, points=401, ax=ax, c=colours.INK, label="fit")
        ax.set_ylabel("")
    figure.supylabel(plain(comparison.output), fontsize="medium", usetex=False)
    entries = figure.axes[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside upper right", ncols=4, frameon=False, fontsize="small")
    return figure


def _maps(comparison: Comparison, names: Sequence[str]) -> Figure:
    original = comparison.original
    shown = {"fit": original.model.predict} | {
        f"instance {k}": p for k, p in enumerate(comparison.instances[:_SLICED_INSTANCES], 1)
    }
    rows = (len(shown) + 1) // 2
    figure, meshes = new_figure(6.4, 2.6 * rows), []
    for place, (title, function) in enumerate(shown.items(), 1):
        ax = figure.add_subplot(rows, 2, place)
        plots.slice_2d(function, names, variables=original.runs.variables, points=101, ax=ax)
        ax.set_title(title, fontsize="medium")
        meshes.append(ax.collections[0])
    ends = np.array([mesh.get_clim() for mesh in meshes])
    for mesh in meshes:
        mesh.set_clim(ends.min(), ends.max())
        if mesh.colorbar:
            mesh.colorbar.set_label("")
    return figure
