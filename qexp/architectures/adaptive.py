"""QSVM-RQNN-V1's circuit with the similarity learnt."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qexp.architectures.base import Bound, Context
from qexp.architectures.blueprint import Blueprint
from qexp.architectures.recurrent import QsvmRqnnV1
from qexp.arrays import Floats
from qexp.circuits.readouts import Pullback, Readout, outcomes, softmax
from qexp.errors import require

# How far a weight of 1 moves each part. The penalty is the same on every weight, so these are the
# deviations of a prior. They also even out the loss's curvature, which spares L-BFGS most of its steps.
_GATE, _MAP, _WIDTH, _BETA = 0.02, 0.3, 0.1, 0.5

# Added to P(000), so that a circuit whose shots all missed is unlikely, not impossible.
_FLOOR = 1e-3
_KNEE, _LARGEST_SCALE = 2.5, 0.5


class _Parts(NamedTuple):
    """The model that a weight vector stands for.

    Attributes:
        mapping: (components, components).
        prototypes: (classes, components), as angles.
        gains: (classes, 1) factors on both of a class's sets of angles; a scattered class learns a low one.
    """

    gates: Floats
    mapping: Floats
    prototypes: Floats
    gains: Floats
    biases: Floats
    beta: float


@dataclass(frozen=True, eq=False, kw_only=True)
class LearntSimilarity(Blueprint):
    """Angles are a trainable linear map of the row, compared with a trainable prototype of each class.

    The class probabilities are the softmax of beta log P(000) + bias. Each weight is a departure from a
    nearest-centroid classifier. In order they move the gates, the map, the prototypes, the classes'
    gains, their biases, and beta.
    """

    classes: int
    strength: float
    scale: float

    def start(self, centroids: Floats, rng: np.random.Generator) -> Floats:
        return np.zeros(sum(self._sizes()))

    def prepare(self, context: Context) -> Callable[[Floats], Bound]:
        program = context.engine.compile(self.circuit, self.inputs, self.weights)
        stretch = _stretch(_squashed(context.centroids))
        centroids = _squashed(context.centroids) @ stretch

        def bind(rows: Floats) -> Bound:
            # With a column of ones, one product gives every circuit's angles, the prototypes' included.
            features = np.column_stack([_squashed(rows) @ stretch, np.ones(len(rows))])

            def angles(table: Floats) -> Floats:
                return (features @ table.reshape(len(table), -1)).reshape(-1, len(self.inputs))

            def outputs(weights: Floats) -> Floats:
                parts = self._parts(weights, centroids)
                probabilities = program.bind(angles(_table(parts))).probabilities(parts.gates)
                similarities = self.readout(probabilities, self.classes)[0] + _FLOOR
                return softmax(parts.beta * np.log(similarities) + parts.biases)[0]

            def vjp(weights: Floats) -> tuple[Floats, Pullback]:
                table = _table(parts := self._parts(weights, centroids))
                probabilities, to_angles = program.bind(angles(table)).vjp_with_inputs(parts.gates)
                similarities, to_probabilities = self.readout(probabilities, self.classes)
                logs = np.log(similarities := similarities + _FLOOR)
                shares, to_logits = softmax(parts.beta * logs + parts.biases)

                def pullback(cotangent: Floats) -> Floats:
                    d_logits = to_logits(cotangent)
                    d_gates, d_angles = to_angles(to_probabilities(parts.beta * d_logits / similarities))
                    d_table = (features.T @ d_angles.reshape(len(rows), -1)).reshape(table.shape)
                    d_prototypes = parts.gains * d_table[-1, :, 1]
                    d_mapping = (parts.gains * d_table[:-1, :, 0]).sum(axis=1) + centroids.T @ d_prototypes
                    return np.r_[
                        d_gates,
                        self.scale * _MAP * d_mapping.ravel(),
                        self.scale * d_prototypes.ravel(),
                        _WIDTH * (table * d_table).sum(axis=(0, 2, 3)),
                        d_logits.sum(axis=0),
                        _BETA * parts.beta * np.vdot(d_logits, logs),
                    ]

                return shares, pullback

            return Bound(outputs, vjp)

        return bind

    def penalty(self, weights: Floats) -> tuple[float, Floats]:
        return self.strength * float(weights @ weights), 2 * self.strength * weights

    def resources(self) -> dict[str, int]:
        return super().resources() | {"classical_parameters": sum(self._sizes()[1:])}

    def _sizes(self) -> list[int]:
        width = len(self.inputs) // 2
        return [len(self.weights), width * width, self.classes * width, self.classes, self.classes, 1]

    def _parts(self, weights: Floats, centroids: Floats) -> _Parts:
        gates, mixing, shifts, widths, biases, beta = np.split(weights, np.cumsum(self._sizes()[:-1]))
        width = centroids.shape[1]
        mapping = self.scale * (np.eye(width) + _MAP * mixing.reshape(width, width))
        prototypes = centroids @ mapping + self.scale * shifts.reshape(centroids.shape)
        # log P(000) is near -(scale * distance / 2)^2, so the logits start as a unit Gaussian's.
        sharpness = 2 / self.scale**2 * np.exp(_BETA * beta[0])
        return _Parts(gates, mapping, prototypes, np.exp(_WIDTH * widths)[:, None], biases, sharpness)


def _squashed(components: Floats) -> Floats:
    """Near the identity for ordinary rows, and bounded, so that an outlier's angles do not wrap."""
    return _KNEE * np.arctan(components / _KNEE)


def _stretch(centroids: Floats) -> Floats:
    """A map that triples the direction in which many classes spread, as whitening has shrunk them there."""
    identity, spread = np.eye(centroids.shape[1]), centroids - centroids.mean(axis=0)
    if len(centroids) == 2 or not spread.any():
        return identity
    return identity + 2 * spread.T @ spread / np.linalg.norm(spread, 2) ** 2


def _table(parts: _Parts) -> Floats:
    """(components + 1, classes, 2, components): from a row and a 1 to its angles and the prototypes'."""
    classes, width = parts.prototypes.shape
    table = np.zeros((width + 1, classes, 2, width))
    table[:-1, :, 0], table[-1, :, 1] = parts.gains * parts.mapping[:, None], parts.gains * parts.prototypes
    return table


@dataclass(frozen=True, kw_only=True)
class QsvmRqnnAdaptive(QsvmRqnnV1):
    """`LearntSimilarity` on V1's circuit.

    Attributes:
        penalty: L2 on every weight, towards the nearest-centroid classifier that training starts from.
        scale: Radians for each unit of a component at the start, which suits a deviation near 1.
    """

    penalty: float = 3e-3
    scale: float = 0.15
    encodes = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require(0 <= self.penalty < np.inf, f"model.penalty={self.penalty}: give 0 or more.")
        require(
            0 < self.scale <= _LARGEST_SCALE,
            f"model.scale={self.scale}: give a number above 0 and up to {_LARGEST_SCALE}, or angles wrap.",
        )

    def design(self, components: int, classes: int) -> Blueprint:
        v1 = super().design(components, classes)
        # With every gate at 0, three pairs of components excite the same basis state and can cancel.
        # A quarter turn of the first RZ puts each pair at right angles, so that all eight count.
        angles = {w: _GATE * w + (np.pi / 2 if place == 3 else 0) for place, w in enumerate(v1.weights)}
        parts = (
            v1.circuit.assign_parameters(angles),
            v1.inputs,
            v1.weights,
            Readout(outcomes(3, [0])),
            v1.feed,
        )
        return LearntSimilarity(*parts, classes=classes, strength=self.penalty, scale=self.scale)
