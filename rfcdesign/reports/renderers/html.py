"""A document as HTML that loads nothing else: a whole page, or a fragment for a notebook."""

import base64
import warnings
from dataclasses import replace
from functools import cache

import jinja2
import matplotlib

from rfcdesign.core import progress
from rfcdesign.core.errors import visible
from rfcdesign.reports import colours
from rfcdesign.reports.document import Document, Picture, Table, filled
from rfcdesign.reports.figures import rendered

_PIXELS_PER_INCH = 96  # as CSS defines it


def as_page(document: Document) -> str:
    """The whole document."""
    return _render("page.html", document)


def as_fragment(document: Document) -> str:
    """The answer and the body, with long tables shortened."""
    body = [block.shortened() if isinstance(block, Table) else block for block in document.body]
    return _render("notebook.html", replace(document, body=body, details=(), parts=()))


def _render(template: str, document: Document) -> str:
    pictures = [
        block
        for part in (document, *document.parts)
        for block in (*part.body, *part.details)
        if isinstance(block, Picture)
    ]
    images = {}
    with progress.task("Drawing figures", len(pictures)) as advance:
        for picture in pictures:
            images[picture] = _image(picture)
            advance(1)
    return _environment().get_template(template).render(document=document, images=images)


def _image(picture: Picture) -> dict[str, str | int]:
    """The browser sets the figure's text, and so has the glyphs that Matplotlib lacks."""
    figure = picture.draw()
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        content = base64.b64encode(rendered(figure, "svg")).decode()
    width = round(figure.get_figwidth() * _PIXELS_PER_INCH)
    return {"source": f"data:image/svg+xml;base64,{content}", "width": width}


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rfcdesign.reports.renderers"),
        autoescape=True,
        finalize=lambda value: visible(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "colours": colours,
        "filled": filled,
        "kind": lambda block: type(block).__name__,
    }
    return environment
