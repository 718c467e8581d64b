"""A recurrent circuit on PennyLane and TensorCircuit-NG, with its steps under a jitted `lax.scan`.

Each step joins a fresh qubit to the memory's density matrix, turns it by a sample, applies the block, and
traces that qubit out. The fresh qubit is wire 0, which both libraries put in the highest bit.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from qexp.arrays import Floats
from scripts.bench.harness import Run
from scripts.bench.peers.on_jax import qml, tc

Block = Sequence[tuple[str, tuple[int, ...], int | None]]
"""Each gate's name, its qubits, and the weight that is its angle."""

Step = Callable[[Any, Any], Any]
"""From a density matrix and a sample to the next density matrix."""

# A gradient that would keep more states than this works each step out again instead.
_KEPT_BYTES = 2**27


def pennylane(block: Block, qubits: int, weights: Any) -> Step:
    """`default.mixed`."""

    @qml.qnode(qml.device("default.mixed", wires=qubits), interface="jax", diff_method="backprop")
    def step(state: Any, sample: Any) -> Any:
        qml.QubitDensityMatrix(state, wires=range(qubits))
        qml.RY(sample, wires=0)
        for name, wires, weight in block:
            if weight is None:
                qml.CNOT(wires)
            else:
                {"ry": qml.RY, "rz": qml.RZ}[name](weights[weight], wires=wires)
        return qml.state()

    return step


def tensorcircuit(block: Block, qubits: int, weights: Any, *, fused: bool = False) -> Step:
    """`DMCircuit`. If `fused`, the block is multiplied into one matrix, once for all steps and rows."""

    def with_block(circuit: Any) -> Any:
        for name, wires, weight in block:
            getattr(circuit, name)(*wires, **({} if weight is None else {"theta": weights[weight]}))
        return circuit

    def column(state: Any) -> Any:
        return with_block(tc.Circuit(qubits, inputs=state)).state()

    matrix = jax.vmap(column)(jnp.eye(2**qubits, dtype=complex)).T if fused else None

    def step(state: Any, sample: Any) -> Any:
        circuit = tc.DMCircuit(qubits, dminputs=state)
        circuit.ry(0, theta=sample)
        if matrix is None:
            return with_block(circuit).densitymatrix()
        return matrix @ circuit.densitymatrix() @ matrix.conj().T

    return step


STEPS: dict[str, Callable[..., Step]] = {
    "PennyLane's default.mixed under lax.scan": pennylane,
    "TensorCircuit-NG under lax.scan": tensorcircuit,
    "TensorCircuit-NG under lax.scan, with the block as one matrix": partial(tensorcircuit, fused=True),
}


def gradient(
    make_step: Callable[..., Step], block: Block, qubits: int, X: Floats, weights: Floats, cotangent: Floats
) -> Run:
    """The last step's probabilities in Qiskit's bit order, and the gradient in the weights."""
    half, fresh = 2 ** (qubits - 1), np.diag([1.0 + 0j, 0.0])
    order = np.arange(2**qubits).reshape([2] * qubits).T.ravel()

    def probabilities(X: Any, weights: Any) -> Any:
        step = make_step(block, qubits, weights)

        def advance(memory: Any, sample: Any) -> tuple[Any, Any]:
            state = step(jnp.kron(fresh, memory), sample)
            return state[:half, :half] + state[half:, half:], state.diagonal().real

        kept = X.size * len(block) * 16 * 4**qubits
        scanned = advance if kept <= _KEPT_BYTES else jax.checkpoint(advance, prevent_cse=False)
        start = jnp.zeros((half, half), complex).at[0, 0].set(1)
        return jax.vmap(lambda row: jax.lax.scan(scanned, start, row)[1][-1])(X)[:, order]

    @jax.jit
    def both(X: Any, weights: Any, cotangent: Any) -> tuple[Any, Any]:
        values, pullback = jax.vjp(partial(probabilities, X), weights)
        return values, *pullback(cotangent)

    placed = jax.device_put((X, weights, cotangent))
    return lambda: tuple(map(np.asarray, both(*placed)))
