"""Whether the input columns of a table of runs were drawn independently."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.errors import abridged
from rfcdesign.sensitivity.runs.cleaning import LEAST_RUNS
from rfcdesign.sensitivity.runs.tables import numbers_runs

_LEVEL = 0.001  # of each test, over all the columns together
STRENGTH = 0.3  # Cramer's V, or the multiple correlation
_SALTELLI_STRENGTH = 0.9  # a short Sobol' sequence has columns that follow each other closely
_LEAST_CROSSED = 16  # points
_RANK_BINS = 5
_MOST_LEVELS = 8  # a column with no more levels than this gets a bin for each, given enough runs


@dataclass(frozen=True)
class Dependence:
    """The dependent columns with their partners, and a choice of columns without them.

    Both are empty for runs that move one input at a time.
    """

    dropped: dict[int, tuple[int, ...]]
    free: list[int]

    def explain(
        self, names: Sequence[str], named: bool, command: tuple[str, str, str] | None
    ) -> tuple[str, str]:
        """The cause and the remedy. For a file, `command` holds subcommand, path and outputs."""
        overrule = "--allow-dependent" if command else "allow_dependent=True"
        overrule = f"or overrule this with {overrule}"
        if not self.dropped:
            return (
                "the runs move one input at a time, so they cannot show interactions",
                f"vary the inputs together, as in a Latin hypercube, {overrule}",
            )
        ties = [
            f"{names[i]} (on {abridged([names[j] for j in partners])})"
            for i, partners in self.dropped.items()
        ]
        chosen = [names[i] for i in self.free]
        way = f"X[{chosen}]" if named else f"X[:, {self.free}]"
        if command:
            options = ["--inputs", ",".join(chosen), "--output", command[2]]
            way = f"`{shlex.join(['rfcdesign', *command[:2], *options])}` with your other options"
        return (
            "Sobol indices are not defined for dependent inputs, and these depend on others: "
            f"{abridged(ties, 12)}",
            f"choose independent columns, as in {way}, {overrule}",
        )


def find_dependence(x: Floats, planned: Floats, saltelli: bool) -> Dependence | None:
    """What is wrong with distinct runs `x` (N, n), if anything. `planned` has failed runs too."""
    if one_at_a_time(x):
        return Dependence({}, [])
    if saltelli and len(x) < 2 * x.shape[1] + LEAST_RUNS:
        return None
    strength = _SALTELLI_STRENGTH if saltelli else STRENGTH
    if not (dropped := dependent_columns(x, strength)):
        return None
    # Failures that cluster leave a hole in a design of independent inputs. A note says where.
    planned = np.unique(planned, axis=0)
    if not saltelli and len(planned) > len(x) and not dependent_columns(planned):
        return None
    return Dependence(dropped, likely_inputs(x, strength))


def crossed_points(x: Floats) -> tuple[Ints, Ints]:
    """The columns of points that were each run at several levels of the others, if there are any.

    With them comes each row's point, counted from 0. Otherwise every row is a point of its own.
    """
    distinct = np.array([len(np.unique(column)) for column in x.T])
    fine, most = np.flatnonzero(distinct >= 0.8 * distinct.max()), distinct.max()
    if len(fine) > 1 and _LEAST_CROSSED <= most <= 0.75 * len(x):
        points, which = np.unique(x[:, fine], axis=0, return_inverse=True)
        if len(points) <= min(1.25 * most, 0.75 * len(x)):
            return fine, which.ravel()
    return fine[:0], np.arange(len(x))


def dependent_columns(x: Floats, strength: float = STRENGTH) -> dict[int, tuple[int, ...]]:
    """The columns to drop, each with the earlier ones that it depends on.

    What is left passes both tests. A dependence must be significant and strong: the first
    keeps small designs, whose columns correlate by chance, and the second keeps large ones.
    """
    runs, n = int(crossed_points(x)[1].max()) + 1, x.shape[1]
    paired = _associated(x, runs, strength)
    # On ranks, because two long tails correlate by chance far more often than the test allows.
    correlation = np.atleast_2d(np.corrcoef([_ranks(column) for column in x.T]))
    kept: list[int] = []
    dropped = {}
    for column in range(n):
        partners = [other for other in kept if paired[column, other]]
        partners = partners or _predictors(correlation, column, kept, runs, strength)
        if partners:
            dropped[column] = tuple(partners)
        else:
            kept.append(column)
    return dropped


def likely_inputs(x: Floats, strength: float = STRENGTH) -> list[int]:
    """Independent columns to suggest as the inputs, without run numbers and other outputs.

    Columns that look designed, by being evenly spread or at a few levels, are preferred. Any
    other column beside a dependent one that does not look designed is taken for an output too.
    """
    n = x.shape[1]
    designed = np.array([_looks_designed(column) for column in x.T])
    order = np.argsort(~designed, kind="stable")
    dropped = order[list(dependent_columns(x[:, order], strength))]
    outputs = np.isin(np.arange(n), dropped) & ~designed
    for i in [*range(1, n), *range(n - 2, -1, -1)] if designed.any() else ():
        outputs[i] = not designed[i] and outputs[max(i - 1, 0) : i + 2].any()
    numbering = list(map(numbers_runs, x.T))
    independent = [i for i in range(n) if i not in dropped]
    return [i for i in independent if not outputs[i] and not numbering[i]] or independent


def _looks_designed(column: Floats) -> bool:
    levels = np.unique(column)
    evenly = (levels - levels[0]) / np.ptp(levels) - np.linspace(0, 1, len(levels))
    return len(levels) <= len(column) / 10 or np.abs(evenly).max() * math.sqrt(len(levels)) < 1.5


def one_at_a_time(x: Floats) -> bool:
    """Whether each run moves at most one input from a base point, which hides interactions."""
    moved = np.zeros(len(x))
    for column in x.T:
        levels, counts = np.unique(column, return_counts=True)
        moved += column != levels[counts.argmax()]
    return x.shape[1] > 1 and bool(moved.max() <= 1)


def _ranks(column: Floats) -> Floats:
    """In (0, 1), and equal for equal values."""
    _, level, counts = np.unique(column, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts / 2)[level] / len(column))


def _associated(x: Floats, runs: int, strength: float) -> Floats:
    """Per pair of columns, a chi-square test on bins of ranks. The rows are worth `runs` runs."""
    rows, n = x.shape
    bins = int(np.clip(math.sqrt(runs / 5), 2, _MOST_LEVELS))
    member = np.zeros((rows, n, bins))
    for i, column in enumerate(x.T):
        levels, places = np.unique(column, return_inverse=True)
        if len(levels) > bins:
            places = (_ranks(column) * min(bins, _RANK_BINS)).astype(int)
        member[np.arange(rows), i, places] = 1
    sizes = member.sum(axis=0)
    scaled = (member / np.sqrt(np.maximum(sizes, 1))).reshape(rows, -1)
    phi2 = np.maximum(((scaled.T @ scaled) ** 2).reshape(n, bins, n, bins).sum(axis=(1, 3)) - 1, 0)
    freedom = np.maximum((sizes > 0).sum(axis=1) - 1, 1)
    p = special.chdtrc(np.outer(freedom, freedom), runs * phi2)
    strong = phi2 / np.minimum.outer(freedom, freedom) > strength**2
    return np.asarray(strong & (p * math.comb(n, 2) < _LEVEL))


def _predictors(
    correlation: Floats, column: int, others: list[int], runs: int, strength: float
) -> list[int]:
    """Those of `others` that predict a column together, as in fractions that add up to 1."""
    if not 0 < len(others) < runs - 1:
        return []
    direct = correlation[others, column]
    slopes = np.linalg.solve(correlation[np.ix_(others, others)], direct)
    left, freedom = max(0.0, 1 - float(slopes @ direct)), runs - len(others) - 1
    p = special.betainc(freedom / 2, len(others) / 2, min(left, 1.0))  # the F test
    if p * len(correlation) >= _LEVEL or 1 - left * (runs - 1) / freedom <= strength**2:
        return []
    sizes = np.abs(slopes)
    return [other for other, size in zip(others, sizes, strict=True) if size > sizes.max() / 4]
