"""How kernels are compiled and cached, and how a large batch is shared among threads."""

import hashlib
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np

_Function = TypeVar("_Function", bound=Callable[..., object])

INTERPRETED = bool(numba.config.DISABLE_JIT)  # by NUMBA_DISABLE_JIT=1, for debugging

# A thread is worth starting for about a millisecond of work.
_WORK_PER_THREAD = 2**19


def compiled(function: _Function, nogil: bool = True) -> _Function:
    """Compile on first use, and cache the result if any cache folder can be written.

    Numba checks a cached kernel against its own file alone. The name under which it is cached
    therefore holds a digest of all that it can inline from other files.
    """
    if INTERPRETED:
        return cast(_Function, wraps(function)(np.errstate(all="ignore")(function)))
    sources = repr(sorted(_sources(function.__globals__, {}).items()))
    function.__qualname__ += "_" + hashlib.sha256(sources.encode()).hexdigest()[:12]
    kernel = numba.njit(function, nogil=nogil, error_model="numpy")
    with suppress(RuntimeError):
        kernel.enable_caching()
    return cast(_Function, kernel)


def brief(function: _Function) -> _Function:
    """Like `compiled`, for a call so short that releasing the GIL would be much of its cost."""
    return compiled(function, nogil=False)


def _sources(module: dict[str, Any], sources: dict[str, object]) -> dict[str, object]:
    """A module's text and numbers, and those of each module whose Numba functions it imports."""
    constants = [item for item in module.items() if isinstance(item[1], int | float | np.number)]
    sources[module["__name__"]] = Path(module["__file__"]).read_bytes(), constants
    for value in list(module.values()):
        if not type(value).__module__.startswith("numba."):
            continue
        home = value.__module__
        if home and not home.startswith("numba.") and home not in sources:
            _sources(vars(sys.modules[home]), sources)
    return sources


@cache
def entry_point(kernel: Callable[..., Any], signature: tuple[Any, ...]) -> Callable[..., Any]:
    """A kernel compiled for one signature, which the caller must keep to: nothing checks it.

    Read-only arrays then cost no second compilation, and a call costs no dispatch.
    """
    if INTERPRETED:
        return kernel
    return cast(Callable[..., Any], cast(Any, kernel).compile(signature))


def inlined(function: _Function) -> _Function:
    """A function for kernels to call. Import it by name, so that the cache's digest sees it."""
    hidden = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}  # Python cannot call it
    return cast(_Function, numba.njit(function, error_model="numpy", forceinline=True, **hidden))


def pasted(function: _Function) -> _Function:
    """Like `inlined`, for a large function with one caller. It is then optimised only once."""
    return cast(_Function, numba.njit(function, error_model="numpy", inline="always"))


def in_threads(kernel: Callable[..., bool], work_per_row: int, *arrays: Any) -> bool:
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
