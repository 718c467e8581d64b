"""`dataset=log`: a table whose rows follow one another in time, in one file or several."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from qexp.data.dataset import Dataset, times_of
from qexp.data.finding import data_files
from qexp.data.plan import BY_PATH, LogPlan, Plan
from qexp.data.reading.files import PlanReader
from qexp.data.reading.joining import (
    Columns,
    first_times,
    joined_cells,
    only_rows,
    path_columns,
    with_columns,
    with_paths,
)
from qexp.data.reading.rows import Reading
from qexp.data.reading.running import comparisons
from qexp.data.roles.log_roles import (
    ask_about_restarts,
    clock_of,
    doubt_the_clock,
    files_are_machines,
    paced,
    propose_counter,
    propose_log_machines,
    repeated_rows,
)
from qexp.data.roles.machines import FEWEST
from qexp.data.roles.proposal import Draft
from qexp.data.sources.base import Names
from qexp.data.sources.failures import Failures
from qexp.data.sources.parts import LabelColumn, Part
from qexp.data.sources.past import Past
from qexp.data.sources.table import Table
from qexp.data.sources.time_ranges import NORMAL, TimeRanges
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.files import read_cells
from qexp.data.tabular.joining import join_chunks
from qexp.data.tabular.long_form import LongForm
from qexp.data.tabular.names import listed, some
from qexp.errors import require
from qexp.wording import counted


@dataclass(frozen=True, kw_only=True)
class Log(Table):
    """A file, folder or pattern with one sample in each row. `Past` describes `smoothing`, `lag` and `steps`.

    Attributes:
        group: The column that names the machines, or `file` or `folder`.
        label_path: A file of time ranges in which there was a fault, or one with a label for each row.
        persistence: An alarm needs most of this many latest rows to score above the threshold.
        interval: Seconds from one row to the next, for a log whose clock does not say.
        failures: Instead of labels, a file of `Failures`, of which the rows within `horizon` should warn.
        conditions: Columns that explain the others, and raise no alarm themselves.
        angles: Columns that wrap round, in degrees or radians.
        only_when: Comparisons, such as `rpm>100`. A row that fails one is left out.
    """

    smoothing: int = 3
    lag: int = 30
    steps: int = 1
    persistence: int = 9
    interval: float | None = None
    failures: str | None = None
    horizon: str | None = None
    conditions: Names = None
    angles: Names = None
    only_when: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settings()
        require(
            self.interval is None or self.interval > 0,
            f"dataset.interval={self.interval}: give seconds above 0.",
        )
        require(
            self.failures is not None or self.horizon is None,
            "dataset.horizon needs dataset.failures, a file with the time of each failure.",
        )
        require(
            self.failures is None or not (self.label or self.label_path or self.test_label_path),
            "dataset.failures makes the labels, for a test file too. Leave out dataset.label and label_path.",
        )

    def load(self) -> Dataset:
        """Read the files. Each machine's rows come together, so that a row's past lies just above it."""
        parts, paths, notes = self._files()
        cells = joined_cells(parts, self.path)
        form, source = self.long_form(cells), self
        if form is not None and form.parted_by_tag(parts):
            paths = {}
        if (
            paths
            and self.group is None
            and not (form and form.machine)
            and files_are_machines(cells, paths, self.time)
        ):
            source = replace(self, group="file")
            notes.append(
                "The files cover one period, so each is taken as a machine; dataset.group=none joins them."
            )
        if form is not None:
            cells, form, paths = source._widened(cells, form, paths)
        data = source.dataset(cells, long_form=form, paths=paths)
        if source is not self and len(parts) < FEWEST:
            data = replace(data, keys={})
            notes.append("Each both trains and is tested; dataset.group=file tests on unseen ones.")
        assert data.machines is not None
        tested = np.isin(np.arange(len(data)), [] if data.test_rows is None else data.test_rows)
        order = np.lexsort((data.machines, tested.astype(np.int64)))
        data = data if (np.diff(order) == 1).all() else data.take(order)
        if self.failures is not None:
            notes += self._failures.unmet(data.failures)
        return replace(data, notes=(*notes, *data.notes))

    @property
    def expected(self) -> list[str]:
        """See `RowSource.expected`."""
        elsewhere = [*BY_PATH, self.label if self.label_path else None]
        return [name for name in super().expected if name not in elsewhere]

    def planned(self, draft: Draft, labels: LabelColumn | None) -> tuple[Plan, Part]:
        """See `RowSource.planned`."""
        log = self._with_columns(draft)
        if self.time is None:
            doubt_the_clock(draft)
        if self.group is None:
            propose_log_machines(draft)
        self.choose_inputs(draft, labelled=bool(labels or self._ranges[0] or self.failures))
        if self.time is None and not draft.clock:
            propose_counter(draft, may_ask=self.group is None)
        if self.group is None and draft.machine is None:
            ask_about_restarts(draft)
        plan = replace(draft.plan(), log=log)
        for name in *log.conditions, *log.angles:
            require(
                name in (plan.numbers if name in log.angles else plan.inputs),
                f"'{name}' is no input, or no column of numbers, so it cannot be a condition or an angle.",
            )
        require(
            plan.sensors or not log.conditions,
            "dataset.conditions leaves no sensor to watch. List only the columns that explain the others.",
        )
        require(plan.sensors, f"{draft.cells.origin} has no column of numbers. Is it a dataset=table?")
        plan = paced(plan, draft.cells)
        part = Part.read(Reading(plan), draft.cells, labels, draft.inputs)
        draft.notes.append(self._described(plan, part))
        if log.conditions:
            draft.notes.append(f"Each sensor is judged given the conditions: {some(log.conditions)}.")
        if self.failures is not None:
            part = self._warned(part, plan)
            if self.test_path is None:
                self._failures.unmet(part.rows.failures)
            return plan, part
        if (ranges := self._ranges[0]) is None:
            return plan, part
        part = self._labelled(part, plan, ranges)
        if self.test_path is None or self.test_label_path is not None:
            ranges.refuse_unused(needed=self.test_path is None)
        return plan, part

    def training_labels(self, cells: Cells) -> LabelColumn | None:
        """See `RowSource.training_labels`. Time ranges give theirs once the clock is read."""
        ranges, test_ranges = self._ranges
        if self.failures is not None:
            return None
        if ranges is None and test_ranges is None:
            return super().training_labels(cells)
        require(
            self.test_label_path is None
            or (self.test_path and test_ranges and (ranges or not self.label_path)),
            "dataset.test_label_path needs dataset.test_path, and the same form as dataset.label_path: "
            "time ranges, or a label for each row.",
        )
        return None

    def test_cells(self, reader: PlanReader, path: str) -> Cells:
        """See `RowSource.test_cells`. The test, too, may be a folder or a pattern."""
        files = data_files(path, what="logs", any_suffix=self.format is not None)[0]
        parts = [join_chunks(file.path, reader.written_chunks(file.path, self)) for file in files]
        if reader.plan.long_form is not None and reader.plan.long_form.parted_by_tag(parts):
            return reader.widened(joined_cells(parts, path))
        return joined_cells(
            [with_paths(reader.widened(part), file) for part, file in zip(parts, files, strict=True)], path
        )

    def test_part(self, reader: PlanReader, path: str) -> Part:
        """See `RowSource.test_part`."""
        if self.failures is not None:
            return self._warned(super().test_part(reader, path), reader.plan)
        if (ranges := self._ranges[1] or self._ranges[0]) is None:
            return super().test_part(reader, path)
        part = Part.read(Reading(reader.plan), self.test_cells(reader, path), None)
        part = self._labelled(part, reader.plan, ranges)
        ranges.refuse_unused()
        return part

    def _settings(self) -> LogPlan:
        past = Past(smoothing=self.smoothing, lag=self.lag, steps=self.steps)
        return LogPlan(past=past, persistence=self.persistence, interval=self.interval, shared_times=True)

    def _with_columns(self, draft: Draft) -> LogPlan:
        """The settings, with the columns that they name. The draft is told to keep those as inputs."""
        cells = draft.cells
        conditions = [cells.find(name, "dataset.conditions") for name in listed(self.conditions)]
        angles = [cells.find(name, "dataset.angles") for name in listed(self.angles)]
        draft.keep = {*draft.keep, *conditions, *angles}
        compared = [] if self.only_when is None else comparisons(self.only_when)
        only_when = [each._replace(column=cells.find(each.column, "dataset.only_when")) for each in compared]
        return replace(
            self._settings(), conditions=conditions, angles=angles, only_when=only_when, horizon=self.horizon
        )

    @cached_property
    def _failures(self) -> Failures:
        return Failures(str(self.failures), self.horizon, self)

    @cached_property
    def _ranges(self) -> list[TimeRanges | None]:
        """The label files of the training and of the test rows, where they hold time ranges."""
        return [
            TimeRanges.read(path, self) if path else None for path in (self.label_path, self.test_label_path)
        ]

    def _files(self) -> tuple[list[Cells], Columns, list[str]]:
        """Each file's cells, the columns of `BY_PATH` for all their rows where those matter, and notes."""
        files, notes = data_files(self.path, what="logs", any_suffix=self.format is not None)
        parts = [
            read_cells(file.path, self, expected=self.expected, numeric=self.measurements) for file in files
        ]
        if len(files) == 1 and BY_PATH.keys().isdisjoint(listed(self.group)):
            return parts, {}, notes
        if clock := clock_of(parts[0], self.time):
            order = np.argsort(first_times(parts, clock), kind="stable")
            files, parts = [files[index] for index in order], [parts[index] for index in order]
        each = [path_columns(file, len(part)) for file, part in zip(files, parts, strict=True)]
        return parts, {name: pa.chunked_array([own[name] for own in each]) for name in each[0]}, notes

    def _widened(self, cells: Cells, form: LongForm, paths: Columns) -> tuple[Cells, LongForm, Columns]:
        """A long form's rounds as rows. Of the paths, only one that names the machines is kept."""
        by = [
            BY_PATH[word]
            for word in listed(self.group)
            if paths and word in BY_PATH and not cells.match(word)
        ]
        if by:
            cells, form = with_columns(cells, {by[0]: paths[by[0]]}), replace(form, machine=by[0])
        elif paths:
            cells = only_rows(cells, np.flatnonzero(~repeated_rows(cells, paths)))
        form = form.settled(cells).polled(cells)
        wide = form.pivot(cells)
        return replace(wide, table=wide.table.drop_columns(by[:1])), form, {n: wide.table[n] for n in by[:1]}

    def _labelled(self, part: Part, plan: Plan, ranges: TimeRanges) -> Part:
        """The rows with their labels from time ranges. Without a clock, rows count from 0."""
        clock = [part.found[name] for name in plan.clock if name in part.found]
        times = times_of(part.rows)
        labels = ranges.labels(times, part.cells, label=self.label, machine=plan.machine, clock=clock)
        return _with_labels(part, labels)

    def _warned(self, part: Part, plan: Plan) -> Part:
        """The rows with their labels from the list of failures."""
        times = times_of(part.rows)
        labels, failures = self._failures.warnings(times, part.cells, plan)
        return _with_labels(part._replace(rows=replace(part.rows, failures=failures)), labels)

    def _described(self, plan: Plan, part: Part) -> str:
        """A sentence on the log's stretches, which must be long enough for an alarm."""
        running = ~Reading(plan).stopped(part.cells)
        require(running.any(), f"No row of {part.cells.origin} meets dataset.only_when={self.only_when}.")
        ages, interval = np.asarray(part.rows.ages)[running], plan.log and plan.log.interval
        require(
            np.mean(ages < self.persistence // 2) <= 0.5,
            f"Most rows of {part.cells.origin} lie in stretches too short for an alarm, which needs most of "
            f"{self.persistence} rows with no gap between them. Set dataset.persistence=1, or "
            "dataset.time=row to read across the gaps.",
        )
        spacing = f", one every {interval:g} s" if interval else ""
        stretches = counted(int((ages == 0).sum()), "unbroken stretch", "unbroken stretches")
        return (
            f"A log of {counted(len(plan.sensors), 'sensor')} in {stretches} of rows{spacing}. "
            f"Each input is a mean over {counted(self.smoothing, 'row')}, "
            f"and an alarm needs most of the last {self.persistence}."
        )


def _with_labels(part: Part, labels: pd.Series) -> Part:
    cells = replace(part.cells, table=pa.table({"label": pa.array(labels, pa.string())}))
    return part._replace(labels=LabelColumn(cells, "label", normal=NORMAL))
