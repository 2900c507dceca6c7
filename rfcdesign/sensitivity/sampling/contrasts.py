"""Differences of a function over mixes of A and B that isolate one subset.

Side 0 of a subset u is the alternating sum over its 2^|u| mixes with all other columns from A,
and side 1 the same with them from B. Only terms of eq. 5 that contain u survive the sum, and
only the term of u itself is the same on both sides. So the mean product of the sides is
`2^|u| Var(f_u)`, and its noise comes from the supersets of u alone, not from the whole function.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.core.subsets import Axes, subsets_of

# A subset and whether its columns move together, as if they were one variable. In place of
# that flag may stand a group of further columns, which move together while the subset's do not.
Contrast = tuple[Axes, bool | Axes]

_CALL_ROWS, _CALL_NUMBERS = 2**11, 2**21


def _parts(contrast: Contrast) -> tuple[Axes, Axes]:
    """The columns that move one by one, and those that move together."""
    axes, grouped = contrast
    return ((), axes) if grouped is True else (axes, grouped or ())


def swaps(contrast: Contrast) -> Iterator[tuple[Axes, int]]:
    """The sets of columns that a contrast swaps between A and B, each with its sign."""
    single, group = _parts(contrast)
    for swap in ((), *subsets_of(single)):
        yield swap, (-1) ** len(swap)
        if group:
            yield swap + group, -((-1) ** len(swap))


def degree(contrast: Contrast) -> int:
    """The number of differences that a contrast takes."""
    single, group = _parts(contrast)
    return len(single) + bool(group)


class Contrasts:
    """Several contrasts, which share the evaluations of their common mixes."""

    def __init__(self, contrasts: Iterable[Contrast]) -> None:
        from scipy.sparse import csr_array

        self.contrasts = list(dict.fromkeys(contrasts))
        self.swaps: dict[Axes, int] = {}
        entries = [
            (sign, row, self.swaps.setdefault(swap, len(self.swaps)))
            for row, contrast in enumerate(self.contrasts)
            for swap, sign in swaps(contrast)
        ]
        signs, rows, columns = np.array(entries, dtype=np.int64).reshape(-1, 3).T
        shape = len(self.contrasts), len(self.swaps)
        self._signs = csr_array((signs.astype(float), (rows, columns)), shape=shape)
        degrees = np.array([degree(contrast) for contrast in self.contrasts])[:, None]
        self._scale, self._parity = 0.5 ** (degrees / 2), (-1.0) ** degrees

    def sides(
        self, function: Callable[[Floats], Floats], a: Floats, b: Floats
    ) -> tuple[Floats, Floats]:
        """Both sides (contrasts, N), scaled so that their mean product is the variance itself."""
        return self.sides_from(*mix_values(function, self.swaps, a, b))

    def sides_from(self, left: Floats, right: Floats) -> tuple[Floats, Floats]:
        """The same, from the `mix_values` of its swaps."""
        return self._signs @ left * self._scale, self._signs @ right * (self._scale * self._parity)


def mix_values(
    function: Callable[[Floats], Floats], swapped: Collection[Axes], a: Floats, b: Floats
) -> tuple[Floats, Floats]:
    """The values (swaps, N) with each swap's columns from B and the rest from A, and vice versa."""
    columns = [swap[0] if len(swap) == 1 else list(swap) for swap in swapped]
    return _one_side(function, columns, a, b), _one_side(function, columns, b, a)


def _one_side(
    function: Callable[[Floats], Floats],
    swapped: Sequence[int | list[int]],
    base: Floats,
    other: Floats,
) -> Floats:
    """Small mixes go to the function together, so that a call is worth its threads."""
    values = np.empty((len(swapped), len(base)))
    together = max(1, min(_CALL_ROWS // len(base), _CALL_NUMBERS // base.size, len(swapped)))
    mixes = np.tile(base, (together, 1, 1))
    for first in range(0, len(swapped), together):
        batch = list(zip(mixes, swapped[first : first + together], strict=False))
        for mix, columns in batch:
            mix[:, columns] = other[:, columns]
        y = function(mixes[: len(batch)].reshape(-1, base.shape[1]))
        values[first : first + together] = y.reshape(len(batch), -1)
        for mix, columns in batch:
            mix[:, columns] = base[:, columns]
    return values
