"""Reads a file in any format as a table, whole or in chunks."""

import re
import zipfile
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from qexp.data.formats.array_tables import array_table
from qexp.data.formats.registry import ZIP, Format, detect, is_text, named, open_arrays
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.joining import join_chunks
from qexp.data.tabular.names import shorten, some
from qexp.data.tabular.numerals import is_number
from qexp.data.tabular.opening import existing, explained
from qexp.data.tabular.options import MAX_BYTES, FileOptions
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
            form = _format(existing(path), options)
        for option in "header", "separator":
            require(
                option in form.takes or not getattr(options, option),
                f"dataset.{option} does not apply to {Path(path).name}, which is {form.name}. Leave it out.",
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
        form = _format(path, options)
        yield from _chunks(path, form, options, expected, as_matrix=as_matrix, as_series=as_series)


def _format(path: Path, options: FileOptions) -> Format:
    if options.format is None:
        return detect(path)
    form = named(options.format)
    return ZIP if form.text and zipfile.is_zipfile(path) else form  # the format is that of its content


def _chunks(
    path: Path, form: Format, options: FileOptions, expected: Sequence[str], **for_arrays: bool
) -> Iterator[Cells]:
    require(
        not form.recording,
        f"{path.name} is {form.recording}, which is not read as a table. dataset=recordings reads it.",
    )
    require(
        not options.transpose or "transpose" in form.takes,
        f"{path.name} names its columns itself, so dataset.transpose does not apply. Leave it out.",
    )
    if form.rows is not None:
        coming = form.rows(path, options, expected)
    elif form is ZIP:
        coming = _read_zip(path, options, expected, **for_arrays)
    else:
        coming = _read_arrays(path, form, options, expected, **for_arrays)
    found = False
    for cells in filter(len, coming):
        if not found and len(cells.names) == 1 and _is_whole_row(str(cells.table[cells.names[0]][0])):
            raise UserError(one_column(cells))
        found = True
        yield cells
    require(found, f"{path.name} has no rows of data. Export it again.")


def _read_arrays(
    path: Path, form: Format, options: FileOptions, expected: Sequence[str], **for_arrays: bool
) -> Iterator[Cells]:
    with open_arrays(form, path, options, fitting=True) as arrays:
        yield from array_table(arrays, path.name, options, expected, **for_arrays)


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
        given = None if options.format is None or named(options.format) is ZIP else named(options.format)
        with TemporaryDirectory() as folder:
            # Text is read where it lies, so that a long one is counted and refused before it is unpacked.
            inner = cast(Path, zipfile.Path(archive, entry.filename))
            if (given and not given.text) or not is_text(inner):
                inner = Path(archive.extract(entry, folder))
            form = given or detect(inner)
            require(form is not ZIP, f"{path.name} holds another zip. Unzip it first.")
            for cells in _chunks(inner, form, options, expected, **for_arrays):
                yield replace(cells, from_sheet=from_sheet or cells.from_sheet)


def one_column(cells: Cells) -> str:
    """The message for a file whose rows did not split into cells."""
    first = cells.names[0] if cells.named else str(cells.table[cells.names[0]][0])
    return (
        f"Only one column was found in {cells.origin}; its first cell is '{shorten(first)}'. "
        "Save the file with one value in each cell and no quotes round whole rows, or set dataset.separator."
    )


def _is_whole_row(cell: str) -> bool:
    return not is_number(cell) and sum(map(is_number, re.split(r"[\t;,| ]+", cell))) > 1
