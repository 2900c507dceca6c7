"""A growing pick-freeze sample of a black box, on one long scrambled Sobol' sequence."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.subsets import Axes
from rfcdesign.variables.variables import Variables

_HELD_NUMBERS = 2**19  # coordinates at a time
_CALL_POINTS = 2**11  # small mixes go to the function together, so that a call is worth its threads
_SOBOL_COLUMNS = 256  # beyond this, pairs of columns are too alike at affordable sizes

# Values (N, m) of all the outputs at points (N, n).
Outputs = Callable[[Floats], Floats]


class Sample(ABC):
    """Each row has two independent points, A and B. The first rows also have mixes of the two.

    The mix for a swap takes those inputs from B and the others from A.

    Attributes:
        plain: The values at A and B, shape (rows, 2, m).
        mixed: The values at the mixes, shape (mixed rows, swaps, m).
    """

    variables: Variables
    swaps: Sequence[Axes]
    plain: Floats
    mixed: Floats

    @abstractmethod
    def blocks(self, start: int, stop: int) -> Iterator[tuple[slice, Floats, Floats]]:
        """The rows from `start` to `stop` in blocks of bounded size, each with its A and B."""

    def points(self, start: int, stop: int) -> tuple[Floats, Floats]:
        """A and B of the rows from `start` to `stop`."""
        _, a, b = zip(*self.blocks(start, stop), strict=True)
        return np.vstack(a), np.vstack(b)

    @property
    def evaluations(self) -> int:
        return 2 * len(self.plain) + len(self.swaps) * len(self.mixed)


class PickFreeze(Sample):
    """The sample of a function. Only the values are kept, since the points can be made again."""

    def __init__(
        self, function: Outputs, m: int, variables: Variables, swaps: Sequence[Axes], seed: int
    ) -> None:
        self.function, self.variables, self.swaps, self.seed = function, variables, swaps, seed
        self.plain, self.mixed = np.empty((0, 2, m)), np.empty((0, len(swaps), m))

    def grow(self, rows: int, mixed_rows: int) -> None:
        """Evaluate what is missing of so many rows, and of the mixes of the first `mixed_rows`."""
        plain, mixed = [self.plain], [self.mixed]
        for _, a, b in self.blocks(len(self.plain), rows):
            plain.append(np.stack(np.split(self.function(np.vstack([a, b])), 2), axis=1))
        for _, a, b in self.blocks(len(self.mixed), mixed_rows):
            together = max(1, min(_CALL_POINTS // len(a), _HELD_NUMBERS // a.size))
            starts = range(0, len(self.swaps), together)
            calls = (mixes(a, b, self.swaps[first : first + together]) for first in starts)
            values = np.vstack([self.function(points) for points in calls])
            mixed.append(values.reshape(len(self.swaps), len(a), -1).swapaxes(0, 1))
        self.plain, self.mixed = np.concatenate(plain), np.concatenate(mixed)

    def blocks(self, start: int, stop: int) -> Iterator[tuple[slice, Floats, Floats]]:
        if start >= stop:
            return
        n, draw = len(self.variables), self._sequence(start)
        step = min(max(_HELD_NUMBERS // (2 * n), 64), 2**13)
        for first in range(start, stop, step):
            u = draw(min(step, stop - first))
            a, b = self.variables.from_unit(u[:, :n]), self.variables.from_unit(u[:, n:])
            yield slice(first, first + len(u)), a, b

    def _sequence(self, start: int) -> Callable[[int], Floats]:
        """What gives the next rows of the sequence, inside the open unit cube, from `start` on."""
        columns, generator = 2 * len(self.variables), streams.generator(self.seed, "pick-freeze")
        if columns > _SOBOL_COLUMNS:
            generator.bit_generator.advance(start * columns)  # type: ignore[attr-defined]
            return lambda rows: generator.random((rows, columns)).clip(2.0**-53)
        from scipy.stats import qmc

        engine = qmc.Sobol(columns, bits=32, rng=generator)
        if start:
            engine.fast_forward(int(start))

        def draw(rows: int) -> Floats:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The balance properties")  # a budget is a budget
                return np.asarray(engine.random(rows) + math.ldexp(1, -33))

        return draw


def mixes(a: Floats, b: Floats, swaps: Sequence[Axes]) -> Floats:
    """The mixes of A and B (N, n) for each swap in turn, shape (swaps * N, n)."""
    points = np.tile(a, (len(swaps), 1, 1))
    for mix, swap in zip(points, swaps, strict=True):
        mix[:, swap] = b[:, swap]
    return points.reshape(-1, a.shape[1])
