"""Costly results on disk, by the hash of what they were computed from.

An entry is one file of plain bytes, renamed into place whole, so any number of workers may share the
folder and any of them may be killed. A cache that cannot be written only costs time.
"""

import hashlib
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from qexp.atomic import atomic
from qexp.environment import cache_folder


def content_key(content: bytes) -> str:
    """The key of a result that depends on this content alone."""
    return hashlib.sha256(content).hexdigest()


def file_key(path: Path | str) -> str:
    """The `content_key` of a file of any size."""
    with Path(path).expanduser().open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Cache:
    """The entries under one folder."""

    folder: Path

    @classmethod
    def named(cls, name: str) -> "Cache":
        """The cache called `name`, which must change whenever the computation does."""
        return cls(cache_folder().absolute() / name)

    def get(self, key: str) -> bytes | None:
        """The entry, or None if it is absent or damaged, as it may be after a power cut."""
        try:
            stored = self._path(key).read_bytes()
        except OSError:
            return None
        return stored[4:] if stored[:4] == _check(key, stored[4:]) else None

    def put(self, key: str, value: bytes) -> None:
        """Store the entry."""
        with suppress(OSError), atomic(self._path(key)) as draft:
            draft.write_bytes(_check(key, value) + value)

    def fill(self, key: str, compute: Callable[[], bytes], *, wait: bool) -> bytes | None:
        """The entry, computed and stored unless another worker has done so.

        Workers share a job by going through it without waiting, then waiting for what they skipped.

        Returns:
            None if another worker is busy with the entry and `wait` is false.
        """
        with self._turn(key, wait=wait) as ours:
            value = self.get(key)
            if value is None and ours:
                value = compute()
                self.put(key, value)
            return value

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / key

    @contextmanager
    def _turn(self, key: str, *, wait: bool) -> Iterator[bool]:
        from filelock import FileLock, Timeout

        with ExitStack() as held:
            ours = True
            try:
                # The system frees the lock of a killed process. Keys share locks, to bound their number.
                path = self.folder / "locks" / key[:3]
                held.enter_context(FileLock(path, timeout=-1 if wait else 0, fallback_to_soft=False))
            except Timeout:
                ours = False
            except (OSError, NotImplementedError):
                pass  # where there are no locks, work may be done twice but is never wrong
            yield ours


def _check(key: str, value: bytes) -> bytes:
    return zlib.crc32(value, zlib.crc32(key.encode())).to_bytes(4)
