"""Reads any tabular file, whole or in chunks."""

import re
import zipfile
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from qexp.data.formats.array_tables import read_arrays
from qexp.data.formats.json_tables import read_json
from qexp.data.tabular import formats
from qexp.data.tabular.array_files import ARRAY_OPENERS
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.joining import join_chunks
from qexp.data.tabular.names import shorten, some
from qexp.data.tabular.numerals import is_number
from qexp.data.tabular.opening import existing, explained
from qexp.data.tabular.options import MAX_BYTES, FileOptions
from qexp.data.tabular.signatures import detect, is_text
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
    as_matrix: bool = False,
    as_series: bool = False,
) -> Cells:
    """A whole file, with its cells as written.

    Args:
        path: The file.
        options: What the user has settled.
        expected: Column names that help to find the header.
        numeric: Picks, from the first rows of a long file, the columns to hold as numbers instead.
        as_matrix: Whether a stored matrix may stay one, as a `MatrixTable`.
        as_series: Whether a stored array may have three axes; see `Cells.channels`.
    """
    if options is not None and (options.header or options.separator):
        with explained(existing(path)):
            form = (options.format or detect(existing(path))).lower()
        require(
            form not in ("json", "jsonl", *ARRAY_OPENERS),
            f"dataset.header and dataset.separator do not apply to {Path(path).name}, which is {form}.",
        )
    coming = read_chunks(path, options, expected=expected, as_matrix=as_matrix, as_series=as_series)
    return join_chunks(path, coming, numeric=numeric)


def read_chunks(
    path: str | Path,
    options: FileOptions | None = None,
    *,
    expected: Sequence[str] = (),
    as_matrix: bool = False,
    as_series: bool = False,
) -> Iterator[Cells]:
    """A file in chunks of bounded size, none of them empty. See `read_cells` for the arguments."""
    path, options = existing(path), options or FileOptions()
    with explained(path):
        form = (options.format or detect(path)).lower()
        if form in ("csv", "tsv", "arff") and zipfile.is_zipfile(path):  # the format is that of its content
            form = "zip"
        yield from _chunks(path, form, options, expected, as_matrix=as_matrix, as_series=as_series)


def _chunks(
    path: Path, form: str, options: FileOptions, expected: Sequence[str], **for_arrays: bool
) -> Iterator[Cells]:
    require(
        not options.transpose or form not in ("parquet", "arff", "json", "jsonl"),
        f"{path.name} names its columns itself, so dataset.transpose does not apply. Leave it out.",
    )
    if form in ARRAY_OPENERS:
        coming = read_arrays(path, form, options, expected, **for_arrays)
    elif form == "zip":
        coming = _read_zip(path, options, expected, **for_arrays)
    else:
        coming = _READERS[form](path, options, expected)
    found = False
    for cells in filter(len, coming):
        if not found and len(cells.names) == 1 and _is_whole_row(str(cells.table[cells.names[0]][0])):
            raise UserError(one_column(cells))
        found = True
        yield cells
    require(found, f"{path.name} has no rows of data. Export it again.")


def _read_zip(
    path: Path, options: FileOptions, expected: Sequence[str], **for_arrays: bool
) -> Iterator[Cells]:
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
        options = replace(options, format=None if str(options.format).lower() == "zip" else options.format)
        with TemporaryDirectory() as folder:
            # Text is read where it lies, so that a long one is counted and refused before it is unpacked.
            inner = cast(Path, zipfile.Path(archive, entry.filename))
            if str(options.format).lower() in (*ARRAY_OPENERS, "excel", "parquet") or not is_text(inner):
                inner = Path(archive.extract(entry, folder))
            form = (options.format or detect(inner)).lower()
            require(form != "zip", f"{path.name} holds another zip. Unzip it first.")
            for cells in _chunks(inner, form, options, expected, **for_arrays):
                yield replace(cells, from_sheet=from_sheet or cells.from_sheet)


_READERS = {
    "csv": formats.read_csv,
    "tsv": formats.read_csv,
    "excel": formats.read_excel,
    "parquet": formats.read_parquet,
    "arff": formats.read_arff,
    "json": read_json,
    "jsonl": read_json,
}


def one_column(cells: Cells) -> str:
    """The message for a file whose rows did not split into cells."""
    first = cells.names[0] if cells.named else str(cells.table[cells.names[0]][0])
    return (
        f"Only one column was found in {cells.origin}; its first cell is '{shorten(first)}'. "
        "Save the file with one value in each cell and no quotes round whole rows, or set dataset.separator."
    )


def _is_whole_row(cell: str) -> bool:
    return not is_number(cell) and sum(map(is_number, re.split(r"[\t;,| ]+", cell))) > 1
