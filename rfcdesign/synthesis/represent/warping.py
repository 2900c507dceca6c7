"""One random, reversible map per axis. It moves the optimum, and keeps valleys and limits.

A continuous axis is bent and mirrored. The levels of a discrete one change places.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.synthesis.represent.series import Series, legendre_values, projection
from rfcdesign.variables.measure import Measure
from rfcdesign.variables.variables import Variables

_ALIKE = 0.3  # relative difference of two levels' probabilities, per unit of bend


@dataclass(frozen=True, eq=False)
class Warp:
    """An instance's value at u is the fit's at `u + u (1 - u) (lean + swing (1 - 2 u))`.

    On a `mirrored` axis, 1 - u takes the place of u. Level j stands for level `orders[axis][j]`.
    """

    variables: Variables
    lean: Floats
    swing: Floats
    mirrored: NDArray[np.bool_]
    orders: Mapping[int, Ints]

    @classmethod
    def draw(cls, variables: Variables, key: int, attempt: int, lean: float, swing: float) -> Self:
        """With bends up to these sizes, whose sum is below 1. The mirrors follow `key` alone."""
        n, smooth = len(variables), ~variables.discrete
        bends = 2 * streams.uniforms(streams.derive(key, "bend", attempt), 2 * n).reshape(2, n) - 1
        mirrored = streams.uniforms(streams.derive(key, "reverse"), n) < 0.5
        orders = {
            axis: _order(measure, mirrored[axis], streams.derive(key, "levels", axis), lean)
            for axis, measure in enumerate(variables.measures(range(n)))
            if measure.levels
        }
        leans, swings = bends * smooth * [[lean], [swing]]
        return cls(variables, leans, swings, mirrored & smooth, orders)

    def __call__(self, u: Floats) -> Floats:
        """Where the fit is read for the coordinates (N, n)."""
        u = np.where(self.mirrored, 1 - u, u)
        moved = u + u * (1 - u) * (self.lean + self.swing * (1 - 2 * u))
        for axis, order in self.orders.items():
            moved[:, axis] = (order[(u[:, axis] * len(order)).astype(int)] + 0.5) / len(order)
        return np.asarray(moved.clip(0, 1))

    def unmirrored(self) -> Self:
        """The same distribution of values, with each point nearer to where it was."""
        return replace(self, mirrored=np.zeros_like(self.mirrored))

    def density(self, v: Floats) -> Floats:
        """The factor (N,) by which lean and levels change the mass at the fit's coordinates v."""
        factor = np.prod((1 + self.lean) ** 2 - 4 * self.lean * v, axis=1) ** -0.5
        for axis, order in self.orders.items():
            chances = np.array(self.variables.marginals[axis].measure.probabilities)
            factor *= (chances[order.argsort()] / chances)[(v[:, axis] * len(order)).astype(int)]
        return np.asarray(factor)

    @cached_property
    def _matrices(self) -> dict[int, Floats]:
        """For each continuous axis, row j holds the coefficients of the bent polynomial j."""
        nodes, onto = projection()
        bent = self(np.repeat(nodes[:, None], len(self.variables), axis=1))
        smooth = np.flatnonzero(~self.variables.discrete).tolist()
        return {axis: legendre_values(bent[:, axis]) @ onto for axis in smooth}

    def apply(self, series: Series, slack: float) -> Series:
        """The warped series. A long one loses up to the share `slack` of its variance."""
        matrices, tables = dict(self._matrices), {}
        for axis, table in series.tables.items():
            roots = np.sqrt(self.variables.marginals[axis].measure.probabilities)
            basis, triangle = linalg.qr((table[:, self.orders[axis]] * roots).T, mode="economic")
            signs = np.copysign(1, triangle.diagonal())
            tables[axis], matrices[axis] = (basis * signs).T / roots, triangle.T * signs
        return series.substitute(matrices, tables, slack)


def _order(measure: Measure, mirrored: bool, key: int, lean: float) -> Ints:
    """Ordered levels may be reversed and categories shuffled, among alike probabilities."""
    chances, order = np.array(measure.probabilities), np.arange(measure.levels)
    if measure.ordered:
        moved = np.abs(chances - chances[::-1]).sum()
        return order[::-1] if mirrored and moved <= lean + 1e-9 else order
    rising, start, alike = np.argsort(chances, kind="stable"), 0, _ALIKE * lean + 1e-9
    while start < len(order):
        end = int(np.searchsorted(chances[rising], chances[rising[start]] * (1 + alike), "right"))
        group, start = rising[start:end], end
        order[group] = group[streams.permutation(streams.derive(key, end), len(group))]
    return order
