"""Cases that time a whole `fit` through the Python API."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from qexp import QuantumAutoencoder, QuantumClassifier
from qexp.architectures import Architecture
from qexp.learning.optimizers import Adam, Cobyla, Optimizer
from scripts.bench.harness import Case, Contender, Run, agree
from scripts.bench.inputs import components
from scripts.bench.peers.on_jax import JaxPeer
from scripts.bench.peers.training import OnJax


def fit(model: Architecture, optimizer: Optimizer, rows: int, width: int = 8) -> Run:
    """A seeded fit, which returns its lowest loss and its first."""
    X, y = components(rows, width)
    kind = QuantumAutoencoder if model.task == "anomaly" else QuantumClassifier

    def run() -> tuple[float, float]:
        (history,) = kind(model, optimizer=optimizer, random_state=0).fit(X, y).losses_  # type: ignore[arg-type]
        return min(history), history[0]

    return run


def case(
    name: str,
    model: Architecture,
    optimizer: Optimizer,
    *,
    rows: int,
    peers: Mapping[type[JaxPeer] | None, int | None],
    width: int = 8,
    scipy: bool = False,
    target: float | None = None,
) -> Case:
    """Time a fit beside the same fit on JAX.

    Args:
        name: The case's name.
        model: What to fit.
        optimizer: Ours, and the settings of the peer's.
        rows: How many to fit on.
        peers: Each simulator (None for a dense network), with the most rows, or epochs of Adam, that it gets.
        width: The rows' components.
        scipy: The peer drives SciPy's COBYLA, and not ours.
        target: The lead that we aim for.
    """

    def prepare(simulator: type[JaxPeer] | None, size: int, *, ours: bool = False) -> Run:
        own, count = (
            (replace(optimizer, epochs=size), rows) if isinstance(optimizer, Adam) else (optimizer, size)
        )
        return fit(model, own if ours else OnJax(own, simulator, scipy), count, width)

    driver = " with SciPy's COBYLA" if scipy else ""
    if isinstance(optimizer, Adam):
        driver = " with optax"
    return Case(
        name=name,
        size=optimizer.epochs if isinstance(optimizer, Adam) else rows,
        ours=partial(prepare, None, ours=True),
        peers=[
            Contender((peer.name if peer else "JAX") + driver, partial(prepare, peer), most)
            for peer, most in peers.items()
        ],
        judge=partial(_same_loss, 0.02 if scipy else 0.1 if isinstance(optimizer, Cobyla) else 1e-6),
        target=target,
    )


def _same_loss(excess: float, theirs: tuple[float, float], ours: tuple[float, float]) -> str:
    """The fits start at one loss, and ours ends at most this share above the peer's.

    Rounding breaks COBYLA's ties between weights of no effect, so even two runs of one code part ways.
    """
    agree([theirs[1]], [ours[1]], 1e-6, "The peer's first loss")
    note = f"final loss {ours[0]:.4f}, peer's {theirs[0]:.4f}"
    assert ours[0] <= theirs[0] * (1 + excess), note
    return note
