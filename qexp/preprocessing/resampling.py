"""Oversamplers for the training rows, QSMOTE among them."""

from typing import Any

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE
from imblearn.over_sampling.base import BaseOverSampler
from scipy.sparse import issparse
from sklearn.cluster import KMeans
from sklearn.utils import check_random_state, gen_batches

from qexp.arrays import Floats
from qexp.circuits.amplitudes import qubits_for
from qexp.errors import require


def swap_test_angles(rows: Floats, centroids: Floats) -> Floats:
    """The angle between each row and its centroid, which is what the compact swap test measures.

    Its ancilla reads 0 with p = 3/4 - C.M / (2 Z), where Z = |C|^2 + |M|^2, so that
    cos d = Z (3 - 4 p) / (2 |C| |M|) = C.M / (|C| |M|). A vector with no direction gives pi/2.
    """
    ours, theirs = np.linalg.norm(rows, axis=1), np.linalg.norm(centroids, axis=1)
    defined = np.minimum(ours, theirs) >= 1e-9
    cosines = np.divide((rows * centroids).sum(axis=1), ours * theirs, out=np.zeros(len(rows)), where=defined)
    return np.arccos(cosines.clip(-1, 1))


def rotated(rows: Floats, angles: Floats) -> Floats:
    """The real part of each amplitude-encoded row after RX of its angle on every qubit, at its old length."""
    qubits = max(2, qubits_for(rows.shape[1]))
    # Real and imaginary parts come first and the rows last, so that every product runs along the rows.
    states = np.zeros((2, 2**qubits, len(rows)))
    states[0, : rows.shape[1]] = rows.T
    stay, flip = np.cos(angles / 2), np.multiply.outer([1, -1], np.sin(angles / 2))[:, None, None, None]
    for qubit in range(qubits):
        pairs = states.reshape(2, 2**qubits >> qubit + 1, 2, 1 << qubit, len(rows))
        flipped = flip * pairs[::-1, :, ::-1]
        pairs *= stay
        pairs += flipped
    real = np.ascontiguousarray(states[0, : rows.shape[1]].T)
    before, after = (np.linalg.norm(values, axis=1, keepdims=True) for values in (rows, real))
    return real * np.divide(before, after, out=np.zeros_like(before), where=after > 0)


class QSMOTE(BaseOverSampler):
    """Quantum SMOTE: new minority rows are small rotations of real ones, computed in closed form.

    They are near-copies, so resample training rows only, as an imbalanced-learn `Pipeline` does.

    Attributes:
        clusters: K-means clusters; a row turns by a share of its angle to its cluster's centroid.
        split_factor: What that angle is divided by.

    Example:
        >>> rows, labels = np.random.default_rng(0).normal(size=(30, 4)), [0] * 25 + [1] * 5
        >>> rows, labels = QSMOTE(random_state=0).fit_resample(rows, labels)
        >>> np.bincount(labels)
        array([25, 25])
    """

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        clusters: int = 3,
        split_factor: float = 5.0,
        random_state: Any = None,
    ) -> None:
        super().__init__(sampling_strategy=sampling_strategy)
        self.clusters, self.split_factor, self.random_state = clusters, split_factor, random_state

    def fit_resample(self, X: Any, y: Any, **params: Any) -> tuple[Any, Any]:
        """The rows followed by the new ones. Columns of whole numbers come back as floats."""
        if isinstance(X, pd.DataFrame):  # imbalanced-learn would cast the result back, and so truncate it
            X = X.astype({name: float for name, kind in X.dtypes.items() if kind.kind in "iub"})
        return super().fit_resample(X, y, **params)

    def _fit_resample(self, X: Any, y: np.ndarray) -> tuple[Any, np.ndarray]:
        if issparse(X):  # a rotation fills in the zeros
            rows, resampled = self._fit_resample(X.toarray(), y)
            return type(X)(rows), resampled
        require(self.clusters >= 1, f"resampling.clusters={self.clusters}: give 1 or more.")
        require(self.split_factor > 0, f"resampling.split_factor={self.split_factor}: give a number above 0.")
        rng = check_random_state(self.random_state)
        distinct = len(np.unique(X @ np.linspace(1, 2, X.shape[1])))
        means = KMeans(min(self.clusters, distinct), n_init=1, random_state=rng).fit(X)
        parts, labels, batch = [X], [y], max(64, 2**14 // X.shape[1])  # a batch stays in the cache
        for label, count in self.sampling_strategy_.items():
            members = rng.permutation(np.flatnonzero(y == label))
            passes, turn = np.divmod(np.arange(count), len(members))
            sources = members[turn]
            apart = swap_test_angles(X[sources], means.cluster_centers_[means.labels_[sources]])
            angles = np.where(apart > np.pi / 2, apart - np.pi / 2, rng.uniform(0, apart)) / self.split_factor
            # The degree added on each pass wraps, or a rare class would drift away from its real rows.
            angles += np.radians(passes % 10)
            parts += [rotated(X[sources[part]], angles[part]) for part in gen_batches(max(count, 1), batch)]
            labels.append(np.full(count, label, dtype=y.dtype))
        return np.concatenate(parts, dtype=X.dtype if X.dtype.kind == "f" else None), np.concatenate(labels)


class Smote(BaseOverSampler):
    """imbalanced-learn's SMOTE, with fewer `neighbours` where a class has too few rows for them."""

    def __init__(
        self, *, sampling_strategy: Any = "auto", neighbours: int = 5, random_state: Any = None
    ) -> None:
        super().__init__(sampling_strategy=sampling_strategy)
        self.neighbours, self.random_state = neighbours, random_state

    def _fit_resample(self, X: Floats, y: np.ndarray) -> tuple[Floats, np.ndarray]:
        fewest = np.unique(y, return_counts=True)[1].min()
        require(
            fewest > 1, "SMOTE needs two training rows of each class: use resampling=duplicate or qsmote."
        )
        neighbours = min(self.neighbours, int(fewest) - 1)
        smote = SMOTE(
            sampling_strategy=self.sampling_strategy, k_neighbors=neighbours, random_state=self.random_state
        )
        return smote.fit_resample(X, y)
