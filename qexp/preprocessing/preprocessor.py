"""Fitted preprocessing: from a table of features to what a model sees, and to what it cannot see."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.preprocessing.boundary import Boundary
from qexp.preprocessing.columns import Columns
from qexp.preprocessing.ellipsoid import Ellipsoid
from qexp.preprocessing.rocket import Convolutions
from qexp.preprocessing.steps import FillByRegression, Step, run_steps
from qexp.storable import Storable

_BLOCK_VALUES = 2**20


class Processed(NamedTuple):
    """Rows after preprocessing.

    Attributes:
        components: (rows, components) for the model.
        residual: (rows,) their distance in the directions that the reduction dropped; 0 without one.
        remoteness: (rows,) above 1 for a row far outside the training rows; 0 without a boundary.
        over_time: (rows,) in a log, above 1 for a row that the views over time find odd; NaN without them.
    """

    components: Floats
    residual: Floats
    remoteness: Floats
    over_time: Floats

    @classmethod
    def of(cls, components: Floats) -> "Processed":
        """Components of which nothing more is known."""
        nothing = np.broadcast_to(0.0, len(components))
        return cls(components, nothing, nothing, np.broadcast_to(np.nan, len(components)))

    def take(self, rows: np.ndarray) -> "Processed":
        """Only these rows."""
        return Processed(*(each[rows] for each in self))


@dataclass(frozen=True, eq=False)
class Residual(Storable):
    """The Mahalanobis distance of the part of a row that its components do not give back.

    Attributes:
        spread: (inputs,) each input's deviation.
        back: (components + 1, inputs) the least-squares map from components to inputs, then its constant.
    """

    spread: Floats
    back: Floats
    ellipsoid: Ellipsoid

    @classmethod
    def of(cls, inputs: Floats, components: Floats) -> "Residual":
        """Fit on the normal rows before and after the reduction."""
        spread = np.maximum(inputs.std(axis=0), 1e-12)
        design = np.column_stack([components, np.ones(len(inputs))])
        back = np.linalg.lstsq(design, inputs, rcond=None)[0]
        return cls(spread, back, Ellipsoid.of((inputs - design @ back) / spread))

    def __call__(self, inputs: Floats, components: Floats) -> Floats:
        """(rows,) distances."""
        left = (inputs - components @ self.back[:-1] - self.back[-1]) / self.spread
        return np.sqrt(self.ellipsoid.squared_distances(left))


@dataclass(frozen=True, kw_only=True, eq=False)
class Preprocessor(Storable):
    """What `Preprocessing.fit` returns.

    Attributes:
        used: The `columns` that varied in training, and so reach the model.
        preparation: The steps that impute and scale them.
        reduction: The steps that follow, which may drop directions.
        watched: The table columns, by position, that the `boundary` goes round.
        kept_variance: The share of the variance that PCA kept; None if it dropped nothing or did not run.
    """

    columns: Columns
    used: Ints
    preparation: Sequence[Step]
    reduction: Sequence[Step]
    residual: Residual | None = None
    boundary: Boundary | None = None
    watched: Ints | None = None
    kept_variance: float | None = None

    def __call__(self, table: pd.DataFrame) -> Floats:
        """(rows, components)."""
        return self.components(self.columns.matrix(table))

    def components(self, values: Floats) -> Floats:
        """(rows, components) of a `Columns.matrix`."""
        return run_steps([*self.preparation, *self.reduction], values[:, self.used])

    def view(self, values: Floats) -> Processed:
        """The view of a `Columns.matrix` of one row or more, worked out in blocks that stay in the cache."""
        blocks = np.array_split(values, min(len(values), values.size // _BLOCK_VALUES + 1))
        return Processed(*map(np.concatenate, zip(*map(self._view, blocks), strict=True)))

    def watched_inputs(self, values: Floats, watched: Ints) -> Floats:
        """(rows, watched) a number for each table column. A category is 1 if training saw its level."""
        if self.columns.categorical().any():
            values = np.add.reduceat(values, self.columns.starts(), axis=1)
        return values[:, watched]

    def fills_by_regression(self) -> bool:
        """Whether a gap is filled with what the row's other inputs predict."""
        return isinstance(self.preparation[0], FillByRegression)

    def inputs(self) -> list[str]:
        """The table columns that reach the model, or what MiniRocket makes of them."""
        for step in self.preparation:
            if isinstance(step, Convolutions) and step.axes is not None:
                return [f"minirocket_{number}" for number in range(step.axes.shape[1] + step.with_rest)]
        return list(self.columns.take(self.used).owners())

    def _view(self, values: Floats) -> Processed:
        prepared = run_steps(self.preparation, values[:, self.used])
        view = Processed.of(run_steps(self.reduction, prepared))
        if self.residual:
            view = view._replace(residual=self.residual(prepared, view.components))
        if self.boundary and self.watched is not None:
            view = view._replace(
                remoteness=self.boundary.remoteness(self.watched_inputs(values, self.watched))
            )
        return view
