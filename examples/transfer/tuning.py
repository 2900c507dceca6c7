"""Does the optimiser that `tune` chooses on stand-ins do well on the design itself?

    python -m examples.transfer.tuning results --half aside

Each finite-element design is represented from its runs, and tuned. The winner then runs on the
design itself, from the same seeds as two controls:

    cma-es   with its default settings
    fixed    the candidate with the least mean regret on the designs of the tuning half

A run's regret is how far it ends above the least mass that any run found on its design, as a share
of that mass. It is at most 100%, which a run with no feasible point gets.

The folder keeps each finished step, so the same command resumes. After a change to `represent` or
`tune`, delete its subfolder "tuned". Needs the package cma. docs/evidence.md has the results.
"""

import argparse
import json
import math
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

import rfcdesign as rfc
from rfcdesign.studies import Optimiser
from rfcdesign.studies.objectives.incumbent import Trace
from rfcdesign.studies.tuning.candidates import default_candidates

from . import problems, scores
from .study import print_table
from .trials import as_case, represent

FAMILY = "finite-element"


def kept(path, compute):
    """What the file holds, after computing it if there is none."""
    if not path.exists():
        start = time.process_time()
        result = compute()
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".part")
        unfinished.write_text(json.dumps(result))
        unfinished.replace(path)
        print(f"{path}: {time.process_time() - start:.0f} s of CPU here", file=sys.stderr)
    return json.loads(path.read_text())


def real_runs(name, optimiser, seeds, options):
    """The traces of an optimiser on the design itself."""

    def run_all():
        case = as_case(problems.simulator(name))
        budget = options.budget * case.dimension
        traces = [optimiser.run(case, budget=budget, seed=seed).trace for seed in range(seeds)]
        return [[trace.evaluations, trace.values] for trace in traces]

    file = f"{name}_{optimiser.name}_{seeds}x{options.budget}.json"
    return [Trace(*steps) for steps in kept(Path(options.folder, "real runs", file), run_all)]


def regrets(traces):
    """From each optimiser's traces on one design, an array (optimisers, seeds)."""
    best = np.array([[trace.best() for trace in runs] for runs in traces])
    return np.minimum(best / best.min() - 1, 1)


def best_fixed_setting(options):
    """Among the candidates that `tune` enters on every design of the tuning half."""
    names = problems.names("tuning", FAMILY)
    cases = [as_case(problems.simulator(name)) for name in names]
    candidates, _ = default_candidates(cases, options.budget * max(c.dimension for c in cases))
    by_design = [
        regrets([real_runs(name, one, options.fixed_seeds, options) for one in candidates])
        for name in names
    ]
    return candidates[np.mean(by_design, axis=(0, 2)).argmin()]


def tuned(name, options):
    simulator = problems.simulator(name)
    budget = options.budget * len(simulator.bounds)
    like = represent(simulator)
    choice = rfc.tune(like, budget=budget, rounds=options.rounds, workers=options.workers)
    winner = choice.optimiser
    return {
        "optimiser": {"method": winner.method, "name": winner.name, **winner.options},
        "confirmed": choice.confirmed,
        "trust": choice.trust.level,
    }


def resampled(summarise, values, rng):
    """A statistic, as `scores` has them, of values (..., seeds). Resamples draw the seeds."""
    seeds = values.shape[-1]
    drawn = np.vstack([range(seeds), rng.integers(seeds, size=(scores.RESAMPLES, seeds))])
    return summarise(values[..., drawn], axis=-1)


def with_interval(statistic):
    """In percent. An infinite share of the budget means that a value was never reached."""
    low, high = np.quantile(statistic[1:], [0.025, 0.975], method="nearest")
    value, low, high = (f"{x:.1%}" if x < math.inf else "never" for x in (statistic[0], low, high))
    return f"{value} [{low}, {high}]"


def compare(name, fixed, options):
    """The choice, and statistics of the share of the budget to match CMA-ES and of the regrets."""
    file = f"{name}_{options.rounds}x{options.budget}.json"
    choice = kept(Path(options.folder, "tuned", file), partial(tuned, name, options))
    arms = [Optimiser(**choice["optimiser"]), fixed, Optimiser("cma-es")]
    traces = [real_runs(name, optimiser, options.seeds, options) for optimiser in arms]
    levels = [min(trace.best(), sys.float_info.max) for trace in traces[-1]]
    hits = [
        [trace.first_hit(level) or math.inf for trace, level in zip(runs, levels, strict=True)]
        for runs in traces[:2]
    ]
    shares = np.array(hits) / (options.budget * len(problems.simulator(name).bounds))
    rng = np.random.default_rng(list(name.encode()))
    return choice, resampled(np.median, shares, rng), resampled(np.mean, regrets(traces), rng)


def parse(arguments):
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    parser.add_argument("folder", help="where finished steps are kept")
    parser.add_argument("--half", choices=problems.HALVES, required=True)
    parser.add_argument("--problems", nargs="+", help="only these designs of the half")
    parser.add_argument("--rounds", type=int, default=20, help="of each tuning")
    parser.add_argument("--seeds", type=int, default=12, help="runs on each design itself")
    parser.add_argument("--fixed-seeds", type=int, default=4, help="the same, to choose 'fixed'")
    parser.add_argument("--budget", type=int, default=40, help="evaluations per input")
    parser.add_argument("--workers", type=int, help="of each tuning; by default, one per core")
    options = parser.parse_args(arguments)
    half = problems.names(options.half, FAMILY)
    options.problems = options.problems or half
    if others := [name for name in options.problems if name not in half]:
        parser.error(f"this half has no {', '.join(others)}: choose from {', '.join(half)}")
    return options


def main(arguments):
    options = parse(arguments)
    fixed = best_fixed_setting(options)
    results = {name: compare(name, fixed, options) for name in options.problems}
    rows = []
    for name, (choice, shares, lost) in results.items():
        facts = [name, choice["optimiser"]["name"], str(choice["confirmed"]), choice["trust"]]
        rows.append([*facts, *map(with_interval, [shares[0], *lost])])
    header = ["design", "tuned", "confirmed", "trust", "budget to match cma-es"]
    print_table("By design", [*header, "regret: tuned", "fixed", "cma-es"], rows)

    _, shares, lost = zip(*results.values(), strict=True)
    shares = scores.over_problems(np.median, np.array(shares), np.random.default_rng(0))
    lost = scores.over_problems(np.mean, np.array(lost), np.random.default_rng(0))
    rows = [
        ["median share of the budget to match cma-es", *map(with_interval, shares), ""],
        ["mean regret", *map(with_interval, lost)],
        ["lead of tuned", "", *map(with_interval, lost[1:] - lost[0])],
    ]
    header = ["", "tuned", f"fixed: {fixed.name}", "cma-es"]
    print_table("Over the designs, with 95% bootstrap intervals", header, rows)


if __name__ == "__main__":
    main(sys.argv[1:])
