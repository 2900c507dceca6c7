"""A good point of a part that is too wide to certify: annealing, then local descent."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from rfcdesign.components.profiles import Profile
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.problems.optimum.bounding import Bracket, profiles_by_axis
from rfcdesign.problems.optimum.budget import CALL, Budget
from rfcdesign.problems.optimum.parts import Part
from rfcdesign.variables.marginals import Marginal
from rfcdesign.variables.measure import Measure

_TRIED = 24  # values of a variable at each step
_SWEEPS = 200
_CHAINS = 64  # annealed side by side
_ANNEALING = 0.75  # of the budget
_EDGE_HEAT = 0.07  # below this, a lattice's edge is on offer too
_DESCENT_STEPS = 500
_INSIDE = 1e-12  # a user's function need not be finite on the very bounds


def search(bracket: Bracket, part: Part, marginals: Sequence[Marginal], budget: Budget) -> None:
    """Offer the bracket the best point that the budget finds."""
    measures = [marginal.measure for marginal in marginals]
    starts = _anneal(part, measures, bracket.u, budget)
    values = part.values(starts)
    bracket.offer(starts[values.argmin()], float(values.min()))
    for start in [bracket.u, *starts[np.argsort(values, kind="stable")[1:8]]]:
        u = _descend(part, measures, start, budget)
        bracket.offer(u, float(part.values(u[None])[0]))


def _anneal(part: Part, measures: Sequence[Measure], start: Floats, budget: Budget) -> Floats:
    """The ends of several chains. Each step redraws one variable, favouring low values."""
    n = len(part.axes)
    touching: list[list[int]] = [[] for _ in range(n)]
    for k, (_, term) in enumerate(part.terms):
        for axis in term.axes:
            touching[axis].append(k)
    per_axis = part.work / sum(map(len, touching))
    one_chain = _TRIED * per_axis * sum(len(term.axes) ** 2 for _, term in part.terms)
    allowed = _ANNEALING * budget.left
    chains = int(min(max((allowed / _SWEEPS - CALL * n) // one_chain, 1), _CHAINS))
    sweeps = int(min(allowed // (chains * one_chain + CALL * n), _SWEEPS))
    if not sweeps:
        return start[None]

    @cache
    def nearby(terms: tuple[int, ...]) -> Part:
        return Part(part.terms[k] for k in terms)

    along = zip(profiles_by_axis(part), measures, strict=True)
    lattices = [
        None if part.opaque or measure.levels else _states(profiles) for profiles, measure in along
    ]
    u = streams.uniforms(streams.derive(0, "starts"), chains * n).reshape(chains, n)
    u = np.column_stack(
        [measure.quantile(column) for measure, column in zip(measures, u.T, strict=True)]
    )
    spread, rows = np.zeros(n), np.arange(chains)
    for sweep, heat in enumerate([*np.geomspace(1.0, 0.05, sweeps)[1:], 0.0]):
        budget.spend(chains * one_chain + CALL * n)
        for axis in range(n):
            key = streams.derive(sweep, axis)
            draws, noise = streams.uniforms(key, 2 * chains * _TRIED).reshape(2, chains, _TRIED)
            if (states := lattices[axis]) is not None:
                # The edge comes late: a field that is zero there hides all its other variables.
                offered = len(states) - (heat > _EDGE_HEAT)
                draws = states[(draws * offered).astype(np.int64)]
            elif levels := measures[axis].levels:
                draws = measures[axis].nodes[(draws * levels).astype(np.int64)]
            draws[:, 0] = u[:, axis]
            local = nearby(tuple(touching[axis]))
            points = np.repeat(u[:, local.axes], _TRIED, axis=0)
            points[:, local.axes.index(axis)] = draws.ravel()
            values = local.values(_inside(points, local)).reshape(chains, _TRIED)
            spread[axis] += (values.std(axis=1).mean() - spread[axis]) / (sweep + 1)
            # The least of values plus Gumbel noise is a draw from their Boltzmann distribution.
            gumbel = np.log(-np.log(noise))
            u[:, axis] = draws[rows, (values + heat * spread[axis] * gumbel).argmin(axis=1)]
    return _inside(u, part)


def _states(profiles: Sequence[Profile]) -> Floats | None:
    """On a lattice, only the peaks and one edge matter."""
    peaks = profiles[0].lattice() if len(profiles) == 1 else None
    return None if peaks is None else np.append(peaks, profiles[0].edges()[0])


def _inside(u: Floats, part: Part) -> Floats:
    return u.clip(_INSIDE, 1 - _INSIDE) if part.opaque else u


def _descend(part: Part, measures: Sequence[Measure], start: Floats, budget: Budget) -> Floats:
    from scipy.optimize import minimize

    n = len(start)
    each = 4 * CALL + part.work * (2 * n if part.opaque else 4)
    steps = int(min(budget.left // each, _DESCENT_STEPS))
    if not steps or all(measure.levels for measure in measures):
        return start
    level = float(part.values(start[None])[0])
    size = abs(level) if part.opaque else math.hypot(*(weight for weight, _ in part.terms))
    scale = size or 1

    def objective(u: Floats) -> tuple[float, Floats]:
        budget.spend(each)
        u = _inside(u.clip(0, 1), part)
        slope = _differences(part, u) if part.opaque else part.gradient(u[None])[0]
        return (float(part.values(u[None])[0]) - level) / scale, slope / scale

    options = {"maxfun": steps, "ftol": 1e-15, "gtol": 1e-10}
    bounds = [
        (u, u) if measure.levels else (0, 1) for u, measure in zip(start, measures, strict=True)
    ]
    solution = minimize(objective, start, jac=True, bounds=bounds, options=options)
    return _inside(solution.x.clip(0, 1), part)


def _differences(part: Part, u: Floats) -> Floats:
    step = 1e-6 * np.eye(len(u))
    above, below = _inside(u + step, part), _inside(u - step, part)
    return np.asarray((part.values(above) - part.values(below)) / (above - below).diagonal())
