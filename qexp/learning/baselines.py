"""The classical detectors that scikit-learn lacks, or has only in a form that is blind somewhere."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from qexp.arrays import Floats
from qexp.engines import BatchedEngine
from qexp.errors import require
from qexp.learning.classical_scorers import Constant, MahalanobisDistance, NeighbourDistance
from qexp.learning.scorers import Scorer
from qexp.preprocessing.ellipsoid import Ellipsoid


class _DistanceDetector(BaseEstimator):
    scorer_: Scorer

    def score_samples(self, X: ArrayLike) -> Floats:
        """Minus the distance: as scikit-learn has it, lower is odder."""
        check_is_fitted(self)
        return -self.scorer_.scores(validate_data(self, X, dtype=float, reset=False), BatchedEngine())[:, 0]


class Mahalanobis(_DistanceDetector):
    """The squared Mahalanobis distance from the normal rows, which should be of about unit variance."""

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Fit on (rows, inputs), all of them normal."""
        self.scorer_ = MahalanobisDistance(Ellipsoid.of(validate_data(self, X, dtype=float)))
        return self


class Forecast(_DistanceDetector):
    """Scores a log by the error of a ridge forecast alone, which is one of the views over time.

    It is blind to a row's level, so here every row scores alike.
    """

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Learn nothing from (rows, inputs) levels."""
        validate_data(self, X, dtype=float)
        self.scorer_ = Constant(np.zeros(1))
        return self


class NearestNeighbours(_DistanceDetector):
    """The mean distance to the nearest normal rows.

    Attributes:
        neighbours: How many of them count.
        most_rows: A larger training set is sampled down to this, so that scoring time stays linear.
    """

    def __init__(
        self, *, neighbours: int = 5, most_rows: int = 30_000, random_state: int | None = None
    ) -> None:
        self.neighbours, self.most_rows, self.random_state = neighbours, most_rows, random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Fit on (rows, inputs), all of them normal."""
        require(self.neighbours >= 1, f"model.neighbours={self.neighbours}: give 1 or more.")
        require(self.most_rows >= 1, f"model.most_rows={self.most_rows}: give 1 or more.")
        rows = validate_data(self, X, dtype=float)
        if len(rows) > self.most_rows:
            chosen = check_random_state(self.random_state).choice(len(rows), self.most_rows, replace=False)
            rows = rows[np.sort(chosen)]
        self.scorer_ = NeighbourDistance(rows, min(self.neighbours, len(rows)))
        return self
