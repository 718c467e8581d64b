"""`Lanes`: a number type for kernels that holds one double for each row of a tile, in SIMD registers.

Kernels read like scalar code for one row. Floats convert to `Lanes` by repetition. Stating the vectors
outright spares us the auto-vectoriser, whose alias checks and loop set-up outweigh a three-qubit gate.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.core.typeconv import Conversion
from numba.extending import lower_builtin, lower_cast, models, register_model, type_callable

from qexp.arrays import Floats
from qexp.engines.batched.jit import allocator, intrinsic, part

LANES = 8

# Both exist only inside kernels, where Python's type checker cannot follow.
Lanes: TypeAlias = Any
LanesArray: TypeAlias = Any

VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _LanesType(types.Type):
    def can_convert_from(self, context: Any, other: types.Type) -> Conversion | None:
        return Conversion.safe if other == types.float64 else None


LANES_TYPE = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: types.Type) -> None:
        super().__init__(manager, kind, VECTOR)


@lower_cast(types.float64, _LanesType)
def repeat(context: Any, builder: ir.IRBuilder, source: Any, target: Any, value: ir.Value) -> ir.Value:
    """The LLVM vector that has this double in each lane."""
    vector = builder.insert_element(VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), LANES)(None))


def multiply_add(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, c: ir.Value) -> ir.Value:
    """The LLVM vector a * b + c, by one instruction where the processor has it."""
    kind = ir.FunctionType(VECTOR, [VECTOR] * 3)
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f64")
    return builder.call(function, [a, b, c])


def _define(operation: Callable, instruction: str) -> None:
    def typer(a: types.Type, b: types.Type) -> Any:
        return LANES_TYPE(LANES_TYPE, LANES_TYPE) if LANES_TYPE in (a, b) else None

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
        return getattr(builder, instruction)(*values, flags=["contract"])  # Allows fused multiply-adds.

    type_callable(operation)(lambda context: typer)
    lower_builtin(operation, _LanesType, _LanesType)(lower)


for _name in ("add", "sub", "mul"):
    _define(getattr(operator, _name), f"f{_name}")
    _define(getattr(operator, f"i{_name}"), f"f{_name}")
_define(operator.truediv, "fdiv")


def _viewer(dtype: types.Type, size: int) -> Callable:
    result = types.Array(dtype, 1, "C", aligned=False)

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
        source = context.make_array(signature.args[0])(context, builder, values[0])
        view = context.make_array(result)(context, builder)
        step = source.itemsize.type(size)
        count = builder.udiv(builder.mul(source.nitems, source.itemsize), step)
        data = builder.bitcast(source.data, view.data.type)
        context.populate_array(
            view, data=data, shape=[count], strides=[step], itemsize=step, meminfo=source.meminfo
        )
        return impl_ret_borrowed(context, builder, result, view._getvalue())

    return intrinsic(lambda context, array: (result(array), lower) if array.layout == "C" else None)


# Flat views of a contiguous array.
as_lanes = _viewer(LANES_TYPE, 8 * LANES)
as_doubles = _viewer(types.float64, 8)


def _pointers(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> list[ir.Value]:
    """Each lane's element of (doubles, start, stride, count); lanes past the count repeat the last one."""
    data, (start, stride, count) = (
        context.make_array(signature.args[0])(context, builder, values[0]).data,
        values[1:4],
    )
    last, pointers = builder.sub(count, count.type(1)), []
    for lane in map(count.type, range(LANES)):
        row = builder.select(builder.icmp_signed("<", lane, count), lane, last)
        pointers.append(builder.gep(builder.gep(data, [builder.mul(row, stride)]), [start]))
    return pointers


@intrinsic
def gather(context: Any, doubles: types.Array, start: Any, stride: Any, count: Any) -> Any:
    """`doubles[start::stride][:count]` as `Lanes`, padded with zeros. The count is at least 1."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
        vector, count = VECTOR(None), values[3]
        for lane, pointer in enumerate(_pointers(context, builder, signature, values)):
            vector = builder.insert_element(vector, builder.load(pointer), count.type(lane))
        counts = repeat(context, builder, None, None, builder.sitofp(count, VECTOR.element))
        return builder.select(
            builder.fcmp_ordered("<", VECTOR(list(range(LANES))), counts), vector, VECTOR(None)
        )

    return LANES_TYPE(doubles, types.int64, types.int64, types.int64), lower


@intrinsic
def scatter(context: Any, doubles: types.Array, start: Any, stride: Any, count: Any, value: Any) -> Any:
    """Set `doubles[start::stride][:count]` to the first lanes. The count is at least 1."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> None:
        pointers = _pointers(context, builder, signature, values)
        for lane in reversed(range(LANES)):  # The last row's own lane overwrites the padding.
            builder.store(builder.extract_element(values[4], values[3].type(lane)), pointers[lane])

    return types.void(doubles, types.int64, types.int64, types.int64, LANES_TYPE), lower


@intrinsic
def transpose(context: Any, source: Any, step: Any, target: Any, stride: Any) -> Any:
    """Transpose a square of doubles whose rows are `step` apart into one whose rows are `stride` apart."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> None:
        def row(argument: int, index: int) -> ir.Value:
            data = context.make_array(signature.args[argument])(context, builder, values[argument]).data
            apart = values[argument + 1]
            start = builder.gep(data, [builder.mul(apart, apart.type(index))])
            return builder.bitcast(start, VECTOR.as_pointer())

        rows = [builder.load(row(0, index), align=8) for index in range(LANES)]
        numbers = ir.VectorType(ir.IntType(32), LANES)
        for bit in (1 << power for power in range(LANES.bit_length() - 1)):
            # Swap this bit of the row's number with that of the column's.
            low = numbers([LANES + (lane ^ bit) if lane & bit else lane for lane in range(LANES)])
            high = numbers([LANES + lane if lane & bit else lane ^ bit for lane in range(LANES)])
            rows = [
                builder.shuffle_vector(rows[index & ~bit], rows[index | bit], high if index & bit else low)
                for index in range(LANES)
            ]
        for index, vector in enumerate(rows):
            builder.store(vector, row(2, index), align=8)

    return types.void(source, types.int64, target, types.int64), lower


@intrinsic
def lane_sum(context: Any, value: Any) -> Any:
    """The total over a tile's rows."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
        return reduce(
            builder.fadd, (builder.extract_element(values[0], ir.IntType(32)(k)) for k in range(LANES))
        )

    return types.float64(LANES_TYPE), lower


@intrinsic
def _count_bits(context: Any, bits: types.Type) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, values: builder.ctpop(*values)


@part
def parity(bits: int | np.uint32) -> int:
    """1 where an odd number of bits is set, else 0."""
    return _count_bits(bits) & 1


@intrinsic
def _prefetch(context: Any, values: Any, index: Any) -> Any:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> None:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        address, option = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t), cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [address.type, option, option, option])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, option(0), option(2), option(1)])  # data to read, into level 2

    return types.void(values, types.int64), lower


@part
def prefetch(values: LanesArray, start: int, count: int) -> None:
    """Have the processor fetch these elements, if they are few, while it works on. They need not exist."""
    for index in range(start, start + (count if count <= 32 else 0)):
        _prefetch(values, index)


@part
def fill(values: LanesArray, value: float) -> None:
    """Set every element."""
    for index in range(len(values)):
        values[index] = value


@part
def copy(source: LanesArray, target: LanesArray, count: int) -> None:
    """Copy the first elements."""
    for index in range(count):
        target[index] = source[index]


@part
def _misalignment(memory: Floats) -> np.int64:
    """How many doubles of this memory come before its first cache line."""
    return -np.int64(memory.ctypes.data) % 64 // 8


@part
def aligned(memory: Floats) -> tuple[LanesArray]:
    """The `Lanes` from the first cache line on. A part may return an array only inside a tuple."""
    return (as_lanes(as_doubles(memory)[_misalignment(memory) :]),)


@part
def take(memory: LanesArray, count: int) -> tuple[LanesArray, LanesArray]:
    """So many `Lanes`, and the rest."""
    if count > len(memory):
        raise MemoryError("A kernel was given too little room.")
    return memory[:count], memory[count:]


@allocator
def allocate(count: int) -> LanesArray:
    """Uninitialised `Lanes`, each on a cache line of its own."""
    memory = as_doubles(np.empty((count + 1) * LANES))
    return as_lanes(memory[_misalignment(memory) :])[:count]
