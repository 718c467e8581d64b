"""How the files of one log belong together: in time, as overlapping exports, or with a file for each tag."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.sources.log_parts import joined_cells
from qexp.data.sources.log_reader import LogReader, clock_times
from qexp.data.sources.row_reader import RowReader, TableReader
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.dates import holds_dates
from qexp.data.tabular.files import read_cells, read_chunks
from qexp.data.tabular.options import FileOptions
from qexp.errors import UserError

BY_PATH = {"file": "log file", "folder": "log folder"}  # the columns that name machines by their paths


def file_times(parts: Sequence[Cells], clock: Sequence[str]) -> list[Floats]:
    """Each file's (rows,) times. They are read together, since one day's file leaves 03/01/2024 open."""
    clocks = [replace(part, table=part.table.select([part.find(name) for name in clock])) for part in parts]
    times = np.asarray(clock_times(joined_cells(clocks, parts[0].origin), clock))
    return np.split(times, np.cumsum([len(part) for part in parts])[:-1])


def without_overlap(parts: Sequence[Cells], times: Sequence[Floats]) -> list[Ints]:
    """For files in time order, the rows of each that are not copies of an earlier file's.

    Two machines at rest have equal rows too, so nearly all of a shared period must be the same.
    """
    kept = [np.arange(len(part)) for part in parts]
    ends = np.array([np.nanmax(own) for own in times])
    for later in range(1, len(parts)):
        earlier = int(ends[:later].argmax())
        shared = np.flatnonzero(times[later] <= ends[earlier])
        before = np.flatnonzero(times[earlier] >= np.nanmin(times[later]))
        if len(shared):
            both = joined_cells([parts[earlier].take(before), parts[later].take(shared)], parts[later].origin)
            hashes = pd.util.hash_pandas_object(both.texts(both.names), index=False).to_numpy()
            copies = np.isin(hashes[len(before) :], hashes[: len(before)])
            if copies.mean() > 0.9:
                kept[later] = np.setdiff1d(kept[later], shared[copies])
    return kept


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
        starts = np.concatenate(file_times(firsts, reader.clock))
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
