"""What speaks against the instances, gathered by kind with the outputs that it concerns."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from rfcdesign.core.errors import abridged
from rfcdesign.sensitivity.runs.preparation import Runs
from rfcdesign.standins.outputs import Output

DEPENDENT = (
    "The inputs of the runs are not independent, so the instances extend the fit to designs "
    "unlike any that was run."
)

_RUNS_PER_INPUT = 10
_FAILED = 0.1  # a share of the rows
_MEAN_GAP = 0.5  # from the runs' mean, in their standard deviations
_VARIANCE_GAP = 2.0  # as a factor on their variance


def gathered(sentences: Mapping[str, Sequence[str]]) -> list[str]:
    """Each distinct sentence once, led by the outputs that it concerns unless those are all."""
    concerned = defaultdict(list)
    for name, of_output in sentences.items():
        for sentence in dict.fromkeys(of_output):
            concerned[sentence].append(name)
    return [
        sentence if len(names) == len(sentences) else f"{abridged(names)}: {sentence}"
        for sentence, names in concerned.items()
    ]


def too_few(output: Output) -> str | None:
    """The statement that the data are too few for an output, if they are."""
    emulator = output.emulator
    if not emulator.informative:
        return (
            "The data are too few, or too noisy: the fit predicts under half the variance, so "
            "the instances are mostly a guess."
        )
    needed = _RUNS_PER_INPUT * max(len(emulator.variables), 3)
    if emulator.process is not None and len(emulator.y) < needed:
        return f"The data are too few to be sure of the fit, which needs about {needed:,} runs."
    return None


def doubts(output: Output) -> list[str]:
    """The signs that optimisers could rank otherwise on the instances than on the simulator."""
    runs = output.runs
    signs = [too_few(output), DEPENDENT if runs.dependent else None]
    if runs.left_out > _FAILED * runs.rows:
        signs.append(f"Over {_FAILED:.0%} of the runs failed, and the instances never fail.")
    return [sign for sign in signs if sign]


def warnings(output: Output) -> list[str]:
    """The `doubts`, and whatever else makes the instances unlike the runs."""
    emulator = output.emulator
    # Cross-validation cannot show this, since it tests the fit only where there are runs.
    if emulator.usable and _moments_differ(output.runs, emulator.mean, emulator.variance):
        return [
            *doubts(output),
            "The runs' mean and variance are not kept, because the runs cover the inputs unevenly "
            "or at few levels. Give the distributions that they were drawn from, or add runs.",
        ]
    return doubts(output)


def _moments_differ(runs: Runs, mean: float, variance: float) -> bool:
    """Whether they are far from those of the runs, which a long tail leaves uncertain."""
    standard = (runs.y - runs.y.mean()) / runs.y.std()
    by_chance = 2 * math.sqrt(float(np.var(standard**2)) / len(standard))
    if abs(math.log(variance / runs.y.var())) > math.log(_VARIANCE_GAP) + by_chance:
        return True
    return bool(abs(mean - runs.y.mean()) > _MEAN_GAP * runs.y.std())
