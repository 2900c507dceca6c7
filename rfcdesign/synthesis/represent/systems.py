"""What the runs say of several outputs, and the source of systems like them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version

import numpy as np

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.core.errors import abridged, unknown
from rfcdesign.problems.systems.definition import SystemDefinition
from rfcdesign.problems.systems.evaluation import SystemEvaluator
from rfcdesign.problems.systems.system import System
from rfcdesign.sensitivity.runs.preparation import RunTable
from rfcdesign.synthesis.represent.acceptance import Warper
from rfcdesign.synthesis.represent.representation import DEPENDENT, Representation
from rfcdesign.synthesis.represent.trust import Trust, assess, error_among_best

_BLOCK = 2**14  # points at a time, for an instance's correlations and feasible share
_HITS, _MOST_WORK = 1000, 2**24  # feasible points to stop at; points times inputs times outputs
_SHARED_FIELDS = 0.7  # a correlation of two outputs' errors


@dataclass(frozen=True, eq=False)
class SystemRepresentation:
    """What `represent` gives for several outputs: the source of systems like them.

    It is picklable. `like[name]` is one output's `Representation`, with its `fit` and `indices`.

    Attributes:
        objectives: The responses to minimise.
        limits: Each constraint's `(low, high)`, infinite where there is none.
        left_out: The outputs that the instances lack, each with the reason.

    Examples:
        >>> import numpy as np, rfcdesign as rfc
        >>> X = np.random.default_rng(0).random((60, 2))
        >>> Y = {"mass": 3 + X.sum(axis=1), "stress": 5 - X[:, 0] * X[:, 1]}
        >>> like = rfc.represent(X, Y, constraints={"stress": (None, 4.5)})
        >>> like.objectives, like.trust.level, like["mass"].indices.first.round(1).tolist()
        (('mass',), 'high', [0.5, 0.5])
    """

    _table: RunTable
    _outputs: Mapping[str, Representation]
    objectives: tuple[str, ...]
    limits: Mapping[str, tuple[float, float]]
    left_out: Mapping[str, str]
    _lost_roles: tuple[str, ...]  # those left out that would have changed the problem
    seed: int

    def __getitem__(self, name: str) -> Representation:
        if not isinstance(name, str) or name not in self._outputs:
            raise unknown("response", name, self.responses)
        return self._outputs[name]

    __iter__ = None  # a name, not a place, picks a response

    @property
    def responses(self) -> tuple[str, ...]:
        """The outputs that the instances have, in the order of their values' columns."""
        return tuple(self._outputs)

    @property
    def names(self) -> tuple[str, ...]:
        """The variables, in the order of a point's columns."""
        return self._table.variables.names

    @property
    def bounds(self) -> Floats:
        """Shape (n, 2); infinite for an unbounded input."""
        return self._table.variables.bounds

    @cached_property
    def runs(self) -> RunTable:
        """The rows, as `.x` (N, n) and `.y` (N, m) with NaN where an output failed."""
        table, named = self._table, [name or "y" for name in self._table.outputs]
        places = [named.index(name) for name in self.responses]
        notes = tuple(table.output_notes[k] for k in places)
        return replace(table, y=table.y[:, places], outputs=self.responses, output_notes=notes)

    @cached_property
    def correlation(self) -> Floats:
        """Of the responses over the runs, shape (m, m)."""
        import pandas as pd

        return frozen(pd.DataFrame(self.runs.y / np.nanstd(self.runs.y, axis=0)).corr())

    @cached_property
    def _ends(self) -> Floats:
        return np.array([self.limits.get(name, (-math.inf, math.inf)) for name in self.responses]).T

    def violation(self, y: Floats) -> Floats:
        # Internal: how far responses (N, m) lie past their limits, in the runs' typical spreads.
        runs, (low, high) = self.runs.y, self._ends
        spread = np.subtract(*np.nanquantile(runs, [0.75, 0.25], axis=0))
        past = np.maximum(low - y, y - high).clip(0) / np.where(
            spread, spread, np.nanstd(runs, axis=0)
        )
        return np.asarray(past[:, np.isfinite(self._ends).any(axis=0)].sum(axis=1))

    @cached_property
    def feasible(self) -> float:
        """The share of the runs that meet every limit, of those that have every constraint."""
        past = self.violation(self.runs.y)
        return float((past == 0).sum() / max(np.isfinite(past).sum(), 1))

    @cached_property
    def trust(self) -> Trust:
        """How far a ranking of optimisers on the instances should hold on the simulator."""
        x, y, (low, high) = self.runs.x, self.runs.y, self._ends
        broken = ((y < low) | (y > high)).any(axis=0)
        matter = [
            n
            for n, cuts in zip(self.responses, broken, strict=True)
            if cuts or n in self.objectives
        ]
        aims = np.isin(self.responses, self.objectives)
        order = np.lexsort(((y / np.nanstd(y, axis=0))[:, aims].sum(axis=1), self.violation(y)))
        rank = {x[row].tobytes(): place for place, row in enumerate(order.tolist())}
        errors, doubts = {}, [f"{name} is left out" for name in self._lost_roles]
        for name in matter or self.responses:
            own = self[name]
            errors[name] = error_among_best(
                own.model, np.array([rank[p.tobytes()] for p in own.runs.x])
            )
            doubts += [own.doubt] if own.doubt else []
        return assess(errors, doubts[0] if doubts else None, self.feasible > 0)

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """Why the instances may be unlike the simulator. Empty if there is no such sign."""
        found = [f"{name}: {reason}" for name, reason in self.left_out.items()]
        found += [DEPENDENT] * self._table.dependent
        if not self.feasible:
            y, (low, high) = self.runs.y, self._ends
            never = ~((low <= y) & (y <= high)).any(axis=0)
            names = abridged([name for name, own in zip(self.responses, never, strict=True) if own])
            which = f", and none meets the limit of {names}" * bool(never.any())
            known = "" if np.isfinite(self.violation(y)).any() else " known to be"
            found.append(
                f"No run is{known} feasible{which}. "
                "The instances keep the limits, so they are feasible only where the fits reach "
                "beyond the runs, if anywhere."
            )
        for name, own in self._outputs.items():
            found += [f"{name}: {sentence}" for sentence in own.warnings if sentence != DEPENDENT]
        return tuple(found)

    @property
    def notes(self) -> tuple[str, ...]:
        """The warnings, the trust, each output's fit, and what was assumed and left out."""
        common = set.intersection(*(set(own.runs.notes) for own in self._outputs.values()))
        found = [*self.warnings, self.trust.statement]
        for name, own in self._outputs.items():
            particular = [note for note in own.runs.notes if note not in common]
            missed = [own.unexplained.note] * (own.unexplained.share >= 1e-4)
            found.append(" ".join([f"{name}:", own.fit_note, *missed, *particular]))
        return *found, *(note for note in self[self.responses[0]].runs.notes if note in common)

    @cached_property
    def _warper(self) -> Warper:
        return Warper([own.response for own in self._outputs.values()], self._ends)

    @cached_property
    def _field_sources(self) -> dict[str, tuple[str, int]]:
        """Outputs whose errors go together share their fields: whose, and with which sign."""
        sources: dict[str, tuple[str, int]] = {}
        for name, own in self._outputs.items():
            sources[name], errors = (name, 1), own.model.residuals
            for other, (source, _) in sources.items() if own.unexplained.fields else ():
                theirs = self[other]
                if (
                    name != other == source
                    and theirs.unexplained.fields
                    and np.array_equal(theirs.runs.x, own.runs.x)
                ):
                    together = np.corrcoef(errors, theirs.model.residuals)[0, 1]
                    if abs(together) > _SHARED_FIELDS:
                        sources[name] = other, int(np.sign(together))
                        break
        return sources

    def instance(self, seed: int = 0) -> System:
        """One of the systems like the simulator. All its responses are warped alike.

        Args:
            seed: Its number. The same runs and seeds give the same system.

        Returns:
            An ordinary system, with the objectives and limits that were given. It states its own
            indices, and its correlations and feasible share as found on 16,384 points or more.

        Examples:
            >>> import numpy as np, rfcdesign as rfc
            >>> X = np.random.default_rng(0).random((60, 2))
            >>> Y = {"mass": 3 + X.sum(axis=1), "stress": 5 - X[:, 0] * X[:, 1]}
            >>> system = rfc.represent(X, Y, constraints={"stress": (None, 4.5)}).instance(1)
            >>> system.optimum().active
            ('stress',)
        """
        seed = streams.checked_seed(seed)
        key, definitions = streams.derive(self.seed, "instance", seed), {}
        for (name, own), series in zip(self._outputs.items(), self._warper.draw(key), strict=True):
            source, sign = self._field_sources[name]
            made = own.provenance(seed) | {"response": name}
            definitions[name] = own.response.define(
                series, streams.derive(key, source), sign, made, own.warnings
            )
        made = {"made_by": "represent", "seed": self.seed, "instance": seed}
        made |= {"warnings": list(self.warnings), "rfcdesign": version("rfcdesign")}
        system = SystemDefinition(
            definitions,
            np.eye(len(definitions)),
            self.objectives,
            dict(self.limits),
            provenance=made,
        )
        return System(_with_sampled_figures(system, key))

    def __repr__(self) -> str:
        counts = f"{len(self.runs.y):,} runs, {len(self.names)} variables, "
        counts += f"{len(self.responses)} responses"
        return "\n".join([f"SystemRepresentation({counts})", *self.warnings, self.trust.statement])


def _with_sampled_figures(system: SystemDefinition, key: int) -> SystemDefinition:
    """The system with its correlations and feasible share, from a scrambled Sobol' sequence."""
    from scipy.stats import qmc

    variables, evaluator, count = system.variables, SystemEvaluator(system), len(system.responses)
    sequence = qmc.Sobol(len(variables), rng=streams.generator(key, "figures"))
    means = np.array([own.mean for own in system.responses.values()])
    sums, products, hits, total = np.zeros(count), np.zeros((count, count)), 0, 0
    while not total or (hits < _HITS and total * max(len(variables) * count, 64) < _MOST_WORK):
        values = evaluator.values(variables.from_unit(sequence.random(_BLOCK)))
        standard = (values - means) / system.deviations
        sums, products = sums + standard.sum(axis=0), products + standard.T @ standard
        hits, total = hits + int((system.violation(values) == 0).sum()), total + _BLOCK
    covariance = products - np.outer(sums, sums) / total
    correlation = (covariance / np.sqrt(np.outer(*[covariance.diagonal()] * 2))).clip(-1, 1)
    return replace(system, correlation=correlation, feasible=hits / total)
