"""Runs in close pairs, which tell noise from structure that a fit has missed.

A fit makes the same error at both runs of a pair if it has missed a kink, and two unrelated errors
if the output is noisy. Every fourth pair are twins: so close that only numerical noise can part
their outputs, however faint it is beside the fit's error. Pairs are recognised by their distance,
so a table needs no mark for them.
"""

import math

import numpy as np
from scipy import special

from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.variables.variables import Variables

# What the pairs show does not depend on the number of inputs. With 12 beside the twins, the errors
# of pure noise correlate as strongly as those of a missed shape in fewer than 1 design in 100.
_PAIRS = 16
_RUNS_PER_PAIR = 10  # at least, so that a small design still fills the space
# A wave keeps a correlation of a half over a sixth of its length. So this step along each input
# divides waves at between five and six cycles, just past the four that the emulator can follow.
STEP = 0.03
TWIN_STEP = 1e-5  # which six printed digits still show
_MOST_RUNS = 2000  # among more, a dozen pairs change neither the fit nor its cross-validation
_BY_CHANCE = 0.01  # the share of random points that have a neighbour as close as a pair's
_SIGNIFICANT = 1e-3


def affordable_pairs(variables: Variables, size: int, earlier: Floats) -> int:
    """How many of `size` new points should be partners of others, given the `earlier` points."""
    if variables.discrete.all() or size + len(earlier) > _MOST_RUNS:
        return 0
    lacking = max(0, _PAIRS - len(find_pairs(variables, earlier)))
    return min(lacking, size // _RUNS_PER_PAIR)


def partners(variables: Variables, unit: Floats, count: int, rng: np.random.Generator) -> Floats:
    """A close point for each of the last `count` points of a design in the unit cube.

    It lies a step away along every continuous input, and has the same levels of the others.
    """
    if not count:
        return unit[:0]
    continuous = ~variables.discrete
    distances, _ = _nearest(variables.to_unit(variables.from_unit(unit)))
    reach = _closeness(variables) * float(np.median(distances))
    step = min(STEP, reach / 2 / math.sqrt(continuous.sum()))
    starts = unit[-count:]
    steps = np.where(np.arange(count) % 4, step, TWIN_STEP)[:, None]
    moves = steps * continuous * rng.choice([-1, 1], starts.shape)
    leaves_cube = np.abs(starts + moves - 0.5) >= 0.5
    return np.asarray(starts + np.where(leaves_cube, -moves, moves))


def find_pairs(variables: Variables, x: Floats) -> Ints:
    """The rows (pairs, 2) of the close pairs among points (N, n), unless chance explains them."""
    if variables.discrete.all() or not _RUNS_PER_PAIR <= len(x) <= _MOST_RUNS:
        return np.zeros((0, 2), int)
    distances, neighbours = _nearest(variables.to_unit(x))
    rows, closeness = np.arange(len(x)), _closeness(variables)
    is_close = distances < closeness * np.median(distances)
    firsts = rows[is_close & (neighbours[neighbours] == rows) & (rows < neighbours)]
    expected = len(x) / 2 * math.log(2) * closeness ** int((~variables.discrete).sum())
    if len(firsts) and special.pdtrc(len(firsts) - 1, expected) > _SIGNIFICANT:
        firsts = firsts[:0]
    return np.column_stack([firsts, neighbours[firsts]])


def paired_blocks(variables: Variables, x: Floats) -> Ints:
    """For each run a number from 0, which the two runs of a close pair share."""
    blocks = np.arange(len(x))
    firsts, seconds = find_pairs(variables, x).T
    blocks[seconds] = firsts
    return np.unique(blocks, return_inverse=True)[1]


def _closeness(variables: Variables) -> float:
    """The greatest distance within a pair, as a share of the median distance between neighbours.

    In n dimensions, about `log(2) c^n` of random points have a neighbour within a share c of it.
    """
    dimensions = int((~variables.discrete).sum())
    return min(1 / 3, math.pow(_BY_CHANCE / math.log(2), 1 / dimensions))


def _nearest(unit: Floats) -> tuple[Floats, Ints]:
    """Each point's distance from its nearest neighbour, and that neighbour's row."""
    lengths = (unit**2).sum(axis=1)
    squares = lengths[:, None] + lengths - 2 * unit @ unit.T
    np.fill_diagonal(squares, np.inf)
    return np.sqrt(squares.min(axis=1).clip(0)), squares.argmin(axis=1)
