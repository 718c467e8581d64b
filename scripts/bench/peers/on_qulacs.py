"""Qulacs: one parametric circuit, run for each row."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import qulacs
from qulacs.circuit import QuantumCircuitOptimizer

from qexp.arrays import Floats
from qexp.engines.reading.gates import STANDARD, Angle, decompose
from scripts.bench.peers import Peer, value


class Qulacs(Peer):
    """Fixed gates are merged for a forward pass. The gradient is its back-propagation, for pure states."""

    name = "Qulacs"

    def probabilities(self, X: Floats, weights: Floats) -> Floats:
        circuit, angles = self._build(weights, self.circuit.inputs)
        if self.noise:
            states = _runs(circuit, angles, X, qulacs.DensityMatrix(self.circuit.qubits))
            return np.array([state.get_matrix().diagonal().real for state in states])
        QuantumCircuitOptimizer().optimize(circuit, 3)
        states = _runs(circuit, angles, X, qulacs.QuantumState(self.circuit.qubits))
        if self.read is not None:
            return np.array([[2 * state.get_zero_probability(self.read) - 1] for state in states])
        return np.abs([state.get_vector() for state in states]) ** 2

    def gradient(self, X: Floats, weights: Floats, cotangent: Floats) -> tuple[Floats, Floats]:
        inputs, qubits = self.circuit.inputs, self.circuit.qubits
        circuit, angles = self._build(weights, inputs + len(weights))
        results, by_slot, adjoint = [], [], qulacs.QuantumState(qubits)
        for row, state in enumerate(_runs(circuit, angles, X, qulacs.QuantumState(qubits))):
            if self.read is None:
                vector = state.get_vector()
                results.append(vector.real**2 + vector.imag**2)
                adjoint.load(cotangent[row] * vector)
            else:
                results.append([2 * state.get_zero_probability(self.read) - 1])
                adjoint.load(state)
                qulacs.gate.Z(self.read).update_quantum_state(adjoint)
                adjoint.multiply_coef(cotangent[row, 0])
            by_slot.append(circuit.backprop_inner_product(adjoint))
        gradient = np.zeros(inputs + len(weights))
        for angle, total in zip(angles, np.sum(by_slot, axis=0), strict=True):
            gradient[angle.parameter] -= 2 * angle.slope * total
        return np.array(results), gradient[inputs:]

    def _build(self, weights: Floats, free: int) -> tuple[Any, list[Angle]]:
        """The circuit, in which only the first `free` parameters can be set, and those gates' angles."""
        circuit, slots = qulacs.ParametricQuantumCircuit(self.circuit.qubits), list[Angle]()
        values = [*np.zeros(self.circuit.inputs), *weights]
        for gate in self.circuit.gates:
            for name, qubits, angles, *_ in decompose(gate):
                if name in ("cx", "cz"):
                    circuit.add_gate((qulacs.gate.CNOT if name == "cx" else qulacs.gate.CZ)(*qubits))
                elif not angles:
                    circuit.add_dense_matrix_gate(qubits[0], STANDARD[name].to_matrix())
                else:
                    kind = name.upper()
                    if angles[0].parameter is not None and angles[0].parameter < free:
                        kind = f"parametric_{kind}"
                        slots += angles
                    add = getattr(circuit, f"add_{kind}_gate")
                    add(*qubits, -value(angles[0], values.__getitem__))  # Qulacs turns the other way.
            if self.noise:
                for qubit in gate.qubits:
                    kraus = [qulacs.gate.DenseMatrix(qubit, operator) for operator in self.noise.kraus]
                    circuit.add_gate(qulacs.gate.CPTP(kraus))
        return circuit, slots


def _runs(circuit: Any, angles: list[Angle], X: Floats, state: Any) -> Iterator[Any]:
    """Each row's final state, setting only the angles that change."""
    live = [slot for slot, angle in enumerate(angles) if angle.parameter in range(X.shape[1])]
    set_angle = circuit.set_parameter
    for row in np.transpose([-value(angles[slot], X.T.__getitem__) for slot in live]).tolist():
        for slot, angle in zip(live, row, strict=True):
            set_angle(slot, angle)
        state.set_zero_state()
        circuit.update_quantum_state(state)
        yield state
