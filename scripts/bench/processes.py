"""Runs commands as a user does, and measures them."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

QEXP = str(Path(sys.executable).with_name("qexp"))

# Linux starts a child's peak memory at its parent's, so a small process has to stand between.
_STOPWATCH = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{time.perf_counter() - start} {usage.ru_maxrss * (1 if sys.platform == 'darwin' else 1024)}")
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Usage(NamedTuple):
    """What a process took: its seconds, and its peak memory in bytes."""

    seconds: float
    peak: int


def run(*words: object, says: str = "", status: int = 0, folder: Path | str = ".") -> Usage:
    """Run a command, which must end with this status and print this text."""
    command = [sys.executable, "-S", "-c", _STOPWATCH, *map(str, words)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != status or says not in done.stdout + done.stderr:
        raise RuntimeError(f"status {done.returncode}: {done.stderr[-1000:]}\n{done.stdout[-1000:]}")
    seconds, peak = done.stdout.split()[-2:]
    return Usage(float(seconds), int(peak))


def python(code: str, *words: object) -> Usage:
    """Run a Python program."""
    return run(sys.executable, "-c", code, *words)


def fastest(command: Callable[[], Usage], times: int = 2) -> float:
    """The seconds of the quickest of several runs."""
    return min(command().seconds for _ in range(times))


def new_folder() -> Path:
    """An empty folder in the working directory."""
    return Path(mkdtemp(dir=".")).absolute()
