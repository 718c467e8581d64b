"""Brings new files and tables in memory to a `Reading`."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from qexp.cache import file_key
from qexp.data.dataset import Dataset
from qexp.data.finding import FoundFile
from qexp.data.formats.ts_files import is_ts, read_ts
from qexp.data.plan import BY_PATH, Plan
from qexp.data.reader import Reader
from qexp.data.reading.clock import copies, fingerprints
from qexp.data.reading.joining import first_times, joined_cells, only_rows, with_paths
from qexp.data.reading.rows import Reading
from qexp.data.reading.series import series_rows
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.dates import holds_dates
from qexp.data.tabular.files import read_cells, read_chunks
from qexp.data.tabular.frames import frame_cells
from qexp.data.tabular.joining import ahead, join_chunks
from qexp.data.tabular.names import some
from qexp.data.tabular.options import FileOptions
from qexp.errors import UserError, require


@dataclass(frozen=True, kw_only=True)
class PlanReader(Reader):
    """The reader of tables, logs and series.

    Attributes:
        label_file: The hash of the training file's label file.

    Example:
        >>> reader = PlanReader.of(pd.DataFrame({"rpm": [900.0, 2400.0], "torque": [3.0, 7.0]}))
        >>> reader.from_frame({"Torque": [5], "RPM": ["1500"]}).X
              rpm  torque
        0  1500.0     5.0
    """

    plan: Plan
    label_file: str | None = None

    @classmethod
    def of(cls, X: pd.DataFrame, ids: Sequence[str] = ()) -> Self:
        """The reader that finds the columns of X by name."""
        categories = {
            str(name): [str(value) for value in kind.categories]
            for name, kind in X.dtypes.items()
            if isinstance(kind, pd.CategoricalDtype)
        }
        return cls(plan=Plan(inputs=[str(name) for name in X], categories=categories, ids=ids))

    def reading(self) -> Reading:
        """What turns the successive cells of one file, folder or stream into rows."""
        return Reading(self.plan, self)

    def stream(self, path: str | Path, options: FileOptions | None = None) -> Iterator[Dataset]:
        """See `Reader.stream`."""
        reading, file = self.reading(), FoundFile(Path(path), (Path(path).name,))
        for _, cells in self.cells_of([file], self.options.adding(options)):
            yield reading.rows(cells)

    def from_frame(self, frame: object) -> Dataset:
        """See `Reader.from_frame`. Series may also come as a (rows, channels, samples) array."""
        if (
            self.plan.series
            and isinstance(frame, np.ndarray)
            and frame.ndim == 3
            and frame.dtype.kind in "biuf"
        ):
            rows = series_rows(
                self.plan, np.where(np.isinf(frame), np.nan, frame), pd.DataFrame(), "The array"
            )
            return replace(rows, reader=self)
        reading, cells = self.reading(), self.frame_cells(frame)
        if not reading.runs_forward(cells):
            raise UserError(
                f"The table is not in the order of '{self.plan.clock[0]}'. Sort it, oldest row first."
            )
        return reading.rows(cells)

    def frame_cells(self, frame: object) -> Cells:
        """A table in memory. An array has the training file's columns, or its inputs, in order."""
        plan, clock = self.plan, self.clock_columns()
        dated = isinstance(frame, pd.DataFrame) and isinstance(frame.index, pd.DatetimeIndex)
        if dated and len(clock) == 1 and clock[0] not in frame:  # type: ignore[operator]
            frame = frame.assign(**{clock[0]: frame.index})  # type: ignore[attr-defined]
        cells = frame_cells(frame, self.options)
        if plan.named and not cells.named and not isinstance(frame, pd.DataFrame):
            names = plan.inputs if len(cells.names) != len(plan.header) else plan.header
            require(
                len(cells.names) == len(names),
                f"The array has {len(cells.names)} columns, but the detector reads {len(plan.inputs)}: "
                f"{some(plan.inputs)}. Give those in that order, or a table with their names.",
            )
            cells = replace(cells, table=cells.table.rename_columns(list(names)), named=True)
        return self.widened(cells)

    def cells_of(self, files: Sequence[FoundFile], options: FileOptions) -> Iterator[tuple[FoundFile, Cells]]:
        """The files' cells for one `Reading`, a chunk at a time, with notes on any copies left out."""
        form = self.plan.long_form
        if form is not None and len(files) > 1:
            parts = [read_cells(file.path, options, expected=self._expected) for file in files[:2]]
            if form.parted_by_tag(parts):
                parts += [read_cells(file.path, options, expected=self._expected) for file in files[2:]]
                yield files[0], form.pivot(joined_cells(parts, str(files[0].path.parent)))
                return
        by_path, overlap = self.plan.machine in BY_PATH.values(), _Overlap(self.plan)
        for file in files:
            for number, cells in enumerate(ahead(self.chunks(file.path, options))):
                if self.plan.log and (by_path or len(files) > 1):
                    cells = with_paths(cells, file)
                if self.plan.log and not by_path and len(files) > 1:
                    cells = overlap.new_rows(cells, begins_file=not number)
                yield file, cells

    def chunks(self, path: str | Path, options: FileOptions) -> Iterator[Cells]:
        """One file's cells. A long form, and a log whose first chunk is out of order, are read whole."""
        coming, reading = self.written_chunks(path, options), self.reading()
        if self.plan.long_form is not None:
            coming = iter([self.widened(join_chunks(path, coming))])
        first = next(coming)
        if reading.order(first) is None:
            yield from chain([first], coming)
        else:
            cells = first if self.plan.long_form else join_chunks(path, chain([first], coming))
            order = reading.order(cells)
            yield cells if order is None else only_rows(cells, order)

    def written_chunks(self, path: str | Path, options: FileOptions) -> Iterator[Cells]:
        """One file's cells as they are written, a chunk at a time."""
        if self.plan.series and is_ts(path, options.format):
            return read_ts(path, options)
        if options.transpose and self.options.transpose:
            # A publisher may transpose the training file alone, as Tennessee Eastman's did.
            try:
                self.reading().match(self.widened(next(read_chunks(path, options, expected=self._expected))))
            except UserError:
                options = replace(options, transpose=False)
        return read_chunks(path, options, expected=self._expected, as_series=self.plan.series is not None)

    def widened(self, cells: Cells) -> Cells:
        """Cells in the plan's long form with a column for each tag; any others as they are."""
        form = self.plan.long_form
        return form.pivot(cells) if form is not None and form.describes(cells) and len(cells) else cells

    def oldest_first(self, files: Sequence[FoundFile], options: FileOptions) -> list[FoundFile]:
        """A log's files by their first date, unless they may be of machines that only their names part."""
        clock, firsts = self.clock_columns(), []
        if not clock or len(files) < 2 or self.plan.machine in BY_PATH.values():
            return list(files)
        for file in files:
            with closing(read_chunks(file.path, options, expected=clock)) as chunks:  # type: ignore[type-var]
                cells = next(chunks)
            if not all(map(cells.match, clock)) or not holds_dates(cells, cells.find(clock[0])):
                return list(files)
            firsts.append(cells.take(np.arange(1)))
        starts = first_times(firsts, clock)
        if np.isnan(starts).any() or (self.plan.machine is None and len(np.unique(starts)) < len(starts)):
            return list(files)
        return [files[index] for index in np.argsort(starts, kind="stable")]

    def clock_columns(self) -> Sequence[str]:
        """See `Reader.clock_columns`. Only a log's rows are scored in the light of their time."""
        return self.plan.clock if self.plan.log else []

    def machine_column(self) -> str | None:
        """See `Reader.machine_column`."""
        return self.plan.machine if self.plan.log else None

    def seconds_apart(self) -> float | None:
        """See `Reader.seconds_apart`."""
        return self.plan.log.interval if self.plan.log else None

    def input_types(self) -> dict[str, str]:
        """See `Reader.input_types`. They are not known for series, or a table that may come in two forms."""
        plan = self.plan
        if plan.long_form is not None or plan.series is not None:
            return {}
        required = (name for name in plan.inputs if name not in plan.constants)
        compared = plan.log.only_when if plan.log else ()
        types = {name: "text" if isinstance(value, str) else "number" for name, _, value in compared}
        return {name: "text" if name in plan.categories else "number" for name in required} | {
            name: kind for name, kind in types.items() if name not in plan.inputs
        }

    def learned_from(self, path: Path) -> bool:
        """See `Reader.learned_from`."""
        return self.label_file is not None and path.is_file() and file_key(path) == self.label_file

    @property
    def _expected(self) -> Sequence[str]:
        if (form := self.plan.long_form) is not None:
            return form.time, form.tag, form.value
        return self.plan.inputs if self.plan.named else ()


def reader_of(dataset: Dataset) -> Reader:
    """The data set's reader or, for a table that was built in memory, one that finds its columns by name."""
    return dataset.reader or PlanReader.of(dataset.X, ids=[str(name) for name in dataset.ids])


class _Overlap:
    """Leaves out the rows that an earlier file had too, from files that come oldest first."""

    def __init__(self, plan: Plan) -> None:
        self._reading = Reading(plan)
        # Of each chunk, its last time and a hash of each row.
        self._earlier: list[tuple[float, np.ndarray]] = []
        self._current: list[tuple[float, np.ndarray]] = []

    def new_rows(self, cells: Cells, *, begins_file: bool) -> Cells:
        plan, times, found = self._reading.plan, self._reading.times(cells), self._reading.match(cells)
        if times is None or np.isnan(times).all():
            return cells
        if begins_file:
            self._earlier = [each for each in self._earlier + self._current if each[0] >= np.nanmin(times)]
            self._current = []
        machine = self._reading.machine(cells)
        places = fingerprints(cells, [machine]) if machine else np.zeros(len(cells), np.uint64)
        places = places + pd.util.hash_array(times)
        hashes = np.array(
            [places, places + fingerprints(cells, [found[n] for n in plan.inputs if n in found])]
        )
        self._current.append((np.nanmax(times), hashes))
        if not self._earlier:
            return cells
        shared, equal = map(np.isin, hashes, np.hstack([seen for _, seen in self._earlier]))
        return only_rows(cells, np.flatnonzero(~copies(equal, shared)))
