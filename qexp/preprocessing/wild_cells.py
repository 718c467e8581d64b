"""Finds the training cells that cannot be measurements, such as a logger's 65535, and mends them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints

# A cell is wild if the gap between it and the rest of its column is this many times their range.
WILD_GAP = 5
# What loggers write for "no reading". These are wild at a gap of one range, however often they occur.
ERROR_CODES = [-99999, -32768, -32767, -9999, -999.9, -999, 999, 999.9, 9999, 32767, 65535, 99999, 2**32 - 1]
_HUGE = 1e30
# The gap that is enough in a normal row, where the rest of the column has no long tail.
_STRAY_GAP = 2
_MOST_SCATTERED = 20
_FEWEST_ROWS, _FEWEST_FOR_STRAYS, _SAMPLED_ROWS = 10, 50, 5000


class WildCell(NamedTuple):
    """A wild cell: the position of its row in the table, its column, and its value."""

    row: int
    column: str
    value: float


def mend_wild_cells(
    table: pd.DataFrame, labels: Ints, *, normal_only: bool
) -> tuple[pd.DataFrame, list[WildCell]]:
    """The table without wild cells, and those that it had.

    In a normal row such a cell becomes a gap. In a fault's row it may be the very sign of the fault, so
    it stays the most extreme value of its column, but comes in to one range beyond the others.

    Args:
        table: (rows, features) that a model will learn from or be tuned on.
        labels: (rows,) classes; 0 is normal.
        normal_only: Judge and mend the normal rows alone.

    Example:
        >>> table = pd.DataFrame({"temp": [*range(50, 70), 65535.0]})
        >>> mend_wild_cells(table, np.zeros(21, int), normal_only=True)[1]
        [WildCell(row=20, column='temp', value=65535.0)]
    """
    numbers = table.select_dtypes("number")
    rows = np.flatnonzero(labels == 0) if normal_only else np.arange(len(table))
    values, found = numbers.to_numpy(float)[rows], list[WildCell]()
    if len(rows) < _FEWEST_ROWS:
        return table, found
    for index in _suspect_columns(values):
        column = values[:, index]
        low, high = _tame_range(column)
        outside = (column < low) | (column > high)
        least, most = _without_strays(column[~outside])
        wild = np.flatnonzero(outside | ((labels[rows] == 0) & ((column < least) | (column > most))))
        if not len(wild):
            continue
        name, width = numbers.columns[index], high - low or 1.0
        mended = table[name].to_numpy(float, copy=True)
        brought_in = column[wild].clip(low - width, high + width)
        mended[rows[wild]] = np.where(labels[rows[wild]] == 0, np.nan, brought_in)
        table = table.copy(deep=False)
        table[name] = mended
        found += [WildCell(int(rows[row]), name, float(column[row])) for row in wild]
    return table, found


def _tail(count: Ints | int) -> Ints:
    """How many cells at either end of a column may be wild: a hundredth, or up to three of a few."""
    return np.maximum(np.ceil(count / 100), np.minimum(3, count // 10)).astype(int)


def _suspect_columns(values: Floats) -> Ints:
    """The columns that are worth sorting whole, judged from a sample of the rows."""
    ordered = np.sort(values[:: len(values) // _SAMPLED_ROWS + 1], axis=0)
    present, columns = (~np.isnan(ordered)).sum(axis=0), np.arange(values.shape[1])
    tail = np.minimum(2 * _tail(present), present // 2)
    low, high = ordered[tail, columns], ordered[present - 1 - tail, columns]
    least, most = np.fmin.reduce(values), np.fmax.reduce(values)
    outlying = np.maximum(most - high, low - least) > high - low
    tail = present // 16  # a little more than the strays may be, since this is a sample
    lower, upper = ordered[tail, columns], ordered[present - 1 - tail, columns]
    outlying |= (np.maximum(most - upper, lower - least) > _STRAY_GAP * (upper - lower)) & (upper > lower)
    middle = np.abs([ordered[present // 4, columns], ordered[present - 1 - present // 4, columns]]).max(
        axis=0
    )
    repeats = ((low == least) & (-least > WILD_GAP * middle)) | ((high == most) & (most > WILD_GAP * middle))
    coded = repeats | _is_code(least) | _is_code(most)
    return np.flatnonzero((outlying | coded) & (present >= _FEWEST_ROWS))


def _is_code(values: Floats) -> np.ndarray:
    return np.isin(values, ERROR_CODES) | (np.abs(values) >= _HUGE)


def _tame_range(column: Floats) -> tuple[float, float]:
    """The least and the greatest value that is not wild."""
    present = np.sort(column[~np.isnan(column)])
    plain = _without_own_code(present[~_is_code(present)])
    if len(plain) < max(_FEWEST_ROWS, len(present) / 2):
        return present[0], present[-1]
    tail = int(_tail(len(plain)))
    low, high = -_last_before_gap(-plain[::-1], tail), _last_before_gap(plain, tail)
    near = present[(present >= low - (high - low)) & (present <= high + (high - low))]
    return near[0], near[-1]


def _without_own_code(ordered: Floats) -> Floats:
    """Without one value that dwarfs a measured column in up to a fifth of its cells, such as 6553.5."""
    if not len(ordered):
        return ordered
    largest = ordered[np.abs(ordered).argmax()]
    rest = ordered[ordered != largest]
    if len(rest) < 0.8 * len(ordered) or len(np.unique(rest)) < _FEWEST_ROWS:
        return ordered
    dwarfs = abs(largest) > WILD_GAP * max(np.abs(rest).max(), rest[-1] - rest[0])
    return rest if dwarfs else ordered


def _last_before_gap(ordered: Floats, tail: int) -> float:
    """The value below the first wild gap in the upper tail. A long tail that thins out slowly has none."""
    upper = ordered[-tail - 1 :]
    ranges = upper[:-1] - ordered[tail]
    gaps = np.flatnonzero((np.diff(upper) > WILD_GAP * ranges) & (ranges > 0))
    return upper[gaps[0]] if len(gaps) else upper[-1]


def _without_strays(column: Floats) -> tuple[float, float]:
    """The least and the greatest value that a normal row is believed to have."""
    ordered = np.sort(column[~np.isnan(column)])
    if len(ordered) < _FEWEST_FOR_STRAYS:
        return ordered[0], ordered[-1]
    return -_last_before_strays(-ordered[::-1]), _last_before_strays(ordered)


def _last_before_strays(ordered: Floats) -> float:
    """The value below any strays above a short tail: a few cells, or somewhat more if they scatter.

    Cells that keep together, or dozens of them, are a second way of running.
    """
    most, (first, median, third) = len(ordered) // 20, ordered[np.arange(1, 4) * len(ordered) // 4]
    below, above = ordered[-most - 1 : -1], ordered[-most:]
    gaps, ranges = above - below, below - ordered[most]
    short = below - median < 4 * (third - first)
    counts = np.arange(most, 0, -1)
    few = (counts <= _tail(len(ordered))) & (gaps > _STRAY_GAP * ranges)
    scattered = (counts <= _MOST_SCATTERED) & (gaps > WILD_GAP * ranges) & (ordered[-1] - above > gaps / 2)
    found = np.flatnonzero(short & (few | scattered))
    return below[found[0]] if len(found) else ordered[-1]
