"""What the document on stand-ins holds, and in which order."""

from collections.abc import Sequence

from rfcdesign.reports import text
from rfcdesign.reports.document import Block, Document, Remarks
from rfcdesign.reports.representation import figures, tables
from rfcdesign.reports.sensitivity.tables import inputs_table
from rfcdesign.standins.comparison import Comparison


def as_document(
    comparison: Comparison, winner: Sequence[str] = (), ranking: Sequence[Block] = ()
) -> Document:
    """The trust, any `winner` and its `ranking`, the warnings, and then how like the runs they are.

    One output is shown in full. Several get a summary, and a part each.
    """
    like, warnings = comparison.like, comparison.warnings
    kind = "Systems" if like.is_system else "Problems"
    subject = "the runs" if like.is_system else like.responses[0]
    body = [*ranking, Remarks("Warnings", warnings)]
    details: list[Block] = [inputs_table(like.table.variables)]
    parts, hint = [], ""
    if len(like.responses) == 1:
        body += [figures.indices(comparison), *_of_output(comparison, 0)]
        body.append(tables.outputs_table(comparison))
    else:
        body += [figures.total_indices(comparison), tables.outputs_table(comparison)]
        body += [figures.trade_off(comparison), tables.correlations_table(comparison)]
        parts = [_part(comparison, place) for place in range(len(like.responses))]
        hint = "The HTML report has each output's indices, distribution and fit."
    return Document(
        f"{kind} {'partly like' if warnings else 'like'} {subject}",
        [like.trust.statement, *winner, *_facts(comparison)],
        [*body, Remarks("Notes", comparison.notes)],
        "inconclusive" if warnings or like.trust.level != "high" else "plain",
        details,
        parts,
        hint,
    )


def _facts(comparison: Comparison) -> list[str]:
    like = comparison.like
    runs = text.counted(len(like.table.y), "run")
    inputs = text.counted(len(like.names), "input")
    instances = text.counted(len(comparison.instances), "instance")
    sentences = [f"Compared here: {instances}, and {runs} of {inputs}."]
    if like.limits:
        of_runs, *of_instances = (100 * comparison.feasible).tolist()
        shares = text.span(of_instances, "{:.3g}%".format)
        sentences.append(f"Feasible: {of_runs:.3g}% of the runs, and {shares} of an instance.")
    return sentences


def _part(comparison: Comparison, place: int) -> Document:
    name = comparison.like.responses[place]
    output = comparison.like[name]
    quality = f"Its emulator has a cross-validated Q2 of {output.fit.stated_q2:g}."
    body = _of_output(comparison, place)
    if output.too_few:
        return Document(name, [quality, output.too_few], body, "inconclusive")
    return Document(name, [quality], body)


def _of_output(comparison: Comparison, place: int) -> list[Block]:
    return [
        tables.indices_table(comparison, place),
        figures.values(comparison, place),
        tables.statistics_table(comparison, place),
    ]
