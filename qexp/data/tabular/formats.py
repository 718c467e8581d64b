"""One function for each file format, each yielding `Cells` a chunk at a time."""

import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qexp.data.tabular import delimited
from qexp.data.tabular.cells import Cells, simple
from qexp.data.tabular.layout import tables, transposed
from qexp.data.tabular.names import column_names, name_key, some
from qexp.data.tabular.options import (
    MAX_WORKBOOK_BYTES,
    FileOptions,
    RawRows,
    check_size,
    check_width,
    chunk_rows,
    text_table,
)
from qexp.errors import UserError, require, unknown

_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'((?:\\.|[^'])*)'|"([^"]*)"|([^\s{]+))\s*(.*)""", re.IGNORECASE)


def read_csv(path: Path, options: FileOptions, expected: Sequence[str]) -> Iterator[Cells]:
    """Text with any separator."""
    with delimited.open_text(path, options.encoding) as file:
        head = delimited.read_head(file, path.name)
        separator = options.delimiter or delimited.find_separator(head)
        head = re.sub(r'^"?sep=."?\n', "\n", head)
        grids: Iterable[RawRows]
        if options.transpose:
            grids = [transposed(delimited.cells_by_row(head, file, path.name, separator), path.name)]
        else:
            grids = delimited.grids(head, file, path.name, separator)
        # Semicolons are what spreadsheets write where 1.234 means over a thousand.
        yield from tables(grids, path.name, options, expected=expected, plain=separator != ";")


def read_arff(path: Path, options: FileOptions, expected: Sequence[str]) -> Iterator[Cells]:
    """Weka's format, with dense rows."""
    names, kinds = [], []
    with delimited.open_text(path, options.encoding) as file:
        for row, line in enumerate(map(str.strip, file), start=1):  # noqa: B007
            if attribute := _ATTRIBUTE.match(line):
                names.append(attribute[1] or attribute[2] or attribute[3])
                kinds.append(attribute[4].lower())
            elif line.lower().startswith("@data"):
                break
        else:
            raise UserError(f"{path.name} has no @data line, so it is not ARFF. Try dataset.format=csv.")
        head = delimited.read_head(file, path.name)
        require(
            not any(kind.startswith("relational") for kind in kinds),
            f"{path.name} is relational ARFF, which is not read. Save it as CSV; or, if it is from the UEA "
            "archive, give the .ts file of the same name to dataset=series.",
        )
        require(
            not re.search(r"(?m)^\s*\{", head),
            f"{path.name} is sparse ARFF, which is not read. Save it as dense ARFF or as CSV.",
        )
        check_width(len(names), path.name)
        names = column_names(names)
        nominal = frozenset(name for name, kind in zip(names, kinds, strict=True) if kind.startswith("{"))
        separator = options.delimiter or ("," if "," in head else delimited.find_separator(head))
        grids = delimited.grids(head, file, path.name, separator, row=row + 1, arff=True)
        for cells in tables(grids, path.name, options, names=names):
            yield replace(cells, nominal=nominal)


def read_parquet(path: Path, options: FileOptions, expected: Sequence[str]) -> Iterator[Cells]:
    """Parquet, whose own types are kept."""
    from pyarrow.parquet import ParquetFile

    with path.open("rb") as raw, ParquetFile(raw, buffer_size=65_536, pre_buffer=False) as file:
        schema = file.schema_arrow
        check_width(len(schema), path.name)
        names = column_names(schema.names)
        nominal = frozenset(
            n for n, kind in zip(names, schema.types, strict=True) if pa.types.is_dictionary(kind)
        )
        row = 1
        for batch in file.iter_batches(chunk_rows(len(names)), use_threads=False):
            table = pa.table([simple(column) for column in batch.columns], names=names)
            rows = np.arange(row, row + len(table))
            yield Cells(
                table=table,
                rows=rows,
                origin=path.name,
                options=options,
                nominal=nominal,
                total=file.metadata.num_rows,
                text_sizes=partial(_text_sizes, path),
            )
            row += len(table)


def _text_sizes(path: Path) -> Iterator[int]:
    """The bytes of text in each block of a Parquet file. A text that is stored once is not repeated."""
    from pyarrow.parquet import ParquetFile, read_schema

    with path.open("rb") as raw:
        texts = [field.name for field in read_schema(raw) if field.type in (pa.string(), pa.large_string())]
        file = ParquetFile(raw, buffer_size=65_536, pre_buffer=False, read_dictionary=texts)
        for batch in file.iter_batches(chunk_rows(len(texts) + 1), columns=texts, use_threads=False):
            for column in batch.columns:
                yield pc.sum(pc.binary_length(column.dictionary).take(column.indices), min_count=0).as_py()


def read_excel(path: Path, options: FileOptions, expected: Sequence[str]) -> Iterator[Cells]:
    """A sheet of a workbook: the chosen one, else the first that is not much smaller than the largest."""
    from python_calamine import CalamineError, CalamineWorkbook

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            require(
                sum(member.file_size for member in archive.infolist()) <= MAX_WORKBOOK_BYTES,
                f"{path.name} unzips past the limit of {MAX_WORKBOOK_BYTES / 1e9:g} GB. Save it as CSV.",
            )
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False)
            for name in _sheet_names(book.sheet_names, options.sheet)
        ]
    except CalamineError as error:
        raise UserError(f"{path.name} is not a readable workbook ({error}). Save it again.") from None
    largest = max(sheet.height * sheet.width for sheet in sheets)
    if not largest:
        return
    sheet = next(sheet for sheet in sheets if 4 * sheet.height * sheet.width >= largest)
    check_size(path.name, cells=sheet.height * sheet.width)
    left = (sheet.start or (0, 0))[1]

    def grids() -> Iterator[RawRows]:
        rows = (list(map(_written, cells[-sheet.width :] if left else cells)) for cells in sheet.iter_rows())
        if options.transpose:
            yield transposed((pa.array(cells, pa.string()) for cells in rows), path.name)
            return
        row = 1
        while block := list(islice(rows, chunk_rows(sheet.width))):
            table = text_table(block, path.name)
            yield RawRows(table, np.arange(row, row + len(block)), np.full(len(block), sheet.width))
            row += len(block)

    others = [other.name for other in sheets if other is not sheet and other.height]
    notes = (f"Read the sheet '{sheet.name}', not {some(others)}; dataset.sheet chooses.",) if others else ()
    for cells in tables(grids(), path.name, options, expected=expected):
        yield replace(cells, notes=notes + cells.notes, from_sheet=options.sheet is not None)
        notes = ()


def _sheet_names(names: list[str], chosen: str | None) -> list[str]:
    if chosen is None:
        return names
    found = [name for name in names if name_key(name) == name_key(chosen)]
    if not (found := found or [name for index, name in enumerate(names) if str(index) == str(chosen)]):
        raise unknown("dataset.sheet", chosen, names)
    return found


def _written(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    # A stored number must never pass for one with a thousands point.
    return text + "0" if text[-4:-3] == "." and text[-1].isdigit() else text
