"""How far a ranking of optimisers on the instances can be trusted, as far as the runs can tell.

Q2 is ruled by the worst designs, and an optimiser spends its time among the best. So the error
that counts is the one among the best runs, against how much those differ from each other.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rfcdesign.core.arrays import Floats
from rfcdesign.emulator.emulator import Emulator

_BEST_SHARE, _FEWEST = 0.2, 10
_RESOLVED = 0.1  # in the transfer study, rankings held on every problem with a smaller error


@dataclass(frozen=True)
class Trust:
    """Whether a ranking of optimisers on the instances should hold on the simulator.

    Attributes:
        level: "high" if the fits resolve the best runs. "low" if there is a sign against the
            instances. Otherwise "unknown": the runs cannot tell.
        error: The cross-validated error among the best fifth of the runs, as a share of their
            spread. Of several outputs that matter, the largest.
        statement: The same in a sentence or two.

    Examples:
        >>> import numpy as np, rfcdesign as rfc
        >>> X = np.random.default_rng(0).random((60, 2))
        >>> rfc.represent(X, X[:, 0] - X[:, 1] ** 2).trust.level
        'high'
    """

    level: Literal["high", "unknown", "low"]
    error: float
    statement: str


def error_among_best(emulator: Emulator, ranks: Floats) -> float:
    """Over the runs with the lowest `ranks` (N,): the mean error against the mean deviation."""
    best = np.argsort(ranks, kind="stable")[: max(_FEWEST, round(_BEST_SHARE * len(ranks)))]
    y = emulator.y[best]
    spread = np.abs(y - np.median(y)).mean() or emulator.y.std()
    return float(np.abs(emulator.residuals[best]).mean() / spread)


def assess(errors: Mapping[str, float], doubts: Sequence[str], feasible: bool) -> Trust:
    """From each relevant output's error, the signs against the instances, and a feasible run."""
    name = max(errors, key=errors.__getitem__)
    error = errors[name]
    size = "under 1%" if error < 0.01 else f"{error:.0%}"
    among = f"among the best runs, the fit of {name} errs by {size} of their spread"
    if doubts:
        return Trust("low", error, f"Trust in a ranking of optimisers is low. {doubts[0]}")
    if error <= _RESOLVED and feasible:
        others = ", and no other errs more" if len(errors) > 1 else ""
        return Trust(
            "high",
            error,
            f"Trust in a ranking of optimisers is high, since the fits tell the best runs apart: "
            f"{among}{others}. Detail that is finer than the runs resolve could still change it.",
        )
    cause = among if feasible else "none of them is known to be feasible"
    return Trust(
        "unknown",
        error,
        f"The runs cannot tell whether a ranking of optimisers will hold: {cause}, so the shape "
        "near the optimum is a guess. The instances round off any kinks, so they may flatter "
        "gradient methods. More runs would help: `sample` with `extend` plans them.",
    )
