"""Cases for `iqp_kernel` and `projected_kernel`, beside the same kernel on JAX and an `SVC`.

A *step* runs the circuit on each row, which is all that a simulator does for these models. A fit adds the
matrix of the rows' similarities and the support vector machine, for which both sides call the same libraries.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

from qexp.arrays import Floats
from qexp.engines import BatchedEngine
from qexp.learning.kernels.svm import KernelSvm
from qexp.learning.standard_kernels import IqpKernelSvm, ProjectedKernelSvm
from scripts.bench.harness import Case, Contender, Run
from scripts.bench.inputs import components
from scripts.bench.peers import feature_maps
from scripts.bench.peers.on_jax import JaxPeer, PennyLane, TensorCircuit

_ROWS = 240  # as in the paper's benchmark
_PEERS = PennyLane, TensorCircuit
_ANGLES = -np.pi / 2, np.pi / 2


def cases() -> Iterator[Case]:
    """On 4 and on 8 qubits. The solver stops within 0.001, so the intercepts agree no closer."""
    models = {
        "iqp_kernel": (IqpKernelSvm(), 0),
        "projected_kernel": (ProjectedKernelSvm(random_state=0), 1),
    }
    for name, (model, extra_qubits) in models.items():
        for qubits in 4, 8:
            width = qubits - extra_qubits
            yield Case(
                name=f"{name} step, {qubits} qubits, {_ROWS} rows",
                size=_ROWS,
                ours=partial(_our_step, model, width),
                peers=[Contender(peer.name, partial(_their_step, model, width, peer)) for peer in _PEERS],
                target=10,
            )
            yield Case(
                name=f"{name} fit, {qubits} qubits, {_ROWS} rows",
                size=_ROWS,
                ours=partial(_our_fit, model, width),
                peers=[
                    Contender(f"{peer.name} with SVC", partial(_their_fit, model, width, peer))
                    for peer in _PEERS
                ],
                tolerance=1e-3,
                target=10,
            )


def _our_step(model: KernelSvm, width: int, rows: int) -> Run:
    X, kernel, engine = components(rows, width)[0], _kernel(model, width, rows), BatchedEngine()
    return lambda: (_comparable(kernel.describe(X, engine)),)


def _their_step(model: KernelSvm, width: int, simulator: type[JaxPeer], rows: int) -> Run:
    angles = minmax_scale(components(rows, width)[0], _ANGLES)
    describe = _their_description(model, width, simulator, rows)
    return lambda: (_comparable(describe(angles)),)


def _comparable(described: np.ndarray) -> Floats:
    """The first and last rows' overlap, which is cheap and the same in any order of the qubits."""
    return np.abs([np.vdot(described[0], described[-1])])


def _our_fit(model: KernelSvm, width: int, rows: int) -> Run:
    X, y = components(rows, width)
    return lambda: (model.fit(X, y).scorer_.expansion.intercepts,)


def _their_fit(model: KernelSvm, width: int, simulator: type[JaxPeer], rows: int) -> Run:
    (X, y), describe = components(rows, width), _their_description(model, width, simulator, rows)

    def run() -> tuple[np.ndarray]:
        described = describe(minmax_scale(X, _ANGLES))
        if model.kernel == "fidelity":
            overlaps = described.conj() @ described.T
            matrix = overlaps.real**2 + overlaps.imag**2
        else:
            matrix = rbf_kernel(described, gamma=1 / (width * described.var()))
        return (SVC(kernel="precomputed", C=model.C, class_weight="balanced").fit(matrix, y).intercept_,)

    return run


def _kernel(model: KernelSvm, width: int, rows: int) -> Any:
    (landmarks,) = model.fit(*components(rows, width)).scorer_.landmarks()
    return landmarks.kernel


def _their_description(model: KernelSvm, width: int, simulator: type[JaxPeer], rows: int) -> Callable:
    """The peer runs the circuit of our fit, which has the same random rotations."""
    read = feature_maps.states if model.kernel == "fidelity" else feature_maps.projections
    return read(_kernel(model, width, rows).embedding.circuit, simulator)
