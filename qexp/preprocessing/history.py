"""A log's rows together with the rows before them, whether the log comes whole or a chunk at a time."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.data.positions import positions_by
from qexp.data.sources.past import Past


class History(NamedTuple):
    """Readings in which each row's past lies just above it.

    Attributes:
        readings: (all rows, sensors), with NaN for a gap.
        ages: (all rows,) how many of the rows just above each are its own past.
        rows: The positions of the rows in question. The others only serve as their past.
        stale: By a sensor's position, which of the `rows` have a gap that no earlier reading may fill.
        coarse: Likewise, those in which it has lost digits. Its steps then say nothing of the machine.
    """

    readings: Floats
    ages: Ints
    rows: Ints
    stale: Mapping[int, np.ndarray] = {}
    coarse: Mapping[int, np.ndarray] = {}

    @classmethod
    def of(cls, log: Dataset) -> "History":
        """A whole log, in which each machine's rows lie together in time order."""
        assert log.ages is not None and log.machines is not None
        begins = (np.diff(log.ages, prepend=np.inf) <= 0) | (np.diff(log.machines, prepend=-1) != 0)
        return cls(_readings(log), since(begins), np.arange(len(log)))

    def levels(self, past: Past) -> Floats:
        """(rows, columns) of `Past.inputs`."""
        first = max(self.rows.min(initial=len(self.ages)) - past.reach, 0)
        levels = past.inputs(self.readings[first:], self.ages[first:])[self.rows - first]
        for sensor, rows in self.stale.items():
            levels[rows, sensor :: self.readings.shape[1]] = np.nan
        return levels


class RecentRows:
    """Keeps each machine's latest rows, so that a log may come in chunks of any size."""

    def __init__(self, rows: int) -> None:
        self.rows = rows
        self._latest: dict[int, tuple[Floats, Ints]] = {}

    def history(self, chunk: Dataset) -> History:
        """The next chunk's rows, in which machines may be mixed, below the rows that were kept."""
        assert chunk.ages is not None and chunk.machines is not None
        readings, places, count = _readings(chunk), np.empty(len(chunk), np.int64), 0
        nothing = readings[:0], chunk.ages[:0]
        parts = [nothing]
        for machine, rows in positions_by(chunk.machines).items():
            kept, kept_ages = self._latest.get(machine, nothing)
            both, ages = np.concatenate([kept, readings[rows]]), np.concatenate([kept_ages, chunk.ages[rows]])
            self._latest[machine] = both[-self.rows :].copy(), ages[-self.rows :].copy()
            parts.append((both, np.minimum(ages, np.arange(len(ages)))))
            places[rows] = np.arange(count + len(kept), count + len(both))
            count += len(both)
        readings, ages = map(np.concatenate, zip(*parts, strict=True))
        return History(readings, ages, places)


def level_table(log: Dataset, history: History) -> pd.DataFrame:
    """A row for each of the log's: each sensor's recent mean and change, and then the categories."""
    assert log.plan is not None
    names = [column.name for column in log.plan.past_columns()]
    table = pd.DataFrame(history.levels(log.plan.past), log.X.index, names, copy=False)
    for name in log.plan.categories:
        if name not in log.plan.conditions:
            table[name] = log.X[name]
    return table


def since(begins: np.ndarray) -> Ints:
    """(rows,) how many rows lie between each and the latest beginning.

    Example:
        >>> since(np.array([True, False, False, True, False])).tolist()
        [0, 1, 2, 0, 1]
    """
    places = np.arange(len(begins))
    return places - np.maximum.accumulate(np.where(begins, places, 0))


def _readings(log: Dataset) -> Floats:
    assert log.plan is not None
    sensors = log.plan.sensors
    table = log.X if log.X.columns.tolist() == sensors else log.X[sensors]
    return np.ascontiguousarray(table.to_numpy(float))
