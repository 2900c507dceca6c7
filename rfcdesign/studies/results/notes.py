"""What a reader of a study's results must know."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from rfcdesign.core.errors import abridged
from rfcdesign.studies.objectives.bounded import DRAWS
from rfcdesign.studies.storage.records import Manifest
from rfcdesign.studies.storage.runs import Run


def notes_on(manifest: Manifest, runs: Sequence[Run]) -> Iterator[str]:
    if len(runs) < len(manifest.runs):
        yield f"Only {len(runs):,} of {len(manifest.runs):,} runs are done: run the study again."
    errors = defaultdict(list)
    for run in runs:
        if not run.record.ok:
            errors[run.slot.optimiser.name].append(run.record.error)
    for name, messages in errors.items():
        yield (
            f"{name} failed in {len(messages):,} of its runs, which miss every target that they "
            "are not known to have reached, and are charged their whole budget. "
            f"The first: {messages[0]}"
        )
    yield from _on_scores(manifest, runs)
    goals = {run.slot.problem.labels: run.goal for run in runs if manifest.settings.targets}
    if doubtful := [labels[0] for labels, goal in goals.items() if not goal.certified]:
        yield (
            f"On {len(doubtful):,} of {len(goals):,} instances the optimum is not certified "
            f"({abridged(list(dict.fromkeys(doubtful)))}). Their targets lie above the best "
            "value known, so the true ones may be harder."
        )
    if beaten := [labels[0] for labels, goal in goals.items() if goal.beaten]:
        yield (
            f"On {len(beaten):,} of them a run went below the optimum known beforehand "
            f"({abridged(list(dict.fromkeys(beaten)))}). Their targets are measured from that "
            "run's value, for every optimiser."
        )
    for name, count in Counter(run.slot.optimiser.name for run in runs if run.record.kept).items():
        yield f"{count:,} runs of {name} were kept from an earlier start, though a replay differed."
    for optimiser in manifest.optimisers:
        if not optimiser.repeats:
            yield (
                f"{optimiser.name} gave another result when a run was done again, so this study "
                "cannot be repeated: draw all random numbers from the seed, and keep nothing from "
                "run to run."
            )


def _on_scores(manifest: Manifest, runs: Sequence[Run]) -> Iterator[str]:
    """What the scores are, where they are more than the least value of a function."""
    kinds = {
        "With several objectives ({}), a run's value is minus the hypervolume of its feasible "
        "points, and the optimum is that of the best front known.": [
            one for one in manifest.problems if one.reference
        ],
        "Under noise ({}), a run is scored on the true value of the point that it recommended or "
        "saw as best. A target counts only if the run kept within it to the end.": [
            one for one in manifest.problems if one.noise == "known"
        ],
        "Under noise ({}), a run is scored on the point that it recommended or saw as best, by "
        f"the mean of {DRAWS} draws that it did not see.": [
            one for one in manifest.problems if one.noise == "estimated"
        ],
    }
    for sentence, problems in kinds.items():
        if problems:
            yield sentence.format(abridged(list(dict.fromkeys(one.problem for one in problems))))
    if failures := sum(run.record.failures for run in runs):
        total = sum(run.record.evaluations or 0 for run in runs)
        yield f"{failures:,} of {total:,} evaluations failed with NaN or infinity, and are counted."
    empty = Counter(
        r.slot.optimiser.name for r in runs if r.record.ok and r.record.best == math.inf
    )
    for name, count in empty.items():
        yield f"{name} ended without a feasible point in {count:,} of its runs."


def provenance(manifest: Manifest) -> Iterator[str]:
    """The settings, and each optimiser's options and libraries."""
    yield f"Settings: {_listed(manifest.settings.model_dump(exclude_none=True), ' = ')}."
    for one in manifest.optimisers:
        options = f" with {_listed(one.options, ' = ')}" if one.options else ""
        yield f"{one.name}: {one.method}{options} ({_listed(one.versions, ' ')})."


def _listed(entries: Mapping[str, object], between: str) -> str:
    return ", ".join(f"{key}{between}{value}" for key, value in entries.items())
