"""The estimator of `analyze`, with its control variate, for a Saltelli design in a table."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.sensitivity.runs.intervals import IndexSum
from rfcdesign.sensitivity.sampling.control_variates import Effort
from rfcdesign.sensitivity.sampling.controlled import Controlled, Folds
from rfcdesign.sensitivity.sampling.pick_freeze import Sample
from rfcdesign.variables.variables import Variables

_BLOCK = 2**11  # base rows at a time


class TableSample(Sample):
    """The points `a` and `b` (N, n), the outputs there (N, 2), and at each single mix (N, n)."""

    def __init__(
        self, variables: Variables, a: Floats, b: Floats, plain: Floats, mixed: Floats
    ) -> None:
        self.variables, self.swaps = variables, [(axis,) for axis in range(len(variables))]
        self.plain, self.mixed = plain[..., None], mixed[..., None]
        self._a, self._b = a, b

    def blocks(self, start: int, stop: int) -> Iterator[tuple[slice, Floats, Floats]]:
        for first in range(start, stop, _BLOCK):
            rows = slice(first, min(first + _BLOCK, stop))
            yield rows, self._a[rows], self._b[rows]


class ControlledShares:
    """First-order and total indices of single inputs, and sums of them."""

    def __init__(self, sample: TableSample) -> None:
        effort = Effort.suited(sample.evaluations, len(sample.variables), precision=1e-4)
        self._controlled = Controlled(sample, 0, Folds(sample, 0, effort))

    def estimate(self, sums: Sequence[IndexSum], level: float) -> Floats:
        """Each sum with the ends of an interval that misses with chance `level`; shape (sums, 3).

        A sum that involves an interaction or a group is NaN, between 0 and 1.
        """
        estimates = np.tile([math.nan, 0.0, 1.0], (len(sums), 1))
        of_swaps = self._controlled.of_swaps
        for row, (constant, terms) in zip(estimates, sums, strict=True):
            if terms and all(len(axes) == 1 for _, (_, axes) in terms):
                places = [2 * axes[0] + (kind == "total") for _, (kind, axes) in terms]
                samples = constant + np.array([sign for sign, _ in terms]) @ of_swaps[places]
                row[:] = self._controlled.estimates(samples[None], level)[0].clip(0, 1)
        return estimates
