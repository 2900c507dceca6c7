"""The record of each index that was moved to reach a target."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rfcdesign.core.errors import abridged
from rfcdesign.core.subsets import label

Kind = Literal["first", "total", "interaction"]


@dataclass(frozen=True)
class Adjustment:
    """An index that was `given` as one value and `used` as another.

    `width` is half the confidence interval that came with it, if any.
    """

    kind: Kind
    subset: tuple[str, ...]
    given: float
    used: float
    width: float | None

    def __str__(self) -> str:
        kind = "first-order" if self.kind == "first" else self.kind
        width = "" if self.width is None else f" (width {self.width:.2g})"
        style = ".4g" if f"{self.given:.4g}" != f"{self.used:.4g}" else ".6g"
        return (
            f"{kind} {label(self.subset)} from {self.given:{style}} to {self.used:{style}}{width}"
        )


def largest_first(adjustments: Sequence[Adjustment]) -> tuple[Adjustment, ...]:
    return tuple(sorted(adjustments, key=lambda moved: -abs(moved.used - moved.given)))


def summary(adjustments: Sequence[Adjustment]) -> tuple[str, ...]:
    """Notes on what moved and how far."""
    if not adjustments:
        return ()
    count = "1 estimate was" if len(adjustments) == 1 else f"{len(adjustments)} estimates were"
    zeroed = sum(moved.used == 0 for moved in adjustments)
    moves = abridged(list(map(str, adjustments)), 3)
    to_zero = f", {zeroed} to 0" if zeroed else ""
    notes = [f"{count} moved to reach a target{to_zero}: {moves}."]
    far = [a for a in adjustments if a.width is not None and abs(a.used - a.given) > a.width]
    if far:
        notes.append(
            f"Of these, {len(far)} moved by more than the confidence width: "
            f"{abridged(list(map(str, far)), 3)}."
        )
    return tuple(notes)
