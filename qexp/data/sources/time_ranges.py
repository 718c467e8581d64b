"""Labels from a file of time ranges, such as a maintenance record."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from qexp.arrays import Floats
from qexp.data.sources.log_reader import clock_times
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.clocks import DAY
from qexp.data.tabular.dates import holds_dates
from qexp.data.tabular.files import read_cells
from qexp.data.tabular.names import value_key, words
from qexp.data.tabular.options import FileOptions
from qexp.errors import UserError

NORMAL, FAULT = "normal", "fault"
_STARTS, _ENDS = {"start", "begin", "from", "since", "onset"}, {"end", "stop", "to", "until", "finish"}


@dataclass(frozen=True, eq=False)
class TimeRanges:
    """Periods in which a fault was present. Both ends belong to the period.

    Attributes:
        cells: The file, which may also name each period's machine and kind of fault.
        starts: (ranges,) in the units of the log's clock; so too `ends`.
    """

    cells: Cells
    starts: Floats
    ends: Floats

    @classmethod
    def read(cls, path: str | Path, options: FileOptions) -> "TimeRanges | None":
        """The ranges in a file; None if it has no start and end, and so is a plain list of labels."""
        cells = read_cells(path, FileOptions(dayfirst=options.dayfirst, decimal=options.decimal))
        named = [[name for name in cells.names if set(words(name)) & known] for known in (_STARTS, _ENDS)]
        columns = [names[0] for names in named if names]
        if len(columns) < 2:
            columns = [name for name in cells.names if holds_dates(cells, name)]
        if len(columns) < 2:
            return None
        starts, ends = (np.asarray(clock_times(cells, [name])) for name in columns[:2])
        if holds_dates(cells, columns[1]) and not cells.text(columns[1]).str.contains(":").any():
            ends = ends + DAY - 1e-6  # a day without a time counts whole
        ends = np.where(np.isnan(ends), np.inf, ends)  # a fault that has not ended
        if (wrong := ~(starts <= ends)).any():
            place = cells.where(columns[0], int(wrong.argmax()))
            raise UserError(f"{place} is empty, or lies after the end of its range. Mend that row.")
        return cls(cells, starts, ends)

    def labels(self, times: Floats, log: Cells, *, label: str | None, machine: str | None) -> pd.Series:
        """(rows,) the label of each of a log's rows.

        Args:
            times: (rows,) its clock.
            log: Its cells.
            label: The ranges' column that names the kind of fault, if there is one.
            machine: The log's column of machines. Ranges that have it too hold for their machine alone.
        """
        kinds = pd.Series([FAULT] * len(self.starts))
        if label is not None:
            kinds = self.cells.text(self.cells.find(label, "dataset.label")).fillna(FAULT)
        theirs, ours = machine and self.cells.match(machine), machine and log.match(machine)
        owners = machines = None
        if theirs and ours:
            owners, machines = (
                cells.text(name).map(value_key).to_numpy()
                for cells, name in ((self.cells, theirs), (log, ours))
            )
        labels, order = np.full(len(times), NORMAL, dtype=object), np.argsort(times, kind="stable")
        firsts, lasts = (
            np.searchsorted(times[order], self.starts),
            np.searchsorted(times[order], self.ends, "right"),
        )
        for number, kind in enumerate(kinds):
            rows = order[firsts[number] : lasts[number]]
            if owners is not None and machines is not None:
                rows = rows[machines[rows] == owners[number]]
            labels[rows] = kind
        return pd.Series(labels, dtype="str")
