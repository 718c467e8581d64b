"""Joins the files of a log, or the rows that were read from them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from qexp.arrays import Floats
from qexp.data.dataset import Dataset
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.names import some
from qexp.data.tabular.options import check_size
from qexp.errors import require


def concatenated(parts: Sequence[Dataset]) -> Dataset:
    """The rows of a log's parts, with the first one's notes and reader, and no labels."""
    if len(parts) == 1:
        return parts[0]
    X = pd.concat([part.X for part in parts], ignore_index=True)
    X = X.astype(dict.fromkeys(parts[0].X.select_dtypes("category"), "category"))
    ids = pd.concat([part.ids.reindex(range(len(part))) for part in parts], ignore_index=True)
    arrays: dict[str, Floats | None] = {}
    for name in "ages", "groups", "machines", "time":
        columns = [getattr(part, name) for part in parts]
        arrays[name] = None if any(column is None for column in columns) else np.concatenate(columns)
    return replace(parts[0], X=X, ids=ids, y=None, **arrays)  # type: ignore[arg-type]


def joined_cells(parts: Sequence[Cells], origin: str) -> Cells:
    """The files' cells one after another, under the first one's names."""
    first, tables = parts[0], []
    if len(parts) == 1:
        return first
    check_size(f"'{origin}'", cells=sum(len(part) * len(part.names) for part in parts))
    for part in parts:
        names = [first.match(name) or name for name in part.names]
        require(
            2 * len(set(names) & set(first.names)) > len(first.names),
            f"{part.origin} has the columns {some(part.names)}, unlike {first.origin}. Name the logs alone "
            "with a pattern, such as dataset.path=logs/pump*.csv.",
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
