"""Times Lightning under Catalyst. This runs in Catalyst's own environment, where qexp is not installed.

It takes two paths: of a pickled job to read, and of the pickled results and seconds to write.
"""

import pickle
import sys
from pathlib import Path
from typing import Any

import catalyst
import numpy as np
import pennylane as qml

from scripts.bench.harness import Measured, Run, best_time

_GATES = {"rx": qml.RX, "ry": qml.RY, "rz": qml.RZ, "cx": qml.CNOT, "cz": qml.CZ, "h": qml.Hadamard}


def prepare(qubits: int, gates: list, read: int | None, X: Any, weights: Any, cotangent: Any) -> Run:
    """The compiled work on all rows.

    Args:
        qubits: The circuit's width.
        gates: Names, qubits and angles, as in a decomposed `GateList`.
        read: The qubit whose Z is wanted; None for the probabilities.
        X: (rows, inputs).
        weights: (weights,).
        cotangent: (rows, 1) to differentiate the expectations by the adjoint method; None not to.
    """
    inputs = X.shape[1]

    @qml.qnode(
        qml.device("lightning.qubit", wires=qubits), diff_method="adjoint" if read is not None else None
    )
    def circuit(row: Any, weights: Any) -> Any:
        def value(offset: float, slope: float, at: int | None) -> Any:
            return (
                offset if at is None else slope * (row[at] if at < inputs else weights[at - inputs]) + offset
            )

        for name, on, angles in gates:  # PennyLane has wire 0 in the highest bit, and Qiskit in the lowest.
            _GATES[name](*(value(*angle) for angle in angles), wires=[qubits - 1 - qubit for qubit in on])
        return qml.probs() if read is None else qml.expval(qml.Z(qubits - 1 - read))

    if cotangent is None:
        forward = qml.qjit(catalyst.vmap(circuit, in_axes=(0, None)))
        return lambda: (np.asarray(forward(X, weights)).reshape(len(X), -1),)

    slopes = catalyst.vmap(catalyst.grad(circuit, argnums=1), in_axes=(0, None))
    backward = qml.qjit(lambda X, weights, cotangent: cotangent[:, 0] @ slopes(X, weights))
    # Asking for the values too would run each circuit again, so this peer is spared them.
    return lambda: (None, np.asarray(backward(X, weights, cotangent)))


if __name__ == "__main__":
    run = prepare(**pickle.loads(Path(sys.argv[1]).read_bytes()))
    Path(sys.argv[2]).write_bytes(pickle.dumps(Measured(run(), best_time(run))))
