"""How alike neighbouring rows are: whether a file is a log, and how far apart its rows are independent."""

from functools import cached_property

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.evaluation.splitting.lone_faults import STANDARD_ERRORS, centred, safe_to_shuffle

# Correlations between neighbours: over the first they are plainly alike, and under the second unrelated.
ALIKE, UNRELATED = 0.3, 0.2
# Even a faint drift lets a model find the period that a row is from, and so how common faults were just then.
# An input over the second bound tells the time outright.
FAINT, SMOOTH = 0.1, 0.9
# The distances, in rows, over which faint drifts are added up.
NEAR = range(1, 9)
# Normal rows lead up to the faults if they cover this share of the way.
LEADING = 0.25
# A counter or a running total has at least this share of its steps near the usual one.
EVEN_STEPS = 0.75
# A meter moves in at least this share of the rows. Sorted readings, being rounded, often do not.
RUNNING = 0.4
# These bound the cost on a large table, and leave far more than the judgement needs.
MOST_COLUMNS, MOST_PAIRS, MOST_SAMPLES = 256, 20_000, 1024
MOST_LEVELS, STRETCHES, SHORTEST_STRETCH = 20, 40, 50
LONG_STRETCHES = 3


class Neighbours:
    """Compares each row with the ones that follow it in its machine or recording.

    Only rows of one class are compared, since a fault makes rows alike whether or not they are neighbours.

    Args:
        labels: (rows,) classes.

    Example:
        >>> steps = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 3)))
        >>> labels = np.zeros(500, dtype=int)
        >>> Neighbours(Dataset(X=steps), labels).alike, Neighbours(Dataset(X=steps.cumsum()), labels).alike
        (False, True)
    """

    def __init__(self, data: Dataset, labels: Ints) -> None:
        sources = [codes for codes in (data.recording, data.machines, data.groups) if codes is not None]
        keys = sources if data.time is None else [data.time, *sources]
        order = np.lexsort(keys) if keys else np.arange(len(labels))
        self._labels, self._values = labels[order], measurements(data)[order]
        self._categories = [column.cat.codes.to_numpy()[order] for _, column in _categorical(data).items()]
        self._strata = self._labels
        for codes in sources:
            self._strata = _crossed(self._strata, codes[order])

    @cached_property
    def memory(self) -> int:
        """The first distance, of 2, 4, 8 and so on, at which rows are unrelated; 0 if neighbours are."""
        residuals, lag, related = centred(_scaled(self._values), self._strata), 1, False
        while lag < len(residuals) and _exceeds(*_correlations(residuals, self._strata, lag), UNRELATED):
            lag, related = 2 * lag, True
        return lag if related else 0

    @cached_property
    def alike(self) -> bool:
        """Whether neighbours are plainly alike, for a reason other than that the table was sorted."""
        strata = self._strata
        for column in [*self._categories, *self._values.T]:
            if _lies_in_levels(column, strata):
                strata = _crossed(strata, pd.factorize(column)[0])
        rising, counters = _monotonic(self._values, strata)
        values, sort_keys = self._values[:, ~rising], self._values[:, rising & ~counters]
        scaled = _scaled(values)
        residuals = centred(scaled, strata)
        likeness = _correlations(residuals, strata, 1)
        if not np.ptp(self._labels):
            drifts = _exceeds(*likeness, ALIKE)
        else:
            drifts = _exceeds(*likeness, FAINT) or _alike_together(residuals, strata)
        if not drifts or (not _exceeds(*likeness, SMOOTH) and safe_to_shuffle(scaled, self._labels)):
            return False
        normal = np.flatnonzero(self._labels == 0)
        sorted_by_class = self._labels.any() and len(normal) and np.ptp(normal) == len(normal) - 1
        if sort_keys.size and _wanders(values, strata, sort_keys):
            return True
        if sort_keys.size or (sorted_by_class and not _leads_up_to_faults(scaled, normal)):
            return _alike_in_stretches(values, strata, sort_keys)
        return True


def _categorical(data: Dataset) -> pd.DataFrame:
    return data.X.select_dtypes("category").iloc[:, :MOST_COLUMNS]


def measurements(data: Dataset) -> Floats:
    """(rows, columns): the numbers of a table, or each signal's mean and deviation. Gaps are the median."""
    table = data.X.select_dtypes("number")
    values = table.iloc[:, :: table.shape[1] // MOST_COLUMNS + 1].to_numpy(dtype=float)
    if data.signals is not None:
        samples = np.nan_to_num(data.signals[:, :MOST_COLUMNS, :MOST_SAMPLES])
        values = np.hstack([values, samples.mean(axis=2), samples.std(axis=2)])
    known = np.isfinite(values)
    if not known.all():
        gaps = pd.DataFrame(np.where(known, values, np.nan))
        values = gaps.fillna(gaps.median()).fillna(0).to_numpy()
    return values


def _crossed(first: Ints, second: Ints) -> Ints:
    """A code for each pair of codes."""
    return pd.factorize(first * (second.max() + 1) + second)[0]


def _scaled(values: Floats) -> Floats:
    """From 0 to 1. Extremes are clipped, so that a wild cell decides nothing."""
    if not values.size:
        return values
    low, high = np.percentile(values[:: len(values) // MOST_PAIRS + 1], [5, 95], axis=0)
    return (values.clip(low, high) - low) / np.where(high > low, high - low, 1)


def _pairs(strata: Ints, lag: int) -> Ints:
    """The first rows of pairs that lie `lag` apart in one stratum."""
    first = np.flatnonzero(strata[:-lag] == strata[lag:])
    return first[:: len(first) // MOST_PAIRS + 1]


def _paired(residuals: Floats, strata: Ints, lag: int) -> tuple[Floats, Floats]:
    """The earlier and the later rows of the `_pairs`. A copy of a row is no neighbour."""
    first = _pairs(strata, lag)
    first = first[(residuals[first] != residuals[first + lag]).any(axis=1)]
    return residuals[first], residuals[first + lag]


def _correlations(residuals: Floats, strata: Ints, lag: int) -> tuple[Floats, int]:
    """Each column's correlation at this lag, and the number of pairs."""
    earlier, later = _paired(residuals, strata, lag)
    scale = np.sqrt((earlier**2).sum(axis=0) * (later**2).sum(axis=0))
    return (earlier * later).sum(axis=0) / np.where(scale > 1e-18, scale, np.inf), len(earlier)


def _exceeds(correlations: Floats, pairs: int, bound: float) -> bool:
    """Whether some correlation is over the bound, and further from none than chance would put it."""
    return pairs > 0 and bool((correlations > max(bound, STANDARD_ERRORS / np.sqrt(pairs))).any())


def _alike_together(residuals: Floats, strata: Ints) -> bool:
    """Whether the columns' correlations add up to a faint drift, as a model would add them up."""
    if not residuals.size:
        return False
    standard = residuals / np.maximum(residuals.std(axis=0), 1e-9)
    products = np.concatenate([np.einsum("ij,ij->i", *_paired(standard, strata, lag)) for lag in NEAR])
    evident = products.sum() > STANDARD_ERRORS * np.linalg.norm(products)
    return bool(evident and products.mean() > FAINT)


def _leads_up_to_faults(values: Floats, normal: Ints) -> bool:
    """Whether a stretch of normal rows moves towards the faults beside it, as sorted rows do not."""
    if len(normal) < SHORTEST_STRETCH:
        return False
    for faults, towards in (values[normal[-1] + 1 :], normal), (values[: normal[0]], normal[::-1]):
        if len(faults):
            step = faults.mean(axis=0) - values[normal].mean(axis=0)
            far, _, near = np.array_split(values[towards] @ step, 3)
            error = np.sqrt(far.var() / len(far) + near.var() / len(near))
            if near.mean() - far.mean() > max(STANDARD_ERRORS * error, LEADING * step @ step):
                return True
    return False


def _lies_in_levels(column: np.ndarray, strata: Ints) -> bool:
    """Whether the column has a few values, each of which fills one stretch of a stratum."""
    changes = np.count_nonzero((column[1:] != column[:-1]) & (strata[1:] == strata[:-1]))
    if not 0 < changes < min(MOST_LEVELS * (strata.max() + 1), len(column) / 10):
        return False
    return changes <= _crossed(strata, pd.factorize(column)[0]).max() - strata.max()


def _monotonic(values: Floats, strata: Ints) -> tuple[np.ndarray, np.ndarray]:
    """Which columns nearly always move one way, and which of those are counters or running totals.

    Those rise in steps of much the same size. Of the steps between sorted values, under half lie within
    a factor of two of their median.
    """
    first = _pairs(strata, 1)
    steps = values[first + 1] - values[first]
    up, down = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    one_way = np.maximum(up, down) > 0.9 * (up + down)
    if not len(first):
        return one_way, one_way
    sizes = np.abs(steps)
    usual = np.median(sizes, axis=0)
    even = ((sizes > usual / 2) & (sizes < 2 * usual)).mean(axis=0) > EVEN_STEPS
    return one_way, one_way & even


def _alike_in_stretches(values: Floats, strata: Ints, sort_keys: Floats) -> bool:
    """Whether neighbours are alike within most short stretches, beyond what the sort keys explain.

    Sorting makes a column follow a smooth curve, or step from one level to the next, with independent
    scatter about it. In a log the scatter itself carries over from row to row.
    """
    length = max(SHORTEST_STRETCH, min(len(values) // STRETCHES, MOST_PAIRS // STRETCHES))
    starts = np.linspace(0, max(len(values) - length, 0), min(len(values) // length, STRETCHES) or 1)
    found, pairs = [], 0
    for start in starts.astype(int):
        rows = slice(start, start + length)
        known = np.column_stack([strata[rows, None] == np.unique(strata[rows]), sort_keys[rows]])
        residuals = values[rows] - known @ np.linalg.lstsq(known, values[rows])[0]
        correlations, count = _correlations(residuals, strata[rows], 1)
        found.append(correlations)
        pairs += count
    return _exceeds(np.median(found, axis=0), pairs, ALIKE)


def _wanders(values: Floats, strata: Ints, sort_keys: Floats) -> bool:
    """Whether some column strays from a smooth curve of the sort keys for many rows on end.

    A meter that only rises looks like a sort key. But a sorted table's other columns follow the key along
    a simple curve, while a log's sensors wander.
    """
    # Rows with equal keys are alike in a sorted table too, so one stands for them all.
    sample = np.flatnonzero(np.diff(sort_keys, axis=0).any(axis=1))
    if len(sample) < max(RUNNING * len(values), SHORTEST_STRETCH):
        return False
    sample = sample[:: len(sample) // MOST_PAIRS + 1]
    # A key that starts again, as in a table sorted by two columns, is no meter.
    if not (pd.DataFrame(sort_keys[sample]).rank().corrwith(pd.Series(sample)).abs() > SMOOTH).any():
        return False
    found, pairs = [], 0
    for rows in np.array_split(sample, LONG_STRETCHES):
        keys = np.column_stack([sort_keys[rows], rows])
        keys = (keys - keys.mean(axis=0)) / np.maximum(keys.std(axis=0), 1e-12)
        known = np.hstack([keys, keys**2, keys**3])
        ranks = pd.DataFrame(values[rows]).rank().to_numpy()  # which no wild cell can bend
        own, known = centred(ranks, strata[rows]), centred(known, strata[rows])
        correlations, count = _correlations(own - known @ np.linalg.lstsq(known, own)[0], strata[rows], 1)
        found.append(correlations)
        pairs += count
    return _exceeds(np.median(found, axis=0), pairs, FAINT)
