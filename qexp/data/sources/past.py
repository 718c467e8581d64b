"""What a row of a log sees of its own past."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qexp.arrays import Floats, Ints
from qexp.errors import require
from qexp.storable import Storable

MOST_ROWS_BACK = 10_000


class PastColumn(NamedTuple):
    """One input that is made from a sensor.

    Attributes:
        moment: Its step in time, from 0 for the oldest. None for the sensor's recent change.
    """

    name: str
    sensor: str
    moment: int | None


@dataclass(frozen=True, kw_only=True)
class Past(Storable):
    """Turns each sensor into its recent mean and its recent change. No later row is ever read.

    Attributes:
        smoothing: The mean is over this many rows, the row itself included.
        lag: The change is since this many rows ago. A reading also stands in for missing ones this long.
        steps: How many successive means a row has, for a model that takes steps in time.

    Example:
        >>> Past(smoothing=2, lag=1).inputs(np.array([[0.0], [2], [6]]), np.arange(3)).tolist()
        [[0.0, 0.0], [1.0, 1.0], [4.0, 3.0]]
    """

    smoothing: int = 3
    lag: int = 30
    steps: int = 1

    def __post_init__(self) -> None:
        for name in "smoothing", "lag", "steps":
            value = getattr(self, name)
            require(1 <= value <= MOST_ROWS_BACK, f"dataset.{name}={value}: give 1 to {MOST_ROWS_BACK:,}.")

    @property
    def reach(self) -> int:
        """How many earlier rows can affect a row's inputs."""
        return self.lag + self.smoothing - 1 + max(self.lag, (self.steps - 1) * self.smoothing)

    def columns(self, sensors: list[str]) -> list[PastColumn]:
        """The columns of `inputs`, in order."""
        columns = []
        for moment in range(self.steps):
            ago = (self.steps - 1 - moment) * self.smoothing
            columns += [PastColumn(f"{name} ({ago} back)" if ago else name, name, moment) for name in sensors]
        return columns + [PastColumn(f"{name} (change)", name, None) for name in sensors]

    def inputs(self, readings: Floats, ages: Ints) -> Floats:
        """(rows, columns) for one machine's (rows, sensors) readings, in time order.

        Args:
            readings: NaN is a missing one. A row with none at all gets no inputs either.
            ages: (rows,) how many rows came before each since the last gap or restart.
        """
        rows, missing = np.arange(len(readings)), np.isnan(readings)
        ages, complete = np.minimum(ages, rows), not missing.any()

        def back(values: Floats, count: int) -> Floats:
            return values.take(rows - np.minimum(ages, count), axis=0) if count else values

        if not complete:
            latest = np.maximum.accumulate(np.where(missing, 0, rows[:, None]), axis=0)
            fresh = rows[:, None] - latest <= np.minimum(ages, self.lag)[:, None]
            readings = np.where(fresh, np.take_along_axis(readings, latest, axis=0), np.nan)
        # Each mean is summed afresh, so that its digits do not depend on where a chunk began. Summing the
        # differences from the row itself keeps a constant exact.
        total = np.zeros_like(readings)
        for count in range(1, self.smoothing):
            difference = back(readings, count) - readings
            total += difference if complete else np.nan_to_num(difference)
        means = readings + total / self.smoothing
        moments = [back(means, ago * self.smoothing) for ago in reversed(range(self.steps))]
        inputs = np.hstack([*moments, means - back(means, self.lag)])
        if not complete:
            inputs[missing.all(axis=1)] = np.nan
        return inputs
