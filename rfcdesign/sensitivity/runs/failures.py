"""Failed runs: those that a number stands for, and where in the inputs they lie."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TypeAlias

import numpy as np
from scipy import special

from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.errors import RfcError, abridged, finite_number, visible

FailureCodes: TypeAlias = float | Iterable[float] | None

_HUGE = 1e20
_ENOUGH_VALUES = 10  # fewer other outputs say nothing of what an ordinary one is
_NEIGHBOURS = 20  # of evenly spread values, the first lies past the middle once in a million
_CLUSTER_LEVEL = 0.001  # of the tests for clusters, together
_MOST_TESTS_PER_INPUT = 40  # neighbouring thresholds are nearly one test


def as_codes(failed: FailureCodes) -> tuple[float, ...] | None:
    """The numbers that stand for a failed run; None if the user has not said."""
    if failed is None:
        return None
    listed = [failed] if isinstance(failed, Real | str) or not np.iterable(failed) else failed
    return tuple(finite_number("a value of failed", code) for code in listed)


def likely_codes(x: Floats, y: Floats) -> list[float]:
    """The outputs that look like codes: repeated or round, and parted from the others by a gap.

    The gap must be wider than the stretch that holds the next 20 values. So an output that is
    clipped, and comes ever closer to its limit, has no code.
    """
    values, counts = np.unique(y, return_counts=True)
    extremes = [*values[:3].tolist(), *values[-3:].tolist()]
    suspects = sorted({*filter(_is_round, extremes), *_repeated(values, counts)})
    if len(values) - len(suspects) < _ENOUGH_VALUES:  # as with the outputs 0, 1 and 10
        suspects = [value for value in suspects if _is_unmistakable(value)]
    # Two codes must not hide each other, so each is held against the values that are no suspects.
    ordinary = np.setdiff1d(values, suspects)
    codes = [value for value in suspects if _lies_apart(value, ordinary)]
    if 0 in codes and _is_switched_off(x, y):
        codes.remove(0)
    return codes


def _repeated(values: Floats, counts: Ints) -> list[float]:
    """The values that come over twice as often as the tenth commonest one."""
    usual_count = np.sort(counts)[-_ENOUGH_VALUES:][0]
    return list(values[counts > 2 * usual_count].tolist())


def _is_round(value: float) -> bool:
    """Whether a value has one significant digit, has only nines, or is huge."""
    digits = f"{abs(value):.11e}".partition("e")[0].replace(".", "").rstrip("0")
    return len(digits) <= 1 or set(digits) == {"9"} or abs(value) >= _HUGE


def _is_unmistakable(value: float) -> bool:
    return abs(value) >= _HUGE or bool(re.fullmatch(r"-?9{3,}", f"{value:.15g}"))


def _lies_apart(value: float, ordinary: Floats) -> bool:
    if len(ordinary) < 2:
        return False
    distances = np.sort(np.abs(ordinary - value))[: _NEIGHBOURS + 1]
    return bool(distances[0] > distances[-1] - distances[0])


def _is_switched_off(x: Floats, y: Floats) -> bool:
    """Whether the output is 0 only at levels of inputs where it always is, as in a product."""
    is_zero = y == 0
    switched_off = np.zeros(len(y), bool)
    for column in x.T:
        _, level, runs = np.unique(column, return_inverse=True, return_counts=True)
        if len(runs) <= len(y) / 3:
            always_zero = (np.bincount(level, is_zero) == runs) & (runs > 2)
            switched_off |= always_zero[level]
    return bool(switched_off[is_zero].all())


@dataclass(frozen=True)
class Question:
    """How to ask whether values of an `output` stand for failed runs, beside `declared` codes."""

    output: str
    declared: Sequence[float]
    on_command_line: bool

    def refusal(self, codes: Sequence[float], rows: Sequence[str]) -> RfcError:
        denial = self._option([])
        if self.declared:
            denial += ", and with empty cells for the runs that did fail"
        return RfcError(
            f"{self.output} is exactly {' or '.join(map(_written, codes))} in {len(rows):,} of the "
            f"runs ({abridged(rows, 5)}), far from its other values: if those runs failed, say so "
            f"with {self._option([*self.declared, *codes])}; if these are true results, with "
            f"{denial}"
        )

    def notes(self, y: Floats) -> list[str]:
        """A note on a round value that recurs among the others. It may be a limit or a code."""
        values, counts = np.unique(y, return_counts=True)
        commonest = float(values[counts.argmax()])
        is_suspect = _is_round(commonest) and commonest in _repeated(values, counts)
        if len(values) <= _ENOUGH_VALUES or not is_suspect:
            return []
        return [
            f"The {counts.max():,} runs in which {self.output} is exactly {_written(commonest)} "
            "are taken as true results. If they failed, say so with "
            f"{self._option([*self.declared, commonest])}."
        ]

    def _option(self, codes: Sequence[float]) -> str:
        if self.on_command_line:
            return f"--failed={','.join(map(_written, codes)) or 'none'}"
        return f"failed=[{', '.join(map(_written, codes))}]"


def _written(code: float) -> str:
    return repr(code).removesuffix(".0")


def cluster_note(
    names: Sequence[str], columns: Sequence[np.ndarray], failed: np.ndarray
) -> list[str]:
    """Where the failed runs lie, if they cluster. A column holds numbers, or categories by name."""
    clusters = []
    for name, column in zip(names, columns, strict=True):
        filled = np.isfinite(column) if column.dtype.kind == "f" else column != ""
        chance, region = _worst_region(column[filled], failed[filled])
        if chance * len(names) < _CLUSTER_LEVEL:
            clusters.append((chance, f"{name} {region}"))
    if not clusters:
        return []
    where = " and where ".join(text for _, text in sorted(clusters)[:3])
    return [f"The failed runs cluster where {where}. The runs say little of the output there."]


def _worst_region(column: np.ndarray, failed: np.ndarray) -> tuple[float, str]:
    """The p-value and the description of the part of one input where runs fail most clearly.

    The parts are the categories, or the values up to and from each threshold. The test is the
    likelihood ratio for a higher rate of failure inside the part than outside it.
    """
    levels, level = np.unique(column, return_inverse=True)
    if len(levels) < 2 or failed.all() or not failed.any():
        return 1.0, ""
    runs, failures = np.bincount(level), np.bincount(level, failed)
    if column.dtype.kind == "f":
        regions = [f"is at {side} {value:.4g}" for side in ("most", "least") for value in levels]
        runs, failures = _up_to_and_from(runs), _up_to_and_from(failures)
    else:
        regions = [f"is {visible(str(category))}" for category in levels]
    other_runs, other_failures = len(failed) - runs, failed.sum() - failures
    gain = _log_likelihood(failures, runs) + _log_likelihood(other_failures, other_runs)
    gain -= _log_likelihood(failures + other_failures, runs + other_runs)
    fails_more_inside = failures * other_runs > other_failures * runs
    gain = np.where(fails_more_inside, gain, 0).clip(0)
    worst = int(np.argmax(gain))
    chance = special.chdtrc(1, 2 * gain[worst]) / 2 * min(len(regions), _MOST_TESTS_PER_INPUT)
    return float(chance), (
        f"{regions[worst]} ({failures[worst]:.0f} of {runs[worst]} runs failed, against "
        f"{other_failures[worst]:.0f} of {other_runs[worst]} elsewhere)"
    )


def _up_to_and_from(counts: np.ndarray) -> np.ndarray:
    return np.concatenate([counts.cumsum(), counts[::-1].cumsum()[::-1]])


def _log_likelihood(failures: np.ndarray, runs: np.ndarray) -> Floats:
    rate = failures / np.maximum(runs, 1)
    return np.asarray(special.xlogy(failures, rate) + special.xlogy(runs - failures, 1 - rate))
