"""Learns from the labels which differences between rows matter. All of it is classical."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from qexp.arrays import Floats, Ints
from qexp.learning.kernels.landmarks import drawn
from qexp.learning.kernels.margins import shortfalls, signs_of, solve
from qexp.learning.kernels.similarity import blocks, squared_distances
from qexp.learning.kernels.views import Rescale, Stretch, View, Warp, principal_axes

_PILOT_LANDMARKS = 256
_PILOT_SHARPNESS = (0.1, 0.5, 2.5)
_KNOTS = 34
_STUMPS, _STUMP_RATE, _STUMP_PENALTY = 150, 0.3, 3.0


class Pilot(NamedTuple):
    """A first fit with Gaussian kernels, whose gradients show along which directions the class changes.

    This is one round of the recursive feature machine of Radhakrishnan, Beaglehole, Pandit and Belkin.

    Attributes:
        gradients: (rows, columns) of the margin in the view. With several margins, each row has that of
            its own class.
        errors: (rows,) how far each row, when left out, falls short of its margins.
    """

    view: View
    gradients: Floats
    errors: Floats

    @classmethod
    def fit(cls, view: View, rows: Floats, labels: Ints, generator: np.random.Generator) -> "Pilot":
        """Fit on (rows, columns) and their labels from 0."""
        view, signs = view.spread(rows, 1.0), signs_of(labels)
        seen = view(rows)
        chosen = drawn(1 / np.bincount(labels)[labels], _PILOT_LANDMARKS, generator)
        similarities, slopes = _similarities_and_slopes(seen, seen[chosen])
        values, vectors = np.linalg.eigh(similarities[chosen])
        solution = solve(similarities, vectors / np.sqrt(values.clip(0) + 1e-6), signs)
        slopes *= solution.coefficients.T[labels if signs.shape[1] > 1 else [0]]
        gradients = slopes @ seen[chosen] - slopes.sum(axis=1, keepdims=True) * seen
        return cls(view, gradients, shortfalls(solution.left_out, signs).sum(axis=1))

    def by_column(self) -> View:
        """The view with each column weighted by how much the margin changes along it."""
        squares = np.square(self.gradients).mean(axis=0)
        return self.view.then(Rescale(0.0, 1 / _gains(squares, squares.max())))

    def by_direction(self) -> View:
        """The view stretched along the directions in which the margin changes most."""
        directions, squares, rest = principal_axes(self.gradients)
        gains = _gains(np.append(squares, rest), squares[0])
        return self.view.then(Stretch(directions, gains[:-1], float(gains[-1])))


def _similarities_and_slopes(seen: Floats, points: Floats) -> tuple[Floats, Floats]:
    """The (rows, points) mean of the pilot's kernels, and how fast it falls with the squared distance."""
    similarities, slopes = np.zeros((2, len(seen), len(points)))
    # Whole matrices of intermediate values would outgrow the cache, and time would grow faster than the rows.
    for block in blocks(len(seen), len(points) * len(_PILOT_SHARPNESS)):
        distances = squared_distances(seen[block], points)
        for sharpness in _PILOT_SHARPNESS:
            term = np.exp(-sharpness * distances) / len(_PILOT_SHARPNESS)
            similarities[block] += term
            slopes[block] += sharpness * term
    return similarities, slopes


def _gains(squares: Floats, largest: float) -> Floats:
    # A power under a half, and the floor, keep some of what the first fit overlooked.
    return (squares / max(largest, 1e-300) + 1e-3) ** 0.35


def stepped(rows: Floats, labels: Ints) -> View:
    """Each column stretched round the values at which the class changes, such as a limit.

    Boosted decision stumps find those values. A smooth kernel would need many landmarks to draw a step.
    """
    knots = _knots(rows, labels)
    bins = np.column_stack(
        [
            np.searchsorted(own[:-1] / 2 + own[1:] / 2, column)
            for column, own in zip(rows.T, knots, strict=True)
        ]
    )
    jumps = np.sum([np.abs(_stump_jumps(bins, signs > 0)) for signs in signs_of(labels).T], axis=0)
    levels = jumps.cumsum(axis=1)
    levels /= max(levels.max(), 1e-300)
    # A slope between the steps keeps the order of the values, more so in a column that matters.
    ranks = (
        np.array([np.searchsorted(own, own) + np.searchsorted(own, own, "right") for own in knots]) / _KNOTS
    )
    levels += 0.15 * ranks * np.sqrt(levels[:, -1:] + 0.01)
    # Equal knots need equal levels.
    first = np.array([np.searchsorted(own, own) for own in knots])
    return View([Warp(knots, np.take_along_axis(levels, first, axis=1))])


def _knots(rows: Floats, labels: Ints) -> Floats:
    """(columns, knots) quantiles that count each class alike, so that a rare class has its share."""
    weights, shares = 1 / np.bincount(labels)[labels], np.linspace(0, 1, _KNOTS)
    return np.array(
        [np.quantile(column, shares, weights=weights, method="inverted_cdf") for column in rows.T]
    )


def _stump_jumps(bins: Ints, positive: np.ndarray) -> Floats:
    """(columns, knots) steps in the log odds of an additive model, each from the knot before."""
    from scipy.sparse import csr_array

    rows, columns = bins.shape
    cells = (bins + _KNOTS * np.arange(columns)).ravel()
    starts = np.arange(rows + 1) * columns
    members = csr_array((np.ones(len(cells)), cells, starts), shape=(rows, columns * _KNOTS)).T
    odds, jumps = np.full(rows, np.log(positive.sum() / (~positive).sum())), np.zeros((columns, _KNOTS))
    for _ in range(_STUMPS):
        chances = expit(odds)
        sums = members @ np.column_stack([positive - chances, chances * (1 - chances)])
        below = sums.reshape(columns, _KNOTS, 2).cumsum(axis=1)
        sides = np.stack([below[:, :-1], below[:, -1:] - below[:, :-1]])
        moves = sides[..., 0] / (sides[..., 1] + _STUMP_PENALTY)
        column, knot = np.unravel_index((moves * sides[..., 0]).sum(axis=0).argmax(), (columns, _KNOTS - 1))
        low, high = _STUMP_RATE * moves[:, column, knot]
        odds += np.where(bins[:, column] <= knot, low, high)
        jumps[column, knot + 1] += high - low
    return jumps
