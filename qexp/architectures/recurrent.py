"""Recurrent models: three qubits take a row one segment at a time, with the same weights at each step."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from qiskit.circuit import ParameterVector, QuantumCircuit

from qexp.architectures.base import Architecture
from qexp.architectures.blueprint import Blueprint
from qexp.architectures.feeds import AgainstCentroids, SegmentOverlaps
from qexp.circuits import blocks
from qexp.circuits.readouts import Readout, excited, outcomes
from qexp.errors import require, unknown

_LAYER_WEIGHTS: dict[blocks.Layer, int] = {blocks.ring_layer: 6, blocks.funnel_layer: 7}
_AS_PRODUCT: dict[Callable, Callable] = {
    blocks.ring_layer: blocks.ring_layer_as_product,
    blocks.funnel_layer: blocks.funnel_layer_as_product,
    blocks.encode_similarities: blocks.encode_similarities_as_product,
}
_TWO_QUBIT_SOFTMAX = Readout(excited(3, [0, 1]), "softmax")

Load = tuple[Callable[[QuantumCircuit, blocks.Angles], None], ParameterVector]


@dataclass(frozen=True, kw_only=True)
class Recurrent(Architecture):
    """T `timesteps`, each followed by the same L `layers`.

    Attributes:
        gate_order: How the paper's Eqs. 42, 61 and 62 are read: the gates act in the order that they
            are `listed`, or as an operator `product`, whose rightmost factor acts first.
    """

    timesteps: int = 4
    layers: int = 2
    gate_order: Literal["listed", "product"] = "listed"

    def __post_init__(self) -> None:
        require(self.timesteps >= 1, f"model.timesteps={self.timesteps}: give 1 or more.")
        require(self.layers >= 1, f"model.layers={self.layers}: give 1 or more.")
        if self.gate_order not in ("listed", "product"):
            raise unknown("model.gate_order", self.gate_order, ["listed", "product"])

    def width(self, features: int) -> int:
        return features + -features % self.timesteps

    def unroll(self, components: int, layer: blocks.Layer, *loads: Load) -> tuple[QuantumCircuit, list, list]:
        """The circuit, its inputs and its weights; each step loads the next segment of every vector."""
        divisors = ", ".join(str(count) for count in range(1, components + 1) if components % count == 0)
        require(
            components % self.timesteps == 0,
            f"model.timesteps={self.timesteps} does not divide the {components} components. "
            f"Choose one of {divisors}, or change preprocessing.components.",
        )
        circuit, weights = QuantumCircuit(3), ParameterVector("w", _LAYER_WEIGHTS[layer] * self.layers)
        readings = _AS_PRODUCT if self.gate_order == "product" else {}
        shared = QuantumCircuit(3)
        blocks.repeat(readings.get(layer, layer), shared, weights, self.layers)
        for step in range(self.timesteps):
            for load, angles in loads:
                readings.get(load, load)(circuit, blocks.segments(angles, self.timesteps)[step])
            circuit.compose(shared, inplace=True, copy=False)
        return circuit, [angle for _, angles in loads for angle in angles], list(weights)


@dataclass(frozen=True, kw_only=True)
class RqnnV1(Recurrent):
    """Scores the classes by P(000) and P(111)."""

    def design(self, components: int, classes: int) -> Blueprint:
        parts = self.unroll(components, blocks.ring_layer, (blocks.encode, ParameterVector("z", components)))
        return Blueprint(*parts, Readout(outcomes(3, [0b000, 0b111]), "normalise"))


@dataclass(frozen=True, kw_only=True)
class RqnnV2(Recurrent):
    """Scores the classes by the softmax of two qubits' probabilities of 1."""

    def design(self, components: int, classes: int) -> Blueprint:
        row = ParameterVector("z", components)
        return Blueprint(
            *self.unroll(components, blocks.funnel_layer, (blocks.encode, row)), _TWO_QUBIT_SOFTMAX
        )


@dataclass(frozen=True, kw_only=True)
class QsvmRqnnV1(Recurrent):
    """For each class, every step encodes the row's segment and undoes the centroid's; P(000) scores it."""

    multiclass = True

    def design(self, components: int, classes: int) -> Blueprint:
        row, centroid = ParameterVector("z", components), ParameterVector("c", components)
        parts = self.unroll(components, blocks.ring_layer, (blocks.encode, row), (blocks.unencode, centroid))
        return Blueprint(*parts, Readout(outcomes(3, [0]), "normalise"), AgainstCentroids())


@dataclass(frozen=True, kw_only=True)
class QsvmRqnnV2(Recurrent):
    """Every step loads the overlaps of the row's segment with both centroids'."""

    def design(self, components: int, classes: int) -> Blueprint:
        overlaps = ParameterVector("s", 3 * self.timesteps)
        parts = self.unroll(components, blocks.funnel_layer, (blocks.encode_similarities, overlaps))
        return Blueprint(*parts, _TWO_QUBIT_SOFTMAX, SegmentOverlaps(self.timesteps))
