"""Labels from a list of failures: the rows within the horizon before one should raise a warning."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.plan import Plan
from qexp.data.reading.clock import named_codes
from qexp.data.roles.machines import is_machine_name
from qexp.data.sources.time_ranges import NORMAL, TimeRanges
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.dates import holds_dates, is_time_of_day
from qexp.data.tabular.files import read_cells
from qexp.data.tabular.names import shorten, some, value_key
from qexp.data.tabular.options import FileOptions
from qexp.errors import UserError, require

FAILING = "failing"


class Failures:
    """A file with each failure's time, its machine if there are several, and maybe the end of its repair.

    Args:
        path: The file.
        horizon: How long before a failure to warn: a time such as `48h`, or a number on the log's clock.
        options: Those of the log.
    """

    def __init__(self, path: str | Path, horizon: str | float | None, options: FileOptions) -> None:
        require(
            horizon is not None,
            "dataset.failures needs dataset.horizon, which says how far ahead to warn: a time such as 48h, "
            "or a number on the log's own clock.",
        )
        self.horizon, self._ranges = str(horizon), TimeRanges.read(path, options)
        kept = options.for_side_file()
        self.cells = self._ranges.cells if self._ranges else read_cells(path, kept)
        self._names: list[str] = []
        self._machine: str | None = None
        require(len(self.cells), f"{self.cells.origin} lists no failure.")

    def warnings(self, times: Floats, log: Cells, plan: Plan) -> tuple[pd.Series, pd.DataFrame]:
        """The label of each of a log's rows, and the `failure` that it should warn of and how far `ahead`.

        A row under repair has no label. Where no failure is within the horizon, the other two are empty.
        `ahead` is in seconds where the plan has an interval, and otherwise on the log's clock.

        Args:
            times: (rows,) the log's clock or, without one, its rows' numbers.
            log: Its cells.
            plan: Its plan.
        """
        assert plan.log is not None
        clock = [name for name in plan.clock if log.match(name)]
        machines, owners = self._owners(log, plan, clock)
        ranges = self._ranges = self._ranges or self._moments(clock)
        starts, ends = ranges.bounds_on(times, log, clock)
        written = self.cells.texts(ranges.start).fillna("").agg(" ".join, axis=1).str.strip()
        self._names = list(self.cells.text(self._machine) + " at " + written if self._machine else written)
        unit = plan.log.interval and plan.log.interval / (plan.log.tick or 1)
        horizon = _on_the_clock(
            self.horizon, unit, dated=bool(clock) and holds_dates(log, log.find(clock[0]))
        )
        failure, repaired = np.full(len(times), -1), np.zeros(len(times), bool)
        order = np.argsort(times, kind="stable")
        firsts = np.searchsorted(times[order], starts - horizon)
        failed, mended = (np.searchsorted(times[order], each, "right") for each in (starts, ends))
        for number in np.argsort(-starts):  # a row warns of the nearest failure
            before, after = order[firsts[number] : failed[number]], order[failed[number] : mended[number]]
            failure[before[machines[before] == owners[number]]] = number
            repaired[after[machines[after] == owners[number]]] = True
        failure[repaired] = -1
        labels = pd.Series(np.where(failure < 0, NORMAL, FAILING), dtype="str").mask(repaired)
        ahead = np.where(failure < 0, np.nan, (starts[failure] - times) * (unit or 1))
        named = np.array([*self._names, None], object)[failure]
        return labels, pd.DataFrame({"failure": pd.array(named, "str"), "ahead": ahead})

    def unmet(self, warnings: pd.DataFrame) -> list[str]:
        """Given all that `warnings` found, a note on the failures that no row warns of. Some must be met."""
        met = set(warnings["failure"].dropna())
        require(
            met,
            f"No row lies within {self.horizon} before a failure of {self.cells.origin}. Check that it uses "
            "the log's clock and its names for the machines.",
        )
        missing = [name for name in self._names if name not in met]
        note = f"The log has no rows before {len(missing):,} of the {len(self._names):,} failures"
        return [f"{note}: {some(missing, 3)}."] if missing else []

    def _owners(self, log: Cells, plan: Plan, clock: Sequence[str]) -> tuple[Ints, Ints]:
        """The code of each row's machine, and of each failure's; -1 for one that these rows lack."""
        cells, (machines, names) = self.cells, named_codes(log, plan.machine)
        timed = [*self._ranges.start, *self._ranges.end] if self._ranges else list(map(cells.match, clock))
        others = [name for name in cells.names if name not in timed and not holds_dates(cells, name)]
        keys = {name: cells.text(name).fillna("").map(value_key) for name in others}
        if not (plan.machine and log.match(plan.machine)):
            for name in filter(is_machine_name, others):
                require(
                    keys[name].nunique() < 2,
                    f"'{shorten(name)}' in {cells.origin} names several machines, but the log is of one. "
                    "List its failures alone, or name its column of machines with dataset.group.",
                )
            return machines, np.zeros(len(cells), int)
        require(clock, f"{log.origin} has machines but no clock. Name its column with dataset.time.")
        # It has the log's name for it or else, as a log without a header has none, it has its machines.
        known = {name: len(set(keys[name]).intersection(names)) for name in others}
        likeliest = max(others, key=lambda name: (is_machine_name(name), known[name]), default=None)
        if likeliest and not (is_machine_name(likeliest) or known[likeliest]):
            likeliest = None
        self._machine = self._machine or cells.match(plan.machine) or likeliest
        if self._machine is None:
            require(
                len(names) == 1 and not (plan.log and plan.log.fleet),
                f"{cells.origin} names no machines. Give it the column '{shorten(plan.machine)}'.",
            )
            return machines, np.zeros(len(cells), int)
        return machines, pd.Index(names).get_indexer(cells.text(self._machine).fillna("").map(value_key))

    def _moments(self, clock: Sequence[str]) -> TimeRanges:
        """The failures of a file that gives no end of a repair. A bare date is taken as a day of repair."""
        cells = self.cells
        columns = [name for name in map(cells.match, clock) if name]
        if not clock or len(columns) < len(clock):
            dated = [name for name in cells.names if holds_dates(cells, name)]
            dated.sort(key=lambda name: is_time_of_day(cells.text(name).dropna().iloc[0]))
            numeric = [
                name for name in cells.names if name != self._machine and cells.parse(name).bad is None
            ]
            columns = dated or numeric
            require(
                len(columns) == 1 or len(dated) == 2,
                f"Which column of {cells.origin} has the time of each failure? Name it as the "
                "log's clock is named or, if there is an end of the repair too, name them start and end.",
            )
        return TimeRanges(cells, columns, columns)


def _on_the_clock(horizon: str, unit: float | None, *, dated: bool) -> float:
    """The horizon in the clock's own units, of which each has `unit` seconds."""
    length = np.nan
    try:
        length = float(horizon)
    except ValueError:
        with suppress(ValueError):
            length = pd.Timedelta(
                horizon.replace("d", "D") if horizon.endswith("d") else horizon
            ).total_seconds()
        require(
            unit or not length > 0,
            f"dataset.horizon={horizon} is a time, but the log's clock is not. Give a number on that clock, "
            "or the seconds from row to row as dataset.interval.",
        )
        length /= unit or 1
    else:
        require(not dated, f"dataset.horizon={horizon} needs a unit, as the log has dates: 48h, 30min or 2d.")
    if not 0 < length < np.inf:
        raise UserError(
            f"dataset.horizon={horizon}: give a time such as 48h, 30min or 2d, or a number above 0."
        )
    return length
