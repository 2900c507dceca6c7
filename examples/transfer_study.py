"""Does a ranking of optimisers on representative problems hold on the function itself?

    python examples/transfer_study.py --picture transfer.png     some minutes of CPU
    python examples/transfer_study.py --quick                    a few seconds, and no evidence

Needs the packages uqtestfuns, ioh and cma. docs/evidence.md has the results.
"""

import argparse
import sys
import time

import ioh
import numpy as np
import uqtestfuns
from scipy import optimize, stats

import rfcdesign as rfc
from rfcdesign.reports import colours
from rfcdesign.reports.figures import figure_of, legend, save_figure
from rfcdesign.reports.plots.rows import named_rows, whiskers
from rfcdesign.studies import Case, Optimiser

MODELS = ("WingWeight", "Borehole", "Piston", "Sulfur", "Flood", "Ishigami")
BBOB = {
    3: "separable Rastrigin",
    15: "rotated Rastrigin",
    17: "Schaffer",
    19: "Griewank-Rosenbrock",
    21: "Gallagher",
    24: "Lunacek",
}
BBOB_DIMENSION = 5
RUNS_PER_VARIABLE = 50
DECIMALS = 6  # results tie if they agree to this many decimals of a standard deviation
RESAMPLES = 1000
ARMS = ("represented", "indices only", "generic fields", "Rosenbrock", "itself")


def restarted(objective, bounds, budget, seed, local):
    """One of SciPy's local methods from random points, until the budget ends the run."""
    rng, (low, high) = np.random.default_rng(seed), bounds.T
    while True:
        optimize.minimize(
            lambda u: objective(np.clip(low + (high - low) * u, low, high)),
            rng.random(len(low)),
            method=local,
            bounds=[(0, 1)] * len(low),
        )


OPTIMISERS = [
    Optimiser("random-search"),
    Optimiser("ga", population=20),
    Optimiser("de", popsize=4, updating="deferred"),
    Optimiser("de", popsize=10, strategy="rand1bin", updating="deferred"),
    Optimiser("cma-es"),
    Optimiser("dual-annealing"),
    Optimiser(restarted, local="L-BFGS-B"),
    Optimiser(restarted, local="Nelder-Mead"),
]


def model(name):
    """An input that is not uniform is searched between its 1% and 99% quantiles."""
    function = getattr(uqtestfuns, name)()
    bounds = [
        m.icdf(np.array([0.0, 1.0] if m.distribution == "uniform" else [0.01, 0.99]))
        for m in function.prob_input.marginals
    ]
    return Case(lambda x: function(x), np.array(bounds), name=name)


def bbob(number, name):
    problem = ioh.get_problem(number, instance=1, dimension=BBOB_DIMENSION)
    bounds = [(-5, 5)] * BBOB_DIMENSION
    return Case(lambda x: np.array(problem(x)), bounds, name=f"f{number} {name}")


def ranks(name, problems, budget):
    """The rank of each optimiser (columns) in one run on each problem (rows); 1 is the best."""
    cases = [Case(problem, name=name, instance=k) for k, problem in enumerate(problems)]
    results = rfc.study(
        cases, OPTIMISERS, budget_per_variable=budget, targets=[], repeats=1, workers=0
    )
    if results.failed:
        raise RuntimeError(results.notes[0])
    runs = results.best_at(budget * cases[0].dimension)
    best = runs.pivot(index="instance", columns="optimiser", values="best").to_numpy()
    gaps = (best - best.min(axis=1, keepdims=True)) / cases[0].standard_deviation()
    return stats.rankdata(gaps.round(DECIMALS), axis=1)


def resampled(table, rng):
    """The mean ranks, and below them those of bootstrap samples of the rows."""
    rows = rng.integers(len(table), size=(RESAMPLES, len(table)))
    return np.vstack([table.mean(axis=0), table[rows].mean(axis=1)])


def kendall(left, right):
    """Kendall's tau-b between two tables of mean ranks, row by row."""
    a, b = (np.sign(m[:, :, None] - m[:, None, :]).reshape(len(m), -1) for m in (left, right))
    return (a * b).sum(axis=1) / np.sqrt((a**2).sum(axis=1) * (b**2).sum(axis=1))


def transfer(case, generic, repeats, budget, rng):
    """The fit's Q2, and per arm the tau against the function: measured first, then resampled."""
    bounds = case.bounds.tolist()
    like = rfc.represent(case.problem, variables=bounds, budget=RUNS_PER_VARIABLE * len(bounds))
    problems = {
        "original": [case.problem] * repeats,
        "represented": [like.instance(k) for k in range(repeats)],
        "indices only": [rfc.design(like.target, variables=bounds, seed=k) for k in range(repeats)],
        "itself": [case.problem] * repeats,  # another name gives the runs other seeds
    }
    means = generic | {
        arm: resampled(ranks(f"{case.name}, {arm}", instances, budget), rng)
        for arm, instances in problems.items()
    }
    return like.fit.q2, [kendall(means["original"], means[arm]) for arm in ARMS]


def medians(taus, rng):
    """Per arm, the median over the functions. The resamples draw the functions anew too."""
    picks = rng.integers(len(taus), size=(len(taus), 1, RESAMPLES + 1))
    picks[:, 0, 0] = range(len(taus))
    return np.median(np.take_along_axis(taus, picks, axis=0), axis=0)


def interval(values):
    return np.quantile(values[1:], [0.025, 0.975])


def show(*cells, taus=()):
    estimates = ("{:.2f} [{:.2f}, {:.2f}]".format(tau[0], *interval(tau)) for tau in taus)
    print("|", " | ".join([*cells, *estimates]), "|", flush=True)


def draw(names, taus, path):
    ax, rows = named_rows(None, names), np.arange(len(names))
    figure_of(ax).set_size_inches(7, 1.2 + 0.38 * len(names))
    palette = (*colours.SERIES[:4], colours.INK)
    for place, (arm, colour, marker) in enumerate(zip(ARMS, palette, "osv^x", strict=True)):
        heights = rows + 0.15 * (place - 2)
        ax.plot(taus[:, place, 0], heights, marker, color=colour, label=arm, markersize=4)
        whiskers(ax, heights, [interval(tau) for tau in taus[:, place]], color=colour, alpha=0.4)
    ax.axvline(0.7, color=colours.INK, linestyle=":", linewidth=1)
    ax.set(xlim=(-1, 1.03), xlabel="Kendall's tau against the function, with 95% interval")
    legend(ax)
    save_figure(figure_of(ax), path)


def main(arguments):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="two functions, and tiny runs")
    parser.add_argument("--picture", help="where to draw the results")
    options = parser.parse_args(arguments)
    cases = [*map(model, MODELS), *map(bbob, BBOB, BBOB.values())]
    cases, repeats, budget = (cases[5:7], 2, 20) if options.quick else (cases, 20, 60)
    rng = np.random.default_rng(0)
    fixed = {
        "generic fields": rfc.design(rfc.Target.by_order(BBOB_DIMENSION, [0.7, 0.3])),
        "Rosenbrock": bbob(8, "Rosenbrock").problem,
    }
    generic = {arm: resampled(ranks(arm, [p] * repeats, budget), rng) for arm, p in fixed.items()}
    show("function", "n", "Q2", *ARMS)
    show(*["---"] * (3 + len(ARMS)))
    found = []
    for case in cases:
        q2, taus = transfer(case, generic, repeats, budget, rng)
        show(case.name, str(case.dimension), f"{q2:.3f}", taus=taus)
        found.append(taus)
    middle = medians(np.array(found), rng)
    show("median", "", "", taus=middle)
    show("lead of represented", "", "", "", taus=middle[0] - middle[1:])
    if options.picture:
        names = [*(case.name for case in cases), "median"]
        draw(names, np.array([*found, middle]), options.picture)
    print(f"\n{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main(sys.argv[1:])
