"""A short fit of every other model and optimiser, on few rows and on many."""

from collections.abc import Iterator
from functools import partial

from qiskit.circuit.library import zz_feature_map
from qiskit_machine_learning.algorithms import QSVC
from qiskit_machine_learning.kernels import FidelityStatevectorKernel

from qexp import architectures as a
from qexp.learning.dense import DenseAutoencoder, DenseClassifier
from qexp.learning.optimizers import Adam, Cobyla, Lbfgs, Optimizer, Spsa
from qexp.learning.qsvc import Qsvc
from scripts.bench import standard_kernels
from scripts.bench.fitting import case, fit
from scripts.bench.harness import Case, Contender, Run
from scripts.bench.inputs import components
from scripts.bench.peers.on_jax import JaxPeer, PennyLane, TensorCircuit

SMALL, LARGE = 512, 8_192
_COBYLA, _LBFGS, _ADAM = Cobyla(evaluations=40), Lbfgs(evaluations=10, starts=1), Adam(epochs=4)
CIRCUITS: dict[str, tuple[a.Architecture, Optimizer, int]] = {
    "qnn": (a.Qnn(), _COBYLA, 8),
    "qsvm_qnn": (a.Qnn(similarity=True), _COBYLA, 8),
    "qcnn": (a.Qcnn(), _COBYLA, 8),
    "qsvm_qcnn": (a.Qcnn(similarity=True), _COBYLA, 8),
    "rqnn_v1": (a.RqnnV1(), _COBYLA, 8),
    "rqnn_v2": (a.RqnnV2(), _COBYLA, 8),
    "qsvm_rqnn_v2": (a.QsvmRqnnV2(), _COBYLA, 8),
    "V1 by L-BFGS": (a.QsvmRqnnV1(), _LBFGS, 8),
    "V1 by SPSA": (a.QsvmRqnnV1(), Spsa(iterations=10), 8),
    "V1 by Adam": (a.QsvmRqnnV1(), _ADAM, 8),
    "qae_fidelity": (a.FidelityAutoencoder(), _LBFGS, 8),
    "pqae8": (a.Pqae(stages=0), _ADAM, 8),
    "bqae1": (a.Bqae(stages=2), _ADAM, 4),
    "vqc": (a.Vqc(), _ADAM, 8),
}
# These train on minibatches of 32, and a step's cost does not depend on the number of rows.
# Three layers keep the peers' compile time, which is not counted, under a minute.
STANDARD: dict[str, tuple[a.Architecture, int]] = {
    "reuploading, 2 qubits": (a.Reuploading(layers=3), 6),
    "reuploading, 4 qubits": (a.Reuploading(layers=3), 10),
    "dressed, 4 qubits": (a.Dressed(layers=3), 4),
    "dressed, 8 qubits": (a.Dressed(layers=3), 8),
    "iqp_variational, 4 qubits": (a.IqpVariational(layers=3), 4),
    "iqp_variational, 8 qubits": (a.IqpVariational(layers=3), 8),
    "circuit_centric, 3 qubits": (a.CircuitCentric(layers=3, copies=1), 8),
    "circuit_centric, 6 qubits": (a.CircuitCentric(layers=3), 8),
}
DENSE = {"cae2": DenseAutoencoder(), "nn": DenseClassifier()}


def cases() -> Iterator[Case]:
    """Each beside the same fit on JAX, from the same weights and on the same minibatches."""
    for rows in SMALL, LARGE:
        for name, (model, optimizer, width) in CIRCUITS.items():
            count = rows // 4 if optimizer is _ADAM else rows
            yield _circuit_case(f"{name} fit, {count:,} rows", model, optimizer, count, width)
        for name, model in DENSE.items():
            yield case(f"{name} fit, {rows:,} rows", model, Adam(epochs=20), rows=rows, peers={None: None})
        yield Case(
            name=f"qsvm_rqnn_adaptive fit, {rows:,} rows",
            size=rows,
            ours=partial(fit, a.QsvmRqnnAdaptive(), _LBFGS),
            peers=[Contender("floor: our V1 fit, whose rows are bound once", _plain_v1)],
        )
    for name, (model, width) in STANDARD.items():
        optimizer = Adam(learning_rate=0.01, epochs=50, batch_size=32)
        yield _circuit_case(f"{name}, 400 steps", model, optimizer, 256, width)
    yield from standard_kernels.cases()
    for rows in 100, 400:
        peer = Contender("qiskit-machine-learning's QSVC", partial(_qsvc, ours=False))
        yield Case(name=f"qsvc fit, {rows} rows", size=rows, ours=_qsvc, peers=[peer], tolerance=1e-3)


def _circuit_case(name: str, model: a.Architecture, optimizer: Optimizer, rows: int, width: int) -> Case:
    """PennyLane is the faster peer on three qubits and TensorCircuit on seven or eight; between, both run."""
    qubits, peers = model.blueprint(width).qubits, dict[type[JaxPeer] | None, int | None]()
    if qubits <= 5:
        peers[PennyLane] = None
    if qubits > 3:
        peers[TensorCircuit] = None
    return case(name, model, optimizer, rows=rows, width=width, peers=peers, target=10)


def _plain_v1(rows: int) -> Run:
    run = fit(a.QsvmRqnnV1(), _LBFGS, rows)
    return lambda: run() and None


def _qsvc(rows: int, *, ours: bool = True) -> Run:
    X, y = components(rows)

    def run() -> tuple[float]:
        if ours:
            return (Qsvc(bandwidth=0.05).fit(X, y).scorer_.expansion.intercepts[0],)
        kernel = FidelityStatevectorKernel(feature_map=zz_feature_map(8, entanglement="linear"))
        return (QSVC(quantum_kernel=kernel, class_weight="balanced").fit(0.05 * X, y).intercept_[0],)

    return run
