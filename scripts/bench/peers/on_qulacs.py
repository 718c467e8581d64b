"""Qulacs: one parametric circuit, run for each row."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import qulacs

from qexp.arrays import Floats
from qexp.circuits.channels import Noise
from qexp.engines.gates import STANDARD, Angle, GateList, decompose
from scripts.bench.peers import Peer


class Qulacs(Peer):
    """The gradient is its own back-propagation, which takes pure states only."""

    name = "Qulacs"

    def __init__(self, circuit: GateList, noise: Noise | None = None) -> None:
        super().__init__(circuit, noise)
        self._circuit, angles = qulacs.ParametricQuantumCircuit(circuit.qubits), list[Angle]()
        for gate in circuit.gates:
            for name, qubits, own in decompose(gate):
                angles += own
                if own:
                    getattr(self._circuit, f"add_parametric_{name.upper()}_gate")(*qubits, 0.0)
                elif name in ("cx", "cz"):
                    self._circuit.add_gate((qulacs.gate.CNOT if name == "cx" else qulacs.gate.CZ)(*qubits))
                else:
                    self._circuit.add_dense_matrix_gate(qubits[0], STANDARD[name].to_matrix())
            if noise:
                for qubit in gate.qubits:
                    kraus = [qulacs.gate.DenseMatrix(qubit, operator) for operator in noise.kraus]
                    self._circuit.add_gate(qulacs.gate.CPTP(kraus))
        # Qulacs turns the other way.
        self._offsets = -np.array([angle.offset for angle in angles])
        self._slopes = np.zeros((circuit.inputs + circuit.weights, len(angles)))
        for slot, angle in enumerate(angles):
            if angle.parameter is not None:
                self._slopes[angle.parameter, slot] = -angle.slope
        self._state: Any = (qulacs.DensityMatrix if noise else qulacs.QuantumState)(circuit.qubits)

    def probabilities(self, X: Floats, weights: Floats) -> Floats:
        if self.noise:
            return np.array([self._state.get_matrix().diagonal().real for _ in self._runs(X, weights)])
        return np.abs([self._state.get_vector() for _ in self._runs(X, weights)]) ** 2

    def gradient(self, X: Floats, weights: Floats, cotangent: Floats) -> tuple[Floats, Floats]:
        states, by_slot, adjoint = [], [], qulacs.QuantumState(self.circuit.qubits)
        for row in self._runs(X, weights):
            states.append(self._state.get_vector())
            adjoint.load(cotangent[row] * states[-1])
            by_slot.append(self._circuit.backprop_inner_product(adjoint))
        return np.abs(states) ** 2, 2 * self._slopes[self.circuit.inputs :] @ np.sum(by_slot, axis=0)

    def _runs(self, X: Floats, weights: Floats) -> Iterator[int]:
        """Leave each row's final state in `_state`, setting only the angles that change."""
        of_inputs, of_weights = np.split(self._slopes, [self.circuit.inputs])
        shared, live = self._offsets + weights @ of_weights, np.flatnonzero(of_inputs.any(axis=0)).tolist()
        set_angle = self._circuit.set_parameter
        for slot, angle in enumerate(shared.tolist()):
            set_angle(slot, angle)
        for row, angles in enumerate((shared[live] + X @ of_inputs[:, live]).tolist()):
            for slot, angle in zip(live, angles, strict=True):
                set_angle(slot, angle)
            self._state.set_zero_state()
            self._circuit.update_quantum_state(self._state)
            yield row
