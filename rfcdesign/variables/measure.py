"""How a variable's coordinate is distributed on [0, 1]. Every integral over an axis uses this."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rfcdesign.core.arrays import Floats, frozen


def _tanh_sinh(count: int, reach: float) -> tuple[Floats, Floats]:
    """Nodes and weights on [0, 1]. Unlike Gauss's, they cope with `t^(2p)` at a cell's edge."""
    steps, step = np.linspace(-reach, reach, count, retstep=True)
    inner = np.pi / 2 * np.sinh(steps)
    return 1 / (1 + np.exp(-2 * inner)), step * np.pi / 4 * np.cosh(steps) / np.cosh(inner) ** 2


NODES, WEIGHTS = _tanh_sinh(201, 3.2)


@dataclass(frozen=True)
class Measure:
    """Uniform for a continuous variable, whose coordinate is its CDF value.

    Level j of k has the coordinate `(j + 1/2) / k`, with the mass `probabilities[j]`. The levels
    of a categorical variable are not `ordered`, so neighbouring coordinates mean nothing.
    """

    probabilities: tuple[float, ...] = ()
    ordered: bool = True

    @property
    def levels(self) -> int:
        """The number of levels; 0 for a continuous variable."""
        return len(self.probabilities)

    @cached_property
    def nodes(self) -> Floats:
        """The coordinates of the levels."""
        return frozen((np.arange(self.levels) + 0.5) / (self.levels or 1))

    def quadrature(self, breaks: Floats) -> tuple[Floats, Floats]:
        """Nodes and weights (P, K) for functions that are smooth between `breaks`.

        No row crosses a break. A level is a row of its own.
        """
        if self.levels:
            return self.nodes[:, None], np.array(self.probabilities)[:, None]
        widths = np.diff(breaks)[:, None]
        return breaks[:-1, None] + widths * NODES, widths * WEIGHTS

    def quantile(self, u: Floats) -> Floats:
        """The coordinates with the cumulative probabilities `u`."""
        return self.nodes[self.level(u)] if self.levels else u

    def level(self, u: Floats) -> np.typing.NDArray[np.intp]:
        """The numbers of the levels with the cumulative probabilities `u`."""
        return np.searchsorted(self._steps, u, side="right")

    @cached_property
    def _steps(self) -> Floats:
        return np.cumsum(self.probabilities[:-1])


CONTINUOUS = Measure()
