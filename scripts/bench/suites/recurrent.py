"""QSVM-RQNN V1 with T=4 and L=2: three qubits, 16 inputs and 12 weights."""

from collections.abc import Iterator
from functools import partial

from qexp.architectures import QsvmRqnnV1
from scripts.bench.harness import Case
from scripts.bench.peers.on_jax import PennyLane, TensorCircuit
from scripts.bench.peers.on_qiskit import Aer, MachineLearning
from scripts.bench.peers.on_qulacs import Qulacs
from scripts.bench.simulation import Peers, case


def cases() -> Iterator[Case]:
    """From raw angles, as the peers work; then with the rows bound beforehand, as in a full-batch fit."""
    model = QsvmRqnnV1(timesteps=4, layers=2).blueprint(8, 2)
    compiled: Peers = {PennyLane: None, TensorCircuit: None}
    forward: Peers = {**compiled, Qulacs: 800, Aer: 800, MachineLearning: 16}
    backward: Peers = {**compiled, Qulacs: 200, MachineLearning: 1}
    for rows in (1_600, 40_000):
        timed, first = partial(case, model=model, rows=rows), rows == 1_600
        yield timed(
            f"V1 forward from raw angles, {rows:,} circuits", peers=forward, catalyst=first, target=40
        )
        yield timed(
            f"V1 gradient from raw angles, {rows:,} circuits", peers=backward, gradient=True, target=40
        )
        yield timed(f"V1 forward on bound rows, {rows:,} circuits", peers=compiled, bound=True)
        yield timed(
            f"V1 gradient on bound rows, {rows:,} circuits", peers=compiled, gradient=True, bound=True
        )
        backward.pop(MachineLearning, None)  # It takes seconds for one row, and scales no differently.
