"""Alarms as events, and how well they match the faults. No alarm is ever credited to another row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from qexp.arrays import Ints
from qexp.data.tabular.clocks import DAY
from qexp.evaluation.summary import AlarmScores

# Alarms are one event unless more than this many times the persistence, in quiet rows, parts them.
LULL = 2


def spans(flags: np.ndarray, begins: np.ndarray, lull: int = 0) -> tuple[Ints, Ints]:
    """The first and the last row of each run of flagged rows.

    Args:
        flags: (rows,) in time order.
        begins: (rows,) which begin a new stretch of the log. No run goes on across one.
        lull: A run goes on through up to this many rows that are not flagged.

    Example:
        >>> flags = np.array([0, 1, 0, 1, 0, 0, 1], bool)
        >>> [edge.tolist() for edge in spans(flags, np.arange(7) == 0, lull=1)]
        [[1, 6], [3, 6]]
    """
    rows = np.flatnonzero(flags)
    if not len(rows):
        return rows, rows
    parted = (np.diff(rows) > lull + 1) | (np.diff(np.cumsum(begins)[rows]) > 0)
    return rows[np.append(True, parted)], rows[np.append(parted, True)]


def lull_for(persistence: int) -> int:
    """The most quiet rows within one event."""
    return LULL * persistence if persistence > 1 else 0


def alarm_scores(
    faults: np.ndarray, alarms: np.ndarray, begins: np.ndarray, *, lull: int, interval: float | None
) -> AlarmScores:
    """Judge the alarms, row by row and event by event.

    Args:
        faults: (rows,) which are faulty, each machine's in time order; so too `alarms`.
        begins: See `spans`, also for `lull`.
        interval: Seconds from row to row, if known.
    """
    hits, healthy = np.count_nonzero(faults & alarms), np.count_nonzero(~faults)
    starts, ends = spans(faults, begins)
    raised = np.append(np.flatnonzero(alarms), len(alarms))
    first = raised[np.searchsorted(raised, starts)]
    delays = (first - starts)[first <= ends]
    onsets, stops = spans(alarms, begins, lull)
    hits_before = np.append(0, np.cumsum(faults & alarms))
    false_events = int(np.count_nonzero(hits_before[stops + 1] == hits_before[onsets]))
    delay = float(np.median(delays)) if len(delays) else None
    return AlarmScores(
        f1=2 * hits / (faults.sum() + alarms.sum()) if faults.any() else None,
        false_alarm_rate=(alarms.sum() - hits) / healthy if healthy else None,
        missed_alarm_rate=1 - hits / faults.sum() if faults.any() else None,
        faults=len(starts),
        faults_caught=len(delays),
        delay_rows=delay,
        delay_seconds=None if delay is None or interval is None else delay * interval,
        events=len(onsets),
        false_events=false_events,
        false_events_a_day=false_events / (healthy * interval / DAY) if interval and healthy else None,
    )


@dataclass
class Event:
    """A run of alarms on one machine.

    Attributes:
        first: The position of its first alarm among all the scored rows; so too `last` and `peak_row`.
        start: The identifying columns of that row; so too `end` and `peak_at`.
        drivers: How strongly its alarms name each input.
        quiet: How many rows of its machine have passed since its last alarm.
    """

    machine: int
    first: int
    last: int
    start: dict[str, Any]
    end: dict[str, Any]
    peak_at: dict[str, Any]
    peak_row: int
    peak: float
    alarms: int
    drivers: dict[str, float]
    quiet: int = 0

    def extend(self, later: "Event") -> None:
        """Take in the part of it that a later chunk holds."""
        self.last, self.end, self.alarms = later.last, later.end, self.alarms + later.alarms
        if later.peak > self.peak:
            self.peak, self.peak_at, self.peak_row = later.peak, later.peak_at, later.peak_row
        for name, weight in later.drivers.items():
            self.drivers[name] = self.drivers.get(name, 0) + weight

    def main_drivers(self) -> list[str]:
        """Up to three inputs, the most often named first."""
        ranked = sorted(self.drivers, key=lambda name: (-self.drivers[name], name))[:3]
        return [name for name in ranked if self.drivers[name] >= 0.2 * self.drivers[ranked[0]]]


class EventFinder:
    """Gathers the alarms of successive chunks into events.

    Args:
        lull: See `spans`.
        sensors: The sensor behind each input that is not one itself.
    """

    def __init__(self, lull: int, sensors: dict[str, str]) -> None:
        self.lull, self.sensors, self._rows = lull, sensors, 0
        self._open: dict[int, Event] = {}

    def add(
        self, table: pd.DataFrame, alarms: np.ndarray, begins: np.ndarray, machines: dict[int, Any]
    ) -> list[Event]:
        """The events that have ended by the end of this chunk.

        Args:
            table: What `Detector.predict` gave for the chunk.
            alarms: (rows,) which of its rows are alarms; `begins` as in `spans`.
            machines: The positions of each machine's rows.
        """
        ended = []
        scores, (codes, spellings) = table["score"].to_numpy(), pd.factorize(table["drivers"])
        ids = {name: table[name].array for name in table.columns[: table.columns.get_loc("score")]}
        for machine, positions in machines.items():
            rows = np.arange(len(table))[positions]
            raised, stretches = alarms[rows], np.cumsum(begins[rows])
            current, since = self._open.pop(machine, None), -1
            for first, last in zip(*spans(raised, begins[rows], self.lull), strict=True):
                own = rows[first : last + 1][raised[first : last + 1]]
                peak = own[scores[own].argmax()]
                start, end, at = ({name: ids[name][row] for name in ids} for row in (own[0], own[-1], peak))
                drivers = self._named(codes[own], spellings)
                places = self._rows + int(own[0]), self._rows + int(own[-1])
                event = Event(
                    machine,
                    *places,
                    start,
                    end,
                    at,
                    self._rows + int(peak),
                    float(scores[peak]),
                    len(own),
                    drivers,
                )
                if current and since < 0 and current.quiet + first <= self.lull and not stretches[first]:
                    current.extend(event)
                else:
                    ended += [current] if current else []
                    current = event
                current.quiet, since = 0, last
            if current:
                current.quiet += len(rows) - 1 - since
                if current.quiet > self.lull or begins[rows[since + 1 :]].any():
                    ended.append(current)
                else:
                    self._open[machine] = current
        self._rows += len(table)
        return sorted(ended, key=lambda event: event.last)

    def close(self) -> list[Event]:
        """The events that were still going on when the rows ran out."""
        return sorted((self._open.pop(machine) for machine in list(self._open)), key=lambda event: event.last)

    def _named(self, codes: Ints, spellings: pd.Index) -> dict[str, float]:
        """A row's first driver counts 1, its second 1/2 and its third 1/4."""
        weights: dict[str, float] = {}
        for code, count in zip(*np.unique(codes, return_counts=True), strict=True):
            for rank, name in enumerate(spellings[code].split("; ")):
                sensor = self.sensors.get(name, name)
                weights[sensor] = weights.get(sensor, 0) + count / 2**rank
        return weights
