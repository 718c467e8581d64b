"""Metrics, as pure functions of a table of per-row scores. `METRICS`, at the end, lists them all."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.detector.ranking import Ranking
from qexp.evaluation.scores.intervals import wilson_bounds
from qexp.evaluation.scores.volume import vus_pr

FoldScores = dict[str, np.ndarray]
"""One fold's part of a scores table."""


def joined(folds: list[FoldScores]) -> FoldScores:
    """The folds' rows, one after another."""
    return {name: np.concatenate([fold[name] for fold in folds]) for name in folds[0]}


def as_table(folds: list[FoldScores]) -> pd.DataFrame:
    """The scores table."""
    return pd.DataFrame(joined(folds))


def confusion(labels: Ints, predictions: Ints, classes: int) -> Ints:
    """Counts by [true class][predicted class]."""
    return np.bincount(labels * classes + predictions, minlength=classes**2).reshape(classes, classes)


def judged_classes(counts: np.ndarray) -> np.ndarray:
    """Which classes a mean is taken over: the fault of two, or else all that are present."""
    classes = counts.shape[-1]
    return (counts.sum(axis=-1) > 0) & (np.arange(classes) >= (classes == 2))


def lopsided(folds: list[FoldScores]) -> bool:
    """Whether some fold lacks a class that another has."""
    return len({np.unique(fold["label"]).tobytes() for fold in folds}) > 1


def score_column(label: int, classes: int) -> str:
    """The column whose values rise with the chance of this class; with two classes, of the fault."""
    return "score" if classes == 2 else f"score_{label}"


class FoldMetrics:
    """One fold's metrics, and what each of its rows contributes to them.

    Attributes:
        counts: The confusion matrix.
        rankings: Of the fault, or of each class against the rest, wherever both sides are present.
    """

    def __init__(self, fold: FoldScores, classes: int) -> None:
        self.fold, self.classes = fold, classes
        self.counts = confusion(fold["label"], fold["prediction"], classes)
        sizes = self.counts.sum(axis=1)
        self.rankings = {
            label: Ranking.of(fold["label"] == label, fold[score_column(label, classes)])
            for label in np.flatnonzero(judged_classes(self.counts) & (sizes < sizes.sum())).tolist()
        }

    @cached_property
    def values(self) -> dict[str, float]:
        """Each metric that is defined."""
        values = {name: metric.value(self) for name, metric in METRICS.items()}
        return {name: value for name, value in values.items() if not np.isnan(value)}

    @cached_property
    def influence(self) -> dict[str, Floats]:
        """(rows,) for each metric that has one: its derivative by the weight of each row."""
        found = {name: METRICS[name].influence(self) for name in self.values}
        return {name: rows for name, rows in found.items() if rows is not None}


class Trials(NamedTuple):
    """What a metric rests on.

    Attributes:
        counts: The confusion matrix of one repeat.
        effective: (classes,) how many independent rows each class is worth.
    """

    counts: Floats
    effective: Floats


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A function of a fold's scores, a label and a direction.

    Attributes:
        label: Its name within a sentence.
        least: Its lowest possible value. The highest is 1.
        macro: With over two classes, it is a mean over them.
    """

    label: str
    lower_is_better: bool = False
    least: float = 0.0
    macro: bool = False

    @property
    def sign(self) -> int:
        """1 if higher is better, and else -1."""
        return -1 if self.lower_is_better else 1

    def value(self, part: FoldMetrics) -> float:
        """On one fold; NaN where it is not defined."""
        raise NotImplementedError

    def influence(self, part: FoldMetrics) -> Floats | None:
        """(rows,) its derivative by the weight of each row; None if its rows cannot be weighted."""
        raise NotImplementedError

    def widths(self, parts: list[FoldMetrics], trials: Trials) -> tuple[float, float]:
        """How far below and above its mean it could be, because each class has only so many trials.

        Each class has Wilson's interval. Their effects add in squares, as in Zou and Donner's MOVER method,
        so the rarest class sets most of the width.
        """
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Counted(Metric):
    """A metric of the confusion matrix. Its function is all that its interval and its tests need.

    Attributes:
        function: From (..., true class, predicted class) counts to (...) values.
    """

    function: Callable[[Floats], Floats]

    def value(self, part: FoldMetrics) -> float:
        return float(self.function(part.counts.astype(float)))

    def influence(self, part: FoldMetrics) -> Floats:
        slopes, size = np.zeros(part.counts.shape), 1e-4
        for true, counts in enumerate(part.counts):
            cells = np.flatnonzero(counts)
            steps = np.zeros((len(cells), *slopes.shape))
            steps[np.arange(len(cells)), true, cells] = size
            more, less = self.function(np.stack([steps, -steps]) + part.counts)
            slopes[true, cells] = (more - less) / (2 * size)
        return slopes[part.fold["label"], part.fold["prediction"]]

    def widths(self, parts: list[FoldMetrics], trials: Trials) -> tuple[float, float]:
        counts, labels = trials.counts, np.flatnonzero(trials.effective)
        moved = np.tile(counts, (2, len(labels), 1, 1))
        for at, label in enumerate(labels):
            right, rows = np.arange(len(counts)) == label, counts[label].sum()
            errors = ~right * (counts[label] if counts[label, ~right].any() else 1)
            recalls = np.array(wilson_bounds(counts[label, label] / rows, trials.effective[label]))[:, None]
            moved[:, at, label] = rows * (recalls * right + (1 - recalls) * errors / errors.sum())
        changes = self.function(moved) - self.function(counts)
        return _in_squares(changes.min(axis=0).clip(max=0)), _in_squares(changes.max(axis=0).clip(min=0))


@dataclass(frozen=True, kw_only=True)
class Ranked(Metric):
    """A metric of how the scores rank a class above the others.

    Attributes:
        slopes: Its influence, given which of the (rows,) are of the class, and their scores.
        trials: How many trials a value is worth, given it and the independent rows of both sides.
    """

    macro: bool = True
    function: Callable[[Ranking], float]
    slopes: Callable[[Ranking, np.ndarray, Floats], Floats]
    trials: Callable[[float, float, float], float]

    def value(self, part: FoldMetrics) -> float:
        return float(np.mean(self._by_class(part) or np.nan))

    def influence(self, part: FoldMetrics) -> Floats:
        each = [
            self.slopes(ranking, part.fold["label"] == label, part.fold[score_column(label, part.classes)])
            for label, ranking in part.rankings.items()
        ]
        return np.mean(each, axis=0)

    def widths(self, parts: list[FoldMetrics], trials: Trials) -> tuple[float, float]:
        values, rows = np.mean([self._by_class(part) for part in parts], axis=0), trials.counts.sum(axis=1)
        counts = []
        for label, value in zip(parts[0].rankings, values, strict=True):
            others = (rows > 0) & (np.arange(len(rows)) != label)
            worth = rows[others].sum() ** 2 / (rows[others] ** 2 / trials.effective[others]).sum()
            counts.append(self.trials(value, trials.effective[label], worth))
        low, high = wilson_bounds(values.clip(0, 1), np.array(counts))
        return _in_squares(values - low) / len(values), _in_squares(high - values) / len(values)

    def _by_class(self, part: FoldMetrics) -> list[float]:
        return [self.function(ranking) for ranking in part.rankings.values()]


@dataclass(frozen=True, kw_only=True)
class Volume(Metric):
    """VUS-PR, for the folds whose column `near_miss` gives its window. Each fault is one trial."""

    def value(self, part: FoldMetrics) -> float:
        if "near_miss" not in part.fold or not part.rankings:
            return np.nan
        order = np.argsort(part.fold["row"], kind="stable")
        return vus_pr(part.fold["label"][order] > 0, part.fold["score"][order], part.fold["near_miss"][0])

    def influence(self, part: FoldMetrics) -> None:
        return None

    def widths(self, parts: list[FoldMetrics], trials: Trials) -> tuple[float, float]:
        value = np.mean([part.values["vus_pr"] for part in parts]).clip(0, 1)
        low, high = wilson_bounds(value, trials.effective[1])
        return float(value - low), float(high - value)


def _in_squares(widths: Floats) -> float:
    return float(np.sqrt((widths**2).sum()))


def _share(part: Floats, whole: Floats, otherwise: float = 0.0) -> Floats:
    return np.where(whole > 0, part / np.where(whole > 0, whole, 1), otherwise)


def _margins(counts: Floats) -> tuple[Floats, Floats, Floats]:
    """(..., classes) each: a class's hits, its true rows, and the rows that were flagged as it."""
    return np.diagonal(counts, axis1=-2, axis2=-1), counts.sum(axis=-1), counts.sum(axis=-2)


def _mean_over_classes(values: Floats, counts: Floats) -> Floats:
    judged = judged_classes(counts)
    return _share((values * judged).sum(axis=-1), judged.sum(axis=-1), np.nan)


def f1(counts: Floats) -> Floats:
    """Of the fault, or the mean over more than two classes.

    Example:
        >>> float(f1(np.array([[8, 1], [1, 3]])))
        0.75
    """
    hits, true, flagged = _margins(counts)
    return _mean_over_classes(_share(2 * hits, true + flagged), counts)


def _precision(counts: Floats) -> Floats:
    hits, _, flagged = _margins(counts)
    return _mean_over_classes(_share(hits, flagged), counts)


def _recall(counts: Floats) -> Floats:
    hits, true, _ = _margins(counts)
    return _mean_over_classes(_share(hits, true), counts)


def _accuracy(counts: Floats) -> Floats:
    hits, true, _ = _margins(counts)
    return np.where(true[..., 1:].any(axis=-1), hits.sum(axis=-1) / true.sum(axis=-1), np.nan)


def _false_alarm_rate(counts: Floats) -> Floats:
    hits, true, _ = _margins(counts)
    return 1 - _share(hits[..., 0], true[..., 0], np.nan)


def _matthews(counts: Floats) -> Floats:
    hits, true, flagged = _margins(counts)
    rows = true.sum(axis=-1)
    covariance = hits.sum(axis=-1) * rows - (true * flagged).sum(axis=-1)
    spreads = [(side * (side.sum(axis=-1, keepdims=True) - side)).sum(axis=-1) for side in (true, flagged)]
    return np.where(spreads[0] > 0, _share(covariance, np.sqrt(spreads[0] * spreads[1])), np.nan)


def _newcombe_trials(area: float, faults: float, others: float) -> float:
    """As many trials as have Newcombe's variance of the Mann-Whitney statistic."""
    overlap = (1 - area) / (2 - area) + area / (1 + area)
    return faults * others / (1 + max((faults + others) / 2 - 1, 0) * overlap)


METRICS: dict[str, Metric] = {
    "f1": Counted(label="F1", function=f1, macro=True),
    "precision": Counted(label="precision", function=_precision, macro=True),
    "recall": Counted(label="recall", function=_recall, macro=True),
    "accuracy": Counted(label="accuracy", function=_accuracy),
    "mcc": Counted(label="Matthews' correlation", function=_matthews, least=-1),
    "roc_auc": Ranked(
        label="ROC AUC", function=Ranking.roc_auc, slopes=Ranking.roc_influence, trials=_newcombe_trials
    ),
    "pr_auc": Ranked(
        label="PR AUC",
        function=Ranking.pr_auc,
        slopes=Ranking.pr_influence,
        trials=lambda area, faults, others: faults,
    ),
    "vus_pr": Volume(label="VUS-PR"),
    "false_alarm_rate": Counted(label="false alarms", function=_false_alarm_rate, lower_is_better=True),
}
"""Runs, the store and reports all take their metrics from here, in this order."""
