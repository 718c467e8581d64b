"""The circuit-centric classifier (Schuld et al.): the row as amplitudes, in one or more registers."""

from dataclasses import dataclass

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit

from qexp.architectures.base import Context
from qexp.architectures.feeds import Feed
from qexp.architectures.hybrid import Hybrid, ToBoth
from qexp.architectures.pauli_readout import PauliReadout, z_label
from qexp.architectures.standard.base import Layered, any_angles
from qexp.arrays import Floats
from qexp.circuits.amplitudes import preparation, preparation_angles, qubits_for
from qexp.circuits.limits import check_qubits
from qexp.circuits.readouts import binary
from qexp.circuits.standard_blocks import entangling_layers
from qexp.errors import require


@dataclass(frozen=True)
class PaddedAmplitudes(Feed):
    """The angles that prepare the row as amplitudes, once it is padded to 2**k values with 2**-k."""

    def angles(self, rows: Floats, context: Context) -> Floats:
        size = 2 ** qubits_for(rows.shape[1])
        padding = np.full((len(rows), size - rows.shape[1]), 1 / size)
        return preparation_angles(np.hstack([rows, padding]))


class Biased(Hybrid):
    """A Z expectation plus a trained bias, whose sign is the class."""

    @property
    def sizes(self) -> tuple[int, int]:
        return 0, 1

    def start(self, centroids: Floats, rng: np.random.Generator) -> Floats:
        return np.append(any_angles(self, rng), 0.01)

    def after(self, values: Floats, weights: Floats) -> tuple[Floats, ToBoth]:
        outputs, to_share = binary((values + (1 + weights[0])) / 2)

        def pullback(cotangent: Floats) -> tuple[Floats, Floats]:
            d_values = to_share(cotangent) / 2
            return d_values, d_values.sum(axis=0)

        return outputs, pullback

    def class_scores(self, values: Floats, weights: Floats) -> Floats:
        # With the bias the sum can pass 1. Shrinking it keeps the rows' order, which clipping would lose.
        return binary((1 + (values + weights[0]) / (1 + abs(weights[0]))) / 2)[0]


@dataclass(frozen=True, kw_only=True)
class CircuitCentric(Layered):
    """Amplitude encoding in so many `copies`, then entangling layers with CX. Qubit 0 is read.

    Example:
        >>> CircuitCentric(copies=2).blueprint(6).qubits
        6
    """

    copies: int = 2
    loss = "squared"

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.copies >= 1, f"model.copies={self.copies}: give 1 or more.")

    def components_needed(self) -> int:
        """Five, so that three amplitudes are constant: without any, a row and its opposite are one state."""
        return 5

    def design(self, components: int, classes: int) -> Biased:
        register = qubits_for(components)
        qubits = register * self.copies
        check_qubits(qubits)
        inputs, weights = (
            ParameterVector("x", 2**register - 1),
            ParameterVector("w", 3 * self.layers * qubits),
        )
        circuit, load = QuantumCircuit(qubits), preparation(inputs)
        load.name = "amplitudes"  # by this name the no-entanglement control knows to keep it
        for first in range(0, qubits, register):
            # A register's first qubit is its most significant.
            circuit.append(load.to_gate(), list(reversed(range(first, first + register))))
        entangling_layers(circuit, iter(weights), self.layers, "cx")
        return Biased(circuit, inputs, weights, PauliReadout(z_label(qubits, 0)), PaddedAmplitudes())
