"""Labels from a file of time ranges, such as a maintenance record."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from qexp.arrays import Floats
from qexp.data.sources.log_reader import clock_times
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.clocks import DAY
from qexp.data.tabular.dates import has_open_order, holds_dates, is_time_of_day, stated_dayfirst
from qexp.data.tabular.files import read_cells
from qexp.data.tabular.names import value_key, words
from qexp.data.tabular.options import FileOptions
from qexp.errors import UserError, require

NORMAL, FAULT = "normal", "fault"
_BOUNDS = {"start", "begin", "from", "since", "onset"}, {"end", "stop", "to", "until", "finish"}
_YEAR_1980 = 3652 * DAY  # a smaller time is a row number or a time of day


@dataclass(frozen=True, eq=False)
class TimeRanges:
    """Periods in which a fault was present. Both ends belong to the period.

    Attributes:
        cells: The file, which may also name each period's machine and kind of fault.
        start: Its column of starts, or those of their date and their time of day; so too `end`.
    """

    cells: Cells
    start: Sequence[str]
    end: Sequence[str]

    @classmethod
    def read(cls, path: str | Path, options: FileOptions) -> "TimeRanges | None":
        """The ranges in a file; None if it has no start and end, and so is a plain list of labels."""
        cells = read_cells(path, FileOptions(dayfirst=options.dayfirst, decimal=options.decimal))
        dated = [name for name in cells.names if holds_dates(cells, name)]
        timed = [name for name in dated if _has_times(cells, name)]
        clocks = _of_day(cells, timed)
        numeric = [name for name in cells.names if name not in dated and cells.parse(name).bad is None]
        named = [_named(known, [*clocks, *timed, *dated, *numeric]) for known in _BOUNDS]
        columns = [names[0] for names in named if names]
        if len(columns) < 2:
            columns = timed if len(timed) > 1 else dated
        if len(columns) < 2:
            return None
        days = [name for name in dated if name not in clocks]
        start, end = (
            _with_day(cells, name, _named(known, days), days) if name in clocks else [name]
            for name, known in zip(columns, _BOUNDS, strict=False)
        )
        return None if end[-1] in start or start[-1] in end else cls(cells, start, end)

    def bounds(self, dayfirst: bool | None = None) -> tuple[Floats, Floats]:
        """(ranges,) the starts and the ends; `dayfirst` settles dates that the file itself leaves open."""
        cells = self.cells
        if cells.options.dayfirst is None:
            stated = stated_dayfirst(
                pd.concat([cells.text(self.start[0]), cells.text(self.end[0])]).str.strip()
            )
            options = replace(cells.options, dayfirst=dayfirst if stated is None else stated)
            cells = replace(cells, options=options)
        starts, ends = _moments(cells, self.start, untimed=0), _moments(cells, self.end, untimed=DAY - 1e-6)
        if self.start[0] == self.end[0]:  # one date for both
            ends = np.where(ends < starts, ends + DAY, ends)
        ends = np.where(np.isnan(ends), np.inf, ends)  # a fault that has not ended
        if (wrong := ~(starts <= ends)).any():
            place = cells.where(self.start[-1], int(wrong.argmax()))
            raise UserError(f"{place} is empty, or lies after the end of its range. Mend that row.")
        return starts, ends

    def labels(
        self, times: Floats, log: Cells, *, label: str | None, machine: str | None, clock: Sequence[str] = ()
    ) -> pd.Series:
        """(rows,) the label of each of a log's rows.

        Args:
            times: (rows,) its clock.
            log: Its cells.
            label: The ranges' column that names the kind of fault, if there is one.
            machine: The log's column of machines. Ranges that have it too hold for their machine alone.
            clock: The log's columns of times.
        """
        dates = log.match(clock[0]) if clock else None
        starts, ends = self.bounds(_read_dayfirst(log, dates, times) if dates else None)
        require(
            not (dates and holds_dates(log, dates) and starts.max() < _YEAR_1980 < pd.Series(times).min()),
            f"{self.cells.where(self.start[0], 0)} has no date, but {log.origin} goes by dates. "
            "Give each range's start and end as a date and a time.",
        )
        kinds = pd.Series([FAULT] * len(starts))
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
            np.searchsorted(times[order], starts),
            np.searchsorted(times[order], ends, "right"),
        )
        for number, kind in enumerate(kinds):
            rows = order[firsts[number] : lasts[number]]
            if owners is not None and machines is not None:
                rows = rows[machines[rows] == owners[number]]
            labels[rows] = kind
        return pd.Series(labels, dtype="str")


def _named(known: set[str], names: Sequence[str]) -> list[str]:
    return [name for name in names if not known.isdisjoint(words(name))]


def _has_times(cells: Cells, name: str) -> bool:
    return bool(cells.text(name).str.contains(":").any())


def _of_day(cells: Cells, names: Sequence[str]) -> list[str]:
    """The columns that hold a time of day without a date."""
    return [name for name in names if cells.text(name).dropna().map(is_time_of_day).all()]


def _with_day(cells: Cells, time: str, own: Sequence[str], days: Sequence[str]) -> list[str]:
    """A time of day after its date: the one that is named like it, or else the nearest to its left."""
    before = [name for name in days if cells.names.index(name) < cells.names.index(time)]
    return [*(own or before[::-1] or days)[:1], time]


def _moments(cells: Cells, columns: Sequence[str], *, untimed: float) -> Floats:
    """(ranges,) one bound. A date without a time stands for `untimed` seconds into its day."""
    first, *time = (np.asarray(clock_times(cells, [name])) for name in columns)
    if time:
        return first - first % DAY + np.where(np.isnan(time[0]), untimed, time[0] % DAY)
    if not holds_dates(cells, columns[0]):
        return first
    return first + np.where(cells.text(columns[0]).str.contains(r":|\d[Tt_ ]\d{4}"), 0, untimed)


def _read_dayfirst(log: Cells, name: str, times: Floats) -> bool | None:
    """Whether a log's dates were read with the day first, if they are of a form that leaves that open."""
    if not has_open_order(log, name):
        return None
    moments = pd.to_datetime(pd.Series(times), unit="s").dt
    leading = pd.to_numeric(log.text(name).str.extract(r"(\d+)")[0])
    return bool((leading == moments.day).sum() >= (leading == moments.month).sum())
