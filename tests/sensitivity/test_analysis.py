import itertools
import math
import re
from types import SimpleNamespace

import numpy as np
import pytest

import rfcdesign as rfc
from rfcdesign.sensitivity import analysis

PI = [(-np.pi, np.pi)] * 3
G = np.array([78, 12, 0.5, 2, 97, 33])


def ishigami(x):
    return np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2


def chain(x):
    return x.sum(axis=1) + 8 * (x[:, 0] - 0.5) * (x[:, -1] - 0.5)


class Counted:
    def __init__(self, function):
        self.function, self.points = function, 0

    def __call__(self, x):
        self.points += len(np.atleast_2d(x))
        return self.function(x)


def test_ishigami_as_published_and_early():
    report = rfc.analyze(ishigami, PI)
    assert report.indices.first == pytest.approx([0.3138, 0.4424, 0], abs=0.005)
    assert report.indices["x1", "x3"] == pytest.approx(0.2436, abs=0.005)
    assert report.evaluations < report.settings["budget"] / 10
    assert report.verdict is None
    assert report.stages[-1].evaluations == report.evaluations


def test_sobol_g_against_its_closed_form():
    found = rfc.analyze(lambda x: np.prod((abs(4 * x - 2) + G) / (1 + G), axis=1), 6).indices
    parts = 1 / (3 * (1 + G) ** 2)
    whole = np.prod(1 + parts)
    assert found.first == pytest.approx(parts / (whole - 1), abs=0.005)
    assert found.total == pytest.approx(parts * whole / (1 + parts) / (whole - 1), abs=0.005)


def test_wing_weight_as_published():
    wing = pytest.importorskip("uqtestfuns").WingWeight()
    found = rfc.analyze(wing, [tuple(m.parameters) for m in wing.prob_input.marginals]).indices
    first = [0.1244, 0, 0.2202, 0.0005, 0.0001, 0.0018, 0.1411, 0.4117, 0.0850, 0.0033]
    total = [0.1278, 0, 0.2259, 0.0005, 0.0001, 0.0019, 0.1452, 0.4197, 0.0876, 0.0033]
    assert found.first == pytest.approx(first, abs=0.005)
    assert found.total == pytest.approx(total, abs=0.005)


def test_a_triple_without_pairs_is_found_among_twenty():
    problem = rfc.design({f"x{i}": 0.04 for i in range(1, 21)} | {"x3,x11,x17": 0.2})
    report = rfc.analyze(problem, budget=1_000_000)
    assert [u for u, s in report.indices.items() if len(u) > 1 and s > 0.005] == [
        ("x3", "x11", "x17")
    ]
    low, high = report.indices.interval("x3,x11,x17")
    assert 0.17 < low < 0.2 < high < 0.23
    assert math.isnan(report.indices["x1,x2"])
    assert report.realised is problem.indices


@pytest.mark.slow
def test_the_search_among_many_costs_less_than_all_pairs():
    n = 300
    report = rfc.analyze(chain, n, budget=2 * n * n)
    assert [u for u in report.indices if len(u) > 1] == [("x1", f"x{n}")]
    assert "before it was complete" not in " ".join(report.unchecked)


def test_variance_above_the_searched_order_is_unexplained():
    def high(x):
        return 12**0.5 * x[:, 8] + np.prod(np.sign(x[:, :8] - 0.5), axis=1)

    report = rfc.analyze(high, 9, budget=300_000)
    rest, (low, high) = report.indices.remainder, report.indices.remainder_interval
    assert abs(rest - 0.5) < high - low < 0.3
    assert "order above 6" in report.unchecked[0]


def test_a_target_gets_a_verdict_and_unasked_interactions():
    wrong = rfc.analyze(chain, 14, target={f"x{i}": 1 / 14 for i in range(1, 15)}, budget=400_000)
    assert wrong.verdict == "fail"
    assert wrong.indices["x1,x14"] == pytest.approx(16 / 58, abs=0.02)
    assert abs(wrong.indices.remainder) < np.ptp(wrong.indices.remainder_interval)
    right = {f"x{i}": 3 / 58 for i in range(1, 15)} | {"x1,x14": 16 / 58}
    assert rfc.analyze(chain, 14, target=right, tolerance=0.03, budget=200_000).verdict == "pass"


@pytest.mark.parametrize("n", [1, 3, 5, 12])
@pytest.mark.parametrize("options", [{}, {"interactions": False}, {"target": {"x1": 1}}])
def test_any_budget_from_the_stated_minimum_is_kept_and_used(n, options):
    with pytest.raises(rfc.RfcError, match="leave out method") as refusal:
        rfc.analyze(chain, n, budget=20, method="sampling", **options)
    least = int(re.search(r"at least ([\d,]+)", str(refusal.value))[1].replace(",", ""))
    for budget in (least, least + 77, 3 * least + 1, 12_345):
        function = Counted(chain)
        report = rfc.analyze(function, n, budget=budget, precision=0, method="sampling", **options)
        assert function.points == report.evaluations <= budget
        assert "target" in options or report.evaluations > 0.85 * budget
        assert np.isfinite(report.indices.total_interval).all()


@pytest.mark.parametrize("change", [lambda y: y + 1e9, lambda y: 1e-13 * y, lambda y: 1e150 * y])
@pytest.mark.parametrize("n", [3, 9])
def test_offset_and_scale_change_nothing(change, n):
    plain = rfc.analyze(chain, n, budget=20_000).indices
    changed = rfc.analyze(lambda x: change(chain(x)), n, budget=20_000).indices
    assert dict(changed.items()) == pytest.approx(dict(plain.items()), abs=1e-6)


def test_other_marginals():
    from scipy import stats

    variables = {"a": stats.norm(0, 2), "b": stats.expon(), "c": (0, 12**0.5)}
    found = rfc.analyze(lambda x: x.sum(axis=1), variables, budget=300_000).indices
    assert found.first == pytest.approx([4 / 6, 1 / 6, 1 / 6], abs=0.005)


def in_place(x):
    x *= 2
    return x[..., 0] + x[..., 1]


@pytest.mark.parametrize("n", [2, 3, 4])
@pytest.mark.parametrize(
    "function", [lambda x: x[0] + x[1], lambda x: math.fsum(x[:2]), lambda x: np.sum(x[:2] ** 2)]
)
def test_a_function_of_one_point_is_never_misread(function, n):
    counted = Counted(function)
    report = rfc.analyze(counted, n, budget=4000)
    assert report.indices.total == pytest.approx([0.5, 0.5, 0, 0][:n], abs=0.15)
    assert counted.points <= 4000
    with pytest.raises((rfc.RfcError, TypeError), match="vectorized=False"):
        rfc.analyze(function, n, vectorized=True)


@pytest.mark.parametrize("vectorized", [True, False])
def test_changing_the_argument_does_no_harm(vectorized):
    found = rfc.analyze(in_place, 4, budget=5000, vectorized=vectorized).indices
    clean = rfc.analyze(lambda x: x[..., 0] + x[..., 1], 4, budget=5000, vectorized=vectorized)
    assert found.total == pytest.approx(clean.indices.total)


def test_the_default_budget_depends_on_the_form_and_not_on_the_clock(monkeypatch, caplog):
    assert rfc.analyze(lambda x: x[0], 1, precision=0.1).settings["budget"] == 500_000
    quick = rfc.analyze(chain, 2, precision=0.1)
    caplog.clear()
    clock = SimpleNamespace(perf_counter=itertools.count(step=60).__next__)
    monkeypatch.setattr(analysis, "time", clock)
    slow = rfc.analyze(chain, 2, precision=0.1)
    assert slow.settings["budget"] == 20_000_000
    assert (str(slow), slow.evaluations) == (str(quick), quick.evaluations)
    assert caplog.text.count("give a smaller budget") == 1


NOISE = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: np.full(len(x), 3.0), "is 3.0 at all"),
        (lambda x: np.sin(x[:, 0]) ** 2 + np.cos(x[:, 0]) ** 2, "rounding"),
        (lambda x: np.where(x[:, 0] > 0.99, np.nan, x[:, 1]), r"nan at x1=0\.99"),
        (lambda x: math.inf if x[0] > 0.99 else x[1], r"inf at x1=0\.99"),
        (lambda x: np.ma.masked_greater(x[:, 0], 0.99), r"nan at x1=0\.99"),
        (lambda x: (x[:, 0], x[:, 1]), "column_stack"),
        (lambda x: np.full(len(x), "a"), "real numbers"),
        (lambda x: x[:, : 2 + (len(x) > 3)], "equally many outputs"),
        (lambda x: {f"y{len(x)}": x[:, 0]}, "names of the function's outputs change"),
        (lambda x: np.atleast_2d(x)[0] + np.atleast_2d(x)[1], r"f\(x\.T\)"),
        (lambda x: chain(x) + 0.1 * NOISE.normal(size=len(x)), "random"),
        (lambda x: chain(x) + (x[:, 0] > 0.9) * NOISE.normal(size=len(x)), "random"),
        (lambda x: x[:, 0] + np.mean(x), "mixes up the points"),
    ],
)
def test_a_faulty_function_is_named(function, message):
    with pytest.raises(rfc.RfcError, match=message):
        rfc.analyze(function, 4, budget=50_000)


@pytest.mark.parametrize("kind", [ValueError, KeyError, type("Own", (ValueError,), {})])
@pytest.mark.parametrize("first", [lambda x: x[:, 0], lambda x: math.sin(x[0])])
def test_the_users_exception_arrives_intact(kind, first):
    error = kind("mesh failed")

    def function(x):
        first(x)
        raise error

    with pytest.raises(kind) as caught:
        rfc.analyze(function, 4)
    assert caught.value is error


@pytest.mark.parametrize("form", [chain, lambda x: float(chain(x.reshape(1, 3))[0])])
def test_the_chaos_route_spends_exactly_its_budget(form):
    function = Counted(form)
    report = rfc.analyze(function, 3, method="chaos", budget=40)
    assert function.points == report.evaluations == 40
    assert report.indices.first == pytest.approx([3 / 25] * 3, abs=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"variables": None},
        {"method": "fast"},
        {"budget": 1000.5},
        {"precision": -1},
        {"vectorized": "no"},
        {"groups": ["x1"]},
        {"groups": {"g": ["x1", "z"]}},
        {"groups": {"g": []}},
        {"method": "chaos", "budget": 5},
        {"method": "chaos", "target": {"z": 1}},
    ],
)
def test_bad_arguments_cost_no_evaluation(options):
    function = Counted(chain)
    with pytest.raises(rfc.RfcError):
        rfc.analyze(function, **{"variables": 3} | options)
    assert function.points == 0


def test_assumed_interactions_are_not_held_against_a_function():
    problem = rfc.design({"x1,x3": 0.5, "x2,x4": 0.5})
    seeds = (rfc.Target.from_totals([0] * 4, [0.5] * 4, seed=seed) for seed in range(20))
    true = next(target for target in seeds if "x1,x3" not in target)
    false = rfc.Target.from_totals([0] * 4, [0.6, 0.4, 0.6, 0.4])
    for check in (rfc.analyze, rfc.verify):
        assert check(problem, target=true, tolerance=0.05, budget=380_000).verdict == "pass"
        assert check(problem, target=false, tolerance=0.05, budget=380_000).verdict == "fail"
    x = np.random.default_rng(0).random((60, 4)) - 0.5
    y = x[:, 0] * x[:, 2] + x[:, 1] * x[:, 3]
    assert rfc.analyze_runs(x, y, variables=[(-0.5, 0.5)] * 4, target=true).verdict == "pass"


@pytest.mark.parametrize("seed", range(3))
def test_a_true_claim_on_a_rare_event_does_not_fail(seed):
    subsets = ["x1", "x2", "x3", "x1,x2", "x1,x3", "x2,x3", "x1,x2,x3"]
    exact = {subset: 19 ** subset.count("x") / 7999 for subset in subsets}
    report = rfc.analyze(lambda x: (x < 0.05).all(axis=1), 3, target=exact, seed=seed, budget=1e5)
    assert report.verdict == "inconclusive"


MIXED = {
    "ribs": {"distribution": "integer", "low": 1, "high": 5},
    "metal": {"distribution": "categorical", "levels": [*"abc"], "probabilities": [0.6, 0.3, 0.1]},
    "gap": (-1, 1),
}


# All mixes at once, and one contrast per subset.
@pytest.mark.parametrize("inert", [0, pytest.param(11, marks=pytest.mark.slow)])
def test_integer_and_categorical_variables(inert):
    density = np.array([1.0, -2.0, 0.0])  # mean 0 and variance 1.8 under the probabilities

    def mass(x):
        assert set(x[:, 0]) <= {1, 2, 3, 4, 5}
        assert set(x[:, 1]) <= {0, 1, 2}
        return x[:, 0] + density[x[:, 1].astype(int)] * (1 + 3 * x[:, 2])

    variables = MIXED | {f"z{i}": (0, 1) for i in range(inert)}
    exact = {"ribs": 2 / 9.2, "metal": 1.8 / 9.2, "metal,gap": 5.4 / 9.2}
    budget = 20_000_000 if inert else 1_500_000
    found = rfc.analyze(mass, variables, precision=0.005, budget=budget).indices
    assert {subset: found[subset] for subset in exact} == pytest.approx(exact, abs=0.01)
    report = rfc.analyze(mass, variables, target=exact, budget=budget)
    assert report.verdict == "pass"
    assert report.salib.total[:3] == pytest.approx([2 / 9.2, 7.2 / 9.2, 5.4 / 9.2], abs=0.03)
    equal_probabilities = {"ribs": 0.243, "metal": 0.189, "gap": 0.0, "metal,gap": 0.568}
    assert rfc.analyze(mass, variables, target=equal_probabilities, budget=budget).verdict == "fail"


@pytest.mark.slow
def test_a_high_order_interaction_of_discrete_variables():
    levels = {"distribution": "discrete", "values": [-1, 2], "probabilities": [2 / 3, 1 / 3]}
    variables = {f"x{i}": {"distribution": "integer", "low": 0, "high": 1} for i in range(1, 7)}

    def function(x):
        return (2 * x[:, :6] - 1).prod(axis=1) * x[:, 6] + x[:, 6]

    claim = {"x7": 0.5, "x1,x2,x3,x4,x5,x6,x7": 0.5}
    report = rfc.analyze(function, variables | {"x7": levels}, target=claim, tolerance=0.03)
    assert report.verdict == "pass"
