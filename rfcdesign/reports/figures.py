"""Figures that need neither pyplot nor a display: making them, labelling them, saving them."""

import io
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rfcdesign.core.errors import RfcError, visible
from rfcdesign.files.access import PathLike
from rfcdesign.files.outputs import PICTURE, write_output

# Without its date, a figure gives the same file every time. By the creator, a command knows a
# picture that it may replace.
_CREATOR = "Drawn by rfcdesign"
_METADATA: dict[str, dict[str, str | None]] = {
    "png": {"Software": _CREATOR},
    "svg": {"Date": None, "Creator": _CREATOR, "Format": None, "Type": None},
    "pdf": {"CreationDate": None, "Creator": _CREATOR},
}
_LONGEST_LABEL = 100


def new_figure(width: float, height: float) -> Figure:
    """A figure that a notebook displays, also if pyplot was never imported."""
    figure = Figure(figsize=(width, height), layout="constrained")
    vars(figure)["_repr_png_"] = partial(rendered, figure, "png", dpi=100)
    return figure


def axes_for(
    ax: Axes | None, height: float = 4.0, width: float = 6.4, projection: str | None = None
) -> Axes:
    """The caller's axes, or new ones on a figure of their own, which a notebook displays."""
    if isinstance(ax, Axes):
        return ax
    if ax is not None:
        raise RfcError(f"ax is of type {type(ax).__name__}: give one matplotlib Axes, or omit it")
    figure = new_figure(width, height)
    new: Axes = figure.add_subplot(projection=projection)
    vars(new)["_repr_png_"] = vars(figure)["_repr_png_"]
    return new


def plain(name: str) -> str:
    """Users' text as a label of one line: never read as mathematics, and of a bounded length."""
    shown, half = visible(name), _LONGEST_LABEL // 2
    if len(shown) > _LONGEST_LABEL:
        shown = f"{shown[:half]}…{shown[1 - half :]}"
    return shown.replace("$", r"\$")


def wrapped(name: str, width: int) -> str:
    """A `plain` label in lines of about `width` characters, broken between words."""
    lines = [""]
    for word in re.split(r"(?<=[ _,.-])", plain(name)):
        if lines[-1] and len(lines[-1] + word) > width:
            lines.append("")
        lines[-1] += word
    return "\n".join(lines)


def extra_room(labels: Sequence[str]) -> float:
    """The inches by which a figure must grow to fit these labels beside its axes."""
    longest = max(len(line) for label in labels for line in label.split("\n"))
    return 0.085 * max(0, longest - 12)


def legend(ax: Axes) -> None:
    """A legend above the axes, where it hides no data."""
    entries = zip(*ax.get_legend_handles_labels(), strict=True)
    handles, labels = zip(*sorted(entries, key=lambda entry: entry[1] != "target"), strict=True)
    ax.legend(
        handles,
        labels,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=len(labels) if sum(len(label) + 6 for label in labels) <= 60 else 2,
        frameon=False,
        fontsize="small",
        borderaxespad=0.1,
        columnspacing=1.2,
        handletextpad=0.4,
    )


def rendered(figure: Figure, form: str, dpi: int = 150) -> bytes:
    """A figure as "png", "svg" or "pdf"."""
    file = io.BytesIO()
    # Journals ask for TrueType fonts, and matplotlib's default is Type 3.
    with matplotlib.rc_context({"svg.hashsalt": "rfcdesign", "pdf.fonttype": 42}):
        figure.savefig(file, format=form, dpi=dpi, metadata=_METADATA[form])
    return file.getvalue()


def figure_of(ax: Axes) -> Figure:
    return ax.figure.figure  # the outer figure, also of axes in a subfigure


def picture_format(path: PathLike) -> str:
    """The format that a picture's file name asks for."""
    form = Path(path).suffix.lower().removeprefix(".")
    if form not in _METADATA:
        raise RfcError(f"cannot write a picture to {path}: end the name with .png, .svg or .pdf")
    return form


def save_figure(figure: Figure, path: PathLike) -> None:
    """Write a picture. An existing file is replaced whole or not at all."""
    write_output(path, rendered(figure, picture_format(path)), PICTURE)
