"""Counts the circuits of a job before it starts, for engines on which they cost money."""

from collections import Counter
from collections.abc import Callable, Iterable

from qexp.engines.base import Engine
from qexp.evaluation.fitting import Model
from qexp.evaluation.folds import Fold
from qexp.learning.base import EngineEstimator


def announce(
    folds: Iterable[Fold],
    model: Model,
    engine: Engine,
    noise_points: int,
    training_noise: str,
    say: Callable[[str], None],
) -> Iterable[Fold]:
    """The folds, once each metered engine has stated and accepted the most circuits that they can take."""
    if not isinstance(model.first, EngineEstimator) or not (engine.announce(0) or model.engine.announce(0)):
        return folds
    folds, circuits = list(folds), Counter[str]()
    for fold in folds:
        again = noise_points if len(fold.test.labels) else 0
        costs = [
            candidate.estimator.circuit_counts(*fold.train.components.shape, int(fold.train.labels.max()) + 1)
            for candidate in model.candidates
        ]
        per_row, held = max(scoring for _, scoring in costs), len(fold.validation.labels)
        fit = sum(fitting + scoring * held * (len(costs) > 1) for fitting, scoring in costs)
        calibration = per_row * (held + len(fold.train.labels) * (model.task == "anomaly"))
        circuits["training"] += fit * (1 + again * (training_noise == "weights"))
        circuits["training"] += calibration * (1 + again * (training_noise != "none"))
        circuits["test"] += per_row * len(fold.test.labels) * (1 + again)
    bills = [(engine, circuits["test"]), (model.engine, circuits["training"])]
    for payer, count in [(engine, circuits.total())] if engine is model.engine else bills:
        if count and (statement := payer.announce(count)):
            say(statement)
    return folds
