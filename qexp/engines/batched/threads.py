"""Spreads chunks of rows over threads."""

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from qexp.engines.batched.lanes import LANES


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """A forked child has none of its parent's threads, so each process gets a pool of its own."""
    return ThreadPoolExecutor(threads, thread_name_prefix="qexp-engine")


def run_chunks(work: Callable[[int, slice, slice], None], chunks: int, tiles: int, threads: int) -> None:
    """Call `work` with the index, tiles and rows of each chunk of so many tiles, on up to so many threads.

    The caller works too, and never waits for a thread that has not started, so a busy machine costs little.
    """
    waiting = iter(range(chunks))

    def drain() -> None:
        try:
            for chunk in waiting:
                start, stop = chunk * tiles, (chunk + 1) * tiles
                work(chunk, slice(start, stop), slice(start * LANES, stop * LANES))
        finally:
            deque(waiting, maxlen=0)  # After an error or Ctrl-C, the other threads find nothing left.

    others = [_pool(os.getpid(), threads - 1).submit(drain) for _ in range(min(threads, chunks) - 1)]
    drain()
    for other in others:
        if not other.cancel():
            other.result()
