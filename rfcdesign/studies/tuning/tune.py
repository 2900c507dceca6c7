"""`tune`, the entry to choosing an optimiser."""

import math
from collections.abc import Iterator, Sequence

from rfcdesign.core import progress as tasks
from rfcdesign.core.errors import RfcError, positive_number
from rfcdesign.reports.text import counted
from rfcdesign.studies.optimisers.optimiser import Optimiser, Optimisers, as_optimisers
from rfcdesign.studies.planning.plan import Plan
from rfcdesign.studies.planning.settings import as_settings
from rfcdesign.studies.running.executors import start_workers
from rfcdesign.studies.running.optima import with_optima
from rfcdesign.studies.running.schedule import Schedule
from rfcdesign.studies.storage.folder import Store
from rfcdesign.studies.tuning.candidates import default_candidates
from rfcdesign.studies.tuning.choice import Choice
from rfcdesign.studies.tuning.instances import Instances, Source
from rfcdesign.studies.tuning.leads import MOST_RIVALS, choose_rivals, lead_over
from rfcdesign.studies.tuning.race import count_runs, plan_stages, race
from rfcdesign.studies.tuning.rounds import TASK, Arena, Round
from rfcdesign.studies.tuning.script import lines_for_problem, lines_for_program


def tune(
    problems: Source,
    *,
    budget: int,
    optimisers: Optimisers | None = None,
    rounds: int | None = None,
    tolerance: float = 1e-3,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Choice:
    """Choose an optimiser and its settings for a budget, by racing candidates on instances.

    In a round, each candidate that is still in the race runs once on one instance. The worse half
    is dropped twice. The winner then meets its nearest rivals on instances that took no part.

    Args:
        problems: What `represent` returned, or the folder that its command wrote. Or `Problem`s
            and `Case`s, as `study` takes them.
        budget: The evaluations that the real search will have.
        optimisers: Your own candidates, as `study` takes them. By default about 20 settings of the
            built-in methods.
        rounds: Half of them are for the race, and half confirm its winner. The default is 20, or
            the number of problems if that is more. Fewer problems are used again with new seeds.
        tolerance: In the objective's standard deviations. Runs that end this close to the best
            count as converged, and the sooner of them is the better.
        seed: Gives each round its seed.
        workers: Local processes. The default is one per core, and 0 runs all in this process.
        scheduler: The address of a Dask scheduler, in place of `workers`.
        progress: Whether a long race shows its progress and time left, on standard error.

    Returns:
        A `Choice`, with the winner as `optimiser`. Print it, or `save` its report.

    Raises:
        RfcError: For bad input, or if every run fails.

    Notes:
        Among the default candidates, the budget times the number of variables may be at most 3,000
        for `tpe`, 10,000 for `cobyqa` and 20,000 for `cobyla`.

        If a rival takes the winner's place, the fresh rounds have chosen the winner, so its median
        leads flatter it. Its tests and intervals are then corrected for the number of pairs of
        finalists, by Bonferroni's method. With four finalists, it takes ten wins of ten to be
        confirmed.

    Examples:
        >>> import numpy as np, rfcdesign as rfc
        >>> X = np.random.default_rng(0).random((60, 3))
        >>> like = rfc.represent(X, ((X - 0.4) ** 2).sum(axis=1))
        >>> rfc.tune(like, budget=40, optimisers=["ga", "slsqp"], workers=0).optimiser
        Optimiser('slsqp')
    """
    settings = as_settings({"budget": budget, "targets": [], "seed": seed})
    budget, tolerance = settings.budget_for(1), positive_number("tolerance", tolerance)
    with tasks.shown(progress), start_workers(workers, scheduler) as execute:
        candidates = [] if optimisers is None else _at_least_two(optimisers)
        instances = Instances.of(problems, rounds)
        notes: list[str] = []
        if not candidates:
            candidates, notes = default_candidates(instances.cases, budget, instances.trust)
        plan = Plan(instances.cases, candidates, settings)
        schedule = with_optima(Schedule.from_plan(plan, workers == 0), Store(None), execute)
        arena = Arena(schedule, execute, tolerance, instances.share_a_unit)
        ranked = _race_and_confirm(arena, candidates, instances.racing)
    raced, fresh = arena.rounds[: instances.racing], arena.rounds[instances.racing :]
    finalists = [ranked[0], *choose_rivals(ranked)]
    winner = _unless_beaten(finalists, fresh)
    is_overturned = winner is not ranked[0]
    comparisons = math.comb(len(finalists), 2) if is_overturned else 1
    rivals = [rival.name for rival in finalists if rival is not winner]
    ranked.insert(0, ranked.pop(ranked.index(winner)))
    if instances.are_stand_ins:
        reference = schedule.problems[0].record.reference
        lines = lines_for_program(winner, instances.cases[0].bounded, budget, reference)
    else:
        lines = lines_for_problem(winner, budget)
    return Choice(
        tuple(ranked),
        budget,
        tuple(lead_over(rival, winner.name, fresh, comparisons) for rival in rivals),
        instances.trust,
        (*instances.notes, *notes, *_notes_on_runs(ranked, arena.rounds)),
        "\n".join(lines) + "\n",
        raced,
        fresh,
        instances.measure,
        instances.fresh_noun,
        is_overturned,
    )


def _at_least_two(optimisers: Optimisers) -> list[Optimiser]:
    candidates = as_optimisers(optimisers) if optimisers else []
    if len(candidates) < 2:
        raise RfcError("a race needs two optimisers or more: name another, or none for the default")
    return candidates


def _race_and_confirm(
    arena: Arena, candidates: Sequence[Optimiser], racing: int
) -> list[Optimiser]:
    """Play all the rounds, and give the candidates in the order of the race."""
    by_name = {candidate.name: candidate for candidate in candidates}
    stages, confirming = plan_stages(len(candidates), racing), range(racing, len(arena.rounds))
    final_runs = min(1 + MOST_RIVALS, len(candidates)) * len(confirming)
    with tasks.task(TASK, count_runs(stages) + final_runs):
        ranked = [by_name[name] for name in race(arena, list(by_name), stages)]
        runs = [run for played in arena.rounds for run in played.runs.values()]
        if not any(run.ok for run in runs):
            raise RfcError(f"every run failed, so there is no winner: {runs[0].error}")
        finalists = [ranked[0], *choose_rivals(ranked)]
        arena.play(confirming, [finalist.name for finalist in finalists])
    return ranked


def _unless_beaten(finalists: Sequence[Optimiser], fresh: Sequence[Round]) -> Optimiser:
    """The first finalist. Each later one takes its place if the fresh rounds show it better."""
    winner, *rivals = finalists
    for rival in rivals:
        if lead_over(winner.name, rival.name, fresh).is_shown:
            winner = rival
    return winner


def _notes_on_runs(ranked: Sequence[Optimiser], rounds: Sequence[Round]) -> Iterator[str]:
    for name in (candidate.name for candidate in ranked):
        runs = [played.runs[name] for played in rounds if name in played.runs]
        if errors := [run.error for run in runs if not run.ok]:
            yield f"{name} failed in {counted(len(errors), 'run')}. In the first: {errors[0]}"
    if ranked[0].constraint_penalty:
        yield (
            "To scale its constraint_penalty, the winner first samples a program 1,024 times, "
            "outside the budget. A method that takes constraints does not."
        )
