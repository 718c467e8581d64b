"""`qexp predict`: scores, events and a page, written a chunk at a time."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from qexp import progress
from qexp.cli import terminal
from qexp.cli.scoring.detectors import detector_folder
from qexp.cli.scoring.new_data import (
    STANDARD_STREAM,
    file_options,
    input_files,
    new_chunks,
    parsed_settings,
    split_words,
)
from qexp.cli.scoring.score_files import check_outputs, opened
from qexp.data.sources.log_reader import LogReader
from qexp.detector.detector import Detector
from qexp.detector.files import load_detector
from qexp.detector.sequences import Sequences
from qexp.errors import require
from qexp.evaluation.scores.events import Event, EventFinder, lull_for
from qexp.spreadsheet import inert_table
from qexp.tracking.location import DATABASE


def predict(
    reference: str, words: Sequence[str], *, out: Path | None, events: Path | None, plot: Path | None
) -> None:
    """Score the data that the words name, and write each output that is asked for."""
    outputs = {
        flag: path for flag, path in {"--out": out, "--events": events, "--plot": plot}.items() if path
    }
    require(
        outputs,
        "Say where to write: --out CSV for the scores, --events CSV or --plot HTML. `-` is the screen.",
    )
    paths, settings = split_words(words)
    with detector_folder(reference) as folder:
        detector = load_detector(folder)
        options = file_options(detector.reader, parsed_settings(settings))
        files = input_files(detector.reader, paths, options)
        check_outputs(outputs, [*(file.path for file in files), folder, DATABASE], detector.reader)
    counts, recent, sequences = Counter[str](), detector.memory(), Sequences()
    finder = EventFinder(lull_for(detector.decision.persistence), _sensors(detector))
    with ExitStack() as stack:
        # A stream may never end, so its rows cannot wait for a whole file.
        sinks = {
            flag: stack.enter_context(opened(path, live=STANDARD_STREAM in paths))
            for flag, path in outputs.items()
        }
        scores, found, trace = _Csv(sinks.get("--out")), _Csv(sinks.get("--events")), None
        if plot:
            from qexp.reports.trace import Trace

            trace = stack.enter_context(closing(Trace(detector)))
        if STANDARD_STREAM not in map(str, outputs.values()):
            stack.enter_context(progress.display(terminal.errors))
        advance, ids = stack.enter_context(progress.bar("Rows", None)), list[str]()

        def report(ended: list[Event]) -> None:
            counts["events"] += len(ended)
            if events and (ended or not found.begun):
                found.write(_event_table(ended, ids, detector))
            if trace:
                trace.events += ended

        for chunk in new_chunks(detector.reader, files, options):
            table = detector.predict_next(chunk.rows, recent)
            ids = ids or list(table.columns[: table.columns.get_loc("score")])
            scores.write(table)
            alarms = detector.alarms(table)
            counts.update(rows=len(table), alarms=int(alarms.sum()), blank=int(table["score"].isna().sum()))
            counts.update(outside=int(table["out_of_range"].sum()), gaps=int((table["gaps"] > 0).sum()))
            if chunk.rows.ages is not None:
                counts.update(early=int((chunk.rows.ages < detector.decision.persistence // 2).sum()))
            if events or plot:
                machines, begins = sequences.of(chunk.rows)
                report(finder.add(table, alarms, begins, machines))
                if trace:
                    trace.add(chunk.rows, table, machines)
            for note in chunk.rows.notes:
                terminal.warn(note)
            advance(len(table))
        require(counts["rows"], f"{', '.join(paths)} has no rows to score.")
        if events or plot:
            report(finder.close())
        if trace:
            from qexp.reports.alarm_page import alarm_page

            sinks["--plot"].write(alarm_page(trace, ", ".join(paths)).encode())
    _conclude(outputs, counts)


class _Csv:
    """Writes tables one after another, under the first one's header."""

    def __init__(self, sink: BinaryIO | None) -> None:
        self.sink, self.begun, self._columns = sink, False, pd.Index([])

    def write(self, table: pd.DataFrame) -> None:
        if self.sink is None:
            return
        if not self.begun:
            self._columns = table.columns
        table = inert_table(table.reindex(columns=self._columns))
        options = csv.WriteOptions(include_header=not self.begun)
        csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), self.sink, options)
        self.sink.flush()
        self.begun = True


def _event_table(events: Sequence[Event], ids: Sequence[str], detector: Detector) -> pd.DataFrame:
    """`start`, `end` and `peak_at` are times where the data has a clock, and otherwise rows from 0."""
    clock = [name for name in detector.reader.clock_columns() if name in ids]

    def moment(known: dict, row: int) -> str:
        return " ".join(str(known.get(name, "")) for name in clock) if clock else str(row)

    others = [
        name
        for name in ids
        if name not in clock and (name == "file" or name == detector.reader.machine_column())
    ]
    columns: dict[str, object] = {
        name: pd.array([event.start.get(name) for event in events], "str") for name in others
    }
    moments = {
        "start": [moment(event.start, event.first) for event in events],
        "end": [moment(event.end, event.last) for event in events],
    }
    columns |= {name: pd.array(values, "str") for name, values in moments.items()}
    columns["peak"] = np.array([event.peak for event in events])
    columns["peak_at"] = pd.array([moment(event.peak_at, event.peak_row) for event in events], "str")
    columns["alarms"] = np.array([event.alarms for event in events], int)
    columns["drivers"] = pd.array(["; ".join(event.main_drivers()) for event in events], "str")
    return pd.DataFrame(columns)


def _sensors(detector: Detector) -> dict[str, str]:
    if not isinstance(detector.reader, LogReader):
        return {}
    return {column.name: column.sensor for column in detector.reader.past_columns()}


def _conclude(outputs: dict[str, Path], counts: Counter[str]) -> None:
    said = f"Rows: {counts['rows']:,}. Alarms: {counts['alarms']:,}. "
    if set(outputs) != {"--out"}:
        said += f"Events: {counts['events']:,}. "
    said += f"Outside the training range: {counts['outside']:,}. With gaps: {counts['gaps']:,}."
    if counts["blank"]:
        said += f" With no input, and so no verdict: {counts['blank']:,}."
    if counts["early"] > max(20, counts["rows"] / 2):
        terminal.warn(
            f"{counts['early']:,} of the rows come too soon after a gap or a restart of the clock to raise "
            "an alarm. Check that the rows are oldest first, and as far apart as in training."
        )
    written = [str(path) for path in outputs.values()]
    if STANDARD_STREAM in written:
        terminal.warn(said)
    else:
        terminal.say(f"Wrote {', '.join(written)}. {said}")
