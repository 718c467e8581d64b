"""How the files of one log belong together: in time, as overlapping exports, or with a file for each tag."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.finding import FoundFile
from qexp.data.sources.log_parts import joined_cells
from qexp.data.sources.log_reader import LogReader, clock_times
from qexp.data.sources.row_reader import RowReader, TableReader
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.dates import holds_dates
from qexp.data.tabular.files import read_cells, read_chunks
from qexp.data.tabular.options import FileOptions
from qexp.errors import UserError, require

BY_PATH = {"file": "log file", "folder": "log folder"}  # the columns that name machines by their paths
_SAMPLE_ROWS = 200
# Two machines at rest have equal rows too, so nearly all of a shared period must be the same.
_COPIED_SHARE = 0.9
COPIES_NOTE = "The files overlap. Rows left out as copies of an earlier file's: {:,}."


def by_clock(
    files: Sequence[FoundFile], parts: Sequence[Cells], clock: Sequence[str], *, keep_copies: bool
) -> tuple[list[FoundFile], list[Cells], list[Floats]]:
    """The files, their cells and their times, oldest first, with each row of overlapping exports once."""
    for part in parts:
        require(all(map(part.match, clock)), f"{part.origin} lacks '{clock[0]}', which the other logs have.")
    times = _file_times(parts, clock)
    order = np.argsort([np.nanmin(own) for own in times], kind="stable")
    files, parts, times = [files[i] for i in order], [parts[i] for i in order], [times[i] for i in order]
    ends = np.array([np.nanmax(own) for own in times])
    # From the last, so that each file is compared with an earlier one that is still whole.
    for later in () if keep_copies else range(len(parts) - 1, 0, -1):
        earlier = int(ends[:later].argmax())
        shared = np.flatnonzero(times[later] <= ends[earlier])
        if not len(shared):
            continue
        pair = parts[earlier], times[earlier], parts[later], times[later]
        if _copies(*pair, shared[:: len(shared) // _SAMPLE_ROWS + 1]).mean() > _COPIED_SHARE:
            kept = np.setdiff1d(np.arange(len(parts[later])), shared[_copies(*pair, shared)])
            parts[later], times[later] = parts[later].take(kept), times[later][kept]
    used = [index for index, part in enumerate(parts) if len(part)]
    return [files[i] for i in used], [parts[i] for i in used], [times[i] for i in used]


def _file_times(parts: Sequence[Cells], clock: Sequence[str]) -> list[Floats]:
    """Each file's (rows,) times. They are read together, since one day's file leaves 03/01/2024 open."""
    clocks = [replace(part, table=part.table.select([part.find(name) for name in clock])) for part in parts]
    times = np.asarray(clock_times(joined_cells(clocks, parts[0].origin), clock))
    return np.split(times, np.cumsum([len(part) for part in parts])[:-1])


def _copies(earlier: Cells, its_times: Floats, later: Cells, times: Floats, rows: Ints) -> np.ndarray:
    """(rows,) which of these rows of the later file stand in the earlier one too."""
    before = np.flatnonzero(np.isin(its_times, times[rows]))
    if not len(before):
        return np.zeros(len(rows), bool)
    both = joined_cells([earlier.take(before), later.take(rows)], later.origin)
    hashes = pd.util.hash_pandas_object(both.texts(both.names), index=False).to_numpy()
    return np.isin(hashes[len(before) :], hashes[: len(before)])


class Overlaps:
    """Leaves out the rows that overlapping exports repeat, from files that are read a chunk at a time.

    Attributes:
        copies: How many rows have been left out.
    """

    def __init__(self, reader: LogReader) -> None:
        self.reader, self.copies = reader, 0
        # Of each chunk, its first and last time and a hash of each row.
        self._earlier: list[tuple[float, float, np.ndarray]] = []
        self._current: list[tuple[float, float, np.ndarray]] = []

    def begin_file(self) -> None:
        """The files come oldest first, so what ended before the last one began cannot recur."""
        start = min((first for first, _, _ in self._current), default=-np.inf)
        self._earlier = [chunk for chunk in self._earlier if chunk[1] >= start] + self._current
        self._current = []

    def new_rows(self, cells: Cells) -> Cells:
        """The rows that no earlier file had."""
        times = None if self.reader.machine in BY_PATH.values() else self.reader.times(cells)
        if times is None or np.isnan(times).all():
            return cells
        found, (codes, names) = self.reader.match(cells), self.reader.machines(cells)
        columns = [cells.parse(found[name]).values for name in self.reader.sensors if name in found]
        columns += [times, pd.util.hash_array(np.array(names, object))[codes]]
        hashes = pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(columns))), index=False).to_numpy()
        self._current.append((np.nanmin(times), np.nanmax(times), hashes))
        shared, copied = np.zeros((2, len(cells)), bool)
        for first, last, seen in self._earlier:
            if (inside := (first <= times) & (times <= last)).any():
                shared |= inside
                copied |= np.isin(hashes, seen)
        if copied.sum() <= _COPIED_SHARE * shared.sum():
            return cells
        self.copies += int(copied.sum())
        return cells.take(np.flatnonzero(~copied))


def without_copies(reader: LogReader, parts: Sequence[Cells]) -> list[Cells]:
    """Whole files, oldest first, with each row of overlapping exports once."""
    overlaps, kept = Overlaps(reader), []
    for part in parts:
        overlaps.begin_file()
        kept.append(overlaps.new_rows(part))
    return [part for part in kept if len(part)]


def scoring_order(reader: LogReader, paths: Sequence[Path], options: FileOptions) -> list[int]:
    """The files by their first time, unless they may be of several machines that only their names part."""
    given = list(range(len(paths)))
    if not reader.clock or reader.machine in BY_PATH.values():
        return given
    firsts = []
    for path in paths:
        with closing(read_chunks(path, options, expected=reader.clock)) as chunks:  # type: ignore[type-var]
            cells = next(chunks)
        if not all(map(cells.match, reader.clock)) or not holds_dates(cells, cells.find(reader.clock[0])):
            return given
        firsts.append(cells.take(np.arange(1)))
    try:
        starts = np.concatenate(_file_times(firsts, reader.clock))
    except UserError:  # reading the file itself reports a bad time, or settles it from later rows
        return given
    if np.isnan(starts).any() or (reader.machine is None and len(np.unique(starts)) < len(starts)):
        return given
    return np.argsort(starts, kind="stable").tolist()


def joined_tags(reader: RowReader, paths: Sequence[Path], options: FileOptions, origin: str) -> Cells | None:
    """The rows of a long form that has a file for each tag; None for any other files."""
    if not isinstance(reader, TableReader) or (form := reader.long_form) is None or len(paths) < 2:
        return None
    expected = form.time, form.tag, form.value
    parts = [read_cells(path, options, expected=expected) for path in paths[:2]]
    if not form.parted_by_tag(parts):
        return None
    parts += [read_cells(path, options, expected=expected) for path in paths[2:]]
    return form.pivot(joined_cells(parts, origin))
