"""Counts the circuits of a job before it starts, for engines on which they cost money."""

from collections import Counter
from collections.abc import Callable

from qexp.engines.base import Engine
from qexp.evaluation.fitting import Candidate, Model
from qexp.evaluation.folds import Folds
from qexp.evaluation.splits import Split
from qexp.job import TrainingNoise
from qexp.learning.base import EngineEstimator


def announce(
    folds: Folds,
    model: Model,
    engine: Engine,
    noise_points: int,
    training_noise: TrainingNoise,
    say: Callable[[str], None],
    *,
    saves: bool,
) -> None:
    """Have each metered engine state and accept the most circuits that the job can take."""
    if not isinstance(model.first, EngineEstimator) or not (engine.announce(0) or model.engine.announce(0)):
        return
    circuits = Counter[str]()
    for split in (split for split in folds.splits if len(split.test)):
        costs = [_circuits(candidate, folds, split) for candidate in model.candidates]
        fits = sum(fitting + validating for fitting, validating, _ in costs)
        circuits["training"] += fits
        if training_noise == "weights":
            circuits["training"] += noise_points * fits
        elif training_noise == "threshold":
            circuits["training"] += noise_points * max(validating for _, validating, _ in costs)
        circuits["test"] += (1 + noise_points) * max(testing for _, _, testing in costs)
    if saves:
        whole = folds.whole
        circuits["training"] += max(_circuits(candidate, folds, whole)[0] for candidate in model.candidates)
    bills = [(engine, circuits["test"]), (model.engine, circuits["training"])]
    for payer, count in [(engine, circuits.total())] if engine is model.engine else bills:
        if count and (statement := payer.announce(count)):
            say(statement)


def _circuits(candidate: Candidate, folds: Folds, split: Split) -> tuple[int, int, int]:
    """The circuits that fitting takes, and that scoring the validation rows and the test rows take."""
    fold = folds.fold(split, candidate.preparation)
    rows, features = fold.train.view.components.shape
    fitting, per_row = candidate.estimator.circuit_counts(rows, features, int(fold.train.labels.max()) + 1)
    return fitting, per_row * len(fold.validation.labels), per_row * len(fold.test.labels)
