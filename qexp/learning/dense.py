"""The dense networks that the autoencoder paper sets beside its circuits."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Self

import numpy as np

from qexp.architectures.base import Architecture, Bound, Context, Network, is_built_in
from qexp.arrays import Floats
from qexp.circuits.readouts import Pullback, binary
from qexp.errors import require


@dataclass(frozen=True)
class Dense(Network):
    """ReLU layers that end in pi tanh (`reconstructs`) or in one sigmoid, the fault's probability."""

    widths: Sequence[int]
    reconstructs: bool

    def start(self, centroids: Floats, rng: np.random.Generator) -> Floats:
        tables = [rng.uniform(-1, 1, (wide + 1) * out) / np.sqrt(wide) for wide, out in pairwise(self.widths)]
        return np.concatenate(tables)

    def compile(self, context: Context) -> Callable[[Floats], Bound]:
        def bind(rows: Floats) -> Bound:
            def outputs(weights: Floats) -> Floats:
                return self._vjp(rows, weights)[0]

            return Bound(outputs, partial(self._vjp, rows), outputs)

        return bind

    def traceable(self) -> Self | None:
        return replace(self, widths=tuple(self.widths)) if is_built_in(self) else None

    def resources(self) -> dict[str, int]:
        return {"classical_parameters": self._count}

    @cached_property
    def _count(self) -> int:
        return sum((wide + 1) * out for wide, out in pairwise(self.widths))

    def _vjp(self, rows: Floats, weights: Floats) -> tuple[Floats, Pullback]:
        require(
            rows.shape[1] == self.widths[0] and weights.shape == (self._count,),
            "These rows or weights are not of this network's size.",
        )
        tables = list(self._tables(weights))
        entering = [rows]
        for table in tables[:-1]:
            entering.append(np.maximum(entering[-1].dot(table[:-1]) + table[-1], 0))
        last = entering[-1].dot(tables[-1][:-1]) + tables[-1][-1]
        squashed = np.tanh(last) if self.reconstructs else np.exp(-np.logaddexp(0, -last))
        outputs, to_squashed = (
            (np.pi * squashed, lambda c: np.pi * c) if self.reconstructs else binary(squashed)
        )

        def pullback(cotangent: Floats) -> Floats:
            slope = 1 - squashed**2 if self.reconstructs else squashed * (1 - squashed)
            delta, parts = to_squashed(cotangent) * slope, list[Floats]()
            for table, values in zip(tables[::-1], entering[::-1], strict=True):
                parts[:0] = values.T.dot(delta).ravel(), delta.sum(axis=0)
                if values is not rows:
                    delta = delta.dot(table[:-1].T) * (values > 0)
            return np.concatenate(parts)

        return outputs, pullback

    def _tables(self, weights: Floats) -> Iterator[Floats]:
        """Each layer's (inputs, outputs) matrix, with its biases as a last row."""
        for wide, out in pairwise(self.widths):
            yield weights[: (wide + 1) * out].reshape(wide + 1, out)
            weights = weights[(wide + 1) * out :]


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
