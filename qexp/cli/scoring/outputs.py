"""The scores, the events and the page that `qexp predict` writes, a chunk at a time."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from pyarrow import csv

from qexp.cli import terminal
from qexp.cli.scoring.score_files import EVENTS, SCORES, Sink
from qexp.detector.detector import Detector
from qexp.detector.events import DATA, Event, EventFinder, Scored
from qexp.spreadsheet import inert_cells

_TEXTS, _NO_HEADER = (pa.string(), pa.large_string()), csv.WriteOptions(include_header=False)


class Outputs:
    """Writes what it is given to the sinks, and counts it.

    Args:
        detector: The one that scores.
        sinks: Those of the scores and the events, by flag.
        trace: For a page, a file that holds the rows until it is made.
        live: Whether an event is written as soon as it opens, with no end.
        state: What `state` gave, to carry on from.
    """

    def __init__(
        self,
        detector: Detector,
        sinks: Mapping[str, Sink],
        trace: BinaryIO | None,
        *,
        live: bool,
        state: Mapping[str, Any] | None = None,
    ) -> None:
        state = state or {}
        self.detector, self.sinks, self.live = detector, sinks, live
        self.counts, self._ids = Counter[str](state.get("counts", {})), state.get("ids")
        self._finder = EventFinder(self.counts["rows"], [Event(**each) for each in state.get("open", ())])
        self._ended = [Event(**each) for each in state.get("ended", ())]
        self._announced = {(event.key, event.first) for event in self._finder.ongoing()}
        self._trace = None
        if trace:
            from qexp.reports.trace import Trace

            self._trace = Trace(detector, trace, self.counts["rows"], **state.get("trace", {}))

    def state(self) -> dict[str, Any]:
        """Plain values, from which another can carry on."""
        return {
            "counts": self.counts,
            "ids": self._ids,
            "open": [asdict(event) for event in self._finder.ongoing()],
            "ended": [asdict(event) for event in self._ended],
            "trace": self._trace.state() if self._trace else {},
        }

    def add(self, scored: Scored) -> None:
        """Write the next rows, and the events that open or end among them."""
        if self._ids is None:
            self._ids = list(scored.ids)
        if EVENTS in self.sinks or self._trace:
            self._report(self._finder.add(scored), self._finder.ongoing())
        if self._trace:
            self._trace.add(scored)
        if SCORES in self.sinks:
            absent = pa.nulls(len(scored.alarms), pa.string())
            ids = {name: scored.ids.get(name, absent) for name in self._ids}
            shown = {"prediction": self.detector.predictions(scored.results)}
            _write(self.sinks[SCORES], {**ids, **scored.results, **shown})
        self._count(scored)

    def close_events(self) -> None:
        """End the open events, because the rows have run out."""
        self._report(self._finder.ongoing(), [])
        self._finder = EventFinder(self._finder.rows)

    def page(self, title: str) -> bytes:
        """The alarm page of all the rows so far."""
        from qexp.reports.alarm_page import alarm_page

        assert self._trace
        return alarm_page(self._trace, [*self._ended, *self._finder.ongoing()], title).encode()

    def conclude(self, written: Sequence[str]) -> None:
        """Say what was found. Standard output is left to the rows, if it is among the places written."""
        counts = self.counts
        said = f"Rows: {counts['rows']:,}. Alarms: {counts['alarms']:,}. "
        if EVENTS in self.sinks or self._trace:
            of_data = f", and {counts['data events']:,} of the data" if counts["data events"] else ""
            said += f"Events: {counts['machine events']:,}{of_data}. "
        said += f"Outside the training range: {counts['outside']:,}. With gaps: {counts['gaps']:,}."
        if counts["blank"]:
            said += f" With no input, and so no verdict: {counts['blank']:,}."
        warn_of_data_faults(counts)
        if counts["begins"] * (self.detector.decision.persistence // 2) > max(20, counts["rows"] / 2):
            terminal.warn(
                f"The log has {counts['begins']:,} gaps or restarts of its clock, so most rows come too soon "
                "after one to raise an alarm. Check that they are oldest first, and spaced as in training."
            )
        if "-" in written:
            terminal.warn(said)
        else:
            terminal.say(f"Wrote {', '.join(written)}. {said}")

    def _count(self, scored: Scored) -> None:
        results, counts = scored.results, self.counts
        blank = np.isnan(results["score"])
        counts["rows"] += len(blank)
        counts["alarms"] += int(np.count_nonzero(results["prediction"]))
        counts["blank"] += int(blank.sum())
        counts["begins"] += int((scored.begins & ~blank).sum())
        counts["outside"] += int(results["out_of_range"].sum())
        counts["gaps"] += int(np.count_nonzero(results["gaps"]))
        count_data_faults(counts, scored)

    def _report(self, ended: Sequence[Event], ongoing: Sequence[Event]) -> None:
        self.counts.update(f"{event.kind} events" for event in ended)
        if self._trace:
            self._ended += ended
        opened = [event for event in ongoing if (event.key, event.first) not in self._announced]
        self._announced = {(event.key, event.first) for event in ongoing}
        sink = self.sinks.get(EVENTS)
        if sink is None or (sink.begun and not ended and not ongoing):
            return
        if ended or not sink.begun:
            _write(sink, self._event_columns(ended, over=True))
        if self.live and sink.rewritable:
            sink.write_tail(_csv(self._event_columns(ongoing, over=False)))
        elif self.live and opened:
            _write(sink, self._event_columns(opened, over=False))

    def _event_columns(self, events: Sequence[Event], *, over: bool) -> dict[str, Any]:
        """`start`, `end` and `peak_at` are times where the data has a clock, and otherwise rows from 0."""
        reader, ids = self.detector.reader, self._ids or []
        clock = [name for name in reader.clock_columns() if name in ids]
        places = [name for name in ids if name not in clock and name in ("file", reader.machine_column())]

        def moment(known: Mapping[str, Any], row: int) -> str:
            return " ".join(known.get(name) or "" for name in clock) if clock else str(row)

        def text(cells: list[Any]) -> pa.Array:
            return pa.array(cells, pa.string())

        columns = {name: text([event.start.get(name) for event in events]) for name in places}
        columns |= {
            "start": text([moment(event.start, event.first) for event in events]),
            "end": text([moment(event.end, event.last) if over else None for event in events]),
            "peak": np.array([event.peak for event in events]),
            "peak_at": text([None if e.kind == DATA else moment(e.peak_at, e.peak_row) for e in events]),
            "alarms": np.array([event.alarms for event in events], int),
            "drivers": text(["; ".join(event.main_drivers()) for event in events]),
            "kind": text([event.kind for event in events]),
            "change": text([event.change() for event in events]),
        }
        if reader.plan and reader.plan.conditions:
            pairs = np.array([event.readings() for event in events]).reshape(-1, 2)
            columns |= {"actual": pairs[:, 0], "expected": pairs[:, 1]}
        if "file" in places:
            columns["last_file"] = text([event.end.get("file") if over else None for event in events])
        return columns


def count_data_faults(counts: Counter[str], scored: Scored) -> None:
    """Add the rows in which each sensor's data is at fault to the counts."""
    for (sensor, fault), rows in scored.faults.items():
        counts[f"{fault}: {sensor}"] += int(rows.sum())


def warn_of_data_faults(counts: Counter[str]) -> None:
    """Name the sensors that `count_data_faults` has counted, a line for each kind of fault."""
    sensors: dict[str, list[str]] = {}
    for key, rows in counts.most_common():
        fault, _, sensor = key.partition(": ")
        if sensor:
            sensors.setdefault(fault, []).append(f"'{sensor}' in {rows:,} rows")
    for fault, named in sensors.items():
        more = f" and {len(named) - 3:,} more" if named[3:] else ""
        terminal.warn(f"A fault of the data ({fault}): {', '.join(named[:3])}{more}.")


def _write(sink: Sink, columns: Mapping[str, Any]) -> None:
    if not sink.begun:
        names = inert_cells(pa.array(list(columns))).to_pylist()
        sink.begin((",".join('"' + name.replace('"', '""') + '"' for name in names) + "\n").encode())
    sink.write(_csv(columns))


def _csv(columns: Mapping[str, Any]) -> bytes:
    """The rows without a header. Text is quoted, and a NaN is an empty cell."""
    arrays = [pa.array(column, from_pandas=True) for column in columns.values()]
    arrays = [inert_cells(array) if array.type in _TEXTS else array for array in arrays]
    written = pa.BufferOutputStream()
    csv.write_csv(pa.table(arrays, names=list(columns)), written, _NO_HEADER)
    return written.getvalue().to_pybytes()
