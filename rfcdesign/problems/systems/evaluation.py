"""All responses at once: each shared component is evaluated once, and added to each response.

The mixing program has the number of responses, and for each: its constant, the offset of its sum,
and the number of its components, each of which then has its row and its weight.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rfcdesign.components.kernel_sum import point_function
from rfcdesign.components.kernels.chain import Step, after_chain, run_chain
from rfcdesign.components.kernels.driver import COUNT, ROWS, Point, body_of, carried, locate
from rfcdesign.components.kernels.intrinsics import (
    BLOCK,
    STACK,
    Pointer,
    fma,
    moved,
    pointer,
    release,
    scratch,
    stack,
)
from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.compiled import brief, compiled, inlined
from rfcdesign.problems.definition import Definition, JointDefinition
from rfcdesign.problems.evaluation import Evaluator

_CACHED = 2**17  # components' values that stay in the cache
_UNKNOWN_REACH = 1e4  # standard deviations, for a component without a range
_SAMPLED = 2**22  # numbers at a time


class SystemEvaluator(Evaluator):
    """Its `values` have shape (N, m). They are summed as a single response's are."""

    def __init__(self, system: JointDefinition) -> None:
        super().__init__(system.variables, [(1.0, component) for component in system.components])
        ordered = [component for kind in self._sums for _, component in kind.terms]
        row = {id(component): k for k, component in enumerate(ordered)}
        self.shape, self._count = (len(system.responses),), len(ordered)
        self._rows = min(self._rows, max(1, _CACHED // self._count // BLOCK) * BLOCK)
        mixing: list[float] = [len(system.responses)]
        for response in system.responses.values():
            mixing += [response.constant, _offset(response), len(response.components)]
            for weight, component in response.terms:
                mixing += [row[id(component)], weight]
        self._mixing = np.array(mixing, dtype=float)

    def _point_function(self, steps: list[Step]) -> Callable[[Floats], Any] | None:
        if sum(step.entries for step in steps) != self._count:
            return None  # a component takes several entries, so a kernel cannot give it apart
        return point_function(_responses_at, steps, self._variables, self._mixing)

    def _values(self, x: Floats, out: Floats) -> bool:
        parts, first = np.empty((self._count, len(x))), 0
        for kind in self._sums:
            if not kind.fill(x, parts[first : first + len(kind.terms)]):
                return False
            first += len(kind.terms)
        _mix_all(self._mixing, parts, out)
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
    reach = 0.0
    for weight, component in response.terms:
        if ends := component.value_range():
            reach += abs(weight) * max(map(abs, ends))
        else:
            reach += _UNKNOWN_REACH * math.sqrt(response.variance)
    return math.ldexp(12, math.frexp(reach)[1])


@inlined
def _mix(mixing: Pointer, parts: Pointer, stride: int, size: int, out: Pointer) -> None:
    """Write the responses (size, m) at a block of points. A row of `parts` is `stride` long."""
    responses, entry, high, low = int(mixing[0]), moved(mixing, 1), scratch(), scratch()
    for j in range(responses):
        constant, offset, count, terms = entry[0], entry[1], int(entry[2]), moved(entry, 3)
        for i in range(size):
            high[i], low[i] = offset, 0.0
        for k in range(0, count, 2):  # two at a time halves the memory traffic
            other = min(k + 1, count - 1)
            a = moved(parts, int(terms[2 * k]) * stride)
            b = moved(parts, int(terms[2 * other]) * stride)
            v, w = terms[2 * k + 1], terms[2 * other + 1] if other > k else 0.0
            for i in range(size):
                middle = fma(v, a[i], high[i])
                end = fma(w, b[i], middle)
                low[i] += fma(v, a[i], high[i] - middle) + fma(w, b[i], middle - end)
                high[i] = end
        for i in range(size):
            out[i * responses + j] = carried(complex(constant), high[i] - offset, low[i]).real
        entry = moved(terms, 2 * count)


@compiled
def _mix_all(mixing: Floats, parts: Floats, out: Floats) -> None:
    """From the components' values (components, N) to the responses (N, m)."""
    count, responses = out.shape
    for first in range(0, count, BLOCK):
        block, target = moved(pointer(parts), first), moved(pointer(out), first * responses)
        _mix(pointer(mixing), block, count, min(BLOCK, count - first), target)


@brief
def _responses_at(program: Floats, x: Floats) -> Floats | None:
    """The program's body is a chain and the mixing program."""
    head = pointer(program)
    size = int(head[ROWS] + head[COUNT])
    space = np.empty(size) if size > STACK else program
    work = pointer(space) if size > STACK else stack()
    if not locate(head, x, work):
        return None
    chain, parts = body_of(head), moved(work, int(head[ROWS]))
    run_chain(chain, Point(work, 1, parts), 0j)
    mixing = after_chain(chain)
    responses = np.empty(int(mixing[0]))
    _mix(mixing, parts, 1, 1, pointer(responses))
    release(space)
    return responses
