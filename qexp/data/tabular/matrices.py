"""Keeps a matrix of measurements as it was stored, since cutting it into columns takes twice its reading."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from qexp.arrays import Floats
from qexp.data.tabular.numerals import is_finite

_BLOCK = 100_000  # values at a time, so that they stay in the processor's cache


class MatrixTable:
    """Stands in for an Arrow table, of which some columns are those of one matrix.

    Whatever else is asked of it goes to the real table, which is built when it is first needed.

    Attributes:
        column_names: All the columns, in order.
        numbers: The matrix's columns by name, as (rows,) views with NaN for a gap.
        gapless: Whether it is known that they have none.
    """

    def __init__(
        self, names: Sequence[str], matrix: np.ndarray, others: Mapping[str, pa.Array | pa.ChunkedArray]
    ) -> None:
        """The columns of the (rows, columns) `matrix` of numbers take the names that `others` leaves."""
        self.column_names, self._others = list(names), others
        self._stored = matrix.dtype.newbyteorder("=")
        self._matrix, self.gapless = _doubles(matrix)
        self.numbers = dict(zip([name for name in names if name not in others], self._matrix.T, strict=True))

    def __len__(self) -> int:
        return len(self._matrix)

    def __getitem__(self, name: str) -> pa.ChunkedArray:
        column = self.numbers[name].astype(self._stored) if name in self.numbers else self._others[name]
        return pa.chunked_array([column])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # which copying and pickling look for
            raise AttributeError(name)
        return getattr(self.arrow, name)

    @cached_property
    def arrow(self) -> pa.Table:
        """The real table."""
        turned = np.empty(self._matrix.shape[::-1], self._stored)
        step = max(_BLOCK // 4 // len(turned), 64)
        for start in range(0, len(self), step):
            turned[:, start : start + step] = self._matrix[start : start + step].T
        columns = dict(zip(self.numbers, turned, strict=True)) | dict(self._others)
        return pa.table({name: columns[name] for name in self.column_names})

    def frame(self, columns: Mapping[str, Any]) -> pd.DataFrame:
        """These columns as a table, in which each run of `numbers` is still a part of the matrix."""
        places = {name: index for index, name in enumerate(self.numbers)}
        # Neighbours in the matrix are equally far from their places among the columns.
        shifts = {
            name: places[name] - index if column is self.numbers.get(name) else None
            for index, (name, column) in enumerate(columns.items())
        }
        parts = []
        for shift, run in groupby(columns, key=shifts.get):
            names = list(run)
            if shift is None:
                parts.append(pd.DataFrame({name: columns[name] for name in names}))
            else:
                block = self._matrix[:, places[names[0]] : places[names[-1]] + 1]
                parts.append(pd.DataFrame(block, columns=names, copy=False))
        return parts[0] if len(parts) == 1 else pd.concat(parts, axis="columns")


def fits_doubles(array: Any) -> bool:
    """Whether a NumPy or HDF5 array is a matrix whose values float64 holds exactly."""
    exact = array.dtype.itemsize <= {"f": 8, "i": 4, "u": 4}.get(array.dtype.kind, 0)
    return exact and array.ndim == 2 and min(array.shape) > 1


def _doubles(matrix: np.ndarray) -> tuple[Floats, bool]:
    """The matrix in memory as float64 with NaN for an infinity, and whether it surely has no gap.

    A mapped file is copied, or saving it again during a long fit would change the rows or end the process.
    Whole numbers may be codes or counters, so they are examined, and kept, column by column.
    """
    source = np.asarray(matrix)
    by_column = source.flags.f_contiguous or np.mean(source[:20] == np.rint(source[:20])) >= 0.5
    order: Literal["C", "F"] = "F" if by_column else "C"
    ready = source.dtype == np.float64 and source.flags.writeable and source.flags[order]
    doubles = source if ready else np.empty(source.shape, order=order)
    # The source is gone through in the order in which it lies.
    source, target = (source.T, doubles.T) if source.flags.f_contiguous else (source, doubles)
    step, gapless = max(_BLOCK // source.shape[1], 1 if target.flags.c_contiguous else 64), True
    for start in range(0, len(source), step):
        part, block = source[start : start + step], target[start : start + step]
        if not ready:
            block[:] = part
        if part.dtype.kind == "f" and not is_finite(part):
            block[np.isinf(block)], gapless = np.nan, False
    return doubles, gapless
