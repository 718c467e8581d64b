"""`dataset=table`: one example in each row, one input in each column."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from qexp.data.dataset import Dataset
from qexp.data.roles.columns import (
    IDENTIFYING,
    Column,
    in_use,
    interpret,
    is_continuous,
    looks_like_label,
    only_value,
    useless,
)
from qexp.data.roles.leaks import give_aways, separating
from qexp.data.sources.base import GROUP, LABEL, TIME, FileSource, Names, label_hint
from qexp.data.sources.row_reader import TableReader
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.files import one_column, read_cells
from qexp.data.tabular.names import listed, some
from qexp.errors import UserError, require

LIKE_LABEL = "looks like a label"


@dataclass(frozen=True, kw_only=True)
class Table(FileSource):
    """A table of measurements and categories.

    Attributes:
        keep: Columns to use as inputs although they would be left out.
        categorical: Columns whose values are categories although they look like numbers.
    """

    keep: Names = ()
    categorical: Names = ()

    def load(self) -> Dataset:
        """Read the file."""
        dataset = self.from_cells(
            read_cells(self.path, self, expected=self._expected, numeric=self._measurements)
        )
        pa.default_memory_pool().release_unused()
        return dataset

    def from_cells(self, cells: Cells) -> Dataset:
        """Choose the inputs among cells that are already read."""
        require(len(cells.names) > 1 or self.label is None, one_column(cells))
        roles = self._roles(cells, "label", "group", "time")
        label = next((name for name, role in roles.items() if role == LABEL), None)
        keep = self._kept(cells, roles)
        notes = list(cells.notes)
        if cells.short:
            notes.append(f"Rows that end early, and so have gaps: {some(cells.short, 5)}.")
        labels = None if label is None else self._labels(cells, label)
        kept = np.arange(len(cells)) if labels is None else labels.kept
        inputs, reasons = self._inputs(cells, roles, keep)
        if len(kept) < len(cells):
            inputs = {name: column[kept] for name, column in inputs.items()}
        if labels is None:
            self._no_labels()
            suspects = [name for name in inputs if name not in keep and looks_like_label(name, inputs[name])]
            found = dict.fromkeys(suspects, LIKE_LABEL)
            notes += label_hint(suspects)
        else:
            found = give_aways(inputs, labels.y)
            notes += labels.notes
            if leaks := [name for name in found if name in keep]:
                notes.append(f"Kept by dataset.keep, but gives the label away: {some(leaks)}.")
        for name, column in inputs.items():
            if name not in keep and (reason := found.get(name) or useless(column)):
                reasons[name] = reason
        left_out = {name: reasons[name] for name in cells.names if name in reasons and name != label}
        inputs = {name: column for name, column in inputs.items() if name not in reasons}
        constants = {name: value for name in inputs if (value := only_value(inputs[name])) is not None}
        require(
            inputs,
            f"No column of {cells.origin} is left as an input: "
            f"{some(f'{name} ({why})' for name, why in left_out.items())}. dataset.keep brings one back.",
        )
        if labels is not None and (perfect := [n for n in separating(inputs, labels.y) if n not in found]):
            notes.append(
                f"One threshold on {some(perfect)} parts all faults from all normal rows. "
                "Kept; use dataset.drop if it is only known after the fault."
            )
        X = pd.DataFrame({n: in_use(c) if isinstance(c, pd.Categorical) else c for n, c in inputs.items()})
        identifying = [
            n for n in cells.names if (roles.get(n) or reasons.get(n)) in (*IDENTIFYING, GROUP, TIME)
        ]
        ids = cells.texts(identifying).iloc[kept].reset_index(drop=True)
        return Dataset(
            X=X,
            y=None if labels is None else labels.y,
            classes=Dataset.classes if labels is None else labels.classes,
            ids=ids,
            groups=self._groups(cells, kept),
            time=self._times(cells, kept),
            left_out=left_out,
            notes=(*notes, *self._hints(left_out, ids)),
            reader=TableReader.of(
                X, ids=identifying, constants=constants, **TableReader.layout(cells, label)
            ),
        )

    def _measurements(self, first: Cells) -> set[str]:
        special = {*self._roles(first, "label", "group", "time"), *self._categorical(first)}
        return {name for name in first.names if name not in special and is_continuous(first, name)}

    def _categorical(self, cells: Cells) -> set[str]:
        return {cells.find(name, "dataset.categorical") for name in listed(self.categorical)}

    def _kept(self, cells: Cells, roles: dict[str, str]) -> set[str]:
        keep = {cells.find(name, "dataset.keep") for name in listed(self.keep)}
        for name in sorted(keep):
            if roles.get(name) not in (None, GROUP, TIME):
                role = "the label" if roles[name] == LABEL else "in dataset.drop"
                raise UserError(f"'{name}' is {role}. Take it out of dataset.keep.")
        return keep

    def _inputs(
        self, cells: Cells, roles: dict[str, str], keep: set[str]
    ) -> tuple[dict[str, Column], dict[str, str]]:
        """The columns that could be inputs, and why each of the others cannot."""
        categorical = self._categorical(cells)
        reasons = {name: role for name, role in roles.items() if name not in keep}
        inputs: dict[str, Column] = {}
        for name in (name for name in cells.names if name not in reasons):
            if name in categorical:
                inputs[name] = cells.categories(name)
            elif isinstance(column := interpret(cells, name, keep=name in keep), str):
                reasons[name] = column
            else:
                inputs[name] = column
        return inputs, reasons


def table_reader(X: pd.DataFrame, *, ids: Iterable[str] = ()) -> TableReader:
    """The reader of the columns of X, and of these identifying ones."""
    return TableReader.of(X, ids=list(ids))
