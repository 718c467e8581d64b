"""The tables that tell the kernels what to do. One compiled kernel runs every circuit."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from qexp.arrays import Floats

# Kinds of step. Those up to PAIRED are one-qubit gates.
GROW = 0  # on a new qubit
TURN = 1  # on a qubit in use
ABOUT_Z = 2  # the same, about Z alone
ABOUT_X = 3  # about X alone, and perhaps twisted
LEADING_X = 4  # an ABOUT_X step that runs in one pass with the twisted one after it
REAL = 5  # about Y alone
PAIRED = 6  # a REAL step that runs in one pass with the REAL step after it
PHASES = 7  # a diagonal gate on all qubits, which all rows share
ROW_PHASES = 8  # one that depends on inputs alone
DENSE = 9  # a matrix on all qubits

# The axes of rotations.
X, Y, Z = range(3)

STEP = np.dtype(
    [
        ("kind", "u4"),
        ("size", "u4"),  # Addresses in use: two to the power of the qubits touched so far.
        ("flip", "u4"),  # XOR with this flips the step's qubit in an address.
        ("mask", "u4"),  # The parity of these bits of an address is the qubit's value.
        ("twist", "u4"),  # Where these bits have odd parity, an ABOUT_X step turns the other way.
        ("first", "u4"),  # The step is the product of factors[first:last]; if dense, of steps[first:last].
        ("last", "u4"),
        ("has_inputs", "u4"),
        ("has_weights", "u4"),
        ("slot", "u4"),  # Where its gate, its matrix or its first phase lies among those of its kind.
    ]
)
FACTOR = np.dtype([("axis", "u4"), ("angle", "u4"), ("mask", "u4")])
ANGLE = np.dtype([("source", "i8"), ("slope", "f8"), ("offset", "f8")])  # A constant's source is -1.

# A Pauli string sends address a to a ^ flip, with the sign of the parity of a & mask, and times i if odd.
TERM = np.dtype([("flip", "u4"), ("mask", "u4"), ("odd", "u4"), ("column", "u4"), ("coefficient", "f8")])

# What a kernel reads from the final state. Amplitudes are real and imaginary parts in turn.
PROBABILITIES, MARGINALS, EXPECTATIONS, AMPLITUDES = READINGS = range(4)

# Arrays of these records, and single ones, whose fields kernels read as attributes.
Table: TypeAlias = Any
Step: TypeAlias = Any
# A `Plan` or a `MixedPlan`, of which only `factors`, `angles` and `bound` are read.
AnyPlan: TypeAlias = Any


class Plan(NamedTuple):
    """A circuit as tables.

    Attributes:
        steps: `STEP` records: the circuit, then the members of its dense steps.
        factors: `FACTOR` records.
        angles: The distinct angles as `ANGLE` records, halved. Those of inputs come first.
        addresses: (2**qubits,) where each outcome lies in the final state.
        flips: If it is `transformed`, for each qubit the address bits that its Z flips before that. Empty
            where marginals cannot be read from these.
        channel: The (2, 2) probabilities [read, true] of a qubit's read-out, or (0, 0) if that is perfect.
        length: How many of the steps make the circuit.
        bound: How many of the angles are those of inputs.
        fused: How many gates depend on inputs and on no weight. They have the first slots.
        phases: The total size of the shared diagonal steps, each rounded up to whole `Lanes`.
        kept: How many `Lanes` of a tile depend on inputs alone: the cosines and sines of its angles, then
            its fused gates, then those of its phases.
        matrices: How many steps are dense.
        loaded: How many of the last inputs are the real amplitudes of the first addresses at the start.
        transformed: Whether a Hadamard gate on each qubit follows the steps. Reading the state applies it.
    """

    steps: Table
    factors: Table
    angles: Table
    addresses: Table
    flips: Table
    channel: Floats
    length: int
    bound: int
    fused: int
    phases: int
    kept: int
    matrices: int
    loaded: int
    transformed: bool
