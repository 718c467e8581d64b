"""Fits a model on one split: each candidate on the training rows, then the choice on the validation rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from qexp.architectures.base import Task
from qexp.arrays import Floats, Ints
from qexp.circuits.channels import Noise
from qexp.detector.decisions import fault_scores
from qexp.detector.over_time import OverTime
from qexp.detector.ranking import Ranking
from qexp.detector.thresholds import HeldOut
from qexp.engines import BatchedEngine
from qexp.engines.base import Engine
from qexp.errors import require
from qexp.evaluation.scores.metrics import confusion, f1
from qexp.evaluation.seeds import derive
from qexp.evaluation.splitting.splits import Split
from qexp.evaluation.training.folds import Fold, Folds, Preparation, Rows
from qexp.evaluation.training.views import scored_over_time
from qexp.learning.base import EngineEstimator
from qexp.learning.classical_scorers import Constant
from qexp.learning.scorers import Scorer, scorer_of
from qexp.preprocessing.seeding import seeded

# The time of a support vector machine grows with the square of its rows.
MOST_SVM_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class Candidate:
    """An unfitted estimator, how its rows are prepared, and the settings that tell it from the others."""

    estimator: Any
    preparation: Preparation
    settings: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Fit:
    """A candidate that was fitted on a fold's training rows.

    Attributes:
        held_out: Its scores of the fold's validation rows; None if there are none.
        over_time: For a log, what scored the fold's rows in the views over time.
    """

    candidate: Candidate
    fold: Fold
    scorer: Scorer
    losses: list[float]
    held_out: HeldOut | None
    over_time: OverTime | None

    def scored(self, rows: Rows, engine: Engine) -> HeldOut:
        """Its scores of one row or more."""
        scores = self.scorer.scores(rows.view.components, engine)
        return HeldOut(scores, rows.view.residual, rows.labels, rows.numbers, rows.view.over_time)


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
        ways = "score_samples", "mahalanobis", "decision_function"
        require(
            hasattr(self.first, "get_params")
            and (is_classifier(self.first) or any(hasattr(self.first, way) for way in ways)),
            f"{type(self.first).__name__} is not a model: give an Architecture, a scikit-learn classifier, "
            "or an outlier detector of scikit-learn or PyOD.",
        )

    @property
    def first(self) -> Any:
        """An estimator that stands for all the candidates."""
        return self.candidates[0].estimator

    @property
    def task(self) -> Task:
        """Whether it learns from labelled faults or from normal rows alone."""
        return "classification" if is_classifier(self.first) else "anomaly"

    @property
    def metered(self) -> bool:
        """Whether its fits run circuits that cost money."""
        return isinstance(self.first, EngineEstimator) and self.engine.announce(0) is not None

    def with_each(self, change: Callable[[Candidate], Candidate]) -> "Model":
        """The same model with each candidate changed."""
        return replace(self, candidates=[change(candidate) for candidate in self.candidates])

    def under(self, noise: Noise) -> "Model":
        """The same model, fitted and calibrated under noise."""
        return replace(self, engine=replace(self.engine, noise=noise))

    def choose(self, folds: Folds, split: Split) -> tuple[Fit, list[str]]:
        """The candidate that does best on the validation rows, and notes. The test rows play no part."""
        best = self.fit(self.candidates[0], folds, split)
        if len(self.candidates) == 1:
            return best, []
        if best.held_out is None or len(np.unique(best.held_out.labels)) < 2:
            note = "The validation rows lack a class, so the first of the settings to choose from was used."
            return best, [note]
        for candidate in self.candidates[1:]:
            best = max(best, self.fit(candidate, folds, split), key=_validation_merit)
        return best, []

    def fit(self, candidate: Candidate, folds: Folds, split: Split) -> Fit:
        """Fit one candidate on the split's training rows, and score its validation rows."""
        fold, seed = folds.fold(split, candidate.preparation), folds.problem.seed
        rows, estimator = fold.train, seeded(candidate.estimator, derive(seed, "weights", *split.place))
        require(
            len(rows.labels) <= MOST_SVM_ROWS or not type(estimator).__name__.endswith(("SVC", "SVM")),
            f"A support vector machine takes up to {MOST_SVM_ROWS:,} training rows, and there are "
            f"{len(rows.labels):,}. Choose model=logistic or model=boosting.",
        )
        fold, over_time = scored_over_time(
            fold, candidate.estimator, folds, candidate.preparation.preprocessing
        )
        if self.task == "anomaly" and not rows.view.components.any():  # a log that has stood still
            return self.validated(Fit(candidate, fold, Constant(np.zeros(1)), [], None, over_time), seed)
        if isinstance(estimator, EngineEstimator):
            estimator.set_params(
                engine=replace(self.engine, seed=derive(seed, "training shots", *split.place))
            )
        estimator.fit(rows.view.components, rows.labels if self.task == "classification" else None)
        scorer = scorer_of(estimator, rows.view.components)
        fit = Fit(candidate, fold, scorer, getattr(estimator, "losses_", [[]])[0], None, over_time)
        return self.validated(fit, seed)

    def validated(self, fit: Fit, seed: int) -> Fit:
        """The fit, with its validation rows scored on this model's engine."""
        if not len(fit.fold.validation.labels):
            return fit
        engine = replace(self.engine, seed=derive(seed, "threshold", *fit.fold.split.place))
        return replace(fit, held_out=fit.scored(fit.fold.validation, engine))


def merit(scores: Floats, labels: Ints) -> tuple[float, float]:
    """What candidates are chosen by: the best F1, and then how widely the classes are parted.

    Args:
        scores: (rows, columns) a model's output.
        labels: (rows,) of at least two classes.
    """
    if scores.shape[1] > 2:
        best = f1(confusion(labels, scores.argmax(axis=1), scores.shape[1]).astype(float))
    else:
        best = Ranking.of(labels == 1, fault_scores(scores)).f1.max()
    if scores.shape[1] == 1:
        return float(best), Ranking.of(labels == 1, scores[:, 0]).roc_auc()
    likelihoods = scores[np.arange(len(scores)), labels] + 1e-12
    return float(best), float(np.log(likelihoods) @ (1 / np.bincount(labels).clip(1))[labels])


def _validation_merit(fit: Fit) -> tuple[float, float]:
    assert fit.held_out is not None
    return merit(fit.held_out.scores, fit.held_out.labels)
