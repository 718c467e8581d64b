"""Finds the row of column names among a file's titles, settings and units."""

import re
from collections.abc import Sequence
from itertools import compress

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from qexp.data.tabular.dates import is_date
from qexp.data.tabular.names import name_key
from qexp.data.tabular.numerals import GAPS, is_number
from qexp.data.tabular.options import FileOptions, RawRows
from qexp.errors import require

GAP, VALUE, TEXT = 0, 1, 2


def first_rows(table: pa.Table) -> list[list[str]]:
    """The first rows; of a wide table, the columns at either end."""
    columns = table.slice(0, 200).columns
    columns = columns if len(columns) <= 80 else columns[:60] + columns[-20:]
    return [
        [(cell or "").strip() for cell in row] for row in zip(*(c.to_pylist() for c in columns), strict=True)
    ]


def find_header(
    head: list[list[str]], grid: RawRows, options: FileOptions, expected: Sequence[str]
) -> tuple[int | None, int]:
    """The positions of the header, if there is one, and of the first data row."""
    if options.header == 0:
        return None, 0
    kinds = np.array([[cell_kind(cell) for cell in row] for row in head])
    below = kinds[len(kinds) // 2 :]
    numeric = (below == VALUE).sum(axis=0) > (below == TEXT).sum(axis=0)
    values, texts = ((kinds[:, numeric] == kind).sum(axis=1) for kind in (VALUE, TEXT))
    filled = np.array([sum(map(bool, row)) for row in head])
    full = filled > np.median(filled[len(filled) // 2 :]) / 2
    data = np.flatnonzero(full & (values > texts) & (values > numeric.sum() / 2))
    end = int(data[0]) if len(data) else len(head)
    if options.header is not None:
        require(options.header in grid.rows, f"dataset.header={options.header}, but that row is empty.")
        header: int | None = int(np.searchsorted(grid.rows, options.header))
    else:
        header = _header_with(head, kinds, expected, last=end)
    if header is None:
        header = _header_under_settings(head, kinds, numeric)
        # Some instruments write nothing but a long list such as `Points:,1000` above their samples.
        settings = [row for row in range(len(head) - 1) if head[row][0].endswith(":")]
        if numeric[0] and len(settings) >= 8 and kinds[settings[-1] + 1, 0] == VALUE:
            return None, settings[-1] + 1
    if header is None:
        mostly_text = (texts > values) | ((texts == values) & (texts > 1)) | ~numeric.any()
        wordy = [row for row in range(end) if full[row] and mostly_text[row]]
        if numeric.any() and wordy:
            header = max(wordy, key=lambda row: _header_rank(head, grid, wordy, row))
        elif wordy and not any(row[0] == head[wordy[0]][0] for row in head[wordy[0] + 1 :]):
            header = wordy[0]
        elif head[0] == ["", *map(str, range(len(head[0]) - 1))] and all(row[0] for row in head[1:]):
            return None, 1  # as pandas writes a table whose index and columns have no names
        elif end < len(head) - 1 and _numbers_the_columns(head[end:], has_text=texts[end] > 0):
            header = end
        else:
            lone = (filled == 1) & (kinds == TEXT).any(axis=1) & ~full
            return None, int(((values >= np.maximum(texts, 1) + (texts > 0)) | (full & ~lone)).argmax())
    start = header + 1
    while start < min(header + 4, len(head) - 1) and _holds_units(head, kinds, start, texts[start] > 0):
        start += 1
    return header, start


def _header_under_settings(
    head: list[list[str]], kinds: NDArray[np.int64], numeric: NDArray[np.bool_]
) -> int | None:
    """The names just above the samples, where an instrument writes its settings further up."""
    clean = np.flatnonzero((kinds[:, numeric] == VALUE).all(axis=1))
    if not numeric.any() or not len(clean) or clean[0] < 2:
        return None
    row = int(clean[0]) - 1
    while row > 1 and (kinds[row] != TEXT).all():  # a clock may start before the channels do
        row -= 1
    names = (kinds[row, numeric] == TEXT).all() and len(set(head[row]) - {""}) > 1
    # Under another row of words alone, it would be the units.
    above = [cell for cell in head[row - 1] if cell]
    title = above == head[row - 1][:1] and numeric.sum() > 2 and (kinds[:row] == VALUE).any()
    settings = title or any(cell_kind(cell) == VALUE for cell in above) or head[row - 1][0].endswith("=")
    return row if names and settings and (kinds[row + 1 :, ~numeric] == GAP).all() else None


def _header_rank(head: list[list[str]], grid: RawRows, wordy: list[int], row: int) -> tuple[int, bool]:
    """Column names differ from each other, unlike group names and units, and stand next to the data."""
    names = {cell for cell in head[row][1:] if cell and cell[0] not in "(["} - {head[row][0]}
    adjoins = grid.rows[wordy[-1]] - grid.rows[row] == len(wordy) - 1 - wordy.index(row)
    # Campbell's loggers describe the station in their first line.
    return 0 if head[row][0].endswith(":") or head[row][0] == "TOA5" else len(names), adjoins


def cell_kind(cell: str) -> int:
    """`GAP`, `VALUE` for a number or a date, or `TEXT`."""
    if cell.lower() in GAPS:
        return GAP
    return VALUE if is_number(cell) or is_date(cell) else TEXT


def _header_with(
    head: list[list[str]], kinds: NDArray[np.int64], expected: Sequence[str], *, last: int
) -> int | None:
    """The fullest row that has most of the known names. Below row `last`, one name may be a value."""
    keys = {name_key(name) for name in expected}
    could_name = (kinds != VALUE) | any(cell_kind(str(name).strip()) == VALUE for name in expected)
    ranks = {}
    for index, row in enumerate(head[:60] if keys else []):
        hits = len({name_key(cell) for cell in compress(row, could_name[index])} & keys)
        if 2 * hits > min(len(keys), len(row)) and (hits > 1 or index <= last):
            ranks[index] = hits, sum(map(bool, row[1:]))
    return max(ranks, key=ranks.__getitem__, default=None)


def _numbers_the_columns(rows: list[list[str]], *, has_text: bool) -> bool:
    """Whether the first row is a header such as `label,0,1,2` or `400,402,404,406`."""

    def steps(row: list[str]) -> NDArray[np.float64]:
        return np.diff([float(cell) for cell in row[:60] if re.fullmatch(r"-?\d+(\.\d+)?", cell)])

    def even(step: NDArray[np.float64]) -> bool:
        return len(step) >= 3 and step[0] > 0 and np.allclose(step, step[0])

    first = steps(rows[0])
    if rows[0] in (["0", "1"], ["0", "1", "2"]):
        return all("." in row[0] for row in rows[1:])
    rising = len(first) >= 2 and bool((first > 0).all())
    return (has_text and rising) or (even(first) and not any(even(steps(row)) for row in rows[1:20]))


def _holds_units(head: list[list[str]], kinds: NDArray[np.int64], row: int, over_numbers: bool) -> bool:
    """Whether a row has text where numbers belong, no number, and no word that the data repeats."""
    if not "".join(head[row]).strip("-"):
        return True
    # An instrument may write its settings beside the units, over columns that are otherwise empty.
    cells = [cell for column, cell in enumerate(head[row]) if kinds[row + 1 :, column].any()]
    if not over_numbers or any(cell_kind(word) == VALUE for cell in cells for word in cell.split()):
        return False
    wordy = np.flatnonzero(kinds[row] == TEXT)
    return not any(later[column] == head[row][column] for later in head[row + 1 :] for column in wordy)
