import multiprocessing
import os
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numba
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rfcdesign as rfc
from tests.twins import names, points


def wide():
    target = {"x1": 0.2, "x2,x3": 0.2, "x1,x2,x4": 0.2, tuple(names(10)): 0.4}
    fields = {"x1": rfc.FieldOptions(exponent=0), "x2,x3": rfc.FieldOptions(exponent=1.5)}
    return rfc.design(target, variables=dict.fromkeys(names(11), (-5, 7.3)), fields=fields, mean=2)


def skewed():
    variables = {"a": stats.norm(3, 2), "b": stats.gamma(2), "c": (0, 1)}
    return rfc.design({"a": 0.5, "a,b,c": 0.5}, variables=variables)


def multiplied():
    product = rfc.Field("a,b") * rfc.Field("b,c", pure=False)
    return rfc.compose(product, rfc.Field("a"), variables={"a": (1, 4), "b": (0, 1), "c": (-9, 0)})


def represented():
    """Polynomials and fields, so two kernels."""
    rng = np.random.default_rng(0)
    x = rng.random((60, 3))
    y = x[:, 0] * x[:, 1] + x[:, 2] - 0.75 + rng.normal(0, 0.05, 60)
    problem = rfc.represent(x, y, variables=[(0, 1)] * 3, unexplained="fields").instance(1)
    assert {term.kind for _, term in problem.definition.terms} == {"polynomial", "field"}
    return problem


def long_tailed():
    x = np.random.default_rng(0).random((90, 3))
    y = np.exp(4 * x[:, 0] * x[:, 1] + 3 * x[:, 2])
    problem = rfc.represent(x, y, variables=[(0, 1)] * 3).instance(1)
    assert {term.kind for _, term in problem.definition.terms} == {"linked"}
    return problem


def landscaped():
    variables = {
        "a": stats.lognorm(0.5),
        "b": (-1, 4),
        "c": stats.triang(0.3),
        "d": stats.gumbel_r(),
    }
    landscape = {"funnel": 0.4, "smooth": 0.4, "rugged": 0.2}
    target = {"a": 0.3, "b": 0.3, "a,b": 0.2, "a,b,c,d": 0.2}
    return rfc.design(target, variables=variables, landscape=landscape)


def trapped():
    return rfc.deceptive({"x1": 0.4, "x2,x3": 0.6}, width=0.5, basins="per_group")


KINDS = [wide, skewed, multiplied, represented, long_tailed, landscaped, trapped]


@pytest.fixture(scope="module", params=KINDS)
def problem(request):
    return request.param()


def test_a_value_does_not_depend_on_its_batch(problem):
    x = points(problem, 777)
    batch = problem(x)
    assert batch.shape == (777,)
    assert type(problem(x[0])) is type(problem(list(x[0]))) is float
    assert [problem(point) for point in x] == batch.tolist()
    assert (problem(x[5:300:3]) == batch[5:300:3]).all()
    assert (problem(np.asfortranarray(x)) == batch).all()
    assert (problem.gradient(x[9]) == problem.gradient(x)[9]).all()
    assert problem(x[:0]).shape == (0,)
    assert all((problem(x[:count]) == batch[:count]).all() for count in range(1, 12))


@pytest.mark.parametrize("make", [wide, landscaped])
@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_working_memory_does_not_grow_with_the_batch(make, kind, monkeypatch):
    def working_memory(call, x):
        tracemalloc.start()
        result = call(x)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak - result.nbytes

    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
    problem = make()
    x = problem.sample(100_000)[0]
    x = (0.9 * x + 0.1 * x.mean(axis=0)).astype(kind)  # rounding must not leave the bounds
    for call in (problem, problem.gradient):
        assert (call(x[:20_000]) == call(x[:20_000].astype(float))).all()
        # A byte for each further point would show.
        assert working_memory(call, x) < working_memory(call, x[:20_000]) + 80_000
    x[-1, 0] = -99
    with pytest.raises(rfc.RfcError, match="in point 100000"):
        problem(x)


def test_gradient(problem):
    x = points(problem, 30)
    steps = 1e-7 * np.eye(problem.dimension)
    slopes = np.transpose([(problem(x + h) - problem(x - h)) / 2e-7 for h in steps])
    np.testing.assert_allclose(problem.gradient(x), slopes, rtol=1e-4, atol=1e-6)


def test_pickling_and_saving_keep_every_bit(problem, tmp_path):
    x = points(problem, 100)
    problem.save(tmp_path / "p.json")
    for copy in (pickle.loads(pickle.dumps(problem)), rfc.load(tmp_path / "p.json")):
        assert (copy(x) == problem(x)).all()
        copy.save(tmp_path / "again.json")
        assert (tmp_path / "again.json").read_bytes() == (tmp_path / "p.json").read_bytes()


def test_it_is_immutable_and_leaves_its_argument_alone(problem):
    x = points(problem, 10)
    problem(x), problem.gradient(x)
    assert (x == points(problem, 10)).all()
    with pytest.raises(AttributeError):
        problem.mean = 1
    for array in (problem.bounds, problem.indices.first, problem.indices.total):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_coordinate_that_is_not_finite_is_named(problem, bad):
    x = points(problem, 500)
    x[321, 0] = bad
    for call in (problem, problem.gradient):
        with pytest.raises(rfc.RfcError, match=f"{problem.names[0]} is {bad} in point 322"):
            call(x)
        with pytest.raises(rfc.RfcError, match=f"{problem.names[0]} is {bad}:"):
            call(x[321])
        with pytest.raises(rfc.RfcError, match=f"{problem.names[0]} is {bad} in point 2"):
            call(x[320:323])


def test_the_bounds_are_inside_and_the_next_number_is_not():
    problem = wide()
    assert np.isfinite(problem(problem.bounds.T)).all()
    for corner, beyond in zip(problem.bounds.T, (-np.inf, np.inf), strict=True):
        outside = np.r_[corner[:-1], np.nextafter(corner[-1], beyond)]  # in the inert variable
        for x in (outside, outside[None]):
            with pytest.raises(rfc.RfcError, match=r"x11 is .* bounds \[-5\.0, 7\.3\]"):
                problem(x)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (0.5, r"shape \(\)"),
        (np.zeros(2), r"give \(3,\)"),
        (np.zeros((3, 8)), "transpose"),
        (np.zeros((2, 2, 3)), "shape"),
        ([[0, 0, 0], [0, 0]], "differ in length"),
        ({"x1": [0, 1], "x2": 0, "x3": 0}, "differ in length"),
        (["0.1", "0.2", "0.3"], "real numbers"),
        ([0.1, None, 0.3], "real numbers"),
        (np.zeros(3, complex), "real numbers"),
    ],
)
def test_points_of_the_wrong_shape_or_type(x, message):
    with pytest.raises(rfc.RfcError, match=message):
        rfc.design({"x3": 1})(x)


def test_a_data_frame_is_read_by_its_column_names():
    problem = multiplied()
    frame = pd.DataFrame(points(problem, 5), columns=problem.names)
    assert (problem(frame[["c", "a", "b"]]) == problem(points(problem, 5))).all()
    shuffled = frame[["c", "a", "b"]].rename(columns=str.upper)
    for row in (shuffled.iloc[2], dict(shuffled.iloc[2]), pd.Series(frame.to_numpy()[2])):
        assert problem(row) == problem(shuffled)[2] == problem(frame.to_numpy())[2]
    with pytest.raises(rfc.RfcError, match="have no b"):
        problem(frame.rename(columns={"b": "bb"}))


def test_interactions_and_groups_are_the_true_ones():
    problem = rfc.design({"x1,x4": 0.3, "x4,x6": 0.3, "x2": 0.2, "x3,x7": 0.2})
    assert problem.groups == (("x1", "x4", "x6"), ("x2",), ("x3", "x7"), ("x5",))
    x, moves = points(problem, 1)[0] / 2, 0.3 * np.eye(7)
    second = [
        [problem(x + a / 2 + b) - problem(x + a / 2) - problem(x + b) + problem(x) for a in moves]
        for b in moves
    ]
    assert (problem.interactions == (np.abs(second) > 1e-12)).all()


@pytest.mark.parametrize("make", [wide, landscaped])
def test_a_value_is_the_exactly_rounded_sum_of_its_terms(make):
    problem = make()
    x = points(problem, 200)
    u, made = problem.definition.variables.coordinates(x), problem.definition
    parts = [[Fraction(w) * Fraction(v) for v in c.values(u[:, c.axes])] for w, c in made.terms]
    exact = [float(sum(own) + Fraction(made.constant)) for own in zip(*parts, strict=True)]
    assert problem(x).tolist() == exact


def test_threads_give_identical_bits_in_constant_memory(monkeypatch):
    problem = wide()
    x = points(problem, 200_001)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
    alone = problem(x)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    with ThreadPoolExecutor(2) as pool:
        assert all((values == alone).all() for values in pool.map(problem, [x, x]))
    tracemalloc.start()
    problem(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < alone.nbytes + 2**19
    x[-1, 0] = 99
    with pytest.raises(rfc.RfcError, match="in point 200001"):
        problem(x)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(
    "start", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_evaluation_in_other_processes(start):
    problem = wide()
    x = points(problem, 100_000)
    expected = problem(x)
    with multiprocessing.get_context(start).Pool(1) as pool:
        assert (pool.apply_async(problem, (x,)).get(120) == expected).all()


@pytest.mark.slow
def test_evaluation_where_no_compile_cache_can_be_written():
    program = """if True:
        from numba.core import caching
        caching.CacheImpl._locator_classes = []  # as when every folder is read-only
        import rfcdesign as rfc
        print(rfc.design({"x1": 1})([0.5]))
    """
    environment = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_CACHE")}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment)
    assert float(printed) == rfc.design({"x1": 1})([0.5])


def test_a_pickled_optimum_stays_read_only():
    copy = pickle.loads(pickle.dumps(rfc.design({"x1": 1}).with_optimum()))
    with pytest.raises(ValueError, match="read-only"):
        copy.optimum().x[0] = 0
