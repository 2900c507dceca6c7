"""The optional libraries."""

from importlib.util import find_spec

from rfcdesign.core.errors import RfcError


def require(module: str, extra: str | None = None) -> None:
    """Refuse, with the remedy, if `module` is not installed."""
    if find_spec(module) is None:
        raise RfcError(f"{module} is not installed: pip install 'rfcdesign[{extra or module}]'")
