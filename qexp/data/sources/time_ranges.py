"""Labels from a file of time ranges, such as a maintenance record."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from qexp.arrays import Floats
from qexp.data.plan import BY_PATH
from qexp.data.reading.clock import clock_times, named_codes
from qexp.data.roles.machines import is_machine_name
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.clocks import DAY
from qexp.data.tabular.dates import (
    has_open_order,
    holds_dates,
    is_time_of_day,
    stated_dayfirst,
    with_time_of_day,
)
from qexp.data.tabular.files import read_cells
from qexp.data.tabular.names import shorten, some, value_key, words
from qexp.data.tabular.options import FileOptions
from qexp.errors import UserError, require

NORMAL, FAULT = "normal", "fault"
_BOUNDS = {"start", "begin", "from", "since", "onset"}, {"end", "stop", "to", "until", "finish"}
_OFF_UTC = r":\d\d(?:\.\d+)? ?(?:[+-](?!00:?00)\d\d:?\d\d|[(\[]?(?!UTC|GMT$)[A-Z]{3,4}\b)"
_ZONED = r":\d\d(?:\.\d+)? ?(?:[+-]\d\d|Z|[(\[]?[A-Z]{3,4}\b)"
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
    # What `labels` has met so far: the ranges that held a row, and the machines, by the ranges' column.
    _used: set[int] = field(default_factory=set, repr=False)
    _machines: dict[str, set[str]] = field(default_factory=dict, repr=False)

    @classmethod
    def read(cls, path: str | Path, options: FileOptions) -> "TimeRanges | None":
        """The ranges in a file; None if it has no start and end, and so is a plain list of labels."""
        cells = read_cells(path, options.for_side_file())
        dated = [name for name in cells.names if holds_dates(cells, name)]
        timed = [name for name in dated if with_time_of_day(cells, name).any()]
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

    def bounds_on(self, times: Floats, log: Cells, clock: Sequence[str]) -> tuple[Floats, Floats]:
        """The `bounds`, read as this log's clock is read. The arguments are those of `labels`."""
        dates = log.match(clock[0]) if clock else None
        starts, ends = self.bounds(_read_dayfirst(log, dates, times) if dates else None)
        require(
            not (dates and holds_dates(log, dates) and starts.max() < _YEAR_1980 < pd.Series(times).min()),
            f"{self.cells.where(self.start[0], 0)} has no date, but {log.origin} goes by dates. "
            "Give each range's start and end as a date and a time.",
        )
        if clock:
            self._refuse_other_zone(log, log.find(clock[-1]))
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
        starts, ends = self.bounds_on(times, log, clock)
        kinds = pd.Series([FAULT] * len(starts))
        if label is not None:
            kinds = self.cells.text(self.cells.find(label, "dataset.label")).fillna(FAULT)
        machines, names = named_codes(log, machine)
        owners = None
        if theirs := self._machine_column(log, machine, names, label):
            require(
                clock,
                f"{self.cells.origin} has ranges for each machine, but {log.origin} has no clock. "
                "Name the column that they count in with dataset.time.",
            )
            self._machines.setdefault(theirs, set()).update(names)
            owners = pd.Index(names).get_indexer(self.cells.text(theirs).fillna("").map(value_key))
        labels, order = np.full(len(times), NORMAL, dtype=object), np.argsort(times, kind="stable")
        firsts, lasts = (
            np.searchsorted(times[order], starts),
            np.searchsorted(times[order], ends, "right"),
        )
        for number, kind in enumerate(kinds):
            rows = order[firsts[number] : lasts[number]]
            if owners is not None:
                rows = rows[machines[rows] == owners[number]]
            labels[rows] = kind
            self._used.update([number] if len(rows) else [])
        return pd.Series(labels, dtype="str")

    def refuse_unused(self, *, needed: bool = True) -> None:
        """Once all logs have their labels: stop at a range of an unknown machine, or if none held a row."""
        for name, known in self._machines.items():
            if (absent := ~self.cells.text(name).fillna("").map(value_key).isin(known - {""})).any():
                raise UserError(
                    f"{self.cells.where(name, int(absent.argmax()))} is no machine of the log, which has "
                    f"{some(sorted(known - {''}))}. Mend that range, or remove it."
                )
        require(
            self._used or not needed,
            f"No row lies in a range of {self.cells.origin}. Check that it uses the log's clock.",
        )

    def _machine_column(
        self, log: Cells, machine: str | None, names: list[str], label: str | None
    ) -> str | None:
        """The ranges' column of machines. Without one they hold for all, so none may pass unrecognised."""
        taken = *self.start, *self.end, label and self.cells.resolve(label)
        others = [name for name in self.cells.names if name not in taken]
        if machine is None or not log.match(machine):
            for name in filter(is_machine_name, others):
                require(
                    self.cells.text(name).nunique() < 2,
                    f"'{shorten(name)}' in {self.cells.origin} names several machines, but the log is of "
                    "one. List its ranges alone, or name its column of machines with dataset.group.",
                )
            return None
        word = {column: word for word, column in BY_PATH.items()}.get(machine, machine)
        theirs = self.cells.match(machine) or self.cells.match(word)
        if theirs is None and others and len(names) > 2:
            raise UserError(
                f"{self.cells.origin} has no column '{shorten(word)}', so each range would mark every "
                f"machine. If one of {some(map(repr, others))} names them, rename it. If it gives the kind "
                "of fault, name it in dataset.label. Otherwise remove it."
            )
        return theirs

    def _refuse_other_zone(self, log: Cells, clock: str) -> None:
        """A time without a zone is read as UTC, which is wrong beside one that is not in UTC."""
        columns = (log, clock), (self.cells, self.start[-1])
        for (zoned, name), (other, theirs) in columns, columns[::-1]:
            ahead = zoned.take(np.arange(1)).text(name).str.contains(_OFF_UTC).any()
            require(
                not ahead or other.take(np.arange(1)).text(theirs).str.contains(_ZONED).any(),
                f"{zoned.where(name, 0)} has a time zone, but {other.where(theirs, 0)} has none. "
                "Give both files their zone, or take it out of both.",
            )


def _named(known: set[str], names: Sequence[str]) -> list[str]:
    return [name for name in names if not known.isdisjoint(words(name))]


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
    return first + np.where(with_time_of_day(cells, columns[0]), 0, untimed)


def _read_dayfirst(log: Cells, name: str, times: Floats) -> bool | None:
    """Whether a log's dates were read with the day first, if they are of a form that leaves that open."""
    if not has_open_order(log, name):
        return None
    moments = pd.to_datetime(pd.Series(times), unit="s").dt
    leading = pd.to_numeric(log.text(name).str.extract(r"(\d+)")[0])
    return bool((leading == moments.day).sum() >= (leading == moments.month).sum())
