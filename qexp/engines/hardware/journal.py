"""A job's sampler calls on disk, so that running the job again pays for none of them twice.

Each call is one file, written before it is submitted, again when it has a job id, and again with its result.
The files lie in a folder that the job keeps locked. The lock is freed when the job fails, and by the system
when the process is killed. Another job may then move calls to its own folder, so each is used only once.
"""

import os
import shutil
import sys
import time
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import RLock
from typing import Any
from uuid import uuid4

import numpy as np
from filelock import BaseFileLock, FileLock

from qexp.arrays import Floats
from qexp.atomic import atomic
from qexp.environment import cache_folder
from qexp.errors import UserError

KEPT_DAYS = 7
"""Older results describe a device that has since been calibrated anew."""


def kept_folder() -> Path:
    """Where the calls of an unfinished job wait for it to be run again."""
    return cache_folder().absolute() / "sampler"


@dataclass(eq=False)
class Call:
    """One call of a sampler, as far as it has come.

    Attributes:
        key: The hash of the sampler, circuit, angles, shots and seed.
        tag: Sent with the submission, which it finds if the provider's answer is lost. Empty before.
        job_id: The provider's name for it, once that is known.
        frequencies: (circuits, outcomes) its result, once that is collected.
        confusion: The read-out error of its qubits when it was submitted, if that is to be mitigated.
        job: The provider's job object, which is not saved.
    """

    key: str
    file: Path
    tag: str = ""
    job_id: str = ""
    frequencies: Floats | None = None
    confusion: Floats | None = None
    job: Any = None

    def save(self) -> None:
        """Write it so that it outlasts a power cut."""
        arrays = {"frequencies": self.frequencies, "confusion": self.confusion}
        known: dict[str, Any] = {name: array for name, array in arrays.items() if array is not None}
        with _writing(), atomic(self.file) as draft, draft.open("wb") as stream:
            np.savez_compressed(stream, tag=self.tag, job_id=self.job_id, **known)
            stream.flush()
            os.fsync(stream.fileno())

    def forget(self) -> None:
        """Make it a call that was never submitted, since its job will give no result."""
        self.tag, self.job_id, self.job = "", "", None
        self.file.unlink(missing_ok=True)


class Journal:
    """The calls of one job. Nothing is written before the first."""

    def __init__(self) -> None:
        self._folder = kept_folder() / f"{time.time_ns()}-{uuid4().hex[:8]}"
        self._lock, self._threads = _lock_of(self._folder), RLock()
        self._unseen: list[Call] = []  # those of a request that failed, so that the caller saw no result
        self._left: dict[str, list[Path]] | None = None  # by other jobs
        self._calls = 0
        weakref.finalize(self, _end_unattended, self._folder, self._lock)

    @property
    def paid_circuits(self) -> int:
        """Circuits whose results are here, and have not reached the caller."""
        return sum(len(call.frequencies) for call in self._unseen if call.frequencies is not None)

    @contextmanager
    def request(self) -> Iterator[Callable[[str], Call]]:
        """Enclose the calls behind one answer, and yield the function that gives the call for a key."""
        with self._threads, _writing():
            if not self._lock.is_locked:
                self._lock.acquire()
                self._unseen = [call for call in self._unseen if call.file.exists()]
        calls: list[Call] = []

        def call_for(key: str) -> Call:
            with self._threads:
                calls.append(self._call(key))
            return calls[-1]

        try:
            yield call_for
        except BaseException:
            with self._threads:
                self._unseen = [call for call in calls if call.tag] + self._unseen
                self.end(finished=False)
            raise

    def end(self, *, finished: bool) -> None:
        """Delete the calls of a job that is finished, or else leave them to the job that runs it again."""
        if finished and self._lock.is_locked:
            _remove(self._folder, self._lock)
            _left_by_others(self._folder)  # clears the folders that this job has emptied
        self._lock.release(force=True)

    def _call(self, key: str) -> Call:
        for call in self._unseen:
            if call.key == key:
                self._unseen.remove(call)
                return call
        self._calls += 1
        file = self._folder / f"{self._calls:09}-{key}.npz"
        if self._left is None:
            self._left = _left_by_others(self._folder)
        while self._left.get(key):
            source = self._left[key].pop(0)
            with suppress(OSError), _lock_of(source.parent).acquire(timeout=1):
                self._folder.mkdir(exist_ok=True)
                if kept := _read(key, source.rename(file)):
                    return kept
        return Call(key, file)


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(
            f"The record of submitted jobs cannot be written ({error}): set QEXP_CACHE to a folder with room."
        ) from error


def _lock_of(folder: Path) -> BaseFileLock:
    return FileLock(folder.with_suffix(".lock"), thread_local=False)


def _read(key: str, file: Path) -> Call | None:
    try:
        with file.open("rb") as stream, np.load(stream) as stored:
            arrays = stored.get("frequencies"), stored.get("confusion")
            return Call(key, file, str(stored["tag"]), str(stored["job_id"]), *arrays)
    except Exception:  # A damaged archive fails in many ways, and says nothing of the call.
        return None


def _left_by_others(own: Path) -> dict[str, list[Path]]:
    """The calls of jobs that no longer run, by key. What is empty or too old is deleted."""
    left = defaultdict(list)
    # The newest first: a job that was resumed took the earlier calls with it.
    for folder in sorted({path.with_suffix("") for path in own.parent.glob("*-*")} - {own}, reverse=True):
        lock = _lock_of(folder)
        # The wait is for another job that is only looking. A `Timeout` is an `OSError`.
        with suppress(OSError), lock.acquire(timeout=0.1):
            for file in sorted(folder.glob("*.npz")):
                if _expired(file):
                    file.unlink()
                else:
                    left[file.stem.partition("-")[2]].append(file)
            if not any(folder.glob("*.npz")):
                _remove(folder, lock)
    return left


def _expired(file: Path) -> bool:
    """A job that was never collected does not expire, since it may have queued all this time."""
    if time.time() - file.stat().st_mtime < KEPT_DAYS * 86400:
        return False
    call = _read("", file)
    return call is None or call.frequencies is not None


def _remove(folder: Path, lock: BaseFileLock) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    lock.release(force=True)
    with suppress(OSError):
        Path(lock.lock_file).unlink()


def _end_unattended(folder: Path, lock: BaseFileLock) -> None:
    """Nobody ended the job, as in a script. It finished, unless Python has reported an uncaught error."""
    if lock.is_locked and not hasattr(sys, "last_value"):
        _remove(folder, lock)
