"""The Walsh-Hadamard transform. Storing takes longer than adding, so each pass does several index bits."""

from collections.abc import Callable
from math import sqrt
from typing import Any

from numba import types

from qexp.engines.batched.jit import intrinsic, part, routine
from qexp.engines.batched.lanes import LanesArray, multiply_add, repeat


def _butterfly(bits: int) -> Callable:
    """The transform of 2**bits values, from `start` on and `stride` apart, in registers."""

    def lower(context: Any, builder: Any, signature: Any, values: list) -> None:
        def places(argument: int) -> list:
            data = context.make_array(signature.args[argument])(context, builder, values[argument]).data
            first, stride = builder.gep(data, [values[2]]), values[3]
            return [builder.gep(first, [builder.mul(stride, stride.type(k))]) for k in range(2**bits)]

        parts = [builder.load(place, align=8) for place in places(0)]
        scale = repeat(context, builder, None, None, context.get_constant(types.float64, sqrt(0.5**bits)))
        for bit in range(bits):
            for low in (k for k in range(2**bits) if not k >> bit & 1):
                high = low | 1 << bit
                a, b = parts[low], parts[high]
                if bit:
                    parts[low], parts[high] = builder.fadd(a, b), builder.fsub(a, b)
                else:  # The scale goes in here, which moves work from the adders to the multipliers.
                    a = builder.fmul(scale, a)
                    parts[low] = multiply_add(builder, scale, b, a)
                    parts[high] = multiply_add(builder, builder.fneg(scale), b, a)
        for place, value in zip(places(1), parts, strict=True):
            builder.store(value, place, align=8)

    def typer(context: Any, source: Any, target: Any, start: Any, stride: Any) -> Any:
        return types.void(source, target, types.int64, types.int64), lower

    return intrinsic(typer)


_TWO, _FOUR, _EIGHT, _SIXTEEN = map(_butterfly, (1, 2, 3, 4))


@part
def hadamard(values: LanesArray, count: int, stride: int) -> None:
    """The orthonormal transform of the first values, over the index bits from `stride` up."""
    hadamard_into(values, values, count, stride)


@routine
def hadamard_into(source: LanesArray, target: LanesArray, count: int, stride: int) -> None:
    """As `hadamard`, into other memory or the same. There must be at least one bit."""
    # Where eights would leave a factor of 2 over (powers of 8 leave 1 modulo 7), a first pass takes it along.
    if count // stride % 7 == 2 and count >= 16 * stride:
        for k in range(count // 16):
            _SIXTEEN(source, target, k + 15 * (k & -stride), stride)
        source, stride = target, 16 * stride
    while 8 * stride <= count:
        for k in range(count // 8):
            _EIGHT(source, target, k + 7 * (k & -stride), stride)
        source, stride = target, 8 * stride
    for k in range(stride if stride < count else 0):
        if count == 4 * stride:
            _FOUR(source, target, k, stride)
        else:
            _TWO(source, target, k, stride)
