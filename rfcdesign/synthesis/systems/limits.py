"""Limits on a system's constraints: as given, or chosen around a certified optimum."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rfcdesign.core import progress, streams
from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.errors import RfcError, finite_number, unknown, whole_number
from rfcdesign.core.subsets import clean_name
from rfcdesign.problems.systems.definition import SystemDefinition, checked_limits
from rfcdesign.problems.systems.evaluation import SystemEvaluator
from rfcdesign.problems.systems.lagrangian import Relaxation, conclude, relax

# Names, whose upper limits are then chosen, or each name's `(low, high)` with None for no limit.
ConstraintsLike = str | Iterable[str] | Mapping[str, Sequence[float | None]] | None
Limits = dict[str, tuple[float, float]]

_DEFAULT_FEASIBLE, _LEAST_FEASIBLE = 0.1, 1e-4
_DEFAULT_ACTIVE = 2
_HITS = 300  # feasible points in the sample that the limits are chosen on
_CLOSE, _ENOUGH = 1.25, 1.6  # factors on the feasible share: to stop at, and to settle for
_ROUNDS = 20
_LEAST_MULTIPLIER = 0.01  # in standard deviations of the objective per one of the constraint
_SLACK = 0.05  # standard deviations between the optimum and a limit that is not active
_UNCERTIFIED_BUDGET = 10**9
_NEAR, _PROBES = 0.03, 4096  # a distance from the optimum in coordinates, and points within it
_MOVED = 20  # variables in a probe: leaving many bounds at once would nearly always break a limit
_ROOM = 0.1  # of these points must be feasible, halved for each active limit


def checked_responses(what: str, given: Any, responses: Sequence[str]) -> tuple[str, ...]:
    """Distinct names of responses, from one name or several."""
    if not isinstance(given, Iterable):
        raise RfcError(f"{what} is {given!r}: give a list of the responses' names")
    names = tuple(map(clean_name, [given] if isinstance(given, str) else given))
    for name in names:
        if name not in responses:
            raise unknown(f"response in {what}", name, responses)
        if names.count(name) > 1:
            raise RfcError(f"{what} names {name!r} twice: keep one")
    return names


def checked_roles(
    objectives: str | Iterable[str] | None, constraints: ConstraintsLike, responses: Sequence[str]
) -> tuple[tuple[str, ...], tuple[str, ...], Limits]:
    """The objectives (by default all others), the constraints, and their limits if given."""
    limited = checked_responses(
        "constraints", () if constraints is None else constraints, responses
    )
    others = [name for name in responses if name not in limited]
    minimised = checked_responses(
        "objectives", others if objectives is None else objectives, responses
    )
    for name in set(minimised) & set(limited):
        raise RfcError(f"{name!r} is both an objective and a constraint: make it one of them")
    limits = {}
    if isinstance(constraints, Mapping):
        for name, ends in zip(limited, constraints.values(), strict=True):
            limits[name] = checked_limits(name, ends)
            if limits[name] == (-math.inf, math.inf):
                raise RfcError(f"the limits of {name} leave everything: give a low or a high one")
    return minimised, limited, limits


class Choice(NamedTuple):
    """Limits to choose for `constraints`: they leave about `feasible`, and `active` are met."""

    constraints: Sequence[str]
    feasible: float
    active: int


def checked_choice(
    constraints: Sequence[str], feasible: float | None, active: int | None, dimension: int
) -> Choice | None:
    """For the constraints that came without limits; None if there are none."""
    if not constraints:
        if (feasible, active) != (None, None):
            raise RfcError(
                "feasible and active are for limits that are chosen here: give constraints as a "
                "list of names, or leave them out"
            )
        return None
    share = _DEFAULT_FEASIBLE if feasible is None else finite_number("feasible", feasible)
    if not _LEAST_FEASIBLE <= share < 1:
        raise RfcError(f"feasible is {feasible!r}: give from {_LEAST_FEASIBLE:g} to below 1")
    if active is None:
        active = min(_DEFAULT_ACTIVE, len(constraints), dimension)
    return Choice(constraints, share, whole_number("active", active, 1, len(constraints)))


def feasible_share(system: SystemDefinition, seed: int) -> float:
    """On fresh points: enough to hit the feasible set 2000 times, or else 4 million."""
    evaluator, hits, total = SystemEvaluator(system), 0, 0
    while system.limits and total < 2**22 and (hits < 2000 or total < 2**16):
        values = evaluator.sample(2**16, streams.derive(seed, "feasible", total))
        hits, total = hits + int((system.violation(values) == 0).sum()), total + len(values)
    return hits / total if total else 1.0


def choose_limits(system: SystemDefinition, choice: Choice, seed: int) -> SystemDefinition | None:
    """The system with upper limits as `choice` asks, or None if this draw has none.

    The point at which `objective + multipliers . constraints` is least is the optimum under limits
    that equal its values. The multipliers are moved until those limits leave the right share.
    Several objectives are added up for this.
    """
    names, evaluator = list(system.responses), SystemEvaluator(system)
    columns = np.array([names.index(name) for name in choice.constraints])
    size = max(2**14, round(_HITS / choice.feasible))
    sample = evaluator.sample(size, streams.derive(seed, "limits"))
    if not system.objectives:
        no_floors = np.full(len(columns), -np.inf)
        limits, _ = _Ladder(sample[:, columns]).fill(no_floors, [], choice.feasible)
        return _with_limits(system, choice.constraints, limits)
    objective = np.isin(names, system.objectives) / system.deviations
    if len(system.objectives) == 1:
        objective /= objective.max()  # so that the optimum's value is in the objective's units
    candidates = _candidates(system, evaluator, objective, columns, sample, choice)
    best = min(candidates, key=lambda candidate: candidate.miss, default=None)
    if best is None or best.miss > _ENOUGH:
        return None
    system, relaxed = _with_limits(system, choice.constraints, best.limits), best.relaxation
    if not _has_room(system, evaluator, relaxed.x, choice.active, seed):
        return None
    bound = relaxed.bound(relaxed.factors - objective, system.ends)
    optimum = conclude(system, objective, relaxed.x, best.values, bound)
    return replace(system, optimum=optimum if len(system.objectives) == 1 else None)


class _Candidate(NamedTuple):
    """Limits under which a relaxation's point, with these responses, is the optimum."""

    miss: float  # the factor by which their feasible share is off
    relaxation: Relaxation
    values: Floats
    limits: Floats


def _candidates(
    system: SystemDefinition,
    evaluator: SystemEvaluator,
    objective: Floats,
    columns: Ints,
    sample: Floats,
    choice: Choice,
) -> Iterator[_Candidate]:
    """One for each round of multipliers on the constraints `columns`, until one is close."""
    deviations, feasible = system.deviations, choice.feasible
    ladder, scale = _Ladder(sample[:, columns]), float(objective @ deviations)
    relaxed = relax(system, objective, scale, None)
    values = unconstrained = evaluator.values(relaxed.x[None])[0]
    # The constraints that are highest at the unconstrained optimum are the ones to make active.
    chosen = np.argsort(-ladder.ranks(values[columns]), kind="stable")[: choice.active]
    active = columns[chosen]
    depth = max(1.0, float(objective @ (sample.mean(axis=0) - values)) / scale)
    multipliers, last_excess = np.zeros((2, choice.active))
    steps = np.full(choice.active, 1 / depth)
    with progress.task("Choosing the limits", _ROUNDS) as advance:
        for _ in range(_ROUNDS):
            if multipliers.all():
                floors = values[columns] + _SLACK * deviations[columns]
                floors[chosen] = values[active]
                limits, share = ladder.fill(floors, chosen, feasible)
                if share and (unconstrained[columns] > limits).any():
                    miss = max(share / feasible, feasible / share)
                    yield _Candidate(miss, relaxed, values, limits)
                    if miss <= _CLOSE:
                        return
            aims = ladder.aims(values[columns], chosen, multipliers <= _LEAST_MULTIPLIER, feasible)
            excess = (values[active] - aims) / deviations[active]
            # A step shrinks after it overshoots its aim, and grows while it falls short.
            steps *= np.select([excess * last_excess < 0, last_excess != 0], [0.5, 1.4], 1.0)
            moved = np.maximum(multipliers + steps * excess, _LEAST_MULTIPLIER)
            if (moved == multipliers).all():
                return
            multipliers, last_excess = moved, excess
            factors = objective.copy()
            factors[active] = multipliers * scale / deviations[active]
            budget = None if relaxed.certified else _UNCERTIFIED_BUDGET
            relaxed = relax(system, factors, scale, budget)
            values = evaluator.values(relaxed.x[None])[0]
            advance(1)


def _has_room(
    system: SystemDefinition, evaluator: SystemEvaluator, x: Floats, active: int, seed: int
) -> bool:
    """Whether the optimum is no speck of the feasible set, which no search would find."""
    variables, n = system.variables, len(x)
    centre = variables.coordinates(x[None])
    moves = streams.uniforms(streams.derive(seed, "near"), _PROBES * n).reshape(-1, n) - 0.5
    moves *= 2 * _NEAR / math.sqrt(min(n, _MOVED)) * ~variables.discrete
    moves *= streams.uniforms(streams.derive(seed, "moved"), moves.size).reshape(-1, n) < _MOVED / n
    near = variables.points_at(1 - np.abs(1 - np.abs(centre + moves)))  # mirrored at the bounds
    hits = int((system.violation(evaluator.values(near)) == 0).sum())
    return hits >= int(_PROBES * _ROOM / 2**active)


def _with_limits(system: SystemDefinition, names: Sequence[str], highs: Floats) -> SystemDefinition:
    pairs = zip(names, highs.tolist(), strict=True)
    return replace(system, limits={name: (-math.inf, high) for name, high in pairs})


class _Ladder:
    """A sample of the constraints (N, c). A rung sets each limit to the same quantile."""

    def __init__(self, sample: Floats) -> None:
        self._sample, self._sorted = sample, np.sort(sample, axis=0)

    def ranks(self, values: Floats) -> Floats:
        """Each value in standard deviations above its constraint's median."""
        return np.asarray(
            (values - self._sorted[len(self._sorted) // 2]) / self._sample.std(axis=0)
        )

    def fill(
        self, floors: Floats, fixed: Sequence[int] | Ints, share: float
    ) -> tuple[Floats, float]:
        """The lowest rung that leaves `share`, if any does, and the share that it leaves.

        No limit lies below its floor, and the `fixed` ones lie on it.
        """

        def limits(rung: int) -> Floats:
            highs = np.maximum(self._sorted[rung], floors)
            highs[fixed] = floors[fixed]
            return np.asarray(highs)

        def left(rung: int) -> float:
            return float((self._sample <= limits(rung)).all(axis=1).mean())

        rung = bisect_left(range(len(self._sample) - 1), share, key=left)
        return limits(rung), left(rung)

    def aims(self, values: Floats, chosen: Ints, resting: Any, share: float) -> Floats:
        """Where the chosen constraints should lie. One that rests below its aim stays there."""
        floors = values.copy()
        floors[chosen] = -np.inf
        aims = self.fill(floors, [], share)[0][chosen]
        stuck = chosen[resting & (values[chosen] < aims)]
        floors[stuck] = values[stuck]
        return np.asarray(self.fill(floors, stuck, share)[0][chosen])
