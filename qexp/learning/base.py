"""What an experiment needs of a model that runs on an engine."""

from abc import ABC, abstractmethod
from typing import Self

from sklearn.base import BaseEstimator

from qexp.engines.base import Engine
from qexp.job import Control


class EngineEstimator(BaseEstimator, ABC):
    """A scikit-learn estimator with an `engine` parameter, whose `fit` leaves a `Scorer` in `scorer_`."""

    engine: Engine | None

    def sized_for(self, engine: Engine) -> tuple[Self, list[str]]:
        """An unfitted estimator whose unset sizes suit the engine that will score, and notes for the user."""
        return self, []

    @abstractmethod
    def under_control(self, control: Control) -> Self:
        """An unfitted copy with `no_entanglement`, or one that stays `untrained`."""

    @abstractmethod
    def circuit_counts(self, rows: int, features: int, classes: int) -> tuple[int, int]:
        """The most circuits that a fit on so many rows runs, and that scoring one row then runs."""
