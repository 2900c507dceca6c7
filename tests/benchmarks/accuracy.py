"""`analyze` beside SALib, SciPy and OpenTURNS' sparse chaos, at equal numbers of evaluations.

    python -m tests.benchmarks.accuracy aside

An error is the largest among the first-order and total indices, averaged over the seeds. A result
without indices counts as an error of 1. The budgets are those nearest to `BUDGETS` that give the
samplers a power of two. OpenTURNS runs where its basis and its sample are of affordable size.
"""

import argparse
import math
import sys
import time
import warnings

import numpy as np
import openturns as ot
import pandas as pd
from joblib import Parallel, delayed
from SALib.analyze import sobol as salib_analysis
from SALib.sample import sobol as salib_sampling
from scipy import stats

import rfcdesign as rfc
from tests.benchmarks import functions

BUDGETS = (200, 1000, 10_000, 100_000)
SEEDS, SAMPLERS_SEEDS = 3, 8
MOST_CHAOS_TERMS, MOST_CHAOS_RUNS = 300, 1500


def from_unit(known, u):
    return np.column_stack([d.ppf(column) for d, column in zip(known.inputs, u.T, strict=True)])


def ours(known, rows, seed):
    n = len(known.inputs)
    options = {"budget": rows * (n + 2), "precision": 0, "seed": seed}
    indices = rfc.analyze(known.function, known.inputs, **options).indices
    intervals = np.vstack([indices.first_interval, indices.total_interval])
    return np.r_[indices.first, indices.total], intervals


def by_scipy(known, rows, seed):
    result = stats.sobol_indices(
        func=lambda x: known.function(x.T), n=rows, dists=known.inputs, rng=seed
    )
    return np.r_[result.first_order, result.total_order], None


def by_salib(known, rows, seed):
    n = len(known.inputs)
    problem = {"num_vars": n, "names": list(map(str, range(n))), "bounds": [[0, 1]] * n}
    u = salib_sampling.sample(problem, rows, calc_second_order=False, seed=seed)
    result = salib_analysis.analyze(
        problem,
        known.function(from_unit(known, u)),
        calc_second_order=False,
        num_resamples=30,
        seed=np.random.default_rng(seed),
    )
    estimates, widths = (
        np.r_[result["S1"], result["ST"]],
        np.r_[result["S1_conf"], result["ST_conf"]],
    )
    return estimates, np.column_stack([estimates - widths, estimates + widths])


def by_openturns(known, rows, seed):
    """Least-angle regression on a hyperbolic basis, chosen by corrected leave-one-out error."""
    n = len(known.inputs)
    x = from_unit(known, stats.qmc.LatinHypercube(n, rng=seed).random(rows * (n + 2)))
    law = known.inputs[0]
    kinds = {
        "uniform": lambda: ot.Uniform(*law.support()),
        "norm": ot.Normal,
        "gamma": lambda: ot.Gamma(law.args[0], 1.0),
    }
    marginals = [kinds[law.dist.name]()] * n
    order = ot.HyperbolicAnisotropicEnumerateFunction(n, 0.75)
    families = [ot.StandardDistributionPolynomialFactory(marginals[0])] * n
    basis = ot.OrthogonalProductPolynomialFactory(families, order)
    selection = ot.LeastSquaresMetaModelSelectionFactory(ot.LARS(), ot.CorrectedLeaveOneOut())
    chaos = ot.FunctionalChaosAlgorithm(
        x,
        known.function(x)[:, None],
        ot.JointDistribution(marginals),
        ot.FixedStrategy(basis, min(MOST_CHAOS_TERMS, 2 * len(x))),
        ot.LeastSquaresStrategy(selection),
    )
    chaos.run()
    result = ot.FunctionalChaosSobolIndices(chaos.getResult())
    first = [result.getSobolIndex(axis) for axis in range(n)]
    return np.r_[first, [result.getSobolTotalIndex(axis) for axis in range(n)]], None


def measure(half, place, budget):
    warnings.simplefilter("ignore")
    ot.Log.Show(ot.Log.NONE)
    ot.TBB.Disable()
    known = getattr(functions, half)()[place]
    cost = len(known.inputs) + 2
    rows = 2 ** round(math.log2(budget / cost))
    row = {"function": known.name, "evaluations": rows * cost}
    methods = {"ours": (ours, SEEDS), "SciPy": (by_scipy, SAMPLERS_SEEDS)}
    methods["SALib"] = by_salib, SAMPLERS_SEEDS
    if rows * cost <= MOST_CHAOS_RUNS:
        methods["OpenTURNS"] = by_openturns, 1
    for name, (method, seeds) in methods.items():
        start = time.process_time()
        estimates, intervals = zip(*(method(known, rows, s) for s in range(seeds)), strict=True)
        row[name] = np.nan_to_num(np.abs(estimates - known.exact), nan=1).max(axis=1).mean()
        if name == "ours":
            row["seconds"] = (time.process_time() - start) / seeds
        if intervals[0] is not None:
            low, high = np.moveaxis(intervals, -1, 0)
            row[f"{name} covers"] = np.mean((low <= known.exact) & (known.exact <= high))
            row[f"{name} width"] = np.median(high - low)
    print(row, file=sys.stderr)
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("half", choices=["tuning", "aside"])
    parser.add_argument("--budgets", type=int, nargs="+", default=BUDGETS)
    options = parser.parse_args()
    jobs = [(options.half, place, budget) for place in range(6) for budget in options.budgets]
    table = pd.DataFrame(Parallel(-1)(delayed(measure)(*job) for job in jobs))
    table["gain"] = table[["SciPy", "SALib"]].min(axis=1) / table["ours"]
    print(table.to_string(index=False, float_format="{:.2g}".format))
    for rival, gains in (("the better sampler", table["gain"]), ("OpenTURNS", None)):
        gains = (table["OpenTURNS"] / table["ours"]).dropna() if gains is None else gains
        print(
            f"Times smaller than the error of {rival}: geometric mean {stats.gmean(gains):.3g}, "
            f"median {gains.median():.3g}, least {gains.min():.3g}"
        )
    widths = table["ours width"] / table["SALib width"]
    print(f"Coverage {table['ours covers'].mean():.1%}; SALib's {table['SALib covers'].mean():.1%}")
    print(f"Median width, as a share of SALib's: {widths.median():.2g}")


if __name__ == "__main__":
    main()
