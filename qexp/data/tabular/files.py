"""Reads any tabular file, whole or in chunks."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa

from qexp.arrays import Floats
from qexp.data.tabular import array_tables, delimited, formats
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.dates import holds_dates
from qexp.data.tabular.json_tables import read_json
from qexp.data.tabular.names import shorten, some
from qexp.data.tabular.numerals import is_number
from qexp.data.tabular.options import MAX_BYTES, FileOptions, check_size
from qexp.data.tabular.signatures import detect
from qexp.errors import UserError, require, unknown

DAMAGE = OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException
_COUNT_AFTER = 100_000_000  # bytes in memory, after which the rest of a file is measured before it is read
_BESIDE_DATA = re.compile(
    r"(?i)(^|/)(__MACOSX/|\.|readme|licen[cs]e|index$)|\.(md|pdf|names|docx?|html?|png|jpg)$"
)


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
    counted = False
    floats: dict[str, Floats] = {}
    for chunk in ahead(coming):
        check_size(path.name, cells=len(chunk.names) * (chunk.total or 0))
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
    """Count a long text's lines and bytes without keeping them, so that one past the limits costs no memory."""
    lines = size = 0
    with _explained(path), ExitStack() as stack:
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


def read_chunks(
    path: str | Path, options: FileOptions | None = None, *, expected: Sequence[str] = ()
) -> Iterator[Cells]:
    """A file in chunks of bounded size, none of them empty; `expected` names help to find the header."""
    path, options = _existing(path), options or FileOptions()
    found = False
    with _explained(path):
        form = (options.format or detect(path)).lower()
        if form in ("csv", "tsv", "arff") and zipfile.is_zipfile(path):  # the format is that of its content
            form = "zip"
        require(
            not options.transpose or form not in ("parquet", "arff", "json", "jsonl"),
            f"{path.name} names its columns itself, so dataset.transpose does not apply. Leave it out.",
        )
        for cells in _READERS[form](path, options, expected):
            if not found and len(cells.names) == 1 and len(cells) and _is_whole_row(str(cells.table[0][0])):
                raise UserError(one_column(cells))
            found = found or len(cells) > 0
            if len(cells):
                yield cells
    require(found, f"{path.name} has no rows of data. Export it again.")


def _read_zip(path: Path, options: FileOptions, expected: Sequence[str]) -> Iterator[Cells]:
    """The one table in a zip archive, or the one that `sheet` names."""
    with zipfile.ZipFile(path) as archive:
        files = [entry for entry in archive.infolist() if not entry.is_dir()]
        files = [entry for entry in files if not _BESIDE_DATA.search(entry.filename)] or files
        if len(files) > 1:
            names = [entry.filename for entry in files]
            require(
                options.sheet, f"{path.name} holds {some(names)}. Choose one with dataset.sheet, or unzip it."
            )
            files = [entry for entry in files if options.sheet in (entry.filename, Path(entry.filename).name)]
            if len(files) != 1:
                raise unknown("dataset.sheet", options.sheet, map(shorten, names))
            options = replace(options, sheet=None)
        require(files, f"{path.name} is empty.")
        entry = files[0]
        require(not entry.flag_bits & 1, f"{path.name} has a password. Unzip it first.")
        require(
            entry.file_size <= MAX_BYTES,
            f"{path.name} unzips past the limit of {MAX_BYTES / 1e9:g} GB. Unzip it, and fit on a part of it.",
        )
        with TemporaryDirectory() as folder:
            inner = Path(archive.extract(entry, folder))
            options = replace(
                options, format=None if str(options.format).lower() == "zip" else options.format
            )
            require(
                options.format or detect(inner) != "zip", f"{path.name} holds another zip. Unzip it first."
            )
            yield from read_chunks(inner, options, expected=expected)


_READERS = {
    "csv": formats.read_csv,
    "tsv": formats.read_csv,
    "excel": formats.read_excel,
    "parquet": formats.read_parquet,
    "arff": formats.read_arff,
    "json": read_json,
    "jsonl": read_json,
    "mat": array_tables.read_mat,
    "npz": array_tables.read_npz,
    "npy": array_tables.read_npy,
    "hdf5": array_tables.read_hdf5,
    "zip": _read_zip,
}


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Turn what the libraries raise on a damaged file into a message."""
    try:
        yield
    except UnicodeError as error:
        raise UserError(
            f"{path.name} is not text in one encoding ({error}). Save it as UTF-8, or set dataset.encoding."
        ) from None
    except (*DAMAGE, NotImplementedError) as error:
        raise UserError(
            f"Cannot read {path.name}: {shorten(str(error), 150)}. Is it whole, and a table?"
        ) from None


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
