"""Intervals for a score, the paired test of a difference between two, and the test against chance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from qexp.arrays import Floats
from qexp.evaluation.summary import Estimate

LEVEL = 0.05
# The ROC AUC of guessing.
CHANCE = 0.5
# The level of the test against chance. It is strict, since the model and each reference take that test.
CHANCE_LEVEL = 0.01
# Each fold's test rows train the other folds, so a variance that takes the folds as independent is too small:
# by half where the labels mean nothing, and hardly at all where no one row moves the fit. This factor lies
# between the two, and scripts/simulate_verdicts.py measures the coverage that it gives.
SHARED_TRAINING = 1.6


def corrected_error(values: Floats, test_train_ratio: float) -> Floats:
    """Standard error of the mean of (folds, ...) values, with Nadeau and Bengio's correction."""
    return np.sqrt((1 / len(values) + test_train_ratio) * np.var(values, axis=0, ddof=1))


def corrected_interval(values: Floats, test_train_ratio: float) -> tuple[float, float]:
    """The 95 % t interval of the mean of two or more folds."""
    half = stdtrit(len(values) - 1, 0.975) * corrected_error(values, test_train_ratio)
    return float(values.mean() - half), float(values.mean() + half)


def wilson_bounds(shares: Floats | np.float64, counts: Floats | float) -> tuple[Floats, Floats]:
    """The 95 % interval of each share of so many independent trials, which must be above 0."""
    spread = ndtri(0.975) ** 2 / counts
    centre, half = shares + spread / 2, np.sqrt(spread * shares * (1 - shares) + spread**2 / 4)
    return np.maximum((centre - half) / (1 + spread), 0), np.minimum((centre + half) / (1 + spread), 1)


def sampling_variance(influence: Floats, units: int) -> tuple[float, float]:
    """The variance that comes from testing on these rows and not others, and its degrees of freedom.

    Args:
        influence: (slices,) how much each slice moves a score.
        units: How many independent units the rarest class has.
    """
    freedom = max(min(len(influence), units) - 1, 1)
    return float((influence**2).sum() * (freedom + 1) / freedom), freedom


@dataclass(frozen=True)
class Gap:
    """One score less another.

    Attributes:
        low: With `high`, the 95 % interval.
        p: Of the two-sided test that the difference is 0.
    """

    mean: float
    low: float
    high: float
    p: float

    @classmethod
    def of(cls, mean: float, variance: float, freedom: float, span: float = 1) -> "Gap":
        """By Student's t distribution. No gap can be wider than `span`."""
        error = np.sqrt(variance)
        half = stdtrit(freedom, 0.975) * error
        p = 2 * stdtr(freedom, -abs(mean) / error)
        return cls(mean, max(float(mean - half), -span), min(float(mean + half), span), float(p))


def can_pair(estimates: Sequence[Estimate]) -> bool:
    """Whether these estimates, of runs on one data set, hold what `paired_difference` needs."""
    return len({len(estimate.influence) for estimate in estimates}) == 1 and bool(estimates[0].influence)


def paired_difference(pairs: Sequence[tuple[Estimate, Estimate]], span: float = 1) -> Gap:
    """The first of each pair less the second, over one or more pairs of runs on one data set.

    Two things could make the difference come out otherwise: other test rows, and other fits. The first is
    measured over the slices of the data, which are many more than the folds and give the test its power.
    The second is whatever the folds, or else the runs, differ by beyond that.

    Example:
        >>> ahead = Estimate(mean=0.9, low=0.8, high=1, folds=[], influence=[0.01, -0.01] * 10, units=99)
        >>> behind = Estimate(mean=0.8, low=0.7, high=0.9, folds=[], influence=[0.011, -0.011] * 10, units=99)
        >>> found = paired_difference([(ahead, behind)])
        >>> round(found.low, 2), round(found.high, 2), found.p < 0.05
        (0.08, 0.12, True)
    """
    means = np.array([first.mean - second.mean for first, second in pairs])
    influences = [np.subtract(first.influence, second.influence) for first, second in pairs]
    sampling, freedom = _sampling(influences, [one for pair in pairs for one in pair], SHARED_TRAINING)
    gaps = means
    if all(len(first.folds) == len(second.folds) > 1 for first, second in pairs):
        gaps = np.concatenate([np.subtract(first.folds, second.folds) for first, second in pairs])
    if len(gaps) < 2:
        return Gap.of(float(means.mean()), sampling, freedom, span)
    # Several runs test the same rows, so their mean lessens the fits' variance but not the rows'.
    fitting = max(np.var(gaps, ddof=1) / len(gaps) - sampling / len(pairs), 0)
    total = sampling + fitting
    satterthwaite = total**2 / (sampling**2 / freedom + fitting**2 / (len(gaps) - 1))
    return Gap.of(float(means.mean()), total, min(satterthwaite, freedom), span)


def chance_p(mean: float, low: float, areas: Sequence[Estimate]) -> float:
    """The p-value of a ROC AUC against guessing. It is under `LEVEL` if its interval or a test says so.

    Where periods or machines differ much in how well they score, the interval reaches down to chance for a
    new one, although the tested rows as a whole are plainly above it. The test sees that. If the labels mean
    nothing, every fit has a true ROC AUC of one half, so it leaves out how the folds' fits differ, and
    doubles the variance for their shared training rows.

    Args:
        mean: With `low`, the score and the lower end of its interval.
        areas: The runs on one data set that it is the mean of.

    Example:
        >>> area = Estimate(mean=0.8, low=0.4, high=1, folds=[], influence=[0.01, -0.01] * 10, units=99)
        >>> round(chance_p(0.8, 0.4, []), 2), round(chance_p(0.8, 0.4, [area]), 3)
        (0.14, 0.001)
    """
    if mean <= CHANCE:
        return 1.0
    p = float(2 * ndtr((CHANCE - mean) * ndtri(1 - LEVEL / 2) / max(mean - low, 1e-9)))
    if not can_pair(areas):
        return p
    variance, freedom = _sampling([area.influence for area in areas], areas, 2)
    return min(p, Gap.of(mean - CHANCE, variance, freedom).p * LEVEL / CHANCE_LEVEL)


def _sampling(influences: ArrayLike, estimates: Sequence[Estimate], factor: float) -> tuple[float, float]:
    """`sampling_variance` of the mean (runs, slices) influence, times a factor for shared training rows."""
    units = max(min(estimate.units for estimate in estimates), 1)
    variance, freedom = sampling_variance(np.mean(np.asarray(influences), axis=0), units)
    # Scores that agree on every row so far may still part on the next unit.
    return factor * variance + (0.5 / units) ** 2, freedom
