"""Makes Ctrl-C and kill end a sweep and its workers. It imports nothing slow, so that it acts at once."""

import gc
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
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
    if not hasattr(signal, "pthread_sigmask"):  # Windows, where `follow` is the first chance to ignore it
        yield
        return
    resource_tracker.ensure_running()  # starting it would lift the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def follow(lifeline: Connection) -> None:
    """In a worker: end as soon as the parent has, even by `kill -9`, which closes its end of the pipe."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(200_000)  # as in `main.program`, before the imports
    threading.Thread(target=watch, daemon=True).start()
