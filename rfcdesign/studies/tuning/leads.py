"""The winner of a race against its nearest rivals, in rounds that took no part in choosing it."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from rfcdesign.studies.optimisers.optimiser import Optimiser
from rfcdesign.studies.results.text_tables import LEVEL
from rfcdesign.studies.tuning.rounds import Round

MOST_RIVALS = 3


@dataclass(frozen=True)
class Lead:
    """The winner against one rival, in the rounds that took no part in the race.

    Attributes:
        rival: Its name.
        wins: The rounds in which the winner ended lower or, if both converged, was the sooner.
        ties: The rounds in which neither was better.
        losses: The other rounds.
        p: That of a two-sided sign test on the wins and losses. If these rounds overturned the
            race, and so chose the winner, it is multiplied by the number of pairs of finalists
            (Bonferroni's correction), and the interval is widened to match.
        median: How much lower the winner ended, in the median. It is infinite where only one of
            the two found a feasible point. The unit is the objective's own on stand-ins and on a
            single problem, and otherwise each problem's standard deviation.
        interval: An interval of at least 95% for that median, between two order statistics.
        evaluations: In the median, the evaluations after which the winner was within the tolerance
            of the rival's final value, or below it. Infinite if it mostly was not.

    Examples:
        >>> import rfcdesign as rfc
        >>> problem, methods = rfc.design({"x1": 1}, landscape="smooth"), ["nelder-mead", "random"]
        >>> rfc.tune(problem, budget=50, optimisers=methods, workers=0).leads[0].ties
        0
    """

    rival: str
    wins: int
    ties: int
    losses: int
    p: float
    median: float
    interval: tuple[float, float]
    evaluations: float

    @property
    def is_shown(self) -> bool:
        """Whether the sign test shows that the winner is the better, at the 5% level."""
        return self.wins > self.losses and self.p < LEVEL


def choose_rivals(order: Sequence[Optimiser]) -> list[Optimiser]:
    """From candidates in the order of the race: the runner-up, and the best of other methods."""
    winner, runner_up = order[:2]
    rivals = [runner_up]
    for candidate in order[2:]:
        is_new = all(candidate.method != other.method for other in (winner, *rivals))
        if is_new and len(rivals) < MOST_RIVALS:
            rivals.append(candidate)
    return rivals


def lead_over(rival: str, winner: str, rounds: Sequence[Round], comparisons: int = 1) -> Lead:
    """`comparisons` is the number of pairs from which these same rounds picked this one."""
    gains = [np.diff(played.ranks([winner, rival])).item() for played in rounds]
    wins, losses = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
    differences = [played.behind(rival, winner) for played in rounds]
    low, high = stats.quantile_test(differences).confidence_interval(1 - LEVEL / comparisons)
    p = float(stats.binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0
    return Lead(
        rival,
        wins,
        len(rounds) - wins - losses,
        losses,
        p=min(p * comparisons, 1.0),
        median=statistics.median_low(differences),
        interval=(float(np.fmax(low, -math.inf)), float(np.fmin(high, math.inf))),  # NaN if few
        evaluations=statistics.median_high(_to_match(rival, winner, played) for played in rounds),
    )


def _to_match(rival: str, winner: str, played: Round) -> float:
    """Against a rival that found no feasible point, the winner's first one counts."""
    level = min(played.best(rival) + played.tolerance, np.finfo(float).max)
    return played.runs[winner].improvements.first_hit(level) or math.inf
