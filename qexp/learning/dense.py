"""The dense networks that the autoencoder paper sets beside its circuits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from qexp.architectures.base import Architecture, Bound, Context, Network
from qexp.arrays import Floats, Ints
from qexp.circuits.readouts import Pullback, binary
from qexp.errors import require
from qexp.learning import layers


@dataclass(frozen=True)
class Dense(Network):
    """ReLU layers that end in pi tanh (`reconstructs`) or in one sigmoid, the fault's probability."""

    widths: Sequence[int]
    reconstructs: bool

    def start(self, centroids: Floats, rng: np.random.Generator) -> Floats:
        tables = [rng.uniform(-1, 1, (wide + 1) * out) / np.sqrt(wide) for wide, out in pairwise(self.widths)]
        return np.concatenate(tables)

    def compile(self, context: Context) -> Callable[[Floats], Bound]:
        widths = np.array(self.widths)

        def bind(given: Floats) -> Bound:
            rows = np.array(given, np.float64, order="C")

            def outputs(weights: Floats) -> Floats:
                return self._vjp(rows, weights, widths)[0]

            return Bound(outputs, lambda weights: self._vjp(rows, weights, widths), outputs)

        return bind

    def resources(self) -> dict[str, int]:
        return {"classical_parameters": self._count}

    @cached_property
    def _count(self) -> int:
        return sum((wide + 1) * out for wide, out in pairwise(self.widths))

    def _vjp(self, rows: Floats, weights: Floats, widths: Ints) -> tuple[Floats, Pullback]:
        weights = np.array(weights, np.float64)  # one type for the kernels, and the pullback's own
        require(
            rows.shape[1] == widths[0] and weights.shape == (self._count,),  # the kernels check no bounds
            "These rows or weights are not of this network's size.",
        )
        last, tape = layers.forward(rows, weights, widths)
        squashed = np.tanh(last) if self.reconstructs else np.exp(-np.logaddexp(0, -last))
        outputs, to_squashed = (
            (np.pi * squashed, lambda c: np.pi * c) if self.reconstructs else binary(squashed)
        )

        def pullback(cotangent: Floats) -> Floats:
            slope = 1 - squashed**2 if self.reconstructs else squashed * (1 - squashed)
            return layers.backward(
                tape, weights, widths, np.ascontiguousarray(to_squashed(cotangent) * slope)
            )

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
