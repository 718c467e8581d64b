"""A data set's splits, and each split's rows after preprocessing that was fitted on its training rows."""

from collections.abc import Callable, Hashable
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import joblib
import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from qexp.arrays import Ints
from qexp.data.dataset import Dataset
from qexp.data.plan import Plan
from qexp.detector.persistence import past_among
from qexp.evaluation.seeds import derive
from qexp.evaluation.splitting.protocols import Protocol
from qexp.evaluation.splitting.splits import Problem, Split, inner_splits
from qexp.evaluation.training.log_training import aftermath, without_wild_readings
from qexp.preprocessing.drift import Drift
from qexp.preprocessing.features import are_samples, resolve, row_features
from qexp.preprocessing.pipeline import Preprocessing
from qexp.preprocessing.preprocessor import Preprocessor, Processed
from qexp.preprocessing.screen import Screen
from qexp.preprocessing.seeding import seeded
from qexp.preprocessing.wild_cells import WildCell, mend_wild_cells, mend_wild_samples

T = TypeVar("T")

SYNTHETIC = -1
INNER_SPLITS = 5
# Prepared folds are kept for the next job while they hold at most this many numbers, or about 200 MB.
_KEPT_VALUES = 25_000_000


class Rows(NamedTuple):
    """Rows after preprocessing, and their labels.

    Attributes:
        numbers: Their places in the data set; `SYNTHETIC` for one that was made up.
        past: For a log, how many of the rows just before each are its own past.
    """

    view: Processed
    labels: Ints
    numbers: Ints
    past: Ints | None = None

    def take(self, which: np.ndarray) -> "Rows":
        """Only these rows."""
        return Rows(self.view.take(which), self.labels[which], self.numbers[which])


@dataclass(frozen=True, eq=False)
class Fold:
    """What a model is fitted, tuned and tested on.

    Attributes:
        wild_cells: Those that were mended outside the test rows, by their rows' numbers.
    """

    split: Split
    transform: Preprocessor
    train: Rows
    validation: Rows
    test: Rows
    notes: list[str]
    wild_cells: list[WildCell]


@dataclass(frozen=True, eq=False)
class Preparation:
    """How a split becomes a fold.

    Attributes:
        resampler: An imbalanced-learn sampler for the training rows, or None.
        bounded: Whether to learn the boundary outside which a row is never healthy.
    """

    preprocessing: Preprocessing
    resampler: Any = None
    bounded: bool = True

    @cached_property
    def key(self) -> str:
        """Equal for two that prepare alike."""
        return joblib.hash((self.preprocessing, self.resampler, self.bounded))

    @cached_property
    def unbounded(self) -> "Preparation":
        """The same without a boundary, for rows that only set a threshold."""
        return replace(self, bounded=False)


class Folds:
    """The splits of one labelled data set under one protocol and seed, prepared on demand.

    The jobs of a sweep mostly share one of these, and with it their folds and references.

    Attributes:
        problem: The rows, with the features by which copies are recognised.
        splits: Those that test, then perhaps one with no test rows for the detector.
        screen: For a log, what its readings have passed through; see `of_split`.
    """

    def __init__(
        self, data: Dataset, features: Any, protocol: Protocol, *, normal_only: bool, seed: int
    ) -> None:
        assert data.y is not None
        self.protocol, self._features, self._unscreened = protocol, features, data
        self.screen: Screen | None = None
        self._regressed = bool(data.log and (data.log.conditions or data.log.angles))
        if data.log and not self._regressed:
            data = self._screened(data.known_rows)
        self._begin(data, normal_only=normal_only, seed=seed)
        self.splits = list(protocol.split(self.problem))

    def _begin(self, data: Dataset, *, normal_only: bool, seed: int) -> None:
        assert data.y is not None
        table = row_features(data, self._features)
        self.problem = Problem(data=data, table=table, labels=data.y, normal_only=normal_only, seed=seed)
        self._tables = {self._features: table}
        self._prepared: dict[tuple[Split, str], tuple[Fold, int]] = {}
        self._remembered: dict[Hashable, Any] = {}
        self._of_splits: dict[Split, Folds] = {}

    def _screened(self, known: Ints) -> Dataset:
        log = self._unscreened
        assert log.plan is not None and log.y is not None
        self.screen, log = Screen.fit(log, log.plan, log.y, known)
        return log

    def of_split(self, split: Split) -> "Folds":
        """The folds to fit this split with. A log's conditions are regressed on the split's own rows."""
        if not self._regressed:
            return self
        if split not in self._of_splits:
            own = self._of_splits[split] = copy(self)
            data = own._screened(split.rows)
            own._begin(data, normal_only=self.problem.normal_only, seed=self.problem.seed)
        return self._of_splits[split]

    def table(self, features: Any) -> pd.DataFrame:
        """(rows, features) of this kind."""
        if features not in self._tables:
            self._tables[features] = row_features(self.problem.data, features)
        return self._tables[features]

    @cached_property
    def aftermath(self) -> np.ndarray:
        """(rows,) which normal rows of a log still show a fault, and so say nothing of what is normal."""
        return aftermath(self.problem.data, self.problem.labels)

    def mended(self, rows: Ints, settings: Preprocessing) -> tuple[pd.DataFrame, list[WildCell]]:
        """These rows' (rows, features) without wild cells, and those cells, by their places among them."""
        data, labels, normal_only = self.problem.data, self.problem.labels, self.problem.normal_only
        if settings.wild_cells != "mend":
            return self.table(settings.features).iloc[rows], []
        if data.ages is not None:
            return without_wild_readings(
                data, self.table(settings.features), rows, labels, normal_only=normal_only
            )
        table = self.table(settings.features).iloc[rows]
        if data.signals is not None and are_samples(resolve(data, settings.features)):
            channels = data.signals.shape[1]
            return mend_wild_samples(table, labels[rows], channels=channels, normal_only=normal_only)
        return mend_wild_cells(table, labels[rows], normal_only=normal_only)

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """A small result, computed by the first job that asks for it."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        return self._remembered[key]

    def inner(self, split: Split) -> list[Split]:
        """Splits of the rows that this one may learn from, which hold out each of them in turn."""

        def compute() -> list[Split]:
            pairs = inner_splits(self.problem, split.rows, INNER_SPLITS, forward=split.forward)
            return [Split(split.place, fitted, held, held[:0], split.rows) for fitted, held in pairs]

        return self.remember(("inner", split), compute)

    def size(self) -> int:
        """How many numbers it holds, roughly."""
        own = sum(table.size for table in self._tables.values()) + self._prepared_size()
        return own + sum(each.size() for each in self._of_splits.values())

    def fold(self, split: Split, preparation: Preparation) -> Fold:
        """The split's rows, after preprocessing and resampling that saw its training rows alone."""
        key = split, preparation.key
        if key not in self._prepared:
            while self._prepared_size() > _KEPT_VALUES:
                del self._prepared[next(iter(self._prepared))]
            fold = (
                self._leaking(split, preparation) if self.protocol.leaking else self._fold(split, preparation)
            )
            parts = fold.train, fold.validation, fold.test
            self._prepared[key] = (
                fold,
                sum(rows.view.components.size + 4 * len(rows.labels) for rows in parts),
            )
        return self._prepared[key][0]

    def _prepared_size(self) -> int:
        return sum(size for _, size in self._prepared.values())

    def _fold(self, split: Split, preparation: Preparation) -> Fold:
        labels, normal_only = self.problem.labels, self.problem.normal_only
        settings, known = preparation.preprocessing, np.concatenate([split.train, split.validation])
        table, (mended, wild) = self.table(settings.features), self.mended(known, settings)
        count, taught = len(split.train), labels[split.train]
        if normal_only:
            taught = np.where(self.aftermath[split.train], 1, taught)
        training, data, moments = mended.iloc[:count], self.problem.data, []
        if data.plan and data.log:
            rng = np.random.default_rng(derive(self.problem.seed, "drift", *split.place))
            drift = self._drift(split, data.plan, settings)
            training, moments = drift.applied(training, rng), data.plan.past_columns()
        transform, notes = settings.fit(
            training,
            taught,
            normal_only=normal_only,
            seed=derive(self.problem.seed, "preprocessing", *split.place),
            boundary_parts=self._boundary_parts(split) if preparation.bounded else None,
            moments=moments,
            features=resolve(data, settings.features),
        )

        train = Rows(Processed.of(transform(training)), taught, split.train)

        def viewed(part: pd.DataFrame, numbers: Ints) -> Rows:
            if not len(numbers):
                return train.take(numbers)
            past = None if data.ages is None else past_among(numbers, data.ages)
            return Rows(transform.view(transform.columns.matrix(part)), labels[numbers], numbers, past)

        return Fold(
            split,
            transform,
            train.take(train.labels == 0) if normal_only else self._resampled(train, preparation, split),
            viewed(mended.iloc[count:], split.validation),
            viewed(table.iloc[split.test], split.test),
            [*split.notes, *notes],
            [cell._replace(row=int(known[cell.row])) for cell in wild],
        )

    def _drift(self, split: Split, plan: Plan, settings: Preprocessing) -> Drift:
        """Judged on all the rows that the split may learn from, and so the same for its inner splits."""

        def compute() -> Drift:
            normal = np.sort(split.rows[(self.problem.labels == 0)[split.rows] & ~self.aftermath[split.rows]])
            table, machines = self.mended(normal, settings)[0], np.asarray(self.problem.data.machines)
            return Drift.of(table, machines[normal], plan.past_columns(), allowed=settings.drift)

        return self.remember(("drift", split.place, settings.drift, settings.wild_cells), compute)

    def _boundary_parts(self, split: Split) -> list[tuple[Ints, Ints]]:
        """The inner splits, as positions among the training rows."""
        place = np.full(len(self.problem.labels), -1)
        place[split.train] = np.arange(len(split.train))
        pairs = [(place[inner.train], place[inner.validation]) for inner in self.inner(split)]
        return [(fitted[fitted >= 0], held[held >= 0]) for fitted, held in pairs]

    def _leaking(self, split: Split, preparation: Preparation) -> Fold:
        """Prepare and resample all rows, and only then set test rows aside, which also validate."""
        whole = self._fold(replace(split, test=split.test[:0]), preparation.unbounded)
        rows = whole.validation if self.problem.normal_only else whole.train
        train, test = train_test_split(
            np.arange(len(rows.labels)),
            test_size=1 / self.protocol.folds,
            stratify=rows.labels if np.bincount(rows.labels).min() > 1 else None,
            random_state=derive(self.problem.seed, "split", split.place[0]),
        )
        if self.problem.normal_only:
            train = train[rows.labels[train] == 0]
        tested = rows.take(np.sort(test))
        return replace(whole, split=split, train=rows.take(train), validation=tested, test=tested)

    def _resampled(self, rows: Rows, preparation: Preparation, split: Split) -> Rows:
        """The rows followed by the resampler's new ones."""
        if preparation.resampler is None:
            return rows
        resampler = seeded(preparation.resampler, derive(self.problem.seed, "resampling", *split.place))
        components, labels = resampler.fit_resample(rows.view.components, rows.labels)
        numbers, count = np.full(len(labels), SYNTHETIC), len(rows.labels)
        if len(labels) >= count and np.array_equal(components[:count], rows.view.components):
            numbers[:count] = rows.numbers
        return Rows(Processed.of(components), labels, numbers)
