"""An object's state without what it has cached."""

from functools import cached_property
from typing import Any


def uncached(kind: type, state: dict[str, Any]) -> dict[str, Any]:
    cached = {name for name in state if isinstance(getattr(kind, name, None), cached_property)}
    return {name: value for name, value in state.items() if name not in cached}
