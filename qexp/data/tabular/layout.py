"""Cuts the table out of a grid: below its header, above its totals, and without empty or repeated rows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from qexp.data.tabular.cells import Cells
from qexp.data.tabular.header import TEXT, VALUE, cell_kind, find_header, first_rows
from qexp.data.tabular.names import column_names, shorten
from qexp.data.tabular.numerals import decimal_marks
from qexp.data.tabular.options import BadRowsError, FileOptions, RawRows, check_size, check_width

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|end of .*|\(\d+ rows.*\)):?|```", re.IGNORECASE)
_STATISTIC = re.compile(r"(average|avg|mean|median|min(imum)?|max(imum)?|count|std):?", re.IGNORECASE)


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
    head = first_rows(first.table)
    header, start = (None, 0) if names else find_header(head, first, options, expected)
    notes = []
    width, units = len(names), dict[str, str]()
    if header is not None:
        cells = [column[header].as_py() for column in first.table.columns][: first.lengths[header]]
        names, width = column_names(cells), _used(first.table.slice(header, 1))
        if start > header + 1:
            below = (column[header + 1].as_py() or "" for column in first.table.columns)
            units = dict(zip(names, below, strict=False))
        if all(cell_kind(cell) != TEXT for cell in head[header]) and options.header is None:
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
        _STATISTIC.fullmatch(word) and cell_kind(column[0].as_py() or "") == VALUE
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
