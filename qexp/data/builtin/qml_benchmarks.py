"""The synthetic data sets of Bowles, Ahmed and Schuld, "Better than classical?" (arXiv 2403.07059).

Their repository holds recipes and seeds, and no data files, so the rows are drawn here. NumPy keeps the
stream of `RandomState` fixed, which makes them the paper's rows on any machine.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import RandomState

from qexp.arrays import Floats
from qexp.data.dataset import Dataset
from qexp.data.reading.files import PlanReader
from qexp.errors import UserError

ROWS, TEST_ROWS, MOST_FEATURES = 300, 60, 20

Draw = tuple[Floats, np.ndarray]
"""(rows, features) inputs, and whether each row has the label 1."""


def _linearly_separable(features: int, rng: RandomState) -> Draw:
    """Points of a cube, on either side of a gap round the plane where their sum is 0."""
    points = 2 * rng.rand(2 * ROWS, features) - 1
    points = points[np.abs(points.sum(axis=1)) > 0.02 * features][:ROWS]
    return points, points.sum(axis=1) < 0


def _hidden_manifold(features: int, rng: RandomState, hidden: int = 6) -> Draw:
    """A bent image of six Gaussian coordinates, labelled by a random network of those coordinates."""
    embedding, coordinates = rng.normal(size=(hidden, features)), rng.normal(size=(ROWS, hidden))
    points = np.tanh(coordinates @ embedding / np.sqrt(hidden) - (2 * rng.uniform(size=features) - 1))
    first_layer, second_layer = rng.normal(size=(hidden, hidden)), rng.normal(size=hidden)
    heights = np.tanh(coordinates @ first_layer.T) @ second_layer
    return points, heights >= np.median(heights)


def _two_curves(features: int, rng: RandomState, degree: int = 5) -> Draw:
    """Noisy points of one random Fourier curve, of which the second half are moved by 0.1."""
    coefficients = rng.uniform(size=(features, degree + 1, 2))
    coefficients /= np.linalg.norm(coefficients)
    points = np.empty((ROWS, features))
    for point in points:
        phases = np.pi * rng.rand() * np.arange(degree + 1)
        waves = np.column_stack([np.cos(phases), np.sin(phases)])
        waves[0] = 1
        point[:] = (coefficients * waves).sum(axis=(1, 2)) + rng.normal(0, 0.01, features)
    moved = np.arange(ROWS) >= ROWS // 2
    points[moved] += 0.1
    return (points - points.mean(axis=0)) / points.std(axis=0), moved


_FAMILIES: dict[str, tuple[Callable[[int, RandomState], Draw], int]] = {
    "linearly_separable": (_linearly_separable, 42),
    "hidden_manifold": (_hidden_manifold, 3),
    "two_curves": (_two_curves, 3),
}


@dataclass(frozen=True, kw_only=True)
class QmlBenchmark:
    """One data set, with its 240 training rows first and its 60 test rows last.

    Attributes:
        name: A family and its number of features, from 2 to 20, such as `two_curves_4d`.

    Example:
        >>> data = QmlBenchmark(name="two_curves_4d").load()
        >>> data.X.shape, len(data.test_rows)
        ((300, 4), 60)
    """

    name: str

    def __post_init__(self) -> None:
        self._parts()

    def files(self) -> list:
        """Nothing is downloaded."""
        return []

    def load(self) -> Dataset:
        """Draw the rows."""
        family, features = self._parts()
        draw, seed = _FAMILIES[family]
        rng = RandomState(seed)
        for width in range(2, features + 1):  # one stream serves a family's data sets, from 2 features up
            points, positive = draw(width, rng)
            order = np.roll(rng.permutation(len(points)), -TEST_ROWS)
        table = pd.DataFrame(points[order], columns=[f"x{column}" for column in range(features)])
        return Dataset(
            X=table,
            y=positive[order].astype(np.int64),
            classes=("-1", "1"),
            ordered=False,
            test_rows=np.arange(ROWS - TEST_ROWS, ROWS),
            reader=PlanReader.of(table),
        )

    def _parts(self) -> tuple[str, int]:
        parts = re.fullmatch(r"(\w+)_([1-9][0-9]?)d", self.name)
        if parts is None or parts[1] not in _FAMILIES or not 2 <= int(parts[2]) <= MOST_FEATURES:
            raise UserError(
                f"dataset.name={self.name} is not one of these data sets. Give {', '.join(_FAMILIES)} "
                f"and 2 to {MOST_FEATURES} features, as in two_curves_4d."
            )
        return parts[1], int(parts[2])
