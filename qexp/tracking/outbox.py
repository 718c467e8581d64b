"""Finished jobs wait on disk until the store has them, so that no failure of the store loses one.

Workers only write here. The command that started them is the one process that talks to the store.
"""

import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from pydantic import ValidationError

from qexp.atomic import atomic
from qexp.tracking.location import Location
from qexp.tracking.locked_folders import abandoned_folders, new_folder
from qexp.tracking.outcome import Outcome
from qexp.tracking.source import source_tags

# The tag of a job that needs only one finished run, as a sweep's jobs do.
SWEPT = "qexp.swept"
# These two names are stored format: the tag that says which result a run came from, and a result's file.
RESULT_ID, _OUTCOME = "qexp.parcel", "entry.json"
# A cluster's tasks may outlive their command, so a younger result may still be being written.
_STALE_SECONDS = 60


@dataclass(frozen=True)
class Outbox:
    """A folder with one result for each job that has ended. A result is a folder: an `Outcome`, and files."""

    folder: Path

    def post(self, outcome: Outcome, files: Mapping[str, bytes]) -> None:
        """Add a result, whole or not at all."""
        outcome = outcome.model_copy(update={"tags": source_tags() | outcome.tags})
        with atomic(self.folder / f"{outcome.ended}-{uuid4().hex}") as result:
            (result / "files").mkdir(parents=True)
            (result / _OUTCOME).write_text(outcome.model_dump_json(), encoding="utf-8")
            for name, content in files.items():
                (result / "files" / name).parent.mkdir(parents=True, exist_ok=True)
                (result / "files" / name).write_bytes(content)

    def results(self) -> list[Path]:
        """The results that are waiting, oldest first."""
        return sorted(self.folder.glob("[0-9]*"))

    @staticmethod
    def outcome(result: Path) -> Outcome:
        """How a result's job ended."""
        return Outcome.model_validate_json((result / _OUTCOME).read_bytes())

    @staticmethod
    def discard(result: Path) -> None:
        """Remove a result, without ever leaving part of one."""
        shutil.rmtree(result.replace(result.with_name(f".{result.name}")), ignore_errors=True)


@contextmanager
def own_outbox() -> Iterator[Outbox]:
    """A new outbox, which other commands leave alone while this block runs."""
    with new_folder(_root()) as folder:
        yield Outbox(folder)


def abandoned_results() -> Iterator[Path]:
    """The results that earlier commands did not log. Half-written ones are removed."""
    for folder in abandoned_folders(_root()):
        for partial in folder.glob(".*"):
            with suppress(OSError):
                if time.time() - partial.stat().st_mtime > _STALE_SECONDS:
                    shutil.rmtree(partial)
        for result in Outbox(folder).results():
            try:
                Outbox.outcome(result)
            except (ValidationError, FileNotFoundError):  # as after a power cut; its job runs again
                Outbox.discard(result)
            else:
                yield result


def _root() -> Path:
    location = Location.current()
    return location.workspace / "outbox" / location.label
