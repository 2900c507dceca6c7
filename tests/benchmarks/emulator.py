"""How well the fit of `analyze_runs` predicts the transfer study's finite-element designs.

    python -m tests.benchmarks.emulator tuning > tuning.csv

Each output of each design gets a row. `unexplained` is the mean square error at fresh points as a
share of the output's variance there, and `fresh_q2`, which `q2` should forecast, is 1 minus that.
Only public names are used, so it can also measure another release, whose source is in RELEASE:

    PYTHONPATH=RELEASE:. python tests/benchmarks/emulator.py tuning
"""

import argparse
import sys
import time

import numpy as np
import pandas as pd

import rfcdesign as rfc
from examples.transfer import problems

FRESH_POINTS = 4000


def fresh_runs(design):
    points = design.latin_hypercube(FRESH_POINTS, seed=1)
    return points, design.function(points)


def unexplained_share(predicted, true):
    return np.mean((predicted - true) ** 2) / true.var()


def measure(design):
    points, outputs = design.runs()
    fresh_points, fresh_outputs = fresh_runs(design)
    for column, output in enumerate(design.outputs):
        start = time.process_time()
        fit = rfc.analyze_runs(points, outputs[:, column], variables=design.variables).fit
        seconds = time.process_time() - start
        unexplained = unexplained_share(fit.predict(fresh_points), fresh_outputs[:, column])
        yield {
            "design": design.name,
            "output": output,
            "inputs": points.shape[1],
            "unexplained": unexplained,
            "q2": fit.q2,
            "fresh_q2": 1 - unexplained,
            "cpu_seconds": round(seconds, 2),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("half", choices=problems.HALVES)
    designs = problems.simulators(parser.parse_args().half, "finite-element")
    rows = [row for design in designs for row in measure(design)]
    pd.DataFrame(rows).to_csv(sys.stdout, index=False)


if __name__ == "__main__":
    main()
