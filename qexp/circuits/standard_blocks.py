"""The gate patterns of the six standard models. Each appends to a circuit."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from typing import Literal, get_args

from qiskit.circuit import Parameter, ParameterExpression, QuantumCircuit

from qexp.circuits.blocks import Angles
from qexp.errors import unknown

Repeated = Literal["every", "first"]


def rot(circuit: QuantumCircuit, angles: Sequence[ParameterExpression | float], qubit: int) -> None:
    """A general rotation: RZ, RY and RZ of the three angles, in that order in time."""
    first, second, third = angles
    circuit.rz(first, qubit)
    circuit.ry(second, qubit)
    circuit.rz(third, qubit)


def entangling_layers(
    circuit: QuantumCircuit, weights: Iterator[Parameter], layers: int, gate: Literal["cx", "cz"]
) -> None:
    """Each layer is a `rot` on every qubit, then the gate from each qubit to one further round the ring.

    That distance is 1 in the first layer, and grows by one in each until it starts again.
    """
    qubits = circuit.num_qubits
    for layer in range(layers):
        for qubit in range(qubits):
            rot(circuit, list(islice(weights, 3)), qubit)
        if qubits > 1:
            distance = 1 + layer % (qubits - 1)
            for qubit in range(qubits):
                getattr(circuit, gate)(qubit, (qubit + distance) % qubits)


def iqp_map(circuit: QuantumCircuit, inputs: Angles, repeats: int, zz: Repeated = "every") -> None:
    """H and RZ of its input on each qubit, then RZZ of the inputs' product on each pair; so many times.

    With `zz="first"` the later repeats have no RZZ, as in the `IQPEmbedding` of PennyLane 0.31 and 0.32.
    """
    if zz not in get_args(Repeated):
        raise unknown("model.zz", zz, get_args(Repeated))
    products = {pair: inputs[pair[0]] * inputs[pair[1]] for pair in combinations(range(len(inputs)), 2)}
    for repeat in range(repeats):
        for qubit, angle in enumerate(inputs):
            circuit.h(qubit)
            circuit.rz(angle, qubit)
        if repeat == 0 or zz == "every":
            for pair, product in products.items():
                circuit.rzz(product, *pair)


def heisenberg_chain(circuit: QuantumCircuit, inputs: Angles, time: float, steps: int) -> None:
    """Trotter steps of a chain in which input j couples qubits j and j + 1, by RXX, RYY and RZZ."""
    angles = [coupling * (time / steps) for coupling in inputs]
    for _ in range(steps):
        for qubit, angle in enumerate(angles):
            for interaction in circuit.rxx, circuit.ryy, circuit.rzz:
                interaction(angle, qubit, qubit + 1)
