"""A made-up simulator of a bracket's cost, for docs/represent.md.

Run as a script, it writes a table of runs to runs.csv.
"""

import numpy as np
import pandas as pd
from scipy.stats import qmc

BOUNDS = {"thickness": (2, 8), "height": (20, 60), "fillet": (1, 6), "ribs": (0.1, 0.9)}


def cost(x):
    """Mass and a penalty on stress, with the ripple of a mesh that changes with the shape."""
    thickness, height, fillet, ribs = x.T
    mass = 0.01 * thickness * height * (1 + ribs) + 0.05 * fillet**2
    stress = 400 / (thickness * height * (0.5 + ribs)) * (1 + 1 / fillet)
    ripple = np.sin(11 * thickness) + np.sin(1.7 * height + 9 * fillet)
    return mass + stress + 0.25 * ripple


def write_runs(path, count=200):
    """Every fortieth run fails, as real ones do."""
    low, high = np.transpose(list(BOUNDS.values()))
    x = qmc.scale(qmc.LatinHypercube(len(BOUNDS), rng=0).random(count), low, high).round(3)
    table = pd.DataFrame(x, columns=list(BOUNDS)).assign(cost=cost(x).round(4).astype(object))
    table.loc[39::40, "cost"] = "failed"
    table.to_csv(path, index=False, mode="x")


if __name__ == "__main__":
    write_runs("runs.csv")
