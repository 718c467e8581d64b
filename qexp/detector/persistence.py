"""On a log, a row is judged with those before it: a score must last, and an alarm echoes for a while."""

from collections.abc import Callable

import numpy as np

from qexp.arrays import Floats, Ints
from qexp.data.positions import positions_by
from qexp.preprocessing.views import LENGTHS

# A fault that filled the shortest window over time stays in the next one for as long as that is.
_FILLS, _STAYS = LENGTHS[:2]
ECHO_ROWS = _FILLS + _STAYS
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


def echoes(alarms: np.ndarray, past: Ints) -> np.ndarray:
    """(rows,) which rows without an alarm come soon after a long run of alarms in their own past.

    Example:
        >>> alarms = np.repeat([1, 0, 1, 0], [3, 50, 20, 50])
        >>> np.flatnonzero(echoes(alarms, past=np.arange(123)))[[0, -1]]
        array([ 73, 104])
    """
    alarms, places = alarms > 0, np.arange(len(alarms))

    def rows_since(marked: np.ndarray) -> Ints:
        return places - np.maximum.accumulate(np.where(marked, places, -1))

    since_filled = rows_since(np.minimum(rows_since(~alarms), past + 1) >= _FILLS)
    return ~alarms & (since_filled <= np.minimum(np.minimum(past, places), _STAYS))


def past_among(numbers: Ints, ages: Ints) -> Ints:
    """For some rows of a log, how many of those just before each are its own past.

    Args:
        numbers: (rows,) their places in the log.
        ages: Those of all the log's rows; see `Dataset.ages`.
    """
    places = np.arange(len(numbers))
    begins = (np.diff(numbers, prepend=-2) != 1) | (ages[numbers] <= ages[numbers - 1])
    return places - np.maximum.accumulate(np.where(begins, places, 0))


class Recent:
    """Keeps each machine's latest values, so that a log may come in chunks of any size.

    Args:
        rule: A function of (rows,) values and their past, such as `echoes`.
        rows: How many earlier values it looks at.
    """

    def __init__(self, rule: Callable[[np.ndarray, Ints], np.ndarray], rows: int) -> None:
        self.rule, self.rows = rule, rows
        self._latest: dict[int, tuple[np.ndarray, Ints]] = {}

    def __call__(self, values: np.ndarray, ages: Ints, machines: Ints) -> Floats:
        """(rows,) what the rule gives for the next rows of a log."""
        result = np.empty(len(values))
        for machine, rows in positions_by(machines).items():
            kept, kept_ages = self._latest.get(machine, (values[:0], ages[:0]))
            both, past = np.concatenate([kept, values[rows]]), np.concatenate([kept_ages, ages[rows]])
            result[rows] = self.rule(both, past)[len(kept) :]
            self._latest[machine] = both[-self.rows :].copy(), past[-self.rows :].copy()
        return result
