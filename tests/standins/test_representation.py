import pickle
import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
import uqtestfuns
from scipy import stats
from uqtestfuns.test_functions.borehole import evaluate as borehole

import rfcdesign as rfc
from rfcdesign.sensitivity.runs.tables import read_runs
from tests.outside import DATA, needs_data

BOX = {"a": (1, 3), "b": (-2, 0), "c": (10, 20)}
LOW, HIGH = np.array(list(BOX.values()), float).T
_AQUIFERS = [(63_070, 115_600), (990, 1100), (63.1, 116), (700, 820), (1120, 1680), (9985, 12_045)]
BOREHOLE = {
    "uniform": [(0.05, 0.15), (100, 50_000), *_AQUIFERS],
    "normal": [stats.norm(0.1, 0.0161812), stats.lognorm(1.0056, scale=np.exp(7.71)), *_AQUIFERS],
}


def smooth(x):
    return x[:, 0] ** 2 * np.exp(x[:, 1]) + 0.1 * x[:, 2]


def rippled(x):
    return smooth(x) - 3 + 0.3 * np.sin(97 * x[:, 0] + 71 * x[:, 1] + 13 * x[:, 2])


def points(count, seed=0):
    return np.random.default_rng(seed).uniform(LOW, HIGH, (count, 3))


def represented(function, runs=100, **options):
    x = points(runs)
    return rfc.represent(x, function(x), variables=BOX, **options)


def sample(variables, count=2**14):
    return variables.from_unit(stats.qmc.Sobol(len(variables), rng=1).random(count))


def turns(problem):
    """How often it changes direction along `a`."""
    line = np.linspace([1, -1, 15], [3, -1, 15], 1000)
    return np.count_nonzero(np.diff(np.sign(np.diff(problem(line)))))


@pytest.fixture(scope="module")
def plain():
    return represented(smooth)


@pytest.fixture(scope="module")
def rough():
    return represented(rippled)


@needs_data
@pytest.mark.slow
def test_every_wing_weight_instance_has_the_published_indices():
    wing = uqtestfuns.WingWeight()
    x = wing.prob_input.get_sample(400, np.random.default_rng(0))
    like = rfc.represent(x, wing(x))
    published = pd.read_csv(DATA / "published_indices.csv").query("function == 'wing_weight'")
    for problem in map(like.instance, range(8)):
        assert problem.indices.first == pytest.approx(published["S"].to_numpy(), abs=0.01)
        assert problem.indices.total == pytest.approx(published["ST"].to_numpy(), abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("inputs", BOREHOLE.values(), ids=BOREHOLE)
def test_borehole_instances_keep_the_skew(inputs):
    like = rfc.represent(borehole, variables=inputs, budget=200)
    x = sample(like.runs.variables)
    skews = [stats.skew(like.instance(k)(x)) for k in range(5)]
    assert stats.skew(borehole(x)) > 2 * 0.3  # so instances without skew would clearly fail
    assert np.median(skews) == pytest.approx(stats.skew(borehole(x)), abs=0.3)


@needs_data
@pytest.mark.slow
def test_crashbox_indices():
    x, y = read_runs(DATA / "crashbox_runs.csv", "Thickness,Velocity", "Peak_Impact_Force_KN")
    found = rfc.represent(x, y).instance().indices
    assert found.first == pytest.approx([0.967, 0.016], abs=0.025)
    assert found.total == pytest.approx([0.984, 0.033], abs=0.025)


@pytest.mark.parametrize("kind", ["plain", pytest.param("rough", marks=pytest.mark.slow)])
def test_an_instance_is_an_ordinary_problem(kind, request, tmp_path):
    like = request.getfixturevalue(kind)
    problem, x = like.instance(3), sample(like.runs.variables)
    assert problem.names == like.names == tuple(BOX)
    assert np.array_equal(problem.bounds, np.c_[LOW, HIGH])
    assert problem.indices.exact
    spread = 2 * np.sqrt(like.unexplained.share) + 1e-4
    assert problem.indices.total == pytest.approx(like.indices.total, abs=spread)
    assert rfc.verify(problem).verdict == "pass"
    y, error = problem(x), 4 / np.sqrt(len(x))
    assert y.mean() == pytest.approx(problem.mean, abs=error * y.std())
    assert y.var() == pytest.approx(problem.variance, rel=2 * error)
    inner = x[:20].clip(LOW + 0.01, HIGH - 0.01)
    slopes = [(problem(inner + h) - problem(inner - h)) / 2e-6 for h in 1e-6 * np.eye(3)]
    np.testing.assert_allclose(problem.gradient(inner), np.transpose(slopes), atol=1e-5)
    best = problem.optimum()
    assert best.lower_bound <= best.value == problem(best.x) <= y.min()
    problem.save(tmp_path / "problem.json")
    assert np.array_equal(rfc.load(tmp_path / "problem.json")(x), y)


def test_moments_skew_and_range_are_the_functions(plain):
    x = sample(plain.runs.variables)
    y = smooth(x)
    assert (plain.mean, plain.variance) == pytest.approx((y.mean(), y.var()), rel=1e-3)
    for values in (plain.instance(k)(x) for k in range(8)):
        assert stats.skew(values) == pytest.approx(stats.skew(y), abs=0.3)
        assert [values.min(), values.max()] == pytest.approx(
            [y.min(), y.max()], abs=0.15 * np.ptp(y)
        )


def test_instances_differ_by_about_as_much_as_the_cross_validated_error():
    def kinked(x):
        return smooth(x) + np.abs(x[:, 0] + x[:, 1] - 1) - 5

    like, x = represented(kinked, 60, unexplained="smooth"), points(2000, 1)
    error = np.sqrt(1 - like.fit.q2) * like.runs.y.std()
    mirrors = [np.where(flip, LOW + HIGH - x, x) for flip in product([False, True], repeat=3)]
    problems = [like.instance(k) for k in range(10)]
    gaps = [min(np.std(p(m) - like.fit.predict(x)) for m in mirrors) for p in problems]
    assert error / 2 < np.median(gaps) < 2 * error
    assert len({tuple(x[np.argmin(p(x))] > (LOW + HIGH) / 2) for p in problems}) >= 4


def test_an_interior_optimum_is_mirrored():
    like = represented(lambda x: (((x - LOW) / (HIGH - LOW) - 0.3) ** 2).sum(axis=1), 30)
    places = np.array([(like.instance(k).optimum().x - LOW) / (HIGH - LOW) for k in range(8)])
    assert [set(column) for column in places.round(4).T] == [{0.3, 0.7}] * 3


def test_a_saved_instance_holds_none_of_the_runs(rough, tmp_path):
    rough.instance(1).save(tmp_path / "problem.json")
    numbers = np.array(re.findall(r"-?\d+\.\d+", (tmp_path / "problem.json").read_text()), float)
    runs = np.r_[rough.runs.x.ravel(), rough.runs.variables.to_unit(rough.runs.x).ravel()]
    assert np.abs(numbers[:, None] - np.r_[runs, rough.runs.y]).min() > 1e-12


def test_seeds_alone_decide_an_instance(rough):
    x = points(5)
    expected = rough.instance(2)(x)
    assert np.array_equal(represented(rippled).instance(2)(x), expected)
    assert np.array_equal(pickle.loads(pickle.dumps(rough)).instance(2)(x), expected)
    assert not np.allclose(represented(rippled, seed=1).instance(2)(x), expected)


def test_monotone_stays_monotone_and_ripples_stay_ripples(plain, rough):
    assert np.median([turns(plain.instance(k)) for k in range(5)]) == 0
    assert min(turns(rough.instance(k)) for k in range(5)) > 15
    assert "goes to rugged fields of 24 cells" in rough.unexplained.note


def test_the_user_chooses_what_carries_the_unexplained_variance(rough):
    scaled, noise = (represented(rippled, unexplained=choice) for choice in ("smooth", "noise"))
    assert max(turns(scaled.instance()), turns(noise.instance())) <= 6
    assert scaled.variance == rough.variance
    fresh = points(5000, 1)
    missed = np.mean((rough.fit.predict(fresh) - rippled(fresh)) ** 2)
    assert rough.variance - noise.variance == pytest.approx(missed, rel=0.3)
    assert turns(represented(rippled, resolution=100).instance()) > 2 * turns(rough.instance())


def test_fields_hold_their_share_in_every_instance(rough):
    unit = rough.runs.variables.to_unit(sample(rough.runs.variables))
    variance = rough.unexplained.fields[24] * rough.runs.y.var()
    for problem in map(rough.instance, range(3)):
        fields = [(w, term) for w, term in problem.definition.terms if term.kind == "field"]
        ripples = sum(w * term.values(unit[:, term.axes]) for w, term in fields)
        assert ripples.var() == pytest.approx(variance, rel=4 / np.sqrt(len(unit)))


def test_pure_noise_is_called_too_few_data():
    x, y = points(60), np.random.default_rng(1).normal(5, 2, 60)
    like = rfc.represent(x, y)
    assert np.isnan(like.indices.total).all()
    assert "too few" in like.warnings[0]
    assert like.trust.level == "low"
    assert like.instance().variance == pytest.approx(y.var(), rel=0.3)
    with pytest.raises(rfc.RfcError, match="explains nothing"):
        rfc.represent(x, y, unexplained="noise")


def test_a_good_fit_to_very_few_runs_is_flagged(plain):
    assert "too few" in represented(lambda x: np.abs(x[:, 0] - 2) - x[:, 2], 12).warnings[0]
    assert not represented(lambda x: x.sum(axis=1), 12).warnings  # an exact fit needs no more
    assert not plain.warnings


def test_allowed_dependent_inputs_are_flagged_wherever_the_result_goes(tmp_path):
    x = points(100)
    x[:, 2] = 10 + x[:, 0] ** 2
    like = rfc.represent(x, smooth(x), allow_dependent=True)
    assert not like.too_few
    assert "not independent" in like.warnings[0]
    assert like.warnings[0] in repr(like)
    like.instance().save(tmp_path / "problem.json")
    assert like.warnings[0] in rfc.load(tmp_path / "problem.json").definition.provenance["warnings"]


@pytest.mark.parametrize(
    ("drawn_from", "function"),
    [(stats.norm(), lambda x: x.sum(axis=1)), (stats.beta(1, 4), lambda x: -((1 - x[:, 0]) ** 2))],
    ids=["variance", "mean"],
)
def test_moments_far_from_the_runs_are_flagged_until_the_inputs_are_described(drawn_from, function):
    x = drawn_from.ppf(stats.qmc.LatinHypercube(2, rng=0).random(200))
    assert "mean and variance are not kept" in rfc.represent(x, function(x)).warnings[0]
    assert not rfc.represent(x, function(x), variables=[drawn_from] * 2).warnings


def test_a_function_gets_the_runs_that_sample_plans():
    calls = []

    def counted(x):
        calls.extend(x.tolist())
        return smooth(x)

    rfc.represent(counted, variables=BOX, budget=40, seed=4)
    assert calls == rfc.sample(BOX, 40, seed=4).to_numpy().tolist()


def test_failed_runs_are_left_out_and_counted():
    x = points(50)
    like = rfc.represent(x, np.r_[np.nan, np.inf, smooth(x)[2:]])
    assert (like.runs.left_out, like.fit.runs) == (2, 48)
    assert any("Left out 2 of 50" in note for note in like.notes)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((points(8), np.arange(8)), {}, "too few"),
        ((points(30), np.ones(30)), {}, "no variance"),
        ((points(30), 1e13 + points(30)[:, 0]), {}, "subtract a constant"),
        ((points(30), 1e-120 * points(30)[:, 0]), {}, "change its unit"),
        ((points(30),), {}, "y is missing"),
        ((points(30), np.arange(30)), {"budget": 30}, "for a function"),
        ((smooth,), {"budget": 30}, "needs variables"),
        ((smooth, BOX), {}, "variables="),
        ((smooth,), {"variables": BOX, "budget": 5}, "budget"),
        ((smooth,), {"variables": BOX, "unexplained": "field"}, "did you mean 'fields'"),
        ((smooth,), {"variables": BOX, "resolution": 1}, "resolution is 1"),
        ((smooth,), {"unexplained": "noise", "resolution": 5}, "leave resolution out"),
    ],
)
def test_bad_input(arguments, options, message):
    with pytest.raises(rfc.RfcError, match=message):
        rfc.represent(*arguments, **options)


@pytest.mark.parametrize("vectorized", [True, False])
def test_a_functions_failed_runs_are_left_out_and_counted(vectorized):
    calls = []

    def failing(x):
        calls.extend(np.atleast_2d(x))
        return np.where(x[..., 0] * 1e3 % 1 < 0.2, np.nan, x[..., 0] + 2 * x[..., 1])

    like = rfc.represent(failing, variables=2, budget=60, vectorized=vectorized)
    assert like.runs.left_out == sum(x[0] * 1e3 % 1 < 0.2 for x in calls) > 0
    assert like.runs.left_out + len(like.runs.y) == 60
    assert like.indices.first == pytest.approx([0.2, 0.8])
