"""Failed runs: those that a number stands for, and where in the inputs they lie."""

import math
import re
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import TypeAlias

import numpy as np
from scipy import spatial, special

from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.errors import RfcError, abridged, finite_number, visible
from rfcdesign.emulator.polynomials import candidate_bases
from rfcdesign.emulator.selection import select
from rfcdesign.variables.variables import Variables

FailureCodes: TypeAlias = float | Iterable[float] | None

_HUGE = 1e20
_ENOUGH_VALUES = 10  # fewer other outputs say nothing of what an ordinary one is
_MOST_RUNS = 1000  # in the test for a jump
_JUMPING = 1 / 3  # of the runs with a code; at a true plateau, next to none jump
_LEVEL = 0.001  # of the tests for clusters, together


def as_codes(failed: FailureCodes) -> tuple[float, ...] | None:
    """The numbers that stand for a failed run; None if the user has not said."""
    if failed is None:
        return None
    listed = [failed] if isinstance(failed, Real | str) or not np.iterable(failed) else failed
    return tuple(finite_number("a value of failed", code) for code in listed)


def detached_codes(y: Floats) -> list[float]:
    """Round or often repeated numbers, farther from the other outputs than those lie apart."""
    values, counts = np.unique(y, return_counts=True)
    ends = {*values[:3].tolist(), *values[-3:].tolist()}
    # The codes must not hide each other, so each is held against the outputs that are no codes.
    codes = sorted({*filter(_is_round, ends), *_outstanding(values, counts)})
    others = values[~np.isin(values, codes)]
    if len(others) < _ENOUGH_VALUES:  # outputs such as 0, 1 and 10: only the plainest codes count
        codes = [
            code for code in codes if abs(code) >= _HUGE or re.fullmatch(r"-?9{3,}", f"{code:.15g}")
        ]
        others = values[~np.isin(values, codes)]
    if len(others) < 2:
        return []
    return [c for c in codes if max(others[0] - c, c - others[-1]) > others[-1] - others[0]]


def _outstanding(values: Floats, counts: Ints) -> list[float]:
    """The commonest value, if it comes over twice as often as any other."""
    return list(values[counts > 2 * np.sort(counts)[:-1].max(initial=1)].tolist())


def _is_round(value: float) -> bool:
    digits = f"{abs(value):.11e}".partition("e")[0].replace(".", "").rstrip("0")
    return len(digits) <= 1 or set(digits) == {"9"} or abs(value) >= _HUGE


def jumping_codes(variables: Variables, x: Floats, y: Floats) -> list[float]:
    """Round or whole numbers that the output jumps to, where a clipped one would level off.

    The other runs are fitted. On the way from a run with the number to the nearest other run, the
    fit comes close to that number if the output is continuous.
    """
    values, counts = np.unique(y, return_counts=True)
    suspects = {0.0, -1.0} & {*values.tolist()}
    suspects |= {value for value in _outstanding(values, counts) if value.is_integer()}
    if counts.max() > 1 and _is_round(commonest := float(values[counts.argmax()])):
        suspects.add(commonest)
    coded = np.isin(y, list(suspects))
    if not suspects or len(values) - len(suspects) < max(_ENOUGH_VALUES, len(variables) + 2):
        return []
    fitted, centre, scale = _thinned(~coded), y[~coded].mean(), y[~coded].std()
    basis = candidate_bases(variables.marginals, x, y)[0]
    degrees = [p.supported(column) for p, column in zip(basis, x[fitted].T, strict=True)]
    unordered = [axis for axis, p in enumerate(basis) if not p.ordered]

    def at(points: Floats) -> list[Floats]:
        return [p(column, d) for p, column, d in zip(basis, points.T, degrees, strict=True)]

    fit = select(at(x[fitted]), (y[fitted] - centre) / scale, unordered)
    active = sorted({axis for term in fit.terms for axis, _ in term}) or [0]
    u = variables.to_unit(x)[:, active]
    found, way = [], np.linspace(0, 1, 9)[:, None, None]
    for code in sorted(suspects):
        rows = _thinned(y == code)
        start, end = x[rows], x[fitted[spatial.KDTree(u[fitted]).query(u[rows])[1]]]
        path = start + way * (end - start)
        path[..., unordered] = np.where(way < 0.5, start, end)[..., unordered]
        gaps = fit.predict(at(path.reshape(-1, x.shape[1]))).reshape(len(way), -1)
        gaps -= (code - centre) / scale
        # No polynomial follows a root down to 0, but there the nearest outputs lie far apart.
        spread = np.ptp(np.quantile(np.abs(y[fitted] - code), [0, 0.15])) / scale
        near = max(3 * math.sqrt(fit.error) + 0.1, spread)
        if np.mean((gaps.min(axis=0) > near) | (gaps.max(axis=0) < -near)) > _JUMPING:
            found.append(code)
    return found


def _thinned(chosen: np.ndarray) -> Ints:
    return np.flatnonzero(chosen)[:: math.ceil(chosen.sum() / _MOST_RUNS)]


def switched_off(x: Floats, y: Floats) -> bool:
    """Whether the output is 0 only at levels of inputs where it always is, as in a product."""
    explained = y != 0
    for column in x.T:
        _, level, counts = np.unique(column, return_inverse=True, return_counts=True)
        if len(counts) <= len(y) / 3:
            explained = explained | ((np.bincount(level, y != 0) == 0) & (counts > 2))[level]
    return bool(explained.all())


def refuse_codes(
    codes: Sequence[float], known: Sequence[float], rows: Sequence[str], output: str, command: bool
) -> RfcError:
    """The error for outputs that look like codes for failed runs, beside the `known` codes."""
    every = [repr(code).removesuffix(".0") for code in (*known, *codes)]
    listed = every[len(known) :]
    declare, deny = f"failed=[{', '.join(every)}]", "failed=[]"
    if command:
        declare, deny = f"--failed={','.join(every)}", "--failed=none"
    if known:
        deny += ", and with empty cells for the runs that did fail"
    return RfcError(
        f"{output} is exactly {' or '.join(listed)} in {len(rows):,} of the runs "
        f"({abridged(rows, 5)}), which does not fit the other runs: if those runs failed, say so "
        f"with {declare}; if these are true results, with {deny}"
    )


def cluster_note(
    names: Sequence[str], columns: Sequence[np.ndarray], failed: np.ndarray
) -> list[str]:
    """Where the failed runs lie, if they cluster. A column holds numbers, or categories by name."""
    found = []
    for name, column in zip(names, columns, strict=True):
        known = column == column if column.dtype.kind == "f" else column != ""
        levels, level = np.unique(column[known], return_inverse=True)
        runs, failures = np.bincount(level), np.bincount(level, failed[known])
        if len(levels) < 2 or not 0 < failures.sum() < runs.sum():
            continue
        regions = [f"is {visible(str(one))}" for one in levels]
        if column.dtype.kind == "f":
            regions = [f"is at {side} {one:.4g}" for side in ("most", "least") for one in levels]
            runs, failures = (np.r_[c.cumsum(), c[::-1].cumsum()[::-1]] for c in (runs, failures))
        # The likelihood ratio for another rate of failure in the region than outside it.
        rest, others = known.sum() - runs, failed[known].sum() - failures
        gain = _likelihood(failures, runs) + _likelihood(others, rest)
        gain = (gain - _likelihood(failures + others, runs + rest)) * (
            failures * rest > others * runs
        )
        best = int(np.argmax(gain))
        tests = len(names) * min(len(regions), 40)  # neighbouring thresholds are nearly one test
        if special.chdtrc(1, max(2 * gain[best], 0)) / 2 * tests < _LEVEL:
            inside = f"{failures[best]:.0f} of {runs[best]} runs failed"
            counts = f"{inside}, against {others[best]:.0f} of {rest[best]}"
            found.append((-gain[best], f"{name} {regions[best]} ({counts} elsewhere)"))
    if not found:
        return []
    where = " and where ".join(text for _, text in sorted(found)[:3])
    return [f"The failed runs cluster where {where}. The runs say little of the output there."]


def _likelihood(failures: np.ndarray, runs: np.ndarray) -> Floats:
    rate = failures / np.maximum(runs, 1)
    return np.asarray(special.xlogy(failures, rate) + special.xlogy(runs - failures, 1 - rate))
