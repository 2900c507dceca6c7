"""A study's pictures, from its table of runs and its summary."""

import math
from collections.abc import Iterable
from typing import Any, cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Transform, offset_copy

from rfcdesign.core.errors import RfcError
from rfcdesign.reports import colours
from rfcdesign.reports.figures import extra_room, new_figure, plain
from rfcdesign.studies.results.outcomes import Scale, best_so_far, finest_scale, quartiles
from rfcdesign.studies.results.reference import SUFFIX
from rfcdesign.studies.results.run_table import LABELS, distance_text, problem_title
from rfcdesign.studies.results.sweeps import Series, series_in

_MOST_PANELS = 30
_CURVE_POINTS = 200
_MARKERS = "osDXvP*"


def ecdf(runs: pd.DataFrame) -> Figure:
    """A run that missed a target stays in the denominator, so a curve need not reach 1."""
    panels = list(runs.groupby("dimension"))
    figure, axes = _panels(len(panels))
    styles = _styles(runs["optimiser"])
    for ax, (dimension, panel) in zip(axes, panels, strict=False):
        for name, rows in panel.groupby("optimiser", sort=False):
            hits = np.sort(rows["first_hit"].dropna().to_numpy(float))
            shares = np.arange(len(hits) + 1) / len(rows)
            x, y = [1, *hits, rows["budget"].max()], [*shares, shares[-1]]
            ax.step(x, y, where="post", markevery=[-1], **styles[name])
        ax.set(
            xscale="log",
            ylim=(0, 1.02),
            title=_star_if_uncertified(f"dimension {dimension}", panel),
        )
    figure.supxlabel("evaluations", fontsize="medium")
    figure.supylabel("share of (run, target) pairs reached", fontsize="medium")
    ladder = runs["target"].unique()
    span = f"{ladder.max():g} to {ladder.min():g}" if len(ladder) > 1 else f"{ladder[0]:g}"
    heading = f"Targets: {distance_text(span, runs['unit'].iloc[0])}"
    _finish(figure, styles, heading + _meaning_of_star(runs), len(panels))
    return figure


def ranking(table: pd.DataFrame) -> Figure:
    """Mean ranks with their intervals, the best at the top."""
    names = [plain(name) for name in table["optimiser"]]
    figure = new_figure(5.6 + extra_room(names), 0.9 + 0.3 * len(names))
    ax, places = figure.add_subplot(), range(len(names))
    ax.hlines(places, table["mean_rank_low"], table["mean_rank_high"], colours.INK, linewidth=1)
    ax.plot(table["mean_rank"], places, "o", color=colours.INK)
    ax.set_yticks(places, names)
    ax.set(xlabel="mean rank (1 is best)", xlim=(0.9, len(names) + 0.1))
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.grid(axis="x", color=colours.FAINT, linewidth=0.5)
    return figure


def scaling(summary: pd.DataFrame) -> Figure:
    """From the summary's rows for one target. An open triangle at the top marks no success."""
    panels = _required_series(summary)
    figure, axes = _panels(len(panels))
    styles = _styles(summary["optimiser"])
    for ax, series in zip(axes, panels, strict=False):
        title, along, panel = series
        places = _places(ax, series.places)
        groups = panel.groupby("optimiser", sort=False)
        for number, (name, rows) in enumerate(groups):
            points = rows.assign(x=rows[along].map(places)).sort_values("x")
            x, ert, low, high = points[["x", "ert", "ert_low", "ert_high"]].to_numpy(float).T
            solved, colour = np.isfinite(ert), styles[name]["color"]
            arms = np.abs(np.array([low[solved], np.minimum(high, 1e18)[solved]]) - ert[solved])
            drawn = [
                *ax.plot(x, np.where(solved, ert, np.nan), **styles[name]),
                *ax.errorbar(x[solved], ert[solved], arms, fmt="none", ecolor=colour, lw=0.8)[2],
            ]
            for artist in drawn:
                artist.set_transform(_aside(ax, ax.transData, number, len(groups)))
            top = _aside(ax, ax.get_xaxis_transform(), number, len(groups))
            ax.plot(x[~solved], [0.96] * sum(~solved), "^", c=colour, mfc="none", transform=top)
        ax.set(yscale="log", xlabel=plain(series.parameter))
        ax.set_title(_star_if_uncertified(plain(title), panel))
        limits = panel.loc[np.isfinite(panel["ert"]), ["ert_low", "ert_high"]].to_numpy(float)
        shown = limits[np.isfinite(limits)] if limits.size else panel["ert_low"]
        ax.set_ylim(shown.min() / 2, min(shown.max(), 1e18) * 3)
        ax.update_datalim([(place, 1) for place in places.values()], updatey=False)
        ax.margins(x=0.1)
    figure.supylabel("expected running time (evaluations)", fontsize="medium")
    target, unit = summary[["target", "unit"]].iloc[0]
    heading = "Target: " + distance_text(f"{target:g}", unit)
    if not np.isfinite(summary["ert"]).all():
        heading += "\n△ no run succeeded"
    heading += _meaning_of_star(pd.concat([series.rows for series in panels]))
    _finish(figure, styles, heading, len(panels))
    return figure


def convergence(outcomes: pd.DataFrame) -> Figure:
    """The median of the runs' best values so far, in a band between the quartiles."""
    panels = list(outcomes.groupby(LABELS[:-1], sort=False, dropna=False))
    figure, axes = _panels(len(panels))
    styles = _styles(outcomes["optimiser"])
    for ax, (labels, panel) in zip(axes, panels, strict=False):
        scale = finest_scale(panel)
        evaluations = np.unique(np.geomspace(1, panel["budget"].max(), _CURVE_POINTS).round())
        for name, rows in panel.groupby("optimiser", sort=False):
            low, median, high = quartiles(scale.of(best_so_far(rows, evaluations), rows))
            ax.step(evaluations, median, where="post", markevery=[-1], **styles[name])
            band = {"color": styles[name]["color"], "alpha": 0.15, "linewidth": 0}
            ax.fill_between(evaluations, low, high, step="post", **band)
        ax.set(xscale="log", xlim=(1, 1.3 * evaluations[-1]))
        ax.set_title(plain(problem_title(*labels)), fontsize="small")
        _label_values(ax, scale)
    figure.supxlabel("evaluations", fontsize="medium")
    _finish(figure, styles, "The best value so far: median and quartiles", len(panels))
    return figure


def final_values(outcomes: pd.DataFrame) -> Figure:
    """The median of the runs' best values along each series, with bars between the quartiles."""
    panels = _required_series(outcomes)
    figure, axes = _panels(len(panels))
    styles = _styles(outcomes["optimiser"])
    for ax, series in zip(axes, panels, strict=False):
        places, scale = _places(ax, series.places), finest_scale(series.rows)
        groups = series.rows.groupby("optimiser", sort=False)
        for number, (name, rows) in enumerate(groups):
            values = scale.of(rows["best"].to_numpy(float), rows)
            positions = rows[series.along].map(places).to_numpy(float)
            x = np.unique(positions)
            low, median, high = np.transpose([quartiles(values[positions == at]) for at in x])
            drawn = [
                *ax.plot(x, median, **styles[name]),
                ax.vlines(x, low, high, styles[name]["color"], linewidth=0.8),
            ]
            for artist in drawn:
                artist.set_transform(_aside(ax, ax.transData, number, len(groups)))
        ax.set(xlabel=plain(series.parameter), title=plain(series.title))
        _label_values(ax, scale)
        ax.margins(x=0.1)
    _finish(figure, styles, "The best value at the end: median and quartiles", len(panels))
    return figure


def _label_values(ax: Axes, scale: Scale) -> None:
    ax.set(ylabel=scale.label, yscale="log" if scale.origin == "optimum" else "linear")


def _required_series(table: pd.DataFrame) -> list[Series]:
    if not (series := series_in(table)):
        raise RfcError("no problem comes in several sizes: sweep a parameter or the dimension")
    return series


def _aside(ax: Axes, transform: Transform, number: int, count: int) -> Transform:
    """Each of `count` optimisers is moved aside, so that no interval hides another."""
    shift = 3 * (number - (count - 1) / 2)
    return offset_copy(transform, cast(Figure, ax.figure), shift, units="points")


def _places(ax: Axes, values: list[Any]) -> dict[Any, float]:
    """Where each value lies on the axis, which gets its ticks."""
    if any(isinstance(value, str) for value in values):
        ax.set_xticks(range(len(values)), [plain(str(value)) for value in values])
        return {value: place for place, value in enumerate(values)}
    if min(values) > 0 and max(values) >= 20 * min(values):
        ax.set_xscale("log")
        ax.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
    if len(values) <= 10:
        ax.set_xticks(values, [f"{value:g}" for value in values])
    return {value: value for value in values}


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    count = min(count, _MOST_PANELS)
    columns = min(count, max(3, math.ceil(math.sqrt(count))))
    rows = math.ceil(count / columns)
    figure = new_figure(max(3.2 * columns, 5.6) + 2.2, 2.6 * rows + 1.2)
    axes = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    for ax in axes:
        ax.grid(color=colours.FAINT, linewidth=0.5)
    return figure, axes


def _styles(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """An optimiser's reference is drawn as it is, but dashed."""
    shown = list(dict.fromkeys(names))
    stems = list(dict.fromkeys(name.removesuffix(SUFFIX) for name in shown))
    styles = {}
    for name in shown:
        number = stems.index(name.removesuffix(SUFFIX))
        styles[name] = {
            "color": colours.LONG_SERIES[number % len(colours.LONG_SERIES)],
            "marker": _MARKERS[number % len(_MARKERS)],
            "markersize": 4,
            "linestyle": "--" if name.endswith(SUFFIX) else "-",
            "linewidth": 1 if name.endswith(SUFFIX) else 1.6,
        }
    return styles


def _star_if_uncertified(title: str, table: pd.DataFrame) -> str:
    return title if table["certified"].all() else f"{title} *"


def _meaning_of_star(table: pd.DataFrame) -> str:
    return "" if table["certified"].all() else "\n* some optima are not certified"


def _finish(figure: Figure, styles: dict[str, dict[str, Any]], title: str, panels: int) -> None:
    title += f"\nthe first {_MOST_PANELS} of {panels} panels" if panels > _MOST_PANELS else ""
    figure.suptitle(title, fontsize="medium")
    lines = [Line2D([], [], **style) for style in styles.values()]
    names = [plain(name) for name in styles]
    figure.legend(lines, names, loc="outside right center", frameon=False, fontsize="small")
