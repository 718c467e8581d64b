"""One clock for the undated logs of machines that are said to have run side by side."""

import numpy as np
import pandas as pd
from scipy.signal import fftconvolve

from qexp.arrays import Floats, Ints

# Logs are compared by what moves within this many rows, since slow trends match at any shift.
_SPAN = 25
# A shift is taken if it matches this many standard deviations better than the usual one.
_PLAINLY = 6


def aligned_times(values: Floats, machines: Ints, times: Floats) -> Floats:
    """(rows,) how far into its log each row lies, plus the shift at which that log matches the others.

    Logs need not start at one moment. One whose sensors match at no shift is taken to start with the first.

    Args:
        values: (rows, sensors).
        machines: (rows,) codes from 0.
        times: (rows,) which order each machine's rows.

    Example:
        >>> weather = np.random.default_rng(0).normal(size=(300, 3))
        >>> logs, machines = np.vstack([weather[:200], weather[100:]]), np.arange(400) // 200
        >>> aligned_times(logs, machines, np.arange(400.0))[[0, 200]]
        array([  0., 100.])
    """
    order, moments = np.lexsort([times, machines]), np.empty(len(times))
    logs = np.split(order, np.flatnonzero(np.diff(machines[order])) + 1)
    longest = max(map(len, logs))
    # The sum of the logs that are placed so far, with room on either side of the first.
    together = np.zeros((3 * longest, values.shape[1]))
    for rows in logs:
        log = pd.DataFrame(values[rows])
        moves = (log - log.rolling(_SPAN, center=True, min_periods=1).mean()).to_numpy()
        moves = moves / np.maximum(moves.std(axis=0), 1e-9)
        start = longest
        if together.any():
            matches = fftconvolve(together, moves[::-1], "valid", axes=0).sum(axis=1)
            weights = fftconvolve(np.square(together).sum(axis=1), np.ones(len(rows)), "valid")
            overlapping = np.flatnonzero(weights > 0.01 * weights.max())
            scores = matches[overlapping] / np.sqrt(weights[overlapping])
            if scores.max() > _PLAINLY * 1.48 * np.median(np.abs(scores)):
                start = overlapping[scores.argmax()]
        together[start : start + len(rows)] += moves
        moments[rows] = start - longest + np.arange(len(rows))
    return moments
