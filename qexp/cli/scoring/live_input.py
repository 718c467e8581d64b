"""Reads the rows of standard input as they arrive."""

import os
import re
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qexp.cli import terminal
from qexp.data.sources.log_reader import LogReader
from qexp.data.sources.row_reader import RowReader, TableReader
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.dates import holds_dates, is_date
from qexp.data.tabular.delimited import UNPAIRED, find_separator
from qexp.data.tabular.names import some
from qexp.data.tabular.options import MAX_LINE, BadRowsError, FileOptions
from qexp.errors import UserError, require

_BLOCK_BYTES = 4_000_000
_MOST_RECORDS_WAITING = 50  # before the layout must be clear
_MOST_LINES_IN_CELL = 1000
_SAMPLE_RECORDS = 5
_CELL_START = rb"(?:^|(?<=[,;|\t ]))"
_OPEN_QUOTE = re.compile(_CELL_START + b'"')
_QUOTED_CELL = re.compile(_CELL_START + rb'"(?:[^"]|"")*+"(?![^,;|\s])')


def input_blocks() -> Iterator[bytes]:
    """The bytes that have arrived, without waiting for more."""
    while block := os.read(sys.stdin.fileno(), _BLOCK_BYTES):
        yield block


def live_cells(reader: RowReader, options: FileOptions, scratch: Path) -> Iterator[Cells]:
    """Standard input's rows as they come. UTF-16, and a log that is newest first, are read to their end."""
    path, blocks = scratch / "standard input", input_blocks()
    first = next(blocks, b"")
    if first.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0" in first:
        with path.open("wb") as copy:
            copy.writelines(chain([first], blocks))
        yield from reader.chunks(path, options)
        return
    batches, waiting = _records(chain([first], blocks)), list[bytes]()
    chunks: list[Cells] = []
    for records in batches:
        waiting += records
        if chunks := _first_rows(reader, options, path, waiting):
            break
    warned: set[str] = set()
    if not chunks or (
        isinstance(reader, LogReader) and not reader.in_order(_mended(reader, chunks[0], warned))
    ):
        with path.open("wb") as copy:
            copy.writelines(chain(waiting, chain.from_iterable(batches)))
        yield from reader.chunks(path, options)
        return
    yield from (_mended(reader, cells, warned) for cells in chunks)
    # Each later batch is read under the stream's first lines, as it would be in one file with them.
    start = int(chunks[0].rows[0]) - 1
    above, opening, done = set(waiting[:start]), waiting[: start + _SAMPLE_RECORDS], len(waiting)
    options = replace(options, decimal=options.decimal or chunks[0].decimal)
    for records in batches:
        batch = opening + [b"\n" if record in above else record for record in records]
        for cells in _read(reader, options, path, batch, offset=done - len(opening), most=len(records)):
            cells = _mended(reader, replace(cells, rows=cells.rows + np.int64(done - len(opening))), warned)
            if len(new := np.flatnonzero(cells.rows > done)):
                yield cells.take(new)
        done += len(records)


def _first_rows(reader: RowReader, options: FileOptions, path: Path, records: list[bytes]) -> list[Cells]:
    """The first chunks; none while there may be only a title or units, or the decimal mark is in doubt."""
    patient = len(records) < _MOST_RECORDS_WAITING
    try:
        # If many rows are too long, it is the header that is wrong, or that has yet to come.
        chunks = _read(reader, options, path, records, offset=0, most=len(records) // 4)
        found = reader.match(chunks[0])
    except UserError:
        if patient and (reader.named or not b"".join(records).strip()):
            return []
        raise
    numbers = [chunks[0].parse(found[name]) for name in _numeric(reader) if name in found]
    units = numbers and all(np.isnan(parsed.values[0]) for parsed in numbers)
    if patient and (units or any(parsed.ambiguous is not None for parsed in numbers)):
        return []
    return chunks


def _read(
    reader: RowReader, options: FileOptions, path: Path, records: list[bytes], *, offset: int, most: int
) -> list[Cells]:
    """The records' cells. Up to `most` bad ones are emptied in `records`, with a warning.

    A record's number here plus `offset` is its number in the stream.
    """
    while True:
        path.write_bytes(b"".join(records))
        try:
            return list(RowReader.chunks(reader, path, options))
        except BadRowsError as error:
            if (most := most - len(error.rows)) < 0:
                raise
            for row in error.rows:
                records[row - 1] = b"\n"
            _warn_of([row + offset for row in error.rows], error.flaw)


def _warn_of(rows: Sequence[int], flaw: str) -> None:
    terminal.warn(f"Not scored, for having {flaw}: standard input, row {some(rows)}.")


def _numeric(reader: RowReader) -> list[str]:
    if not isinstance(reader, TableReader):
        return []
    return [name for name in reader.columns if name not in reader.categories]


def _mended(reader: RowReader, cells: Cells, warned: set[str]) -> Cells:
    """With a gap for each cell that is no number or time, since a monitor that stops protects nothing."""
    found = reader.match(cells)
    bad = {found[name]: cells.parse(found[name]).bad for name in _numeric(reader) if name in found}
    for name in map(cells.match, reader.clock_columns()):
        if name and holds_dates(cells, name):
            bad[name] = ~cells.text(name).map(is_date, na_action="ignore").to_numpy(bool, na_value=True)
    table = cells.table
    for name, wrong in bad.items():
        if wrong is None or not wrong.any():
            continue
        if name not in warned:
            warned.add(name)
            place = cells.where(name, int(wrong.argmax()))
            terminal.warn(f"{place} cannot be read. It counts as a gap, as will any others in that column.")
        emptied = pc.if_else(wrong, pa.scalar(None, pa.string()), table[name])
        table = table.set_column(cells.names.index(name), name, emptied)
    return replace(cells, table=table)


def _records(blocks: Iterator[bytes]) -> Iterator[list[bytes]]:
    """The rows that have arrived whole: lines, joined where a quoted cell runs over several.

    A line whose quote is never closed becomes an empty row, with a warning.
    """
    rest, begun, done = b"", list[bytes](), 0
    latest = deque[bytes](maxlen=_SAMPLE_RECORDS)
    for block in chain(blocks, [b""]):
        whole, end, rest = (rest + block).rpartition(b"\n") if block else (rest, b"", b"")
        require(len(rest) < MAX_LINE, f"Standard input has a line past the limit of {MAX_LINE:,} characters.")
        records, lines = [], deque((whole + end).splitlines(keepends=True))
        while lines or (begun and not block):
            begun += [lines.popleft()] if lines else []
            if not _inside_quotes(begun):
                records.append(b"".join(begun))
                latest.append(records[-1])
                begun = []
            elif not (block or lines) or _runs_into_rows(begun, latest):
                records.append(b"\n")
                _warn_of([done + len(records)], UNPAIRED)
                lines.extendleft(reversed(begun[1:]))
                begun = []
        done += len(records)
        if records:
            yield records


def _inside_quotes(lines: Sequence[bytes]) -> bool:
    if len(lines) == 1 and not lines[0].count(b'"') % 2:
        return False
    return bool(_OPEN_QUOTE.search(_QUOTED_CELL.sub(b"", b"".join(lines))))  # an inch mark opens nothing


def _runs_into_rows(lines: Sequence[bytes], latest: Sequence[bytes]) -> bool:
    """Whether the last of these lines, which lies inside a quoted cell, is as wide as the latest rows."""
    if len(lines) > _MOST_LINES_IN_CELL:
        return True
    if len(lines) == 1 or not latest:
        return False
    mark = find_separator(b"".join(latest).decode(errors="replace")).encode()
    return lines[-1].count(mark) >= max(_QUOTED_CELL.sub(b"", row).count(mark) for row in latest)
