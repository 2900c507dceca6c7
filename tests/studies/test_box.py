import numpy as np
import pandas as pd
import pytest

import rfcdesign as rfc
from rfcdesign.studies.objectives.bounded import Penalised, as_bounded
from rfcdesign.studies.objectives.recorder import Recorder

VARIABLES = {"a": (-2, 6), "b": (10, 11)}


@pytest.fixture(scope="module")
def problem():
    return rfc.design({"a": 0.5, "a,b": 0.5}, variables=VARIABLES, mean=1000, variance=9)


def test_outside_is_the_nearest_value_plus_the_distance_in_widths(problem):
    penalised = Penalised(problem)
    assert penalised([10, 9.5]) == pytest.approx(problem([6, 10]) + 3 * (4 / 8 + 0.5))
    assert Penalised(problem, weight=2)([2, 12]) == pytest.approx(problem([2, 11]) + 2)


def test_inside_is_unchanged_and_outside_is_strictly_worse(problem):
    low, high = problem.bounds.T
    x = low + (high - low) * np.random.default_rng(0).uniform(-1, 2, (2000, 2))
    x[0] = np.nextafter(high, np.inf)
    nearest = np.clip(x, low, high)
    inside = (x == nearest).all(axis=1)
    values = Penalised(problem)(x)
    assert 100 < inside.sum() < 1000
    assert np.array_equal(values[inside], problem(nearest)[inside])
    assert (values[~inside] > problem(nearest)[~inside]).all()


def test_nan_is_refused_even_with_a_penalty(problem):
    with pytest.raises(rfc.RfcError, match="a is nan"):
        Penalised(problem)([np.nan, 10])


@pytest.mark.parametrize("bounds", [None, (0, 1), [(1, 0)], [(0, np.inf)], [(0, 1, 2)], "ab", []])
def test_bad_bounds_are_refused(bounds):
    with pytest.raises(rfc.RfcError, match="bounds"):
        as_bounded(lambda x: x[:, 0], bounds)


def test_an_unbounded_problem_is_refused():
    from scipy.stats import norm

    with pytest.raises(rfc.RfcError, match="needs finite bounds"):
        as_bounded(rfc.design({"a": 1}, variables={"a": norm()}))


@pytest.mark.parametrize("wrap", [Penalised, Recorder, lambda one: Recorder(Penalised(one))])
def test_labelled_points_are_put_in_order_as_the_problem_does(wrap):
    problem = rfc.design({"a": 0.7, "b": 0.3})
    table = pd.DataFrame({"b": [0.2, 0.4], "a": [0.9, 0.1]})
    expected = problem([[0.9, 0.2], [0.1, 0.4]])
    assert np.array_equal(wrap(problem)(table), expected)
    for point in (table.iloc[0], {"b": 0.2, "a": 0.9}):
        assert wrap(problem)(point) == problem([0.9, 0.2])
