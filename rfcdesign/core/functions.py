"""Users' own functions: calling them safely, naming them, and finding them by name."""

import pkgutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, abridged

# A user's function. It takes points (N, n) and returns N values, or one point (n,) and one value.
Function = Callable[[Floats], ArrayLike]


def is_program(function: object) -> bool:
    """Whether it takes its inputs and gives its outputs by name, as a `Program` does."""
    return hasattr(type(function), "_on_variables")


def on_variables(function: Any, variables: object, responses: Sequence[str] | None = None) -> Any:
    """A function as it is, or a `Program` as a function of arrays with these variables' columns.

    That gives the `responses` in this order or, if they are None, all the program's outputs.
    """
    return function._on_variables(variables, responses) if is_program(function) else function


def describe_point(point: Floats, names: Sequence[str]) -> str:
    return abridged([f"{n}={v!r}" for n, v in zip(names, point.tolist(), strict=True)], 20)


def real_array(result: Any) -> Any:
    """What a function returned, as an array of real numbers. A masked value becomes NaN."""
    try:
        values = np.asarray(result)
    except ValueError:
        values = np.empty(0, dtype=object)
    if values.dtype.kind not in "fiub":
        raise RfcError(f"the function returned {result!r:.60}: it must return real numbers")
    return np.where(result.mask, np.nan, values) if np.ma.isMaskedArray(result) else values


def checked_values(function: Callable[[Floats], Any], x: Floats, names: Sequence[str]) -> Floats:
    """A function's value at each row of `x`, which must be finite.

    The function gets a copy of the points, and its exceptions reach the caller unchanged.
    """
    values: Floats = real_array(function(x.copy()))
    if values.shape not in ((len(x),), (len(x), 1)):
        raise RfcError(
            f"the function returned shape {values.shape} for points of shape {x.shape}: it must "
            "return one value per row; of several outputs, pick one, as in lambda x: f(x)[:, 0]"
        )
    values = values.astype(np.float64).reshape(len(x))
    require_finite(values, x, names)
    return values


def require_finite(values: Floats, x: Floats, names: Sequence[str]) -> None:
    """Refuse values (N,) or (N, m) at the points `x` of which any is not finite."""
    if not np.isfinite(values).all():
        place = tuple(np.argwhere(~np.isfinite(values))[0])
        raise RfcError(
            f"the function returned {values[place]} at {describe_point(x[place[0]], names)}: "
            "it must be finite everywhere; fix it, or narrow the bounds"
        )


def reference_to(function: object) -> str | None:
    """The `module:name` by which another process could import a function, if there is one."""
    module, name = getattr(function, "__module__", ""), getattr(function, "__qualname__", "")
    imported: object = sys.modules.get(module) if module != "__main__" else None
    for part in name.split("."):
        imported = getattr(imported, part, None)
    return f"{module}:{name}" if imported is function else None


def import_function(reference: str) -> Callable[..., Any]:
    """The function `module:name`. This runs the module, which may lie in the current folder."""
    if ":" not in reference:
        raise RfcError(f"{reference!r} does not name a function: write it as module:function")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    module, _, name = reference.partition(":")
    try:
        function: object = pkgutil.resolve_name(f"{module.removesuffix('.py')}:{name}")
    except (ImportError, AttributeError, ValueError) as error:
        raise RfcError(
            f"cannot import {reference}: {error}; check the name, and run from the module's folder"
        ) from error
    if not callable(function):
        raise RfcError(f"{reference} is not a function: name one that takes points")
    return function
