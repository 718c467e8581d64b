"""Whole fits of the two papers' models, optimiser included."""

from collections.abc import Iterator

from qexp.architectures import Pqae, QsvmRqnnV1
from qexp.learning.optimizers import Adam, Cobyla
from scripts.bench.fitting import case
from scripts.bench.harness import Case
from scripts.bench.peers.on_jax import PennyLane, TensorCircuit


def cases() -> Iterator[Case]:
    """Each with its paper's settings. The peers' `pqae1` fits are scaled from one epoch."""
    yield case(
        "V1 fit, 800 rows, 200 evaluations",
        QsvmRqnnV1(),
        Cobyla(),
        rows=800,
        peers={PennyLane: None, TensorCircuit: None},
        scipy=True,
        target=25,
    )
    yield case(
        "pqae1 fit, 5,050 rows, 100 epochs",
        Pqae(stages=3),
        Adam(),
        rows=5050,
        peers={PennyLane: 1, TensorCircuit: 1},
        target=25,
    )
