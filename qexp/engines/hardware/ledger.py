"""The account of one command with its samplers: the shots spent, the calls made, and any open session."""

import logging
import os
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkstemp
from threading import RLock
from typing import Any

from filelock import FileLock

from qexp.engines.hardware.journal import Journal
from qexp.errors import require
from qexp.wording import counted

_log = logging.getLogger(__name__)


class Ledger:
    """An account, which every copy of an engine shares. Engines that are given the same one share a budget.

    Args:
        say: Is told of each job that goes to a provider, and of each failure.

    Attributes:
        journal: The calls of the current job.
        job_ids: The provider's jobs behind the current job's results.
        cancelled: The provider's job that someone cancelled, if any.
        sessions: The open batches and sessions, which `close` closes.
    """

    def __init__(self, say: Callable[[str], None] = _log.warning) -> None:
        self.say, self.journal = say, Journal()
        self.job_ids: list[str] = []
        self.cancelled: str | None = None
        self.sessions: dict[Any, Any] = {}
        self._spent, self._threads = 0, RLock()
        self._shared: Path | None = None  # holds the balance once the ledger has been pickled
        weakref.finalize(self, _close, self.sessions, _log.warning)

    def __deepcopy__(self, memo: dict) -> "Ledger":
        return self

    def __getstate__(self) -> tuple[int, Path]:
        """A pickled copy may go to another process, so from now on the balance is in a file."""
        with self._threads:
            if self._shared is None:
                handle, name = mkstemp(prefix="qexp-shots-")
                os.close(handle)
                self._shared = Path(name)
                self._shared.write_text(str(self._spent))
                weakref.finalize(self, _delete, self._shared)
            return self.spent, self._shared

    def __setstate__(self, state: tuple[int, Path]) -> None:
        Ledger.__init__(self)
        self._spent, self._shared = state

    @property
    def spent(self) -> int:
        """The shots that have been submitted."""
        with self._balance():
            return self._spent

    def check(self, circuits: int, shots: int, budget: int | None) -> None:
        """Refuse these circuits unless what is left of the budget covers them."""
        with self._balance():
            self._check(circuits, shots, budget)

    def charge(self, circuits: int, shots: int, budget: int | None) -> None:
        """Take these circuits from the budget, or refuse them. A negative number gives them back."""
        with self._balance():
            self._check(circuits, shots, budget)
            self._spent += circuits * shots

    def end_job(self, *, finished: bool) -> None:
        """Drop the job's calls if it is finished, or else keep them for a rerun. The budget goes on."""
        self.journal.end(finished=finished)
        self.journal, self.job_ids = Journal(), []

    def forget_session(self, session: Any) -> None:
        """Let go of a batch or session that the provider has closed, so that the next call opens another."""
        for key in [key for key, known in self.sessions.items() if known is session]:
            del self.sessions[key]

    def close(self) -> None:
        """Close each batch and session. Jobs that wait in one still run."""
        _close(self.sessions, self.say)

    def _check(self, circuits: int, shots: int, budget: int | None) -> None:
        needed = self._spent + circuits * shots
        spent = f", of which {self._spent:,} are spent" if self._spent else ""
        if budget is not None:
            require(
                needed <= budget,
                f"{cost(circuits, shots)}, but engine.budget is {budget:,}{spent}: raise it to "
                f"{needed:,}, or use fewer shots, rows or evaluations.",
            )

    @contextmanager
    def _balance(self) -> Iterator[None]:
        """Within the block `_spent` is up to date, and no other copy of the ledger changes it."""
        with self._threads:
            if self._shared is None or not self._shared.exists():
                yield
                return
            with FileLock(f"{self._shared}.lock"):
                self._spent = before = int(self._shared.read_text())
                yield
                if self._spent != before:
                    self._shared.write_text(str(self._spent))


def cost(circuits: int, shots: int) -> str:
    """The start of a sentence that states what so many circuits take."""
    each, total = counted(shots, "shot"), counted(circuits * shots, "shot")
    return f"This needs {counted(circuits, 'circuit')} of {each}, {total} in all"


def _close(sessions: dict[Any, Any], say: Callable[[str], None]) -> None:
    while sessions:
        _, session = sessions.popitem()
        try:
            session.close()
        except Exception as error:  # The results are in, and must not be lost to this.
            name = f"{type(session).__name__} {getattr(session, 'session_id', '')}".strip()
            say(f"{name} could not be closed ({type(error).__name__}): close it on the provider's site.")


def _delete(shared: Path) -> None:
    for file in shared, Path(f"{shared}.lock"):
        with suppress(OSError):
            file.unlink()
