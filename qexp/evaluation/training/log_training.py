"""What a log's rows inherit from their past that a model must not learn from: wild readings and faults."""

import numpy as np
import pandas as pd

from qexp.arrays import Ints
from qexp.data.dataset import Dataset
from qexp.errors import require
from qexp.preprocessing.history import History
from qexp.preprocessing.wild_cells import WildCell, mend_wild_cells


def without_wild_readings(
    data: Dataset, table: pd.DataFrame, rows: Ints, labels: Ints, *, normal_only: bool
) -> tuple[pd.DataFrame, list[WildCell]]:
    """These rows' inputs, made again from readings that were mended before any mean could spread them.

    Args:
        data: A log.
        table: The inputs of all its rows.
        rows: The positions of the rows that a model will learn from or be tuned on.
        labels: Those of all the log's rows.
        normal_only: See `mend_wild_cells`.
    """
    assert data.plan is not None
    sensors, past, history = data.plan.sensors, data.plan.past, History.of(data)
    table, readings = table.iloc[rows], pd.DataFrame(history.readings[rows], columns=sensors)
    mended, wild = mend_wild_cells(readings, labels[rows], normal_only=normal_only)
    for sensor in dict.fromkeys(cell.column for cell in wild):
        raw = history.readings[:, [sensors.index(sensor)]]
        # The same code in an earlier row that is not among these would reach them too.
        tame = np.where(np.isin(raw, [cell.value for cell in wild if cell.column == sensor]), np.nan, raw)
        tame[rows, 0] = mended[sensor]
        names = [column.name for column in past.columns([sensor])]
        table = table.copy(deep=False)
        table[names] = past.inputs(tame, history.ages)[rows]
    return table, wild


def aftermath(data: Dataset, labels: Ints) -> np.ndarray:
    """(rows,) which normal rows still have a labelled fault in view; none unless the rows are a log.

    Where that would be most of them, only the rows whose means hold a fault count.
    """
    none = np.zeros(len(labels), bool)
    if data.log is None or data.ages is None or not labels.any():
        return none
    past, places, normal = data.log.past, np.arange(len(labels)), labels == 0
    since = places - np.maximum.accumulate(np.where(normal, -np.inf, places))
    in_means = past.smoothing * past.steps - 1
    for reach in in_means + past.lag, in_means:
        after = normal & (since <= np.minimum(reach, data.ages))
        if 2 * after.sum() <= normal.sum():
            return after
    return none


def refuse_fleeting_faults(data: Dataset, labels: Ints) -> None:
    """Stops if most of a log's faulty rows are in runs too short to raise an alarm."""
    edges = np.flatnonzero(np.diff(labels > 0, prepend=False, append=False))
    lengths, needed = edges[1::2] - edges[::2], data.persistence // 2 + 1
    require(
        2 * lengths[lengths < needed].sum() <= lengths.sum(),
        f"Most faults in this log last under {needed} rows, and an alarm needs {needed} of the latest "
        f"{data.persistence}. To catch single rows, give dataset.persistence=1 dataset.smoothing=1.",
    )
