"""Turns a historian's long form, a row for each reading, into a row for each time."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from qexp.arrays import Ints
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

    def describes(self, cells: Cells) -> bool:
        """Whether a file has this form's columns."""
        return all(cells.match(name) for name in (self.time, self.tag, self.value))

    def settled(self, cells: Cells) -> "LongForm":
        """With `hold` set where the tags of this file are mostly read at different times."""
        moments = pd.factorize(written_times(cells, cells.find(self.time)))[0]
        rows = moments.max() + 1
        if self.machine is not None:
            rows = len(pd.unique(self._machines(cells) * rows + moments))
        tags = {name_key(tag) for tag in cells.spellings(cells.find(self.tag)).categories}
        return replace(self, hold=bool(len(cells) < 0.8 * rows * len(tags)))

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
        if self.hold:
            machines = self._machines(cells)[first]
            held = pd.DataFrame(sources.T).mask(sources.T < 0).groupby(machines).ffill()
            sources = held.fillna(-1).to_numpy(np.int64).T
        time, tag, value = (cells.find(name) for name in (self.time, self.tag, self.value))
        others = [name for name in cells.names if name not in (tag, value)]
        shared = [name for name in others if name == time or _same_in_row(cells, name, first[rows])]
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

    def _places(self, cells: Cells) -> tuple[Ints, pd.Categorical]:
        """For each reading, its row in the wide table, and its tag. A repeated reading gets its own row."""
        time, tag = cells.find(self.time), cells.find(self.tag)
        codes, spellings = cells.spellings(tag).codes, cells.spellings(tag).categories
        if (codes < 0).any():
            raise UserError(f"{cells.where(tag, int(codes.argmin()))} names no tag. Remove that row.")
        # A tag's name becomes a column's, so it is matched as loosely as those are.
        merged, _ = pd.factorize(np.array([name_key(spelling) for spelling in spellings]))
        tags = pd.Categorical.from_codes(merged[codes], spellings[np.unique(merged, return_index=True)[1]])
        machines = self._machines(cells) + 1
        moments = pd.factorize(written_times(cells, time), sort=True)[0]
        rows = pd.factorize(moments * (machines.max() + 1) + machines, sort=True)[0]
        places = pd.Series(rows * len(tags.categories) + tags.codes)
        if not places.is_unique:
            repeats = places.groupby(places).cumcount().to_numpy()
            rows = pd.factorize(rows * (repeats.max() + 1) + repeats, sort=True)[0]
        return rows.astype(np.int64), tags


def _same_in_row(cells: Cells, name: str, firsts: Ints) -> bool:
    column = cells.table[name].cast(pa.string()).fill_null("")
    return bool(pc.all(pc.equal(column, column.take(firsts))).as_py())
