"""From 2 to 16 qubits, on a general circuit: RY of each input, then layers of RY, RZ and a ring of CX."""

from collections.abc import Iterator
from functools import partial

from qiskit.circuit import ParameterVector, QuantumCircuit

from qexp.architectures.blueprint import Blueprint
from qexp.circuits.readouts import Readout, excited
from scripts.bench.harness import Case
from scripts.bench.peers.on_jax import PennyLane, TensorCircuit
from scripts.bench.peers.on_qiskit import Aer
from scripts.bench.peers.on_qulacs import Qulacs
from scripts.bench.simulation import Peers, case


def cases() -> Iterator[Case]:
    """From raw angles, on fewer rows as the circuit widens. Wide ones are read as the mean of one Z."""
    peers: Peers = {PennyLane: None, TensorCircuit: None, Qulacs: None}
    for qubits, rows in (2, 4096), (6, 1024), (10, 128):
        name = f"{qubits} qubits forward, {rows:,} rows"
        yield case(name, _rings(qubits), rows=rows, peers={**peers, Aer: None}, catalyst=True)
    for qubits, rows in (12, 32), (13, 32), (14, 16), (16, 16):
        timed = partial(case, model=_rings(qubits, 4), rows=rows, peers=peers, read=0, catalyst=True)
        yield timed(f"{qubits} qubits forward, {rows} rows", target=4)
        yield timed(f"{qubits} qubits gradient, {rows} rows", gradient=True, target=5)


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
