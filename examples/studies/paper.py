"""Run the paper's four experiments, and print the numbers and draw the figure of docs/evidence.md.

    python examples/studies/paper.py results

A study that is already in results/NAME is resumed.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import rfcdesign as rfc

NAMES = ("exponent", "order", "resolution", "dimension")
EPSILON = 0.001
DRAWS = 10_000


def measures(cost, hit):
    """Per swept value, from arrays (..., instances, values)."""
    solved = hit.sum(axis=-2)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = (cost * hit).sum(axis=-2) / solved
        square = (cost**2 * hit).sum(axis=-2) / solved
        sd = np.sqrt((square - mean**2) * solved / (solved - 1))
        return {"ert": cost.sum(axis=-2) / solved, "mean": mean, "sd": sd}


def limits(draws):
    return np.nanquantile(draws, [0.025, 0.975], axis=0, method="nearest")


def shown(value, low, high):
    return "{} [{}, {}]".format(*(f"{float(f'{x:.3g}'):,.10g}" for x in (value, low, high)))


def resampled(results, target):
    """The measures, and their bootstrap draws."""
    runs = results.runs[results.runs["target"] == target]
    cost, hit = (
        runs.pivot(index="instance", columns="value", values=column).to_numpy(float)
        for column in ("cost", "success")
    )
    # An instance has the same seed at every value, so whole instances are resampled.
    picks = np.random.default_rng(0).integers(len(cost), size=(DRAWS, len(cost)))
    return measures(cost, hit), measures(cost[picks], hit[picks])


def ratio(found, drawn, last):
    return shown(found[last] / found[0], *limits(drawn[:, last] / drawn[:, 0]))


def report(name, results, ax):
    summary = results.summary[results.summary["target"] == EPSILON]
    found, drawn = resampled(results, EPSILON)
    x, parameter = summary["value"].to_numpy(float), summary["parameter"].iloc[0]
    print(f"\n{name}\n| {parameter} | Solved | ERT | Mean of solved | Their sd |")
    for i, row in enumerate(summary.itertuples()):
        cells = [shown(found[key][i], *limits(drawn[key][:, i])) for key in ("mean", "sd")]
        cells = cells if row.successes >= 10 else ["", ""]
        ert = shown(row.ert, row.ert_low, row.ert_high)
        print(f"| {row.value:g} | {row.successes} | {ert} | {' | '.join(cells)} |")
    enough = summary["successes"].to_numpy() >= 10
    last = np.flatnonzero(enough)[-1]
    for key in found:
        print(f"{key} at {x[last]:g} over that at {x[0]:g}: {ratio(found[key], drawn[key], last)}")
    for target in results.targets[:-1] if name == "exponent" else ():
        looser = (values["ert"] for values in resampled(results, target))
        print(f"the same for ert to the target {target:g}: {ratio(*looser, last)}")
    for key in ("ert", "mean") if name == "dimension" else ():
        slope, slopes = (
            np.diff(np.log(y[key][..., enough])) / np.diff(np.log(x[enough]))
            for y in (found, drawn)
        )
        print(f"log-log slopes of {key}:", *map(shown, slope, *limits(slopes)), sep="\n  ")
    print(*results.notes, sep="\n")

    ert, low, high = summary[["ert", "ert_low", "ert_high"]].to_numpy(float).T
    ax.plot(x, ert, "o-", color="#0072B2", markersize=4, label="ERT, all runs")
    ax.vlines(x, low, np.where(np.isfinite(high), high, low), "#0072B2")
    ax.plot(x[np.isinf(ert)], low[np.isinf(ert)], "^", color="#0072B2", markerfacecolor="none")
    mean = found["mean"][enough]
    ax.plot(x[enough], mean, "s-", color="#E69F00", markersize=4, label="mean of solved runs")
    ax.vlines(x[enough], *limits(drawn["mean"][:, enough]), "#E69F00")
    scale = "log" if name in ("resolution", "dimension") else "linear"
    ax.set(xscale=scale, yscale="log", xlabel=f"{name} {parameter}", ylabel="evaluations")
    ax.set_xticks(x, [f"{value:g}" for value in x])
    ax.set_xticks([], minor=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    out = Path(sys.argv[1])
    figure = Figure(figsize=(8, 5.5), layout="constrained")
    for name, ax in zip(NAMES, figure.subplots(2, 2).flat, strict=True):
        results = rfc.study(Path(__file__).with_name(f"paper_{name}.toml"), out=out / name)
        report(name, results, ax)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    figure.savefig(out / "paper.png", dpi=100)
