"""Read-outs: from outcome probabilities to a model's outputs, with their derivatives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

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
        observables, width = self.observables, self.observables.shape[1]
        outputs, pullback = LINKS[self.link]((probabilities @ observables).reshape(-1, copies * width))
        return outputs, lambda cotangent: pullback(cotangent).reshape(-1, width) @ observables.T


def outcomes(width: int, states: Sequence[int]) -> Floats:
    """Observables for the probability of each of these basis states."""
    return (np.arange(2**width)[:, None] == np.asarray(states)).astype(float)


def excited(width: int, qubits: Sequence[int]) -> Floats:
    """Observables for the probability that each of these qubits reads 1."""
    return (np.arange(2**width)[:, None] >> np.asarray(qubits) & 1).astype(float)
