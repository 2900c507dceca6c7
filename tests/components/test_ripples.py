"""Ripples, alone and mixed."""

import numpy as np
import pytest

import rfcdesign as rfc
from tests.rivals import check_claims
from tests.twins import (
    assert_moments_confirmed,
    largest_error,
    names,
    points,
    quadrature_rules,
)

TARGET = {"x1": 0.35, "x2": 0.3, "x3": 0.15, "x1,x2": 0.1, "x1,x2,x3": 0.1}
PAIR = {"x1": 0.45, "x2": 0.35, "x1,x2": 0.2}


def plain_values(problem, u):
    """From the saved form, as the manual describes it."""
    total = np.full(len(u), problem.definition.constant)
    for weight, component in problem.definition.terms:
        saved = component.saved()
        phases = (u[:, component.axes] - saved["centre"]) @ np.transpose(saved["cycles"])
        cusps = np.abs(np.sin(np.pi * phases)) - 2 / np.pi
        waves = cusps if saved["profile"] == "cusp" else -np.cos(2 * np.pi * phases)
        total += weight * saved["scale"] * waves.sum(axis=1)
    return total


def beside_a_funnel(order, share, seed=0, **options):
    target = dict.fromkeys(names(order), (1 - share) / order) | {tuple(names(order)): share}
    landscape = {"funnel": 1 - share, rfc.Ripples(**options): share}
    return rfc.design(target, landscape=landscape, seed=seed)


@pytest.mark.parametrize("profile", ["cosine", "cusp"])
def test_values_gradient_and_file(profile, tmp_path):
    problem = rfc.design(TARGET, landscape=rfc.Ripples(profile=profile), mean=2)
    u = points(problem, 200)
    assert problem(u) == pytest.approx(plain_values(problem, u), abs=1e-12)
    assert [problem(point) for point in u] == problem(u).tolist()
    steps = 1e-7 * np.eye(3)
    differences = (problem(u[0] + steps) - problem(u[0] - steps)) / 2e-7
    assert problem.gradient(u[0]) == pytest.approx(differences, abs=1e-6)
    problem.save(tmp_path / "p.json")
    assert rfc.load(tmp_path / "p.json")(u).tolist() == problem(u).tolist()
    assert check_claims(problem, starts=2, samples=3000).certified


@pytest.mark.parametrize("other", ["funnel", "smooth", "rugged", rfc.Ripples(1)], ids=str)
def test_quadrature_confirms_cosines_beside_another_shape(other):
    problem = rfc.design(TARGET, landscape={rfc.Ripples(2): 0.4, other: 0.6})
    assert largest_error(problem) < 1e-9
    assert_moments_confirmed(problem, nodes=22 if other == "rugged" else 50)
    assert check_claims(problem, starts=2, samples=3000).certified


def pair_moments(problem, nodes=24):
    """Mean, variance and the main effects' variances, by Gauss's rule between oblique cusps."""
    saved = [c.saved() for c in problem.definition.components if c.kind == "ripple"]
    waves = [(np.array(k), s["centre"]) for s in saved for k in s["cycles"] if len(k) == 2]
    troughs = [(k, k @ centre + j) for k, centre in waves for j in range(-5, 6)]  # k . u = level
    z, w = np.polynomial.legendre.leggauss(nodes)
    # With one node, the plain rule has a weight for each stretch between its breaks.
    plain_breaks = [np.cumsum([0, *widths]) for _, widths in quadrature_rules(problem, 1)]

    def rule(breaks):
        ends = np.unique(np.clip(breaks, 0, 1))[:, None]
        widths = np.diff(ends, axis=0)
        return (ends[:-1] + widths * (z + 1) / 2).ravel(), (widths * w / 2).ravel()

    def along(axis):
        other = 1 - axis
        lines = troughs + [(np.eye(2)[other], level) for level in plain_breaks[other]]
        crossings = [
            np.linalg.solve([a, b], [s, t])[axis]
            for a, s in troughs
            for b, t in lines
            if a[0] * b[1] != a[1] * b[0]
        ]
        outer, outer_weights = rule(np.round([*plain_breaks[axis], *crossings], 14))
        moments = []
        for u in outer:
            kinks = [(level - k[axis] * u) / k[other] for k, level in troughs]
            inner, weights = rule([*plain_breaks[other], *kinks])
            values = problem(np.column_stack([np.full(len(inner), u), inner])[:, [axis, other]])
            moments.append([weights @ values, (weights @ values) ** 2, weights @ values**2])
        mean, main, square = outer_weights @ moments
        return mean, square - mean**2, main - mean**2

    (mean, variance, first), (_, _, second) = along(0), along(1)
    return mean, variance, first, second


@pytest.mark.parametrize("other", [None, "funnel", "smooth", "rugged", "ripples"])
def test_quadrature_confirms_cusps(other):
    cusps = rfc.Ripples(2, "cusp")
    other = rfc.Ripples(2) if other == "ripples" else other
    problem = rfc.design(PAIR, landscape={cusps: 0.3, other: 0.7} if other else cusps)
    assert problem.indices.exact
    assert pair_moments(problem) == pytest.approx([0, 1, 0.45, 0.35], abs=1e-9)


@pytest.mark.parametrize("profile", ["cosine", "cusp"])
def test_they_are_least_at_the_funnels_minimum(profile):
    problem = beside_a_funnel(10, 0.02, profile=profile)
    funnel = rfc.design(
        problem.target, landscape={"funnel": 0.98, "rugged": 0.02}, optimum="planted"
    )
    assert problem.optimum().certified
    assert problem.optimum().x.tolist() == funnel.optimum().x.tolist()
    ripple = rfc.Field(names(10), landscape=rfc.Ripples(profile=profile))
    for optimum in ("natural", "planted"):
        composed = rfc.compose(0.1 * ripple, rfc.Funnel(), optimum=optimum)
        assert check_claims(composed, starts=2, samples=1000).certified


def test_a_ripple_of_order_40_does_not_fail_verification():
    assert rfc.verify(beside_a_funnel(40, 0.3), budget=200_000).verdict != "fail"


def test_fields_are_planted_on_ripples():
    problem = rfc.design(TARGET, landscape={"ripples": 0.5, "rugged": 0.5}, optimum="planted")
    assert check_claims(problem, starts=2, samples=3000).certified


def test_a_spec_gives_the_options(tmp_path):
    (tmp_path / "s.toml").write_text("indices.x1 = 1\nlandscape.ripples = {cycles = 7}")
    values = rfc.design(**rfc.read_spec(tmp_path / "s.toml"))(np.arange(700)[:, None] / 700)
    assert np.abs(np.fft.rfft(values)).argmax() == 7


def test_mistakes_are_named():
    with pytest.raises(rfc.RfcError, match="cycles"):
        rfc.Ripples(cycles=2.5)
    with pytest.raises(rfc.RfcError, match="cusp"):
        rfc.Ripples(profile="sharp")
    whole = {"x1": {"distribution": "integer", "low": 1, "high": 8}}
    with pytest.raises(rfc.RfcError, match="x1 is discrete"):
        rfc.design({"x1": 1}, variables=whole, landscape="ripples")
