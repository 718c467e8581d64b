"""The text files of LabVIEW and of oscilloscopes, which put their settings above or beside the samples."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qexp.data.formats.text_tables import read_csv
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.names import column_names, name_key
from qexp.data.tabular.options import FileOptions
from qexp.errors import UserError

_HEAD_ROWS = 200

Rows = list[list[str]]


class _Layout(NamedTuple):
    """Where an export has its samples.

    Attributes:
        skip: The rows above the first sample.
        columns: The name of each column of samples, by its index.
        step: Seconds a sample, as written.
        segmented: Whether the settings come again among the samples.
    """

    skip: int
    columns: dict[int, str]
    step: str
    segmented: bool = False


def read_export(
    find_layout: Callable[[Rows], _Layout | None], path: Path, options: FileOptions, expected: Sequence[str]
) -> Iterator[Cells]:
    """The samples of an export, a chunk at a time, given the function that knows its maker's layout."""
    chunks = read_csv(path, replace(options, header=0), ())
    if (first := next(chunks, None)) is None:
        return
    head = first.table.slice(0, _HEAD_ROWS).to_pylist()
    layout = find_layout([[(cell or "").strip() for cell in row.values()] for row in head])
    if layout is None:
        raise UserError(
            f"{path.name} lacks its instrument's settings. Export it again, or set dataset.format."
        )
    step = float(layout.step.replace(",", ".") or 0)
    first = replace(first, table=first.table.slice(layout.skip), rows=first.rows[layout.skip :])
    for cells in chain([first], chunks):
        if layout.segmented and cells.table.column(0).null_count < len(cells):
            settings = pc.match_substring_regex(cells.table.column(0), r"^[A-Za-z*]").fill_null(False)
            cells = cells.take(np.flatnonzero(~settings.to_numpy()))
        empty = pa.nulls(len(cells), pa.string())
        columns = [cells.table.column(i) if i < len(cells.names) else empty for i in layout.columns]
        table = pa.table(columns, names=column_names(layout.columns.values()))
        yield replace(cells, table=table, named=True, notes=(), rate=1 / step if step > 0 else None)


def _row_with(rows: Rows, word: str) -> tuple[int | None, list[str]]:
    """The index of the first row that holds the word, and its cells in the spelling of `name_key`."""
    for index, row in enumerate(rows):
        if word in (keys := [name_key(cell) for cell in row]):
            return index, keys
    return None, []


def labview(rows: Rows) -> _Layout | None:
    """The names stand beside `X_Value`, and the settings above them and above each further segment."""
    header, keys = _row_with(rows, "xvalue")
    if header is None:
        return None
    settings = {row[0]: row[1:] for row in rows[:header]}
    columns = {i: rows[header][i] for i, key in enumerate(keys) if key not in ("xvalue", "comment", "")}
    if any(row[0] for row in rows[header + 1 : header + 2]):
        columns = {0: "Time"} | columns
    # Single readings and empty channels are written with a step of 1, however far apart they are.
    counts = [int(count) if count.isdecimal() else 0 for count in settings.get("Samples", [])] or [2]
    steps = (step for step, count in zip(settings.get("Delta_X", []), counts, strict=False) if count > 1)
    return _Layout(header + 1, columns, next(steps, ""), segmented=True)


def rigol(rows: Rows) -> _Layout | None:
    """Older models write the step under `Increment`, and newer ones as `tInc = 1e-3` beside the names."""
    for index, row in enumerate(rows):
        if steps := [cell.partition("=")[2] for cell in row if name_key(cell).startswith("tinc=")]:
            names = {i: cell for i, cell in enumerate(row) if cell and "=" not in cell}
            return _Layout(index + 1, names, steps[0])
    header, keys = _row_with(rows[:-1], "increment")
    if header is None:
        return None
    columns = {i: rows[header][i] for i, key in enumerate(keys) if key not in ("x", "start", "increment", "")}
    return _Layout(header + 2, columns, rows[header + 1][keys.index("increment")])


def tektronix(rows: Rows) -> _Layout | None:
    """Newer models write their settings above `TIME,CH1,CH2`, with a time for all channels or for each.

    In older ones a channel has six columns: a setting's name, value and unit, the time, the sample and a gap.
    """
    for header, row in enumerate(rows):
        if row[0] == "TIME":
            names = {i: cell for i, cell in enumerate(row) if cell and (i == 0 or cell != "TIME")}
            above = {setting[0]: setting[1] for setting in rows[:header]}
            return _Layout(header + 1, names, above.get("Sample Interval", ""))
    top, keys = _row_with(rows, "recordlength")
    if top is None:
        return None
    columns: dict[int, str] = {}
    settings = {}
    for start in (index for index, key in enumerate(keys[:-1]) if key == "recordlength"):
        settings = {row[start]: row[start + 1] for row in rows[top:]}
        columns[start + 4] = settings.get("Source") or f"CH{len(columns) + 1}"
    return _Layout(top, columns, settings.get("Sample Interval", ""))
