"""The two standard kernels on JAX. A peer gets its own two-qubit rotations, and runs each row once."""

from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pennylane as qml
import sympy
import tensorcircuit as tc
from qiskit.circuit import ParameterExpression, QuantumCircuit

from qexp.arrays import Floats
from scripts.bench.peers.on_jax import JaxPeer, PennyLane

_PENNYLANE = {
    "h": qml.H,
    "ry": qml.RY,
    "rz": qml.RZ,
    "rxx": qml.IsingXX,
    "ryy": qml.IsingYY,
    "rzz": qml.IsingZZ,
}


def states(circuit: QuantumCircuit, simulator: type[JaxPeer]) -> Callable[[Floats], np.ndarray]:
    """The map from (rows, inputs) angles to their (rows, amplitudes) states."""
    return _for_each_row(circuit, simulator, lambda state: state)


def projections(circuit: QuantumCircuit, simulator: type[JaxPeer]) -> Callable[[Floats], Floats]:
    """The map from (rows, inputs) angles to the mean X, then Y, then Z of each qubit."""

    def bloch_vectors(state: Any) -> Any:
        halves = [state.reshape(2**qubit, 2, -1) for qubit in range(circuit.num_qubits)]
        mixed = jnp.array([2 * jnp.vdot(half[:, 0], half[:, 1]) for half in halves])
        along_z = jnp.array([2 * jnp.vdot(half[:, 0], half[:, 0]).real - 1 for half in halves])
        return jnp.concatenate([mixed.real, mixed.imag, along_z])

    return _for_each_row(circuit, simulator, bloch_vectors)


def _for_each_row(circuit: QuantumCircuit, simulator: type[JaxPeer], read: Callable) -> Callable:
    """Reads each row's state, jitted and in the blocks that suit the simulator."""
    state = _on_pennylane if simulator is PennyLane else _on_tensorcircuit
    size = max(1, simulator.block >> circuit.num_qubits)
    mapped = jax.jit(lambda X: jax.lax.map(lambda row: read(state(circuit, row)), X, batch_size=size))
    return lambda angles: np.asarray(mapped(angles))


def _on_pennylane(circuit: QuantumCircuit, row: Any) -> Any:
    @qml.qnode(qml.device("default.qubit", wires=circuit.num_qubits), interface="jax")
    def state(row: Any) -> Any:
        for name, wires, angles in _gates(circuit, row):
            _PENNYLANE[name](*angles, wires=wires)
        return qml.state()

    return state(row)


def _on_tensorcircuit(circuit: QuantumCircuit, row: Any) -> Any:
    network = tc.Circuit(circuit.num_qubits)
    for name, wires, angles in _gates(circuit, row):
        getattr(network, name)(*wires, **dict(zip(["theta"], angles, strict=False)))
    return network.state()


def _gates(circuit: QuantumCircuit, row: Any) -> Iterator[tuple[str, list[int], list]]:
    """Names, wires and angles. The order of the wires changes neither kernel."""
    symbols = [parameter.sympify() for parameter in circuit.parameters]
    for gate in circuit.data:
        angles = [
            sympy.lambdify(symbols, angle.sympify(), "jax")(*row)
            if isinstance(angle, ParameterExpression)
            else angle
            for angle in gate.params
        ]
        yield gate.name, [circuit.find_bit(qubit).index for qubit in gate.qubits], angles
