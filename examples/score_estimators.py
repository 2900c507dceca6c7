"""Score SALib's Sobol', FAST and RBD-FAST estimators on problems whose indices are exact.

Run as `python score_estimators.py FOLDER`. It writes scores.csv and scores.png. The score is the
largest error of a first-order index, which all three estimate, as a median over the repeats.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from SALib.analyze import fast, rbd_fast, sobol
from SALib.sample import fast_sampler, latin
from SALib.sample import sobol as sobol_sampler

import rfcdesign as rfc

N = 6
# SALib bootstraps an interval for each index. They are not scored, so ask for the least work.
QUICK = {"num_resamples": 2}


def problems():
    additive = rfc.Target.power_law(N, 2)
    mixed = rfc.Target.by_order(N, [0.5, 0.3, 0.2])
    return {
        "additive, resolution 2": rfc.design(additive, fields=rfc.FieldOptions(resolution=2)),
        "additive, resolution 20": rfc.design(additive, fields=rfc.FieldOptions(resolution=20)),
        "up to order 3, resolution 2": rfc.design(mixed, fields=rfc.FieldOptions(resolution=2)),
    }


def by_sobol(function, inputs, budget, seed):
    x = sobol_sampler.sample(inputs, budget // (N + 2), calc_second_order=False, seed=seed)
    return len(x), sobol.analyze(inputs, function(x), calc_second_order=False, seed=seed, **QUICK)


def by_fast(function, inputs, budget, seed):
    x = fast_sampler.sample(inputs, budget // N, seed=seed)
    return len(x), fast.analyze(inputs, function(x), seed=seed, **QUICK)


def by_rbd_fast(function, inputs, budget, seed):
    x = latin.sample(inputs, budget, seed=seed)
    return len(x), rbd_fast.analyze(inputs, x, function(x), seed=seed, **QUICK)


ESTIMATORS = {"Sobol'": by_sobol, "FAST": by_fast, "RBD-FAST": by_rbd_fast}
STYLES = {"Sobol'": ("o-", "#0072B2"), "FAST": ("s-", "#E69F00"), "RBD-FAST": ("^-", "#009E73")}


def scores(sizes, repeats):
    """One row per problem, estimator and sample size. All keep SALib's default harmonics."""
    for title, problem in problems().items():
        inputs = {"num_vars": N, "names": list(problem.names), "bounds": problem.bounds.tolist()}
        for name, estimator in ESTIMATORS.items():
            for budget in (512 * 2**step for step in range(sizes)):
                errors = []
                for seed in range(1, repeats + 1):  # SALib takes a seed of 0 for none
                    spent, result = estimator(problem, dict(inputs), budget, seed)
                    errors.append(np.abs(result["S1"] - problem.indices.first).max())
                yield title, name, spent, np.median(errors)


def draw(table):
    figure = Figure(figsize=(10, 3.3), layout="constrained")
    panels = table.groupby("problem", sort=False)
    for ax, (title, panel) in zip(figure.subplots(1, 3, sharey=True), panels, strict=True):
        for name, line in panel.groupby("estimator", sort=False):
            shape, colour = STYLES[name]
            ax.loglog(line["evaluations"], line["error"], shape, color=colour, label=name)
        ax.set(title=title, xlabel="evaluations")
    figure.axes[0].set_ylabel("largest first-order error")
    ax.legend(frameon=False)
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write the table and the picture")
    parser.add_argument(
        "--sizes", type=int, default=6, choices=range(1, 13), help="sample sizes, doubling from 512"
    )
    parser.add_argument("--repeats", type=int, default=3, help="seeds for each sample size")
    arguments = parser.parse_args()
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    warnings.filterwarnings("ignore", "FAST confidence intervals")
    rows = scores(arguments.sizes, arguments.repeats)
    table = pd.DataFrame(rows, columns=["problem", "estimator", "evaluations", "error"])
    table.to_csv(arguments.folder / "scores.csv", index=False)
    draw(table).savefig(arguments.folder / "scores.png", dpi=100)
    largest = table.groupby(["problem", "estimator"], sort=False).tail(1)
    print(largest.to_string(index=False, float_format="{:.2g}".format))


if __name__ == "__main__":
    main()
