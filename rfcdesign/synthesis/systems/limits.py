"""Limits on a system's constraints: as given, or chosen around a certified optimum."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rfcdesign.core import progress, streams
from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.errors import RfcError, unknown
from rfcdesign.core.subsets import clean_name
from rfcdesign.problems.systems.definition import SystemDefinition, checked_limits
from rfcdesign.problems.systems.evaluation import SystemEvaluator
from rfcdesign.problems.systems.lagrangian import Relaxation, conclude, relax

# Names, whose upper limits are then chosen, or each name's `(low, high)` with None for no limit.
ConstraintsLike = str | Iterable[str] | Mapping[str, Sequence[float | None]] | None
Limits = dict[str, tuple[float, float]]

LEAST_FEASIBLE = 1e-4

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
    given = (
        zip(limited, constraints.values(), strict=True) if isinstance(constraints, Mapping) else ()
    )
    limits = {name: checked_limits(name, ends) for name, ends in given}
    for name in (name for name in limits if limits[name] == (-math.inf, math.inf)):
        raise RfcError(f"the limits of {name} leave everything: give a low or a high one")
    return minimised, limited, limits


def feasible_share(system: SystemDefinition, seed: int) -> float:
    """On fresh points: enough to hit the feasible set 2000 times, or else 4 million."""
    evaluator, hits, total = SystemEvaluator(system), 0, 0
    while system.limits and total < 2**22 and (hits < 2000 or total < 2**16):
        values = evaluator.sample(2**16, streams.derive(seed, "feasible", total))
        hits, total = hits + int((system.violation(values) == 0).sum()), total + len(values)
    return hits / total if total else 1.0


def choose_limits(
    system: SystemDefinition, constraints: Sequence[str], feasible: float, active: int, seed: int
) -> SystemDefinition | None:
    """Upper limits that leave about `feasible`, with `active` of them met at the optimum.

    The point at which `objective + multipliers . constraints` is least is the optimum under limits
    that are its own values. The multipliers are moved until those limits leave the right share.
    Several objectives are added up for this. None if this draw has no such multipliers.
    """
    names, deviations, evaluator = (
        list(system.responses),
        system.deviations,
        SystemEvaluator(system),
    )
    columns = np.array([names.index(name) for name in constraints])
    sample = evaluator.sample(max(2**14, round(_HITS / feasible)), streams.derive(seed, "limits"))
    ladder = _Ladder(sample[:, columns])
    if not system.objectives:
        return _with_limits(
            system, constraints, ladder.fill(np.full(len(columns), -np.inf), [], feasible)[0]
        )
    objective = np.isin(names, system.objectives) / deviations
    objective /= objective.max() if len(system.objectives) == 1 else 1
    scale = float(objective @ deviations)
    free = relax(system, objective, scale, None)
    lowest = evaluator.values(free.x[None])[0]
    # The constraints that the free optimum violates most are the ones to make active.
    chosen = np.argsort(-ladder.ranks(lowest[columns]), kind="stable")[:active]
    depth = max(1.0, float(objective @ (sample.mean(axis=0) - lowest)) / scale)
    sizes, steps, before = np.zeros(active), np.full(active, 1 / depth), np.zeros(active)
    found, values = free, lowest
    tried: list[tuple[float, int, Relaxation, Floats, Floats]] = []
    with progress.task("Choosing the limits", _ROUNDS) as advance:
        for _ in range(_ROUNDS):
            if sizes.all():
                floors = values[columns] + _SLACK * deviations[columns]
                floors[chosen] = values[columns[chosen]]
                limits, share = ladder.fill(floors, chosen, feasible)
                cut = (lowest[columns] > limits).any()
                miss = max(share / feasible, feasible / max(share, 1e-300)) if cut else math.inf
                tried.append((miss, len(tried), found, values, limits))
                if miss <= _CLOSE:
                    break
            aims = ladder.aims(values[columns], chosen, sizes <= _LEAST_MULTIPLIER, feasible)
            excess = (values[columns[chosen]] - aims) / deviations[columns[chosen]]
            steps *= np.where(excess * before < 0, 0.5, np.where(before, 1.4, 1.0))
            moved = np.maximum(sizes + steps * excess, _LEAST_MULTIPLIER)
            if (moved == sizes).all():
                break
            sizes, before, factors = moved, excess, objective.copy()
            factors[columns[chosen]] = sizes * scale / deviations[columns[chosen]]
            found = relax(system, factors, scale, None if found.certified else _UNCERTIFIED_BUDGET)
            values = evaluator.values(found.x[None])[0]
            advance(1)
    if not tried or min(tried)[0] > _ENOUGH:
        return None
    _, _, found, values, limits = min(tried)
    system = _with_limits(system, constraints, limits)
    if not _has_room(system, evaluator, found.x, active, seed):
        return None
    bound = found.bound(found.factors - objective, system.ends)
    best = conclude(system, objective, found.x, values, bound)
    return replace(system, optimum=best if len(system.objectives) == 1 else None)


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
            own = np.maximum(self._sorted[rung], floors)
            own[fixed] = floors[fixed]
            return np.asarray(own)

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
