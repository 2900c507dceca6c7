"""A user's optimiser, for own_optimiser.toml."""

import numpy as np


def hill_climber(objective, bounds, budget, seed, step=0.1):
    """Change one variable at a time, and keep what is no worse. The study ends the loop."""
    rng = np.random.default_rng(seed)
    low, high = bounds.T
    x = rng.uniform(low, high)
    value = objective(x)
    while True:
        trial, axis = x.copy(), rng.integers(len(x))
        trial[axis] += step * (high[axis] - low[axis]) * rng.standard_cauchy()
        if (found := objective(trial)) <= value:
            x, value = trial, found
