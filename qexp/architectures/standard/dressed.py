"""The dressed circuit (Mari et al.): a circuit between two classical layers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit

from qexp.architectures.base import Context
from qexp.architectures.feeds import Standardised
from qexp.architectures.hybrid import Hybrid, ToBoth
from qexp.architectures.pauli_readout import PauliReadout, z_label
from qexp.architectures.standard.base import Layered, any_angles
from qexp.arrays import Floats
from qexp.circuits import blocks
from qexp.circuits.limits import check_qubits
from qexp.circuits.readouts import Pullback, softmax


@dataclass(frozen=True, eq=False, kw_only=True)
class BetweenLayers(Hybrid):
    """The angles are pi/2 tanh of a linear map of the row; the logits, a linear map of each qubit's Z."""

    classes: int

    @property
    def sizes(self) -> tuple[int, int]:
        return self.qubits**2, self.qubits * self.classes

    def start(self, centroids: Floats, rng: np.random.Generator) -> Floats:
        return np.concatenate([any_angles(self, rng), rng.normal(size=sum(self.sizes)) / self.qubits])

    def before(self, context: Context) -> Callable[[Floats, Floats], tuple[Floats, Pullback]]:
        return _squashed_layer

    def after(self, values: Floats, weights: Floats) -> tuple[Floats, ToBoth]:
        matrix = weights.reshape(-1, self.classes)
        shares, to_logits = softmax(values.dot(matrix))

        def pullback(cotangent: Floats) -> tuple[Floats, Floats]:
            d_logits = to_logits(cotangent)
            return d_logits.dot(matrix.T), values.T.dot(d_logits).ravel()

        return shares, pullback


def _squashed_layer(encoded: Floats, weights: Floats) -> tuple[Floats, Pullback]:
    rows = encoded[:, 0]
    squashed = np.tanh(rows.dot(weights.reshape(rows.shape[1], -1)))
    angles = np.pi / 2 * squashed
    return angles, lambda cotangent: rows.T.dot(cotangent * (np.pi / 2 - angles * squashed)).ravel()


@dataclass(frozen=True, kw_only=True)
class Dressed(Layered):
    """A qubit for each component: H, RY of its angle, then layers of trained RY and a ring of CX.

    Example:
        >>> Dressed(layers=2).blueprint(3).resources()["classical_parameters"]
        15
    """

    multiclass = True

    def design(self, components: int, classes: int) -> BetweenLayers:
        check_qubits(components)
        circuit, qubits = QuantumCircuit(components), range(components)
        inputs, weights = ParameterVector("x", components), ParameterVector("w", self.layers * components)
        for qubit in qubits:
            circuit.h(qubit)
            circuit.ry(inputs[qubit], qubit)
        for layer in blocks.segments(weights, self.layers):
            for qubit in qubits:
                circuit.ry(layer[qubit], qubit)
            if components == 2:  # a ring of two qubits has one link
                circuit.cx(0, 1)
            else:
                blocks.ring(circuit, qubits)
        readout = PauliReadout([z_label(components, qubit) for qubit in qubits])
        return BetweenLayers(circuit, inputs, weights, readout, Standardised(), classes=classes)
