"""Amplitude encoding of real vectors: as one instruction, and with RY and CX alone."""

from collections.abc import Iterator, Sequence

import numpy as np
from qiskit.circuit import Instruction, Operation, ParameterExpression, QuantumCircuit
from qiskit.circuit.library import StatePreparation

from qexp.arrays import Floats
from qexp.circuits.blocks import Angles
from qexp.errors import require

AMPLITUDES = "amplitude_encoding"
# Ours, the one in qiskit-machine-learning's `raw_feature_vector`, and Qiskit's two.
_NAMES = (AMPLITUDES, "ParameterizedInitialize", "initialize", "state_preparation")


class AmplitudeEncoding(Instruction):
    """Puts qubits that no gate has touched into the state whose amplitudes are these values, normalised.

    Qiskit's `initialize` and `StatePreparation` take numbers only. Here each value may be a parameter or a
    formula too, and engines differentiate through it. Zeros pad the values to a power of two.

    Example:
        >>> from qiskit.circuit import ParameterVector
        >>> from qexp.engines import BatchedEngine
        >>> x, circuit = ParameterVector("x", 2), QuantumCircuit(1)
        >>> _ = circuit.append(AmplitudeEncoding(x), [0])
        >>> BatchedEngine().compile(circuit, x, []).bind([[3, -4]]).states([]).real.round(3)
        array([[ 0.6, -0.8]])
    """

    def __init__(self, values: Sequence[float | ParameterExpression]) -> None:
        require(len(values), "An amplitude encoding has no values: give at least one.")
        qubits = qubits_for(len(values))
        super().__init__(AMPLITUDES, qubits, 0, [*values, *[0.0] * (2**qubits - len(values))])

    def _define(self) -> None:
        if not self.is_parameterized():
            self.definition = QuantumCircuit(self.num_qubits)
            gate = StatePreparation([complex(value) for value in self.params], normalize=True)
            self.definition.append(gate, self.definition.qubits)


def is_amplitude_encoding(operation: Operation) -> bool:
    """Whether an instruction encodes amplitudes in a way that Qiskit cannot write as gates."""
    return operation.name == AMPLITUDES or (operation.name in _NAMES and operation.is_parameterized())


def storable(circuit: QuantumCircuit) -> QuantumCircuit:
    """The same circuit in a form that QPY can hold, which `raw_feature_vector` is not."""
    copy = circuit.copy_empty_like()
    for instruction in circuit.data:
        operation = instruction.operation
        if is_amplitude_encoding(operation):
            copy.append(AmplitudeEncoding(operation.params), instruction.qubits)
        elif _encodes_within(operation):
            copy.compose(storable(operation.definition), instruction.qubits, instruction.clbits, inplace=True)
        else:
            copy.append(instruction)
    return copy


def _encodes_within(operation: Operation) -> bool:
    """Whether a circuit that was appended as one instruction has an amplitude encoding at any depth."""
    if type(operation) is not Instruction or operation.definition is None:
        return False
    inner = (instruction.operation for instruction in operation.definition.data)
    return any(is_amplitude_encoding(step) or _encodes_within(step) for step in inner)


def qubits_for(length: int) -> int:
    """How many qubits hold this many amplitudes."""
    return max(1, (length - 1).bit_length())


def preparation(angles: Angles) -> QuantumCircuit:
    """The circuit that takes |0> to the vector whose `preparation_angles` are bound to it.

    Each qubit, from the highest down, gets a rotation that depends on the qubits above it, written
    as RY and CX in Gray-code order.
    """
    qubits = len(angles).bit_length()
    circuit = QuantumCircuit(qubits)
    for angle, (target, control) in zip(angles, preparation_steps(qubits), strict=True):
        circuit.ry(angle, target)
        if control is not None:
            circuit.cx(control, target)
    return circuit


def preparation_steps(qubits: int) -> Iterator[tuple[int, int | None]]:
    """For each angle of a `preparation`, the qubit that it turns, and the control of the CX that follows."""
    for level in range(qubits):
        target, codes = qubits - 1 - level, gray_code(level)
        for flipped in codes ^ np.roll(codes, -1):
            yield target, target + int(flipped).bit_length() if flipped else None


def preparation_angles(vectors: Floats) -> Floats:
    """(..., length) vectors of any norm -> (..., 2**qubits - 1) angles. A zero vector gives |0>."""
    qubits, lead = qubits_for(vectors.shape[-1]), vectors.shape[:-1]
    norms = np.zeros((*lead, 2**qubits))
    norms[..., : vectors.shape[-1]] = vectors + 0.0  # -0.0 would turn by a full circle
    levels = []
    for level in reversed(range(qubits)):
        low, high = norms[..., 0::2], norms[..., 1::2]
        signs = (-1.0) ** np.bitwise_count(np.arange(2**level)[:, None] & gray_code(level))
        levels.append(2 * np.arctan2(high, low) @ signs / 2**level)
        norms = np.hypot(low, high)
    return np.concatenate(levels[::-1], axis=-1)


def gray_code(bits: int) -> np.ndarray:
    """Every number of so many bits, in an order in which neighbours differ in one bit."""
    counts = np.arange(2**bits)
    return counts ^ (counts >> 1)
