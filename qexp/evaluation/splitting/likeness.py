"""How alike rows are that lie near one another or share a code: facts that a split and the audit read."""

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset

# Rows are unrelated once their correlation is under this.
UNRELATED = 0.2
# So far from none, an effect is not chance even as the largest among hundreds of inputs.
STANDARD_ERRORS = 4
# These bound the cost on a large table, and leave far more than the measurements need.
MOST_COLUMNS, _MOST_ROWS, _MOST_SAMPLES = 256, 20_000, 1024
_PERIODS = 30


def labels_of(data: Dataset) -> Ints:
    """(rows,) classes. Rows that have no labels are normal."""
    return np.zeros(len(data), dtype=int) if data.y is None else data.y


def measurements(data: Dataset, *, beyond: float = 0) -> Floats:
    """(rows, columns): the numbers of a table, or each signal's mean and deviation.

    The middle 90 % of each run from 0 to 1. Extremes are clipped this far `beyond` that, so that a wild cell
    decides nothing. Gaps are the median.
    """
    table = data.X.select_dtypes("number")
    values = table.iloc[:, :: table.shape[1] // MOST_COLUMNS + 1].to_numpy(dtype=float)
    if data.signals is not None:
        samples = np.nan_to_num(data.signals[:, :MOST_COLUMNS, :_MOST_SAMPLES])
        values = np.hstack([values, samples.mean(axis=2), samples.std(axis=2)])
    if not values.size:
        return values
    known = np.isfinite(values)
    if not known.all():
        gaps = pd.DataFrame(np.where(known, values, np.nan))
        values = gaps.fillna(gaps.median()).fillna(0).to_numpy()
    low, high = np.percentile(values[:: len(values) // _MOST_ROWS + 1], [5, 95], axis=0)
    spread = np.where(high > low, high - low, 1)
    return (values.clip(low - beyond * spread, high + beyond * spread) - low) / spread


def crossed(*codes: Ints) -> Ints:
    """(rows,) a code from 0 for each combination of these (rows,) codes."""
    joint = np.zeros(len(codes[0]), dtype=np.int64)
    for each in codes:
        joint = pd.factorize(joint * (each.max(initial=0) + 2) + each)[0]
    return joint


def centred(values: Floats, strata: Ints) -> Floats:
    """(rows, columns) less the mean of each row's stratum, of which the (rows,) codes count from 0."""
    sizes, residuals = np.maximum(np.bincount(strata), 1), np.empty(values.shape, order="F")
    for index, column in enumerate(values.T):
        residuals[:, index] = column - (np.bincount(strata, column) / sizes)[strata]
    return residuals


def memory(values: Floats, strata: Ints) -> int:
    """The first distance, of 2, 4, 8 and so on, at which rows are unrelated; 0 if neighbours are.

    Args:
        values: (rows, columns) in order.
        strata: (rows,) codes. Only rows of one machine and class are compared, since either makes rows alike
            whether or not they are neighbours.

    Example:
        >>> steps, strata = np.random.default_rng(0).normal(size=(500, 3)), np.zeros(500, dtype=int)
        >>> memory(steps, strata), memory(steps[1:] + steps[:-1], strata[1:])
        (0, 2)
    """
    residuals, lag = centred(values, strata), 1
    while lag < len(residuals) and _are_related(residuals, strata, lag):
        lag *= 2
    return lag if lag > 1 else 0


def drifts(values: Floats, strata: Ints, times: Floats) -> bool:
    """Whether some input tells the period that a row is from, beyond its stratum and beyond chance.

    It is an analysis of variance over periods, which sees a drift too faint to make neighbours alike.

    Args:
        values: (rows, columns).
        strata: (rows,) codes of each row's machine and class.
        times: (rows,) which put the rows in order.
    """
    step = len(times) // _MOST_ROWS + 1
    rows = np.argsort(times, kind="stable")[::step]
    periods = pd.factorize(np.searchsorted(times[rows], times[rows]) * _PERIODS // len(rows))[0]
    residuals = centred(values[rows], strata[rows])
    between, within = periods.max(), len(rows) - periods.max() - len(np.unique(strata[rows]))
    if not between or within < 1 or not values.size:
        return False
    total, left = (np.square(each).sum(axis=0) for each in (residuals, centred(residuals, periods)))
    ratios = (total - left)[total > 1e-12] / np.maximum(left[total > 1e-12], 1e-12) * within / between
    return beyond_chance(ratios, between, within)


def beyond_chance(ratios: Floats, between: float, within: float) -> bool:
    """Whether one of these (inputs,) F ratios is too high for chance, or all are together, at 0.1 %.

    Args:
        between: With `within`, the degrees of freedom of each.
    """
    if not len(ratios):
        return False
    one = len(ratios) * fdtrc(between, within, ratios.max())
    many = fdtrc(between * len(ratios), within * len(ratios), ratios.mean())
    return bool(min(one, many) < 0.001)


def _are_related(residuals: Floats, strata: Ints, lag: int) -> bool:
    """Whether some column's correlation at this lag is over `UNRELATED`, and beyond chance."""
    first = np.flatnonzero(strata[:-lag] == strata[lag:])
    first = first[:: len(first) // _MOST_ROWS + 1]
    first = first[(residuals[first] != residuals[first + lag]).any(axis=1)]  # a copy is no neighbour
    if not len(first):
        return False
    earlier, later = residuals[first], residuals[first + lag]
    scale = np.sqrt((earlier**2).sum(axis=0) * (later**2).sum(axis=0))
    correlations = (earlier * later).sum(axis=0) / np.where(scale > 1e-18, scale, np.inf)
    return bool((correlations > max(UNRELATED, STANDARD_ERRORS / np.sqrt(len(first)))).any())
