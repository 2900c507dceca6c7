"""Black-box checks of what a system's responses do together, all from one sample of the system."""

import math
from collections.abc import Mapping

import numpy as np

from rfcdesign.core import progress, streams
from rfcdesign.core.arrays import Floats, frozen
from rfcdesign.problems.systems.system import System
from rfcdesign.sensitivity.report import Check, Kind, MultiReport, Report
from rfcdesign.sensitivity.sampling import heavy_tails
from rfcdesign.sensitivity.sampling.estimators import REPLICATES
from rfcdesign.sensitivity.sampling.statistics import interval
from rfcdesign.sensitivity.verdict import decide, overall

_FIRST_ROWS = 2**12  # per replicate
_BLOCK_NUMBERS = 2**20
_COMPARED_POINTS = 2**10
_ROUNDING = 1e-9  # standard deviations
# At a tolerance of 0.01, a small feasible share may be off by a quarter of itself, or by 2e-5.
_RELATIVE_FACTOR, _LEAST_FACTOR = 25, 0.002


def verify_jointly(
    system: System, reports: Mapping[str, Report], tolerance: float, budget: int, seed: int
) -> MultiReport:
    """Add the checks of the correlations and the feasible share to each response's report."""
    sample, compared = _Sample(system, seed), min(_COMPARED_POINTS, budget // 8)
    agreement = _agreement(system, compared, seed)
    left = budget - 2 * compared
    rows = min(_FIRST_ROWS, left // REPLICATES)
    while True:
        sample.add(rows)
        checks = [*sample.checks(tolerance), agreement]
        rows = min(sample.rows, left // REPLICATES - sample.rows)
        verdict = overall(check.verdict for check in checks)
        if verdict != "inconclusive" or not rows:
            break
    return MultiReport(
        reports,
        frozen(sample.correlations().mean(axis=0).clip(-1, 1)),
        verdict=overall([verdict, *(r.verdict or "inconclusive" for r in reports.values())]),
        checks=tuple(checks),
        evaluations=sample.rows * REPLICATES + 2 * compared,
    )


def _agreement(system: System, points: int, seed: int) -> Check:
    """Indices are sampled from each response alone, which must be what the system gives."""
    x, values = system.sample(points, streams.derive(seed, "responses alone"))
    alone = np.column_stack([system[name](x) for name in system.responses])
    beyond_rounding = np.abs(values - alone) - 4 * np.spacing(np.abs(alone))
    gap = float((beyond_rounding / system.definition.deviations).max(initial=0))
    verdict = overall(["pass" if gap <= _ROUNDING else "fail"])
    return Check("values", (), "system less its responses", 0.0, _ROUNDING, gap, gap, gap, verdict)


class _Sample:
    """Sums over independent points, by replicate, of the responses in standard units."""

    def __init__(self, system: System, seed: int) -> None:
        m = len(system.responses)
        self.rows = 0  # per replicate
        self._system, self._generator = system, streams.generator(seed, "responses together")
        self._sums, self._products = np.zeros((REPLICATES, m)), np.zeros((REPLICATES, m, m))
        self._powers = [heavy_tails.PowerSums() for _ in range(m)]
        self._feasible = 0

    def add(self, rows: int) -> None:
        system, made = self._system, self._system.definition
        means = np.array([response.mean for response in made.responses.values()])
        block = max(_BLOCK_NUMBERS // max(system.dimension, len(means)), 1)
        with progress.task("Sampling the responses together", rows * REPLICATES) as advance:
            for replicate, first in np.ndindex(REPLICATES, math.ceil(rows / block)):
                u = self._generator.random((min(block, rows - first * block), system.dimension))
                values = system(made.variables.from_unit(u.clip(2.0**-53)))
                self._feasible += int((system.violation_of(values) == 0).sum())
                y = (values - means) / made.deviations
                self._sums[replicate] += y.sum(axis=0)
                self._products[replicate] += y.T @ y
                for powers, column in zip(self._powers, y.T, strict=True):
                    powers.add(column)
                advance(len(y))
        self.rows += rows

    def _covariances(self) -> Floats:
        """Per replicate, about the whole sample's mean: shape (replicates, m, m)."""
        means = self._sums / self.rows
        mean = means.mean(axis=0)
        crossed = means[:, :, None] * mean
        return np.asarray(
            self._products / self.rows - crossed - crossed.transpose(0, 2, 1) + np.outer(mean, mean)
        )

    def correlations(self) -> Floats:
        """Per replicate, linearised about the whole sample's. NaN for a constant response."""
        covariances = self._covariances()
        variances = covariances.diagonal(axis1=1, axis2=2)
        pooled = np.where(variances.mean(axis=0) > 1e-14, variances.mean(axis=0), np.nan)
        scaled, excess = covariances / np.sqrt(np.outer(pooled, pooled)), variances / pooled - 1
        return np.asarray(scaled - scaled.mean(axis=0) * (excess[..., None] + excess[:, None]) / 2)

    def _unseen(self) -> Floats:
        """The share of each response's variance that the sample may have missed."""
        points, shares = self.rows * REPLICATES, []
        variances = self._covariances().diagonal(axis1=1, axis2=2).T
        responses = self._system.definition.responses.values()
        for response, powers, replicates in zip(responses, self._powers, variances, strict=True):
            missing = heavy_tails.missing_share(replicates, powers.kurtosis, 1.0, math.inf)
            hidden = heavy_tails.can_hide(response, powers.variance, points)
            stated = missing if response.indices.exact and hidden else 0.0
            shares.append(max(stated, float(heavy_tails.unseen_share(powers.kurtosis, points))))
        return np.array(shares)

    def checks(self, tolerance: float) -> list[Check]:
        from scipy.stats import binomtest

        system, points = self._system, self.rows * REPLICATES
        j, k = np.nonzero(np.triu(~np.isnan(system.correlation), 1))
        samples, unseen = self.correlations()[:, j, k].T, self._unseen()
        estimates = samples.mean(axis=1, keepdims=True)
        kurtosis = max(powers.kurtosis for powers in self._powers)
        samples = estimates + heavy_tails.stretch(kurtosis, points) * (samples - estimates)
        claims: list[tuple[Kind, tuple[str, ...], str, float, float, float]] = []
        for a, b, estimate in zip(j, k, estimates[:, 0].tolist(), strict=True):
            pair, stated = (system.responses[a], system.responses[b]), system.correlation[a, b]
            claims.append(
                ("correlation", pair, " and ".join(pair), float(stated), tolerance, estimate)
            )
        if system.limits:
            allowed = tolerance * min(max(_RELATIVE_FACTOR * system.feasible, _LEAST_FACTOR), 1)
            share = self._feasible / points
            claims.append(("feasible", (), "feasible share", system.feasible, allowed, share))

        def intervals(level: float) -> Floats:
            low, high = interval(samples, level)
            ends = np.column_stack([low - unseen[j] - unseen[k], high + unseen[j] + unseen[k]])
            if not system.limits:
                return ends
            return np.vstack([ends, binomtest(self._feasible, points).proportion_ci(1 - level)])

        if not claims:
            return []
        decisions = decide([c[3] for c in claims], [c[4] for c in claims], intervals)
        return [Check(*c, *decision) for c, decision in zip(claims, decisions, strict=True)]
