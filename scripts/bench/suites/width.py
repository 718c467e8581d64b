"""From 2 to 14 qubits, on a circuit that has no short cut: two layers of RY, RZ and a ring of CX."""

from collections.abc import Iterator

from qexp.architectures import FidelityAutoencoder
from scripts.bench.harness import Case
from scripts.bench.peers.on_jax import PennyLane, TensorCircuit
from scripts.bench.peers.on_qiskit import AerController
from scripts.bench.peers.on_qulacs import Qulacs
from scripts.bench.simulation import Peers, case


def cases() -> Iterator[Case]:
    """Bind and run fresh rows, fewer as the circuit widens."""
    for qubits, rows in ((2, 4096), (6, 1024), (10, 128), (14, 16)):
        model = FidelityAutoencoder(layers=2).blueprint(qubits, 2)
        peers: Peers = {PennyLane: None, TensorCircuit: None, Qulacs: None, AerController: None}
        yield case(f"{qubits} qubits forward, {rows:,} rows", model, rows=rows, peers=peers, fresh=True)
