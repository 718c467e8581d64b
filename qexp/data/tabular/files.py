"""Reads any tabular file, whole or in chunks."""

import re
import zipfile
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from qexp.data.tabular import array_tables, formats
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.joining import join_chunks
from qexp.data.tabular.json_tables import read_json
from qexp.data.tabular.names import shorten, some
from qexp.data.tabular.numerals import is_number
from qexp.data.tabular.opening import existing, explained
from qexp.data.tabular.options import MAX_BYTES, FileOptions
from qexp.data.tabular.signatures import detect
from qexp.errors import UserError, require, unknown

_BESIDE_DATA = re.compile(
    r"(?i)(^|/)(__MACOSX/|\.|readme|licen[cs]e|index$)|\.(md|pdf|names|docx?|html?|png|jpg)$"
)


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
    if options is not None and (options.header or options.separator):
        with explained(existing(path)):
            form = (options.format or detect(existing(path))).lower()
        require(
            form not in ("json", "jsonl", "mat", "npz", "npy", "hdf5"),
            f"dataset.header and dataset.separator do not apply to {Path(path).name}, which is {form}.",
        )
    return join_chunks(path, read_chunks(path, options, expected=expected), numeric=numeric)


def read_chunks(
    path: str | Path, options: FileOptions | None = None, *, expected: Sequence[str] = ()
) -> Iterator[Cells]:
    """A file in chunks of bounded size, none of them empty; `expected` names help to find the header."""
    path, options = existing(path), options or FileOptions()
    found = False
    with explained(path):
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
        from_sheet = any(options.sheet in (entry.filename, Path(entry.filename).name) for entry in files)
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
            f"{path.name} unzips past the limit of {MAX_BYTES / 1e9:g} GB. Unzip it, and fit on a part.",
        )
        with TemporaryDirectory() as folder:
            inner = Path(archive.extract(entry, folder))
            options = replace(
                options, format=None if str(options.format).lower() == "zip" else options.format
            )
            require(
                options.format or detect(inner) != "zip", f"{path.name} holds another zip. Unzip it first."
            )
            for cells in read_chunks(inner, options, expected=expected):
                yield replace(cells, from_sheet=from_sheet or cells.from_sheet)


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


def one_column(cells: Cells) -> str:
    """The message for a file whose rows did not split into cells."""
    first = cells.names[0] if cells.named else str(cells.table[0][0])
    return (
        f"Only one column was found in {cells.origin}; its first cell is '{shorten(first)}'. "
        "Save the file with one value in each cell and no quotes round whole rows, or set dataset.separator."
    )


def _is_whole_row(cell: str) -> bool:
    return not is_number(cell) and sum(map(is_number, re.split(r"[\t;,| ]+", cell))) > 1
