"""Carries parcels from an outbox to the store while jobs are still running."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread

from qexp.tracking.backend import StoreError
from qexp.tracking.entry import Entry
from qexp.tracking.outbox import Outbox
from qexp.tracking.store import Store

# How long the store may stay down after the last job before its parcels are left for the next command.
PATIENCE_SECONDS = 30
RETRY_SECONDS = 2


class Courier:
    """Delivers each parcel as soon as the store will take it.

    Attributes:
        entries: What each job posted, by its experiment and key.
        run_ids: The run that each became.
        failure: Why parcels are still waiting, if any are.
    """

    def __init__(self, store: Store, outbox: Outbox, on_entry: Callable[[Entry], None]) -> None:
        self._store, self._outbox, self._on_entry = store, outbox, on_entry
        self._waiting: dict[Path, tuple[str, str]] = {}
        self.entries: dict[tuple[str, str], Entry] = {}
        self.run_ids: dict[tuple[str, str], str] = {}
        self.failure: StoreError | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        """Deliver in the background during the block, and what is left after it."""
        stop = Event()

        def rounds() -> None:
            while not stop.wait(RETRY_SECONDS if self.failure else 0.2):
                self._round(stop)

        background = Thread(target=rounds, daemon=True)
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
        for parcel in self._outbox.parcels():
            if parcel not in self._waiting:
                entry = Outbox.entry(parcel)
                self._waiting[parcel] = entry.experiment, entry.key
                self.entries[self._waiting[parcel]] = entry
                self._on_entry(entry)
        self.failure = None
        for parcel, job in list(self._waiting.items()):
            if stop.is_set() or self.failure:
                break
            try:
                self.run_ids[job] = self._store.deliver(parcel)
                del self._waiting[parcel]
            except StoreError as error:
                # To the back, in case the store refuses this one alone.
                self.failure, self._waiting[parcel] = error, self._waiting.pop(parcel)
        return self.failure is None
