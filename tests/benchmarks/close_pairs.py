"""How often `represent` tells noise from a missed shape, with and without close pairs.

Run it as `python -m tests.benchmarks.close_pairs`. The pairs' distance was not chosen on these
functions. It also compares the cross-validated error with that at fresh points.
"""

import numpy as np

import rfcdesign as rfc
from rfcdesign.emulator.emulator import fit_emulator
from rfcdesign.sensitivity.runs.close_pairs import paired_blocks
from rfcdesign.sensitivity.runs.space_filling import new_design
from rfcdesign.standins.unexplained import assign_unexplained
from rfcdesign.variables.variables import as_variables

INPUTS, SEEDS, RUNS_PER_INPUT = (2, 3, 6, 10), range(5), 20


def functions(n, rng):
    """Each with whether it is noisy."""
    slopes, centres = rng.uniform(0.5, 1.5, n), rng.random((4, n))

    def smooth(x):
        return np.sqrt(0.2 + x**2 @ slopes) + x[:, 0] * x[:, -1]

    def nearest_centre(x):
        return np.linalg.norm(x[:, None] - centres, axis=2).min(axis=1)

    def with_noise(function, size):
        deviation = size * function(rng.random((1000, n))).std()
        return lambda x: function(x) + deviation * rng.normal(size=len(x))

    return {
        "nearest centre": (nearest_centre, False),
        "weakest link": (lambda x: (slopes / (0.3 + x)).max(axis=1), False),
        "jump": (lambda x: smooth(x) + 0.5 * ((x - 0.5) @ slopes > 0), False),
        "smooth, 3% noise": (with_noise(smooth, 0.03), True),
        "kinks, 50% noise": (with_noise(nearest_centre, 0.5), True),
        "ripples": (lambda x: smooth(x) + 0.1 * np.sin(90 * x @ slopes), True),
    }


def trial(variables, function, seed, paired):
    """Whether fields are chosen, and the cross-validated error as a share of the true one."""
    x = new_design(variables, RUNS_PER_INPUT * len(variables), seed, paired)
    emulator = fit_emulator(variables, x, function(x), seed, paired_blocks(variables, x))
    fresh = rfc.sample(variables, 2500, seed=99).to_numpy()
    error = np.mean((emulator.predict(fresh) - function(fresh)) ** 2)
    rugged = bool(assign_unexplained(emulator, "auto", None).fields)
    return rugged, np.mean(emulator.residuals**2) / error, error


def main():
    results = {}
    for n in INPUTS:
        for seed in SEEDS:
            for name, (function, noisy) in functions(n, np.random.default_rng(seed)).items():
                for paired in (False, True):
                    rugged, ratio, error = trial(as_variables(n), function, seed, paired)
                    results.setdefault((name, paired), []).append((rugged == noisy, ratio, error))
    for (name, paired), rows in results.items():
        right, ratios, errors = np.transpose(rows)
        by_inputs = right.reshape(len(INPUTS), -1).sum(axis=1)
        ratio, error = np.exp(np.log([ratios, errors]).mean(axis=1))
        print(
            f"{name:18} pairs: {paired!s:5} right: {right.sum():.0f} of {len(rows)} {by_inputs}, "
            f"claimed / true error: {ratio:.2f}, true error: {error:.3g}"
        )


if __name__ == "__main__":
    main()
