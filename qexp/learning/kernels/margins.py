"""Linear classifiers with a squared hinge loss, and the margins that rows have when they are left out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from qexp.arrays import Floats, Ints
from qexp.engines.base import Engine
from qexp.errors import require
from qexp.learning.kernels.landmarks import Landmarks
from qexp.learning.kernels.similarity import blocks
from qexp.storable import Storable

PENALTIES = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
_NEWTON_STEPS = 12


@dataclass(frozen=True, eq=False)
class Expansion(Storable):
    """Margins as weighted similarities with landmarks: (landmarks, margins) `coefficients`."""

    landmarks: Landmarks
    coefficients: Floats
    intercepts: Floats

    def __post_init__(self) -> None:
        require(
            self.coefficients.shape == (len(self.landmarks), len(self.intercepts))
            and np.isfinite(self.coefficients).all()
            and np.isfinite(self.intercepts).all(),
            "The coefficients must be finite, with one for each landmark and margin.",
        )

    def margins(self, rows: Floats, engine: Engine) -> Floats:
        """(rows, margins)."""
        similarities = self.landmarks.similarities(self.landmarks.view(rows), engine)
        return similarities @ self.coefficients + self.intercepts


class Solution(NamedTuple):
    """(landmarks, margins) coefficients, the intercepts, and each row's margins had it been left out."""

    coefficients: Floats
    intercepts: Floats
    left_out: Floats


def signs_of(labels: Ints) -> Floats:
    """(rows, margins) of -1 and 1: one margin for two classes, else one for each class against the rest."""
    classes = np.arange(labels.max() + 1)
    return np.where(labels[:, None] == (classes[1:] if len(classes) == 2 else classes), 1.0, -1.0)


def shortfalls(margins: Floats, signs: Floats) -> Floats:
    """How far each margin is from 1 on the right side."""
    return np.maximum(1 - signs * margins, 0)


def mean_difference(signs: Floats) -> Floats:
    """Coefficients for no training: the mean similarity with a class's landmarks, less that with the rest.

    Args:
        signs: (landmarks, margins), the landmarks' own.
    """
    return signs / np.where(signs > 0, (signs > 0).sum(axis=0), (signs < 0).sum(axis=0))


def solve(
    similarities: Floats,
    basis: Floats,
    signs: Floats,
    *,
    penalties: Sequence[float] = PENALTIES,
    weights: Floats | None = None,
    variance: float = 0.0,
) -> Solution:
    """Minimise the squared hinge loss plus a penalty on the function's norm. `similarities` is overwritten.

    Args:
        similarities: (rows, landmarks).
        basis: (landmarks, kept), from `Landmarks.orthonormaliser`.
        signs: (rows, margins).
        penalties: The one with the least leave-one-out loss in a least-squares fit is used.
        weights: (rows, margins) weights of the losses.
        variance: Of the noise that each similarity will have. Its expected cost is added to the loss.
    """
    kept = basis.shape[1]
    for block in blocks(*similarities.shape):
        similarities[block, :kept] = similarities[block] @ basis
    coordinates = _Coordinates(similarities[:, :kept])
    noise = np.append(len(signs) * variance * np.square(basis).sum(axis=0), 0)
    moments = coordinates.moments(np.ones(len(signs))) + np.diag(noise)
    penalty, start = _least_squares(coordinates, moments, signs, penalties)
    weights = np.ones_like(signs) if weights is None else weights
    fits = [
        _squared_hinge(coordinates, *column, noise + penalty)
        for column in zip(start.T, signs.T, weights.T, strict=True)
    ]
    solved = np.column_stack([fit[0] for fit in fits])
    return Solution(basis @ solved[:-1], solved[-1], np.column_stack([fit[1] for fit in fits]))


class _Coordinates(NamedTuple):
    """A tall matrix with a last column of ones, which is never built whole."""

    values: Floats

    def times(self, other: Floats) -> Floats:
        return self.values @ other[:-1] + other[-1]

    def transposed_times(self, other: Floats) -> Floats:
        return np.concatenate([self.values.T @ other, other.sum(axis=0, keepdims=True)])

    def parts(self, rows: Ints) -> Iterator[tuple[Ints, Floats]]:
        for block in blocks(len(rows), self.values.shape[1]):
            yield rows[block], np.column_stack([self.values[rows[block]], np.ones(len(rows[block]))])

    def moments(self, weights: Floats) -> Floats:
        total = np.zeros((self.values.shape[1] + 1,) * 2)
        for rows, part in self.parts(np.flatnonzero(weights)):
            part *= np.sqrt(weights[rows, None])
            total += part.T @ part
        return total


def _least_squares(
    coordinates: _Coordinates, moments: Floats, signs: Floats, penalties: Sequence[float]
) -> tuple[float, Floats]:
    """The best penalty, and the (kept + 1, margins) ridge solution with it."""
    values, vectors = np.linalg.eigh(moments)
    inverses = 1 / (values.clip(0)[:, None] + penalties)
    rotated = vectors.T @ coordinates.transposed_times(signs)
    losses = np.zeros(len(penalties))
    for rows, part in coordinates.parts(np.arange(len(signs) if len(penalties) > 1 else 0)):
        turned = part @ vectors
        leverages = (np.square(turned) @ inverses).clip(max=1 - 1e-9)
        for index in range(len(penalties)):
            errors = signs[rows] - turned @ (rotated * inverses[:, [index]])
            left_out = signs[rows] - errors / (1 - leverages[:, [index]])
            losses[index] += np.square(shortfalls(left_out, signs[rows])).sum()
    best = int(losses.argmin())
    return penalties[best], vectors @ (rotated * inverses[:, [best]])


def _squared_hinge(
    coordinates: _Coordinates, solution: Floats, signs: Floats, weights: Floats, penalties: Floats
) -> tuple[Floats, Floats]:
    """Newton's method from `solution`. Each step is a ridge fit to the rows that are short of the margin."""

    def loss(solution: Floats, margins: Floats) -> float:
        return float(weights @ shortfalls(margins, signs) ** 2 + penalties @ solution**2)

    margins = coordinates.times(solution)
    for _ in range(_NEWTON_STEPS):
        active = weights * (signs * margins < 1)
        factor = cholesky(coordinates.moments(active) + np.diag(penalties), lower=True)
        step = cho_solve((factor, True), coordinates.transposed_times(active * signs)) - solution
        change, before = coordinates.times(step), loss(solution, margins)
        size = min((1, 0.5, 0.25, 0.1, 0.03), key=lambda t: loss(solution + t * step, margins + t * change))
        solution, margins = solution + size * step, margins + size * change
        if loss(solution, margins) > 0.999 * before:
            break
    for rows, part in coordinates.parts(np.flatnonzero(active)):
        leverages = active[rows] * np.square(solve_triangular(factor, part.T, lower=True)).sum(axis=0)
        margins[rows] = signs[rows] - (signs[rows] - margins[rows]) / (1 - leverages).clip(1e-9)
    return solution, margins
