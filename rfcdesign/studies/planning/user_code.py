"""The functions that a study file names. Loading one runs its module."""

import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rfcdesign.core.errors import RfcError, unknown
from rfcdesign.core.functions import import_function


def named_function(reference: str, folder: Path) -> Callable[..., Any]:
    """The function `module:name`, from a file in `folder` or else from an installed module.

    A file is run afresh and not imported. So an edit takes effect, two folders may each have a
    file of the same name, and its functions reach workers that do not have the file.
    """
    module, _, name = reference.rpartition(":")
    file = (folder / f"{module.removesuffix('.py')}.py").resolve()
    for place in (folder.resolve(), file.parent):
        if str(place) not in sys.path:
            sys.path.append(str(place))
    try:
        if not module or not file.is_file():
            return import_function(reference)
        content = runpy.run_path(str(file), run_name="<study>")
    except RfcError:
        raise
    except (Exception, SystemExit) as error:
        raise RfcError(f"running {module} raised {error!r}: fix that file") from error
    functions: dict[str, Callable[..., Any]] = {k: v for k, v in content.items() if callable(v)}
    if name not in functions:
        raise unknown(f"function of {file.name}", name, functions)
    return functions[name]
