"""Gives each row of a log its label and its recent past."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from qexp.arrays import Floats, Ints
from qexp.data.dataset import YEAR_1971, Dataset
from qexp.data.finding import data_files
from qexp.data.roles.machines import FEWEST as FEWEST_MACHINES
from qexp.data.roles.machines import interleaved_machines, machine_columns
from qexp.data.sources.annotations import Annotations
from qexp.data.sources.held_out import with_test_labels
from qexp.data.sources.label_file import read_label_file
from qexp.data.sources.log_files import (
    joined_tags,
    scoring_order,
    without_copies,
)
from qexp.data.sources.log_options import LogOptions
from qexp.data.sources.log_parts import concatenated, joined_cells
from qexp.data.sources.log_reader import Follower, LogReader, clock_times
from qexp.data.sources.row_reader import TableReader
from qexp.data.sources.time_ranges import NORMAL, TimeRanges
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.dates import holds_dates
from qexp.data.tabular.joining import join_chunks
from qexp.data.tabular.names import listed
from qexp.errors import require
from qexp.wording import counted

_RANGE_LABEL = "label of the time ranges"


@dataclass(frozen=True, kw_only=True)
class JoinedLog(LogOptions):
    """The files' rows as one table.

    Attributes:
        file_rows: How many came from each file.
        test_ranges: Those of `test_path`, if it has its own.
        kinds: The column of `ranges` that names the kind of fault.
    """

    file_rows: tuple[int, ...]
    ranges: TimeRanges | None
    test_ranges: TimeRanges | None
    kinds: str | None = None

    def labelled_by_ranges(self) -> "JoinedLog":
        """With the column that `with_range_labels` adds as the label."""
        require(
            self.test_label_path is None
            or (self.test_path and self.test_ranges and (self.ranges or self.label_path is None)),
            "dataset.test_label_path needs dataset.test_path, and the same form as dataset.label_path: "
            "time ranges, or a label for each row.",
        )
        negative = self.negative or (None if listed(self.positive) else NORMAL)
        return replace(
            self,
            label=_RANGE_LABEL,
            label_path=None,
            test_label_path=None,
            negative=negative,
            kinds=self.label,
        )

    def with_range_labels(self, cells: Cells, clock: Sequence[str], ranges: TimeRanges) -> Cells:
        """The cells with a column of labels from the time ranges. Without a clock, rows count from 0."""
        times = clock_times(cells, clock)
        times = np.arange(len(cells), dtype=float) if times is None else times
        labels = ranges.labels(
            times, cells, label=self.kinds, machine=self.group or self._named_machine(cells), clock=clock
        )
        require(
            (labels != NORMAL).any() or (self.test_path is not None and ranges is not self.test_ranges),
            f"No row lies in a range of {ranges.cells.origin}. Check that it uses the log's clock.",
        )
        return replace(cells, table=cells.table.append_column(_RANGE_LABEL, pa.array(labels, pa.string())))

    def refuse_hidden_machines(self, known: Annotations, columns: object) -> None:
        """In a log, a column that keeps one value for a while is a set point rather than a machine."""

    def complete(self, dataset: Dataset, known: Annotations) -> Dataset:
        """The kept rows with their past, then the test file's, each machine's in time order."""
        assert isinstance(dataset.reader, TableReader)
        reader, cells = self._reader(dataset.reader, known), known.cells
        rows = self._with_past(reader, cells, self.file_rows if sum(self.file_rows) == len(cells) else ())
        assert rows.ages is not None
        require(
            np.mean(rows.ages < self.persistence // 2) <= 0.5,
            f"Most rows of {cells.origin} lie in stretches too short for an alarm, which needs most of "
            f"{self.persistence} rows with no gap between them. Set dataset.persistence=1, or "
            "dataset.time=row to read across the gaps.",
        )
        labels, notes = known.labels, [*cells.notes, *known.notes, *dataset.notes]
        both = replace(
            rows.take(known.kept),
            y=None if labels is None else labels.y,
            classes=Dataset.classes if labels is None else labels.classes,
            left_out=dataset.left_out,
            notes=(*(labels.notes if labels else ()), *notes, *_described(reader, rows)),
        )
        if self.test_path is not None:
            both = self._with_test_log(both, known, reader, self.test_path)
        return _in_time_order(both)

    def _named_machine(self, cells: Cells) -> str | None:
        if form := self._long_form(cells):
            return form.machine
        group = self._with_groups(
            Annotations(cells=cells, side=cells, roles={}, label_column=None, labels=None)
        ).group
        return group and group[1]

    def _with_groups(self, known: Annotations) -> Annotations:
        """However few the machines are, each has a past of its own."""
        if self.group is None:
            mixed = [
                name
                for name, codes in machine_columns(known.cells, skip=list(known.roles)).items()
                if codes.max()
            ]
            if mixed:
                return replace(self, group=mixed[0])._with_groups(known)
            clock = self._clock(known.cells)
            if clock and (name := interleaved_machines(known.cells, clock, skip=list(known.roles))):
                note = (
                    f"'{name}' tells apart the rows that share a time, so it is taken to name the machines."
                )
                return replace(self, group=name)._with_groups(replace(known, notes=(*known.notes, note)))
        return super()._with_groups(known)

    def _reader(self, table: TableReader, known: Annotations) -> LogReader:
        cells = known.cells
        clock = known.clock[1] if known.clock and known.clock[0] is cells else []
        reader = LogReader(
            **{field.name: getattr(table, field.name) for field in fields(table)},
            past=self._past(),
            persistence=self.persistence,
            clock=clock,
            machine=known.group[1] if known.group and known.group[0] is cells else None,
            interval=self.interval,
        )
        require(reader.sensors, f"{cells.origin} has no column of numbers. Is it a dataset=table?")
        if (times := reader.times(cells)) is None:
            return reader
        steps = pd.Series(times).groupby(reader.machines(cells)[0]).transform(np.sort)
        steps = steps.groupby(reader.machines(cells)[0]).diff()
        if not (steps > 0).any():
            return reader
        tick = float(steps[steps > 0].median())
        unit = 1.0 if holds_dates(cells, clock[0]) else _epoch_unit(float(np.nanmedian(times)))
        return replace(reader, tick=tick, interval=self.interval or (unit and tick * unit))

    def _with_past(self, reader: LogReader, cells: Cells, file_rows: Sequence[int]) -> Dataset:
        """Every row, in the file's order, with `_rising_times`."""
        follower, parts, orders = Follower(reader), [], []
        for rows in np.split(np.arange(len(cells)), np.cumsum(file_rows)[:-1].astype(int)):
            part = cells if len(rows) == len(cells) else cells.take(rows)
            if not reader.in_order(part):
                order = reader.time_order(part)
                rows, part = rows[order], part.take(order)
            follower.begin_file()
            parts.append(follower.rows(part))
            orders.append(rows)
        followed = concatenated(parts)
        return _rearranged(
            replace(followed, time=_rising_times(followed)), np.argsort(np.concatenate(orders))
        )

    def _with_test_log(self, training: Dataset, known: Annotations, reader: LogReader, path: str) -> Dataset:
        files = data_files(path, what="logs", any_suffix=self.format is not None)[0]
        paths = [file.path for file in files]
        if tags := joined_tags(reader, paths, self, path):
            parts = [tags]
        else:
            order = scoring_order(reader, paths, self) if len(paths) > 1 else [0]
            parts = [join_chunks(paths[index], reader.chunks(paths[index], self)) for index in order]
            if self.test_label_path is not None:  # its labels are in the order that the files were written in
                parts = [part.take(np.argsort(part.rows, kind="stable")) for part in parts]
            if len(parts) > 1:
                parts = without_copies(reader, parts)
        cells = joined_cells(parts, path)
        test = self._with_past(reader, cells, [len(part) for part in parts])
        assert test.time is not None and training.time is not None
        both = concatenated([training, replace(test, time=test.time + training.time.max() + 1)])
        both = replace(both, y=None, test_rows=len(training) + np.arange(len(test)))
        if ranges := self.test_ranges or self.ranges:
            cells = self.with_range_labels(cells, reader.clock, ranges)
        if self.test_label_path is not None:
            side = read_label_file(cells, self.test_label_path, self, self.label)
            return with_test_labels(both, known, side, side.find(self.label or "0", "dataset.label"), self)
        if self.label is None:
            return both
        return with_test_labels(both, known, cells, cells.find(self.label, "dataset.label"), self)


def _rising_times(log: Dataset) -> Floats:
    """(rows,) times that rise strictly from each machine's row to its next, whatever the clock did.

    They stay dates where there are several machines, so that a split can tell which rows share a moment.
    """
    assert log.machines is not None
    places = np.arange(len(log), dtype=float)
    if log.time is None or not log.machines.any() or not np.fmin.reduce(log.time) > YEAR_1971:
        return places
    latest = pd.Series(log.time).ffill().bfill().groupby(log.machines).cummax()
    return (latest + 1e-6 * latest.groupby([log.machines, latest]).cumcount()).to_numpy()


def _rearranged(data: Dataset, order: Ints) -> Dataset:
    return data if (np.diff(order) == 1).all() and len(order) == len(data) else data.take(order)


def _in_time_order(data: Dataset) -> Dataset:
    """Each machine's rows together, so that a row's past lies just above it, and without the empty rows."""
    assert data.groups is not None and data.time is not None
    tested = np.isin(np.arange(len(data)), [] if data.test_rows is None else data.test_rows)
    order = np.lexsort([data.time, data.groups, tested])
    data = _rearranged(data, order[data.X.notna().any(axis=1).to_numpy()[order]])
    assert data.groups is not None
    # With fewer machines, a model is tested on other periods of the machines that it knows.
    return data if len(np.unique(data.groups)) >= FEWEST_MACHINES else replace(data, groups=None)


def _described(reader: LogReader, rows: Dataset) -> list[str]:
    assert rows.ages is not None
    spacing = f", one every {reader.interval:g} s" if reader.interval else ""
    stretches = counted(int((rows.ages == 0).sum()), "unbroken stretch", "unbroken stretches")
    return [
        f"A log of {counted(len(reader.sensors), 'sensor')} in {stretches} of rows{spacing}. "
        f"Each input is a mean over {counted(reader.past.smoothing, 'row')}, "
        f"and an alarm needs most of the last {reader.persistence}."
    ]


def _epoch_unit(time: float) -> float | None:
    """The seconds in a unit of a clock that counts from 1970; None for any other."""
    return next((unit for unit in (1, 1e-3, 1e-6, 1e-9) if 9e8 < time * unit < 4e9), None)
