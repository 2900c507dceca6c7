from dataclasses import replace

import numpy as np
import pytest

import rfcdesign as rfc
from rfcdesign.sensitivity.sampling import estimators
from rfcdesign.sensitivity.verdict import overall
from tests.twins import ISHIGAMI, names

SLOW = pytest.mark.slow
ALL_31 = rfc.Target.by_order(5, [0.2] * 5)
RING = {"x1,x2": 0.2, "x3,x4": 0.2, "x1,x3": 0.2, "x2,x4": 0.2, "x1": 0.2}
ORDER_20 = dict.fromkeys(names(20), 0.035) | {tuple(names(20)): 0.3}


def moved(target, changes):
    shares = {frozenset(subset): share for subset, share in target.items()}
    for subset, change in changes.items():
        key = frozenset(subset.split(","))
        shares[key] = shares.get(key, 0) + change
    return rfc.Target(shares, names=target.names)


def failures(report):
    return {check.label for check in report.checks if check.verdict == "fail"}


def test_the_report_keeps_target_realised_and_estimate_apart():
    problem = rfc.design(ISHIGAMI, mean=5, variance=2)
    report = rfc.verify(problem, target=moved(problem.target, {"x1": 0.05, "x2": -0.05}))
    first = report.checks[0]
    assert report.verdict == first.verdict == "fail"
    assert (first.target, first.realised) == pytest.approx((0.3639, 0.3139), abs=1e-4)
    assert first.low < first.realised < first.high < first.target - 0.01
    assert [c.label for c in report.checks[:4]] == ["x1", "x2", "x1,x3", "all other subsets"]
    assert (report.mean, report.variance) == pytest.approx((5, 2), abs=0.02)
    assert (abs(report.salib.total - problem.indices.total) < 2 * report.salib.total_width).all()


@pytest.mark.parametrize("n", [4, 14])  # all mixes at once, and one contrast per subset
@pytest.mark.parametrize(
    "changes",
    [
        pytest.param({"x1,x2": -0.05, "x1": 0.05}, marks=SLOW),
        {"x1,x2": -0.05, "x2,x3,x4": 0.05},
        pytest.param({"x1,x2": -0.05, "x3,x4": -0.05, "x1,x3": 0.05, "x2,x4": 0.05}, marks=SLOW),
        {"x1,x2": -0.025, "x3,x4": -0.025, "x1,x4": 0.025, "x2,x3": 0.025},
    ],
)
def test_a_moved_share_fails(n, changes):
    problem = rfc.design(RING, variables=n)
    wrong = moved(problem.target, changes)
    if len(changes) == 4:
        np.testing.assert_allclose(wrong.indices.total, problem.indices.total)
        np.testing.assert_allclose(wrong.indices.first, problem.indices.first)
    report = rfc.verify(problem, target=wrong, budget=380_000)
    assert report.verdict == "fail"
    assert failures(report) & changes.keys()


def test_variance_outside_the_target_fails():
    problem = rfc.design(dict.fromkeys(names(10), 0.097) | {"x1,x2": 0.03})
    report = rfc.verify(problem, target=dict.fromkeys(names(10), 0.1), budget=700_000)
    # The totals of x1 and x2 are 0.127, just past their tolerance of 0.025, so they may fail too.
    assert failures(report) - {"total x1", "total x2"} == {"all other subsets"}


def test_it_believes_the_values_and_not_the_problem():
    definition = rfc.design(ISHIGAMI).definition
    first, *others = definition.weights
    liar = rfc.Problem(replace(definition, weights=(1.1 * first, *others)))
    assert rfc.verify(liar, budget=300_000).verdict == "fail"


def test_a_lost_term_fails_where_no_peak_could_hold_its_variance():
    definition = rfc.design({"x1": 0.5, "x2": 0.5}).definition
    lost = replace(definition, components=definition.components[:1], weights=definition.weights[:1])
    report = rfc.verify(rfc.Problem(lost), budget=200_000)
    assert report.verdict == "fail"
    assert "wrong about its variance" in report.notes[0]


def test_a_small_budget_is_inconclusive_and_is_kept():
    report = rfc.verify(rfc.design(ALL_31), budget=50_000)
    assert report.verdict == "inconclusive"
    assert 25_000 < report.evaluations <= 50_000
    assert report.salib is None
    assert "SALib gave no second opinion" in report.unchecked[-2]


def test_salib_catches_a_fault_in_our_own_estimator(monkeypatch):
    problem = rfc.design({"x1": 0.7, "x2": 0.3})
    honest = estimators.walsh

    def swapped(function, a, b):
        return honest(lambda x: function(x[:, ::-1].copy()), a, b)

    monkeypatch.setattr(estimators, "walsh", swapped)
    report = rfc.verify(problem, target={"x1": 0.3, "x2": 0.7}, budget=300_000)
    assert overall(check.verdict for check in report.checks) == "pass"
    assert report.verdict == "fail"
    assert "SALib estimates the first-order index of x1 as 0.70" in report.notes[0]


def test_one_variable():
    assert rfc.verify(rfc.design({"x1": 1}), budget=200_000).verdict == "pass"


@pytest.mark.slow
def test_an_interaction_of_order_20():
    problem = rfc.design(ORDER_20)
    report = rfc.verify(problem)
    assert report.verdict == "pass"
    (top,) = (check for check in report.checks if len(check.subset) == 20)
    assert 0.29 <= top.low < 0.3 < top.high <= 0.31
    wrong = moved(problem.target, {",".join(names(20)): -0.05, ",".join(names(19)): 0.05})
    assert rfc.verify(problem, target=wrong).verdict == "fail"


@pytest.mark.parametrize(
    "lower",
    [[*names(9), *names(20)[10:]], *(pytest.param(u, marks=SLOW) for u in (["x1"], names(19)))],
)
def test_a_share_moved_inside_a_high_order_subset_fails_among_many_variables(lower):
    target = rfc.Target({tuple(names(20)): 0.3, "x21": 0.7}, names=names(60))
    problem = rfc.design(moved(target, {",".join(names(20)): -0.05, ",".join(lower): 0.05}))
    assert rfc.verify(problem, target=target).verdict == "fail"


@pytest.mark.parametrize("order", [5, *(pytest.param(q, marks=SLOW) for q in (4, 6, 8, 12))])
def test_a_large_share_of_middling_order_passes(order):
    problem = rfc.design({"x1": 0.3, "x2": 0.3, tuple(names(order)): 0.4})
    assert rfc.verify(problem).verdict == "pass"


def test_among_many_variables_a_doubled_total_fails():
    problem = rfc.design(rfc.Target.chain(150))
    shares = dict(problem.target) | {("x70",): problem.target["x70"] + problem.indices.total[69]}
    report = rfc.verify(problem, target=rfc.Target(shares, normalize=True), budget=1_000_000)
    assert failures(report) == {"total x70"}


def test_subsets_beyond_the_budget_are_declared():
    report = rfc.verify(rfc.design(rfc.Target.by_order(20, [0.5, 0.5])), budget=100_000)
    assert any("did not fit the budget" in sentence for sentence in report.unchecked)
    assert np.isnan(report.indices["x19,x20"])


def test_subsets_beyond_the_budget_never_pass():
    problem = rfc.design(rfc.Target.by_order(12, [0.75, 0.25]))
    *sampled, left_out = (report := rfc.verify(problem, tolerance=0.1, budget=100_000)).checks
    assert {check.verdict for check in sampled} == {"pass"}
    assert left_out.label.endswith("subsets not sampled")
    assert report.verdict == "inconclusive"


def one_member_short(order, moved_share):
    """A claim, and shares that move some of its top subset to each that lacks a middle member."""
    top = names(order)
    claim = {top[0]: 0.15, top[-1]: 0.15, tuple(top): 0.7}
    faces = {tuple(name for name in top if name != out): moved_share for out in top[1:-1]}
    return claim, claim | faces | {tuple(top): 0.7 - sum(faces.values())}


def signs(shares):
    """Products of signs are orthonormal, so these shares hold exactly."""
    target = rfc.Target(shares).indices

    def function(x):
        sign = np.sign(x - 0.5)
        return sum(s**0.5 * sign[:, axes].prod(axis=1) for axes, s in target.shares.items())

    return function, len(target.names)


@SLOW
@pytest.mark.parametrize("order", [8, 12, 16])
def test_a_wrong_high_order_share_does_not_pass(order):
    claim, true = one_member_short(order, 0.02)
    report = rfc.verify(rfc.design(true), target=claim)
    (top,) = (check for check in report.checks if len(check.subset) == order)
    assert report.verdict == "fail"
    assert top.low < true[tuple(names(order))] < top.high


@SLOW
@pytest.mark.parametrize("claimed", ["true", "wrong"])
@pytest.mark.parametrize("n", [8, 9])  # the subset holds every variable, or not
def test_high_order_bounds_hold_the_exact_shares(claimed, n):
    wrong, true = one_member_short(8, 0.05)
    function, _ = signs(true)
    claim, tolerance = {"true": (true, 0.1), "wrong": (wrong, 0.02)}[claimed]
    report = rfc.analyze(function, n, target=claim, tolerance=tolerance)
    assert report.verdict == {"true": "pass", "wrong": "fail"}[claimed]
    exact = rfc.Target(true).indices
    for check in (check for check in report.checks if len(check.subset) > 5):
        assert check.low <= exact[check.subset] <= check.high


@SLOW
def test_an_unlisted_subset_does_not_hide_among_many():
    """0.022 is within the tolerance of a sum of over 100 shares, and of each total index."""
    listed = rfc.Target.by_order(15, [0.5, 0.5])
    shares = {subset: 0.978 * share for subset, share in listed.items()}
    problem = rfc.design(shares | {"x1,x2,x3": 0.022}, fields=rfc.FieldOptions(resolution=2))
    found = failures(rfc.verify(problem, target=listed))
    assert found
    assert found <= {f"other subsets with {name}" for name in names(3)}


def test_peaks_that_the_sample_misses_do_not_fail_a_right_problem():
    rare = {"distribution": "discrete", "values": [0, 1], "probabilities": [1 - 1e-8, 1e-8]}
    problem = rfc.design({"x1": 0.5, "x2": 0.5}, variables={"x1": (0, 1), "x2": rare})
    for target in (None, {"x1": 1}):
        report = rfc.verify(problem, target=target, budget=200_000)
        assert report.verdict == "inconclusive"
        assert "of the variance that the problem states" in report.notes[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"problem": lambda x: x}, "use analyze"),
        ({"target": {"x9": 1}}, "unknown variable 'x9'"),
        ({"tolerance": 0}, "tolerance is 0"),
        ({"budget": 10}, "budget is 10"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(rfc.RfcError, match=message):
        rfc.verify(**{"problem": rfc.design(ISHIGAMI)} | arguments)


@pytest.mark.slow
@pytest.mark.parametrize("target", [ISHIGAMI, {"x1,x2": 1}, ALL_31, rfc.Target.chain(12)])
def test_right_problems_pass_and_never_fail(target):
    verdicts = [rfc.verify(rfc.design(target, seed=s), seed=s).verdict for s in range(100)]
    print(verdicts.count("pass"), "of 100 pass")
    assert verdicts.count("pass") >= 95
    assert "fail" not in verdicts


@pytest.mark.slow
def test_a_thousand_variables():
    problem = rfc.design(rfc.Target.sparse(1000, 2000))
    assert rfc.verify(problem).verdict == "pass"
    shares = dict(problem.target) | {("x70",): problem.target["x70"] + problem.indices.total[69]}
    assert failures(rfc.verify(problem, target=rfc.Target(shares, normalize=True))) == {"total x70"}
