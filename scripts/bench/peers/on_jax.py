"""PennyLane and TensorCircuit-NG, compiled by JAX."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar

import jax
import numpy as np
import opt_einsum
import pennylane as qml
import tensorcircuit as tc

from qexp.arrays import Floats
from qexp.circuits.readouts import excited
from qexp.engines.reading.gates import STANDARD, Gate, decompose
from qexp.environment import cache_folder
from scripts.bench.peers import Peer, value

tc.set_backend("jax")
tc.set_dtype("complex128")
# The default greedy search can find a contraction order ten times slower.
tc.set_contractor("custom_stateful", optimizer=opt_einsum.RandomGreedy, max_repeats=32, preprocessing=True)
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_compilation_cache_dir", str(cache_folder() / "jax"))


class JaxPeer(Peer):
    """`trace` is the circuit as a JAX function, for a benchmark to put in a loss of its own."""

    # XLA is quicker on rows in blocks of this many amplitudes, which stay in the cache, than on all at once.
    block: ClassVar[int]

    @abstractmethod
    def trace(self, X: Any, weights: Any) -> Any:
        """(rows, 2**qubits) probabilities, in Qiskit's bit order."""

    def in_blocks(self, X: Any, weights: Any) -> Any:
        """`trace`, a block of rows at a time."""
        return jax.lax.map(lambda block: self.trace(block, weights), self._blocks(X)).reshape(len(X), -1)

    def place(self, array: Floats) -> Any:
        return jax.device_put(array)

    def probabilities(self, X: Floats, weights: Floats) -> Floats:
        return np.asarray(self._forward(X, weights))

    def gradient(self, X: Floats, weights: Floats, cotangent: Floats) -> tuple[Floats, Floats]:
        probabilities, gradient = self._backward(X, weights, cotangent)
        return np.asarray(probabilities), np.asarray(gradient)

    def _blocks(self, rows: Any) -> Any:
        most = max(1, self.block // (4 if self.noise else 2) ** self.circuit.qubits)
        size = max(size for size in range(1, most + 1) if len(rows) % size == 0)
        return rows.reshape(len(rows) // size, size, -1)

    @cached_property
    def _forward(self) -> Any:
        return jax.jit(self.in_blocks)

    @cached_property
    def _backward(self) -> Any:
        def backward(X: Any, weights: Any, cotangent: Any) -> Any:
            def block(pair: Any) -> Any:
                probabilities, pullback = jax.vjp(lambda weights: self.trace(pair[0], weights), weights)
                return probabilities, *pullback(pair[1])

            probabilities, gradients = jax.lax.map(block, (self._blocks(X), self._blocks(cotangent)))
            return probabilities.reshape(len(X), -1), gradients.sum(axis=0)

        return jax.jit(backward)

    def _pieces(self, gate: Gate, X: Any, weights: Any) -> Iterator[tuple[str, list[int], list]]:
        """Names, wires and angles. Both libraries put wire 0 in the highest bit, and Qiskit in the lowest."""
        inputs = self.circuit.inputs
        for name, qubits, angles, *_ in decompose(gate):
            values = [value(a, lambda i: X[..., i] if i < inputs else weights[i - inputs]) for a in angles]
            yield name, self._wires(qubits), values

    def _wires(self, qubits: tuple[int, ...]) -> list[int]:
        return [self.circuit.qubits - 1 - qubit for qubit in qubits]


class PennyLane(JaxPeer):
    """`default.qubit`, or `default.mixed` with noise."""

    name, block = "PennyLane on JAX", 2**11

    def trace(self, X: Any, weights: Any) -> Any:
        gates = {"rx": qml.RX, "ry": qml.RY, "rz": qml.RZ, "cx": qml.CNOT, "cz": qml.CZ}
        device = qml.device("default.mixed" if self.noise else "default.qubit", wires=self.circuit.qubits)

        @qml.qnode(device, interface="jax", diff_method="backprop")
        def circuit(X: Any) -> Any:
            for gate in self.circuit.gates:
                for name, wires, angles in self._pieces(gate, X, weights):
                    if name in gates:
                        gates[name](*angles, wires=wires)
                    else:
                        qml.QubitUnitary(STANDARD[name].to_matrix(), wires=wires)
                if self.noise:
                    for wire in self._wires(gate.qubits):
                        qml.QubitChannel(list(self.noise.kraus), wires=wire)
            return qml.probs() if self.read is None else qml.expval(qml.Z(*self._wires((self.read,))))

        return jax.vmap(circuit)(X).reshape(len(X), -1)


class TensorCircuit(JaxPeer):
    """`Circuit`, or `DMCircuit` with noise, mapped over rows."""

    name, block = "TensorCircuit-NG on JAX", 2**13

    def trace(self, X: Any, weights: Any) -> Any:
        def one(row: Any) -> Any:
            circuit = (tc.DMCircuit if self.noise else tc.Circuit)(self.circuit.qubits)
            for gate in self.circuit.gates:
                for name, wires, angles in self._pieces(gate, row, weights):
                    if angles:
                        getattr(circuit, name)(*wires, theta=angles[0])
                    elif name in ("cx", "cz"):
                        getattr(circuit, name)(*wires)
                    else:
                        circuit.any(*wires, unitary=STANDARD[name].to_matrix())
                if self.noise:
                    for wire in self._wires(gate.qubits):
                        circuit.general_kraus([tc.gates.Gate(k) for k in self.noise.kraus], wire)
            if self.noise:
                return circuit.densitymatrix().diagonal().real
            state = circuit.state()
            probabilities = state.real**2 + state.imag**2
            if self.read is None:
                return probabilities
            return probabilities @ (1 - 2 * excited(self.circuit.qubits, [self.read]))

        return jax.vmap(one)(X)
