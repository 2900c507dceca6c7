"""The cost of whole tasks, as Markdown tables: `python -m tests.benchmarks.tasks [SECTION ...]`."""

import resource
import sys
import time
from functools import partial

import numpy as np
import pandas as pd

import rfcdesign as rfc
from rfcdesign import FieldOptions, Target
from tests.benchmarks.timing import threads
from tests.twins import ISHIGAMI, names

ALL_31 = Target.by_order(5, [0.2] * 5)
THOUSAND = Target.sparse(1000, 2000)


def timed(task):
    start = time.process_time()
    result = task()
    return result, f"{time.process_time() - start:.2g} s"


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def header(*cells):
    row(*cells)
    print("|" + "---|" * len(cells))


def design():
    header("Target", "Moments", "Largest error", "Design", "Verdict", "Evaluations", "Verify")
    order_20 = Target(dict.fromkeys(names(20), 0.035) | {tuple(names(20)): 0.3})
    raw = {"fields": FieldOptions(pure=False)}
    for name, target, method, options in (
        ("Ishigami's indices", Target(ISHIGAMI), "exact", {}),
        ("The same", Target(ISHIGAMI), "saltelli", {}),
        ("One pair alone", Target({"x1,x2": 1}), "exact", {}),
        ("All 31 subsets of 5 variables", ALL_31, "exact", {}),
        ("The same", ALL_31, "saltelli", {}),
        ("The same, with raw fields", ALL_31, "saltelli", raw),
        ("20 main effects and one subset of order 20", order_20, "exact", {}),
        ("1000 main effects and 2000 pairs", THOUSAND, "exact", {}),
    ):
        problem, seconds = timed(partial(rfc.design, target, method=method, **options))
        error = max(abs(problem.indices[subset] - share) for subset, share in target.items())
        report, checking = timed(partial(rfc.verify, problem))
        spent = f"{report.evaluations:.2g}"
        row(name, method, f"{error:.1g}", seconds, report.verdict, spent, checking)


def targets():
    header("Call", "Time")
    true = Target.sparse(1000, 2000, order=[2, 3], skew=2).indices
    noise = np.random.default_rng(0).normal(0, 1e-4, (2, 1000))
    columns = {"S1": true.first + noise[0], "ST": true.total + noise[1]}
    table = pd.DataFrame({"name": true.names, **columns, "S1_conf": 2e-4, "ST_conf": 2e-4})
    for name, task in (
        ("`from_totals`, 1000 variables", partial(Target.from_totals, true.first, true.total)),
        ("`read` on noisy estimates of the same", partial(Target.read, table)),
        ("`groups(1000, 50, overlap=5)`", partial(Target.groups, 1000, 50, overlap=5)),
    ):
        row(name, timed(task)[1])


def optimum():
    header("Problem", "Certified", "Time")
    additive = Target.power_law(1000, 1)
    for name, target, options in (
        ("`power_law(1000, 1)`, additive", additive, {}),
        ("The same with `layers=[3, 12, 48]`", additive, {"layers": [3, 12, 48]}),
        ("`chain(100)`, independent shifts", Target.chain(100), {}),
        ("`chain(1000)`, independent shifts", Target.chain(1000), {}),
        ("All 15 subsets of 4 variables, independent shifts", Target.by_order(4, [0.25] * 4), {}),
        ("All 31 subsets of 5 variables, `lattice=True`", ALL_31, {"lattice": True}),
        ("The same with independent shifts", ALL_31, {}),
        ("`sparse(100, 300)`", Target.sparse(100, 300), {}),
    ):
        best, seconds = timed(rfc.design(target, fields=FieldOptions(**options)).optimum)
        row(name, "yes" if best.certified else "no", seconds)
    order_6 = dict.fromkeys(names(6), 0.7 / 6) | {tuple(names(6)): 0.3}
    best, seconds = timed(rfc.design(order_6, landscape="smooth").optimum)
    row(
        "Six smooth main effects and one term of order 6",
        "yes" if best.certified else "no",
        seconds,
    )


if __name__ == "__main__":
    warm = rfc.design(ISHIGAMI)
    rfc.verify(warm), warm.optimum(), Target.from_totals([0.5, 0.3], [0.7, 0.5])
    with threads(1):
        for section in (design, targets, optimum):
            if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                section()
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
                print(f"\nPeak memory so far: {peak:.0f} MiB\n")
