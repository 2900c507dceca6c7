"""How kernels are compiled, and how a large batch is shared among threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar, cast

import numba

from rfcdesign.core.arrays import Floats

_Function = TypeVar("_Function", bound=Callable[..., object])

# A thread is worth starting for about a millisecond of work.
_WORK_PER_THREAD = 2**19


def compiled(function: _Function) -> _Function:
    """Compile on first use, and cache the result if any cache folder can be written."""
    kernel = numba.njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):
        kernel.enable_caching()
    return cast(_Function, kernel)


def inlined(function: _Function) -> _Function:
    """A scalar function for kernels to call."""
    return cast(_Function, numba.njit(function, error_model="numpy", forceinline=True))


def in_threads(kernel: Callable[..., bool], work_per_row: int, *arrays: Floats) -> bool:
    """Call `kernel` on slices of the arrays that cover the rows; say whether all returned True.

    The pool lives for one call, so there is nothing for a fork to inherit. Numba's own
    `parallel=True` is safe neither under fork nor under Python threads.
    """
    rows = len(arrays[0])
    threads = min(numba.config.NUMBA_NUM_THREADS, rows * work_per_row // _WORK_PER_THREAD, rows)
    if threads < 2:
        return kernel(*arrays)

    def run(part: slice) -> bool:
        return kernel(*(array[part] for array in arrays))

    parts = [slice(rows * i // threads, rows * (i + 1) // threads) for i in range(threads)]
    with ThreadPoolExecutor(threads - 1) as pool:
        others = pool.map(run, parts[1:])
        return all([run(parts[0]), *others])
