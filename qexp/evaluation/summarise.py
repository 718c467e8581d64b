"""From an experiment's per-row scores to its summary."""

import hashlib

import numpy as np

from qexp.evaluation.metrics import FoldScores, curves, joined, lopsided, scorecard
from qexp.evaluation.result import Result
from qexp.evaluation.summary import NoisePoint, Scorecard, Summary


def summarise(result: Result) -> Summary:
    """Every metric, with its interval."""
    classes, ratio, everything = (
        len(result.data.classes),
        float(np.mean(result.tested)),
        joined(result.scores),
    )
    split = np.array([everything[name] for name in ("repeat", "fold", "row", "label")])

    if lopsided(result.scores):
        result.note(
            "Some folds test no row of a class, so all folds were scored as one. The intervals count "
            "rows as independent, and are too narrow if the faults come from a few machines or episodes."
        )

    def card(folds: list[FoldScores]) -> Scorecard:
        return scorecard(folds, classes, ratio, result.data.overlap)

    return Summary(
        task=result.task,
        quantum=result.quantum,
        leaking=result.leaking,
        classes=list(result.data.classes),
        rows=len(result.data),
        positives=0 if result.data.y is None else int(np.count_nonzero(result.data.y)),
        data_hash=result.data_hash,
        split_hash=hashlib.sha256(split.astype("<i8").data).hexdigest(),
        test_train_ratio=ratio,
        model=card(result.scores),
        references={name: card(folds) for name, folds in result.references.items()},
        percentiles={percentile: card(folds) for percentile, folds in result.percentiles.items()},
        noise=[
            NoisePoint(channel=c, strength=s, **vars(card(folds))) for (c, s), folds in result.noisy.items()
        ],
        curves=curves(result.scores, classes),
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
        notes=result.notes,
    )
