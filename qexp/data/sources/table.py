"""`dataset=table`: one example in each row, one input in each column."""

from dataclasses import dataclass

from qexp.data.dataset import Dataset
from qexp.data.plan import BY_PATH, Plan
from qexp.data.reading.rows import Reading
from qexp.data.roles.columns import is_continuous
from qexp.data.roles.proposal import Draft
from qexp.data.roles.tags import find_long_form, is_value_column
from qexp.data.sources.base import NONE, ROW, Names, label_hint
from qexp.data.sources.parts import LabelColumn, Part
from qexp.data.sources.rows import RowSource
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.files import one_column, read_cells
from qexp.data.tabular.long_form import LongForm
from qexp.data.tabular.names import listed, some
from qexp.errors import UserError, require


@dataclass(frozen=True, kw_only=True)
class Table(RowSource):
    """A table of measurements and categories.

    Attributes:
        categorical: Columns whose values are categories although they look like numbers.
        tag: In a file with one reading in each row, the column that names the sensor. `none` says that the
            file is not of that form.
        value: In such a file, the column of readings.
    """

    categorical: Names = ()
    tag: str | None = None
    value: str | None = None

    def load(self) -> Dataset:
        """Read the file."""
        cells = read_cells(self.path, self, expected=self.expected, numeric=self.measurements, as_matrix=True)
        if len(cells.names) == 1 and self.label is not None and not self.label_path:
            raise UserError(one_column(cells))
        form = self.long_form(cells)
        return self.dataset(cells if form is None else form.pivot(cells), long_form=form)

    def planned(self, draft: Draft, labels: LabelColumn | None) -> tuple[Plan, Part]:
        """See `RowSource.planned`."""
        if self.group is None:
            draft.propose_machines()
        self.choose_inputs(draft, labelled=labels is not None)
        plan = draft.plan()
        return plan, Part.read(Reading(plan), draft.cells, labels, draft.inputs)

    def choose_inputs(self, draft: Draft, *, labelled: bool) -> None:
        """Give the draft its inputs, once the clock and the machine are known."""
        cells = draft.cells
        if cells.short:
            draft.notes.append(f"Rows that end early, and so have gaps: {some(cells.short, 5)}.")
        if len(cells.names) > 2 * len(cells) and not self.transpose and not (labelled and cells.named):
            draft.notes.append(
                "There are far more columns than rows. If each row is a sensor, set dataset.transpose=true."
            )
        categorical = {cells.find(name, "dataset.categorical") for name in listed(self.categorical)}
        suspects = draft.choose_inputs(categorical, labelled=labelled)
        if self.label is None and self.label_path is None:
            draft.notes += label_hint(suspects)
        if not labelled and self.group is None and draft.machine is None:
            draft.ask_about_new_values(skip=categorical)

    def long_form(self, cells: Cells) -> LongForm | None:
        """The file's long form, if it has one."""
        if str(self.tag).lower() == NONE and self.tag is not None:
            require(self.value is None, "dataset.value goes with a dataset.tag that names a column.")
            return None
        time, machine = (
            None if str(name).lower() in (NONE, ROW, *BY_PATH) and not cells.match(str(name)) else name
            for name in (self.time, next(iter(listed(self.group)), None))
        )
        return find_long_form(
            cells, tag=self.tag, value=self.value, time=time, machine=machine, label=self.label
        )

    def measurements(self, first: Cells) -> set[str]:
        """The columns whose spelling will not be needed, so that they can be held as numbers."""
        settings = self.label, self.group, self.time, self.value, self.categorical, self.drop
        special = {first.resolve(name) for setting in settings for name in listed(setting)}
        return {
            n for n in first.names if n not in special and not is_value_column(n) and is_continuous(first, n)
        }
