"""The optimisers and settings that enter a race, unless the user names some."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import Any

from rfcdesign.reports.text import listed
from rfcdesign.standins.trust import Trust
from rfcdesign.studies.objectives.cases import Case
from rfcdesign.studies.optimisers.methods import METHODS
from rfcdesign.studies.optimisers.optimiser import Optimiser

# These methods spend milliseconds or more on choosing each point, and more with each variable. They
# enter only up to this budget times the number of variables, so that a race ends within minutes.
_MOST_WORK = {"tpe": 3000, "cobyqa": 10_000, "cobyla": 20_000}

Setting = tuple[str, dict[str, Any]]


def default_candidates(
    cases: Sequence[Case], budget: int, trust: Trust | None = None
) -> tuple[list[Optimiser], list[str]]:
    """The candidates that suit all the cases, and notes on the methods that are left out."""
    problems = [case.bounded for case in cases]
    if any(problem.n_objectives > 1 for problem in problems):
        sizes = (Optimiser("nsga2", population=size) for size in (12, 30, 100))
        return [*sizes, Optimiser("random-search")], []
    settings = list(_settings(any(problem.n_constraints for problem in problems)))
    methods = dict.fromkeys(method for method, _ in settings)
    work = budget * max(case.dimension for case in cases)
    slow = [method for method in methods if work > _MOST_WORK.get(method, work)]
    missing = [m for m in methods if m not in slow and not find_spec(METHODS[m].package())]
    notes = [
        f"To enter {method} too: pip install 'rfcdesign[{METHODS[method].package()}]'"
        for method in missing
    ]
    if slow:
        notes.append(
            f"Left out as too slow to race at this size: {listed(slow)}. Candidates that you name "
            "yourself race at any size."
        )
    left_out = {*slow, *missing}
    if trust and trust.level != "high":
        left_out.add("slsqp")
        notes.append(
            "SQP is left out, because these stand-ins cannot judge it: they round off any kinks, "
            "on which it would stall. If you know the simulator to be smooth, enter it yourself."
        )
    return [Optimiser(m, **options) for m, options in settings if m not in left_out], notes


def _settings(constrained: bool) -> Iterator[Setting]:
    """Of candidates that tie, the earlier wins.

    So SQP's steps fall: a long step is the safer one on a program that rounds what it prints.
    """
    for step in (0.1, 0.01, 0.001, 0.0001):
        yield "slsqp", {"step": step}
    if constrained:  # SQP nears a limit from outside. With a margin it is feasible sooner.
        for step in (0.1, 0.01, 0.001):
            yield "slsqp", {"step": step, "margin": 0.01}
    yield "cobyla", {}
    yield "cobyla", {"radius": 0.5}
    yield "cobyqa", {}
    yield "cma-es", {}
    yield "cma-es", {"sigma": 0.1}
    yield "cma-es", {"popsize": 6}
    yield "separable-cma-es", {}
    for popsize, strategy in ((2, "best1bin"), (2, "currenttobest1bin"), (5, "rand1bin")):
        yield "differential-evolution", {"popsize": popsize, "strategy": strategy}
    for population in (12, 40):
        yield "ga", {"population": population}
    yield "tpe", {}
    if not constrained:
        yield "nelder-mead", {}
        yield "dual-annealing", {}
    yield "random-search", {}
