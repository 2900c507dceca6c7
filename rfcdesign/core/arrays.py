"""Array types shared by every package."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Words = NDArray[np.uint64]


def frozen(values: ArrayLike) -> Floats:
    """A read-only float copy, safe to hand out from an immutable object."""
    array = np.array(values, dtype=np.float64)
    array.flags.writeable = False
    return array
