"""Turns a historian's long form, a row for each reading, into a row for each time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from qexp.arrays import Floats, Ints
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.dates import written_times
from qexp.data.tabular.names import column_names, name_key, some
from qexp.data.tabular.options import check_size, check_width
from qexp.errors import UserError
from qexp.storable import Storable
from qexp.wording import counted


@dataclass(frozen=True, kw_only=True)
class LongForm(Storable):
    """The columns of a file that has one reading of one sensor in each row.

    Attributes:
        time: The column of times.
        tag: The column that names the sensor.
        value: The column of readings.
        machine: A column that tells apart machines that have the same tags.
        hold: Whether a reading stands until its tag's next one, as where a historian stores only changes.
            Otherwise a tag without a reading at some time has a gap there.
        poll: The usual step between one tag's readings, where tags are read in turn and each round of
            them makes one row. None gives a row to each distinct time.

    Example:
        >>> from qexp.data.tabular.frames import frame_cells
        >>> long = {"t": [0, 0, 1, 1], "tag": ["flow", "heat", "heat", "flow"], "value": [5, 60, 61, 6]}
        >>> LongForm(time="t", tag="tag", value="value").pivot(frame_cells(long)).table.to_pydict()
        {'t': [0, 1], 'flow': [5, 6], 'heat': [60, 61]}
    """

    time: str
    tag: str
    value: str
    machine: str | None = None
    hold: bool = False
    poll: float | None = None

    def describes(self, cells: Cells) -> bool:
        """Whether a file has this form's columns."""
        return all(cells.match(name) for name in (self.time, self.tag, self.value))

    def settled(self, cells: Cells) -> "LongForm":
        """With `hold` set where the tags of this file are mostly read at different times."""
        tags = self._tags(cells)
        rows = self._rows(cells, tags).max() + 1
        return replace(self, hold=bool(len(cells) < 0.8 * rows * len(tags.categories)))

    def polled(self, cells: Cells) -> "LongForm":
        """With `poll` set, if the tags of this file do not share their times."""
        times = pd.Series(written_times(cells, cells.find(self.time))).sort_values()
        machines, tags = self._machines(cells)[times.index], self._tags(cells).codes[times.index]
        steps = times.groupby([machines, tags]).diff()
        poll = steps.where(steps > 0).groupby(tags).median().min()
        between = times.groupby(machines).diff()
        if not between.between(0, poll / 2, inclusive="right").any():
            return self
        return replace(self, poll=float(poll)).settled(cells)

    def parted_by_tag(self, files: Sequence[Cells]) -> bool:
        """Whether the first files have this form, and each of them tags of its own."""
        if len(files) < 2 or not all(map(self.describes, files[:2])):
            return False
        first, second = (set(map(name_key, self._tags(cells).categories)) for cells in files[:2])
        return first.isdisjoint(second)

    def pivot(self, cells: Cells) -> Cells:
        """A row for each time and machine, in time order, with a column for each tag.

        Any other column is kept if it has one value in each such row, as a label has and a unit has not.
        """
        rows, tags = self._places(cells)
        shape = len(tags.categories), int(rows.max()) + 1
        check_width(shape[0], cells.origin)
        check_size(cells.origin, cells=shape[0] * shape[1])
        sources = np.full(shape, -1)
        sources[tags.codes, rows] = np.arange(len(cells))
        first = np.where(sources < 0, len(cells), sources).min(axis=0)
        if self.poll is not None:  # a round has the time of its earliest reading, in whatever order they come
            first = pd.Series(written_times(cells, cells.find(self.time))).groupby(rows).idxmin().to_numpy()
        if self.hold:
            machines = self._machines(cells)[first]
            held = pd.DataFrame(sources.T).mask(sources.T < 0).groupby(machines).ffill()
            sources = held.fillna(-1).to_numpy(np.int64).T
        time, tag, value = (cells.find(name) for name in (self.time, self.tag, self.value))
        others = [name for name in cells.names if name not in (tag, value)]
        agreement = 1 if self.poll is None else 0.9  # a label may change in the middle of a round
        shared = [n for n in others if n == time or _same_in_row(cells, n, first[rows]) >= agreement]
        columns = [cells.table[name].take(first) for name in shared]
        columns += [cells.table[value].take(pa.array(source, mask=source < 0)) for source in sources]
        note = f"Read {counted(len(cells), 'reading')} of {counted(shape[0], 'tag')} as a row for each time"
        note += ", with each reading held until the next." if self.hold else "."
        if unused := [name for name in others if name not in shared]:
            note += f" Not used, since they differ between the tags of one time: {some(unused)}."
        return replace(
            cells,
            table=pa.table(columns, names=column_names([*shared, *tags.categories])),
            rows=cells.rows[first],
            short=(),
            notes=(*cells.notes, note),
        )

    def _machines(self, cells: Cells) -> Ints:
        name = self.machine and cells.match(self.machine)
        return cells.categories(name).codes.astype(np.int64) if name else np.zeros(len(cells), dtype=np.int64)

    def _tags(self, cells: Cells) -> pd.Categorical:
        tag = cells.find(self.tag)
        codes, spellings = cells.spellings(tag).codes, cells.spellings(tag).categories
        if (codes < 0).any():
            raise UserError(f"{cells.where(tag, int(codes.argmin()))} names no tag. Remove that row.")
        # A tag's name becomes a column's, so it is matched as loosely as those are.
        merged, _ = pd.factorize(np.array([name_key(spelling) for spelling in spellings]))
        return pd.Categorical.from_codes(merged[codes], spellings[np.unique(merged, return_index=True)[1]])

    def _rows(self, cells: Cells, tags: pd.Categorical) -> Ints:
        """For each reading, the rank of its time and machine."""
        machines, times = self._machines(cells) + 1, written_times(cells, cells.find(self.time))
        if self.poll is not None:
            times = _round_starts(times, machines, tags.codes, self.poll)
        moments = pd.factorize(times, sort=True)[0]
        return pd.factorize(moments * (machines.max() + 1) + machines, sort=True)[0]

    def _places(self, cells: Cells) -> tuple[Ints, pd.Categorical]:
        """For each reading, its row in the wide table, and its tag. A repeated reading gets its own row."""
        tags = self._tags(cells)
        rows = self._rows(cells, tags)
        places = pd.Series(rows * len(tags.categories) + tags.codes)
        if not places.is_unique:
            repeats = places.groupby(places).cumcount().to_numpy()
            rows = pd.factorize(rows * (repeats.max() + 1) + repeats, sort=True)[0]
        return rows.astype(np.int64), tags


def _round_starts(times: Floats, machines: Ints, tags: Ints, poll: float) -> Floats:
    """(readings,) when the round of each began. A round ends at a pause, or where a tag comes again."""
    order = np.lexsort([times, machines])
    times, places = times[order], pd.Series(np.arange(len(order)))
    begins = (np.diff(times, prepend=-np.inf) > poll / 2) | (np.diff(machines[order], prepend=-1) != 0)
    previous = places.groupby(tags[order]).shift(fill_value=-1).to_numpy()
    firsts, start = np.maximum.accumulate(np.where(begins, places, 0)), 0
    for place in np.flatnonzero(previous >= firsts).tolist():
        if previous[place] >= start:
            begins[place], start = True, place
    starts = np.empty(len(order))
    starts[order] = times[np.maximum.accumulate(np.where(begins, places, 0))]
    return starts


def _same_in_row(cells: Cells, name: str, firsts: Ints) -> float:
    """The share of readings that agree in this column with the first of their row."""
    column = cells.table[name].cast(pa.string()).fill_null("")
    return float(pc.equal(column, column.take(firsts)).to_numpy().mean())
