"""Reports on a function under a copula, from a conditional sample that grows until it suffices."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rfcdesign.core import progress
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError
from rfcdesign.core.indices import Indices
from rfcdesign.sensitivity.black_box import BlackBox
from rfcdesign.sensitivity.groups import Groups, dependent_indices, group_indices
from rfcdesign.sensitivity.report import MultiReport, Report, Stage
from rfcdesign.sensitivity.sampling import heavy_tails
from rfcdesign.sensitivity.sampling.conditional import (
    LEAST_ROWS,
    REPLICATES,
    ConditionalSample,
    row_cost,
)
from rfcdesign.sensitivity.sampling.laws import GaussianLaw
from rfcdesign.sensitivity.sampling.replicates import (
    SAMPLING,
    stated_indices,
    without_variance,
)
from rfcdesign.sensitivity.sampling.sequences import power_of_two
from rfcdesign.sensitivity.shapley_claims import ONLY_SHAPLEY, shapley_checks
from rfcdesign.sensitivity.verdict import missed_region, overall
from rfcdesign.variables.variables import Variables

_FIRST_EVALUATIONS = 2**19
_MOST_FIRST_ROWS = 256  # per replicate


def _law(variables: Variables) -> GaussianLaw:
    assert variables.copula is not None
    return GaussianLaw(variables.copula, variables.from_scores)


def least_budget(variables: Variables, groups: int = 0) -> int:
    """The fewest evaluations with which sampling is attempted."""
    return LEAST_ROWS * REPLICATES * row_cost(_law(variables), len(variables) + groups)


class DependentSampling:
    """The sampling of a started `box`, whose `variables` have a copula, within a `budget`."""

    def __init__(
        self, box: BlackBox, variables: Variables, groups: Groups, budget: int, seed: int
    ) -> None:
        self._box, self._variables, self._groups = box, variables, groups
        self._budget, self._seed = budget, seed
        self._advance: progress.Advance = lambda done: None
        subsets = [*((axis,) for axis in range(len(variables))), *groups.values()]
        self._sample = ConditionalSample(self._values, box.width, _law(variables), subsets, seed)
        self._stages: list[list[Stage]] = [[] for _ in range(box.width)]

    def estimate(self, precision: float) -> Report | MultiReport:
        """The indices of every output, with intervals within `precision` if the budget allows."""

        def is_precise(report: Report) -> bool:
            widest = max(part.uncertainty for part in (report.indices, report.groups) if part)
            return widest < precision

        reports = self._refine(self._report, is_precise)
        if self._box.outputs is None:
            return reports[0]
        names = self._box.outputs
        refused = {
            name: str(self._constant(output))
            for output, name in enumerate(names)
            if output not in reports
        }
        named = {names[output]: report for output, report in reports.items()}
        return MultiReport(named, self._sample.correlation(list(reports)), refused)

    def judge(self, claimed: Indices, tolerance: float) -> Report:
        """The verdict on the Shapley effects of a lone output."""
        sample, realised = self._sample, stated_indices(self._box.function, self._variables)

        def effects(level: float) -> Floats:
            return sample.split(sample.table(0, level)).shapley

        def judged(output: int) -> Report:
            report, checks = (
                self._report(output),
                shapley_checks(claimed, tolerance, effects, realised),
            )
            verdict, notes = overall(check.verdict for check in checks), report.notes
            if verdict == "inconclusive":
                notes += ("The budget ran out first: raise the budget or the tolerance.",)
            return replace(
                report,
                verdict=verdict,
                target=claimed,
                realised=realised,
                checks=checks,
                unchecked=(ONLY_SHAPLEY, *report.unchecked),
                notes=notes,
                settings={"tolerance": tolerance, "budget": self._budget},
            )

        return self._refine(judged, lambda report: report.verdict != "inconclusive")[0]

    def _values(self, x: Floats) -> Floats:
        values = self._box.columns(x)
        self._advance(len(x))
        return values

    def _refine(
        self, report_on: Callable[[int], Report], suffices: Callable[[Report], bool]
    ) -> dict[int, Report]:
        """Double the sample until all reports suffice. Constant outputs get no report."""
        sample, reports = self._sample, {}
        cost = sample.row_cost * sample.replicates
        most_rows = self._budget // cost
        wanted = int(np.clip(_FIRST_EVALUATIONS // cost, LEAST_ROWS, _MOST_FIRST_ROWS))
        with progress.task(SAMPLING, self._budget) as self._advance:
            while most_rows - sample.rows > sample.rows // 4:
                sample.grow(power_of_two(min(sample.rows or wanted, most_rows - sample.rows)))
                outputs = filter(sample.varies, range(self._box.width))
                reports = {output: report_on(output) for output in outputs}
                # An output that has not varied yet may be a rare event.
                if len(reports) == self._box.width and all(map(suffices, reports.values())):
                    break
        if not reports:
            raise self._constant(0)
        return reports

    def _constant(self, output: int) -> RfcError:
        return without_variance(self._sample.mean(output), self._sample.evaluations, constant=False)

    def _report(self, output: int) -> Report:
        """The report on the sample so far, which also becomes a stage of later reports."""
        sample, n = self._sample, len(self._variables)
        first, total, shapley = sample.split(sample.table(output))
        indices = dependent_indices(self._variables.names, first[:n], total[:n], shapley)
        groups = group_indices(self._groups, first[n:], total[n:]) if self._groups else None
        stages = self._stages[output]
        stages.append(Stage(sample.evaluations, indices.first, indices.total, indices.uncertainty))
        rare = [heavy_tails.rare_values_note(sample.kurtosis(output))]
        return Report(
            method="sampling",
            variables=self._variables,
            indices=indices,
            groups=groups,
            mean=sample.mean(output),
            variance=sample.variance(output),
            evaluations=sample.evaluations,
            seed=self._seed,
            stages=tuple(stages),
            unchecked=(missed_region(2 * sample.rows * sample.replicates),),
            notes=tuple(rare if sample.unseen(output) else ()),
        )
