"""Public names, and implementations of interfaces, that are imported on first use."""

import sys
from collections.abc import Mapping
from importlib import import_module
from types import ModuleType

# For an interface that a lower package declares, the module of a higher one that implements it.
# The root package fills this in, so that the lower package needs no knowledge of the higher.
IMPLEMENTATIONS: dict[str, str] = {}


def implementation(interface: type) -> ModuleType:
    """The module that implements a protocol."""
    return import_module(IMPLEMENTATIONS[interface.__name__])


def public_name(package: str, homes: Mapping[str, str], name: str) -> object:
    """A package's `__getattr__`. `homes` gives each name's module within the package."""
    if name not in homes:
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    found = getattr(import_module(f"{package}.{homes[name]}"), name)
    setattr(sys.modules[package], name, found)
    return found
