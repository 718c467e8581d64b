"""From a model's output to a fault score and a predicted class."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from qexp.arrays import Floats, Ints
from qexp.detector.persistence import echoes, lasting
from qexp.preprocessing.preprocessor import Processed
from qexp.storable import Storable

# On a log, a row must lie this many times as far out as the boundary to raise an alarm all by itself.
FAR_AT_ONCE = 3
_DIGITS = 8
# Beside the views over time, the level's score falls this steeply below its threshold and rises this slowly
# above it. So the level can always raise an alarm, but the views, which rank rows better, decide their order.
_FALL, _RISE = 6.0, 0.03


def fault_scores(scores: Floats) -> Floats:
    """(rows,) the anomaly score, or the share of all classes but the normal one."""
    return scores[:, -1] if scores.shape[1] <= 2 else scores[:, 1:].sum(axis=1)


@dataclass(frozen=True, kw_only=True)
class Decision(Storable):
    """How a model's scores, and what the model cannot see, become an alarm.

    Attributes:
        threshold: A score above it raises an alarm. None with over two classes, where the likeliest wins.
        rate: The false-alarm rate that the threshold was set for, if it was set for one.
        typical: The median score of normal rows; `spread` is how widely an anomaly model's vary.
        residual_gain: With `residual_offset`, puts the residual on the scale of the model's score.
        persistence: On a log, a row's score is the median over this many latest rows.
        margin: See `Threshold`.
        over_time_limit: A score of the views over time raises an alarm above this. None without them.
        false_events: The number of them that the threshold was set for, instead of a `rate`.
    """

    threshold: float | None = None
    rate: float | None = None
    typical: float = 0.0
    spread: float = 1.0
    residual_gain: float = 0.0
    residual_offset: float = 0.0
    persistence: int = 1
    margin: float = 1.0
    over_time_limit: float | None = None
    false_events: str | None = None

    def with_residual(self, outputs: Floats, residual: Floats) -> Floats:
        """The model's (rows, columns) outputs, each raised to its row's residual where that is the odder."""
        if not self.residual_gain:
            return outputs
        return np.maximum(outputs, (self.residual_offset + self.residual_gain * residual)[:, None])

    def own_scores(self, outputs: Floats, view: Processed) -> Floats:
        """(rows, columns) scores of each row on its own. That of a far row is never a normal one."""
        scores, far = self.with_residual(outputs, view.residual), view.remoteness > 1
        if not far.any():
            return scores
        scores = scores.copy()
        if scores.shape[1] == 1:
            least = (self.threshold or 0.0) + self.spread * view.remoteness[far]
            scores[far, 0] = np.maximum(scores[far, 0], least)
        elif self.threshold is not None:
            # Just enough for an alarm, or a few far healthy rows would outrank every known fault.
            fault = np.maximum(scores[far, 1], self.threshold + 0.01 * (1 - self.threshold))
            scores[far] = np.column_stack([1 - fault, fault])
        else:
            faults = scores[far, 1:] + 1e-300
            scores[far] = np.pad(faults / faults.sum(axis=1, keepdims=True), [(0, 0), (1, 0)])
        return scores

    def lasting(self, scores: Floats, past: Ints) -> Floats:
        """(rows,) fault scores after persistence; see `qexp.detector.persistence.lasting`."""
        return lasting(scores, past, self.persistence, self.typical) if self.persistence > 1 else scores

    def __call__(self, outputs: Floats, view: Processed, past: Ints | None = None) -> tuple[Floats, Ints]:
        """The final (rows, columns) scores, and each row's class.

        Args:
            outputs: The model's.
            view: The rows.
            past: For a log, (rows,) how many of the rows just before each are its own past.
        """
        if past is None:
            return self.on_level(outputs, view, None)
        scores, classes = self.on_level(outputs, view, partial(self.lasting, past=past))
        return self.joined(scores, classes, view, echoes(classes, past))

    def joined(
        self, scores: Floats, classes: Ints, view: Processed, echoing: np.ndarray
    ) -> tuple[Floats, Ints]:
        """What `on_level` gave, together with the views over time. Either can raise an alarm by itself.

        Args:
            echoing: (rows,) where the views only repeat what the level has reported, and so raise no alarm.
        """
        if self.over_time_limit is None or self.threshold is None:
            return scores, classes
        span = self.threshold - self.typical
        level = (scores[:, 0] - self.typical) / span
        level = 1 + np.where(level > 1, _RISE * np.log(np.maximum(level, 1)), _FALL * (level - 1))
        views = np.minimum(view.over_time / self.over_time_limit, np.where(echoing, 0.99, np.inf))
        final = _rounded(self.typical + span * np.fmax(level, views))
        return final[:, None], classes | (final > self.threshold)

    def on_level(
        self, outputs: Floats, view: Processed, lasting: Callable[[Floats], Floats] | None
    ) -> tuple[Floats, Ints]:
        """The scores and classes without the views over time. On a log, `lasting` applies persistence."""
        scores, far = self.own_scores(outputs, view), view.remoteness > 1
        if self.threshold is None:
            return scores, scores.argmax(axis=1)
        if lasting is not None:
            own, far = fault_scores(scores), view.remoteness > (FAR_AT_ONCE if self.persistence > 1 else 1)
            final = _rounded(np.maximum(lasting(own), np.where(far, own, -np.inf)))
            scores = final[:, None] if scores.shape[1] == 1 else np.column_stack([1 - final, final])
        return scores, ((fault_scores(scores) > self.threshold) | far).astype(int)


def _rounded(scores: Floats) -> Floats:
    """Without the last digits, which depend on how many rows BLAS was given at once."""
    unit = 10.0 ** (_DIGITS - np.floor(np.log10(np.maximum(np.abs(scores), 1e-3))))
    return np.rint(scores * unit) / unit
