"""The exact and the sampled route, against each other and against quadrature."""

import numpy as np
import pytest

import rfcdesign as rfc
from rfcdesign.components.fields.forms import Needle, PairedField, RawField
from rfcdesign.components.polynomials.polynomial import Polynomial
from rfcdesign.components.product import Product
from rfcdesign.synthesis.moments.exact import UNRESOLVED, exact_moments, overlapping
from rfcdesign.synthesis.moments.saltelli import sampled_moments
from rfcdesign.variables.variables import as_variables
from tests.building import as_form, field, summed
from tests.twins import assert_moments_confirmed

WAVES = rfc.design({"x1,x2": 1}, landscape="smooth").definition.components[0]
MIXED = [
    field([0], resolution=3),
    field([0, 1], pure=False, values={"low": 0, "high": 1}),
    field([0, 1], 1, resolution={"x1": 2, "x2": 6}),
    field([1, 2], pure=False, exponent=2),
    as_form(RawField, field([0, 1, 2], resolution=3), roll=(1, 0, 2)),
    as_form(PairedField, field([0, 2], resolution=4), wraps=True, roll=(3, 1), planted=(0, 0)),
    as_form(PairedField, field([0, 2], 1, resolution=3)),
    as_form(Needle, field([1, 2], resolution=3), roll=(1, 2)),
    Product.of([field([1, 2], 2, resolution=2), field([0, 1], 3, pure=False, resolution=3)]),
    Product.of([WAVES, field([1, 2], 4, resolution=2)]),
    Polynomial((0, 1), ((1, 2), (3, 1)), (0.1, -0.2)),
    WAVES,
]


def test_exact_moments_agree_with_quadrature():
    weights = np.linspace(1, 2, len(MIXED)) * (-1) ** np.arange(len(MIXED))
    assert_moments_confirmed(summed(3, MIXED, weights), nodes=9, error=1e-7)


@pytest.mark.parametrize("exponent", [0, 0.05, 0.5])
def test_exact_moments_with_kinks_and_jumps(exponent):
    options = {"exponent": exponent, "pure": False}
    problem = rfc.compose(
        rfc.Field("x1,x2", resolution=[2, 5], **options), rfc.Field("x1", resolution=4, **options)
    )
    assert_moments_confirmed(problem, nodes=150, error=1e-5 if exponent == 0.05 else 1e-12)


def assert_routes_agree(components, n, tolerance):
    exact, _ = exact_moments(components)
    sampled = sampled_moments(
        components, overlapping(components, trust_purity=False), as_variables(n), seed=0
    )
    sizes = np.sqrt(exact.variances(len(components)))
    assert exact.listed.keys() <= sampled.keys()
    for (k, other), found in sampled.items():
        truth = dict(exact.listed.get((k, other), {}))
        if UNRESOLVED in found:
            truth[UNRESOLVED] = sum(truth.pop(u) for u in truth.keys() - found.keys())
        for axes in found.keys() | truth.keys():
            error = found.get(axes, 0) - truth.get(axes, 0)
            assert abs(error) < tolerance * sizes[k] * sizes[other], (k, other, axes)


def test_sampled_moments_agree_with_exact_ones():
    assert_routes_agree(MIXED, 3, tolerance=0.004)


def test_sampled_moments_of_wide_components_agree_with_exact_ones():
    positive = {"pure": False, "resolution": 2, "values": {"low": 0, "high": 1}, "exponent": 0.1}
    wide = [field(range(9), **positive), field(range(10), 1, **positive), field(range(9), 2)]
    assert_routes_agree([field([0], **positive), field([1, 2], **positive), *wide], 10, 0.015)


@pytest.mark.parametrize(("pure", "order"), [(False, 16), (True, 13)])
def test_sampling_confirms_the_expectation_of_a_field_too_large_to_sum(pure, order):
    options = {"resolution": 6, "pure": pure, "exponent": 0, "values": {"low": -0.5, "high": 1}}
    wide = rfc.Field([f"x{i + 1}" for i in range(order)], **options)
    problem = rfc.compose(wide, rfc.Field("x1,x2", pure=False))
    assert not problem.indices.exact
    (x, y), (other, _) = problem.sample(200_000), problem.sample(200_000, seed=1)
    samples = {problem.mean: y, problem.variance: (y - problem.mean) ** 2}
    for axis in (0, order - 1):  # Jansen's estimator of a total effect
        changed = problem(np.where(np.arange(order) == axis, other, x))
        samples[problem.indices.total[axis] * problem.variance] = (y - changed) ** 2 / 2
    stated = problem.indices.uncertainty * problem.variance
    for claim, sample in samples.items():
        assert abs(claim - sample.mean()) < stated + 4 * sample.std() / len(sample) ** 0.5
