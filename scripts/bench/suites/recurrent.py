"""QSVM-RQNN V1 with T=4 and L=2: three qubits, 16 inputs and 12 weights."""

from collections.abc import Iterator

from qexp.architectures import QsvmRqnnV1
from scripts.bench.harness import Case
from scripts.bench.peers.on_jax import PennyLane, TensorCircuit
from scripts.bench.peers.on_qiskit import Aer, AerController, MachineLearning
from scripts.bench.peers.on_qulacs import Qulacs
from scripts.bench.simulation import Peers, case


def cases() -> Iterator[Case]:
    """The forward pass and the gradient of a fit, and a prediction, which has to bind its rows first."""
    model = QsvmRqnnV1(timesteps=4, layers=2).blueprint(8, 2)
    compiled: Peers = {PennyLane: None, TensorCircuit: None}
    forward: Peers = {**compiled, Qulacs: 800, AerController: 1600, Aer: 800, MachineLearning: 16}
    backward: Peers = {**compiled, Qulacs: 200, MachineLearning: 1}
    for rows in (1_600, 40_000):
        yield case(f"V1 forward, {rows:,} circuits", model, rows=rows, peers=forward, target=40)
        yield case(
            f"V1 gradient, {rows:,} circuits", model, rows=rows, peers=backward, gradient=True, target=25
        )
        backward.pop(MachineLearning, None)  # It takes seconds for one row, and scales no differently.
    yield case("V1 bind and forward, 40,000 circuits", model, rows=40_000, peers=compiled, fresh=True)
