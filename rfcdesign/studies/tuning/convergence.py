"""The picture of how the winner and its rivals converge."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.reports import colours
from rfcdesign.studies.tuning.rounds import Round

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_POINTS = 400  # along the axis of evaluations


def convergence(
    rounds: Sequence[Round], names: Sequence[str], budget: int, measure: str
) -> "Figure":
    """Medians and quartiles over the rounds. A curve starts once its runs have a feasible point."""
    from rfcdesign.reports.figures import new_figure, plain, wrapped

    figure = new_figure(7.2, 4.4)
    ax = figure.add_subplot()
    evaluations = np.unique(np.linspace(1, budget, _POINTS).round().astype(int))
    gaps = np.array([_gaps(played, names, evaluations) for played in rounds])
    quartiles = np.quantile(gaps, [0.25, 0.5, 0.75], axis=0, method="nearest")
    low, median, high = np.where(np.isfinite(quartiles), quartiles, math.nan)
    for place, (name, colour) in enumerate(zip(names, colours.SERIES, strict=False)):
        width, layer = (2.4, 3) if place == 0 else (1.3, 2)
        label = wrapped(name, 45)
        ax.plot(evaluations, median[place], color=colour, label=label, lw=width, zorder=layer)
        ax.fill_between(evaluations, low[place], high[place], color=colour, alpha=0.12, lw=0)
    ax.set_yscale("symlog", linthresh=min(played.tolerance / played.unit for played in rounds))
    ax.set(xlabel="evaluations", ylabel=f"{plain(measure)}:\ndistance from the round's best")
    ax.set_xlim(0, budget)
    ax.set_ylim(bottom=0)
    ax.grid(color=colours.FAINT, linewidth=0.5)
    figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize="small")
    return figure


def _gaps(played: Round, names: Sequence[str], evaluations: Ints) -> Floats:
    """For each name, how far its value after so many evaluations lay above the best at the end."""
    least = min(map(played.best, names))
    curves = []
    for name in names:
        trace = played.runs[name].improvements
        steps = np.searchsorted(trace.evaluations, evaluations, side="right")
        curves.append(np.array([math.inf, *trace.values])[steps])
    floor = least if least < math.inf else 0.0
    return np.asarray((np.array(curves) - floor) / played.unit)
