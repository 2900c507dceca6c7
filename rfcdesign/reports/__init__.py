"""Showing results: terminal, plots and HTML."""

from functools import partial
from typing import TYPE_CHECKING

from rfcdesign.core.lazy import public_name

__all__ = ["save_report"]

if TYPE_CHECKING:
    from rfcdesign.reports.representation.output import save_report
else:  # on first use, so that the package alone does not load Matplotlib
    __getattr__ = partial(public_name, __name__, {"save_report": "representation.output"})
