"""Finds the training cells that cannot be measurements, such as a logger's 65535, and mends them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints

# A cell is wild if the gap between it and the rest of its column is this many times their range. In a
# normal row, beside a column without a long tail, less is enough.
WILD_GAP, _STRAY_GAP = 5, 2
# What loggers write for "no reading". These are wild at a gap of one range, however often they occur.
ERROR_CODES = [-99999, -32768, -32767, -9999, -999.9, -999, 999, 999.9, 9999, 32767, 65535, 99999, 2**32 - 1]
_FEWEST_ROWS = 10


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
    Far readings that keep together are a second way of running, and stay as they are.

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
    normal = labels[rows] == 0
    judged = {index: _judged(values[:, index], normal) for index in _suspect_columns(values)}
    # A set point has one value in a second state, as a code has, but the other sensors show the state.
    in_state = np.logical_or.reduce([state for _, state, _, _ in judged.values()], initial=False)
    for index, (far, _, low, high) in judged.items():
        column = values[:, index]
        wild = np.flatnonzero(far & (~in_state | is_error_code(column)))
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


def mend_wild_samples(
    table: pd.DataFrame, labels: Ints, *, channels: int, normal_only: bool
) -> tuple[pd.DataFrame, list[WildCell]]:
    """Like `mend_wild_cells`, for the (rows, channels * samples) of series, one channel after another.

    A channel is one sensor, so all its samples are judged together. A peak where few series have theirs is
    far from the other samples at that position, but is not wild.
    """
    shape = len(table), channels, table.shape[1] // channels
    by_channel = table.to_numpy(float).reshape(shape).swapaxes(1, 2).reshape(-1, channels)
    mended, cells = mend_wild_cells(
        pd.DataFrame(by_channel, copy=False), labels.repeat(shape[2]), normal_only=normal_only
    )
    if not cells:
        return table, cells
    values = mended.to_numpy().reshape(shape[0], -1, channels).swapaxes(1, 2).reshape(table.shape)
    names = table.columns.to_numpy().reshape(shape[1:])
    return pd.DataFrame(values, table.index, table.columns), [
        WildCell(cell.row // shape[2], names[int(cell.column), cell.row % shape[2]], cell.value)
        for cell in cells
    ]


def is_error_code(values: Floats) -> np.ndarray:
    """Which values are among those that loggers write for "no reading"."""
    return np.isin(values, ERROR_CODES) | (np.abs(values) >= 1e30)


def _suspect_columns(values: Floats) -> Ints:
    """The columns that reach far beyond their bulk, judged from a sample of the rows."""
    ordered = np.sort(values[:: len(values) // 5000 + 1], axis=0)
    present, columns = (~np.isnan(ordered)).sum(axis=0), np.arange(values.shape[1])
    low, high = ordered[present // 4, columns], ordered[present - 1 - present // 4, columns]
    reach = np.maximum(np.fmax.reduce(values) - high, low - np.fmin.reduce(values))
    return np.flatnonzero((reach > 2 * _STRAY_GAP * (high - low)) & (present >= _FEWEST_ROWS))


def _judged(column: Floats, normal: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, float]:
    """(rows,) which cells are wild and which are of a second state, and the range of the tame ones."""
    present = np.sort(column[~np.isnan(column)])
    plain = _without_own_code(present[~is_error_code(present)])
    far, state = np.zeros((2, len(column)), bool)
    if len(plain) < max(_FEWEST_ROWS, len(present) / 2):
        return far, state, present[0], present[-1]
    for sign in 1, -1:
        ordered = sign * plain[::sign]
        edge, stray = _last_before_gap(ordered)
        beyond = sign * column > edge
        if _keep_together(ordered[ordered > edge] - edge, len(ordered)):
            state |= beyond & (sign * column <= ordered[-1])
        else:
            far |= beyond & (sign * column <= ordered[-1]) & (normal | (not stray))
    tame = column[~far & (column >= plain[0]) & (column <= plain[-1])]
    low, high = tame.min(), tame.max()
    far |= (column < min(plain[0], low - (high - low))) | (column > max(plain[-1], high + (high - low)))
    return far, state, low, high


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


def _last_before_gap(ordered: Floats) -> tuple[float, bool]:
    """The value below the first wide gap in the upper tail, and whether that gap is only `_STRAY_GAP` wide.

    The tail is a hundredth of the cells, or a twentieth above a column that ends abruptly.
    """
    few, (first, median, third) = _few(len(ordered)), np.quantile(ordered, [0.25, 0.5, 0.75])
    above = np.arange(max(few, len(ordered) // 20), 0, -1)
    below = ordered[-above - 1]
    gaps, ranges = ordered[-above] - below, below - ordered[few]
    short = below - median < 4 * (third - first)
    wide = (gaps > WILD_GAP * ranges) & (short | (above <= few))
    found = np.flatnonzero((ranges > 0) & (wide | ((gaps > _STRAY_GAP * ranges) & short & (above <= few))))
    return (below[found[0]], not wide[found[0]]) if len(found) else (ordered[-1], False)


def _keep_together(distances: Floats, among: int) -> bool:
    """Whether far cells, by their sorted distances, lie about one level. One value must also be common."""
    steps = np.diff(distances) / distances[1:]
    if len(distances) < 3 or np.median(steps) >= 0.05:
        return False
    return bool(steps.any()) or len(distances) > _few(among)


def _few(count: int) -> int:
    """A hundredth of the cells, or up to three of a short column."""
    return max(-(-count // 100), min(3, count // 10))
