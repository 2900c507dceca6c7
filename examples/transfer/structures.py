"""A linear finite-element solver for trusses and plane frames, for many sizings at once.

A member deforms in a few natural modes that do not interact: a bar stretches, and a beam also bends
into an arc and into an S. With B the map from displacements to these modes, and k their
stiffnesses, the structure's stiffness is B' diag(k) B. Masses are lumped at the nodes. The material
is steel, and the units are SI.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

MODULUS = 210e9
DENSITY = 7850.0


@dataclass(frozen=True)
class Sections:
    """The members' cross-sections. Each array has the shape (sizings, members)."""

    area: np.ndarray
    inertia: np.ndarray
    depth: np.ndarray


def tubes(diameter):
    """Round tubes whose bore is nine tenths of their diameter."""
    bore = 0.9 * diameter
    area = np.pi / 4 * (diameter**2 - bore**2)
    return Sections(area, area * (diameter**2 + bore**2) / 16, diameter)


def tubes_of_area(area):
    return tubes(np.sqrt(area / tubes(1.0).area))


def rectangles(width, depth):
    return Sections(width * depth, width * depth**3 / 12, depth)


class Structure:
    """A truss in the plane or in space or, with `rigid` joints, a plane frame.

    `members` are pairs of nodes. `supports` maps a node to the directions in which it is held: the
    axes by number, and 2 for the rotation of a frame's joint. Each of `load_cases` maps nodes to
    forces. Every node also carries the mass `carried`, which counts only in vibration.
    """

    def __init__(self, nodes, members, supports, load_cases, *, rigid=False, carried=0.0):
        nodes, members = np.array(nodes, float), np.array(members)
        axes = nodes.shape[1]
        self.rigid, self.carried = rigid, carried

        free = np.ones((len(nodes), axes + rigid), bool)
        for node, directions in supports.items():
            free[node, list(directions)] = False
        # How each node moves, in each direction, when one degree of freedom moves by 1.
        motions = np.eye(free.size)[:, free.ravel()].reshape(*free.shape, -1)
        self.translations = motions[:, :axes]

        start, end = members.T
        self.lengths = np.linalg.norm(nodes[end] - nodes[start], axis=1)
        along = (nodes[end] - nodes[start]) / self.lengths[:, None]
        relative = self.translations[end] - self.translations[start]
        self.modes = np.einsum("ma,maf->mf", along, relative)
        if rigid:
            across = along[:, ::-1] * [-1, 1]
            self.tilts = np.einsum("ma,maf->mf", across, relative) / self.lengths[:, None]
            arc = motions[end, 2] - motions[start, 2]
            s_shape = motions[end, 2] + motions[start, 2] - 2 * self.tilts
            self.modes = np.vstack([self.modes, arc, s_shape])

        self.loads = np.column_stack([self._load_vector(case) for case in load_cases])
        self.mass_shares = (self.translations[start] + self.translations[end]).sum(axis=1) / 2
        self.is_translation = self.translations.sum(axis=(0, 1))

    def _load_vector(self, forces):
        return sum(np.array(force) @ self.translations[node] for node, force in forces.items())


class Analysis:
    """A structure's response with these sections. Each result has one value per sizing."""

    def __init__(self, structure, sections):
        self.structure, self.sections = structure, sections
        rigidities = [sections.area]
        if structure.rigid:
            rigidities += [sections.inertia, 3 * sections.inertia]
        mode_stiffness = np.hstack([MODULUS * part / structure.lengths for part in rigidities])
        weighted_modes = mode_stiffness[:, :, None] * structure.modes
        self.stiffness = structure.modes.T @ weighted_modes
        self.displacements = np.linalg.solve(self.stiffness, structure.loads)
        forces = weighted_modes @ self.displacements
        # The axes are the sizing, the mode, the member and the load case.
        self.forces = forces.reshape(len(forces), len(rigidities), len(structure.lengths), -1)

    @cached_property
    def _member_masses(self):
        return DENSITY * self.sections.area * self.structure.lengths

    @cached_property
    def _root_flexibility(self):
        """R with R K R' = I, which turns the eigenproblems into ordinary symmetric ones."""
        return np.linalg.inv(np.linalg.cholesky(self.stiffness))

    def mass(self):
        return self._member_masses.sum(axis=1)

    def stress(self, members=slice(None)):
        """The largest normal stress in these members, in any load case."""
        area, inertia, depth = self.sections.area, self.sections.inertia, self.sections.depth
        tension = np.abs(self.forces[:, 0])
        end_moment = np.abs(self.forces[:, 1:]).sum(axis=1)
        stresses = tension / area[..., None] + end_moment * (depth / 2 / inertia)[..., None]
        return stresses[:, members].max(axis=(1, 2))

    def deflection(self, axis, nodes=slice(None)):
        """The largest displacement of these nodes along an axis, in any load case."""
        moved = self.structure.translations[nodes, axis] @ self.displacements
        return np.abs(moved).max(axis=(1, 2))

    def drift(self, nodes):
        """The largest horizontal displacement between consecutive ones of these nodes."""
        moved = self.structure.translations[nodes, 0] @ self.displacements
        return np.abs(np.diff(moved, axis=1)).max(axis=(1, 2))

    def member_buckling(self):
        """The largest ratio of a member's compression to its Euler load between pins."""
        euler_loads = np.pi**2 * MODULUS * self.sections.inertia / self.structure.lengths**2
        return (-self.forces[:, 0] / euler_loads[..., None]).max(axis=(1, 2))

    def sway_buckling(self):
        """The factor on the first load case at which a frame buckles, as its members tilt."""
        tilts = self.structure.tilts
        softening = -self.forces[:, 0, :, 0] * self.structure.lengths
        geometric_stiffness = tilts.T @ (softening[:, :, None] * tilts)
        root = self._root_flexibility
        return 1 / np.linalg.eigvalsh(root @ geometric_stiffness @ root.mT)[:, -1]

    def frequency(self):
        """The lowest natural frequency, in hertz."""
        masses = self._member_masses @ self.structure.mass_shares
        masses += self.structure.carried * self.structure.is_translation
        root = self._root_flexibility
        inverse_squares = np.linalg.eigvalsh((root * masses[:, None, :]) @ root.mT)
        return 1 / (2 * np.pi * np.sqrt(inverse_squares[:, -1]))
