"""Which stored runs a study may use again. None is set aside or kept in doubt unasked."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import version
from typing import Literal, TypeAlias

from rfcdesign.core.errors import RfcError, abridged
from rfcdesign.studies.optimisers.optimiser import without_address
from rfcdesign.studies.running.executors import gather
from rfcdesign.studies.running.schedule import PlannedRun
from rfcdesign.studies.running.workers import Execute, Job
from rfcdesign.studies.storage.folder import Store
from rfcdesign.studies.storage.records import (
    VERSION,
    Manifest,
    OptimiserRecord,
    RunRecord,
    Slot,
    Withdrawal,
)

Changed: TypeAlias = Literal["stop", "redo", "keep"]


def settle_stored_runs(
    runs: Mapping[str, PlannedRun], store: Store, execute: Execute, changed: Changed
) -> None:
    """Leave in the store, under the keys of `runs`, only runs that may be used.

    Of each optimiser one run is replayed, and one more if some were made by other code. Those
    whose code or replay differs are dealt with as `changed` says.
    """
    _carry_over(runs, store, execute, changed)
    groups: defaultdict[tuple[str, bool], list[str]] = defaultdict(list)
    for key, (slot, job) in runs.items():
        if (stored := store.runs.get(key)) and stored.ok:
            same_code = stored.code == job.code
            if not (same_code and stored.kept):
                groups[slot.optimiser.name, same_code].append(key)
    # The run that improved latest shows most of what its optimiser does.
    chosen = {max(own, key=lambda k: store.runs[k].trace[0][-1:]): own for own in groups.values()}
    jobs = {key: Job(runs[key].job) for key in chosen}
    doubts: dict[str, bool] = {}  # for each run, whether the replay of its group agreed
    reasons = []
    for key, replay in gather("Replaying stored runs", jobs, execute):
        (slot, job), stored = runs[key], store.runs[key]
        agrees = job.reproduces(stored, replay)
        if not agrees or stored.code != job.code:
            doubts |= dict.fromkeys(chosen[key], agrees)
            cause = _cause(slot.optimiser, store.manifest, stored.code == job.code)
            outcome = "the same result" if agrees else "another result"
            reasons.append(
                f"of {slot.optimiser.name}, {len(chosen[key]):,}: {cause}, and a replay of one "
                f"gave {outcome}"
            )
    if doubts and changed == "stop":
        raise RfcError(
            f"stored runs in {store.folder} may be out of date ({'; '.join(sorted(reasons))}). "
            'Nothing is lost: redo them with --changed redo (in Python, changed="redo"), use them '
            "as they are with --changed keep, or choose another folder"
        )
    if changed == "redo":
        store.add(dict.fromkeys(doubts, Withdrawal(withdrawn=True)))
    else:
        kept = {}
        for key, agrees in doubts.items():
            update = {"code": runs[key].job.code, "kept": store.runs[key].kept or not agrees}
            kept[key] = store.runs[key].model_copy(update=update)
        store.add(kept)


def _cause(optimiser: OptimiserRecord, manifest: Manifest | None, same_code: bool) -> str:
    if same_code:
        return "something that they read has changed, or they do not follow from their seed alone"
    before = [one for one in manifest.optimisers if one.name == optimiser.name] if manifest else []
    upgrades = [upgrade for one in before for upgrade in _upgrades(one, optimiser)]
    return abridged(upgrades) or "the source of the optimiser or of a problem has changed"


def _upgrades(before: OptimiserRecord, now: OptimiserRecord) -> list[str]:
    return [
        f"{library} went from {release} to {now.versions[library]}"
        for library, release in before.versions.items()
        if library != "rfcdesign" and now.versions.get(library, release) != release
    ]


def _carry_over(
    runs: Mapping[str, PlannedRun], store: Store, execute: Execute, changed: Changed
) -> None:
    """Find the runs of another release by their labels, since it may have made other keys."""
    old = store.manifest
    if old is None or (
        old.version == VERSION
        and all(one.versions.get("rfcdesign") == version("rfcdesign") for one in old.optimisers)
    ):
        return
    keys = {run.slot.labels: key for key, run in runs.items() if key not in store.runs}
    found: dict[str, RunRecord] = {}
    lost = []
    for old_key, slot in old.slots():
        stored, key = store.runs.get(old_key), keys.get(slot.labels)
        if not (stored and stored.ok and key):
            continue
        new, job = runs[key]
        if (stored.seed, slot.problem.budget) != (job.seed, job.budget):
            continue  # the user has asked for another run
        stops = slot.problem.stop_at(old.settings), job.stop_at
        ends = {None if stop is None else stored.improvements.first_hit(stop) for stop in stops}
        if len(ends) > 1 or not _same_options(slot.optimiser, new.optimiser):
            lost.append(slot)
        elif old.version == 1 and not _upgrades(slot.optimiser, new.optimiser):
            # Version 1 has no digest of the source, so there the replay alone decides.
            found[key] = stored.model_copy(update={"code": job.code})
        else:
            found[key] = stored
    # A problem is the same if any optimiser's first value on it comes out again.
    one_each = {runs[key].slot.labels[:-1]: key for key in found}.values()
    firsts = {
        key: replace(runs[key].job, cut_at=min(found[key].trace[0], default=1)) for key in one_each
    }
    jobs = {key: Job(job) for key, job in firsts.items()}
    same = {
        runs[key].slot.problem.labels
        for key, replay in gather("Recognising stored problems", jobs, execute)
        if firsts[key].reproduces(found[key], replay)
    }
    for key in [key for key in found if runs[key].slot.problem.labels not in same]:
        lost.append(runs[key].slot)
        del found[key]
    if lost and changed != "redo":
        raise RfcError(
            f"{len(lost):,} runs in {store.folder} were made by another release, and cannot be "
            f"continued: {_names(lost)} now differ in function, optimum, options or search. "
            "Nothing is lost, and load_study still opens them: choose another folder, or replace "
            'them with --changed redo (in Python, changed="redo")'
        )
    store.add(found)


def _same_options(before: OptimiserRecord, now: OptimiserRecord) -> bool:
    """A later release may have added options. The replay shows whether they matter."""
    return before.method == now.method and all(
        now.options.get(key) == without_address(text) for key, text in before.options.items()
    )


def _names(slots: list[Slot]) -> str:
    return abridged(sorted({f"{s.optimiser.name} on {s.problem.problem}" for s in slots}), 4)
