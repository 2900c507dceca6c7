"""The form in which the transfer study holds each of its problems."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import qmc

import rfcdesign as rfc

RUNS_PER_INPUT = 20


@dataclass(frozen=True)
class Simulator:
    """A function to minimise within bounds, under limits on its other outputs.

    `function` maps points (N, n) to outputs (N, m), the objective first. `bounds` has a row of low
    and high for each input, and the first `integers` inputs take whole numbers. `limits` maps each
    output after the objective, in order, to (None, highest) or to (lowest, None).
    """

    name: str
    function: Callable
    bounds: np.ndarray
    objective: str
    limits: dict
    integers: int = 0

    @property
    def outputs(self):
        return (self.objective, *self.limits)

    @property
    def variables(self):
        """The inputs, as rfcdesign takes them."""
        variables = {}
        for index, (low, high) in enumerate(self.bounds.tolist()):
            whole = {"distribution": "integer", "low": int(low), "high": int(high)}
            variables[f"x{index + 1}"] = whole if index < self.integers else (low, high)
        return variables

    def latin_hypercube(self, size, seed):
        unit = qmc.LatinHypercube(len(self.bounds), rng=seed).random(size)
        low, high = self.bounds.T
        is_integer = np.arange(len(low)) < self.integers
        points = low + unit * (high - low + is_integer)
        return np.where(is_integer, np.floor(points), points)

    def runs(self):
        """A plain Latin hypercube with its outputs, on which any release's fit can be measured."""
        points = self.latin_hypercube(RUNS_PER_INPUT * len(self.bounds), seed=0)
        return points, self.function(points)

    def planned_runs(self):
        """The design that `sample` plans, with its outputs. The study's models are made of it."""
        points = rfc.sample(self.variables, RUNS_PER_INPUT * len(self.bounds)).to_numpy(float)
        points = np.ascontiguousarray(points)
        return points, self.function(points)

    def excesses(self, outputs):
        """How far the outputs lie beyond each limit. A feasible row has none above 0."""
        columns = [
            outputs[:, column] - high if low is None else low - outputs[:, column]
            for column, (low, high) in enumerate(self.limits.values(), start=1)
        ]
        return np.column_stack(columns)
