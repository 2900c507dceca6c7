"""Figs. 1 to 3 of Sala, Baldanzini and Pierini (2017), with fields of our own drawing.

Run as `python gallery.py FOLDER`. It also draws overview.png, the picture in the README.
"""

import argparse
from pathlib import Path

from matplotlib.figure import Figure

import rfcdesign as rfc
from rfcdesign.reports import plots


def surfaces(fields):
    """One surface for each title and field."""
    figure = Figure(figsize=(4.2 * len(fields), 3.6), layout="constrained")
    axes = figure.subplots(1, len(fields), subplot_kw={"projection": "3d"})
    for ax, (title, field) in zip(axes, fields.items(), strict=True):
        plots.surface(rfc.compose(field), ax=ax).set_title(title)
    lows, highs = zip(*(ax.get_zlim() for ax in axes), strict=True)
    for ax in axes:
        ax.set_zlim(min(lows), max(highs))
    return figure


def raw_field(**options):
    """The paper's fields are raw: their values are not centred along each axis."""
    return rfc.Field("x1,x2", pure=False, values={"low": 0, "high": 1}, **options)


def smoothing():
    """Fig. 1: the same cell values without and with the window."""
    same = {"resolution": 5, "shift": 0, "seed": 1}
    return surfaces(
        {
            "Discrete field (exponent 0)": raw_field(exponent=0, **same),
            "Smoothed (exponent 1)": raw_field(exponent=1, **same),
        }
    )


def addition():
    """Fig. 2: two fields of different resolutions, and their weighted sum."""
    coarse, fine = raw_field(resolution=2, seed=2), 0.4 * raw_field(resolution=7, seed=3)
    return surfaces({"Resolution 2": coarse, "Resolution 7": fine, "Their sum": coarse + fine})


def distributions():
    """Fig. 3: first-order indices that follow (i / n)^k, each designed and then verified."""
    figure = Figure(figsize=(6.4, 6.4), layout="constrained")
    for ax, k in zip(figure.subplots(3, sharex=True), (0, 1, 10), strict=True):
        problem = rfc.design(rfc.Target.power_law(10, k), fields=rfc.FieldOptions(resolution=20))
        report = rfc.verify(problem)
        ax.bar(problem.names, problem.indices.first, color="#56B4E9", label="realised")
        ax.plot(problem.names, report.indices.first, "k.", label="estimated by sampling")
        ax.set(title=f"k = {k} (verdict: {report.verdict})", ylabel="first-order index")
    ax.legend(frameon=False)
    return figure


def overview():
    """One target and three landscapes, each with the indices that sampling finds in it."""
    target = {"x1": 0.50, "x2": 0.35, "x1,x2": 0.15}
    landscapes = {
        "rugged": "rugged",
        "smooth": rfc.Smooth(length=0.35),
        "funnel 0.8, rugged 0.2": {rfc.Funnel(condition=3): 0.8, "rugged": 0.2},
    }
    figure = Figure(figsize=(10.5, 4))
    margins = {"left": 0, "right": 0.98, "bottom": 0.06, "top": 0.8, "wspace": 0.05}
    axes = figure.subplots(1, 3, subplot_kw={"projection": "3d"}, gridspec_kw=margins)
    for ax, (title, landscape) in zip(axes, landscapes.items(), strict=True):
        problem = rfc.design(target, landscape=landscape, seed=2)
        estimates = rfc.verify(problem).indices
        plots.surface(problem, points=161, ax=ax).set_box_aspect((4, 4, 2.8))
        sampled = ", ".join(f"{estimates[subset]:.2f}" for subset in target)
        ax.set_title(f"{title}\nsampled indices: {sampled}", fontsize="medium")
    figure.suptitle("One target: " + ", ".join(f"S({u}) = {s:.2f}" for u, s in target.items()))
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write the pictures")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    figures = {"fig1": smoothing, "fig2": addition, "fig3": distributions, "overview": overview}
    for name, draw in figures.items():
        draw().savefig(folder / f"{name}.png", dpi=100)
        print(folder / f"{name}.png")


if __name__ == "__main__":
    main()
