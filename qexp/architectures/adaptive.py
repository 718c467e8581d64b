"""QSVM-RQNN-V1's circuit with the similarity learnt."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from qexp.architectures.base import Context
from qexp.architectures.blueprint import Blueprint
from qexp.architectures.hybrid import Hybrid, ToBoth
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


@dataclass(frozen=True, eq=False, kw_only=True)
class LearntSimilarity(Hybrid):
    """Angles are a trainable linear map of the row, compared with a trainable prototype of each class.

    The class probabilities are the softmax of beta log P(000) + bias. Each weight is a departure from a
    nearest-centroid classifier. In order they move the gates, the map, the prototypes, the classes'
    gains, their biases, and beta.
    """

    classes: int
    strength: float
    scale: float

    @property
    def sizes(self) -> tuple[int, int]:
        width = len(self.inputs) // 2
        return width * width + self.classes * width + self.classes, self.classes + 1

    def start(self, centroids: Floats, rng: np.random.Generator) -> Floats:
        return np.zeros(len(self.weights) + sum(self.sizes))

    def encode(self, rows: Floats, context: Context) -> Floats:
        # With a column of ones, one product gives every circuit's angles, the prototypes' included.
        return np.column_stack([_features(rows, context.centroids), np.ones(len(rows))])

    def before(self, context: Context) -> Callable[[Floats, Floats], tuple[Floats, Pullback]]:
        centroids = _features(context.centroids, context.centroids)
        classes, width = centroids.shape

        def angles(features: Floats, weights: Floats) -> tuple[Floats, Pullback]:
            mixing, shifts = weights[: width * width], weights[width * width : -classes]
            gains = np.exp(_WIDTH * weights[-classes:])[:, None]  # a scattered class learns a low one
            mapping = self.scale * (np.eye(width) + _MAP * mixing.reshape(width, width))
            prototypes = centroids @ mapping + self.scale * shifts.reshape(classes, width)
            # From a row and a 1 to, for each class, the row's angles and then the prototype's.
            table = np.zeros((width + 1, classes, 2, width))
            table[:-1, :, 0], table[-1, :, 1] = gains * mapping[:, None], gains * prototypes

            def pullback(d_angles: Floats) -> Floats:
                d_table = (features.T @ d_angles.reshape(len(features), -1)).reshape(table.shape)
                d_prototypes = gains * d_table[-1, :, 1]
                d_mapping = (gains * d_table[:-1, :, 0]).sum(axis=1) + centroids.T @ d_prototypes
                d_gains = _WIDTH * (table * d_table).sum(axis=(0, 2, 3))
                return np.concatenate(
                    [self.scale * _MAP * d_mapping.ravel(), self.scale * d_prototypes.ravel(), d_gains]
                )

            return (features @ table.reshape(width + 1, -1)).reshape(-1, 2 * width), pullback

        return angles

    def after(self, values: Floats, weights: Floats) -> tuple[Floats, ToBoth]:
        # log P(000) is near -(scale * distance / 2)^2, so the logits start as a unit Gaussian's.
        beta, similarities = 2 / self.scale**2 * np.exp(_BETA * weights[-1]), values + _FLOOR
        logs = np.log(similarities)
        shares, to_logits = softmax(beta * logs + weights[:-1])

        def pullback(cotangent: Floats) -> tuple[Floats, Floats]:
            d_logits = to_logits(cotangent)
            d_beta = _BETA * beta * np.vdot(d_logits, logs)
            return beta * d_logits / similarities, np.append(d_logits.sum(axis=0), d_beta)

        return shares, pullback

    def traceable(self) -> None:
        return None

    def penalty(self, weights: Floats) -> tuple[float, Floats]:
        return self.strength * float(weights @ weights), 2 * self.strength * weights


def _features(rows: Floats, centroids: Floats) -> Floats:
    return _squashed(rows) @ _stretch(_squashed(centroids))


def _squashed(components: Floats) -> Floats:
    """Near the identity for ordinary rows, and bounded, so that an outlier's angles do not wrap."""
    return _KNEE * np.arctan(components / _KNEE)


def _stretch(centroids: Floats) -> Floats:
    """A map that triples the direction in which many classes spread, as whitening has shrunk them there."""
    identity, spread = np.eye(centroids.shape[1]), centroids - centroids.mean(axis=0)
    if len(centroids) == 2 or not spread.any():
        return identity
    return identity + 2 * spread.T @ spread / np.linalg.norm(spread, 2) ** 2


@dataclass(frozen=True, kw_only=True)
class QsvmRqnnAdaptive(QsvmRqnnV1):
    """V1's circuit, run once for each class c, with what it compares learnt.

    ```text
    angles      = gain[c] * squash(row) @ map
    prototype   = gain[c] * (squash(centroid[c]) @ map + shift[c])
    probability = softmax over c of (beta * log(P(000) + 0.001) + bias[c])
    ```

    `squash` is 2.5 arctan(x / 2.5), so that a severe fault does not wrap round to normal. With a few dozen
    faults free weights overfit, so each is a penalised departure from a nearest-centroid classifier. Small
    angles keep the boundary nearly linear, but need many shots. All classes share beta, or gate noise would
    shift their logits unequally and ruin the threshold.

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
