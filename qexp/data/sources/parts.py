"""The training and the test file as they were read, and their rows' places in time and among machines."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.dataset import YEAR_1971, Dataset
from qexp.data.plan import Plan
from qexp.data.reading.clock import steps_within
from qexp.data.reading.joining import only_rows
from qexp.data.reading.rows import Reading
from qexp.data.roles.columns import COUNTER, Column
from qexp.data.roles.machines import merged_cells_filled
from qexp.data.roles.proposal import Draft
from qexp.data.roles.timeline import find_timeline
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.clocks import unwind
from qexp.data.tabular.dates import holds_dates
from qexp.data.tabular.names import some
from qexp.errors import UserError


class LabelColumn(NamedTuple):
    """The labels of a file's rows: a column of that file, or of one that lies row for row beside it.

    Attributes:
        normal: The label that is known to be the normal one, as that of the rows outside all time ranges is.
    """

    cells: Cells
    name: str
    normal: str | None = None

    def where(self, position: int) -> str:
        """See `Cells.where`."""
        return self.cells.where(self.name, position)

    @staticmethod
    def joined(columns: Sequence["LabelColumn"]) -> pd.Categorical:
        """The labels of several files as they are written."""
        written = [column.cells.spellings(column.name) for column in columns]
        return written[0] if len(written) == 1 else pd.api.types.union_categoricals(written)


class Part(NamedTuple):
    """One file's cells, the rows that they gave, and their labels, all in one order.

    Attributes:
        found: The cells' name for each column of the plan.
    """

    cells: Cells
    found: Mapping[str, str]
    rows: Dataset
    labels: LabelColumn | None

    @classmethod
    def read(
        cls,
        reading: Reading,
        cells: Cells,
        labels: LabelColumn | None,
        parsed: Mapping[str, Column] | None = None,
    ) -> Self:
        """Read a whole file. A log is first put in time order."""
        if (order := reading.order(cells)) is not None:
            cells, parsed = only_rows(cells, order), None
            labels = labels and labels._replace(cells=labels.cells.take(order))
        return cls(cells, reading.match(cells), reading.rows(cells, parsed), labels)


def placed(data: Dataset, parts: Sequence[Part], draft: Draft) -> Dataset:
    """The parts' joined rows with their keys, machines and times, and the test file's rows set aside."""
    is_log = data.ages is not None
    named = dict.fromkeys(filter(None, [*draft.keys, draft.machine]))
    codes = {name: _codes(parts, name, together=is_log) for name in named}
    machines = codes.get(draft.machine or "", np.zeros(len(data), np.int64) if is_log else None)
    others = (name for name in data.ids if name not in (*draft.keys, *draft.clock))
    aside = [name for name in others if draft.reasons.get(name) != COUNTER]
    return replace(
        data,
        keys={name: codes[name] for name in draft.keys if codes[name].any()},
        machines=machines,
        time=_times(parts, draft),
        aside=data.ids[aside],
        test_rows=np.arange(len(parts[0].rows), len(data)) if len(parts) > 1 else None,
    )


def without_empty_rows(data: Dataset, plan: Plan, parts: Sequence[Part], kept: Ints | None) -> Dataset:
    """A row without a reading would be filled with typical values, and teach a model nothing true.

    Args:
        kept: The position of each row among those of the parts, unless it is its own.
    """
    training, empty = parts[0].cells, np.ones(len(data), dtype=bool)
    varying = plan.measurements or [name for name in plan.inputs if name not in plan.constants]
    if data.signals is not None or (len(parts) == 1 and not plan.log and training.surely_filled(varying)):
        return data
    for name in varying or plan.inputs:
        empty &= data.X[name].isna().to_numpy()
        if not empty.any():
            return data
    places = np.flatnonzero(empty) if kept is None else kept[empty]
    notes, lacking = [], "measurement" if plan.measurements else "input"
    lacking += " while the machine runs" if plan.log and plan.log.only_when else ""
    if len(own := places[places < len(training)]):
        notes.append(f"Rows left out for having no {lacking}: {some(training.rows[own], 8)}.")
    if len(own) < len(places):
        notes.append(f"Test rows left out for having no {lacking}: {len(places) - len(own):,}.")
    rest = data.take(np.flatnonzero(~empty))
    if rest.y is not None and (lost := sorted(set(range(len(rest.classes))) - set(np.unique(rest.y)))):
        raise UserError(
            f"No row of the class '{rest.classes[lost[0]]}' in {training.origin} has any {lacking}. "
            "Fill those rows in, or remove them."
        )
    return replace(rest, notes=(*rest.notes, *notes))


def _codes(parts: Sequence[Part], name: str, *, together: bool) -> Ints:
    """A machine has one code in both files. Test rows that name none are new, `together` or each alone."""
    known, codes = list[str](), []
    for part in parts:
        if name in part.found:
            column = part.cells.categories(part.found[name], known)
            known = list(column.categories)
            codes.append(merged_cells_filled(column.codes))
        else:
            codes.append(len(known) + np.arange(len(part.rows)) * (not together))
    return pd.factorize(np.concatenate(codes), sort=True)[0].astype(np.int64)


def _times(parts: Sequence[Part], draft: Draft) -> Floats | None:
    """The test rows come after the training rows, in the order of their own times if they have any."""
    first, *others = parts
    times = _log_times(first, draft.clock) if first.rows.ages is not None else draft.times
    if times is None or not others:
        return times
    (test,) = others
    if test.rows.ages is not None:
        later = _log_times(test, draft.clock)
    else:
        found = find_timeline(test.cells, [test.found[name] for name in draft.clock if name in test.found])
        later = found and found[1]
    later = np.arange(len(test.rows), dtype=float) if later is None else later
    return np.concatenate([times, later + max(0, times.max() + 1 - later.min())])


def _log_times(part: Part, clock: Sequence[str]) -> Floats | None:
    """Times that never go back within a machine. None where only the rows' order gives that."""
    times, machines = part.rows.time, part.rows.machines
    if times is None or machines is None or np.isnan(times).all():
        return None
    times = pd.Series(times).ffill().bfill().to_numpy()
    times = unwind(times) if holds_dates(part.cells, part.found[clock[0]]) else times
    if not (steps_within(times, machines) < 0).any():
        return times
    # Dates are kept where there are several machines, so that a split can tell which rows share a moment.
    if machines.any() and times.min() > YEAR_1971:
        return pd.Series(times).groupby(machines).cummax().to_numpy()
    return None
