"""From a plan to the records of its problems and optimisers, and to a job for each run."""

import copy
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from rfcdesign.core import streams
from rfcdesign.studies.objectives.cases import Case
from rfcdesign.studies.objectives.scales import robust_deviation, units_of
from rfcdesign.studies.optimisers.methods import METHODS
from rfcdesign.studies.optimisers.optimiser import Optimiser, without_address
from rfcdesign.studies.planning.plan import Plan
from rfcdesign.studies.planning.settings import Settings
from rfcdesign.studies.running.fingerprints import Fingerprint, Fingerprinter, digest
from rfcdesign.studies.running.jobs import RunJob
from rfcdesign.studies.running.parcels import copy_optimiser, pack
from rfcdesign.studies.running.sampling import check_values
from rfcdesign.studies.running.time_limit import TimeLimit
from rfcdesign.studies.storage.records import Manifest, OptimiserRecord, ProblemRecord, Slot


@dataclass(frozen=True)
class PackedProblem:
    case: Case
    record: ProblemRecord
    code: str
    unpack: Callable[[], Any]


@dataclass(frozen=True)
class PackedOptimiser:
    record: OptimiserRecord
    code: str
    unpack: Callable[[], Optimiser]


class PlannedRun(NamedTuple):
    slot: Slot
    job: RunJob


class Schedule:
    """A plan made ready to run. Its records change as optima become known."""

    def __init__(self, plan: Plan, in_process: bool) -> None:
        fingerprinter = Fingerprinter()
        self.settings = plan.settings
        self.in_process = in_process
        self._penalised = any(one.constraint_penalty for one in plan.optimisers)
        self.problems = [self._pack_problem(case, fingerprinter) for case in plan.cases]
        self.optimisers = [self._pack_optimiser(one, fingerprinter) for one in plan.optimisers]

    def runs(self) -> dict[str, PlannedRun]:
        """By key, which covers all that the run is asked to do: in the order of the manifest."""
        runs = {}
        limit = TimeLimit.from_setting(self.settings.time_limit)
        for problem in self.problems:
            record = problem.record
            for optimiser in self.optimisers:
                code = digest(problem.code, optimiser.code)
                for repeat in range(1, self.settings.repeats + 1):
                    slot = Slot(record, optimiser.record, repeat)
                    terms = _seed(slot, self.settings), record.budget, record.stop_at(self.settings)
                    asked = record.fingerprint, record.reference, slot.optimiser.fingerprint
                    key = digest(slot.labels, asked, terms)
                    job = RunJob(
                        problem.unpack,
                        optimiser.unpack,
                        record.problem,
                        *terms,
                        limit,
                        code,
                        record.reference,
                    )
                    runs[key] = PlannedRun(slot, job)
        return runs

    def manifest(self, runs: Mapping[str, PlannedRun]) -> Manifest:
        return Manifest(
            settings=self.settings,
            problems=[problem.record for problem in self.problems],
            optimisers=[optimiser.record for optimiser in self.optimisers],
            runs=list(runs),
        )

    def _pack_problem(self, case: Case, fingerprinter: Fingerprinter) -> PackedProblem:
        problem, settings = case.bounded, self.settings
        own = (problem.function, problem.reference) if problem.designed else problem.reseeded(0)
        fingerprint = fingerprinter(own)
        values = check_values(problem, case.name) if problem.runs_user_code else []
        needs_sd = settings.targets and settings.unit == "sd"
        made = problem.designed.definition.provenance if problem.designed else {}
        reference = None if problem.designed else problem.reference_point()
        optimum = case.optimum if case.hypervolume is None else -case.hypervolume
        if self._penalised and problem.n_constraints:
            problem.deviations(
                problem.responses.constraints
            )  # sampled here, and not again in each run
        problem = copy.copy(problem)
        if problem.designed:
            sd = case.standard_deviation()
            problem.violation_units = problem.deviations(problem.responses.constraints)
        else:
            f, g = problem.responses.split(np.array(values))
            sd = case.standard_deviation() if needs_sd else math.prod(map(robust_deviation, f.T))
            problem.violation_units = units_of(g)
        record = ProblemRecord(
            problem=case.name,
            dimension=case.dimension,
            parameter=case.parameter,
            value=case.value,
            instance=case.instance,
            fingerprint=digest(fingerprint.data, values),
            budget=settings.budget_for(case.dimension),
            scale=sd if needs_sd else 1.0,
            sd=sd,
            optimum=optimum,
            lower_bound=optimum,
            certified=optimum is not None,
            reference=() if reference is None else tuple(reference.tolist()),
            constraints=problem.n_constraints,
            noise="estimated" if problem.exact is None else "known" if problem.noisy else "none",
            suite_version=made.get("suite_version"),
            suite_class=made.get("suite_class"),
        )
        unpack = (lambda: problem) if self.in_process else pack(problem, f"the problem {case.name}")
        return PackedProblem(case, record, _code(fingerprint), unpack)

    def _pack_optimiser(
        self, optimiser: Optimiser, fingerprinter: Fingerprinter
    ) -> PackedOptimiser:
        method, options = optimiser.method, dict(optimiser.options)
        if optimiser.constraint_penalty:
            options["constraint_penalty"] = optimiser.constraint_penalty
        fingerprint = fingerprinter((method, sorted(options.items()), optimiser.outside))
        libraries = ["numpy", *([METHODS[method].package()] if isinstance(method, str) else [])]
        fingerprint.releases.update({library: version(library) for library in libraries})
        record = OptimiserRecord(
            name=optimiser.name,
            method=method if isinstance(method, str) else "function",
            options={key: f"{without_address(repr(value)):.200}" for key, value in options.items()},
            versions=fingerprint.releases | {"rfcdesign": version("rfcdesign")},
            fingerprint=fingerprint.data,
        )
        if self.in_process:
            return PackedOptimiser(record, _code(fingerprint), partial(copy_optimiser, optimiser))
        unpack = pack(optimiser, f"the optimiser {optimiser.name}")
        return PackedOptimiser(record, _code(fingerprint), unpack)


def _code(fingerprint: Fingerprint) -> str:
    return digest(fingerprint.source, fingerprint.releases)


def _seed(slot: Slot, settings: Settings) -> int:
    """From 1 to 2^31 - 1: every library takes that, and none reads it as "no seed"."""
    name, dimension, _, value, instance = map(str, slot.problem.labels)
    labels = name, dimension, value, instance, slot.optimiser.name, slot.repeat
    return 1 + streams.derive(settings.seed, "run", *labels) % (2**31 - 1)
