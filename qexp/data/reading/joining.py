"""Joins the cells of several files, or the rows that were read from them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.data.finding import FoundFile
from qexp.data.plan import BY_PATH
from qexp.data.reading.clock import clock_times
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.names import some
from qexp.data.tabular.options import check_size
from qexp.errors import UserError, require

COPIES_NOTE = "The exports overlap. Rows left out as copies of earlier ones:"

Columns: TypeAlias = Mapping[str, pa.Array | pa.ChunkedArray]


def concatenated(parts: Sequence[Dataset]) -> Dataset:
    """The rows of a plan's files or chunks, with the first one's notes and reader, and no labels.

    A category that the first lacks comes after its others, and shorter series are padded with gaps.
    """
    if len(parts) == 1:
        return parts[0]
    kinds = {
        name: pd.api.types.union_categoricals([part.X[name][:0] for part in parts]).dtype
        for name in parts[0].X.select_dtypes("category")
    }
    joined: dict[str, Any] = {
        "X": pd.concat([part.X.astype(kinds) for part in parts], ignore_index=True),
        "ids": pd.concat([part.ids.reindex(range(len(part))) for part in parts], ignore_index=True),
    }
    if any(len(part.failures) for part in parts):
        joined["failures"] = pd.concat([part.failures for part in parts], ignore_index=True)
    for name in "ages", "machines", "time":
        columns = [getattr(part, name) for part in parts]
        joined[name] = None if any(column is None for column in columns) else np.concatenate(columns)
    if signals := [part.signals for part in parts if part.signals is not None]:
        longest = max(each.shape[2] for each in signals)
        padded = [
            np.pad(s, [(0, 0), (0, 0), (0, longest - s.shape[2])], constant_values=np.nan) for s in signals
        ]
        joined["signals"] = np.concatenate(padded)
    return replace(parts[0], y=None, keys={}, aside=pd.DataFrame(), **joined)


def with_columns(cells: Cells, columns: Columns) -> Cells:
    """The cells with these columns after their own."""
    table = cells.table
    for name, column in columns.items():
        table = table.append_column(name, column)
    return replace(cells, table=table) if columns else cells


def path_columns(file: FoundFile, rows: int) -> Columns:
    """The columns of `BY_PATH` for so many rows of a file."""
    places = file.name, PurePosixPath(file.name).parent.as_posix()
    return {name: pa.repeat(place, rows) for name, place in zip(BY_PATH.values(), places, strict=True)}


def with_paths(cells: Cells, file: FoundFile) -> Cells:
    """The cells with the columns of `BY_PATH`."""
    return with_columns(cells, path_columns(file, len(cells)))


def only_rows(cells: Cells, kept: Ints) -> Cells:
    """These rows of a log, with a note on the others, which are copies."""
    notes = [f"{COPIES_NOTE} {len(cells) - len(kept):,}."] if len(kept) < len(cells) else []
    return replace(cells.take(kept), notes=(*cells.notes, *notes))


def first_times(parts: Sequence[Cells], clock: Sequence[str]) -> Floats:
    """(files,) the time of each one's first row, or NaN for all if one is unclear.

    They are read together, since one day's file leaves 03/01/2024 open.
    """
    with suppress(UserError):  # reading the file itself reports a bad time, or settles it from later rows
        clocks = [replace(part, table=part.table.select(list(map(part.find, clock)))) for part in parts]
        firsts = joined_cells([part.take(np.arange(1)) for part in clocks], parts[0].origin)
        return np.asarray(clock_times(firsts, clock))
    return np.full(len(parts), np.nan)


def joined_cells(parts: Sequence[Cells], origin: str) -> Cells:
    """The files' cells one after another, under the first one's names."""
    first, tables = parts[0], []
    if len(parts) == 1:
        return first
    check_size(f"'{origin}'", cells=sum(len(part) * len(part.names) for part in parts))
    for part in parts:
        names = [first.match(name) or name for name in part.names]
        own = set(first.names) - set(BY_PATH.values())
        require(
            2 * len(own.intersection(names)) > len(own),
            f"{part.origin} has the columns {some(n for n in part.names if n not in BY_PATH.values())}, "
            f"unlike {first.origin}. Name the logs alone with a pattern, as in dataset.path=logs/pump*.csv.",
        )
        tables.append(part.table.rename_columns(names))
    kinds = [
        {table.schema.field(name).type for table in tables if name in table.column_names}
        for name in first.names
    ]
    for name in (name for name, kind in zip(first.names, kinds, strict=True) if len(kind) > 1):
        for index, table in enumerate(tables):
            if (at := table.schema.get_field_index(name)) >= 0:
                tables[index] = table.set_column(
                    at,
                    name,
                    _comparable(parts[index], parts[index].names[at], kinds[first.names.index(name)]),
                )
    table = pa.concat_tables(tables, promote_options="default")
    return replace(
        first,
        table=table,
        rows=np.concatenate([part.rows for part in parts]),
        origin=f"'{origin}'",
        total=None,
    )


def _comparable(cells: Cells, name: str, kinds: set[pa.DataType]) -> pa.Array:
    """A column that the files hold in different types: as numbers if any holds it so, else as text."""
    if any(pa.types.is_floating(kind) for kind in kinds):
        return pa.array(cells.numbers(name), from_pandas=True)
    return pa.array(cells.text(name), pa.string())
