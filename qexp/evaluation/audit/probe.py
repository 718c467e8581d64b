"""A small, quick model that is scored under two ways of splitting the same rows."""

from dataclasses import dataclass, replace

import numpy as np
import sklearn
from sklearn.neighbors import NearestNeighbors
from sklearn.tree import ExtraTreeClassifier

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset, times_of
from qexp.detector.ranking import Ranking
from qexp.evaluation.scores.intervals import CHANCE
from qexp.evaluation.splitting.layout import partition_of
from qexp.evaluation.splitting.likeness import drifts, labels_of, measurements
from qexp.wording import percent

ROWS, TREES, FOLDS = 2000, 16, 5
# A score is clearly lower if it falls by this much, and by three standard errors.
CLEARLY = 0.05
_ALARMS = 0.05  # the rate at which the looser split sets the threshold

Pairs = list[tuple[Ints, Ints]]


@dataclass(frozen=True)
class Trial:
    """The probe's score under a loose split and under a strict one.

    Attributes:
        loose: With `strict`, ROC AUCs, or else the shares of the normal rows that raise no alarm.
        error: About the standard error of their difference.
    """

    loose: float
    strict: float
    error: float
    anomaly: bool

    @property
    def falls(self) -> bool:
        """Whether the strict split scores clearly lower. A fall below guessing counts for nothing."""
        return self.loose - max(self.strict, CHANCE) > max(CLEARLY, 3 * self.error)

    @property
    def detects(self) -> bool:
        """Whether the loose split's ROC AUC is clearly above guessing."""
        return replace(self, strict=CHANCE).falls

    def worded(self, loose: str, strict: str) -> str:
        """Both figures, each followed by these words for its split.

        Example:
            >>> Trial(0.93, 0.51, 0.02, anomaly=False).worded("on known pumps", "on new ones")
            'ROC AUC 0.93 on known pumps and 0.51 on new ones'
        """
        if self.anomaly:
            return f"{percent(1 - self.loose)} false alarms {loose} and {percent(1 - self.strict)} {strict}"
        return f"ROC AUC {self.loose:.2f} {loose} and {self.strict:.2f} {strict}"


def sampled(data: Dataset, rows: Ints, *, anomaly: bool) -> Ints:
    """At most `ROWS` of these rows, in their order. Each class has an equal share, if it can fill it."""
    labels = labels_of(data)[rows]
    if anomaly:
        rows, labels = rows[labels == 0], labels[labels == 0]
    if len(rows) <= ROWS:
        return rows
    sizes = np.bincount(labels)
    lateness = np.random.default_rng(0).random(len(rows)) * sizes[labels]
    return np.sort(rows[np.argpartition(lateness, ROWS)[:ROWS]])


def trial(loose: Dataset, strict: Dataset, *, anomaly: bool, codes: Ints | None = None) -> Trial:
    """Score the same rows under the splits that two accounts of them call for, on as many training rows.

    The model is a forest of extremely randomised trees or, for normal rows alone, the distance to the
    nearest training row.

    Args:
        loose: With `strict`, the same `sampled` rows, with other facts declared about them.
        codes: (rows,) from 0. A classifier may also look up how common each class is under a row's code.
    """
    values, labels, rng = _inputs(loose, anomaly=anomaly), labels_of(loose), np.random.default_rng(0)
    splits = [_pairs(data, labels, rng) for data in (loose, strict)]
    if not values.size or not all(splits) or not (anomaly or np.ptp(labels)):
        return Trial(0.5, 0.5, 0, anomaly)
    size = min(int(np.mean([len(train) for train, _ in pairs])) for pairs in splits)
    splits = [[(rng.permutation(train)[:size], test) for train, test in pairs] for pairs in splits]
    if anomaly:
        known, new = (_distances(values, pairs) for pairs in splits)
        limit = np.quantile(known, 1 - _ALARMS)
        scores = float(np.mean(known <= limit)), float(np.mean(new <= limit))
        return Trial(*scores, np.sqrt(2 * scores[1] * (1 - scores[1]) / len(new)), anomaly)
    known, new = (_forest_areas(values, labels, pairs, codes) for pairs in splits)
    rarest = np.bincount(labels)[np.unique(labels)]
    error = np.sqrt(new.mean() * (1 - new.mean()) / 2 * np.mean(1 / np.minimum(rarest, len(labels) - rarest)))
    # A score that swings from block to block would swing from one way of splitting to another too.
    error = max(error, known.std() / np.sqrt(max(len(known) - 1, 1)))
    return Trial(float(known.mean()), float(new.mean()), float(error), anomaly)


def what_shuffling_gives(data: Dataset) -> str:
    """The probe's scores in words, if the rows might be shuffled and would then score clearly higher."""
    if not data.order_unknown or data.test_rows is not None:
        return ""
    healthy = not labels_of(data).any()
    blocks = data.take(sampled(data, np.arange(len(data)), anomaly=healthy))
    if not drifts(_inputs(blocks, anomaly=healthy), labels_of(blocks), times_of(blocks)):
        return ""
    found = trial(replace(blocks, ordered=False), blocks, anomaly=healthy)
    return found.worded("on shuffled rows", "in blocks") if found.falls else ""


def _inputs(data: Dataset, *, anomaly: bool) -> Floats:
    """(rows, columns). A forest can use the codes of categories, and a distance cannot."""
    columns = [measurements(data, beyond=2)]
    if not anomaly:
        columns += [column.cat.codes for _, column in data.X.select_dtypes("category").items()]
    return np.column_stack(columns).astype(np.float32)


def _pairs(data: Dataset, labels: Ints, rng: np.random.Generator) -> Pairs:
    """Each fold's training and test rows; none if the rows cannot be split."""
    if len(data) < 2 * FOLDS:
        return []
    partition, rows = partition_of(data, data.X, labels, FOLDS), np.arange(len(data))
    folds = partition.test_folds(FOLDS, rng)
    pairs = [(rows[folds != fold], rows[folds == fold]) for fold in np.unique(folds)]
    pairs = [(partition.apart(others, test), test) for others, test in pairs]
    return pairs if all(len(train) for train, _ in pairs) else []


def _distances(values: Floats, pairs: Pairs) -> Floats:
    search = NearestNeighbors(n_neighbors=1, algorithm="brute")
    return np.concatenate([search.fit(values[train]).kneighbors(values[test])[0] for train, test in pairs])


def _forest_areas(values: Floats, labels: Ints, pairs: Pairs, codes: Ints | None) -> Floats:
    """Each fold's ROC AUC, by the forest, by looking up the codes or by both, whichever does best."""
    votes, rates = np.zeros((2, len(labels), labels.max() + 1))
    for train, test in pairs:
        votes[test] = _votes(values[train], labels[train], values[test], votes.shape[1])
        if codes is not None:
            rates[test] = _rates(codes[train], labels[train], codes[test], votes.shape[1])
    scorers = [votes, rates, votes + rates] if rates.any() else [votes]
    return max((_areas(scores, labels, [test for _, test in pairs]) for scores in scorers), key=np.mean)


def _areas(scores: Floats, labels: Ints, tests: list[Ints]) -> Floats:
    """Each fold's ROC AUC of the (rows, classes) scores, or that of all rows if a fold lacks a class."""
    classes = np.unique(labels)
    if any(len(np.unique(labels[test])) < len(classes) for test in tests):
        tests = [np.arange(len(labels))]
    areas = [
        [Ranking.of(labels[test] == each, scores[test, each]).roc_auc() for each in classes] for test in tests
    ]
    return np.mean(areas, axis=1)


def _rates(known: Ints, labels: Ints, new: Ints, classes: int) -> Floats:
    """(rows, classes) each class's share of the training rows with a row's code, beyond its share of all."""
    counts = np.zeros((max(known.max(), new.max()) + 1, classes))
    np.add.at(counts, (known, labels), 1)
    sizes = counts.sum(axis=1, keepdims=True)
    return ((counts - sizes * counts.sum(axis=0) / len(labels)) / (sizes + 1))[new]


def _votes(known: Floats, labels: Ints, new: Floats, classes: int) -> Floats:
    """(rows, classes) each class's votes beyond its share of the training rows, so that folds compare."""
    votes, seeds = np.zeros((len(new), classes)), np.random.RandomState(0)
    # A forest's own checks and bookkeeping take several times as long as these small trees.
    with sklearn.config_context(skip_parameter_validation=True):
        for _ in range(TREES):
            tree = ExtraTreeClassifier(min_samples_leaf=2, random_state=seeds)
            tree.fit(known, labels, check_input=False)
            votes[:, tree.classes_] += tree.predict_proba(new, check_input=False)
    return votes / TREES - np.bincount(labels, minlength=classes) / len(labels)
