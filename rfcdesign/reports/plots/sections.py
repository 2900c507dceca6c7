"""A function along one or two of its variables, with the others held still."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, finite_number, whole_number
from rfcdesign.core.functions import checked_values
from rfcdesign.core.subsets import Subset, label, names_in
from rfcdesign.problems.problem import Problem
from rfcdesign.reports import colours
from rfcdesign.reports.figures import axes_for, plain
from rfcdesign.sensitivity.black_box import TRIAL_POINTS, BlackBox
from rfcdesign.variables.marginals import Marginal
from rfcdesign.variables.variables import Variables, as_variables

Function = Callable[[Floats], Any]

_TAIL = 0.001  # the probability cut from each unbounded end
_HELD_NUMBERS = 2**22


@dataclass(frozen=True, eq=False)
class _Section:
    labels: list[str]
    grids: list[Floats]
    values: Floats  # for two variables, rows follow the second
    held: str  # where the other variables are


def _grid(marginal: Marginal, points: int) -> Floats:
    cut = marginal.ppf(np.array([_TAIL, 1 - _TAIL]))
    low, high = np.where(np.isinf(marginal.bounds), cut, marginal.bounds)
    return np.asarray(np.linspace(low, high, points))


def _anchor(variables: Variables, at: Any) -> Floats:
    """The point through which the section passes. A variable not in `at` is at its median."""
    point: Floats = variables.from_unit(np.full((1, len(variables)), 0.5))[0]
    if at is not None and not isinstance(at, Mapping):
        if np.asarray(at, dtype=object).shape != point.shape:
            raise RfcError(
                f"at is {at!r:.60}: give a point of {len(point)} numbers, or a mapping by name"
            )
        at = dict(zip(variables.names, at, strict=True))
    for name, value in (at or {}).items():
        (axis,) = variables.axes([name])
        point[axis] = finite_number(f"the value of {name!r}", value)
        low, high = variables.marginals[axis].bounds
        if not low <= point[axis] <= high:
            raise RfcError(f"{name!r} is held at {value}: give a value from {low:g} to {high:g}")
    return point


def _telling(function: Function, count: int) -> list[int]:
    """The variables to show: a problem's strongest interaction, or else its largest totals."""
    if not isinstance(function, Problem):
        return list(range(count))
    found = function.indices
    joint = [axes for axes, share in found.shares.items() if len(axes) >= count > 1 and share > 0]
    among = max(joint, key=found.share, default=range(len(found.names)))
    total = found.total.round(12)
    return sorted(sorted(among, key=lambda axis: -total[axis])[:count])


def _section(
    function: Function, along: Subset | None, count: int, variables: Any, at: Any, points: int
) -> _Section:
    if not callable(function):
        raise RfcError(f"cannot slice a {type(function).__name__}: give a problem or a function")
    if variables is None and not isinstance(function, Problem):
        raise RfcError("a function that is not a Problem needs variables=: give its bounds")
    if variables is None and isinstance(function, Problem):
        variables = function.definition.variables
    inputs = as_variables(variables)
    if len(inputs) < count:
        raise RfcError("the function has one variable: plot a 1-D slice instead")
    if along is None:
        axes = _telling(function, count)
    else:
        axes = [inputs.axes([name])[0] for name in names_in(along, inputs.columns)]
    if len(axes) != count:
        raise RfcError(f"along is {label(inputs.named(axes))!r}: name {count} of the variables")
    points = whole_number("points", points, TRIAL_POINTS, round(1e6 ** (1 / count)))
    anchor = _anchor(inputs, at)
    grids = [_grid(inputs.marginals[axis], points) for axis in axes]
    moved = np.column_stack([mesh.ravel() for mesh in np.meshgrid(*grids)])
    box, values = BlackBox(function, inputs, None), list[Floats]()
    for part in np.array_split(moved, math.ceil(len(moved) * len(inputs) / _HELD_NUMBERS)):
        x = np.tile(anchor, (len(part), 1))
        x[:, axes] = part
        if not values:
            box.start(x)
        values.append(checked_values(box, x, inputs.names))
    others = [axis for axis in range(len(inputs)) if axis not in axes]
    held = ", ".join(f"{plain(inputs.names[axis])} = {anchor[axis]:.4g}" for axis in others)
    if len(held) > 32:
        held = f"the others at {'their medians' if at is None else 'the given point'}"
    labels = [plain(inputs.names[axis]) for axis in axes]
    shaped = np.concatenate(values).reshape((points,) * count)
    return _Section(labels, grids, shaped, f"f, with {held}" if held else "f")


def slice_1d(
    function: Function,
    along: Subset | None = None,
    *,
    variables: Any = None,
    at: Any = None,
    points: int = 1001,
    ax: Axes | None = None,
    **line: Any,
) -> Axes:
    """The function along one variable; by default, a problem's most important one.

    `function` is a problem, or any function with its `variables`. `at` holds the
    others: a point, or a mapping by name. Further keywords, such as `label`, style the line.
    """
    section = _section(function, along, 1, variables, at, points)
    ax = axes_for(ax, height=3.2)
    if not {"c", "color"} & line.keys():
        line["color"] = colours.SERIES[len(ax.lines) % len(colours.SERIES)]
    ax.plot(section.grids[0], section.values, **line)
    ax.margins(x=0)
    ax.set_xlabel(section.labels[0], usetex=False)
    ax.set_ylabel(section.held, usetex=False)
    return ax


def slice_2d(
    function: Function,
    along: Subset | None = None,
    *,
    variables: Any = None,
    at: Any = None,
    points: int = 241,
    ax: Axes | None = None,
) -> Axes:
    """The function over two variables, in colour; by default, a problem's strongest interaction."""
    section = _section(function, along, 2, variables, at, points)
    ax, (x, y) = axes_for(ax, height=5), section.grids
    mesh = ax.pcolormesh(x, y, section.values, cmap=colours.VALUES, rasterized=True)
    ax.set(xlim=x[[0, -1]], ylim=y[[0, -1]])
    ax.set_xlabel(section.labels[0], usetex=False)
    ax.set_ylabel(section.labels[1], usetex=False)
    ax.figure.colorbar(mesh, ax=ax).set_label(section.held, usetex=False)
    return ax


def surface(
    function: Function,
    along: Subset | None = None,
    *,
    variables: Any = None,
    at: Any = None,
    points: int = 121,
    ax: Axes | None = None,
) -> Axes:
    """What `slice_2d` shows, as a surface. `ax` needs `projection="3d"`."""
    space: Any = axes_for(ax, height=5, projection="3d")
    if space.name != "3d":
        raise RfcError('a surface needs 3-D axes: make them with add_subplot(projection="3d")')
    section = _section(function, along, 2, variables, at, points)
    space.plot_surface(
        *np.meshgrid(*section.grids),
        section.values,
        rcount=points,
        ccount=points,
        cmap=colours.VALUES,
        linewidth=0,
        antialiased=False,
        rasterized=True,
    )
    space.set_xlabel(section.labels[0], usetex=False)
    space.set_ylabel(section.labels[1], usetex=False)
    space.set_title(section.held, fontsize="medium", usetex=False)
    space.set_box_aspect((4, 4, 2.6), zoom=0.95)  # at full size a label leaves the figure
    drawn: Axes = space
    return drawn
