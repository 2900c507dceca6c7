"""What a report's document holds, and in which order."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from rfcdesign.reports import text
from rfcdesign.reports.document import Block, Document, Picture, Remarks, Table, Tone
from rfcdesign.reports.sensitivity import sentences, tables
from rfcdesign.sensitivity.report import MultiReport, Report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_KINDS = 10  # of notes in a summary
_FURTHER_PICTURES = 2  # of each of several outputs, beside its leading one


def as_document(report: MultiReport) -> Document:
    """Several outputs get a summary and a part each. A lone output is shown in full."""
    if report.lone is None:
        return _summary(report)
    output = report.lone
    pictures = _pictures(output)
    outcome = sentences.outcome(output)
    return Document(
        f"{outcome}: {output.output}" if output.output else outcome,
        sentences.answer(output),
        [*pictures[:1], *_tables(output), *_remarks([output])],
        _tone(output),
        details=[*pictures[1:], *_appendix([output])],
    )


def _summary(report: MultiReport) -> Document:
    outputs = list(report.reports.values())
    remarks = _remarks(outputs)
    said = {sentence for block in remarks for sentence in block.sentences}
    parts = [_part(name, output, said) for name, output in report.reports.items()]
    hint = "For one output in full, use --output NAME or report[NAME]. The HTML has all."
    remarks.append(_notes_by_kind(report, said))

    tone: Tone
    body: list[Block]
    if report.verdict:
        title, tone = report.verdict.upper(), report.verdict
        answer = [sentences.system_answer(report)]
        body = [tables.responses_table(report), tables.joint_checks_table(report)]
    else:
        title = f"{sentences.subject(outputs)} of {text.counted(len(report), 'output')}"
        tone = "inconclusive" if any(output.doubt for output in outputs) else "plain"
        answer = sentences.outputs_answer(report)
        body = [tables.outputs_table(report), tables.correlations_table(report)]
    if not all(output.doubt for output in outputs):
        body.insert(0, _picture("total_indices", report))
    details: list[Block] = [_picture("correlations", report), *_appendix(outputs)]
    if not report.verdict and not np.isnan(report.aggregate.total).any():
        details.insert(0, tables.aggregate_table(report.aggregate))
    return Document(title, answer, [*body, *remarks], tone, details, parts, hint)


def _notes_by_kind(report: MultiReport, said: set[str]) -> Remarks:
    """The notes that differ among the outputs, from the rarest kind to the commonest."""
    notes = {name: [note for note in report[name].notes if note not in said] for name in report}
    kinds = sorted(text.by_kind(notes), key=len)
    gathered = [text.gathered(kind) for kind in kinds[:_MOST_KINDS]]
    if left_out := len(kinds) - len(gathered):
        gathered.append(f"The outputs' full reports have {text.counted(left_out, 'further note')}.")
    return Remarks("Notes by output", gathered)


def _part(name: str, output: Report, said: set[str]) -> Document:
    """One of several outputs, without the remarks that the summary has made."""
    remarks = [
        replace(block, sentences=[sentence for sentence in block.sentences if sentence not in said])
        for block in _remarks([output])
    ]
    pictures = _pictures(output)
    trouble = output.verdict or output.doubt.lower()
    return Document(
        f"{name}: {trouble}" if trouble else name,
        sentences.answer(output),
        [*pictures[:1], *_tables(output), *pictures[1 : 1 + _FURTHER_PICTURES], *remarks],
        _tone(output),
    )


def _tone(report: Report) -> Tone:
    return report.verdict or ("inconclusive" if report.doubt else "plain")


def _tables(report: Report) -> list[Table]:
    chosen = [tables.checks_table(report.checks)] if report.checks else []
    if report.leading is report.indices and not np.isnan(report.indices.total).all():
        chosen.append(tables.importance_table(report.indices))
        if not report.indices.dependent:
            chosen.append(tables.interactions_table(report))
    if report.groups is not None and not np.isnan(report.groups.total).all():
        chosen.append(tables.groups_table(report.groups))
    if report.salib:
        chosen.append(tables.salib_table(report.salib, report.indices))
    return chosen


def _remarks(reports: Sequence[Report]) -> list[Remarks]:
    """The remarks that all these reports have in common."""
    return [
        Remarks("Notes", _common(report.notes for report in reports)),
        Remarks("Not checked", _common(report.unchecked for report in reports)),
    ]


def _common(lists: Iterable[Sequence[str]]) -> list[str]:
    first, *others = lists
    return [sentence for sentence in first if all(sentence in other for other in others)]


def _appendix(reports: Sequence[Report]) -> list[Table]:
    # Failed runs can give outputs different ranges. Each one's notes then list its own.
    variables = reports[0].variables
    if any(report.variables != variables for report in reports):
        return [tables.record_table(reports)]
    # So do the notes on dependent inputs that are spread as in their runs.
    from_runs = any(report.fit and report.indices.dependent for report in reports)
    inputs = [] if from_runs else [tables.inputs_table(variables)]
    return [*inputs, tables.copula_table(variables), tables.record_table(reports)]


_CAPTIONS = {
    "comparison": "Target, realised and estimated shares of the variance.",
    "deviations": "A check passes when its whole interval lies in the band.",
    "indices": "The share of the variance that each input holds alone, and in total.",
    "main_effects": "The mean output along each of the leading inputs.",
    "predictions": "Each run, predicted by a fit that did not see it.",
    "subsets": "The largest estimated subsets.",
    "interactions": "Which inputs interact, by the estimates.",
    "orders": "The variance by order of interaction.",
    "convergence": "How the estimates settled as the sample grew.",
    "total_indices": "How much each output depends on each input.",
    "correlations": "The estimated correlations between the outputs.",
}


def _pictures(report: Report) -> list[Picture]:
    """The plots that apply, with the one that shows the answer first."""
    has_indices = not np.isnan(report.leading.total).any()
    interacts = has_indices and any(len(axes) > 1 for axes in report.indices.shares)
    has_checks = has_indices and report.checks and report.leading is report.indices
    applies = {
        "comparison": has_checks,
        "deviations": has_checks,
        "indices": has_indices,
        "main_effects": report.main_effects,
        "predictions": report.predictions,
        "subsets": interacts and not report.checks,
        "interactions": interacts,
        "orders": has_indices and len(report.variables) > 1 and not report.indices.dependent,
        "convergence": has_indices and len(report.stages) > 1,
    }
    return [_picture(name, report) for name in applies if applies[name]]


def _picture(name: str, report: Report | MultiReport) -> Picture:
    """The plot of this name in `plots`, which is imported only when a picture is drawn."""

    def draw() -> "Figure":
        from rfcdesign.reports import plots
        from rfcdesign.reports.figures import figure_of

        return figure_of(getattr(plots, name)(report))

    return Picture(draw, _CAPTIONS[name])
