"""The kernels of several kinds at one point, in a single call from Python.

At one point a call from Python costs as much as a kernel's work. A chain therefore lists the
addresses of the kernels and of their programs, and compiled code calls them in turn. It is a part
of a program: the number of steps, and for each its kernel, its program and its components' count.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import types

from rfcdesign.components.kernels.driver import Point
from rfcdesign.components.kernels.intrinsics import Pointer, at_address, call_address, moved
from rfcdesign.core.arrays import Floats
from rfcdesign.core.compiled import inlined

_KERNEL, _PROGRAM, _COUNT, _PER_STEP = range(4)
_POINTER = types.CPointer(types.float64)
_SIGNATURE = _POINTER, types.NamedTuple((_POINTER, types.int64, _POINTER), Point), types.complex128


class Step(NamedTuple):
    """A kernel `(program, point, carry)`, which needs `rows` of work space for its `entries`."""

    kernel: Callable[..., complex]
    program: Floats
    rows: int
    entries: int
    inner: Sequence["Step"] = ()  # those that `program` chains, which this keeps in memory


def chained(steps: Sequence[Step]) -> Floats:
    """Their chain. It is valid in this process alone, and only while the steps exist."""
    chain = np.empty((len(steps), _PER_STEP))
    words = chain.view(np.uint64)
    words[:, _KERNEL] = [_address(step.kernel) for step in steps]
    words[:, _PROGRAM] = [step.program.ctypes.data for step in steps]
    chain[:, _COUNT] = [step.entries for step in steps]
    return np.append(len(steps), chain)


def _address(kernel: Any) -> int:
    kernel.compile(_SIGNATURE)
    compiled = kernel.overloads[_SIGNATURE]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


@inlined
def run_chain(chain: Pointer, point: Point, carry: complex) -> complex:
    """`carry` plus each step's sum, or the steps' components in turn if the point is `apart`."""
    for k in range(int(chain[0])):
        step = moved(chain, 1 + _PER_STEP * k)
        carry = call_address(step[_KERNEL], at_address(step[_PROGRAM]), point, carry)
        point = Point(point.work, point.apart, moved(point.parts, point.apart * int(step[_COUNT])))
    return carry


@inlined
def after_chain(chain: Pointer) -> Pointer:
    return moved(chain, 1 + _PER_STEP * int(chain[0]))
