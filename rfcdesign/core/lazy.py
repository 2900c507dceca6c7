"""Public names that are imported on first use."""

import sys
from collections.abc import Mapping
from importlib import import_module


def public_name(package: str, homes: Mapping[str, str], name: str) -> object:
    """A package's `__getattr__`. `homes` gives each name's module within the package."""
    if name not in homes:
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    value = getattr(import_module(f"{package}.{homes[name]}"), name)
    setattr(sys.modules[package], name, value)
    return value
