"""Reads any tabular file, whole or in chunks."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from qexp.data.tabular import formats
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.dates import holds_dates
from qexp.data.tabular.names import shorten
from qexp.data.tabular.numerals import is_number
from qexp.data.tabular.options import FileOptions, check_size
from qexp.errors import UserError, require

_READERS = {"excel": formats.read_excel, "parquet": formats.read_parquet, "arff": formats.read_arff}
DAMAGE = OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException


def read_table(path: str | Path, options: FileOptions | None = None) -> pd.DataFrame:
    """A whole file: columns of numbers as float64 with NaN for a gap, and the others as text."""
    cells = read_cells(path, options)
    columns = {}
    for name in cells.names:
        numbers = None if holds_dates(cells, name) else cells.numbers_if_any(name)
        columns[name] = cells.text(name) if numbers is None else numbers
    return pd.DataFrame(columns)


def read_cells(
    path: str | Path,
    options: FileOptions | None = None,
    *,
    expected: Sequence[str] = (),
    numeric: Callable[[Cells], Collection[str]] | None = None,
) -> Cells:
    """A whole file, with its cells as written.

    Args:
        path: The file.
        options: What the user has settled.
        expected: Column names that help to find the header.
        numeric: Picks, from the first rows of a long file, the columns to hold as numbers instead.
    """
    return join_chunks(path, read_chunks(path, options, expected=expected), numeric=numeric)


def join_chunks(
    path: str | Path, coming: Iterator[Cells], *, numeric: Callable[[Cells], Collection[str]] | None = None
) -> Cells:
    """The chunks of a file as one, within the limits for a fit; see `read_cells` for `numeric`."""
    path = _existing(path)
    check_size(path.name, size=path.stat().st_size)
    chunks: list[Cells] = []
    rows = width = size = 0
    packed: Collection[str] = ()
    for chunk in ahead(coming):
        if len(chunks) == 1:
            check_size(path.name, cells=width * formats.fewest_rows(path))
            if packed := numeric(chunks[0]) if numeric else ():
                chunks[0] = chunks[0].packed(packed)
        chunk = chunk.packed(packed) if packed else chunk
        chunks.append(chunk)
        rows, width, size = rows + len(chunk), max(width, len(chunk.names)), size + chunk.table.nbytes
        check_size(path.name, cells=rows * width, size=size - 4 * rows * width)  # less Arrow's offsets
    return replace(
        chunks[0],
        table=pa.concat_tables([chunk.table for chunk in chunks], promote_options="default"),
        rows=np.concatenate([chunk.rows for chunk in chunks]),
        short=tuple(row for chunk in chunks for row in chunk.short),
        notes=tuple(note for chunk in chunks for note in chunk.notes),
    )


def read_chunks(
    path: str | Path, options: FileOptions | None = None, *, expected: Sequence[str] = ()
) -> Iterator[Cells]:
    """A file in chunks of bounded size, none of them empty; `expected` names help to find the header."""
    path, options = _existing(path), options or FileOptions()
    found = False
    try:
        read = _READERS.get((options.format or formats.detect(path)).lower(), formats.read_csv)
        for cells in read(path, options, expected):
            if not found and len(cells.names) == 1 and _is_whole_row(str(cells.table[0][0])):
                raise UserError(one_column(cells))
            found = True
            yield cells
    except UnicodeError as error:
        raise UserError(
            f"{path.name} is not text in one encoding ({error}). Save it as UTF-8, or set dataset.encoding."
        ) from None
    except DAMAGE as error:
        raise UserError(
            f"Cannot read {path.name}: {shorten(str(error), 150)}. Is it whole, and a table?"
        ) from None
    require(found, f"{path.name} has no rows of data. Export it again.")


def ahead(chunks: Iterator[Cells]) -> Iterator[Cells]:
    """Read the next chunk while this one is worked on; Arrow parses without the interpreter's lock."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, chunks, None)
        while (cells := coming.result()) is not None:
            coming = pool.submit(next, chunks, None)
            yield cells


def one_column(cells: Cells) -> str:
    """The message for a file whose rows did not split into cells."""
    first = cells.names[0] if cells.named else str(cells.table[0][0])
    return (
        f"Only one column was found in {cells.origin}; its first cell is '{shorten(first)}'. "
        "Save the file with one value in each cell and no quotes round whole rows, or set dataset.separator."
    )


def _is_whole_row(cell: str) -> bool:
    return not is_number(cell) and sum(map(is_number, re.split(r"[\t;,| ]+", cell))) > 1


def _existing(path: str | Path) -> Path:
    path = Path(path).expanduser()
    require(path.exists(), f"There is no file '{path}'. Check the path.")
    require(
        path.is_file(), f"'{path}' is not a file. Name one file; dataset=recordings and images take folders."
    )
    return path
