"""What the document of a study's results holds, and in which order."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rfcdesign.reports.document import Block, Document, Picture, Remarks
from rfcdesign.reports.text import counted, listed
from rfcdesign.studies.results import sweep_text, text_tables
from rfcdesign.studies.results.ranking import Scores
from rfcdesign.studies.results.run_table import LABELS, distance_text, headline_target

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from rfcdesign.studies.results.results import Results

_NAMED_RIVALS = 3


def as_document(
    results: "Results", pictures: Sequence[Picture] = (), provenance: Sequence[str] = ()
) -> Document:
    """The winner first, then the ranking, the paired tests and the results on each problem."""
    runs = counted(len(results), "run")
    optimisers = counted(results.runs["optimiser"].nunique(), "optimiser")
    instances = counted(len(results.runs[LABELS].drop_duplicates()), "instance")
    answer = [f"From {runs} of {optimisers} on {instances}."]
    body: list[Block] = [*pictures]
    features, effects = results.sweep_features, results.sweep_effects
    answer = [*sweep_text.sentences(features, effects), *answer]
    sweeps = sweep_text.features_table(features), sweep_text.effects_table(effects)
    if scores := text_tables.default_scores(results.runs):
        answer = [winner_sentence(scores), *_most_solved(results), *answer]
        ranking = ranking_picture(scores), text_tables.ranking_table(scores)
        body = [*ranking, *pictures, text_tables.tests_table(scores)]
    return Document(
        "Optimiser study",
        answer,
        [*body, *sweeps, text_tables.summary_table(results), Remarks("Notes", results.notes)],
        details=[Remarks("How the runs were made", provenance)],
    )


def winner_sentence(scores: Scores) -> str:
    """Who ranks first, and whom the paired tests cannot tell from them. A tie has no one winner."""
    ranking, tests = scores.ranking().dropna(subset="place"), scores.tests()
    leaders = ranking["optimiser"][ranking["place"] == 1].tolist()
    if len(leaders) == len(ranking):
        return "All optimisers tie."
    against_others = tests[tests["first"].isin(leaders) & ~tests["second"].isin(leaders)]
    is_shown_worse = (against_others["p_holm"] < text_tables.LEVEL) & (against_others["effect"] > 0)
    close = against_others["second"][~is_shown_worse].unique().tolist()
    if len(leaders) == 1:
        lead, subject = f"{leaders[0]} ranks first", "it"
    else:
        lead, subject = f"{listed(leaders)} share first place", "each"
    measure = "how soon the targets were reached" if scores.by == "area" else "the best value found"
    lead = f"By {measure}, {lead}"
    if close:
        rivals = listed(close) if len(close) <= _NAMED_RIVALS else f"{len(close)} of the others"
        return f"{lead}, but the paired tests do not show that {subject} beats {rivals}."
    return f"{lead}, and {subject} beats all the rest in the paired tests."


def _most_solved(results: "Results") -> list[str]:
    """Who reached the last target most often, which need not be the one that ranks first."""
    if not results.targets:
        return []
    target = headline_target(results.runs)
    last = results.summary[results.summary["target"] == target]
    totals = last.groupby("optimiser", sort=False)[["successes", "runs"]].sum()
    shares = totals["successes"] / totals["runs"]
    if not shares.any():
        return ["No run reached a target."]
    best = listed(shares.index[shares == shares.max()].tolist())
    outcome = f"was reached most often by {best}, in {shares.max():.0%} of the runs"
    if target == results.targets[-1]:
        return [f"The last target {outcome}."]
    distance = distance_text(f"{target:g}", results.unit)
    return [f"No run reached the last target. That of {distance} {outcome}."]


def ranking_picture(scores: Scores) -> Picture:
    def draw() -> "Figure":
        from rfcdesign.studies.results import plots

        return plots.ranking(scores.ranking().dropna(subset="place"))

    return Picture(draw, "Mean ranks, with 95% intervals.")
