"""Makes Ctrl-C and kill end a sweep and its workers. It imports nothing slow, so that it acts at once."""

import gc
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker
from types import FrameType


@contextmanager
def interruptible() -> Iterator[Callable[[], None]]:
    """Yield a check that raises `KeyboardInterrupt` again, if a library has swallowed or wrapped it."""
    caught: list[int] = []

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


@contextmanager
def shielding_children() -> Iterator[None]:
    """Processes that start in the block never see Ctrl-C, which would have each print a traceback."""
    resource_tracker.ensure_running()  # starting it would lift the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def follow(parent: int) -> None:
    """In a worker: end as soon as the parent has, even by `kill -9`."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    gc.set_threshold(200_000)  # as in `main.program`, before the imports
    threading.Thread(target=watch, daemon=True).start()
