import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import rfcdesign as rfc
from tests.twins import (
    ISHIGAMI,
    ISHIGAMI_BOUNDS,
    anova,
    assert_moments_confirmed,
    grid_anova,
    ishigami,
    largest_error,
    names,
    on_grid,
    points,
    quadrature_anova,
    quadrature_rules,
)

ALL_31 = rfc.Target.by_order(5, [0.2] * 5)
PAIR = {"x1,x2": 1}
RAW = rfc.FieldOptions(pure=False)
ENRICHED = {"x1": 0.25, "x2": 0.3, "x3": 0.1, "x1,x3": 0.2, "x2,x3": 0.15}


@pytest.mark.parametrize("target", [ISHIGAMI, PAIR, ALL_31])
def test_defaults_meet_the_target_and_pass_verification(target):
    problem = rfc.design(target)
    assert largest_error(problem) < 1e-9
    assert problem.indices.exact
    assert rfc.verify(problem).verdict == "pass"


@pytest.mark.parametrize("target", [ISHIGAMI, PAIR])
def test_quadrature_of_the_callable_confirms_the_indices(target):
    problem = rfc.design(target, mean=3, variance=4)
    assert (problem.mean, problem.variance) == (3, 4)
    assert_moments_confirmed(problem, nodes=22)


@pytest.mark.slow
def test_quadrature_confirms_all_31_subsets():
    """A lattice of plateaus needs one node a cell, and a window would need twenty."""
    assert_moments_confirmed(
        rfc.design(ALL_31, fields=rfc.FieldOptions(exponent=0, lattice=True)), 1
    )
    shifted = rfc.FieldOptions(exponent=1, lattice=True, resolution=2, shift=0)
    assert_moments_confirmed(rfc.design(ALL_31, fields=shifted), nodes=20)


@pytest.mark.parametrize(("target", "fields"), [(ISHIGAMI, None), (ALL_31, None), (ALL_31, RAW)])
def test_the_saltelli_route_is_within_its_tolerance(target, fields):
    problem = rfc.design(target, method="saltelli", fields=fields)
    assert problem.indices.exact
    assert 1e-9 < largest_error(problem) < 0.005


@pytest.mark.parametrize("method", ["saltelli", "exact"])
def test_a_lone_raw_pair_is_refused_with_the_reason(method):
    with pytest.raises(rfc.UnreachableTarget, match=r"x1,x2 has 0\.\d+ .* leak .* pure fields"):
        rfc.design(PAIR, method=method, fields=RAW)


def test_many_small_leaks_are_a_miss_too():
    with pytest.raises(rfc.UnreachableTarget, match="leak"):
        rfc.design(rfc.Target.chain(150, main=0), fields=RAW)


def test_layers_keep_their_ratio_and_the_target():
    layered = rfc.FieldOptions(layers=[2, 6], layer_shares=[3, 1])
    fields = {"x2,x1": layered, "*": rfc.FieldOptions(resolution=3, values="normal")}
    problem = rfc.design({"x1": 0.3, "x1,x2": 0.7}, fields=fields)
    assert quadrature_anova(problem)[2][0, 1] == pytest.approx(0.7, abs=1e-7)
    terms = problem.definition.terms
    assert [field.saved()["resolution"] for _, field in terms] == [[3], [2, 2], [6, 6]]
    coarse, fine = (w**2 * grid_anova(f.values, problem.bounds, 600)[1] for w, f in terms[1:])
    assert coarse / fine == pytest.approx(3, rel=1e-3)


def test_bounds_and_marginals_keep_the_indices():
    variables = {"speed": (-3, 40), "mass": stats.lognorm(0.5), "idle": (1e6, 1e6 + 1)}
    problem = rfc.design({"speed": 0.4, ("mass", "speed"): 0.6}, variables=variables)

    def on_probabilities(u):
        return problem(np.c_[43 * u[:, 0] - 3, variables["mass"].ppf(u[:, 1]), 1e6 + u[:, 2]])

    lines, weights = zip(*quadrature_rules(problem, 20), strict=True)
    u = [(lines[0] + 3) / 43, variables["mass"].cdf(lines[1]), lines[2] - 1e6]
    shares = anova(on_grid(on_probabilities, u), weights)[2]
    assert (shares[(0,)], shares[0, 1], shares[(2,)]) == pytest.approx((0.4, 0.6, 0), abs=1e-7)
    assert problem.bounds.tolist() == [[-3, 40], [0, np.inf], [1e6, 1e6 + 1]]


def test_default_variables():
    assert rfc.design({"x4": 0.5, "x2": 0.5}).names == ("x1", "x2", "x3", "x4")
    assert rfc.design({"p10": 0.5, "p9,Alpha": 0.5}).names == ("Alpha", "p9", "p10")
    with pytest.raises(rfc.RfcError, match="differ only in letter case"):
        rfc.design({"x1": 0.5, "X1,x2": 0.5})
    assert rfc.design({"a": 0.5, "A": 0.5}, variables=["a", "A"]).dimension == 2


@pytest.mark.parametrize("subset", ["x1:x3", "x1*x3", "x1;x3", "x1 x3", "(x1,x3)", "load:speed"])
def test_an_interaction_in_another_notation_is_not_a_new_variable(subset):
    with pytest.raises(rfc.RfcError, match="with commas alone"):
        rfc.design({"x1": 0.4, "load": 0.25, subset: 0.35})


def test_names_with_spaces_and_units_are_variables():
    assert rfc.design({"area": 0.4, "wall area": 0.3, "mass (kg)": 0.3}).dimension == 3


@pytest.mark.parametrize("method", ["auto", pytest.param("saltelli", marks=pytest.mark.slow)])
def test_the_same_spec_gives_the_same_file_in_any_process(method, tmp_path):
    program = """if True:
        import sys, rfcdesign as rfc
        shares = [("b", 0.1), ("a", 0.2), ("c,a", 0.3), ("a,b,c", 0.4)][::int(sys.argv[1])]
        shares = {key[::int(sys.argv[1])]: share for key, share in shares}
        rfc.design(shares, seed=7, method=sys.argv[3]).save(sys.argv[2])
    """
    for hash_seed, order in (("1", "1"), ("2", "-1")):
        command = [sys.executable, "-c", program, order, str(tmp_path / hash_seed), method]
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": hash_seed}, check=True)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()


def test_seeds_differ_and_the_global_generator_is_untouched():
    before = repr(np.random.get_state())  # noqa: NPY002
    first, second = (rfc.design(ISHIGAMI, seed=seed, method="saltelli") for seed in (0, 1))
    rfc.verify(first)
    assert repr(np.random.get_state()) == before  # noqa: NPY002
    assert (first(points(first, 50)) != second(points(first, 50))).all()


def test_a_thousand_variables():
    problem = rfc.design(rfc.Target.sparse(1000, 2000))
    assert len(problem.target) == 3000
    assert largest_error(problem) < 1e-9
    assert problem(points(problem, 4000)).var() == pytest.approx(1, abs=5 * np.sqrt(2 / 4000))


@pytest.mark.parametrize("share", [None, 0.3])
def test_a_base_is_enriched_to_the_target(share):
    problem = rfc.design(ENRICHED, variables=ISHIGAMI_BOUNDS, base=ishigami, base_share=share)
    mean, variance, shares = grid_anova(problem, problem.bounds, 130)
    assert (mean, variance) == pytest.approx((0, 1), abs=0.004)
    for axes, found in shares.items():
        assert found == pytest.approx(problem.target.indices.share(axes), abs=0.002)
    assert rfc.verify(problem, tolerance=0.01).verdict == "pass"
    assert not problem.indices.exact
    # Ishigami's variance is 13.8446, and its x2, with 0.4424, is the first to reach its target.
    held = problem.definition.terms[-1][0] ** 2 * 13.8446
    assert held == pytest.approx(share or 0.3 / 0.4424, abs=0.004)


@pytest.mark.parametrize("order", [6, 14])
def test_a_base_beside_a_high_order_field(order):
    target = {"x1": 0.3, "x2": 0.3, tuple(names(order)): 0.4}
    problem = rfc.design(target, base=lambda x: x[:, 0] + x[:, 1])
    assert largest_error(problem) < problem.indices.uncertainty + 0.005 < 0.02
    assert problem.indices[names(order)] == pytest.approx(0.4, abs=0.004)


def test_a_heavy_tailed_base_is_refused():
    variables = {"x1": stats.lognorm(2.5), "x2": (0, 1)}
    with pytest.raises(rfc.UnreachableTarget, match="heavy tails"):
        rfc.design({"x1": 0.5, "x2": 0.5}, base=lambda x: x[:, 0], variables=variables)


def test_a_base_of_many_variables():
    def base(x):
        return x.sum(axis=1) + 4 * (x[:, 0] - 0.5) * (x[:, 1] - 0.5)

    target = dict.fromkeys(names(12), 0.06) | {"x1,x2": 0.18, "x5,x9": 0.1}
    assert rfc.verify(rfc.design(target, base=base)).verdict == "pass"
    with pytest.raises(rfc.UnreachableTarget, match=r"0\.\d+ of its variance in subsets"):
        rfc.design(dict.fromkeys(names(12), 1 / 12), base=base)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": {"x1": 0.5, "x2": 0.5}}, r"lacks, such as x1,x3 \(0\.24"),
        ({"base_share": 0.9}, r"at most 0\.678"),
        ({"method": "exact"}, "no exact moments"),
        ({"base": lambda x: np.ones(len(x))}, "a constant"),
        ({"base": lambda x: np.where(x[:, 0] > 3, np.nan, x[:, 1])}, "nan at x1=3"),
        ({"base": lambda x: x}, "one value per row"),
        ({"base": "ishigami"}, "give a function"),
    ],
)
def test_a_base_that_cannot_work_is_refused(arguments, message):
    usual = {"target": ENRICHED, "variables": ISHIGAMI_BOUNDS, "base": ishigami}
    with pytest.raises(rfc.RfcError, match=message):
        rfc.design(**usual | arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"variables": ["x1", "X2"]}, "did you mean 'X2'"),
        ({"variables": {"x1": (1, 0), "x2": (0, 1)}}, "x1.*low below high"),
        ({"variables": 10**9}, "10,000"),
        ({"method": "salteli"}, "did you mean 'saltelli'"),
        ({"seed": -1}, "seed is -1"),
        ({"seed": None}, "seed is None"),
        ({"variance": 0}, "variance is 0"),
        ({"mean": float("inf")}, "mean is inf"),
        ({"mean": 1e20}, "lost to rounding"),
        ({"base_share": 0.5}, "without a base"),
        ({"fields": {"resolution": 5}}, "give FieldOptions"),
        ({"fields": {"x1": RAW}}, "no share in the target"),
        ({"fields": {"x1,x2": RAW, "x2,x1": RAW}}, "twice"),
        ({"fields": rfc.FieldOptions(resolution={"x3": 4})}, "unknown variable"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(rfc.RfcError, match=message):
        rfc.design(PAIR, **arguments)


def test_too_many_cells_are_refused_before_any_is_drawn():
    with pytest.raises(rfc.RfcError, match="lower resolution"):
        rfc.design(rfc.Target.by_order(100, [0, 1]), fields=rfc.FieldOptions(resolution=9999))
