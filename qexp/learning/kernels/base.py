"""What every kernel estimator shares."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.multiclass import check_classification_targets

from qexp.arrays import Ints
from qexp.engines.base import Engine
from qexp.errors import require
from qexp.job import Control
from qexp.learning import arguments
from qexp.learning.base import EngineEstimator

MOST_LANDMARKS = 4096


class KernelEstimator(EngineEstimator):
    """A kernel model with the parameters `engine`, `random_state`, `entangle` and `train`."""

    landmarks: int | None
    random_state: Any
    entangle: bool
    train: bool

    def under_control(self, control: Control) -> Self:
        """An unfitted copy with `no_entanglement`, or one that stays `untrained` and only averages."""
        if control == "no_entanglement":
            return clone(self).set_params(entangle=False)
        return clone(self).set_params(train=False)

    def _engine(self) -> Engine:
        from qexp.engines import BatchedEngine

        engine = BatchedEngine() if self.engine is None else self.engine
        require(isinstance(engine, Engine), f"engine={engine!r}: give an Engine, such as BatchedEngine().")
        return engine

    def _generator(self) -> np.random.Generator:
        return arguments.generator(self.random_state)

    def _check_counts(self, *names: str) -> None:
        for name in names:
            value = getattr(self, name)
            require(
                value is None or (isinstance(value, int | np.integer) and value >= 1),
                f"model.{name}={value}: give a whole number, 1 or more, or null.",
            )
        require(
            (self.landmarks or 0) <= MOST_LANDMARKS,
            f"model.landmarks={self.landmarks}: give at most {MOST_LANDMARKS}.",
        )


def classes_and_labels(given: np.ndarray) -> tuple[np.ndarray, Ints]:
    """The sorted classes, of which there must be two or more, and each row's index among them."""
    check_classification_targets(given)
    classes, labels = np.unique(given, return_inverse=True)
    require(len(classes) > 1, "The training rows are all of one class, and a classifier needs two or more.")
    return classes, labels
