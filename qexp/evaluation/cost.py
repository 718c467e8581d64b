"""Counts the circuits of a job before it starts, for engines on which they cost money."""

from collections import Counter
from collections.abc import Callable, Iterable

from qexp.architectures import Blueprint
from qexp.architectures.adaptive import LearntSimilarity
from qexp.engines.base import Engine
from qexp.engines.gates import parse
from qexp.engines.shift import slotted
from qexp.evaluation.fitting import Model
from qexp.evaluation.folds import Fold
from qexp.learning.estimators import NetworkEstimator
from qexp.learning.optimizers import Adam


def announce(
    folds: Iterable[Fold],
    model: Model,
    engine: Engine,
    noise_points: int,
    training_noise: str,
    say: Callable[[str], None],
) -> Iterable[Fold]:
    """The folds, once each metered engine has stated and accepted the most circuits that they can take."""
    if not isinstance(model.first, NetworkEstimator) or not (engine.announce(0) or model.engine.announce(0)):
        return folds
    folds, circuits = list(folds), Counter[str]()
    for fold in folds:
        again = noise_points if len(fold.test.labels) else 0
        costs = [_circuits(candidate.estimator, fold) for candidate in model.candidates]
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


def _circuits(estimator: NetworkEstimator, fold: Fold) -> tuple[int, int]:
    """The circuits that fitting takes, and that scoring one row takes."""
    rows, features = fold.train.components.shape
    classes, members = int(fold.train.labels.max()) + 1, 1
    if classes > 2 and not estimator.part("architecture").multiclass:
        classes, members = 2, classes
    network, optimizer = estimator.network(features, classes), estimator.part("optimizer")
    if not isinstance(network, Blueprint):
        return 0, 0
    slots = slotted(parse(network.circuit, network.inputs, network.weights))
    shifted = len(slots.of_inputs) if isinstance(network, LearntSimilarity) else int((~slots.of_inputs).sum())
    plain, differentiated = optimizer.passes() if network.weights else (0, 0)
    copies, fed = network.feed.copies(classes), network.feed.own_circuits()
    feeds = differentiated if isinstance(optimizer, Adam) else min(1, plain + differentiated)
    fitting = copies * (plain + differentiated * (1 + 2 * shifted)) + fed * feeds
    offset = (copies + fed) * (classes == 1)  # an autoencoder ends by scoring its training rows
    return members * rows * (fitting + offset), members * (copies + fed)
