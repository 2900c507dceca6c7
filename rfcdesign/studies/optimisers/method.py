"""What a built-in method is, and how it sees a problem."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.files.schemas import Schema
from rfcdesign.studies.objectives.recorder import Recorder

# From one point (n,) or points (N, n) of the unit cube to their values.
Objective: TypeAlias = Callable[[Floats], Any]


class Method(Schema):
    """A built-in method. Its fields are its options, and `library` is the module that runs it."""

    library: ClassVar[str] = "numpy"

    @classmethod
    def package(cls) -> str:
        return cls.library.partition(".")[0]

    @abstractmethod
    def search(self, objective: Objective, n: int, rng: np.random.Generator) -> None:
        """Search the unit cube of `n` variables until the objective ends the run."""


def on_unit_cube(recorder: Recorder) -> Objective:
    """The objective with its bounds scaled to the unit cube.

    Each level of a discrete variable gets an equal stretch of its axis. Rounding to the nearest
    value would favour some levels: of three categories, the second would get half of the axis.
    """
    low, high = recorder.bounds.T.copy()
    width = high - low
    marginals = enumerate(recorder.variables.marginals)
    discrete = [(axis, own.levels) for axis, own in marginals if own.levels is not None]

    def objective(unit: Floats) -> Any:
        x = np.maximum(np.minimum(low + width * unit, high), low)
        for axis, levels in discrete:
            x[..., axis] = levels.take((unit[..., axis] * len(levels)).astype(int), mode="clip")
        return recorder(x)

    return objective
