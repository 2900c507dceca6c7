"""The project's own frozen hash, and the random streams derived from it.

Whatever a saved problem depends on comes from here, because NumPy does not promise stable
`Generator` streams between releases. Changing any constant changes every saved problem.
"""

from typing import Any, TypeVar

import numpy as np

from rfcdesign.core.arrays import Floats, Ints, Words
from rfcdesign.core.errors import whole_number

MASK = 2**64 - 1
GOLDEN = 0x9E3779B97F4A7C15
MULTIPLIERS = (0xBF58476D1CE4E5B9, 0x94D049BB133111EB)

_Word = TypeVar("_Word", int, Words)


def mix(word: _Word) -> _Word:
    """The SplitMix64 finaliser (Steele, Lea and Flood, 2014): a bijection on 64-bit words."""
    z: Any = word
    z = ((z ^ (z >> 30)) * MULTIPLIERS[0]) & MASK
    z = ((z ^ (z >> 27)) * MULTIPLIERS[1]) & MASK
    mixed: _Word = z ^ (z >> 31)
    return mixed


def checked_seed(seed: object) -> int:
    """A user's seed as an int."""
    return whole_number("seed", seed, 0, MASK)


def derive(seed: int, *labels: int | str) -> int:
    """The key of the stream that `labels` name under `seed`."""
    key = mix((seed + GOLDEN) & MASK)
    for label in labels:
        for part in (*label.encode(), MASK) if isinstance(label, str) else (int(label),):
            key = mix(((key + GOLDEN) & MASK) ^ part)
    return key


def words(key: int, count: int) -> Words:
    """The first `count` words of a stream."""
    return mix(np.arange(1, count + 1, dtype=np.uint64) * np.uint64(GOLDEN) + np.uint64(key))


def uniforms(key: int, count: int) -> Floats:
    """The first `count` numbers of a stream, uniform on (0, 1)."""
    return ((words(key, count) >> np.uint64(12)).astype(np.float64) + 0.5) * 2.0**-52


def permutation(key: int, count: int) -> Ints:
    """A random order of `range(count)`."""
    return np.argsort(words(key, count), kind="stable")


def generator(seed: int, *labels: int | str) -> np.random.Generator:
    """A NumPy generator for sampling whose draws no saved problem has to repeat."""
    return np.random.default_rng(derive(seed, *labels))
