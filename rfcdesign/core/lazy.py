"""What is made on first use: public names, and cached properties."""

import sys
from collections.abc import Mapping
from functools import cached_property
from importlib import import_module
from typing import Any


def public_name(package: str, homes: Mapping[str, str], name: str) -> object:
    """A package's `__getattr__`. `homes` gives each name's module within the package."""
    if name not in homes:
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    value = getattr(import_module(f"{package}.{homes[name]}"), name)
    setattr(sys.modules[package], name, value)
    return value


def uncached(kind: type, state: dict[str, Any]) -> dict[str, Any]:
    """An object's state without its cached properties, which a pickle need not hold."""
    cached = {name for name in state if isinstance(getattr(kind, name, None), cached_property)}
    return {name: value for name, value in state.items() if name not in cached}
