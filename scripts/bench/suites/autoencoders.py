"""One training step of the convolutional circuits: bind a minibatch, run it, and take the gradient."""

from collections.abc import Iterator

from qexp.architectures import Bqae, Pqae, Vqc
from scripts.bench.harness import Case
from scripts.bench.peers.on_jax import PennyLane, TensorCircuit
from scripts.bench.peers.on_qulacs import Qulacs
from scripts.bench.simulation import Peers, case


def cases() -> Iterator[Case]:
    """Each on 64 rows."""
    models = {
        "pqae1": Pqae(stages=3).blueprint(8, 2),
        "bqae1": Bqae(stages=2).blueprint(4, 2),
        "bqae2": Bqae(stages=1).blueprint(4, 2),
        "bqae4": Bqae(stages=0).blueprint(4, 2),
        "vqc": Vqc().blueprint(8, 2),
    }
    peers: Peers = {PennyLane: None, TensorCircuit: None, Qulacs: None}
    for name, model in models.items():
        target = 25 if name == "pqae1" else 10
        yield case(f"{name} step, 64 rows", model, rows=64, peers=peers, gradient=True, target=target)
