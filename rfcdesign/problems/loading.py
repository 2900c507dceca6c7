"""Opening a saved problem or system."""

from collections.abc import Callable
from typing import Any

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.files.access import PathLike
from rfcdesign.problems import storage
from rfcdesign.problems.problem import Problem
from rfcdesign.problems.systems import storage as system_storage
from rfcdesign.problems.systems.system import System


def load(
    path: PathLike, *, base: Callable[[Floats], Any] | None = None, allow_import: bool = False
) -> Problem | System:
    """Open a saved problem or system, and check that it gives the values that were saved with it.

    Args:
        path: The file that `save` or `rfcdesign design` wrote.
        base: The base function, if the problem was designed on one.
        allow_import: Whether to import, and so run, the module of the base that the file names.

    Returns:
        The problem or the system.

    Examples:
        >>> import rfcdesign as rfc
        >>> problem = rfc.design({"x1": 0.4, "x1,x2": 0.6})
        >>> problem.save("problem.json")
        >>> rfc.load("problem.json")([0.2, 0.7]) == problem([0.2, 0.7])
        True
    """
    content = storage.read(path)
    try:
        variables, components = storage.restore_components(content, path, base, allow_import)
        if "responses" in content:
            return System(system_storage.restore(content, variables, components, path))
        weights = [saved["weight"] for saved in content["components"]]
        return Problem(storage.restore_response(content, variables, components, weights, path))
    except RfcError:
        raise
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise RfcError(f"{path} is malformed ({error!r}): save the problem again") from error
