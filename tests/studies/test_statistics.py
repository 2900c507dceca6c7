import math

import numpy as np
import pytest
from scipy import stats

from rfcdesign.studies.results.statistics import (
    expected_running_time,
    median_running_time,
    success_rate,
)


@pytest.mark.parametrize("wins", [0, 1, 7, 12])
def test_independent_runs_get_the_exact_binomial_interval(wins):
    exact = stats.binomtest(wins, 12).proportion_ci()
    for instances in (np.arange(12), np.zeros(12, int)):
        assert success_rate(np.arange(12) < wins, instances) == pytest.approx((wins / 12, *exact))


def test_repeats_that_only_echo_their_instance_add_no_evidence():
    hit = np.arange(6) < 4
    repeated = success_rate(hit.repeat(10), np.arange(6).repeat(10))
    assert repeated == pytest.approx(success_rate(hit, np.arange(6)))


def test_unsuccessful_runs_are_paid_for():
    cost, instances = np.array([10.0, 30, 100, 100]), np.arange(4)
    assert expected_running_time(cost, cost < 100, instances, 100)[0] == 120
    value, low, high = expected_running_time(cost, cost < 0, instances, 100)
    assert value == high == math.inf
    assert 1 < low < 240


def test_the_median_lies_between_the_textbook_order_statistics():
    times = np.arange(1.0, 101)
    assert median_running_time(times, np.arange(100)) == (50, 40, 61)
    assert median_running_time(times[:5], np.arange(5)) == (3, 1, math.inf)
    censored = np.where(times < 45, times, math.inf)
    assert median_running_time(censored, np.arange(100)) == (math.inf, 40, math.inf)


@pytest.mark.parametrize(
    ("instances", "repeats", "chances"),
    [(15, 1, [0.95]), (15, 1, [0.15]), (1, 30, [0.5]), (8, 5, [0.1, 0.9]), (4, 10, [0.3, 1.0])],
)
@pytest.mark.slow
def test_intervals_cover_the_truth(instances, repeats, chances):
    """Each instance has its own chance of success, at a time uniform on (0, 100)."""
    rng, trials, budget = np.random.default_rng(0), 200, 1000
    chance = np.mean(chances)
    truths = chance, 50 + budget * (1 - chance) / chance, 50 / chance if chance > 0.5 else None
    labels = np.arange(instances).repeat(repeats)
    covered = np.zeros(3)
    for _ in range(trials):
        hit = rng.random(len(labels)) < rng.choice(chances, instances)[labels]
        cost = np.where(hit, rng.uniform(0, 100, len(labels)), budget)
        found = (
            success_rate(hit, labels),
            expected_running_time(cost, hit, labels, budget),
            median_running_time(np.where(hit, cost, math.inf), labels),
        )
        pairs = zip(truths, found, strict=True)
        covered += [truth is None or low <= truth <= high for truth, (_, low, high) in pairs]
    assert covered.min() >= stats.binom.ppf(0.001, trials, 0.95)
