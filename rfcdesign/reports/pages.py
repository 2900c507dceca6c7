"""Self-contained HTML pages. A template extends `page.html` and uses the macros of `parts.html`."""

import base64
import warnings
from dataclasses import dataclass
from functools import cache
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from rfcdesign.core.errors import visible
from rfcdesign.reports import colours
from rfcdesign.reports.figures import rendered


@dataclass(frozen=True)
class Picture:
    source: str  # a data URI
    caption: str


def picture(figure: Figure, caption: str) -> Picture:
    """A figure to embed. The browser sets its text, and so has the glyphs that matplotlib lacks."""
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        content = base64.b64encode(rendered(figure, "svg")).decode()
    return Picture(f"data:image/svg+xml;base64,{content}", caption)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rfcdesign.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["visible"] = visible
    environment.globals["colours"] = colours
    return environment


def render(template: str, **context: Any) -> str:
    """A template of the package, filled in. Every value is escaped."""
    return _environment().get_template(template).render(context)
