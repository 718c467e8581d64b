"""One experiment: a model, fitted and scored on each fold of a data set."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from time import perf_counter

import numpy as np
from threadpoolctl import ThreadpoolController

from qexp.arrays import Floats
from qexp.data.dataset import Dataset
from qexp.detector.decisions import Decision
from qexp.detector.thresholds import HeldOut, Threshold
from qexp.engines import AerEngine, BatchedEngine
from qexp.engines.base import Engine
from qexp.errors import require
from qexp.evaluation.audit.probe import what_shuffling_gives
from qexp.evaluation.noise import NoiseSweep
from qexp.evaluation.result import PERCENTILES, Result, fold_scores
from qexp.evaluation.seeds import derive
from qexp.evaluation.splitting.likeness import labels_of
from qexp.evaluation.splitting.protocols import Auto, Protocol
from qexp.evaluation.splitting.splits import Split
from qexp.evaluation.training.calibration import calibration_fits, decide, scored_again
from qexp.evaluation.training.cost import Bill, Costs
from qexp.evaluation.training.final import Calibrated, fit_detector, tested_split
from qexp.evaluation.training.fitting import Fit, Model, merit
from qexp.evaluation.training.folds import SYNTHETIC, Folds
from qexp.evaluation.training.log_training import refuse_fleeting_faults
from qexp.evaluation.training.references import reference_scores
from qexp.evaluation.training.reuse import Reuse
from qexp.job import Control, TrainingNoise
from qexp.learning.base import EngineEstimator
from qexp.learning.estimators import NetworkEstimator
from qexp.progress import bar

# The rows of each fold that are compared on both engines when Aer is not scoring them anyway.
CHECKED_ROWS = 8
# The training score is taken on at most this many of the training rows.
SCORED_TRAINING_ROWS = 5000

_POOLS = ThreadpoolController()


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """Everything about a job but its data.

    Attributes:
        baselines: The classical models that stand beside it, by name.
        engine: Scores the test rows.
        training_noise: What is done again under each noise setting: nothing, choosing the `threshold`,
            or fitting the `weights` as well. If `engine` has a device or shots, `threshold` also
            chooses the headline's threshold on that engine.
        control: Takes one thing away from the model, to show what that thing contributes.
    """

    model: Model
    baselines: Mapping[str, Model] = field(default_factory=dict)
    protocol: Protocol = field(default_factory=Auto)
    threshold: Threshold = field(default_factory=Threshold)
    engine: Engine = field(default_factory=AerEngine)
    noise: NoiseSweep = field(default_factory=NoiseSweep)
    training_noise: TrainingNoise = "none"
    control: Control = "none"
    seed: int = 0

    def __post_init__(self) -> None:
        require(self.seed >= 0, f"seed={self.seed}: give 0 or more.")
        require(
            self.training_noise == "none" or self.noise.points() or self._calibrates_on_engine,
            f"training.noise={self.training_noise} needs noise to train under: add noise=depolarizing, say. "
            "On a device, training.noise=threshold calibrates, and training.engine and training.device fit.",
        )
        if not isinstance(self.model.first, EngineEstimator):
            require(
                self.control in ("none", "shuffled_labels"),
                f"control={self.control} needs a model with a circuit or a network, not a baseline.",
            )
            return
        # These are refused now, and not after shots are spent.
        for noise in list(self.noise.points().values())[:1]:
            replace(self.engine, noise=noise)
        for candidate in self._controlled().candidates:
            if isinstance(candidate.estimator, NetworkEstimator) and candidate.estimator.components:
                candidate.estimator.network(candidate.estimator.components, 2)

    def run(
        self,
        data: Dataset,
        say: Callable[[str], None] = lambda line: None,
        *,
        reuse: Reuse | None = None,
        watch: Callable[[Fit, Decision], None] = lambda fit, decision: None,
    ) -> Result:
        """Fit and score every fold, then fit the detector.

        Args:
            data: The rows.
            say: Is told of any cost before it is paid.
            reuse: The folds and references of the sweep's earlier jobs.
            watch: Is shown each test fold's fit and decision.
        """
        model, notes = self._sized(self._controlled())
        labelled, anomaly = self._labelled(data), model.task == "anomaly"
        folds = self._folds(labelled, self.protocol.resolve(data), reuse)
        protocol = folds.protocol
        splits = [split for split in folds.splits if len(split.test)]
        result = Result(
            data=labelled,
            data_hash=data.digest,
            task=model.task,
            leaking=protocol.leaking,
            split=splits[0],
            test_train_ratio=float(np.mean([split.test_train_ratio for split in splits])),
            shuffling=folds.remember("shuffling", lambda: what_shuffling_gives(labelled)),
            protocol=protocol.name,
            requested_false_alarm_rate=None
            if self.threshold.false_events
            else self.threshold.rate(anomaly=anomaly),
        )
        result.note(*notes)
        # One BLAS thread: the matrices are small, and the last digits must not depend on the core count.
        with _POOLS.limit(limits=1), bar("Fits", len(splits) + self._refits(folds)) as advance:
            self._costs(model, folds).announce(say)
            chosen = []
            for split in splits:
                tested = self._test(model, folds.of_split(split), split, result, watch)
                chosen.append(tested.fit.candidate)
                advance(1)
            if protocol.saves(folds.problem) and self.control != "shuffled_labels":
                last = folds.of_split(folds.splits[-1])
                result.detector, notes = fit_detector(model, last, self.threshold, chosen, tested)
                result.note(*notes)
        if protocol.pools:
            result.pool()
        self._note_unused_settings(result)
        return result

    def bills(self, data: Dataset, *, reuse: Reuse | None = None) -> list[Bill]:
        """The most circuits that `run` gives each engine. Nothing is fitted, and no circuit is run."""
        folds = self._folds(self._labelled(data), self.protocol.resolve(data), reuse)
        return self._costs(self._sized(self._controlled())[0], folds).bills()

    @property
    def _calibrates_on_engine(self) -> bool:
        return self.training_noise == "threshold" and not self.engine.exact

    def _calibrator(self, model: Model) -> Model:
        """The model on the engine whose scores set the thresholds of the test folds."""
        moves = self._calibrates_on_engine and isinstance(model.first, EngineEstimator)
        return replace(model, engine=self.engine) if moves else model

    def _folds(self, labelled: Dataset, protocol: Protocol, reuse: Reuse | None) -> Folds:
        features = self._controlled().candidates[0].preparation.preprocessing.features
        anomaly = self.model.task == "anomaly"
        return (reuse or Reuse()).folds(labelled, features, protocol, normal_only=anomaly, seed=self.seed)

    def _refits(self, folds: Folds) -> bool:
        """Whether the detector needs a fit of its own."""
        return not len(folds.splits[-1].test) and self.control != "shuffled_labels"

    def _costs(self, model: Model, folds: Folds) -> Costs:
        return Costs(
            folds=folds,
            model=model,
            engine=self.engine,
            calibrating_engine=self._calibrator(model).engine,
            threshold=self.threshold,
            noise_points=len(self.noise.points()),
            training_noise=self.training_noise,
            saves=self._refits(folds),
        )

    def _labelled(self, data: Dataset) -> Dataset:
        """The data with the labels that this job trains and tests on."""
        anomaly = self.model.task == "anomaly"
        require(
            anomaly or (data.y is not None and data.y.any()),
            "A classifier needs labelled faults. Name the label column with dataset.label=COLUMN or, for "
            "healthy data alone, use an anomaly model: model=qae_density, knn or mahalanobis.",
        )
        labels, classes = labels_of(data), data.classes
        if anomaly and len(classes) != 2:
            labels, classes = labels.clip(0, 1), (classes[0], "any fault")
        require(
            len(classes) == 2
            or (self.threshold.rate(anomaly=False) is None and self.threshold.method != "best_f1"),
            f"With {len(classes)} classes the likeliest is predicted, and no threshold applies. To tell "
            "normal rows from all faults, name the normal class with dataset.negative.",
        )
        if not (anomaly and self.model.candidates[0].preparation.preprocessing.over_time):
            refuse_fleeting_faults(data, labels)
        if self.control == "shuffled_labels":
            labels = np.random.default_rng(derive(self.seed, "shuffled labels")).permutation(labels)
        if labels is data.y:
            return data
        return replace(data, y=labels, classes=classes)

    def _controlled(self) -> Model:
        if self.control in ("none", "shuffled_labels"):
            return self.model
        return self.model.with_each(
            lambda candidate: replace(candidate, estimator=candidate.estimator.under_control(self.control))
        )

    def _sized(self, model: Model) -> tuple[Model, list[str]]:
        """The model at a size that suits the engine which scores it, and notes."""
        if not all(isinstance(candidate.estimator, EngineEstimator) for candidate in model.candidates):
            return model, []
        engine, candidates, notes = self.engine, [], []
        for noise in list(self.noise.points().values())[-1:]:
            engine = replace(engine, noise=noise)
        if engine.exact:  # a fit that measures its circuits must be small too
            engine = model.engine
        for candidate in model.candidates:
            estimator, said = candidate.estimator.sized_for(engine)
            candidates.append(replace(candidate, estimator=estimator))
            notes += said
        return replace(model, candidates=candidates), notes

    def _test(
        self, model: Model, folds: Folds, split: Split, result: Result, watch: Callable[[Fit, Decision], None]
    ) -> Calibrated:
        """Fit on one split, and add the scores of its test rows to the result."""
        start, split = perf_counter(), tested_split(model, folds, split)
        fit, notes = model.choose(folds, split)
        result.seconds.append(perf_counter() - start)
        calibration = calibration_fits(fit, model, folds, self.threshold)
        calibrated = Calibrated(fit, calibration)
        if (calibrator := self._calibrator(model)).engine is not model.engine:
            calibration = scored_again(fit, calibration, calibrator, self.seed)
            result.note(
                "The test folds' thresholds were set on the scoring engine, with its device and shots. A "
                "saved detector scores exactly, so its own threshold is not."
            )
        held_out, rows = [each.held_out for each in calibration], fit.fold.test
        decision, threshold_notes = decide(held_out, folds, self.threshold)
        result.note(*fit.fold.notes, *notes, *threshold_notes)
        self._record(fit, decision, result)
        watch(fit, decision)

        scored = fit.scored(rows, replace(self.engine, seed=derive(self.seed, "shots", *split.place)))
        result.scores.append(fold_scores(split, rows, scored.scores, decision))
        if model.task == "anomaly":
            for percentile in PERCENTILES:
                other = decide(held_out, folds, Threshold(percentile=percentile))[0]
                result.percentiles[percentile].append(fold_scores(split, rows, scored.scores, other))
        for name, scores in reference_scores(fit, model, self.baselines, folds, self.threshold).items():
            result.references[name].append(scores)

        if isinstance(model.first, EngineEstimator) and result.quantum:
            exact = scored if self.engine == BatchedEngine() else fit.scored(rows, BatchedEngine())
            result.uncalibrated = calibrator.engine.exact and not self.engine.exact
            result.disagreements.append(self._disagreement(fit, scored, exact.scores))
            self._test_under_noise(fit, calibration, decision, model, folds, result)
        else:
            for point in self.noise.points():
                result.noisy[point].append(result.scores[-1])
        return calibrated

    def _test_under_noise(
        self,
        clean: Fit,
        calibration: list[Fit],
        decision: Decision,
        model: Model,
        folds: Folds,
        result: Result,
    ) -> None:
        points, split, fit = self.noise.points(), clean.fold.split, clean
        with bar("Noise", len(points)) as advance:
            for number, (point, noise) in enumerate(points.items()):
                if self.training_noise == "weights":
                    fit = model.under(noise).choose(folds, split)[0]
                    fits = calibration_fits(fit, model.under(noise), folds, self.threshold)
                    decision = decide([each.held_out for each in fits], folds, self.threshold)[0]
                elif self.training_noise == "threshold":
                    calibrator = self._calibrator(model).under(noise)
                    fits = scored_again(fit, calibration, calibrator, self.seed)
                    decision = decide([each.held_out for each in fits], folds, self.threshold)[0]
                engine = replace(
                    self.engine, noise=noise, seed=derive(self.seed, "noisy shots", *split.place, number)
                )
                scores = fit.scored(fit.fold.test, engine).scores
                result.noisy[point].append(fold_scores(split, fit.fold.test, scores, decision))
                advance(1)

    def _disagreement(self, fit: Fit, scored: HeldOut, exact: Floats) -> float:
        """The largest gap between the batched engine and Aer on a noiseless test score."""
        on_aer = scored.scores
        if self.engine != AerEngine():
            on_aer = fit.scorer.scores(fit.fold.test.view.components[:CHECKED_ROWS], AerEngine())
        return float(np.abs(exact[: len(on_aer)] - on_aer).max())

    def _record(self, fit: Fit, decision: Decision, result: Result) -> None:
        """Add what was fitted and chosen on a fold."""
        fold, threshold = fit.fold, {} if decision.threshold is None else {"threshold": decision.threshold}
        result.choices.append({**fit.candidate.settings, **threshold})
        if fit.losses:
            result.losses.append(fit.losses)

        if result.scorer is None:
            result.scorer, result.resources = fit.scorer, fit.scorer.resources()
            for circuit in fit.scorer.circuits()[:1]:
                result.resources |= self.engine.footprint(circuit)
            result.inputs, result.kept_variance = fold.transform.inputs(), fold.transform.kept_variance
            if fit.candidate.preparation.preprocessing.reduces():
                kept = fold.train.view.components.shape[1]
                result.directions = (
                    kept if fold.transform.kept_variance or kept < len(result.inputs) else None
                )

        real = np.flatnonzero(fold.train.numbers != SYNTHETIC)
        if len(real) > SCORED_TRAINING_ROWS:
            real = np.random.default_rng(0).choice(real, SCORED_TRAINING_ROWS, replace=False)
        if len(np.unique(fold.train.labels[real])) > 1:
            trained_on = fit.scored(fold.train.take(real), BatchedEngine())
            result.training_scores.append(merit(trained_on.scores, trained_on.labels)[0])
        if fit.held_out is not None and len(np.unique(fit.held_out.labels)) > 1:
            result.validation_scores.append(merit(fit.held_out.scores, fit.held_out.labels)[0])

    def _note_unused_settings(self, result: Result) -> None:
        points = self.noise.points()
        if not result.disagreements and (points or self.engine not in (AerEngine(), BatchedEngine())):
            result.note(
                "This model runs no circuit on an engine, so noise, shots and devices do not touch it."
            )
        if not points and self.noise != NoiseSweep():
            result.note("No noise was applied: its settings need a channel, such as noise=all.")
