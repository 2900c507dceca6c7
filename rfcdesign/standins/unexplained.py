"""What becomes of the variance that an emulator leaves unexplained."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.emulator.emulator import Emulator
from rfcdesign.emulator.process import Process
from rfcdesign.sensitivity.runs.close_pairs import STEP, TWIN_STEP, find_pairs
from rfcdesign.sensitivity.runs.preparation import UnusableOutputError

CHOICES = ("auto", "fields", "smooth", "noise")
NOISE_CELLS = 1000  # per axis: finer than the steps that optimisers take, until they converge

_FINE = 24  # cells per axis, for what varies faster than the runs can resolve
_FEWEST_PAIRS = 4
# A wave of four cycles, the finest that the emulator can follow, loses this much of its correlation
# over the step between the runs of a pair.
_MOST_BY_SHAPE = 0.27


@dataclass(frozen=True)
class Unexplained:
    """The variance that the emulator misses, as shares of the variance on its working scale.

    Attributes:
        choice: The `unexplained` that was asked for.
        share: All that it misses.
        fields: The part that rugged fields carry, by their resolution.
        note: What was done, and why.
    """

    choice: str
    share: float
    fields: dict[int, float]
    note: str

    @property
    def smooth(self) -> float:
        """The part that is left for the smooth random field."""
        return self.share - sum(self.fields.values())


def assign_unexplained(emulator: Emulator, choice: str, resolution: int | None) -> Unexplained:
    """The plan for one of `CHOICES`. `resolution` is the cells per axis of any fields."""
    share = min(1.0, float(np.mean(emulator.working_residuals**2)))
    if emulator.process is None:
        return Unexplained(choice, share, {}, "The fit is exact, so no variance is unexplained.")
    if choice == "noise" and emulator.q2 <= 0:
        raise UnusableOutputError(
            "unexplained is 'noise', but the fit explains nothing, so no function would be left: "
            "use 'auto' or 'fields', or add runs"
        )
    cells = resolution or _FINE
    fields = f"rugged fields of {cells} cells per axis"
    if choice != "auto":
        outcomes = {
            "fields": f"goes to {fields}",
            "smooth": "goes to a smooth random field",
            "noise": "counts as noise, and is left out",
        }
        note = f"As asked, the unexplained variance {outcomes[choice]}."
        return Unexplained(choice, share, {cells: share} if choice == "fields" else {}, note)

    pairs, errors = _close_pairs(emulator), emulator.working_residuals
    unit = emulator.variables.to_unit(emulator.x)
    are_twins = np.abs(unit[pairs[:, 0]] - unit[pairs[:, 1]]).max(axis=1) < 10 * TWIN_STEP
    if np.count_nonzero(~are_twins) >= _FEWEST_PAIRS:
        rugged, note = _rugged_share_by_pairs(errors[pairs[~are_twins]], share, fields)
    else:
        rugged, note = _rugged_share(emulator.process, share, fields)
    parts = defaultdict(float, {cells: rugged})
    if noise := _numerical_noise(errors[pairs[are_twins]], share):
        finest = resolution or NOISE_CELLS
        parts[cells] = max(rugged - noise, 0.0)
        parts[finest] += noise
        note += f" Twin runs show numerical noise, which goes to fields of {finest:,} cells."
    return Unexplained(choice, share, {size: part for size, part in parts.items() if part}, note)


def _numerical_noise(errors: Floats, share: float) -> float:
    """The variance by which the `errors` of twins (pairs, 2) differ, if no ripple could give it."""
    if not len(errors):
        return 0.0
    noise = float(np.mean(np.diff(errors) ** 2)) / 2
    return min(noise, share) if noise > share * (10 * TWIN_STEP / STEP) ** 2 else 0.0


def _close_pairs(emulator: Emulator) -> Ints:
    """The rows (pairs, 2) of close runs that the cross-validation left out together, and alone."""
    pairs = find_pairs(emulator.variables, emulator.x)
    first, second = emulator.blocks[pairs.T]
    return np.asarray(pairs[(first == second) & (np.bincount(emulator.blocks)[first] == 2)])


def _rugged_share_by_pairs(errors: Floats, share: float, fields: str) -> tuple[float, str]:
    """The part of the unexplained `share` that close runs do not have in common, and why.

    That is 1 minus the correlation of their `errors` (pairs, 2). It is taken from mean absolute
    values, so that one pair astride a jump does not decide it.
    """
    apart = float(np.abs(errors[:, 0] - errors[:, 1]).mean()) ** 2
    together = float(np.abs(errors[:, 0] + errors[:, 1]).mean()) ** 2
    if 2 * apart > _MOST_BY_SHAPE * (apart + together):
        return share * min(1.0, 2 * apart / (apart + together)), (
            f"The runs of {len(errors)} close pairs scatter independently, as ripples or noise "
            f"would. That part of the unexplained variance goes to {fields}."
        )
    return 0.0, (
        f"The runs of {len(errors)} close pairs agree, so the unexplained variance is that of "
        "kinks or of too few runs. It goes to a smooth random field."
    )


def _rugged_share(process: Process, share: float, fields: str) -> tuple[float, str]:
    """Without close pairs: the part of the unexplained `share` that is ripples or noise, and why.

    The nugget is the variance that no two runs have in common, however close they are. Kinks and
    too few runs leave a small one, which must not be made rugged: that would stop gradient methods
    that work on the simulator.
    """
    nugget = process.amplitude * process.weights.nugget
    if nugget > share / 2:
        return min(nugget, share), (
            "Most of the unexplained variance scatters the runs independently, as ripples or noise "
            f"would. That part goes to {fields}."
        )
    return 0.0, (
        "The unexplained variance looks like that of kinks or of too few runs, so it goes to a "
        "smooth random field. Close pairs of runs, as `sample` plans them, would tell better."
    )
