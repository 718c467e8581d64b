"""A network, its training rows and a loss, as the function of the weights that an optimiser sees."""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import chain
from math import isfinite
from typing import TYPE_CHECKING

import numpy as np

from qexp.architectures.base import Bound, Context, Network, is_built_in
from qexp.architectures.programs import is_exact_batched
from qexp.arrays import Floats, Ints
from qexp.engines.base import Engine
from qexp.errors import UserError
from qexp.learning.losses import Loss

if TYPE_CHECKING:  # These load Numba, which a fit on another engine does without.
    from qexp.engines.batched.tracer import Trace
    from qexp.engines.batched.training import Compiled

Shape = tuple[int, ...]

# A row takes up to a circuit for each class. Bound angles are kept for this many: about 750 MB of V1's.
KEPT_CIRCUITS = 3_000_000


def chunks(network: Network, rows: int, classes: int) -> list[slice]:
    """Slices of the rows, small enough that their tables of outcome probabilities stay tens of MB."""
    size = max(16, min(2**21 >> network.qubits, 2**17) // classes)
    return [slice(start, start + size) for start in range(0, max(rows, 1), size)]


class Objective:
    """The mean loss over the rows, plus the network's penalty.

    Raises:
        UserError: From `value` and `gradient`, where either is not finite. No optimiser recovers from
            that, and NLopt would never return.
    """

    def __init__(self, network: Network, context: Context, rows: Floats, loss: Loss, targets: Floats) -> None:
        self.network, self.rows, self.loss, self.targets = network, rows, loss, targets
        self._bind, self._classes = network.compile(context), len(context.centroids)
        self.context, self._parts = context, chunks(network, len(rows), self._classes)

    def value(self, weights: Floats) -> float:
        """The loss over all rows."""
        total = 0.0
        for bound, targets in self._all_rows():
            total += float(self.loss(bound.outputs(weights), targets)[0])
        value = total / len(self.rows)
        if penalty := self.network.penalty(weights):
            value += penalty[0]
        if not isfinite(value):
            raise _not_finite("loss", value)
        return value

    def gradient(self, weights: Floats, subset: Ints | None = None) -> tuple[float, Floats]:
        """The loss and its gradient, over all rows or a minibatch."""
        if subset is None:
            sums = [self._summed(bound, targets, weights) for bound, targets in self._all_rows()]
            total, slope, count = sum(part[0] for part in sums), sum(part[1] for part in sums), len(self.rows)
        else:
            bound = self._bind(self._encoded_subset(subset))
            (total, slope), count = self._summed(bound, self.targets.take(subset, 0), weights), len(subset)
        value, gradient = total / count, np.divide(slope, count)
        if penalty := self.network.penalty(weights):
            value, gradient = value + penalty[0], gradient + penalty[1]
        if not isfinite(size := value + gradient.dot(gradient)):
            raise _not_finite("loss or its gradient", size)
        return value, gradient

    def compiled(self, weights: int, batch_size: int) -> "Compiled | None":
        """`gradient` on minibatches as a kernel takes it; None if it has no such form or gains nothing."""
        network = self.network.traceable()
        if network is None or not is_built_in(self.loss) or not is_exact_batched(self.context.engine):
            return None
        if self._encoded is None or not np.isfinite(self._encoded).all():
            return None
        from qexp.engines.batched import training

        shapes = self._encoded.shape[1:], self.targets.shape[1:], self.context.centroids.shape
        trace = _trace(network, self.loss, weights, *shapes)
        if trace is None or batch_size > trace.most_rows:
            return None
        rows = self._encoded.reshape(len(self.rows), -1)
        return training.compiled(trace.graph, trace.circuit, rows, self.targets)

    def _summed(self, bound: Bound, targets: Floats, weights: Floats) -> tuple[float, Floats]:
        outputs, pullback = bound.vjp(weights)
        value, cotangent = self.loss(outputs, targets)
        if not isfinite(value):  # said here, before the engine refuses the cotangent in its own terms
            raise _not_finite("loss", float(value))
        return float(value), pullback(cotangent())

    def _encoded_subset(self, subset: Ints) -> Floats:
        if self._encoded is None:
            return self.network.encode(self.rows.take(subset, 0), self.context)
        return self._encoded.take(subset, 0)  # quicker than indexing

    @cached_property
    def _encoded(self) -> Floats | None:
        """Every row, encoded once for all minibatches; None if they are too many to keep."""
        if len(self.rows) * self._classes > KEPT_CIRCUITS:
            return None
        return np.concatenate([self.network.encode(self.rows[part], self.context) for part in self._parts])

    def _bound(self, rows: slice) -> tuple[Bound, Floats]:
        return self._bind(self.network.encode(self.rows[rows], self.context)), self.targets[rows]

    def _all_rows(self) -> Iterable[tuple[Bound, Floats]]:
        if len(self._kept) == len(self._parts):
            return self._kept
        return chain(self._kept, map(self._bound, self._parts[len(self._kept) :]))

    @cached_property
    def _kept(self) -> list[tuple[Bound, Floats]]:
        return [self._bound(part) for part in self._parts if part.stop * self._classes <= KEPT_CIRCUITS]


@lru_cache(maxsize=16)
def _trace(
    network: Network, loss: Loss, weights: int, row: Shape, target: Shape, centroids: Shape
) -> "Trace | None":
    """The loss of one encoded row, which a job asks for on every fold."""
    from qexp.engines.batched.tracer import traced

    def row_loss(engine: Engine, rows: Floats, targets: Floats, weights: Floats) -> np.floating:
        bind = network.compile(Context(engine, "none", np.zeros(centroids)))
        return loss(bind(rows).outputs(weights), targets)[0]

    return traced(row_loss, row, target, weights)


def _not_finite(what: str, value: float) -> UserError:
    return UserError(
        f"The {what} became {value}, so the fit stopped. Scale the rows to about unit size, lower the "
        "optimiser's step, or check that the model's outputs suit its loss."
    )
