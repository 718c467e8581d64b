"""Gathers enough held-out scores to set a threshold on, fitting the model again where that takes it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qexp.arrays import Ints
from qexp.data.dataset import Dataset
from qexp.detector.decisions import Decision
from qexp.detector.persistence import past_among
from qexp.detector.thresholds import HeldOut, Threshold, periods
from qexp.errors import require
from qexp.evaluation.splitting.splits import Split
from qexp.evaluation.training.fitting import Candidate, Fit, Model
from qexp.evaluation.training.folds import Fold, Folds
from qexp.learning.base import EngineEstimator

# Past these counts, more held-out rows no longer move the best F1's threshold.
_ENOUGH_FAULTS, _ENOUGH_NORMAL = 200, 1000


def calibration_fits(fit: Fit, model: Model, folds: Folds, threshold: Threshold) -> list[Fit]:
    """The fits whose validation scores set this fit's threshold.

    That is the fit itself, unless its validation rows are too few for the false-alarm rate. The same
    candidate is then fitted on each inner split, except where circuits cost money or are noisy.
    """
    if not needs_cross_fits(fit.fold, model, folds, threshold):
        return [fit]
    return cross_fits(fit.candidate, model, folds, fit.fold.split, threshold) or [fit]


def scored_again(fit: Fit, calibration: list[Fit], calibrator: Model, seed: int) -> list[Fit]:
    """The fits that set this fit's threshold, with their validation rows scored by the calibrator."""
    fits = [fit] if _stands_alone(fit.fold, calibrator) else calibration
    return [calibrator.validated(each, seed) for each in fits]


def _stands_alone(fold: Fold, model: Model) -> bool:
    """Whether the fold's own validation rows must do, because noise shifts each fit's scores differently."""
    noisy = isinstance(model.first, EngineEstimator) and not model.engine.exact
    return noisy and len(fold.validation.labels) > 0


def needs_cross_fits(fold: Fold, model: Model, folds: Folds, threshold: Threshold) -> bool:
    """Whether the fold's validation rows are too few for the threshold, and more fits can be had."""
    validation, anomaly = fold.validation, model.task == "anomaly"
    wanting = threshold.wants_more(validation.labels, _groups(folds, validation.numbers), anomaly=anomaly)
    return wanting and not (model.metered or folds.protocol.leaking or _stands_alone(fold, model))


def cross_fits(
    candidate: Candidate, model: Model, folds: Folds, split: Split, threshold: Threshold
) -> list[Fit]:
    """The candidate fitted on each of the `cross_splits`."""
    unbounded = Candidate(candidate.estimator, candidate.preparation.unbounded, candidate.settings)
    return [model.fit(unbounded, folds, inner) for inner in cross_splits(folds, split, threshold)]


def cross_splits(folds: Folds, split: Split, threshold: Threshold) -> list[Split]:
    """The inner splits, the largest first, until enough rows are held out."""
    splits, held = [], np.empty(0, int)
    for inner in sorted(folds.inner(split), key=lambda inner: -len(inner.train)):
        splits.append(inner)
        held = np.concatenate([held, inner.validation])
        if enough(held, folds, threshold):
            break
    return splits


def enough(numbers: Ints, folds: Folds, threshold: Threshold) -> bool:
    """Whether these rows of the data set, held out, suffice to set the threshold."""
    labels, anomaly = folds.problem.labels[numbers], folds.problem.normal_only
    if threshold.rate(anomaly=anomaly) is not None:
        return not threshold.wants_more(labels, _groups(folds, numbers), anomaly=anomaly)
    faults = int(np.count_nonzero(labels))
    return faults >= _ENOUGH_FAULTS and len(labels) - faults >= _ENOUGH_NORMAL


def decide(
    parts: Sequence[HeldOut | None], folds: Folds, threshold: Threshold, *, final: bool = False
) -> tuple[Decision, list[str]]:
    """The decision that these held-out scores give, and notes for the user.

    The `final` one, which is saved, must be able to keep any promise of `threshold.false_events`.
    """
    if len(folds.problem.data.classes) > 2:
        return Decision(), []
    if folds.protocol.leaking and threshold.method == "auto" and not folds.problem.normal_only:
        threshold = replace(threshold, method="best_f1")  # the papers always tune it
    present = [part for part in parts if part is not None]
    if not present:
        require(
            not folds.problem.normal_only and threshold.rate(anomaly=False) is None,
            "The threshold needs held-out normal rows: add normal rows or groups.",
        )
        return Decision(threshold=0.5), ["No row could be held out to validate on, so the threshold is 0.5."]
    held = HeldOut.joined(present)
    data = folds.problem.data
    if data.ages is not None and threshold.rate(anomaly=folds.problem.normal_only) is not None:
        # With the faults left in, persistence would carry their scores on into the normal rows.
        clean = (held.labels == 0) & ~folds.aftermath[held.numbers]
        held = held.take(clean) if clean.any() else held
    groups = _groups(folds, held.numbers)
    past, persistence = None, 1
    if data.ages is not None and not folds.protocol.leaking:
        order = np.argsort(held.numbers, kind="stable")
        held, past = held.take(order), past_among(held.numbers[order], data.ages)
        several, persistence = groups is not None and len(np.unique(groups)) > 2, data.persistence
        groups = _groups(folds, held.numbers) if several else periods(len(order))
        threshold = threshold.for_sensors(_moving_sensors(data, held.numbers))
    decision, notes = threshold.decide(held, groups, persistence=persistence, past=past)
    if threshold.false_events is None:
        return decision, notes
    decision, doubt = threshold.for_events(decision, held, past, data.log.interval if data.log else None)
    require(not (final and doubt), str(doubt))
    return decision, []


def _moving_sensors(log: Dataset, numbers: Ints) -> int:
    """How many sensors vary in these rows. One that is constant, or fixed by conditions, adds no score."""
    assert log.plan is not None
    return int((log.X.iloc[numbers][log.plan.sensors].nunique() > 1).sum())


def _groups(folds: Folds, numbers: Ints) -> Ints | None:
    machines = None if folds.protocol.leaking else folds.problem.partition().machines
    return None if machines is None else machines[numbers]
