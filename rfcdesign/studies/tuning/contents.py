"""What the document of a tuning holds, and in which order."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rfcdesign.reports.document import Block, Document, Listing, Picture, Remarks, Table
from rfcdesign.reports.representation.output import Ranking
from rfcdesign.reports.text import counted, listed
from rfcdesign.studies.tuning.leads import Lead

if TYPE_CHECKING:
    from rfcdesign.studies.tuning.choice import Choice


def as_document(choice: "Choice") -> Document:
    """The winner and how sure it is, then the evidence, and the lines that run it."""
    is_trusted = choice.trust is None or choice.trust.level == "high"
    title = f"Tuning: use {choice.optimiser.name}"
    if not choice.confirmed:
        title = f"Tuning: no clear winner, but {choice.optimiser.name} came first"
    return Document(
        title,
        [*_verdict(choice), *([choice.trust.statement] if choice.trust else [])],
        _evidence(choice),
        "pass" if choice.confirmed and is_trusted else "inconclusive",
    )


def as_ranking(choice: "Choice") -> Ranking:
    """The same, as a part of the report of `represent`."""
    rows: Any = choice.ranking.to_dict("records")
    return Ranking(" ".join(_verdict(choice)), _evidence(choice), rows)


def _verdict(choice: "Choice") -> list[str]:
    """Who won, whether the fresh rounds confirm it and, if not, what would help."""
    winner, fresh = choice.optimiser.name, counted(len(choice.fresh), choice.fresh_noun)
    field = (
        f"{len(choice.candidates)} candidates, with {counted(choice.budget, 'evaluation')} for "
        "each run"
    )
    won = f"{winner} came first of {field}."
    if choice.is_overturned:
        won = (
            f"{choice.candidates[1].name} led the race of {field}, but the fresh rounds put "
            f"{winner} first. Since they chose it, its tests and intervals are made to hold for "
            "any pair of finalists: rely on those, and not on the medians."
        )
    if not choice.is_feasible:
        return [
            won,
            f"On {fresh} it mostly found no feasible point, and it only came nearest to one. A "
            "larger budget or wider limits would help.",
        ]
    if close := [lead for lead in choice.decisive_leads if not lead.is_shown]:
        rivals = listed([lead.rival for lead in close])
        return [won, f"On {fresh}, {winner} cannot be told from {rivals}. {_doubts(close, choice)}"]
    nearest = choice.decisive_leads[0]
    sentences = [won, f"On {fresh} it beat {nearest.rival} {_margin(nearest, choice)}."]
    if not choice.leads[0].is_shown:
        sentences.append(f"Its other setting {choice.leads[0].rival} may be as good.")
    return sentences


def _doubts(close: Sequence[Lead], choice: "Choice") -> str:
    """What the leads over rivals that were not clearly beaten mean for the user."""
    if all(max(map(abs, lead.interval)) <= _tolerance(choice) for lead in close):
        return "They end within the tolerance of each other, so any of them will serve."
    advice = "More rounds would help, unless the table's intervals are too small to matter."
    if ahead := [lead.rival for lead in close if lead.median < 0]:
        return (
            f"Its lead is negative where a rival ended better in half or more of them, as "
            f"{listed(ahead)} did, but too seldom or by too little to take its place. {advice}"
        )
    return advice


def _tolerance(choice: "Choice") -> float:
    """In the unit of the leads."""
    return min(played.tolerance / played.unit for played in choice.fresh)


def _margin(lead: Lead, choice: "Choice") -> str:
    times = f"in {lead.wins} of them"
    if lead.evaluations == math.inf:
        return times
    evaluations = counted(int(lead.evaluations), "evaluation")
    sooner = f"it matched that one's final value after {evaluations}"
    if lead.median == math.inf:
        return f"{times}, as that one mostly found no feasible point"
    if lead.median <= _tolerance(choice):
        return f"{times}, by being the sooner. In the median {sooner}"
    return f"{times}. In the median its {choice.measure} was better by {_lead(lead)}, and {sooner}"


def _evidence(choice: "Choice") -> list[Block]:
    curves = "The winner and its rivals in the fresh rounds: medians, and the middle half of runs."
    return [
        Picture(choice.plot, curves),
        _leads_table(choice),
        Listing("To run it", choice.script.splitlines()),
        _race_table(choice),
        Remarks("Notes on the race", choice.notes),
    ]


def _leads_table(choice: "Choice") -> Table:
    rows = [
        [
            lead.rival,
            f"{lead.wins}/{lead.ties}/{lead.losses}{' *' if lead.is_shown else ''}",
            _lead(lead),
            f"{lead.evaluations:,}" if lead.evaluations < math.inf else "never",
        ]
        for lead in choice.leads
    ]
    caption = (
        f"Lead: how much better the winner's {choice.measure} ended, as a median with a 95% "
        "interval; below zero, the rival ended better. Matched: the evaluations that the winner "
        "needed for the rival's final value. If they end within the tolerance, about "
        f"{_value(_tolerance(choice))}, the sooner wins the round, whatever the lead's sign. "
        "* marks p below 0.05 in a sign test."
    )
    title = f"The winner on {counted(len(choice.fresh), choice.fresh_noun)}"
    return Table(title, ["rival", "won/tied/lost", "lead", "matched"], rows, caption)


def _race_table(choice: "Choice") -> Table:
    ranking = choice.ranking
    header = ["optimiser", "rounds", "behind"]
    rows = [[row.optimiser, str(row.rounds), _value(row.behind)] for row in ranking.itertuples()]
    for column, expected in (("feasible", ranking["rounds"]), ("failed", 0)):
        if (ranking[column] != expected).any():
            header.append(column)
            rows = [[*row, str(count)] for row, count in zip(rows, ranking[column], strict=True)]
    caption = (
        "From the best mean rank. The worse candidates were dropped after fewer rounds. Behind: "
        "how much worse than the winner each ended, in the median."
    )
    return Table("The race", header, rows, caption, brief_rows=6)


def _lead(lead: Lead) -> str:
    low, high = lead.interval
    return f"{_value(lead.median)} [{_value(low)}, {_value(high)}]"


def _value(value: float) -> str:
    """To three significant digits, and without an exponent below a million."""
    return f"{float(f'{value:.3g}'):zg}"
