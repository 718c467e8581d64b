"""Turns a recording's cells into each machine's samples, for training and for scoring alike."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pandas as pd

from qexp.data.recordings.clocks import Rows
from qexp.data.recordings.rates import resampled
from qexp.data.recordings.windows import NO_IDS, Stretch
from qexp.data.tabular.cells import Cells


class Layout(NamedTuple):
    """What to take from one file.

    Attributes:
        file: Its name.
        channels: Its columns of samples.
        ids: For each name under which a window shows its machine or its time, the file's column, if any.
        factor: By how much to resample it.
    """

    file: str
    channels: Sequence[str]
    ids: Mapping[str, str | None]
    factor: Fraction


def stretches(
    cells: Cells, layout: Layout, machines: Mapping[str, Rows], *, start: int = 0
) -> dict[str, Stretch]:
    """Each machine's samples in these cells, the first of which has the position `start` in its file."""
    columns = [cells.numbers(name) for name in layout.channels]
    samples = np.array(columns).T if len(columns) > 1 else columns[0][:, None]
    texts = {shown: cells.text(column) if column else "" for shown, column in layout.ids.items()}
    ids = pd.DataFrame(texts, index=pd.RangeIndex(len(cells))) if texts else NO_IDS
    whole = Stretch(samples, layout.file, pd.RangeIndex(start, start + len(cells)), ids)
    return {machine: resampled(whole.take(rows), layout.factor) for machine, rows in machines.items()}
