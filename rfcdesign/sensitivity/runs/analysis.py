"""Sobol indices of a table of runs, from a sparse polynomial chaos expansion."""

import math
from collections.abc import Container, Iterator, Sequence
from typing import Any

import numpy as np
from scipy import special

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import positive_number
from rfcdesign.core.indices import Indices
from rfcdesign.core.streams import checked_seed
from rfcdesign.core.subsets import Axes
from rfcdesign.sensitivity.chaos.expansion import FOLDS, Expansion, fit_expansion, usable_q2
from rfcdesign.sensitivity.claims import Claim, Implied, as_claimed, plan_claims
from rfcdesign.sensitivity.report import Check, Report, Verdict
from rfcdesign.sensitivity.runs.preparation import FEW_LEVELS, Runs, prepare_runs
from rfcdesign.sensitivity.verdict import decide, overall
from rfcdesign.targets.target import as_target

_INFORMATIVE_Q2 = 0.5  # below this, no index is given at all
_LEVEL = 0.05


def analyze_runs(
    X: Any,
    y: Any,
    *,
    variables: Any = None,
    target: Any = None,
    tolerance: float = 0.01,
    allow_dependent: bool = False,
    seed: int = 0,
) -> Report:
    """Sobol indices from runs: inputs `X` (N, n), an array or a DataFrame, and outputs `y` (N,).

    An input that `variables` does not describe is taken as uniform on the range of its runs.
    `report.fit` says whether the indices can be trusted, and `report.notes` what was assumed
    and left out. `seed` picks the folds of the cross-validation.
    """
    seed, tolerance = checked_seed(seed), positive_number("tolerance", tolerance, most=0.5)
    runs = prepare_runs(X, y, variables=variables, allow_dependent=allow_dependent)
    names = runs.variables.names
    wanted = None
    if target is not None:
        target = as_target(target, names)
        wanted = as_claimed(target, runs.variables)
    expansion = fit_expansion(runs.variables, runs.x, runs.y, seed)
    notes = [fit_note(expansion), *runs.notes, *(target.notes if target else ())]
    checks: tuple[Check, ...] = ()
    unchecked: list[str] = []
    verdict: Verdict | None = None
    if wanted is not None:
        cause = _doubt(runs, expansion)
        claims, unchecked = plan_claims(wanted, tolerance, None)
        checks = tuple(_checks(expansion, claims, Implied(wanted), trusted=not cause))
        verdict = overall(check.verdict for check in checks)
        if cause:
            unchecked = [f"The target could not be judged, because {cause}."]
        elif verdict == "inconclusive":
            notes.append("The intervals are too wide to decide: add runs, or raise the tolerance.")
    settings: dict[str, float | str] = {"folds": FOLDS, "allow_dependent": str(allow_dependent)}
    settings |= {"output": runs.output} if runs.output else {}
    settings |= {} if wanted is None else {"tolerance": tolerance}
    return Report(
        method="chaos",
        variables=runs.variables,
        indices=expansion_indices(expansion),
        mean=expansion.mean,
        variance=expansion.variance + expansion.residual_variance,
        evaluations=len(runs.y),
        seed=seed,
        verdict=verdict,
        target=wanted,
        checks=checks,
        fit=expansion.fit,
        unchecked=tuple(unchecked),
        notes=tuple(notes),
        settings=settings,
    )


def _doubt(runs: Runs, expansion: Expansion) -> str | None:
    """Why the fit cannot give a verdict, if so."""
    if runs.dependent:
        return "the inputs are dependent"
    if any(0 < len(p.levels) <= FEW_LEVELS for p in expansion.polynomials):
        return "an input was run at too few levels"
    return None if expansion.fit.usable else "the fit is not usable"


def informative(expansion: Expansion) -> bool:
    """Whether the fit explains enough for its indices to be given."""
    return expansion.q2 >= _INFORMATIVE_Q2 and len(expansion.coefficients) > 0


def fit_note(expansion: Expansion) -> str:
    """How far the fit can be trusted, in plain words."""
    fit = expansion.fit
    q2 = f"nested cross-validation on {fit.runs} runs gives Q2 = {math.floor(fit.q2 * 1e4) / 1e4:g}"
    remedy = "Add runs, or check whether the output is noisy, rough or driven by other inputs."
    if not informative(expansion):
        return f"No usable fit: {q2}, so no indices are given. {remedy}"
    if not fit.usable:
        return (
            f"No usable fit: {q2}, below {usable_q2(fit.runs)}. Do not trust the indices; only "
            f"their intervals mean anything. {remedy}"
        )
    missed = "under 0.01" if fit.q2 > 0.9999 else f"{100 * (1 - fit.q2):.2g}"
    return (
        f"The indices are shares of the fitted polynomial's variance; {q2}. The intervals allow "
        f"for the variance that it does not explain ({missed}%)."
    )


def _estimate(expansion: Expansion, member: Floats, level: float) -> tuple[float, float, float]:
    if not informative(expansion):
        return math.nan, 0.0, 1.0
    freedom = len(expansion.residuals) - len(expansion.coefficients) - 1
    return expansion.estimate(member, -float(special.stdtrit(freedom, level / 2)))


def _among(expansion: Expansion, subsets: Container[Axes]) -> Floats:
    return np.array([support in subsets for support in expansion.supports], dtype=float)


def expansion_indices(expansion: Expansion) -> Indices:
    """The indices of a fit, with 95% intervals; NaN where it explains under half the variance."""
    names = expansion.variables.names
    subsets: set[Axes] = {(axis,) for axis in range(len(names))}
    subsets |= set(expansion.supports) if informative(expansion) else set()
    shares = {u: _estimate(expansion, _among(expansion, {u}), _LEVEL) for u in subsets}
    involved = (expansion.multi_indices > 0).T.astype(float)
    totals = np.array([_estimate(expansion, member, _LEVEL) for member in involved])
    return Indices(
        names,
        {axes: share for axes, (share, _, _) in shares.items()},
        complete=False,
        intervals={axes: (low, high) for axes, (_, low, high) in shares.items()},
        total=totals[:, 0],
        total_interval=totals[:, 1:],
    )


def _checks(
    expansion: Expansion, claims: Sequence[Claim], implied: Implied, trusted: bool
) -> Iterator[Check]:
    """The claims that `verify` would check, held against the fit."""
    members = []
    for claim in claims:
        if claim.kind == "total":
            member = (expansion.multi_indices[:, claim.axes[0]] > 0).astype(float)
        else:
            member = _among(expansion, {axes for _, axes in claim.statistics})
        members.append(1 - member if claim.kind == "outside" else member)
    goals = list(map(implied, claims))
    decisions = decide(
        goals,
        [claim.tolerance for claim in claims],
        lambda level: [_estimate(expansion, member, level)[1:] for member in members],
    )
    for claim, member, goal, found in zip(claims, members, goals, decisions, strict=True):
        subset, share = expansion.variables.named(claim.axes), _estimate(expansion, member, _LEVEL)
        found = found if trusted else found._replace(verdict="inconclusive")
        yield Check(claim.kind, subset, claim.label, goal, claim.tolerance, share[0], *found)
