"""Finished jobs wait on disk until the store has them, so that no failure of the store loses one.

Workers only write here. The command that started them is the one process that talks to MLflow.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from qexp.atomic import atomic
from qexp.tracking.entry import Entry
from qexp.tracking.identity import digest
from qexp.tracking.location import WORKSPACE, is_local, redacted, tracking_uri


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


@contextmanager
def own_outbox() -> Iterator[Outbox]:
    """A new outbox, which other commands leave alone while this block runs."""
    with _held(_root() / uuid4().hex) as outbox:
        yield outbox


def abandoned_outboxes() -> Iterator[Outbox]:
    """Those of commands that ended before the store had everything."""
    for folder in filter(Path.is_dir, sorted(_root().glob("*"))):
        with suppress(Timeout), _held(folder) as outbox:
            yield outbox


def _root() -> Path:
    return (
        WORKSPACE.absolute() / "outbox" / ("local" if is_local() else digest(redacted(tracking_uri()))[:16])
    )


@contextmanager
def _held(folder: Path) -> Iterator[Outbox]:
    lock = folder.with_suffix(".lock")
    with FileLock(lock, timeout=0):
        try:
            yield Outbox(folder)
        finally:
            with suppress(OSError):  # parcels are still waiting, or none was ever posted
                folder.rmdir()
            with suppress(OSError):
                lock.unlink()
