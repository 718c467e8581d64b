"""QSVM-RQNN V1 with amplitude damping after every gate."""

from collections.abc import Iterator

from qexp.architectures import QsvmRqnnV1
from qexp.circuits.channels import Noise
from scripts.bench.harness import Case
from scripts.bench.peers.on_jax import PennyLane, TensorCircuit
from scripts.bench.peers.on_qiskit import Aer
from scripts.bench.peers.on_qulacs import Qulacs
from scripts.bench.simulation import Peers, case


def cases() -> Iterator[Case]:
    """The forward pass, and the gradient beside the peers that differentiate through noise."""
    model = QsvmRqnnV1(timesteps=4, layers=2).blueprint(8, 2)
    noise = Noise.named("amplitude_damping", 0.02, "gate")
    compiled: Peers = {PennyLane: None, TensorCircuit: None}
    forward: Peers = {**compiled, Qulacs: 50, Aer: 800}
    yield case(
        "V1 gate noise forward, 1,600 circuits", model, rows=1600, peers=forward, noise=noise, target=50
    )
    yield case(
        "V1 gate noise gradient, 1,600 circuits",
        model,
        rows=1600,
        peers=compiled,
        noise=noise,
        gradient=True,
        target=20,
    )
