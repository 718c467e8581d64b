"""Each metric's mean over the folds, with an interval that respects what is independent in the data."""

import numpy as np
from scipy.special import stdtrit

from qexp.arrays import Floats, Ints
from qexp.evaluation.scores.intervals import (
    SHARED_TRAINING,
    corrected_error,
    corrected_interval,
    sampling_variance,
    wilson_bounds,
)
from qexp.evaluation.scores.metrics import (
    METRICS,
    FoldMetrics,
    FoldScores,
    Trials,
    joined,
    lopsided,
    score_column,
)
from qexp.evaluation.splitting.units import Units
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
    trials, held = _independent(everything, total, overlap, units)
    for name in [name for name in parts[0].values if all(name in part.values for part in parts)]:
        each = np.array([part.values[name] for part in parts])
        mean = float(each.mean())
        below, above = METRICS[name].widths(parts, trials)
        bounds, influence = [mean - below, mean + above], np.empty(0)
        fewest = int(held[0] if name == "false_alarm_rate" else held[held > 0].min())
        if len(each) > 1:
            bounds += corrected_interval(each, test_train_ratio)
        if units is not None and name in parts[0].influence:
            influence = np.concatenate([_by_slice(name, mean, parts, way) for way in units.ways])
            variance, freedom = sampling_variance(influence, fewest)
            # Folds that are scored as one have no interval of their own to allow for shared training rows.
            half = stdtrit(freedom, 0.975) * np.sqrt(variance * (SHARED_TRAINING if pooled else 1))
            bounds += [mean - half, mean + half]
        metrics[name] = Estimate(
            mean=mean,
            low=max(min(bounds), METRICS[name].least),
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


def _independent(
    scores: FoldScores, total: np.ndarray, overlap: int, units: Units | None
) -> tuple[Trials, Ints]:
    """How many independent trials the rows are worth, and (classes,) how many units hold each class."""
    counts = total / (scores["repeat"][-1] + 1)
    effective = counts.sum(axis=1) / (overlap + 1)
    held = np.ceil(effective).astype(int)
    if units is not None:
        for label in np.flatnonzero(effective).tolist():
            own = scores["label"] == label
            own &= scores["repeat"] == scores["repeat"][own][0]  # a holdout may lack the class in some
            rows, values = scores["row"][own], scores[score_column(label, len(total))][own]
            worth = min(way.effective(rows, values) for way in units.ways)
            effective[label] = min(effective[label], max(worth, 1))
            held[label] = min(len(np.unique(way.codes[rows])) for way in units.ways)
    return Trials(counts, effective), held
