"""What a live monitor keeps beside its outputs, so that it can carry on after any stop."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from qexp.atomic import atomic_output
from qexp.cli.scoring.score_files import Sink, growing
from qexp.errors import UserError


class Entry(NamedTuple):
    """Rows that came after the checkpoint, and whether their results were passed on."""

    header: list[str]
    rows: list[list[str]]
    answered: bool


class Journal:
    """A checkpoint, and then each batch of rows, noted before it is scored.

    The checkpoint says how long each output was, so scoring the later rows again rewrites the same
    bytes, wherever the monitor was stopped. Each is a line of JSON. A batch's line is ended only once its
    results are out, so that a pipe, which cannot be rewritten, gets them neither twice nor never.

    Args:
        output: The monitor's first output file. The journal is a hidden folder beside it.
    """

    def __init__(self, output: Path) -> None:
        self.output, self.folder = output, folder_beside(output)
        self.folder.mkdir(parents=True, exist_ok=True)
        self._lock = _locked(output)
        self._path = self.folder / "journal.jsonl"
        self._sink: Sink | None = None

    def read(self) -> tuple[dict[str, Any] | None, list[Entry]]:
        """The checkpoint, if there is one, and the entries after it."""
        if not self._path.exists():
            return None, []
        first, *lines = self._path.read_bytes().splitlines(keepends=True) or [b""]
        entries = []
        with suppress(ValueError):  # a kill may have cut the last line short, before its rows were scored
            for line in lines:
                header, rows = json.loads(line)
                entries.append(Entry(header, rows, answered=line.endswith(b"\n")))
        try:
            return dict(json.loads(first)), entries
        except (ValueError, TypeError):
            raise UserError(f"{self._path} is damaged. Delete {self.folder} to go on without it.") from None

    def checkpoint(self, state: dict[str, Any]) -> None:
        """Begin again from this state."""
        if self._sink:
            self._sink.close()
        with atomic_output(self._path) as draft:
            self._sink = Sink(draft.open("wb"), self._path)
            self._sink.write(json.dumps(state).encode() + b"\n")
            self._sink.sync()
            self._sink.close()
        self._sink = growing(self._path)

    def note(self, header: list[str], rows: list[list[str]]) -> None:
        """Keep rows that are about to be scored."""
        assert self._sink
        self._sink.write(json.dumps([header, rows]).encode())

    def answered(self) -> None:
        """Say that the results of the latest rows are out."""
        assert self._sink
        self._sink.write(b"\n")

    def close(self) -> None:
        """Let another monitor take over."""
        if self._sink:
            self._sink.close()
        self._lock.release()


class SeenRows:
    """Knows the rows of earlier starts, for a source that sends them again, as `tail -n +1 -f` does.

    Args:
        sink: A file with a fingerprint of each row that has been scored.
    """

    def __init__(self, sink: Sink) -> None:
        self.sink, self.skipped = sink, 0
        self._earlier: np.ndarray | None = None
        self._first, self._copies = np.uint64(), np.empty(0, int)

    def add(self, rows: Iterable[Sequence[str]]) -> None:
        """Remember these rows."""
        self.sink.write(_fingerprints(rows))

    def expect_repeats(self) -> None:
        """Take all the rows so far as earlier ones."""
        if self.sink.size:
            prints = np.fromfile(self.sink.name, np.uint64, self.sink.size // 8)
            self._first, (self._earlier, self._copies) = prints[0], np.unique(prints, return_counts=True)

    def repeated(self, rows: Sequence[Sequence[str]]) -> int:
        """How many of the first rows were scored before. After the first new row, none counts as such.

        Without a clock a new row may equal an old one, as in a log that has hung. So each old row excuses
        one repeat, and only the log's first row or one that came once can show that rows are sent again.
        """
        if self._earlier is None or not rows:
            return 0
        prints = np.frombuffer(_fingerprints(rows), np.uint64)
        places = np.searchsorted(self._earlier, prints).clip(max=len(self._earlier) - 1)
        known = self._earlier[places] == prints
        known &= pd.Series(places).groupby(places).cumcount().to_numpy() < self._copies[places]
        if not self.skipped and prints[0] != self._first and self._copies[places[0]] > 1:
            known[0] = False
        count = len(rows) if known.all() else int(known.argmin())
        np.subtract.at(self._copies, places[:count], 1)
        if count < len(rows):
            self._earlier = None
        self.skipped += count
        return count


def folder_beside(output: Path) -> Path:
    """Where the journal of a monitor that writes this file lies."""
    return output.with_name(f".{output.name}.journal")


def forget(output: Path) -> None:
    """Remove the journal of a file that is about to be replaced, unless its monitor is still running."""
    if folder_beside(output).is_dir():
        _locked(output).release()
        shutil.rmtree(folder_beside(output))


def _locked(output: Path) -> FileLock:
    lock = FileLock(folder_beside(output) / "lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise UserError(f"Another monitor is writing {output}. Stop it, or give another name.") from None
    return lock


def _fingerprints(rows: Iterable[Sequence[str]]) -> bytes:
    return b"".join(hashlib.blake2b("\0".join(row).encode(), digest_size=8).digest() for row in rows)
