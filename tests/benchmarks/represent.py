"""What instances keep, and their cost. Run with `python -m tests.benchmarks.represent`."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import stats
from uqtestfuns.test_functions.borehole import evaluate as borehole

import rfcdesign as rfc
from tests.benchmarks.chaos import wing
from tests.sensitivity.test_chaos import WING, both
from tests.synthesis.test_representation import BOREHOLE, sample

INSTANCES = range(20)


def span(values):
    return "{:.3g} ({:.3g} to {:.3g})".format(*np.quantile(values, [0.5, 0, 1]))


def shape(name, like, function):
    x = sample(like.runs.variables)
    y, values = function(x), np.array([like.instance(k)(x) for k in INSTANCES])
    for what, statistic in (("skew", stats.skew), ("least", np.min), ("greatest", np.max)):
        print(f"{name}, {what}: {statistic(y):.3g}; instances {span(statistic(values, axis=1))}")


def largest():
    x, a = np.random.default_rng(0).random((5000, 30)), np.arange(30)
    y = np.prod((np.abs(4 * x - 2) + a) / (1 + a), axis=1)
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder) / "runs.csv", np.c_[x, y], delimiter=",")
        command = [sys.executable, "-m", "rfcdesign", "represent", "runs.csv", "--out", "out"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"5,000 x 30: {used.ru_utime + used.ru_stime:.0f} s, {used.ru_maxrss / 1024:.0f} MiB")


if __name__ == "__main__":
    largest()
    families = [rfc.represent(*wing(400, seed)) for seed in range(3)]
    errors = [np.abs(both(f.instance(k)) - WING).max() for f in families for k in INSTANCES]
    print(f"wing weight, largest error of an index: {max(errors):.2g}")
    for name, inputs in BOREHOLE.items():
        shape(f"borehole, {name}", rfc.represent(borehole, variables=inputs, budget=400), borehole)
