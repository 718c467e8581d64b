"""Preprocessing as steps that compose: encode categories, select, impute, scale, reduce."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA

from qexp.arrays import Floats, Ints
from qexp.data.sources.past import PastColumn
from qexp.errors import require
from qexp.preprocessing.boundary import Boundary, varies
from qexp.preprocessing.columns import Columns
from qexp.preprocessing.features import Features, Rocket
from qexp.preprocessing.preprocessor import Preprocessor, Residual
from qexp.preprocessing.rocket import Convolutions
from qexp.preprocessing.seeding import seeded
from qexp.preprocessing.steps import Fill, FillByRegression, Project, Scale, Step, Transformed

MOST_LEVELS = 50
PAPERS_COMPONENTS = 8


@dataclass(frozen=True, kw_only=True)
class Preprocessing:
    """How rows become what a model sees. Any scikit-learn transformer can stand in for a step.

    Attributes:
        features: What is computed from each series or window; see `qexp.preprocessing.features`.
        series: What `features=auto` gives for series: `rocket`, or `plain` as for the papers' models.
        wild_cells: Whether to `mend` or `keep` training cells that lie absurdly far from their column.
        fit_on: For an anomaly model: fit the steps on the `normal` training rows, or on `all` of them.
        least_variance: An input whose variance, before scaling, is at most this does not reach the model.
        select: Keep only the features that the training labels show to be relevant.
        imputer: Fills gaps with the training `median`, or by `regression` on the row's other inputs.
            `auto` is regression for an anomaly model and the median for a classifier.
        scaler: Scales each input to mean 0 and deviation 1 (`standard`) or to [0, 1] (`minmax`).
        steps: More transformers, which run between the scaler and the reducer.
        reducer: What brings the inputs down to `components`. `auto` is PCA where that is a number.
        components: How many there are; None keeps every input. `auto` is what the model needs: 8 for most
            circuits and networks, and None for a model that takes any number, unless PCA is asked for.
        scale: How the result is scaled: all columns by the `first` one's deviation, each by its own
            (`whiten`), or each from its training `range` to [-pi, pi]. `auto` is `first` after PCA.
        residual: Whether an anomaly model's score also covers the directions that were dropped.
        drift: For a log, whether a sensor that wanders in training may wander further without an alarm.
        over_time: For a log, whether an anomaly model also scores the views over time.

    Example:
        >>> table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 5)), columns=list("abcde"))
        >>> transform, notes = Preprocessing(components=2).fit(table, np.zeros(100, int))
        >>> transform(table).shape
        (100, 2)
    """

    features: str | Features = "auto"
    series: Literal["rocket", "plain"] = "rocket"
    wild_cells: Literal["mend", "keep"] = "mend"
    fit_on: Literal["normal", "all"] = "normal"
    least_variance: float = 0.0
    select: bool = False
    fdr_level: float = 0.05
    fewest_features: int = 20
    imputer: Literal["auto", "median", "regression"] | BaseEstimator = "auto"
    scaler: Literal["standard", "minmax", "none"] | BaseEstimator = "standard"
    steps: tuple[Any, ...] = ()
    reducer: Literal["auto", "pca", "none"] | BaseEstimator = "auto"
    components: int | Literal["auto"] | None = "auto"
    scale: Literal["auto", "first", "whiten", "range", "none"] = "auto"
    residual: bool = True
    drift: bool = True
    over_time: bool = True

    def __post_init__(self) -> None:
        require(
            not isinstance(self.components, int) or self.components >= 1,
            f"preprocessing.components={self.components}: give 1 or more, or null for every input.",
        )
        require(
            self.fewest_features >= 1,
            f"preprocessing.fewest_features={self.fewest_features}: give 1 or more.",
        )
        require(
            0 < self.fdr_level < 1, f"preprocessing.fdr_level={self.fdr_level}: give a share from 0 to 1."
        )
        if self.features == "auto" and self.series == "plain":
            object.__setattr__(self, "features", "plain")
        named = (self.imputer, self.scaler, self.reducer)
        for step in [*self.steps, *(step for step in named if not isinstance(step, str))]:
            require(
                hasattr(step, "fit") and hasattr(step, "transform"),
                f"{step!r} cannot be a preprocessing step: give a transformer with fit and transform.",
            )

    def for_model(self, components: int | None) -> "Preprocessing":
        """The same, with `components=auto` settled for a model that takes so many, or any number."""
        if self.components != "auto":
            return self
        if self.reducer == "pca":
            return replace(self, components=components or PAPERS_COMPONENTS)
        return replace(self, components=components if self.reducer == "auto" else None)

    @property
    def width(self) -> int | None:
        """The most components that a model will be given, if that is known before fitting."""
        return self.components if isinstance(self.components, int) else None

    def reduces(self) -> bool:
        """Whether some step may drop an input or a direction."""
        return bool(self.select or self.least_variance or self.steps or self.width) or not isinstance(
            self.reducer, str
        )

    def on_all_inputs(self) -> "Preprocessing":
        """The same features, imputed and standardised, with nothing selected or reduced."""
        plain = Preprocessing(
            features=self.features,
            wild_cells=self.wild_cells,
            drift=self.drift,
            over_time=self.over_time,
            components=None,
        )
        return replace(self, **vars(plain))

    def fit(
        self,
        table: pd.DataFrame,
        labels: Ints,
        *,
        normal_only: bool = False,
        seed: int = 0,
        boundary_parts: Sequence[tuple[Ints, Ints]] | None = None,
        moments: Sequence[PastColumn] = (),
        features: str | Features = "columns",
    ) -> tuple[Preprocessor, list[str]]:
        """Fit every step on the training rows.

        Args:
            table: (rows, features).
            labels: (rows,) classes; 0 is normal.
            normal_only: Fit on the normal rows. Faults then only show which features to select.
            seed: For the transformers that draw random numbers.
            boundary_parts: (fitted, held-out) positions of rows, to learn a `Boundary` from.
            moments: For a log, the step in time of each input. With several, PCA keeps them apart.
            features: What the table holds, from `features.resolve`.

        Returns:
            The transform, and notes for the user.
        """
        basis = labels == 0 if normal_only and self.fit_on == "normal" else slice(None)
        columns, notes = Columns.of(table[basis], most_levels=MOST_LEVELS), list[str]()
        require(columns.sources, "The training rows have no inputs.")
        values = columns.matrix(table)
        used = np.flatnonzero(varies(np.fmin.reduce(values[basis]), np.fmax.reduce(values[basis])))
        if self.least_variance:
            used = used[np.nanvar(values[basis][:, used], axis=0) > self.least_variance]
        if not len(used) and moments and normal_only:
            return _unvarying(columns, values, labels, boundary_parts), notes
        require(len(used), "No input varies over the training rows, so there is nothing to learn from.")
        if isinstance(features, Rocket):
            require(
                not self.select and not self.least_variance,
                "MiniRocket needs every sample. To select among them, add preprocessing.features=plain.",
            )
            used = np.arange(values.shape[1])
        if self.select:
            if labels.min() < labels.max():
                used = used[self._relevant(values[:, used], columns.take(used), labels, basis, notes)]
            columns, values, used = columns.take(used), values[:, used], np.arange(len(used))

        rows = _Rows(values[basis][:, used], labels[basis], seed)
        self._impute(rows, columns.take(used), normal_only)
        if isinstance(features, Rocket):
            kernels = Convolutions.of(rows.values, length=features.length, seed=seed)
            if features.reduced:
                rows.add(kernels.reduced(rows.values, normal_only=normal_only))
            else:
                rows.add(kernels.standardised(rows.values))
        # MiniRocket's features are standardised before they are reduced. Doing so again would whiten them.
        if not isinstance(features, Rocket) or self.scaler != "standard":
            self._scale_inputs(rows)
        prepared, preparation = rows.values, list(rows.steps)
        for transformer in self.steps:
            rows.add_transformer(transformer)
        kept_variance = self._reduce(rows, _steps_in_time(columns.take(used), moments))
        self._scale_components(rows)

        reduction, residual = rows.steps[len(preparation) :], None
        dropped = rows.values.shape[1] < prepared.shape[1] or any(
            isinstance(s, Transformed) for s in reduction
        )
        if normal_only and self.residual and dropped:
            residual = Residual.of(prepared[rows.labels == 0], rows.values[rows.labels == 0])
        transform = Preprocessor(
            columns=columns,
            used=used,
            preparation=preparation,
            reduction=reduction,
            residual=residual,
            kept_variance=kept_variance,
        )
        if boundary_parts is not None:
            transform = _bounded(transform, values, labels, boundary_parts, normal_only)
        return transform, notes

    def _runs_pca(self) -> bool:
        return self.width is not None and self.reducer in ("auto", "pca")

    def _relevant(self, values: Floats, columns: Columns, labels: Ints, basis: Any, notes: list[str]) -> Ints:
        from qexp.preprocessing.selection import relevant

        filled = Fill(_medians(values[basis], columns))(values)
        kept, passed = relevant(filled, labels, level=self.fdr_level, at_least=self.fewest_features)
        if passed < len(kept):
            notes.append(
                f"Fewer than {self.fewest_features} features passed relevance selection, "
                "so the best by p-value make up the number."
            )
        return kept

    def _impute(self, rows: "_Rows", columns: Columns, normal_only: bool) -> None:
        if not isinstance(self.imputer, str):
            rows.add_transformer(self.imputer)
        elif self.imputer == "regression" or (self.imputer == "auto" and normal_only):
            rows.add(FillByRegression.of(rows.values, _medians(rows.values, columns)))
        else:
            rows.add(Fill(_medians(rows.values, columns)))

    def _scale_inputs(self, rows: "_Rows") -> None:
        if not isinstance(self.scaler, str):
            rows.add_transformer(self.scaler)
        elif self.scaler == "standard":
            rows.add(Scale(rows.values.mean(axis=0), _nonzero(rows.values.std(axis=0))))
        elif self.scaler == "minmax":
            rows.add(Scale(rows.values.min(axis=0), _nonzero(np.ptp(rows.values, axis=0))))

    def _reduce(self, rows: "_Rows", in_time: Ints | None) -> float | None:
        """Returns the share of the variance that is kept, if PCA drops any."""
        if not isinstance(self.reducer, str):
            rows.add_transformer(self.reducer)
        if self.width is None:
            return None
        if not self._runs_pca():
            require(
                rows.values.shape[1] <= self.width,
                f"Without PCA there are {rows.values.shape[1]} inputs, and preprocessing.components is "
                f"{self.components}. Set preprocessing.components=null to keep them all.",
            )
            return None
        if in_time is not None:
            return self._reduce_each_step(rows, in_time, self.width)
        pca = PCA(min(self.width, *rows.values.shape), random_state=0).fit(rows.values)
        # Beyond the rank there is only rounding.
        real = pca.explained_variance_ > 1e-12 * pca.explained_variance_[0]
        rows.add(Project(pca.mean_, pca.components_[real].T, np.zeros(real.sum())))
        share = float(pca.explained_variance_ratio_[real].sum())
        return share if share < 1 - 1e-10 else None

    def _reduce_each_step(self, rows: "_Rows", in_time: Ints, width: int) -> float:
        """The same few components of each step in time, oldest first, as a recurrent model takes them."""
        steps, sensors = in_time.shape
        require(
            width % steps == 0 and not self.steps,
            f"dataset.steps={steps} must divide the {width} components, and takes no preprocessing.steps.",
        )
        each = width // steps
        pca = PCA(min(each, sensors), random_state=0).fit(rows.values[:, in_time[-1]])
        matrix, total = np.zeros((rows.values.shape[1], width)), rows.values.var(axis=0).sum()
        for step, inputs in enumerate(in_time):
            matrix[inputs, step * each : step * each + pca.n_components_] = pca.components_.T
        rows.add(Project(rows.values.mean(axis=0), matrix, np.zeros(width)))
        return float(rows.values.var(axis=0).sum() / total)

    def _scale_components(self, rows: "_Rows") -> None:
        values, scale = rows.values, self.scale
        if scale == "auto":
            scale = "first" if self._runs_pca() else "none"
        if scale == "range":
            low, high = values.min(axis=0), values.max(axis=0)
            rows.add(Scale((low + high) / 2, _nonzero(high - low) / (2 * np.pi)))
        elif scale != "none":
            deviations = _nonzero(values.std(axis=0, ddof=1))
            divisors = deviations if scale == "whiten" else np.full_like(deviations, deviations[0])
            rows.add(Scale(np.zeros_like(divisors), divisors))


class _Rows:
    """The training rows after the steps that have been fitted so far."""

    def __init__(self, values: Floats, labels: Ints, seed: int) -> None:
        self.values, self.labels, self.seed = values, labels, seed
        self.steps: list[Step] = []

    def add(self, step: Step) -> None:
        self.steps.append(step)
        self.values = step(self.values)

    def add_transformer(self, transformer: Any) -> None:
        self.add(Transformed(seeded(transformer, self.seed).fit(self.values, self.labels)))


def _unvarying(
    columns: Columns, values: Floats, labels: Ints, parts: Sequence[tuple[Ints, Ints]] | None
) -> Preprocessor:
    """For a log that has stood still. A model has nothing to learn, and the boundary sees any change."""
    width = values.shape[1]
    nothing = Project(np.zeros(width), np.zeros((width, 1)), np.zeros(1))
    transform = Preprocessor(
        columns=columns, used=np.arange(width), preparation=[Fill(np.zeros(width))], reduction=[nothing]
    )
    return transform if parts is None else _bounded(transform, values, labels, parts, True)


def _bounded(
    transform: Preprocessor,
    values: Floats,
    labels: Ints,
    parts: Sequence[tuple[Ints, Ints]],
    normal_only: bool,
) -> Preprocessor:
    """The transform with a boundary. A level that is new to a classifier is no sign of a fault."""
    categorical = transform.columns.categorical()[transform.columns.starts()]
    watched = np.flatnonzero(~categorical | normal_only)
    if not len(watched):
        return transform
    inputs, healthy = transform.watched_inputs(values, watched), labels == 0
    if normal_only:
        place = np.cumsum(healthy) - 1
        parts = [(place[fitted[healthy[fitted]]], place[held[healthy[held]]]) for fitted, held in parts]
        inputs, healthy = inputs[healthy], healthy[healthy]
    boundary = Boundary.fit(inputs, healthy, parts, normal_only=normal_only)
    return replace(transform, boundary=boundary, watched=watched)


def _steps_in_time(columns: Columns, moments: Sequence[PastColumn]) -> Ints | None:
    """(steps, sensors) the place of each sensor's inputs among the columns; None for a single step."""
    places, by_sensor = {name: place for place, name in enumerate(columns.sources)}, defaultdict(list)
    for column in moments:
        if column.moment is not None:
            by_sensor[column.sensor].append(places.get(column.name))
    whole = [inputs for inputs in by_sensor.values() if None not in inputs and len(inputs) > 1]
    return np.array(whole).T if whole else None


def _medians(values: Floats, columns: Columns) -> Floats:
    """Each number's median and each category's share."""
    medians = np.median(values, axis=0)
    for index in np.flatnonzero(np.isnan(medians)):
        known = values[~np.isnan(values[:, index]), index]
        medians[index] = np.median(known) if len(known) else 0
    medians[columns.categorical()] = np.nanmean(values[:, columns.categorical()], axis=0)
    return medians


def _nonzero(spreads: Floats) -> Floats:
    return np.where(spreads > 0, spreads, 1.0)
