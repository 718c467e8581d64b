"""An autoencoder that needs no decoder: it is trained to leave its dropped qubits at 0."""

from dataclasses import dataclass

import numpy as np
from qiskit.circuit import Parameter, ParameterVector, QuantumCircuit

from qexp.architectures.base import Architecture, Context
from qexp.architectures.blueprint import Blueprint
from qexp.architectures.feeds import Feed
from qexp.arrays import Floats
from qexp.circuits.limits import check_qubits
from qexp.circuits.readouts import Readout, excited
from qexp.errors import require

MOST_LATENT, LARGEST_SCALE = 4, 0.3


@dataclass(frozen=True)
class Deviations(Feed):
    """An angle for each component's distance from the training mean, then one for each latent qubit."""

    scale: float
    latent: int

    def angles(self, rows: Floats, context: Context) -> Floats:
        deviations = rows - context.centroids[0]
        # Under one radian nothing wraps. The logarithm keeps even 1e99 and 1e100 apart in a double.
        logarithms = np.arcsinh(self.scale * deviations)
        held = np.pi * np.tanh(0.7 * deviations[:, : self.latent])
        return np.hstack([logarithms / np.hypot(1, logarithms), held])


class Encoder(Blueprint):
    """Starts as the identity, so that the untrained score is a plain distance from the mean."""

    def start(self, centroids: Floats, rng: np.random.Generator) -> Floats:
        return np.zeros(len(self.weights))


@dataclass(frozen=True, kw_only=True)
class FidelityAutoencoder(Architecture):
    """The loss and the score are the probability that the dropped qubits are not all 0.

    A dropped qubit holds two components, as its latitude and longitude. The encoder turns each back by
    what the latent qubits predict of it, so what is left to score is what they cannot explain. Every
    component is on a dropped qubit and none helps to predict itself, so the model has no blind direction.

    Angles stay under one radian and never stop rising, so moving out from the mean along a component raises
    the score. From a row that is off the mean elsewhere, it may dip within about two deviations along a
    latent component. The weights start at 0, where whitened rows are ranked almost by Mahalanobis distance.

    Attributes:
        latent: Qubits that are kept. Each holds a copy of one of the leading components.
        scale: Radians for each unit of a component near its mean, which suits a deviation near 1.
    """

    latent: int = 1
    scale: float = 0.1
    task = "anomaly"
    reconstructs = False
    encodes = False

    def __post_init__(self) -> None:
        require(0 <= self.latent <= MOST_LATENT, f"model.latent={self.latent}: give 0 to {MOST_LATENT}.")
        require(
            0 < self.scale <= LARGEST_SCALE,
            f"model.scale={self.scale}: give a number above 0 and up to {LARGEST_SCALE}. "
            "Past that, ordinary rows use up the angles that are kept for extreme ones.",
        )

    def design(self, components: int, classes: int) -> Blueprint:
        latent = min(self.latent, components) if components > 1 else 0
        qubits = latent + (components + 1) // 2
        check_qubits(qubits)
        inputs, circuit = ParameterVector("z", components + latent), QuantumCircuit(qubits)
        dropped, weights = range(latent, qubits), list[Parameter]()

        def weight() -> Parameter:
            weights.append(Parameter(f"w{len(weights)}"))
            return weights[-1]

        # On the equator RY and RZ move a qubit at right angles, so its two components do not mix.
        circuit.ry(np.pi / 2, dropped)
        for component in range(components):
            (circuit.rz if component % 2 else circuit.ry)(inputs[component], dropped[component // 2])
        for qubit in range(latent):
            circuit.ry(inputs[components + qubit], qubit)
            circuit.ry(weight(), qubit)
        for first, turn, controlled in (1, circuit.rz, circuit.crz), (0, circuit.ry, circuit.cry):
            for component in range(first, components, 2):
                turn(self.scale * weight(), dropped[component // 2])
                for qubit in range(latent):
                    if qubit != component:  # a component that explained itself would be a blind direction
                        controlled(self.scale * weight(), qubit, dropped[component // 2])
        circuit.ry(-np.pi / 2, dropped)
        any_excited = Readout(excited(qubits, dropped).max(axis=1, keepdims=True))
        return Encoder(circuit, inputs, weights, any_excited, Deviations(self.scale, latent))
