"""What the `table` and `series` sources share: the label, and the columns that drive the splits."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.roles.columns import IDENTIFIER, TIMESTAMP
from qexp.data.roles.labels import Labels, encode_labels
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.dates import times
from qexp.data.tabular.names import listed, some, typed
from qexp.data.tabular.numerals import is_number
from qexp.data.tabular.options import FileOptions
from qexp.errors import UserError, require

Names = str | tuple[str, ...] | None
LABEL, GROUP, TIME, DROPPED = "label", "dataset.group", "dataset.time", "dataset.drop"
NONE, ROW = "none", "row"  # what `group` and `time` take besides the name of a column


@dataclass(frozen=True, kw_only=True)
class FileSource(FileOptions):
    """A user's file with one example in each row.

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

    def _roles(self, cells: Cells, *options: str) -> dict[str, str]:
        """The columns that `drop` and the given options name, each with its role."""
        roles = {cells.find(name, DROPPED): DROPPED for name in listed(self.drop)}
        for option in options:
            if (name := getattr(self, option)) is not None:
                found = cells.find(name, f"dataset.{option}")
                require(
                    roles.get(found) != LABEL, f"'{found}' is the label, so it cannot be dataset.{option}."
                )
                roles[found] = LABEL if option == "label" else f"dataset.{option}"
        return roles

    def _labels(self, cells: Cells, name: str) -> Labels:
        return encode_labels(
            cells.text(name),
            positive=self.positive,
            negative=self.negative,
            name=name,
            gaps=listed(self.gaps),
            where=lambda position: cells.where(name, position),
        )

    def _no_labels(self) -> None:
        require(
            not listed(self.positive) and not listed(self.negative),
            "dataset.positive and dataset.negative need dataset.label, the column that holds the classes.",
        )

    def _groups(self, cells: Cells, kept: Ints) -> Ints | None:
        if self.group is None:
            return None
        name = cells.find(self.group, GROUP)
        codes = cells.categories(name).codes[kept]
        if (codes < 0).any():
            place = cells.where(name, kept[(codes < 0).argmax()])
            raise UserError(f"{place} names no group. dataset.group needs a value in each row.")
        return pd.factorize(codes, sort=True)[0].astype(np.int64)

    def _times(self, cells: Cells, kept: Ints) -> Floats | None:
        if self.time is None:
            return None
        name = cells.find(self.time, TIME)
        return times(only(cells, name).take(kept), name)

    def _hints(self, left_out: dict[str, str], ids: pd.DataFrame) -> list[str]:
        """Point out the columns that could keep a split honest."""
        hints = []
        stamps = [name for name, reason in left_out.items() if reason == TIMESTAMP]
        if stamps and self.time is None:
            hints.append(f"To test on later rows than those trained on, set dataset.time={typed(stamps[0])}.")
        repeated = (name for name in ids if left_out.get(name) == IDENTIFIER and _repeats(ids[name]))
        if self.group is None and (name := next(repeated, None)):
            hints.append(f"'{name}' repeats. To test on unseen ones, set dataset.group={typed(name)}.")
        return hints

    def _reader(self, cells: Cells, roles: dict[str, str]) -> dict[str, Any]:
        """The settings with which `qexp.data.sources.stream` opens a new file."""
        return {
            "named": cells.named,
            "width": len(cells.names),
            "written": max(cells.written, len(cells.names)),
            "label": next((name for name, role in roles.items() if role == LABEL), None),
            "header": 0 if self.header == 0 else None,
            "decimal": self.decimal,
            "sheet": self.sheet,
            "gaps": list(listed(self.gaps)),
        }


def only(cells: Cells, name: str) -> Cells:
    """One column of the cells."""
    return replace(cells, table=cells.table.select([name]))


def label_hint(names: list[str]) -> list[str]:
    """The warning for unlabelled data with columns that look like labels."""
    if not names:
        return []
    return [
        f"No label is set, so EVERY row is taken as healthy, yet {some(names)} looks like a label. "
        f"If it is one, set dataset.label={typed(names[0])}."
    ]


def _repeats(column: pd.Series) -> bool:
    """Whether a column has several values, each on two rows on average."""
    cells, lengths = column.array, column.str.len().to_numpy()
    # Serial numbers mostly rise, which shows them distinct ten times sooner than counting does.
    rising = (lengths[:-1] < lengths[1:]) | ((lengths[:-1] == lengths[1:]) & (cells[:-1] < cells[1:]))
    return not rising.all() and 1 < column.nunique() <= len(column) / 2
