"""Reads a log a chunk at a time, following each machine's clock from one chunk to the next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.data.sources.past import MOST_ROWS_BACK, Past, PastColumn
from qexp.data.sources.row_reader import TableReader
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.clocks import DAY, HOUR
from qexp.data.tabular.dates import day_and_month_swapped, has_open_order, written_times
from qexp.data.tabular.joining import join_chunks
from qexp.data.tabular.options import FileOptions
from qexp.errors import UserError, require

# A pause of this many usual intervals is a gap, after which the rows before it no longer count as recent.
GAP_INTERVALS = 10


@dataclass(frozen=True, kw_only=True)
class LogReader(TableReader):
    """Reads a table whose rows follow one another in time.

    Attributes:
        persistence: An alarm needs most of this many latest rows to score above the threshold.
        clock: The column of times, or those of the date and the time of day.
        machine: The column that names the machine, where the rows of several are mixed.
        tick: The usual step of the clock, in its own units.
        interval: The same in seconds, where that is known.
    """

    past: Past = field(default_factory=Past)
    persistence: int = 9
    clock: Sequence[str] = ()
    machine: str | None = None
    tick: float | None = None
    interval: float | None = None

    def __post_init__(self) -> None:
        require(
            1 <= self.persistence <= MOST_ROWS_BACK,
            f"dataset.persistence={self.persistence}: give 1 to {MOST_ROWS_BACK:,} rows.",
        )

    @property
    def sensors(self) -> list[str]:
        """The columns of numbers."""
        return [name for name in self.columns if name not in self.categories]

    def clock_columns(self) -> Sequence[str]:
        """See `Reader.clock_columns`."""
        return self.clock

    def machine_column(self) -> str | None:
        """See `Reader.machine_column`."""
        return self.machine

    def seconds_apart(self) -> float | None:
        """See `Reader.seconds_apart`."""
        return self.interval

    def past_columns(self) -> list[PastColumn]:
        """The inputs that are made from the sensors."""
        return self.past.columns(self.sensors)

    def stream(self, path: str | Path, options: FileOptions | None = None) -> Iterator[Dataset]:
        """See `Reader.stream`."""
        follower = Follower(self)
        for cells in self.chunks(path, self.options.adding(options)):
            yield follower.rows(cells)

    def from_frame(self, frame: object) -> Dataset:
        """See `Reader.from_frame`. The first row has no past; `Detector.live` keeps one between calls."""
        cells = self.frame_cells(frame)
        if not self.in_order(cells):
            raise UserError(f"The table is not in the order of '{self.clock[0]}'. Sort it, oldest row first.")
        return Follower(self).rows(cells)

    def frame_cells(self, frame: object) -> Cells:
        """See `RowReader.frame_cells`. An index of dates stands in for the clock."""
        dated = isinstance(frame, pd.DataFrame) and isinstance(frame.index, pd.DatetimeIndex)
        if dated and len(self.clock) == 1 and self.clock[0] not in frame:  # type: ignore[operator]
            frame = frame.assign(**{self.clock[0]: frame.index})  # type: ignore[attr-defined]
        return super().frame_cells(frame)

    def chunks(self, path: str | Path, options: FileOptions) -> Iterator[Cells]:
        """See `RowReader.chunks`. A file that is newest first, or in no order, is read whole and sorted."""
        coming = super().chunks(path, options)
        first = next(coming)
        if self.in_order(first):
            yield first
            yield from coming
        else:
            cells = join_chunks(path, (chunk for part in ([first], coming) for chunk in part))
            yield cells.take(self.time_order(cells))

    def times(self, cells: Cells) -> Floats | None:
        """(rows,) the clock as it is written, in seconds if it holds dates; None if the cells lack it."""
        return clock_times(cells, self.clock)

    def machines(self, cells: Cells) -> tuple[Ints, Sequence[str]]:
        """(rows,) a code for each row's machine, and the machines' names."""
        name = self.machine and cells.match(self.machine)
        if not name:
            return np.zeros(len(cells), np.int64), [""]
        codes, names = pd.factorize(cells.text(name).fillna("").str.strip())
        return codes, list(names)

    def in_order(self, cells: Cells) -> bool:
        """Whether each machine's clock goes forward, apart from a few restarts."""
        times = self.times(cells)
        if times is None:
            return True
        steps = pd.Series(times).groupby(self.machines(cells)[0]).diff()
        return (steps < 0).sum() <= max(0.25 * (steps > 0).sum(), (steps > 0).any())

    def time_order(self, cells: Cells) -> Ints:
        """The rows from the oldest to the newest. Reversing a file keeps a repeated clock hour apart."""
        backwards = np.arange(len(cells))[::-1]
        if self.in_order(cells.take(backwards)):
            return backwards
        return np.argsort(np.asarray(self.times(cells)), kind="stable")


@dataclass
class _Machine:
    """What is kept of one machine between chunks."""

    code: int
    age: int = -1
    time: float = np.nan
    step: float = np.nan


class Follower:
    """Turns successive chunks of one log into rows that know their machine and their age."""

    def __init__(self, reader: LogReader) -> None:
        self.reader = reader
        self._machines: dict[str, _Machine] = {}
        self._matched: tuple[list[str], dict[str, str]] = [], {}

    def begin_file(self) -> None:
        """A new file continues the last one only if its clock says so."""
        for machine in self._machines.values():
            if np.isnan(machine.time):
                machine.age = -1

    def rows(self, cells: Cells) -> Dataset:
        """The chunk's rows, with their `ages`, their machines as `groups`, and their `time` as written."""
        reader = self.reader
        if self._matched[0] != cells.names:
            self._matched = cells.names, reader.match(cells)
        plain, times = reader.rows(cells, self._matched[1]), reader.times(cells)
        ages = np.empty(len(cells), np.int64)
        (codes, names), groups = reader.machines(cells), np.empty(len(cells), np.int64)
        for code, rows in positions_by(codes).items():
            state = self._machines.setdefault(names[code], _Machine(len(self._machines)))
            own = None if times is None else times[rows]
            if own is not None and has_open_order(cells, cells.find(reader.clock[0])):
                state.time = _read_alike(state.time, own[0])
            ages[rows] = self._continue(state, len(ages[rows]), own)
            groups[rows] = state.code
        return replace(plain, ages=ages, groups=groups, machines=groups, time=times)

    def _continue(self, state: _Machine, count: int, times: Floats | None) -> Ints:
        rows, begins = np.arange(count), np.zeros(count, bool)
        if times is not None and self.reader.tick:
            steps = np.diff(times, prepend=state.time)
            begins = breaks(steps, self.reader.tick, before=np.append(state.step, steps[:-1]))
            state.step = steps[-1]
        state.time = np.nan if times is None else times[-1]
        ages = rows - np.maximum.accumulate(np.where(begins, rows, -1 - state.age))
        state.age = int(ages[-1])
        return ages


def breaks(steps: Floats, tick: float, *, before: Floats) -> np.ndarray:
    """Which steps of a clock are a gap or a restart. Summer time's hour, and midnight, are neither.

    Args:
        steps: (rows,) from the row before.
        tick: The usual step in training.
        before: (rows,) the step before each, by which a log that is written more slowly goes on unbroken.
    """
    pace = np.fmax(tick, before)
    usual = np.isnan(steps)
    for jump in 0, HOUR, -HOUR, DAY:
        usual |= (steps + jump >= 0) & (steps + jump <= (2 * tick if jump else GAP_INTERVALS * pace))
    return ~usual


def _read_alike(last: float, first: float) -> float:
    """The last chunk's time as the next one's first time would have it.

    Each chunk settles dates such as 03/01/2024 from its own rows, and two may do so differently.
    """
    if np.isnan(last) or np.isnan(first):
        return last
    lasts, firsts = ((time, day_and_month_swapped(time)) for time in (last, first))
    return first - min((later - earlier for later in firsts for earlier in lasts), key=abs)


def clock_times(cells: Cells, clock: Sequence[str]) -> Floats | None:
    """(rows,) the sum of these columns' times, NaN where one is empty; None if the cells lack one."""
    names = [cells.match(name) for name in clock]
    if not names or None in names:
        return None
    total = np.zeros(len(cells))
    for number, name in enumerate(map(str, names)):
        column, times = replace(cells, table=cells.table.select([name])), np.full(len(cells), np.nan)
        filled = np.flatnonzero(np.asarray(column.table[name].is_valid()))
        if len(filled):
            times[filled] = written_times(column if len(filled) == len(cells) else column.take(filled), name)
        total += times % DAY if number else times
    return total


def positions_by(codes: Ints) -> dict[int, Ints | slice]:
    """The positions of the rows that have each code."""
    if not len(codes):
        return {}
    if (codes == codes[0]).all():
        return {int(codes[0]): slice(None)}
    return pd.Series(codes).groupby(codes).indices
