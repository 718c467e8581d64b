"""Metrics, as pure functions of a table of per-row scores."""

from functools import cached_property

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.detector.ranking import Ranking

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
    return (counts.sum(axis=1) > 0) & (np.arange(len(counts)) >= (len(counts) == 2))


def class_metrics(counts: np.ndarray) -> dict[str, Floats]:
    """The precision, recall and F1 of each class against the rest. They are 0 where undefined."""
    true, flagged, hits = counts.sum(axis=1), counts.sum(axis=0), np.diag(counts)
    return {
        "precision": _share(hits, flagged),
        "recall": _share(hits, true),
        "f1": _share(2 * hits, true + flagged),
    }


def counted_metrics(counts: Ints) -> dict[str, float]:
    """Those that the confusion matrix defines; means over the classes present if there are over two."""
    true, hits = counts.sum(axis=1), np.diag(counts)
    metrics = {"false_alarm_rate": 1 - hits[0] / true[0]} if true[0] else {}
    metrics["accuracy"] = hits.sum() / true.sum()
    if (judged := judged_classes(counts)).any():
        metrics |= {name: values[judged].mean() for name, values in class_metrics(counts).items()}
    return metrics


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
    def areas(self) -> dict[str, Floats]:
        """The ROC AUC and PR AUC of each ranking."""
        if not self.rankings:
            return {}
        return {
            "roc_auc": np.array([ranking.roc_auc() for ranking in self.rankings.values()]),
            "pr_auc": np.array([ranking.pr_auc() for ranking in self.rankings.values()]),
        }

    @cached_property
    def values(self) -> dict[str, float]:
        """Each metric that is defined."""
        return counted_metrics(self.counts) | {name: areas.mean() for name, areas in self.areas.items()}

    @cached_property
    def influence(self) -> dict[str, Floats]:
        """(rows,) for each metric: its derivative by the weight of each row."""
        labels, predictions = self.fold["label"], self.fold["prediction"]
        influence = {name: cells[labels, predictions] for name, cells in self._cell_influence().items()}
        areas = [
            ranking.influence(labels == label, self.fold[score_column(label, self.classes)])
            for label, ranking in self.rankings.items()
        ]
        if areas:
            influence["roc_auc"], influence["pr_auc"] = np.mean(areas, axis=0)
        return influence

    def _cell_influence(self) -> dict[str, Floats]:
        """(classes, classes) for each counted metric: its derivative by each count."""
        true, flagged, hit = self.counts.sum(axis=1), self.counts.sum(axis=0), np.eye(self.classes)
        judged, values = judged_classes(self.counts), class_metrics(self.counts)
        weight = judged / max(judged.sum(), 1)
        f1_weight = _share(weight, true + flagged)
        f1_loss = values["f1"] * f1_weight
        false_alarms = np.zeros_like(hit)
        false_alarms[0] = (values["recall"][0] - hit[0]) / max(true[0], 1)
        return {
            "false_alarm_rate": false_alarms,
            "accuracy": (hit - self.values["accuracy"]) / true.sum(),
            "precision": (hit - values["precision"]) * _share(weight, flagged),
            "recall": ((hit - values["recall"]) * _share(weight, true)).T,
            "f1": 2 * hit * f1_weight - np.add.outer(f1_loss, f1_loss),
        }


def _share(part: np.ndarray, whole: np.ndarray) -> Floats:
    return part / np.where(whole > 0, whole, np.inf)
