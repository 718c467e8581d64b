"""Tables whose columns have types, which Arrow reads in batches of rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qexp.data.tabular.cells import Cells, simple
from qexp.data.tabular.names import column_names
from qexp.data.tabular.options import FileOptions, check_width, chunk_rows


def typed_cells(
    batches: Iterable[pa.RecordBatch], origin: str, options: FileOptions, *, total: int
) -> Iterator[Cells]:
    """The batches of a file that has `total` rows, with their types kept."""
    row = 1
    for batch in batches:
        check_width(batch.num_columns, origin)
        names, kinds = column_names(batch.schema.names), batch.schema.types
        yield Cells(
            table=pa.table([simple(column) for column in batch.columns], names=names),
            rows=np.arange(row, row + len(batch)),
            origin=origin,
            options=options,
            nominal=frozenset(
                n for n, kind in zip(names, kinds, strict=True) if pa.types.is_dictionary(kind)
            ),
            total=total,
        )
        row += len(batch)


def read_parquet(path: Path, options: FileOptions, expected: Sequence[str]) -> Iterator[Cells]:
    """A Parquet file."""
    from pyarrow.parquet import ParquetFile

    with path.open("rb") as raw, ParquetFile(raw, buffer_size=65_536, pre_buffer=False) as file:
        check_width(width := len(file.schema_arrow), path.name)
        batches = file.iter_batches(chunk_rows(width), use_threads=False)
        for cells in typed_cells(batches, path.name, options, total=file.metadata.num_rows):
            yield replace(cells, text_sizes=partial(_text_sizes, path))


def _text_sizes(path: Path) -> Iterator[int]:
    """The bytes of text in each block of a Parquet file. A text that is stored once is not repeated."""
    from pyarrow.parquet import ParquetFile, read_schema

    with path.open("rb") as raw:
        kinds = pa.string(), pa.large_string(), pa.binary(), pa.large_binary()
        texts = [field.name for field in read_schema(raw) if field.type in kinds]
        file = ParquetFile(raw, buffer_size=65_536, pre_buffer=False, read_dictionary=texts)
        for batch in file.iter_batches(chunk_rows(len(texts) + 1), columns=texts, use_threads=False):
            for column in batch.columns:
                yield pc.sum(pc.binary_length(column.dictionary).take(column.indices), min_count=0).as_py()
