"""One fold's rows as components, with everything fitted on its training rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import train_test_split

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.evaluation.decisions import decisions, fault_scores
from qexp.evaluation.metrics import FoldScores
from qexp.evaluation.protocols import Protocol
from qexp.evaluation.seeds import derive
from qexp.evaluation.splits import Problem, Split
from qexp.preprocessing.projection import Projection
from qexp.preprocessing.reduction import Reduction

SYNTHETIC = -1


class Rows(NamedTuple):
    """Components, labels, and each row's number in the data set (`SYNTHETIC` if it was made up)."""

    components: Floats
    labels: Ints
    numbers: Ints

    def take(self, which: np.ndarray) -> "Rows":
        """Only these rows."""
        return Rows(self.components[which], self.labels[which], self.numbers[which])


@dataclass(frozen=True, eq=False)
class Fold:
    """What a model is fitted, tuned and tested on.

    Attributes:
        place: The repeat, and the fold within it.
    """

    place: tuple[int, int]
    projection: Projection
    train: Rows
    validation: Rows
    test: Rows
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True, eq=False)
class Preparation:
    """A data set's features and labels, and how its folds are prepared.

    Attributes:
        normal_only: The model trains on normal rows alone, so these alone are scaled and kept.
    """

    table: pd.DataFrame
    labels: Ints
    reduction: Reduction
    resampler: Any
    normal_only: bool
    seed: int

    def fold(self, place: tuple[int, int], train: Ints, validation: Ints, test: Ints) -> Fold:
        """Fit the projection on the training rows, and resample those alone."""
        projection, notes = self.reduction.fit(
            self.table.iloc[train], self.labels[train], normal_only=self.normal_only
        )
        if self.normal_only:
            train = train[self.labels[train] == 0]
        parts = [
            Rows(projection(self.table.iloc[rows]), self.labels[rows], rows)
            for rows in (train, validation, test)
        ]
        return Fold(place, projection, self.resampled(parts[0], place), parts[1], parts[2], notes)

    def folds(self, protocol: Protocol, data: Dataset) -> Iterator[Fold]:
        """Each of the protocol's splits, prepared."""
        problem = Problem(
            data=data, table=self.table, labels=self.labels, normal_only=self.normal_only, seed=self.seed
        )
        for split in protocol.split(problem):
            if protocol.leaking:
                yield self.leaking_fold(split, 1 / protocol.folds)
            else:
                fold = self.fold(split.place, split.train, split.validation, split.test)
                fold.notes.extend(split.notes)
                yield fold

    def leaking_fold(self, split: Split, test_share: float) -> Fold:
        """Prepare and resample all rows, and only then set test rows aside, which also validate."""
        whole = self.fold(split.place, split.train, split.validation, split.test[:0])
        rows = whole.validation if self.normal_only else whole.train
        train, test = train_test_split(
            np.arange(len(rows.labels)),
            test_size=test_share,
            stratify=rows.labels if np.bincount(rows.labels).min() > 1 else None,
            random_state=derive(self.seed, "split", split.place[0]),
        )
        if self.normal_only:
            train = train[rows.labels[train] == 0]
        tested = rows.take(np.sort(test))
        return Fold(whole.place, whole.projection, rows.take(train), tested, tested, whole.notes)

    def resampled(self, rows: Rows, place: tuple[int, int]) -> Rows:
        """The rows followed by the resampler's new ones."""
        if self.resampler is None or self.normal_only:
            return rows
        components, labels = seeded(self.resampler, derive(self.seed, "resampling", *place)).fit_resample(
            *rows[:2]
        )
        numbers = np.full(len(labels), SYNTHETIC)
        if len(labels) >= len(rows.labels) and np.array_equal(
            components[: len(rows.labels)], rows.components
        ):
            numbers[: len(rows.labels)] = rows.numbers
        return Rows(components, labels, numbers)


def scored(fold: Fold, scores: Floats, threshold: float | None) -> FoldScores:
    """A fold's test rows with their scores and predictions; with over two classes, each class's score."""
    count = len(scores)
    return {
        "repeat": np.full(count, fold.place[0]),
        "fold": np.full(count, fold.place[1]),
        "row": fold.test.numbers,
        "label": fold.test.labels,
        "score": fault_scores(scores),
        "prediction": decisions(scores, threshold),
    } | ({f"score_{k}": column for k, column in enumerate(scores.T)} if scores.shape[1] > 2 else {})


def seeded(estimator: Any, seed: int) -> Any:
    """An unfitted copy, with this seed wherever it has a `random_state` that is not set."""
    unset = [
        key for key, value in estimator.get_params().items() if key.endswith("random_state") and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed))
