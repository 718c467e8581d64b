"""The plain scorers that stand beside every result, on the same folds and components."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.covariance import EmpiricalCovariance
from sklearn.linear_model import LogisticRegression

from qexp.arrays import Floats
from qexp.evaluation.fitting import Candidate, Model
from qexp.learning.estimators import NetworkEstimator
from qexp.learning.optimizers import Untrained


@dataclass
class MeanSquare(BaseEstimator):
    """Scores a row by mean(x^2), which needs no training."""

    def fit(self, X: Floats, y: None = None) -> "MeanSquare":
        return self

    def score_samples(self, X: Floats) -> Floats:
        return -np.mean(X**2, axis=1)


def references(model: Model) -> dict[str, Model]:
    """What this model should beat, beside always answering "fault"."""
    if model.task == "classification":
        settings = [{"C": strength} for strength in (0.1, 1.0, 10.0, 100.0)]
        fixed = {"class_weight": "balanced", "solver": "newton-cholesky"}
        return {
            "logistic": Model([Candidate(LogisticRegression(**each, **fixed), each) for each in settings])
        }
    plain = {"mahalanobis": EmpiricalCovariance(), "mean_square": MeanSquare()}
    found = {name: Model([Candidate(estimator, {})]) for name, estimator in plain.items()}
    if isinstance(model.first, NetworkEstimator):
        found["untrained"] = Model(model.with_params(optimizer=Untrained()).candidates)
    return found
