"""Machine operations that Numba has no function for. Each has a plain twin for when it is off."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce
from operator import mul
from typing import TYPE_CHECKING, Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rfcdesign.core.arrays import Floats
from rfcdesign.core.compiled import INTERPRETED

BLOCK = 128  # points that go through a component together
STACK = 1024  # doubles of work space that need no allocation

# The address of some doubles. Indexing one costs no test for a negative index and no reference
# count, either of which would keep a loop from vectorising.
Pointer = Any


def _estrin(coefficients: Sequence[Any], v: Any, fused: Callable[..., Any], times: Any) -> Any:
    """A polynomial as Horner's rule in v^4 over cubics, whose chains a processor can overlap."""

    def horner(numbers: Sequence[Any], variable: Any) -> Any:
        return reduce(lambda total, number: fused(total, variable, number), reversed(numbers))

    cubics = [horner(coefficients[k : k + 4], v) for k in range(0, len(coefficients), 4)]
    return horner(cubics, times(times(v, v), times(v, v)))


if TYPE_CHECKING or INTERPRETED:

    def polynomial(*coefficients: float) -> Callable[[float], float]:
        """The function with these coefficients, from the constant up."""
        return lambda v: _estrin(coefficients, v, fma, mul)

    def fma(a: float, b: float, c: float) -> float:
        """`a * b + c` with one rounding."""
        plain = np.float64(a) * b + c
        return np.float64(Fraction(a) * Fraction(b) + Fraction(c)) if np.isfinite(plain) else plain

    def bits(value: float) -> Any:
        return np.float64(value).view(np.uint64)

    def from_bits(word: Any) -> float:
        return float(np.uint64(word).view(np.float64))

    def scratch() -> Pointer:
        """`BLOCK` doubles on the stack, which last until the calling function returns."""
        return np.zeros(BLOCK)

    def stack() -> Pointer:
        """The same with `STACK` doubles."""
        return np.zeros(STACK)

    def pointer(array: Floats) -> Pointer:
        """The start of a contiguous array. Call `release` on the array after the last use."""
        return array.reshape(-1)

    def moved(start: Pointer, offset: int) -> Pointer:
        return start[offset:]

    def fetch(start: Pointer, offset: Any) -> float:
        """`start[offset]`, in a loop that stays scalar: many processors gather more slowly."""
        return float(start[offset])

    def release(array: Floats) -> None:
        """Numba frees an array after the last statement that names it."""

    # Chains of kernels are not used when Numba is off, so these two need no twin.
    def at_address(address: float) -> Pointer:
        """The doubles whose address has the bits of this number."""
        raise NotImplementedError

    def call_address(address: float, program: Pointer, point: Any, carry: complex) -> complex:
        """Call the compiled kernel at an address, with the types that it was compiled for."""
        raise NotImplementedError

else:
    _REAL, _POINTER = types.float64, types.CPointer(types.float64)

    def polynomial(*coefficients):
        def emit(context, builder, signature, args):
            constants = [ir.Constant(ir.DoubleType(), number) for number in coefficients]
            return _estrin(constants, *args, builder.fma, builder.fmul)

        return intrinsic(lambda typing, v: (_REAL(_REAL), emit))

    @intrinsic
    def fma(typing, a, b, c):
        return _REAL(_REAL, _REAL, _REAL), lambda context, builder, _, args: builder.fma(*args)

    @intrinsic
    def bits(typing, value):
        word = ir.IntType(64)
        return types.uint64(_REAL), lambda context, builder, _, args: builder.bitcast(*args, word)

    @intrinsic
    def from_bits(typing, word):
        real = ir.DoubleType()
        return _REAL(types.uint64), lambda context, builder, _, args: builder.bitcast(*args, real)

    def _on_stack(count):
        def emit(context, builder, signature, args):
            with builder.goto_entry_block():
                block = builder.alloca(ir.ArrayType(ir.DoubleType(), count))
                block.align = 64
            return cgutils.gep_inbounds(builder, block, 0, 0)

        return intrinsic(lambda typing: (_POINTER(), emit))

    scratch, stack = _on_stack(BLOCK), _on_stack(STACK)

    @intrinsic
    def pointer(typing, array):
        def emit(context, builder, signature, args):
            return context.make_array(array)(context, builder, *args).data

        return _POINTER(array), emit

    @intrinsic
    def moved(typing, start, offset):
        def emit(context, builder, signature, args):
            return builder.gep(args[0], [args[1]], inbounds=True)

        return _POINTER(_POINTER, types.int64), emit

    @intrinsic
    def fetch(typing, start, offset):
        def emit(context, builder, signature, args):
            return builder.load_atomic(builder.gep(args[0], [args[1]]), "unordered", 8)

        return _REAL(_POINTER, types.int64), emit

    def _as_pointer(builder, address, pointer_type):
        return builder.inttoptr(builder.bitcast(address, ir.IntType(64)), pointer_type)

    @intrinsic
    def at_address(typing, address):
        def emit(context, builder, signature, args):
            return _as_pointer(builder, args[0], context.get_value_type(_POINTER))

        return _POINTER(_REAL), emit

    @intrinsic
    def call_address(typing, address, program, point, carry):
        def emit(context, builder, signature, args):
            convention, arguments = context.call_conv, signature.args[1:]
            kind = convention.get_function_type(carry, arguments)
            kernel = _as_pointer(builder, args[0], kind.as_pointer())
            _, total = convention.call_function(builder, kernel, carry, arguments, args[1:])
            return total

        return carry(_REAL, program, point, carry), emit

    @intrinsic
    def release(typing, array):
        return types.none(array), lambda context, builder, _, args: context.get_dummy_value()
