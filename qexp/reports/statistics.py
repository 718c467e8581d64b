"""The test among many models over several data sets."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from qexp.arrays import Floats
from qexp.evaluation.scores.intervals import LEVEL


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
