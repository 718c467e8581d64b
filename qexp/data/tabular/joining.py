"""Joins a file's chunks into one table, within the limits for a fit."""

import zipfile
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import numpy as np
import pyarrow as pa

from qexp.arrays import Floats
from qexp.data.tabular import delimited
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.opening import existing, explained
from qexp.data.tabular.options import MAX_CELLS, check_size
from qexp.environment import cores

_COUNT_AFTER = 100_000_000  # bytes on disk or in memory, past which a file is measured before more is read


def join_chunks(
    path: str | Path, coming: Iterator[Cells], *, numeric: Callable[[Cells], Collection[str]] | None = None
) -> Cells:
    """The chunks of a file as one, within the limits for a fit; see `read_cells` for `numeric`."""
    path = existing(path)
    check_size(path.name, size=(stored := path.stat().st_size))
    chunks: list[Cells] = []
    rows = width = size = 0
    counted = False
    floats: dict[str, Floats] = {}
    for chunk in ahead(coming):
        check_size(path.name, cells=len(chunk.names) * (chunk.total or 0))
        if len(chunk) == chunk.total:
            return chunk
        width, size = max(width, len(chunk.names)), size + chunk.table.get_total_buffer_size()
        cells = (rows + len(chunk)) * width
        check_size(path.name, cells=cells, size=size - 4 * cells)  # less Arrow's offsets
        if chunk.text_sizes:  # its numbers were counted above, so only its text can be too much
            large = size - 8 * cells > _COUNT_AFTER and rows + len(chunk) != chunk.total
        else:
            large = bool(chunks) and chunk.total is None and max(size, stored) > _COUNT_AFTER
        if large and not counted:
            counted = True
            _check_rest(path, chunk)
        if chunk.total is not None and not chunks:
            floats = _room([f.name for f in chunk.table.schema if f.type == pa.float64()], chunk.total)
        elif chunk.total is None and len(chunks) == 1 and numeric:
            # Spare room costs little. A separator stands where Arrow has a 4-byte offset.
            likely = int(1.1 * (rows + len(chunk)) * stored / max(size - 3 * cells, cells))
            floats = _room(numeric(chunks[0]), min(likely, MAX_CELLS // width))
            chunks[0] = _moved(chunks[0], floats, start=0)
        chunks.append(_moved(chunk, floats, start=rows))
        rows += len(chunk)
    table = _concatenated([chunk.table for chunk in chunks])
    if floats:
        table = pa.table({n: floats[n][:rows] if n in floats else table[n] for n in table.column_names})
    return replace(
        chunks[0],
        table=table,
        rows=np.concatenate([chunk.rows for chunk in chunks]),
        short=tuple(row for chunk in chunks for row in chunk.short),
        notes=tuple(note for chunk in chunks for note in chunk.notes),
    )


def _room(names: Collection[str], rows: int) -> dict[str, Floats]:
    """Unfilled columns. As parts of one array they get large pages of memory, which are sooner filled."""
    return dict(zip(names, np.empty((len(names), rows)), strict=True))


def _moved(chunk: Cells, floats: dict[str, Floats], *, start: int) -> Cells:
    """Move a chunk's numbers to their place in whole columns, so that the file is not held twice."""
    if not floats:
        return chunk
    columns, stop = dict(zip(chunk.names, chunk.table.columns, strict=True)), start + len(chunk)
    nothing = pa.chunked_array([pa.nulls(len(chunk))])
    for name in floats:
        if len(floats[name]) < stop:  # a compressed file's size says little
            floats[name], filled = np.empty(2 * stop), floats[name][:start]
            floats[name][:start] = filled
        if name not in columns:  # records of JSON may lack a field
            floats[name][start:stop] = np.nan
        elif chunk.total is None:
            floats[name][start:stop] = chunk.numbers(name)
        else:
            floats[name][start:stop] = columns[name].to_numpy()
        columns[name] = nothing
    return replace(chunk, table=pa.table(columns))


def _check_rest(path: Path, chunk: Cells) -> None:
    """Count a long text's lines and bytes without keeping them, to refuse it before it fills memory."""
    if chunk.text_sizes:
        for text in accumulate(chunk.text_sizes()):
            check_size(path.name, size=text)
        return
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
            lines, size = lines + (block.count(b"\n") or block.count(b"\r")), size + len(block)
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
