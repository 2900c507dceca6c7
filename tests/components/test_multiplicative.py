"""The multiplicative shape, alone and mixed."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

import rfcdesign as rfc
from tests.rivals import check_claims
from tests.twins import assert_moments_confirmed, largest_error, points

TARGET = {"x1": 0.3, "x2": 0.25, "x3": 0.15, "x1,x2": 0.2, "x1,x2,x3": 0.1}
PLAIN_FORMS = {
    "line": lambda t, p: t,
    "power": lambda t, p: t**p,
    "exponential": lambda t, p: np.exp(p * t),
    "reciprocal": lambda t, p: 1 / (t + p),
    "hinge": lambda t, p: np.maximum(t - p, 0),
    "step": lambda t, p: t >= p,
}


def plain_values(problem, u):
    """From the saved form, as the manual describes it."""
    total = np.full(len(u), problem.definition.constant)
    for weight, component in problem.definition.terms:
        saved = component.saved()
        term = weight * saved["sign"]
        for axis, curve in zip(component.axes, saved["curves"], strict=True):
            t = 1 - u[:, axis] if curve["mirrored"] else u[:, axis]
            plain = PLAIN_FORMS[curve["form"]](t, curve["parameter"])
            term = term * (plain - curve["mean"]) / curve["deviation"]
        total += term
    return total


@pytest.mark.parametrize("profile", PLAIN_FORMS)
def test_every_profile_is_exact_saved_and_least_in_a_corner(profile, tmp_path):
    problem = rfc.design(TARGET, landscape=rfc.Multiplicative(profile), seed=1, mean=2)
    assert largest_error(problem) < 1e-12
    assert_moments_confirmed(problem, nodes=60 if profile == "power" else 30)
    corners = np.array(list(product([0.0, 1.0], repeat=3)))
    u = np.vstack([points(problem, 200), corners])
    assert problem(u) == pytest.approx(plain_values(problem, u), abs=1e-12)
    assert [problem(point) for point in u] == problem(u).tolist()
    optimum = problem.optimum()
    assert optimum.certified
    assert optimum.value == pytest.approx(problem(corners).min(), abs=1e-12)
    problem.save(tmp_path / "p.json")
    assert rfc.load(tmp_path / "p.json")(u).tolist() == problem(u).tolist()
    steps = 1e-6 * np.eye(3)
    differences = (problem(u[0] + steps) - problem(u[0] - steps)) / 2e-6
    assert problem.gradient(u[0]) == pytest.approx(differences, abs=1e-6)


@pytest.mark.parametrize("other", ["smooth", "funnel", "rugged"])
def test_quadrature_confirms_a_mixture(other):
    shape = rfc.Multiplicative({"x1": "hinge", "x2": "step", "*": "exponential"})
    problem = rfc.design(TARGET, landscape={shape: 0.6, other: 0.4})
    assert largest_error(problem) < 1e-9
    assert_moments_confirmed(problem, nodes=22)
    assert check_claims(problem, starts=2, samples=3000).certified


def test_discrete_variables():
    variables = {
        "x1": {"distribution": "integer", "low": 1, "high": 40},
        "x2": {"distribution": "categorical", "levels": ["a", "b", "c", "d"]},
        "x3": stats.binom(3, 0.3),
    }
    shape = rfc.Multiplicative(list(PLAIN_FORMS))
    for seed in range(4):
        problem = rfc.design(TARGET, variables=variables, landscape=shape, seed=seed)
        assert_moments_confirmed(problem)
        levels = [marginal.levels for marginal in problem.definition.variables.marginals]
        optimum = problem.optimum()
        assert optimum.certified
        assert optimum.value == pytest.approx(problem(list(product(*levels))).min(), abs=1e-12)


def test_the_inputs_themselves_give_a_multilinear_function(tmp_path):
    variables = [(2, 5), stats.loguniform(1, 1000), stats.binom(4, 0.3)]
    problem = rfc.design(TARGET, variables=variables, landscape=rfc.Multiplicative("input"))
    problem.save(tmp_path / "p.json")
    x, y = rfc.load(tmp_path / "p.json").sample(50)
    marginals = [stats.uniform(2, 3), *variables[1:]]
    a, b, c = (x - [m.mean() for m in marginals]).T / [[m.std()] for m in marginals]
    assert y == pytest.approx(np.sqrt([*TARGET.values()]) @ [a, b, c, a * b, a * b * c], abs=1e-10)
    with pytest.raises(rfc.RfcError, match="x1 is none of these"):
        rfc.design({"x1": 1}, variables=[stats.norm()], landscape=rfc.Multiplicative("input"))


@pytest.mark.parametrize("seed", range(3))
def test_by_default_it_is_monotone_and_skewed(seed):
    problem = rfc.design(rfc.Target.chain(6, main=0.7), landscape="multiplicative", seed=seed)
    assert stats.skew(problem.sample(20_000)[1]) > 0.5
    for axis, point in product(range(6), points(problem, 10)):
        line = np.tile(point, (50, 1))
        line[:, axis] = np.linspace(0, 1, 50)
        assert len(set(np.sign(np.diff(problem(line))))) == 1


def test_wide_problems_have_a_certified_optimum():
    groups = rfc.Target.groups(60, 12, overlap=2)
    assert rfc.design(groups, landscape="multiplicative").optimum().certified
    every_pair = rfc.Target.groups(40, 40)
    planted = rfc.design(every_pair, landscape="multiplicative", optimum="planted")
    assert planted.optimum().certified
    assert planted.optimum().value < planted(points(planted, 2000).round()).min()


def test_fields_of_a_composition_share_their_profiles():
    first, second, pair = (rfc.Field(u, landscape="multiplicative") for u in ("x1", "x2", "x1,x2"))
    with pytest.raises(rfc.RfcError, match="cancel"):
        rfc.compose(first * second - pair)
    assert_moments_confirmed(rfc.compose(first + first * pair), nodes=60)


def test_a_spec_names_the_profiles(tmp_path):
    spec = "indices = {x1 = 0.5, x2 = 0.5}\nlandscape.multiplicative.profiles = {x1 = 'Step'}"
    (tmp_path / "s.toml").write_text(spec)
    problem = rfc.design(**rfc.read_spec(tmp_path / "s.toml"))
    assert len({problem([u, 0.5]) for u in np.linspace(0, 1, 9)}) == 2


@pytest.mark.parametrize(
    ("profiles", "message"), [("cube", "profile"), ([], "empty"), ({"x9": "line"}, "x9")]
)
def test_mistakes_are_named(profiles, message):
    with pytest.raises(rfc.RfcError, match=message):
        rfc.design(TARGET, landscape=rfc.Multiplicative(profiles))
