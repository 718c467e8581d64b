"""Fitted preprocessing steps. Each maps a matrix to a matrix, and can be stored in a detector."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qexp.arrays import Floats
from qexp.isolation import apply
from qexp.preprocessing.ellipsoid import Ellipsoid
from qexp.storable import Storable

_BLOCK_VALUES = 2**21


class Step(Storable, ABC):
    """One fitted step."""

    @abstractmethod
    def __call__(self, values: Floats) -> Floats:
        """(rows, columns) in, and (rows, any number) out. The input is left as it was."""


def run_steps(steps: Sequence[Step], values: Floats) -> Floats:
    """The values after each step in turn."""
    for step in steps:
        values = step(values)
    return values


@dataclass(frozen=True, eq=False)
class Fill(Step):
    """Puts each column's entry of `values` in its gaps."""

    values: Floats

    def __call__(self, values: Floats) -> Floats:
        gaps = np.isnan(values)
        return np.where(gaps, self.values, values) if gaps.any() else values


@dataclass(frozen=True, eq=False)
class FillByRegression(Step):
    """Fills a gap with what the row's other inputs predict of it.

    A median would break the link between two sensors that move together, and so look like a fault.

    Attributes:
        centre: (columns,) subtracted, and `spread` divided by, before the `ellipsoid` applies.
    """

    centre: Floats
    spread: Floats
    ellipsoid: Ellipsoid

    @classmethod
    def of(cls, values: Floats, medians: Floats) -> "FillByRegression":
        """Fit on (rows, columns) with gaps of their own, by filling those and fitting again a few times."""
        filled, spread = Fill(medians)(values), np.nanstd(values, axis=0)
        for _ in range(1 if filled is values else 4):
            step = cls(medians, spread, Ellipsoid.of((filled - medians) / spread))
            filled = step(values)
        return step

    def __call__(self, values: Floats) -> Floats:
        gaps = np.isnan(values)
        if not gaps.any():
            return values
        counts, mean = gaps.sum(axis=1), self.centre + self.spread * self.ellipsoid.mean
        filled = np.where(gaps, mean, values)
        for count in np.unique(counts[counts > 0]):
            alike = np.flatnonzero(counts == count)
            blocks = len(alike) * count * values.shape[1] // _BLOCK_VALUES + 1
            for rows in np.array_split(alike, min(blocks, len(alike))):
                missing = np.nonzero(gaps[rows])[1].reshape(len(rows), count)
                pulls = self.ellipsoid.times_precision((filled[rows] - mean) / self.spread)
                pulls = np.take_along_axis(pulls, missing, axis=1)[:, :, None]
                shifts = np.linalg.solve(self.ellipsoid.precision_among(missing), -pulls)[:, :, 0]
                filled[rows[:, None], missing] += shifts * self.spread[missing]
        return filled


@dataclass(frozen=True, eq=False)
class Scale(Step):
    """(values - centre) / spread, column by column."""

    centre: Floats
    spread: Floats

    def __call__(self, values: Floats) -> Floats:
        return (values - self.centre) / self.spread


@dataclass(frozen=True, eq=False)
class Project(Step):
    """(values - centre) @ matrix + offset, with a (columns, components) matrix."""

    centre: Floats
    matrix: Floats
    offset: Floats

    def __call__(self, values: Floats) -> Floats:
        return (values - self.centre) @ self.matrix + self.offset


@dataclass(frozen=True, eq=False)
class Transformed(Step):
    """Any fitted scikit-learn transformer."""

    transformer: Any

    def __call__(self, values: Floats) -> Floats:
        return apply(_transform, self.transformer, values)


def _transform(transformer: Any, values: Floats) -> Floats:
    result = transformer.transform(values)
    return np.asarray(result.toarray() if hasattr(result, "toarray") else result, dtype=float)
