"""Saltelli's matrices A and B, streamed, and the Walsh-Hadamard transform of their mixes."""

from collections.abc import Callable, Iterator

import numpy as np

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats

# Beyond this, pairs of Sobol' columns are too alike at the sample sizes that one can afford.
_SOBOL_COLUMNS = 256
_BLOCK_NUMBERS = 2**18


def power_of_two(at_most: float) -> int:
    """The largest power of two that is at most the argument, and at least 1."""
    return 1 << max(int(at_most).bit_length() - 1, 0)


class Stream:
    """Independent replicates of a sequence of points inside the open unit cube."""

    def __init__(self, columns: int, replicates: int, seed: int, purpose: str) -> None:
        self._columns = columns
        generators = [streams.generator(seed, purpose, r) for r in range(replicates)]
        self._sources = [_source(columns, generator) for generator in generators]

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


def _source(columns: int, generator: np.random.Generator) -> Callable[[int], Floats]:
    if columns > _SOBOL_COLUMNS:
        return lambda rows: generator.random((rows, columns)).clip(2.0**-53)
    from scipy.stats import qmc

    sobol = qmc.Sobol(columns, bits=32, rng=generator)
    return lambda rows: np.asarray(sobol.random(rows) + 2.0**-33)


def walsh(function: Callable[[Floats], Floats], a: Floats, b: Floats) -> Floats:
    """The transform (2^q, N) of a function's values on all the mixes of the q columns of A and B.

    Bit i of the row number says whether column i is in the subset. For the terms f_u of eq. 5,
    `E[W_v^2]` is the sum of `2^-|u| Var(f_u)` over the supersets u of v.
    """
    order = a.shape[1]
    values = np.empty((2**order, len(a)))
    mixed = a.copy()
    for step in range(2**order):  # in Gray code, so that each step changes one column
        mix = step ^ (step >> 1)
        if step:
            column = (step & -step).bit_length() - 1
            mixed[:, column] = (b if mix >> column & 1 else a)[:, column]
        values[mix] = function(mixed)
    for column in range(order):
        pairs = values.reshape(-1, 2, 2**column * len(a))
        difference = pairs[:, 0] - pairs[:, 1]
        pairs[:, 0] += pairs[:, 1]
        pairs[:, 1] = difference
    values *= 0.5**order
    return values


def from_walsh(powers: Floats) -> Floats:
    """The covariance of each subset from `E[W_v W_v']`, by Moebius inversion along axis 0."""
    terms = powers.copy()
    for column in range(len(terms).bit_length() - 1):
        pairs = terms.reshape(-1, 2, 2**column, *powers.shape[1:])
        pairs[:, 0] -= pairs[:, 1]
        pairs[:, 1] *= 2
    return terms
