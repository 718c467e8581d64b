"""Metrics and curves, as pure functions of a table of per-row scores."""

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.evaluation.intervals import corrected_interval, wilson_interval
from qexp.evaluation.ranking import Ranking
from qexp.evaluation.summary import Curves, Estimate, Scorecard
from qexp.evaluation.thresholds import FEWEST_POSITIVES

FoldScores = dict[str, np.ndarray]
"""One fold's part of a scores table."""

_GRID = np.linspace(0, 1, 101)


def joined(folds: list[FoldScores]) -> FoldScores:
    """The folds' rows, one after another."""
    return {name: np.concatenate([fold[name] for fold in folds]) for name in folds[0]}


def as_table(folds: list[FoldScores]) -> pd.DataFrame:
    """The scores table."""
    return pd.DataFrame(joined(folds))


def confusion(labels: Ints, predictions: Ints, classes: int) -> Ints:
    """Counts by [true class][predicted class]."""
    return np.bincount(labels * classes + predictions, minlength=classes**2).reshape(classes, classes)


def counted_metrics(counts: Ints) -> dict[str, float]:
    """Those that the confusion matrix defines; means over the classes present if there are over two."""
    true, flagged, hits = counts.sum(axis=1), counts.sum(axis=0), np.diag(counts)
    metrics = {"false_alarm_rate": 1 - hits[0] / true[0]} if true[0] else {}
    judged = (true > 0) & (np.arange(len(counts)) >= (len(counts) == 2))
    metrics["accuracy"] = hits.sum() / true.sum()
    if judged.any():
        true, flagged, hits = true[judged], flagged[judged], hits[judged]
        metrics["precision"] = np.mean(hits / np.maximum(flagged, 1))
        metrics["recall"] = np.mean(hits / true)
        metrics["f1"] = np.mean(2 * hits / (true + flagged))
    return metrics


def lopsided(folds: list[FoldScores]) -> bool:
    """Whether some fold lacks a class that another has."""
    return len({np.unique(fold["label"]).tobytes() for fold in folds}) > 1


def scorecard(folds: list[FoldScores], classes: int, test_train_ratio: float, overlap: int = 0) -> Scorecard:
    """Each metric's mean over the folds, with its interval.

    The interval is the corrected t interval over folds, widened where needed to Wilson's on the number
    of rows: five folds that all score 1 are no proof of perfection. `lopsided` folds are scored as one,
    since F1 in only those that hold a fault would overlook the false alarms in the others.

    Args:
        overlap: How many rows share samples with each, and so add no evidence of their own.
    """
    pooled, repeats = lopsided(folds), folds[-1]["repeat"][0] + 1
    parts = [joined(folds)] if pooled else folds
    counts = [confusion(part["label"], part["prediction"], classes) for part in parts]
    values = [
        counted_metrics(count) | _areas(part, classes) for count, part in zip(counts, parts, strict=True)
    ]
    total, metrics = np.sum(counts, axis=0), {}
    for name in values[0] if total[1:].any() else ["false_alarm_rate"]:
        each = np.array([part[name] for part in values])
        mean = float(each.mean())
        bounds = [mean, *_count_interval(name, mean, total / repeats / (overlap + 1))]
        if len(each) > 1:
            bounds += corrected_interval(each, test_train_ratio)
        low, high = max(min(bounds), 0), min(max(bounds), 1)
        metrics[name] = Estimate(mean=mean, low=low, high=high, folds=[] if pooled else each.tolist())
    return Scorecard(metrics=metrics, confusion=total.tolist())


def curves(folds: list[FoldScores], classes: int) -> Curves | None:
    """The mean of the folds' curves or, if a fold has too few faults, the curves of all their rows."""
    if min(np.count_nonzero(fold["label"]) for fold in folds) < FEWEST_POSITIVES:
        folds = [joined(folds)]
    points = [ranking.on_grid(_GRID) for fold in folds for ranking in _rankings(fold, classes)]
    if not points:
        return None
    recall, precision = np.mean(points, axis=0).round(5).tolist()
    return Curves(true_positive_rate=recall, precision=precision)


def _rankings(fold: FoldScores, classes: int) -> list[Ranking]:
    """Of the fault, or of each class against the rest, wherever both sides are present."""
    columns = {1: "score"} if classes == 2 else {k: f"score_{k}" for k in range(classes)}
    sides = [(fold["label"] == label, fold[column]) for label, column in columns.items()]
    return [Ranking.of(members, scores) for members, scores in sides if members.any() and not members.all()]


def _areas(fold: FoldScores, classes: int) -> dict[str, float]:
    areas = [(ranking.roc_auc(), ranking.pr_auc()) for ranking in _rankings(fold, classes)]
    return dict(zip(("roc_auc", "pr_auc"), np.mean(areas, axis=0), strict=True)) if areas else {}


def _count_interval(name: str, value: float, counts: Floats) -> tuple[float, float]:
    """Wilson's interval, on the number of rows that the metric rests on."""
    rows, normal = counts.sum(), counts[0].sum()
    faults, flagged = (rows - normal, counts[:, 1].sum()) if len(counts) == 2 else (rows, rows)
    if name == "f1":  # F1 = 2J / (1 + J), and J is the hits' share of the rows that are faults or flagged
        low, high = wilson_interval(value / (2 - value), rows - counts[0, 0] * (len(counts) == 2))
        return 2 * low / (1 + low), 2 * high / (1 + high)
    if name == "roc_auc":  # the number of trials that has Newcombe's variance of the Mann-Whitney statistic
        pairs = normal * faults if len(counts) == 2 else rows**2 / 4
        return wilson_interval(
            value, pairs / (1 + (rows / 2 - 1) * ((1 - value) / (2 - value) + value / (1 + value)))
        )
    trials = {"accuracy": rows, "precision": flagged, "false_alarm_rate": normal}.get(name, faults)
    return wilson_interval(value, trials)
