"""Fits a `Projection` on training rows: encode categories, impute, select, scale, PCA."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from qexp.arrays import Floats, Ints
from qexp.errors import require
from qexp.preprocessing.projection import LARGEST, Columns, Projection

MOST_LEVELS = 50
# How far, in deviations of each component, a typical change in an otherwise constant input moves a row.
TELLTALE_DEVIATIONS = 10


@dataclass(frozen=True, kw_only=True)
class Reduction:
    """How rows become components.

    Attributes:
        features: What is computed from each series or window; see `qexp.preprocessing.features`.
        select: Keep only the features that the training labels show to be relevant.
        scaler: How each feature is scaled before PCA.
        scale: How the components are scaled after it: all by the `first` one's deviation, each by its
            own (`whiten`), each from its training `range` to [-pi, pi], or not at all.
    """

    features: Literal["auto", "samples", "statistics", "tsfresh"] = "auto"
    select: bool = False
    fdr_level: float = 0.05
    fewest_features: int = 20
    scaler: Literal["standard", "minmax"] = "standard"
    components: int = 8
    scale: Literal["first", "whiten", "range", "none"] = "first"

    def __post_init__(self) -> None:
        require(self.components >= 1, f"preprocessing.components={self.components}: give 1 or more.")
        require(
            self.fewest_features >= 1,
            f"preprocessing.fewest_features={self.fewest_features}: give 1 or more.",
        )
        require(
            0 < self.fdr_level < 1, f"preprocessing.fdr_level={self.fdr_level}: give a share from 0 to 1."
        )

    def fit(
        self, table: pd.DataFrame, labels: Ints, *, normal_only: bool = False
    ) -> tuple[Projection, list[str]]:
        """The projection, and notes. With `normal_only`, faults only show which inputs matter."""
        basis = labels == 0 if normal_only else slice(None)
        columns = Columns.of(table[basis], most_levels=MOST_LEVELS)
        require(columns.sources, "The training rows have no inputs.")
        values = columns.matrix(table)
        low, high = np.fmin.reduce(values[basis]), np.fmax.reduce(values[basis])
        # A spread at the level of rounding is no spread: scaling would blow it up into a feature.
        rounding = np.maximum(1e-12 * np.maximum(abs(low), abs(high)), 1 / LARGEST)
        kept = np.flatnonzero(high - low > rounding)
        flat = np.flatnonzero((high - low <= rounding) & (not self.select))
        telltales = _Telltales.among(flat, columns, values, low, rounding)
        require(len(kept), "No input varies over the training rows, so there is nothing to learn from.")
        columns, values = columns.take(kept), values[:, kept]
        fill = _fill(values[basis], columns)
        values = np.nan_to_num(values - fill, copy=False)
        notes = []
        if self.select and labels.min() < labels.max():
            from qexp.preprocessing.selection import relevant

            kept, passed = relevant(values, labels, level=self.fdr_level, at_least=self.fewest_features)
            columns, values, fill = columns.take(kept), values[:, kept], fill[kept]
            if passed < len(kept):
                notes.append(
                    f"Fewer than {self.fewest_features} features passed relevance selection, "
                    "so the best by p-value make up the number."
                )
        matrix, offset = self._affine(values[basis])
        projection = Projection(columns, fill, matrix, offset)
        if len(telltales.indices):
            projection = telltales.added_to(projection, kept, values[basis])
        return projection, notes

    def _affine(self, values: Floats) -> tuple[Floats, Floats]:
        mean = values.mean(axis=0)
        spread = values.std(axis=0) if self.scaler == "standard" else np.ptp(values, axis=0)
        scaled = (values - mean) / spread
        pca = PCA(min(self.components, *scaled.shape), random_state=0).fit(scaled)
        deviations = np.sqrt(pca.explained_variance_)
        real = deviations > 1e-6 * deviations[0]  # beyond the rank there is only rounding
        axes, deviations, centre = pca.components_[real].T, deviations[real], 0.0
        if self.scale == "range":
            components = scaled @ axes
            divisor = np.ptp(components, axis=0) / (2 * np.pi)
            centre = components.min(axis=0) / divisor + np.pi
        else:
            divisor = {"first": deviations[0], "whiten": deviations, "none": 1.0}[self.scale]
        matrix = axes / spread[:, None] / divisor
        return matrix, -mean @ matrix - centre


@dataclass(frozen=True, eq=False)
class _Telltales:
    """Inputs that only faults move. They have no spread to be scaled by, and yet must be seen.

    Attributes:
        indices: Their places among all the `columns`.
        resting: The value of each in normal rows.
        sizes: The median change of each.
    """

    columns: Columns
    indices: Ints
    resting: Floats
    sizes: Floats

    @classmethod
    def among(
        cls, flat: Ints, columns: Columns, values: Floats, low: Floats, rounding: Floats
    ) -> "_Telltales":
        """Those of the columns that are `flat` in normal rows which some row moves."""
        moves = abs(values[:, flat] - low[flat])
        real = moves > rounding[flat]
        moved = real.any(axis=0)
        sizes = np.nanmedian(np.where(real, moves, np.nan)[:, moved], axis=0)
        return cls(columns, flat[moved], low[flat[moved]], sizes)

    def added_to(self, projection: Projection, kept: Ints, deviations: Floats) -> Projection:
        """The projection of the `kept` columns, whose normal rows have these deviations, with these too."""
        pushes = np.outer(TELLTALE_DEVIATIONS / self.sizes, (deviations @ projection.matrix).std(axis=0))
        order = np.argsort(both := np.r_[kept, self.indices])
        fill, matrix = np.r_[projection.fill, self.resting], np.r_[projection.matrix, pushes]
        return Projection(self.columns.take(both[order]), fill[order], matrix[order], projection.offset)


def _fill(values: Floats, columns: Columns) -> Floats:
    """Each number's median and each category's share."""
    fill = np.median(values, axis=0)
    for index in np.flatnonzero(np.isnan(fill)):
        fill[index] = np.nanmedian(values[:, index])
    categories = np.array([level is not None for level in columns.levels])
    fill[categories] = np.nanmean(values[:, categories], axis=0)
    return fill
