"""Convex quadratic programmes, by Clarabel's interior-point method."""

from typing import Any

import numpy as np

from rfcdesign.core.arrays import Floats


def least_quadratic(hessian: Any, gradient: Floats, rows: Any, limits: Floats) -> Floats:
    """The x with `rows @ x <= limits` that minimises `x' hessian x / 2 + gradient' x`.

    Both matrices are sparse. The result is the solver's last point, for the caller to check.
    """
    import clarabel  # type: ignore[import-untyped, unused-ignore]
    from scipy import sparse

    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.max_threads = 1
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-12
    upper, cones = sparse.triu(hessian, format="csc"), [clarabel.NonnegativeConeT(len(limits))]
    solver = clarabel.DefaultSolver(upper, gradient, rows.tocsc(), limits, cones, settings)
    return np.array(solver.solve().x)
