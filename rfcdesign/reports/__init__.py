"""Showing results: terminal, plots and HTML."""

from typing import TYPE_CHECKING

__all__ = ["save_report"]

if TYPE_CHECKING:
    from rfcdesign.reports.likeness_report import save_report
else:

    def __getattr__(name: str) -> object:
        """Import on first use, so that the package alone does not load Matplotlib."""
        if name != "save_report":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from rfcdesign.reports.likeness_report import save_report

        return save_report
