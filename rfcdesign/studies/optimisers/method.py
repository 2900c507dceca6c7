"""What a built-in method is, and how it sees a problem."""

import math
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.files.schemas import Schema
from rfcdesign.studies.objectives.recorder import Recorder
from rfcdesign.studies.objectives.scales import units_of

FAILED = 1e100  # in place of infinity, from which methods would compute points that are no numbers
_PILOT_POINTS = 8


class Objective:
    """A recorder with its bounds scaled to the unit cube. With a penalty it has no constraints.

    Each level of a discrete variable gets an equal stretch of its axis. Rounding to the nearest
    value would favour some levels: of three categories, the second would get half of the axis.
    """

    def __init__(self, recorder: Recorder, penalised: bool = False) -> None:
        self._recorder = recorder
        self.n_objectives = recorder.n_objectives
        self.n_constraints = 0 if penalised else recorder.n_constraints
        self._low, self._high = recorder.bounds.T.copy()
        self._width = self._high - self._low
        marginals = enumerate(recorder.variables.marginals)
        self._discrete = [(axis, one.levels) for axis, one in marginals if one.levels is not None]
        self._objective_units: Any = 1.0
        self._constraint_units: Any = 1.0

    def standardise(self, rng: np.random.Generator) -> None:
        """From now on, give each response in its standard deviations.

        Those of a designed problem are known. For a plain function the run spends its first
        evaluations on random points to estimate them.
        """
        problem = self._recorder.problem
        if problem.designed:
            units = problem.deviations(problem.responses.objectives)
            self._constraint_units = problem.deviations(problem.responses.constraints)
        else:
            pilot = self._points(rng.random((_PILOT_POINTS, len(self._low))))
            f, g = self._recorder.evaluate(pilot)
            units = units_of(f.reshape(len(pilot), -1))
            self._constraint_units = units_of(g)
        self._objective_units = units if self.n_objectives > 1 else float(units[0])

    def __call__(self, scaled: Floats) -> Any:
        return self._finite(self._recorder(self._points(scaled)) / self._objective_units)

    def constraints(self, scaled: Floats) -> Any:
        return self._finite(
            self._recorder.constraints(self._points(scaled)) / self._constraint_units
        )

    def evaluate(self, scaled: Floats) -> tuple[Any, Any]:
        """The objectives and the constraints of points (N, n)."""
        if not self.n_constraints:
            return self(scaled), scaled[:, :0]
        f, g = self._recorder.evaluate(self._points(scaled))
        return self._finite(f / self._objective_units), self._finite(g / self._constraint_units)

    def true_groups(self) -> list[Ints]:
        return self._recorder.problem.true_groups()

    def _points(self, scaled: Floats) -> Floats:
        x: Floats = np.maximum(np.minimum(self._low + self._width * scaled, self._high), self._low)
        for axis, levels in self._discrete:
            x[..., axis] = levels.take((scaled[..., axis] * len(levels)).astype(int), mode="clip")
        return x

    def _finite(self, values: Any) -> Any:
        if not self._recorder.failures:
            return values
        return np.where(values == math.inf, FAILED, values)[()]


class Method(Schema):
    """A built-in method. Its fields are its options, and `library` is the module that runs it."""

    library: ClassVar[str] = "numpy"
    takes: ClassVar[frozenset[str]] = frozenset()  # of "constraints" and several "objectives"
    scale_free: ClassVar[bool] = False  # whether its search is the same in any units

    @classmethod
    def package(cls) -> str:
        return cls.library.partition(".")[0]

    @abstractmethod
    def search(self, objective: Objective, n: int, rng: np.random.Generator) -> None:
        """Search the unit cube of `n` variables until the objective ends the run."""
