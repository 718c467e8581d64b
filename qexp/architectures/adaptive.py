"""QSVM-RQNN-V1's circuit with the similarity learnt."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from qexp.architectures.base import Bound, Context
from qexp.architectures.blueprint import Blueprint
from qexp.architectures.feeds import AgainstCentroids, pairs
from qexp.architectures.recurrent import QsvmRqnnV1
from qexp.arrays import Floats
from qexp.circuits.readouts import FLOOR, Pullback, Readout, outcomes, softmax
from qexp.errors import require


@dataclass(frozen=True, eq=False, kw_only=True)
class LearntSimilarity(Blueprint):
    """Angles are a trainable linear map of the row, compared with a trainable prototype of each class.

    The class probabilities are the softmax of beta log P(000). The weight vector holds the circuit's
    weights, the (components, components) map, the (classes, components) prototypes and beta.
    """

    classes: int
    strength: float

    def start(self, centroids: Floats, rng: np.random.Generator) -> Floats:
        mapping = 0.3 * np.eye(centroids.shape[1])
        return np.r_[super().start(centroids, rng), mapping.ravel(), (centroids @ mapping).ravel(), 2.0]

    def prepare(self, context: Context) -> Callable[[Floats], Bound]:
        program = context.engine.compile(self.circuit, self.inputs, self.weights)

        def bind(rows: Floats) -> Bound:
            def outputs(weights: Floats) -> Floats:
                gates, mapping, prototypes, beta = self.unpack(weights)
                probabilities = program.bind(pairs(rows @ mapping, prototypes)).probabilities(gates)
                return softmax(beta * np.log(self.readout(probabilities, self.classes)[0] + FLOOR))[0]

            def vjp(weights: Floats) -> tuple[Floats, Pullback]:
                gates, mapping, prototypes, beta = self.unpack(weights)
                batch = program.bind(pairs(rows @ mapping, prototypes))
                probabilities, to_angles = batch.vjp_with_inputs(gates)
                similarities, to_probabilities = self.readout(probabilities, self.classes)
                logs = np.log(similarities + FLOOR)
                shares, to_logits = softmax(beta * logs)

                def pullback(cotangent: Floats) -> Floats:
                    logits = to_logits(cotangent)
                    d_gates, d_inputs = to_angles(to_probabilities(beta * logits / (similarities + FLOOR)))
                    d_inputs = d_inputs.reshape(len(rows), -1)
                    d_mapping = (rows.T @ d_inputs).reshape(len(mapping), self.classes, 2, -1)[:, :, 0].sum(1)
                    d_prototypes = d_inputs.sum(0).reshape(self.classes, 2, -1)[:, 1]
                    return np.r_[d_gates, d_mapping.ravel(), d_prototypes.ravel(), np.vdot(logits, logs)]

                return shares, pullback

            return Bound(outputs, vjp)

        return bind

    def penalty(self, weights: Floats) -> tuple[float, Floats]:
        penalised = weights.copy()
        gates, _, prototypes, _ = self.unpack(penalised)
        gates[:] = prototypes[:] = 0
        return self.strength * float(penalised @ penalised), 2 * self.strength * penalised

    def resources(self) -> dict[str, int]:
        width = len(self.inputs) // 2
        return super().resources() | {"classical_parameters": width * (width + self.classes) + 1}

    def unpack(self, weights: Floats) -> tuple[Floats, Floats, Floats, float]:
        """Views of the circuit's weights, the map and the prototypes; and beta."""
        gates, width = len(self.weights), len(self.inputs) // 2
        table = weights[gates:-1].reshape(-1, width)
        return weights[:gates], table[:width], table[width:], float(weights[-1])


@dataclass(frozen=True, kw_only=True)
class QsvmRqnnAdaptive(QsvmRqnnV1):
    """`LearntSimilarity` on V1's circuit, with an L2 `penalty` on the map and beta."""

    penalty: float = 1e-4
    encodes = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.penalty >= 0, f"model.penalty={self.penalty}: give 0 or more.")

    def design(self, components: int, classes: int) -> Blueprint:
        v1 = super().design(components, classes)
        parts = v1.circuit, v1.inputs, v1.weights, Readout(outcomes(3, [0])), AgainstCentroids()
        return LearntSimilarity(*parts, classes=classes, strength=self.penalty)
