"""From a plan to the records of its problems and optimisers, and to a job for each run."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib.metadata import version
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from rfcdesign.core import streams
from rfcdesign.studies.objectives.bounded import BoundedFunction
from rfcdesign.studies.objectives.cases import Case
from rfcdesign.studies.objectives.features import features_of
from rfcdesign.studies.objectives.scales import robust_deviation, units_of
from rfcdesign.studies.optimisers.methods import METHODS
from rfcdesign.studies.optimisers.optimiser import Optimiser, without_address
from rfcdesign.studies.planning.plan import Plan
from rfcdesign.studies.planning.settings import Settings
from rfcdesign.studies.running.fingerprints import Fingerprinter, digest
from rfcdesign.studies.running.jobs import RunJob
from rfcdesign.studies.running.parcels import copy_optimiser, pack
from rfcdesign.studies.running.sampling import check_values
from rfcdesign.studies.running.time_limit import TimeLimit
from rfcdesign.studies.storage.records import Manifest, Noise, OptimiserRecord, ProblemRecord, Slot


@dataclass(frozen=True)
class PackedProblem:
    """A problem that is ready for a worker. `code` is the digest of the user's code behind it."""

    function: BoundedFunction
    record: ProblemRecord
    code: str
    unpack: Callable[[], BoundedFunction]


@dataclass(frozen=True)
class PackedOptimiser:
    record: OptimiserRecord
    code: str
    unpack: Callable[[], Optimiser]


class PlannedRun(NamedTuple):
    slot: Slot
    job: RunJob


@dataclass(frozen=True)
class Schedule:
    """A plan made ready to run."""

    settings: Settings
    problems: tuple[PackedProblem, ...]
    optimisers: tuple[PackedOptimiser, ...]
    in_process: bool

    @classmethod
    def from_plan(cls, plan: Plan, in_process: bool) -> Self:
        fingerprinter = Fingerprinter()
        problems = (_pack_problem(case, plan, fingerprinter, in_process) for case in plan.cases)
        optimisers = (_pack_optimiser(one, fingerprinter, in_process) for one in plan.optimisers)
        return cls(plan.settings, tuple(problems), tuple(optimisers), in_process)

    def revised(self, fields: Mapping[int, Mapping[str, object]]) -> Self:
        """The schedule with other fields in the records of some problems, given by their places."""
        problems = (
            replace(problem, record=problem.record.model_copy(update=fields.get(place)))
            for place, problem in enumerate(self.problems)
        )
        return replace(self, problems=tuple(problems))

    @cached_property
    def runs(self) -> dict[str, PlannedRun]:
        """In the order of the manifest. A key covers all that its run is asked to do."""
        runs = {}
        repeats = range(1, self.settings.repeats + 1)
        for problem, optimiser, repeat in product(self.problems, self.optimisers, repeats):
            record = problem.record
            slot = Slot(record, optimiser.record, repeat)
            job = RunJob(
                problem=problem.unpack,
                optimiser=optimiser.unpack,
                name=record.problem,
                seed=_seed(slot, self.settings),
                budget=record.budget,
                stop_at=record.stop_at(self.settings),
                time_limit=TimeLimit.from_setting(self.settings.time_limit),
                code=digest(problem.code, optimiser.code),
                reference=record.reference,
            )
            what = record.fingerprint, record.reference, optimiser.record.fingerprint
            key = digest(slot.labels, what, (job.seed, job.budget, job.stop_at))
            runs[key] = PlannedRun(slot, job)
        return runs

    def manifest(self, erratic: Collection[str]) -> Manifest:
        """`erratic` names the optimisers whose runs do not repeat."""
        optimisers = [
            packed.record.model_copy(update={"repeats": packed.record.name not in erratic})
            for packed in self.optimisers
        ]
        problems = [packed.record for packed in self.problems]
        return Manifest(
            settings=self.settings, problems=problems, optimisers=optimisers, runs=list(self.runs)
        )


def _pack_problem(
    case: Case, plan: Plan, fingerprinter: Fingerprinter, in_process: bool
) -> PackedProblem:
    problem, settings = case.bounded, plan.settings
    fingerprint = fingerprinter(problem.identity())
    values = check_values(problem, case.name) if problem.runs_user_code else []
    has_relative_targets = bool(settings.targets) and settings.unit != "absolute"
    if problem.designed:  # whose reference point comes with its front
        sd, reference = case.standard_deviation(), None
        violation_units = problem.deviations(problem.responses.constraints)
    else:  # The few values in hand give units that are good enough for all but targets.
        f, g = problem.responses.split(np.array(values))
        rough_sd = math.prod(map(robust_deviation, f.T))
        sd = case.standard_deviation() if has_relative_targets else rough_sd
        reference, violation_units = problem.reference_point(), units_of(g)
    if problem.n_constraints and any(one.constraint_penalty for one in plan.optimisers):
        problem.deviations(problem.responses.constraints)  # sampled once, and not in each run
    optimum = case.optimum if case.hypervolume is None else -case.hypervolume
    record = ProblemRecord(
        problem=case.name,
        dimension=case.dimension,
        parameter=case.parameter,
        value=case.value,
        instance=case.instance,
        fingerprint=digest(fingerprint.data, values),
        budget=settings.budget_for(case.dimension),
        scale=sd if has_relative_targets else 1.0,  # until the optimum gives the depth
        sd=sd,
        optimum=optimum,
        lower_bound=optimum,
        certified=optimum is not None,
        reference=() if reference is None else tuple(reference.tolist()),
        constraints=problem.n_constraints,
        noise=_kind_of_noise(problem),
        suite_version=problem.provenance.get("suite_version"),
        suite_class=problem.provenance.get("suite_class"),
        **features_of(problem, sampled=has_relative_targets, swept=bool(case.parameter)),
    )
    ready = problem.replacing(violation_units=violation_units)
    unpack = (lambda: ready) if in_process else pack(ready, f"the problem {case.name}")
    return PackedProblem(ready, record, fingerprint.code, unpack)


def _pack_optimiser(
    optimiser: Optimiser, fingerprinter: Fingerprinter, in_process: bool
) -> PackedOptimiser:
    method, options = optimiser.method, dict(optimiser.options)
    if optimiser.constraint_penalty:
        options["constraint_penalty"] = optimiser.constraint_penalty
    fingerprint = fingerprinter((method, sorted(options.items()), optimiser.outside))
    libraries = ["numpy", METHODS[method].package()] if isinstance(method, str) else ["numpy"]
    releases = fingerprint.releases | {library: version(library) for library in libraries}
    record = OptimiserRecord(
        name=optimiser.name,
        method=method if isinstance(method, str) else "function",
        options={key: f"{without_address(repr(value)):.200}" for key, value in options.items()},
        versions=releases | {"rfcdesign": version("rfcdesign")},
        fingerprint=fingerprint.data,
    )
    code = replace(fingerprint, releases=releases).code
    if in_process:
        return PackedOptimiser(record, code, partial(copy_optimiser, optimiser))
    return PackedOptimiser(record, code, pack(optimiser, f"the optimiser {optimiser.name}"))


def _kind_of_noise(problem: BoundedFunction) -> Noise:
    if not problem.noisy:
        return "none"
    return "estimated" if problem.exact is None else "known"


def _seed(slot: Slot, settings: Settings) -> int:
    """From 1 to 2^31 - 1: every library takes that, and none reads it as "no seed"."""
    name, dimension, _, value, instance = map(str, slot.problem.labels)
    labels = name, dimension, value, instance, slot.optimiser.name, slot.repeat
    return 1 + streams.derive(settings.seed, "run", *labels) % (2**31 - 1)
