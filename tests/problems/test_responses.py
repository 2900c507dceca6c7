"""Problems, systems and their noisy forms have one interface."""

import pickle

import numpy as np
import pytest

import rfcdesign as rfc

TARGET = {"x1": 0.4, "x2": 0.25, "x1,x2": 0.35}


def constrained():
    return rfc.design_system(
        dict.fromkeys("fgh", TARGET),
        constraints={"g": (None, 0), "h": (-1, 3)},
        variance={"h": 4},
    )


def test_a_problem_is_one_response_without_limits():
    problem = rfc.design(TARGET)
    x, y = problem.sample(5)
    assert problem.responses == problem.objectives == ("value",)
    assert (problem.limits, problem.feasible, problem.correlation.tolist()) == ({}, 1, [[1]])
    assert problem["value"] is problem.exact is problem
    assert (problem.response_values(x) == y[:, None]).all()
    assert problem.response_values(x[0]).tolist() == [y[0]]
    assert (problem.jacobian(x)[:, 0] == problem.gradient(x)).all()
    assert problem.violation(x).tolist() == [0] * 5
    assert (problem.optimum().feasible, problem.optimum().active) == (True, ())


@pytest.mark.parametrize("make", [constrained, lambda: rfc.design(TARGET)])
def test_noise_keeps_the_variables_and_the_roles(make):
    exact = make()
    noisy = pickle.loads(pickle.dumps(exact.noisy(0.1).reseeded(3)))
    for name in ("responses", "objectives", "limits", "names", "dimension"):
        assert getattr(noisy, name) == getattr(exact, name)
    assert noisy.response_values(np.full((4, 2), 0.5)).shape == (4, len(exact.responses))


@pytest.mark.parametrize("n", [3, 120])
def test_a_system_s_values_do_not_depend_on_their_batch(n):
    system = rfc.design_system(
        dict.fromkeys("abc", rfc.Target.chain(n, main=0.9)),
        correlation={"b,c": 0.5},
        variables=[(-2, 3)] * n,
        landscape={"a": {"funnel": 0.5, "rugged": 0.5}, "b": "smooth"},
    )
    x, values = system.sample(150)
    assert (np.array([system(point) for point in x]) == values).all()
    assert (system(x[0].tolist()) == values[0]).all()
    assert (system(x[:2]) == values[:2]).all()
    with pytest.raises(rfc.RfcError, match=r"x1 is 4\.0"):
        system(np.full(n, 4.0))
    with pytest.raises(rfc.RfcError, match="have shape"):
        system(np.zeros(n + 1))


def test_a_noisy_violation_is_that_of_the_noisy_values():
    system = constrained()
    x = system.sample(200)[0]
    _, g, h = system.noisy(0.5, seed=1)(x).T
    expected = g.clip(0) + ((h - 3).clip(0) + (-1 - h).clip(0)) / 2
    np.testing.assert_allclose(system.noisy(0.5, seed=1).violation(x), expected)
    assert (system.noisy({"f": 9}).violation(x) == system.violation(x)).all()


@pytest.mark.parametrize(
    ("make", "budget", "cause"),
    [
        (lambda: rfc.design(TARGET), 1000, "larger budget"),
        (lambda: rfc.design(TARGET, mean=1e9), None, "mean is so large"),
        (constrained, 1000, "limits that were given"),
    ],
)
def test_an_optimum_says_why_it_has_no_certificate(make, budget, cause, tmp_path):
    solved = make().with_optimum(budget)
    solved.save(tmp_path / "solved.json")
    assert cause in solved.optimum().obstacle
    assert cause in repr(solved.optimum())
    assert rfc.load(tmp_path / "solved.json").optimum().obstacle == solved.optimum().obstacle


def test_a_certified_optimum_has_no_obstacle():
    assert rfc.design(TARGET).optimum().obstacle is None
