"""The dense networks that the autoencoder paper sets beside its circuits."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from qexp.architectures.base import Architecture, Bound, Context, Network
from qexp.arrays import Floats
from qexp.circuits.readouts import Pullback, binary
from qexp.errors import require


@dataclass(frozen=True)
class Dense(Network):
    """ReLU layers that end in pi tanh (`reconstructs`) or in one sigmoid, the fault's probability."""

    widths: Sequence[int]
    reconstructs: bool

    def start(self, centroids: Floats, rng: np.random.Generator) -> Floats:
        layers = [rng.uniform(-1, 1, (wide + 1) * out) / np.sqrt(wide) for wide, out in pairwise(self.widths)]
        return np.concatenate(layers)

    def prepare(self, context: Context) -> Callable[[Floats], Bound]:
        return lambda rows: Bound(lambda w: self._vjp(rows, w)[0], lambda w: self._vjp(rows, w))

    def resources(self) -> dict[str, int]:
        return {"classical_parameters": sum((wide + 1) * out for wide, out in pairwise(self.widths))}

    def _layers(self, weights: Floats) -> Iterator[tuple[Floats, Floats]]:
        for wide, out in pairwise(self.widths):
            table, weights = weights[: (wide + 1) * out].reshape(-1, out), weights[(wide + 1) * out :]
            yield table[:-1], table[-1]

    def _vjp(self, rows: Floats, weights: Floats) -> tuple[Floats, Pullback]:
        layers, activations = list(self._layers(weights)), [rows]
        for matrix, bias in layers[:-1]:
            activations.append(np.maximum(activations[-1] @ matrix + bias, 0))
        last = activations[-1] @ layers[-1][0] + layers[-1][1]
        squashed = np.tanh(last) if self.reconstructs else np.exp(-np.logaddexp(0, -last))
        outputs, to_squashed = (
            (np.pi * squashed, lambda c: np.pi * c) if self.reconstructs else binary(squashed)
        )

        def pullback(cotangent: Floats) -> Floats:
            slope = 1 - squashed**2 if self.reconstructs else squashed * (1 - squashed)
            delta, parts = to_squashed(cotangent) * slope, []
            for (matrix, _), below in zip(reversed(layers), reversed(activations), strict=True):
                parts += [delta.sum(axis=0), (below.T @ delta).ravel()]
                delta = delta @ matrix.T * (below > 0)
            return np.concatenate(parts[::-1])

        return outputs, pullback


@dataclass(frozen=True, kw_only=True)
class DenseAutoencoder(Architecture):
    """Halves the width down to `latent`, then mirrors that."""

    latent: int = 2
    task = "anomaly"
    encodes = False

    def __post_init__(self) -> None:
        require(self.latent >= 1, f"model.latent={self.latent}: give 1 or more.")

    def design(self, components: int, classes: int) -> Dense:
        halves = [components >> shift for shift in range(1, components.bit_length())]
        encoder = [components, *(width for width in halves if width > self.latent)]
        return Dense([*encoder, self.latent, *reversed(encoder)], reconstructs=True)


@dataclass(frozen=True, kw_only=True)
class DenseClassifier(Architecture):
    """`hidden` layers, then the fault's probability."""

    hidden: tuple[int, ...] = (8, 8)
    encodes = False

    def __post_init__(self) -> None:
        require(all(width >= 1 for width in self.hidden), f"model.hidden={self.hidden}: give widths above 0.")

    def design(self, components: int, classes: int) -> Dense:
        return Dense([components, *self.hidden, 1], reconstructs=False)
