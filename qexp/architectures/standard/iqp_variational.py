"""The variational classifier on an IQP feature map (Havlicek et al.)."""

from dataclasses import dataclass

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit

from qexp.architectures.base import Network
from qexp.architectures.blueprint import Blueprint
from qexp.architectures.feeds import ByRange
from qexp.architectures.pauli_readout import PauliReadout, z_label
from qexp.architectures.standard.base import Layered, any_angles
from qexp.arrays import Floats
from qexp.circuits.limits import check_qubits
from qexp.circuits.standard_blocks import Repeated, entangling_layers, iqp_map
from qexp.errors import require


@dataclass(frozen=True, kw_only=True)
class IqpVariational(Layered):
    """The IQP map, `repeats` times, then entangling layers with CZ. The score is `(1 + <Z0 Z1>) / 2`.

    Example:
        >>> IqpVariational(layers=2).blueprint(3).resources()["weights"]
        18
    """

    repeats: int = 1
    zz: Repeated = "every"
    loss = "linear"

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.repeats >= 1, f"model.repeats={self.repeats}: give 1 or more.")

    def width(self, features: int) -> int:
        return max(features, 2)

    def design(self, components: int, classes: int) -> Blueprint:
        check_qubits(components)
        inputs, weights = ParameterVector("x", components), ParameterVector("w", 3 * self.layers * components)
        circuit = QuantumCircuit(components)
        iqp_map(circuit, inputs, self.repeats, self.zz)
        entangling_layers(circuit, iter(weights), self.layers, "cz")
        return Blueprint(circuit, inputs, weights, PauliReadout(z_label(components, 0, 1)), ByRange())

    def first_weights(self, network: Network, centroids: Floats, rng: np.random.Generator) -> Floats:
        assert isinstance(network, Blueprint)
        return any_angles(network, rng)
