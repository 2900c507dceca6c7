"""Problems and optimisers, packed so that each run unpacks a copy of its own."""

import copy
import pickle
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from rfcdesign.core.errors import RfcError
from rfcdesign.studies.optimisers.optimiser import Optimiser
from rfcdesign.studies.running.fingerprints import in_library

_Content = TypeVar("_Content")


def pack(content: _Content, label: str) -> Callable[[], _Content]:
    """For another process. It is pickled once, however many runs use it."""
    import cloudpickle

    try:
        pickled = cloudpickle.dumps(content)
    except Exception as error:
        raise RfcError(
            f"{label} cannot be sent to another process ({error}): make what cannot be "
            "pickled inside the function, or run in this process with workers 0"
        ) from error
    return partial(_unpack, pickled, label, [p for p in sys.path if p and not in_library(p)])


def copy_optimiser(optimiser: Optimiser) -> Optimiser:
    """For this process: a copy as a worker would get it, which shares what cannot be pickled."""
    copied = _copy(optimiser)
    if copied is optimiser:
        copied = copy.copy(optimiser)
        copied.method = _copy(optimiser.method)
        copied.options = {key: _copy(value) for key, value in optimiser.options.items()}
    return copied


def _copy(content: _Content) -> _Content:
    try:
        return pack(content, "")()
    except RfcError:
        return content


def _unpack(pickled: bytes, label: str, folders: list[str]) -> Any:
    sys.path.extend(folder for folder in folders if folder not in sys.path)
    try:
        return pickle.loads(pickled)
    except Exception as error:
        raise RfcError(
            f"a worker cannot load {label} ({error}): install what it imports there"
        ) from error
