"""Tests of one contender against another, and against chance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import hypot

import numpy as np
from scipy.special import ndtr, ndtri, stdtr

from qexp.evaluation.scores.intervals import (
    CHANCE,
    LEVEL,
    can_pair,
    chance_p,
    corrected_error,
    corrected_interval,
    paired_difference,
)
from qexp.evaluation.scores.metrics import METRICS
from qexp.evaluation.scores.values import Change, Probability, Score
from qexp.evaluation.verdict.contenders import Contender

# A difference within this is a match, whether or not it can be measured.
MARGIN = 0.02


@dataclass(frozen=True)
class Difference:
    """How much higher one score is than another.

    Attributes:
        paired: From a test on the rows that both were scored on, and not from the two intervals alone.
    """

    change: Score
    p: Probability
    paired: bool

    @property
    def sign(self) -> int:
        """1 if it is higher beyond chance, -1 if lower, else 0."""
        return int(np.sign(self.change.mean)) if self.p < LEVEL else 0

    def reversed(self) -> "Difference":
        """The second score less the first."""
        return replace(self, change=Score(Change(-self.change.mean), -self.change.high, -self.change.low))

    @property
    def verdict(self) -> str:
        """The sign in words."""
        words = {0: "undecided", 1: "higher", -1: "lower"}[self.sign]
        return words if self.paired else f"{words}*"


def compare(cell: Contender, other: Contender, metric: str) -> Difference:
    """`cell` minus `other`, paired over the splits that both have.

    Scores without slices, such as those of the leaking protocol, are paired by their folds if those vary,
    and otherwise judged by their intervals.
    """
    ours, theirs = cell.by_split(metric), other.by_split(metric)
    span = 1 - METRICS[metric].least
    pairs = [(ours[split], theirs[split]) for split in ours if split in theirs]
    if pairs and can_pair([estimate for pair in pairs for estimate in pair]):
        gap = paired_difference(pairs, span)
        return Difference(Score(Change(gap.mean), gap.low, gap.high), Probability(gap.p), True)
    gaps = np.concatenate(
        [[], *(np.subtract(a.folds, b.folds) for a, b in pairs if len(a.folds) == len(b.folds))]
    )
    if len(gaps) > 1 and np.ptp(gaps) > 1e-12:
        ratio = cell.summary.test_train_ratio
        p = 2 * stdtr(len(gaps) - 1, -abs(gaps.mean()) / corrected_error(gaps, ratio))
        low, high = corrected_interval(gaps, ratio)
        return Difference(Score(Change(gaps.mean()), max(low, -span), min(high, span)), Probability(p), True)
    return unpaired(cell.scores[metric], other.scores[metric])


def unpaired(score: Score, other: Score) -> Difference:
    """`score` minus `other`, from their intervals alone (Zou and Donner's MOVER)."""
    gap = score.mean - other.mean
    below = hypot(score.mean - score.low, other.high - other.mean)
    above = hypot(score.high - score.mean, other.mean - other.low)
    error = max(below if gap > 0 else above, 1e-9) / ndtri(1 - LEVEL / 2)
    change = Score(Change(gap), gap - below, gap + above)
    return Difference(change, Probability(2 * ndtr(-abs(gap) / error)), False)


def above_chance(cell: Contender) -> Difference:
    """ROC AUC minus one half."""
    area, runs = cell.scores["roc_auc"], list(cell.by_split("roc_auc").values())
    lead = Score(Change(area.mean - CHANCE), area.low - CHANCE, area.high - CHANCE)
    return Difference(lead, Probability(chance_p(area.mean, area.low, runs)), can_pair(runs))


def holm(differences: Sequence[Difference], chances: int | None = None) -> list[Difference]:
    """The differences, with p-values adjusted for being asked together.

    Args:
        chances: How many tries there were at a finding, if fewer than there are differences.
    """
    p = np.array([difference.p for difference in differences])
    order, factors = np.argsort(p), np.arange(len(p), 0, -1).clip(max=chances or len(p))
    p[order] = np.minimum(np.maximum.accumulate(p[order] * factors), 1)
    return [replace(one, p=Probability(value)) for one, value in zip(differences, p, strict=True)]
