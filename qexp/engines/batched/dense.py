"""Dense steps: a run of gates that all rows share, on three qubits, as one 8x8 matrix.

A tile has as many rows as three qubits have basis states. So the run's own steps, on a tile of basis
states, give the matrix; and the adjoint sweep through them gives its gradient.
"""

from typing import Any

from numba import types

from qexp.arrays import Floats
from qexp.engines.batched.jit import intrinsic, part
from qexp.engines.batched.lanes import LANES, LanesArray, as_doubles, fill, repeat, transpose

SIZE = LANES
# A complex product takes three real ones, with the real part, imaginary - real, and -real - imaginary.
TABLE = 3 * SIZE * SIZE


@part
def basis_states(state: LanesArray) -> None:
    """Put basis state j into lane j."""
    fill(state, 0.0)
    for address in range(SIZE):
        as_doubles(state)[2 * address * LANES + address] = 1.0


@part
def tabulate(columns: LanesArray, table: Floats) -> None:
    """Fill table[: 2 * TABLE] for a matrix, given as the images of `basis_states`, and for its inverse."""
    doubles = as_doubles(columns)
    for row in range(SIZE):
        for column in range(SIZE):
            real, imaginary = doubles[2 * row * LANES + column], doubles[(2 * row + 1) * LANES + column]
            for at, turned in ((row * SIZE + column, imaginary), (TABLE + column * SIZE + row, -imaginary)):
                table[at], table[at + SIZE**2], table[at + 2 * SIZE**2] = real, turned - real, -real - turned


@intrinsic
def _multiply_in_registers(context: Any, table: Any, state: Any) -> Any:
    """`multiply` with every sum in a register, which takes a third less time. It needs those of AVX-512.

    Without them it does nothing, and returns False.
    """

    def lower(context: Any, builder: Any, signature: Any, values: list) -> Any:
        if "+avx512f" not in context.codegen().magic_tuple()[2]:
            return context.get_constant(types.boolean, False)
        entries, amplitudes = (
            context.make_array(kind)(context, builder, value).data
            for kind, value in zip(signature.args, values, strict=True)
        )

        def at(array: Any, index: int) -> Any:
            return builder.gep(array, [context.get_constant(types.intp, index)])

        def add_column(sums: list, product: int, column: int, value: Any) -> None:
            for row in range(SIZE):
                entry = builder.load(at(entries, (product * SIZE + row) * SIZE + column))
                term = builder.fmul(repeat(context, builder, None, None, entry), value, flags=["contract"])
                sums[row] = builder.fadd(term, sums[row], flags=["contract"]) if sums[row] else term

        parts = [builder.load(at(amplitudes, index), align=8) for index in range(2 * SIZE)]
        real: list = [None] * SIZE
        for column in range(SIZE):
            add_column(real, 0, column, builder.fadd(parts[2 * column], parts[2 * column + 1]))
        imaginary = list(real)
        for column in range(SIZE):
            add_column(imaginary, 1, column, parts[2 * column])
            add_column(real, 2, column, parts[2 * column + 1])
        for row in range(SIZE):
            builder.store(real[row], at(amplitudes, 2 * row), align=8)
            builder.store(imaginary[row], at(amplitudes, 2 * row + 1), align=8)
        return context.get_constant(types.boolean, True)

    return types.boolean(table, state), lower


@part
def multiply(table: Floats, state: LanesArray, spare: LanesArray) -> None:
    """Apply a tabulated matrix, using spare[: 3 * SIZE]."""
    if _multiply_in_registers(table, state):
        return
    for j in range(SIZE):
        real, imaginary = state[2 * j], state[2 * j + 1]
        spare[j], spare[SIZE + j], spare[2 * SIZE + j], state[2 * j] = real + imaginary, real, imaginary, 0.0
    # Four rows of one product at a time fill the registers. A bound that is known only at run time keeps
    # LLVM from unrolling this loop and spilling them. The second product ends in the imaginary parts.
    for block in range(3 * len(state) // 8):
        product, start = block // 2, 8 * (block % 2)
        a, b, c, d = state[start], state[start + 2], state[start + 4], state[start + 6]
        for j in range(SIZE):
            at, value = 4 * SIZE * block + j, spare[SIZE * product + j]
            a, b = a + table[at] * value, b + table[at + SIZE] * value
            c, d = c + table[at + 2 * SIZE] * value, d + table[at + 3 * SIZE] * value
        start += product % 2
        state[start], state[start + 2], state[start + 4], state[start + 6] = a, b, c, d


@part
def add_outer(state: LanesArray, adjoint: LanesArray, total: LanesArray, spare: LanesArray) -> None:
    """Add the sum over rows of |adjoint><state| to `total`: the adjoint that goes with `basis_states`."""
    pulls = as_doubles(adjoint)
    for half in range(2):  # Each row's real and imaginary parts, with addresses as lanes.
        transpose(as_doubles(state[half:]), 2 * LANES, as_doubles(spare[half * LANES :]), LANES)
    for at in range(0, len(state), 4):
        a, b, c, d = total[at], total[at + 1], total[at + 2], total[at + 3]
        e = f = g = h = 0.0  # Eight sums, so that none waits for its last term.
        own = pulls[at * LANES :]
        for lane in range(LANES):
            real, imaginary = spare[lane], spare[LANES + lane]
            p, q, r, s = own[lane], own[LANES + lane], own[2 * LANES + lane], own[3 * LANES + lane]
            a, b, c, d = a + p * real, b + q * real, c + r * real, d + s * real
            e, f, g, h = e + q * imaginary, f + p * imaginary, g + s * imaginary, h + r * imaginary
        total[at], total[at + 1], total[at + 2], total[at + 3] = a + e, b - f, c + g, d - h
