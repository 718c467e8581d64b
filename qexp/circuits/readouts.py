"""Read-outs: from what an engine measures to a model's outputs, with their derivatives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from qexp.arrays import Floats
from qexp.circuits.limits import check_qubits
from qexp.errors import require, unknown
from qexp.storable import Storable

Pullback = Callable[[Floats], Floats]

# Added before normalising, so that a row whose shots all missed scores the same for each class.
FLOOR = 1e-14

_DIFFERENCE = np.array([[-1.0], [1.0]])


def row_sums(values: Floats) -> Floats:
    """(rows, 1) sums; a product, because `sum` over a short last axis is several times slower."""
    return values.dot(np.ones((values.shape[1], 1)))


def identity(values: Floats) -> tuple[Floats, Pullback]:
    """The values themselves."""
    return values, lambda cotangent: cotangent


def binary(values: Floats) -> tuple[Floats, Pullback]:
    """One probability p -> (1 - p, p)."""
    return np.concatenate([1.0 - values, values], axis=1), lambda cotangent: cotangent.dot(_DIFFERENCE)


def normalise(values: Floats) -> tuple[Floats, Pullback]:
    """Each value's share of its row."""
    values = values + FLOOR
    totals = row_sums(values)
    shares = values / totals
    return shares, lambda cotangent: (cotangent - row_sums(cotangent * shares)) / totals


def softmax(values: Floats) -> tuple[Floats, Pullback]:
    """Each value's exponential as a share of its row."""
    powers = np.exp(values - values.copy(order="F").max(axis=1, keepdims=True))
    shares = powers / row_sums(powers)
    return shares, lambda cotangent: shares * (cotangent - row_sums(cotangent * shares))


LINKS = {link.__name__: link for link in (identity, binary, normalise, softmax)}


@dataclass(frozen=True, eq=False)
class Readout(Storable):
    """Expectations of diagonal observables, passed through one of `LINKS`.

    Attributes:
        observables: (2**qubits, values) what each outcome is worth.

    Example:
        >>> Readout(excited(2, [0]), "binary")(np.array([[0.1, 0.2, 0.3, 0.4]]))[0].round(1)
        array([[0.4, 0.6]])
    """

    observables: Any
    link: str = "identity"

    def __post_init__(self) -> None:
        if self.link not in LINKS:
            raise unknown("read-out link", self.link, LINKS)
        object.__setattr__(self, "observables", self._tidy(self.observables))

    def __call__(self, probabilities: Floats, copies: int = 1) -> tuple[Floats, Pullback]:
        """(rows * copies, 2**qubits) -> (rows, outputs); a row's copies stand side by side."""
        outputs, to_values = self._linked(probabilities.dot(self.observables), copies)
        return outputs, lambda cotangent: to_values(cotangent).dot(self.observables.T)

    def read(self, batch: Any, weights: Floats, copies: int) -> Floats:
        """The (rows, outputs) of an engine's batch."""
        if self._per_qubit is None:
            return self(batch.probabilities(weights), copies)[0]
        matrix, offset = self._per_qubit
        return self._linked(batch.marginals(weights).dot(matrix) + offset, copies)[0]

    def read_vjp(self, batch: Any, weights: Floats, copies: int) -> tuple[Floats, Pullback]:
        """As `read`, with the map from the outputs' cotangent to the gradient in the weights."""
        if self._per_qubit is None:
            measured, to_weights = batch.vjp(weights)
            matrix = self.observables
            outputs, to_values = self._linked(measured.dot(matrix), copies)
        else:
            measured, to_weights = batch.marginals_vjp(weights)
            matrix, offset = self._per_qubit
            outputs, to_values = self._linked(measured.dot(matrix) + offset, copies)
        return outputs, lambda cotangent: to_weights(to_values(cotangent).dot(matrix.T))

    def read_vjp_with_inputs(self, batch: Any, weights: Floats, copies: int) -> tuple[Floats, Any]:
        """As `read_vjp`, but the pullback also returns the (circuits, inputs) gradient in the inputs."""
        probabilities, to_both = batch.vjp_with_inputs(weights)
        outputs, to_probabilities = self(probabilities, copies)
        return outputs, lambda cotangent: to_both(to_probabilities(cotangent))

    @property
    def qubits(self) -> int:
        """How many qubits it reads."""
        return len(self.observables).bit_length() - 1

    def ranges(self) -> tuple[Floats, Floats]:
        """A lower and an upper bound on each value."""
        return self.observables.min(axis=0), self.observables.max(axis=0)

    def as_class_scores(self, copies: int) -> Self:
        """The read-out with outputs from 0 to 1, as a classifier needs; itself if it has them.

        An observable that leaves that range, such as Z, is mapped from its own range onto it.
        """
        low, high = self.ranges()
        link = "binary" if self.link == "identity" and len(low) * copies == 1 else self.link
        require(
            link != "binary" or len(low) * copies == 1,
            f"The read-out has {len(low) * copies} values, and the link `binary` takes one: use `normalise`.",
        )
        outside = low.min() < -FLOOR or (high.max() > 1 + FLOOR and link != "normalise")
        if outside and link != "softmax":
            link = "normalise" if link == "identity" else link
            return replace(self.rescaled(low.min(), max(high.max() - low.min(), FLOOR)), link=link)
        return self if link == self.link else replace(self, link=link)

    def rescaled(self, low: float, spread: float) -> Self:
        """The read-out of (observable - low) / spread."""
        return replace(self, observables=(self.observables - low) / spread)

    @cached_property
    def _per_qubit(self) -> tuple[Floats, Floats] | None:
        """The observables as marginals @ matrix + offset, if they are such sums and that saves work."""
        width, offset = self.qubits, self.observables[0]
        if width <= 3:
            return None
        matrix = self.observables[1 << np.arange(width)] - offset
        rebuilt = excited(width, range(width)) @ matrix + offset
        return (matrix, offset) if np.abs(rebuilt - self.observables).max() <= 1e-14 else None

    def _linked(self, values: Floats, copies: int) -> tuple[Floats, Pullback]:
        """(rows * copies, values) -> (rows, outputs)."""
        if copies == 1:
            return LINKS[self.link](values)
        outputs, pullback = LINKS[self.link](values.reshape(-1, copies * values.shape[1]))
        return outputs, lambda cotangent: pullback(cotangent).reshape(values.shape)

    def _tidy(self, observables: Any) -> Any:
        table = np.asarray(observables, dtype=float)
        table = table[:, None] if table.ndim == 1 else table
        require(
            table.ndim == 2 and len(table).bit_count() == 1 and table.size and np.isfinite(table).all(),
            f"The read-out's observables have shape {table.shape}: give (2**qubits, values) finite numbers.",
        )
        return table


def outcomes(width: int, states: Sequence[int]) -> Floats:
    """Observables for the probability of each of these basis states, as (2**width, states)."""
    check_qubits(width)
    return (np.arange(2**width)[:, None] == np.asarray(states)).astype(float)


def excited(width: int, qubits: Sequence[int]) -> Floats:
    """Observables for the probability that each of these qubits reads 1, as (2**width, qubits)."""
    check_qubits(width)
    return (np.arange(2**width)[:, None] >> np.asarray(qubits) & 1).astype(float)
