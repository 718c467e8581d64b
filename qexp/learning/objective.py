"""A network, its training rows and a loss, as the function of the weights that an optimiser sees."""

from functools import cached_property

import numpy as np

from qexp.architectures.base import Bound, Context, Network
from qexp.arrays import Floats, Ints
from qexp.learning.losses import Loss


def chunks(network: Network, rows: int) -> list[slice]:
    """Slices of the rows, small enough that their tables of outcome probabilities stay tens of MB."""
    size = int(np.clip(2**21 >> network.qubits, 16, 2**16))
    return [slice(start, start + size) for start in range(0, max(rows, 1), size)]


class Objective:
    """The mean loss over the rows, plus the network's penalty."""

    def __init__(self, network: Network, context: Context, rows: Floats, loss: Loss, targets: Floats) -> None:
        self.network, self.rows, self.loss, self.targets = network, rows, loss, targets
        self._bind = network.prepare(context)

    def value(self, weights: Floats) -> float:
        """The loss over all rows."""
        total = sum(self.loss(bound.outputs(weights), targets)[0] for bound, targets in self._all_rows)
        return total / len(self.rows) + self.network.penalty(weights)[0]

    def gradient(self, weights: Floats, subset: Ints | None = None) -> tuple[float, Floats]:
        """The loss and its gradient, over all rows or a minibatch."""
        parts = self._all_rows if subset is None else [(self._bind(self.rows[subset]), self.targets[subset])]
        count = len(self.rows if subset is None else subset)
        total, slope = self.network.penalty(weights)
        for bound, targets in parts:
            outputs, pullback = bound.vjp(weights)
            value, cotangent = self.loss(outputs, targets)
            total, slope = total + value / count, slope + pullback(cotangent()) / count
        return total, np.asarray(slope)

    @cached_property
    def _all_rows(self) -> list[tuple[Bound, Floats]]:
        parts = chunks(self.network, len(self.rows))
        return [(self._bind(self.rows[part]), self.targets[part]) for part in parts]
