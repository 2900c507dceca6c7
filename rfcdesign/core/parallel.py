"""Work that is shared among the cores, and linear algebra that is kept to one of them."""

from collections.abc import Callable, Sequence
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

from rfcdesign.core import progress

_Arguments = ParamSpec("_Arguments")
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def one_thread(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Matrices of a few hundred rows gain little from threads, whose number changes rounding."""

    @wraps(function)
    def limited(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        with _thread_pools().limit(limits=1):
            return function(*arguments, **keywords)

    return limited


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  (the controller sees only the libraries that are loaded)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def each(
    function: Callable[[_Item], _Result], items: Sequence[_Item], description: str, spread: bool
) -> list[_Result]:
    """`function` of each item, with progress; in a process per core if `spread`."""
    from joblib import Parallel, cpu_count, delayed

    workers = min(cpu_count(), len(items)) if spread else 1
    calls = Parallel(workers, return_as="generator", batch_size=1, max_nbytes=None)
    results = []
    with progress.task(description, len(items)) as advance:
        for result in calls(map(delayed(function), items)):
            results.append(result)
            advance(1)
    return results
