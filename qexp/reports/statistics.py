"""Tests between two models on one data set, and among many models over several."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import hypot

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri, stdtr

from qexp.arrays import Floats
from qexp.evaluation.scores.intervals import (
    CHANCE,
    LEVEL,
    can_pair,
    chance_p,
    corrected_error,
    corrected_interval,
    paired_difference,
)
from qexp.reports.blocks import Change, Probability, Score
from qexp.reports.cells import Cell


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


def compare(cell: Cell, other: Cell, metric: str) -> Difference:
    """`cell` minus `other`, paired over the splits that both have.

    Runs of an earlier release, and of the leaking protocol, hold no slices. They are paired by their folds
    if those vary, and otherwise judged by their intervals.
    """
    ours, theirs = cell.by_split(metric), other.by_split(metric)
    pairs = [(ours[split], theirs[split]) for split in ours if split in theirs]
    if pairs and can_pair([estimate for pair in pairs for estimate in pair]):
        gap = paired_difference(pairs)
        return Difference(Score(Change(gap.mean), gap.low, gap.high), Probability(gap.p), True)
    gaps = np.concatenate(
        [[], *(np.subtract(a.folds, b.folds) for a, b in pairs if len(a.folds) == len(b.folds))]
    )
    if len(gaps) > 1 and np.ptp(gaps) > 1e-12:
        ratio = cell.summary.test_train_ratio
        p = 2 * stdtr(len(gaps) - 1, -abs(gaps.mean()) / corrected_error(gaps, ratio))
        low, high = corrected_interval(gaps, ratio)
        return Difference(Score(Change(gaps.mean()), max(low, -1), min(high, 1)), Probability(p), True)
    return unpaired(cell.scores[metric], other.scores[metric])


def unpaired(score: Score, other: Score) -> Difference:
    """`score` minus `other`, from their intervals alone (Zou and Donner's MOVER)."""
    gap = score.mean - other.mean
    below = hypot(score.mean - score.low, other.high - other.mean)
    above = hypot(score.high - score.mean, other.mean - other.low)
    error = max(below if gap > 0 else above, 1e-9) / ndtri(1 - LEVEL / 2)
    change = Score(Change(gap), gap - below, gap + above)
    return Difference(change, Probability(2 * ndtr(-abs(gap) / error)), False)


def above_chance(cell: Cell) -> Difference:
    """ROC AUC minus one half, judged as the verdict of a run judges it."""
    area, runs = cell.scores["roc_auc"], list(cell.by_split("roc_auc").values())
    lead = Score(Change(area.mean - CHANCE), area.low - CHANCE, area.high - CHANCE)
    return Difference(lead, Probability(chance_p(area.mean, area.low, runs)), can_pair(runs))


def holm(differences: Sequence[Difference]) -> list[Difference]:
    """The differences, with p-values adjusted for being asked together."""
    p = np.array([difference.p for difference in differences])
    order = np.argsort(p)
    p[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return [replace(one, p=Probability(value)) for one, value in zip(differences, p, strict=True)]


@dataclass(frozen=True)
class Friedman:
    """Whether models rank alike over data sets.

    Attributes:
        ranks: (models,) mean ranks, 1 being the best.
        critical_difference: Nemenyi's: two ranks further apart than this differ at the 5 % level.
    """

    ranks: Floats
    statistic: float
    p: float
    critical_difference: float


def friedman(scores: Floats) -> Friedman:
    """Friedman's test, corrected for ties, on (data sets, models) scores where higher is better."""
    from scipy.stats import rankdata, studentized_range

    blocks, models = scores.shape
    ranks = rankdata(-scores.round(12), axis=1)
    centred = ranks - (models + 1) / 2
    spread = np.sum(centred**2)
    statistic = (models - 1) * np.sum(centred.sum(axis=0) ** 2) / spread if spread else 0.0
    distance = studentized_range.ppf(1 - LEVEL, models, np.inf) * np.sqrt(
        models * (models + 1) / (12 * blocks)
    )
    return Friedman(
        ranks.mean(axis=0), float(statistic), float(chdtrc(models - 1, statistic)), float(distance)
    )
