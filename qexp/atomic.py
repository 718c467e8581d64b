"""Writes that leave either the whole result or nothing."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

_PREFIX, _LOCK = ".partial-", ".lock"


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a path to write a file or a new folder to; it becomes `target` if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=_PREFIX) as scratch:
        draft = Path(scratch) / target.name
        yield draft
        draft.replace(target)


@contextmanager
def atomic_output(target: Path) -> Iterator[Path]:
    """As `atomic`, in a user's own folder: it also clears the drafts that killed commands left there."""
    from filelock import FileLock

    for lock in target.parent.glob(f"{_PREFIX}*/{_LOCK}"):
        # The system frees a killed command's lock. One with nothing beside it may be about to be taken.
        with suppress(OSError):
            if len(list(lock.parent.iterdir())) > 1:
                with FileLock(lock, timeout=0, fallback_to_soft=False):
                    shutil.rmtree(lock.parent, ignore_errors=True)
    with atomic(target) as draft, FileLock(draft.with_name(_LOCK)):
        yield draft
