"""Lets a model of a log put up with sensors that wander while the machine is healthy.

A sensor that has wandered will wander further. So each training row is moved by a random offset in such a
sensor, and any model then learns that its level says little. Its recent change stays an input, so that a
sudden step is still seen. Rows that are scored are never moved.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from qexp.arrays import Floats
from qexp.data.sources.past import PastColumn

# A sensor wanders if rows that are far apart in time differ at least this many times as much, by variance,
# as rows that are fairly close. At twice this ratio it gets the whole allowance.
WANDERING = 2.0
# The offsets' deviation: for a level, in deviations of the wandering; for a change, in its own deviations.
LEVEL_ALLOWANCE, CHANGE_ALLOWANCE = 10.0, 2.0
_CLOSE, _FAR = (30, 24, 19, 15), (5, 4, 3, 2)  # lags, as parts of the number of rows
_FEWEST_ROWS, _MOST_PAIRS = 60, 20_000


@dataclass(frozen=True)
class Drift:
    """The inputs of a log's wandering sensors, each with the deviation of its offsets.

    Attributes:
        moved: For each offset, the inputs that it moves and its deviation.
        unused: The changes of the steady sensors, whose levels say it all.
    """

    moved: Sequence[tuple[list[str], float]]
    unused: list[str]

    @classmethod
    def of(cls, normal: pd.DataFrame, columns: Sequence[PastColumn], *, allowed: bool = True) -> "Drift":
        """Judge each sensor from the normal rows' (rows, inputs), in time order."""
        moved, unused = [], []
        for change in (column for column in columns if column.moment is None):
            levels = [each.name for each in columns if each.sensor == change.sensor and each is not change]
            wander = wandering(normal[change.sensor].to_numpy()) if allowed else 0
            if wander:
                moved.append((levels, LEVEL_ALLOWANCE * wander))
                moved.append(([change.name], CHANGE_ALLOWANCE * float(normal[change.name].std())))
            else:
                unused.append(change.name)
        return cls(moved, unused)

    def applied(self, training: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        """The training rows with their offsets, and without the unused inputs."""
        training = training.drop(columns=self.unused)
        for names, deviation in self.moved:
            training[names] += rng.normal(0, deviation, (len(training), 1))
        return training


def wandering(values: Floats) -> float:
    """The deviation of the slow part of a sensor's (rows,) readings; 0 for a steady or a cycling one.

    Example:
        >>> noise = np.random.default_rng(0).normal(size=1000)
        >>> wandering(noise), round(wandering(noise + np.arange(1000) / 50))
        (0.0, 5)
    """
    values = values[~np.isnan(values)]
    if len(values) < _FEWEST_ROWS:
        return 0.0
    stride = len(values) // _MOST_PAIRS + 1

    def variance(parts: tuple[int, ...]) -> float:
        lags = [len(values) // part for part in parts]
        return float(
            np.mean([np.mean((values[lag::stride] - values[:-lag:stride]) ** 2) / 2 for lag in lags])
        )

    close, far = variance(_CLOSE), variance(_FAR)
    # A flag or a set point that moved once or twice has not wandered.
    if far <= WANDERING * close or np.count_nonzero(np.diff(values)) < len(values) / 50:
        return 0.0
    return float(np.sqrt(far - close) * min(far / close / WANDERING - 1, 1))
