"""An autoencoder that needs no decoder: it is trained to leave its dropped qubits at 0."""

from dataclasses import dataclass

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit

from qexp.architectures.base import Architecture, Context
from qexp.architectures.blueprint import Blueprint
from qexp.architectures.feeds import Feed
from qexp.arrays import Floats
from qexp.circuits import blocks
from qexp.circuits.readouts import Readout, excited


@dataclass(frozen=True)
class Squashed(Feed):
    """Angles that rise with each component and never wrap."""

    scale: float

    def angles(self, rows: Floats, context: Context) -> Floats:
        return np.arctan(self.scale * rows)


@dataclass(frozen=True, kw_only=True)
class FidelityAutoencoder(Architecture):
    """The loss and the score are the probability that the dropped qubits are not all 0."""

    latent: int = 1
    layers: int = 1
    scale: float = 0.2
    task = "anomaly"
    reconstructs = False
    encodes = False

    def width(self, features: int) -> int:
        return max(features, self.latent + 1)

    def design(self, components: int, classes: int) -> Blueprint:
        inputs, weights = ParameterVector("z", components), ParameterVector("w", 2 * components * self.layers)
        circuit, supply = QuantumCircuit(components), iter(weights)
        for qubit, angle in enumerate(inputs):
            circuit.ry(angle, qubit)
        for _ in range(self.layers):
            blocks.rotations(circuit, supply, range(components))
            blocks.ring(circuit, range(components))
        dropped = excited(components, range(self.latent, components)).max(axis=1, keepdims=True)
        return Blueprint(circuit, inputs, weights, Readout(dropped), Squashed(self.scale))
