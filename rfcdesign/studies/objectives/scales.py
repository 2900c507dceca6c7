"""How much a plain function's responses vary, judged from its values at scattered points."""

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError

_DEVIATIONS_PER_MAD = 1.4826  # of a normal distribution
_FEWEST_ORDINARY = 32  # values below a gap, for their range to be known
# A gap above the ordinary values marks a penalty if it is this many times their range.
_GAP_TO_REPEATED = 10
_GAP_TO_ANY = 1000


def robust_deviation(values: Floats) -> float:
    """A standard deviation that failures and penalties do not inflate, or 0 if too few differ."""
    distinct = np.unique(values[np.isfinite(values)])
    if len(distinct) < 3:
        return 0.0
    return _DEVIATIONS_PER_MAD * float(np.median(np.abs(distinct - np.median(distinct))))


def units_of(values: Floats) -> Floats:
    """For each column of `values` (N, m), a positive size that scales with the column."""
    return np.array([robust_deviation(column) or _least_size(column) for column in values.T])


def refuse_penalty(name: str, values: Floats) -> None:
    """Refuse a response whose standard deviation would be that of a penalty for failed runs."""
    distinct, counts = np.unique(values, return_counts=True)
    gaps = np.diff(distinct)
    ranges_below = distinct[:-1] - distinct[0]
    least_gaps = np.where(counts[1:] > 1, _GAP_TO_REPEATED, _GAP_TO_ANY) * ranges_below
    enough_below = (np.cumsum(counts[:-1]) >= _FEWEST_ORDINARY) & (ranges_below > 0)
    if not (jumps := np.flatnonzero(enough_below & (gaps > least_gaps))).size:
        return
    ordinary, penalty = distinct[jumps[-1] : jumps[-1] + 2]
    raise RfcError(
        f"{name} is {penalty:g} or more at {np.mean(values >= penalty):.1%} of the points, and "
        f"at most {ordinary:g} elsewhere, so that value would set the scale of every result: "
        "return NaN where an evaluation fails. If the value is real, give targets with unit "
        "'absolute', no constraint_penalty, and for several objectives a reference"
    )


def _least_size(values: Floats) -> float:
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return float(sizes.min()) if sizes.size else 1.0
