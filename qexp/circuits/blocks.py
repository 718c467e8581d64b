"""The gate patterns that the models are built from. Each appends to a circuit."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from qiskit.circuit import Parameter, QuantumCircuit

from qexp.arrays import Floats

Angles = Sequence[Parameter]
Layer = Callable[[QuantumCircuit, Iterator[Parameter]], None]


def encode(circuit: QuantumCircuit, angles: Angles) -> None:
    """RY then RZ of each angle, going round the qubits."""
    for k, angle in enumerate(angles):
        circuit.ry(angle, k % circuit.num_qubits)
        circuit.rz(angle, k % circuit.num_qubits)


def unencode(circuit: QuantumCircuit, angles: Angles) -> None:
    """The inverse of `encode`."""
    for k, angle in reversed(list(enumerate(angles))):
        circuit.rz(-angle, k % circuit.num_qubits)
        circuit.ry(-angle, k % circuit.num_qubits)


def encode_similarities(circuit: QuantumCircuit, angles: Angles) -> None:
    """Load the three `similarity_angles`."""
    encode(circuit, angles[:2])
    circuit.ry(angles[2], 2)


def encode_similarities_as_product(circuit: QuantumCircuit, angles: Angles) -> None:
    """`encode_similarities` with each RZ before its RY."""
    for qubit in range(2):
        circuit.rz(angles[qubit], qubit)
    for qubit in range(3):
        circuit.ry(angles[qubit], qubit)


def similarity_angles(similarities: Floats) -> Floats:
    """(..., 2) similarities to the two classes -> (..., 3): pi times each, and times their difference."""
    return np.pi * np.concatenate([similarities, similarities[..., :1] - similarities[..., 1:]], axis=-1)


def rotations(circuit: QuantumCircuit, weights: Iterator[Parameter], qubits: Sequence[int]) -> None:
    """A trainable RY on each qubit, then a trainable RZ on each."""
    for rotate in circuit.ry, circuit.rz:
        for qubit in qubits:
            rotate(next(weights), qubit)


def ring(circuit: QuantumCircuit, qubits: Sequence[int]) -> None:
    """CX from each qubit to the next, the last to the first."""
    if len(qubits) > 1:
        circuit.cx(qubits, [*qubits[1:], qubits[0]])


def ring_layer(circuit: QuantumCircuit, weights: Iterator[Parameter]) -> None:
    """Six weights and three entanglers on three qubits."""
    rotations(circuit, weights, range(3))
    ring(circuit, range(3))


def funnel_layer(circuit: QuantumCircuit, weights: Iterator[Parameter]) -> None:
    """Seven weights and four entanglers, which all meet on qubit 2."""
    rotations(circuit, weights, range(3))
    circuit.rx(next(weights), 2)
    circuit.cx([0, 1], 2)
    circuit.cz(2, [0, 1])


def ring_layer_as_product(circuit: QuantumCircuit, weights: Iterator[Parameter]) -> None:
    """`ring_layer` with its CX gates in reverse, as an operator product of them has it."""
    rotations(circuit, weights, range(3))
    circuit.cx([2, 1, 0], [0, 2, 1])


def funnel_layer_as_product(circuit: QuantumCircuit, weights: Iterator[Parameter]) -> None:
    """`funnel_layer` with its rotations in reverse: RX, then RZ, then RY."""
    angles = [next(weights) for _ in range(7)]
    circuit.rx(angles[6], 2)
    for qubit in range(3):
        circuit.rz(angles[3 + qubit], qubit)
        circuit.ry(angles[qubit], qubit)
    circuit.cx([0, 1], 2)
    circuit.cz(2, [0, 1])


def pooling_block(circuit: QuantumCircuit, weights: Iterator[Parameter]) -> None:
    """Twelve weights and six entanglers, which pool three qubits into qubit 0."""
    ring_layer(circuit, weights)
    circuit.cx(2, 1)
    rotations(circuit, weights, range(2))
    ring(circuit, range(2))
    circuit.rz(next(weights), 0)
    circuit.ry(next(weights), 0)


def convolution(circuit: QuantumCircuit, weights: Iterator[Parameter], qubits: Sequence[int]) -> None:
    """A trainable RX on each qubit, then a `ring`."""
    for qubit in qubits:
        circuit.rx(next(weights), qubit)
    ring(circuit, qubits)


def repeat(layer: Layer, circuit: QuantumCircuit, weights: Angles, times: int) -> None:
    """Append a layer several times, each with the next weights."""
    supply = iter(weights)
    for _ in range(times):
        layer(circuit, supply)


def segments(angles: Angles, count: int) -> list[Angles]:
    """Cut the angles into equal parts."""
    size = len(angles) // count
    return [angles[part * size : (part + 1) * size] for part in range(count)]
