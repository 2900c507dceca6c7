"""The ways in which `analyze` spends a budget: on the emulator, on sampling, or on a verdict."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.core.indices import Indices
from rfcdesign.core.progress import Advance
from rfcdesign.problems.problem import Problem
from rfcdesign.sensitivity.black_box import BlackBox
from rfcdesign.sensitivity.claims import as_claimed
from rfcdesign.sensitivity.groups import Groups
from rfcdesign.sensitivity.report import MultiReport, Report
from rfcdesign.sensitivity.runs.analysis import analyze_table
from rfcdesign.sensitivity.runs.latin_hypercube import RUNS_PER_LEVEL, designed_runs, keeping_runs
from rfcdesign.sensitivity.runs.preparation import prepare_table
from rfcdesign.sensitivity.sampling import dependent, estimation, verification
from rfcdesign.sensitivity.sampling.interactions import (
    NO_BUDGET,
    NO_SEARCH,
    Search,
    find_interactions,
)
from rfcdesign.sensitivity.sampling.pick_freeze import PickFreeze
from rfcdesign.sensitivity.sampling.replicates import stated_indices
from rfcdesign.sensitivity.shapley_claims import claimed_effects
from rfcdesign.targets.target import Target
from rfcdesign.variables.variables import Variables

_MOST_EMULATED = 2000  # evaluations; with more, the emulator would take long and gain little
_PILOT = 1 / 4  # of such a budget
_SOUND_ROWS = 256  # with fewer, the estimate of a subset is of little use
_LEAST_STEPS = 16  # of rounding, in a standard deviation; rounding then has 0.0003 of the variance


@dataclass(frozen=True)
class Request:
    """The checked arguments of `analyze`."""

    function: object
    variables: Variables
    groups: Groups
    target: Target | None
    seed: int
    interactions: bool
    precision: float
    tolerance: float

    @cached_property
    def claimed(self) -> Indices | None:
        if self.target is None:
            return None
        if self.variables.copula:
            return claimed_effects(self.target, self.variables, self.function)
        return as_claimed(self.target, self.variables)

    @property
    def row_cost(self) -> int:
        return estimation.row_cost(len(self.variables), len(self.groups))

    @property
    def least_budget(self) -> int:
        """What sampling needs."""
        claimed = self.claimed  # so that a bad target is refused before any evaluation
        if self.variables.copula:
            return dependent.least_budget(self.variables, len(self.groups))
        if claimed is None:
            return estimation.LEAST_ROWS * self.row_cost
        return verification.least_budget(len(self.variables), len(self.groups))


def by_emulator(
    box: BlackBox, request: Request, budget: int | None
) -> tuple[Report | MultiReport, int]:
    """The emulator's indices from a space-filling design, and the evaluations that it took."""
    x, y, spent = designed_runs(box, request.variables, budget, request.seed)
    return _emulated(box, request, x, y).map(lambda r: replace(r, evaluations=spent)), spent


def _emulated(box: BlackBox, request: Request, x: Floats, y: Floats) -> Report | MultiReport:
    variables, target = request.variables, request.target
    marginals = replace(variables, groups=tuple(request.groups.items()), copula=None)
    correlations = variables.copula.saved(variables.names) if variables.copula else []
    if variables.copula and request.claimed is not None:
        target = Target(dict(zip(variables.names, request.claimed.shapley.tolist(), strict=True)))
    # No value is taken for a code of failure, since a refusal would lose the runs.
    with keeping_runs(x, y):
        table = prepare_table(
            x,
            box.named(y),
            variables=marginals,
            failed=(),
            allow_dependent=True,  # how the points were drawn is known, whatever a test may say
            correlations=correlations,
        )
        return analyze_table(table, None, target, request.tolerance, request.seed)


def by_sampling(
    box: BlackBox, request: Request, budget: int, advance: Advance, may_emulate: bool
) -> Report | MultiReport:
    """Every output's indices from one pick-freeze sample, or from its plain points alone."""

    def columns(x: Floats) -> Floats:
        values = box.columns(x)
        advance(len(x))
        return values

    variables, left = request.variables, budget - box.evaluations
    swaps = [*((axis,) for axis in range(len(variables))), *request.groups.values()]
    sample = PickFreeze(columns, box.width, variables, swaps, request.seed)
    if may_emulate and budget <= _MOST_EMULATED and _emulator_suffices(box, request, sample, left):
        sample.grow(left // 2, 0)
        note = "The emulator promised more than sampling, so the indices come from it alone."
        spent = box.evaluations + sample.evaluations
        return _of_plain_points(box, request, sample).map(
            lambda report: replace(report, evaluations=spent, notes=(*report.notes, note))
        )

    stated = stated_indices(box.function, variables)
    exact = isinstance(box.function, Problem) and stated is not None and stated.exact
    variance = box.function.variance if exact else 0.0  # type: ignore[attr-defined]
    outcomes = estimation.Estimation(
        sample, request.groups, request.interactions, request.precision, left, variance
    ).run()
    reports, refused = {}, {}
    for name, outcome in zip(box.outputs or ("",), outcomes, strict=True):
        try:
            if isinstance(outcome, RfcError):
                raise outcome
            reports[name] = _sampled(outcome, request, box.evaluations)
        except RfcError as error:
            refused[name] = str(error)
    if not reports:
        raise RfcError(next(iter(refused.values())))
    if box.outputs is None:
        return reports[""]
    places = [place for place, name in enumerate(box.outputs) if name in reports]
    return MultiReport(reports, estimation.correlation(sample, places), refused)


def _emulator_suffices(box: BlackBox, request: Request, sample: PickFreeze, budget: int) -> bool:
    """Whether, on a pilot, it misses less of every output than the error of sampling would be."""
    # The emulator would guess at a level without runs, and its intervals would not show that.
    chances = (min(m.measure.probabilities, default=1) for m in request.variables.marginals)
    if budget * min(chances) < RUNS_PER_LEVEL:
        return False
    rows = budget // request.row_cost
    sample.grow(max(rows, int(budget * _PILOT / 2)), 0)
    if budget - sample.evaluations < estimation.LEAST_ROWS * len(sample.swaps):
        return True
    try:
        pilot = _of_plain_points(box, request, sample).outputs
    except RfcError:  # such as too few runs at a level, which sampling does not mind
        return False
    fits = [report.fit for report in pilot.reports.values()]
    # About half of what the emulator misses ends up in an index.
    return all(fit and 1 - fit.q2 < min(2 / math.sqrt(rows), 0.5) for fit in fits)


def _of_plain_points(box: BlackBox, request: Request, sample: PickFreeze) -> Report | MultiReport:
    x, y = np.vstack(sample.points(0, len(sample.plain))), np.vstack([*sample.plain.swapaxes(0, 1)])
    return _emulated(box, request, x, y if box.outputs else y[:, 0])


def under_copula(box: BlackBox, request: Request, budget: int) -> Report | MultiReport:
    """The indices of dependent inputs, and any verdict on their Shapley effects."""
    left = budget - box.evaluations
    sampling = dependent.DependentSampling(
        box, request.variables, request.groups, left, request.seed
    )
    if request.claimed is None:
        result = sampling.estimate(request.precision)
    else:
        _require_one_output(box)
        result = sampling.judge(request.claimed, request.tolerance)
    return result.map(lambda report: _sampled(report, request, box.evaluations))


def _require_one_output(box: BlackBox) -> None:
    if box.outputs:
        raise RfcError(
            f"a target is for one output, and the function has {box.width}: pick one, as in "
            "lambda x: f(x)[:, 0]; to check a whole system use verify"
        )


def with_verdict(box: BlackBox, request: Request, budget: int) -> Report:
    """The verdict, from the function's values alone, and the interactions that no claim names."""
    _require_one_output(box)
    assert request.target is not None
    assert request.claimed is not None
    # A problem goes as itself, since what it states of itself is shown beside the estimates.
    function = box.function if isinstance(box.function, Problem) else box
    left = budget - box.evaluations
    search, most_mixes = _search(box, request, left)
    singles = [(axis,) for axis in range(len(request.variables))]
    subsets, unsearched = search.choose(most_mixes, paid=singles)
    report = verification.verify_function(
        function,
        request.variables,
        request.claimed,
        request.tolerance,
        left - search.evaluations,
        request.seed,
        request.groups,
        subsets,
    )
    unchecked, notes = unsearched + report.unchecked, report.notes + request.target.notes
    report = replace(report, unchecked=unchecked, notes=notes)
    return _sampled(report, request, box.evaluations + search.evaluations)


def _search(box: BlackBox, request: Request, budget: int) -> tuple[Search, int]:
    """A search with an eighth of the budget at most, and the mixes that the rest can afford."""
    assert request.claimed is not None
    if verification.covers_every_subset(request.claimed, budget):
        return Search({}, 0, ()), 0
    if not request.interactions:
        return NO_SEARCH, 0
    spare = min(budget // 2, budget - request.least_budget)
    cost = 2 * request.row_cost  # a verdict takes each mix from both sides
    per_row = spare * 3 // 4 // _SOUND_ROWS
    most_mixes = max(per_row // 2 - cost, min(per_row, cost))
    if most_mixes < 2:
        return NO_BUDGET, 0
    return find_interactions(box, request.variables, spare // 4, request.seed), most_mixes


def _sampled(report: Report, request: Request, earlier: int) -> Report:
    """The report, with the evaluations that were spent `earlier` counted in."""
    step = float(np.spacing(abs(report.mean)))
    if 0 < math.sqrt(report.variance) < _LEAST_STEPS * step:
        raise RfcError(
            f"the function stays within a few rounding steps of {report.mean!r}, so its indices "
            "would be those of the rounding: remove the offset, or check its inputs and bounds"
        )
    return replace(
        report,
        evaluations=report.evaluations + earlier,
        stages=tuple(replace(s, evaluations=s.evaluations + earlier) for s in report.stages),
        settings={**report.settings, "interactions": str(request.interactions)},
    )
