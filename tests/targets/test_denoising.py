from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linprog, nnls

import rfcdesign as rfc
from rfcdesign import RfcError, Target
from tests.outside import DATA, needs_data


def columns(path, **options):
    return np.loadtxt(path, skiprows=1, usecols=(1, 2, 3, 4), **options).T


@pytest.mark.parametrize("seed", range(30))
def test_the_projection_is_least_squares_over_every_subset_and_keeps_the_intervals(seed):
    rng = np.random.default_rng(seed)
    n, highest = 4, [2, 3, 4][seed % 3]
    first = rng.uniform(0.15, 0.3, n)
    values = np.r_[first, first + rng.uniform(-0.03, 0.15, n)]
    widths = rng.uniform(0.005, 0.1, 2 * n)
    subsets = [u for q in range(1, highest + 1) for u in combinations(range(n), q)]
    rows = [[u == (i,) for u in subsets] for i in range(n)]
    rows = np.array(rows + [[i in u for u in subsets] for i in range(n)], dtype=float)
    whole = np.full(len(subsets), 1e7)
    shares = nnls(np.vstack([rows / widths[:, None], whole]), np.r_[values / widths, 1e7])[0]

    result = {"S1": values[:n], "ST": values[n:], "S1_conf": widths[:n], "ST_conf": widths[n:]}
    found = Target.read(result, max_order=highest)
    reached = np.r_[found.indices.first, found.indices.total]
    inside = linprog(
        np.zeros(len(subsets)),
        np.vstack([rows, -rows]),
        np.r_[widths + values, widths - values],
        [np.ones(len(subsets))],
        [1],
    )
    if (abs(rows @ shares - values) <= widths).all():
        assert reached == pytest.approx(rows @ shares, abs=1e-6)
    assert (abs(reached - values) <= widths).all() == inside.success
    assert max(map(len, found)) <= highest


@pytest.mark.parametrize("seed", range(10))
def test_indices_that_exist_do_not_move(seed, random_target):
    true = random_target(seed, 6).indices
    found = Target.read({"S1": true.first, "ST": true.total})
    assert found.indices.total == pytest.approx(true.total, abs=1e-9)
    assert found.adjustments == ()


def test_adjustments_say_what_moved():
    found = Target.read({"S1": [0.7, 0.35], "S1_conf": [0.04, 0.02]})
    # The excess of 0.05 is shared as the squares of the widths.
    moves = [(a.kind, a.subset, a.given, round(a.used, 6), a.width) for a in found.adjustments]
    assert moves == [("first", ("x1",), 0.7, 0.66, 0.04), ("first", ("x2",), 0.35, 0.34, 0.02)]
    assert "first-order x1 from 0.7 to 0.66 (width 0.04)" in found.notes[0]


def test_small_main_effects_stay_when_the_totals_need_them():
    rng = np.random.default_rng(0)
    result = {"S1": rng.normal(0.005, 0.005, 200), "ST": rng.normal(0.005, 0.0001, 200)}
    found = Target.read(result | {"S1_conf": [0.01] * 200, "ST_conf": [0.0002] * 200})
    assert found.indices.first.sum() > 0.95
    assert found.indices.total == pytest.approx(result["ST"], abs=0.0002)


def test_noise_among_many_pairs_does_not_become_structure():
    n, rng = 80, np.random.default_rng(0)
    true = Target.sparse(n, 40, order=[2, 3]).indices
    pairs = {u for u in true.shares if len(u) == 2}
    second = np.triu(rng.normal(0, 0.002, (n, n)), 1)
    for axes in pairs:
        second[axes] += true.shares[axes]
    result = {"S1": true.first, "ST": true.total, "S2": second, "S2_conf": np.full((n, n), 0.004)}
    found = Target.read(result | {"S1_conf": [0.001] * n, "ST_conf": [0.001] * n})
    kept = {u for u in found.indices.shares if len(u) == 2}
    assert pairs <= kept
    assert len(kept) < 30
    assert max(map(len, found)) <= 4


def test_a_listed_pair_gets_no_share_from_the_remainder():
    result = {"S1": [0.15] * 4, "ST": [0.35] * 4}
    for seed in range(10):
        found = Target.read(result, second={"x1,x2": 0.05, "x1,x3": 0}, seed=seed)
        assert (found["x1,x2"], found["x1,x3"]) == pytest.approx((0.05, 0), abs=1e-9)


def test_an_interval_that_least_squares_would_leave_is_kept():
    # Least squares takes 0.129 of the excess of 0.14 from x1.
    found = Target.read({"S1": [0.54, 0.2, 0.2, 0.2], "S1_conf": [0.12, 0.02, 0.02, 0.02]})
    assert found.indices.first == pytest.approx([0.42, *[0.58 / 3] * 3], abs=1e-4)


def test_a_pair_inside_its_wide_interval_is_kept():
    data = Path(__file__).parent / "data"
    found = Target.read(data / "pair_lost.csv", second=data / "pair_lost_second.csv")
    assert [found[u] for u in ("gap", "tilt", "gap,spin")] == pytest.approx(
        [0.33, 0.43, 0.23], abs=0.01
    )
    assert found["gap,tilt,spin"] < 0.01


def test_fast_keeps_a_small_main_effect():
    from SALib.analyze import fast
    from SALib.sample import fast_sampler

    problem = {"num_vars": 3, "names": ["x1", "x2", "x3"], "bounds": [[-1, 1]] * 3}
    a, b, c = fast_sampler.sample(problem, 1000, seed=1).T
    with pytest.warns(UserWarning, match="indicative"):
        found = Target.read(fast.analyze(problem, a**2 + a * b + b / 4 + c / 2, seed=1))
    true = np.array([4 / 45, 1 / 48, 1 / 12, 1 / 9, 0])
    shares = [found[u] for u in ("x1", "x2", "x3", "x1,x2", "x2,x3")]
    assert shares == pytest.approx(true / true.sum(), abs=0.01)


@pytest.mark.parametrize(
    "size", [pytest.param(n, marks=[pytest.mark.slow] * (n != 128)) for n in (64, 128, 256)]
)
def test_ishigami_is_no_worse_than_its_raw_estimates(size):
    from SALib.analyze.sobol import analyze
    from SALib.sample.sobol import sample
    from SALib.test_functions import Ishigami

    true = np.array([0.3139, 0.4424, 0, 0.5576, 0.4424, 0.2437, 0, 0.2437, 0])
    errors = []
    for seed in range(100, 120):
        problem = {"num_vars": 3, "names": ["x1", "x2", "x3"], "bounds": [[-np.pi, np.pi]] * 3}
        y = Ishigami.evaluate(sample(problem, size, seed=seed))
        result = analyze(problem, y, seed=np.random.default_rng(seed))
        if max(np.nanmax(result[f"{key}_conf"]) for key in ("S1", "ST", "S2")) >= 0.5:
            continue  # refused as unconverged
        found = Target.read(result).indices
        raw = np.r_[result["S1"], result["ST"], result["S2"][np.triu_indices(3, 1)]]
        used = np.r_[found.first, found.total, [found[u] for u in combinations(found.names, 2)]]
        errors.append([abs(used - true).max(), abs(raw - true).max()])
        assert found["x1,x3"] > 0.05 or size < 128
    assert len(errors) >= 10
    assert np.mean(errors, axis=0)[0] <= np.mean(errors, axis=0)[1]


def test_wide_intervals_are_noted():
    found = Target.read({"S1": [0.5, 0.5], "ST": [0.5, 0.5], "S1_conf": [0.01, 0.2]})
    assert "poorly converged: the widest confidence width, for x2, is 0.2" in found.notes[0]


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ({"S1": [0.5, 0.5], "ST": [0.5, 0.5], "ST_conf": [0.1, 0.6]}, "not converged.*x2"),
        ({"S1": [np.nan] * 2, "ST": [np.nan] * 2}, "is NaN: the analysis failed"),
        ({"S1": [0, 0], "ST": [0, 0]}, "is 0 or NaN"),
        ({"S1": [0.5, 0.5], "ST": [0.5, np.nan]}, "no total index for x2"),
        ({"S1": [60, 40], "ST": [60, 40]}, "% sign"),
        ({"S1": [0.9, 0.9], "ST": [0.9, 0.9]}, "nearest moves"),
        ({"S1": [0.005] * 100, "ST": [0.005] * 100}, "sum of the total indices"),
        ({"S1": [0.3, 0.4]}, "sum to 0.7.*column ST"),
        ({"S1": [0.3, 0.45], "S1_conf": [0.3, 0.3]}, "sum to 0.75.*column ST"),
        ({"S1": [0.5, 0.5], "ST": [0.5]}, "ST .* not 2 numbers"),
        ({"S1": [0.5, 0.5], "S1_conf": [0.1, -0.1]}, "negative width"),
    ],
)
def test_estimates_that_say_too_little_are_refused(result, message):
    with pytest.raises(RfcError, match=message):
        Target.read(result)


@needs_data
def test_lignin():
    first, first_width, total, total_width = columns(DATA / "lignin_indices.txt")
    found = Target.read(DATA / "lignin_indices.txt").indices
    assert len(found.names) == 410
    assert (abs(found.total - total) <= np.maximum(total_width, 5e-7)).all()
    assert (abs(found.first - first) <= first_width)[total > 0.01].all()
    assert np.count_nonzero(found.first) <= 15
    with pytest.raises(RfcError, match="is NaN"):
        Target.read(DATA / "lignin_all_nan.txt")


@needs_data
def test_ten_inputs():
    path = DATA / "ten_inputs_indices.csv"
    first, first_width, total, total_width = columns(path, delimiter=",")
    found = Target.read(path, second=DATA / "ten_inputs_second_order.csv")
    assert (abs(found.indices.first - first) <= first_width).all()
    assert (abs(found.indices.total - total) <= total_width).all()
    assert found["x1,x4"] == pytest.approx(0.22, abs=0.01)
    assert found["x5,x6"] == pytest.approx(0.02, abs=0.002)


@needs_data
def test_published_indices():
    path = DATA / "published_indices.csv"
    assert Target.read(path, output="Ishigami")["x1,x3"] == pytest.approx(0.2437, abs=1e-4)
    assert Target.read(path, output="wing_weight").indices.total[7] == pytest.approx(0.41965)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "second"),
    [
        ("lignin_indices.txt", None),
        ("ten_inputs_indices.csv", None),
        ("ten_inputs_indices.csv", "ten_inputs_second_order.csv"),
    ],
)
@needs_data
def test_real_tables_give_verified_problems(table, second):
    problem = rfc.design(Target.read(DATA / table, second=second and DATA / second))
    assert rfc.verify(problem).verdict == "pass"
