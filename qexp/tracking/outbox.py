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
from qexp.tracking.identity import digest
from qexp.tracking.location import DATABASE, WORKSPACE, database, shown_uri
from qexp.tracking.locked_folders import abandoned_folders, new_folder
from qexp.tracking.outcome import Outcome

# Tags: the result that a run came from, and the mark of a job that needs only one finished run.
RESULT_ID, SWEPT = "qexp.parcel", "qexp.swept"
# A cluster's tasks may outlive their command, so a younger draft may still be being written.
_STALE_SECONDS = 60


@dataclass(frozen=True)
class Outbox:
    """A folder with one result for each finished job."""

    folder: Path

    def post(self, outcome: Outcome, files: Mapping[str, bytes]) -> None:
        """Add a result, whole or not at all."""
        with atomic(self.folder / f"{outcome.ended}-{uuid4().hex}") as result:
            (result / "files").mkdir(parents=True)
            (result / "entry.json").write_text(outcome.model_dump_json(), encoding="utf-8")
            for name, content in files.items():
                (result / "files" / name).parent.mkdir(exist_ok=True)
                (result / "files" / name).write_bytes(content)

    def results(self) -> list[Path]:
        """Those that are waiting, oldest first."""
        return sorted(self.folder.glob("[0-9]*"))

    @staticmethod
    def outcome(result: Path) -> Outcome:
        """What a result says."""
        return Outcome.model_validate_json((result / "entry.json").read_bytes())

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
    """Those of commands that ended before the store had everything. Their scraps are removed."""
    for folder in abandoned_folders(_root()):
        for scrap in folder.glob(".*"):
            with suppress(OSError):
                if time.time() - scrap.stat().st_mtime > _STALE_SECONDS:
                    shutil.rmtree(scrap)
        for result in Outbox(folder).results():
            try:
                Outbox.outcome(result)
            except (ValidationError, FileNotFoundError):  # as after a power cut; its job runs again
                Outbox.discard(result)
            else:
                yield result


def _root() -> Path:
    """Each store has its own results. The default store's are still found after the folder has moved."""
    return WORKSPACE / "outbox" / ("local" if database() == DATABASE.absolute() else digest(shown_uri())[:16])
