"""A study's pictures, from its table of runs and its summary."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy

from rfcdesign.core.errors import RfcError
from rfcdesign.reports import colours
from rfcdesign.reports.figures import extra_room, new_figure, plain
from rfcdesign.studies.results.reference import SUFFIX

_MOST_PANELS = 30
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
    _finish(figure, styles, f"Targets: {span}{_unit(runs)} above the optimum", runs, len(panels))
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


def has_scaling(table: pd.DataFrame) -> bool:
    return bool(_series(table))


def scaling(summary: pd.DataFrame) -> Figure:
    """From the summary's rows for one target. An open triangle at the top marks no success."""
    panels = _series(summary)
    if not panels:
        raise RfcError("no problem comes in several sizes: sweep a parameter or the dimension")
    figure, axes = _panels(len(panels))
    styles = _styles(summary["optimiser"])
    for ax, (title, along, panel) in zip(axes, panels, strict=False):
        places = _places(ax, list(dict.fromkeys(panel[along])))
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
            # Each is moved aside, so that no interval hides another.
            shift = 3 * (number - (len(groups) - 1) / 2)
            for artist in drawn:
                artist.set_transform(offset_copy(ax.transData, figure, shift, units="points"))
            top = offset_copy(ax.get_xaxis_transform(), figure, shift, units="points")
            ax.plot(x[~solved], [0.96] * sum(~solved), "^", c=colour, mfc="none", transform=top)
        label = panel["parameter"].iloc[0] if along == "value" else along
        ax.set(yscale="log", xlabel=plain(label), title=_star_if_uncertified(plain(title), panel))
        limits = panel.loc[np.isfinite(panel["ert"]), ["ert_low", "ert_high"]].to_numpy(float)
        shown = limits[np.isfinite(limits)] if limits.size else panel["ert_low"]
        ax.set_ylim(shown.min() / 2, min(shown.max(), 1e18) * 3)
        ax.update_datalim([(place, 1) for place in places.values()], updatey=False)
        ax.margins(x=0.1)
    figure.supylabel("expected running time (evaluations)", fontsize="medium")
    heading = f"Target: {summary['target'].iloc[0]:g}{_unit(summary)} above the optimum"
    if not np.isfinite(summary["ert"]).all():
        heading += "\n△ no run succeeded"
    _finish(figure, styles, heading, pd.concat([rows for *_, rows in panels]), len(panels))
    return figure


def _series(table: pd.DataFrame) -> list[tuple[str, str, pd.DataFrame]]:
    """Each panel's title, the column that it runs along, and its rows."""
    panels = []
    for (name, parameter), rows in table.groupby(["problem", "parameter"], sort=False):
        if rows["value"].nunique() < 2:
            if rows["dimension"].nunique() > 1:
                panels.append((name, "dimension", rows))
        elif rows.groupby("value", sort=False)["dimension"].nunique().max() == 1:
            panels.append((name, "value", rows))
        elif parameter:
            panels += [(f"{name}, n = {n}", "value", part) for n, part in rows.groupby("dimension")]
    return panels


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


def _unit(table: pd.DataFrame) -> str:
    return " sd" if table["unit"].iloc[0] == "sd" else ""


def _star_if_uncertified(title: str, table: pd.DataFrame) -> str:
    return title if table["certified"].all() else f"{title} *"


def _finish(
    figure: Figure, styles: dict[str, dict[str, Any]], title: str, table: pd.DataFrame, panels: int
) -> None:
    title += "" if table["certified"].all() else "\n* some optima are not certified"
    title += f"\nthe first {_MOST_PANELS} of {panels} panels" if panels > _MOST_PANELS else ""
    figure.suptitle(title, fontsize="medium")
    lines = [Line2D([], [], **style) for style in styles.values()]
    names = [plain(name) for name in styles]
    figure.legend(lines, names, loc="outside right center", frameon=False, fontsize="small")
