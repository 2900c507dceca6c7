import numpy as np
import pandas as pd
import pytest
from scipy import spatial, stats

import rfcdesign as rfc
from rfcdesign.sensitivity.runs.preparation import prepare_table

MIXED = {
    "gap": (1, 5),
    "load": stats.lognorm(0.5, scale=100),
    "ribs": {"distribution": "integer", "low": 2, "high": 5},
    "alloy": {"distribution": "categorical", "levels": ["304", "316"]},
}


def pairs_in(points, variables=None):
    y = np.arange(len(points)) % 17 + np.linspace(0, 1, len(points))
    blocks = prepare_table(points, y, variables=variables, failed=()).runs().blocks
    return int((np.bincount(blocks) == 2).sum())


def test_points_follow_their_distributions_in_their_own_units():
    points = rfc.sample(MIXED, 200)
    assert list(points) == list(MIXED)
    assert stats.kstest(points["gap"], stats.uniform(1, 4).cdf).statistic < 0.04
    assert stats.kstest(points["load"], MIXED["load"].cdf).statistic < 0.04
    assert sorted(set(points["ribs"])) == [2, 3, 4, 5]
    assert abs((points["alloy"] == "304").sum() - 100) <= 6


def test_a_design_depends_on_its_seed_alone():
    assert rfc.sample(MIXED, 30, seed=1).equals(rfc.sample(MIXED, 30, seed=1))
    assert not rfc.sample(MIXED, 30, seed=1).equals(rfc.sample(MIXED, 30, seed=2))


@pytest.mark.parametrize("size", [1, 2, 9, 10, 11])
@pytest.mark.parametrize("variables", [1, 30, MIXED, {"alloy": MIXED["alloy"]}])
def test_small_designs_have_their_size(variables, size):
    points = rfc.sample(variables, size)
    assert len(points) == len(rfc.sample(variables, size, extend=points)) == size


@pytest.mark.parametrize(("n", "pairs"), [(2, 4), (3, 6), (5, 10), (20, 16)])
def test_close_pairs_stay_in_one_fold_even_in_a_rounded_and_shuffled_table(n, pairs):
    points = rfc.sample(n, 20 * n)
    assert pairs_in(points) == pairs_in(points.round(6).sample(frac=1, random_state=0)) == pairs


def test_close_pairs_are_found_among_mixed_inputs():
    points = rfc.sample(MIXED, 120)
    assert pairs_in(points, MIXED) >= 12
    assert pairs_in(points) >= 11  # The long tail is unknown here, and can stretch a pair.


@pytest.mark.parametrize("n", [1, 2, 5])
def test_random_points_have_no_pairs(n):
    assert pairs_in(np.random.default_rng(n).random((300, n))) == 0


def test_analyses_take_a_design_and_its_extension_as_they_are():
    first = rfc.sample(MIXED, 80)
    points = pd.concat([first, rfc.sample(MIXED, 40, extend=first)], ignore_index=True)
    y = points["gap"] + (points["alloy"] == "316")
    report = rfc.analyze_runs(points, y, variables=MIXED)
    assert report.indices.first == pytest.approx(np.array([4 / 3, 0, 0, 1 / 4]) / (19 / 12))


@pytest.mark.parametrize("seed", range(2))
def test_pairs_tell_noise_from_kinks(seed):
    points = rfc.sample(5, 100, seed=seed)
    x = points.to_numpy()
    kinked = np.maximum(x[:, 0] + x[:, 1], 2 * x[:, 2]) + np.abs(x[:, 3] - x[:, 4])
    noisy = x.sum(axis=1) ** 2 + np.random.default_rng(seed).normal(0, 0.2, 100)
    assert not rfc.represent(points, kinked).outputs["y"].unexplained.fields
    assert rfc.represent(points, noisy).outputs["y"].unexplained.fields


def test_pairs_do_not_flatter_q2():
    """Waves this fine cannot be predicted from the other runs, except from a run's partner."""
    points = rfc.sample(6, 60)
    y = np.sin(points.to_numpy() @ np.array([9, -8, 7, 9, -7, 8]))
    assert rfc.analyze_runs(points, y).fit.q2 < 0.05


def test_an_extension_fills_a_hole():
    points = rfc.sample(2, 200)
    holed = points[(points < 0.5).sum(axis=1) < 2]
    assert (rfc.sample(2, 40, extend=holed) < 0.5).all(axis=1).mean() > 0.8


def test_an_extension_is_more_even_than_a_second_design_and_repeats_no_point():
    first = rfc.sample(5, 120)
    extended = pd.concat([first, rfc.sample(5, 60, extend=first)])
    doubled = pd.concat([first, rfc.sample(5, 60, seed=1)])
    assert stats.qmc.discrepancy(extended) < stats.qmc.discrepancy(doubled)
    twins = 4
    assert np.sort(spatial.distance.pdist(extended))[twins] > 0.01
    assert not extended.duplicated().any()


def test_an_extension_brings_the_pairs_that_a_table_lacks():
    table = pd.DataFrame(stats.qmc.Halton(4, rng=0).random(60), columns=["x1", "x2", "x3", "x4"])
    assert pairs_in(pd.concat([table, rfc.sample(4, 60, extend=table)], ignore_index=True)) == 6


def test_outputs_and_the_order_of_columns_do_not_change_an_extension(tmp_path):
    first = rfc.sample(MIXED, 30)
    table = first.iloc[:, ::-1].add_prefix("in:").assign(**{"out:mass": first["gap"]})
    table.to_csv(tmp_path / "runs.csv", index=False, sep=";", decimal=",")
    expected = rfc.sample(MIXED, 10, extend=first)
    assert rfc.sample(MIXED, 10, extend=tmp_path / "runs.csv").equals(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 0}, "size is 0"),
        ({"size": 10**9}, "from 1 to 50,000"),
        ({"size": 5, "extend": {"x1": [0.5]}}, "unknown column 'x2'"),
        ({"size": 5, "extend": [[0.1, 0.2, 0.3]]}, "3 columns without names"),
        ({"size": 5, "extend": [[7, 8]]}, "no point of extend lies within the bounds"),
        ({"size": 5000, "extend": [[0.1, 0.2]]}, "limit of 5,000"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(rfc.RfcError, match=message):
        rfc.sample(2, **options)
