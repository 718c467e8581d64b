"""Folders under `.qexp` that belong to one command for as long as it runs.

Each has a file lock, which the system frees however the command ends. A later command that can take the
lock knows that the folder is abandoned.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import BaseFileLock, FileLock, Timeout

from qexp.tracking.location import WORKSPACE

_LOCK = "claim.lock"  # the name is stored format: an earlier release's folders hold it


def workspace_lock(name: str = "folders", workspace: Path = WORKSPACE) -> BaseFileLock:
    """For steps that the commands in one working directory must take in turn."""
    return FileLock(workspace.absolute() / f"{name}.lock")


@contextmanager
def new_folder(root: Path) -> Iterator[Path]:
    """A folder that other commands leave alone during the block. It then goes, unless it holds something."""
    folder = root.absolute() / uuid4().hex
    lock = FileLock(folder / _LOCK)
    with workspace_lock():
        folder.mkdir(mode=0o700, parents=True)
        lock.acquire()
    try:
        yield folder
    finally:
        _release(folder, lock)


def abandoned_folders(root: Path) -> Iterator[Path]:
    """Lock in turn each folder whose command has ended."""
    for folder in sorted(root.absolute().glob("*")):
        lock = FileLock(folder / _LOCK, timeout=0)
        try:
            with workspace_lock():
                folder.stat()
                lock.acquire()
        except (Timeout, OSError):
            continue
        try:
            yield folder
        finally:
            _release(folder, lock)


def _release(folder: Path, lock: BaseFileLock) -> None:
    with workspace_lock():
        lock.release()
        with suppress(OSError):
            (folder / _LOCK).unlink(missing_ok=True)
            folder.rmdir()
