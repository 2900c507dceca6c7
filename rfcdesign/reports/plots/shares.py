"""Plots of how the variance is shared: by variable, by subset and by order."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rfcdesign.core.errors import RfcError
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import label
from rfcdesign.problems.problem import Problem
from rfcdesign.reports import colours, text
from rfcdesign.reports.figures import axes_for, legend, plain
from rfcdesign.reports.plots.rows import MOST_ROWS, named_rows, whiskers
from rfcdesign.sensitivity.report import Report
from rfcdesign.targets.target import Target

Source = Report | Problem | Target | Indices

_MOST_BARS = 20
_VISIBLE_SHARE = 1e-4


def indices_of(source: Source) -> Indices:
    """The indices to plot: of a report, its estimates."""
    found = source if isinstance(source, Indices) else getattr(source, "indices", None)
    if not isinstance(found, Indices):
        raise RfcError(
            f"cannot plot the indices of a {type(source).__name__}: "
            "give a Report, a Problem, a Target or Indices; of several responses pick one by [name]"
        )
    if np.isnan(found.total).any():
        raise RfcError("there are no indices to plot, because no fit was usable: add runs")
    return found


def caveat(source: Source) -> str:
    """A last line for the label of a plot that should not be taken at face value."""
    doubt = text.doubt(source) if isinstance(source, Report) else ""
    return doubt and f"\n{doubt}: do not trust these indices"


def indices(source: Source, *, ax: Axes | None = None) -> Axes:
    """Plot the first-order and total index of each variable, with any intervals.

    Over 40 variables are drawn against their rank.

    Args:
        source: A `Report` (its estimates), a `Problem`, a `Target` or `Indices`.
        ax: The axes to draw on. By default, new ones on a figure of their own.

    Returns:
        The axes.

    Examples:
        >>> import rfcdesign as rfc
        >>> target = rfc.Target({"a": 0.5, "b": 0.3, "a,b": 0.2})
        >>> ax = rfc.plots.indices(target)
        >>> ax.figure.savefig("indices.png")
        >>> [tick.get_text() for tick in ax.get_yticklabels()]
        ['a', 'b']
    """
    found = indices_of(source)
    series = (
        ("first-order", found.first, found.first_interval, colours.BLUE),
        ("total", found.total, found.total_interval, colours.ORANGE),
    )
    title = "Sobol index" + ("" if found.exact else ", with 95% interval") + caveat(source)
    rows = np.arange(len(found.names))
    if len(rows) <= MOST_ROWS:
        ax = named_rows(ax, found.names)
        for offset, (name, values, ends, colour) in zip((-0.2, 0.2), series, strict=True):
            ax.barh(rows + offset, values, 0.38, color=colour, label=name)
            if not found.exact:
                whiskers(ax, rows + offset, ends, color=colours.INK)
        ax.set_xlabel(title)
    else:
        ax, ranked = axes_for(ax), np.argsort(-found.total, kind="stable")
        for (name, values, ends, colour), marker in zip(series, ".+", strict=True):
            # On a logarithmic axis, noise below 0 would take half the picture.
            heights, (low, high) = values[ranked].clip(0), ends[ranked].clip(0).T
            ax.plot(rows + 1, heights, marker, color=colour, markersize=4, label=name)
            if not found.exact:
                ax.vlines(rows + 1, low, high, colour, linewidth=0.8, alpha=0.4)
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
        typical = np.quantile(found.total[found.total > 1e-14], 0.1)
        if found.total.max() > 20 * typical:
            ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(typical)))
            ax.yaxis.set_major_formatter("{x:g}")
        ax.update_datalim([(1, 0)])
        ax.autoscale_view()
        leaders = ", ".join(plain(found.names[axis]) for axis in ranked[:3])
        ranks = f"rank by total index, of {len(rows):,} variables\n(from the left: {leaders})"
        ax.set_xlabel(ranks, usetex=False)
        cut = min(found.first_interval.min(), found.total_interval.min()) < -1e-14
        ax.set_ylabel(title + "\n(cut off at 0)" * bool(cut))
    legend(ax)
    return ax


def subsets(source: Source, *, ax: Axes | None = None) -> Axes:
    """Plot the 20 subsets with the largest shares of the variance.

    Args:
        source: A `Report` (its estimates), a `Problem`, a `Target` or `Indices`.
        ax: The axes to draw on. By default, new ones on a figure of their own.

    Returns:
        The axes.

    Examples:
        >>> import rfcdesign as rfc
        >>> target = rfc.Target({"a": 0.5, "b": 0.3, "a,b": 0.2})
        >>> ax = rfc.plots.subsets(target)
        >>> [tick.get_text() for tick in ax.get_yticklabels()]
        ['a', 'b', 'a,b']
    """
    found = indices_of(source)
    ranked = sorted(found.items(), key=lambda item: -round(item[1], 12))
    shown = ranked[:_MOST_BARS]
    shown = [item for item in shown if abs(item[1]) > 1e-14] or shown
    if not shown:
        raise RfcError("the variance is spread over too many subsets to list: plot orders instead")
    ax = named_rows(ax, [label(names) for names, _ in shown])
    shares, rows = np.array([share for _, share in shown]), np.arange(len(shown))
    alone = np.array([len(names) == 1 for names, _ in shown])
    for name, chosen, colour in (
        ("main effect", alone, colours.BLUE),
        ("interaction", ~alone, colours.GREEN),
    ):
        if chosen.any():
            ax.barh(rows[chosen], shares[chosen], 0.7, color=colour, label=name)
    title = "share of variance"
    if not found.exact:
        whiskers(ax, rows, [found.interval(names) for names, _ in shown], color=colours.INK)
        title += ", with 95% interval"
    if abs(rest := 1 - shares.sum()) > _VISIBLE_SHARE:
        title += f"\n(all other subsets: {text.share(rest)})"
    ax.set_xlabel(title + caveat(source))
    legend(ax)
    return ax


def orders(source: Source, *, ax: Axes | None = None) -> Axes:
    """Plot the share of each order of interaction, beside the target's if there is one.

    Args:
        source: A `Report` (its estimates), a `Problem`, a `Target` or `Indices`.
        ax: The axes to draw on. By default, new ones on a figure of their own.

    Returns:
        The axes.

    Examples:
        >>> import rfcdesign as rfc
        >>> target = rfc.Target({"a": 0.5, "b": 0.3, "a,b": 0.2})
        >>> ax = rfc.plots.orders(target)
        >>> [round(float(bar.get_height()), 2) for bar in ax.patches]
        [0.8, 0.2]
    """
    found = indices_of(source)
    target = getattr(source, "target", None)
    series = [] if target is None else [("target", indices_of(target).by_order, colours.FAINT)]
    own = found.exact or isinstance(source, Problem)
    name = "target" if isinstance(source, Target) else "realised" if own else "estimate"
    series.append((name, found.by_order, colours.BLUE))
    held = [np.flatnonzero(np.abs(shares) > _VISIBLE_SHARE) for _, shares, _ in series]
    highest = max(2, *(int(places.max(initial=0)) + 1 for places in held))
    ax, width = axes_for(ax, height=3.2), 0.8 / len(series)
    for place, (name, shares, colour) in enumerate(series):
        shares = shares[:highest]
        order = np.arange(1, len(shares) + 1)
        if highest <= MOST_ROWS:
            ax.bar(order + (place + 0.5) * width - 0.4, shares, width, color=colour, label=name)
        else:  # bars would be thinner than a pixel
            kept, last = np.abs(shares) > _VISIBLE_SHARE, place == len(series) - 1
            ax.vlines(order[kept], 0, shares[kept], colour, lw=2 if last else 6, label=name)
    title = "order of interaction"
    if not found.complete and abs(rest := 1 - found.by_order.sum()) > _VISIBLE_SHARE:
        title += f"\n(estimated subsets only; unexplained: {text.share(rest)})"
    if highest <= MOST_ROWS:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        ax.set_xlim(0.4, min(highest, len(found.names)) + 0.6)
    else:
        ax.set(xscale="log", xlim=(0.8, 1.25 * highest))
        ax.xaxis.set_major_formatter("{x:g}")
    ax.set(xlabel=title + caveat(source), ylabel="share of variance")
    legend(ax)
    return ax
