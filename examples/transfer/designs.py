"""Ten sizing problems of steel structures: the least mass that meets limits on the response.

A truss's inputs are the areas of its tubes in square centimetres, and a frame's are widths, depths
or diameters in millimetres. Mass is in kilograms, stress in megapascals, deflection in millimetres
and frequency in hertz. "buckling" is a member's compression over its Euler load, and "load_factor"
is how many times its load a whole frame carries before it buckles.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from .simulator import Simulator
from .structures import Analysis, Structure, rectangles, tubes, tubes_of_area

CM2, MM, KN, MPA = 1e-4, 1e-3, 1e3, 1e6
PINNED, ROLLER, FIXED = (0, 1), (1,), (0, 1, 2)


def at_most(limit, response, unit=1.0):
    return (None, limit), lambda analysis: response(analysis) / unit


def at_least(limit, response):
    return (limit, None), response


def stress(limit, members=slice(None)):
    return at_most(limit, lambda analysis: analysis.stress(members), MPA)


def deflection(limit, axis, nodes=slice(None)):
    return at_most(limit, lambda analysis: analysis.deflection(axis, nodes), MM)


def sizing(name, structure, sections, bounds, **requirements):
    """`sections` maps points to the members' sections. A requirement is (limits, response)."""

    def function(points):
        analysis = Analysis(structure, sections(points))
        responses = [response(analysis) for _, response in requirements.values()]
        return np.column_stack([analysis.mass(), *responses])

    limits = {output: limit for output, (limit, _) in requirements.items()}
    return Simulator(name, function, np.array(bounds, float), "mass", limits)


def with_noise(simulator, deviation):
    """Add relative errors, like those of remeshing, to all outputs but the mass.

    A point's bits seed its errors, so they repeat, and differ between points however close.
    """

    def function(points):
        outputs = simulator.function(points)
        for bits, responses in zip(points.view(np.uint64), outputs[:, 1:], strict=True):
            responses *= np.random.default_rng(bits).normal(1, deviation, len(responses))
        return outputs

    return replace(simulator, function=function)


def linked(groups):
    """The members of all groups, and for each member the number of the size that it takes."""
    members = [member for group in groups for member in group]
    return members, np.repeat(np.arange(len(groups)), [len(group) for group in groups])


def areas(size_of_member=slice(None)):
    return lambda points: tubes_of_area(points[:, size_of_member] * CM2)


def diameters(size_of_member):
    return lambda points: tubes(points[:, size_of_member] * MM)


def braced_bays(count):
    """Two chords, a post and two diagonals for each bay between nodes that come in pairs."""
    bay = np.array([(0, 2), (1, 3), (2, 3), (0, 3), (1, 2)])
    return np.vstack([bay + 2 * number for number in range(count)])


def bracket():
    """A wall bracket of two cross-braced bays and ten bars, with a hoist at either lower node."""
    nodes = [(x, y) for x in (0, 3, 6) for y in (0, 2.5)]
    hoists = [{4: (0, -200 * KN)}, {2: (0, -350 * KN)}]
    structure = Structure(nodes, braced_bays(2), {0: PINNED, 1: PINNED}, hoists, carried=400)
    return sizing(
        "bracket", structure, areas(), [(5, 60)] * 10,
        stress=stress(140),
        deflection=deflection(9, axis=1, nodes=[4]),
        frequency=at_least(20, Analysis.frequency),
    )  # fmt: skip


def mast():
    """A plane, tapering mast of eight cross-braced bays in the wind. Each bar has its own size."""
    nodes = [(side * (2 - level / 8), 3 * level) for level in range(9) for side in (-1, 1)]
    wind = dict.fromkeys(range(2, 18), (6 * KN, -10 * KN))
    structure = Structure(nodes, braced_bays(8), {0: PINNED, 1: PINNED}, [wind], carried=150)
    chords, bracing = [(10, 50)] * 2, [(5, 20)] * 3
    return sizing(
        "mast", structure, areas(), (chords + bracing) * 8,
        stress=stress(180),
        sway=deflection(65, axis=0, nodes=[16]),
        buckling=at_most(1, Analysis.member_buckling),
        frequency=at_least(3.6, Analysis.frequency),
    )  # fmt: skip


def bridge():
    """A Warren bridge of five panels and 19 bars, with a lorry at any node of its deck."""
    nodes = [(2.5 * k, 3.5 * (k % 2)) for k in range(11)]
    chords = [(k, k + 2) for k in range(9)]
    diagonals = list(pairwise(range(11)))
    deck = dict.fromkeys((2, 4, 6, 8), (0, -60 * KN))
    lorries = [deck | {node: (0, -260 * KN)} for node in deck]
    structure = Structure(nodes, chords + diagonals, {0: PINNED, 10: ROLLER}, lorries)
    return sizing(
        "bridge", structure, areas(), [(20, 80)] * 9 + [(10, 50)] * 10,
        chord_stress=stress(180, slice(9)),
        diagonal_stress=stress(180, slice(9, None)),
        deflection=deflection(32, axis=1),
        buckling=at_most(1, Analysis.member_buckling),
    )  # fmt: skip


def dome():
    """A lattice dome of 24 bars under even and drifted snow. Opposite bars share a size."""
    angles = np.arange(6) * np.pi / 3
    ring = [(4 * np.cos(angle), 4 * np.sin(angle), 2.2) for angle in angles]
    feet = [(8 * np.cos(angle), 8 * np.sin(angle), 0) for angle in angles + np.pi / 6]
    crown = 12

    def sector(k):
        following = (k + 1) % 6
        return [(crown, k), (k, following), (k, 6 + k), (following, 6 + k)]

    groups = [pair for k in range(3) for pair in zip(sector(k), sector(k + 3), strict=True)]
    members, size_of_member = linked(groups)
    even = dict.fromkeys((*range(6), crown), (0, 0, -40 * KN))
    drifted = dict.fromkeys((0, 1, 2), (0, 0, -50 * KN))
    supports = dict.fromkeys(range(6, 12), FIXED)
    nodes = [*ring, *feet, (0, 0, 3.2)]
    structure = Structure(nodes, members, supports, [even, drifted], carried=500)
    return sizing(
        "dome", structure, areas(size_of_member), [(5, 30)] * 12,
        deflection=deflection(6, axis=2),
        buckling=at_most(1, Analysis.member_buckling),
        frequency=at_least(12, Analysis.frequency),
    )  # fmt: skip


def tower():
    """A square tower of four storeys, with sizes for each one's legs, diagonals, rails and tie."""
    corners = [(0, 0), (3, 0), (3, 3), (0, 3)]
    nodes = [(x, y, 3 * level) for level in range(5) for x, y in corners]
    sides = [(k, (k + 1) % 4) for k in range(4)]
    legs = [(k, k + 4) for k in range(4)]
    diagonals = [(a, b + 4) for a, b in sides] + [(b, a + 4) for a, b in sides]
    rails = [(a + 4, b + 4) for a, b in sides]
    storey = [legs, diagonals, rails, [(4, 6)]]
    members, size_of_member = linked([np.add(g, 4 * level) for level in range(4) for g in storey])
    pull = {16: (80 * KN, 50 * KN, -60 * KN)}
    tank = dict.fromkeys(range(16, 20), (0, 0, -150 * KN))
    supports = dict.fromkeys(range(4), FIXED)
    structure = Structure(nodes, members, supports, [pull, tank], carried=300)
    exact = sizing(
        "tower", structure, areas(size_of_member), [(8, 40), (3, 15), (2, 12), (2, 12)] * 4,
        stress=stress(110),
        sway=deflection(14, axis=0),
        frequency=at_least(7.5, Analysis.frequency),
    )  # fmt: skip
    return with_noise(exact, 0.002)


def cantilever():
    """A stepped cantilever with a load at its tip: five widths, and then five depths."""
    nodes = [(0.6 * k, 0) for k in range(6)]
    members, load = list(pairwise(range(6))), {5: (0, -20 * KN)}
    structure = Structure(nodes, members, {0: FIXED}, [load], rigid=True)

    def sections(points):
        return rectangles(points[:, :5] * MM, points[:, 5:] * MM)

    return sizing(
        "cantilever", structure, sections, [(20, 60)] * 5 + [(100, 300)] * 5,
        root_stress=stress(180, [0]),
        outer_stress=stress(180, slice(1, None)),
        deflection=deflection(25, axis=1, nodes=[5]),
    )  # fmt: skip


def runway():
    """A crane's runway beam over three spans, in twelve depths, with the crane on any span."""
    nodes = [(1.5 * k, 0) for k in range(13)]
    supports = {0: PINNED, 4: ROLLER, 8: ROLLER, 12: ROLLER}
    cranes = [{node: (0, -80 * KN)} for node in (2, 6, 10)]
    members = list(pairwise(range(13)))
    structure = Structure(nodes, members, supports, cranes, rigid=True, carried=200)
    exact = sizing(
        "runway", structure, lambda points: rectangles(60 * MM, points * MM), [(150, 350)] * 12,
        stress=stress(220),
        deflection=deflection(18, axis=1),
        frequency=at_least(10, Analysis.frequency),
    )  # fmt: skip
    return with_noise(exact, 0.01)


def footbridge():
    """A Vierendeel girder of eight panels, symmetric, under a crowd on all or half of its span."""
    nodes = [(2 * k, y) for k in range(9) for y in (0, 1.6)]
    chords = [[(k, k + 2), (14 - k + 2 * (k % 2), 16 - k + 2 * (k % 2))] for k in range(8)]
    posts = [[(k, k + 1), (16 - k, 17 - k)] for k in range(0, 8, 2)]
    members, size_of_member = linked([*chords, *posts, [(8, 9)]])
    crowds = [dict.fromkeys(range(2, end, 2), (0, -20 * KN)) for end in (16, 10)]
    supports = {0: PINNED, 16: ROLLER}
    structure = Structure(nodes, members, supports, crowds, rigid=True, carried=250)
    return sizing(
        "footbridge", structure, diameters(size_of_member), [(120, 280)] * 13,
        stress=stress(220),
        deflection=deflection(32, axis=1),
        frequency=at_least(6, Analysis.frequency),
    )  # fmt: skip


def building(bays, storeys):
    """A frame under gravity and wind, the size that each member takes, and its windward nodes.

    Each storey has a size for its outer columns, one for its beams, and one for any inner columns.
    """
    lines = bays + 1
    nodes = [(6 * line, 3.5 * level) for level in range(storeys + 1) for line in range(lines)]
    columns = [(line, line + lines) for line in range(lines)]
    storey = [[columns[0], columns[-1]], list(pairwise(range(lines, 2 * lines)))]
    if bays > 1:
        storey.append(columns[1:-1])
    groups = [np.add(group, lines * level) for level in range(storeys) for group in storey]
    members, size_of_member = linked(groups)
    loads = dict.fromkeys(range(lines, len(nodes)), (6 * KN, -120 * KN))
    supports = dict.fromkeys(range(lines), FIXED)
    structure = Structure(nodes, members, supports, [loads], rigid=True, carried=12000)
    return structure, size_of_member, slice(0, None, lines)


def office():
    """A frame of two bays and five storeys."""
    structure, size_of_member, windward = building(bays=2, storeys=5)
    return sizing(
        "office", structure, diameters(size_of_member), [(180, 420)] * 15,
        stress=stress(200),
        drift=at_most(12, lambda analysis: analysis.drift(windward), MM),
        load_factor=at_least(20, Analysis.sway_buckling),
    )  # fmt: skip


def high_rise():
    """A frame of one bay and ten storeys."""
    structure, size_of_member, windward = building(bays=1, storeys=10)
    exact = sizing(
        "high_rise", structure, diameters(size_of_member), [(250, 550)] * 20,
        stress=stress(200),
        drift=at_most(12, lambda analysis: analysis.drift(windward), MM),
        frequency=at_least(0.45, Analysis.frequency),
    )  # fmt: skip
    return with_noise(exact, 0.005)


DESIGNS = {
    design.__name__: design
    for design in (
        bracket, mast, bridge, dome, tower, cantilever, runway, footbridge, office, high_rise,
    )
}  # fmt: skip
