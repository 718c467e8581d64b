"""The fidelity kernel of a ZZ feature map, and a fitted SVM on it."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from qexp.arrays import Floats
from qexp.circuits.readouts import excited
from qexp.engines.base import Engine
from qexp.learning.scorers import Scorer, margins_as_scores


def zz_states(rows: Floats) -> NDArray[np.complex128]:
    """The states of `zz_feature_map(reps=2, entanglement="linear")`: twice Hadamards, then phases."""
    width = rows.shape[1]
    bits = excited(width, range(width)).T
    phases = 2 * rows @ bits
    for a, b in pairwise(range(width)):
        phases += np.outer(2 * (np.pi - rows[:, a]) * (np.pi - rows[:, b]), bits[a] != bits[b])
    diagonal, hadamards = np.exp(1j * phases), 1 - 2 * (bits.T @ bits % 2)
    return diagonal @ hadamards * diagonal / 2**width


def zz_kernel(left: Floats, right: Floats) -> Floats:
    """(left rows, right rows) fidelities, all at once; the library's own kernels go pair by pair."""
    states = zz_states(right).conj().T
    blocks = np.array_split(left, len(left) // 1024 + 1)
    return np.concatenate([np.abs(zz_states(block) @ states) ** 2 for block in blocks])


@dataclass(frozen=True, eq=False)
class KernelExpansion(Scorer):
    """Margins as weighted fidelities with the `support` rows: (support, margins) `coefficients`."""

    support: Floats
    coefficients: Floats
    intercepts: Floats
    bandwidth: float

    def scores(self, rows: Floats, engine: Engine | None = None) -> Floats:
        blocks = np.array_split(self.bandwidth * rows, len(rows) // 4096 + 1)
        margins = [zz_kernel(block, self.bandwidth * self.support) @ self.coefficients for block in blocks]
        return margins_as_scores(np.concatenate(margins) + self.intercepts)
