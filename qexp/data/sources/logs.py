"""`dataset=log`: finds the files of a log, and joins them in the order of their clocks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa

from qexp.arrays import Floats
from qexp.data.dataset import Dataset
from qexp.data.finding import data_files
from qexp.data.sources.joined_log import JoinedLog
from qexp.data.sources.log_files import (
    BY_PATH,
    COPIES_NOTE,
    by_clock,
)
from qexp.data.sources.log_options import LogOptions
from qexp.data.sources.log_parts import joined_cells
from qexp.data.sources.time_ranges import TimeRanges
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.dates import holds_dates
from qexp.data.tabular.files import read_cells


@dataclass(frozen=True, kw_only=True)
class Log(LogOptions):
    """A file, folder or pattern of logs, with the options of `LogOptions`."""

    def load(self) -> Dataset:
        """Read the files."""
        files, notes = data_files(self.path, what="logs", any_suffix=self.format is not None)
        parts = [
            read_cells(file.path, self, expected=self._expected, numeric=self._measurements) for file in files
        ]
        ranges, test_ranges = (
            TimeRanges.read(path, self) if path else None for path in (self.label_path, self.test_label_path)
        )
        clock, times = self._clock(parts[0]), None
        if len(parts) > 1 and clock:
            rows = sum(map(len, parts))
            files, parts, times = by_clock(files, parts, clock, keep_copies=self.group in BY_PATH)
            clock = [parts[0].find(name) for name in clock]
            if copies := rows - sum(map(len, parts)):
                notes.append(COPIES_NOTE.format(copies))
        cells = joined_cells(parts, self.path)
        source = JoinedLog(
            **vars(self), file_rows=tuple(map(len, parts)), ranges=ranges, test_ranges=test_ranges
        )
        dated = clock and holds_dates(cells, clock[0])
        if by := self._machines_by_path(parts, cells, times if dated else None):
            names = [file.name if by == "file" else "/".join(file.parts[:-1]) or "." for file in files]
            machines = pa.array(np.repeat(names, source.file_rows))
            cells = replace(cells, table=cells.table.append_column(BY_PATH[by], machines))
            source = replace(source, group=BY_PATH[by])
        if ranges or test_ranges:
            source = source.labelled_by_ranges()
        if ranges:
            cells = source.with_range_labels(cells, clock, ranges)
        dataset = source.from_cells(cells)
        return replace(dataset, notes=(*notes, *dataset.notes))

    def _machines_by_path(
        self, parts: Sequence[Cells], cells: Cells, times: Sequence[Floats] | None
    ) -> str | None:
        """`file` or `folder`, where that names each row's machine. Files of one period are of several."""
        if self.group is not None:
            return self.group if self.group in BY_PATH and not cells.match(self.group) else None
        if times is None:
            return None
        together = sum(np.nanmin(later) < np.nanmedian(earlier) for earlier, later in pairwise(times))
        if together <= len(parts) / 4:
            return None
        form = self._long_form(cells)
        return None if form and (form.machine or form.parted_by_tag(parts)) else "file"
