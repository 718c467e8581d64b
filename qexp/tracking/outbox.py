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
from qexp.tracking.claims import abandoned_folders, new_folder
from qexp.tracking.entry import Entry
from qexp.tracking.identity import digest
from qexp.tracking.location import DATABASE, WORKSPACE, database, shown_uri

# Tags: the parcel that a run came from, and the mark of a job that needs only one finished run.
PARCEL, SWEPT = "qexp.parcel", "qexp.swept"
# A cluster's tasks may outlive their command, so a younger draft may still be being written.
_STALE_SECONDS = 60


@dataclass(frozen=True)
class Outbox:
    """A folder with one parcel for each finished job."""

    folder: Path

    def post(self, entry: Entry, files: Mapping[str, bytes]) -> None:
        """Add a parcel, whole or not at all."""
        with atomic(self.folder / f"{entry.ended}-{uuid4().hex}") as parcel:
            (parcel / "files").mkdir(parents=True)
            (parcel / "entry.json").write_text(entry.model_dump_json(), encoding="utf-8")
            for name, content in files.items():
                (parcel / "files" / name).parent.mkdir(exist_ok=True)
                (parcel / "files" / name).write_bytes(content)

    def parcels(self) -> list[Path]:
        """Those that are waiting, oldest first."""
        return sorted(self.folder.glob("[0-9]*"))

    @staticmethod
    def entry(parcel: Path) -> Entry:
        """What a parcel says."""
        return Entry.model_validate_json((parcel / "entry.json").read_bytes())

    @staticmethod
    def discard(parcel: Path) -> None:
        """Remove a parcel, without ever leaving part of one."""
        shutil.rmtree(parcel.replace(parcel.with_name(f".{parcel.name}")), ignore_errors=True)


@contextmanager
def own_outbox() -> Iterator[Outbox]:
    """A new outbox, which other commands leave alone while this block runs."""
    with new_folder(_root()) as folder:
        yield Outbox(folder)


def abandoned_parcels() -> Iterator[Path]:
    """Those of commands that ended before the store had everything. Their scraps are removed."""
    for folder in abandoned_folders(_root()):
        for scrap in folder.glob(".*"):
            with suppress(OSError):
                if time.time() - scrap.stat().st_mtime > _STALE_SECONDS:
                    shutil.rmtree(scrap)
        for parcel in Outbox(folder).parcels():
            try:
                Outbox.entry(parcel)
            except (ValidationError, FileNotFoundError):  # as after a power cut; its job runs again
                Outbox.discard(parcel)
            else:
                yield parcel


def _root() -> Path:
    """Each store has its own parcels. The default store's are still found after the folder has moved."""
    return WORKSPACE / "outbox" / ("local" if database() == DATABASE.absolute() else digest(shown_uri())[:16])
