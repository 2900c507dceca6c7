"""The interaction matrix."""

import math

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, PowerNorm
from matplotlib.patches import Patch

from rfcdesign.core.arrays import Floats
from rfcdesign.core.indices import Indices
from rfcdesign.core.spreads import Spread
from rfcdesign.reports import colours, text
from rfcdesign.reports.figures import axes_for, extra_room, plain
from rfcdesign.reports.plots.shares import Source, caveat, shares_of

_MOST_CELLS = 100  # along a side
_MOST_NAMES = 30
_MOST_NUMBERS = 7


def joint_shares(indices: Indices, size: int) -> Floats:
    """For two blocks of `size` variables, the share of the subsets that meet both.

    The diagonal holds the share of the subsets with two variables in the block; for blocks of
    one, the first-order index. NaN where no such subset was resolved.
    """
    n = len(indices.names)
    starts = np.arange(0, n, size)
    joint, resolved = np.zeros((2, len(starts), len(starts)))
    for axes, share in indices.shares.items():
        blocks, members = np.unique(np.array(axes) // size, return_counts=True)
        joins = 1.0 - np.diag(members < 2)
        joint[np.ix_(blocks, blocks)] += share * joins
        resolved[np.ix_(blocks, blocks)] += joins
    for spread in indices.spreads:
        # A spread's subsets hold each of its variables independently, with these chances.
        chance = np.zeros(len(starts) * size)
        chance[list(spread.axes)] = spread.inside / (spread.inside + spread.outside)
        none, one = np.ones(len(starts)), np.zeros(len(starts))
        for p in chance.reshape(-1, size).T:
            none, one = none * (1 - p), one * (1 - p) + none * p
        both = np.outer(1 - none, 1 - none)
        np.fill_diagonal(both, 1 - none - one)
        joint += spread.scale * np.prod(spread.inside + spread.outside) * both
    if not indices.complete:
        active = np.add.reduceat(indices.total != 0, starts) > 0
        joint[(resolved == 0) & np.outer(active, active)] = np.nan
    if size == 1:
        np.fill_diagonal(joint, indices.first)
    return joint


def _interacting(indices: Indices) -> list[int]:
    """The variables to draw: of many, only those in an interaction, if these can all be named."""
    n = len(indices.names)
    subsets = [axes for axes, share in indices.shares.items() if len(axes) > 1 and share]
    members = sorted(set().union(*subsets, *(spread.axes for spread in indices.spreads)))
    return members if 0 < len(members) <= _MOST_NAMES < n else list(range(n))


def _among(indices: Indices, kept: list[int]) -> Indices:
    """The shares of the subsets of these variables."""
    places = {axis: place for place, axis in enumerate(kept)}

    def moved(axes: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(places[axis] for axis in axes)

    return Indices(
        [indices.names[axis] for axis in kept],
        {moved(u): share for u, share in indices.shares.items() if places.keys() >= set(u)},
        spreads=[Spread(moved(s.axes), s.scale, s.inside, s.outside) for s in indices.spreads],
        complete=indices.complete,
        total=indices.total[kept],
    )


def interactions(source: Source, *, ax: Axes | None = None) -> Axes:
    """Plot, for each two variables, the share of all subsets that hold both.

    The diagonal has the first-order indices. Of many variables, the few that interact are shown
    alone; otherwise over 100 are pooled in blocks.

    Args:
        source: A `Report` (its estimates), a `Problem`, a `Target` or `Indices`.
        ax: The axes to draw on. By default, new ones on a figure of their own.

    Returns:
        The axes.

    Examples:
        >>> import rfcdesign as rfc
        >>> target = rfc.Target({"a": 0.5, "b": 0.3, "a,b": 0.2})
        >>> rfc.plots.interactions(target).images[0].get_array().round(2).tolist()
        [[0.5, 0.2], [0.2, 0.3]]
    """
    whole = shares_of(source)
    shown = _among(whole, _interacting(whole))
    n = len(shown.names)
    size = math.ceil(n / _MOST_CELLS)
    joint = joint_shares(shown, size)
    ticks = np.unique(np.linspace(0, n - 1, n if n <= _MOST_NAMES else 11).round().astype(int))
    names = [plain(shown.names[tick]) for tick in ticks]
    height, room = 4.4 if n <= _MOST_NUMBERS else 5.6, extra_room(names)
    ax, end = axes_for(ax, height + room, 6.6 + room), len(joint) * size - 0.5
    top = float(np.nan_to_num(joint).max())
    # The least exact share must stand out from none; an estimate's noise must not.
    shades = matplotlib.colormaps[colours.SHARES](np.linspace(0.25 * whole.exact, 1, 1024))
    shades[0] = 1
    image = ax.imshow(
        np.maximum(joint, 0),
        cmap=ListedColormap(shades).with_extremes(bad=colours.FAINT),
        norm=PowerNorm(0.5, 0, top if top > 1e-14 else 1),
        extent=(-0.5, end, end, -0.5),
        origin="upper",
        interpolation="none",
    )
    ax.set(xlim=(-0.5, n - 0.5), ylim=(n - 0.5, -0.5))
    font = "medium" if len(ticks) <= 15 else "x-small"
    upright = sum(map(len, names)) <= 30
    ax.set_xticks(ticks, names, fontsize=font, rotation=0 if upright else 90, usetex=False)
    ax.set_yticks(ticks, names, fontsize=font, usetex=False)
    for (row, column), value in np.ndenumerate(joint if n <= _MOST_NUMBERS else []):
        if round(value, text.DECIMALS) > 0:
            ink = "white" if value > 0.4 * top else colours.INK
            number = text.share(value)
            ax.text(column, row, number, color=ink, ha="center", va="center", fontsize="small")
    if not joint.any():
        ax.text(0.5, 0.5, "no interactions", transform=ax.transAxes, ha="center", va="center")
    meaning = "diagonal: first-order index"
    if size > 1:
        meaning = f"blocks of {size} variables; main effects left out"
    if n < len(whole.names):
        meaning += f"\n(no interaction is listed for the other {len(whole.names) - n:,} variables)"
    ax.set_xlabel(meaning + caveat(source))
    title = f"share of the {'' if shown.complete else 'estimated '}subsets that hold both"
    ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.04, 1)), label=title)
    if np.isnan(joint).any():
        key = Patch(color=colours.FAINT, label="not estimated")
        ax.legend(
            handles=[key], loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderaxespad=0
        )
    return ax
