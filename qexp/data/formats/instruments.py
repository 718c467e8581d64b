"""The text files of LabVIEW and of oscilloscopes, which put their settings above or beside the samples."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from qexp.data.tabular.cells import Cells
from qexp.data.tabular.delimited import open_bytes
from qexp.data.tabular.files import read_chunks
from qexp.data.tabular.names import column_names, name_key
from qexp.data.tabular.options import FileOptions
from qexp.errors import require

# Each maker has fixed words in its first lines.
_SIGNATURES = {
    "lvm": rb"\A\W*LabVIEW Measurement",
    "rigol": rb"\b(CH\d|MATH).*\b(Start\W+Increment\b|t0 *=.*\btInc *=)",
    "tektronix": rb"^\W*Record Length[ \"]*([,;\t])(.*?\1){2}[ \"]*[-+]?\d.*\1"
    rb'|^\W*Model\W[\s\S]*[\r\n]"?Sample Interval\W[\s\S]*[\r\n]"?(?-i:TIME)"?[,;\t]',
}
FORMATS = tuple(_SIGNATURES)
_HEAD_ROWS = 200

Rows = list[list[str]]


class _Layout(NamedTuple):
    """The rows above the first sample, the name of each column of samples by index, and seconds a sample."""

    skip: int
    columns: dict[int, str]
    step: str


def maker(path: Path) -> str | None:
    """The one of `FORMATS` that the file's first lines declare."""
    with open_bytes(path) as file:
        start = file.read(2000)
    return next((form for form, words in _SIGNATURES.items() if re.search(words, start, re.I | re.M)), None)


def read_export(path: Path, form: str, options: FileOptions) -> Iterator[tuple[Cells, float | None]]:
    """The samples of an export in one of `FORMATS`, a chunk at a time, each with the sampling rate."""
    chunks = read_chunks(path, replace(options, format="csv", header=0))
    first = next(chunks)
    head = first.table.slice(0, _HEAD_ROWS).to_pylist()
    layout = _LAYOUTS[form]([[(cell or "").strip() for cell in row.values()] for row in head])
    require(
        layout, f"{path.name} lacks the settings of a {form} file. Export it again, or set dataset.format."
    )
    assert layout is not None
    step = float(layout.step.replace(",", ".") or 0)
    first = replace(first, table=first.table.slice(layout.skip), rows=first.rows[layout.skip :])
    for cells in chain([first], chunks):
        if form == "lvm" and cells.table.column(0).null_count < len(cells):  # settings come with each segment
            samples = pc.invert(pc.match_substring_regex(cells.table.column(0), r"^[A-Za-z*]")).fill_null(
                True
            )
            cells = replace(cells, table=cells.table.filter(samples), rows=cells.rows[samples.to_numpy()])
        empty = pa.nulls(len(cells), pa.string())
        columns = [cells.table.column(i) if i < len(cells.names) else empty for i in layout.columns]
        table = pa.table(columns, names=column_names(layout.columns.values()))
        yield replace(cells, table=table, named=True, notes=()), 1 / step if step > 0 else None


def _row_with(rows: Rows, word: str) -> tuple[int | None, list[str]]:
    """The index of the first row that holds the word, and its cells in the spelling of `name_key`."""
    for index, row in enumerate(rows):
        if word in (keys := [name_key(cell) for cell in row]):
            return index, keys
    return None, []


def _labview(rows: Rows) -> _Layout | None:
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
    return _Layout(header + 1, columns, next(steps, ""))


def _rigol(rows: Rows) -> _Layout | None:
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


def _tektronix(rows: Rows) -> _Layout | None:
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


_LAYOUTS: dict[str, Callable[[Rows], _Layout | None]] = {
    "lvm": _labview,
    "rigol": _rigol,
    "tektronix": _tektronix,
}
