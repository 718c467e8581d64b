"""Views: classical maps of a row that decide which differences between rows count as large."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from qexp.arrays import Floats
from qexp.storable import Storable

# Squares of values up to this size can still be summed.
_LARGEST = 1e100
# Directions that are stretched one by one. Wider rows share one gain among the others.
_MOST_DIRECTIONS = 512


class Transform(Storable, ABC):
    """One step of a view."""

    @abstractmethod
    def __call__(self, rows: Floats) -> Floats:
        """(rows, columns) -> (rows, columns)."""


@dataclass(frozen=True, eq=False)
class View(Transform):
    """Some transforms, one after another."""

    transforms: Sequence[Transform] = ()

    def __call__(self, rows: Floats) -> Floats:
        for transform in self.transforms:
            rows = transform(rows)
        return rows

    def then(self, *transforms: Transform) -> "View":
        """This view followed by further transforms."""
        return View([*self.transforms, *transforms])

    def spread(self, rows: Floats, variance: float) -> "View":
        """This view, centred and scaled so that these rows' variances add up to `variance`."""
        seen = self(rows)
        total = seen.var(axis=0).sum()
        return self.then(
            Rescale(seen.mean(axis=0), float(np.sqrt(total / variance)) if total > 1e-20 else 1.0)
        )


@dataclass(frozen=True, eq=False)
class Rescale(Transform):
    """`(rows - centre) / unit`."""

    centre: Floats | float
    unit: Floats | float

    @classmethod
    def by(cls, rows: Floats, centre: Floats, unit: Floats, otherwise: float = 1.0) -> Self:
        """With `otherwise` as the unit of each column that varies by no more than rounding."""
        varies = (np.ptp(rows, axis=0) > 1e-13 * np.abs(centre)) & (unit > 0)
        return cls(centre, np.where(varies, unit, otherwise))

    def __call__(self, rows: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return ((rows - self.centre) / self.unit).clip(-_LARGEST, _LARGEST)


@dataclass(frozen=True, eq=False)
class Compress(Transform):
    """The inverse hyperbolic sine, which keeps small values and takes about the logarithm of large ones."""

    def __call__(self, rows: Floats) -> Floats:
        return np.arcsinh(rows)


@dataclass(frozen=True, eq=False)
class Expand(Transform):
    """Raises each value's size to the power 1.5, so that a squared length is a sum of cubes."""

    def __call__(self, rows: Floats) -> Floats:
        return rows * np.sqrt(np.abs(rows))


@dataclass(frozen=True, eq=False)
class Stretch(Transform):
    """Multiplies along each of the orthonormal (columns, kept) `directions` by its gain, else by `rest`."""

    directions: Floats
    gains: Floats
    rest: float

    def __call__(self, rows: Floats) -> Floats:
        along = rows @ self.directions
        if self.directions.shape[1] == rows.shape[1]:
            return along * self.gains
        return self.rest * rows + (along * (self.gains - self.rest)) @ self.directions.T


@dataclass(frozen=True, eq=False)
class Warp(Transform):
    """Maps each column piecewise linearly from its (columns, points) `knots` to its `levels`."""

    knots: Floats
    levels: Floats

    def __call__(self, rows: Floats) -> Floats:
        columns = zip(rows.T, self.knots, self.levels, strict=True)
        return np.column_stack([np.interp(*column) for column in columns])


def standardised(rows: Floats) -> View:
    """Each column in standard deviations from its mean."""
    # Dividing by the largest value first keeps the squares of huge or tiny readings in range.
    size = np.abs(rows).max(axis=0).clip(1e-300)
    return View([Rescale.by(rows, rows.mean(axis=0), (rows / size).std(axis=0) * size)])


def by_range(rows: Floats) -> View:
    """Each column as a share of its range, so that one that is seldom far from its mean counts for less."""
    return View([Rescale.by(rows, rows.mean(axis=0), np.ptp(rows, axis=0), otherwise=10.0)])


def compressed(rows: Floats, knee: float) -> View:
    """Each column with its tails drawn in, from about `knee` deviations away from its median."""
    view = standardised(rows)
    seen = view(rows)
    median = np.median(seen, axis=0)
    # The mean absolute deviation of a normal distribution is 0.8 standard ones.
    deviation = (np.abs(seen - median).mean(axis=0) / 0.8).clip(0.2)
    return view.then(Rescale.by(seen, median, knee * deviation, otherwise=knee), Compress())


def whitened(rows: Floats, floor: float) -> View:
    """Every direction with the same variance, so that a broken correlation is a long way.

    Args:
        rows: (rows, columns).
        floor: Is added to each variance of the standardised rows. It grows as the columns approach the
            rows in number, since the smallest variances are then accidents of the sample.
    """
    view = standardised(rows)
    directions, variances, rest = principal_axes(view(rows))
    floor += min(max(rows.shape[1] / len(rows) - 0.5, 0), 1)
    return view.then(Stretch(directions, (variances + floor) ** -0.5, (rest + floor) ** -0.5))


def principal_axes(rows: Floats) -> tuple[Floats, Floats, float]:
    """(columns, kept) directions by falling mean square, those mean squares, and that of the others."""
    count, columns = rows.shape
    if columns <= _MOST_DIRECTIONS:
        squares, directions = np.linalg.eigh(rows.T @ rows / count)
        return np.ascontiguousarray(directions[:, ::-1]), squares[::-1].clip(0), 0.0
    _, singular, axes = randomized_svd(rows, min(count, _MOST_DIRECTIONS // 2), n_iter=3, random_state=0)
    squares = singular**2 / count
    rest = max(np.vdot(rows, rows) / count - squares.sum(), 0) / (columns - len(squares))
    return np.ascontiguousarray(axes.T), squares, float(rest)
