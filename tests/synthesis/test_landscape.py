"""Smooth fields and funnels, alone and mixed."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import minimize
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern

import rfcdesign as rfc
from tests.rivals import check_claims
from tests.twins import (
    ISHIGAMI,
    assert_moments_confirmed,
    largest_error,
    names,
    plain_waves,
    points,
)

ALL_31 = rfc.Target.by_order(5, [0.2] * 5)
MIX = {"funnel": 0.6, rfc.Smooth(length=0.2): 0.3, "rugged": 0.1}
LANDSCAPES = [
    "smooth",
    rfc.Smooth(length=0.1, stretch=5),
    rfc.Smooth(length=10),
    rfc.Smooth(monotone=True),
    {"smooth": 0.5, "rugged": 0.5},
    {"funnel": 0.75, "smooth": 0.25},
    MIX,
]


def hessian(problem, x):
    steps = 1e-6 * np.eye(len(x))
    return (problem.gradient(x + steps) - problem.gradient(x - steps)) / 2e-6


@pytest.mark.parametrize("landscape", LANDSCAPES, ids=str)
def test_quadrature_confirms_ishigamis_indices(landscape):
    problem = rfc.design(ISHIGAMI, landscape=landscape, mean=2, variance=3)
    assert largest_error(problem) < 1e-9
    assert_moments_confirmed(problem, nodes=22 if "rugged" in str(landscape) else 70)
    assert check_claims(problem, starts=2, samples=3000).certified


@pytest.mark.parametrize("landscape", ["smooth", {"funnel": 0.2, "smooth": 0.8}])
def test_quadrature_confirms_all_31_subsets(landscape):
    problem = rfc.design(ALL_31, landscape=landscape)
    assert largest_error(problem) < 1e-9
    assert_moments_confirmed(problem, nodes=20)


@pytest.mark.parametrize("landscape", ["smooth", MIX])
def test_the_saltelli_route_and_other_marginals(landscape):
    variables = {"x1": stats.norm(3, 2), "x2": stats.beta(2, 5), "x3": stats.lognorm(1)}
    problem = rfc.design(ISHIGAMI, landscape=landscape, variables=variables, method="saltelli")
    assert 1e-9 < largest_error(problem) < 0.005
    assert rfc.verify(problem).verdict == "pass"


def test_each_shape_has_about_its_share():
    problem = rfc.design(rfc.Target.chain(30, main=0.8), landscape=MIX)
    u = points(problem, 20_000)
    for kind, share in {"polynomial": 0.6, "waves": 0.3, "field": 0.1}.items():
        own = (w * c.values(u[:, c.axes]) for w, c in problem.definition.terms if c.kind == kind)
        assert sum(own).var() == pytest.approx(share, rel=0.15)


@pytest.mark.parametrize("order", [1, 2, 3, 7])
def test_the_smooth_kernel_agrees_with_the_equation(order):
    problem = rfc.design({tuple(names(order)): 1}, landscape=rfc.Smooth(length=0.05))
    ((weight, waves),), u = problem.definition.terms, points(problem, 300)
    np.testing.assert_allclose(problem(u), weight * plain_waves(waves.saved(), u), atol=1e-12)
    assert np.abs(waves.values(u)).max() <= waves.value_range()[1]


def test_monotone_main_effects_only_rise_or_only_fall():
    line, signs = np.linspace(0, 1, 500)[:, None], set()
    for seed, length in enumerate([None, 0.02, 0.2, 3] * 3):
        landscape = rfc.Smooth(length=length, monotone=True)
        steps = np.diff(rfc.design({"x1": 1}, landscape=landscape, seed=seed)(line))
        (sign,) = set(np.sign(steps))
        signs.add(sign)
    assert signs == {-1, 1}


def test_stretch_makes_oblique_ridges():
    def ratios(stretch):
        for seed in range(9):
            landscape = rfc.Smooth(length=0.05, stretch=stretch)
            problem = rfc.design({"x1,x2": 1}, landscape=landscape, seed=seed)
            sizes, directions = np.linalg.eigh(np.cov(problem.gradient(points(problem, 2000)).T))
            yield (sizes[1] / sizes[0]) ** 0.5, np.abs(directions).min()

    assert np.median([*ratios(1)], axis=0)[0] < 1.5
    ratio, oblique = np.median([*ratios(6)], axis=0)
    assert 4 < ratio < 9
    assert oblique > 0.4


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_gaussian_process_learns_the_default_and_less_at_shorter_lengths():
    def score(length, seed):
        problem = rfc.design(rfc.Target.chain(5), landscape=rfc.Smooth(length), seed=seed)
        model = GaussianProcessRegressor(ConstantKernel() * Matern([0.5] * 5, nu=2.5), alpha=1e-8)
        return model.fit(*problem.sample(500)).score(*problem.sample(2000, seed=1))

    medians = [np.median([score(ell, s) for s in range(7)]) for ell in (1, None, 0.3, 0.2, 0.1)]
    print(medians)
    assert medians[1] >= 0.95
    assert all(longer > shorter for longer, shorter in pairwise(medians))


@pytest.mark.slow
def test_a_smooth_design_of_order_10_passes_verification():
    problem = rfc.design({"x1": 0.3, tuple(names(10)): 0.7}, landscape="smooth")
    assert rfc.verify(problem).verdict == "pass"


def test_a_smooth_chain_of_100_has_a_certified_optimum():
    problem = rfc.design(rfc.Target.chain(100), landscape="smooth")
    best = problem.optimum()
    end = minimize(problem, best.x, jac=problem.gradient, bounds=problem.bounds)
    assert best.certified
    assert best.lower_bound <= end.fun


@pytest.mark.parametrize("condition", [10, 1e3, 1e6])
@pytest.mark.parametrize("seed", range(3))
def test_a_funnel_has_its_condition_is_turned_and_has_one_minimum(condition, seed):
    target = rfc.Target.chain(10, main=0.97)
    problem = rfc.design(target, landscape=rfc.Funnel(condition=condition), seed=seed)
    best = problem.optimum()
    curvature = hessian(problem, best.x)
    assert best.certified
    assert largest_error(problem) < 1e-9
    spectrum = np.linalg.eigvalsh(curvature)
    assert spectrum / spectrum[0] == pytest.approx(np.geomspace(1, condition, 10), rel=0.01)
    assert np.abs(np.diag(curvature, 1)).max() > 0.01 * np.abs(curvature).max()
    assert np.abs(problem.gradient(best.x)).max() < 1e-12
    # Convex everywhere, so that the one stationary point is the only local minimum.
    assert min(np.linalg.eigvalsh(hessian(problem, x))[0] for x in points(problem, 50)) > 0


@pytest.mark.parametrize("condition", [3, 300, 1e6])
@pytest.mark.parametrize(("n", "groups"), [(4, None), (12, None), (11, 3)])
def test_design_accepts_the_indices_of_a_composed_funnel(n, groups, condition):
    composed = rfc.compose(rfc.Funnel(condition, groups), variables=n, seed=21)
    problem = rfc.design(composed.indices, landscape=rfc.Funnel(condition), seed=22)
    best = problem.optimum()
    assert best.certified
    assert largest_error(problem) < 1e-9
    assert np.linalg.cond(hessian(problem, best.x)) == pytest.approx(condition, rel=0.01)
    assert min(np.linalg.eigvalsh(hessian(problem, x))[0] for x in points(problem, 20)) > 0


def test_a_bend_is_named_where_it_keeps_a_funnel_from_its_pairs():
    indices = rfc.compose(rfc.Funnel(bend=2), variables=4, seed=1).indices
    with pytest.raises(rfc.RfcError, match="Without a bend"):
        rfc.design(indices, landscape=rfc.Funnel(bend=2))
    assert largest_error(rfc.design(indices, landscape="funnel")) < 1e-9


@pytest.mark.parametrize("variables", [3, [stats.binom(5, 0.4), (0, 1), stats.bernoulli(0.5)]])
@pytest.mark.parametrize("made_by", ["compose", "design", "mixed"])
def test_quadrature_confirms_a_bent_funnel(made_by, variables):
    funnel = rfc.Funnel(condition=1e3, bend=3)
    if made_by == "compose":
        problem = rfc.compose(funnel, variables=variables)
    else:
        landscape = funnel if made_by == "design" else {funnel: 0.7, "smooth": 0.3}
        problem = rfc.design(
            rfc.Target.chain(3, main=0.9), variables=variables, landscape=landscape
        )
        assert largest_error(problem) < 1e-9
    assert_moments_confirmed(problem, nodes=30 if made_by == "mixed" else 5)
    assert check_claims(problem, starts=2, samples=3000).certified


def test_a_bent_funnel_is_the_straight_one_in_curved_coordinates():
    straight, bent = (rfc.compose(rfc.Funnel(1e4, bend=b), variables=2, seed=1) for b in (0, 2))
    best = straight.optimum()
    d = (points(straight, 30) - 0.5) / 10
    heights = bent(best.x + d) - bent.optimum().value
    ratios = [
        heights / (straight(best.x + d - sign * 2 * d[:, :1] ** 2 * [0, 1]) - best.value)
        for sign in (-1, 1)
    ]
    assert min(np.ptp(ratio) for ratio in ratios) < 1e-8


def test_a_funnel_of_main_effects_has_its_condition():
    problem = rfc.design(rfc.Target.power_law(6, 1), landscape=rfc.Funnel(condition=500))
    assert np.linalg.cond(hessian(problem, problem.optimum().x)) == pytest.approx(500, rel=0.01)


@pytest.mark.parametrize("target", [ISHIGAMI, rfc.Target.chain(10, main=0.3), ALL_31])
def test_the_largest_funnel_that_is_named_fits(target):
    with pytest.raises(rfc.UnreachableTarget, match="holds at most") as refusal:
        rfc.design(target, landscape="funnel")
    share = float(str(refusal.value).split("at most ")[1].split()[0])
    assert (
        largest_error(rfc.design(target, landscape={"funnel": share, "smooth": 1 - share})) < 1e-9
    )
    with pytest.raises(rfc.UnreachableTarget, match="holds at most"):
        rfc.design(target, landscape={"funnel": share + 0.002, "smooth": 0.998 - share})


@pytest.mark.parametrize("method", ["exact", "saltelli"])
def test_fields_planted_on_a_funnel(method):
    landscape, target = {"funnel": 0.7, "rugged": 0.3}, rfc.Target.chain(4, main=0.9)
    problem = rfc.design(target, landscape=landscape, optimum="planted", method=method)
    assert check_claims(problem, starts=3).certified


@pytest.mark.parametrize("groups", [None, 1, 3, ["x1,x5", "x2,x3,x4"]])
def test_a_composed_funnel_is_turned_within_its_groups(groups):
    problem = rfc.compose(rfc.Funnel(condition=1e6, groups=groups), variables=5)
    best = problem.optimum()
    spectrum = np.linalg.eigvalsh(hessian(problem, best.x))
    assert best.certified
    assert spectrum / spectrum[0] == pytest.approx(np.geomspace(1, 1e6, 5), rel=0.01)
    assert sorted(map(len, problem.groups)) == {None: [5], 1: [1] * 5}.get(
        groups if groups in (None, 1) else 0, [2, 3]
    )
    assert problem.variance == pytest.approx(1)
    assert_moments_confirmed(problem, nodes=4)


def test_shapes_can_be_composed_and_multiplied(tmp_path):
    smooth = rfc.Field("x1,x2", landscape=rfc.Smooth(length=0.3))
    bowl = rfc.Field("x2,x3", landscape="funnel")
    problem = rfc.compose(bowl + smooth * rfc.Field("x2", resolution=2) - 0.3 * bowl * smooth)
    assert problem.indices.exact
    assert_moments_confirmed(problem, nodes=26)
    assert check_claims(problem, starts=2, samples=3000).certified
    problem.save(tmp_path / "p.json")
    assert (rfc.load(tmp_path / "p.json")(points(problem, 9)) == problem(points(problem, 9))).all()


def test_a_spec_gives_the_same_landscape(tmp_path):
    (tmp_path / "s.toml").write_text(
        '[indices]\nx1 = 0.7\n"x1,x2" = 0.3\n'
        "[Landscape]\nFunnel = 0.6\nrugged = 0.1\nsmooth = { share = 0.3, Length = 0.2 }"
    )
    from_spec = rfc.design(**rfc.read_spec(tmp_path / "s.toml"))
    assert from_spec([0.3, 0.4]) == rfc.design({"x1": 0.7, "x1,x2": 0.3}, landscape=MIX)([0.3, 0.4])


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: rfc.design(ISHIGAMI, landscape={"smooth": 0.5, "rugged": 0.4}), "sum to 0.9"),
        (lambda: rfc.design(ISHIGAMI, landscape="smoth"), "did you mean 'smooth'"),
        (lambda: rfc.design({"x1,x2": 1}, landscape="funnel"), "at most 0 of"),
        (lambda: rfc.design(ISHIGAMI, landscape="smooth", optimum="planted"), "can be planted"),
        (lambda: rfc.design(ISHIGAMI, landscape="smooth", fields=rfc.FieldOptions()), "has none"),
        (lambda: rfc.design({"x1": 1}, landscape=rfc.Funnel(groups=2)), "in compose alone"),
        (lambda: rfc.Smooth(length=0.001), "limit of 1024 waves"),
        (lambda: rfc.Smooth(stretch=0.5), "stretch is 0.5"),
        (lambda: rfc.Funnel(condition=1e7), "from 1 to 1e6"),
        (lambda: rfc.Funnel(bend=-1), "from 0 to 10"),
        (lambda: rfc.design({"x1": 1}, landscape=rfc.Funnel(bend=1)), "along pairs"),
        (lambda: rfc.compose(rfc.Funnel(groups=1, bend=1), variables=3), "larger groups"),
        (lambda: rfc.compose(rfc.Funnel()), "give variables"),
        (lambda: rfc.compose(rfc.Smooth(), variables=2), "write Field"),
        (lambda: rfc.compose(rfc.Funnel(groups=["x1,x2", "x2,x3"]), variables=3), "overlaps"),
        (lambda: rfc.compose(-rfc.Field("x1"), optimum="planted"), "positive weights"),
        (lambda: rfc.Field("x1", landscape="smooth", resolution=3), "for rugged fields"),
    ],
)
def test_mistakes_are_named(attempt, message):
    with pytest.raises(rfc.RfcError, match=message):
        attempt()


def variances_by_shape(problem):
    """Of the terms of one variable, in the order of their shapes."""
    u = (np.arange(4000)[:, None] + 0.5) / 4000
    return [(weight * own.values(u)).var() for weight, own in problem.definition.terms]


@pytest.mark.parametrize("first", ["funnel", "rugged", rfc.Smooth(length=1)])
def test_a_smooth_shape_has_its_share_beside_another(first):
    for seed in range(12):
        problem = rfc.design({"x1": 1}, landscape={first: 0.3, rfc.Smooth(0.5): 0.7}, seed=seed)
        assert variances_by_shape(problem) == pytest.approx([0.3, 0.7], abs=1e-4)


def test_shapes_that_must_be_correlated_do_not_cancel():
    rising = {"funnel": 0.7, rfc.Smooth(monotone=True): 0.3}
    two = {rfc.Smooth(1): 0.5, rfc.Smooth(0.2): 0.5}
    for seed in range(10):
        assert variances_by_shape(rfc.design({"x1": 1}, landscape=rising, seed=seed))[1] < 0.5
        binary = [stats.bernoulli(0.5)] * 5
        problem = rfc.design(rfc.Target.power_law(5, 0), variables=binary, landscape=two, seed=seed)
        assert problem.indices.first == pytest.approx([0.2] * 5)


def test_a_funnel_may_be_lowest_at_a_likely_level_unless_fields_are_planted_on_it():
    target, variables = {"x1": 0.4, "x2": 0.4, "x1,x2": 0.2}, [stats.bernoulli(0.3), (0, 1)]
    options = {"variables": variables, "landscape": {"funnel": 0.7, "rugged": 0.3}}
    alone = {"variables": variables, "landscape": "funnel"}
    found = {rfc.design({"x1": 0.5, "x2": 0.5}, **alone, seed=s).optimum().x[0] for s in range(8)}
    assert found == {0, 1}
    for seed in range(4):
        assert rfc.design(target, **options, optimum="planted", seed=seed).optimum().certified


@pytest.mark.parametrize("landscape", ["multiplicative", {"funnel": 0.3, "ripples": 0.7}])
def test_the_lightest_group_keeps_its_share_at_the_greatest_imbalance(landscape):
    target = rfc.Target.groups(12, 3, main=0.5, imbalance=1e12)
    indices = rfc.design(target, landscape=landscape).indices
    assert [indices[u] / share for u, share in target.items()] == pytest.approx([1] * len(target))
