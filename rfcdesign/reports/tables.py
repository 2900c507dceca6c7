"""The tables of a report, as text cells that the terminal and the HTML page both lay out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import NormalDist
from typing import Any

import numpy as np

from rfcdesign.core.errors import visible
from rfcdesign.core.indices import Indices
from rfcdesign.core.subsets import Axes, label
from rfcdesign.reports import text
from rfcdesign.sensitivity.report import Check, MultiReport, Report, Verdict

WORST_FIRST: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")
_SEEN_AT_ONCE = 20  # in a longer table, the checks that did not pass come first


@dataclass(frozen=True)
class TextTable:
    """The first column names each row; a column headed "verdict" is coloured by its cells."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""


def tables(report: Report, most: int) -> list[TextTable]:
    """Every table that applies. One with over `most` rows keeps the half that matters most."""
    found = [checks_table(report, most)] if report.checks else []
    if not np.isnan(report.indices.total).all():
        found += [variables_table(report, most), interactions_table(report, most)]
    if report.groups is not None and not np.isnan(report.groups.total).all():
        found.append(groups_table(report.groups))
    return [table for table in found if table.rows]


def leading(ranks: Sequence[Any], most: int) -> list[int]:
    """The places of the `most` lowest ranks, in their original order."""
    return sorted(sorted(range(len(ranks)), key=ranks.__getitem__)[:most])


def _urgency(check: Check) -> tuple[int, float]:
    """A rank: sums over many subsets, failures, open checks, and then the largest shares."""
    if check.kind in ("outside", "order", "feasible", "values"):
        return 0, 0.0
    if check.verdict == "pass":
        return (4 if check.kind == "total" else 3), -check.target
    miss = max(check.high - check.target, check.target - check.low) / check.tolerance
    return (1 if check.verdict == "fail" else 2), -miss


def _kept(ranks: Sequence[Any], most: int) -> list[int]:
    return leading(ranks, most if len(ranks) <= most else most // 2)


def _left_out(count: int, noun: str, which: str) -> str:
    if not count:
        return ""
    return f" Left out: {text.counted(count, noun)} {which}. JSON and CSV have them all."


def checks_table(report: Report | MultiReport, most: int) -> TextTable:
    checks = report.checks
    kept = _kept([_urgency(check) for check in checks], most)
    if len(checks) > _SEEN_AT_ONCE:
        kept.sort(key=lambda i: WORST_FIRST.index(checks[i].verdict))
    columns = {
        "subset" if isinstance(report, Report) else "quantity": [
            visible(checks[i].label) for i in kept
        ],
        "target": [text.share(checks[i].target) for i in kept],
        "realised": [text.share(checks[i].realised) for i in kept],
        "estimate": [text.estimate(c.estimate, c.low, c.high) for c in (checks[i] for i in kept)],
        "tolerance": [f"{checks[i].tolerance:.2g}" for i in kept],
        "verdict": [str(checks[i].verdict) for i in kept],
    }
    if isinstance(report, MultiReport) or report.realised is None:
        del columns["realised"]
    hidden = [checks[i].verdict for i in set(range(len(checks))) - set(kept)]
    counts = {verdict: hidden.count(verdict) for verdict in WORST_FIRST}
    which = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items() if count)
    caption = f"Intervals are 95% for all {len(checks):,} checks together."
    caption += _left_out(len(hidden), "check", f"({which})")
    if isinstance(report, MultiReport):
        caption += (
            f" The sample has {report.evaluations:,} evaluations of the system. A pair of names "
            "stands for their correlation."
        )
    title = "Checks" if isinstance(report, Report) else "Joint checks"
    return TextTable(title, [*columns], [*zip(*columns.values(), strict=True)], caption)


def variables_table(report: Report, most: int) -> TextTable:
    indices, salib = report.indices, report.salib
    kept = _kept((-np.nan_to_num(indices.total)).tolist(), most)
    columns = {"variable": [visible(indices.names[i]) for i in kept]}
    for name, values, ends, theirs in (
        (
            "first",
            indices.first,
            indices.first_interval,
            salib and (salib.first, salib.first_width),
        ),
        (
            "total",
            indices.total,
            indices.total_interval,
            salib and (salib.total, salib.total_width),
        ),
    ):
        columns[name] = [text.estimate(values[i], *ends[i]) for i in kept]
        if theirs:
            centre, half = theirs
            columns[f"SALib {name}"] = [
                text.estimate(centre[i], centre[i] - half[i], centre[i] + half[i]) for i in kept
            ]
    caption = "Intervals are 95%, each on its own."
    caption += _left_out(len(indices.names) - len(kept), "variable", "with smaller totals")
    rows = [*zip(*columns.values(), strict=True)]
    return TextTable("First-order and total indices", [*columns], rows, caption)


def groups_table(groups: Indices) -> TextTable:
    first = map(text.estimate, groups.first, *groups.first_interval.T)
    total = map(text.estimate, groups.total, *groups.total_interval.T)
    rows = list(zip(map(visible, groups.names), first, total, strict=True))
    caption = "First is the share within a group, and total the share that involves it."
    return TextTable("Groups of variables", ["group", "first", "total"], rows, caption)


def overview_tables(report: MultiReport, most: int) -> list[TextTable]:
    """Each output in a row, and the strongest correlations between outputs."""
    if report.verdict:
        header = ["response", "evaluations", "checks", "verdict"]
        verdicts = [
            (visible(name), f"{own.evaluations:,}", f"{len(own.checks):,}", str(own.verdict))
            for name, own in report.reports.items()
        ]
        return [TextTable("Responses", header, verdicts), checks_table(report, most)]
    rows = []
    for name, own in report.reports.items():
        total = own.indices.total
        largest = [i for i in np.argsort(-total, kind="stable")[:2] if total[i] >= 0.005]
        drivers = ", ".join(f"{own.variables.names[i]} {total[i]:.2f}" for i in largest)
        q2 = f"{own.fit.stated_q2:g}" if own.fit else ""
        rows.append(
            (visible(name), f"{own.evaluations:,}", q2, text.doubt(own).lower() or visible(drivers))
        )
    outputs = TextTable("Outputs", ["output", "runs", "Q2", "largest total indices"], rows)
    pairs = list(combinations(range(len(report)), 2))
    pairs.sort(key=lambda pair: -abs(np.nan_to_num(report.correlation[pair])))
    shown = pairs[: len(_kept(pairs, most))]
    cells = [
        (visible(" and ".join(report.names[i] for i in pair)), f"{report.correlation[pair]:.3f}")
        for pair in shown
    ]
    caption = "Pearson's, over the runs." + _left_out(
        len(pairs) - len(shown), "pair", "less correlated"
    )
    correlations = TextTable("Correlations", ["outputs", "correlation"], cells, caption)
    return [table for table in (outputs, correlations) if table.rows]


def _distinct(indices: Indices, subsets: Sequence[Axes]) -> set[Axes]:
    """Those that can be told from zero, allowing for their number: of many, some look so anyway."""
    normal = NormalDist()
    widening = normal.inv_cdf(0.025 / max(len(subsets), 1)) / normal.inv_cdf(0.025)
    ends = {
        u: (indices.share(u), indices.intervals.get(u, (indices.share(u),))[0]) for u in subsets
    }
    return {u for u, (share, low) in ends.items() if share - widening * (share - low) > 1e-14}


def interactions_table(report: Report, most: int) -> TextTable:
    """The interactions found; beside a target, only those that the checks do not list."""
    indices = report.indices
    checked = {report.variables.axes(c.subset) for c in report.checks if c.kind == "subset"}
    others = [axes for axes in indices.shares if len(axes) > 1 and axes not in checked]
    distinct = _distinct(indices, others)
    found = sorted(distinct, key=lambda axes: (-indices.share(axes), axes))
    shown = found[: len(_kept(found, most))]
    rows = [
        (visible(label(names)), text.estimate(indices[names], *indices.interval(names)))
        for names in map(report.variables.named, shown)
    ]
    caption = "Intervals are 95%, each on its own." if rows else ""
    caption += _left_out(len(found) - len(shown), "interaction", "with smaller shares")
    if report.checks or (len(indices.names) == 1 and not report.fit):
        return TextTable("Other interactions found", ["subset", "estimate"], rows, caption)
    if faint := [axes for axes in others if axes not in distinct]:
        name = f"{text.counted(len(faint), 'subset')} not distinct from 0"
        rows.append((name, text.share(round(math.fsum(map(indices.share, faint)), 14))))
    if report.method == "saltelli":
        caption += " The design gives pairs only if it was made for second-order indices."
    elif report.fit:
        caption += " Unexplained is the share of the runs' variance that the fit misses."
        rows.append(("unexplained (1 - Q2)", text.share(1 - report.fit.q2)))
    else:
        caption += " Unexplained is 1 less the sum of all estimated shares."
        rows.append(("unexplained", text.estimate(indices.remainder, *indices.remainder_interval)))
    return TextTable("Interactions", ["subset", "estimate"], rows, caption.strip())
