"""The transfer study's finite-element solver against closed forms, and its problems."""

from itertools import pairwise

import numpy as np
import pytest

from examples.transfer import problems
from examples.transfer.designs import DESIGNS, FIXED, PINNED, ROLLER, with_noise
from examples.transfer.structures import (
    DENSITY,
    MODULUS,
    Analysis,
    Structure,
    rectangles,
    tubes,
    tubes_of_area,
)

LOAD, LENGTH, WIDTH = 1e4, 4.0, 0.05
DEPTHS = np.array([0.1, 0.2])
INERTIA = WIDTH * DEPTHS**3 / 12


def beam(supports, forces, angle=0.0, elements=20):
    direction = np.array([np.cos(angle), np.sin(angle)])
    nodes = np.outer(np.linspace(0, LENGTH, elements + 1), direction)
    members = list(pairwise(range(elements + 1)))
    structure = Structure(nodes, members, supports, [forces], rigid=True)
    return Analysis(structure, rectangles(WIDTH, np.outer(DEPTHS, np.ones(elements))))


def test_tripod():
    feet = [(3 * np.cos(angle), 3 * np.sin(angle), 0) for angle in np.arange(3) * 2 * np.pi / 3]
    supports, members = dict.fromkeys(range(3), FIXED), [(0, 3), (3, 1), (2, 3)]
    cases = [{3: (0, 0, LOAD / 2)}, {3: (0, 0, -LOAD)}]
    structure = Structure([*feet, (0, 0, 4)], members, supports, cases, carried=70)
    area = 1e-3
    sections = tubes_of_area(np.full((1, 3), area))
    analysis = Analysis(structure, sections)
    force, leg_stiffness, mass = LOAD / 3 / 0.8, MODULUS * area / 5, DENSITY * area * 15
    euler_load = np.pi**2 * MODULUS * sections.inertia[0, 0] / 25
    sideways = np.sqrt(1.5 * 0.6**2 * leg_stiffness / (70 + mass / 2))

    assert analysis.mass() == pytest.approx(mass)
    assert analysis.stress() == pytest.approx(force / area)
    assert analysis.deflection(2) == pytest.approx(force / leg_stiffness / 0.8)
    assert analysis.member_buckling() == pytest.approx(force / euler_load)
    assert analysis.frequency() == pytest.approx(sideways / (2 * np.pi))


def test_tube():
    assert tubes(0.1).inertia == pytest.approx(np.pi / 64 * (0.1**4 - 0.09**4))


@pytest.mark.parametrize("angle", [0, 0.6, 2.5])
def test_cantilever_at_any_angle(angle):
    analysis = beam({0: FIXED}, {20: (-LOAD * np.sin(angle), LOAD * np.cos(angle))}, angle)
    tip = LOAD * LENGTH**3 / (3 * MODULUS * INERTIA)
    assert analysis.deflection(1) == pytest.approx(tip * abs(np.cos(angle)))
    assert analysis.drift([0, 20]) == pytest.approx(tip * np.sin(angle))
    assert analysis.stress() == pytest.approx(LOAD * LENGTH * DEPTHS / 2 / INERTIA)


def test_beam_fixed_at_both_ends():
    analysis = beam({0: FIXED, 20: FIXED}, {10: (0, -LOAD)})
    assert analysis.deflection(1) == pytest.approx(LOAD * LENGTH**3 / (192 * MODULUS * INERTIA))
    assert analysis.stress() == pytest.approx(LOAD * LENGTH / 8 * DEPTHS / 2 / INERTIA)


def test_frequency_of_a_simply_supported_beam():
    analysis = beam({0: PINNED, 20: ROLLER}, {10: (0, -LOAD)})
    exact = np.pi / (2 * LENGTH**2) * np.sqrt(MODULUS * INERTIA / (DENSITY * WIDTH * DEPTHS))
    assert analysis.frequency() == pytest.approx(exact, rel=1e-4)


def test_buckling_of_a_free_standing_column():
    analysis = beam({0: FIXED}, {20: (0, -LOAD)}, angle=np.pi / 2)
    euler_load = np.pi**2 * MODULUS * INERTIA / (2 * LENGTH) ** 2
    assert analysis.sway_buckling() == pytest.approx(euler_load / LOAD, rel=1e-3)


@pytest.mark.parametrize("name", DESIGNS)
def test_a_design_is_partly_feasible_and_the_same_point_by_point(name):
    design = problems.simulator(name)
    points = design.latin_hypercube(400, seed=1)
    outputs = design.function(points)
    met = design.excesses(outputs) <= 0

    assert 0.02 < met.all(axis=1).mean() < 0.35
    assert not met.all(axis=0).any()
    assert design.excesses(design.function(design.bounds.T[:1])).max() > 0
    assert design.function(points[7:8])[0] == pytest.approx(outputs[7], rel=1e-9)


def test_noise_has_its_size_at_any_distance():
    exact = problems.simulator("bracket")
    noisy, points = with_noise(exact, 0.01), exact.latin_hypercube(1000, seed=1)
    errors = noisy.function(points) / exact.function(points) - 1
    changes = noisy.function(points + 1e-6) / noisy.function(points) - 1

    assert errors.std(axis=0) == pytest.approx([0, 0.01, 0.01, 0.01], rel=0.1)
    assert changes[:, 1:].std(axis=0) == pytest.approx(0.01 * np.sqrt(2), rel=0.1)


@pytest.mark.parametrize("family", problems.FAMILIES)
def test_the_halves_share_out_a_family(family):
    tuning, aside = (problems.names(half, family) for half in problems.HALVES)
    assert len(tuning) == len(aside)
    assert sorted(tuning + aside) == sorted(problems.FAMILIES[family])
