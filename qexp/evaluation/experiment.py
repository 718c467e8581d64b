"""One experiment: a model, fitted and scored on each fold of a data set."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any, Literal

import numpy as np
from threadpoolctl import ThreadpoolController

from qexp.architectures import Blueprint
from qexp.arrays import Floats
from qexp.data.dataset import Dataset
from qexp.engines import AerEngine, BatchedEngine
from qexp.engines.base import Engine
from qexp.errors import require
from qexp.evaluation.cost import announce
from qexp.evaluation.detector import Detector
from qexp.evaluation.fitting import Fitted, Model
from qexp.evaluation.folds import Fold, Preparation, scored
from qexp.evaluation.noise import NoiseSweep
from qexp.evaluation.protocols import CrossValidation, Protocol
from qexp.evaluation.references import reference_scores
from qexp.evaluation.result import PERCENTILES, Result
from qexp.evaluation.reuse import folds_of
from qexp.evaluation.seeds import derive
from qexp.evaluation.thresholds import Threshold
from qexp.learning.estimators import NetworkEstimator
from qexp.learning.optimizers import Untrained
from qexp.preprocessing.features import resolve, row_features
from qexp.preprocessing.reduction import Reduction
from qexp.progress import bar

# The rows of each fold that are compared on both engines when Aer is not scoring them anyway.
CHECKED_ROWS = 8

_POOLS = ThreadpoolController()


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """Everything about a job but its data.

    Attributes:
        engine: Scores the test rows.
        training_noise: What is done again under each noise setting: nothing, choosing the `threshold`,
            or fitting the `weights` as well.
        control: Takes one thing away from the model, to show what that thing contributes.
    """

    model: Model
    preprocessing: Reduction = field(default_factory=Reduction)
    resampling: Any = None
    protocol: Protocol = field(default_factory=CrossValidation)
    threshold: Threshold = field(default_factory=Threshold)
    engine: Engine = field(default_factory=AerEngine)
    noise: NoiseSweep = field(default_factory=NoiseSweep)
    training_noise: Literal["none", "threshold", "weights"] = "none"
    control: Literal["none", "no_entanglement", "untrained", "shuffled_labels"] = "none"
    seed: int = 0

    def __post_init__(self) -> None:
        require(self.seed >= 0, f"seed={self.seed}: give 0 or more.")
        require(
            self.training_noise == "none" or self.noise.points(),
            f"training.noise={self.training_noise} needs noise to train under: add noise=depolarizing, say.",
        )
        if all(isinstance(candidate.estimator, NetworkEstimator) for candidate in self.model.candidates):
            for noise in list(self.noise.points().values())[:1]:  # refused now, not after shots are spent
                replace(self.engine, noise=noise)
            for candidate in self._controlled().candidates:
                candidate.estimator.network(self.preprocessing.components, 2)
        else:
            require(
                self.control in ("none", "shuffled_labels"),
                f"control={self.control} needs a model with a circuit or a network, not a baseline.",
            )

    def run(self, data: Dataset, say: Callable[[str], None] = lambda line: None) -> Result:
        """Fit and score every fold, then fit the detector. `say` is told of any cost before it is paid."""
        data_hash, data = data.digest, self._labelled(data)
        assert data.y is not None
        model, table = self._controlled(), row_features(data, self.preprocessing.features)
        preparation = Preparation(
            table=table,
            labels=data.y,
            reduction=self.preprocessing,
            resampler=self.resampling,
            normal_only=model.task == "anomaly",
            seed=self.seed,
        )
        result = Result(data, data_hash=data_hash, task=model.task, leaking=self.protocol.leaking)
        # One BLAS thread: the matrices are small, and the last digits must not depend on the core count.
        with _POOLS.limit(limits=1), bar("Fits", self.protocol.count()) as advance:
            folds, points = folds_of(data, self.protocol, preparation), len(self.noise.points())
            for fold in announce(folds, model, self.engine, points, self.training_noise, say):
                start = perf_counter()
                fitted = model.fit(fold, self.threshold, self.seed)
                result.note(*fold.notes, *fitted.notes)
                if len(fold.test.labels):
                    result.add_fit(fold, fitted, perf_counter() - start, self._resources(fitted))
                    self._test(fold, model, fitted, result)
                elif self.control != "shuffled_labels":
                    features = resolve(data, self.preprocessing.features)
                    result.detector = Detector.of(data, features, table, fold, fitted)
                advance(1)
        return result

    def _labelled(self, data: Dataset) -> Dataset:
        """The data with the labels that this job trains and tests on."""
        anomaly = self.model.task == "anomaly"
        require(
            anomaly or (data.y is not None and data.y.any()),
            "A classifier needs labelled faults. Name the label column with dataset.label=COLUMN or, for "
            "healthy data alone, use an anomaly model: model=qae_fidelity, mahalanobis or isolation_forest.",
        )
        labels, classes = np.zeros(len(data), dtype=int) if data.y is None else data.y, data.classes
        if anomaly and len(classes) != 2:
            labels, classes = labels.clip(0, 1), (classes[0], "any fault")
        require(
            len(classes) == 2 or self.threshold == Threshold(),
            f"With {len(classes)} classes the likeliest is predicted, and no threshold applies. To tell "
            "normal rows from all faults, name the normal class with dataset.negative.",
        )
        if self.control == "shuffled_labels":
            labels = np.random.default_rng(derive(self.seed, "shuffled labels")).permutation(labels)
        return replace(data, y=labels, classes=classes)

    def _controlled(self) -> Model:
        changes: dict[str, dict] = {
            "no_entanglement": {"entangle": False},
            "untrained": {"optimizer": Untrained()},
        }
        return self.model.with_params(**changes[self.control]) if self.control in changes else self.model

    def _test(self, fold: Fold, model: Model, fitted: Fitted, result: Result) -> None:
        rows, classes = fold.test.components, len(result.data.classes)
        scores = fitted.scorer.scores(
            rows, replace(self.engine, seed=derive(self.seed, "shots", *fold.place))
        )
        result.scores.append(scored(fold, scores, fitted.threshold))
        if fitted.normal_scores is not None:
            for percentile in PERCENTILES:
                threshold = float(np.percentile(fitted.normal_scores, percentile))
                result.percentiles[percentile].append(scored(fold, scores, threshold))

        for name, columns in reference_scores(model, fold, classes, self.threshold, self.seed).items():
            result.references[name].append(columns)

        if quantum := "qubits" in result.resources:
            result.disagreements.append(self._disagreement(fitted, rows, scores))
        points = self.noise.points()
        if not quantum and (points or self.engine not in (AerEngine(), BatchedEngine())):
            result.note(
                "This model runs no circuit on an engine, so noise, shots and devices do not touch it."
            )
        if not points and self.noise != NoiseSweep():
            result.note("No noise was applied: its settings need a channel, such as noise=all.")
        with bar("Noise", len(points)) as advance:
            for number, (point, noise) in enumerate(points.items()):
                adapted, noisy = fitted, scores
                if quantum:
                    if self.training_noise == "weights":
                        adapted = model.under(noise).fit(fold, self.threshold, self.seed)
                    elif self.training_noise == "threshold":
                        adapted = model.under(noise).calibrate(fitted, fold, self.threshold, self.seed)
                    seed = derive(self.seed, "noisy shots", *fold.place, number)
                    noisy = adapted.scorer.scores(rows, replace(self.engine, noise=noise, seed=seed))
                result.noisy[point].append(scored(fold, noisy, adapted.threshold))
                advance(1)

    def _disagreement(self, fitted: Fitted, rows: Floats, scores: Floats) -> float:
        """The largest gap between the batched engine and Aer on a noiseless test score."""
        if self.engine != AerEngine():
            rows = rows[:CHECKED_ROWS]
            scores = fitted.scorer.scores(rows, AerEngine())
        return float(np.abs(fitted.scorer.scores(rows, BatchedEngine()) - scores).max())

    def _resources(self, fitted: Fitted) -> dict[str, int]:
        """What one network is made of; weights are counted over all of a one-against-rest model's."""
        members = fitted.scorer.networks()
        if not members:
            return {}
        network = members[0].network
        counts = network.resources() | (
            self.engine.footprint(network.circuit) if isinstance(network, Blueprint) else {}
        )
        summed = {"weights", "classical_parameters"}
        return {name: count * (len(members) if name in summed else 1) for name, count in counts.items()}
