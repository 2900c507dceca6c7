"""What each constructor of `Target` computes: the shares, and what was changed to reach them."""

from collections.abc import Mapping
from dataclasses import dataclass

from rfcdesign.core.subsets import Axes
from rfcdesign.targets.adjustments import Adjustment
from rfcdesign.variables.variables import Variables

ASSUMED = (
    "The structure is an assumption: first-order and total indices do not say which variables "
    "interact. Low orders were preferred, and another seed picks another structure if several fit."
)


@dataclass(frozen=True)
class Decomposition:
    """Shares that are `stated` are the user's own, and their sum is still to be checked."""

    names: tuple[str, ...]
    shares: Mapping[Axes, float]
    notes: tuple[str, ...] = ()
    adjustments: tuple[Adjustment, ...] = ()
    stated: bool = False
    variables: Variables | None = None
