"""Estimated indices as they were given, before any is moved."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field

from rfcdesign.core.errors import RfcError, abridged, unknown
from rfcdesign.core.subsets import Axes
from rfcdesign.targets.structures.projection import Estimate


@dataclass(frozen=True)
class Estimates:
    """Shares by subset and total indices by column. A width is NaN where none was given.

    `stated` says that the shares are a wish and not a measurement, so that none may move.
    """

    source: str
    names: tuple[str, ...]
    shares: dict[Axes, Estimate] = field(default_factory=dict)
    totals: dict[int, Estimate] = field(default_factory=dict)
    stated: bool = False
    notes: tuple[str, ...] = ()


def unmeasured(value: float) -> Estimate:
    """An estimate that came without a confidence width."""
    return Estimate(value, math.nan)


def chosen_output(source: str, outputs: Collection[str], output: str | None) -> str:
    """The one of `outputs` that the user picked. "" stands for an only output without a name."""
    if output is None:
        if len(outputs) > 1:
            raise RfcError(
                f"{source} holds {len(outputs)} outputs ({abridged(list(outputs), 20)}): "
                "pick one with the output option"
            )
        return next(iter(outputs))
    if not any(outputs):
        raise RfcError(f"output is {output!r}, but {source} names no outputs: leave it out")
    alike = [name for name in outputs if name.casefold() == str(output).casefold()]
    if output in outputs or len(alike) == 1:
        return output if output in outputs else alike[0]
    raise unknown("output", output, outputs)
