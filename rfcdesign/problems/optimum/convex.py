"""The minimum of a convex part, at any size: Newton's method finds it, and a tangent bounds it."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rfcdesign.components.component import Terms
from rfcdesign.core.arrays import Floats
from rfcdesign.core.quadratic import least_quadratic
from rfcdesign.problems.optimum.bounding import Bracket
from rfcdesign.problems.optimum.budget import CALL, Budget
from rfcdesign.problems.optimum.parts import Part
from rfcdesign.variables.marginals import Marginal

_STEPS = 40
_MARGIN = 1e-12  # of a row's size, by which a Hessian must be positive despite rounding
_DIFFERENCE = 1e-6  # the step over which the gradient is differenced
_LENGTHS = 0.5 ** np.arange(20)  # of a step, from which the best is taken
_BLOCK_SIZE = 2**21  # numbers in a block of gradients


class _Curvature(NamedTuple):
    """Sparse matrices: the Hessian of the quadratic terms, and a lower bound on the whole one."""

    constant: Any
    least: Any
    varying: Terms  # the other terms


def close_if_convex(
    bracket: Bracket, part: Part, marginals: Sequence[Marginal], gap: float, budget: Budget
) -> bool:
    """Narrow the bracket if the part is proved convex, and say whether that closed it to `gap`.

    A Hessian with flat directions cannot be proved positive in floating point. So the proof is for
    the part plus a faint bowl around the current point, and the bound gives up that bowl's height.
    """
    from scipy import sparse

    if len(marginals) == 1 or any(marginal.measure.levels for marginal in marginals):
        return False
    curvature = _curvature(part)
    faint_bowl = sparse.eye_array(len(marginals)) * gap / len(marginals)  # its Hessian
    if curvature is None or not _is_positive(curvature.least + faint_bowl):
        return False
    varying = Part(curvature.varying)
    u = bracket.u
    for _ in range(_STEPS):
        if not budget.spend(CALL * len(u) + len(varying.axes) * varying.work):
            break
        hessian = curvature.constant + _differenced(varying, u) + faint_bowl
        u = _polished(part, hessian, _newton_step(part, hessian, u))
        value, slope = float(part.values(u[None])[0]), part.gradient(u[None])[0]
        # A convex function lies above its tangent plane, which is least in a corner.
        tangent = value + math.fsum(np.minimum(-slope * u, slope * (1 - u)))
        farthest = np.maximum(u, 1 - u)
        floor = tangent - farthest @ (faint_bowl @ farthest) / 2
        bracket.offer(u, value)
        bracket.floor = min(max(bracket.floor, floor), bracket.value)
        if bracket.value - bracket.floor <= gap:
            return True
    return False


def _curvature(part: Part) -> _Curvature | None:
    """A matrix with entries of at most given sizes lies above minus the diagonal of their sums."""
    from scipy import sparse

    size = len(part.axes)
    places, middles, is_constant, varying = [], [], [], []
    doubt = np.zeros(size)
    for weight, term in part.terms:
        if (hessian_range := term.hessian_range()) is None:
            return None
        middle, radius = hessian_range
        places += [(row, column) for row in term.axes for column in term.axes]
        middles += (weight * middle).ravel().tolist()
        varies = radius.any()
        is_constant += [not varies] * middle.size
        if varies:
            varying.append((weight, term))
            doubt[list(term.axes)] += abs(weight) * radius.sum(axis=1)
    where = tuple(np.transpose(places))
    whole = sparse.csr_array((middles, where), shape=(size, size))
    constant = sparse.csr_array((np.multiply(middles, is_constant), where), shape=(size, size))
    doubt += _MARGIN * (doubt + abs(whole).sum(axis=1))
    return _Curvature(constant, whole - sparse.diags_array(doubt), varying)


def _factors(matrix: Any) -> Any:
    """The factors of a symmetric matrix, without an exchange of rows unless a pivot is zero."""
    from scipy.sparse.linalg import splu

    return splu(matrix.tocsc(), "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})


def _is_positive(matrix: Any) -> bool:
    """Whether it is positive definite, which its pivots tell."""
    if not (matrix.diagonal() > 0).all():
        return False
    try:
        factors = _factors(matrix)
    except RuntimeError:  # it is singular
        return False
    return bool((factors.perm_r == factors.perm_c).all() and (factors.U.diagonal() > 0).all())


def _differenced(varying: Part, u: Floats) -> Any:
    """The sparse Hessian of some of the terms, from differences of their gradient."""
    from scipy import sparse

    if not (count := len(varying.axes)):
        return sparse.csr_array((len(u), len(u)))
    placing = sparse.eye_array(len(u), format="csr")[list(varying.axes)]
    centre = placing @ u
    steps = np.where(centre < 0.5, _DIFFERENCE, -_DIFFERENCE)
    slope, blocks = varying.gradient(centre[None]), []
    for rows in np.array_split(np.arange(count), 1 + count**2 // _BLOCK_SIZE):
        points = np.tile(centre, (len(rows), 1))
        points[np.arange(len(rows)), rows] += steps[rows]
        blocks.append(sparse.csr_array((varying.gradient(points) - slope) / steps[rows, None]))
    hessian = sparse.vstack(blocks)
    return placing.T @ (hessian + hessian.T) @ placing / 2


def _newton_step(part: Part, hessian: Any, u: Floats) -> Floats:
    """The best point on the way to the least of the quadratic model within the bounds."""
    from scipy import sparse

    scales = sparse.diags_array(hessian.diagonal() ** -0.5)
    slope, rows = part.gradient(u[None])[0], sparse.vstack([scales, -scales])
    step = least_quadratic(scales @ hessian @ scales, scales @ slope, rows, np.r_[1 - u, u])
    points = (u + _LENGTHS[:, None] * np.nan_to_num(scales @ step)).clip(0, 1)
    return np.asarray(points[part.values(points).argmin()])


def _polished(part: Part, hessian: Any, u: Floats) -> Floats:
    """An interior point only nears the bounds. This lands on them, and solves for the rest."""
    alone = u - part.gradient(u[None])[0] / hessian.diagonal()  # the best of each variable alone
    free = np.flatnonzero((alone > 0) & (alone < 1))
    polished = alone.clip(0, 1)
    polished[free] = u[free]
    if len(free):
        slope = part.gradient(polished[None])[0]
        polished[free] -= _factors(hessian[free][:, free]).solve(slope[free])
    polished = polished.clip(0, 1)
    before, after = part.values(np.array([u, polished]))
    return np.asarray(polished if after <= before + _MARGIN * abs(before) else u)
