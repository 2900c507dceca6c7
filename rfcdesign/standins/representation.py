"""What the runs say of a simulator's outputs, and the source of problems like it."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from typing import Any

import numpy as np

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.errors import RfcError, abridged, unknown
from rfcdesign.core.indices import Indices
from rfcdesign.problems.problem import Problem
from rfcdesign.problems.systems.system import System
from rfcdesign.sensitivity.report import Fit
from rfcdesign.sensitivity.runs.preparation import Runs, RunTable
from rfcdesign.standins import findings
from rfcdesign.standins.mirrors import Mirror
from rfcdesign.standins.outputs import Output
from rfcdesign.standins.systems import sampled_system
from rfcdesign.standins.trust import Trust, assess, error_among_best
from rfcdesign.standins.unexplained import Unexplained
from rfcdesign.targets.target import Target


@dataclass(frozen=True, eq=False, repr=False)
class Representation:
    """What `represent` gives: the source of problems, or systems, like a simulator.

    It is picklable. `like[name]` is the representation of one output alone. `fit`, `indices`,
    `target`, `mean`, `variance`, `unexplained` and `too_few` are those of a single output.

    Attributes:
        objectives: The responses to minimise.
        limits: Each constraint's `(low, high)`, infinite where there is none.
        left_out: The outputs that the instances lack, each with the reason.
        seed: The seed of the folds and of the family of instances.

    Examples:
        >>> import numpy as np, rfcdesign as rfc
        >>> X = np.random.default_rng(0).random((60, 2))
        >>> Y = {"mass": 3 + X.sum(axis=1), "stress": 5 - X[:, 0] * X[:, 1]}
        >>> like = rfc.represent(X, Y, constraints={"stress": (None, 4.5)})
        >>> like.objectives, like.trust.level, like["mass"].indices.first.round(1).tolist()
        (('mass',), 'high', [0.5, 0.5])
    """

    table: RunTable  # with a column for each of `outputs`
    outputs: Mapping[str, Output]
    seed: int
    objectives: tuple[str, ...]
    is_system: bool = False  # whether the instances are systems, or else problems
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    left_out: Mapping[str, str] = field(default_factory=dict)
    lost_roles: tuple[str, ...] = ()  # those left out that would have changed the problem

    def __getitem__(self, name: str) -> "Representation":
        if not isinstance(name, str) or name not in self.outputs:
            raise unknown("response", name, self.responses)
        table = with_outputs(self.table, {name: self.responses.index(name)})
        return Representation(table, {name: self.outputs[name]}, self.seed, (name,))

    __iter__ = None  # a name, not a place, picks a response

    def instance(self, seed: int = 0) -> Any:
        """One draw from the emulators, with the same axes mirrored in all its responses.

        Args:
            seed: Its number. The same runs and seeds give the same instance.

        Returns:
            An ordinary `Problem` or, for several outputs or with roles, a `System` with the
            objectives and limits that were given. It states its own indices. A system's
            correlations and feasible share are estimated from 16,384 points or more.

        Examples:
            >>> import numpy as np, rfcdesign as rfc
            >>> X = np.random.default_rng(0).random((50, 2))
            >>> like = rfc.represent(X, X[:, 0] - 2 * X[:, 1], variables=2)
            >>> like.instance(1).indices.first.round(3).tolist()
            [0.2, 0.8]
        """
        seed = streams.checked_seed(seed)
        key = streams.derive(self.seed, "instance", seed)
        mirror = Mirror(self.table.variables, self.table.inputs.samples, key)
        made: dict[str, Any] = {"made_by": "represent", "seed": self.seed, "instance": seed}
        made["trust"] = asdict(self.trust)
        responses = {}
        for name, output in self.outputs.items():
            facts = {
                "output": output.runs.output,
                "runs": len(output.runs.y),
                "q2": output.emulator.q2,
                "unexplained": output.unexplained.note,
                "warnings": findings.warnings(output),
            }
            responses[name] = output.define(mirror, streams.derive(key, name), made | facts)
        if not self.is_system:
            return Problem(*responses.values())
        made |= {"warnings": list(self.warnings), "rfcdesign": version("rfcdesign")}
        return System(sampled_system(responses, self.objectives, self.limits, made, key))

    @property
    def responses(self) -> tuple[str, ...]:
        """The outputs that the instances have, in the order of their values' columns."""
        return tuple(self.outputs)

    @property
    def names(self) -> tuple[str, ...]:
        """The variables, in the order of a point's columns."""
        return self.table.variables.names

    @property
    def bounds(self) -> Floats:
        """Shape (n, 2); infinite for an unbounded input."""
        return self.table.variables.bounds

    @property
    def runs(self) -> Runs | RunTable:
        """The runs, as `.x` (N, n) and `.y`: (N,), or for a system (N, m) with NaN for failures."""
        return self.table if self.is_system else self._only.runs

    @cached_property
    def correlation(self) -> Floats:
        """Of the responses over the runs, shape (m, m)."""
        return self.table.correlation

    @cached_property
    def _ends(self) -> Floats:
        return np.array([self.limits.get(name, (-math.inf, math.inf)) for name in self.outputs]).T

    def violation(self, y: Floats) -> Floats:
        # Internal: how far responses (N, m) lie past their limits, in the runs' typical spreads.
        runs, (low, high) = self.table.y, self._ends
        spreads = np.subtract(*np.nanquantile(runs, [0.75, 0.25], axis=0))
        spreads = np.where(spreads, spreads, np.nanstd(runs, axis=0))
        past = np.maximum(low - y, y - high).clip(0) / spreads
        return np.asarray(past[:, np.isfinite(self._ends).any(axis=0)].sum(axis=1))

    @cached_property
    def feasible(self) -> float:
        """The share of the runs that meet every limit, of those that have every constraint."""
        past = self.violation(self.table.y)
        return float((past == 0).sum() / max(np.isfinite(past).sum(), 1))

    @cached_property
    def trust(self) -> Trust:
        """How far a ranking of optimisers on the instances should hold on the simulator."""
        x, y, (low, high) = self.table.x, self.table.y, self._ends
        is_objective = np.isin(self.responses, self.objectives)
        matters = is_objective | ((y < low) | (y > high)).any(axis=0)
        relevant = [name for name, m in zip(self.outputs, matters, strict=True) if m]
        relevant = relevant or list(self.outputs)
        badness = (y / np.nanstd(y, axis=0))[:, is_objective].sum(axis=1)
        order = np.lexsort((badness, self.violation(y)))
        rank = {x[row].tobytes(): place for place, row in enumerate(order.tolist())}
        errors = {}
        for name in relevant:
            emulator = self.outputs[name].emulator
            ranks = np.array([rank[point.tobytes()] for point in emulator.x])
            errors[self.outputs[name].runs.output or "the output"] = error_among_best(
                emulator, ranks
            )
        doubts = [f"The instances lack {abridged(self.lost_roles)}."] if self.lost_roles else []
        doubts += findings.gathered(
            {n: findings.doubts(o) if n in relevant else [] for n, o in self.outputs.items()}
        )
        return assess(errors, doubts, self.feasible > 0)

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """Why the instances may be unlike the simulator: each kind once, with its outputs."""
        by_output = {name: [reason] for name, reason in self.left_out.items()}
        by_output |= {name: findings.warnings(output) for name, output in self.outputs.items()}
        sentences = findings.gathered(by_output)
        return (*sentences, *([] if self.feasible else [self._no_feasible_run()]))

    def _no_feasible_run(self) -> str:
        y, (low, high) = self.table.y, self._ends
        met = ((low <= y) & (y <= high)).any(axis=0)
        never = [name for name, is_met in zip(self.outputs, met, strict=True) if not is_met]
        which = f", and none meets the limit of {abridged(never)}" if never else ""
        known = "" if np.isfinite(self.violation(y)).any() else " known to be"
        return (
            f"No run is{known} feasible{which}. The instances keep the limits, so they are "
            "feasible only where the fits reach beyond the runs, if anywhere."
        )

    @property
    def notes(self) -> tuple[str, ...]:
        """The warnings, the trust, and what was assumed, left out and merged."""
        by_output = {n: [o.unexplained.note, *o.runs.notes] for n, o in self.outputs.items()}
        return *self.warnings, self.trust.statement, *findings.gathered(by_output)

    @property
    def _only(self) -> Output:
        if len(self.outputs) > 1:
            raise RfcError(
                f"there are several outputs: choose one, as in like[{self.responses[0]!r}]"
            )
        return self.outputs[self.responses[0]]

    @property
    def fit(self) -> Fit:
        """The emulator, as `analyze_runs` gives it."""
        return Fit.of(self._only.emulator)

    @property
    def indices(self) -> Indices:
        """The simulator's estimated indices, from the emulator behind the instances."""
        return self._only.indices

    @property
    def target(self) -> Target:
        """The emulator's indices, about which those of the instances vary."""
        variances = self._only.emulator.projection.expansion.variances
        shares = {self.table.variables.named(axes): part for axes, part in variances.items()}
        shares = shares or {(name,): 1.0 for name in self.names}
        return Target(shares, names=self.names, normalize=True, notes=self.warnings)

    @property
    def mean(self) -> float:
        """Under the inputs' distribution. An instance is near it, and states its own."""
        return self._only.emulator.mean

    @property
    def variance(self) -> float:
        """Under the inputs' distribution. An instance is near it, and states its own."""
        return self._only.variance

    @property
    def unexplained(self) -> Unexplained:
        """The `share` that the fit misses, the part that `fields` carry, and a `note` on why."""
        return self._only.unexplained

    @property
    def too_few(self) -> str | None:
        """The statement that the data are too few, if they are."""
        return findings.too_few(self._only)

    def __repr__(self) -> str:
        least = min(output.emulator.q2 for output in self.outputs.values())
        head = f"Representation({len(self.table.y):,} runs of {abridged(self.responses)}"
        return "\n".join([f"{head}; least Q2 {least:.4g})", *self.warnings, self.trust.statement])


def with_outputs(table: RunTable, places: Mapping[str, int]) -> RunTable:
    """The table with only the outputs at these places, under these names."""
    kept = list(places.values())
    notes = tuple(table.output_notes[place] for place in kept)
    return replace(table, y=frozen(table.y[:, kept]), outputs=tuple(places), output_notes=notes)
