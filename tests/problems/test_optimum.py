import math
import pickle
from dataclasses import replace
from itertools import combinations, pairwise, product

import numpy as np
import pytest
from scipy import stats

import rfcdesign as rfc
from rfcdesign.components.polynomials.polynomial import Polynomial
from rfcdesign.variables.variables import as_variables
from tests.building import summed
from tests.rivals import STYLES, check_claims, least_found, random_design

SMALL = {"x1": 0.4, "x2": 0.25, "x1,x3": 0.35}
LATTICE = rfc.FieldOptions(lattice=True, resolution=3)
NORMAL = {"distribution": "normal", "mean": 0, "sd": 1}


def stand_in(subsets, n, seed):
    """Polynomials of degree up to 6 on the subsets, and two fields."""
    rng = np.random.default_rng(seed)
    components = []
    for axes in subsets:
        degrees = np.unique(rng.integers(1, 7, (3, len(axes))), axis=0)
        sizes = rng.normal(size=len(degrees)) / degrees.sum(axis=1)
        components.append(Polynomial(axes, tuple(map(tuple, degrees.tolist())), tuple(sizes)))
    fields = rfc.design({"x1": 0.5, "x1,x2": 0.5}, seed=seed).definition.terms
    components += [field for _, field in fields]
    return summed(n, components, rng.choice([-1.0, 1.0], len(components)))


def random_product(seed):
    rng = np.random.default_rng(seed)
    a, b, c, d = (
        rfc.Field(subset, resolution=3, exponent=float(rng.choice([0, 0.3, 1, 2])), pure=False)
        for subset in ("x1", "x1,x2", "x2", "x2,x3")
    )
    return rfc.compose(a * b - 0.5 * c * c + d * (1 + c), seed=seed)


@pytest.mark.parametrize("style", [*STYLES, "mixed", "hashed"])
def test_nothing_beats_a_certified_optimum(style):
    for seed in range(3):
        assert check_claims(random_design(style, seed), starts=2, samples=5000).certified


@pytest.mark.slow
@pytest.mark.parametrize("style", [*STYLES, "mixed", "hashed"])
def test_nothing_beats_any_bound_over_many_designs(style):
    for seed in range(3, 60):
        problem = random_design(style, seed)
        optimum = check_claims(problem)
        if (style, seed) == ("layered", 57):  # three layers on all pairs of four variables
            assert problem.optimum(budget=3 * 10**10).certified
        elif not optimum.certified:
            # No double has the CDF value of a cusp. The coordinates themselves do.
            cusps = any(0 < own.exponent < 0.5 for own in problem.definition.components)
            assert cusps
            unit = replace(problem.definition, variables=as_variables(problem.dimension))
            reached = rfc.Problem(unit).optimum()
            assert reached.certified
            assert (
                optimum.lower_bound - 1e-9 * problem.variance**0.5 <= reached.value <= optimum.value
            )


@pytest.mark.parametrize("seed", range(3))
def test_products_and_narrow_polynomials_are_certified(seed):
    assert check_claims(random_product(seed), starts=2).certified
    chain = [*combinations(range(10), 1), *pairwise(range(10)), (0, 1, 2)]
    assert check_claims(stand_in(chain, 10, seed), starts=1).certified


def test_a_power_of_a_field_is_certified_at_once():
    """The square is least all along the cells' edges, which no cutting would ever close in on."""
    field = rfc.Field("x1,x2")
    square = rfc.compose(field * field).with_optimum(10**7)
    assert square.optimum().certified
    assert square.optimum().value == pytest.approx(square.definition.constant, abs=1e-12)
    assert check_claims(rfc.compose(field * field * field).with_optimum(10**7), starts=2).certified


def test_a_polynomial_has_its_closed_form_minimum():
    # P_4 has the least value -3/7, at z^2 = 3/7.
    optimum = summed(1, [Polynomial((0,), ((4,),), (1.0,))], np.ones(1)).optimum()
    assert optimum.certified
    assert optimum.lower_bound <= -9 / 7
    assert optimum.value == pytest.approx(-9 / 7, abs=1e-9)
    assert (2 * optimum.x[0] - 1) ** 2 == pytest.approx(3 / 7, abs=1e-4)


def test_a_lattice_of_all_31_subsets_agrees_with_enumeration():
    fields = rfc.FieldOptions(lattice=True, shift=0.25)
    problem = rfc.design(rfc.Target.by_order(5, [0.2] * 5), fields=fields)
    states = [*((np.arange(5) + 0.25) / 5), 0.15, 1]
    least = problem(np.array([*product(states, repeat=5)])).min()
    assert problem.optimum().certified
    assert problem.optimum().value == pytest.approx(least, abs=1e-12)


@pytest.mark.parametrize("target", [rfc.Target.power_law(1000, 1), rfc.Target.chain(100)])
def test_large_narrow_problems_are_certified(target):
    problem = rfc.design(target)
    assert problem.optimum().certified
    assert problem(problem.optimum().x.copy()) == problem.optimum().value


@pytest.mark.slow
def test_a_graph_too_wide_for_one_table_gets_the_minimum_that_enumeration_finds():
    """All pairs of 25 switches make a quadratic form with 2^25 values."""
    n, half = 25, 12
    target = rfc.Target.by_order(n, [0.2, 0.8])
    problem = rfc.design(target, variables=[stats.bernoulli(0.5)] * n)
    unit, zero = np.eye(n), problem(np.zeros(n))
    steps = problem(unit) - zero
    both = problem(np.maximum(unit[:half, None], unit[half:]).reshape(-1, n)).reshape(half, -1)
    couplings = both - steps[:half, None] - steps[half:] - zero
    left, right = (np.array([*product((0, 1), repeat=count)]) for count in (half, n - half))
    rest = problem(right @ unit[half:]) - zero
    rows = zip(problem(left @ unit[:half]), left @ couplings, strict=True)
    least = min(value + (rest + right @ slopes).min() for value, slopes in rows)
    best = problem.optimum()
    assert best.certified
    assert best.value == pytest.approx(least, abs=1e-9)


def test_six_smooth_variables_that_all_interact_are_certified():
    names = [f"x{i}" for i in range(1, 7)]
    problem = rfc.design(dict.fromkeys(names, 0.15) | {tuple(names): 0.1}, landscape="smooth")
    assert check_claims(problem, starts=20, samples=50_000).certified


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3, 23))
def test_nothing_beats_a_bound_on_many_products_and_polynomials(seed):
    check_claims(random_product(seed))
    check_claims(stand_in([(0,), (1,), (0, 1), (1, 2), (0, 2), (0, 1, 2)], 3, seed))


def test_a_wide_problem_gets_a_good_point_and_a_valid_bound():
    wide = rfc.design(rfc.Target.by_order(5, [0.2] * 5))
    dense = stand_in([*combinations(range(10), 2)], 10, 0)
    for problem in (wide, dense):
        optimum, rival = problem.optimum(10**9), least_found(problem.with_optimum(1), starts=2)
        assert not optimum.certified
        assert -math.inf < optimum.lower_bound <= optimum.value <= rival + 1e-6


@pytest.mark.parametrize("budget", [1, 10**5, 10**6, 3 * 10**6, 10**7])
def test_a_spent_budget_leaves_true_claims(budget):
    problem = rfc.design(rfc.Target.chain(6, order=3), seed=1)
    truth, found = problem.optimum(), problem.optimum(budget)
    assert truth.certified
    assert not found.certified
    assert found.lower_bound <= truth.value <= found.value + 1e-9
    assert problem(found.x.copy()) == found.value


def test_the_search_finds_a_deep_cell_of_a_field_of_high_order():
    problem = rfc.design({"x1": 0.5, tuple(f"x{i + 1}" for i in range(40)): 0.5})
    optimum = problem.optimum(10**9)
    sampled = problem.sample(100_000)[1].min()
    assert optimum.lower_bound <= optimum.value < 3 * sampled


def test_a_base_function_is_searched_and_has_no_bound():
    def base(x):
        return np.log(x[:, 0]) + (x[:, 1] - 0.3) ** 2 * 10  # not finite on a bound

    problem = rfc.design({"x1": 0.5, "x2": 0.5}, base=base, base_share=0.3)
    optimum = problem.optimum(10**8)
    assert (optimum.lower_bound, optimum.certified) == (-math.inf, False)
    assert problem(optimum.x.copy()) == optimum.value
    assert optimum.value <= problem(np.random.default_rng(0).random((100_000, 2))).min()


def test_a_minimum_at_an_infinite_end_is_met_at_a_finite_point():
    rising = summed({"x1": NORMAL}, [Polynomial((0,), ((1,),), (1.0,))], np.ones(1))
    optimum = check_claims(rising)
    assert optimum.certified
    assert -40 < optimum.x[0] < -8
    assert optimum.lower_bound <= rising([-1e300])


def test_a_discrete_minimum_lies_inside_its_cell_and_inert_variables_at_their_median():
    variables = {"x1": (0, 1), "x2": (0, 1), "idle": (2, 6)}
    fields = rfc.FieldOptions(exponent=0)
    problem = rfc.design({"x1": 0.5, "x1,x2": 0.5}, variables=variables, fields=fields)
    optimum = problem.optimum()
    assert problem(optimum.x.round(6)) == optimum.value
    assert optimum.x[2] == 4


def test_a_mean_that_swamps_the_gap_prevents_a_certificate():
    near, far = (rfc.design(SMALL, mean=mean).optimum() for mean in (1e5, 1e9))
    assert near.certified
    assert not far.certified
    assert 0 < far.value - far.lower_bound <= 2 * math.ulp(1e9)


def test_the_optimum_is_repeatable_and_can_be_stored(tmp_path):
    problem = rfc.design(SMALL)
    assert np.array_equal(problem.optimum().x, rfc.design(SMALL).optimum().x)
    assert problem.definition.optimum is None
    problem.with_optimum().save(tmp_path / "p.json")
    for copy in (rfc.load(tmp_path / "p.json"), pickle.loads(pickle.dumps(problem.with_optimum()))):
        assert copy.optimum(budget=1) is copy.definition.optimum
        assert copy.optimum().value == problem.optimum().value == copy(copy.optimum().x.copy())


def test_a_budget_improves_a_stored_optimum_and_never_worsens_it():
    rough = rfc.design(rfc.Target.chain(6, order=3), seed=1).with_optimum(10**7)
    assert rough.optimum() is rough.definition.optimum
    assert rough.optimum(1).value == rough.optimum().value
    assert rough.optimum(1).lower_bound == pytest.approx(rough.optimum().lower_bound)
    assert rough.optimum(1e10).certified


def test_another_mean_and_variance_keep_a_known_optimum_right():
    usual, moved, far = (
        rfc.design(SMALL, optimum="planted", mean=mean, variance=variance)
        for mean, variance in ((3, 1), (-20, 1e4), (1e9, 1))
    )
    assert check_claims(moved, starts=1).certified
    assert moved.optimum().value == pytest.approx(-20 + 100 * (usual.optimum().value - 3))
    assert not far.optimum().certified


@pytest.mark.parametrize("budget", [0, -1, 2.5, "many", True, math.nan, math.inf])
def test_a_bad_budget_is_refused(budget):
    with pytest.raises(rfc.RfcError, match="budget is"):
        rfc.design(SMALL).optimum(budget)
