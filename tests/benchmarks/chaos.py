"""Accuracy and cost of `analyze_runs`. Run with `python -m tests.benchmarks.chaos`."""

import resource
import time

import numpy as np
from scipy.stats import qmc
from uqtestfuns import WingWeight

from rfcdesign.sensitivity.runs.analysis import analyze_runs
from rfcdesign.sensitivity.runs.dependence import DependenceTest
from tests.sensitivity.test_chaos import BOX, ISHIGAMI, WING, both, ishigami, sobol_g

WING_BOX = np.array([marginal.parameters for marginal in WingWeight().prob_input.marginals])


def wing(runs, seed):
    x = np.random.default_rng(seed).uniform(*WING_BOX.T, (runs, 10))
    return x, WingWeight()(x)


def measure(name, samples, exact, variables):
    start = time.process_time()
    reports = [analyze_runs(x, y, variables=variables) for x, y in samples]
    seconds = (time.process_time() - start) / len(reports)
    error = max(np.abs(both(report) - exact).max() for report in reports)
    q2 = min(report.fit.q2 for report in reports)
    print(f"{name}: largest error {error:.2g}, least Q2 {q2:.5f}, {seconds:.1f} s of CPU each")


if __name__ == "__main__":
    measure("Ishigami, bounds", [ishigami(300, s) for s in range(5)], ISHIGAMI, BOX)
    measure("Ishigami, range", [ishigami(300, s) for s in range(5)], ISHIGAMI, None)
    measure("wing, 300, bounds", [wing(300, s) for s in range(5)], WING, WING_BOX)
    measure("wing, 400, range", [wing(400, s) for s in range(5)], WING, None)
    x, y, exact = sobol_g(5000, np.arange(30) / 2)
    measure("Sobol' G, 5000 x 30", [(x, y)], exact, None)
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB")
    noise = np.random.default_rng(0).random((40, 50, 11))
    q2 = [analyze_runs(table[:, 1:], table[:, 0]).fit.q2 for table in noise]
    print(f"noise, 50 x 10: largest Q2 of 40 tables {max(q2):.2f}")
    cubes = (qmc.LatinHypercube(10, rng=seed).random(50) for seed in range(1000))
    refused = sum(DependenceTest(x).links().any() for x in cubes)
    print(f"hypercubes, 50 x 10: {refused} of 1000 refused")
