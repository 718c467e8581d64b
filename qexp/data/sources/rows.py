"""What the `table` and `series` sources share: the labels, the machines, the time and a test file."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from qexp.data.dataset import Dataset
from qexp.data.roles.columns import Column
from qexp.data.roles.hidden_machines import refuse_hidden_machines
from qexp.data.roles.labels import Labels
from qexp.data.sources.annotations import Annotations
from qexp.data.sources.base import DROPPED, GROUP, LABEL, NONE, ROW, TIME, FileSource, only
from qexp.data.sources.held_out import with_test_labels, with_test_rows
from qexp.data.sources.label_file import read_label_file
from qexp.data.sources.row_reader import RowReader
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.dates import times
from qexp.data.tabular.joining import join_chunks
from qexp.data.tabular.names import listed, value_key
from qexp.data.tabular.opening import existing
from qexp.errors import UserError, require


@dataclass(frozen=True, kw_only=True)
class RowSource(FileSource):
    """A file with one example in each row.

    A subclass reads its cells, calls `annotate`, turns the other columns into inputs, and calls `complete`.

    Attributes:
        label_path: A second file with a row for each example. `label` then names a column of it, and
            `group` and `time` may.
        test_path: A file of rows to test on, with the same columns. It plays no part in choosing the inputs.
        test_label_path: The label file of `test_path`.
    """

    label_path: str | None = None
    test_path: str | None = None
    test_label_path: str | None = None

    def annotate(self, cells: Cells) -> Annotations:
        """Find the labels, the machines and the time of the training file."""
        require(
            self.sheet is None or cells.from_sheet or self.test_path or self.label_path,
            f"{cells.origin} has no sheet, file or array '{self.sheet}'. Leave out dataset.sheet.",
        )
        require(
            (self.test_label_path is not None)
            == (self.label_path is not None and self.test_path is not None),
            "dataset.test_label_path, the labels of dataset.test_path, goes with dataset.label_path. "
            "Set all three, or keep the labels in the files themselves.",
        )
        side = cells if self.label_path is None else read_label_file(cells, self.label_path, self, self.label)
        roles = {cells.find(name, DROPPED): DROPPED for name in listed(self.drop)}
        label = self._label_column(cells, side)
        if label is not None and side is cells:
            roles[label] = LABEL
        labels = self._classes(side, label)
        known = Annotations(cells=cells, side=side, roles=roles, label_column=label, labels=labels)
        return self._with_time(self._with_groups(known))

    def refuse_hidden_machines(self, known: Annotations, columns: Mapping[str, Column]) -> None:
        """Stop if one of these (kept,) columns may name machines, unless the groups are settled."""
        if (
            self.group is None
            and self.test_path is None
            and known.groups is None
            and known.labels is not None
        ):
            refuse_hidden_machines(columns, known.labels.y, known.time)

    def complete(self, dataset: Dataset, known: Annotations) -> Dataset:
        """A data set of the kept rows with what `annotate` found, and then the rows of the test file."""
        labels = known.labels
        dataset = replace(
            dataset,
            y=None if labels is None else labels.y,
            classes=Dataset.classes if labels is None else labels.classes,
            groups=known.groups,
            machines=known.machines if self.test_path is None else None,
            time=known.time,
            ordered=known.ordered,
            notes=(*known.cells.notes, *(labels.notes if labels else ()), *known.notes, *dataset.notes),
        )
        return dataset if self.test_path is None else self._with_test_file(dataset, known, self.test_path)

    def test_cells(self, cells: Cells) -> Cells:
        """The test file's cells, for a subclass that rearranges those of the training file."""
        return cells

    def _label_column(self, cells: Cells, side: Cells) -> str | None:
        if side is not cells:
            return side.find(self.label or "0", "dataset.label")
        if self.label is None:
            self._no_labels()
            return None
        if self.test_path is not None and cells.named and self.label in self._expected:
            return cells.match(self.label)  # a healthy training file needs no label column
        return cells.find(self.label, "dataset.label")

    def _classes(self, side: Cells, label: str | None) -> Labels | None:
        """The training file's classes. With a test file it may have one class, or lack those named."""
        if label is None:
            return None
        if self.test_path is None:
            return self._labels(side, label)
        present = {value_key(value) for value in side.categories(label).categories}
        positive, negative = (
            tuple(value for value in listed(option) if value_key(value) in present)
            for option in (self.positive, self.negative)
        )
        if len(present) < 2 or (listed(self.positive) and not positive) or len(positive) == len(present):
            return None
        return replace(self, positive=positive, negative=negative)._labels(side, label)

    def _column(self, known: Annotations, option: str, words: tuple[str, ...]) -> tuple[Cells, str] | None:
        """The file and the column that `group` or `time` names; None for one of the option's own words."""
        name, cells = str(getattr(self, option)), known.cells
        home = cells if cells.named and cells.match(name) else known.side
        if name.lower() in words and not home.match(name):
            return None
        found = home.find(name, f"dataset.{option}")
        require(
            home is not known.side or found != known.label_column,
            f"'{found}' is the label, so it cannot be dataset.{option}.",
        )
        return home, found

    def _with_groups(self, known: Annotations) -> Annotations:
        if self.group is None:
            return known.with_machines(stop_if_unclear=self.test_path is None)
        if (column := self._column(known, "group", (NONE,))) is None:
            return known
        home, name = column
        codes = home.categories(name).codes[known.kept]
        if (codes < 0).any():
            place = home.where(name, known.kept[(codes < 0).argmax()])
            raise UserError(f"{place} names no group. dataset.group needs a value in each row.")
        roles = {**known.roles, name: GROUP} if home is known.cells else known.roles
        return replace(
            known, roles=roles, group=column, groups=pd.factorize(codes, sort=True)[0].astype(np.int64)
        )

    def _with_time(self, known: Annotations) -> Annotations:
        if self.time is None:
            return known.with_timeline()
        if (column := self._column(known, "time", (NONE, ROW))) is None:
            by_row = self.time.lower() == ROW
            return replace(known, time=known.kept.astype(float) if by_row else None, ordered=by_row)
        home, name = column
        roles = {**known.roles, name: TIME} if home is known.cells else known.roles
        return replace(
            known, roles=roles, clock=(home, [name]), time=times(only(home, name).take(known.kept), name)
        )

    def _test_options(self, path: str) -> "RowSource":
        """A file that holds both parts is tested on its `test` arrays or sheet, not the training ones."""
        if self.sheet is None or not existing(path).samefile(existing(self.path)):
            return self
        sheet = self.sheet.replace("train", "test").replace("Train", "Test").replace("TRAIN", "TEST")
        require(
            sheet != self.sheet,
            f"dataset.test_path would test on '{sheet}', which is trained on. Save the test rows as a file.",
        )
        return replace(self, sheet=sheet)

    def _with_test_file(self, dataset: Dataset, known: Annotations, path: str) -> Dataset:
        """The test file is read as a detector would read it, so it cannot shape the inputs."""
        reader = dataset.reader
        assert isinstance(reader, RowReader)
        cells = side = self.test_cells(join_chunks(path, reader.chunks(path, self._test_options(path))))
        if self.test_label_path is not None:
            side = read_label_file(cells, self.test_label_path, self, self.label)
        both = with_test_rows(dataset, known, reader, cells, side)
        if self.label is None and side is cells:
            return both
        if side is cells and not cells.named:
            name = cells.find(str(self.label)) if reader.has_label(cells) else None
        else:
            name = side.match(known.label_column or str(self.label))
        if name is None:
            raise UserError(
                f"{side.origin} lacks the label '{self.label}'. Add it, since its rows are the test."
            )
        return with_test_labels(both, known, side, name, self)
