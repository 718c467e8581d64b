"""The scores and readings behind `qexp predict --plot`, kept on disk so that a log may be of any length."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from qexp.arrays import Floats
from qexp.data.tabular.clocks import HOUR, without_zone_names
from qexp.data.tabular.dates import is_date
from qexp.detector.detector import Detector
from qexp.detector.events import Scored

ROW, TIME, MACHINE, SCORE, CURVES = range(5)
EXPECTED = " (expected)"
_BLOCK_VALUES, _MOST_CURVES = 2**21, 200


class Trace:
    """A table with a row for each scored row: its `ROW`, `TIME`, `MACHINE` and `SCORE`, then the `CURVES`.

    Args:
        detector: The one that scores.
        file: Holds the table.
        rows: How many rows have been scored so far.
        first: The first row that it holds. This and the rest are from `state`, to carry on from another.
        curves: The sensors, and the readings that are expected of them.
        machines: The name of each, in the order of their codes.
        dated: Whether the clock is written as dates, whose `TIME` is in seconds since 1970.
    """

    def __init__(
        self,
        detector: Detector,
        file: BinaryIO,
        rows: int,
        first: int | None = None,
        curves: list[str] | None = None,
        machines: Sequence[str] = (),
        dated: bool = False,
    ) -> None:
        self.detector, self.file, self.rows, self.dated = detector, file, rows, dated
        self.first, self.curves, self.machines = rows if first is None else first, curves, list(machines)

    def state(self) -> dict[str, Any]:
        """The arguments with which another carries on."""
        return {"first": self.first, "curves": self.curves, "machines": self.machines, "dated": self.dated}

    def add(self, scored: Scored) -> None:
        """Append a chunk."""
        expected = {name + EXPECTED: values for name, values in scored.expected.items()}
        if self.curves is None:
            names = [*scored.readings.select_dtypes("number").columns, *expected]
            self.curves = names if len(names) <= _MOST_CURVES else []
        count, named = len(scored.alarms), scored.ids.get(self.detector.reader.machine_column() or "")
        block = np.empty((count, self._width))
        block[:, ROW], block[:, TIME] = self.rows + np.arange(count), self._as_written(scored)
        block[:, SCORE] = scored.results["score"]
        for machine, rows in scored.machines.items():
            block[rows, MACHINE] = machine
            self.machines += [""] * (machine + 1 - len(self.machines))
            if named is not None and not self.machines[machine]:
                self.machines[machine] = str(named[rows][0])
        for index, name in enumerate(self.curves, CURVES):
            block[:, index] = expected[name] if name in expected else scored.readings.get(name, np.nan)
        self.file.seek(8 * self._width * (self.rows - self.first))
        self.file.write(block.data)
        self.file.flush()
        self.rows += count

    def blocks(self) -> Iterator[Floats]:
        """All the rows, some at a time."""
        step = _BLOCK_VALUES // self._width
        return (
            self._read(start, min(step, self.rows - start)) for start in range(self.first, self.rows, step)
        )

    def at(self, row: int, column: int) -> float:
        """One cell."""
        return float(self._read(min(max(row, self.first), self.rows - 1), 1)[0, column])

    def runs_forward(self) -> bool:
        """Whether there is a clock that never starts again, which would draw one run over another."""
        latest = pd.Series(dtype=float)
        for block in self.blocks():
            times = pd.concat([latest, pd.Series(block[:, TIME], index=block[:, MACHINE])]).dropna()
            by_machine = times.groupby(level=0)
            # Summer time takes a clock of dates back by an hour.
            if (by_machine.diff() < (-HOUR if self.dated else 0)).any():
                return False
            latest = by_machine.last()
        return not latest.empty

    def thinned(self, columns: Sequence[int], most: int) -> tuple[Floats, int]:
        """These columns of up to about `most` rows, and how many scored rows each pair of those stands for.

        Where there are more rows, each few of a machine become two: their least and their greatest values.
        """
        size = 2 * -(-(self.rows - self.first) // most)
        if size == 2:
            return np.concatenate([block[:, columns] for block in self.blocks()]), 1
        parts = []
        for block in self.blocks():
            for machine in np.unique(block[:, MACHINE]):
                own = block[:, columns][block[:, MACHINE] == machine]
                starts = np.arange(0, len(own), size)
                ends = np.fmin.reduceat(own, starts), np.fmax.reduceat(own, starts)
                parts.append(np.stack(ends, axis=1).reshape(-1, len(columns)))
        return np.concatenate(parts), size

    @property
    def _width(self) -> int:
        return CURVES + len(self.curves or ())

    def _read(self, start: int, count: int) -> Floats:
        self.file.seek(8 * self._width * (start - self.first))
        return np.frombuffer(self.file.read(8 * self._width * count)).reshape(count, self._width)

    def _as_written(self, scored: Scored) -> Floats | float:
        """(rows,) the clock in the zone that each row's own stamp gives."""
        clock = [name for name in self.detector.reader.clock_columns() if name in scored.ids]
        if scored.time is None or not clock:
            return np.nan if scored.time is None else scored.time
        sample = str(scored.ids[clock[-1]][0])
        self.dated = self.dated or is_date(sample)
        if not re.search(r":\d\d.*[A-Z+-]", sample):
            return scored.time
        stamps, offsets = without_zone_names(
            pd.Series(scored.ids[clock[-1]], dtype="str").fillna(""), "The log"
        )
        numbered = stamps.str.contains(r":\d\d.*[+-]\d\d(?::?\d\d)?\s*$")
        if numbered.any():
            codes, zones = pd.factorize(
                stamps.where(numbered, "+00").str.replace(r"^.*([+-])", r"\1", regex=True)
            )
            digits = [zone.strip().replace(":", "").ljust(5, "0") for zone in zones]
            hours = [int(zone[:3]) + int(zone[0] + zone[3:]) / 60 for zone in digits]
            offsets = offsets + HOUR * np.array(hours)[codes]
        return scored.time + offsets
