"""Gathers alarms into events, so that an alarm that flickers wakes someone once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.preprocessing.views import CHANGES

MACHINE, DATA = "machine", "data"
# An event ends after this many times the persistence in calm rows.
LULL = 2
# A row whose score is still high counts as this small a part of a calm one. It must count for something,
# or a score that has settled a little higher would keep one event open for ever, and hide the next fault.
_PARTS = 16
_MOST_DRIVERS = 3


@dataclass(frozen=True)
class Hysteresis:
    """Says when an event is over.

    Attributes:
        lull: The most calm rows that may lie between two alarms of one event.
        release: A score above it is not yet calm, though it raises no alarm.

    Example:
        >>> scores = np.array([9.0, 4, 4, 9, 1, 1, 9])
        >>> [edge.tolist() for edge in Hysteresis(lull=1, release=3).spans(scores > 5, scores=scores)]
        [[0, 6], [3, 6]]
    """

    lull: int = 0
    release: float = np.inf

    @classmethod
    def of(cls, persistence: int, typical: float, threshold: float | None) -> "Hysteresis":
        """A score is calm once it has come halfway back from the threshold to the typical one."""
        lull = LULL * persistence if persistence > 1 else 0
        return cls(lull, np.inf if threshold is None else (typical + threshold) / 2)

    @property
    def patience(self) -> int:
        """The most `calm` that may gather between two alarms of one event."""
        return self.lull * _PARTS

    def calm(self, alarms: np.ndarray, begins: np.ndarray | None, scores: Floats | None) -> Ints:
        """(rows,) how much calm has gathered up to each row; the arguments are those of `spans`."""
        each = np.where(alarms, 0, _PARTS if scores is None else np.where(scores > self.release, 1, _PARTS))
        return np.cumsum(each if begins is None else np.where(begins, self.patience + 1, each))

    def spans(
        self, alarms: np.ndarray, begins: np.ndarray | None = None, scores: Floats | None = None
    ) -> tuple[Ints, Ints]:
        """The first and the last alarm of each event.

        Args:
            alarms: (rows,) in time order.
            begins: (rows,) which begin a new stretch of the log. No event goes on across one.
            scores: (rows,) without them, every row that raises no alarm is calm.
        """
        rows = np.flatnonzero(alarms)
        if not len(rows):
            return rows, rows
        parted = np.diff(self.calm(alarms, begins, scores)[rows]) > self.patience
        return rows[np.append(True, parted)], rows[np.append(parted, True)]


class Scored(NamedTuple):
    """Some rows, and what a detector made of them.

    Attributes:
        ids: The (rows,) columns that identify them.
        results: Those of `Detector.results`.
        alarms: (rows,) which count towards an event.
        begins: (rows,) which begin a new stretch.
        machines: The positions of each machine's rows, by its code.
        hysteresis: When an event among such rows is over.
        readings: Their inputs as they were read.
        time: (rows,) a log's clock.
        faults: The (rows,) in which a sensor's data is at fault, by sensor and kind of fault.
        expected: The (rows,) readings that the conditions lead one to expect, by sensor.
    """

    ids: Mapping[str, Any]
    results: Mapping[str, Any]
    alarms: np.ndarray
    begins: np.ndarray
    machines: Mapping[int, Ints | slice]
    hysteresis: Hysteresis
    readings: pd.DataFrame
    time: Floats | None = None
    faults: Mapping[tuple[str, str], np.ndarray] = {}
    expected: Mapping[str, Floats] = {}


@dataclass(kw_only=True)
class Event:
    """A run of alarms on one machine, or of rows in which one of its sensors cannot be believed.

    Attributes:
        fault: The sensor, and what is wrong with its data. Empty for a fault of the machine.
        first: The position of its first row among all the scored rows; so too `last` and `peak_row`.
        start: The identifying columns of that row; so too `end` and `peak_at`.
        drivers: How strongly the alarms of the level name each input. `drivers_over_time` does so for
            those of the views over time, and `changes` for the kinds of change of both.
        at_peak: The actual and the expected reading of each sensor, where there are conditions.
        calm: How much has gathered since its last alarm; see `Hysteresis`.
    """

    machine: int
    fault: Sequence[str]
    first: int
    last: int
    start: dict[str, Any]
    end: dict[str, Any]
    alarms: int
    peak: float
    peak_row: int
    peak_at: dict[str, Any]
    drivers: dict[str, float] = field(default_factory=dict)
    drivers_over_time: dict[str, float] = field(default_factory=dict)
    changes: dict[str, float] = field(default_factory=dict)
    at_peak: dict[str, Sequence[float]] = field(default_factory=dict)
    calm: int = 0

    @property
    def kind(self) -> str:
        """`MACHINE` or `DATA`."""
        return DATA if self.fault else MACHINE

    @property
    def key(self) -> tuple[Any, ...]:
        """Of the events with one key, only one is open at a time."""
        return self.machine, *self.fault

    def main_drivers(self) -> list[str]:
        """Up to three inputs, the most often named first.

        The views over time name them only if the level never rang. They ring on after a fault, and then
        name the sensors that it disturbed most, which need not be its cause.
        """
        return list(self.fault[:1]) or _leading(self.drivers or self.drivers_over_time)

    def change(self) -> str:
        """What is wrong with the data, or the kind of change that raised most of its alarms."""
        return "".join(self.fault[1:] or _leading(self.changes)[:1])

    def readings(self) -> Sequence[float]:
        """The actual and the expected reading of its first driver at its peak; NaN without conditions."""
        return self.at_peak.get("".join(self.main_drivers()[:1]), (np.nan, np.nan))

    def extend(self, later: "Event") -> None:
        """Take in the part of it that a later chunk holds."""
        self.last, self.end, self.alarms = later.last, later.end, self.alarms + later.alarms
        if later.peak > self.peak:
            self.peak, self.peak_at, self.peak_row = later.peak, later.peak_at, later.peak_row
            self.at_peak = later.at_peak
        for ours, theirs in (
            (self.drivers, later.drivers),
            (self.drivers_over_time, later.drivers_over_time),
            (self.changes, later.changes),
        ):
            for name, weight in theirs.items():
                ours[name] = ours.get(name, 0) + weight


class EventFinder:
    """Finds the same events, in the same order, however the rows are cut into chunks.

    Args:
        rows: How many rows came before, if it carries on from another.
        ongoing: The events that were open then.
    """

    def __init__(self, rows: int = 0, ongoing: Sequence[Event] = ()) -> None:
        self.rows, self._open = rows, {event.key: event for event in ongoing}

    def ongoing(self) -> list[Event]:
        """The events that have opened and not yet ended, the oldest first."""
        return sorted(self._open.values(), key=lambda event: (event.first, event.key))

    def add(self, scored: Scored) -> list[Event]:
        """The events that end in this chunk, in the order in which they do."""
        ended, count = [], len(scored.alarms)
        if self._open or scored.faults or scored.alarms.any():
            faults = {(), *scored.faults, *(key[1:] for key in self._open)}
            for machine, positions in scored.machines.items():
                rows = np.arange(count)[positions]
                for fault in faults:
                    ended += self._follow(scored, rows, machine, fault)
        self.rows += count
        return [event for _, event in sorted(ended, key=lambda pair: (pair[0], pair[1].key))]

    def _follow(self, scored: Scored, rows: Ints, machine: int, fault: Any) -> list[tuple[int, Event]]:
        """One machine's events of one sort that end, each after the row that ends it."""
        rule, current = scored.hysteresis, self._open.pop((machine, *fault), None)
        if fault:  # a gap in the log does not mend a sensor
            flags = scored.faults[fault][rows] if fault in scored.faults else np.zeros(len(rows), bool)
            begins = scores = None
        else:
            flags, begins, scores = scored.alarms[rows], scored.begins[rows], scored.results["score"][rows]
        calm, ended = rule.calm(flags, begins, scores), []
        since = -current.calm if current else 0

        def ending_row() -> int:
            return int(rows[np.searchsorted(calm, since + rule.patience, "right")])

        for first, last in zip(*rule.spans(flags, begins, scores), strict=True):
            event = self._event(scored, rows[first : last + 1][flags[first : last + 1]], machine, fault)
            if current and calm[first] - since <= rule.patience:
                current.extend(event)
            else:
                ended += [(ending_row(), current)] if current else []
                current = event
            since = calm[last]
        if current and calm[-1] - since > rule.patience:
            ended.append((ending_row(), current))
        elif current:
            current.calm, self._open[current.key] = int(calm[-1] - since), current
        return ended

    def _event(self, scored: Scored, rows: Ints, machine: int, fault: Sequence[str]) -> Event:
        scores = np.full(1, np.nan) if fault else scored.results["score"][rows]
        peak = int(rows[scores.argmax()])

        def named(row: int) -> dict[str, Any]:
            cells = {name: column[row] for name, column in scored.ids.items()}
            return {name: None if pd.isna(cell) else str(cell) for name, cell in cells.items()}

        event = Event(
            machine=machine,
            fault=fault,
            first=self.rows + int(rows[0]),
            last=self.rows + int(rows[-1]),
            start=named(rows[0]),
            end=named(rows[-1]),
            alarms=len(rows),
            peak=float(scores.max()),
            peak_row=self.rows + peak,
            peak_at=named(peak),
        )
        if not fault:
            drivers = scored.results["drivers"][rows]
            changes = scored.results["change"][rows] if "change" in scored.results else np.full(len(rows), "")
            over_time = np.isin(changes, CHANGES)
            event.drivers, event.drivers_over_time = (
                _weights(drivers[~over_time]),
                _weights(drivers[over_time]),
            )
            event.changes = _weights(changes)
            for sensor, expected in scored.expected.items():
                event.at_peak[sensor] = float(scored.readings[sensor].iloc[peak]), float(expected[peak])
        return event


def _weights(cells: Any) -> dict[str, float]:
    """A row's first name counts 1, its second 1/2 and its third 1/4."""
    weights: dict[str, float] = {}
    codes, spellings = pd.factorize(cells)
    for spelling, count in zip(spellings, np.bincount(codes).tolist(), strict=True):
        for rank, name in enumerate(filter(None, spelling.split("; "))):
            weights[name] = weights.get(name, 0) + count / 2**rank
    return weights


def _leading(weights: Mapping[str, float]) -> list[str]:
    ranked = sorted(weights, key=lambda name: (-weights[name], name))[:_MOST_DRIVERS]
    return [name for name in ranked if weights[name] >= 0.2 * weights[ranked[0]]]
