"""Classical models as plain arrays, which open in any later release and cannot crash what scores them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from qexp.arrays import Floats, Ints
from qexp.circuits.readouts import binary, softmax
from qexp.engines.base import Engine
from qexp.learning.scorers import Scorer, margins_as_scores
from qexp.preprocessing.ellipsoid import Ellipsoid

_BLOCK_VALUES = 2**21


def logits_as_scores(logits: Floats) -> Floats:
    """(rows, classes) probabilities from a logit for each class, or from the fault's alone."""
    from scipy.special import expit

    return binary(expit(logits))[0] if logits.shape[1] == 1 else softmax(logits)[0]


@dataclass(frozen=True, eq=False)
class Logistic(Scorer):
    """A logistic regression, with (1, inputs) `coefficients` for two classes and a row a class for more."""

    coefficients: Floats
    intercept: Floats

    def scores(self, rows: Floats, engine: Engine) -> Floats:
        return logits_as_scores(rows @ self.coefficients.T + self.intercept)


@dataclass(frozen=True, eq=False)
class Constant(Scorer):
    """The same (classes,) `shares` for every row."""

    shares: Floats

    def scores(self, rows: Floats, engine: Engine) -> Floats:
        return np.tile(self.shares, (len(rows), 1))


@dataclass(frozen=True, eq=False)
class SupportVectors(Scorer):
    """A support vector machine with a Gaussian kernel.

    Attributes:
        support: (vectors, inputs).
        coefficients: (vectors, pairs) for each pair of classes. A positive margin favours the first.
    """

    support: Floats
    coefficients: Floats
    intercepts: Floats
    gamma: float

    def scores(self, rows: Floats, engine: Engine) -> Floats:
        lengths, parts = np.square(self.support).sum(axis=1), []
        for block in np.array_split(rows, len(rows) * len(self.support) // _BLOCK_VALUES + 1):
            squares = np.square(block).sum(axis=1)[:, None] + lengths - 2 * block @ self.support.T
            parts.append(np.exp(-self.gamma * squares.clip(0)) @ self.coefficients + self.intercepts)
        margins = np.concatenate(parts)
        if margins.shape[1] == 1:
            return margins_as_scores(-margins)
        classes = int(np.sqrt(2 * margins.shape[1])) + 1
        first, second = np.eye(classes)[np.array(list(combinations(range(classes), 2))).T]
        votes, confidence = (margins >= 0) @ first + (margins < 0) @ second, margins @ (first - second)
        # As in scikit-learn, confidence only breaks ties between votes.
        return margins_as_scores(votes + confidence / (3 * (np.abs(confidence) + 1)))


@dataclass(frozen=True, eq=False)
class MahalanobisDistance(Scorer):
    """The squared distance from the centre of an ellipsoid."""

    ellipsoid: Ellipsoid

    def scores(self, rows: Floats, engine: Engine) -> Floats:
        return self.ellipsoid.squared_distances(rows)[:, None]


@dataclass(frozen=True, eq=False)
class NeighbourDistance(Scorer):
    """The mean distance to the nearest of the (rows, inputs) `normal` rows."""

    normal: Floats
    neighbours: int

    def scores(self, rows: Floats, engine: Engine) -> Floats:
        return self.nearest(rows)[0].mean(axis=1, keepdims=True)

    def nearest(self, rows: Floats) -> tuple[Floats, Ints]:
        """(rows, neighbours) distances, and the positions of those normal rows."""
        return self._index.kneighbors(rows)

    @cached_property
    def _index(self) -> Any:
        from sklearn.neighbors import NearestNeighbors

        return NearestNeighbors(n_neighbors=self.neighbours).fit(self.normal)


@dataclass(frozen=True, eq=False)
class LocalOutlierFactor(NeighbourDistance):
    """How much denser the normal rows lie round a row's neighbours than round the row itself."""

    def scores(self, rows: Floats, engine: Engine) -> Floats:
        radii, densities = self._surroundings
        distances, nearest = self.nearest(rows)
        return (densities[nearest].mean(axis=1) / _densities(distances, radii[nearest]))[:, None]

    @cached_property
    def _surroundings(self) -> tuple[Floats, Floats]:
        distances, nearest = self._index.kneighbors()
        return distances[:, -1], _densities(distances, distances[nearest, -1])


def _densities(distances: Floats, radii: Floats) -> Floats:
    return 1 / (np.maximum(distances, radii).mean(axis=1) + 1e-10)
