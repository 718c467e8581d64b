"""Data re-uploading (Perez-Salinas et al.): every layer loads the row again, through trained factors."""

from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit

from qexp.architectures.feeds import ByRange
from qexp.architectures.hybrid import Hybrid, ToBoth
from qexp.architectures.pauli_readout import PauliReadout, z_label
from qexp.architectures.standard.base import Layered
from qexp.arrays import Floats
from qexp.circuits.limits import check_qubits
from qexp.circuits.standard_blocks import rot
from qexp.errors import unknown

_HALVES = np.array([-0.5, 0.5])


class WeightedOutcomes(Hybrid):
    """Each qubit that is read votes for the fault by its probability of 0.

    The loss sees both outcomes of each such qubit, times a trained factor. The score is the mean vote.
    """

    @property
    def sizes(self) -> tuple[int, int]:
        return 0, 2 * len(self.readout.observables)

    def start(self, centroids: Floats, rng: np.random.Generator) -> Floats:
        return np.concatenate([rng.uniform(0, 1, len(self.weights)), np.ones(self.sizes[1])])

    def after(self, values: Floats, weights: Floats) -> tuple[Floats, ToBoth]:
        """(rows, qubits) Z expectations -> (qubits, rows, 2)."""
        outcomes, factors = values.T[:, :, None] * _HALVES + 0.5, weights.reshape(-1, 1, 2)

        def pullback(cotangent: Floats) -> tuple[Floats, Floats]:
            return (cotangent * factors).dot(_HALVES).T, (cotangent * outcomes).sum(axis=1).ravel()

        return outcomes * factors, pullback

    def class_scores(self, values: Floats, weights: Floats) -> Floats:
        return values.mean(axis=1, keepdims=True) * _HALVES + 0.5


@dataclass(frozen=True, kw_only=True)
class Reuploading(Layered):
    """Three components to a qubit. A layer rotates by weights times them, then by weights, then entangles.

    Attributes:
        measured: The qubits that are read: the `first`, the first `half`, or `all`.

    Example:
        >>> Reuploading(layers=2).blueprint(4).resources()["qubits"]
        2
    """

    measured: Literal["first", "half", "all"] = "all"
    loss = "squared"

    def design(self, components: int, classes: int) -> WeightedOutcomes:
        qubits = -(-components // 3)
        check_qubits(qubits)
        counts = {"first": 1, "half": max(1, qubits // 2), "all": qubits}
        if self.measured not in counts:
            raise unknown("model.measured", self.measured, counts)
        circuit, inputs = QuantumCircuit(qubits), ParameterVector("x", components)
        weights = ParameterVector("w", (self.layers + 1) * (components + 3 * qubits))
        supply = iter(weights)
        for layer in range(self.layers + 1):
            for qubit in range(qubits):
                scaled = [next(supply) * value for value in inputs[3 * qubit : 3 * qubit + 3]]
                scaled += [0.0] * (3 - len(scaled))
                offsets = list(islice(supply, 3))
                if layer < self.layers:
                    rot(circuit, scaled, qubit)
                    rot(circuit, offsets, qubit)
                else:
                    rot(circuit, [a + b for a, b in zip(offsets, scaled, strict=True)], qubit)
            if layer < self.layers:
                for qubit in range(layer % 2, qubits - 1, 2):
                    circuit.cz(qubit, qubit + 1)
        readout = PauliReadout([z_label(qubits, qubit) for qubit in range(counts[self.measured])])
        return WeightedOutcomes(circuit, inputs, weights, readout, ByRange())
