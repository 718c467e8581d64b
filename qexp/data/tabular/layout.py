"""Finds the table in a grid: below its title, header and units, and above its totals."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from qexp.data.tabular.cells import Cells
from qexp.data.tabular.dates import is_date
from qexp.data.tabular.names import column_names, name_key, shorten
from qexp.data.tabular.numerals import GAPS, decimal_marks, is_number
from qexp.data.tabular.options import BadRowsError, FileOptions, RawRows, check_size, check_width
from qexp.errors import require

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|end of .*|\(\d+ rows.*\)):?|```", re.IGNORECASE)
_STATISTIC = re.compile(r"(average|avg|mean|median|min(imum)?|max(imum)?|count|std):?", re.IGNORECASE)
_GAP, _VALUE, _TEXT = 0, 1, 2


def tables(
    grids: Iterable[RawRows],
    origin: str,
    options: FileOptions,
    *,
    names: Sequence[str] = (),
    expected: Sequence[str] = (),
    plain: bool = True,
) -> Iterator[Cells]:
    """Each grid's data rows under the column names.

    Args:
        grids: A file's rows, in order.
        origin: The file's name.
        options: What the user has settled.
        names: The column names, where the format declares them.
        expected: Names that tell the header from other rows, if any are known.
        plain: See `Cells`.
    """
    filled = (grid for grid in map(_without_empty_rows, grids) if len(grid.rows))
    if (first := next(filled, None)) is None:
        return
    head = _head(first.table)
    header, start = (None, 0) if names else _find_header(head, first, options, expected)
    notes = []
    width, units = len(names), dict[str, str]()
    if header is not None:
        cells = [column[header].as_py() for column in first.table.columns][: first.lengths[header]]
        names, width = column_names(cells), _used(first.table.slice(header, 1))
        if start > header + 1:
            below = (column[header + 1].as_py() or "" for column in first.table.columns)
            units = dict(zip(names, below, strict=False))
        if all(_kind(cell) != _TEXT for cell in head[header]) and options.header is None:
            notes.append(f"Row {first.rows[header]} is taken as the header; dataset.header=0 makes it data.")
    if skipped := [str(row) for index, row in enumerate(first.rows[:start]) if index != header]:
        rows = f"row {skipped[0]}" if len(skipped) == 1 else f"{len(skipped)} rows"
        notes.append(f"Skipped {rows} of titles or units; the data starts after row {first.rows[start - 1]}.")
    marks = decimal_marks(cell for row in head[start:] for cell in row)
    decimal = {"point": ".", "comma": ","}.get(options.decimal or "", options.decimal)
    decimal = decimal or (marks.pop() if len(marks) == 1 else None)
    body = _select(first, np.arange(len(first.rows)) >= start)
    for grid, following in pairwise(chain([body], filled, [None])):
        assert grid is not None
        if header is not None:
            grid = _without_repeats(grid, first.table.slice(header, 1))
        while following is None and (total := _total(grid)):
            notes.append(f"Skipped row {grid.rows[-1]} ('{total}') below the data.")
            grid = _select(grid, grid.rows < grid.rows[-1])
        if len(grid.rows):
            short = tuple(grid.rows[grid.lengths < width].tolist()) if names else ()
            width_now = max(width, _used(grid.table))
            width = width if names else width_now
            yield Cells(
                table=_named(grid, names, width_now, origin),
                rows=grid.rows,
                origin=origin,
                options=options,
                named=bool(names),
                decimal=decimal,
                plain=plain,
                units=units,
                short=short,
                written=int(grid.lengths[0]),
                notes=tuple(notes),
            )
            notes = []


def transposed(rows: Iterable[pa.Array], origin: str) -> RawRows:
    """A grid that has as its columns these rows of text, other than the empty ones."""
    columns, length = [], 0
    for cells in rows:
        cells = pc.if_else(pc.equal(cells, ""), pa.scalar(None, pa.string()), cells)
        if _filled(cells).any():
            columns.append(cells)
            length = max(length, len(cells))
            check_width(len(columns), f"{origin}, once transposed,")
            check_size(origin, cells=len(columns) * length)
    padded = (pa.concat_arrays([cells, pa.nulls(length - len(cells), pa.string())]) for cells in columns)
    table = pa.table({str(index): cells for index, cells in enumerate(padded)})
    return RawRows(table, np.arange(1, length + 1), np.full(length, len(columns)))


def _head(table: pa.Table) -> list[list[str]]:
    """The first rows; of a wide table, the columns at either end."""
    columns = table.slice(0, 200).columns
    columns = columns if len(columns) <= 80 else columns[:60] + columns[-20:]
    return [
        [(cell or "").strip() for cell in row] for row in zip(*(c.to_pylist() for c in columns), strict=True)
    ]


def _find_header(
    head: list[list[str]], grid: RawRows, options: FileOptions, expected: Sequence[str]
) -> tuple[int | None, int]:
    """The positions of the header, if there is one, and of the first data row."""
    if options.header == 0:
        return None, 0
    kinds = np.array([[_kind(cell) for cell in row] for row in head])
    below = kinds[len(kinds) // 2 :]
    numeric = (below == _VALUE).sum(axis=0) > (below == _TEXT).sum(axis=0)
    values, texts = ((kinds[:, numeric] == kind).sum(axis=1) for kind in (_VALUE, _TEXT))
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
        if numeric[0] and len(settings) >= 8 and kinds[settings[-1] + 1, 0] == _VALUE:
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
            lone = (filled == 1) & (kinds == _TEXT).any(axis=1) & ~full
            return None, int(((values >= np.maximum(texts, 1) + (texts > 0)) | (full & ~lone)).argmax())
    start = header + 1
    while start < min(header + 4, len(head) - 1) and _holds_units(head, kinds, start, texts[start] > 0):
        start += 1
    return header, start


def _header_under_settings(
    head: list[list[str]], kinds: NDArray[np.int64], numeric: NDArray[np.bool_]
) -> int | None:
    """The names just above the samples, where an instrument writes its settings further up."""
    clean = np.flatnonzero((kinds[:, numeric] == _VALUE).all(axis=1))
    if not numeric.any() or not len(clean) or clean[0] < 2:
        return None
    row = int(clean[0]) - 1
    while row > 1 and (kinds[row] != _TEXT).all():  # a clock may start before the channels do
        row -= 1
    names = (kinds[row, numeric] == _TEXT).all() and len(set(head[row]) - {""}) > 1
    # Under another row of words alone, it would be the units.
    above = [cell for cell in head[row - 1] if cell]
    title = above == head[row - 1][:1] and numeric.sum() > 2 and (kinds[:row] == _VALUE).any()
    settings = title or any(_kind(cell) == _VALUE for cell in above) or head[row - 1][0].endswith("=")
    return row if names and settings and (kinds[row + 1 :, ~numeric] == _GAP).all() else None


def _header_rank(head: list[list[str]], grid: RawRows, wordy: list[int], row: int) -> tuple[int, bool]:
    """Column names differ from each other, unlike group names and units, and stand next to the data."""
    names = {cell for cell in head[row][1:] if cell and cell[0] not in "(["} - {head[row][0]}
    adjoins = grid.rows[wordy[-1]] - grid.rows[row] == len(wordy) - 1 - wordy.index(row)
    # Campbell's loggers describe the station in their first line.
    return 0 if head[row][0].endswith(":") or head[row][0] == "TOA5" else len(names), adjoins


def _kind(cell: str) -> int:
    if cell.lower() in GAPS:
        return _GAP
    return _VALUE if is_number(cell) or is_date(cell) else _TEXT


def _header_with(
    head: list[list[str]], kinds: NDArray[np.int64], expected: Sequence[str], *, last: int
) -> int | None:
    """The fullest row that has most of the known names. Below row `last`, one name may be a value."""
    keys = {name_key(name) for name in expected}
    could_name = (kinds != _VALUE) | any(_kind(str(name).strip()) == _VALUE for name in expected)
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
    if not over_numbers or any(_kind(word) == _VALUE for cell in cells for word in cell.split()):
        return False
    wordy = np.flatnonzero(kinds[row] == _TEXT)
    return not any(later[column] == head[row][column] for later in head[row + 1 :] for column in wordy)


def _select(grid: RawRows, wanted: NDArray[np.bool_]) -> RawRows:
    return (
        grid if wanted.all() else RawRows(grid.table.filter(wanted), grid.rows[wanted], grid.lengths[wanted])
    )


def _filled(column: pa.Array | pa.ChunkedArray) -> NDArray[np.bool_]:
    return pc.invert(pc.utf8_is_space(column)).fill_null(False).to_numpy(zero_copy_only=False)


def _used(table: pa.Table) -> int:
    """The width without trailing empty columns."""
    for index in reversed(range(table.num_columns)):
        column = table.column(index)
        if _filled(column[:1]).any() or _filled(column).any():
            return index + 1
    return 0


def _without_empty_rows(grid: RawRows) -> RawRows:
    for column in grid.table.columns[:1]:
        if not column.null_count and not pc.any(pc.utf8_is_space(column)).as_py():
            return grid
    filled = np.zeros(len(grid.rows), dtype=bool)
    for index in range(grid.table.num_columns):
        filled |= _filled(grid.table.column(index))
        if filled.all():
            break
    return _select(grid, filled)


def _without_repeats(grid: RawRows, header: pa.Table) -> RawRows:
    """Without the copies of the header that joining files leaves."""
    same = np.ones(len(grid.rows), dtype=bool)
    for index in range(min(grid.table.num_columns, header.num_columns)):
        if name := header.column(index)[0].as_py():
            column = grid.table.column(index)
            named = pc.or_(pc.equal(column, name), pc.equal(column, "\ufeff" + name))
            if not pc.any(named).as_py():  # as in nearly every block
                return grid
            same &= named.fill_null(False).to_numpy()
    return _select(grid, ~same)


def _total(grid: RawRows) -> str | None:
    """The word that marks the last row as a total or a footer, if it is one."""
    if len(grid.rows) < 2:
        return None
    column = next(column for column in grid.table.columns if (column[-1].as_py() or "").strip())
    word = column[-1].as_py().strip()
    # "Average" can be a category, but not under numbers or dates.
    marked = _TOTAL.fullmatch(word) or (
        _STATISTIC.fullmatch(word) and _kind(column[0].as_py() or "") == _VALUE
    )
    return shorten(word) if marked and pc.sum(pc.equal(column, column[-1])).as_py() == 1 else None


def _named(grid: RawRows, names: Sequence[str], width: int, origin: str) -> pa.Table:
    if names and width > len(names):
        long = np.any([_filled(column) for column in grid.table.columns[len(names) :]], axis=0)
        position = long.argmax()
        error = BadRowsError(
            f"{origin}, row {grid.rows[position]} has {grid.lengths[position]} cells under {len(names)} "
            "names. Put quotes round a cell that holds the separator, or set dataset.header."
        )
        error.rows, error.flaw = grid.rows[long].tolist(), "more cells than the header"
        raise error
    columns = grid.table.columns[:width]
    columns += [pa.nulls(len(grid.rows), pa.string())] * (width - len(columns))
    return pa.table(columns, names=list(names[:width]) or [str(index) for index in range(width)])
