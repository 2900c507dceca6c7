"""Does a ranking of optimisers on the instances of `represent` hold on the problem itself?

    python -m examples.transfer.study results --half tuning --families finite-element
    python -m examples.transfer.study results --half aside --picture transfer.png

The folder keeps each finished trial, so the same command resumes. After a change to `represent`,
delete its subfolder "represented"; after one to the optimisers or the problems, use a new folder.

The controls are other sources of a ranking:

    process    a Gaussian process per output, fitted to the same runs
    generic    one problem that stands in for the whole family
    fixed      the mean ranks on the family's tuning half, without the problem in question
    itself     the problem with other seeds, which shows how much agreement the rounds allow

Needs the packages pymoo, uqtestfuns, ioh and cma. docs/evidence.md has the results.
"""

import argparse
import sys
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from . import problems, scores
from .trials import OPTIMISERS, Trial, run_missing

CONTROLS = ("process", "generic", "fixed", "itself")
ARM_STYLES = {
    "represented": {"label": "Instances of represent", "marker": "o", "color": "#0072B2"},
    "process": {"label": "Gaussian process", "marker": "s", "color": "#D55E00"},
    "generic": {"label": "One generic problem", "marker": "v", "color": "#009E73"},
    "fixed": {"label": "The tuning half's ranking", "marker": "D", "color": "#CC79A7"},
    "itself": {"label": "The problem, other seeds", "marker": "x", "color": "#333333"},
}


@dataclass(frozen=True)
class Comparison:
    """One problem's true ranking against each arm's. Statistics are (arms, 1 + resamples)."""

    problem: str
    winner: str
    least_q2: float
    trust: str
    taus: np.ndarray
    regrets: np.ndarray


def trials_behind(arm, family, problem, options):
    """The trials whose mean ranks make an arm's ranking. The arm "real" gives the true one."""
    if arm == "fixed":
        sources = [("real", name) for name in problems.names("tuning", family) if name != problem]
    elif arm == "generic":
        sources = [(arm, problems.GENERIC[family])]
    else:
        sources = [(arm, problem)]
    return [Trial(*source, options.rounds, options.budget) for source in sources]


def compare(family, problem, arms, options):
    def results(arm):
        trials = trials_behind(arm, family, problem, options)
        return [trial.load(options.folder) for trial in trials]

    def ranking(arm):
        rng = np.random.default_rng(list(f"{problem}, {arm}".encode()))
        return np.mean([scores.mean_ranks(result["gaps"], rng) for result in results(arm)], axis=0)

    truth, rankings = ranking("real"), [ranking(arm) for arm in arms]
    (represented,) = results("represented")
    return Comparison(
        problem,
        winner=OPTIMISERS[truth[0].argmin()].name,
        least_q2=represented["least_q2"],
        trust=represented["trust"]["level"],
        taus=np.array([scores.kendall(truth, ranks) for ranks in rankings]),
        regrets=np.array([scores.regret(truth, ranks) for ranks in rankings]),
    )


def median_taus(comparisons):
    taus = np.array([comparison.taus for comparison in comparisons])
    return scores.over_problems(np.median, taus, np.random.default_rng(0))


def mean_regrets(comparisons):
    regrets = np.array([comparison.regrets for comparison in comparisons])
    return scores.over_problems(np.mean, regrets, np.random.default_rng(0))


def with_interval(statistic):
    low, high = scores.interval(statistic)
    return f"{statistic[0]:.2f} [{low:.2f}, {high:.2f}]"


def print_table(title, header, rows):
    print(f"\n{title}\n")
    for cells in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(cells), "|")


def print_family(family, comparisons, arms):
    rows = []
    for comparison in comparisons:
        facts = [comparison.problem, comparison.winner, f"{comparison.least_q2:.3f}"]
        pairs = zip(comparison.taus[:, 0], comparison.regrets[:, 0], strict=True)
        rows.append([*facts, comparison.trust, *(f"{tau:.2f} ({lost:.1f})" for tau, lost in pairs)])
    header = ["problem", "true winner", "least Q2", "trust", *arms]
    print_table(f"{family}: Kendall's tau (regret in places)", header, rows)

    medians = median_taus(comparisons)
    winners = sum(comparison.regrets[:, 0] == 0 for comparison in comparisons)
    rows = [
        ["median tau", *map(with_interval, medians)],
        ["lead of represented", "", *map(with_interval, medians[0] - medians[1:])],
        ["mean regret", *map(with_interval, mean_regrets(comparisons))],
        ["right winner", *(f"{count} of {len(comparisons)}" for count in winners)],
    ]
    print_table(f"{family}: summary, with 95% bootstrap intervals", ["", *arms], rows)


def print_trust(comparisons):
    rows = []
    for level in sorted({comparison.trust for comparison in comparisons}):
        alike = [comparison for comparison in comparisons if comparison.trust == level]
        taus = [comparison.taus[0, 0] for comparison in alike]
        figures = min(taus), np.median(taus), mean_regrets(alike)[0, 0]
        rows.append([level, str(len(alike)), *(f"{figure:.2f}" for figure in figures)])
    header = ["trust", "problems", "least tau", "median tau", "mean regret"]
    print_table("The instances of represent, by the trust that it stated", header, rows)


def draw(families, arms, path):
    """A panel for each family, with a row for each problem and one for their median."""
    heights = [len(comparisons) + 1 for comparisons in families.values()]
    figure = Figure(figsize=(7, 1.4 + 0.4 * sum(heights)), layout="constrained")
    panels = figure.subplots(len(families), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for panel, (family, comparisons) in zip(panels, families.items(), strict=True):
        taus = np.array([*(row.taus for row in comparisons), median_taus(comparisons)])
        rows = np.arange(len(taus))
        for place, arm in enumerate(arms):
            style, levels = ARM_STYLES[arm], rows + 0.15 * (place - (len(arms) - 1) / 2)
            low, high = np.transpose([scores.interval(tau) for tau in taus[:, place]])
            panel.hlines(levels, low, high, color=style["color"], alpha=0.4)
            panel.plot(taus[:, place, 0], levels, linestyle="", markersize=4, **style)
        panel.hlines(rows[1:] - 0.5, -1, 1.03, color="0.9", linewidth=0.8)
        panel.set_yticks(rows, [*(row.problem for row in comparisons), "median"])
        panel.set(xlim=(-1, 1.03), ylim=(len(rows) - 0.5, -0.5))
        panel.set_title(family, loc="left")
    panels[-1].set_xlabel("Kendall's tau against the problem itself, with 95% interval")
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(path, dpi=130)


def parse(arguments):
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    families = list(problems.FAMILIES)
    parser.add_argument("folder", help="where finished trials are kept")
    parser.add_argument("--half", choices=problems.HALVES, required=True)
    parser.add_argument("--families", nargs="+", choices=families, default=families)
    parser.add_argument("--problems", nargs="+", help="only these problems of the half")
    parser.add_argument("--controls", nargs="*", choices=CONTROLS, default=CONTROLS)
    parser.add_argument("--rounds", type=int, default=12, help="each on another instance")
    parser.add_argument("--budget", type=int, default=40, help="evaluations per input")
    parser.add_argument("--workers", type=int, default=-1, help="by default, one per core")
    parser.add_argument("--picture", help="where to draw the results")
    return parser.parse_args(arguments)


def chosen_problems(options):
    """The names of the problems to study, by family."""
    half = {family: problems.names(options.half, family) for family in options.families}
    if not options.problems:
        return half
    available = [name for names in half.values() for name in names]
    if others := [name for name in options.problems if name not in available]:
        raise SystemExit(
            f"this half has no {', '.join(others)}: choose from {', '.join(available)}"
        )
    kept = {family: [n for n in names if n in options.problems] for family, names in half.items()}
    return {family: names for family, names in kept.items() if names}


def main(arguments):
    options = parse(arguments)
    chosen, arms = chosen_problems(options), ["represented", *options.controls]
    trials = [
        trial
        for family, names in chosen.items()
        for name in names
        for arm in ("real", *arms)
        for trial in trials_behind(arm, family, name, options)
    ]
    for line in run_missing(trials, options.folder, options.workers):
        print(line, file=sys.stderr)

    families = {
        family: [compare(family, name, arms, options) for name in names]
        for family, names in chosen.items()
    }
    for family, comparisons in families.items():
        print_family(family, comparisons, arms)
    print_trust([comparison for comparisons in families.values() for comparison in comparisons])
    if options.picture:
        draw(families, arms, options.picture)


if __name__ == "__main__":
    main(sys.argv[1:])
