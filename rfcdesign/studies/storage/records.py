"""The records of a stored study: those of its manifest, and the lines of its log."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Annotated, Literal, NamedTuple, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, model_validator

from rfcdesign.studies.objectives.incumbent import Trace
from rfcdesign.studies.planning.settings import Settings

FORMAT = "rfcdesign study"
VERSION = 3  # Earlier versions lack some of the fields that have defaults.

_ROUNDING = 1e-3  # of the least target: a run must undercut an optimum by more to refute it

Status: TypeAlias = Literal["ok", "error", "killed", "timeout"]
Noise: TypeAlias = Literal["none", "known", "estimated"]  # and how the true values are had
FrontValues: TypeAlias = tuple[tuple[float, ...], ...]  # the objectives of each of its points


class Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True, frozen=True)


class KnownOptimum(Record):
    """What is known of a problem's best score before any run.

    For several objectives that is minus the hypervolume from `reference`, which `front` reaches.
    """

    optimum: float | None
    lower_bound: float | None
    certified: bool
    reference: tuple[float, ...] = ()
    front: FrontValues = ()


class ProblemRecord(KnownOptimum):
    """One instance. `scale` is the unit of its targets, and `sd` its standard deviation.

    `features_of` gives its `mean`, `slope` and `kurtosis`, or those that can be had.
    """

    problem: str
    dimension: int
    parameter: str
    value: float | str | None
    instance: int
    fingerprint: str
    budget: int
    scale: float
    sd: float | None = None
    mean: float | None = None
    slope: float | None = None
    kurtosis: float | None = None
    suite_version: int | None = None
    suite_class: str | None = None
    constraints: int = 0
    noise: Noise = "none"

    @property
    def labels(self) -> tuple[str, int, str, float | str | None, int]:
        return self.problem, self.dimension, self.parameter, self.value, self.instance

    def least_distance(self, settings: Settings) -> float:
        """How far the last target lies above the optimum."""
        return min(settings.targets, default=0.0) * self.scale

    def is_certified(self, settings: Settings) -> bool:
        """Whether the optimum is known well enough for the last target."""
        if self.optimum is None or self.lower_bound is None:
            return False
        if not settings.targets and not self.reference:
            return self.certified
        return self.certified and self.optimum - self.lower_bound <= self.least_distance(settings)

    def undercuts(self, best: float, level: float | None, settings: Settings) -> bool:
        """Whether a run's `best` value lies below `level` by more than rounding."""
        return level is not None and best < level - _ROUNDING * self.least_distance(settings)

    def stop_at(self, settings: Settings) -> float | None:
        """A value that meets every target, wherever above its lower bound the optimum lies."""
        level = self.optimum if self.is_certified(settings) else self.lower_bound
        if level is None or not settings.targets or self.noise != "none":
            return None
        return self.goal_score(level, min(settings.targets))

    def goal_score(self, optimum: float, target: float) -> float:
        """The score that meets a target. A hypervolume of 0 meets none, however wide."""
        score = optimum + target * self.scale
        return min(score, -math.ulp(0.0)) if self.reference else score


class OptimiserRecord(Record):
    """`repeats` is false if a run gave another result when it was done again."""

    name: str
    method: str
    options: dict[str, str]
    versions: dict[str, str]
    fingerprint: str
    repeats: bool = True


class Slot(NamedTuple):
    """A run's place in a study."""

    problem: ProblemRecord
    optimiser: OptimiserRecord
    repeat: int

    @property
    def labels(self) -> tuple[object, ...]:
        return *self.problem.labels, self.optimiser.name, self.repeat


class Manifest(Record):
    """What a study consists of. `runs` holds the key of each slot, in the order of `slots`."""

    format: str = FORMAT
    version: int = VERSION
    settings: Settings
    problems: list[ProblemRecord]
    optimisers: list[OptimiserRecord]
    runs: list[str]
    outputs: dict[str, str] = {}  # the SHA-256 of each table and plot that the study wrote

    @model_validator(mode="after")
    def _one_key_each(self) -> Self:
        if len(self.runs) != len(self.problems) * len(self.optimisers) * self.settings.repeats:
            raise ValueError("runs does not hold one key for each run")
        return self

    def slots(self) -> Iterator[tuple[str, Slot]]:
        """Each run's key and place: by problem, then optimiser, then repeat."""
        places = product(self.problems, self.optimisers, range(1, self.settings.repeats + 1))
        return zip(self.runs, map(Slot._make, places), strict=True)


class RunRecord(Record):
    """A finished run.

    `code` is the digest of the source and releases that made it. `kept` says that the user kept it
    although a replay differed. A score of None is infinite: the point only seemed feasible.
    `violation` says how near a run came to its limits, if that is known.
    """

    seed: int
    status: Status
    error: str
    evaluations: Annotated[int, Field(ge=0)] | None
    trace: tuple[tuple[int, ...], tuple[float | None, ...]]
    failures: int = 0
    violation: float | None = None
    front: FrontValues = ()
    code: str = ""
    kept: bool = False

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        counts, values = self.trace
        if len(counts) != len(values) or list(counts) != sorted(counts):
            raise ValueError("the trace is damaged")
        spent = self.evaluations or 0
        if self.ok and not (spent and all(1 <= count <= spent for count in counts)):
            raise ValueError("the trace does not fit the evaluations")
        if self.ok and not (counts or self.code):  # in version 1 every evaluation had a score
            raise ValueError("the trace is missing")
        return self

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def improvements(self) -> Trace:
        return Trace(self.trace[0], [math.inf if v is None else v for v in self.trace[1]])

    @property
    def best(self) -> float:
        return self.improvements.best()


class OptimumRecord(Record):
    """The outcome of a search for a problem's optimum, for the next start."""

    found: KnownOptimum  # Stored studies have this key.


class Withdrawal(Record):
    """The earlier lines with this key no longer count."""

    withdrawn: Literal[True]


LogRecord: TypeAlias = RunRecord | OptimumRecord | Withdrawal
