"""`dataset=table`: one example in each row, one input in each column."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from qexp.data.dataset import Dataset
from qexp.data.roles.columns import (
    Column,
    interpret,
    is_continuous,
    looks_like_label,
    measurements,
    only_value,
    useless,
)
from qexp.data.roles.leaks import give_aways, separating
from qexp.data.roles.tags import find_long_form, is_value_column
from qexp.data.sources.annotations import Annotations
from qexp.data.sources.base import DROPPED, GROUP, LABEL, NONE, ROW, TIME, Names, label_hint
from qexp.data.sources.row_reader import TableReader
from qexp.data.sources.rows import RowSource
from qexp.data.tabular.categories import in_use
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.files import one_column, read_cells
from qexp.data.tabular.long_form import LongForm
from qexp.data.tabular.matrices import MatrixTable
from qexp.data.tabular.names import listed, some
from qexp.errors import UserError, require

LIKE_LABEL = "looks like a label"
STRAY = "filled only in rows that have no other input"


@dataclass(frozen=True, kw_only=True)
class Table(RowSource):
    """A table of measurements and categories.

    Attributes:
        keep: Columns to use as inputs although they would be left out.
        categorical: Columns whose values are categories although they look like numbers.
        tag: In a file with one reading in each row, the column that names the sensor. `none` says that the
            file is not of that form.
        value: In such a file, the column of readings.
    """

    keep: Names = ()
    categorical: Names = ()
    tag: str | None = None
    value: str | None = None

    def load(self) -> Dataset:
        """Read the file."""
        return self.from_cells(
            read_cells(self.path, self, expected=self._expected, numeric=self._measurements, as_matrix=True)
        )

    def from_cells(self, cells: Cells) -> Dataset:
        """Choose the inputs among cells that are already read."""
        if len(cells.names) == 1 and self.label is not None and not self.label_path:
            raise UserError(one_column(cells))
        if (long_form := self._long_form(cells)) is not None:
            cells = long_form.pivot(cells)
        known = self.annotate(cells)
        inputs, left_out, notes = self._inputs(known)
        if isinstance(cells.table, MatrixTable):
            X = cells.table.frame(inputs)
        else:
            X = pd.DataFrame(inputs, copy=len(inputs) > 100)  # pandas is slow with many separate columns
        identifying = known.identifying(left_out)
        varying = {name: column for name, column in inputs.items() if only_value(column) is None}
        reader = TableReader.of(
            X,
            ids=identifying,
            constants=[name for name in inputs if name not in varying],
            measurements=measurements(varying),
            long_form=long_form,
            **TableReader.layout(cells, known.label, self.label_path),
        )
        ids = cells.identifiers(identifying)
        if len(X) < len(cells):
            ids = ids.iloc[known.kept].reset_index(drop=True)
        dataset = Dataset(X=X, ids=ids, left_out=left_out, notes=tuple(notes), reader=reader)
        return _without_empty_rows(self.complete(dataset, known), known, reader)

    def _long_form(self, cells: Cells) -> LongForm | None:
        if str(self.tag).lower() == NONE and self.tag is not None:
            require(self.value is None, "dataset.value goes with a dataset.tag that names a column.")
            return None
        time, machine = (
            None if str(name).lower() in (NONE, ROW) else name for name in (self.time, self.group)
        )
        return find_long_form(
            cells, tag=self.tag, value=self.value, time=time, machine=machine, label=self.label
        )

    def _measurements(self, first: Cells) -> set[str]:
        """The columns whose spelling will not be needed, so that they can be held as numbers."""
        options = self.label, self.group, self.time, self.value, *listed(self.categorical), *listed(self.drop)
        special = {first.resolve(name) for name in options if name is not None}
        return {
            n for n in first.names if n not in special and not is_value_column(n) and is_continuous(first, n)
        }

    def _inputs(self, known: Annotations) -> tuple[dict[str, Column], dict[str, str], list[str]]:
        """The inputs of the kept rows, why each other column is none, and sentences for the summary."""
        cells, labels = known.cells, known.labels
        keep = self._kept(known)
        categorical = {cells.find(name, "dataset.categorical") for name in listed(self.categorical)}
        inputs, reasons = _interpreted(known, keep, categorical)
        self.refuse_hidden_machines(known, {n: c for n, c in inputs.items() if n not in keep | categorical})
        notes = [f"Rows that end early, and so have gaps: {some(cells.short, 5)}."] if cells.short else []
        if len(cells.names) > 2 * len(cells) and not self.transpose and (labels is None or not cells.named):
            notes.append(
                "There are far more columns than rows. If each row is a sensor, set dataset.transpose=true."
            )
        if labels is None:
            found = {n: LIKE_LABEL for n in inputs if n not in keep and looks_like_label(n, inputs[n])}
            if self.label is None and self.label_path is None:
                notes += label_hint([name for name in found if only_value(inputs[name]) is None])
        else:
            found = give_aways(inputs, labels.y)
            if leaks := [name for name in found if name in keep]:
                notes.append(f"Kept by dataset.keep, but gives the label away: {some(leaks)}.")
        for name, column in inputs.items():
            if name not in keep and (reason := found.get(name) or useless(name, column)):
                reasons[name] = reason
        usable = {name: column for name, column in inputs.items() if name not in reasons}
        strays = [] if cells.surely_filled(usable) else _strays(usable)
        reasons |= {name: STRAY for name in strays if name not in keep}
        left_out = {name: reasons[name] for name in cells.names if name in reasons and name != known.label}
        inputs = {name: column for name, column in inputs.items() if name not in reasons}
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
        return inputs, left_out, notes

    def _kept(self, known: Annotations) -> set[str]:
        keep = {known.cells.find(name, "dataset.keep") for name in listed(self.keep)}
        for name in sorted(keep):
            if known.roles.get(name) in (LABEL, DROPPED):
                role = "the label" if known.roles[name] == LABEL else "in dataset.drop"
                raise UserError(f"'{name}' is {role}. Take it out of dataset.keep.")
        return keep


def _interpreted(
    known: Annotations, keep: set[str], categorical: set[str]
) -> tuple[dict[str, Column], dict[str, str]]:
    """The kept rows of the columns that could be inputs, and why each of the others cannot."""
    cells, kept = known.cells, known.kept
    if len(kept) < len(cells) and isinstance(cells.table, MatrixTable):
        cells = replace(cells, table=cells.table.arrow)  # from whose columns rows are sooner picked
    reasons = {
        name: role
        for name, role in known.roles.items()
        if name not in keep and (name not in categorical or role in (LABEL, DROPPED, GROUP, TIME))
    }
    inputs: dict[str, Column] = {}
    for name in (name for name in cells.names if name not in reasons):
        column = cells.categories(name) if name in categorical else interpret(cells, name, keep=name in keep)
        if isinstance(column, str):
            reasons[name] = column
        elif len(kept) == len(cells):
            inputs[name] = column
        else:
            inputs[name] = in_use(column[kept]) if isinstance(column, pd.Categorical) else column[kept]
    return inputs, reasons


def _strays(inputs: dict[str, Column]) -> list[str]:
    """The columns of a few rows that were appended under other names, and have none of the usual inputs."""
    empty, sparse = None, {}
    for name, column in inputs.items():
        gaps = pd.isna(column)
        if np.count_nonzero(gaps) > 0.8 * len(gaps):
            sparse[name] = gaps
        else:
            empty = gaps if empty is None else empty & gaps
            if not empty.any():
                return []
    return [] if empty is None else [name for name, gaps in sparse.items() if gaps[~empty].all()]


def _without_empty_rows(dataset: Dataset, known: Annotations, reader: TableReader) -> Dataset:
    """A row without a reading would be filled with typical values, and teach a model nothing true."""
    varying = reader.measurements or [name for name in reader.columns if name not in reader.constants]
    if dataset.test_rows is None and known.cells.surely_filled(varying):
        return dataset
    empty = np.ones(len(dataset), dtype=bool)
    for name in varying or reader.columns:
        empty &= dataset.X[name].isna().to_numpy()
        if not empty.any():
            return dataset
    training = len(dataset) - (0 if dataset.test_rows is None else len(dataset.test_rows))
    notes, lacking = [], "measurement" if reader.measurements else "input"
    if empty[:training].any():
        rows = known.cells.rows[known.kept]
        named = (
            some(rows[empty[:training]], 8)
            if len(rows) == training
            else f"{empty[:training].sum():,} of them"
        )
        notes.append(f"Rows left out for having no {lacking}: {named}.")
    if empty[training:].any():
        notes.append(f"Test rows left out for having no {lacking}: {empty[training:].sum():,}.")
    rest = dataset.take(np.flatnonzero(~empty))
    if rest.y is not None and (lost := sorted(set(range(len(rest.classes))) - set(np.unique(rest.y)))):
        raise UserError(
            f"No row of the class '{rest.classes[lost[0]]}' in {known.cells.origin} has any {lacking}. "
            "Fill those rows in, or remove them."
        )
    return replace(rest, notes=(*rest.notes, *notes))
