"""The CPU time of `represent` and `tune` on a design of 12 variables with 5 constraints.

python -m examples.transfer.tuning_time
"""

import time
from itertools import pairwise

import rfcdesign as rfc

from .designs import FIXED, KN, MM, at_least, deflection, sizing, stress
from .structures import Analysis, Structure, rectangles
from .trials import represent

BUDGET = 400


def six_steps():
    """A stepped cantilever with a load at its tip: six widths, and then six depths."""
    nodes, members = [(0.5 * k, 0) for k in range(7)], list(pairwise(range(7)))
    structure = Structure(nodes, members, {0: FIXED}, [{6: (0, -20 * KN)}], rigid=True)

    def sections(points):
        return rectangles(points[:, :6] * MM, points[:, 6:] * MM)

    return sizing(
        "six_steps", structure, sections, [(20, 60)] * 6 + [(100, 300)] * 6,
        root_stress=stress(180, [0, 1]),
        middle_stress=stress(180, [2, 3]),
        tip_stress=stress(180, [4, 5]),
        deflection=deflection(25, axis=1, nodes=[6]),
        frequency=at_least(25, Analysis.frequency),
    )  # fmt: skip


def main():
    start = time.process_time()
    like = represent(six_steps())
    fitted = time.process_time()
    print(rfc.tune(like, budget=BUDGET, workers=0))
    print(f"CPU: represent {fitted - start:.0f} s, tune {time.process_time() - fitted:.0f} s")


if __name__ == "__main__":
    main()
