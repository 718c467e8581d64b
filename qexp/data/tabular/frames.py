"""Turns the tables that programs hold in memory into `Cells`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from qexp.data.tabular.cells import Cells, simple
from qexp.data.tabular.names import column_names, shorten
from qexp.data.tabular.options import FileOptions
from qexp.errors import UserError, require

_KINDS = "a pandas, polars or pyarrow table, a NumPy array, a dictionary of columns or a list of records"


def frame_cells(frame: object, options: FileOptions | None = None) -> Cells:
    """The cells of a table in memory; its rows count from 1.

    Args:
        frame: A pandas, polars or pyarrow table, a NumPy array, a dictionary of columns, a list of records
            or of rows, or one row alone. Columns that have no names are named by their index from 0.
        options: How to read the cells that are text.

    Example:
        >>> frame_cells([{"rpm": 900, "mode": "idle"}, {"rpm": 2400, "mode": "run"}]).numbers("rpm")
        array([ 900., 2400.])
    """
    try:
        header, columns, rows = _columns(frame)
        names = column_names(header)
        table = pa.table([simple(column) for column in columns], names=names)
    except UserError:
        raise
    except (ValueError, TypeError, pa.ArrowException) as error:
        raise UserError(
            f"This {type(frame).__name__} is not a table: {shorten(str(error), 150)}. Give {_KINDS}."
        ) from None
    return Cells(
        table=table,
        rows=np.arange(1, rows + 1),
        origin="the table",
        options=options or FileOptions(),
        named=names != [str(index) for index in range(len(names))],
    )


def _columns(frame: Any) -> tuple[Sequence[object], list[pa.Array], int]:
    """The names, the columns and the number of rows."""
    if not isinstance(frame, pd.DataFrame | pd.Series) and hasattr(frame, "__arrow_c_stream__"):
        table = pa.table(frame)
        return table.column_names, table.columns, len(table)
    frame = _as_pandas(frame)
    return list(frame.columns), [_array(column) for _, column in frame.items()], len(frame)


def _as_pandas(frame: Any) -> pd.DataFrame:
    if isinstance(frame, pd.DataFrame):
        return frame
    if isinstance(frame, pd.Series):
        return frame.to_frame() if frame.index.dtype.kind in "iuM" else frame.to_frame().T
    if isinstance(frame, Mapping):
        one_row = all(pd.api.types.is_scalar(value) for value in frame.values())
        return pd.DataFrame([frame] if one_row else dict(frame))
    if isinstance(frame, list | tuple):
        one_row = bool(frame) and all(pd.api.types.is_scalar(value) for value in frame)
        return pd.DataFrame([list(frame)] if one_row else list(frame))
    require(not hasattr(frame, "collect"), f"A {type(frame).__name__} has no rows yet. Call its collect().")
    require(
        hasattr(frame, "__array__"),
        f"A {type(frame).__name__} is not a table. Give {_KINDS}; `qexp predict` scores files.",
    )
    array = np.asanyarray(frame)
    if array.dtype.names:
        return pd.DataFrame(np.atleast_1d(array))
    require(array.ndim in (1, 2), f"The array has shape {array.shape}. Give one of shape (rows, columns).")
    return pd.DataFrame(np.atleast_2d(array))


def _array(column: pd.Series) -> pa.Array:
    return pa.array(column.astype("str") if column.dtype == object else column, from_pandas=True)
