"""`qexp predict DETECTOR -`: answers each row as it comes, and carries on where an earlier start stopped."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from qexp.cli import terminal
from qexp.cli.scoring.journal import Entry, Journal, SeenRows
from qexp.cli.scoring.lines import STANDARD_INPUT
from qexp.cli.scoring.live_input import Layout, LiveInput, Row
from qexp.cli.scoring.outputs import Outputs
from qexp.cli.scoring.score_files import PLOT, Sink, growing, is_plain_file, opened
from qexp.data.dataset import Dataset
from qexp.data.reading.files import PlanReader
from qexp.data.tabular.options import FileOptions
from qexp.detector.detector import Detector
from qexp.detector.watch import Watch
from qexp.errors import require
from qexp.wording import counted

_ROWS_BETWEEN_CHECKPOINTS = 5000
_SEEN = "seen"


class Monitor:
    """Scores standard input into outputs that grow.

    Args:
        detector: One that reads rows.
        identity: Tells it from other detectors, whose scores must not be mixed with its own.
        places: The path after each flag.
        options: How the stream is read.
        scratch: An empty folder.
    """

    def __init__(
        self,
        detector: Detector,
        identity: str,
        places: Mapping[str, Path],
        options: FileOptions,
        scratch: Path,
    ) -> None:
        assert isinstance(detector.reader, PlanReader)
        self.detector, self.identity, self.places, self.scratch = detector, identity, places, scratch
        self._input = LiveInput(detector.reader, options, scratch)
        self._reading, self._watch = detector.reader.reading().rows, Watch(detector)
        self._past = defaultdict[int, deque[Row]](lambda: deque(maxlen=detector.replay_rows + 1))

    def run(self) -> Path | None:
        """Score rows until they end, or a signal comes.

        Returns:
            A copy of the whole input, unscored, if it is of a kind that cannot be taken row by row.
        """
        files = [path for path in self.places.values() if is_plain_file(path)]
        with ExitStack() as stack:
            journal = stack.enter_context(closing(Journal(files[0] if files else self.scratch / "none")))
            state, entries = journal.read()
            if state is None or not any(path.exists() for path in files):
                state, entries = {}, []
            require(
                state.get("detector", self.identity) == self.identity,
                f"{journal.output} was written by another detector. Give other names, or move the files.",
            )
            if not self._input.begin(Layout(**state["layout"]) if state else None):
                return self._input.path
            self._open(stack, journal, state)
            self._recover(journal, state, entries)
            try:
                self._follow(journal)
            except KeyboardInterrupt:
                self._write_page()
                raise
            self._checkpoint(journal)
            require(self._outputs.counts["rows"], f"{STANDARD_INPUT.capitalize()} has no rows to score.")
            self._outputs.close_events()
            self._write_page()
        if self._seen.skipped:
            terminal.warn(
                f"Passed over {counted(self._seen.skipped, 'row')} that an earlier start had scored."
            )
        self._outputs.conclude([str(path) for path in self.places.values()])
        return None

    def _open(self, stack: ExitStack, journal: Journal, state: Mapping[str, Any]) -> None:
        sizes, self._sinks = state.get("sizes", {_SEEN: 0}), dict[str, Sink]()
        for flag, path in {**self.places, _SEEN: journal.folder / _SEEN}.items():
            if flag != PLOT:
                sink = (
                    closing(growing(path, sizes.get(_key(flag, path))))
                    if is_plain_file(path)
                    else opened(path)
                )
                self._sinks[flag] = stack.enter_context(sink)
        trace = None
        if PLOT in self.places:
            trace = stack.enter_context(closing(growing(journal.folder / "trace"))).file
            if not self.places[PLOT].exists():  # its presence tells the next start to carry on
                self.places[PLOT].touch()
        self._seen = SeenRows(self._sinks[_SEEN])
        self._outputs = Outputs(self.detector, self._sinks, trace, live=True, state=state.get("outputs"))

    def _recover(self, journal: Journal, state: Mapping[str, Any], entries: list[Entry]) -> None:
        """Rebuild the detector's memory, and score again what came after the checkpoint."""
        # In the order of their codes, so that each machine gets the code that it had.
        for rows, data in self._read([row for own in state.get("past", ()) for row in own]):
            self._remember(rows, self._watch.score(data).machines)
        pipes = [sink for sink in self._sinks.values() if not sink.rewritable]
        for answered in True, False:
            for sink in pipes:
                sink.muted = answered
            again = [row for entry in entries if entry.answered == answered for row in entry.rows]
            self._seen.add(again)
            for rows, data in self._read(again):
                self._score(rows, data)
        if entries:
            self._input.layout.header = entries[-1].header
        self._checkpoint(journal)
        self._seen.expect_repeats()
        if state:
            terminal.warn(f"Carrying on after {counted(self._outputs.counts['rows'], 'row')}.")

    def _read(self, rows: list[Row]) -> Iterator[tuple[list[Row], Dataset]]:
        return self._input.read(rows, list(range(1, len(rows) + 1)), self._reading) if rows else iter(())

    def _follow(self, journal: Journal) -> None:
        since = 0
        for batch, numbers in self._input.batches():
            if (old := self._seen.repeated(batch)) == len(batch):
                continue
            journal.note(self._input.layout.header, batch[old:])
            self._seen.add(batch[old:])
            for rows, data in self._input.read(batch[old:], numbers[old:], self._reading):
                self._score(rows, data)
            journal.answered()
            since += len(batch)
            if since > max(_ROWS_BETWEEN_CHECKPOINTS, len(self._past) * self.detector.replay_rows):
                self._checkpoint(journal)
                since = 0

    def _score(self, rows: list[Row], data: Dataset) -> None:
        scored = self._watch.score(data)
        self._outputs.add(scored)
        self._remember(rows, scored.machines)

    def _remember(self, rows: list[Row], machines: Mapping[int, Any]) -> None:
        for machine, positions in machines.items():
            own = np.arange(len(rows))[positions][-self.detector.replay_rows - 1 :]
            self._past[machine].extend(rows[position] for position in own)

    def _checkpoint(self, journal: Journal) -> None:
        files = {flag: sink for flag, sink in self._sinks.items() if sink.rewritable}
        for sink in files.values():
            sink.sync()
        journal.checkpoint(
            {
                "detector": self.identity,
                "layout": asdict(self._input.layout),
                "sizes": {_key(flag, Path(sink.name)): sink.size for flag, sink in files.items()},
                "past": [list(self._past[machine]) for machine in sorted(self._past)],
                "outputs": self._outputs.state(),
            }
        )

    def _write_page(self) -> None:
        if PLOT in self.places and self._outputs.counts["rows"]:
            with opened(self.places[PLOT]) as sink:
                sink.write(self._outputs.page(STANDARD_INPUT))


def _key(flag: str, path: Path) -> str:
    """A size holds for a file only while the flag names it."""
    return flag if flag == _SEEN else f"{flag} {path.name}"
