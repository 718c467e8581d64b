"""Lets a model of a log put up with sensors that wander while the machine is healthy.

A sensor that has wandered will wander further. So each training row is moved by a random offset in such a
sensor, and any model then learns that its level says little. Its recent change stays an input, so that a
sudden step is still seen. Rows that are scored are never moved.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.positions import positions_by
from qexp.data.sources.past import PastColumn

# A sensor wanders if rows that are far apart in time differ at least this many times as much, by variance,
# as rows that are fairly close. At twice this ratio it gets the whole allowance.
WANDERING = 2.0
# The deviation of a level's offsets, in deviations of its wandering. A sensor that follows a slow cycle,
# or moved in one step, gives no sign that it will go much further.
LEVEL_ALLOWANCE, BOUNDED_ALLOWANCE = 10.0, 1.5
# The deviation of a change's offsets, in its own deviations.
CHANGE_ALLOWANCE = 2.0
_CLOSE, _FAR = (30, 24, 19, 15), (5, 4, 3, 2)  # lags, as parts of the number of rows
_FEWEST_ROWS, _MOST_PAIRS, _PERIODS = 60, 20_000, 8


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
    def of(
        cls, normal: pd.DataFrame, machines: Ints, columns: Sequence[PastColumn], *, allowed: bool = True
    ) -> "Drift":
        """Judge each sensor within each machine, from the normal rows' (rows, inputs) in time order."""
        changes = [column for column in columns if column.moment is None]
        if not allowed:
            return cls([], [change.name for change in changes])
        own = positions_by(machines).values()
        series = {each.sensor: [normal[each.sensor].to_numpy()[rows] for rows in own] for each in changes}
        moved, unused = [], []
        for change in changes:
            levels = [each.name for each in columns if each.sensor == change.sensor and each is not change]
            if deviation := _on_most(series[change.sensor]):
                moved.append((levels, deviation))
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


def wandering_sensors(means: Floats, machines: Ints) -> np.ndarray:
    """(sensors,) which of these (rows, sensors) wander on most machines, as `Drift.of` judges them."""
    own = positions_by(machines).values()
    return np.array([_on_most([values[rows] for rows in own]) > 0 for values in means.T])


def _on_most(machines: Sequence[Floats]) -> float:
    """The median `allowance` of a sensor, given its (rows,) readings on each machine."""
    return float(np.median([allowance(part) for part in machines if len(part) >= _FEWEST_ROWS] or [0.0]))


def allowance(values: Floats) -> float:
    """The deviation of the offsets for a sensor with these (rows,) readings; 0 for a steady one."""
    values = values[~np.isnan(values)]
    wander = wandering(values)
    if not wander:
        return 0.0
    # One step makes two large moves at most. A cycle, shifted by its period, meets itself again.
    moves = np.sort(np.abs(np.diff([period.mean() for period in np.array_split(values, _PERIODS)])))
    stepped = moves[-2:].sum() > 0.9 * moves.sum()
    shifted = min(_variance(values, int(share * len(values))) for share in np.linspace(0.2, 0.75, 56))
    cycles = shifted < _variance(values, len(values) // _CLOSE[0])
    return wander * (BOUNDED_ALLOWANCE if stepped or cycles else LEVEL_ALLOWANCE)


def wandering(values: Floats) -> float:
    """The deviation of the slow part of a sensor's (rows,) readings; 0 for a steady or a cycling one.

    Example:
        >>> noise = np.random.default_rng(0).normal(size=1000)
        >>> wandering(noise), round(wandering(noise + np.arange(1000) / 50))
        (0.0, 5)
    """
    if len(values) < _FEWEST_ROWS:
        return 0.0
    close, far = (
        np.mean([_variance(values, len(values) // part) for part in parts]) for parts in (_CLOSE, _FAR)
    )
    # A flag or a set point that moved once or twice has not wandered.
    if far <= WANDERING * close or np.count_nonzero(np.diff(values)) < len(values) / 50:
        return 0.0
    return float(np.sqrt(far - close) * min(far / close / WANDERING - 1, 1))


def _variance(values: Floats, lag: int) -> float:
    """Half the mean square of the differences between readings that are this many rows apart."""
    stride = len(values) // _MOST_PAIRS + 1
    return float(np.mean((values[lag::stride] - values[:-lag:stride]) ** 2) / 2)
