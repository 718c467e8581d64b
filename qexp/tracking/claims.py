"""Folders under `.qexp` that belong to a command while it lives, and then to whoever tidies up.

A claim is a file lock, which the system frees however the command ends.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import BaseFileLock, FileLock, Timeout

from qexp.tracking.location import WORKSPACE

_CLAIM = "claim.lock"


def workspace_lock(name: str = "claims") -> BaseFileLock:
    """For steps that the commands in one working directory must take in turn."""
    return FileLock(WORKSPACE.absolute() / f"{name}.lock")


@contextmanager
def new_folder(root: Path) -> Iterator[Path]:
    """A folder that other commands leave alone during the block. It then goes, unless it holds something."""
    folder = root.absolute() / uuid4().hex
    claim = FileLock(folder / _CLAIM)
    with workspace_lock():
        folder.mkdir(mode=0o700, parents=True)
        claim.acquire()
    try:
        yield folder
    finally:
        _release(folder, claim)


def abandoned_folders(root: Path) -> Iterator[Path]:
    """Claim in turn each folder whose command has ended."""
    for folder in sorted(root.absolute().glob("*")):
        claim = FileLock(folder / _CLAIM, timeout=0)
        try:
            with workspace_lock():
                folder.stat()
                claim.acquire()
        except (Timeout, OSError):
            continue
        try:
            yield folder
        finally:
            _release(folder, claim)


def _release(folder: Path, claim: BaseFileLock) -> None:
    with workspace_lock():
        claim.release()
        (folder / _CLAIM).unlink(missing_ok=True)
        with suppress(OSError):
            folder.rmdir()
