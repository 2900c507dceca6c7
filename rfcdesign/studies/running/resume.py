"""Which stored runs a study may use again. None is set aside or kept in doubt unasked."""

from collections import defaultdict
from collections.abc import Mapping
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
    stored = _under_earlier_keys(runs, store)
    stored |= {key: store.runs[key] for key in runs if key in store.runs and store.runs[key].ok}
    groups: defaultdict[tuple[str, bool], list[str]] = defaultdict(list)
    for key, record in stored.items():
        same_code = record.code == runs[key].job.code
        if not (same_code and record.kept):
            groups[runs[key].slot.optimiser.name, same_code].append(key)
    # The run that improved latest shows most of what its optimiser does.
    replayed = {max(keys, key=lambda k: stored[k].trace[0][-1:]): keys for keys in groups.values()}
    jobs = {key: Job(runs[key].job) for key in replayed}
    doubts: dict[str, bool] = {}  # for each run, whether the replay of its group agreed
    reasons = []
    for key, replay in gather("Replaying stored runs", jobs, execute):
        agrees = runs[key].job.reproduces(stored[key], replay)
        if not agrees or stored[key].code != runs[key].job.code:
            doubts |= dict.fromkeys(replayed[key], agrees)
            cause = _cause(runs[key], stored[key], store.manifest)
            outcome = "the same result" if agrees else "another result"
            reasons.append(
                f"of {runs[key].slot.optimiser.name}, {len(replayed[key]):,}: {cause}, and a "
                f"replay of one gave {outcome}"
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
            update = {"code": runs[key].job.code, "kept": stored[key].kept or not agrees}
            kept[key] = stored[key].model_copy(update=update)
        store.add(kept)


def _cause(run: PlannedRun, stored: RunRecord, manifest: Manifest | None) -> str:
    optimiser = run.slot.optimiser
    if not stored.code:
        return "they were made by another release, so an edit since then would not show"
    if stored.code == run.job.code and _is_of_this_release(manifest):
        return "something that they read has changed, or they do not follow from their seed alone"
    if stored.code == run.job.code:
        return "they were made by another release"
    before = [one for one in manifest.optimisers if one.name == optimiser.name] if manifest else []
    upgrades = [upgrade for one in before for upgrade in _upgrades(one, optimiser)]
    return abridged(upgrades) or "the source of the optimiser or of a problem has changed"


def _upgrades(before: OptimiserRecord, now: OptimiserRecord) -> list[str]:
    return [
        f"{library} went from {release} to {now.versions[library]}"
        for library, release in before.versions.items()
        if library != "rfcdesign" and now.versions.get(library, release) != release
    ]


def _is_of_this_release(manifest: Manifest | None) -> bool:
    if manifest is None:
        return True
    releases = {optimiser.versions.get("rfcdesign") for optimiser in manifest.optimisers}
    return manifest.version == VERSION and releases == {version("rfcdesign")}


def _under_earlier_keys(runs: Mapping[str, PlannedRun], store: Store) -> dict[str, RunRecord]:
    """The runs for which another release made other keys, matched by their labels.

    Their digests cannot be compared with ours, so they come without `code`, and are in doubt.
    """
    if store.manifest is None or _is_of_this_release(store.manifest):
        return {}
    keys = {run.slot.labels: key for key, run in runs.items() if key not in store.runs}
    matched = {}
    for old_key, slot in store.manifest.slots():
        record, key = store.runs.get(old_key), keys.get(slot.labels)
        if not (record and record.ok and key):
            continue
        job = runs[key].job
        stops = slot.problem.stop_at(store.manifest.settings), job.stop_at
        ends = {None if stop is None else record.improvements.first_hit(stop) for stop in stops}
        same_terms = (record.seed, slot.problem.budget) == (job.seed, job.budget) and len(ends) == 1
        if same_terms and _same_options(slot.optimiser, runs[key].slot.optimiser):
            matched[key] = record.model_copy(update={"code": ""})
    return matched


def _same_options(before: OptimiserRecord, now: OptimiserRecord) -> bool:
    """A later release may have added options. The replay shows whether they matter."""
    return before.method == now.method and all(
        now.options.get(key) == without_address(text) for key, text in before.options.items()
    )
