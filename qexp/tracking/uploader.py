"""Logs the results in an outbox while jobs are still running."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread

from qexp.errors import UserError
from qexp.tracking.client import StoreError, client_settings
from qexp.tracking.outbox import Outbox
from qexp.tracking.outcome import Identity, Outcome
from qexp.tracking.store import Store

# How long the store may stay down after the last job before its results are left for the next command.
PATIENCE_SECONDS = 30
RETRY_SECONDS = 2


class Uploader:
    """Delivers each result as soon as the store will take it.

    Attributes:
        outcomes: What each job posted, by its experiment and key.
        run_ids: The run that each became.
        failure: Why results are still waiting, if any are.
    """

    def __init__(self, store: Store, outbox: Outbox, on_outcome: Callable[[Outcome], None]) -> None:
        self._store, self._outbox, self._on_outcome = store, outbox, on_outcome
        self._waiting: dict[Path, Identity] = {}
        self.outcomes: dict[Identity, Outcome] = {}
        self.run_ids: dict[Identity, str] = {}
        self.failure: UserError | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        """Deliver in the background during the block, and what is left after it."""
        stop = Event()

        def rounds() -> None:
            while not stop.wait(RETRY_SECONDS if self.failure else 0.2):
                self._round(stop)

        background = Thread(target=rounds, daemon=True)
        # The settings are held here, so that the thread never changes the environment under a job.
        with client_settings(self._store.location):
            background.start()
            try:
                yield
            finally:
                stop.set()
                background.join(1)  # a server that hangs must not hold up Ctrl-C
            background.join()
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self._round(Event()) and time.monotonic() < deadline:
            time.sleep(RETRY_SECONDS)

    def _round(self, stop: Event) -> bool:
        """Deliver what is waiting. Returns False if the store failed, so that another try may help."""
        for result in self._outbox.results():
            if result not in self._waiting:
                outcome = Outbox.outcome(result)
                self._waiting[result] = outcome.identity
                self.outcomes[outcome.identity] = outcome
                self._on_outcome(outcome)
        self.failure = None
        for result, job in list(self._waiting.items()):
            if stop.is_set():
                break
            try:
                self.run_ids[job] = self._store.deliver(result)
                del self._waiting[result]
            except StoreError as error:
                # To the back, in case the store refuses this one alone.
                self.failure, self._waiting[result] = error, self._waiting.pop(result)
                return False
            except UserError as error:  # as when its experiment has been deleted
                self.failure = error
        return True
