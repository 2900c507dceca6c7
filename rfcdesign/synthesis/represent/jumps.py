"""A jump in an output: a surface across which one step explains what a smooth fit cannot."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from rfcdesign.core.arrays import Floats
from rfcdesign.sensitivity.runs.preparation import Runs

_LEFT = 0.15  # of the smooth fits' squared error, the most that a true step leaves
_REFINEMENTS = 4
_FEWEST = 4  # runs on either side


@dataclass(frozen=True)
class Jump:
    """Its size in the output's unit, and where it lies, in words."""

    size: float
    place: str


def find_jump(runs: Runs, basis: Floats, t: Floats, error: float) -> Jump | None:
    """`t` is the output as fitted, with the cross-validated mean square `error`.

    `basis` (N, p) is orthonormal, and spans the smooth part.
    """
    smooth, freedom = np.flatnonzero(~runs.variables.discrete), len(t) - basis.shape[1] - 1
    residuals = t - basis @ (t @ basis)
    if not len(smooth) or freedom < 4 * _FEWEST or error < 1e-4 * t.var():
        return None
    z, total = runs.variables.coordinates(runs.x)[:, smooth] - 0.5, residuals @ residuals

    def best_step(along: Floats) -> tuple[float, Floats]:
        """The least squared error with a step along these values, and which runs lie above it."""
        order = np.argsort(-along, kind="stable")
        norms = np.arange(1, len(t) + 1) - (np.cumsum(basis[order], axis=0) ** 2).sum(axis=1)
        gains = np.cumsum(residuals[order]) ** 2 / np.maximum(norms, 1e-6)
        gains[:-1] *= np.diff(along[order]) < 0
        last = _FEWEST - 1 + int(np.argmax(gains[_FEWEST - 1 : -_FEWEST]))
        return total - gains[last], 1.0 * (along >= along[order[last]])

    def fit_step(y: Floats, above: Floats) -> tuple[float, Floats]:
        """The step's height, and the residuals."""
        step, rest = above - basis @ (above @ basis), y - basis @ (y @ basis)
        height = float(step @ rest) / max(float(step @ step), 1e-9)
        return height, rest - height * step

    def refine(above: Floats) -> tuple[float, Floats]:
        """Sort the runs to the side that suits them, and lay a surface between the sides."""
        from sklearn.linear_model import LogisticRegression

        best, features = (np.inf, above), np.column_stack([z, z**2])
        for _ in range(_REFINEMENTS):
            height, rest = fit_step(t, above)
            sides = above + rest / (height or 1.0) > 0.5
            if sides.all() or not sides.any():
                break
            surface = LogisticRegression(C=1e3, solver="liblinear", random_state=0).fit(
                features, sides
            )
            left, above = best_step(surface.decision_function(features))
            best = min(best, (left, above), key=lambda step: step[0])
        return best

    allowed = _LEFT * min(total, error * freedom)
    steps = [best_step(column) for column in z.T]
    k = int(np.argmin([left for left, _ in steps]))
    left, above = steps[k]
    x, name = runs.x[:, smooth[k]], runs.variables.names[smooth[k]]
    place = f"near {name} = {(x[above > 0].min() + x[above == 0].max(initial=x.min())) / 2:.4g}"
    if left > allowed and len(t) > 20 * len(smooth):
        # The largest residuals lie along the surface, so they spread least across it.
        across = linalg.eigh(np.atleast_2d(np.cov(z.T, aweights=residuals**2)))[1][:, 0]
        starts = (
            best_step(along)[1] for along in (z @ across, z @ (t @ z - t.mean() * z.sum(0)), t)
        )
        left, above = min(map(refine, starts), key=lambda step: step[0])
        place = "across a surface that involves several inputs"
    return Jump(abs(fit_step(runs.y, above)[0]), place) if left <= allowed else None
