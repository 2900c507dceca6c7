"""SALib's own first-order and total estimates, as a check from outside."""

import numpy as np

from rfcdesign.core import streams
from rfcdesign.core.arrays import frozen
from rfcdesign.core.functions import Function, checked_values
from rfcdesign.core.indices import Indices
from rfcdesign.sensitivity.report import OutsideCheck
from rfcdesign.variables.variables import Variables

MOST_VARIABLES = 50


def salib_rows(n: int) -> int:
    return 2**14 if n <= 10 else 2**12


def salib_check(
    function: Function,
    variables: Variables,
    ours: Indices,
    tolerance: float,
    level: float,
    seed: int,
) -> OutsideCheck | None:
    """SALib's estimates, and those that differ from `ours` by more than chance and tolerance.

    None if its sample of the function was constant, for which SALib would report zeros.
    """
    from SALib.analyze import sobol as analyser
    from SALib.sample import sobol as sampler
    from scipy.special import ndtri

    n = len(variables)
    cube = {"num_vars": n, "names": [f"x{i}" for i in range(n)], "bounds": [[0.0, 1.0]] * n}
    # SALib takes a seed of 0 for none, and then draws on the global generator.
    generator = streams.generator(seed, "salib")
    u = sampler.sample(dict(cube), salib_rows(n), calc_second_order=False, seed=generator)
    y = checked_values(function, variables.from_unit(u + 2.0**-31), variables.names)
    if not np.ptp(y):
        return None
    theirs = analyser.analyze(cube, (y - y[0]) / np.ptp(y), calc_second_order=False, seed=generator)
    reach = -ndtri(level / (4 * n)) / 1.96
    disagreements = []
    for what, key, estimates, intervals in (
        ("first-order", "S1", ours.first, ours.first_interval),
        ("total", "ST", ours.total, ours.total_interval),
    ):
        width = np.hypot(theirs[f"{key}_conf"], np.diff(intervals)[:, 0] / 2)
        disagreements += [
            f"SALib estimates the {what} index of {variables.names[i]} as {theirs[key][i]:.4f}, "
            f"against {estimates[i]:.4f} here."
            for i in np.flatnonzero(np.abs(theirs[key] - estimates) > reach * width + tolerance)
        ]
    first, first_width, total, total_width = (
        frozen(theirs[key]) for key in ("S1", "S1_conf", "ST", "ST_conf")
    )
    return OutsideCheck(first, first_width, total, total_width, len(y), tuple(disagreements))
