"""Joins a file's chunks into one table, within the limits for a fit."""

import zipfile
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from qexp.arrays import Floats
from qexp.data.tabular import delimited
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.opening import existing, explained
from qexp.data.tabular.options import check_size
from qexp.environment import cores

_COUNT_AFTER = 100_000_000  # bytes in memory, after which the rest of a file is measured before it is read


def join_chunks(
    path: str | Path, coming: Iterator[Cells], *, numeric: Callable[[Cells], Collection[str]] | None = None
) -> Cells:
    """The chunks of a file as one, within the limits for a fit; see `read_cells` for `numeric`."""
    path = existing(path)
    check_size(path.name, size=path.stat().st_size)
    chunks: list[Cells] = []
    rows = width = size = 0
    packed: Collection[str] = ()
    counted = False
    floats: dict[str, Floats] = {}
    for chunk in ahead(coming):
        check_size(path.name, cells=len(chunk.names) * (chunk.total or 0))
        if len(chunk) == chunk.total:
            return chunk
        if len(chunks) == 1 and (packed := numeric(chunks[0]) if numeric else ()):
            chunks[0] = chunks[0].packed(packed)
        chunk = chunk.packed(packed) if packed else chunk
        if chunk.total is not None:
            chunk = _moved(chunk, floats, start=rows)
        chunks.append(chunk)
        rows, width, size = rows + len(chunk), max(width, len(chunk.names)), size + chunk.table.nbytes
        check_size(path.name, cells=rows * width, size=size - 4 * rows * width)  # less Arrow's offsets
        if not counted and chunk.total is None and size > _COUNT_AFTER:
            counted = True
            _check_rest(path, chunk)
    table = _concatenated([chunk.table for chunk in chunks])
    if floats:
        table = pa.table(
            {name: floats[name] if name in floats else table[name] for name in table.column_names}
        )
    return replace(
        chunks[0],
        table=table,
        rows=np.concatenate([chunk.rows for chunk in chunks]),
        short=tuple(row for chunk in chunks for row in chunk.short),
        notes=tuple(note for chunk in chunks for note in chunk.notes),
    )


def _moved(chunk: Cells, floats: dict[str, Floats], *, start: int) -> Cells:
    """Move a chunk's floats to their place in whole columns, so that a typed file is not held twice."""
    columns = chunk.table.columns
    for index, name in enumerate(chunk.names):
        if pa.types.is_float64(columns[index].type):
            if name not in floats:
                floats[name] = np.empty(chunk.total or 0)
            place = floats[name][start : start + len(chunk)]
            place[:] = columns[index].to_numpy()
            columns[index] = pa.array(place)
    return replace(chunk, table=pa.table(columns, names=chunk.names))


def _check_rest(path: Path, chunk: Cells) -> None:
    """Count a long text's lines and bytes without keeping them, to refuse it before it fills memory."""
    lines = size = 0
    with explained(path), ExitStack() as stack:
        if zipfile.is_zipfile(path):
            archive = stack.enter_context(zipfile.ZipFile(path))
            member = next((name for name in archive.namelist() if Path(name).name == chunk.origin), None)
            if member is None:  # a workbook, which has been measured
                return
            file = stack.enter_context(archive.open(member))
        else:
            file = stack.enter_context(delimited.open_bytes(path))
        for block in iter(lambda: file.read(delimited.BLOCK), b""):
            lines, size = lines + block.count(b"\n"), size + len(block)
            check_size(path.name, cells=lines * len(chunk.names), size=size)


def _concatenated(tables: list[pa.Table]) -> pa.Table:
    """A column of JSON may be numbers in one block and text in the next; it is then text in all."""
    try:
        return pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowTypeError:
        texts = [table.cast(pa.schema(dict.fromkeys(table.column_names, pa.string()))) for table in tables]
        return pa.concat_tables(texts, promote_options="default")


def ahead(chunks: Iterator[Cells]) -> Iterator[Cells]:
    """Read the next chunk while this one is worked on; Arrow parses without the interpreter's lock."""
    if cores() == 1:  # two threads would only push each other out of the processor's cache
        yield from chunks
        return
    with ThreadPoolExecutor(1) as pool:
        cells = next(chunks, None)
        while cells is not None and len(cells) != cells.total:
            coming = pool.submit(next, chunks, None)
            yield cells
            cells = coming.result()
        if cells is not None:
            yield cells
