"""Fits a model on one fold: each candidate on the training rows, then the choices on the validation rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from qexp.architectures.base import Task
from qexp.arrays import Floats
from qexp.circuits.channels import Noise
from qexp.engines import BatchedEngine
from qexp.engines.base import Engine
from qexp.errors import require
from qexp.evaluation.decisions import fault_scores
from qexp.evaluation.folds import Fold, Rows, seeded
from qexp.evaluation.metrics import confusion, counted_metrics
from qexp.evaluation.ranking import Ranking
from qexp.evaluation.seeds import derive
from qexp.evaluation.thresholds import Threshold
from qexp.learning.estimators import NetworkEstimator
from qexp.learning.scorers import Scorer, scorer_of

# A kernel machine's time grows with the square of its rows.
MOST_KERNEL_ROWS = 100_000


@dataclass(frozen=True)
class Candidate:
    """An unfitted estimator, and the settings that tell it from the model's other candidates."""

    estimator: Any
    settings: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Fitted:
    """A model that is ready for test rows.

    Attributes:
        threshold: None with over two classes, where the likeliest class is predicted.
        normal_scores: An anomaly model's scores of the normal rows that are not test rows.
    """

    scorer: Scorer
    candidate: Candidate
    losses: list[float]
    threshold: float | None = None
    normal_scores: Floats | None = None
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Model:
    """One or more candidates, of which the validation rows pick one on each fold.

    Attributes:
        engine: Fits the candidates and scores the validation rows.
    """

    candidates: Sequence[Candidate]
    engine: Engine = field(default_factory=BatchedEngine)

    def __post_init__(self) -> None:
        require(self.candidates, "A `choose` list is empty: give it at least one value.")
        require(
            is_classifier(self.first)
            or hasattr(self.first, "score_samples")
            or hasattr(self.first, "mahalanobis"),
            f"{type(self.first).__name__} is not a model: give an Architecture, a scikit-learn classifier, "
            "or an outlier detector with score_samples.",
        )

    @property
    def first(self) -> Any:
        """An estimator that stands for all the candidates."""
        return self.candidates[0].estimator

    @property
    def task(self) -> Task:
        return "classification" if is_classifier(self.first) else "anomaly"

    def with_params(self, **params: Any) -> "Model":
        """The same model with these estimator parameters."""
        changed = [replace(c, estimator=clone(c.estimator).set_params(**params)) for c in self.candidates]
        return replace(self, candidates=changed)

    def under(self, noise: Noise) -> "Model":
        """The same model, fitted and calibrated under noise."""
        return replace(self, engine=replace(self.engine, noise=noise))

    def fit(self, fold: Fold, rule: Threshold, seed: int) -> Fitted:
        """Fit on the training rows and choose on the validation rows; the test rows are never read."""
        fits = [self._fit(candidate, fold, seed) for candidate in self.candidates]
        if len(fits) > 1 and len(np.unique(fold.validation.labels)) < 2:
            note = "The validation rows lack a class, so the first of the settings to choose from was used."
            fitted = self.calibrate(fits[0], fold, rule, seed)
            return replace(fitted, notes=[*fitted.notes, note])
        if len(fits) > 1:
            engine = self._engine(seed, "choice", fold)
            fits.sort(
                key=lambda fit: _shortfall(
                    fit.scorer.scores(fold.validation.components, engine), fold.validation
                )
            )
        return self.calibrate(fits[0], fold, rule, seed)

    def calibrate(self, fitted: Fitted, fold: Fold, rule: Threshold, seed: int) -> Fitted:
        """Choose the threshold."""
        if fold.train.labels.max() > 1:
            return fitted
        engine = self._engine(seed, "threshold", fold)

        def score(rows: Rows) -> Floats:
            return (
                fault_scores(fitted.scorer.scores(rows.components, engine))
                if len(rows.labels)
                else np.empty(0)
            )

        scores, labels = score(fold.validation), fold.validation.labels
        trained_on = score(fold.train) if self.task == "anomaly" else None
        threshold, notes = rule.choose(scores, labels, trained_on)
        normal = None if trained_on is None else np.concatenate([trained_on, scores[labels == 0]])
        return replace(fitted, threshold=threshold, normal_scores=normal, notes=notes)

    def _engine(self, seed: int, purpose: str, fold: Fold) -> Engine:
        return replace(self.engine, seed=derive(seed, purpose, *fold.place))

    def _fit(self, candidate: Candidate, fold: Fold, seed: int) -> Fitted:
        estimator, (rows, labels, _) = (
            seeded(candidate.estimator, derive(seed, "weights", *fold.place)),
            fold.train,
        )
        require(
            len(rows) <= MOST_KERNEL_ROWS or not hasattr(estimator, "kernel"),
            f"A kernel machine takes up to {MOST_KERNEL_ROWS:,} training rows, and there are {len(rows):,}. "
            "Choose model=logistic or model=random_forest.",
        )
        if isinstance(estimator, NetworkEstimator):
            estimator.set_params(engine=self._engine(seed, "training shots", fold))
        estimator.fit(rows, labels if self.task == "classification" else None)
        return Fitted(scorer_of(estimator), candidate, getattr(estimator, "losses_", [[]])[0])


def _shortfall(scores: Floats, rows: Rows) -> tuple[float, float]:
    """How far a candidate is from perfect: by F1, and then by how widely it parts the classes."""
    if scores.shape[1] > 2:
        f1 = counted_metrics(confusion(rows.labels, scores.argmax(axis=1), scores.shape[1]))["f1"]
    else:
        f1 = Ranking.of(rows.labels == 1, fault_scores(scores)).f1.max()
    if scores.shape[1] == 1:
        return -f1, -Ranking.of(rows.labels == 1, scores[:, 0]).roc_auc()
    likelihoods = scores[np.arange(len(scores)), rows.labels] + 1e-12
    return -f1, -float(np.log(likelihoods) @ (1 / np.bincount(rows.labels).clip(1))[rows.labels])
