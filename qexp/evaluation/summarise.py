"""From an experiment's per-row scores to its summary."""

import hashlib

import numpy as np

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.detector.events import Hysteresis
from qexp.detector.persistence import past_among
from qexp.evaluation.result import Result
from qexp.evaluation.scores.events import alarm_scores, lead_times
from qexp.evaluation.scores.metrics import FoldScores, joined, lopsided
from qexp.evaluation.scores.scorecards import curves, scorecard
from qexp.evaluation.splitting.splits import Split
from qexp.evaluation.summary import AlarmScores, Evidence, LeadTime, NoisePoint, Scorecard, Summary
from qexp.evaluation.verdict import verdict
from qexp.evaluation.verdict.contenders import Contender


def summarise(result: Result) -> Summary:
    """Every metric with its interval, and the verdict."""
    data, everything = result.data, joined(result.scores)
    assert data.y is not None
    classes, ratio = len(data.classes), result.test_train_ratio
    split = np.array([everything[name] for name in ("repeat", "fold", "row", "label")])
    if lopsided(result.scores):
        result.note("Some folds test no row of a class, so all folds were scored as one.")

    def card(folds: list[FoldScores]) -> Scorecard:
        if data.near_miss is not None and not result.leaking:
            folds = [fold | {"near_miss": np.full(len(fold["row"]), data.near_miss)} for fold in folds]
        return scorecard(folds, classes, ratio, data.overlap, units=result.split.units)

    summary = Summary(
        task=result.task,
        quantum=result.quantum,
        leaking=result.leaking,
        classes=list(data.classes),
        rows=len(data),
        positives=int(np.count_nonzero(data.y)),
        data_hash=result.data_hash,
        split_hash=hashlib.sha256(split.astype("<i8").data).hexdigest(),
        test_train_ratio=ratio,
        protocol=result.protocol,
        evidence=evidence_of(data, result.split, np.unique(everything["row"]), result.shuffling),
        model=card(result.scores),
        references={name: card(folds) for name, folds in result.references.items()},
        percentiles={percentile: card(folds) for percentile, folds in result.percentiles.items()},
        noise=[
            NoisePoint(channel=c, strength=s, **vars(card(folds))) for (c, s), folds in result.noisy.items()
        ],
        losses=result.losses,
        choices=result.choices,
        resources=result.resources,
        fit_seconds=float(np.mean(result.seconds)),
        engine_disagreement=max(result.disagreements, default=None),
        inputs=result.inputs,
        directions=result.directions,
        kept_variance=result.kept_variance,
        training_score=result.training_score,
        validation_score=result.validation_score,
        requested_false_alarm_rate=result.requested_false_alarm_rate,
        uncalibrated=result.uncalibrated,
        alarms=_alarms(result),
        lead_times=_lead_times(result, everything),
        notes=result.notes,
    )
    if "roc_auc" in summary.model.metrics:
        faults = summary.model.metrics["roc_auc"].units
        summary.curves = curves(result.scores, classes, ratio, faults)
        best = Contender.of(summary).baseline("roc_auc")
        if best and (own := curves(result.references[best.model], classes, ratio, faults)):
            summary.reference_curves = {best.model: own}
    summary.verdict = verdict(summary)
    return summary


def evidence_of(data: Dataset, split: Split, tested: Ints, shuffling: str = "") -> Evidence | None:
    """What the rows that were tested under splits like this one amount to; None if some are synthetic."""
    if split.units is None:
        return None
    assert data.y is not None
    by_class = [tested[data.y[tested] == label] for label in range(len(data.classes))]
    unit, counts = split.units.counted(by_class)
    return Evidence(
        split=split.description,
        unit=unit,
        units=counts,
        rows=[len(rows) for rows in by_class],
        confined=split.units.in_one_period(data.y, tested),
        order_unknown=data.order_unknown,
        shuffling=shuffling,
    )


def _alarms(result: Result) -> dict[str, AlarmScores]:
    """For a log: the events of the first repeat, in which each row is tested at most once."""
    data, scores = result.data, {}
    if data.ages is None or data.log is None or result.leaking:
        return {}
    for name, folds in {"model": result.scores, **result.references}.items():
        tested = joined(folds)
        order = np.flatnonzero(tested["repeat"] == 0)
        order = order[np.argsort(tested["row"][order])]
        faults, alarms = tested["label"][order] > 0, tested["prediction"][order] > 0
        begins = past_among(tested["row"][order], data.ages) == 0
        rule = Hysteresis.of(data.persistence, typical=0, threshold=1)
        events = rule.spans(alarms, begins, np.concatenate([_heights(fold) for fold in folds])[order])
        echo = result.detector.past_rows if result.detector else rule.lull
        scores[name] = alarm_scores(
            faults, alarms, begins, events, lull=rule.lull, echo=echo, interval=data.log.interval
        )
    return scores


def _lead_times(result: Result, tested: FoldScores) -> list[LeadTime]:
    """For the failures whose rows were tested in the first repeat."""
    data, first = result.data, np.flatnonzero(tested["repeat"] == 0)
    if not len(data.failures) or data.log is None or result.leaking:
        return []
    first = first[np.argsort(tested["row"][first])]
    alarms = tested["prediction"][first] > 0
    return lead_times(data.failures.iloc[tested["row"][first]], alarms, in_seconds=bool(data.log.interval))


def _heights(fold: FoldScores) -> Floats:
    """(rows,) the scores, on a scale from 0 for the fold's typical quiet row to 1 for its threshold."""
    scores = fold.get("score", np.zeros(len(fold["row"])))
    quiet = scores[fold["prediction"] == 0]
    typical, highest = np.percentile(quiet, [50, 100]) if len(quiet) else (0, 0)
    return (scores - typical) / (highest - typical or 1)
