"""From a model's output to a fault score and a predicted class."""

from dataclasses import dataclass

import numpy as np

from qexp.arrays import Floats, Ints
from qexp.preprocessing.preprocessor import Processed
from qexp.storable import Storable


def fault_scores(scores: Floats) -> Floats:
    """(rows,) the anomaly score, or the share of all classes but the normal one."""
    return scores[:, -1] if scores.shape[1] <= 2 else scores[:, 1:].sum(axis=1)


@dataclass(frozen=True, kw_only=True)
class Decision(Storable):
    """How a model's scores, and what the model cannot see, become an alarm.

    Attributes:
        threshold: A score above it raises an alarm. None with over two classes, where the likeliest wins.
        spread: How widely an anomaly model's scores of normal rows vary.
        residual_gain: With `residual_offset`, puts the residual on the scale of the model's score.
    """

    threshold: float | None = None
    spread: float = 1.0
    residual_gain: float = 0.0
    residual_offset: float = 0.0

    def with_residual(self, scores: Floats, view: Processed) -> Floats:
        """The (rows, columns) scores, each raised to its row's residual where that is the more unusual."""
        if not self.residual_gain:
            return scores
        return np.maximum(scores, (self.residual_offset + self.residual_gain * view.residual)[:, None])

    def __call__(self, scores: Floats, view: Processed) -> tuple[Floats, Ints]:
        """The final (rows, columns) scores, and each row's class. A far row is never normal."""
        scores, far = self.with_residual(scores, view), view.remoteness > 1
        if far.any():
            scores = scores.copy()
            if scores.shape[1] == 1:
                least = (self.threshold or 0.0) + self.spread * view.remoteness[far]
                scores[far, 0] = np.maximum(scores[far, 0], least)
            else:
                faults = scores[far, 1:] + 1e-300
                scores[far] = np.pad(faults / faults.sum(axis=1, keepdims=True), [(0, 0), (1, 0)])
        if self.threshold is None:
            return scores, scores.argmax(axis=1)
        return scores, ((fault_scores(scores) > self.threshold) | far).astype(int)
