"""Whether machines run side by side, and have their faults at the same times."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.evaluation.splitting.lone_faults import STANDARD_ERRORS
from qexp.evaluation.splitting.neighbours import measurements

_PERIODS, _SENSOR_PERIODS = 100, 30
# Mean correlations between machines' faults. The first needs no test, which a few machines could never pass.
_PLAIN, _SLIGHT = 0.3, 0.05
_STANDARD_ERRORS = 2.5
# Or else this share of the pairs of machines, among so many, correlate so closely.
_CLOSE_SHARE, _MOST_COMPARED, _CLOSE = 0.1, 200, 0.8
_SHARED = 0.2  # the mean correlation between their sensors


def shared_clock(
    data: Dataset, machines: Ints, times: Floats, labels: Ints, *, trusted: bool
) -> Floats | None:
    """The (rows,) times at which the machines' faults coincide, if there are any.

    Weather and load are shared, so a model that knows another machine's rows from the same hour could then
    look the label up. Without dates, rows may be from one moment if they are as far into their machines'
    logs. They are taken to be so only if the sensors rise and fall together too.

    Args:
        machines: (rows,) codes from 0.
        times: (rows,) which order each machine's rows.
        labels: (rows,) classes; 0 is normal.
        trusted: Whether equal `times` are known to be one moment.
    """
    if trusted and faults_coincide(machines, times, labels):
        return times
    if data.dated:
        return None
    normal = labels == 0
    clocks = [] if trusted or data.time is None else [times]
    for clock in [*clocks, pd.Series(times).groupby(machines).rank(method="first").to_numpy()]:
        if faults_coincide(machines, clock, labels) and _sensors_agree(
            measurements(data)[normal], machines[normal], clock[normal]
        ):
            return clock
    return None


def faults_coincide(machines: Ints, times: Floats, labels: Ints) -> bool:
    """Whether one machine's faults tell when the others have theirs.

    Example:
        >>> machines, times = np.repeat(np.arange(4), 200), np.tile(np.arange(200.0), 4)
        >>> [faults_coincide(machines, times, times // 50 == quarter) for quarter in (2, machines)]
        [True, False]
    """
    faulty = pd.Series(labels > 0, dtype=float)
    excess = faulty - faulty.groupby(machines).transform("mean")
    courses = csr_array((excess, (machines, _periods(times, _PERIODS))))  # with repeated cells added up
    together, most = _products(courses)
    own = (courses * courses).sum(axis=1)
    squares = np.square((courses.T @ courses).toarray()).sum() - np.square(own).sum()  # of those products
    evident = together > _STANDARD_ERRORS * np.sqrt(2 * max(squares, 0))
    if together > _PLAIN * most or (evident and together > _SLIGHT * most):
        return True
    # The machines of one site may agree, while those of different sites cancel that out.
    active = np.flatnonzero(own > 1e-6)
    active = active[:: len(active) // _MOST_COMPARED + 1]
    unit = courses[active].toarray() / np.sqrt(own[active, None])
    pairs = (unit @ unit.T)[np.triu_indices(len(active), 1)]
    return bool(np.count_nonzero(pairs > _CLOSE) > _CLOSE_SHARE * len(pairs))


def _sensors_agree(values: Floats, machines: Ints, times: Floats) -> bool:
    """Whether the (rows, sensors) values waver alike on all machines.

    A sensor wavers by bending up in one period and down in another. Wear and warming up bend one way,
    and a counter not at all.
    """
    if not values.size:
        return False
    keys = [machines, _periods(times, _SENSOR_PERIODS)]
    means = pd.DataFrame(values).groupby(keys).mean()
    steps = pd.Series(times).groupby(keys).mean().unstack().diff(axis=1)
    correlations = []
    for column in means:
        slopes = means[column].unstack().diff(axis=1) / steps
        bends = np.sign((slopes.diff(axis=1) / slopes.abs().mean(axis=None)).round(6))
        bends = bends.sub(bends.mean(axis=1), axis=0)
        together, most = _products(csr_array(bends.fillna(0).to_numpy()))
        correlations.append(together / most)
    present = bends.count().to_numpy()
    # Bends that follow each other share their periods, which about doubles the variance.
    error = np.sqrt(2 / max(present @ (present - 1) / 2, 1))
    one = max(correlations) > max(_SHARED, STANDARD_ERRORS * error)
    return bool(one or np.mean(correlations) > max(_SHARED, STANDARD_ERRORS / 2 * error))


def _periods(times: Floats, count: int) -> Ints:
    """(rows,) codes of up to `count` periods with about as many rows each."""
    return ((pd.Series(times).rank(method="min") - 1) * count // len(times)).to_numpy(dtype=int)


def _products(courses: csr_array) -> tuple[float, float]:
    """The summed products of any two of the (machines, periods) courses, and the most they could be."""
    own = (courses * courses).sum(axis=1)
    together = np.square(courses.sum(axis=0)).sum() - own.sum()
    return float(together), max(float(np.sqrt(own).sum() ** 2 - own.sum()), 1e-6)
