"""Replicates of a scrambled Sobol' sequence, streamed in blocks."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import cached_property, partial
from typing import Any

import numpy as np

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats

# Beyond this, pairs of Sobol' columns are too alike at the sample sizes that one can afford.
_SOBOL_COLUMNS = 256
_SCRAMBLED_COLUMNS = 512  # over all replicates: scrambling a column costs as much as 10,000 numbers
_BLOCK_NUMBERS = 2**18


def power_of_two(at_most: float) -> int:
    """The largest power of two that is at most the argument, and at least 1."""
    return 1 << max(int(at_most).bit_length() - 1, 0)


class Stream:
    """Independent replicates of a sequence of points inside the open unit cube."""

    def __init__(self, columns: int, replicates: int, seed: int, purpose: str) -> None:
        self._columns = columns
        self._generators = [streams.generator(seed, purpose, r) for r in range(replicates)]

    @cached_property
    def _sources(self) -> list[Callable[[int], Floats]]:
        """Wide replicates share a few scrambles, and differ by a random digital shift.

        Given the scrambles, they are still unbiased and independent.
        """
        if self._columns > _SOBOL_COLUMNS:
            return [partial(_random, generator, self._columns) for generator in self._generators]
        from scipy.stats import qmc

        scrambled = _SCRAMBLED_COLUMNS // self._columns
        engines = [qmc.Sobol(self._columns, bits=32, rng=g) for g in self._generators[:scrambled]]
        sources: list[Callable[[int], Floats]] = [partial(_sobol, e) for e in engines]
        for r, generator in enumerate(self._generators[scrambled:]):
            shift = generator.integers(2**32, size=self._columns, dtype=np.uint32)
            sources.append(partial(_shifted, deepcopy(engines[r % scrambled]), shift))
        return sources

    def blocks(self, rows: int, most_rows: int) -> Iterator[tuple[slice, Floats]]:
        """The next `rows` (a power of two) of every replicate, in blocks of bounded size.

        Gives the replicates that a block covers, and its points, with equally many from each.
        """
        most = power_of_two(min(most_rows, max(2 * _BLOCK_NUMBERS // self._columns, 256)))
        together = max(most // rows, 1)
        for first in range(0, len(self._sources), together):
            covered = slice(first, min(first + together, len(self._sources)))
            for _ in range(max(rows // most, 1)):
                yield covered, np.vstack([s(min(rows, most)) for s in self._sources[covered]])


def _random(generator: np.random.Generator, columns: int, rows: int) -> Floats:
    return generator.random((rows, columns)).clip(2.0**-53)


def _sobol(engine: Any, rows: int) -> Floats:
    return np.asarray(engine.random(rows) + 2.0**-33)


def _shifted(engine: Any, shift: Any, rows: int) -> Floats:
    u: Floats = engine.random(rows)
    u *= 2.0**32
    np.multiply(u.astype(np.uint32) ^ shift, 2.0**-32, out=u)
    u += 2.0**-33
    return u
