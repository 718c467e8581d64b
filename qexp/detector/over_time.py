"""The views over time, scored by a model of their own."""

from dataclasses import dataclass

import numpy as np

from qexp.arrays import Floats
from qexp.engines import BatchedEngine
from qexp.learning.scorers import Scorer
from qexp.preprocessing.history import History
from qexp.preprocessing.views import CHANGES, Oddness, Views
from qexp.storable import Storable

_ENGINE = BatchedEngine()


@dataclass(frozen=True, kw_only=True, eq=False)
class OverTime(Storable):
    """Turns a row's oddness into a score that is 0 for a usual row, and above 1 for an alarm.

    Attributes:
        scorer: Fitted on the first `width` views of healthy rows. With None the forecast's error is scored.
        typical: Its median score of other healthy rows.
        limit: Its score of the oddest that later healthy rows are expected to be.
        far: A row whose views are this odd on average raises an alarm, whatever the model says.
    """

    views: Views
    scorer: Scorer | None
    width: int
    typical: float
    limit: float
    far: float

    def oddness(self, history: History) -> Oddness:
        """What the views make of the history's rows."""
        oddness = self.views(history)
        if self.scorer is None:
            return oddness._replace(change=np.full_like(oddness.change, CHANGES.index("forecast")))
        return oddness

    def outputs(self, oddness: Oddness) -> Floats:
        """(rows,) the model's own scores."""
        if self.scorer is None:
            return oddness.forecast
        return self.scorer.scores(np.ascontiguousarray(oddness.views[:, : self.width]), _ENGINE)[:, 0]

    def __call__(self, oddness: Oddness) -> Floats:
        """(rows,) scores."""
        scores = (self.outputs(oddness) - self.typical) / (self.limit - self.typical)
        if self.scorer is None:
            return scores
        remoteness = oddness.views.mean(axis=1) / self.far
        return np.where(remoteness > 1, np.maximum(scores, remoteness), scores)
