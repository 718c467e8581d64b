"""The options that every source of a user's files shares: the label, and the columns that drive splits."""

from dataclasses import dataclass, replace

from qexp.data.roles.labels import Labels, encode_labels
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.names import listed, some, typed
from qexp.data.tabular.numerals import is_number
from qexp.data.tabular.options import FileOptions
from qexp.errors import require
from qexp.wording import plural

Names = str | tuple[str, ...] | None
LABEL, GROUP, TIME, DROPPED = "label", "dataset.group", "dataset.time", "dataset.drop"
NONE, ROW = "none", "row"  # what `group` and `time` take besides the name of a column


@dataclass(frozen=True, kw_only=True)
class FileSource(FileOptions):
    """A user's file, and what its columns stand for.

    Attributes:
        path: The file.
        label: The column of classes; without it every row is taken as healthy.
        positive: The label or labels of faults.
        negative: The normal label or labels.
        drop: Columns to leave out.
        group: A column whose rows with one value stay on one side of every split. By default it is the
            column that names the machines, if there is one; `none` splits the rows whatever their machine.
        time: A column that puts the rows in time order. By default it is a timestamp, if there is one;
            `row` takes the file's order, and `none` says that the order means nothing.
    """

    path: str
    label: str | None = None
    positive: Names = None
    negative: Names = None
    drop: Names = ()
    group: str | None = None
    time: str | None = None

    @property
    def _expected(self) -> list[str]:
        """The columns that the options call by name, which the header must hold."""
        columns = (name for name in (self.group, self.time) if str(name).lower() not in (NONE, ROW))
        names = (self.label, *columns, *listed(self.drop))
        return [name for name in names if name is not None and not is_number(str(name))]

    def _labels(self, cells: Cells, name: str) -> Labels:
        return encode_labels(
            cells.spellings(name),
            positive=self.positive,
            negative=self.negative,
            name=name,
            exact=name in cells.exact,
            gaps=listed(self.gaps),
            where=lambda position: cells.where(name, position),
        )

    def _no_labels(self) -> None:
        require(
            not listed(self.positive) and not listed(self.negative),
            "dataset.positive and dataset.negative need dataset.label, the column that holds the classes.",
        )


def only(cells: Cells, name: str) -> Cells:
    """One column of the cells."""
    return replace(cells, table=cells.table.select([name]))


def label_hint(names: list[str]) -> list[str]:
    """The warning for unlabelled data with columns that look like labels."""
    if not names:
        return []
    return [
        f"No label is set, so EVERY row is taken as healthy, yet {some(names)} "
        f"{plural(len(names), 'looks', 'look')} like a label. If so, set dataset.label={typed(names[0])}."
    ]
