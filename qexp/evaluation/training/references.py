"""The classical models that stand beside every result, on the same splits."""

from collections.abc import Mapping
from dataclasses import replace

import joblib
import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import RidgeClassifierCV

from qexp.arrays import Floats
from qexp.detector.decisions import Decision
from qexp.detector.thresholds import Threshold
from qexp.engines import BatchedEngine
from qexp.evaluation.result import fold_scores
from qexp.evaluation.scores.metrics import FoldScores
from qexp.evaluation.training.calibration import calibration_fits, decide
from qexp.evaluation.training.fitting import Candidate, Fit, Model
from qexp.evaluation.training.folds import Folds, Preparation
from qexp.evaluation.training.views import in_time_order
from qexp.learning.baselines import Forecast
from qexp.learning.estimators import NetworkEstimator
from qexp.preprocessing.features import Rocket
from qexp.preprocessing.pipeline import Preprocessing
from qexp.preprocessing.preprocessor import Processed

# The baseline that is also run on the model's own components, to show what the reduction costs.
_LINEAR = {"classification": "logistic", "anomaly": "mahalanobis"}


class MeanSquare(BaseEstimator):
    """Scores a row by mean(x^2), which needs no training."""

    def fit(self, X: Floats, y: None = None) -> "MeanSquare":
        """Learn nothing."""
        return self

    def score_samples(self, X: Floats) -> Floats:
        """Minus the score, since scikit-learn takes lower for odder."""
        return -np.mean(X**2, axis=1)


def reference_scores(
    fit: Fit, model: Model, baselines: Mapping[str, Model], folds: Folds, threshold: Threshold
) -> dict[str, FoldScores]:
    """The test scores of what this fit should beat.

    Args:
        fit: The model on one fold.
        model: Its candidates.
        baselines: The classical models for its task, by name. Their own preparation is not used.
        folds: Where the fold comes from.
        threshold: The same rule sets the references' thresholds.
    """
    own, split, test = fit.candidate.preparation, fit.fold.split, fit.fold.test
    # Resampling before the split, as the papers do, changes which rows are tested.
    resampler = own.resampler if folds.protocol.leaking else None
    everything = Preparation(own.preprocessing.on_all_inputs(), resampler, own.bounded)
    components_alone = Preparation(replace(own.preprocessing, residual=False), resampler, bounded=False)

    def tested(reference: Model, preparation: Preparation) -> FoldScores:
        def compute() -> FoldScores:
            prepared = reference.with_each(lambda candidate: replace(candidate, preparation=preparation))
            chosen = prepared.choose(folds, split)[0]
            parts = [each.held_out for each in calibration_fits(chosen, prepared, folds, threshold)]
            rows = chosen.fold.test
            scores = chosen.scorer.scores(rows.view.components, BatchedEngine())
            return fold_scores(split, rows, scores, decide(parts, folds, threshold)[0])

        estimators = joblib.hash([candidate.estimator for candidate in reference.candidates])
        return folds.remember((estimators, split, preparation.key, threshold), compute)

    always_fault = np.eye(len(folds.problem.data.classes))[np.ones(len(test.labels), int)]
    scores = {
        "constant": fold_scores(
            split, test._replace(view=Processed.of(always_fault)), always_fault, Decision()
        )
    }
    scores |= {name: tested(baseline, everything) for name, baseline in baselines.items()}
    data = folds.problem.data
    if model.task == "classification" and data.signals is not None and data.recording is None:
        series = Preparation(Preprocessing(features=Rocket(reduced=False), components=None), resampler, False)
        ridge = RidgeClassifierCV(alphas=np.logspace(-3, 3, 10))
        scores["minirocket"] = tested(Model([Candidate(ridge, series)]), series)
    estimator = fit.candidate.estimator
    if isinstance(estimator, NetworkEstimator) and (twin := estimator.part("architecture").twin()):
        classical = clone(estimator).set_params(architecture=twin, entangle=True)  # It has no gates to lose.
        scores["twin"] = tested(Model([Candidate(classical, own)]), own)
    if model.task == "anomaly" and in_time_order(folds):
        scores["forecast"] = tested(Model([Candidate(Forecast(), everything)]), everything)
    if (linear := _LINEAR[model.task]) in baselines and own.preprocessing.reduces():
        scores[f"{linear}_reduced"] = tested(baselines[linear], components_alone)
    if model.task == "anomaly" and isinstance(model.first, NetworkEstimator):
        scores["mean_square"] = tested(Model([Candidate(MeanSquare(), own)]), own)
        untrained = fit.candidate.estimator.under_control("untrained")
        scores["untrained"] = tested(Model([Candidate(untrained, own)]), own)
    return scores
