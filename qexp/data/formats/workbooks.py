"""A sheet of an Excel or OpenDocument workbook."""

import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from qexp.data.tabular.cells import Cells
from qexp.data.tabular.layout import tables, transposed
from qexp.data.tabular.names import name_key, some
from qexp.data.tabular.options import FileOptions, RawRows, check_size, chunk_rows, text_table
from qexp.errors import UserError, require, unknown

MAX_WORKBOOK_BYTES = 2_000_000_000  # unzipped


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
        return _duration(cell) if isinstance(cell, timedelta) and cell.days > 0 else str(cell)
    text = repr(cell).removesuffix(".0")
    # A stored number must never pass for one with a thousands point.
    return text + "0" if text[-4:-3] == "." and text[-1].isdigit() else text


def _duration(span: timedelta) -> str:
    """As the sheet shows it: `26:00:00`, where Python would write `1 day, 2:00:00`."""
    hours, rest = divmod(span, timedelta(hours=1))
    return f"{hours}:{str(rest).partition(':')[2]}"
