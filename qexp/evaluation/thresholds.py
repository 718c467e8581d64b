"""Where the alarm goes off. A row is flagged when its score is above the threshold."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from qexp.arrays import Floats, Ints
from qexp.errors import require
from qexp.evaluation.ranking import Ranking

FEWEST_POSITIVES = 3


@dataclass(frozen=True, kw_only=True)
class Threshold:
    """How the threshold is chosen.

    Attributes:
        method: `auto` is `best_f1` for a classifier and `percentile` for an anomaly model.
        false_alarm_rate: The share of normal rows that may raise an alarm. It overrides `method`.
    """

    method: Literal["auto", "best_f1", "percentile"] = "auto"
    percentile: float = 95.0
    false_alarm_rate: float | None = None

    def __post_init__(self) -> None:
        require(
            0 < self.percentile <= 100, f"threshold.percentile={self.percentile}: give one from 0 to 100."
        )
        require(
            self.false_alarm_rate is None or 0 < self.false_alarm_rate < 1,
            f"threshold.false_alarm_rate={self.false_alarm_rate}: give a share from 0 to 1, such as 0.01.",
        )

    def choose(self, scores: Floats, labels: Ints, trained_on: Floats | None) -> tuple[float, list[str]]:
        """The threshold, and notes for the user.

        Args:
            scores: Of the validation rows.
            labels: Of the validation rows.
            trained_on: An anomaly model's scores of its training rows; None for a classifier.
        """
        normal, notes = scores[labels == 0], []
        if self.false_alarm_rate is not None:
            return within_budget(normal, self.false_alarm_rate)
        if self.method == "best_f1" or (self.method == "auto" and trained_on is None):
            if labels.sum() >= FEWEST_POSITIVES and len(normal):
                return best_f1(scores, labels), []
            too_few = (
                f"With under {FEWEST_POSITIVES} faults or no normal row to validate on, the threshold is"
            )
            if trained_on is None:
                return 0.5, [f"{too_few} 0.5."]
            notes.append(f"{too_few} percentile {self.percentile:g} of the normal rows' scores.")
        normal = normal if trained_on is None else np.concatenate([trained_on, normal])
        require(
            len(normal), "A percentile threshold needs normal validation rows: add normal rows or groups."
        )
        return float(np.percentile(normal, self.percentile)), notes


def best_f1(scores: Floats, labels: Ints) -> float:
    """The median of the midpoints between scores that tie for the best F1."""
    ranking = Ranking.of(labels == 1, scores)
    lowest = ranking.scores[-1]
    below = np.append(ranking.scores[1:], lowest - max(abs(lowest), 1e-9))
    # Scores that differ only by rounding have no gap that another engine would agree on.
    f1 = np.where(ranking.scores - below > 1e-13, ranking.f1, -1)
    ties = np.flatnonzero(f1 >= f1.max() - 1e-12)
    return float((ranking.scores + below)[ties[len(ties) // 2]] / 2)


def within_budget(normal: Floats, rate: float) -> tuple[float, list[str]]:
    """The lowest of these held-out scores that a new normal row exceeds with probability at most `rate`."""
    require(len(normal), "A false-alarm budget needs normal validation rows: add normal rows or groups.")
    rank = int(np.ceil((len(normal) + 1) * (1 - rate) - 1e-9))
    if rank <= len(normal):
        return float(np.sort(normal)[rank - 1]), []
    note = (
        f"A false-alarm rate of {rate:g} needs {np.ceil(1 / rate - 1):.0f} normal validation rows. "
        "There are fewer, so the threshold is their highest score and the rate may be higher."
    )
    return float(normal.max()), [note]
