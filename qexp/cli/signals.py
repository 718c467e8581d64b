"""Makes Ctrl-C and kill end a sweep and its workers. It imports nothing slow, so that it acts at once."""

import gc
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def interruptible() -> Iterator[Callable[[], None]]:
    """Yield a check that raises `KeyboardInterrupt` again, if a library has swallowed or wrapped it."""
    caught = []

    def check() -> None:
        if caught:
            raise KeyboardInterrupt

    def stop(number: int, frame: FrameType | None) -> None:
        caught.append(number)
        check()

    numbers = [n for n in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield check
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        check()


def follow(parent: int) -> None:
    """In a worker: leave Ctrl-C to the parent, and end as soon as it has, even by `kill -9`."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    gc.set_threshold(200_000)  # as in `main.program`, before the imports
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
