"""The five models without recurrence that the QSVM-RQNN paper compares itself with."""

from dataclasses import dataclass

from qiskit.circuit import ParameterVector, QuantumCircuit

from qexp.architectures.base import Architecture
from qexp.architectures.blueprint import Blueprint
from qexp.architectures.feeds import AgainstCentroids, Feed, KernelScores, fidelity_circuit
from qexp.circuits import blocks
from qexp.circuits.readouts import Readout, excited, outcomes
from qexp.errors import require


@dataclass(frozen=True)
class Qsvm(Architecture):
    """The fidelity with each class's centroid. It has no weights."""

    multiclass = True

    def design(self, components: int, classes: int) -> Blueprint:
        fidelity, readout = fidelity_circuit(components), Readout(outcomes(3, [0]), "normalise")
        return Blueprint(fidelity.circuit, fidelity.inputs, [], readout, AgainstCentroids())


@dataclass(frozen=True, kw_only=True)
class Qnn(Architecture):
    """Ring layers on the encoded row or, with `similarity`, on its two `Qsvm` scores."""

    layers: int = 2
    similarity: bool = False

    def __post_init__(self) -> None:
        require(self.layers >= 1, f"model.layers={self.layers}: give 1 or more.")

    def design(self, components: int, classes: int) -> Blueprint:
        return _single_output(components, self.similarity, blocks.ring_layer, 6, self.layers)


@dataclass(frozen=True, kw_only=True)
class Qcnn(Architecture):
    """Convolution and pooling on the encoded row or, with `similarity`, on its two `Qsvm` scores."""

    similarity: bool = False

    def design(self, components: int, classes: int) -> Blueprint:
        return _single_output(components, self.similarity, blocks.pooling_block, 12, 1)


def _single_output(
    components: int, similarity: bool, layer: blocks.Layer, size: int, times: int
) -> Blueprint:
    inputs = ParameterVector("s", 3) if similarity else ParameterVector("z", components)
    weights, circuit = ParameterVector("w", size * times), QuantumCircuit(3)
    (blocks.encode_similarities if similarity else blocks.encode)(circuit, inputs)
    blocks.repeat(layer, circuit, weights, times)
    readout = Readout(excited(3, [0]), "binary")
    return Blueprint(circuit, inputs, weights, readout, KernelScores() if similarity else Feed())
