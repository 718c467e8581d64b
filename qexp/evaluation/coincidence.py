"""Whether machines that run side by side have their faults at the same times."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from qexp.arrays import Floats, Ints

_PERIODS = 100
# Mean correlations between machines. The first needs no test, which a few machines could never pass.
_PLAIN, _SLIGHT = 0.5, 0.05
_STANDARD_ERRORS = 2.5


def faults_coincide(machines: Ints, times: Floats, labels: Ints) -> bool:
    """Whether one machine's faults tell when the others have theirs.

    Weather and load are shared, so a model that knows another machine's rows from the same hour could then
    look the label up.

    Args:
        machines: (rows,) codes from 0.
        times: (rows,) on a clock that the machines share.
        labels: (rows,) classes; 0 is normal.

    Example:
        >>> machines, times = np.repeat(np.arange(4), 200), np.tile(np.arange(200.0), 4)
        >>> [faults_coincide(machines, times, times // 50 == quarter) for quarter in (2, machines)]
        [True, False]
    """
    faulty = pd.Series(labels > 0, dtype=float)
    excess = faulty - faulty.groupby(machines).transform("mean")
    periods = ((pd.Series(times).rank(method="min") - 1) * _PERIODS // len(times)).astype(int)
    courses = csr_array((excess, (machines, periods)))  # (machines, periods), with repeated cells added up
    own = (courses * courses).sum(axis=1)
    # The sum, the sum of squares and the largest possible sum of the products of two different machines.
    together = np.square(courses.sum(axis=0)).sum() - own.sum()
    squares = np.square((courses.T @ courses).toarray()).sum() - np.square(own).sum()
    most = np.sqrt(own).sum() ** 2 - own.sum()
    if most < 1e-6:
        return False
    evident = together > _STANDARD_ERRORS * np.sqrt(2 * max(squares, 0))
    return bool(together > _PLAIN * most or (evident and together > _SLIGHT * most))
