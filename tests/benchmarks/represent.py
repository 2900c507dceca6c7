"""What instances keep, and their cost: `python -m tests.benchmarks.represent [SECTION ...]`."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from uqtestfuns.test_functions.borehole import evaluate as borehole

import rfcdesign as rfc
from tests.benchmarks.chaos import wing
from tests.sensitivity.test_chaos import WING, both
from tests.standins.test_representation import BOREHOLE, sample
from tests.standins.test_represented_systems import car, represent_car, saltelli

INSTANCES = range(1, 21)


def span(values):
    return "{:.3g} ({:.3g} to {:.3g})".format(*np.quantile(values, [0.5, 0, 1]))


def carside():
    like, u = represent_car(), stats.qmc.Sobol(7, rng=1).random(2**15)
    systems, y, indices = [*map(like.instance, INSTANCES)], car(u), saltelli(car, 7, 2**15)
    stated = [[both(system[name]) for name in system.responses] for system in systems]
    gaps = np.reshape(stated, (len(systems), -1, 2, 7)) - indices.swapaxes(0, 1)
    print("largest error of an index:", span(np.abs(gaps).max(axis=(1, 2, 3))))
    gaps = [np.abs(np.corrcoef(system(u).T) - np.corrcoef(y.T)).max() for system in systems]
    print("largest error of a correlation:", span(gaps))
    feasible = (y[:, 1:] <= 0).all(axis=1).mean()
    print(f"feasible: {feasible:.3g}; instances", span([system.feasible for system in systems]))
    print("verify, first instance:", rfc.verify(systems[0]).verdict)


def shapes():
    like = rfc.represent(*wing(400, 0))
    errors = [np.abs(both(like.instance(k)) - WING).max() for k in INSTANCES]
    print("wing weight, largest error of an index:", span(errors))
    like = rfc.represent(borehole, variables=BOREHOLE["uniform"], budget=400)
    x = sample(like.runs.variables)
    y, values = borehole(x), np.array([like.instance(k)(x) for k in INSTANCES])
    for what, statistic in (("skew", stats.skew), ("least", np.min), ("greatest", np.max)):
        print(f"borehole, {what}: {statistic(y):.3g}; instances {span(statistic(values, axis=1))}")


def largest():
    """The command on 1,000 runs of 100 inputs and 50 outputs: curved, long-tailed and noisy."""
    rng = np.random.default_rng(0)
    x = rng.random((1000, 100))
    table = pd.DataFrame(x).add_prefix("x")
    outputs = {}
    for k in range(50):
        t = (x - 0.5) @ (rng.normal(size=100) / rng.permutation(np.arange(1, 101)))
        curved, noisy = (
            t + np.sin(3 * x[:, k]) * x[:, k + 1],
            np.tanh(t) + rng.normal(0, 0.02, 1000),
        )
        outputs[f"y{k}"] = (curved, np.exp(t), noisy)[k % 3]
    limits = [f"{name}=:{np.quantile(y, 0.95):.4g}" for name, y in outputs.items()][1:]
    with tempfile.TemporaryDirectory() as folder:
        table.join(pd.DataFrame(outputs)).round(6).to_csv(Path(folder) / "runs.csv", index=False)
        command = [sys.executable, "-m", "rfcdesign", "represent", "runs.csv", "--out", "out"]
        command += ["--objectives", "y0", "--constraints", ",".join(limits)]
        subprocess.run(command, cwd=folder, check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{used.ru_utime + used.ru_stime:.0f} s of CPU, {used.ru_maxrss / 1024:.0f} MiB")


if __name__ == "__main__":
    for section in (carside, shapes, largest):
        if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            section()
