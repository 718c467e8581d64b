"""What tables, logs and series share: the settings that declare a plan, and the way to a `Dataset`."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from qexp.cache import file_key
from qexp.data.dataset import Dataset
from qexp.data.plan import BY_PATH, Plan
from qexp.data.reader import StoredOptions
from qexp.data.reading.files import PlanReader
from qexp.data.reading.joining import Columns, concatenated, with_columns
from qexp.data.reading.rows import Reading
from qexp.data.roles.labels import Labels, encode_labels
from qexp.data.roles.proposal import GROUP, LABEL, TIME, Draft
from qexp.data.sources.base import DROPPED, NONE, ROW, Names
from qexp.data.sources.label_file import read_label_file
from qexp.data.sources.parts import LabelColumn, Part, placed, without_empty_rows
from qexp.data.tabular.categories import in_use
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.dates import check_date_format
from qexp.data.tabular.joining import join_chunks
from qexp.data.tabular.long_form import LongForm
from qexp.data.tabular.names import listed, some
from qexp.data.tabular.numerals import is_number
from qexp.data.tabular.opening import existing
from qexp.data.tabular.options import FileOptions
from qexp.errors import UserError, require
from qexp.questions import Question
from qexp.wording import counted


@dataclass(frozen=True, kw_only=True)
class RowSource(FileOptions):
    """A user's file with one example in each row, and what its columns stand for.

    Attributes:
        path: The file.
        label: The column of classes; without it every row is taken as healthy.
        positive: The label or labels of faults.
        negative: The normal label or labels.
        normal: Instead of those two, the normal label, where the other classes are to stay apart.
        drop: Columns to leave out.
        keep: Columns that are ordinary inputs, whatever qexp would propose or ask.
        group: The columns whose values training and test rows may not share. By default it is one that is
            named like a column of machines; `none` says that there is no such column.
        time: The column of times. By default it is a timestamp, if there is one; `row` takes the file's
            order, and `none` says that the order means nothing.
        side_by_side: Whether machines without dates ran at the same time.
        label_path: A second file with a row for each example. `label` then names a column of it, and
            `group` and `time` may.
        test_path: A file of rows to test on, with the same columns. It plays no part in the plan.
        test_label_path: The label file of `test_path`.
    """

    path: str
    label: str | None = None
    positive: Names = None
    negative: Names = None
    normal: str | None = None
    drop: Names = ()
    keep: Names = ()
    group: Names = None
    time: str | None = None
    side_by_side: bool | None = None
    label_path: str | None = None
    test_path: str | None = None
    test_label_path: str | None = None

    def planned(self, draft: Draft, labels: LabelColumn | None) -> tuple[Plan, Part]:
        """Finish the plan, and read the training file under it."""
        raise NotImplementedError

    def dataset(
        self, cells: Cells, *, long_form: LongForm | None = None, paths: Columns | None = None
    ) -> Dataset:
        """The rows of the training file, and then those of any test file, with their labels.

        Args:
            cells: The training file, with a column for each input.
            long_form: The form that it was written in, if not that one.
            paths: The columns of `BY_PATH`, where it is made of several files.
        """
        require(
            self.sheet is None or cells.from_sheet or self.test_path or self.label_path,
            f"{cells.origin} has no sheet, file or array '{self.sheet}'. Leave out dataset.sheet.",
        )
        draft, labels = self._declared(cells, paths or {})
        draft.long_form = long_form
        check_date_format(draft.cells)
        plan, training = self.planned(draft, labels)
        label_file = self.label_path and file_key(Path(self.label_path).expanduser())
        reader = PlanReader(options=StoredOptions.of(cells.options), plan=plan, label_file=label_file)
        parts = [training] if self.test_path is None else [training, self.test_part(reader, self.test_path)]
        data = placed(concatenated([part.rows for part in parts]), parts, draft)
        notes = [note for part in parts for note in part.cells.notes]
        questions = list(draft.questions.values())
        if classes := self._classes(parts, questions):
            data = replace(_taken(data, classes.kept), y=classes.y, classes=classes.classes)
            notes += classes.notes
            reader = replace(reader, plan=replace(plan, classes=classes.classes))
        declared = [name for name, reason in draft.reasons.items() if reason in (DROPPED, GROUP, TIME)]
        data = replace(
            data,
            ordered=True if plan.log or self.says(self.time, ROW, cells) else None,
            side_by_side=self.side_by_side,
            ungrouped=self.says(self.group, NONE, cells),
            left_out=draft.left_out(),
            settled=frozenset([*draft.keep, *declared, *draft.questions]),
            questions=tuple(questions),
            anomaly_questions=(classes.doubt,) if classes and classes.doubt else (),
            notes=(*notes, *draft.notes),
            reader=reader,
        )
        if plan.log is None and self.says(self.time, NONE, cells):
            data = replace(data, ordered=False)
        return without_empty_rows(data, plan, parts, classes.kept if classes else None)

    @property
    def expected(self) -> list[str]:
        """The columns that the settings call by name, which the header must hold."""
        columns = (name for name in (*listed(self.group), self.time) if str(name).lower() not in (NONE, ROW))
        names = (self.label, *columns, *listed(self.drop))
        return [name for name in names if name is not None and not is_number(str(name))]

    @staticmethod
    def says(setting: Names, word: str, cells: Cells) -> bool:
        """Whether a setting is one of its own words, such as `none`, and not a column of that name."""
        return [name.lower() for name in listed(setting)] == [word] and not cells.match(word)

    def training_labels(self, cells: Cells) -> LabelColumn | None:
        """Where the training file's labels stand."""
        require(
            (self.test_label_path is not None)
            == (self.label_path is not None and self.test_path is not None),
            "dataset.test_label_path, the labels of dataset.test_path, goes with dataset.label_path. "
            "Set all three, or keep the labels in the files themselves.",
        )
        if self.label_path is not None:
            return self._from_label_file(cells, self.label_path)
        if self.label is None:
            require(
                not listed(self.positive) and not listed(self.negative) and self.normal is None,
                "dataset.positive, negative and normal need dataset.label, the column of classes.",
            )
            return None
        if (
            self.test_path is not None
            and cells.named
            and not is_number(self.label)
            and not cells.match(self.label)
        ):
            return None  # a healthy training file needs no label column
        return LabelColumn(cells, cells.find(self.label, "dataset.label"))

    def test_cells(self, reader: PlanReader, path: str) -> Cells:
        """The test file, in the order in which it is written."""
        options = self
        if self.sheet is not None and existing(path).samefile(existing(self.path)):
            # A file that holds both parts is tested on its `test` arrays or sheet.
            sheet = self.sheet.replace("train", "test").replace("Train", "Test").replace("TRAIN", "TEST")
            require(
                sheet != self.sheet,
                f"dataset.test_path would test on '{sheet}', which is trained on. Save the test rows apart.",
            )
            options = replace(self, sheet=sheet)
        return reader.widened(join_chunks(path, reader.written_chunks(path, options)))

    def test_part(self, reader: PlanReader, path: str) -> Part:
        """The test file is read as a detector would read it."""
        cells, reading, labels = self.test_cells(reader, path), Reading(reader.plan), None
        if self.test_label_path is not None:
            labels = self._from_label_file(cells, self.test_label_path)
            cells = with_columns(cells, _beside_labels(cells, labels))
        elif self.label is not None:
            name = reading.match(cells).get(reader.plan.label or "") or (
                cells.named and cells.match(self.label)
            )
            require(
                name, f"{cells.origin} lacks the label '{self.label}'. Add it, since its rows are the test."
            )
            labels = LabelColumn(cells, str(name))
        return Part.read(reading, cells, labels)

    def _from_label_file(self, cells: Cells, path: str) -> LabelColumn:
        side = read_label_file(cells, path, self, self.label)
        return LabelColumn(side, side.find(self.label or "0", "dataset.label"))

    def _declared(self, cells: Cells, paths: Columns) -> tuple[Draft, LabelColumn | None]:
        """A draft of what the settings say, and where the labels stand."""
        labels = self.training_labels(cells)
        side = labels.cells if labels and labels.cells is not cells else None
        beside = _beside_labels(cells, labels) if labels and side else {}
        draft = Draft(
            cells=with_columns(cells, {**paths, **beside}),
            attached=[*paths, *beside],
            keep={cells.find(name, "dataset.keep") for name in listed(self.keep)},
            reasons={cells.find(name, DROPPED): DROPPED for name in listed(self.drop)},
        )
        if labels and not side:
            draft.label, draft.reasons[labels.name] = labels.name, LABEL
        for name in sorted(draft.reasons.keys() & draft.keep):
            role = "the label" if name == draft.label else "in dataset.drop"
            raise UserError(f"'{name}' is {role}. Take it out of dataset.keep.")

        def column(name: str, setting: str) -> str:
            if setting == GROUP and BY_PATH.get(name) in paths and not cells.match(name):
                return BY_PATH[name]
            home = cells if side is None or (cells.named and cells.match(name)) else side
            found = home.find(name, setting)
            is_label = labels is not None and home is labels.cells and found == labels.name
            require(not is_label, f"'{found}' is the label, so it cannot be {setting}.")
            return found if home is cells else _attached_name(found)

        for name in () if self.says(self.group, NONE, cells) else listed(self.group):
            draft.declare_machines(column(name, GROUP))
        if self.time is None:
            draft.propose_clock()
        elif not (self.says(self.time, NONE, cells) or self.says(self.time, ROW, cells)):
            draft.declare_clock(column(self.time, TIME))
        return draft, labels

    def _classes(self, parts: list[Part], asked: list[Question]) -> Labels | None:
        """The classes of all rows. Training rows of one class, or without labels, are the normal ones."""
        columns = [part.labels for part in parts if part.labels is not None]
        if not columns:
            return None
        first, gaps, negative = columns[0], listed(self.gaps), self.negative
        own = len(first.cells) if len(columns) > 1 else None
        present = first.cells.categories(first.name).categories
        if not (listed(self.positive) or listed(negative) or self.normal):
            negative = first.normal or (present[0] if own and len(present) == 1 else None)
        labels = encode_labels(
            LabelColumn.joined(columns),
            positive=self.positive,
            negative=negative,
            normal=self.normal,
            name=first.name,
            gaps=gaps,
            where=lambda row: (
                first.where(row) if row < len(first.cells) else columns[1].where(row - len(first.cells))
            ),
            deciding=own if len(present) > 1 else None,
            exact=first.name in first.cells.exact,
            asked=asked,
        )
        if len(parts) == 1:
            return labels
        healthy = 0 if own else len(parts[0].rows)
        require(
            len(labels.kept) and labels.kept[-1] >= (own or 0),
            f"No row of {columns[-1].cells.origin} has one of the labels {some(labels.classes)}.",
        )
        note = f"{parts[0].cells.origin} has no labels, so all of it ({counted(healthy, 'row')}) is normal."
        return labels._replace(
            y=np.append(np.zeros(healthy, np.int64), labels.y),
            kept=np.append(np.arange(healthy), healthy + labels.kept),
            notes=(*labels.notes, note) if healthy else labels.notes,
        )


def _attached_name(name: str) -> str:
    return f"{name} (labels)"


def _beside_labels(cells: Cells, labels: LabelColumn) -> Columns:
    """A label file's other columns, which may give the time or the machine."""
    side = labels.cells
    others = (name for name in side.names if name != labels.name and not (cells.named and cells.match(name)))
    return {_attached_name(name): side.table[name] for name in others}


def _taken(data: Dataset, rows: np.ndarray) -> Dataset:
    if len(rows) == len(data):
        return data
    data = data.take(rows)
    return replace(
        data, X=data.X.assign(**{n: in_use(data.X[n].array) for n in data.X.select_dtypes("category")})
    )
