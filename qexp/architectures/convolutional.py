"""The quantum convolutional autoencoders, and the classifier that their paper compares them with."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
from qiskit.circuit import Parameter, ParameterVector, QuantumCircuit, Qubit

from qexp.architectures.base import Architecture
from qexp.architectures.blueprint import Blueprint
from qexp.circuits import blocks
from qexp.circuits.limits import check_qubits
from qexp.circuits.readouts import Readout, excited
from qexp.errors import require


@dataclass(frozen=True, kw_only=True)
class Pqae(Architecture):
    """Each encoder stage halves the active qubits; the decoder takes the dropped ones back."""

    stages: int = 3
    task = "anomaly"

    def __post_init__(self) -> None:
        require(0 <= self.stages <= 4, f"model.stages={self.stages}: give 0 to 4, which is 16 qubits.")

    def width(self, features: int) -> int:
        return max(features, 2**self.stages)

    def design(self, components: int, classes: int) -> Blueprint:
        require(
            components >= 2**self.stages,
            f"{self.stages} stages need {2**self.stages} components: raise preprocessing.components.",
        )
        circuit, inputs, supply = _loaded(components)
        active, dropped = list(range(components)), []
        for _ in range(self.stages):
            blocks.convolution(circuit, supply, active)
            kept = (len(active) + 1) // 2
            dropped.append(active[kept:])
            circuit.cx(active[kept:], active[: len(active) - kept])
            active = active[:kept]
        for qubits in reversed(dropped):
            added = self.added(circuit, qubits)
            circuit.cx(active[: len(added)], added)
            active += added
            blocks.convolution(circuit, supply, active)
        if not self.stages:
            for _ in "encoder", "decoder":
                blocks.convolution(circuit, supply, active)
        readout = Readout(np.pi * (1 - 2 * excited(circuit.num_qubits, active)))
        return Blueprint(circuit, inputs, _weights(circuit, inputs), readout)

    def added(self, circuit: QuantumCircuit, dropped: list[int]) -> list[int]:
        """The qubits that a decoder stage adds, given those that its encoder stage dropped."""
        return dropped


@dataclass(frozen=True, kw_only=True)
class Bqae(Pqae):
    """A true bottleneck: the decoder gets fresh qubits, and sees only the latent ones."""

    stages: int = 2

    def components_needed(self) -> int:
        return max(4, 2**self.stages)

    def added(self, circuit: QuantumCircuit, dropped: list[int]) -> list[int]:
        circuit.add_bits([Qubit() for _ in dropped])
        return list(range(circuit.num_qubits - len(dropped), circuit.num_qubits))


@dataclass(frozen=True)
class Vqc(Architecture):
    """Two convolutions, scored by the last qubit."""

    def design(self, components: int, classes: int) -> Blueprint:
        circuit, inputs, supply = _loaded(components)
        for _ in range(2):
            blocks.convolution(circuit, supply, range(components))
        readout = Readout(excited(components, [components - 1]), "binary")
        return Blueprint(circuit, inputs, _weights(circuit, inputs), readout)


def _loaded(components: int) -> tuple[QuantumCircuit, ParameterVector, Iterator[Parameter]]:
    """A circuit with one component on each qubit, its inputs, and an endless supply of weights."""
    check_qubits(components)
    circuit, inputs = QuantumCircuit(components), ParameterVector("z", components)
    for qubit, angle in enumerate(inputs):
        circuit.ry(angle, qubit)
    return circuit, inputs, (Parameter(f"w{index:03}") for index in count())


def _weights(circuit: QuantumCircuit, inputs: ParameterVector) -> list[Parameter]:
    return [parameter for parameter in circuit.parameters if parameter not in inputs]
