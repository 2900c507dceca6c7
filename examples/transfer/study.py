"""Does a ranking of optimisers on representative problems hold on the function itself?

    python -m examples.transfer.study --store DIR --picture transfer.png    the half set aside
    python -m examples.transfer.study --half tuning                         the other half
    python -m examples.transfer.study --quick                               seconds, no evidence

Needs the packages pymoo, uqtestfuns, ioh and cma. docs/evidence.md has the results.
"""

import argparse
import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from scipy import optimize, stats
from scipy.spatial.distance import cdist
from scipy.stats import qmc
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

import rfcdesign as rfc
from rfcdesign.cli.represent import candidates
from rfcdesign.core import streams
from rfcdesign.reports import colours
from rfcdesign.reports.figures import figure_of, legend, save_figure
from rfcdesign.reports.plots.rows import named_rows, whiskers
from rfcdesign.studies import Case
from rfcdesign.variables.variables import as_variables

from . import problems

RUNS_PER_VARIABLE = 50
INSTANCES = 20  # as the command writes; the rounds take them in turn
DECIMALS = 9  # results tie if they agree to this many decimals of a standard deviation
RESAMPLES = 1000
ARMS = ("represented", "Gaussian process", "generic", "itself")
KINDS = problems.FAMILIES


def as_case(simulator, function=None):
    function = function or simulator.function
    if len(simulator.limits):
        return Case(function, simulator.variables, constraints=len(simulator.limits))
    return Case(lambda x: function(x)[:, 0], simulator.variables)


def table_of_runs(simulator):
    variables = as_variables(simulator.variables)
    design = qmc.LatinHypercube(len(variables), rng=0).random(RUNS_PER_VARIABLE * len(variables))
    x = variables.from_unit(design)
    return x, simulator.function(x)


def represent(simulator):
    (x, y), options = table_of_runs(simulator), {"variables": simulator.variables, "failed": []}
    if not len(simulator.limits):
        return rfc.represent(x, y[:, 0], **options)
    columns = {f"g{k}" if k else "f": column for k, column in enumerate(y.T)}
    limits = dict.fromkeys(list(columns)[1:], (None, 0))
    return rfc.represent(x, columns, constraints=limits, **options)


def gaussian_process(x, y):
    """The mean of a process with one length per input, on a log scale if the skew is above 2."""
    logged = stats.skew(y) > 2
    shift = 0.0 if y.min() > 0 else y.min() - (np.median(y) - y.min()) / 100
    t = np.log(y - shift) if logged else y
    standard, (low, width) = (t - t.mean()) / t.std(), (x.min(axis=0), np.ptp(x, axis=0))
    u = (x - low) / width

    def search(loss, start, bounds):
        found = optimize.minimize(loss, start, jac=True, bounds=bounds, options={"maxfun": 30})
        return found.x, found.fun

    kernel = kernels.ConstantKernel() * kernels.RBF(np.ones(x.shape[1]), (0.02, 100))
    kernel += kernels.WhiteKernel(1e-2, (1e-6, 1))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # The lengths come from 200 runs, to save time. The mean then uses all.
        kernel = (
            GaussianProcessRegressor(kernel, optimizer=search).fit(u[:200], standard[:200]).kernel_
        )
    weights = GaussianProcessRegressor(kernel, optimizer=None).fit(u, standard).alpha_
    weights, lengths = weights * kernel.k1.k1.constant_value * t.std(), kernel.k1.k2.length_scale
    centres, level = u / lengths, t.mean()

    def mean(points):
        squares = cdist((points - low) / width / lengths, centres, "sqeuclidean")
        fitted = level + np.exp(-squares / 2) @ weights
        return shift + np.exp(fitted) if logged else fitted

    return mean


def best_values(label, cases, optimisers, budget):
    """Each optimiser's (columns) best feasible value in one run on each case (rows).

    They are in standard deviations above the row's best, and infinite where none was feasible.
    """
    rows = []
    for number, case in enumerate(cases):
        seed = streams.derive(0, label, number) % 2**31
        runs = [
            optimiser.run(case, budget=budget * case.dimension, seed=seed + k)
            for k, optimiser in enumerate(optimisers)
        ]
        best = np.array([run.best_value for run in runs])
        least = best.min() if np.isfinite(best).any() else 0.0
        rows.append(((best - least) / runs[0].problem.deviations()[0]).tolist())
    return rows


def run_arm(arm, name, rounds, budget):
    """What is stored of one arm: the best values, and for `represent` what it said of itself."""
    simulator, said = problems.simulator(name), {}
    if arm == "represented":
        like = represent(simulator)
        drawn = [Case(like.instance(k + 1)) for k in range(min(rounds, INSTANCES))]
        cases = [drawn[k % len(drawn)] for k in range(rounds)]
        outputs = [like[own] for own in like.responses] if len(simulator.limits) else [like]
        said = {"trust": like.trust.level, "error": like.trust.error}
        said["q2"] = min(own.fit.q2 for own in outputs)
    elif arm == "Gaussian process":
        x, y = table_of_runs(simulator)
        means = [gaussian_process(x, column) for column in y.T]
        cases = [as_case(simulator, lambda x: np.column_stack([own(x) for own in means]))] * rounds
    else:
        cases = [as_case(simulator)] * rounds
    optimisers = candidates(constrained=len(simulator.limits) > 0)
    return said | {"best": best_values(f"{name}, {arm}", cases, optimisers, budget)}


def stored_arm(folder, arm, name, rounds, budget):
    """An arm is run once, and kept in the folder if there is one."""
    path = folder and Path(folder) / f"{name} {arm} {rounds} {budget}.json"
    if path and path.exists():
        return json.loads(path.read_text())
    start = time.process_time()
    found = run_arm(arm, name, rounds, budget) | {"seconds": time.process_time() - start}
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(found))
    return found


def mean_ranks(arm, rng):
    """The optimisers' mean ranks, and below them those of bootstrap samples of the rounds."""
    table = stats.rankdata(np.round(arm["best"], DECIMALS), axis=1)
    rows = rng.integers(len(table), size=(RESAMPLES, len(table)))
    return np.vstack([table.mean(axis=0), table[rows].mean(axis=1)])


def kendall(left, right):
    """Kendall's tau-b between two tables of mean ranks, row by row. 0 where all tie."""
    a, b = (np.sign(m[:, :, None] - m[:, None, :]).reshape(len(m), -1) for m in (left, right))
    return (a * b).sum(axis=1) / np.sqrt((a**2).sum(axis=1) * (b**2).sum(axis=1)).clip(1)


def regret(truth, ranks):
    """How many places the stand-in's winner lies behind the true one, in true mean rank."""
    return truth[ranks == ranks.min()].mean() - truth.min()


def medians(taus, rng):
    """Per arm, the median over the functions. The resamples draw the functions anew too."""
    picks = rng.integers(len(taus), size=(len(taus), 1, RESAMPLES + 1))
    picks[:, 0, 0] = range(len(taus))
    return np.median(np.take_along_axis(taus, picks, axis=0), axis=0)


def interval(values):
    return np.quantile(values[1:], [0.025, 0.975])


def show(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def study_kind(kind, names, arms, run, rng):
    """Print one table. Gives the taus (functions and then their median, arms, resamples)."""
    print(f"\n{kind}: Kendall's tau (regret in places)\n")
    show("function", "least Q2", "trust", *arms)
    show(*["---"] * (3 + len(arms)))
    taus, regrets = [], []
    for name in names:
        truth = mean_ranks(run("original", name), rng)
        found = {
            arm: run(arm, problems.GENERIC[kind] if arm == "generic" else name) for arm in arms
        }
        ranks, said = [mean_ranks(own, rng) for own in found.values()], found["represented"]
        taus.append([kendall(truth, own) for own in ranks])
        regrets.append([regret(truth[0], own[0]) for own in ranks])
        cells = (
            f"{tau[0]:.2f} ({lost:.1f})" for tau, lost in zip(taus[-1], regrets[-1], strict=True)
        )
        show(name, f"{said['q2']:.3f}", f"{said['trust']} ({said['error']:.2f})", *cells)
    middle, spanned = medians(np.array(taus), rng), "{:.2f} [{:.2f}, {:.2f}]".format
    show("median tau", "", "", *(spanned(own[0], *interval(own)) for own in middle))
    show("lead", "", "", "", *(spanned(own[0], *interval(own)) for own in middle[0] - middle[1:]))
    show("mean regret", "", "", *(f"{own:.2f}" for own in np.mean(regrets, axis=0)))
    return np.array([*taus, middle])


def draw(names, taus, arms, path):
    ax, rows = named_rows(None, names), np.arange(len(names))
    figure_of(ax).set_size_inches(7, 1.2 + 0.34 * len(names))
    palette = (*colours.SERIES[:3], colours.INK)
    for place, (arm, colour, marker) in enumerate(zip(arms, palette, "osvx", strict=False)):
        heights = rows + 0.18 * (place - 1.5)
        ax.plot(taus[:, place, 0], heights, marker, color=colour, label=arm, markersize=4)
        whiskers(ax, heights, [interval(tau) for tau in taus[:, place]], color=colour, alpha=0.4)
    ax.set(xlim=(-1, 1.03), xlabel="Kendall's tau against the function, with 95% interval")
    legend(ax)
    save_figure(figure_of(ax), path)


def main(arguments):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="only these functions")
    parser.add_argument("--half", choices=("tuning", "aside"), default="aside")
    parser.add_argument("--rounds", type=int, default=60)
    parser.add_argument("--no-controls", action="store_true")
    parser.add_argument("--store", help="a folder for finished arms; empty it after any change")
    parser.add_argument("--quick", action="store_true", help="two functions, and tiny runs")
    parser.add_argument("--picture", help="where to draw the results")
    options = parser.parse_args(arguments)
    rounds, budget = (2, 10) if options.quick else (options.rounds, 60)
    chosen, arms = (
        ["g4", "f3"] if options.quick else options.names,
        ARMS[:1] if options.no_controls else ARMS,
    )
    rng, labels, taus = np.random.default_rng(0), [], []

    def run(arm, name):
        return stored_arm(options.store, arm, name, rounds, budget)

    for kind, every in KINDS.items():
        half = problems.names(options.half, kind)
        if names := [name for name in chosen if name in every] if chosen else half:
            taus += [*study_kind(kind, names, arms, run, rng)]
            labels += [*names, f"median, {kind}"]
    if options.picture:
        draw(labels, np.array(taus), arms, options.picture)
    print(f"\n{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main(sys.argv[1:])
