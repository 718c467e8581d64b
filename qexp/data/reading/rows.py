"""The one way from cells to rows."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.internals import create_dataframe_from_blocks
from pandas.arrays import ArrowStringArray

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.data.plan import Plan
from qexp.data.reader import Reader
from qexp.data.reading import series
from qexp.data.reading.clock import clock_times, named_codes, runs_forward, time_order
from qexp.data.reading.matching import by_name, by_position, holds_label
from qexp.data.reading.running import Comparison
from qexp.data.reading.stretches import Stretches
from qexp.data.roles.columns import Column
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.matrices import MatrixTable

_TEXT = pd.StringDtype("pyarrow", na_value=np.nan)


class Reading:
    """Reads cells under a plan: a whole file, or one chunk or live row after another.

    Example:
        >>> from qexp.data.tabular.frames import frame_cells
        >>> Reading(Plan(inputs=["rpm"])).rows(frame_cells({"RPM": ["1500"], "note": ["new belt"]})).X
              rpm
        0  1500.0
    """

    def __init__(self, plan: Plan, reader: Reader | None = None) -> None:
        self.plan, self._reader = plan, reader
        self._stretches = Stretches(plan, plan.log) if plan.log else None
        self._matched: tuple[object, dict[str, str]] = None, {}
        # A detector may watch constants that are not among its inputs.
        self._watched = [name for name in plan.constants if name not in plan.inputs]
        self._names, self._shown = pd.Index(plan.inputs, dtype="str"), pd.Index([], dtype="str")

    def rows(self, cells: Cells, parsed: Mapping[str, Column] | None = None) -> Dataset:
        """One row out for each row in, without labels. A log's have `time`, `machines` and `ages`.

        Args:
            cells: The next rows.
            parsed: Any of the inputs that are already read from these cells.

        Raises:
            UserError: If the cells do not fit the plan. What is remembered of a log is then as it was.
        """
        plan, found = self.plan, self.match(cells)
        ids = self._ids(cells, found)
        if plan.series is not None:
            signals = series.signals_in(plan, cells, found, parsed)
            return replace(series.series_rows(plan, signals, ids, cells.origin), reader=self._reader)
        X = self._inputs(cells, found, parsed or {})
        if self._stretches is None:
            return Dataset(X=X, ids=ids, reader=self._reader)
        times, stopped = self.times(cells), self.stopped(cells)
        machines, ages = self._stretches.follow(cells, found, times, stopped)
        if stopped.any():
            X = X.mask(np.broadcast_to(stopped[:, None], X.shape))
        return Dataset(
            X=X, ids=ids, time=times, machines=machines, ages=ages, ordered=True, reader=self._reader
        )

    def match(self, cells: Cells) -> dict[str, str]:
        """The cells' name for each column of the plan that they have. All chunks of a file match alike."""
        plan, layout = self.plan, (cells.origin, cells.names)
        if layout != self._matched[0]:
            if plan.series is not None:
                found = series.match(plan, cells)
            elif plan.named or cells.named:
                found = by_name(plan, cells)
            else:
                found = by_position(plan, cells, labelled=holds_label(plan, cells))
            self._matched = layout, found
            self._shown = pd.Index([name for name in plan.ids if name in found], dtype="str")
        return self._matched[1]

    def stopped(self, cells: Cells) -> np.ndarray:
        """(rows,) which fail `dataset.only_when`. They are read as empty, and so get no verdict."""
        stopped = np.zeros(len(cells), bool)
        for each in self.plan.log.only_when if self.plan.log else ():
            comparison = Comparison(*each)
            name = self.match(cells).get(comparison.column) or cells.find(
                comparison.column, "dataset.only_when"
            )
            stopped |= comparison.fails(cells, name)
        return stopped

    def clock(self, cells: Cells) -> list[str]:
        """The cells' columns of times; none if they lack one."""
        found = self.match(cells)
        return [found[name] for name in self.plan.clock] if found.keys() >= set(self.plan.clock) else []

    def machine(self, cells: Cells) -> str | None:
        """The cells' column of machines."""
        return self.match(cells).get(self.plan.machine or "")

    def times(self, cells: Cells) -> Floats | None:
        """(rows,) the clock as it is written, in seconds if it holds dates; None if the cells lack it."""
        return clock_times(cells, self.clock(cells))

    def runs_forward(self, cells: Cells) -> bool:
        """Whether these rows can be taken as they come: they are no log, or its clock goes forward."""
        times = self.times(cells) if self.plan.log and len(cells) > 1 else None
        return times is None or runs_forward(times, named_codes(cells, self.machine(cells))[0])

    def order(self, cells: Cells) -> Ints | None:
        """The positions of a log's rows in time order, without copies; None if they are so already."""
        if self.plan.log is None or (times := self.times(cells)) is None:
            return None
        found, machines = self.match(cells), named_codes(cells, self.machine(cells))[0]
        order = time_order(
            cells, times, machines, [found[name] for name in self.plan.inputs if name in found]
        )
        return None if np.array_equal(order, np.arange(len(cells))) else order

    def _ids(self, cells: Cells, found: Mapping[str, str]) -> pd.DataFrame:
        """The usual constructors would take a tenth of a live row's time."""
        texts = [cells.table[found[name]].cast(pa.large_string()) for name in self._shown.tolist()]
        blocks = [(ArrowStringArray(text, dtype=_TEXT), np.array([at])) for at, text in enumerate(texts)]
        return create_dataframe_from_blocks(blocks, pd.RangeIndex(len(cells) if blocks else 0), self._shown)

    def _inputs(self, cells: Cells, found: Mapping[str, str], parsed: Mapping[str, Column]) -> pd.DataFrame:
        columns = {
            name: parsed[name] if name in parsed else self._column(cells, name, found.get(name))
            for name in self.plan.inputs
        }
        columns |= {name: cells.parse(found[name]).values for name in self._watched if name in found}
        if isinstance(cells.table, MatrixTable):
            return cells.table.frame(columns)
        # pandas is slow with many separate columns, and a copy of long ones is slower still.
        if len(cells) < 1000 and not self.plan.categories and not self._watched:
            return pd.DataFrame(np.array(list(columns.values())).T, columns=self._names, copy=False)
        return pd.DataFrame(columns, copy=len(columns) > 100)

    def _column(self, cells: Cells, name: str, found: str | None) -> Column:
        if name not in self.plan.categories:
            return np.full(len(cells), np.nan) if found is None else cells.numbers(found)
        known = self.plan.categories[name]
        if found is None:
            return pd.Categorical.from_codes(np.full(len(cells), -1), pd.Index(known, dtype="str"))
        return cells.categories(found, known)
