"""Which of the rows that a detector scores follow one another, whatever kind of data they are."""

import numpy as np
import pandas as pd

from qexp.arrays import Ints
from qexp.data.dataset import Dataset
from qexp.data.sources.log_reader import positions_by


class Sequences:
    """A log's rows follow one another on each machine, and other rows within each file."""

    def __init__(self) -> None:
        self._file: object = None

    def of(self, chunk: Dataset) -> tuple[dict[int, Ints | slice], np.ndarray]:
        """The positions of each machine's rows in the next chunk, and (rows,) which begin a new stretch."""
        if chunk.ages is not None and chunk.machines is not None:
            return positions_by(chunk.machines), chunk.ages == 0
        begins = np.zeros(len(chunk), bool)
        if "file" in chunk.ids and len(chunk):
            files = chunk.ids["file"]
            begins = np.diff(pd.factorize(files)[0], prepend=0) != 0
            begins[0], self._file = files.iloc[0] != self._file, files.iloc[-1]
        return {0: slice(None)}, begins
