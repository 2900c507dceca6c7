"""What the plots with one named row per subset or variable have in common."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from rfcdesign.reports.figures import axes_for, extra_room, wrapped

MOST_ROWS = 40

_LABEL_WIDTH = 50


def named_rows(ax: Axes | None, names: Sequence[str]) -> Axes:
    """Axes with row i at height i, from the top down."""
    labels = [wrapped(name, _LABEL_WIDTH) for name in names]
    lines = max(label.count("\n") + 1 for label in labels)
    ax = axes_for(ax, max(2.2, 1.3 + 0.2 * lines * len(names)), 6.4 + extra_room(labels))
    size = "medium" if len(names) <= 15 else "small"
    ax.set_yticks(range(len(names)), labels, fontsize=size, usetex=False)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.set_axisbelow(True)
    ax.grid(axis="x", color="0.92")
    return ax


def whiskers(ax: Axes, rows: ArrayLike, ends: ArrayLike, **style: Any) -> None:
    """Intervals of shape (N, 2), drawn from end to end, wherever their estimates lie."""
    low, high = np.asarray(ends, dtype=float).T
    half = (high - low) / 2
    ax.errorbar(low + half, rows, xerr=half, fmt="none", elinewidth=1, capsize=2, **style)
