"""Plots of how the variance is shared: by variable, by subset and by order."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import label
from rfcdesign.problems.problem import Problem
from rfcdesign.reports import colours, text
from rfcdesign.reports.figures import axes_for, legend, plain
from rfcdesign.reports.importance import by_importance, importance
from rfcdesign.reports.plots.rows import MOST_ROWS, named_rows, whiskers
from rfcdesign.sensitivity.report import Report
from rfcdesign.targets.target import Target

Source = Report | Problem | Target | Indices

_MOST_BARS = 20
_VISIBLE_SHARE = 1e-4


def indices_of(source: Source) -> Indices:
    """The indices to plot: of a report, its estimates."""
    plotted = source if isinstance(source, Indices) else getattr(source, "indices", None)
    if isinstance(source, Report):
        plotted = source.leading
    if not isinstance(plotted, Indices):
        raise RfcError(
            f"cannot plot the indices of a {type(source).__name__}: "
            "give a Report, a Problem, a Target or Indices; of several responses pick one by [name]"
        )
    if np.isnan(plotted.total).any():
        raise RfcError("there are no indices to plot, because no fit was usable: add runs")
    return plotted


def shares_of(source: Source) -> Indices:
    """The indices for a plot of subsets' shares."""
    plotted = indices_of(source)
    if plotted.dependent or (isinstance(source, Report) and source.indices.dependent):
        raise RfcError("subsets of dependent inputs have no shares to plot: plot indices instead")
    return plotted


def caveat(source: Source) -> str:
    """A last line for the label of a plot that should not be taken at face value."""
    doubt = source.doubt if isinstance(source, Report) else ""
    return doubt and f"\n{doubt}: do not trust these indices"


def _origin(source: Source) -> str:
    """What a legend calls the indices of this source."""
    if isinstance(source, Target):
        return "target"
    return "realised" if isinstance(source, Problem) or indices_of(source).exact else "estimate"


def indices(source: Source, *, ax: Axes | None = None) -> Axes:
    """Plot the first-order and total index of each variable, with any intervals.

    The most important come first. Of over 40 variables, 20 are shown if they have most of the sum
    of the total indices. Otherwise all are drawn against their rank. Dependent inputs have
    their Shapley effects drawn too, and are ranked by those.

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
    shares = indices_of(source)
    title = "share of variance" if shares.dependent else "Sobol index"
    title += "" if shares.exact else ", with 95% interval"
    title += caveat(source)
    leading = np.sort(_importance(shares))[-_MOST_BARS:]
    if len(shares.names) <= MOST_ROWS:
        ax = _as_bars(shares, len(shares.names), title, ax)
    elif leading.sum() > _importance(shares).sum() / 2:
        title += f"\n(the {_MOST_BARS} largest of {len(shares.names):,} variables)"
        ax = _as_bars(shares, _MOST_BARS, title, ax)
    else:
        ax = _against_rank(shares, title, ax)
    legend(ax)
    return ax


def _importance(shares: Indices) -> Floats:
    return importance(shares)[0]


def _series(shares: Indices) -> Iterator[tuple[str, Floats, Floats, str]]:
    """The label, values, intervals and colour of each kind of index, in order of importance."""
    order = by_importance(_importance(shares))
    if shares.dependent:
        yield "Shapley effect", shares.shapley[order], shares.shapley_interval[order], colours.GREEN
    yield "first-order", shares.first[order], shares.first_interval[order], colours.BLUE
    yield "total", shares.total[order], shares.total_interval[order], colours.ORANGE


def _as_bars(shares: Indices, count: int, title: str, ax: Axes | None) -> Axes:
    ax = named_rows(ax, [shares.names[axis] for axis in by_importance(_importance(shares))[:count]])
    rows, series = np.arange(count), list(_series(shares))
    height = 0.8 / len(series)
    for place, (name, values, ends, colour) in enumerate(series):
        offset = (place + 0.5) * height - 0.4
        ax.barh(rows + offset, values[:count], 0.95 * height, color=colour, label=name)
        if not shares.exact:
            whiskers(ax, rows + offset, ends[:count], color=colours.INK)
    ax.set_xlabel(title)
    return ax


def _against_rank(shares: Indices, title: str, ax: Axes | None) -> Axes:
    ax = axes_for(ax)
    ranks = 1 + np.arange(len(shares.names))
    for (name, values, ends, colour), marker in zip(_series(shares), ".+x", strict=False):
        # On a logarithmic axis, noise below 0 would take half the picture.
        ax.plot(ranks, values.clip(0), marker, color=colour, markersize=4, label=name)
        if not shares.exact:
            low, high = ends.clip(0).T
            ax.vlines(ranks, low, high, colour, linewidth=0.8, alpha=0.4)
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter("{x:g}")
    small = np.quantile(shares.total[shares.total > 1e-14], 0.1)
    if shares.total.max() > 20 * small:
        ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(small)))
        ax.yaxis.set_major_formatter("{x:g}")
    ax.update_datalim([(1, 0)])
    ax.autoscale_view()
    order = by_importance(_importance(shares))
    leaders = ", ".join(plain(shares.names[axis]) for axis in order[:3])
    measure = "Shapley effect" if shares.dependent else "total index"
    rank_title = f"rank by {measure}, of {len(ranks):,} variables\n(from the left: {leaders})"
    ax.set_xlabel(rank_title, usetex=False)
    is_cut = min(shares.first_interval.min(), shares.total_interval.min()) < -1e-14
    ax.set_ylabel(f"{title}\n(cut off at 0)" if is_cut else title)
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
    plotted = shares_of(source)
    ranked = sorted(plotted.items(), key=lambda item: -round(item[1], 12))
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
    if not plotted.exact:
        whiskers(ax, rows, [plotted.interval(names) for names, _ in shown], color=colours.INK)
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
    plotted = shares_of(source)
    target = getattr(source, "target", None)
    series = [] if target is None else [("target", indices_of(target).by_order, colours.FAINT)]
    series.append((_origin(source), plotted.by_order, colours.BLUE))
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
    if not plotted.complete and abs(rest := 1 - plotted.by_order.sum()) > _VISIBLE_SHARE:
        title += f"\n(estimated subsets only; unexplained: {text.share(rest)})"
    if highest <= MOST_ROWS:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        ax.set_xlim(0.4, min(highest, len(plotted.names)) + 0.6)
    else:
        ax.set(xscale="log", xlim=(0.8, 1.25 * highest))
        ax.xaxis.set_major_formatter("{x:g}")
    ax.set(xlabel=title + caveat(source), ylabel="share of variance")
    legend(ax)
    return ax
