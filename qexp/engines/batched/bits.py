"""Comparisons of `Lanes`, and operations on the bits of their doubles."""

from typing import Any

from llvmlite import ir
from numba import types

from qexp.engines.batched.jit import intrinsic
from qexp.engines.batched.lanes import LANES, LANES_TYPE, VECTOR

ROUNDER = 1.5 * 2.0**52  # Adding this rounds to a whole number, and leaves that in the lowest bits.
_BITS = ir.VectorType(ir.IntType(64), LANES)


@intrinsic
def if_greater(context: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then if a > b else otherwise` in each lane."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
        return builder.select(builder.fcmp_ordered(">", values[0], values[1]), values[2], values[3])

    return LANES_TYPE(LANES_TYPE, LANES_TYPE, LANES_TYPE, LANES_TYPE), lower


@intrinsic
def all_between(context: Any, value: Any, low: Any, high: Any) -> Any:
    """Whether every lane lies between the two."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
        value, low, high = values
        inside = builder.and_(builder.fcmp_ordered(">", value, low), builder.fcmp_ordered("<", value, high))
        bits = builder.bitcast(inside, ir.IntType(LANES))
        return builder.icmp_signed("==", bits, bits.type(-1))

    return types.boolean(LANES_TYPE, LANES_TYPE, LANES_TYPE), lower


@intrinsic
def as_exponent(context: Any, value: Any) -> Any:
    """The double whose sign and exponent are the lowest 12 bits of this one, in each lane."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
        return builder.bitcast(builder.shl(builder.bitcast(values[0], _BITS), _BITS([52] * LANES)), VECTOR)

    return LANES_TYPE(LANES_TYPE), lower


@intrinsic
def exponent_of(context: Any, value: Any) -> Any:
    """The biased exponent of a positive double, in each lane."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
        return builder.sitofp(builder.lshr(builder.bitcast(values[0], _BITS), _BITS([52] * LANES)), VECTOR)

    return LANES_TYPE(LANES_TYPE), lower


@intrinsic
def negated_if_odd(context: Any, value: Any, rounded: Any) -> Any:
    """The value, with the other sign in the lanes where `rounded` is `ROUNDER` plus an odd number."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
        value, rounded = (builder.bitcast(vector, _BITS) for vector in values)
        return builder.bitcast(builder.xor(value, builder.shl(rounded, _BITS([63] * LANES))), VECTOR)

    return LANES_TYPE(LANES_TYPE, LANES_TYPE), lower
