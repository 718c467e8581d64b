"""Uncertainty of a mean over folds that share training rows."""

import numpy as np
from scipy.special import ndtri, stdtrit

from qexp.arrays import Floats


def corrected_error(values: Floats, test_train_ratio: float) -> float:
    """Standard error of the mean of two or more folds, with Nadeau and Bengio's correction."""
    return float(np.sqrt((1 / len(values) + test_train_ratio) * np.var(values, ddof=1)))


def corrected_interval(values: Floats, test_train_ratio: float) -> tuple[float, float]:
    """The 95 % t interval of the mean of two or more folds."""
    half = stdtrit(len(values) - 1, 0.975) * corrected_error(values, test_train_ratio)
    return float(values.mean() - half), float(values.mean() + half)


def wilson_interval(share: float, count: float) -> tuple[float, float]:
    """The 95 % interval of a share of `count` independent trials."""
    if count <= 0:
        return 0.0, 1.0
    spread = ndtri(0.975) ** 2 / count
    centre = share + spread / 2
    half = np.sqrt(spread * share * (1 - share) + spread**2 / 4)
    return float((centre - half) / (1 + spread)), float((centre + half) / (1 + spread))
