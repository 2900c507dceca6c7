"""All responses at once: each shared component is evaluated once, and added to each response."""

import math
from typing import Any

import numpy as np

from rfcdesign.components.kernels.driver import carried
from rfcdesign.components.kernels.intrinsics import BLOCK, fma, moved, pointer, scratch
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats, Ints
from rfcdesign.core.compiled import compiled
from rfcdesign.problems.definition import Definition
from rfcdesign.problems.evaluation import Evaluator
from rfcdesign.problems.systems.definition import SystemDefinition

_CACHED = 2**17  # components' values that stay in the cache
_UNKNOWN_REACH = 1e4  # standard deviations, for a component without a range
_SAMPLED = 2**22  # numbers at a time


class SystemEvaluator(Evaluator):
    """Its `values` have shape (N, m). They are summed as a single response's are."""

    def __init__(self, system: SystemDefinition) -> None:
        super().__init__(system.variables, [(1.0, own) for own in system.components])
        row = {id(term): k for k, (_, term) in enumerate(t for s in self._sums for t in s.terms)}
        responses = list(system.responses.values())
        self._count, self.shape = len(row), (len(responses),)
        self._rows = min(self._rows, max(1, _CACHED // len(row) // BLOCK) * BLOCK)
        self._mixing = (
            np.cumsum([0, *(len(own.components) for own in responses)]),
            np.array([row[id(term)] for own in responses for term in own.components]),
            np.array([weight for own in responses for weight in own.weights]),
            np.array([(own.constant, _offset(own)) for own in responses]),
        )

    def _values(self, x: Floats, out: Floats) -> bool:
        parts, first = np.empty((self._count, len(x))), 0
        for own in self._sums:
            if not own.fill(x, parts[first : (first := first + len(own.terms))]):
                return False
        _mix(parts, *self._mixing, out)
        return True

    def sample(self, size: int, seed: int) -> Floats:
        """The responses (size, m) at independent points, which are not kept."""
        variables, rng = self._variables, streams.generator(seed, "responses")
        step = max(1, _SAMPLED // len(variables))
        counts = (min(step, size - first) for first in range(0, size, step))
        blocks = (variables.from_unit(rng.random((count, len(variables)))) for count in counts)
        return np.concatenate([self.values(block) for block in blocks])


def _offset(response: Definition) -> float:
    """A number far above the terms' sum, as `kernels.driver.add` needs one."""
    unknown = _UNKNOWN_REACH * math.sqrt(response.variance)
    ranges = ((weight, own.value_range()) for weight, own in response.terms)
    reach = sum(abs(w) * max(map(abs, ends)) if ends else unknown for w, ends in ranges)
    return math.ldexp(12, math.frexp(reach)[1])


@compiled
def _mix(
    parts: Floats, starts: Ints, rows: Ints, weights: Floats, levels: Floats, out: Any
) -> None:
    """Response j has the entries from `starts[j]` on, and `levels[j]`: its constant and offset."""
    count, high, low = parts.shape[1], scratch(), scratch()
    for first in range(0, count, BLOCK):
        size, block = min(BLOCK, count - first), moved(pointer(parts), first)
        for j in range(len(levels)):
            for i in range(size):
                high[i], low[i] = levels[j, 1], 0.0
            for k in range(starts[j], starts[j + 1], 2):  # two at a time halves the memory traffic
                other = min(k + 1, starts[j + 1] - 1)
                a, b = moved(block, rows[k] * count), moved(block, rows[other] * count)
                v, w = weights[k], weights[other] if other > k else 0.0
                for i in range(size):
                    middle = fma(v, a[i], high[i])
                    end = fma(w, b[i], middle)
                    low[i] += fma(v, a[i], high[i] - middle) + fma(w, b[i], middle - end)
                    high[i] = end
            for i in range(size):
                total = carried(complex(levels[j, 0]), high[i] - levels[j, 1], low[i])
                out[first + i, j] = total.real
