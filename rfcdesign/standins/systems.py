"""The responses of an instance as one system, with the figures that only sampling can give."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import qmc

from rfcdesign.core import streams
from rfcdesign.problems.definition import Definition
from rfcdesign.problems.systems.definition import SystemDefinition
from rfcdesign.problems.systems.evaluation import SystemEvaluator

_BLOCK = 2**14  # points at a time
_HITS = 1000  # feasible points to stop at
_MOST_WORK = 2**24  # points times inputs times responses


def sampled_system(
    responses: Mapping[str, Definition],
    objectives: tuple[str, ...],
    limits: Mapping[str, tuple[float, float]],
    provenance: Mapping[str, Any],
    key: int,
) -> SystemDefinition:
    """The system with its correlations and feasible share, from a scrambled Sobol' sequence."""
    m = len(responses)
    system = SystemDefinition(responses, np.eye(m), objectives, dict(limits), provenance=provenance)
    variables, evaluator = system.variables, SystemEvaluator(system)
    sequence = qmc.Sobol(len(variables), rng=streams.generator(key, "figures"))
    means = np.array([response.mean for response in responses.values()])
    most_points = _MOST_WORK // max(len(variables) * m, 64)
    sums, products, hits, total = np.zeros(m), np.zeros((m, m)), 0, 0
    while not total or (hits < _HITS and total < most_points):
        values = evaluator.values(variables.from_unit(sequence.random(_BLOCK)))
        standard = (values - means) / system.deviations
        sums, products = sums + standard.sum(axis=0), products + standard.T @ standard
        hits, total = hits + int((system.violation(values) == 0).sum()), total + _BLOCK
    covariance = products - np.outer(sums, sums) / total
    deviations = np.sqrt(covariance.diagonal())
    correlation = (covariance / np.outer(deviations, deviations)).clip(-1, 1)
    return replace(system, correlation=correlation, feasible=hits / total)
