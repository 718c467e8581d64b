"""On a log, a score counts only once it has lasted: each row gets the median of the latest few."""

import numpy as np

from qexp.arrays import Floats, Ints
from qexp.data.positions import positions_by

_BLOCK_VALUES = 2**20


def lasting(scores: Floats, past: Ints, rows: int, quiet: float) -> Floats:
    """(rows,) the score that most of each row's latest `rows` reach.

    Args:
        scores: In time order.
        past: For each, how many of the scores just before it belong to its own stretch of the log.
        rows: How many count, the row itself included.
        quiet: A normal score. No row gets more until its stretch is long enough to have a majority.

    Example:
        >>> lasting(np.array([9.0, 1, 1, 9, 1, 9, 9]), np.arange(7), 3, quiet=0).tolist()
        [0.0, 1.0, 1.0, 1.0, 1.0, 9.0, 9.0]
    """
    result, middle, step = np.empty(len(scores)), (rows - 1) // 2, _BLOCK_VALUES // rows
    back = np.arange(rows)
    for start in range(0, len(scores), step):
        places = np.arange(start, min(start + step, len(scores)))[:, None]
        own = back <= np.minimum(past[places], places)
        windows = np.where(own, scores.take(places - back, mode="clip"), -np.inf)
        windows.sort(axis=1)
        result[start : start + step] = windows[:, middle]
    return np.where(result == -np.inf, np.minimum(scores, quiet), result)


def past_among(numbers: Ints, ages: Ints) -> Ints:
    """For some rows of a log, how many of those just before each are its own past.

    Args:
        numbers: (rows,) their places in the log.
        ages: Those of all the log's rows; see `Dataset.ages`.
    """
    places = np.arange(len(numbers))
    begins = (np.diff(numbers, prepend=-2) != 1) | (ages[numbers] <= ages[numbers - 1])
    return places - np.maximum.accumulate(np.where(begins, places, 0))


class RecentScores:
    """Keeps each machine's latest scores, so that a log may come in chunks of any size."""

    def __init__(self, rows: int, quiet: float) -> None:
        self.rows, self.quiet = rows, quiet
        self._latest: dict[int, Floats] = {}

    def lasting(self, scores: Floats, ages: Ints, machines: Ints) -> Floats:
        """As the function `lasting`, for the next rows of a log."""
        result = np.empty(len(scores))
        for machine, rows in positions_by(machines).items():
            before = self._latest.get(machine, np.empty(0))
            both = np.concatenate([before, scores[rows]])
            past = np.concatenate([np.zeros(len(before), int), ages[rows]])
            result[rows] = lasting(both, past, self.rows, self.quiet)[len(before) :]
            self._latest[machine] = both[-self.rows :].copy()
        return result
