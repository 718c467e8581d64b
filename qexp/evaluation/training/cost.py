"""Counts the circuits of a job before it starts, for engines on which they cost money."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from qexp.detector.thresholds import Threshold
from qexp.engines.base import Engine
from qexp.evaluation.splitting.splits import Split
from qexp.evaluation.training.calibration import cross_splits, needs_cross_fits
from qexp.evaluation.training.final import detector_split, tested_split
from qexp.evaluation.training.fitting import Candidate, Model
from qexp.evaluation.training.folds import Folds
from qexp.job import TrainingNoise
from qexp.learning.base import EngineEstimator


class Bill(NamedTuple):
    """The most circuits that a job has `asked` of an engine, which it uses for `purpose`."""

    engine: Engine
    asked: int
    purpose: str

    @property
    def circuits(self) -> int:
        """Those that the engine runs, which under zero-noise extrapolation are several for each."""
        return self.asked * len(self.engine.folds)


class _Circuits(NamedTuple):
    fitting: int
    validating: int
    testing: int


@dataclass(frozen=True, kw_only=True)
class Costs:
    """All that decides how many circuits a job runs.

    Attributes:
        engine: Scores the test rows.
        calibrating_engine: Scores the rows that set the thresholds. It is `engine` or the model's.
        saves: Whether a detector needs a fit of its own at the end.
    """

    folds: Folds
    model: Model
    engine: Engine
    calibrating_engine: Engine
    threshold: Threshold
    noise_points: int
    training_noise: TrainingNoise
    saves: bool

    def announce(self, say: Callable[[str], None]) -> None:
        """Have each metered engine state and accept its circuits."""
        if self.engine.announce(0) or self.model.engine.announce(0):
            for bill in self.bills():
                if statement := bill.engine.announce(bill.asked):
                    say(statement)

    def bills(self) -> list[Bill]:
        """One for each engine that runs any circuit."""
        if not isinstance(self.model.first, EngineEstimator):
            return []
        candidates, training, scoring = self.model.candidates, 0, 0
        for split in (
            tested_split(self.model, self.folds, each) for each in self.folds.splits if len(each.test)
        ):
            costs = [self._circuits(candidate, split) for candidate in candidates]
            fits = sum(cost.fitting + cost.validating for cost in costs)
            training += fits * (1 + self.noise_points) if self.training_noise == "weights" else fits
            scoring += (1 + self.noise_points) * max(cost.testing for cost in costs)
            if self.training_noise == "threshold":
                calibrating = max(self._calibrating(candidate, split) for candidate in candidates)
                if self.calibrating_engine is self.model.engine:
                    training += self.noise_points * calibrating
                else:
                    scoring += (1 + self.noise_points) * calibrating
        if self.saves:
            last = detector_split(self.model, self.folds)
            costs = [self._circuits(candidate, last) for candidate in candidates]
            training += max(cost.fitting + cost.validating for cost in costs)
        if self.engine is self.model.engine:
            bills = [Bill(self.engine, training + scoring, "fitting and scoring")]
        else:
            bills = [Bill(self.engine, scoring, "scoring"), Bill(self.model.engine, training, "fitting")]
        return [bill for bill in bills if bill.circuits]

    def _calibrating(self, candidate: Candidate, split: Split) -> int:
        """The circuits that score the rows on which this split's threshold is set."""
        splits = [split]
        fold = self.folds.fold(split, candidate.preparation)
        if not len(fold.validation.labels) and needs_cross_fits(fold, self.model, self.folds, self.threshold):
            splits = cross_splits(self.folds, split, self.threshold) or splits
        return sum(self._circuits(candidate, each).validating for each in splits)

    def _circuits(self, candidate: Candidate, split: Split) -> _Circuits:
        fold = self.folds.fold(split, candidate.preparation)
        rows, features = fold.train.view.components.shape
        classes = int(fold.train.labels.max()) + 1
        fitting, per_row = candidate.estimator.circuit_counts(rows, features, classes)
        return _Circuits(fitting, per_row * len(fold.validation.labels), per_row * len(fold.test.labels))
