"""A function along one or two of its variables, with the others held still."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cbook import normalize_kwargs
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number, whole_number
from rfcdesign.core.functions import Function, checked_values
from rfcdesign.core.subsets import Subset, label, names_in
from rfcdesign.problems.problem import Problem
from rfcdesign.problems.systems.system import System
from rfcdesign.reports import colours
from rfcdesign.reports.figures import axes_for, legend, plain
from rfcdesign.sensitivity.black_box import TRIAL_POINTS, BlackBox
from rfcdesign.variables.discrete import Discrete, level_name
from rfcdesign.variables.variables import Variables, VariablesLike, joint_variables

HeldValues = Mapping[str, float | str] | Sequence[float | str] | Floats

_TAIL = 0.001  # the probability cut from each unbounded end
_HELD_NUMBERS = 2**22
_SHADE = (0.85, 0.85, 0.85, 0.75)  # over what is infeasible
_MOST_TICKS = 12  # an ordered variable with more levels gets ordinary ticks


@dataclass(frozen=True, eq=False)
class _Grid:
    """The values at which one variable is drawn."""

    name: str
    values: Floats
    discrete: Discrete | None

    def label(self, axis: Axis) -> None:
        axis.set_label_text(plain(self.name), usetex=False)
        if self.discrete is None:
            return
        if not self.discrete.ordered or len(self.values) <= _MOST_TICKS:
            names = [plain(name) for name in self.discrete.labels or map(level_name, self.values)]
            self._name_levels(axis, names)
        elif not (self.values % 1).any():
            axis.set_major_locator(MaxNLocator(6, integer=True))

    def _name_levels(self, axis: Axis, names: list[str]) -> None:
        longest = max(map(len, names))
        style: dict[str, Any] = {"fontsize": "medium"}
        if axis.axes.name == "3d":
            axis.labelpad += 1.5 * longest  # in 3-D the axis label does not give way to the ticks
            style["fontsize"] = "small"
        elif axis is axis.axes.xaxis and len(names) * longest > 36:
            style |= {"rotation": 30, "ha": "right"}
        if len(names) > 20:
            style["fontsize"] = "x-small"
        axis.set_ticks(self.values, names, usetex=False, **style)


@dataclass(frozen=True, eq=False)
class _Section:
    grids: list[_Grid]
    values: Floats  # for two variables, rows follow the second
    held: str  # where the other variables are
    axes: list[int]
    anchor: Floats
    infeasible: Floats | None = None  # for a system: 1 or 0, shaped as `values`
    optimum: tuple[float, ...] | None = None  # its place and value, if the section holds it
    best: str = "optimum"

    def mark(self, ax: Axes) -> None:
        """Add the optimum, and a legend for it and the shading."""
        if self.infeasible is not None and self.infeasible.any():
            ax.fill([], [], facecolor=_SHADE, edgecolor="0.5", label="infeasible")
        if self.optimum:
            style: dict[str, Any] = {"color": colours.VERMILION, "edgecolors": "white", "zorder": 5}
            x, y, *_ = self.optimum
            ax.scatter(x, y, 220, marker="*", clip_on=False, label=self.best, **style)
        if self.infeasible is not None and ax.get_legend_handles_labels()[0]:
            legend(ax)


def _grid(variables: Variables, axis: int, points: int) -> _Grid:
    name, marginal = variables.names[axis], variables.marginals[axis]
    if isinstance(marginal, Discrete):
        count = len(marginal.values)
        places = np.linspace(0, count - 1, min(points, count) if marginal.ordered else count)
        return _Grid(name, marginal.levels[places.round().astype(int)], marginal)
    cut = marginal.ppf(np.array([_TAIL, 1 - _TAIL]))
    low, high = np.where(np.isinf(marginal.bounds), cut, marginal.bounds)
    return _Grid(name, np.linspace(low, high, points), None)


def _anchor(variables: Variables, at: HeldValues | None) -> Floats:
    """The point through which the section passes."""
    point = variables.medians
    for axis, marginal in enumerate(variables.marginals):
        if isinstance(marginal, Discrete) and not marginal.ordered:  # it has no median
            point[axis] = np.argmax(marginal.probabilities)
    by_name = at is None or isinstance(at, Mapping)
    if at is not None and not isinstance(at, Mapping):
        if np.asarray(at, dtype=object).shape != point.shape:
            raise RfcError(
                f"at is {at!r:.60}: give a point of {len(point)} numbers, or a mapping by name"
            )
        at = dict(zip(variables.names, at, strict=True))
    for name, value in (at or {}).items():
        (axis,) = variables.axes([name])
        marginal = variables.marginals[axis]
        if isinstance(marginal, Discrete) and (by_name or isinstance(value, str)):
            (value,) = variables.encode(axis, [value])
        point[axis] = finite_number(f"the value of {name!r}", value)
        if isinstance(marginal, Discrete) and point[axis] not in marginal.values:
            raise RfcError(f"{name!r} is held at {value}: give {marginal.rule}")
        low, high = marginal.bounds
        if not low <= point[axis] <= high:
            raise RfcError(f"{name!r} is held at {value}: give a value from {low:g} to {high:g}")
    return point


def _held_text(variables: Variables, point: Floats, axes: list[int], given: str, name: str) -> str:
    """The label of the function's values, which says where the variables of `axes` are held."""
    parts = []
    for axis in axes:
        (value,) = variables.decode(axis, [point[axis]])
        shown = f"{value:.4g}" if isinstance(value, float) else plain(str(value))
        parts.append(f"{plain(variables.names[axis])} = {shown}")
    held = ", ".join(parts)
    if len(held) > 32:
        marginals = [variables.marginals[axis] for axis in axes]
        modes = any(isinstance(m, Discrete) and not m.ordered for m in marginals)
        usual = "median or mode" if modes else "their medians"
        held = f"the others at {given or usual}"
    return f"{plain(name)}, with {held}" if held else plain(name)


def _default_axes(function: Function, count: int) -> list[int]:
    """The variables to show: a problem's strongest interaction, or else its largest totals."""
    if not isinstance(function, Problem):
        return list(range(count))
    indices = function.indices
    if indices.dependent and function.target:  # whose subsets are the problem's terms
        indices = function.target.indices
    joint = [axes for axes, share in indices.shares.items() if len(axes) >= count > 1 and share > 0]
    among = max(joint, key=indices.share, default=range(len(indices.names)))
    total = indices.total.round(12)
    return sorted(sorted(among, key=lambda axis: -total[axis])[:count])


def _section(
    function: Function,
    along: Subset | None,
    count: int,
    variables: "VariablesLike | None",
    at: HeldValues | None,
    points: int,
    response: str | None,
) -> _Section:
    if not isinstance(function, System):
        if response is not None:
            raise RfcError(f"response is {response!r}, but only a system has any: leave it out")
        given = "" if at is None else "the given point"
        return _plain_section(function, along, count, variables, at, points, given, "f")
    system, name = function, response or (*function.objectives, *function.responses)[0]
    best = system.optimum() if len(system.objectives) == 1 else None
    through = best.x if best and best.feasible else None
    title = "optimum" if best and best.certified else "best point found"
    given = "" if at is None else "the given point"
    if at is None and through is not None:
        given, at = f"the {title}", through
    section = _plain_section(system[name], along, count, variables, at, points, given, name)
    parts = _points(section.grids, section.axes, section.anchor)
    violation = np.concatenate([system.violation(x) for x in parts])
    section = replace(section, infeasible=np.sign(violation).reshape(section.values.shape))
    if through is None or np.delete(through != section.anchor, section.axes).any():
        return section
    return replace(section, optimum=(*through[section.axes], system[name](through)), best=title)


def _points(grids: Sequence[_Grid], axes: list[int], anchor: Floats) -> Iterator[Floats]:
    """The points of a section, in parts of bounded size."""
    moved = np.column_stack([mesh.ravel() for mesh in np.meshgrid(*(g.values for g in grids))])
    for part in np.array_split(moved, math.ceil(len(moved) * len(anchor) / _HELD_NUMBERS)):
        x = np.tile(anchor, (len(part), 1))
        x[:, axes] = part
        yield x


def _plain_section(
    function: Function,
    along: Subset | None,
    count: int,
    variables: "VariablesLike | None",
    at: HeldValues | None,
    points: int,
    given: str,
    name: str,
) -> _Section:
    if not callable(function):
        raise RfcError(f"cannot slice a {type(function).__name__}: give a problem or a function")
    if variables is None:
        if not isinstance(function, Problem):
            raise RfcError("a function that is not a Problem needs variables=: give its bounds")
        variables = function.definition.variables
    inputs = joint_variables(variables)
    if len(inputs) < count:
        raise RfcError("the function has one variable: plot a 1-D slice instead")
    if along is None:
        axes = _default_axes(function, count)
    else:
        axes = [inputs.axes([name])[0] for name in names_in(along, inputs.columns)]
    if len(axes) != count:
        raise RfcError(f"along is {label(inputs.named(axes))!r}: name {count} of the variables")
    points = whole_number("points", points, TRIAL_POINTS, round(1e6 ** (1 / count)))
    anchor = _anchor(inputs, at)
    grids = [_grid(inputs, axis, points) for axis in axes]
    box, values = BlackBox(function, inputs, None), list[Floats]()
    for x in _points(grids, axes, anchor):
        if not values:
            box.start(np.resize(x, (max(len(x), TRIAL_POINTS), len(inputs))))  # of few levels
        values.append(checked_values(box, x, inputs.names))
    others = [axis for axis in range(len(inputs)) if axis not in axes]
    held = _held_text(inputs, anchor, others, given, name)
    shape = [len(grid.values) for grid in reversed(grids)]
    return _Section(grids, np.concatenate(values).reshape(shape), held, axes, anchor)


def slice_1d(
    function: Function,
    along: Subset | None = None,
    *,
    response: str | None = None,
    variables: "VariablesLike | None" = None,
    at: HeldValues | None = None,
    points: int = 1001,
    ax: Axes | None = None,
    **line: object,
) -> Axes:
    """Plot a function along one variable, with the others held still.

    Of a system, what is infeasible is shaded, and the optimum is marked if it lies on the line.

    Args:
        function: A problem, a system, or a function of points (N, n) or of one point (n,).
        along: The variable to move. By default, the one with a problem's largest total index.
        response: Which of a system's responses to show. By default its first objective.
        variables: The inputs of a function that is not a problem, as for `analyze`.
        at: Where the other variables are held: a point (n,), or a mapping by name, which gives
            a categorical variable's level by its name. By default each is at its median, and a
            categorical one at its most probable level; a system is held at its optimum.
        points: The most points along an axis. An unbounded input runs from its 0.1% to its 99.9%
            quantile, and a discrete one over its levels.
        ax: The axes to draw on. By default, new ones on a figure of their own.
        **line: Matplotlib's properties of the line, such as `label`.

    Returns:
        The axes.

    Examples:
        >>> import rfcdesign as rfc
        >>> inputs = {"a": (0, 1), "b": (0, 2)}
        >>> ax = rfc.plots.slice_1d(sum, "a", variables=inputs, at={"b": 2}, points=3)
        >>> ax.lines[0].get_ydata().tolist()
        [2.0, 2.5, 3.0]
    """
    section = _section(function, along, 1, variables, at, points, response)
    ax = axes_for(ax, height=3.2)
    if not {"c", "color"} & line.keys():
        line["color"] = colours.SERIES[len(ax.lines) % len(colours.SERIES)]
    (grid,) = section.grids
    style: dict[str, Any] = {}
    if grid.discrete:  # a line between categories would suggest an order
        style = {"marker": "o" if len(grid.values) <= 50 else "."}
        style["linestyle"] = ":" if grid.discrete.ordered else "none"
    ax.plot(grid.values, section.values, **style | normalize_kwargs(line, Line2D))
    ax.margins(x=0.05 if grid.discrete else 0)
    grid.label(ax.xaxis)
    ax.set_ylabel(section.held, usetex=False)
    if section.infeasible is not None:
        edges = np.r_[grid.values[0], (grid.values[1:] + grid.values[:-1]) / 2, grid.values[-1]]
        for start, end in edges[np.diff(np.r_[0, section.infeasible, 0]) != 0].reshape(-1, 2):
            ax.axvspan(start, end, color=_SHADE, linewidth=0, zorder=0)
    section.mark(ax)
    return ax


def slice_2d(
    function: Function,
    along: Subset | None = None,
    *,
    response: str | None = None,
    variables: "VariablesLike | None" = None,
    at: HeldValues | None = None,
    points: int = 241,
    ax: Axes | None = None,
) -> Axes:
    """Plot a function over two variables in colour, with the others held still.

    Of a system, what is infeasible is shaded, and the optimum is marked if it lies in the plane.

    Args:
        function: A problem, a system, or a function of points (N, n) or of one point (n,).
        along: The two variables to move. By default, a problem's strongest interaction.
        response: Which of a system's responses to show. By default its first objective.
        variables: The inputs of a function that is not a problem, as for `analyze`.
        at: Where the other variables are held: a point (n,), or a mapping by name, which gives
            a categorical variable's level by its name. By default each is at its median, and a
            categorical one at its most probable level; a system is held at its optimum.
        points: The most points along an axis. An unbounded input runs from its 0.1% to its 99.9%
            quantile, and a discrete one over its levels.
        ax: The axes to draw on. By default, new ones on a figure of their own.

    Returns:
        The axes.

    Examples:
        >>> import rfcdesign as rfc
        >>> inputs = {"a": (0, 1), "b": (0, 2)}
        >>> ax = rfc.plots.slice_2d(lambda x: x.prod(axis=1), "b,a", variables=inputs)
        >>> ax.get_xlabel(), ax.get_ylabel()
        ('b', 'a')
    """
    section = _section(function, along, 2, variables, at, points, response)
    ax, (x, y) = axes_for(ax, height=5), section.grids
    mesh = ax.pcolormesh(x.values, y.values, section.values, cmap=colours.VALUES, rasterized=True)
    if section.infeasible is not None:
        shaded, shade = np.ma.masked_equal(section.infeasible, 0), ListedColormap([_SHADE])
        ax.pcolormesh(x.values, y.values, shaded, cmap=shade, rasterized=True)
        if not (x.discrete or y.discrete) and np.ptp(section.infeasible):
            ax.contour(x.values, y.values, section.infeasible, [0.5], colors="0.2", linewidths=0.6)
    section.mark(ax)
    for grid, axis, set_limits in ((x, ax.xaxis, ax.set_xlim), (y, ax.yaxis, ax.set_ylim)):
        grid.label(axis)
        if not grid.discrete:  # a level keeps its whole cell
            set_limits(grid.values[0], grid.values[-1])
    ax.figure.colorbar(mesh, ax=ax).set_label(section.held, usetex=False)
    return ax


def surface(
    function: Function,
    along: Subset | None = None,
    *,
    response: str | None = None,
    variables: "VariablesLike | None" = None,
    at: HeldValues | None = None,
    points: int = 121,
    ax: Axes | None = None,
) -> Axes:
    """Plot a function over two variables as a surface, with the others held still.

    Nothing is drawn between levels: one discrete variable gives a curve for each level, and two
    give a point for each pair of levels. A system's limits are not shown.

    Args:
        function: A problem, a system, or a function of points (N, n) or of one point (n,).
        along: The two variables to move. By default, a problem's strongest interaction.
        response: Which of a system's responses to show. By default its first objective.
        variables: The inputs of a function that is not a problem, as for `analyze`.
        at: Where the other variables are held: a point (n,), or a mapping by name, which gives
            a categorical variable's level by its name. By default each is at its median, and a
            categorical one at its most probable level; a system is held at its optimum.
        points: The most points along an axis. An unbounded input runs from its 0.1% to its 99.9%
            quantile, and a discrete one over its levels.
        ax: Axes with `projection="3d"`. By default, new ones on a figure of their own.

    Returns:
        The axes.

    Examples:
        >>> import rfcdesign as rfc
        >>> inputs = {"a": (0, 1), "b": (0, 2)}
        >>> ax = rfc.plots.surface(lambda x: x.prod(axis=1), variables=inputs, points=21)
        >>> ax.figure.savefig("surface.png")
    """
    space: Any = axes_for(ax, height=5, projection="3d")
    if space.name != "3d":
        raise RfcError('a surface needs 3-D axes: make them with add_subplot(projection="3d")')
    section = _section(function, along, 2, variables, at, points, response)
    x, y = section.grids
    meshes = np.array([*np.meshgrid(x.values, y.values), section.values])
    if x.discrete and y.discrete:
        if section.values.size <= _MOST_TICKS**2:  # stems show where a point stands
            for a, b, value in meshes.reshape(3, -1).T:
                space.plot([a, a], [b, b], [section.values.min(), value], color="0.6", lw=0.6)
        space.scatter(
            *meshes.reshape(3, -1), c=section.values, cmap=colours.VALUES, depthshade=False
        )
    elif x.discrete or y.discrete:
        for place, curve in enumerate(np.moveaxis(meshes, 2 if x.discrete else 1, 0)):
            space.plot(*curve, color=colours.SERIES[place % len(colours.SERIES)])
    else:
        style = {"cmap": colours.VALUES, "linewidth": 0, "antialiased": False, "rasterized": True}
        space.plot_surface(*meshes, rcount=points, ccount=points, **style)
    x.label(space.xaxis)
    y.label(space.yaxis)
    space.set_title(section.held, fontsize="medium", usetex=False)
    zoom = 0.82 if x.discrete or y.discrete else 0.95  # at full size a label leaves the figure
    space.set_box_aspect((4, 4, 2.6), zoom=zoom)
    drawn: Axes = space
    return drawn
