"""Ratios of run times, as medians of interleaved runs."""

import statistics
import time
from contextlib import contextmanager
from typing import NamedTuple

import numba


class Ratio(NamedTuple):
    """Seconds per call of two functions, and the median of the second's over the first's."""

    first: float
    second: float
    ratio: float


def compare(first, second, rounds=11, least_seconds=0.05):
    """Each round times both in turn, so that a drift of the machine's speed cancels."""
    repeats = [max(1, int(least_seconds / _warm(function))) for function in (first, second)]
    times = [(_time(first, repeats[0]), _time(second, repeats[1])) for _ in range(rounds)]
    medians = (statistics.median(column) for column in zip(*times, strict=True))
    return Ratio(*medians, statistics.median(b / a for a, b in times))


def _warm(function):
    function()
    return _time(function, 1)


def _time(function, repeats):
    start = time.perf_counter()
    for _ in range(repeats):
        function()
    return (time.perf_counter() - start) / repeats


@contextmanager
def threads(count):
    """What the environment variable NUMBA_NUM_THREADS sets, for a while."""
    before, numba.config.NUMBA_NUM_THREADS = numba.config.NUMBA_NUM_THREADS, count
    try:
        yield
    finally:
        numba.config.NUMBA_NUM_THREADS = before
