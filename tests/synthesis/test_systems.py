"""Correlated responses, constraints, fronts and noise."""

import pickle
import re
from functools import reduce
from itertools import combinations, pairwise

import numpy as np
import pytest
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import Problem as PymooProblem
from pymoo.indicators.hv import HV
from pymoo.optimize import minimize
from scipy import stats
from scipy.optimize import NonlinearConstraint, differential_evolution

import rfcdesign as rfc
from tests.twins import anova, on_grid, quadrature_rules

TARGETS = {
    "mass": {"x1": 0.5, "x2": 0.3, "x3": 0.2},
    "stress": {"x1": 0.3, "x2": 0.2, "x1,x3": 0.3, "x1,x2,x3": 0.2},
    "noise": {"x2": 0.4, "x3": 0.2, "x1,x3": 0.4},
}
PAIRS = {("mass", "stress"): -0.55, "noise,stress": 0.3}
MIXED = {"x1": stats.binom(5, 0.3), "x2": stats.norm(2, 3), "x3": (1, 4)}


def random_system(seed, **roles):
    rng = np.random.default_rng([seed, 15])
    names = [f"x{i + 1}" for i in range(rng.integers(2, 7))]
    links = [*pairwise(names)]
    responses = ["f", "g", "h", "k"][: roles.pop("count", None) or rng.integers(2, 5)]
    subsets = [*combinations(names, 1), *links]
    targets = {r: {u: rng.random() + 0.2 for u in subsets} for r in responses}
    if not roles:
        active = int(rng.integers(1, min(len(responses), len(names) + 1)))
        roles = {"constraints": responses[1:], "active": active}
        roles["feasible"] = float(rng.choice([0.02, 0.05, 0.2]))
    system = rfc.design_system(
        targets,
        correlation={("f", "g"): rng.uniform(-0.7, 0.1)},
        landscape=[{"smooth": 0.8, "rugged": 0.2}, "smooth", "rugged"][seed % 3],
        mean={"f": 100},
        variance={"g": 400},
        normalize=True,
        seed=seed,
        **roles,
    )
    return system, roles


def least_by_rivals(system, generations):
    """Dense sampling, and SciPy's constrained differential evolution."""
    values = system.sample(50_000, seed=3)[1]
    sampled = values[system.violation_of(values) == 0, 0].min(initial=np.inf)
    found = differential_evolution(
        lambda x: system(x.T)[..., 0],
        system.bounds,
        constraints=NonlinearConstraint(lambda x: np.array([system.violation(x.T)]), -1, 0),
        vectorized=True,
        updating="deferred",
        polish=False,
        maxiter=generations,
        tol=0,
        rng=0,
    )
    return min(sampled, np.inf if system.violation(found.x) else found.fun)


@pytest.mark.parametrize(
    "options",
    [
        pytest.param({}, marks=pytest.mark.slow),
        {"fields": rfc.FieldOptions(resolution=2)},
        {"landscape": "smooth", "variables": MIXED},
        {"landscape": {"mass": "funnel", "stress": "smooth"}, "variance": {"noise": 9}, "mean": 4},
    ],
)
def test_quadrature_confirms_the_correlations_and_indices(options):
    system = rfc.design_system(TARGETS, correlation=PAIRS, **options)
    lines, weights = zip(*quadrature_rules(system, 22), strict=True)
    columns, whole = [], np.einsum("i,j,k->ijk", *weights)
    for name in system.responses:
        values = on_grid(system[name], lines)
        mean, variance, shares = anova(values, weights)
        assert (mean, variance) == pytest.approx(
            (system[name].mean, system[name].variance), abs=1e-9
        )
        for axes, share in shares.items():
            asked = TARGETS[name].get(",".join(f"x{axis + 1}" for axis in axes), 0)
            assert share == pytest.approx(asked, abs=1e-9)
        columns.append((values - mean) / variance**0.5)
    found = np.array([[(a * b * whole).sum() for a in columns] for b in columns])
    np.testing.assert_allclose(found, system.correlation, atol=1e-9)
    assert (found[0, 1], found[1, 2]) == pytest.approx((-0.55, 0.3), abs=1e-9)


def test_the_smoother_responses_keep_their_landscape():
    landscape = {"noise": "smooth", "mass": "funnel"}
    system = rfc.design_system(TARGETS, correlation=PAIRS, landscape=landscape)
    kinds = {name: {c.kind for c in system[name].definition.components} for name in TARGETS}
    assert kinds["mass"] == {"polynomial"}
    assert "field" not in kinds["noise"]


TWO = {"a": {"x1": 0.6, "x2": 0.4}, "b": {"x1": 0.4, "x2": 0.6}}
CHAINS = dict.fromkeys("ab", rfc.Target.chain(4, main=0.97))


def assert_convex(problem):
    """No midpoint of 20,000 random chords, long and short, lies above its chord."""
    rng = np.random.default_rng(0)
    start, far = rng.random((2, 20_000, problem.dimension))
    end = start + (far - start) * rng.random((20_000, 1)) ** 2
    assert (problem((start + end) / 2) <= (problem(start) + problem(end)) / 2 + 1e-12).all()


@pytest.mark.parametrize(
    ("targets", "correlation", "seed"),
    [
        (TWO, {"a,b": -0.6}, 6),
        (TWO, {"a,b": -0.95}, 0),
        (TWO, {"a,b": 0.9}, 1),
        (CHAINS, {"a,b": -0.4}, 2),
        (dict.fromkeys("abc", TARGETS["mass"]), {"a,b": -0.5, "a,c": 0, "b,c": 0.3}, 3),
    ],
)
def test_correlated_funnels_are_convex(targets, correlation, seed):
    system = rfc.design_system(targets, correlation=correlation, landscape="funnel", seed=seed)
    lines, weights = zip(*quadrature_rules(system, 6), strict=True)
    whole, scores = reduce(np.multiply.outer, weights), {}
    for name, target in targets.items():
        assert_convex(system[name])
        scores[name] = on_grid(system[name], lines)
        for axes, share in anova(scores[name], weights)[2].items():
            asked = rfc.Target(target).indices[tuple(system.names[axis] for axis in axes)]
            assert share == pytest.approx(asked, abs=1e-9)
    for pair, asked in correlation.items():
        first, second = (scores[name] for name in pair.split(","))
        assert (first * second * whole).sum() == pytest.approx(asked, abs=1e-9)


def test_funnels_stay_convex_when_a_third_response_ties_them():
    system = rfc.design_system(
        dict.fromkeys("abc", TARGETS["mass"]),
        correlation={"a,c": 0.8, "b,c": -0.8},
        landscape={"a": "funnel", "b": "funnel"},
    )
    assert system.correlation[2, :2] == pytest.approx([0.8, -0.8])
    assert_convex(system["a"])
    assert_convex(system["b"])


def test_correlated_funnels_keep_their_condition():
    system = rfc.design_system(TWO, correlation={"a,b": -0.3}, landscape=rfc.Funnel(condition=10))
    for name in TWO:
        lowest, step = system[name].optimum().x, 1e-5 * np.eye(2)
        hessian = system[name].gradient(lowest + step) - system[name].gradient(lowest - step)
        assert np.linalg.cond(hessian) == pytest.approx(10, rel=1e-2)


@pytest.mark.slow
def test_funnels_that_cannot_be_correlated_are_refused_with_a_range_that_they_can():
    with pytest.raises(rfc.UnreachableTarget, match="convex funnels") as refusal:
        rfc.design_system(CHAINS, correlation={"a,b": -0.99}, landscape="funnel")
    for end in map(float, re.search(r"from (\S+) to (\S+):", str(refusal.value)).groups()):
        system = rfc.design_system(CHAINS, correlation={"a,b": end}, landscape="funnel")
        assert system.correlation[0, 1] == pytest.approx(end)
        assert_convex(system["b"])


@pytest.mark.parametrize("correlation", [1, -1, 0, 0.999])
def test_correlations_up_to_the_bound(correlation):
    targets = dict.fromkeys("ab", TARGETS["stress"])
    system = rfc.design_system(targets, correlation={"a,b": correlation})
    assert system.correlation[0, 1] == pytest.approx(correlation, abs=1e-9)
    assert np.corrcoef(system.sample(20_000)[1].T)[0, 1] == pytest.approx(correlation, abs=0.04)


def test_a_system_is_its_responses_and_survives_saving(tmp_path):
    landscape = {"smooth": 0.5, "rugged": 0.5}
    system = rfc.design_system(
        TARGETS,
        correlation=PAIRS,
        constraints=["stress", "noise"],
        variables=MIXED,
        landscape=landscape,
    )
    x, values = system.sample(300)
    assert (values == np.column_stack([system[name](x) for name in TARGETS])).all()
    assert (system(x[7]) == values[7]).all()
    step = np.array([0, 0, 1e-7])
    slopes = (system(x + step) - system(x - step)) / 2e-7
    np.testing.assert_allclose(system.jacobian(x)[:, :, 2], slopes, atol=1e-6)
    system.save(tmp_path / "s.json")
    for copy in (rfc.load(tmp_path / "s.json"), pickle.loads(pickle.dumps(system))):
        assert (copy(x) == values).all()
        assert len(copy.definition.components) == len(system.definition.components)
        copy.save(tmp_path / "again.json")
        assert (tmp_path / "again.json").read_bytes() == (tmp_path / "s.json").read_bytes()
    with pytest.raises(rfc.RfcError, match=r"x1 is 0\.5"):
        system([0.5, 0, 2])


@pytest.mark.parametrize(
    "seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(100, 200))]
)
def test_chosen_limits_have_a_certified_optimum_that_nothing_beats(seed):
    system, asked = random_system(seed)
    best = system.optimum()
    assert best.certified
    assert system.violation(best.x) == 0
    assert system(best.x)[0] == best.value == system["f"](best.x)
    assert len(best.active) == asked["active"]
    assert system.violation(system["f"].optimum().x) > 0
    assert best.lower_bound <= least_by_rivals(system, 80)
    share = np.mean(system.violation_of(system.sample(50_000, seed=1)[1]) == 0)
    assert 0.5 < share / asked["feasible"] < 2
    assert share == pytest.approx(system.feasible, rel=0.2)


@pytest.mark.parametrize("seed", range(3))
def test_given_limits_get_a_good_point_and_a_valid_bound(seed):
    limits = {"g": (None, -15), "h": (-0.5, 0.4)}
    system, _ = random_system(seed, count=3, constraints=limits)
    best, rival = system.optimum(), least_by_rivals(system, 150)
    assert system.violation(best.x) == 0
    assert -np.inf < best.lower_bound <= best.value <= rival + 1e-6


@pytest.mark.parametrize(
    ("target", "limits", "options"),
    [
        (rfc.Target.chain(4, seed=7), {"b": (None, -0.5), "c": (-0.2, 0.2)}, {"seed": 7}),
        (rfc.Target.chain(3, seed=1), {"b": (0.5, 0.52), "c": (None, 0)}, {"seed": 21}),
        (TARGETS["noise"], {"b": (None, -1), "c": (1, None)}, {"seed": 22, "variables": MIXED}),
    ],
)
def test_a_million_random_points_do_not_beat_the_optimum_under_given_limits(
    target, limits, options
):
    system = rfc.design_system(
        dict.fromkeys("abc", target), correlation={"a,b": -0.5}, constraints=limits, **options
    )
    best, values = system.optimum(), system.sample(10**6)[1]
    assert system.violation(best.x) == 0
    assert best.lower_bound <= best.value <= values[system.violation_of(values) == 0, 0].min()


def test_given_limits_on_convex_responses_are_certified():
    targets = dict.fromkeys("fg", TARGETS["mass"])
    system = rfc.design_system(targets, landscape="funnel", constraints={"g": (None, -1)})
    assert system.optimum().certified
    assert system.optimum().active == ("g",)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(100, 120))]
)
def test_nsga2_stays_within_the_front(seed):
    limits = {"h": (None, 0)} if seed % 4 == 1 else None
    system, _ = random_system(seed, count=3, objectives=["f", "g"], constraints=limits)
    front = system.front(points=32 if seed > 1 else 10)

    class Wrapped(PymooProblem):
        def _evaluate(self, x, out):
            values = system(x)
            out["F"], out["G"] = values[:, :2], system.violation_of(values)

    problem = Wrapped(n_var=system.dimension, n_obj=2, n_ieq_constr=1, xl=0, xu=1)
    found = minimize(problem, NSGA2(), ("n_gen", 150 if seed > 1 else 25), seed=0).F
    volume, (low, high) = HV(ref_point=front.reference), front.hypervolume
    print(f"bracket {1 - low / high:.4f}, NSGA-II {volume(found) / low:.4f}, {front}")
    assert low == pytest.approx(volume(front.values))
    assert max(low, volume(found)) <= high
    assert (system(front.x)[:, :2] == front.values).all()
    assert not system.violation(front.x).any()
    assert limits or front.certified.any()
    for point in front.values[front.certified]:
        assert not (found < point - [1e-6, 2e-5]).any(axis=1)[(found <= point).all(axis=1)].any()


def test_three_objectives_have_a_front():
    front = rfc.design_system(TARGETS, landscape="smooth").front(points=12)
    assert front.hypervolume[0] == pytest.approx(HV(ref_point=front.reference)(front.values))
    assert front.hypervolume[0] <= front.hypervolume[1]
    assert front.certified.sum() >= 3


@pytest.mark.parametrize(
    ("distribution", "law"),
    [
        ("normal", stats.norm(0, 2)),
        ("student", stats.t(3, 0, 2 / 3**0.5)),
        ("cauchy", stats.cauchy(0, 2)),
    ],
)
def test_noise_has_its_distribution_and_repeats_in_any_batches(distribution, law):
    problem = rfc.design(TARGETS["mass"], variance=50)
    x, exact = problem.sample(3000)
    noisy = problem.noisy(2, seed=4, distribution=distribution)
    values, again = noisy(x), pickle.loads(pickle.dumps(noisy.reseeded(4)))
    assert stats.kstest(values - exact, law.cdf).pvalue > 1e-3
    assert [again(x[0]), *again(x[1:])] == values.tolist()
    assert (noisy(x) != values).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"correlation": {"mass,stress": 0.7}}, r"mass and stress .* at most 0\.6322"),
        ({"correlation": {"mass,stress": 1.2}}, "from -1 to 1"),
        ({"correlation": {"mass,stres": 0.1}}, "did you mean 'stress'"),
        ({"correlation": np.eye(2)}, "each of the 3 responses"),
        ({"correlation": 1.54 * np.eye(3) - 0.54}, "negative eigenvalue"),
        ({"objectives": ["mass"], "constraints": ["mass"]}, "both an objective and a constraint"),
        ({"constraints": ["strain"]}, "unknown response"),
        ({"constraints": {"stress": (2, 1)}}, "leave nothing"),
        ({"constraints": {"stress": (None, -99)}}, "leave nothing"),
        ({"constraints": {"stress": 3}}, r"give \(low, high\)"),
        ({"constraints": {"stress": (0, 1)}, "feasible": 0.1}, "chosen here"),
        ({"constraints": ["stress"], "active": 2}, "active is 2"),
        ({"mean": {"mas": 1}}, "did you mean 'mass'"),
        ({"fields": rfc.FieldOptions(pure=False)}, "must be pure"),
        ({"targets": TARGETS["mass"]}, "each response's name with its target"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(rfc.RfcError, match=message):
        rfc.design_system(**{"targets": TARGETS} | arguments)


@pytest.mark.parametrize(
    ("count", "wanted", "landscape"),
    [(20, -0.6, "rugged"), (10, 0.8, "rugged"), (5, -0.6, "funnel")],
)
def test_binary_variables_reach_a_correlation_by_their_signs(count, wanted, landscape):
    target, variables = rfc.Target.power_law(count, 0), [stats.bernoulli(0.5)] * count
    system = rfc.design_system(
        {"a": target, "b": target},
        correlation={"a,b": wanted},
        variables=variables,
        landscape=landscape,
    )
    steps = system(np.eye(count)) - system(np.zeros(count))
    assert steps[:, 0] @ steps[:, 1] / 4 == pytest.approx(wanted)


def test_a_chosen_optimum_is_no_speck_of_the_feasible_set():
    targets = {
        "f": {"x1": 0.36, "x2": 0.22, "x3": 0.12, "x1,x3": 0.3},
        "g": {"x1": 0.2, "x2": 0.24, "x3": 0.26, "x1,x2": 0.3},
        "h": {"x1": 0.56, "x2": 0.05, "x3": 0.09, "x1,x3": 0.15, "x1,x2,x3": 0.15},
    }
    options = {"constraints": ["g", "h"], "correlation": {"f,g": -0.4}, "feasible": 0.05}
    system = rfc.design_system(targets, **options, landscape=rfc.Smooth(0.5), seed=9)
    moves = np.random.default_rng(0).uniform(-0.01, 0.01, (10_000, 3))
    assert (system.violation((system.optimum().x + moves).clip(0, 1)) == 0).mean() > 0.01


def test_violation_takes_one_value_per_response_and_ignores_those_without_limits():
    system = rfc.design_system(TARGETS, constraints={"stress": (None, 0)})
    assert system.violation_of([np.inf, 2, -np.inf]) == 2
    assert np.isnan(system.violation_of([0, np.nan, 0]))
    with pytest.raises(rfc.RfcError, match=r"give \(3,\) or"):
        system.violation_of([9.0])
