"""A transformed scale for an output with a long tail or a sharp floor, after Box and Cox (1964)."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import linalg, optimize

from rfcdesign.core.arrays import Floats
from rfcdesign.sensitivity.runs.preparation import Runs
from rfcdesign.synthesis.represent.series import legendre_values

_GAPS = np.linspace(-9, 3, 25)  # logarithms of the shift's distance from the runs, in spreads
_WORTH_A_FIT = math.log(1.5)  # the gain on a rigid model, as a factor on its squared error
_NAMES = {0.0: "logarithm", 0.5: "square", 2.0: "square root"}


@dataclass(frozen=True)
class Transform:
    """The output is `shift + factor * t ** power` of what is fitted, or exp(t) for a power of 0."""

    power: float = 1.0
    shift: float = 0.0
    factor: float = 1.0

    @property
    def plain(self) -> bool:
        return self.power == 1

    def __call__(self, y: Floats) -> Floats:
        """The values to fit."""
        scaled = (y - self.shift) / self.factor
        return np.asarray(scaled ** (1 / self.power) if self.power else np.log(scaled))

    def invert(self, t: Floats) -> Floats:
        if self.plain:
            return t
        scaled = t.clip(0) ** self.power if self.power else np.exp(t.clip(max=100))
        return np.asarray(self.shift + self.factor * scaled)

    def __str__(self) -> str:
        if self.plain:
            return "the output"
        side = "above" if self.factor > 0 else "below"
        of = f"the output's distance {side} {self.shift:.4g}" if self.shift else "the output"
        return f"the {_NAMES[self.power]} of {of}"


def rigid_basis(runs: Runs) -> Floats:
    """Orthonormal columns (N, p) of a model that costs no search: main effects, and some pairs."""
    u, room = runs.variables.coordinates(runs.x), len(runs.y) // 3
    lines, curves, finer = [], [], []
    for marginal, x, own in zip(runs.variables.marginals, runs.x.T, u.T, strict=True):
        if not marginal.measure.ordered:
            curves += [x == level for level in np.unique(x)[1:]]
            continue
        _, line, square, cube = legendre_values(own, 3)
        lines.append(line)
        curves.append(square)
        finer.append(np.log(x) if x.min() > 0 else cube)
    columns = [np.ones(len(u)), *lines]
    pairs = [a * b for a, b in combinations(lines, 2)] if len(lines) ** 2 < 2 * room else []
    for more in (curves, finer, pairs):
        columns += more if len(columns) + len(more) <= room else []
    return np.asarray(linalg.orth(np.array(columns, dtype=float).T))


def propose_transform(basis: Floats, y: Floats, positive: bool) -> Transform | None:
    """The likeliest transform under the rigid model, if it is clearly likelier than none.

    For a `positive` output, it is one that keeps it so.
    """

    def misfit(transform: Transform) -> float:
        """The logarithm of the squared error, brought back to the output's own scale."""
        t, scaled = transform(y), (y - transform.shift) / transform.factor
        exponent = 1 / transform.power if transform.power else 0.0
        slope = math.log((exponent or 1) / abs(transform.factor))
        slope += 0.0 if transform.plain else (exponent - 1) * float(np.log(scaled).mean())
        error = linalg.norm(t - basis @ (t @ basis)) + 1e-13 * linalg.norm(t)
        return 2 * (math.log(error) - slope)

    found = []
    for sign in (1,) if positive else (1, -1):
        end = float((sign * y).min())
        spread = float(np.median(sign * y)) - end or float(y.std())
        # The gap must show in doubles, and leave the shift of a positive output at 0 or above.
        gaps = _GAPS[spread * np.exp(_GAPS) > 1e-12 * abs(end)]
        gaps = gaps[spread * np.exp(gaps) < end] if positive else gaps
        for power in _NAMES if sign > 0 else (0.0,):

            def at(
                gap: float,
                power: float = power,
                sign: int = sign,
                end: float = end,
                spread: float = spread,
            ) -> Transform:
                distance = spread * math.exp(gap)
                return Transform(power, sign * (end - distance), sign * (spread + distance))

            if sign * end > 0 and sign > 0:
                found.append(Transform(power, 0.0, end + spread))
            if len(gaps) > 1:
                k = int(np.argmin([misfit(at(gap)) for gap in gaps]))
                around = gaps[max(k - 1, 0)], gaps[min(k + 1, len(gaps) - 1)]
                best = optimize.minimize_scalar(
                    lambda gap: misfit(at(gap)), bounds=around, options={"xatol": 1e-9}
                )
                found.append(at(best.x))
    # A shift is one more parameter, and must earn its place.
    best = min(found, key=lambda own: misfit(own) + bool(own.shift) * 8 / len(y), default=None)
    return best if best and misfit(best) < misfit(Transform()) - _WORTH_A_FIT else None
