"""Cases for `iqp_kernel` and `projected_kernel`: whole fits, beside the same kernel on JAX and an `SVC`."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

from qexp.learning.kernels.svm import KernelSvm
from qexp.learning.standard_kernels import IqpKernelSvm, ProjectedKernelSvm
from scripts.bench.harness import Case, Contender, Run
from scripts.bench.inputs import components
from scripts.bench.peers import feature_maps
from scripts.bench.peers.on_jax import JaxPeer, PennyLane, TensorCircuit

_ROWS = 240  # as in the paper's benchmark


def cases() -> Iterator[Case]:
    """On 4 and on 8 qubits. The solver stops within 0.001, so the intercepts agree no closer."""
    models = {
        "iqp_kernel": (IqpKernelSvm(), 0),
        "projected_kernel": (ProjectedKernelSvm(random_state=0), 1),
    }
    for name, (model, extra_qubits) in models.items():
        for qubits in 4, 8:
            width = qubits - extra_qubits
            peers = [
                Contender(f"{peer.name} with SVC", partial(_theirs, model, width, peer))
                for peer in (PennyLane, TensorCircuit)
            ]
            yield Case(
                name=f"{name} fit, {qubits} qubits, {_ROWS} rows",
                size=_ROWS,
                ours=partial(_ours, model, width),
                peers=peers,
                tolerance=1e-3,
                target=10,
            )


def _ours(model: KernelSvm, width: int, rows: int) -> Run:
    X, y = components(rows, width)
    return lambda: (model.fit(X, y).scorer_.expansion.intercepts,)


def _theirs(model: KernelSvm, width: int, simulator: type[JaxPeer], rows: int) -> Run:
    """The peer runs the circuit of our fit, which has the same random rotations."""
    X, y = components(rows, width)
    (landmarks,) = model.fit(X, y).scorer_.landmarks()
    kernel = feature_maps.fidelities if model.kernel == "fidelity" else feature_maps.projections
    matrix = kernel(landmarks.kernel.embedding.circuit, simulator)  # type: ignore[attr-defined]

    def run() -> tuple[np.ndarray]:
        machine = SVC(kernel="precomputed", C=model.C, class_weight="balanced")
        return (machine.fit(matrix(minmax_scale(X, (-np.pi / 2, np.pi / 2))), y).intercept_,)

    return run
