"""Spreads chunks of rows over threads."""

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """A forked child has none of its parent's threads, so each process gets a pool of its own."""
    return ThreadPoolExecutor(threads, thread_name_prefix="qexp-engine")


def run_chunks(work: Callable[[int], None], chunks: int, threads: int) -> None:
    """Call `work` with each chunk's index, on this thread and up to `threads - 1` others.

    The caller works too, and never waits for a thread that has not started, so a busy machine costs little.
    """
    waiting = iter(range(chunks))

    def drain() -> None:
        try:
            for chunk in waiting:
                work(chunk)
        finally:
            deque(waiting, maxlen=0)  # After an error or Ctrl-C, the other threads find nothing left.

    others = [_pool(os.getpid(), threads - 1).submit(drain) for _ in range(min(threads, chunks) - 1)]
    drain()
    for other in others:
        if not other.cancel():
            other.result()
