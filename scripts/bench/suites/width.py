"""From 2 to 14 qubits, on a general circuit: RY of each input, then layers of RY, RZ and a ring of CX."""

from collections.abc import Iterator

from qiskit.circuit import ParameterVector, QuantumCircuit

from qexp.architectures.blueprint import Blueprint
from qexp.circuits.readouts import Readout, excited
from scripts.bench.harness import Case
from scripts.bench.peers.on_jax import PennyLane, TensorCircuit
from scripts.bench.peers.on_qiskit import AerController
from scripts.bench.peers.on_qulacs import Qulacs
from scripts.bench.simulation import Peers, case


def cases() -> Iterator[Case]:
    """Bind and run fresh rows, fewer as the circuit widens."""
    peers: Peers = {PennyLane: None, TensorCircuit: None, Qulacs: None, AerController: None}
    for qubits, rows in ((2, 4096), (6, 1024), (10, 128), (14, 16)):
        yield case(
            f"{qubits} qubits forward, {rows:,} rows", _rings(qubits), rows=rows, peers=peers, fresh=True
        )


def _rings(qubits: int, layers: int = 2) -> Blueprint:
    inputs, weights = ParameterVector("x", qubits), ParameterVector("w", 2 * qubits * layers)
    circuit, supply = QuantumCircuit(qubits), iter(weights)
    for qubit, angle in enumerate(inputs):
        circuit.ry(angle, qubit)
    for _ in range(layers):
        for qubit in range(qubits):
            circuit.ry(next(supply), qubit)
            circuit.rz(next(supply), qubit)
        circuit.cx(range(qubits), [*range(1, qubits), 0])
    return Blueprint(circuit, inputs, weights, Readout(excited(qubits, [0])))
