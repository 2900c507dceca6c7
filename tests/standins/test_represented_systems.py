import pickle

import numpy as np
import pandas as pd
import pytest
from pymoo.problems import get_problem
from scipy import stats

import rfcdesign as rfc

CAR = get_problem("carside")
CAR_LIMITS = {f"g{k}": (None, 0) for k in range(1, 11)}
X = stats.qmc.LatinHypercube(2, rng=0).random(60)
MASS, STRESS = 3 + X.sum(axis=1), 5 - X[:, 0] * X[:, 1]


def car(u):
    objectives, constraints = CAR.evaluate(CAR.xl + (CAR.xu - CAR.xl) * u)
    return np.column_stack([objectives[:, 0], constraints])


def saltelli(function, n, rows=2**12):
    """First-order and total indices (2, m, n), by SciPy."""
    found = stats.sobol_indices(
        func=lambda u: function(u.T).T, n=rows, dists=[stats.uniform()] * n, rng=0
    )
    return np.array([found.first_order, found.total_order])


def represent_car():
    u = stats.qmc.LatinHypercube(7, rng=0).random(350)
    columns = pd.DataFrame(car(u), columns=["mass", *CAR_LIMITS])
    return rfc.represent(u, columns, constraints=CAR_LIMITS, variables=7)


@pytest.fixture(scope="module")
def like():
    return represent_car()


def test_twenty_instances_keep_the_car_side_impact(like):
    u = stats.qmc.Sobol(7, rng=1).random(2**13)
    truth, indices = car(u), saltelli(car, 7)
    feasible = (truth[:, 1:] <= 0).all(axis=1).mean()
    assert (like.objectives, like.trust.level, like.warnings) == (("mass",), "high", ())
    for system in map(like.instance, range(20)):
        stated = [
            [getattr(system[name].indices, kind) for name in system.responses]
            for kind in ("first", "total")
        ]
        y = system(u)
        assert np.abs(stated - indices).max() < 0.05
        assert np.abs(np.corrcoef(y.T) - np.corrcoef(truth.T)).max() < 0.1
        np.testing.assert_allclose(system.correlation, np.corrcoef(y.T), atol=0.005)
        assert 1 / 2 < system.feasible / feasible < 2
        assert system.feasible == pytest.approx((system.violation(u) == 0).mean(), abs=0.015)
        assert (np.abs(y.mean(axis=0) - truth.mean(axis=0)) < 0.16 * truth.std(axis=0)).all()
        np.testing.assert_allclose(y.std(axis=0), truth.std(axis=0), rtol=0.11)
        np.testing.assert_allclose(stats.skew(y), stats.skew(truth), atol=0.3)


def test_the_optimum_moves_and_lies_on_the_cars_own_limits(like):
    from scipy.optimize import minimize

    inside = {"type": "ineq", "fun": lambda u: -car(u[None])[0, 1:]}
    true = minimize(
        lambda u: car(u[None])[0, 0],
        np.full(7, 0.9),
        bounds=[(0, 1)] * 7,
        constraints=inside,
        tol=1e-12,
    )
    optima, limits = [like.instance(k).optimum(10**6) for k in range(2)], car(true.x[None])[0, 1:]
    for own in optima:
        # The limit of g10 holds an input with a weight of 1e-5 in the mass: it is barely active.
        assert {*own.active} | {"g10"} == {*np.array([*CAR_LIMITS])[limits > -1e-7]}
        np.testing.assert_allclose(own.values[1:], limits, atol=1e-5)
    assert np.abs(optima[0].x - optima[1].x).max() > 0.3


@pytest.mark.slow
def test_an_instance_passes_verify(like):
    assert rfc.verify(like.instance(1)).verdict == "pass"


def test_kinds_of_input_stay_and_the_system_survives_saving(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "t": rng.uniform(1, 2, 120),
            "ribs": rng.integers(1, 5, 120),
            "alloy": rng.choice(["a", "b", "c"], 120),
        }
    )
    density = table["alloy"].map({"a": 1.0, "b": 3.0, "c": 2.0})
    outputs = {
        "mass": density * table["t"] + table["ribs"],
        "stress": np.exp(9 - 3 * table["t"] - table["ribs"]) / density,
    }
    like = rfc.represent(table, outputs, constraints={"stress": (None, 3)})
    system = like.instance(1)
    x, y = system.sample(20_000)
    assert system.integrality.tolist() == [False, True, True]
    assert y.min() > 0
    assert y.mean(axis=0) == pytest.approx([system[name].mean for name in outputs], rel=0.05)
    assert system.feasible == pytest.approx((outputs["stress"] <= 3).mean(), abs=0.12)
    system.save(tmp_path / "system.json")
    for copy in rfc.load(tmp_path / "system.json"), pickle.loads(pickle.dumps(like)).instance(1):
        assert np.array_equal(copy(x), y)


def test_a_bad_output_costs_the_others_nothing():
    noise = np.random.default_rng(0).normal(size=60)
    outputs = {
        "mass": MASS,
        "flat": np.full(60, 7.0),
        "noise": noise,
        "twin": -noise,
        "lost": np.full(60, np.nan),
        "stress": STRESS,
    }
    limits = {"stress": (None, 4.5), "flat": (None, 8)}
    like = rfc.represent(X, outputs, objectives="mass", constraints=limits, variables=2)
    system, said = like.instance(), " ".join(like.warnings)
    assert system.responses == ("mass", "noise", "twin", "stress")
    assert "flat: The instances lack this output, because it is 7 in every run" in said
    assert "lost: The instances lack" in said
    assert "noise, twin: The data are too few" in said
    assert like.trust.level == "high"  # none of them is an objective, or breaks a limit
    assert system["mass"].indices.first == pytest.approx([0.5, 0.5], abs=0.03)
    assert system["noise"].variance == pytest.approx(noise.var(), rel=0.4)
    broken = rfc.represent(X, outputs, objectives="mass", constraints={"flat": (None, 6)})
    assert "no design is feasible" in broken.left_out["flat"]
    assert broken.trust.level == "low"


@pytest.mark.parametrize(("limit", "reachable"), [(4.05, True), (3, False)])
def test_without_a_feasible_run_the_limits_are_kept(limit, reachable):
    like = rfc.represent(
        X, {"mass": MASS, "stress": STRESS}, constraints={"stress": (None, limit)}, variables=2
    )
    assert "No run is feasible, and none meets the limit of stress" in like.warnings[0]
    assert (like.instance().feasible > 0) == reachable
    assert like.trust.level == "unknown"


def test_a_limit_at_zero_can_be_met_by_an_output_that_was_always_positive():
    excess = STRESS - 4.05 + 0.002 * np.abs(X[:, 0] - X[:, 1])
    assert excess.min() > 0
    like = rfc.represent(X, {"mass": MASS, "g": excess}, constraints={"g": (None, 0)}, variables=2)
    corners = np.array([[0.0, 0.0], [0, 1], [1, 0], [1, 1]])
    assert like.instance()(corners)[:, 1].min() == pytest.approx(-0.05, abs=0.005)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"constraints": ["stress"]}, "give each one's limits"),
        ({"constraints": {"stres": (None, 1)}}, "did you mean 'stress'"),
        ({"constraints": {"stress": (2, 1)}}, "leave nothing"),
        ({"objectives": "stress", "constraints": {"stress": (0, 1)}}, "both an objective"),
    ],
)
def test_bad_roles(options, message):
    with pytest.raises(rfc.RfcError, match=message):
        rfc.represent(X, {"mass": MASS, "stress": STRESS}, **options)


def test_a_two_valued_output_is_refused_unless_it_keeps_its_values():
    passed = 1.0 * (X.sum(axis=1) > 1)
    with pytest.raises(rfc.RfcError, match="only the values 0 and 1"):
        rfc.represent(X, passed)
    like = rfc.represent(X, {"mass": MASS, "ok": passed}, constraints={"ok": (0.5, None)})
    assert (like.responses, like.trust.level) == (("mass",), "low")
    switch = np.arange(60) % 2
    problem = rfc.represent(np.c_[X, switch], switch - 1.0).instance(1)
    assert set(problem.sample(100)[1].round(9)) == {-1, 0}
    assert problem.mean == pytest.approx(-0.5)


def test_warnings_come_once_for_each_kind():
    rng = np.random.default_rng(0)
    like = rfc.represent(X, {"mass": MASS} | {f"g{k}": rng.normal(size=60) for k in range(4)})
    (warning,) = like.warnings
    assert warning.startswith("g0, g1, g2, g3: The data are too few")


def test_trust_is_low_where_many_runs_failed():
    outputs = {"mass": MASS, "stress": np.where(X[:, 0] < 0.7, STRESS, np.nan)}
    trust = rfc.represent(X, outputs, constraints={"stress": (None, 4.7)}, variables=2).trust
    assert (trust.level, "never fail" in trust.statement) == ("low", True)


def test_the_optimum_moves_along_an_integer_input_with_uneven_counts():
    rng = np.random.default_rng(1)  # the counts' mirror image has about their mean and skew
    x = pd.DataFrame({"n": rng.integers(1, 9, 100), "t": rng.random(100)})
    like = rfc.represent(x, x["n"] + (x["t"] - 0.4) ** 2)
    assert {like.instance(k).optimum().x[0] for k in range(8)} == {1, 8}
