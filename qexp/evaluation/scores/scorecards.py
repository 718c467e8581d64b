"""Each metric's mean over the folds, with an interval that respects what is independent in the data."""

import numpy as np
from scipy.special import stdtrit

from qexp.arrays import Floats
from qexp.evaluation.scores.intervals import (
    SHARED_TRAINING,
    corrected_error,
    corrected_interval,
    sampling_variance,
    wilson_bounds,
    wilson_interval,
)
from qexp.evaluation.scores.metrics import (
    FoldMetrics,
    FoldScores,
    class_metrics,
    joined,
    judged_classes,
    lopsided,
    score_column,
)
from qexp.evaluation.splitting.evidence import Units
from qexp.evaluation.summary import Curves, Estimate, Scorecard

_GRID = np.linspace(0, 1, 101)
_FEWEST_FAULTS = 3


def scorecard(
    folds: list[FoldScores],
    classes: int,
    test_train_ratio: float,
    overlap: int = 0,
    *,
    units: Units | None = None,
) -> Scorecard:
    """Each metric's mean over the folds, with its 95 % interval.

    The interval spans three, since each is blind to something. The corrected t interval over folds sees
    how fits differ, but a single split has none. The t interval over slices of the data sees how machines
    and periods differ. Wilson's, on the number of independent rows, sees that a few rows which are all
    right are no proof of perfection. `lopsided` folds are scored as one, since F1 in only those that hold a
    fault would overlook the false alarms in the others.

    Args:
        overlap: How many rows share samples with each, and so add no evidence of their own.
        units: What is independent among the rows that the `row` column numbers. By default every row is.
    """
    pooled, everything = lopsided(folds), joined(folds)
    parts = [FoldMetrics(fold, classes) for fold in ([everything] if pooled else folds)]
    total, metrics = np.sum([part.counts for part in parts], axis=0), {}
    trials = _Trials(everything, total, overlap, units)
    for name in parts[0].values if total[1:].any() else ["false_alarm_rate"]:
        each = np.array([part.values[name] for part in parts])
        mean = float(each.mean())
        below, above = trials.wilson_widths(name, mean, parts)
        bounds, influence, fewest = [mean - below, mean + above], np.empty(0), trials.fewest_units(name)
        if len(each) > 1:
            bounds += corrected_interval(each, test_train_ratio)
        if units is not None:
            influence = np.concatenate([_by_slice(name, mean, parts, way) for way in units.ways])
            variance, freedom = sampling_variance(influence, fewest)
            # Folds that are scored as one have no interval of their own to allow for shared training rows.
            half = stdtrit(freedom, 0.975) * np.sqrt(variance * (SHARED_TRAINING if pooled else 1))
            bounds += [mean - half, mean + half]
        metrics[name] = Estimate(
            mean=mean,
            low=max(min(bounds), 0),
            high=min(max(bounds), 1),
            folds=[] if pooled else each.tolist(),
            influence=influence.round(6).tolist(),
            units=fewest,
        )
    return Scorecard(metrics=metrics, confusion=total.tolist())


def curves(folds: list[FoldScores], classes: int, test_train_ratio: float, faults: int) -> Curves | None:
    """The mean of the folds' curves or, if a fold has too few faults, the curves of all their rows.

    Each point's band spans the corrected t interval over the folds, and Wilson's.

    Args:
        faults: How many independent faults were tested.
    """
    if lopsided(folds) or min(np.count_nonzero(fold["label"]) for fold in folds) < _FEWEST_FAULTS:
        folds = [joined(folds)]
    rankings = [list(FoldMetrics(fold, classes).rankings.values()) for fold in folds]
    if not rankings[0]:
        return None
    points = np.array([np.mean([ranking.on_grid(_GRID) for ranking in own], axis=0) for own in rankings])
    mean = points.mean(axis=0)
    # A precision rests on the rows that are flagged: the faults found so far, over that precision.
    flagged = np.maximum(faults * _GRID / np.maximum(mean[1], 1e-9), 1)
    low, high = wilson_bounds(mean, np.array([np.full(len(_GRID), max(faults, 1)), flagged]))
    if len(points) > 1:
        half = stdtrit(len(points) - 1, 0.975) * corrected_error(points, test_train_ratio)
        low, high = np.minimum(low, mean - half), np.maximum(high, mean + half)
    bands = np.stack([low, high], axis=1).clip(0, 1).round(3).tolist()
    recall, precision = mean.round(5).tolist()
    return Curves(
        true_positive_rate=recall, precision=precision, true_positive_band=bands[0], precision_band=bands[1]
    )


def _by_slice(name: str, mean: float, parts: list[FoldMetrics], units: Units) -> Floats:
    """How much each slice moves the mean. What sets a fold apart is shared out among its rows."""
    influence = np.zeros(units.slices.max() + 1)
    for part in parts:
        slices = units.slices[part.fold["row"]]
        own = part.influence[name] + (part.values[name] - mean) / len(slices)
        influence += np.bincount(slices, own, len(influence)) / len(parts)
    return influence


class _Trials:
    """How many independent trials stand behind each metric.

    Attributes:
        counts: The confusion matrix of one repeat.
        effective: (classes,) how many independent rows each class is worth.
        units: (classes,) how many units hold each class.
    """

    def __init__(self, scores: FoldScores, total: np.ndarray, overlap: int, units: Units | None) -> None:
        self.counts = total / (scores["repeat"][-1] + 1)
        self.effective = self.counts.sum(axis=1) / (overlap + 1)
        self.units = np.ceil(self.effective).astype(int)
        if units is None:
            return
        for label in np.flatnonzero(self.effective).tolist():
            own = scores["label"] == label
            own &= scores["repeat"] == scores["repeat"][own][0]  # a holdout may lack the class in some
            rows, values = scores["row"][own], scores[score_column(label, len(total))][own]
            effective = min(way.effective(rows, values) for way in units.ways)
            self.effective[label] = min(self.effective[label], max(effective, 1))
            self.units[label] = min(len(np.unique(way.codes[rows])) for way in units.ways)

    def fewest_units(self, name: str) -> int:
        """The units of the rarest class that this metric depends on."""
        if name == "false_alarm_rate":
            return int(self.units[0])
        return int(self.units[self.effective > 0].min())

    def wilson_widths(self, name: str, mean: float, parts: list[FoldMetrics]) -> tuple[float, float]:
        """How far Wilson's interval reaches below and above the mean.

        A mean over classes combines the widths of the classes' own intervals, as Zou and Donner's MOVER
        method does, so the rarest class sets most of it.
        """
        rows = self.counts.sum(axis=1)
        if name in ("accuracy", "false_alarm_rate"):
            trials = self._trials(rows) if name == "accuracy" else self.effective[0]
            low, high = wilson_interval(mean, trials)
            return mean - low, high - mean
        labels = np.flatnonzero(judged_classes(self.counts)).tolist()
        if len(labels) == 1:
            values = np.array([mean])
        elif name in parts[0].areas:
            values = np.mean([part.areas[name] for part in parts], axis=0)
        else:
            values = class_metrics(self.counts)[name][labels]
        ends = np.array([self._interval(name, *pair) for pair in zip(labels, values, strict=True)])
        below, above = np.sqrt(((ends - values[:, None]) ** 2).sum(axis=0)) / len(labels)
        return below, above

    def _interval(self, name: str, label: int, value: float) -> tuple[float, float]:
        """Of one class against the rest."""
        rows, flagged = self.counts.sum(axis=1), self.counts[:, label]
        own = np.arange(len(rows)) == label
        if name == "f1":  # F1 = 2J / (1 + J), and J is the hits' share of the rows that are faults or flagged
            low, high = wilson_interval(value / (2 - value), self._trials(np.where(own, rows, flagged)))
            return 2 * low / (1 + low), 2 * high / (1 + high)
        if name == "roc_auc":  # as many trials as have Newcombe's variance of the Mann-Whitney statistic
            faults, others = self.effective[label], self._trials(np.where(own, 0, rows))
            overlap = (1 - value) / (2 - value) + value / (1 + value)
            return wilson_interval(value, faults * others / (1 + max((faults + others) / 2 - 1, 0) * overlap))
        return wilson_interval(value, self._trials(flagged) if name == "precision" else self.effective[label])

    def _trials(self, rows: Floats) -> float:
        """How many independent rows a set with this many rows of each class is worth."""
        present = rows > 0
        if not present.any():
            return 0.0
        repetition = self.counts.sum(axis=1)[present] / self.effective[present]
        return float(rows.sum() ** 2 / (rows[present] @ np.minimum(repetition, np.maximum(rows[present], 1))))
