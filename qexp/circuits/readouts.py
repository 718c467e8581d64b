"""Read-outs: from outcome probabilities to a model's outputs, with their derivatives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qexp.arrays import Floats
from qexp.errors import unknown
from qexp.storable import Storable

Pullback = Callable[[Floats], Floats]

# Added before normalising, so that a row whose shots all missed scores the same for each class.
FLOOR = 1e-14


def row_sums(values: Floats) -> Floats:
    """(rows, 1) sums; a product, because `sum` over a short last axis is several times slower."""
    return values @ np.ones((values.shape[1], 1))


def identity(values: Floats) -> tuple[Floats, Pullback]:
    """The values themselves."""
    return values, lambda cotangent: cotangent


def binary(values: Floats) -> tuple[Floats, Pullback]:
    """One probability p -> (1 - p, p)."""
    return np.hstack([1 - values, values]), lambda cotangent: cotangent[:, 1:] - cotangent[:, :1]


def normalise(values: Floats) -> tuple[Floats, Pullback]:
    """Each value's share of its row."""
    values = values + FLOOR
    totals = row_sums(values)
    shares = values / totals
    return shares, lambda cotangent: (cotangent - row_sums(cotangent * shares)) / totals


def softmax(values: Floats) -> tuple[Floats, Pullback]:
    """Each value's exponential as a share of its row."""
    powers = np.exp(values - np.asfortranarray(values).max(axis=1, keepdims=True))
    shares = powers / row_sums(powers)
    return shares, lambda cotangent: shares * (cotangent - row_sums(cotangent * shares))


LINKS = {link.__name__: link for link in (identity, binary, normalise, softmax)}


@dataclass(frozen=True, eq=False)
class Readout(Storable):
    """Expectations of diagonal observables, passed through one of `LINKS`.

    Attributes:
        observables: (2**qubits, values) what each outcome is worth.
    """

    observables: Floats
    link: str = "identity"

    def __post_init__(self) -> None:
        if self.link not in LINKS:
            raise unknown("read-out link", self.link, LINKS)

    def __call__(self, probabilities: Floats, copies: int = 1) -> tuple[Floats, Pullback]:
        """(rows * copies, 2**qubits) -> (rows, outputs); a row's copies stand side by side."""
        return self._linked(probabilities @ self.observables, self.observables, copies)

    @cached_property
    def per_qubit(self) -> tuple[Floats, Floats] | None:
        """The observables as marginals @ matrix + offset, if they are such sums and that saves work."""
        width, offset = len(self.observables).bit_length() - 1, self.observables[0]
        matrix = self.observables[1 << np.arange(width)] - offset
        sums = np.allclose(
            excited(width, range(width)) @ matrix + offset, self.observables, rtol=0, atol=1e-14
        )
        return (matrix, offset) if sums and width > 3 else None

    def of_marginals(self, marginals: Floats, copies: int = 1) -> tuple[Floats, Pullback]:
        """The same outputs from (rows * copies, qubits) probabilities of 1, where `per_qubit` allows."""
        assert self.per_qubit
        matrix, offset = self.per_qubit
        return self._linked(marginals.dot(matrix) + offset, matrix, copies)

    def _linked(self, values: Floats, matrix: Floats, copies: int) -> tuple[Floats, Pullback]:
        width = matrix.shape[1]
        outputs, pullback = LINKS[self.link](values.reshape(-1, copies * width))
        return outputs, lambda cotangent: pullback(cotangent).reshape(-1, width).dot(matrix.T)


def outcomes(width: int, states: Sequence[int]) -> Floats:
    """Observables for the probability of each of these basis states."""
    return (np.arange(2**width)[:, None] == np.asarray(states)).astype(float)


def excited(width: int, qubits: Sequence[int]) -> Floats:
    """Observables for the probability that each of these qubits reads 1."""
    return (np.arange(2**width)[:, None] >> np.asarray(qubits) & 1).astype(float)
