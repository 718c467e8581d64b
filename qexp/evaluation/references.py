"""The plain scorers that stand beside every result, on the same folds and components."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.covariance import EmpiricalCovariance
from sklearn.linear_model import LogisticRegression

from qexp.arrays import Floats
from qexp.evaluation.fitting import Candidate, Model
from qexp.evaluation.folds import Fold, scored
from qexp.evaluation.metrics import FoldScores
from qexp.evaluation.thresholds import Threshold
from qexp.learning.estimators import NetworkEstimator
from qexp.learning.optimizers import Untrained


@dataclass
class MeanSquare(BaseEstimator):
    """Scores a row by mean(x^2), which needs no training."""

    def fit(self, X: Floats, y: None = None) -> "MeanSquare":
        return self

    def score_samples(self, X: Floats) -> Floats:
        return -np.mean(X**2, axis=1)


def reference_scores(
    model: Model, fold: Fold, classes: int, rule: Threshold, seed: int
) -> dict[str, FoldScores]:
    """The test scores of what this model should beat."""

    def test(reference: Model) -> FoldScores:
        fitted = reference.fit(fold, rule, seed)
        return scored(fold, fitted.scorer.scores(fold.test.components, reference.engine), fitted.threshold)

    known = _known.setdefault(fold, {})
    if (model.task, rule) not in known:
        constant = scored(fold, np.eye(classes)[[1] * len(fold.test.labels)], None)
        known[model.task, rule] = {"constant": constant} | {
            name: test(each) for name, each in _PLAIN[model.task].items()
        }
    if model.task == "classification" or not isinstance(model.first, NetworkEstimator):
        return known[model.task, rule]
    return known[model.task, rule] | {
        "untrained": test(Model(model.with_params(optimizer=Untrained()).candidates))
    }


_LOGISTIC = [
    Candidate(LogisticRegression(C=strength, class_weight="balanced", solver="newton-cholesky"), {})
    for strength in (0.1, 1.0, 10.0, 100.0)
]
_PLAIN = {
    "classification": {"logistic": Model(_LOGISTIC)},
    "anomaly": {
        "mahalanobis": Model([Candidate(EmpiricalCovariance(), {})]),
        "mean_square": Model([Candidate(MeanSquare(), {})]),
    },
}
# Jobs that share a fold share its references, which take as long to fit as a quantum model.
_known: WeakKeyDictionary[Fold, dict[tuple[str, Threshold], dict[str, FoldScores]]] = WeakKeyDictionary()
