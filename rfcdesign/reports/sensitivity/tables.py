"""The tables of a report."""

import math
from collections.abc import Sequence
from itertools import combinations, groupby

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import label
from rfcdesign.reports import text
from rfcdesign.reports.document import Table
from rfcdesign.reports.importance import (
    NEGLIGIBLE,
    by_importance,
    by_shapley,
    by_urgency,
    importance,
    interactions,
    largest_total,
)
from rfcdesign.reports.sensitivity.sentences import leaders
from rfcdesign.sensitivity.report import Check, MultiReport, OutsideCheck, Report
from rfcdesign.variables.variables import Variables

MOST_ROWS = 200  # JSON and CSV have them all

_MOST_PAIRS = 10  # of outputs; a picture has all their correlations
_ROOM = 50  # characters that a terminal has left in a row of the table of outputs
_METHODS = {
    "sampling": "sampling of the function as a black box",
    "chaos": "an emulator fitted to the runs",
    "saltelli": "direct estimators on a Saltelli design",
}


def checks_table(checks: Sequence[Check], title: str = "Checks", remark: str = "") -> Table:
    """The worst checks first. Shares get the decimals that the smallest tolerance needs."""
    shown = by_urgency(checks)[:MOST_ROWS]
    # A joint check on a system's values has a tolerance near rounding error, and is no share.
    tolerances = [check.tolerance for check in shown if check.kind != "values"]
    decimals = text.decimals_for(min(tolerances, default=1))
    intervals = [(check.low, check.high) for check in shown]
    columns = {
        "check": [check.label for check in shown],
        "target": [text.share(check.target, decimals) for check in shown],
        "realised": [text.share(check.realised, decimals) for check in shown],
        "estimate": text.estimates([check.estimate for check in shown], intervals, decimals),
        "tolerance": [f"{check.tolerance:.2g}" for check in shown],
        "verdict": [str(check.verdict) for check in shown],
    }
    for row, check in enumerate(shown):
        if check.kind == "values":
            columns["estimate"][row] = f"{check.estimate:.2g}"
    if all(math.isnan(check.realised) for check in shown):
        del columns["realised"]
    rows = list(zip(*columns.values(), strict=True))
    caption = f"Intervals are 95% for all {len(checks):,} checks together.{remark}"
    return Table(title, list(columns), rows, caption, left_out=len(checks) - len(shown))


def indices_table(
    indices: Indices, title: str, noun: str, caption: str, shapley: bool = False
) -> Table:
    """The indices of inputs or groups, from the most important down."""
    sizes, largest = importance(indices)[0], largest_total(indices)
    shown = by_importance(sizes)[:MOST_ROWS]
    decimals = text.decimals_for(largest)

    def cells(values: Floats, intervals: Floats) -> list[str]:
        return text.estimates(values[shown], intervals[shown], decimals)

    columns = {noun: [indices.names[axis] for axis in shown]}
    if by_shapley(indices):
        columns["Shapley"] = cells(indices.shapley, indices.shapley_interval)
    columns["total"] = cells(indices.total, indices.total_interval)
    columns["first-order"] = cells(indices.first, indices.first_interval)
    if shapley and not indices.dependent:
        ends = indices.shapley_interval[shown]
        columns["Shapley"] = [_bounds(low, high, decimals) for low, high in ends]
    header, rows = list(columns), list(zip(*columns.values(), strict=True))
    bars = (np.nan_to_num(sizes[shown]).clip(0) / (largest or 1)).tolist()
    brief_rows = int(np.clip((sizes > NEGLIGIBLE * largest).sum(), 10, 20))
    left_out = len(sizes) - len(shown)
    return Table(title, header, rows, caption, bars=bars, brief_rows=brief_rows, left_out=left_out)


def _bounds(low: float, high: float, decimals: int) -> str:
    """A share that is known only to lie between two numbers."""
    (cell,) = text.estimates([(low + high) / 2], [(low, high)], decimals)
    return cell


def importance_table(indices: Indices) -> Table:
    caption = (
        "First-order is the share of the variance that an input holds alone, and total includes "
        "its interactions. The Shapley effect divides each interaction equally among its inputs, "
        "and is shown as the middle of the range that the other estimates allow."
    )
    if indices.dependent:
        caption = (
            "Shapley effects divide the variance among the inputs. First-order is the share that "
            "an input explains alone, with what it reveals of others. Total is the share that is "
            "left when all other inputs are known."
        )
    caption += " Intervals are 95%, and left out if too narrow to show."
    return indices_table(indices, "Inputs by importance", "input", caption, shapley=True)


def aggregate_table(indices: Indices) -> Table:
    caption = "Each output counts by its variance, which suits outputs in one unit, as over time."
    return indices_table(indices, "All outputs together", "input", caption)


def groups_table(groups: Indices) -> Table:
    caption = "First-order is the share within a group, and total the share that involves it."
    return indices_table(groups, "Groups of variables", "group", caption)


def interactions_table(report: Report) -> Table:
    """The notable interactions, and the sums of what else holds variance.

    Beside a target it has only those that the checks do not list, and no sums.
    """
    indices = report.indices
    checked = {report.variables.axes(c.subset) for c in report.checks if c.kind == "subset"}
    notable, others = interactions(indices, skipped=checked)
    subsets = [report.variables.named(axes) for axes in notable[:MOST_ROWS]]
    shares = text.estimates(
        [indices[names] for names in subsets],
        [indices.interval(names) for names in subsets],
        text.decimals_for(largest_total(indices)),
    )
    rows = list(zip(map(label, subsets), shares, strict=True))
    header, left_out = ["subset", "share"], len(notable) - len(rows)
    if report.checks or len(indices.names) == 1:
        return Table("Other interactions found", header, rows, left_out=left_out)

    sums = []
    if others:
        together = math.fsum(map(indices.share, others))
        sums.append((f"{len(others):,} small or uncertain", text.share(together)))
    if report.method == "saltelli":
        caption = "The design gives pairs only if it was made for second-order indices."
    elif report.fit:
        caption = "Unexplained is the share of the runs' variance that the fit misses."
        sums.append(("unexplained (1 - Q2)", text.share(1 - report.fit.q2)))
    else:
        caption = "Unexplained is 1 less the sum of all estimated shares."
        (remainder,) = text.estimates([indices.remainder], [indices.remainder_interval])
        sums.append(("unexplained", remainder))
    return Table("Interactions", header, rows, caption, sums, brief_rows=10, left_out=left_out)


def salib_table(salib: OutsideCheck, indices: Indices) -> Table:
    order = by_importance(indices.total)

    def column(centres: Floats, half_widths: Floats) -> list[str]:
        intervals = np.column_stack([centres - half_widths, centres + half_widths])
        return text.estimates(centres[order], intervals[order])

    names = [indices.names[axis] for axis in order]
    totals, firsts = column(salib.total, salib.total_width), column(salib.first, salib.first_width)
    rows = list(zip(names, totals, firsts, strict=True))
    caption = f"From {salib.evaluations:,} evaluations of its own, with its 95% intervals."
    return Table("SALib's second opinion", ["input", "total", "first-order"], rows, caption)


def responses_table(report: MultiReport) -> Table:
    rows = [
        (name, f"{response.evaluations:,}", f"{len(response.checks):,}", str(response.verdict))
        for name, response in report.reports.items()
    ]
    header = ["response", "evaluations", "checks", "verdict"]
    return Table("Responses", header, rows, brief_rows=len(rows))


def joint_checks_table(report: MultiReport) -> Table:
    remark = (
        f" The sample has {report.evaluations:,} evaluations of the system. "
        "A pair of names stands for their correlation."
    )
    return checks_table(report.checks, "Joint checks", remark)


def outputs_table(report: MultiReport) -> Table:
    """A row for each output, with a column for each input. Of many inputs it names the largest."""
    inputs, totals = report.total_indices()
    shapley = all(by_shapley(output.indices) for output in report.reports.values())
    title = "Shapley effects" if shapley else "Total indices"
    order = by_importance(np.nan_to_num(totals).sum(axis=0))
    header = [inputs[axis] for axis in order]
    if sum(max(len(name), len("0.00")) + 2 for name in header) <= _ROOM:
        cells = [[text.share(total, 2) for total in row] for row in totals[:, order]]
    else:
        header = ["largest Shapley effects" if shapley else "largest total indices"]
        cells = [[_leaders_cell(output)] for output in report.reports.values()]
    rows = [
        [name, f"{output.fit.stated_q2:.4f}" if output.fit else "", *row]
        for (name, output), row in zip(report.reports.items(), cells, strict=True)
    ]
    caption = "Q2 is the share of an output's variance that its emulator predicts at new runs."
    return Table(title, ["output", "Q2", *header], rows, caption, brief_rows=len(rows))


def _leaders_cell(report: Report) -> str:
    if report.doubt:
        return report.doubt.lower()
    entries = [f"{name} {total}" for name, total in leaders(report.leading).items()]
    cell = ", ".join(entries)
    return cell if len(cell) <= _ROOM else ", ".join(entries[:2])


def correlations_table(report: MultiReport) -> Table:
    """Pairs of outputs, from the most strongly correlated down."""
    names, strength = report.names, np.abs(np.nan_to_num(report.correlation))
    pairs = sorted(combinations(range(len(names)), 2), key=lambda pair: -strength[pair])
    rows = [
        (f"{names[j]} and {names[k]}", text.share(report.correlation[j, k]))
        for j, k in pairs[:_MOST_PAIRS]
    ]
    header, caption = ["outputs", "correlation"], "Pearson's, over the runs."
    left_out = len(pairs) - len(rows)
    return Table("Correlations", header, rows, caption, brief_rows=5, left_out=left_out)


def inputs_table(variables: Variables) -> Table:
    """The distribution of each input. Neighbours with the same one share a row."""
    pairs = zip(variables.names, map(str, variables.marginals), strict=True)
    rows = [
        (label(name for name, _ in group), distribution)
        for distribution, group in groupby(pairs, key=lambda pair: pair[1])
    ]
    caption = "Inputs are taken as independent."
    if variables.copula:
        caption = "Inputs are joined by a Gaussian copula."
    return Table("Inputs", ["inputs", "distribution"], rows, caption)


def copula_table(variables: Variables) -> Table:
    """The correlations of the inputs' normal scores, from the strongest down."""
    pairs = variables.copula.saved(variables.names) if variables.copula else []
    shown = sorted(pairs, key=lambda pair: -abs(pair[2]))[:MOST_ROWS]
    rows = [(f"{one} and {other}", text.share(correlation)) for one, other, correlation in shown]
    header, caption = ["inputs", "correlation"], "Of the inputs' normal scores. The rest are 0."
    return Table("Copula", header, rows, caption, brief_rows=5, left_out=len(pairs) - len(rows))


def record_table(reports: Sequence[Report]) -> Table:
    """The settings and versions that these reports have in common."""
    first, *others = (
        {
            "method": _METHODS[report.method],
            "seed": report.seed,
            "runs" if report.fit else "evaluations": report.evaluations,
            **report.settings,
            **{f"{name} version": version for name, version in report.versions.items()},
        }
        for report in reports
    )
    rows = [
        (name, str(value))
        for name, value in first.items()
        if all(other.get(name) == value for other in others)
    ]
    return Table("To repeat this", ["setting", "value"], rows)
