"""Numbers, names and verdicts as text, the same in the terminal, on pages and in plots."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from rfcdesign.core.errors import abridged, visible
from rfcdesign.sensitivity.report import MultiReport, Report

UNRESOLVED = "n/a"
_ROUNDING = 1e-14  # an estimate below this is only rounding error
_ROUGH_WIDTH = 0.1  # half-widths of the widest interval
_USELESS_WIDTH = 0.5


def _scientific(value: float, decimals: int) -> str:
    return re.sub(r"e-0", "e-", f"{value:.{decimals}e}")


def share(value: float, decimals: int = 4) -> str:
    """An index to so many decimals, or to three significant digits if that is more."""
    if math.isnan(value):
        return UNRESOLVED
    if not value:
        return "0"
    power = math.floor(math.log10(abs(value)))
    decimals = max(decimals, 2 - power)
    return f"{value:.{decimals}f}" if power >= -3 else _scientific(value, decimals + power)


def estimate(value: float, low: float, high: float) -> str:
    """An estimate and its interval: with a half-width if that is centred on it, else both ends."""
    if math.isnan(value):
        return UNRESOLVED
    value, low, high = (0.0 if abs(x) < _ROUNDING else x for x in (value, low, high))
    half = (high - low) / 2
    if half < _ROUNDING:
        return share(value)
    # Rounding must not move an interval off the value that it holds.
    decimals = max(4, 1 - math.floor(math.log10(1.01 * half)))
    shown = share(value, decimals)
    if abs(low + half - value) > 1e-3 * half:
        return f"{shown} [{share(low, decimals)}, {share(high, decimals)}]"
    if half < 1e-4 or max(half, abs(value)) < 0.001:
        return f"{shown} ±{_scientific(half, 1)}"
    return f"{shown} ±{half:.{decimals}f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def doubt(report: Report) -> str:
    """Why the estimates should not be taken at face value, in a few words; or nothing."""
    if report.method == "chaos" and report.fit and not report.fit.usable:
        return "No usable fit"
    return "Too uncertain" if report.indices.uncertainty >= _USELESS_WIDTH else ""


def headline(report: Report) -> tuple[str, str]:
    """The outcome in a word or three, and a sentence that says what it rests on."""
    if report.verdict is None:
        if doubt(report):
            return doubt(report), "Do not trust these indices."
        if (width := report.indices.uncertainty) > _ROUGH_WIDTH:
            return "Rough Sobol indices", f"They may be off by {width:.2g}. No target was given."
        return "Sobol indices", "Estimates only: no target was given."
    counts = Counter(check.verdict for check in report.checks)
    checks = counted(len(report.checks), "check")
    if report.verdict == "pass":
        reason = f"Within tolerance of the target on {counts['pass']:,} of {checks}."
    elif report.verdict == "inconclusive":
        reason = f"Undecided on {counts['inconclusive']:,} of {checks}; none failed."
    elif counts["fail"]:
        reason = f"Outside the tolerance on {counts['fail']:,} of {checks}."
    else:
        reason = "SALib's estimates disagree with those made here."
    return report.verdict.upper(), reason


def summary(report: Report) -> list[str]:
    """Sentences on the sample, the function's moments and the fit."""
    size, fit = counted(len(report.variables), "variable"), report.fit
    spent = counted(report.evaluations, "run" if fit else "evaluation")
    # A mean far from zero needs more digits to place the values within their own spread.
    spread = math.sqrt(max(report.variance, 0.0))
    ratio = abs(report.mean) / spread if spread else 0.0
    digits = 4 + (min(int(math.log10(ratio)), 13) if 1 < ratio < math.inf else 0)
    lines = [
        f"{size}, {spent}, seed {report.seed}. "
        f"Estimated mean {report.mean:.{digits}g}, variance {report.variance:.4g}."
    ]
    if "output" in report.settings:
        lines.append(f"Output: {visible(str(report.settings['output']))}.")
    if report.method == "saltelli":
        lines.append("Direct estimators on a Saltelli design.")
    elif fit:
        lines.append(
            f"Polynomial chaos of degree {fit.degree} with {counted(fit.terms, 'term')}: "
            f"Q2 = {fit.stated_q2:g} by nested cross-validation."
        )
    return lines


def overview(report: MultiReport) -> tuple[str, list[str]]:
    """A heading for several outputs, and sentences on those that give no indices to trust."""
    if report.verdict:
        return report.verdict.upper(), _of_system(report)
    doubtful = [name for name, own in report.reports.items() if doubt(own)]
    lines = [f"Do not trust the indices of {abridged(doubtful)}."] if doubtful else []
    lines += [f"{name} was not analysed: {cause}." for name, cause in report.refused.items()]
    return f"Sobol indices of {counted(len(report), 'output')}", list(map(visible, lines))


def _of_system(report: MultiReport) -> list[str]:
    """What a verdict on a system rests on."""
    behind = [f"the indices of {name}" for name in report if report[name].verdict == report.verdict]
    for check in (check for check in report.checks if check.verdict == report.verdict):
        wording = {"correlation": f"the correlation of {check.label}", "values": "the values"}
        behind.append(wording.get(check.kind, f"the {check.label}"))
    together = counted(len(report.checks), "joint check")
    reasons = {
        "pass": f"Within tolerance on {counted(len(report), 'response')} and {together}.",
        "fail": f"Outside the tolerance: {abridged(behind)}.",
        "inconclusive": f"None failed, but undecided: {abridged(behind)}. "
        "Raise the budget or the tolerance.",
    }
    return [visible(reasons[str(report.verdict)])]


def common(lists: Iterable[Sequence[str]]) -> list[str]:
    """The sentences that every output's report has, to be shown once."""
    first, *others = lists
    return [sentence for sentence in first if all(sentence in other for other in others)]
