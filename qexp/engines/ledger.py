"""What a job has paid a sampler for: the shots that it spent, and the results that it got for them."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from uuid import uuid4
from weakref import WeakValueDictionary

import numpy as np

from qexp.arrays import Floats
from qexp.atomic import atomic
from qexp.environment import cache_folder
from qexp.errors import require

KEPT_DAYS = 7
"""Older results describe a device that has since been calibrated anew."""

_log = logging.getLogger(__name__)
_ledgers: WeakValueDictionary[str, "Ledger"] = WeakValueDictionary()


def kept_folder() -> Path:
    """Where the finished calls of a failed job wait for it to be run again."""
    return cache_folder() / "sampler"


@dataclass
class _Call:
    key: str
    frequencies: Floats
    time: float
    file: Path | None = None


class Ledger:
    """One job's account, which every copy of its engine shares.

    Finished calls reach the disk only when a request fails, and leave it when they are taken. So a
    job that ended well leaves nothing to be mistaken for new draws, and no job gets a draw twice.
    """

    def __init__(self, name: str | None = None, spent: int = 0) -> None:
        self.name, self.spent = name or uuid4().hex, spent
        self._delivered: list[_Call] = []  # the caller has seen these
        self._unseen: list[_Call] = []  # finished within a request that then failed
        self._current: list[_Call] = []
        self._on_disk, self._resumed, self._lock = False, False, Lock()
        _ledgers[self.name] = self

    def __reduce__(self) -> tuple:
        return _find, (self.name, self.spent)

    @property
    def unseen(self) -> int:
        """Circuits that are paid for, and whose results have not reached the caller."""
        return sum(len(call.frequencies) for call in self._unseen)

    def check(self, circuits: int, shots: int, budget: int | None) -> None:
        """Refuse these circuits unless what is left of the budget covers them."""
        needed = circuits * shots
        if budget is not None:
            spent = f", of which {self.spent:,} are spent" if self.spent else ""
            require(
                self.spent + needed <= budget,
                f"{cost(circuits, shots)}, but engine.budget is {budget:,}{spent}: raise it to "
                f"{self.spent + needed:,}, or use fewer shots, rows or evaluations.",
            )

    @contextmanager
    def spending(self, circuits: int, shots: int, budget: int | None) -> Iterator[None]:
        """Charge for a call that the block submits; one that is turned away costs nothing."""
        with self._lock:
            self.check(circuits, shots, budget)
            self.spent += circuits * shots
        try:
            yield
        except Exception:
            with self._lock:
                self.spent -= circuits * shots
            raise

    @contextmanager
    def request(self) -> Iterator[None]:
        """Enclose the calls behind one answer. If it fails, all that the job has finished is kept."""
        if self._on_disk:  # The job goes on after all, so its results are no longer there for a rerun.
            self._delivered = [call for call in self._delivered if _withdraw(call)]
            self._unseen = [call for call in self._unseen if _withdraw(call)]
            self._on_disk = False
        try:
            yield
        except BaseException:
            self._unseen += self._current
            self._keep()
            raise
        else:
            self._delivered += self._current
        finally:
            self._current = []

    def record(self, key: str, frequencies: Floats) -> None:
        """Note the (circuits, outcomes) result of a finished call."""
        self._current.append(_Call(key, frequencies, time.time()))

    def take(self, key: str) -> Floats | None:
        """A result of this very call that a failure left behind, which can be taken only once."""
        for position, unseen in enumerate(self._unseen):
            if unseen.key == key:
                self._current.append(self._unseen.pop(position))
                return unseen.frequencies
        for file in sorted(kept_folder().glob(f"{key}-*.npz")):
            call = _claim(key, file)
            if call is not None:
                if not self._resumed:
                    _log.warning(
                        "Resuming a failed run: the sampler calls that it finished are not repeated."
                    )
                self._resumed = True
                self._current.append(call)
                return call.frequencies
        return None

    def _keep(self) -> None:
        self._on_disk = True
        try:
            for position, call in enumerate(self._delivered + self._unseen):
                file = kept_folder() / f"{call.key}-{self.name}-{position:09}.npz"
                with atomic(file) as draft:
                    np.savez(draft, frequencies=call.frequencies, time=call.time)
                call.file = file
        except OSError as error:
            _log.warning("The finished sampler calls could not be kept (%s): set QEXP_CACHE.", error)


def cost(circuits: int, shots: int) -> str:
    """The start of a sentence that states what so many circuits take."""
    return f"This needs {circuits:,} circuits of {shots:,} shots, {circuits * shots:,} shots in all"


def _find(name: str, spent: int) -> Ledger:
    """A copy of a ledger is the ledger itself; only another process starts an account from its balance."""
    return _ledgers.get(name) or Ledger(name, spent)


def _withdraw(call: _Call) -> bool:
    """Remove a call's file. Of those who try at once only one succeeds, and the result is theirs."""
    file, call.file = call.file, None
    with suppress(OSError):
        if file is not None:
            file.unlink()
        return True
    return False


def _claim(key: str, file: Path) -> _Call | None:
    try:
        with file.open("rb") as stream, np.load(stream) as stored:
            call = _Call(key, stored["frequencies"], float(stored["time"]), file)
    except Exception:  # Taken by another job, or damaged: either way the call is run again.
        return None
    return call if _withdraw(call) and time.time() - call.time < KEPT_DAYS * 86400 else None
