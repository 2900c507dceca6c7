"""How well one ranking of optimisers agrees with another.

A statistic is an array of 1 + RESAMPLES numbers: its value, and then those in bootstrap resamples.
"""

import numpy as np
from scipy import stats

DECIMALS = 9  # Results tie if they agree to this many decimals of a standard deviation.
RESAMPLES = 1000


def mean_ranks(gaps, rng):
    """From gaps (rounds, optimisers), the mean ranks (1 + RESAMPLES, optimisers)."""
    ranks = stats.rankdata(np.round(gaps, DECIMALS), axis=1)
    rounds = rng.integers(len(ranks), size=(RESAMPLES, len(ranks)))
    return np.vstack([ranks.mean(axis=0), ranks[rounds].mean(axis=1)])


def kendall(true_ranks, ranks):
    """Kendall's tau-b between two tables of mean ranks, row by row. It is 0 where all tie."""
    first, second = np.triu_indices(ranks.shape[1], 1)
    true_orders = np.sign(true_ranks[:, first] - true_ranks[:, second])
    orders = np.sign(ranks[:, first] - ranks[:, second])
    untied = np.count_nonzero(true_orders, axis=1) * np.count_nonzero(orders, axis=1)
    return (true_orders * orders).sum(axis=1) / np.sqrt(untied.clip(1))


def regret(true_ranks, ranks):
    """How many places the winner by `ranks` lies behind the true one in true mean rank, by row.

    Winners that tie count equally.
    """
    is_winner = ranks == ranks.min(axis=1, keepdims=True)
    return true_ranks.mean(axis=1, where=is_winner) - true_ranks.min(axis=1)


def over_problems(summarise, statistics, rng):
    """A summary of statistics (problems, arms, 1 + RESAMPLES). Resamples draw the problems too."""
    count = len(statistics)
    drawn = rng.integers(count, size=(count, 1, 1 + RESAMPLES))
    drawn[:, 0, 0] = range(count)
    return summarise(np.take_along_axis(statistics, drawn, axis=0), axis=0)


def interval(statistic):
    return np.quantile(statistic[1:], [0.025, 0.975])
