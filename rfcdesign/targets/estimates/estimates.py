"""Estimated indices as they were given, before any is moved."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field

from rfcdesign.core.errors import RfcError, abridged, unknown
from rfcdesign.core.subsets import Axes
from rfcdesign.targets.structures.projection import Estimate
from rfcdesign.variables.variables import Variables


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
    variables: Variables | None = None


def unmeasured(value: float) -> Estimate:
    """An estimate that came without a confidence width."""
    return Estimate(value, math.nan)


def from_interval(value: float, low: float, high: float) -> Estimate:
    """An estimate that came with the ends of its interval."""
    return Estimate(value, (high - low) / 2, (high + low) / 2 - value)


def chosen_output(source: str, outputs: Collection[str], output: str | None) -> str:
    """The one of `outputs` that the user picked. "" stands for an only output without a name.

    An output that several columns name, such as "short, drag", may be picked by some of its parts.
    """
    if output is not None and not any(outputs):
        raise RfcError(f"output is {output!r}, but {source} names no outputs: leave it out")

    def parts(name: object) -> set[str]:
        return {part.strip() for part in str(name).casefold().split(",")}

    if output in outputs:
        return str(output)
    matches = list(outputs)
    if output is not None:
        equal = [name for name in outputs if parts(output) == parts(name)]
        matches = equal or [name for name in outputs if parts(output) <= parts(name)]
    if len(matches) == 1:
        return matches[0]
    if not matches:
        raise unknown("output", output, outputs)
    listed = abridged([repr(name) if "," in name else name for name in matches], 20)
    among = "" if output is None else f" with {output!r}"
    raise RfcError(
        f"{source} holds {len(matches)} outputs{among} ({listed}): pick one with the output option"
    )
