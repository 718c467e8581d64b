"""The Mahalanobis distance, in a form that is blind in no direction."""

from dataclasses import dataclass

import numpy as np

from qexp.arrays import Floats
from qexp.storable import Storable

# The least variance of a direction, for inputs of variance 1. A pseudo-inverse would ignore a direction in
# which the rows never moved; with this floor a move there counts, but rounding in the fourth digit does not.
VARIANCE_FLOOR = 1e-6
_ROWS_FOR_EACH_AXIS, _MOST_INPUTS, _MOST_AXES = 2, 500, 100


@dataclass(frozen=True, eq=False)
class Ellipsoid(Storable):
    """The mean and covariance of some rows.

    With too few rows to estimate every direction, the leading ones get a variance each and all others
    share one, as in probabilistic PCA.

    Attributes:
        mean: (inputs,).
        axes: (inputs, axes) orthonormal directions.
        variances: (axes,) along them.
        remainder: The variance of each other direction.
    """

    mean: Floats
    axes: Floats
    variances: Floats
    remainder: float

    @classmethod
    def of(cls, rows: Floats) -> "Ellipsoid":
        """Fit (rows, inputs) that are of about unit variance."""
        (count, width), mean = rows.shape, rows.mean(axis=0)
        centred = rows - mean
        if count > _ROWS_FOR_EACH_AXIS * width and width <= _MOST_INPUTS:
            variances, axes = np.linalg.eigh(centred.T @ centred / count)
            return cls(mean, axes, np.maximum(variances, VARIANCE_FLOOR), 1.0)
        from sklearn.utils.extmath import randomized_svd

        kept = max(1, min(count // 4, width // 2, _MOST_AXES))
        _, lengths, axes = randomized_svd(centred, kept, n_iter=2, random_state=0)
        variances = lengths**2 / count
        left = (np.vdot(centred, centred) / count - variances.sum()) / max(1, width - kept)
        remainder = float(max(left, VARIANCE_FLOOR))
        return cls(mean, axes.T, np.maximum(variances, remainder), remainder)

    def squared_distances(self, rows: Floats) -> Floats:
        """(rows,) from the mean."""
        centred = rows - self.mean
        along = np.square(centred @ self.axes)
        distances = along @ (1 / self.variances)
        if self.axes.shape[1] < len(self.mean):
            across = np.einsum("ij,ij->i", centred, centred) - along.sum(axis=1)
            distances += across.clip(0) / self.remainder
        return distances

    def times_precision(self, centred: Floats) -> Floats:
        """(rows, inputs) centred rows times the inverse of the covariance."""
        return (centred @ self.axes * self._excess()) @ self.axes.T + centred / self.remainder

    def precision_among(self, inputs: np.ndarray) -> Floats:
        """(rows, k, k) blocks of the inverse of the covariance, for (rows, k) indices of inputs."""
        axes = self.axes[inputs]
        return axes * self._excess() @ axes.swapaxes(1, 2) + np.eye(inputs.shape[1]) / self.remainder

    def _excess(self) -> Floats:
        return 1 / self.variances - 1 / self.remainder
