"""What a report says in words: its outcome, and what that rests on."""

import math
from collections import Counter
from collections.abc import Iterable

from rfcdesign.core.indices import Indices
from rfcdesign.reports import text
from rfcdesign.reports.importance import (
    NEGLIGIBLE,
    by_importance,
    by_shapley,
    by_urgency,
    importance,
    interactions,
    largest_total,
)
from rfcdesign.sensitivity.report import Check, MultiReport, Report

_ROUGH_WIDTH = 0.1  # the half-width of the widest interval
_NAMED_INPUTS = 3


def outcome(report: Report) -> str:
    """The verdict, or else how far the indices can be trusted."""
    if report.verdict:
        return report.verdict.upper()
    if report.doubt:
        return report.doubt
    kind = subject([report])
    return f"Rough {kind}" if report.leading.uncertainty > _ROUGH_WIDTH else kind


def subject(reports: Iterable[Report]) -> str:
    """What these reports estimate."""
    shapley = all(by_shapley(report.indices) for report in reports)
    return "Shapley effects" if shapley else "Sobol indices"


def answer(report: Report) -> list[str]:
    """The sentences that open the report of one output."""
    sentences = [_verdict_reason(report)] if report.verdict else []
    if report.doubt:
        sentences.append("Do not trust these indices.")
    elif not report.verdict:
        sentences.append(_importance(report))
        if report.leading.uncertainty > _ROUGH_WIDTH:
            sentences.append(f"The indices may be off by {report.leading.uncertainty:.2g}.")
    return [*sentences, _evidence(report)]


def leaders(indices: Indices) -> dict[str, str]:
    """The `importance` of the few inputs that matter most, by name."""
    total, ends = importance(indices)
    return {
        indices.names[axis]: text.rough_share(total[axis], *ends[axis])
        for axis in by_importance(total)[:_NAMED_INPUTS]
        if total[axis] > NEGLIGIBLE * largest_total(indices)
    }


def _importance(report: Report) -> str:
    indices, output = report.leading, report.output or "the output"
    inputs = text.listed([f"{name} ({total})" for name, total in leaders(indices).items()])
    measure = "Shapley effect" if by_shapley(indices) else "total index"
    sentence = f"By {measure}, {output} depends most on {inputs or 'none of the inputs'}."
    notable, _ = interactions(indices)
    if not notable:
        return sentence
    names = report.variables.named(notable[0])
    share = text.rough_share(indices[names], *indices.interval(names))
    return f"{sentence} The largest interaction found is between {text.listed(names)} ({share})."


def _verdict_reason(report: Report) -> str:
    counts = Counter(check.verdict for check in report.checks)
    checks = text.counted(len(report.checks), "check")
    if report.verdict == "pass":
        return f"Within tolerance of the target on {counts['pass']:,} of {checks}."
    behind = [c.label for c in by_urgency(report.checks) if c.verdict == report.verdict]
    which = f" ({text.listed(behind, most=3)})" if behind else ""
    if report.verdict == "inconclusive":
        return f"Undecided on {counts['inconclusive']:,} of {checks}{which}; none failed."
    if counts["fail"]:
        return f"Outside the tolerance on {counts['fail']:,} of {checks}{which}."
    return "SALib's estimates disagree with those made here."


def _evidence(report: Report) -> str:
    """The sample, the emulator if there is one, and the output's moments."""
    inputs = text.counted(len(report.variables), "input")
    spent = text.counted(report.evaluations, "run" if report.fit else "evaluation")
    sentence = f"From {spent} of {inputs}"
    if report.method == "saltelli":
        sentence += ", by the direct estimators of a Saltelli design"
    elif report.fit:
        sentence += f", by an emulator with a cross-validated Q2 of {report.fit.stated_q2:g}"
    mean = text.within_spread(report.mean, math.sqrt(max(report.variance, 0.0)))
    return f"{sentence}. Estimated mean {mean}, variance {report.variance:.4g}."


def outputs_answer(report: MultiReport) -> list[str]:
    """The sentences that open a report on several outputs, without a verdict."""
    doubtful = [name for name in report if report[name].doubt]
    leading = Counter(
        output.leading.names[by_importance(importance(output.leading)[0])[0]]
        for output in report.reports.values()
        if not output.doubt
    )
    sentences = []
    if leading:
        (first, count), *others = leading.most_common(_NAMED_INPUTS)
        counts = [f"{first} for {text.counted(count, 'output')}"]
        counts += [f"{name} for {count:,}" for name, count in others]
        sentences.append(f"The input that matters most is {text.listed(counts)}.")
    if doubtful:
        sentences.append(f"Do not trust the indices of {text.listed(doubtful)}.")
    for cause in dict.fromkeys(report.refused.values()):
        names = [name for name in report.refused if report.refused[name] == cause]
        verb = "was" if len(names) == 1 else "were"
        sentences.append(f"{text.listed(names)} {verb} not analysed: {cause}.")
    return sentences


def system_answer(report: MultiReport) -> str:
    """What the verdict on a system rests on."""
    if report.verdict == "pass":
        responses = text.counted(len(report), "response")
        joint_checks = text.counted(len(report.checks), "joint check")
        return f"Within tolerance on {responses} and {joint_checks}."
    behind = [f"the indices of {name}" for name in report if report[name].verdict == report.verdict]
    behind += [_subject(check) for check in report.checks if check.verdict == report.verdict]
    if report.verdict == "fail":
        return f"Outside the tolerance: {text.listed(behind)}."
    return f"None failed, but undecided: {text.listed(behind)}. Raise the budget or the tolerance."


def _subject(check: Check) -> str:
    subjects = {"correlation": f"the correlation of {check.label}", "values": "the values"}
    return subjects.get(check.kind, f"the {check.label}")
