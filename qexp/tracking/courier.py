"""Carries parcels from an outbox to the store while jobs are still running."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event

from qexp.tracking.entry import Entry
from qexp.tracking.outbox import Outbox
from qexp.tracking.store import Store, StoreError

# How long the store may stay down after the last job before its parcels are left for the next command.
PATIENCE_SECONDS = 30


class Courier:
    """Delivers each parcel as soon as the store will take it.

    Attributes:
        entries: What each job posted, by key.
        run_ids: The run that each became, by key.
        failure: Why parcels are still waiting, if any are.
    """

    def __init__(self, store: Store, outbox: Outbox, on_entry: Callable[[Entry], None]) -> None:
        self._store, self._outbox, self._on_entry = store, outbox, on_entry
        self._keys: dict[Path, str] = {}
        self.entries: dict[str, Entry] = {}
        self.run_ids: dict[str, str] = {}
        self.failure: StoreError | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        """Deliver in the background during the block, and what is left after it."""
        stop = Event()

        def rounds() -> None:
            while not stop.wait(3 if self.failure else 0.2):
                self._round(stop)

        with ThreadPoolExecutor(1) as pool:
            background = pool.submit(rounds)
            try:
                yield
            finally:
                stop.set()
        background.result()
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self._round(Event()) and time.monotonic() < deadline:
            time.sleep(3)

    def _round(self, stop: Event) -> bool:
        parcels = self._outbox.parcels()
        for parcel in parcels:
            if parcel not in self._keys:
                entry = Outbox.entry(parcel)
                self._keys[parcel], self.entries[entry.key] = entry.key, entry
                self._on_entry(entry)
        try:
            for parcel in parcels:
                if not stop.is_set():
                    self.run_ids[self._keys[parcel]] = self._store.deliver(parcel)
            self.failure = None
        except StoreError as error:
            self.failure = error
        return self.failure is None
