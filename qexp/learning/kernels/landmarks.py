"""Landmarks: the few points with which every row is compared, which keeps the work linear in the rows."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from qiskit.circuit import QuantumCircuit

from qexp.arrays import Floats, Ints
from qexp.circuits.entanglers import count_entanglers
from qexp.engines.base import Engine
from qexp.errors import require
from qexp.learning.kernels.similarity import Kernel, blocks, squared_distances
from qexp.learning.kernels.views import View
from qexp.learning.scorers import Scorer
from qexp.storable import Storable


@dataclass(frozen=True, eq=False)
class Landmarks(Storable):
    """A view, a kernel, and the (landmarks, columns) `points` in that view.

    Attributes:
        projections: A projected kernel's descriptions of the points, so that they are measured only once.
    """

    view: View
    kernel: Kernel
    points: Floats
    projections: Floats | None = None

    def __post_init__(self) -> None:
        require(
            self.points.ndim == 2 and len(self.points) and np.isfinite(self.points).all(),
            "The landmarks must be a table of finite numbers.",
        )
        require(
            self.projections is None or len(self.projections) == len(self.points),
            "Each landmark needs one row of projections.",
        )

    def take(self, which: np.ndarray) -> "Landmarks":
        """Only these landmarks."""
        projections = None if self.projections is None else self.projections[which]
        return Landmarks(self.view, self.kernel, self.points[which], projections)

    def __len__(self) -> int:
        return len(self.points)

    def similarities(self, seen: Floats, engine: Engine) -> Floats:
        """(rows, landmarks) for rows that have been through the view."""
        return self.kernel.against(seen, self._described(engine), engine)

    def matrix(self, engine: Engine) -> Floats:
        """(landmarks, landmarks) their similarities with one another."""
        return self.kernel.among(self._described(engine), engine)

    def orthonormaliser(self, engine: Engine, jitter: float = 1e-6) -> Floats:
        """The (landmarks, kept) map from similarities to coordinates in the landmarks' span (Nystroem).

        Args:
            engine: Gives the landmarks' own kernel matrix.
            jitter: Is added to its eigenvalues, which bounds how far the map magnifies an error.
        """
        values, vectors = np.linalg.eigh(self.matrix(engine))
        # A true kernel matrix has no negative eigenvalue, so the lowest shows how large the errors are.
        kept = values >= min(max(-values[0], 1e-9), values[-1])
        return vectors[:, kept] / np.sqrt(values[kept].clip(0) + jitter)

    def _described(self, engine: Engine) -> np.ndarray:
        if self.projections is not None:
            return self.projections
        if not engine.exact:
            return self.kernel.describe(self.points, engine)
        if type(engine) not in self._exact:
            self._exact[type(engine)] = self.kernel.describe(self.points, engine)
        return self._exact[type(engine)]

    @cached_property
    def _exact(self) -> dict[type, np.ndarray]:
        """Each exact engine's descriptions of the points, which a stream of small batches would repeat."""
        return {}


class KernelScorer(Scorer):
    """A fitted model that sees a row only through one or more sets of landmarks."""

    @abstractmethod
    def landmarks(self) -> Sequence[Landmarks]:
        """One set for each view."""

    @abstractmethod
    def block_scores(self, rows: Floats, engine: Engine) -> Floats:
        """The `scores` of rows that are few enough for their similarities to be held at once."""

    def scores(self, rows: Floats, engine: Engine) -> Floats:
        width = max(rows.shape[1], *map(len, self.landmarks()))
        parts = [self.block_scores(rows[block], engine) for block in blocks(len(rows), width)]
        return np.concatenate(parts or [self.block_scores(rows, engine)])

    def gram(self, rows: Floats, engine: Engine) -> Floats:
        """The (rows, rows) kernel matrix, as a mean over the views."""
        sets = self.landmarks()
        return np.sum([each.kernel.matrix(each.view(rows), None, engine) for each in sets], 0) / len(sets)

    def circuits(self) -> list[QuantumCircuit]:
        circuits = [each.kernel.circuit() for each in self.landmarks()]
        return [circuit for circuit in circuits if circuit is not None]

    def resources(self) -> dict[str, int]:
        sets, circuits = self.landmarks(), self.circuits()
        counts = {"landmarks": sum(map(len, sets))}
        if not circuits:
            return counts
        return counts | {
            "qubits": circuits[0].num_qubits,
            "weights": 0,
            "entanglers": max(map(count_entanglers, circuits)),
            "depth": max(circuit.depth() for circuit in circuits),
            "circuits_per_row": sum(each.kernel.circuits_per_row(len(each)) for each in sets),
        }


def cluster_centres(rows: Floats, count: int, generator: np.random.Generator) -> Floats:
    """At most `count` points that cover the rows: the distinct rows if they are few, else k-means centres."""
    from sklearn.cluster import kmeans_plusplus

    distinct = np.unique(rows, axis=0)
    if len(distinct) <= count:
        return distinct
    centres = kmeans_plusplus(rows, count, random_state=int(generator.integers(2**31)), n_local_trials=1)[0]
    for _ in range(3):
        owners = np.concatenate(
            [squared_distances(rows[block], centres).argmin(axis=1) for block in blocks(len(rows), count)]
        )
        sums, members = np.zeros_like(centres), np.bincount(owners, minlength=count)[:, None]
        np.add.at(sums, owners, rows)
        centres = np.where(members > 0, sums / members.clip(1), centres)
    return centres


def drawn(weights: Floats, count: int, generator: np.random.Generator) -> Ints:
    """The sorted indices of at most `count` rows, drawn without replacement by their positive weights."""
    return np.sort(np.argsort(generator.exponential(size=len(weights)) / weights)[:count])
