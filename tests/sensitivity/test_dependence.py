import itertools

import numpy as np
from scipy.stats import qmc

from rfcdesign.sensitivity.runs.dependence import dependent_columns, one_at_a_time


def test_small_hypercubes_and_factorials_are_accepted():
    # Two tests at 0.001 each: more than 3 refusals in 300 has a chance below 0.004.
    cubes = (qmc.LatinHypercube(10, rng=seed).random(50) for seed in range(300))
    assert sum(bool(dependent_columns(x)) for x in cubes) <= 3
    factorial = np.array(list(itertools.product(range(2), range(3), range(7))), float)
    assert not dependent_columns(factorial)
    assert not one_at_a_time(factorial)


def test_a_dependence_without_correlation_is_found():
    x = np.random.default_rng(0).uniform(-1, 1, (200, 3))
    x[:, 2] = x[:, 0] ** 2
    assert dependent_columns(x) == {2: (0,)}


def test_fractions_that_add_up_to_one_are_found():
    x = np.random.default_rng(0).dirichlet(np.ones(10), 200)
    kept = [i for i in range(10) if i not in dependent_columns(x)]
    assert len(kept) < 10
    assert not dependent_columns(x[:, kept])


def test_long_tails_are_not_taken_for_dependence():
    samples = np.random.default_rng(0).standard_cauchy((100, 200, 10))
    assert sum(bool(dependent_columns(x)) for x in samples) <= 2
