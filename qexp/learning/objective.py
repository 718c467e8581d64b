"""A network, its training rows and a loss, as the function of the weights that an optimiser sees."""

from collections.abc import Iterable
from functools import cached_property
from itertools import chain

import numpy as np

from qexp.architectures.base import Bound, Context, Network
from qexp.arrays import Floats, Ints
from qexp.learning.losses import Loss

# A row takes up to a circuit for each class. Bound angles are kept for this many: about 750 MB of V1's.
KEPT_CIRCUITS = 3_000_000


def chunks(network: Network, rows: int, classes: int) -> list[slice]:
    """Slices of the rows, small enough that their tables of outcome probabilities stay tens of MB."""
    size = max(16, min(2**21 >> network.qubits, 2**17) // classes)
    return [slice(start, start + size) for start in range(0, max(rows, 1), size)]


class Objective:
    """The mean loss over the rows, plus the network's penalty."""

    def __init__(self, network: Network, context: Context, rows: Floats, loss: Loss, targets: Floats) -> None:
        self.network, self.rows, self.loss, self.targets = network, rows, loss, targets
        self._bind, self._classes = network.prepare(context), len(context.centroids)
        self.context, self._parts = context, chunks(network, len(rows), self._classes)

    def value(self, weights: Floats) -> float:
        """The loss over all rows."""
        total = sum(self.loss(bound.outputs(weights), targets)[0] for bound, targets in self._all_rows())
        return total / len(self.rows) + self.network.penalty(weights)[0]

    def gradient(self, weights: Floats, subset: Ints | None = None) -> tuple[float, Floats]:
        """The loss and its gradient, over all rows or a minibatch."""
        parts = self._all_rows() if subset is None else [self._batch(subset)]
        count = len(self.rows if subset is None else subset)
        total, slope = self.network.penalty(weights)
        for bound, targets in parts:
            outputs, pullback = bound.vjp(weights)
            value, cotangent = self.loss(outputs, targets)
            total, slope = total + value / count, slope + pullback(cotangent()) / count
        return total, np.asarray(slope)

    def _batch(self, subset: Ints) -> tuple[Bound, Floats]:
        return self._bind(self.rows.take(subset, 0)), self.targets.take(subset, 0)  # quicker than indexing

    def _bound(self, rows: slice) -> tuple[Bound, Floats]:
        return self._bind(self.rows[rows]), self.targets[rows]

    def _all_rows(self) -> Iterable[tuple[Bound, Floats]]:
        return chain(self._kept, map(self._bound, self._parts[len(self._kept) :]))

    @cached_property
    def _kept(self) -> list[tuple[Bound, Floats]]:
        return [self._bound(part) for part in self._parts if part.stop * self._classes <= KEPT_CIRCUITS]
