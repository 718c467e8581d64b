"""What lowering a threshold through the scores gives: the ROC and precision-recall curves."""

from dataclasses import dataclass

import numpy as np

from qexp.arrays import Floats, Ints


@dataclass(frozen=True)
class Ranking:
    """Counts of the rows flagged at each distinct score, from the highest down.

    It stands in for `sklearn.metrics`, whose checks take longer than scoring a fold under one noise setting.
    """

    scores: Floats
    hits: Ints
    false_alarms: Ints

    @classmethod
    def of(cls, faults: np.ndarray, scores: Floats) -> "Ranking":
        """Rank (rows,) scores, given which rows are faults."""
        order = np.argsort(-scores)
        last = np.flatnonzero(np.append(np.diff(scores[order]) != 0, True))
        hits = np.cumsum(faults[order])[last]
        return cls(scores[order][last], hits, last + 1 - hits)

    @property
    def recall(self) -> Floats:
        return np.append(0, self.hits / self.hits[-1])

    @property
    def false_alarm_rate(self) -> Floats:
        return np.append(0, self.false_alarms / self.false_alarms[-1])

    @property
    def precision(self) -> Floats:
        return self.hits / (self.hits + self.false_alarms)

    @property
    def f1(self) -> Floats:
        return 2 * self.hits / (self.hits + self.false_alarms + self.hits[-1])

    def roc_auc(self) -> float:
        return float(np.trapezoid(self.recall, self.false_alarm_rate))

    def pr_auc(self) -> float:
        """Average precision."""
        return float(np.diff(self.recall) @ self.precision)

    def roc_influence(self, faults: np.ndarray, scores: Floats) -> Floats:
        """How the ROC AUC changes with the weight of each of the (rows,) that were ranked."""
        level = np.searchsorted(-self.scores, -scores)
        # DeLong's placements: the share of the other class that a row is on the right side of.
        below = 1 - (self.false_alarms - np.diff(self.false_alarms, prepend=0) / 2) / self.false_alarms[-1]
        above = (self.hits - np.diff(self.hits, prepend=0) / 2) / self.hits[-1]
        area = self.roc_auc()
        return np.where(
            faults, (below[level] - area) / self.hits[-1], (above[level] - area) / self.false_alarms[-1]
        )

    def pr_influence(self, faults: np.ndarray, scores: Floats) -> Floats:
        """The same for the PR AUC. A row changes the precision at its own score and at every lower one."""
        level = np.searchsorted(-self.scores, -scores)
        weight = np.diff(self.hits, prepend=0) / (self.hits + self.false_alarms)
        gain = np.cumsum((weight * (1 - self.precision))[::-1])[::-1] + self.precision - self.pr_auc()
        loss = np.cumsum((weight * self.precision)[::-1])[::-1]
        return np.where(faults, gain[level], -loss[level]) / self.hits[-1]

    def on_grid(self, grid: Floats) -> Floats:
        """(2, grid): recall at each false-alarm rate, and precision at each recall."""
        reached = np.searchsorted(self.recall[1:], np.maximum(grid, 1e-12) - 1e-15)
        return np.array([np.interp(grid, self.false_alarm_rate, self.recall), self.precision[reached]])
